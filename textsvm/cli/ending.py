"""How a command ends when it fails or is stopped: with one message, and nothing left half done."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from textsvm.errors import TextSVMError

#: Ctrl-C, a request to end, and a terminal that was closed. Windows lacks the last.
_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_received: list[int] = []


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Treat each of the signals as Ctrl-C, which unwinds the work and so removes partial files."""
    # A signal that the parent has us ignore, as `nohup` does, stays ignored.
    wanted = [each for each in _SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
    if threading.current_thread() is not threading.main_thread():
        wanted = []  # Python lets no other thread handle signals.
    handlers = {each: signal.signal(each, _interrupt) for each in wanted}
    sys.unraisablehook = _on_unraisable
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)


def _interrupt(number: int, _frame: Any) -> NoReturn:
    _received.append(number)
    raise KeyboardInterrupt


def _on_unraisable(report: Any) -> None:
    """Called for an error in a destructor or a callback, which Python would print and drop."""
    if isinstance(report.exc_value, KeyboardInterrupt) and _received:
        # The compiler makes many callbacks, and an interruption must not get lost in one.
        threading.Timer(0.05, signal.raise_signal, [_received[-1]]).start()
    elif not isinstance(report.exc_value, OSError):
        # An OSError here only repeats one that was reported: after a full disk, a workbook's
        # abandoned zip file tries again to finish itself.
        sys.__unraisablehook__(report)


@contextmanager
def reported() -> Iterator[None]:
    """Give each way of failing its message and its exit status."""
    _received.clear()
    try:
        yield
    except BaseException as error:
        # A library that is interrupted may raise something else in its place.
        if _received or isinstance(error, KeyboardInterrupt):
            _exit("Interrupted.", 128 + (_received[0] if _received else signal.SIGINT))
        if isinstance(error, BrokenPipeError):  # The reader has all it wants, as `head` does.
            _exit("", 0)
        if isinstance(error, TextSVMError):
            _exit(f"Error: {error}", 2)
        if isinstance(error, OSError):
            place = f"{error.filename}: " if error.filename else ""
            _exit(f"Error: {place}{error.strerror or error}. Check the paths and the disk.", 2)
        if isinstance(error, MemoryError):
            _exit("Error: out of memory. Use fewer documents, or raise text.min_df.", 2)
        raise


def _exit(message: str, status: int) -> NoReturn:
    from textsvm.output.display import printable

    try:
        sys.stdout.flush()
    except OSError:
        # Python would try once more as it exits, complain, and change the exit status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if message:
        click.echo(printable(message), err=True)
    sys.exit(status)
