"""How hot loops are compiled.

Numba's cache misses an edit to a helper in another file, so a compiled function calls only
compiled functions of its own file. It checks no bounds and cannot be interrupted: callers pass
checked arrays of fixed types, and bound the work of one call.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from textsvm import progress

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: Any) -> Function:
    jit = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    try:
        return cast(Function, jit(cache=True)(function))
    except RuntimeError:  # No cache folder is writable.
        return cast(Function, jit()(function))


def compiled(function: Function) -> Function:
    """Compile on first use, with a cache on disk. The function releases the interpreter's lock."""
    return _compile(function)


def vectorized(function: Function) -> Function:
    """As `compiled`, but sums may be reordered, which lets them run in vector lanes."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def inlined(function: Function) -> Function:
    """A small helper that is pasted into the compiled functions that call it."""
    return cast(Function, numba.njit(inline="always")(function))


class _CompilationNotice(event.Listener):
    def on_start(self, _: event.Event) -> None:
        progress.compiling(+1)

    def on_end(self, _: event.Event) -> None:
        progress.compiling(-1)


event.register("numba:compile", _CompilationNotice())
