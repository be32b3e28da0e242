"""`kernel: auto`: learns a kernel's terms, feature scales and warps from the data."""

from ridgeserve.modeling.auto.learning import Learnt, learn_kernel

__all__ = ["Learnt", "learn_kernel"]
