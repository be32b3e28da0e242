"""Forecasts from four origins, beside exponential smoothing and the seasonal-naive rule.

FOLDER has NAME.csv files of `date` and `value`, and an index.json with each one's `horizon` and `season`. A series
whose entry has no `baselines` needs statsmodels.
"""

import csv
import json
import sys
import time
from pathlib import Path

import numpy as np

from ridgeserve.answers.forecast import forecast
from ridgeserve.settings.spec import ForecastOptions, Spec
from ridgeserve.tables import from_records
from ridgeserve.training import train

ORIGINS = 4


def by_ets(values: np.ndarray, horizon: int, season: int) -> np.ndarray:
    """With additive errors; no trend, a damped one or a linear one, by AIC."""
    import pandas as pd
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    seasonal = {"seasonal": "add", "seasonal_periods": season} if season > 1 else {}
    trends = ({}, {"trend": "add", "damped_trend": True}, {"trend": "add"})
    fits = (ETSModel(pd.Series(values), **trend, **seasonal).fit(disp=False) for trend in trends)
    return min(fits, key=lambda fit: fit.aic).forecast(horizon).to_numpy()


def measure(path: Path, entry: dict) -> tuple[float, float, float, np.ndarray]:
    """The mean absolute errors of ridgeserve, ETS and seasonal naive, and which values the 90% intervals cover."""
    with path.open(newline="") as file:
        rows = [{"date": row["date"], "value": float(row["value"])} for row in csv.DictReader(file)]
    values, horizon, season = np.array([row["value"] for row in rows]), entry["horizon"], entry["season"]
    origins = range(len(rows) - ORIGINS * horizon, len(rows), horizon)
    spec, actual = Spec(target="value", time="date", horizon=horizon), values[origins[0] :].reshape(ORIGINS, -1)
    found = [forecast(train(from_records(rows[:origin]), spec), None, ForecastOptions()) for origin in origins]
    covered = (actual >= [each.lower for each in found]) & (actual <= [each.upper for each in found])

    def error(forecasts: list) -> float:
        return float(np.abs(actual - forecasts).mean())

    ets = entry.get("baselines", {}).get("ets") or error([by_ets(values[:at], horizon, season) for at in origins])
    naive = error([np.resize(values[origin - season : origin], horizon) for origin in origins])
    return error([each.predictions for each in found]), ets, naive, covered.ravel()


def main(folder: Path) -> None:
    print(f"{'series':26}{'MAE':>10}{'÷ ETS':>8}{'÷ naive':>9}{'covered':>9}{'CPU s a fit':>13}")
    ratios, covered = [], []
    for name, entry in json.loads((folder / "index.json").read_text()).items():
        started = time.process_time()
        own, ets, naive, inside = measure(folder / f"{name}.csv", entry)
        seconds = (time.process_time() - started) / ORIGINS
        ratios.append([own / ets, own / naive])
        covered.extend(inside)
        print(f"{name:26}{own:10.4g}{own / ets:8.3f}{own / naive:9.3f}{inside.mean():9.0%}{seconds:13.1f}", flush=True)
    to_ets, to_naive = np.exp(np.log(ratios).mean(axis=0))
    print(f"{'geometric mean; pooled':36}{to_ets:8.3f}{to_naive:9.3f}{np.mean(covered):9.0%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
