from datetime import UTC, datetime

import numpy as np
import pytest

from ridgeserve.errors import UnusableError
from ridgeserve.tables import (
    ReadOptions,
    column_kind,
    from_matrix,
    from_records,
    read_file,
    read_labels,
    read_numbers,
    read_order,
    sentinel_notes,
)


def text_column(cells, **options):
    return read_file(
        "\n".join(["k\tv", *(f"1\t{cell}" for cell in cells)]).encode(), ReadOptions(**options), known=["v"]
    )


def json_column(cells, **options):
    return from_records([{"v": cell} for cell in cells], ReadOptions(**options))


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1", "2.5", "NA", "?", "", "-", "#DIV/0!"], "number"),
        (["$5", "$1,200.50", "-$3"], "number"),
        (["R$ 5", "R$ 7.5"], "number"),
        (["EUR 5", "EUR -7.5"], "number"),
        (["Room 5", "Room 7"], "category"),
        (["1 min", "15 min"], "number"),
        (["TRUE", "false", "", "Yes"], "boolean"),
        (["yes", "no", "maybe"], "category"),
        (["1A", "2A", "3A"], "category"),
        (["2", "4", "5more"] * 9, "category"),
        ([*(f"{code}.1" for code in range(200, 400)), *(f"V{code}" for code in range(12))] * 2, "category"),
        (["1.2.3", "1.4.0", "2.0.1"], "category"),
        (["none", "none"], "category"),
        (["2024-01-31", ""], "date"),
        (["18.00.00", "19.00.00"], "date"),
        ([f"the {word} one was late" for word in "abcd"], "text"),
    ],
)
def test_kinds(cells, kind):
    assert column_kind(text_column(cells), "v") == kind


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (text_column([1, 2, "3o", 4]), r"'3o' in row 3 \(line 4\).*`missing`.*`categorical`"),
        (text_column([*range(5000), "x"]), "row 5001"),
        (text_column([*range(20), *["n.d."] * 40]), "'n.d.' in row 21"),
        (text_column(["1.5", "2.5", "3,5"]), "'3,5' in row 3"),
        (text_column(["1", "inf", "inf", "inf"]), "row 2.*infinite"),
        (text_column(["1", "1e999"]), "row 2.*infinite"),
        (text_column(["1,234", "950"]), r"1234 or 1\.234.*`decimal`"),
        (read_file(b"k;v\n1;1.234\n2;950\n"), "`decimal`"),
        (text_column(["01/02/2024", "03/04/2024"]), "2024-02-01 or 2024-01-02.*`date_format`"),
        (text_column(["24-01-15", "24-01-16"]), "`date_format`"),
        (text_column(["13/02/2024", "02/13/2024"]), "other way round"),
        (text_column(["2024-01-31", "2024-02-30", "2024-03-01"]), "'2024-02-30' in row 2"),
        (json_column([1, "a", "b", "c"]), r"'a' in row 2 \(index 1\)"),
        (json_column([1.5, True]), "true in row 2"),
        (json_column([1, 10**400]), "row 2.*too large"),
        (json_column(["a", {"b": 1}]), "an object in row 2"),
    ],
)
def test_a_cell_that_does_not_fit_is_an_error_with_its_place(table, words):
    with pytest.raises(UnusableError, match=words):
        column_kind(table, "v")


def test_the_remedies_work():
    assert column_kind(text_column([1, 2, "3o"], categorical=["v"]), "v") == "category"
    np.testing.assert_equal(read_numbers(text_column([1, "3o"], missing=["3o"]), "v"), [1, np.nan])


