"""Each parser as a function of bytes, with examples to start from. It may raise a RidgeserveError and nothing else."""

import contextlib
import io
import json
import warnings
from collections.abc import Callable
from typing import NamedTuple
from unittest.mock import patch
from urllib.parse import parse_qs

import msgspec
import numpy as np
from flask import Request

from ridgeserve.answers.diagnose import diagnose
from ridgeserve.answers.explain import explain
from ridgeserve.answers.predict import predict
from ridgeserve.errors import RidgeserveError
from ridgeserve.model.export import export_model, import_model
from ridgeserve.operations.payloads import decode_json, inspect_upload, open_payload, read_upload
from ridgeserve.operations.references import checked_alias, checked_name, parse_reference
from ridgeserve.settings.parsing import from_text, parse
from ridgeserve.settings.plan import make_plan
from ridgeserve.settings.spec import DiagnosticsOptions, EvaluateOptions, ExplainOptions, PredictOptions, Spec
from ridgeserve.tables import ReadOptions, fit_encoder, from_records, read_file, read_labels, read_parts
from ridgeserve.tables.formats import json_text
from ridgeserve.web.protocols import open_inference, scoring
from ridgeserve.web.protocols.common import settings_among
from tests.fuzz import examples
from tests.fuzz.examples import model

NO_QUERY = Request({})
LONGEST_MESSAGE = 4_000


class Target(NamedTuple):
    """With `is_json`, most changes are made to the decoded value, as few changed bytes would get past the decoder."""

    parse: Callable[[bytes], object]
    examples: Callable[[], list[bytes]]
    is_json: bool = False

    def run(self, data):
        """Says whether the input was accepted."""
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            try:
                self.parse(data)
            except RidgeserveError as error:
                _check_refusal(error)
                return False
        return True


def _check_refusal(error):
    assert 400 <= error.status < 500, error.message
    assert len(msgspec.json.encode(error.message)) < LONGEST_MESSAGE


def tensors(data):
    """A line break ends the JSON, and binary tensors follow it."""
    head, _, binary = data.partition(b"\n")
    asked, rest = open_inference.read_request(head + binary, str(len(head)))
    options, _ = settings_among(PredictOptions, NO_QUERY, asked.parameters or {})
    _predict(open_inference.table_of(asked, rest, model().encoder.names, options), options)


def scoring_forms(data):
    table, options, _ = scoring.read_json(scoring.ScoringOptions, NO_QUERY, data, model().encoder.names)
    _predict(table, options)


def prediction_bodies(data):
    payload = open_payload(data)
    options = parse(PredictOptions, payload.settings)
    _predict(next(payload.parts(options, model().encoder)), options)


def training_bodies(data):
    upload = inspect_upload(data)
    table = read_upload(io.BytesIO(data), upload.form, parse(Spec, upload.settings))
    for name in table.names[table.width :]:
        read_labels(table, name)
    _learn(table)


def json_nesting(data):
    try:
        depth = _depth(json.loads(data.decode(), object_pairs_hook=lambda pairs: [value for _, value in pairs]))
    except (ValueError, RecursionError):
        return
    for piece in (1, 3, 16, json_text.PIECE_BYTES):
        with patch.object(json_text, "PIECE_BYTES", piece):
            assert not json_text.is_deeper(data, depth)
            assert depth == 0 or json_text.is_deeper(data, depth - 1)


def files(data):
    """The first line is a query string. The parts of a file must add up to the whole."""
    query, _, content = data.partition(b"\n")
    options = _settings(ReadOptions, query)
    whole = read_file(content, options)
    parts = list(read_parts(io.BytesIO(content), options, rows=3))
    assert sum(part.n_rows for part in parts) == whole.n_rows
    encoder = _learn(whole)
    for part in parts:
        encoder.encode(part, skip=True)


def prediction_files(data):
    """Here the model's own column names guide the search for a header and a delimiter."""
    _predict(read_file(data, known=model().encoder.names), PredictOptions(on_error="skip", keep="town"))


def cells(data):
    """A line is a cell: the spellings of numbers, dates, times and truth values."""
    texts = data.decode(errors="replace").split("\n")
    table = from_records([{"cell": text} for text in texts])
    encoder = _learn(table)
    for text in texts[:4]:
        encoder.encode(from_records([{"cell": text}]), skip=True)
    read_labels(table, "cell")


def models(data):
    """Whatever is imported must predict, explain and export, or say why not."""
    imported = import_model(decode_json(data))
    row = from_records([imported.encoder.example()])
    for use in (
        lambda: predict(imported, row),
        lambda: predict(imported, row, interval=0.5),
        lambda: predict(imported, row, std=True),
        lambda: explain(imported, row, ExplainOptions()),
        lambda: diagnose(imported, None),
    ):
        with contextlib.suppress(RidgeserveError):
            msgspec.json.encode(use())
    export_model(imported)


def query_strings(data):
    for kind in (PredictOptions, EvaluateOptions, ExplainOptions, DiagnosticsOptions):
        with contextlib.suppress(RidgeserveError):
            _settings(kind, data)
    make_plan(_settings(Spec, data))


def references(data):
    text = data.decode(errors="replace")
    name, selector = parse_reference(text)
    assert checked_name(name) == text.partition("@")[0]
    assert name.isascii()
    assert not {"/", "\\", "\n"} & set(text)
    assert not isinstance(selector, str) or checked_alias(selector)


def _settings(kind, query):
    return parse(kind, from_text(kind, parse_qs(query.decode(errors="replace"), keep_blank_values=True)))


def _predict(table, options):
    skip = options.on_error == "skip"
    reply = predict(model(), table, interval=options.interval, std=options.std, keep=options.keep, skip=skip)
    assert len(reply.predictions) == table.n_rows
    assert all(skip if value is None else np.isfinite(value) for value in reply.predictions)
    msgspec.json.encode(reply)


def _learn(table):
    """What was learnt from a table must read that table in the same way."""
    encoder, learnt = fit_encoder(table, table.names[: table.width], weights=np.ones(table.n_rows), standardize=True)
    msgspec.json.encode([encoder.describe(), encoder.example(), learnt.notes, table.notes])
    try:
        again = encoder.encode(table)
    except RidgeserveError as error:
        raise AssertionError("The training table was refused in a prediction.") from error
    np.testing.assert_allclose(again.matrix, learnt.matrix, atol=1e-9)
    return encoder


def _depth(value):
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


TARGETS = {
    "tensors": Target(tensors, examples.tensors, is_json=True),
    "scoring_forms": Target(scoring_forms, examples.scoring_forms, is_json=True),
    "prediction_bodies": Target(prediction_bodies, examples.prediction_bodies, is_json=True),
    "training_bodies": Target(training_bodies, examples.training_bodies, is_json=True),
    "json_nesting": Target(json_nesting, lambda: examples.NESTED, is_json=True),
    "files": Target(files, examples.files),
    "prediction_files": Target(prediction_files, examples.prediction_files),
    "cells": Target(cells, lambda: examples.COLUMNS),
    "models": Target(models, examples.models, is_json=True),
    "query_strings": Target(query_strings, lambda: examples.QUERIES),
    "references": Target(references, lambda: examples.REFERENCES),
}
