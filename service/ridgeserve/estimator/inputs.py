"""Data as scikit-learn checks it, turned into the engine's columns."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_array, validate_data

from ridgeserve.arrays import Floats, Indices
from ridgeserve.tables.formats.frames import Frame, frame_of, frame_of_matrix


def read_features(estimator: Any, X: Any, *, reset: bool) -> tuple[Frame, bool]:
    """The columns, and whether they came with names. Only a frame may hold text, dates and numbers side by side."""
    if hasattr(X, "columns") and (frame := frame_of(X)) is not None:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        if not frame.n_rows:
            raise ValueError("X has no rows. Give at least one.")
        return frame, True
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        X = np.array(X, dtype=object)
    matrix = validate_data(estimator, X, reset=reset, dtype=None, accept_sparse="csr", ensure_all_finite=False)
    frame = frame_of_matrix(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
    for name, column in frame.columns.items():
        if isinstance(column, list) and list in map(type, column):
            raise TypeError(
                f"Each cell of the X argument must be a string, a date or a number; {name} has a nested one."
            )
    return frame, False


def read_weights(sample_weight: Any, rows: int) -> Floats:
    weights = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(weights, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}. Give one weight for each of {rows} rows.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero. Give at least one row a positive weight.")
    return weights


def is_splitter(cv: Any) -> bool:
    return not (cv is None or isinstance(cv, str | Integral))


def fold_numbers(cv: Any, X: Any, y: Any, groups: Any, rows: int) -> Indices:
    """The fold that holds each row out, by a scikit-learn splitter or a list of splits."""
    folds, held = np.zeros(rows, dtype=np.intp), np.zeros(rows, dtype=np.intp)
    for number, (train, test) in enumerate(check_cv(cv).split(X, y, groups)):
        folds[test] = number
        held[test] += 1 if len(np.union1d(train, test)) == len(train) + len(test) == rows else 2
    if (held != 1).any():
        raise ValueError(
            "The splits of `cv` must hold each row out once and train on all the others, as KFold and GroupKFold do. "
            "For folds that predict forward, name a `time` column; for one split, set cv='holdout'."
        )
    return folds


def distinct_rows(frame: Frame, weights: Floats) -> tuple[Indices, Floats]:
    """One row for each set of equal ones, in an order that their values decide, and each set's weight."""
    ranks = [
        np.unique(column if isinstance(column, np.ndarray) else list(map(repr, column)), return_inverse=True)[1]
        for column in frame.columns.values()
    ]
    _, first, sets = np.unique(np.column_stack(ranks), axis=0, return_index=True, return_inverse=True)
    return first, np.bincount(sets.ravel(), weights).astype(np.float64)