@pytest.mark.parametrize("mark", [-200, "-200", "-200,0"])
def test_a_numeric_mark_matches_every_spelling(mark):
    for table in (
        text_column(["-200,0", "-200", "1,5"], missing=[mark]),
        json_column([-200, -200.0, 1.5], missing=[mark]),
    ):
        np.testing.assert_equal(read_numbers(table, "v"), [np.nan, np.nan, 1.5])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *(
            (text, (2024, 1, 31))
            for text in ["2024-01-31", "31/01/2024", "1/31/24", "31.1.2024", "2024/1/31", "31-Jan-24"]
        ),
        ("Wednesday, January 31st, 2024", (2024, 1, 31)),
        ("31JAN2024", (2024, 1, 31)),
        ("31JAN2024:18:30:00", (2024, 1, 31, 18, 30)),
        ("2024年1月31日", (2024, 1, 31)),
        ("20240131T183000Z", (2024, 1, 31, 18, 30)),
        ("Wed Jan  3 18:30:00 2024", (2024, 1, 3, 18, 30)),
        ("Wed Jan 31 18:30:00 +0100 2024", (2024, 1, 31, 17, 30)),
        ("01.02.2024", (2024, 2, 1)),
        ("2024-02", (2024, 2, 1)),
        ("Feb 2024", (2024, 2, 1)),
        ("1/31/2024 12:05 AM", (2024, 1, 31, 0, 5)),
        ("31 Jan 2024 6:30:15 pm", (2024, 1, 31, 18, 30, 15)),
        ("2024-01-31T10:00:00+02:00", (2024, 1, 31, 8)),
        ("31/01/2024 10:00 -0130", (2024, 1, 31, 11, 30)),
    ],
)
def test_date_spellings(text, expected):
    assert read_order(text_column([text]), "v")[0] == datetime(*expected, tzinfo=UTC).timestamp()


def test_date_format_settles_the_order_and_claims_only_dates():
    assert read_order(text_column(["01/02/1970", "01/02/1970 01:00"], date_format="%m/%d/%Y"), "v").tolist() == [
        86400,
        90000,
    ]
    assert read_order(json_column([19700102], date_format="%Y%m%d"), "v").tolist() == [86400]
    assert column_kind(json_column([250011, 310012], date_format="%Y%m%d"), "v") == "number"


def test_labels_stay_as_given():
    assert repr(read_labels(json_column([1, "1", True, 1.5, None, "NA"]), "v")) == "[1, '1', True, 1.5, None, 'NA']"
    assert repr(read_labels(text_column(["1", "2.0", "2.5", "NA"]), "v")) == "[1, 2, 2.5, None]"
    assert read_labels(text_column(["TRUE", "None", "1", ""]), "v") == ["TRUE", "None", "1", None]
    assert read_labels(text_column(["007", "7"]), "v") == ["007", "7"]


@pytest.mark.parametrize(
    ("mark", "noted"), [(-200, True), (9999, True), (-1, True), (0, False), (100, False), (2000, False)]
)
def test_sentinels(mark, noted):
    values = np.append(np.linspace(0, 10, 200), [mark] * 10)
    notes = sentinel_notes(from_matrix(values), "x0", values)
    assert [f"set `missing` to {mark}" in note.message for note in notes] == [True] * noted


@pytest.mark.parametrize(
    ("X", "width", "shape"),
    [
        ([1, 2], None, (2, 1)),
        ([1, 2], 1, (2, 1)),
        ([1, 2], 2, (1, 2)),
        ([], 3, (0, 3)),
        (np.ones(2), 2, (1, 2)),
    ],
)
def test_a_flat_matrix(X, width, shape):
    table = from_matrix(X, width=width)
    assert (table.n_rows, len(table.names)) == shape


@pytest.mark.parametrize("X", [[[1, 2], [3]], [[1], 2], [[1, 2], "ab"], [1, [2]], [[1], [[2]]], [[1], [{}]]])
def test_a_misshapen_matrix_names_the_row(X):
    with pytest.raises(UnusableError, match=r"row 2 \(index 1\)"):
        from_matrix(X)


def test_records():
    table = from_records([{"a": 1, " b ": [1]}, {"c": "x"}, {"a": float("nan")}])
    assert (table.cells("a"), table.find("b", "keep")) == ([1, None, None], " b ")
    part = table.with_column("y", np.array([5, 6, 7])).take([2, 1]).take([0])
    assert (part.positions.tolist(), part.cells("y"), part.place(0)) == ([2], [7], "row 3 (index 2)")
    with pytest.raises(UnusableError, match=r"Row 2 \(index 1\)"):
        from_records([{}, [1]])
    with pytest.raises(UnusableError, match=r"`target`.*Did you mean 'price'.*'area', 'price'"):
        from_records([{"area": 1, "price": 2}]).find("prcie", "target")


