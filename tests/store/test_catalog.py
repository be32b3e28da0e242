import pytest
from sqlalchemy import Engine, event

from ridgeserve_store import Conflict, Missing, StoreError


@pytest.fixture
def catalog(store, put):
    for number in (1, 2, 3):
        store.catalog.add("houses", put(), {"rows": number})
    return store.catalog


def test_a_version_reads_back_as_added(store, put):
    added = store.catalog.add("m", put(), {"z": [0.1 + 0.2, None, 10**30], "a": "λ"})
    assert store.catalog.resolve("m", 1) == added
    assert list(store.catalog.resolve("m", 1).info) == ["z", "a"]
    assert store.catalog.locate("m", None) == (1, added.blob)


def test_a_bare_name_is_prod_or_else_the_newest(catalog):
    assert catalog.locate("houses", None)[0] == 3
    catalog.set_alias("houses", "prod", 2)
    catalog.set_alias("houses", "prod", 1)
    catalog.set_alias("houses", "canary", 1)
    found = {selector: catalog.locate("houses", selector)[0] for selector in (None, "prod", "latest", 2)}
    assert found == {None: 1, "prod": 1, "latest": 3, 2: 2}
    assert [version.aliases for version in catalog.versions("houses")] == [("canary", "prod"), (), ()]
    catalog.delete_alias("houses", "prod")
    assert catalog.resolve("houses", None).info == {"rows": 3}


@pytest.mark.parametrize(
    ("name", "selector", "code", "hint"),
    [
        ("Houses", None, "model_not_found", "GET /models"),
        ("flats", "prod", "model_not_found", "GET /models"),
        ("houses", 0, "version_not_found", "1, 2, 3"),
        ("houses", 4, "version_not_found", "1, 2, 3"),
        ("houses", 10**30, "version_not_found", "1, 2, 3"),
        ("houses", "prod", "alias_not_found", "staging, latest"),
    ],
)
def test_what_is_missing_is_named_with_what_exists(catalog, name, selector, code, hint):
    catalog.set_alias("houses", "staging", 1)
    for operation in (catalog.resolve, catalog.locate, lambda *reference: catalog.delete(*reference, True)):
        with pytest.raises(Missing, match=hint) as caught:
            operation(name, selector)
        assert caught.value.code == code


def test_a_refused_alias_change_changes_nothing(catalog):
    catalog.set_alias("houses", "prod", 1)
    with pytest.raises(Missing, match="no version 9"):
        catalog.set_alias("houses", "prod", 9)
    with pytest.raises(Missing, match="no alias"):
        catalog.delete_alias("houses", "staging")
    with pytest.raises(Conflict, match="newest"):
        catalog.set_alias("houses", "latest", 1)
    assert catalog.models()[0].aliases == {"prod": 1}


@pytest.mark.parametrize(("selector", "gone"), [(2, [2]), ("prod", [2]), (None, [1, 2, 3])])
def test_deleting_what_an_alias_points_at_needs_force(catalog, put, stored_keys, selector, gone):
    catalog.set_alias("houses", "prod", 2)
    other = catalog.add("flats", put(), {})
    catalog.set_alias("flats", "prod", 1)
    kept = {version.blob.key for version in catalog.versions("houses") if version.number not in gone}
    with pytest.raises(Conflict, match=r"prod.*\?force=true") as caught:
        catalog.delete("houses", selector, force=False)
    assert caught.value.code == "version_in_use"
    assert len(stored_keys()) == 4
    assert catalog.delete("houses", selector, force=True) == gone
    assert stored_keys() == kept | {other.blob.key}
    assert [entry.name for entry in catalog.models() if entry.aliases] == ["flats"]


def test_numbers_are_never_reused(catalog, put):
    assert catalog.delete("houses", "latest", force=False) == [3]
    assert catalog.add("houses", put(), {}).number == 4
    assert catalog.delete("houses", None, force=False) == [1, 2, 4]
    assert catalog.models() == []
    with pytest.raises(Missing):
        catalog.versions("houses")
    assert catalog.add("houses", put(), {}).number == 5


def test_every_kind_of_store_takes_the_same_json(store, put):
    info = {"infinite": float("inf"), "nul": "a\0b", "surrogate": "\udc80"}
    store.catalog.add("m", put(), info)
    assert store.catalog.resolve("m", 1).info == info


def test_the_listing_agrees_with_resolve(catalog, put):
    catalog.add("flats", put(), {})
    catalog.add("flats", put(), {})
    catalog.set_alias("houses", "prod", 1)
    listed = [(entry.name, entry.versions, entry.aliases, entry.serving) for entry in catalog.models()]
    assert listed == [
        ("flats", (1, 2), {}, catalog.resolve("flats", 2)),
        ("houses", (1, 2, 3), {"prod": 1}, catalog.resolve("houses", 1)),
    ]


def test_the_listing_takes_no_more_queries_for_more_models(catalog, put):
    def queries():
        seen = []

        def record(*arguments):
            seen.append(arguments)

        event.listen(Engine, "before_cursor_execute", record)
        catalog.models()
        event.remove(Engine, "before_cursor_execute", record)
        return len(seen)

    for_one = queries()
    for name in "abcde":
        catalog.add(name, put(), {})
    assert queries() == for_one > 0


def test_awkward_names_stay_text(store, kind, put, stored_keys):
    names = [
        "../out",
        "a/b",
        "x'; DROP TABLE versions; --",
        "%",
        "_",
        "a",
        "A",
        "a ",
        "1",
        "01",
        "模型",
    ]
    # PostgreSQL cannot hold a NUL in text.
    names += ["a\0b"] if kind == "embedded" else []
    for name in names:
        store.catalog.add(name, put(), {name: name})
        store.catalog.set_alias(name, name, 1)
    assert [entry.name for entry in store.catalog.models()] == sorted(names)
    assert len(stored_keys()) == len(names)
    assert list(store.home.parent.iterdir()) == [store.home]
    for name in names:
        assert store.catalog.resolve(name, name).info == {name: name}
        assert store.catalog.delete(name, None, force=True) == [1]


@pytest.mark.parametrize(("name", "info"), [("\udc80", {}), ("m", {"not json": {1}})], ids=["name", "info"])
def test_what_cannot_be_stored_uses_up_no_number(store, put, name, info):
    with pytest.raises(StoreError) as caught:
        store.catalog.add(name, put(), info)
    assert caught.value.code == "not_storable"
    assert store.catalog.add("m", put(), {}).number == 1
