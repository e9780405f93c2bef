"""Work per person and per photograph: the one place that uses joblib."""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_lock = threading.Lock()
_limits: list[Any] = []


def use_scheduler(address: str | None) -> None:
    """Send this thread's later work to the Dask scheduler at `address`; None keeps it here."""
    if address:
        try:
            from distributed import Client
        except ImportError:
            raise ValueError("a scheduler needs Dask: pip install 'faceillum[cluster]'") from None
        joblib.parallel_config(backend="dask", client=Client(address, timeout=20))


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


def _with_bar(results: Iterable[Result], label: str, total: int) -> Iterable[Result]:
    from tqdm import tqdm

    if "ipykernel" in sys.modules:
        return tqdm(results, label, total, leave=False, file=_ProgressLine(), ascii=False)
    return tqdm(results, label, total, leave=False, disable=None)


def stream(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    progress: str | None = None,
    local: bool = False,
) -> Iterator[Result]:
    """`work(item)` for every item, in order, on all cores or on the cluster.

    `progress` labels a bar. `local` keeps work that shares large arrays off the cluster.
    """
    items = list(items)
    if len(items) < 2:
        yield from map(work, items)
        return
    with single_threaded_blas():
        parallel = joblib.Parallel(
            -1, prefer="threads", require="sharedmem" if local else None, return_as="generator"
        )
        results = parallel(joblib.delayed(work)(item) for item in items)
        if progress and "TQDM_DISABLE" not in os.environ:
            results = _with_bar(results, progress, len(items))
        yield from results


def each(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    progress: str | None = None,
    local: bool = False,
) -> list[Result]:
    """All that `stream` gives, as a list."""
    return list(stream(work, items, progress, local))
