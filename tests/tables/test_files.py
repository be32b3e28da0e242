import csv
import gzip
import io
import json
import pickle
import subprocess
import sys
import zipfile
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ridgeserve.errors import RidgeserveError, TooLargeError, UnreadableError, UnusableError
from ridgeserve.tables import (
    ReadOptions,
    column_kind,
    fit_encoder,
    read_file,
    read_labels,
    read_numbers,
    read_order,
)

NAMES = ("city", "T(°C)", "price")
ROWS = [["Zürich", 1.5, 1200], ["New York", -2.25, 30], ["Bern", 10, 4000]]
PLAIN = "city,T(°C),price\nZürich,1.5,1200\nNew York,-2.25,30\nBern,10,4000\n"
GERMAN = PLAIN.replace(",", ";").replace(".", ",")


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def parquet(columns):
    pq.write_table(pa.table(columns), saved := io.BytesIO())
    return saved.getvalue()


def codes(table):
    return [note.code for note in table.notes]


RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
SAVED = {
    "plain": PLAIN,
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "tabs": PLAIN.replace(",", "\t"),
    "pipes": PLAIN.replace(",", "|"),
    "spaces": PLAIN.replace(",", "   ").replace("New York", '"New York"'),
    "padded quotes": PLAIN.replace(",", ", ").replace("price", '"price"').replace("30", '"30"'),
    "decimal comma": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200").replace("4000", "4.000"),
    "thousands commas": PLAIN.replace("1200", '"1,200"'),
    "thousands spaces": GERMAN.replace("1200", "1\u00a0200"),
    "accounting": PLAIN.replace("-2.25", "(2.25)"),
    "typographic minus": PLAIN.replace("-", "−"),
    "title": "Prices, 2024\n\n" + PLAIN,
    "padded title": "Prices,,\n,,\nExported,2024-01-31,\n" + PLAIN,
    "group names": "Where,Measured,\n" + PLAIN,
    "sep line": "sep=;\n" + GERMAN,
    "code fence": f"```csv\n{PLAIN}```\n",
    "empty rows": PLAIN.replace("30\n", "30\n\n  \n,,\n") + ",,\n\n",
    "empty columns": PLAIN.replace("\n", ",,\n"),
    "rows end in a delimiter": PLAIN.replace("0\n", "0,\n"),
    "totals": PLAIN + "Total,9.25,5230\n",
    "bom": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "latin-1": PLAIN.encode("latin-1"),
    "gzip": gzip.compress(PLAIN.encode()),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json array": json.dumps(RECORDS, indent=2),
    "xlsx": workbook(empty=[], data=[["Prices"], [], [None, *NAMES], *([None, *row] for row in ROWS)]),
    "parquet": parquet({name: [row[name] for row in RECORDS] for name in NAMES}),
}


@pytest.mark.parametrize("known", [(), ["price"]])
@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_reads_the_same(way, known):
    data = SAVED[way]
    table = read_file(io.BytesIO(data.encode() if isinstance(data, str) else data), known=known)
    assert table.names == NAMES
    assert read_labels(table, "city") == ["Zürich", "New York", "Bern"]
    assert read_numbers(table, "T(°C)").tolist() == [1.5, -2.25, 10]
    assert read_numbers(table, "price").tolist() == [1200, 30, 4000]


