"""Accuracy with no settings on TabArena's tables, beside the published errors of 72 methods on the same splits."""

import argparse
import hashlib
import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from sklearn.metrics import log_loss, roc_auc_score

import ridgeserve
from ridgeserve.answers.predict import predict
from ridgeserve.settings.spec import parse_spec
from ridgeserve.tables import read_file
from ridgeserve.training import train

PEER = "CAT (default)"
LEVEL = 0.9
SMALL_ROWS = 14_000
CACHE = Path(".arena")


@dataclass(frozen=True)
class Result:
    """`error` is RMSE, 1 − AUC or log loss, by the task; infinite for a refusal. `honesty` is reported ÷ test error."""

    rows: int
    error: float
    seconds: float = 0.0
    honesty: float | None = None
    coverage: float | None = None
    rows_per_second: float | None = None


def measure_peer(path: Path, about: dict) -> Result:
    """Default CatBoost on this machine, for its speed. Its error is the published one's, less the bagging."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    frame = pd.read_csv(path, dtype=dict.fromkeys(about["categorical"], str), keep_default_na=False, na_values=[""])
    is_test, truth = frame.pop("is_test") == 1, frame.pop(about["target"])
    texts = list(frame.select_dtypes(exclude="number"))
    frame[texts], regression = frame[texts].fillna("").astype(str), about["task"] == "regression"
    kind = CatBoostRegressor if regression else CatBoostClassifier
    model = kind(cat_features=texts, verbose=False, allow_writing_files=False, thread_count=1)
    started = time.process_time()
    model.fit(frame[~is_test], truth[~is_test])
    trained = time.process_time()
    answer = (model.predict if regression else model.predict_proba)(frame[is_test], thread_count=1)
    speed = is_test.sum() / (time.process_time() - trained)
    if regression:
        error = np.sqrt(np.mean((answer - truth[is_test]) ** 2))
    else:
        binary = about["task"] == "binary"
        error = 1 - roc_auc_score(truth[is_test], answer[:, 1]) if binary else log_loss(truth[is_test], answer)
    return Result(int((~is_test).sum()), float(error), trained - started, rows_per_second=float(speed))


def measure(path: Path, about: dict, extra: dict[str, str]) -> Result:
    cells = pd.read_csv(path, dtype=str, keep_default_na=False)
    is_test, target = cells.pop("is_test") == "1", about["target"]
    training, test = cells[~is_test], cells[is_test]
    regression = about["task"] == "regression"
    settings = {"target": target, "task": "regression" if regression else "classification", **extra}
    if about["categorical"]:
        settings["categorical"] = about["categorical"]
    spec, data = parse_spec(settings), training.to_csv(index=False).encode()
    asked = read_file(test.drop(columns=target).to_csv(index=False).encode())
    try:
        started = time.process_time()
        model = train(read_file(data, spec), spec)
        trained = time.process_time()
        answer = predict(model, asked)
        speed = len(test) / (time.process_time() - trained)
        answer = predict(model, asked, interval=LEVEL) if regression else answer
    except ridgeserve.RidgeserveError as refusal:
        print(f"{path.name} is refused: {refusal}")
        return Result(len(training), np.inf)
    if regression:
        truth = test[target].to_numpy(float)
        error = float(np.sqrt(np.mean((truth - answer.predictions) ** 2)))
        coverage = float(np.mean((answer.lower <= truth) & (truth <= answer.upper)))
        return Result(len(training), error, trained - started, model.info.metrics.rmse / error, coverage, speed)
    truth = class_indices(test[target], answer.classes)
    chances = np.array(answer.probabilities)
    loss = log_loss(truth, chances, labels=range(len(answer.classes)))
    error = 1 - roc_auc_score(truth, chances[:, 1]) if about["task"] == "binary" else loss
    reported = getattr(model.info.metrics, "log_loss", None)
    return Result(len(training), float(error), trained - started, reported and reported / loss, None, speed)


def class_indices(cells: pd.Series, classes: list) -> np.ndarray:
    """The model gives its classes typed, as numbers or booleans, where the file has text."""
    if all(type(label) in (int, float) for label in classes):
        return np.array([classes.index(float(cell)) for cell in cells])
    names = [str(label).lower() for label in classes]
    return np.array([names.index(cell.strip().lower()) for cell in cells])


def cached(folder: Path, name: str, about: dict, store: Path, extra: dict[str, str] | None) -> Result:
    """Without `extra` settings, CatBoost's."""
    file = store / f"{name}.json"
    if not file.exists():
        path = folder / f"{name}.csv.gz"
        result = measure_peer(path, about) if extra is None else measure(path, about, extra)
        store.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(asdict(result)))
    return Result(**json.loads(file.read_text()))


