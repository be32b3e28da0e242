import json
import statistics
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.preprocessing import StandardScaler

from ridgeserve.errors import UnusableError
from ridgeserve.tables import Encoder, ReadOptions, fit_encoder, from_matrix, from_records, read_file
from ridgeserve.tables.formats.frames import frame_of

HOUSES = b"""id,area,city,sold,lift,rooms,price
1,70.5,Bern,13/01/2024,yes,2,10
2,1200.25,Rome,14/01/2024,no,,20
3,45,,15/01/2024,no,4,30
"""
HOUSE = {"area": 1.5, "city": "Rome", "sold": "2024-02-01", "lift": True, "rooms": None}
FEATURES = [[1.5, 1, 19, 1, 3, 1]]


def fit(table, names=None, **settings):
    settings = {"weights": np.ones(table.n_rows), "standardize": False} | settings
    return fit_encoder(table, table.names if names is None else names, **settings)


def fit_columns(options=None, **columns):
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return fit(from_records(rows, options or ReadOptions()))


@pytest.fixture(scope="module")
def houses():
    table = read_file(HOUSES)
    return Encoder.from_plain(json.loads(json.dumps(fit(table, table.names[:-1])[0].to_plain(), allow_nan=False)))


def test_the_features_of_each_type(houses):
    assert houses.names == ("area", "city", "sold", "lift", "rooms")
    assert houses.feature_names == ("area", "city", "sold (days)", "lift", "rooms", "rooms (missing)")
    assert (houses.levels, houses.sources, houses.trend_features) == (
        (0, 3, 0, 0, 0, 0),
        (0, 1, 2, 3, 4, 4),
        (2,),
    )
    assert houses.level_names(1) == ["Bern", "Rome", "(missing)"]
    assert [(c.type, c.may_be_missing, c.max) for c in houses.describe()][::2] == [
        ("number", False, 1200.25),
        ("date", False, "2024-01-15"),
        ("number", True, 4),
    ]
    table = read_file(HOUSES)
    assert houses.encode(table).matrix.tolist() == [
        [70.5, 0, 0, 1, 2, 0],
        [1200.25, 1, 1, 0, 3, 1],
        [45, 2, 2, 0, 4, 0],
    ]
    np.testing.assert_equal(houses.stored_cells(table)[1::3], [["Bern", "Rome", None], [2, np.nan, 4]])
    assert houses.encode(from_records([houses.example()])).notes == []


@pytest.mark.parametrize(
    "table",
    [
        from_records([HOUSE]),
        from_records([dict(reversed(HOUSE.items())) | {"extra": [1]}]),
        from_records([HOUSE | {"area": "1.5", "lift": 1, "rooms": "NA"}]),
        from_records([HOUSE | {"city": "ROME", "sold": 20240201, "lift": "t"}]),
        read_file(json.dumps(HOUSE | {"rooms": float("nan")}).encode()),
        from_matrix(list(HOUSE.values()), width=5),
        from_matrix([list(HOUSE.values())]).with_column("y", [1]),
        read_file(b"ROOMS;Area ;city;sold;lift\n;1,5;Rome;01.02.2024;TRUE\n"),
        read_file(b"area,city,sold,lift,rooms\n1.5,Rome,01/02/2024,yes,\n"),
        read_file(b"area,city,sold,lift,rooms\n1.5,Rome,2/1/2024,yes,\n", ReadOptions(date_format="%m/%d/%Y")),
        read_file(b"1.5,Rome,1 Feb 2024,yes,?\n"),
        read_file(b"9,1.5,Rome,1 Feb 2024,yes,?\n"),
        read_file(b"9,1.5,Rome,1 Feb 2024,yes,?,40\n"),
    ],
)
def test_a_row_is_the_same_however_it_is_sent(houses, table):
    assert houses.encode(table).matrix.tolist() == FEATURES


def test_few_rows_and_many_agree(houses):
    assert houses.encode(from_records([HOUSE] * 100)).matrix.tolist() == FEATURES * 100


