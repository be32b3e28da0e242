"""A small model of each kind, and rows to ask each about."""

import numpy as np

from tests.services import ok

# `sum` is imported, so its answers are known: version 1 is a + 10b + 100c, and version 2 twice that.
MATRIX = [[1.0, 2.0, 3.0], [0.5, -1.0, 2.0]]
SUMS = [321.0, 190.5]
RECORDS = [
    {"area": 61.5, "rooms": 2, "town": "Zürich", "garden": True, "sold": "2024-03-05"},
    {"area": None, "rooms": 4, "town": "Bern", "garden": False, "sold": "2024-09-20"},
    {"area": 120.25, "rooms": 3, "town": "Basel", "garden": True, "sold": "2024-06-11"},
]
FIXED = {"kernel": "rbf", "gamma": 0.05, "lambda": 0.1}
TRAINED = {
    "price": {"target": "price", "std": True},
    "pair": {"target": ["price", "rent"]},
    "size": {"target": "size", "method": "logistic"},
    "grade": {"target": "grade", "method": "logistic"},
    "cheap": {"target": "cheap", "method": "perceptron", "lambda": None, "cv": "none"},
}


def fill(http):
    points = [*np.eye(3).tolist(), [-200, -200, -200], [200, 200, 200]]
    for factor in (1, 2):
        alpha = [factor, 10 * factor, 100 * factor, 0, 0]
        ok(http.post("/models/sum/import", json={"kernel": "linear", "points": points, "alpha": alpha}), 201)
    ok(http.put("/models/sum/aliases/prod", json={"version": 1}))
    ok(http.put("/models/sum/aliases/staging", json={"version": 2}))
    for name, settings in TRAINED.items():
        body = {"rows": houses(), "features": list(RECORDS[0]), **FIXED, **settings}
        ok(http.post(f"/models/{name}/train", json=body))


def native(http, name, **settings):
    return ok(http.post(f"/models/{name}/predict", json={"rows": RECORDS, **settings}))


def houses():
    random, rows = np.random.default_rng(0), []
    for index in range(60):
        area, rooms, town = random.uniform(40, 140), int(random.integers(1, 6)), index % 3
        price = 3 * area + 20 * rooms + 50 * town + 40 * (index % 2) + random.normal()
        house = {"area": area if index % 10 else None, "rooms": rooms, "town": ["Zürich", "Bern", "Basel"][town]}
        house |= {"garden": index % 2 == 1, "sold": f"2024-{1 + index % 12:02}-{1 + index % 28:02}"}
        size = "petit" if area < 75 else "moyen" if area < 105 else "très grand"
        rows.append(
            house | {"price": price, "rent": area / 9, "size": size, "grade": 3 + 4 * (area > 90), "cheap": price < 400}
        )
    return rows
