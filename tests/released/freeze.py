"""Record what a release stores and answers, in a folder named after its version.

Run it once for each release, with the Python in which that release is installed:

    RELEASE/bin/python tests/released/freeze.py
"""

import csv
import io
import json
import lzma
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import date, timedelta
from importlib.resources import files
from pathlib import Path

import httpx
import numpy as np
from names import command_names, python_names

import ridgeserve

COMMAND = [sys.executable, "-m", "ridgeserve"]


def shop(rows, seed):
    """Every type of column, with gaps, and a skewed `area` that a learnt kernel warps."""
    random = np.random.default_rng(seed)
    for _ in range(rows):
        area, age, day = round(random.lognormal(0, 1.5), 3), round(random.uniform(0, 9), 1), int(random.integers(800))
        town, garden = int(random.integers(3)), bool(random.integers(2))
        price = np.sin(np.log(area)) * 3 + age / 5 + town + garden + day / 400 + random.normal(0, 0.1)
        yield {
            "area": area,
            "age": age if random.random() > 0.15 else "",
            "town": ["Ås", "Bree", "Cork"][town] if random.random() > 0.1 else "",
            "garden": "yes" if garden else "no",
            "sold": date(2020, 1, 1) + timedelta(day),
            "opens": f"{random.integers(24):02}:30",
            "rent": f"${random.integers(300, 900)}",
            "price": round(price, 3),
            "dear": "dear" if price > 3.4 else "cheap",
        }


def plane(rows, seed):
    random = np.random.default_rng(seed)
    for a, b, c, noise in random.uniform(0.1, 3, (rows, 4)).round(3).tolist():
        y = round(np.sin(2 * a) + a * b - c + noise / 10, 3)
        labels = {"side": "up" if y > 0.5 else "down", "band": "pqrstu"[int(a * 2 - 0.01)], "odd": int(b > 1.5)}
        yield {"a": a, "b": b, "c": c, "w": round(noise, 1), "y": y, "z": round(b * c, 3), **labels}


def penguins(rows, seed):
    table = list(csv.DictReader((files("ridgeserve") / "examples" / "penguins.csv").read_text().splitlines()))
    whole = [row for row in table if not {"", "NA"} & set(row.values())]
    return [whole[i] for i in np.random.default_rng(seed).choice(len(whole), rows, replace=False)]


ABC = "features=a,b,c"
RBF = "kernel=rbf&gamma=0.5&lambda=0.1"
MODELS = [
    ("auto", shop, 70, "target=price&ignore=dear"),
    ("auto-two-classes", shop, 50, "target=dear&ignore=price&effort=fast"),
    ("auto-classes", penguins, 45, "target=species&effort=fast"),
    ("auto-nystrom", plane, 60, f"{ABC}&target=y&solver=nystrom&centers=15&effort=fast"),
    ("mass", penguins, 24, "target=body_mass_g&kernel=rbf&gamma=0.1,0.3&lambda=0.1,1"),
    ("mass", penguins, 24, "target=body_mass_g&kernel=linear&lambda=1&categorical=year&missing=-200"),
    ("mass", penguins, 24, "target=body_mass_g&kernel=laplacian&gamma=0.1&lambda=0.1&folds=3"),
    ("linear", shop, 30, "target=price&ignore=dear&kernel=linear&lambda=0.5&time=sold"),
    ("least-squares", plane, 24, f"{ABC}&target=y&kernel=linear&lambda=0&standardize=false&intercept=false"),
    ("polynomial", plane, 24, f"{ABC}&target=y&kernel=polynomial&degree=2&gamma=0.5&coef0=2&lambda=0.1"),
    *[
        (f"matern-{nu}", plane, 20, f"{ABC}&target=y&kernel=matern&nu={nu}&gamma=0.5&lambda=0.1")
        for nu in (0.5, 1.5, 2.5)
    ],
    ("cosine", plane, 20, f"{ABC}&target=y&kernel=cosine&lambda=0.1&weights=w"),
    ("chi2", plane, 20, f"{ABC}&target=y&kernel=chi2&gamma=1&lambda=0.1"),
    ("sigmoid", plane, 20, f"{ABC}&target=y&kernel=sigmoid&gamma=0.1&coef0=0&lambda=1&cv=none"),
    ("targets", plane, 24, f"{ABC}&target=y,z&{RBF}"),
    ("std", plane, 20, f"{ABC}&target=y&{RBF}&std=true"),
    ("std-linear", plane, 20, f"{ABC}&target=y&kernel=linear&lambda=0.1&std=true"),
    ("nystrom", plane, 40, f"{ABC}&target=y&{RBF}&solver=nystrom&centers=10"),
    ("many-classes", plane, 36, f"{ABC}&target=band&{RBF}"),
    ("number-labels", plane, 20, f"{ABC}&target=odd&task=classification&{RBF}"),
    ("absolute", plane, 24, f"{ABC}&target=y&method=absolute&{RBF}"),
    ("quantile-linear", plane, 24, f"{ABC}&target=y&method=absolute&quantile=0.8&kernel=linear&lambda=0.1"),
    ("svm", plane, 24, f"{ABC}&target=side&method=svm&{RBF}"),
    ("svm-linear", penguins, 24, "target=species&method=svm&kernel=linear&lambda=1"),
    ("logistic", penguins, 24, f"target=species&method=logistic&{RBF}"),
    ("logistic-linear", plane, 24, f"{ABC}&target=side&method=logistic&kernel=linear&lambda=1"),
    ("perceptron", plane, 24, f"{ABC}&target=side&method=perceptron&kernel=rbf&gamma=0.5"),
]
BARE = {
    "kernel": "rbf",
    "gamma": 0.5,
    "points": [[1, 2], [2, 0.5]],
    "alpha": [2, -1],
    "features": ["a", "b"],
    "target": "y",
}
QUESTIONS = ["predict", "predict?interval=0.8", "predict?std=true", "explain?top=3", "evaluate"]