def test_a_spreadsheets_accounting_format():
    assert read_numbers(text_column(["$  1,200.50", "$ (3.25)"]), "v").tolist() == [1200.5, -3.25]


def test_a_setting_finds_its_column_however_it_is_typed():
    table = read_file("# floor_area,T（°C）,a,A\n1,2,3,4\n".encode(), ReadOptions(categorical=["Floor Area", "A"]))
    assert [table.find(name, "target") for name in ("Floor Area", "t(°c)", "A ")] == ["# floor_area", "T（°C）", "A"]
    assert [column_kind(table, name) for name in table.names] == ["category", "number", "number", "category"]


@pytest.mark.parametrize(
    "cells", [["<30", ">30"], ["<=50K", ">50K"], ["<18", "18-65", ">65"], ["3", "4", ">4"], ["1", ">4", "never"]]
)
def test_classes_with_open_ends_stay_apart(cells):
    table = text_column(cells * 9)
    assert (column_kind(table, "v"), read_labels(table, "v")) == ("category", cells * 9)


def test_a_typo_is_named_and_an_open_end_is_not():
    with pytest.raises(UnusableError, match="'3o' in row 22"):
        column_kind(text_column(["<1", *range(20), "3o"]), "v")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["€688K", "€1.2M", "€0"], [688e3, 1.2e6, 0]),
        (["$2bn", "$750m", "-$5k"], [2e9, 750e6, -5e3]),
        (["1,5 Mio. €", "900 €"], [1.5e6, 900]),
        (["950", "1.5K", "3M"], [950, 1500, 3e6]),
        (["280 K", "300 K"], [280, 300]),
        (["5 m", "7 m"], [5, 7]),
        (["10kg", "12kg"], [10, 12]),
        (["1.5A", "2A"], [1.5, 2]),
        (["2 days", "3 days"], [2, 3]),
        (["1 days 06:00:00", "2 days", "-1 days +23:00:00"], [108_000, 172_800, -3600]),
        (["1 day, 0:00:01", "0:01:30", "-0:15"], [86_401, 90, -900]),
        (["PT1H30M", "P1DT0H0M0.5S"], [5400, 86_400.5]),
    ],
)
def test_amounts_and_lengths_of_time(cells, numbers):
    assert read_order(text_column(cells), "v").tolist() == numbers


@pytest.mark.parametrize("typo", ["l2 kg", "12..5 kg", "12 kh"])
def test_a_typo_among_a_few_amounts_is_named(typo):
    with pytest.raises(UnusableError, match=f"'{typo}' in row 31"):
        column_kind(text_column(["10 kg", "12 kg", "15 kg"] * 10 + [typo]), "v")
    assert column_kind(text_column(["10 kg", "12 kg", "15 kg"] * 10 + ["heavy"]), "v") == "category"


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([2**53 + code for code in range(4)] * 2, "category"),
        ([f"{code * 37 + 2**15:016b}" for code in range(4)] * 2, "category"),
        ([1_700_000_000_000_000_000 + 10**9 * step for step in range(8)], "number"),
        ([10**power for power in range(20, 28)], "number"),
    ],
)
def test_long_digits_are_codes_if_a_number_would_lose_them(cells, kind):
    assert column_kind(text_column(cells), "v") == column_kind(json_column(cells), "v") == kind


@pytest.mark.parametrize(
    ("cells", "options", "is_class"),
    [
        (["EU", "AS", "NA"], {}, True),
        (["EMEA", "APAC", "NA"], {}, True),
        (["silent", "missense", "null"], {}, True),
        (["EU", "AS", "NA"], {"missing": ["NA"]}, False),
        (["EU", "AS", "", "NA"], {}, False),
        (["EU", "AS"] * 3 + ["NA"], {}, False),
        (["cat", "dog", "NA"], {}, False),
        (["M", "F", "NA"], {}, False),
        (["yes", "no", "null"], {}, False),
    ],
)
def test_a_mark_that_is_spelt_like_the_classes_is_one(cells, options, is_class):
    table = text_column(cells * 3, **options).take([len(cells) - 1])
    assert read_labels(table, "v") == [cells[-1] if is_class else None]