def test_a_prediction_file_speaks_for_its_own_date_order(houses):
    own = houses.encode(from_records([HOUSE | {"sold": "2/1/2024"}, HOUSE | {"sold": "1/31/2024"}]))
    assert (own.matrix[:, 2].tolist(), own.notes) == ([19, 18], [])
    assert houses.encode(from_records([HOUSE | {"sold": "2/1/2024"}])).notes[0].code == "date_order_assumed"
    with pytest.raises(UnusableError, match="`date_format`"):
        fit_columns(d=["2024-01-01", "2024-01-02"])[0].encode(from_records([{"d": "2/1/2024"}]))


@pytest.mark.parametrize(
    ("trained", "cell", "number"),
    [
        ("a,b\n1.5,1\n2.5,2", "1,234", 1.234),
        ("a;b\n900,5;1\n2500;2", "1.234", 1234),
        ("a;b\n0;1\n2500,5;2", "1,234", 1.234),
    ],
)
def test_training_settles_a_doubtful_decimal_mark(trained, cell, number):
    encoder, _ = fit(read_file(trained.encode()))
    assert encoder.encode(read_file(f"a;b\n{cell};1".encode())).matrix[0, 0] == number


def test_categories_match_across_types_and_unseen_ones_are_noted():
    encoder, _ = fit_columns(ReadOptions(categorical=["c"]), c=[1, 2.5, "007", True])
    encoded = encoder.encode(from_records([{"c": cell} for cell in [1, "1", 1.0, "1.0", "2,5", 7, "TRUE", "z"]]))
    assert encoded.matrix[:, 0].tolist() == [1, 1, 1, 1, 2, 0, 3, -1]
    assert [(note.code, note.rows) for note in encoded.notes] == [("unseen_category", [7])]


def test_the_models_missing_marks_apply():
    encoder, _ = fit_columns(ReadOptions(missing=["-200"]), a=[1, -200, 3])
    for table in from_matrix([-200]), from_records([{"a": -200.0}]), read_file(b"a;b\n-200,0;1"):
        assert encoder.encode(table).matrix.tolist() == [[2, 1]]


@pytest.mark.parametrize(
    ("cell", "code"),
    [
        ("x", "invalid_value"),
        (True, "invalid_value"),
        (None, "missing_value"),
        (np.nan, "missing_value"),
        (np.inf, "not_finite"),
        (10**400, "not_finite"),
        (1e308, "overflow"),
    ],
    ids=lambda value: str(value)[:14],
)
def test_an_unusable_row_is_an_error_or_skipped(cell, code):
    encoder, _ = fit(from_matrix([0, 0.5]), standardize=True)
    table = from_matrix([0, 0.5, cell, 0.25])
    with pytest.raises(UnusableError, match=r"row 3 \(index 2\)") as error:
        encoder.encode(table)
    assert error.value.code == code
    matrix, kept, notes = encoder.encode(table.take([1, 2, 3]), skip=True)
    assert (matrix.tolist(), kept.tolist(), notes[0].code, notes[0].rows) == (
        [[1], [0]],
        [0, 2],
        "rows_skipped",
        [2],
    )


def test_absent_columns_and_wrong_widths(houses):
    with pytest.raises(UnusableError, match="'city', 'sold', 'lift', 'rooms'"):
        houses.encode(from_records([{"area": 1}]))
    with pytest.raises(UnusableError, match="6 values, but the model takes 5"):
        houses.encode(from_matrix([[1] * 6]))
    assert houses.encode(from_records([])).matrix.shape == (0, 6)
    assert houses.encode(read_file(HOUSES.splitlines()[0])).matrix.shape == (0, 6)


def test_another_column_is_not_taken_for_a_spelling():
    encoder, _ = fit(read_file(b"T,t\n1,2\n3,4"), ["T"])
    with pytest.raises(UnusableError, match="lacks"):
        encoder.encode(from_records([{"t": 1}]))


def test_array_columns_keep_their_positions():
    encoder, _ = fit(from_matrix([[1, 2, 3], [4, 5, 6]]).with_column("y", [0, 1]), ["x2", "x0"])
    assert encoder.encode(from_matrix([[7, 8, 9]])).matrix.tolist() == [[7, 9]]
    assert encoder.encode(from_matrix([[7, 9]])).matrix.tolist() == [[7, 9]]


