"""On 20 noisy points, λ = 0 fits the training data and fails on new data, while λ = 0.1 does not.

Run it with `python examples/overfitting.py`. It needs no running service.
"""

import numpy as np

from ridgeserve.modeling.prediction import predict
from ridgeserve.modeling.spec import Spec
from ridgeserve.modeling.training import train
from ridgeserve.tables import from_records

NOISE = 0.2


def noisy_sine(x: np.ndarray, seed: int) -> list[dict[str, float]]:
    y = np.sin(x) + np.random.default_rng(seed).normal(0, NOISE, len(x))
    return [{"x": left, "y": right} for left, right in zip(x.tolist(), y.tolist(), strict=True)]


def main() -> None:
    seen, new = noisy_sine(np.linspace(-3, 3, 20), seed=0), noisy_sine(np.linspace(-3, 3, 1000), seed=1)
    print(f"RMSE on a sine with noise of {NOISE}\n\nlambda  training       new")
    for penalty in (0.0, 0.1):
        model = train(from_records(seen), Spec(target="y", kernel="rbf", gamma=2.0, penalty=penalty, cv="none"))
        misses = [
            np.subtract(predict(model, from_records(rows)).predictions, [row["y"] for row in rows])
            for rows in (seen, new)
        ]
        print(f"{penalty:6}", *(f"{np.sqrt(np.mean(miss**2)):9.3f}" for miss in misses))


if __name__ == "__main__":
    main()
