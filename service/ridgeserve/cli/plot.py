"""A CV report as a picture."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ridgeserve.cli.output import Json
from ridgeserve.cli.views import shortfall
from ridgeserve.errors import UnusableError

FORMATS = ("png", "svg", "pdf")
MOST_CURVES = 8
_AXES = {"lambda": "λ", "gamma": "γ", "degree": "degree", "kernel": "kernel"}
_SCORES = {"mse": "mean squared error", "rmse": "RMSE", "mae": "mean absolute error", "auc": "AUC", "f1": "F1"}


@contextmanager
def plotting(path: Path | None) -> Iterator[Callable[[Json], None]]:
    """Whatever would stop the drawing is raised on entry, before the work starts."""
    if path is None:
        yield lambda report: None
        return
    from ridgeserve.client.files import replacing

    kind = path.suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise UnusableError("invalid_setting", f"--plot cannot draw {path.name}. End the name in .png, .svg or .pdf.")
    if find_spec("matplotlib") is None:
        raise UnusableError("missing_extra", "--plot needs matplotlib. Add it with `pip install matplotlib`.")
    with replacing(path) as file:
        yield lambda report: cv_figure(report).savefig(file, format=kind, dpi=150)


def cv_figure(report: Json) -> Any:
    """Validation error over λ, or else over the first setting that varies, with a curve for each of the others."""
    from matplotlib.figure import Figure

    candidates, score, best = report["candidates"], report["scoring"], report["best"]
    varying = [name for name in _AXES if len({candidate[name] for candidate in candidates if name in candidate}) > 1]
    across = next((name for name in varying if all(name in candidate for candidate in candidates)), "kernel")
    curves = _curves(candidates, across, [name for name in reversed(varying) if name != across])
    shown = sorted(
        curves, key=lambda label: (best not in curves[label], min(shortfall(c, report) for c in curves[label]))
    )

    figure = Figure(figsize=(8.5, 4.8), layout="constrained")
    axes = figure.add_subplot()
    line = "" if across == "kernel" else "-"
    for label in (label for label in curves if label in shown[:MOST_CURVES]):
        x, y, spread, fitted = (
            [c[key] for c in curves[label]] for key in (across, score, "std_error", f"train_{score}")
        )
        (drawn,) = axes.plot(x, y, f".{line}", label=label or "validation", linewidth=2.2 if label == shown[0] else 1)
        if label == shown[0]:
            axes.errorbar(x, y, spread, fmt="none", color=drawn.get_color(), alpha=0.4)
            training = axes.plot(x, fitted, f"x{line and '--'}", markersize=4, color=drawn.get_color(), alpha=0.6)
    training[0].set_label("its training error")
    axes.plot([best[across]], [best[score]], "k*", markersize=13, label=f"best: {best[score]:.6g}")
    _scale(axes, across, [c for label in shown[:MOST_CURVES] for c in curves[label]], score)
    left_out = f"the best {MOST_CURVES} of {len(curves)} curves" if len(curves) > MOST_CURVES else None
    title = f"Validation ± standard error ({report['settings']['cv']}, {report['rows']:,} rows)"
    axes.set(xlabel=_AXES[across], ylabel=_SCORES.get(score, score.replace("_", " ")), title=title)
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right center", title=left_out, frameon=False, fontsize="small")
    return figure


def _curves(candidates: list[Json], across: str, others: list[str]) -> dict[str, list[Json]]:
    curves = defaultdict(list)
    for candidate in candidates:
        parts = [
            candidate[name] if name == "kernel" else f"{_AXES[name]} = {candidate[name]:.4g}"
            for name in others
            if name in candidate
        ]
        curves[", ".join(parts)].append(candidate)
    return {label: sorted(curve, key=lambda candidate: candidate[across]) for label, curve in curves.items()}


def _scale(axes: Any, across: str, candidates: list[Json], score: str) -> None:
    if across in ("lambda", "gamma"):
        values = [candidate[across] for candidate in candidates]
        if min(values) > 0:
            axes.set_xscale("log")
        else:
            axes.set_xscale("symlog", linthresh=min(filter(None, values)))
    errors = [candidate[score] for candidate in candidates]
    if 0 < 20 * min(errors) < max(errors):
        axes.set_yscale("log")
        # Training error falls to rounding level as λ does, which would flatten the curves that matter.
        axes.set_ylim(max(axes.get_ylim()[0], min(errors) / 30), max(errors) * 1.5)
