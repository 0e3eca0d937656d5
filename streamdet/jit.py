"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba

# Reordering lets sums vectorise. NaN and infinity keep their meaning, as kernels test for them.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},
}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, and keep the result on disk if there is anywhere to write."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # a read-only install with no home
        return numba.njit(**_OPTIONS)(function)