def test_standardising_matches_scikit_learn():
    random = np.random.default_rng(0)
    X, weights = random.normal(5, 3, (40_000, 4)), random.random(40_000)
    encoder, encoded = fit(from_matrix(np.asfortranarray(X)), weights=weights, standardize=True)
    np.testing.assert_allclose(encoded.matrix, StandardScaler().fit(X, sample_weight=weights).transform(X), atol=1e-12)
    again = encoder.encode(from_matrix(np.asfortranarray(X))).matrix
    assert again.flags.c_contiguous
    np.testing.assert_array_equal(again, encoded.matrix)


@pytest.mark.parametrize(("offset", "step"), [(1.7e18, 256), (0, 1e300), (0, 1e-300), (1, 2**-52)])
def test_the_deviation_is_accurate_at_any_magnitude(offset, step):
    values = [offset + step * k for k in (0.0, 1.0, 2.0, 5.0)]
    encoder, _ = fit(from_matrix(values), standardize=True)
    np.testing.assert_allclose(
        [encoder.center[0], encoder.scale[0]],
        [statistics.mean(values), statistics.pstdev(values)],
        rtol=1e-14,
    )


def test_a_weight_of_two_is_a_doubled_row():
    rows = [[1, 0.1], [None, 0.7], [4, 0.2], [9, 0.3]]
    weighted = fit(from_matrix(rows), weights=np.array([2.0, 1, 1, 1]), standardize=True)[1].matrix
    doubled = fit(from_matrix([*rows, rows[0]]), standardize=True)[1].matrix
    np.testing.assert_allclose(weighted, doubled[:4])


def test_useless_columns_are_left_out_unless_required():
    count = list(range(30))
    columns = {
        "No": count,
        "customer_id": [f"c{k}" for k in count],
        "remark": [f"seen on day {k}" for k in count],
        "unit": [0.1] * 30,
        "blank": [None] * 30,
        "step": count,
        "NO": [k / 7 for k in count],
        "id": [k % 3 for k in count],
    }
    encoder, encoded = fit_columns(**columns)
    assert encoder.names == ("step", "NO", "id")
    reasons = ["index", "identifier", "text", "constant", "empty"]
    assert [note.code for note in encoded.notes] == [f"{reason}_column" for reason in reasons]
    table = from_records([{name: cells[k] for name, cells in columns.items()} for k in count])
    encoder, encoded = fit(table, required=table.names, standardize=True)
    assert (encoder.names, encoder.center[3], encoder.scale[3]) == (table.names, 0.1, 1)


def test_only_constants_are_kept_but_only_an_index_is_not():
    assert fit_columns(a=[1], b=["x"])[0].names == ("a", "b")
    with pytest.raises(UnusableError, match="No column is left"):
        fit_columns(id=[1, 2, 3])


@pytest.mark.parametrize(
    ("hours", "count", "cycles"),
    [
        (1, 72, ["day"]),
        (24, 30, ["week"]),
        (24 * 7, 60, ["year"]),
        (6, 1500, ["year", "week", "day"]),
        (24 * 365, 9, []),
    ],
)
def test_cycles_follow_span_and_resolution(hours, count, cycles):
    table = from_matrix([str(datetime(2020, 1, 1) + timedelta(hours=hours * k)) for k in range(count)])
    encoder, encoded = fit(table, standardize=True, center=False)
    assert encoder.feature_names[1::2] == tuple(f"x0 ({cycle} sin)" for cycle in cycles)
    assert encoded.matrix.min() >= 0


def test_times_of_day_go_round_the_clock():
    np.testing.assert_allclose(
        fit_columns(t=["00:00", "6:00 AM", "18.00.00"])[1].matrix, [[0, 0, 1], [6, 1, 0], [18, -1, 0]]
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda plain: plain.clear(),
        lambda plain: plain["center"].pop(),
        lambda plain: plain.update(scale=[0] * 6),
        lambda plain: plain.update(center=[1] * 6),
        lambda plain: plain.update(layouts=[["area"]]),
        lambda plain: plain["columns"][0].update(type="pickle"),
        lambda plain: plain["columns"][0].update(name="city"),
        lambda plain: plain["columns"][0].update(median=float("nan")),
        lambda plain: plain["columns"][1].update(levels=["a", "a"]),
        lambda plain: plain["columns"][2].update(high=1e99),
        lambda plain: plain["columns"][2].update(style="%d%d"),
    ],
)
def test_an_imported_encoder_is_validated(houses, damage):
    damage(plain := houses.to_plain())
    with pytest.raises(UnusableError, match="not valid"):
        Encoder.from_plain(plain)