def as_csv(rows):
    rows, text = list(rows), io.StringIO()
    writer = csv.DictWriter(text, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@contextmanager
def serving(home, *flags):
    with tempfile.NamedTemporaryFile("r") as log:
        words = [*COMMAND, "serve", "--home", home, "--port", "0", "--workers", "1", *flags]
        with subprocess.Popen(words, stdout=log, stderr=log) as process:
            try:
                while not (url := re.search(r"http://[\d.]+:\d+", Path(log.name).read_text())):
                    assert process.poll() is None, Path(log.name).read_text()
                    time.sleep(0.1)
                with httpx.Client(base_url=url[0], timeout=120, trust_env=False) as http:
                    yield http
            finally:
                process.terminate()


def ok(reply):
    assert reply.is_success, reply.text
    return reply.json()


def fill(http):
    """Gives the rows with which to question each version."""
    questions = {}
    for name, table, rows, settings in MODELS:
        model = ok(http.post(f"/models/{name}/train?{settings}", content=as_csv(table(rows, 0))))["result"]
        questions[f"{name}@{model['version']}"] = as_csv(table(4, 1))
    ok(http.post("/models/bare/import", json=BARE))
    ok(http.post("/models/imported/import", content=http.get("/models/targets/export").content))
    ok(http.post("/models/deleted/import", json=BARE))
    ok(http.delete("/models/deleted"))
    ok(http.put("/models/mass/aliases/prod", json={"version": 1}))
    ok(http.put("/models/mass/aliases/staging", json={"version": 2}))
    ok(http.post(f"/cv?{ABC}&target=y&kernel=rbf&gamma=0.5&lambda=0.1,1", content=as_csv(plane(20, 0))))
    assert http.post("/models/failed/train?target=absent", content=as_csv(plane(20, 0))).status_code == 422
    return questions | dict.fromkeys(["bare@1", "imported@1"], as_csv(plane(4, 1)))


def answers(http, ref, rows):
    """A refusal is left out, since a later release may answer."""
    replies = {question: http.post(f"/models/{ref}/{question}", content=rows) for question in QUESTIONS}
    replies["diagnostics"] = http.get(f"/models/{ref}/diagnostics")
    return {
        "rows": rows,
        "model": ok(http.get(f"/models/{ref}")),
        "export": ok(http.get(f"/models/{ref}/export")),
        "answers": {question: reply.json() for question, reply in replies.items() if reply.is_success},
    }


def write(path, value):
    path.write_bytes(lzma.compress(json.dumps(value).encode()))


def freeze(folder, home):
    with serving(home) as http:
        write(folder / "models.json.xz", {ref: answers(http, ref, rows) for ref, rows in fill(http).items()})
        write(folder / "openapi.json.xz", ok(http.get("/openapi.json")))
    with serving(home, "--no-worker") as http:
        queued = ok(http.post(f"/models/queued/train?{ABC}&target=y&{RBF}&wait=0", content=as_csv(plane(20, 0))))
        key = ok(http.post("/keys", json={"role": "admin", "label": "a fixture"}))["key"]
        http.headers["Authorization"] = f"Bearer {key}"
        revoked = ok(http.post("/keys", json={"role": "predict", "models": ["mass"]}))
        ok(http.delete(f"/keys/{revoked['id']}"))
        lists = {path: ok(http.get(path)) for path in ("/models", "/models/mass/versions", "/jobs", "/keys")}
    write(folder / "catalog.json.xz", {"key": key, "revoked": revoked["key"], "queued": queued["id"], "lists": lists})
    write(folder / "names.json.xz", {"python": python_names(), "commands": command_names()})
    subprocess.run([*COMMAND, "backup", home.parent / "backup.zip", "--home", home], check=True)
    (folder / "backup.zip.xz").write_bytes(lzma.compress((home.parent / "backup.zip").read_bytes()))
    shutil.make_archive(folder / "home", "xztar", home, owner="root", group="root")


if __name__ == "__main__":
    release = Path(__file__).with_name(ridgeserve.__version__)
    release.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        freeze(release, Path(scratch) / "home")
