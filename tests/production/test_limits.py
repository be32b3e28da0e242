import gzip
import json
import time
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ridgeserve.config import Config
from ridgeserve.errors import UnusableError
from ridgeserve.tables.formats import json_text
from tests.production.callers import EXPANSION, ONE_ROW, TRAINING, bearer, new_key, owner_of
from tests.services import in_process, ok, refused

MANUAL = Path(__file__).parents[2] / "docs" / "operations.md"


@contextmanager
def limited(home, **limits):
    with in_process(Config(home=home, **limits), worker=False) as api:
        ok(api.post("/models/m/import", json=EXPANSION), 201)
        yield api


def test_every_setting_is_in_the_manual():
    text = MANUAL.read_text()
    assert [field.name for field in fields(Config) if f"`--{field.name.replace('_', '-')}`" not in text] == []


def test_a_limit_cannot_be_nan():
    with pytest.raises(UnusableError, match="--max-job-seconds cannot be NaN"):
        Config(max_job_seconds=float("nan"))


def test_a_body_is_limited_however_it_is_packed(tmp_path):
    fits, too_long = (json.dumps(ONE_ROW).encode().ljust(2**20 + more) for more in (0, 1))
    with limited(tmp_path, max_body_mb=1) as api:
        ok(api.post("/models/m/predict", content=fits))
        for sent in (
            {"content": too_long},
            {"content": gzip.compress(too_long), "headers": {"Content-Encoding": "gzip"}},
            {"content": gzip.compress(b"x0\n" + b"1\n" * 2**20)},
            {"files": {"file": too_long}},
        ):
            refused(api.post("/models/m/predict", **sent), 413, "--max-body-mb")


@pytest.mark.parametrize(("flag", "rows", "columns"), [("rows", 11, 1), ("columns", 1, 11), ("cells", 4, 3)])
def test_a_table_is_limited(tmp_path, flag, rows, columns):
    records = [{f"x{column}": row for column in range(columns)} for row in range(rows)]
    text = "\n".join(",".join(map(str, line)) for line in [records[0], *(record.values() for record in records)])
    with limited(tmp_path, **{f"max_{flag}": 10}) as api:
        ok(api.post("/models/m/predict", json={"X": [[1]] * 10}))
        for sent in ({"json": {"rows": records}}, {"content": text}):
            refused(api.post("/models/m/predict", **sent), 413, f"--max-{flag}")


def test_nesting_is_limited(tmp_path):
    def body(depth):
        return '{"rows": [{"x0": 1, "extra": %s}]}' % ("[" * (depth - 3) + "]" * (depth - 3))

    with limited(tmp_path, max_json_depth=10) as api:
        ok(api.post("/models/m/predict", content=body(10)))
        for path in ("/models/m/predict", "/models/m/train", "/models/m/import"):
            for depth in (11, 100_000):
                refused(api.post(path, content=body(depth)), 400, "nested", "--max-json-depth")


_TEXT = st.text('[]{}"\\a', max_size=6)


def _containers(part):
    return st.lists(part) | st.dictionaries(_TEXT, part)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.recursive(_TEXT, _containers, max_leaves=8), st.integers(1, 40))
def test_depth_is_found_whatever_strings_hold_and_wherever_pieces_end(value, piece):
    def depth_of(part):
        inner = part.values() if isinstance(part, dict) else part
        return 0 if isinstance(part, str) else 1 + max(map(depth_of, inner), default=0)

    text, depth = json.dumps([value]).encode(), depth_of([value])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_text, "PIECE_BYTES", piece)
        assert (json_text.is_deeper(text, depth - 1), json_text.is_deeper(text, depth)) == (True, False)


def test_candidates_and_queued_jobs_are_limited(tmp_path):
    with limited(tmp_path, max_candidates=4, max_queued_jobs=1) as api:
        grid = TRAINING | {"gamma": [1, 2], "wait": 0}
        refused(api.post("/cv", json=grid | {"lambda": [1, 2, 3]}), 422, "6 candidates", "--max-candidates")
        job = ok(api.post("/cv", json=grid | {"lambda": [1, 2]}), 202)
        response = api.post("/cv", json=grid)
        refused(response, 429, "queue")
        assert response.headers["Retry-After"]
        ok(api.delete(f"/jobs/{job['id']}"))
        ok(api.post("/cv", json=grid), 202)


def test_each_key_has_its_own_rate_and_probes_have_none(tmp_path):
    with owner_of(tmp_path) as owner:
        first, second = (bearer(new_key(owner, "predict")["key"]) for _ in range(2))
    with in_process(Config(home=tmp_path, max_requests_per_second=0.01), worker=False) as api:
        ok(api.get("/models", headers=first))
        response = api.get("/models", headers=first)
        refused(response, 429, "--max-requests-per-second")
        assert 50 < int(response.headers["Retry-After"]) <= 100
        ok(api.get("/models", headers=second))
        ok(api.get("/health", headers=first))


def test_a_rate_allows_a_seconds_burst_and_then_refills(tmp_path):
    with in_process(Config(home=tmp_path, max_requests_per_second=10), worker=False) as api:
        started = time.monotonic()
        passed = [api.get("/keys").status_code == 200 for _ in range(40)]
        assert all(passed[:10])
        assert sum(passed) <= 10 + 10 * (time.monotonic() - started)
        time.sleep(0.1)
        ok(api.get("/keys"))