def test_identity():
    assert Encoder.identity(2).encode(from_records([{"x1": 1e200, "x0": 3}])).matrix.tolist() == [[3, 1e200]]


def test_spaces_that_nobody_can_tell_apart_make_no_new_category():
    encoder, encoded = fit_columns(c=["New York", "New\u00a0York", "\u200bNew York", "Rome"])
    assert (encoder.level_names(0), encoded.notes) == (["New York", "Rome"], [])


def test_a_category_is_found_however_it_is_typed_unless_two_are_alike():
    encoder, encoded = fit_columns(c=["L'Aquila", "New York", "aa", "AA"])
    assert [(note.code, "'AA' and 'aa'" in note.message) for note in encoded.notes] == [("similar_categories", True)]
    typed = ["L’Aquila", "new\u00a0york", "Ｎｅｗ Ｙｏｒｋ.", "aa", "AA", "Aa"]
    assert encoder.encode(from_matrix(typed)).matrix[:, 0].tolist() == [1, 2, 2, 3, 0, -1]


def test_numbers_that_all_spell_dates_are_noted():
    _, encoded = fit_columns(sold=[20240131, 20231224], price=[20240131, 20241350])
    assert [(note.code, "'sold'" in note.message) for note in encoded.notes] == [("date_as_number", True)]


@pytest.mark.parametrize("pattern", ["{:x}z", "{:x} street store"])
def test_a_category_keeps_thousands_of_rare_levels(pattern):
    cells = [pattern.format(level) for level in np.random.default_rng(0).integers(4000, size=4000)]
    encoder, encoded = fit_columns(shop=cells, receipt=[pattern.format(row) for row in range(4000)])
    assert encoder.names == ("shop",)
    assert encoder.levels[0] == len(set(cells)) > 2400
    assert np.array(encoder.level_names(0))[encoded.matrix[:, 0].astype(int)].tolist() == cells


@pytest.mark.parametrize(
    ("cell", "limit"), [("<1", 1), (">20", 20), ("<=0.05", 0.05), ("≥ 3", 3), ("< -2,5", -2.5), ("10+", 10)]
)
def test_an_open_end_is_read_as_its_limit(cell, limit):
    for others in [4, 7, 9], ["4", "7", "9"], ["4"]:
        encoder, trained = fit_columns(a=[cell] * 3 + others)
        asked = encoder.encode(from_records([{"a": cell}] * 3 + [{"a": others[0]}]))
        for encoded in trained, asked:
            assert encoded.matrix[:4, 0].tolist() == [limit] * 3 + [4]
            assert [(note.code, note.rows) for note in encoded.notes] == [("open_ended_numbers", [0, 1, 2])]


def test_a_gap_that_training_never_had_is_filled_unless_the_row_is_empty():
    encoder, _ = fit_columns(a=[1, 2, 9], c=["x", "y", "y"], d=["2024-01-01", "2024-01-03", "2024-01-09"])
    table = from_records([{"a": None, "c": "x", "d": "2024-01-01"}, {"a": 5}, {}])
    matrix, kept, notes = encoder.encode(table, skip=True)
    assert (matrix.tolist(), kept.tolist()) == ([[2, 0, 0], [5, 1, 2]], [0, 1])
    assert [(note.code, note.rows) for note in notes] == [
        ("rows_skipped", [2]),
        *(("missing_filled", [row]) for row in (0, 1, 1)),
    ]
    with pytest.raises(UnusableError, match="missing in row 3"):
        encoder.encode(table)
    with pytest.raises(UnusableError, match="'x1' is missing"):
        Encoder.identity(2).encode(from_matrix([[1, None]]))


