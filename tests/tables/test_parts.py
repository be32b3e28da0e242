import gzip
import io
import json
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ridgeserve.errors import RidgeserveError, TooLargeError, UnusableError
from ridgeserve.tables import ReadOptions, fit_encoder, from_matrix, read_file, read_numbers, read_parts
from ridgeserve.tables.formats import text


def parts_of(data, rows, **options):
    return list(read_parts(io.BytesIO(data), ReadOptions(**options), rows=rows))


def contents(tables):
    """Everything that a caller can see of the rows."""
    return (
        {table.names for table in tables},
        [note for table in tables for note in table.notes],
        [position for table in tables for position in table.positions],
        [table.place(row) for table in tables for row in range(table.n_rows)],
        [row for table in tables for row in zip(*map(table.cells, table.names), strict=True)],
    )


def parquet(rows):
    pq.write_table(pa.table({"a": range(rows), "b": ["x"] * rows}), saved := io.BytesIO(), row_group_size=4)
    return saved.getvalue()


UNTIDY = 'Report\na;b;\n1;x;\n\n2;"two\n\nlines";\n;;\n3;5" pipe;\n4,5;Zürich;late\n5;"a ""b""\nc";\nTotal;;\n;;\n\n'
FILES = {
    "untidy": UNTIDY.encode(),
    "latin-1": UNTIDY.encode("latin-1"),
    "utf-16": UNTIDY.replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress(UNTIDY.encode()),
    "one column": b"a\n1\n\n\n\n2\n\n\n",
    "total as a level": b"a,b\nTotal,1\nx,2\ny,3\nz,4\nTotal,5\n",
    "no header": b"1,2,\n3,4,\n5,6,7\n",
    "no rows": b"a,b\n\n\n\n",
    "json lines": b'{"a": 1}\n\n{"a": 2}\n{"a": 3, "b": "late"}\n{"a": 4}',
    "parquet": parquet(9),
    "parquet in gzip": gzip.compress(parquet(6)),
    "empty parquet": parquet(0),
}


@pytest.mark.parametrize("rows", [1, 2, 3, 100])
@pytest.mark.parametrize("way", FILES)
def test_the_parts_make_up_the_whole(way, rows):
    parts = parts_of(FILES[way], rows)
    assert contents(parts) == contents([read_file(FILES[way])])
    assert max(part.n_rows for part in parts) <= rows
    assert not any(part.notes for part in parts[1:])


def test_rows_keep_their_place_in_the_file():
    part = parts_of(b"a,b\n1,2\n3,4\n\n5,6\n7,8\n9,0\n", 3)[1].take([1, 2]).take([1])
    assert (part.positions.tolist(), part.place(0), part.cells("a")) == ([4], "row 5 (line 7)", ["9"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("end", ["\r", "\r\n", "\r\r\n"])
def test_characters_and_line_ends_may_straddle_chunks(encoding, end, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 8)
    for shift in range(8):
        cells = ["x" * (9 + shift), "€é", "y"]
        assert read_file(end.join(["a", *cells]).encode(encoding)).cells("a") == cells


@settings(max_examples=70, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(["1,2\n", '"x\ny",3\n', ",\n", "\n", "Total,4\n", '5",6\n', '7,"', ",", "8"])))
def test_any_text_reads_the_same_in_parts(pieces):
    data = ("a,b\n" + "".join(pieces)).encode()
    try:
        whole = read_file(data)
    except RidgeserveError:
        with pytest.raises(RidgeserveError):
            next(read_parts(io.BytesIO(data), rows=2))
    else:
        assert contents(parts_of(data, 2)) == contents([whole])


def encoder_for(data):
    table = read_file(data)
    return fit_encoder(table, ["a"], weights=np.ones(table.n_rows), standardize=False)[0]


def test_an_order_of_day_and_month_holds_for_later_parts():
    encoder = encoder_for(b"a\n31/01/2024\n01/01/2024\n")
    encoded = [encoder.encode(part) for part in parts_of(b"a\n01/13/2024\n02/01/2024\n", 1)]
    assert [(part.matrix[0, 0], part.notes) for part in encoded] == [(12, []), (31, [])]


@pytest.mark.parametrize(
    ("training", "data", "setting", "value"),
    [
        (b"a\n31/01/2024\n01/01/2024\n", b"a\n02/01/2024\n01/13/2024\n", "date_format", "%m/%d/%Y"),
        (b"a\n2024-01-01\n2024-01-31\n", b"a\n02.01.2024\n01.13.2024\n", "date_format", "%m.%d.%Y"),
        (b"a\n1\n2\n", b"a\tb\n1.000\t0.5\n1.000,5\t0.5\n", "decimal", ","),
    ],
)
def test_a_part_that_contradicts_an_earlier_guess_is_refused(training, data, setting, value):
    encoder = encoder_for(training)
    first, second = parts_of(data, 1)
    encoder.encode(first)
    with pytest.raises(UnusableError, match=f"row 2.*`{setting}`"):
        encoder.encode(second, skip=True)
    assert all(encoder.encode(part).kept is None for part in parts_of(data, 1, **{setting: value}))


def test_the_decimal_mark_comes_from_the_whole_file():
    parts = parts_of(b"a\tb\n7\t1\n1.234\t2\n2,5\t3\n", 1)
    assert [read_numbers(part, "a")[0] for part in parts] == [7, 1234, 2.5]


def test_a_change_of_encoding_is_refused_before_any_part(monkeypatch):
    monkeypatch.setattr(text, "DETECTED_BYTES", 8)
    with pytest.raises(RidgeserveError, match="`encoding`"):
        next(read_parts(io.BytesIO("a\né\n".encode() + b"x\n" * 9 + b"\xe9\n"), rows=1))


TEN_ROWS = [b"a,b\n" + b"1,2\n" * 10, b'{"a": 1, "b": 2}\n' * 10, parquet(10)]


@pytest.mark.parametrize("data", TEN_ROWS, ids=["csv", "json lines", "parquet"])
def test_the_cell_limit_applies_to_a_part_and_the_others_to_the_file(data, limit):
    limit(cells=8, rows=10, columns=2)
    assert [part.n_rows for part in parts_of(data, 5)] == [4, 4, 2]
    with pytest.raises(TooLargeError, match="--max-cells"):
        read_file(data)
    for setting, value in ("rows", 9), ("columns", 1):
        limit(**{setting: value})
        for read in read_file, lambda data: parts_of(data, 5), lambda _: from_matrix([[1, 2]] * 10):
            with pytest.raises(TooLargeError, match=f"--max-{setting}"):
                read(data)


@pytest.mark.parametrize("line", ['1.5,"x\ny"\n', json.dumps({"a": 1.5}) + "\n"], ids=["csv", "json lines"])
def test_memory_does_not_grow_with_the_file(line, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 4096)
    monkeypatch.setattr(text, "DETECTED_BYTES", 4096)

    def peak(rows):
        file = io.BytesIO(line.encode() * rows)
        tracemalloc.start()
        assert sum(part.n_rows for part in read_parts(file, rows=400)) == rows
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    list(read_parts(io.BytesIO(line.encode())))  # Imports are not to be counted.
    assert peak(8000) < 1.3 * peak(1000)
