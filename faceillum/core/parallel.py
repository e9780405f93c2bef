"""Work per person and per photograph, on this machine's cores or on a Dask cluster."""

import contextlib
import functools
import itertools
import os
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

UNDER_COMMAND = "FACEILLUM_UNDER_COMMAND"  # set in the kernels of `faceillum run`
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
        self.line.update({"text/plain": text.strip()}, raw=True)

    def flush(self) -> None:
        pass


def with_bar(results: Iterable[Result], label: str, total: int, done: int = 0) -> Iterable[Result]:
    """The results, counted on a bar that starts at `done`. A `total` of 0 is not known."""
    if total == 1 or "TQDM_DISABLE" in os.environ:
        return results
    from tqdm import tqdm

    where: dict[str, Any] = {"disable": None}  # on a terminal only
    if UNDER_COMMAND in os.environ:
        where |= {"file": sys.__stderr__, "position": 1}  # below the command's own bar
    elif "ipykernel" in sys.modules:
        where = {"file": _ProgressLine(), "ascii": False}
    return tqdm(results, label, total or None, leave=False, initial=done, **where)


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
def _workers(work: Callable[[Any], Any], local: bool) -> Iterator[tuple[Executor, Any, int]]:
    """An executor, `work` as it should be handed to it, and how many items run at once."""
    if _cluster is None or local:
        from joblib import cpu_count  # which heeds a container's limits

        with single_threaded_blas(), ThreadPoolExecutor(cores := cpu_count()) as pool:
            yield pool, work, cores
        return
    try:
        _cluster.wait_for_workers(1, _PATIENCE)
    except TimeoutError:
        raise ValueError(f"the scheduler at {_cluster.scheduler.address} has no workers") from None
    shared = _cluster.submit(_unwrapped, [work], pure=False)  # so that it is sent only once
    yield _cluster.get_executor(pure=False), shared, max(sum(_cluster.nthreads().values()), 1)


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
    results = _results(work, iter(items), local, in_order)
    with contextlib.closing(results):
        yield from with_bar(results, progress, total) if progress else results


def _results(
    work: Callable[[Item], Result], items: Iterator[Item], local: bool, in_order: bool
) -> Generator[Result, None, None]:
    """An executor's own `map` would draw every item at once, and hold every result."""
    begun: list[Future[Result]] = []
    with _workers(work, local) as (executor, task, count):
        try:
            while True:
                for item in itertools.islice(items, _AHEAD * count - len(begun)):
                    begun.append(executor.submit(_as_worker, task, item))
                if not begun:
                    return
                due = begun[0] if in_order else wait(begun, None, FIRST_COMPLETED).done.pop()
                begun.remove(due)
                yield due.result()
        finally:
            for future in begun:
                future.cancel()


def each(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    progress: str | None = None,
    local: bool = False,
) -> list[Result]:
    """All that `stream` gives, as a list."""
    return list(stream(work, list(items), progress, local))
