"""`kernel: auto`: learns a kernel's terms, feature scales and warps from the data."""

from ridgeserve.modeling.auto.learning import Learnt, learn_kernel
from ridgeserve.modeling.auto.sample import target_sizes

__all__ = ["Learnt", "learn_kernel", "target_sizes"]
