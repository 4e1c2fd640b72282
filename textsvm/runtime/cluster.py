"""Dask workers behind `parallel.spread`."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from textsvm import __version__
from textsvm.errors import TextSVMError
from textsvm.runtime import parallel

if TYPE_CHECKING:
    from distributed import Client, Future

#: Seconds to wait for the scheduler, and then for a worker.
PATIENCE = 8


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Inside this block, work goes to the workers of the Dask scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError as error:
        raise TextSVMError("--cluster needs Dask. Install textsvm's extra [dask].") from error
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TextSVMError(
            f"{address}: no Dask scheduler answers. Start one with 'dask scheduler', and give the "
            "address that it prints, such as tcp://HOST:8786."
        ) from error
    with client:
        _check_workers(client, address)
        token = parallel.cluster.set(partial(_spread, client))
        try:
            yield
        finally:
            parallel.cluster.reset(token)


def _check_workers(client: "Client", address: str) -> None:
    _wait_for_a_worker(client)
    versions = client.run(_version, on_error="return")
    if odd := [worker for worker, version in versions.items() if version != __version__]:
        raise TextSVMError(f"{address}: the worker {odd[0]} needs textsvm {__version__} installed.")


def _wait_for_a_worker(client: "Client") -> None:
    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError as error:
        address = client.scheduler.address
        raise TextSVMError(f"{address}: no workers. Run 'dask worker {address}'.") from error


def _version() -> str:
    return __version__


class _Parcel:
    """Keeps Dask from looking inside an argument for tasks of its own."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _call(function: Callable[[Any, Any], Any], shared: _Parcel, item: _Parcel) -> Any:
    return function(shared.content, item.content)


def _spread(
    client: "Client", function: Callable[[Any, Any], Any], shared: Any, items: Iterable[Any]
) -> Iterator[Any]:
    """`shared` goes once to each worker. Work that is lost with a worker is given out again."""
    from distributed import KilledWorker

    def send() -> "Future":
        _wait_for_a_worker(client)
        return client.scatter(_Parcel(shared), hash=False)

    sent, ahead = send(), 3 * sum(client.nthreads().values())
    pending: deque[tuple[Any, Future, Future]] = deque()

    def submit(item: Any) -> tuple[Any, "Future", "Future"]:
        return item, sent, client.submit(_call, function, sent, _Parcel(item), pure=False)

    def next_result() -> Any:
        nonlocal sent
        item, used, future = pending.popleft()
        for _ in range(3):
            try:
                return _result(client, future)
            except (CancelledError, KilledWorker):
                # Dask repeats a lost task by itself, but cannot bring back scattered data.
                sent = send() if used is sent else sent
                item, used, future = submit(item)
        raise TextSVMError("Workers keep dying on this job. Give them more memory.")

    for item in items:
        pending.append(submit(item))
        if len(pending) > ahead:
            yield next_result()
    while pending:
        yield next_result()


def _result(client: "Client", future: "Future") -> Any:
    while True:
        try:
            return future.result(timeout=PATIENCE)
        except TimeoutError:
            _wait_for_a_worker(client)
