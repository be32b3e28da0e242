"""What a spec comes to once defaults are filled in, and the refusals that need no data."""

from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import msgspec

from ridgeserve.arrays import Floats
from ridgeserve.errors import UnusableError
from ridgeserve.numerics.kernels.families import FAMILIES, named_family
from ridgeserve.numerics.kernels.families.base import Family
from ridgeserve.numerics.kernels.families.distances import RBF
from ridgeserve.numerics.kernels.families.precomputed import Precomputed
from ridgeserve.numerics.kernels.kernel import Kernel, Term
from ridgeserve.numerics.parallel import THIS_PROCESS, Workers
from ridgeserve.settings.methods import METHODS, LogisticRegression, Method, named_method
from ridgeserve.settings.spec import MAX_CANDIDATES, Scheme, Spec

if TYPE_CHECKING:  # web workers check plans, and need not load the solvers
    from ridgeserve.numerics.solvers import Solver
    from ridgeserve.numerics.solvers.nystrom import Nystrom

Value = TypeVar("Value")

AUTO, PRECOMPUTED = "auto", Precomputed.name
DEFAULT_FOLDS = 5
DEFAULT_TEST_SIZE = 0.2
# A blend needs held-out rows to weigh its terms by, and holds scores for every row, fold and output.
FEWEST_BLEND_ROWS, MOST_BLEND_FOLDS, MOST_BLEND_OUTPUTS = 100, 20, 30
# A small table misses the rows that a fold holds out, and can afford more folds.
SMALL_ROWS, SMALL_FOLDS = 2_500, 10
FEWEST_LOGISTIC_ROWS = 10


@dataclass(frozen=True)
class Shape:
    """One kernel to try. A `gamma` of None among its parameters is left to tuning."""

    name: str
    parameters: dict[str, Any]
    scales: Floats | None = None

    @property
    def tunes_gamma(self) -> bool:
        return self.parameters.get("gamma", 0) is None

    @property
    def family(self) -> Family:
        """For `auto`, one of the kind that it learns."""
        return RBF() if self.name == AUTO else named_family(self.name, self.parameters)

    def kernel(self, levels: tuple[int, ...]) -> Kernel:
        return Kernel((Term(self.family, scales=self.scales),), levels)

    def with_gamma(self, gamma: float) -> Self:
        return replace(self, parameters={**self.parameters, "gamma": gamma})


@dataclass(frozen=True)
class Plan:
    """`penalties` is None when they are left to tuning. `insists` says that validation may not be dropped.

    `structured` says that groups or times cut the folds. `nystrom` is set once the table's size is known, unless the
    fit is to be exact. With `blends`, the kernel `auto` is a blend of several terms.
    """

    spec: Spec
    method: Method
    shapes: tuple[Shape, ...]
    penalties: tuple[float, ...] | None
    scheme: Scheme
    insists: bool
    test_size: float
    structured: bool
    folds: int
    blends: bool
    workers: Workers = THIS_PROCESS
    nystrom: "Nystrom | None" = None

    @property
    def spreads_candidates(self) -> bool:
        """Nyström keeps every worker busy with one candidate's rows instead."""
        return self.workers.remote and self.nystrom is None

    @property
    def has_penalty(self) -> bool:
        return "lambda" in self.method.takes

    def solver_for(self, kernel: Kernel, rows: int) -> "Solver":
        """Sizing and fitting both ask here, so the memory that is planned is the memory that is used."""
        solvers = [self.nystrom, *self.method.solvers()] if self.nystrom else self.method.solvers()
        return next(solver for solver in solvers if solver.suits(kernel, rows))


class Obstacle(NamedTuple):
    cause: str
    remedy: str


class Outline(NamedTuple):
    """What a plan needs to know of the table. `structured` says that it brings its own groups or times."""

    rows: int = 0
    outputs: int = 1
    classifies: bool = False
    structured: bool = False


UNKNOWN_TABLE = Outline()


def is_auto(spec: Spec) -> bool:
    return kernel_names(spec) == [AUTO]


def make_plan(spec: Spec, outline: Outline = UNKNOWN_TABLE, *, report_only: bool = False) -> Plan:
    """`report_only` is for /cv."""
    method = (LogisticRegression if _is_plain_classifier(spec, outline) else named_method(spec)).of(spec)
    given = {name for name, value in msgspec.to_builtins(spec).items() if value is not False}
    _check_method(spec, method, given)
    shapes = _shapes(spec, given)
    _check_solver(spec, shapes)
    penalties = tuple(_listed(spec.penalty)) or None if "lambda" in method.takes else (0.0,)
    candidates = len(shapes) * len(penalties or [0])
    if candidates > MAX_CANDIDATES:
        raise _too_many(candidates)
    structured = outline.structured or bool(spec.groups or spec.time)
    blends = _blends(spec, method, outline)
    scheme = _scheme(spec, method, structured, blends)
    if scheme == "none" and (report_only or candidates > 1):
        raise UnusableError(
            "unsupported",
            "`cv: none` cannot score or compare candidates. Choose loo, kfold or holdout"
            + ("." if report_only else ", or give one value for each of `kernel`, `lambda`, `gamma` and `degree`."),
        )
    insists = report_only or structured or candidates > 1 or bool(given & {"cv", "folds", "test_size"})
    small = (
        blends
        and outline.rows * outline.outputs**2 <= SMALL_ROWS
        and not (spec.cv or structured or spec.effort == "fast")
    )
    folds, test_size = spec.folds or (SMALL_FOLDS if small else DEFAULT_FOLDS), spec.test_size or DEFAULT_TEST_SIZE
    return Plan(spec, method, shapes, penalties, scheme, insists, test_size, structured, folds, blends)


