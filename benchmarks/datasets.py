"""The public tables that accuracy is measured on, and how each is split."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, ShuffleSplit

SMALL_ROWS = 2_000
SEED = 0

Suite = Literal["published", "mixed", "classification", "forecast", "other"]
Split = tuple[pd.DataFrame, pd.DataFrame]


@dataclass(frozen=True)
class Dataset:
    """NAME.csv or NAME.csv.gz, with the target last. `sample` limits its rows."""

    name: str
    suite: Suite
    sample: int | None = None

    @property
    def classifies(self) -> bool:
        return self.suite == "classification"

    def read(self, folder: Path) -> pd.DataFrame:
        """The rows that have a target."""
        packed = folder / f"{self.name}.csv.gz"
        frame = pd.read_csv(packed if packed.exists() else packed.with_suffix(""))
        return frame.dropna(subset=frame.columns[-1]).reset_index(drop=True)

    def splits(self, folder: Path) -> list[Split]:
        """Pairs of training and test rows: five below 2,000 rows, else one."""
        frame = self.read(folder)
        if self.sample:
            frame = frame.sample(self.sample, random_state=SEED).reset_index(drop=True)
        return [(frame.drop(index=test), frame.loc[test]) for test in self._test_rows(frame, folder)]

    def _test_rows(self, frame: pd.DataFrame, folder: Path) -> list[np.ndarray]:
        small = len(frame) < SMALL_ROWS
        if self.suite == "published":
            published = json.loads((folder / f"{self.name}.splits.json").read_text())["test"]
            return [np.array(rows) for rows in published[: 5 if small else 1]]
        if self.suite == "forecast":
            years = frame.iloc[:, 0]
            return [np.flatnonzero(years > years.max() - 4.99)]
        splitter = (
            KFold(5, shuffle=True, random_state=SEED) if small else ShuffleSplit(1, test_size=0.2, random_state=SEED)
        )
        return [test for _, test in splitter.split(frame)]


DATASETS = (
    *(Dataset(name, "published") for name in ("concrete", "energy", "kin8nm", "naval", "power", "wine_red", "yacht")),
    *(Dataset(name, "mixed") for name in ("abalone", "auto_mpg", "airfoil")),
    *(Dataset(name, "mixed", sample=8_000) for name in ("california_housing", "bike_hourly")),
    *(Dataset(name, "classification") for name in ("breast_cancer", "penguins", "spambase", "banknote")),
    Dataset("co2_monthly", "forecast"),
)
