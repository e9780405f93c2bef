"""Loops compiled by Numba."""

import contextlib
from collections.abc import Callable
from typing import Any

import numba


def compiled(fastmath: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """Compile on first use, free of the GIL, and cache the result where that is possible."""

    def decorate(function: Callable[..., Any]) -> Any:
        loop = numba.njit(nogil=True, fastmath=fastmath, error_model="numpy")(function)
        with contextlib.suppress(RuntimeError):  # no writable folder: compile in every process
            loop.enable_caching()
        return loop

    return decorate
