"""schemathesis sends what /openapi.json describes, and what it forbids, to a real service.

For a long run: RIDGESERVE_TEST_EXAMPLES=200 pytest tests/production/test_schema.py
"""

import os
import subprocess
import sys

from tests.production.callers import TRAINING, scrape
from tests.services import Served, ok

EXAMPLES = os.environ.get("RIDGESERVE_TEST_EXAMPLES")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
KEY = "a-key-for-this-test-alone"
# Random names would meet only 404s. Deletions get random ones, so that the model stays.
CONFIG = """
[[operations]]
exclude-method = "DELETE"
parameters = { "path.ref" = "m", "path.name" = "m", "path.version" = "1", "query.wait" = 0 }
"""


def test_no_request_gets_a_5xx_or_a_reply_outside_the_schema(tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    with Served(tmp_path / "home", "--workers", 1, "--log-level", "error", RIDGESERVE_ADMIN_KEY=KEY) as service:
        service.http.headers["Authorization"] = f"Bearer {KEY}"
        ok(service.http.post("/models/m/train?wait=100", json=TRAINING))
        run = subprocess.run(
            [
                *(sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", "--url", service.url),
                *("--checks", CHECKS, "--header", f"Authorization: Bearer {KEY}", "--max-redirects", "0"),
                *("--phases", "coverage,fuzzing" if EXAMPLES else "fuzzing", "--max-examples", EXAMPLES or "2"),
                *("--seed", "1", "--suppress-health-check", "all", "--warnings", "off", "--request-timeout", "100"),
                "--no-shrink",
            ],
            cwd=tmp_path,
            env={name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")},
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, run.stdout + run.stderr + service.log
        reached = {key[1:3] for key in scrape(service.http) if key[0] == "ridgeserve_requests_total"}
        paths = ok(service.http.get("/openapi.json"))["paths"]
        assert {(method.upper(), path) for path in paths for method in paths[path]} <= reached
