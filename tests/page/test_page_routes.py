"""The page's files, and the preview of a table."""

import io

import pandas as pd
import pytest

from ridgeserve.operations.preview import ROWS_READ
from ridgeserve.web.page.assets import STATIC
from tests.page.visits import as_csv
from tests.services import PENGUINS, ok, refused

BROWSER = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"


@pytest.mark.parametrize("accept", ["", "*/*", "application/json", "application/json, text/html;q=0.5", "image/png"])
def test_a_probe_gets_json(api, accept):
    assert ok(api.get("/", headers={"Accept": accept})) == {"status": "alive"}


def test_a_browser_gets_the_page_under_a_strict_policy(api):
    reply = api.get("/", headers={"Accept": BROWSER})
    assert (reply.headers["Content-Type"], reply.headers["Vary"]) == ("text/html; charset=utf-8", "Accept")
    policy = dict(rule.split(" ", 1) for rule in reply.headers["Content-Security-Policy"].split("; "))
    assert (policy["default-src"], policy.pop("require-trusted-types-for")) == ("'none'", "'script'")
    assert set(policy.values()) == {"'none'", "'self'"}


def test_the_pages_files_are_served_and_no_others(api):
    for file in STATIC.glob("*/*"):
        if file.suffix != ".md":
            assert api.get(f"/assets/{file.parent.name}/{file.name}").content == file.read_bytes()
    script = api.get("/assets/shell/router.js")
    assert script.headers["Content-Type"].startswith("text/javascript")
    assert api.get("/assets/shell/router.js", headers={"If-None-Match": script.headers["ETag"]}).status_code == 304
    for path in ("shell/absent.js", "%2e%2e/assets.py", "%2e%2e/absent.js", "examples/README.md", "shell/a%00.js"):
        refused(api.get(f"/assets/{path}"), 404)


@pytest.mark.parametrize("write", ["to_csv", "to_parquet", "to_excel"])
def test_the_preview_agrees_with_pandas(api, write):
    frame, file = pd.read_csv(PENGUINS), io.BytesIO()
    getattr(frame, write)(file, index=False)
    reply = ok(api.post("/preview", files={"file": file.getvalue()}))
    assert (reply["rows"], reply["complete"]) == (len(frame), True)
    assert [(column["name"], column["type"], column["missing"]) for column in reply["columns"]] == [
        (name, "number" if pd.api.types.is_numeric_dtype(values) else "category", values.isna().sum())
        for name, values in frame.items()
    ]
    assert reply["columns"][0]["cells"] == frame["island"][:8].tolist()


def test_the_preview_foretells_what_training_does(api):
    rows = [[n, f"2024-01-{n % 28 + 1:02}", n % 2 == 0, "same", f"{n}-{'code' * 60}", n % 4, n % 7] for n in range(60)]
    table = as_csv([["id", "day", "open", "fixed", "remark", "zone", "y"], *rows])
    columns = ok(api.post("/preview?categorical=zone", content=table))["columns"]
    model = ok(api.post("/models/m/train?categorical=zone&kernel=linear", content=table))["result"]
    used = {column["name"]: column["type"] for column in columns[:-1] if "left_out" not in column}
    assert used == {"day": "date", "open": "boolean", "zone": "category"}
    assert used == {column["name"]: column["type"] for column in model["columns"]}
    assert all(column["left_out"] in model["notes"] for column in columns if "left_out" in column)
    assert len(columns[4]["cells"][0]) == 201


def test_a_column_that_training_would_refuse_does_not_hide_the_others(api):
    table = as_csv([["x", "y"], *([row / 7, row] for row in range(200)), ["1.2.3", 1]])
    unreadable, other = ok(api.post("/preview", content=table))["columns"]
    assert (unreadable["type"], other["type"]) == ("unreadable", "number")
    assert unreadable["problem"] == refused(api.post("/models/m/train?target=y", content=table), 422, "1.2.3")


def test_a_long_table_is_previewed_by_its_start(api):
    reply = ok(api.post("/preview", content=b"x,y\n" + b"1,2\n" * (3 * ROWS_READ)))
    assert not reply["complete"]
    assert reply["rows"] <= ROWS_READ


def test_the_preview_takes_json_and_refuses_bad_input(api):
    assert ok(api.post("/preview", json={"rows": [{"a": 1}, {"a": None}]}))["columns"][0]["missing"] == 1
    refused(api.post("/preview", content=b""), 400, "no data")
    refused(api.post("/preview", content=b"a,b\n"), 422, "no rows")
    refused(api.post("/preview", json={"rows": []}), 422, "no rows")
    refused(api.post("/preview", content=b"PAR1\0\0\0\0PAR1"), 400, "Parquet")
    refused(api.post("/preview?categorical=c", content=b"a,b\n1,2\n"), 422, "'c'")
    refused(api.post("/preview?delimeter=tab", content=b"a,b\n1,2\n"), 422, "delimiter")


def test_the_preview_lists_the_values_of_columns_that_have_few(api):
    table = as_csv([["many", "few", "kind"], *([row / 3, row % 3 or "", "ab"[row % 2]] for row in range(30))])
    assert [column.get("values") for column in ok(api.post("/preview", content=table))["columns"]] == [
        None,
        [1, 2],
        ["a", "b"],
    ]


def test_an_empty_file_in_a_form_gets_no_advice_about_curl(api):
    assert "curl" not in refused(api.post("/preview", files={"file": b""}), 400, "file has no data")["message"]


def test_every_level_is_listed_and_an_import_says_that_it_is_one(api):
    shops = [f"shop {number:02}" for number in range(30)]
    table = as_csv([["x", "shop", "y"], *([row / 7, shops[row % 30], row % 11] for row in range(120))])
    ok(api.post("/models/shops/train?kernel=linear", content=table))
    ok(api.post("/models/copy/import", content=api.get("/models/shops/export").content), 201)
    assert [ok(api.get(f"/models/{name}"))["imported"] for name in ("shops", "copy")] == [False, True]
    assert ok(api.get("/models/copy/levels")) == {"levels": {"shop": shops}}
