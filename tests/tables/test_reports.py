"""Files that hold more than their table, and those that pandas writes."""

import io
import json
import os
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from ridgeserve.errors import RidgeserveError, TooLargeError
from ridgeserve.settings.spec import PredictOptions
from ridgeserve.tables import read_file, read_numbers, read_order, read_parts
from ridgeserve.tables.formats import parquet as parquet_format
from ridgeserve.tables.formats import text
from tests.tables.test_files import codes, parquet, workbook

HEADER = "shop,hours,cost\n"
EAST, WEST = "East,1.5,10\nEast,2,30\nEast,4,20\n", "West,3,15\nWest,2.5,25\nWest,1,20\n"
BODY = EAST + WEST
COSTS = [10, 30, 20, 15, 25, 20]

REPORTS = {
    "units": ("caption_rows", ",h,EUR\n" + BODY),
    "one unit": ("caption_rows", ",-,$\n" + BODY),
    "units in brackets": ("caption_rows", "(name),[h],[€]\n" + BODY),
    "questions and ids": ("caption_rows", 'Where?,How long?,How much?\n{"id":1},{"id":2},{"id":3}\n' + BODY),
    "a ruler": ("caption_rows", "----,-----,----\n" + BODY),
    "subtotals": ("total_row", f"{EAST}East Total,7.5,60\n{WEST}West Total,6.5,60\nGrand Total,14,120\n"),
    "subtotals alone": ("total_row", f"{EAST}Total,7.5,60\n{WEST}Total,6.5,60\n"),
    "subtotals of one column": ("total_row", f"{EAST}Zwischensumme,,60\n{WEST}Zwischensumme,,60\n"),
    "nested subtotals": ("total_row", f"{EAST}Subtotal,7.5,60\n{WEST}Subtotal,6.5,60\nYear total,14,120\n"),
    "sums without a label": ("total_row", BODY + ",14,120\n"),
    "one sum": ("total_row", BODY + ",,120\n"),
    "sums with any label": ("total_row", BODY + "Yhteensä,14,120\n"),
    "a short total": ("total_row", BODY + "Total,120\n"),
    "total and mean": ("total_row", BODY + "Total,14,120\nAverage,2.33,20\n"),
    "source": ("footer_rows", BODY + "Source: the books\n"),
    "source with commas": ("footer_rows", BODY + "\nSource: Smith, Jones, 2020\n"),
    "padded notes": ("footer_rows", BODY + ",,\nConfidential,,\nAll amounts are rounded,,\n"),
    "a sentence": ("footer_rows", BODY + "Prices exclude tax,,\n"),
    "row count": ("footer_rows", BODY + "(6 rows)\n"),
    "total and source": ("footer_rows", BODY + ",14,120\n\n* provisional\n"),
}


@pytest.mark.parametrize("way", REPORTS)
def test_only_the_rows_of_data_are_read(way):
    note, body = REPORTS[way]
    data = (HEADER + body).encode()
    cells = [
        [float(cell) if cell.replace(".", "").isdigit() else cell or None for cell in line.split(",")]
        for line in (HEADER + body).splitlines()
    ]
    for tables in [read_file(data)], list(read_parts(io.BytesIO(data), rows=2)), [read_file(workbook(s=cells))]:
        assert [cost for table in tables for cost in read_numbers(table, "cost")] == COSTS
        assert note in codes(tables[0])


@pytest.mark.parametrize(
    "body",
    [
        "a,0,0\nb,1,2\nc,2,4\nd,3,6\n",
        f"{EAST}Total Fitness,5,35\n{WEST}",
        f"East,2,30\nTotally right for summer,2,30\n{WEST}",
        f"East,2,30\nI wore it to a wedding and to a party and felt a total fool,2,30\n{WEST}",
        BODY + "Average,3,12\n",
        BODY + "North,100,900\n",
        BODY + "North,,\n",
        "East,n.d.,n.d.\n" + BODY + "West,n.d.,n.d.\n",
        "East,<1,<5\n" + BODY,
        "East,,two\n" + BODY,
        "# 1,2,3\n# 2,4,1\n# 3,2,2\n",
    ],
)
def test_rows_that_only_look_like_totals_or_notes_stay(body):
    table = read_file((HEADER + body).encode())
    assert (table.n_rows, table.notes) == (body.count("\n"), [])


def test_chance_does_not_make_a_row_of_sums():
    random = np.random.default_rng(0)
    for rows in range(4, 60):
        cells = random.integers(-1, 3, (rows, 2))
        assert read_file(pd.DataFrame(cells, columns=["a", "b"]).to_csv(index=False).encode()).n_rows == rows


def test_a_last_row_that_was_cut_short_is_no_footer():
    with pytest.raises(RidgeserveError, match="Line 8 has 1 field"):
        read_file((HEADER + BODY + "Nor").encode())