def source_digest(extra: dict[str, str]) -> str:
    digest = hashlib.sha256(json.dumps(extra, sort_keys=True).encode())
    for path in sorted(Path(ridgeserve.__file__).parent.rglob("*")):
        if path.suffix in (".py", ".c", ".h"):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def elo(errors: pd.Series, published: pd.DataFrame, ratings: pd.Series) -> float:
    """The rating at which the expected share of wins over the published methods equals ours."""
    others = published.loc[errors.index, ratings.index]
    share = others.gt(errors, axis=0).sum().sum() / others.notna().sum().sum()
    share = np.clip(share, 1e-3, 1 - 1e-3)
    return brentq(lambda rating: np.mean(1 / (1 + 10 ** ((ratings - rating) / 400))) - share, -1_000, 4_000)


def summary(title: str, results: pd.DataFrame, published: pd.DataFrame, ratings: pd.Series) -> str:
    ratios = results.error / published.loc[results.index, PEER]
    answered = ratios[np.isfinite(ratios)]
    return (
        f"{title:34}{len(results):3} tables  Elo {elo(results.error, published, ratings):4.0f}"
        f"  ratio {np.exp(np.log(answered).mean()):.3f} (worst {answered.max():.2f})"
        f"  refused {len(ratios) - len(answered)}  {results.seconds.sum():5.0f} CPU s"
        f"  {np.exp(np.log(results.rows_per_second.astype(float)).mean()):,.0f} rows a CPU second"
        f"  reported error {(results.honesty.astype(float) - 1).abs().median():.1%} off on the median table"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds index.json, published.csv, elo.csv, the tables and check/")
    parser.add_argument("names", nargs="*", help="tables to run; by default all of the chosen sets")
    parser.add_argument("--check", action="store_true", help="add the tables of check/, which must not guide a design")
    parser.add_argument("--large", action="store_true", help=f"add the tables of over {SMALL_ROWS:,} training rows")
    parser.add_argument("--label", help=f"the results' folder under {CACHE}/; by default a digest of the source")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="a training setting")
    parser.add_argument("--peer", action="store_true", help="run default CatBoost in place of ridgeserve")
    given = parser.parse_args()
    extra = dict(pair.split("=", 1) for pair in given.set)
    store = CACHE / (given.label or ("catboost" if given.peer else source_digest(extra)))
    folders = {"design": given.folder, **({"check": given.folder / "check"} if given.check else {})}
    published = pd.concat(pd.read_csv(folder / "published.csv", index_col=0) for folder in folders.values())
    ratings = pd.read_csv(given.folder / "elo.csv", index_col=0).elo
    found = {}
    print(f"{'table':44}{'rows':>7}{'error':>10}{'ratio':>7}{'Elo':>6}{'CPU s':>7}{'reported':>9}{'coverage':>9}")
    for part, folder in folders.items():
        for name, about in json.loads((folder / "index.json").read_text()).items():
            # Two thirds of each table train.
            wanted = name in given.names if given.names else given.large or about["rows"] * 2 / 3 <= SMALL_ROWS
            if not wanted:
                continue
            result = cached(folder, name, about, store, None if given.peer else extra)
            found[name] = {"part": part, **asdict(result)}
            print(
                f"{name[:43]:44}{result.rows:7}{result.error:10.4g}{result.error / published.loc[name, PEER]:7.3f}"
                f"{elo(pd.Series({name: result.error}), published, ratings):6.0f}{result.seconds:7.1f}"
                f"{result.honesty or np.nan:9.2f}{result.coverage or np.nan:9.3f}",
                flush=True,
            )
    results = pd.DataFrame.from_dict(found, orient="index")
    small = results[results.rows <= SMALL_ROWS]
    groups = {f"{part}, up to {SMALL_ROWS:,} rows": small[small.part == part] for part in folders}
    groups |= {f"both, up to {SMALL_ROWS:,} rows": small} if given.check else {}
    for title, group in {**groups, "larger": results[results.rows > SMALL_ROWS]}.items():
        if len(group):
            print(summary(title, group, published, ratings))


if __name__ == "__main__":
    main()