def _is_plain_classifier(spec: Spec, outline: Outline) -> bool:
    """Whether nothing was asked for that was ridge's in release 0.1.0, or that only ridge can give."""
    unasked = (spec.method, spec.kernel, spec.gamma, spec.penalty) == (None,) * 4 and spec.cv not in ("loo", "none")
    return (
        outline.classifies
        and unasked
        and outline.rows >= FEWEST_LOGISTIC_ROWS
        and outline.outputs <= MOST_BLEND_OUTPUTS
    )


def _blends(spec: Spec, method: Method, outline: Outline) -> bool:
    validates = spec.cv not in ("loo", "none") and (spec.folds or 0) <= MOST_BLEND_FOLDS
    suits = outline.rows >= FEWEST_BLEND_ROWS and outline.outputs <= MOST_BLEND_OUTPUTS
    return AUTO in kernel_names(spec) and method.smooth and validates and suits and spec.intercept and not spec.std


def nystrom_obstacle(spec: Spec, shapes: tuple[Shape, ...]) -> Obstacle | None:
    if not named_method(spec).smooth:
        return Obstacle(f"the method {spec.method} has only an exact solver", "set `method: ridge` or logistic")
    if spec.std:
        return Obstacle("`std` needs an exact fit", "leave `std` out (`interval` needs no setting)")
    for shape in shapes:
        if not shape.family.semidefinite:
            cause = f"this {shape.name} kernel can have negative eigenvalues"
            return Obstacle(cause, "choose another `kernel` (such as rbf)")
    return None


def _check_solver(spec: Spec, shapes: tuple[Shape, ...]) -> None:
    if spec.centers and spec.solver == "exact":
        raise _unused("centers", "`solver` is exact", "`solver` nystrom")
    if (spec.centers or spec.solver == "nystrom") and (obstacle := nystrom_obstacle(spec, shapes)):
        raise UnusableError(
            "unsupported",
            f"`solver: nystrom` cannot be used, as {obstacle.cause}. Leave `solver` and `centers` out, "
            f"or {obstacle.remedy}.",
        )


def _check_method(spec: Spec, method: Method, given: set[str]) -> None:
    for name in sorted(given.difference(method.settings())):
        if users := [other for other, entry in METHODS.items() if name in entry.settings()]:
            raise _unused(name, f"the method {method.name} does not use it", f"`method` {' or '.join(users)}")
    if spec.task and spec.task not in method.tasks:
        able = [other for other, entry in METHODS.items() if spec.task in entry.tasks]
        raise UnusableError(
            "unsupported",
            f"The method {method.name} does only {method.tasks[0]}. For {spec.task}, use {' or '.join(able)}.",
        )


def kernel_names(spec: Spec) -> list[str]:
    listed = [spec.kernel] if isinstance(spec.kernel, str) else spec.kernel or []
    return ["polynomial" if name == "poly" else name for name in listed] or [AUTO if spec.gamma is None else "rbf"]


def _shapes(spec: Spec, given: set[str]) -> tuple[Shape, ...]:
    names = kernel_names(spec)
    for parameter in sorted(given):
        users = [name for name, family in FAMILIES.items() if parameter in family.parameter_names()]
        if users and not set(users).intersection(names):
            raise _unused(parameter, f"the kernel {' or '.join(names)} does not use it", f"`kernel` {', '.join(users)}")
    if PRECOMPUTED in names and (len(names) > 1 or spec.std):
        message = "A precomputed `kernel` takes no other beside it, and no `std`, which needs k(x, x). Leave them out."
        raise UnusableError("unsupported", message)
    if spec.nu not in (None, 0.5, 1.5, 2.5):
        raise UnusableError("invalid_setting", f"`nu` cannot be {spec.nu:g}. Give 0.5, 1.5 or 2.5.")
    shapes: list[Shape] = []
    for name in names:
        parameters = {} if name == AUTO else FAMILIES[name]().parameters
        choices = [
            _listed(getattr(spec, own)) or [None if own == "gamma" else usual] for own, usual in parameters.items()
        ]
        for values in product(*choices):
            shapes.append(Shape(name, dict(zip(parameters, values, strict=True))))
            if len(shapes) > MAX_CANDIDATES:
                raise _too_many(len(shapes))
    return tuple(shapes)


def _scheme(spec: Spec, method: Method, structured: bool, blends: bool) -> Scheme:
    usual: Scheme = "loo" if method.squared and not (structured or blends) else "kfold"
    scheme = spec.cv or ("kfold" if spec.folds else "holdout" if spec.test_size else usual)
    if spec.folds and scheme != "kfold":
        raise _unused("folds", f"`cv` is {scheme}", "`cv` kfold")
    if spec.test_size and scheme != "holdout":
        raise _unused("test_size", f"`cv` is {scheme}", "`cv` holdout")
    if structured and scheme in ("loo", "none"):
        raise UnusableError("unsupported", f"`groups` and `time` need `cv` kfold or holdout, not {scheme}.")
    if scheme == "loo" and not method.squared:
        raise UnusableError(
            "unsupported", f"`cv: loo` has a closed form only for ridge. For {method.name}, use kfold or holdout."
        )
    return scheme


def _listed(value: Value | list[Value] | None) -> list[Value]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _unused(name: str, reason: str, users: str) -> UnusableError:
    return UnusableError(
        "unused_setting", f"`{name}` has no effect, as {reason}. Leave it out, or use it with {users}."
    )


def _too_many(count: int) -> UnusableError:
    return UnusableError(
        "too_many_candidates",
        f"The lists make {count:,} candidates or more, and the limit is {MAX_CANDIDATES:,}. Shorten them.",
    )
