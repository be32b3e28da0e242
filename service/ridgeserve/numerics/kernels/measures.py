"""The pairwise quantity inside a kernel's formula: an inner product or a distance, summed over weighted features."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import EPSILON, Floats, Mask

# A distance that is multiplied out loses about ε times the points' norm. Past this norm, direct differences take over.
LARGEST_SAFE_NORM = 2e3


class Pairing(IntEnum):
    """The loops in fused.c. The last two take coordinates that are centred and scaled ahead, and no weights."""

    PRODUCT, SQUARE, ABSOLUTE, CHI_SQUARE, SQUARE_BY_PRODUCT, ABSOLUTE_BY_MAXIMUM = range(6)


class Plan(NamedTuple):
    """How to pair rows with certain points. `rounding` bounds one sum's absolute error, where sums are of order 1."""

    pairing: Pairing
    center: Floats | float = 0.0
    scales: Floats | float = 1.0
    rounding: float = EPSILON


class Measure:
    """Σⱼ weightⱼ · mⱼ(xⱼ, zⱼ). Subclasses say what m is for numbers."""

    pairing: Pairing
    category = 2.0  # what a category adds, for unequal codes in a distance and for equal ones in a product
    power = 2  # the measure grows with this power of the features' scales

    @classmethod
    def plan(cls, numbers: Floats, weights: Floats, cusped: bool) -> Plan:
        """For points with these numeric features."""
        return Plan(cls.pairing)

    @classmethod
    def with_itself(cls, rows: Floats, weights: Floats, categories: Mask) -> Floats:
        return np.zeros(len(rows))

    @classmethod
    def sizes(cls, rows: Floats, others: Floats, categories: Mask) -> Floats:
        """How large the measure is between each row and the one beside it in `others`."""
        return np.where(categories, 2.0 * (rows != others), np.abs(rows - others) ** cls.power).sum(axis=1)


class InnerProduct(Measure):
    """Σ weightⱼ xⱼ zⱼ"""

    pairing, category = Pairing.PRODUCT, 1.0

    @classmethod
    def with_itself(cls, rows: Floats, weights: Floats, categories: Mask) -> Floats:
        return np.where(categories | (weights == 0), 1.0, np.square(rows)) @ weights

    @classmethod
    def sizes(cls, rows: Floats, others: Floats, categories: Mask) -> Floats:
        return np.where(categories, 1.0, rows**2).sum(axis=1)


class SquaredEuclidean(Measure):
    """Σ weightⱼ (xⱼ − zⱼ)²"""

    pairing = Pairing.SQUARE

    @classmethod
    def plan(cls, numbers: Floats, weights: Floats, cusped: bool) -> Plan:
        center = numbers.mean(axis=0)
        norm = float((np.square(numbers - center) @ weights).max())
        if cusped or not norm <= LARGEST_SAFE_NORM:  # a square root would magnify the rounding near 0
            return Plan(cls.pairing, rounding=2 * EPSILON)
        return Plan(Pairing.SQUARE_BY_PRODUCT, center, np.sqrt(2 * weights), 2 * EPSILON * (1 + norm))


class Manhattan(Measure):
    """Σ weightⱼ |xⱼ − zⱼ|"""

    pairing, power = Pairing.ABSOLUTE, 1

    @classmethod
    def plan(cls, numbers: Floats, weights: Floats, cusped: bool) -> Plan:
        center = numbers.mean(axis=0)
        norm = float((np.abs(numbers - center) @ weights).max())
        if not norm <= LARGEST_SAFE_NORM:
            return Plan(cls.pairing)
        return Plan(Pairing.ABSOLUTE_BY_MAXIMUM, center, 2 * weights, 2 * EPSILON * (1 + norm))


class ChiSquared(Measure):
    """Σ weightⱼ (xⱼ − zⱼ)² / (xⱼ + zⱼ), for features that are not negative."""

    pairing, power = Pairing.CHI_SQUARE, 1

    @classmethod
    def sizes(cls, rows: Floats, others: Floats, categories: Mask) -> Floats:
        numbers = np.nan_to_num(np.square(rows - others) / np.abs(rows + others))
        return np.where(categories, 2.0 * (rows != others), numbers).sum(axis=1)
