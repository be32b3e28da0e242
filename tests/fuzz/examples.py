"""Inputs that the parsers accept."""

import gzip
import json
import math
from functools import cache

import numpy as np
import pandas as pd

from ridgeserve.model.export import export_model
from ridgeserve.settings.spec import parse_spec
from ridgeserve.tables import from_records
from ridgeserve.training import train
from tests.protocols.catalogue import FIXED, RECORDS, houses
from tests.protocols.wire import JSON_LENGTH, pack, request, tensor

NAMES = list(RECORDS[0])
ROWS = [list(record.values()) for record in RECORDS]
BY_NAME = {name: [record[name] for record in RECORDS] for name in NAMES}
NUMBERS = [[1.5, 2, 0], [2.5, -3, 1], [0.25, 4e3, 1]]

NESTED = [rb'[[1, {"a": [[]], "b": "]\"[\\"}], "{{"]', rb'{"\\\"": {"": {"x": [["\u005b"]]}}}', b"7"]
REFERENCES = [b"houses", b"houses@3", b"my-model.v2@staging"]
QUERIES = [
    b"kernel=rbf,poly&lambda=.1,1e-3&gamma=2&degree=2,3&coef0=1&cv=kfold&folds=3&shuffle=no&seed=1",
    b"target=a&target=b&ignore=c,d&weights=w&groups=g&effort=fast&solver=nystrom&centers=10&kernel=matern&nu=0.5",
    b"delimiter=tab&decimal=,&encoding=cp1251&header=true&date_format=%25d/%25m/%25Y&missing=-200,none&sheet=1",
    b"method=absolute&quantile=0.9&cv=holdout&test_size=0.3&categorical=a&standardize=0",
]
COLUMNS = [
    text.replace("|", "\n").encode()
    for text in (
        "1.5|-2e3|NA|+.5|7",
        "1.234,5|12,25|-0,5",
        "$1,200.50|$3.00|($4.25)",
        "12 %|7.5%|100%",
        "1 200 kg|35 kg|7 kg",
        "2024-03-05|2023-12-31T23:59:59.5+01:00|2024-02-29 08:00Z|2021-01-01",
        "31/12/2023|01/02/2024 13:05|5/6/2024",
        "Mar 5, 2024|Dec 31, 2023 1:05 PM",
        "5-Mar-24|31-Dec-23",
        "08:15|23:59:59|00:00",
        "yes|No|YES|?",
        "red|green|red|Green|007|red",
    )
]


@cache
def model():
    return _trained(target="price", std=True, **FIXED)


def tensors():
    datatypes = dict(zip(NAMES, ["FP32", "INT16", "BYTES", "BOOL", "BYTES"], strict=True))
    packed = {name: pack(datatypes[name], [math.nan if x is None else x for x in BY_NAME[name]]) for name in NAMES}
    as_json = [json.dumps(cell) for cell in ROWS[0]]
    requests = [
        request(*(tensor(datatypes[name], [3, 1], packed[name], name) for name in NAMES), id="1"),
        request(*(tensor(datatypes[name], [3], BY_NAME[name], name) for name in NAMES), parameters={"interval": 0.5}),
        request(tensor("BYTES", [3, 5], ROWS), outputs=[{"name": "predict"}], parameters={"on_error": "skip"}),
        request(tensor("BYTES", [1, 5], pack("BYTES", as_json), content_type="pd_json")),
        request(tensor("FP64", [2, 5], np.ones(10).tobytes()), parameters={"on_error": "skip"}),
    ]
    ends = [int(headers.get(JSON_LENGTH, len(body))) for body, headers in requests]
    return [body[:end] + b"\n" + body[end:] for (body, _), end in zip(requests, ends, strict=True)]


