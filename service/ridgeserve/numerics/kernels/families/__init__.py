"""Every family of kernels, by name. Settings, checks, tuning and import all go by this list."""

from collections.abc import Mapping
from typing import Any

from ridgeserve.numerics.kernels.families.base import Family
from ridgeserve.numerics.kernels.families.distances import RBF, Chi2, Laplacian, Matern
from ridgeserve.numerics.kernels.families.precomputed import Precomputed
from ridgeserve.numerics.kernels.families.products import Cosine, Linear, Polynomial, Sigmoid
from ridgeserve.numerics.kernels.families.tanimoto import Tanimoto

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (
        Linear,
        Polynomial,
        RBF,
        Laplacian,
        Matern,
        Cosine,
        Chi2,
        Sigmoid,
        Tanimoto,
        Precomputed,
    )
}


def named_family(name: str, parameters: Mapping[str, Any]) -> Family:
    """With those of the parameters that it has, and its defaults for any that are absent or None."""
    family = FAMILIES[name]
    return family(**{own: parameters[own] for own in family.parameter_names() if parameters.get(own) is not None})
