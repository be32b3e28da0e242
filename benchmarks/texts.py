"""The error on tables with text, with no settings but the target and task, beside the baselines in their index."""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.arena import measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds index.json and NAME.csv.gz, as the arena's does")
    folder, ratios = parser.parse_args().folder, []
    for name, about in json.loads((folder / "index.json").read_text()).items():
        result = measure(folder / f"{name}.csv.gz", about | {"categorical": []}, {})
        best = min(about["baselines"][baseline] for baseline in ("tfidf_linear", "svd_boosting"))
        ratios.append(result.error / best)
        print(
            f"{name:24} error {result.error:.4g}, {ratios[-1]:.3f} of the better baseline's; reported ÷ test error "
            f"{result.honesty:.2f}; {result.seconds:.0f} CPU s"
        )
    print(f"geometric mean {np.exp(np.log(ratios).mean()):.3f}")


if __name__ == "__main__":
    main()
