"""Work per person and per photograph, on this machine's cores or on a Dask cluster."""

import concurrent.futures
import contextlib
import functools
import itertools
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

PROGRESS = "faceillum_progress"  # marks a bar's display, which `faceillum run` repeats
_PATIENCE = 20  # seconds, for a scheduler and for its first worker
_AHEAD = 4  # items begun for each worker, at most, that have not been handed over

_lock = threading.Lock()
_limits: list[Any] = []
_cluster: Any = None  # a Dask client
_thread = threading.local()


def use_scheduler(address: str | None) -> None:
    """Send later work to the Dask scheduler at `address`; None keeps it here."""
    global _cluster
    if _cluster is not None:
        _cluster.close()
        _cluster = None
    if not address:
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("a scheduler needs Dask: pip install 'faceillum[cluster]'") from None
    try:
        client = Client(str(address), timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"scheduler: no Dask scheduler answers at '{address}': {error}") from None
    _cluster = client


@functools.cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found)

    return ThreadpoolController()


@contextlib.contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep BLAS from competing with our own threads, until the last caller is done."""
    with _lock:
        _limits.append(None if _limits else _libraries().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            if limit := _limits.pop():
                limit.restore_original_limits()


class _ProgressLine:
    """Where a bar is drawn in a notebook: plain text, since a closed widget cannot be saved."""

    def __init__(self) -> None:
        from IPython.display import display

        self.line = display({"text/plain": ""}, raw=True, display_id=True)

    def write(self, text: str) -> None:
        self.line.update({"text/plain": text.strip()}, raw=True, metadata={PROGRESS: True})

    def flush(self) -> None:
        pass


def with_bar(results: Iterable[Result], label: str, total: int, done: int = 0) -> Iterable[Result]:
    """The results, counted on a bar that starts at `done`."""
    if total < 2 or "TQDM_DISABLE" in os.environ:
        return results
    from tqdm import tqdm

    if "ipykernel" in sys.modules:
        line = _ProgressLine()
        return tqdm(results, label, total, leave=False, file=line, ascii=False, initial=done)
    return tqdm(results, label, total, leave=False, disable=None, initial=done)


def _as_worker(work: Callable[[Item], Result], item: Item) -> Result:
    """The cores are all taken, so any parallel work within `work` is done in turn."""
    _thread.is_worker = True
    try:
        return work(item)
    finally:
        _thread.is_worker = False


def _unwrapped(box: list[Item]) -> Item:
    return box[0]


@contextlib.contextmanager
def _workers(work: Callable[[Any], Any], local: bool) -> Iterator[tuple[Callable[..., Any], int]]:
    """A call that starts `work` on an item and returns its future, and how many run at once."""
    if _cluster is None or local:
        from joblib import cpu_count  # which heeds a container's limits

        pool = concurrent.futures.ThreadPoolExecutor(cores := cpu_count())
        try:
            with single_threaded_blas():
                yield lambda item: pool.submit(_as_worker, work, item), cores
        finally:
            pool.shutdown(cancel_futures=True)
        return
    client, started = _cluster, list[Any]()
    shared = client.submit(_unwrapped, [work], pure=False)  # so that it is sent only once

    def start(item: Any) -> Any:
        started[:] = [future for future in started if not future.done()]
        started.append(client.submit(_as_worker, shared, item, pure=False))
        return started[-1]

    try:
        client.wait_for_workers(1, _PATIENCE)
    except TimeoutError:
        raise ValueError(f"the scheduler at {client.scheduler.address} has no workers") from None
    try:
        yield start, max(sum(client.nthreads().values()), 1)
    finally:
        client.cancel(started)


def stream(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    progress: str | None = None,
    local: bool = False,
    in_order: bool = True,
) -> Iterator[Result]:
    """`work(item)` for every item, on all cores or on the cluster. Few results are held at once.

    Items are drawn only as they are needed, on the caller's thread.
    `progress` labels a bar. `local` keeps work that shares large arrays off the cluster.
    Without `in_order`, each result comes as soon as it is finished.
    """
    total = len(items) if isinstance(items, Sized) else 0
    if total == 1 or getattr(_thread, "is_worker", False):
        yield from map(work, items)
        return
    with _workers(work, local) as (start, count):
        results = _results(map(start, items), _AHEAD * count, in_order)
        yield from with_bar(results, progress, total) if progress else results


def _results(futures: Iterator[Any], ahead: int, in_order: bool) -> Iterator[Any]:
    due: queue.SimpleQueue = queue.SimpleQueue()
    waiting = set[Any]()
    while True:
        for future in itertools.islice(futures, ahead - len(waiting)):
            waiting.add(future)
            if in_order:
                due.put(future)
            else:
                future.add_done_callback(due.put)
        if not waiting:
            return
        waiting.remove(future := due.get())
        yield future.result()


def each(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    progress: str | None = None,
    local: bool = False,
) -> list[Result]:
    """All that `stream` gives, as a list."""
    return list(stream(work, list(items), progress, local))
