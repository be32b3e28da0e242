"""Requests whose answers come from an 80-digit solve, or from arithmetic."""

import json
import re
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

from tests.services import ok

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["about"])
def test_case(api, case):
    for step in case["steps"]:
        reply = ok(api.request(*step["route"].split(), json=step.get("body")), step["status"])
        for path, expected in step.get("expect", {}).items():
            found = reduce(lambda value, key: value[int(key) if key.isdigit() else key], path.split("."), reply)
            tolerance = step.get("tolerance", 1e-6)
            is_text = np.asarray(expected).dtype.kind == "U"
            assert found == (expected if is_text else pytest.approx(expected, rel=tolerance, abs=tolerance)), path
        for word in step.get("mentions", []):
            assert re.search(rf"\b{word}\b", reply["error"]["message"], re.IGNORECASE)
        if "note" in step:
            assert step["note"] in [note["code"] for note in reply["result"]["notes"]]