@pytest.mark.parametrize(
    ("zone", "asked", "hours", "is_noted"),
    [
        ("+09:00", "06:00+09:00", 6, False),
        ("+09:00", "06:00Z", 15, False),
        ("+09:00", "06:00", 6, True),
        ("", "06:00", 6, False),
        ("", "06:00-05:00", 11, True),
    ],
)
def test_times_with_and_without_an_offset(zone, asked, hours, is_noted):
    encoder, _ = fit_columns(t=[f"2024-05-01T00:00{zone}", f"2024-05-01T12:00{zone}"])
    encoder = Encoder.from_plain(encoder.to_plain())
    encoded = encoder.encode(from_records([{"t": f"2024-05-01T{asked}"}]))
    assert encoded.matrix.tolist() == [[hours / 24]]
    assert [note.code for note in encoded.notes] == ["time_zone_assumed"] * is_noted
    example = encoder.encode(from_records([encoder.example()]))
    assert (example.matrix.tolist(), example.notes) == ([[0.5]], [])


def test_frames_and_parquet_keep_their_time_zone():
    encoder, _ = fit_columns(t=["2024-05-01T00:00+09:00", "2024-05-01T12:00+09:00"])
    frame = pd.DataFrame({"t": [pd.Timestamp("2024-05-01 06:00", tz="Asia/Tokyo")]})
    frames = [frame_of(data).table(ReadOptions()) for data in (frame, pl.from_pandas(frame), pa.table(frame))]
    for table in read_file(frame.to_parquet()), *frames:
        assert (encoder.encode(table).matrix.tolist(), encoder.encode(table).notes) == ([[0.25]], [])


def test_a_suffix_is_a_magnitude_only_where_training_had_them():
    assert fit_columns(a=["950", "2K", "3M"])[0].encode(from_matrix(["5k"])).matrix.tolist() == [[5000]]
    with pytest.raises(UnusableError, match="'300K'"):
        fit_columns(a=[280, 300])[0].encode(from_matrix(["300K"]))


@pytest.mark.parametrize(
    ("cells", "rows"), [("0,25 3,5 1.250", [[2]]), ("0,25 900,5 1.250", []), ("0.5 2 1,250", [[2]])]
)
def test_a_stray_thousands_separator_is_noted(cells, rows):
    _, encoded = fit(read_file("".join(f"{cell};1\n" for cell in cells.split()).encode()), ["x0"])
    assert (encoded.matrix[2, 0], [note.rows for note in encoded.notes]) == (1250, rows)


def test_an_index_that_starts_again_is_no_feature():
    half = pd.DataFrame({"a": np.arange(20) % 7 / 2, "y": 1.0})
    frame = pd.concat([half, half])
    for data in frame.to_csv().encode(), frame.sample(frac=1, random_state=0).to_parquet():
        table = read_file(data)
        assert (table.names[-1], fit(table, table.names[:-1])[0].names) == ("y", ("a",))


def test_one_error_names_every_bad_column():
    with pytest.raises(UnusableError, match=r"'a' has 'x' in row 2.*'c' has 'z' in row 3"):
        fit_columns(a=[1, "x", 3], b=[1, 2, 3], c=[1, 2, "z"])
    encoder, _ = fit_columns(a=[1, 2], b=[1, 2])
    with pytest.raises(UnusableError, match=r"'b' has 'x' in row 1.*'a' has 'z' in row 2"):
        encoder.encode(from_matrix([[1, "x"], ["z", 1]]))


def test_with_skip_a_cell_in_doubt_costs_only_its_row():
    encoder, _ = fit_columns(d=["2024-01-01", "2024-01-02"], n=[0, 5000])
    table = from_matrix([["03/04/2024", "1"], ["2024-01-03", "7"], ["2024-01-03", "1,234"], ["2024-01-03", "lots"]])
    matrix, kept, (note,) = encoder.encode(table, skip=True)
    assert (matrix.tolist(), kept.tolist(), note.rows) == ([[2, 7]], [1], [0, 2, 3])
    assert all(cause in note.message for cause in ("`date_format`", "`decimal`", "'lots'"))