@pytest.mark.parametrize("name", ["£", "½", "±", "µm", "É", "m²", "€"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_unusual_letter_reads_right(name, encoding):
    assert read_file(f"{name},y\n1,2\n".encode(encoding)).names == (name, "y")


@pytest.mark.parametrize(
    ("text", "known", "names", "rows"),
    [
        ("1,2,3\n4,5,6\n", [], ("x0", "x1", "x2"), 2),
        ("0,1,2\n3,4,5\n", [], ("x0", "x1", "x2"), 2),
        ("0,1,2\n0.5,0.25,5\n", [], ("0", "1", "2"), 1),
        ("M,0.5,3\nF,0.25,4\n", [], ("x0", "x1", "x2"), 2),
        ("?,0.5,3\n1,0.25,4\n", [], ("x0", "x1", "x2"), 2),
        (",,3\n1,0.25,4\n2,1,1\n", [], ("x0", "x1", "x2"), 3),
        ("1,5;2,5\n3,5;4,5\n", [], ("x0", "x1"), 2),
        ("Title\n1,2\n3,4\n", [], ("x0", "x1"), 2),
        ("1,2,\n", ["a", "b", "c"], ("x0", "x1", "x2"), 1),
        ("1,2,\n3,4,\n", [], ("x0", "x1"), 2),
        ("red,big\n", ["x0", "x1"], ("x0", "x1"), 1),
        ("400,410,420,fat\n.1,.3,.2,5\n", [], ("400", "410", "420", "fat"), 1),
        ("2019,2020\n1,2\n", ["2020"], ("2019", "2020"), 1),
        ("Target,y\na,y\n1,2\n3,4\n", ["a", "y"], ("a", "y"), 2),
        ("2024-01-31,,\na,b,y\n1,2,3\n", [], ("a", "b", "y"), 1),
        ("a,b\n", [], ("a", "b"), 0),
        (",a\n0,5\n1,7\n", [], ("Unnamed: 0", "a"), 2),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n"3" 9 1\n', [], ("Unnamed: 0", "a", "b"), 3),
        ("# a b\n1 2\n3 4\n", [], ("a", "b"), 2),
        ("a,a,a.1,a\n1,2,3,4\n", [], ("a", "a.2", "a.1", "a.3"), 1),
        ("floor area\n1,5\n2,5\n", ["floor area"], ("floor area",), 2),
        ("city\nNew York\nSan Jose\n", ["city"], ("city",), 2),
        ("a\n1\n\n3\n\n", ["a"], ("a",), 3),
    ],
)
def test_header_and_delimiter_are_found(text, known, names, rows):
    table = read_file(text.encode(), known=known)
    assert (table.names, table.n_rows) == (names, rows)


def test_decisions_are_noted():
    table = read_file("Report\n1,5;é\n\n2,5;b\nTotal;\n".encode("latin-1"))
    assert codes(table) == [
        "encoding_guessed",
        "title_rows",
        "no_header",
        "empty_rows",
        "total_row",
        "decimal_comma",
    ]
    assert codes(read_file(b"a,a\n1,2\n")) == ["duplicate_names"]
    assert codes(read_file(PLAIN.encode())) == []


def test_settings_override_what_would_be_guessed():
    options = ReadOptions(delimiter=":", decimal=",", encoding="cp1251", header=False)
    table = read_file("да:1.234\n".encode("cp1251"), options)
    assert (table.cells("x0"), read_numbers(table, "x1").tolist()) == (["да"], [1234])
    assert read_file(b"1,2\n3,4\n", ReadOptions(header=True)).names == ("1", "2")


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("delimiter", "ab"),
        ("delimiter", '"'),
        ("decimal", ";"),
        ("encoding", "zip"),
        ("encoding", "x"),
        ("date_format", "dd/mm"),
    ],
)
def test_a_bad_setting_is_named(setting, value):
    with pytest.raises(UnusableError, match=setting):
        ReadOptions(**{setting: value})


def test_places_count_the_lines_of_the_file():
    table = read_file(b'Title\na,b\n1,"two\nlines"\n\n \n2,x\n')
    assert [table.place(0), table.take([1]).place(0)] == ["row 1 (line 3)", "row 2 (line 7)"]
    assert read_file(workbook(s=[[], ["a", "b"], [1, 2]])).place(0) == "row 1 (sheet row 3)"


@pytest.mark.parametrize(
    ("data", "error", "words"),
    [
        (b"a,b\n1,2\n3\n4,5\n", UnusableError, "Line 3 has 1 field"),
        (b"a,b\n1,2\n3,4,5\n6,7\n", UnusableError, "Line 3 has 3 fields"),
        (b"a,b\n1,5,2\n3,5,4\n", UnusableError, "Line 2 has 3 fields"),
        (b"a,b,c\n1,2\n3,4\n", UnusableError, "Line 2 has 2 fields"),
        (b"1,2\n3,4,5\n6,7,8\n", UnusableError, "Line 2 has 3 fields"),
        (b'a,b\n1,x\n2,"y\n3,z\n', UnreadableError, "line 3"),
        (b'{"a": 1}\n{"a": \n', UnreadableError, "Line 2"),
        (b'```json\n{"a": 1}\n{"a": 2}\n```', UnreadableError, "code fence"),
        (b'// exported\n[{"a": 1}]', UnreadableError, "comment"),
        (b"[" * 100_000, UnreadableError, "JSON"),
        (b" \n", UnusableError, "empty"),
        (pickle.dumps([1]), UnreadableError, "pickle"),
        (bytes(range(256)), UnreadableError, "binary"),
        (b"<html><table>", UnreadableError, "HTML"),
        (SAVED["gzip"][:-9], UnreadableError, "gzip"),
        (SAVED["xlsx"][:-99], UnreadableError, "workbook"),
        (SAVED["parquet"][:-9], UnreadableError, "Parquet"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), UnreadableError, "workbook"),
        (b"1," * 30_000, TooLargeError, "columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_cause(data, error, words):
    with pytest.raises(error, match=words):
        read_file(data)


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(b"1,2\n" * 50_000),
        workbook(s=[["x" * 30_000 + str(i)] for i in range(9)]),
        parquet({"a": ["x" * 1000] * 500}),
    ],
    ids=["gzip", "xlsx", "parquet"],
)
def test_the_limit_is_on_the_expanded_size(data, limit):
    limit(expanded_bytes=100_000)
    assert len(data) < 10_000
    with pytest.raises(TooLargeError, match="--max-body-mb"):
        read_file(data)