@pytest.mark.parametrize("rows", [2, 100])
def test_with_skip_every_row_keeps_its_place(rows):
    data = f"{HEADER}{EAST}East Total,7.5,60\n,,\n\n  \n1,2,3,4\n{WEST}\nSource: the books\n"
    parts = list(read_parts(io.BytesIO(data.encode()), PredictOptions(on_error="skip"), rows=rows))
    assert [int(part.positions[row]) for part in parts for row in part.faults] == [3, 4, 5, 6, 7]
    assert [cost for part in parts for cost in part.cells("cost")][8:] == ["15", "25", "20"]


def test_a_merged_cell_belongs_to_each_of_its_rows():
    book = openpyxl.load_workbook(
        io.BytesIO(workbook(s=[[], [None, "site", "cost"], *([None, "a", n] for n in range(5))]))
    )
    book.active["B5"] = "b"
    for cells in "B3:B4", "B5:B7", "E1:E900":
        book.active.merge_cells(cells)
    book.save(saved := io.BytesIO())
    assert read_file(saved.getvalue()).cells("site") == list("aabbb")


FRAME = pd.DataFrame({"town": ["a", "b", None], "area": [1.5, np.nan, 3]}, index=[10, 9, 2])


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records"])
def test_what_pandas_writes_as_json_keeps_its_rows_in_order(orient, indent):
    table = read_file(FRAME.to_json(orient=orient, indent=indent).encode())
    assert (table.cells("town"), table.cells("area")) == (["a", "b", None], [1.5, None, 3])


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_parquet_duration_is_in_seconds(unit):
    lengths = pa.array([90, None], pa.duration("s")).cast(pa.duration(unit))
    assert read_file(parquet({"a": lengths})).cells("a") == [90, None]


def test_a_workbook_may_hold_long_durations():
    lengths = [pd.Timedelta(hours=hours, seconds=1.5).to_pytimedelta() for hours in (2500, 30)]
    table = read_file(workbook(s=[["a"], *([length] for length in lengths)]))
    assert read_order(table, "a").tolist() == [length.total_seconds() for length in lengths]


@pytest.mark.parametrize("lines", [True, False], ids=["json lines", "array"])
def test_json_files_obey_the_limit_on_nesting(lines, limit):
    limit(json_depth=8)
    records = [{"a": 1}, {"a": 2, "b": json.loads("[" * 8 + "]" * 8)}]
    with pytest.raises(RidgeserveError, match="--max-json-depth"):
        read_file(("\n".join(map(json.dumps, records)) if lines else json.dumps(records)).encode())


@pytest.mark.parametrize("indent", [None, 1])
def test_an_array_is_cut_only_between_its_rows(indent, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 64)
    records = [{"a": row, "b": '},{"a":[', "c": [{"d": 1}, {"d": 2}] * (row % 4 == 0)} for row in range(200)]
    records[-1]["late"] = 1
    parts = list(read_parts(io.BytesIO(json.dumps(records, indent=indent).encode())))
    assert (len(parts) > 10, {part.names for part in parts}) == (True, {("a", "b", "c", "late")})
    assert [cell for part in parts for cell in part.cells("a")] == list(range(200))


LONG = "x" * 5000


@pytest.mark.parametrize(
    ("cells", "saving"),
    [
        ([LONG] * 4000, {}),
        ([None] * 10 + ["x"] * 10 + [LONG] * 3980, {}),
        ([LONG] * 4000, {"use_dictionary": False}),
        ([LONG] * 4000, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
        (pa.array([LONG] * 4000).dictionary_encode(), {}),
        ([[{"b": LONG}]] * 4000, {}),
    ],
    ids=["dictionary", "late", "plain", "delta", "categorical", "nested"],
)
def test_parquet_is_unpacked_a_little_at_a_time(cells, saving, limit, monkeypatch):
    monkeypatch.setattr(parquet_format, "PART_BYTES", 2**20)
    pa.parquet.write_table(pa.table({"a": cells}), saved := io.BytesIO(), **saving)
    rows = [part.n_rows for part in read_parts(saved)]
    assert (sum(rows), max(rows) < 500) == (4000, True)

    limit(expanded_bytes=15_000_000)
    with pytest.raises(TooLargeError, match="--max-body-mb"):
        next(read_parts(saved))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_a_failed_allocation_is_not_taken_for_a_damaged_file():
    script = (
        "import resource, sys, psutil; from ridgeserve.tables import read_file;"
        "import ridgeserve.tables.formats.parquet; data = sys.stdin.buffer.read();"
        "resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**27,) * 2); read_file(data)"
    )
    data = parquet({"a": pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), [LONG])})
    environment = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"}
    done = subprocess.run([sys.executable, "-c", script], input=data, capture_output=True, env=environment)
    assert b"MemoryError" in done.stderr.splitlines()[-1]
