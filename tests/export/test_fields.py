"""A reader of the JSON export that knows only NumPy and docs/export.md."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest

from ridgeserve.answers.predict import predict
from ridgeserve.model.export import export_model
from ridgeserve.settings.spec import parse_spec
from ridgeserve.tables import from_records
from ridgeserve.training import train
from tests.docs.snippets import ROOT

PERIODS = {"day": 86_400, "week": 7 * 86_400, "year": 365.2425 * 86_400}


def features_of(column, cell, marks):
    gap = cell is None or cell in marks
    if column["type"] == "category":
        if gap:
            return [len(column["levels"]) if column["may_be_missing"] else column["commonest"]]
        return [column["levels"].index(cell) if cell in column["levels"] else -1]
    if not gap and column["type"] in ("date", "time"):
        moment = datetime.fromisoformat(cell if column["type"] == "date" else f"1970-01-01 {cell}")
        cell = moment.replace(tzinfo=UTC).timestamp()
    t = column["median"] if gap else float(cell)
    first = {"date": (t - column["low"]) / 86_400, "time": t / 3_600}.get(column["type"], t)
    waves = [wave(2 * np.pi * t / PERIODS[cycle]) for cycle in column.get("cycles", ()) for wave in (np.sin, np.cos)]
    return [first, *waves, *[gap] * column["may_be_missing"]]


def encoded(encoder, rows):
    """x, and which of its features are codes."""
    columns, marks = encoder["columns"], encoder["missing"]
    x = [[value for column in columns for value in features_of(column, row[column["name"]], marks)] for row in rows]
    coded = [column["type"] == "category" for column in columns for _ in features_of(column, None, marks)]
    return (np.array(x, float) - encoder["center"]) / encoder["scale"], np.array(coded)


def over(a, b):
    return np.divide(a, b, out=np.zeros(np.broadcast(a, b).shape), where=b != 0)


def warped(x, warp):
    x = x.copy()
    for j, (knots, values) in enumerate(zip(warp["knots"], warp["values"], strict=True) if warp else ()):
        if knots:
            beyond = x[:, j] - np.clip(x[:, j], knots[0], knots[-1])
            x[:, j] = np.interp(x[:, j], knots, values) + beyond * (values[-1] - values[0]) / (knots[-1] - knots[0])
    return x


def part_of(part, x, z, coded):
    scales = np.array(part["scales"] or np.ones(len(coded)))
    match, s = (x[:, None, coded] == z[:, coded]) & (z[:, coded] != -1), scales[coded]
    x, z = ((warped(each, part["warp"]) * scales)[:, ~coded] for each in (x, z))
    xx, zz = (x**2).sum(1)[:, None] + s @ s, (z**2).sum(1) + s @ s
    gamma, nu, apart = part["gamma"], part["nu"], x[:, None] - z
    p, d = x @ z.T + match @ s**2, (apart**2).sum(2) + ~match @ (2 * s**2)
    r = gamma * np.sqrt(2 * nu * d)
    return {
        "linear": lambda: p,
        "polynomial": lambda: (gamma * p + part["coef0"]) ** part["degree"],
        "sigmoid": lambda: np.tanh(gamma * p + part["coef0"]),
        "cosine": lambda: over(p, np.sqrt(xx * zz)),
        "tanimoto": lambda: over(p, xx + zz - p),
        "rbf": lambda: np.exp(-gamma * d),
        "matern": lambda: np.exp(-r) * {0.5: 1, 1.5: 1 + r, 2.5: 1 + r + r**2 / 3}[nu],
        "laplacian": lambda: np.exp(-gamma * (np.abs(apart).sum(2) + ~match @ (2 * s))),
        "chi2": lambda: np.exp(-gamma * (over(apart**2, x[:, None] + z).sum(2) + ~match @ (2 * s))),
    }[part["family"]]()


def forest_of(forest, x):
    own = forest["coordinates"]
    u = x * own["scale"] + own["center"]
    u[np.abs(u) <= 1e-12 * np.abs(own["center"])] = 0
    operations = [
        lambda a, b: x[:, a],
        lambda a, b: np.take(own["table"], b + 1 + x[:, a].astype(int)),
        lambda a, b: u[:, a] - u[:, b],
        lambda a, b: over(u[:, a], u[:, b]),
    ]
    coordinates = np.column_stack([operations[operation](a, b) for operation, a, b in own["recipes"]])
    leaves = (coordinates[:, forest["asked"]] > forest["borders"]) @ 2 ** np.arange(len(forest["asked"][0]))
    return np.array(forest["alpha"])[np.arange(len(forest["alpha"])), leaves].sum(1)


def outputs_of(export, rows):
    (x, coded), z, f = encoded(export["encoder"], rows), np.array(export["points"]), np.array(export["intercept"])
    for term in export.get("terms") or [{"type": "kernel", **export}]:
        if term["type"] == "forest":
            f = f + forest_of(term["forest"], x)
        else:
            k = sum(part["weight"] * part_of(part, x, z, coded) for part in term["kernel"])
            f = f + k @ np.reshape(term["alpha"], (len(z), -1))
    return f


def answers_of(export, f):
    """The predictions, and any probabilities."""
    outputs, calibration, chances = export["outputs"], export["calibration"], None
    if outputs["classes"] is None:
        low, high = outputs.get("bounds", (None, None))
        f = np.exp(f + outputs["log_shift"]) if "log_shift" in outputs else f
        return np.clip(f, -np.inf if low is None else low, np.inf if high is None else high).squeeze(), None
    scores = logits = np.hstack([0 * f, f]) if len(outputs["classes"]) == 2 else f
    if calibration:
        knots = [-1e3, *calibration["knots"], 1e3]
        heights = np.cumsum([0, *(np.diff(knots) * calibration["slopes"])])
        logits = np.interp(scores, knots, heights - np.interp(0, knots, heights))
        logits = np.maximum(logits, logits.max(1, keepdims=True) - 20)
    if calibration or export["info"]["settings"].get("method") == "logistic":
        chances = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    chosen, positive = scores.argmax(1), outputs.get("positive", 1)
    if "threshold" in outputs:
        chosen = np.where(chances[:, positive] >= outputs["threshold"], positive, 1 - positive)
    return [outputs["classes"][number] for number in chosen], chances


def assert_reads(model, rows):
    export, expected = json.loads(export_model(model)), predict(model, from_records(rows))
    predictions, chances = answers_of(export, outputs_of(export, rows))
    assert predictions == (expected.predictions if expected.classes else pytest.approx(np.array(expected.predictions)))
    assert chances is expected.probabilities or chances == pytest.approx(np.array(expected.probabilities))


def test_the_manual_is_enough_to_predict(case):
    model, frame = case
    assert_reads(model, frame[250:470].to_dict("records"))


def test_it_is_for_dates_and_times_too():
    rows = [
        {"day": f"{2020 + n % 3}-{n % 12 + 1:02}-{n % 28 + 1:02}" if n else None, "at": f"{n % 24:02}:15", "y": n % 5}
        for n in range(120)
    ]
    model = train(from_records(rows[:100]), parse_spec({"target": "y", "kernel": "rbf", "gamma": 0.1, "lambda": 1}))
    assert len(model.encoder.levels) > 6
    assert_reads(model, rows)


def names_in(part):
    if isinstance(part, dict):
        for name, value in part.items():
            yield name
            # These are keyed by columns, or described with the API.
            yield from () if name in ("others", "info", "likelihood", "worst_rows", "held_out") else names_in(value)
    elif isinstance(part, list) and part and isinstance(part[0], dict):
        for each in part:
            yield from names_in(each)


def test_every_field_is_in_the_manual(case):
    quoted = " ".join((ROOT / "docs" / "export.md").read_text(encoding="utf-8").split("`")[1::2])
    known = set(quoted.replace(".", " ").replace("[", " ").split())
    assert set(names_in(json.loads(export_model(case[0])))) - known == set()
