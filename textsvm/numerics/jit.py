"""How hot loops are compiled.

Numba's cache misses an edit to a helper in another file, so a compiled function calls only
compiled functions of its own file. It checks no bounds and cannot be interrupted: callers pass
checked arrays of fixed types, and bound the work of one call.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from textsvm.runtime import progress

Function = TypeVar("Function", bound=Callable[..., Any])


class _Cache(FunctionCache):
    """Numba's cache, less the third of a second that it spends readying a compiler to load code."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def _compile(function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(**options)(function)
    with suppress(RuntimeError):  # No cache folder is writable.
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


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
