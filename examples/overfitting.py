"""On 20 noisy points, λ = 0 fits the training data and fails on new data, while λ = 0.1 does not.

Run it with `python examples/overfitting.py`. It needs no running service.
"""

import numpy as np
from sklearn.metrics import root_mean_squared_error

from ridgeserve import KernelRegressor

NOISE = 0.2


def noisy_sine(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    x = np.linspace(-3, 3, rows)
    return x[:, None], np.sin(x) + np.random.default_rng(seed).normal(0, NOISE, rows)


def main() -> None:
    seen, new = noisy_sine(20, seed=0), noisy_sine(1000, seed=1)
    print(f"RMSE on a sine with noise of {NOISE}\n\nlambda  training       new")
    for penalty in (0.0, 0.1):
        model = KernelRegressor(kernel="rbf", gamma=2.0, penalty=penalty, cv="none").fit(*seen)
        print(f"{penalty:6}", *(f"{root_mean_squared_error(y, model.predict(X)):9.3f}" for X, y in (seen, new)))


if __name__ == "__main__":
    main()
