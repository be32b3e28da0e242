"""What every client script is given on its standard input. Each prints its findings as JSON."""

import json
import sys

import numpy as np
import pandas as pd

_given = json.load(sys.stdin)
URL = _given["url"]
MATRIX = np.array(_given["matrix"])
FRAME = pd.DataFrame(_given["records"])


def report(findings):
    print(json.dumps(findings, default=lambda value: value.decode() if isinstance(value, bytes) else value.tolist()))
