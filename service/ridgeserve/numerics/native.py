"""The package's compiled functions, in the widest instructions that this processor runs."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

# Calls through it release the interpreter's lock.
_library = ctypes.CDLL(str(Path(__file__).with_name("libnative.so")))
INSTRUCTION_SETS = ("baseline", "avx2", "avx512")[: _library.instruction_sets()]


def function(name: str, result: Any, *arguments: Any, instructions: str = INSTRUCTION_SETS[-1]) -> Any:
    """The C function with these ctypes. One that is defined as `VARIANT(name)` has a build for each instruction set."""
    variant = f"{name}_{instructions}"
    compiled = _library[variant if hasattr(_library, variant) else name]
    compiled.restype, compiled.argtypes = result, arguments
    return compiled


def address(array: NDArray[Any]) -> int:
    """Of a contiguous array's first value. `array.ctypes` takes three times as long, which a small request feels."""
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
    except (TypeError, ValueError):  # read-only, or empty
        return array.ctypes.data


def aligned(count: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Unset values that start a cache line, where vector instructions are faster."""
    spare = np.empty(count + 16, dtype)
    return spare[-address(spare) % 64 // spare.itemsize :][:count]