def scoring_forms():
    return _as_json(
        {"instances": ROWS, "parameters": {"on_error": "skip"}},
        {"instances": [BY_NAME, BY_NAME]},
        {"instances": [[record] for record in RECORDS]},
        {"inputs": BY_NAME, "params": {"keep": ["town"], "interval": 0.5}},
        {"inputs": {"matrix": ROWS}},
        {"dataframe_split": {"columns": NAMES, "data": ROWS, "index": [0, 1, 2]}},
        {"dataframe_split": {"columns": [0, 1, 2, 3, 4], "data": ROWS}},
        {"dataframe_records": [RECORDS[0] | {"area": math.nan}], "std": True},
    )


def prediction_bodies():
    settings = {"on_error": "skip", "keep": "town", "missing": [-1, "x"], "date_format": "%Y-%m-%d", "decimal": "."}
    return _as_json({"X": ROWS}, {"X": ROWS[0]}, {"rows": RECORDS, **settings}, RECORDS[0], RECORDS)


def training_bodies():
    return _as_json(
        {"X": NUMBERS, "y": [[1, 2], [3, 4], [5, 7]], "weights": [1, 2, 1], "lambda": [0.1, 1]},
        {"X": [1, 2, 3], "y": ["a", "b", "a"], "groups": [1, 1, 2], "missing": [2]},
        {"rows": RECORDS, "target": "area", "categorical": ["rooms"]},
    )


def files():
    table = 'area,town,sold,price\n61.5,"Bern, BE",2024-03-05,200\n70,Basel,2024-04-01,NA\n80,Basel,2024-05-09,310\n'
    contents = [
        table.encode(),
        table.encode("utf-16"),
        gzip.compress(table.encode(), mtime=0),
        "sep=;\r\nFläche;Tag;Preis\r\n61,5;31.12.2023;1.200,00 €\r\n70;01.02.2024;950,50 €\r\n".encode("cp1252"),
        b"# a title\n\nx\ty\tz\n1\t2\t3\n4\t5\t6\n7\t8\t10\n2\t1\t0\n\n",
        b"  1.0   2.5  3\n  4.0  -5.5  6\n  7.0   8.5  1\n  0.5   1.5  2\n",
        b'"a"|"b"\n"say ""x"""|1\n"two\nlines"|2\n"two\nlines"|4\n',
        b",a,a,\n0,1,2,\n1,3,5,\n2,4,4,\n",
        b"\n".join(_as_json(*RECORDS, *RECORDS)),
        *_as_json(RECORDS, NUMBERS),
    ]
    settings = b"delimiter=comma&decimal=.&encoding=latin-1&header=true&missing=70&date_format=%25Y-%25m-%25d\n"
    return [settings + contents[0], *(b"\n" + content for content in contents)]


def prediction_files():
    frame = pd.DataFrame(RECORDS)
    return [
        frame.to_csv().encode(),
        ("Houses for sale\n\n" + frame.to_csv(sep=";", decimal=",", index=False)).encode("cp1252"),
        frame[NAMES[::-1]].to_csv(sep="\t", index=False).encode(),
        frame.to_json(orient="records", lines=True).encode(),
        frame.astype({"town": "category", "sold": "datetime64[ns]"}).to_parquet(compression=None),
    ]


@cache
def models():
    trained = [
        model(),
        _trained(target="size", method="svm", **FIXED),
        _trained(target=["price", "rent"], kernel="linear"),
        _trained(target="price", effort="fast"),
    ]
    bare = _as_json(
        {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1, "points": [[1], [-1]], "alpha": [2, -1]},
        {"kernel": "matern", "gamma": 1, "nu": 0.5, "points": NUMBERS, "alpha": NUMBERS, "intercept": [0, 1, 2]},
        {"kernel": "chi2", "gamma": 1, "points": [1, 2], "alpha": [1, 2], "features": ["a"], "target": "b"},
    )
    return [*map(export_model, trained), *bare]


def _trained(**settings):
    return train(from_records(houses()[:12]), parse_spec({"features": NAMES, **settings}))


def _as_json(*values):
    return [json.dumps(value).encode() for value in values]
