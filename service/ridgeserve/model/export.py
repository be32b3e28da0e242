"""Models as JSON: what export gives, and what import takes."""

from dataclasses import replace
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from ridgeserve.errors import UnusableError
from ridgeserve.model.checks import check_expansion, check_model
from ridgeserve.model.description import describe_kernel
from ridgeserve.model.extent import Extent
from ridgeserve.model.model import Model
from ridgeserve.model.reports import ModelInfo
from ridgeserve.model.stored import from_plain, to_plain
from ridgeserve.model.target import Numbers, per_row
from ridgeserve.notes import Note
from ridgeserve.numerics.expansion import LEARNT, Expansion
from ridgeserve.numerics.kernels.families import FAMILIES, named_family
from ridgeserve.numerics.kernels.families.base import Family
from ridgeserve.numerics.kernels.kernel import Kernel, Term
from ridgeserve.settings.parsing import as_whole
from ridgeserve.settings.spec import KernelName
from ridgeserve.tables import Encoder

# The factor behind `std` has n² values, at some 20 bytes each as text.
MOST_EXPORTED_FACTOR = 2_000**2


class BareExpansion(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """Σ αᵢ k(xᵢ, x) + b on unscaled features. `alpha` has a number, or one for each target, for each point."""

    kernel: KernelName
    points: Annotated[list[float | list[float]], Meta(min_length=1)]
    alpha: list[float | list[float]]
    intercept: float | list[float] = 0.0
    gamma: float | None = None
    degree: int | None = None
    coef0: float | None = None
    nu: float | None = None
    features: list[str] | None = None
    target: str | list[str] | None = None


def export_model(model: Model) -> bytes:
    if model.posterior is not None and model.posterior.factor.size > MOST_EXPORTED_FACTOR:
        note = Note("std_not_exported", "The factor behind `std` was too large to export. For `std`, train again.")
        model = replace(
            model, posterior=None, info=msgspec.structs.replace(model.info, notes=[*model.info.notes, note])
        )
    plain = to_plain(model)
    expansion = plain.pop("expansion")
    head = {
        "format": plain["format"],
        "kernel": expansion["kernel"]["terms"],
        "points": expansion["points"],
        "alpha": per_row(expansion["alpha"]),
        "intercept": per_row(expansion["intercept"][None])[0],
    }
    if plain.get("terms"):  # a reader of format 1 must not take one term for the whole
        main = {"type": "kernel", "name": LEARNT, "kernel": head.pop("kernel"), "alpha": expansion["alpha"]}
        plain["terms"] = [main, *plain["terms"]]
        del head["alpha"]
    return msgspec.json.encode(head | plain, enc_hook=np.ndarray.tolist)


def import_model(document: Any) -> Model:
    try:
        exported = isinstance(document, dict) and "format" in document
        if isinstance(document, dict) and "degree" in document:
            document = {**document, "degree": as_whole(document["degree"])}
        model = _exported(document) if exported else _bare(msgspec.convert(document, BareExpansion))
        check_model(model)
    except (msgspec.ValidationError, ValueError) as error:
        raise UnusableError(
            "invalid_model",
            f"The model cannot be imported: {str(error)[:300].rstrip('.')}. Send what export gave, or `kernel`, its "
            "parameters, `points`, `alpha` and `intercept`.",
        ) from None
    return model


def _exported(document: dict[str, Any]) -> Model:
    if isinstance(terms := document.get("terms"), list) and terms and isinstance(terms[0], dict):
        document = {**document, "kernel": terms[0].get("kernel"), "alpha": terms[0].get("alpha"), "terms": terms[1:]}
    alpha, intercept = document.get("alpha"), document.get("intercept")
    expansion = {
        "kernel": {"terms": document.get("kernel"), "levels": Encoder.from_plain(document.get("encoder")).levels},
        "points": document.get("points"),
        "alpha": [_listed(entry) for entry in _listed(alpha)],
        "intercept": _listed(intercept),
    }
    return from_plain({**document, "expansion": expansion})


def _bare(bare: BareExpansion) -> Model:
    points, alpha = _matrix(bare.points, "points"), _matrix(bare.alpha, "alpha")
    width, count = points.shape[1], alpha.shape[1]
    intercept = np.array(bare.intercept if isinstance(bare.intercept, list) else [bare.intercept] * count)
    family = _family(bare)
    expansion = Expansion(Kernel((Term(family),), (0,) * width), points, alpha, intercept)
    check_expansion(expansion, (0,) * width, count)
    encoder = _named_encoder(width, bare.features)
    names = _listed(bare.target or ("y" if count == 1 else [f"y{index}" for index in range(count)]))
    info = ModelInfo(
        rows=len(points),
        points=len(points),
        features=list(encoder.names),
        target=names[0] if len(names) == 1 else names,
        settings={"task": "regression", "kernel": family.name, **family.parameters, "standardize": False},
        kernel=describe_kernel(expansion.kernel, encoder),
        columns=encoder.describe(),
        example={"rows": [dict.fromkeys(encoder.names, 0.0)]},
    )
    return Model(encoder, expansion, Numbers(tuple(names)), info, Extent.measure(expansion, points, seed=0))


def _family(bare: BareExpansion) -> Family:
    name = "polynomial" if bare.kernel == "poly" else bare.kernel
    if name not in FAMILIES:
        raise ValueError(f"`kernel` must be one of {', '.join(FAMILIES)}")
    if "gamma" in FAMILIES[name].parameter_names() and bare.gamma is None:
        raise ValueError(f"the {name} kernel needs `gamma` (scikit-learn's default is 1 / the number of features)")
    # scikit-learn's models carry every parameter, used or not, so the unused ones are no mistake here.
    return named_family(name, msgspec.structs.asdict(bare))


def _named_encoder(width: int, names: list[str] | None) -> Encoder:
    plain = Encoder.identity(width).to_plain()
    if names is not None:
        if len(names) != width or len(set(names)) != width:
            raise ValueError(f"`features` must have {width} different names, one for each column of `points`")
        plain["columns"] = [column | {"name": name} for column, name in zip(plain["columns"], names, strict=True)]
    return Encoder.from_plain(plain)


def _matrix(rows: list[float | list[float]], name: str) -> Any:
    lists = [_listed(row) for row in rows]
    if len(set(map(len, lists))) != 1 or not lists[0]:
        raise ValueError(f"`{name}` must have rows, all of one length")
    return np.array(lists)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