def test_a_stray_cell_far_from_the_table_is_refused_before_it_is_allocated():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ZZ50000"] = "a", 1
    book.save(saved := io.BytesIO())
    with pytest.raises(TooLargeError, match="stray"):
        read_file(saved.getvalue())


def test_a_zip_of_something_else_is_refused():
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", PLAIN)
    with pytest.raises(UnreadableError, match="zip"):
        read_file(saved.getvalue())


def test_the_sheet_is_chosen_by_setting_or_by_its_columns():
    data = workbook(about=[["k", "v"], ["x", 1]], data=[["a", "y"], [1, 2]])
    assert (read_file(data).names, codes(read_file(data))) == (("k", "v"), ["sheet_chosen"])
    assert read_file(data, known=["y"]).names == ("a", "y")
    assert (
        read_file(data, ReadOptions(sheet="2")).names == read_file(data, ReadOptions(sheet="data")).names == ("a", "y")
    )
    with pytest.raises(UnusableError, match=r"`sheet`.*'about', 'data'"):
        read_file(data, ReadOptions(sheet="3"))


def test_typed_files_keep_their_types():
    columns = {
        "d": [date(1970, 1, 2), None],
        "t": [datetime(1970, 1, 1, 6)] * 2,
        "b": [True, False],
        "n": [Decimal("1.5"), None],
    }
    for data in parquet(columns), workbook(s=[list(columns), *zip(*columns.values(), strict=True)]):
        table = read_file(data)
        assert [column_kind(table, name) for name in columns] == ["date", "date", "boolean", "number"]
        np.testing.assert_equal(
            [read_order(table, name) for name in "dtn"], [[86400, np.nan], [21600] * 2, [1.5, np.nan]]
        )


def test_a_nested_parquet_column_fails_only_when_used():
    table = read_file(parquet({"a": [[1], [2]], "id": [2**60 + 1, 1]}))
    assert table.cells("id") == [2**60 + 1, 1]
    with pytest.raises(UnusableError, match="'a' has a list in row 1"):
        column_kind(table, "a")


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.tuples(st.floats(allow_nan=False, allow_infinity=False), st.text('ab ,;"\n')), min_size=1),
    st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_is_read_back(rows, delimiter):
    csv.writer(saved := io.StringIO(), delimiter=delimiter).writerows([("x", "words"), *rows])
    table = read_file(saved.getvalue().encode(), ReadOptions(decimal="."), known=["x", "words"])
    assert read_numbers(table, "x").tolist() == [number for number, _ in rows]
    assert table.cells("words") == [words.strip() or None for _, words in rows]


PIECES = [
    *',,,;\t\n\n\n "\r\0-.é{[',
    "a",
    "b",
    "1",
    "2.5",
    "1,234",
    "NA",
    "1/2/2024",
    "12:30",
    "true",
    "5 kg",
    "inf",
    "Total",
]


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40))
def test_any_text_is_encoded_or_refused_clearly(pieces):
    try:
        table = read_file("".join(pieces).encode(), known=["a"])
        encoder, encoded = fit_encoder(table, table.names, weights=np.ones(table.n_rows), standardize=True)
    except RidgeserveError:
        return
    np.testing.assert_array_equal(encoder.encode(table).matrix, encoded.matrix)


def test_json_needs_no_heavy_library():
    script = (
        "import sys; from ridgeserve.tables import *; Encoder.identity(1).encode(from_matrix(['1']));"
        "assert not {'pyarrow', 'python_calamine', 'chardet', 'scipy'} & set(sys.modules);"
        "read_numbers(read_file(b'a,b\\n1,\\n,2').take([1]), 'a'); assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_nan_in_json_lines_is_missing_but_stays_in_text():
    table = read_file(json.dumps({"a": float("nan"), "b": 'say "NaN" twice'}).encode())
    assert (table.cells("a"), table.cells("b")) == ([None], ['say "NaN" twice'])
