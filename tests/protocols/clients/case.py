"""What every client script is given on its standard input. Each prints its findings as JSON."""

import json
import sys

import numpy as np
import pandas as pd
import requests

_given = json.load(sys.stdin)
URL = _given["url"]
HEADERS = _given["headers"]
MATRIX = np.array(_given["matrix"])
FRAME = pd.DataFrame(_given["records"])
# The same table in the other types that pandas may hold it in.
TYPED = FRAME.astype({"area": "float32", "rooms": "uint8", "town": "category", "sold": "datetime64[ns]"})
NULLABLE = FRAME.convert_dtypes()

http = requests.Session()
http.headers.update(HEADERS)


def report(findings):
    print(json.dumps(findings, default=lambda value: value.decode() if isinstance(value, bytes) else value.tolist()))
