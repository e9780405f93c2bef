"""Work per person and per photograph: the one place that uses joblib."""

import contextlib
import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


def use_scheduler(address: str | None) -> None:
    """Send this thread's later `each` calls to the Dask scheduler at `address`; None keeps them here."""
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


def single_threaded_blas() -> contextlib.AbstractContextManager[Any]:
    """Keep BLAS from competing with our own threads."""
    return _libraries().limit(limits=1, user_api="blas")


def each(work: Callable[[Item], Result], items: Iterable[Item], progress: str | None = None) -> list[Result]:
    """`work(item)` for every item, in order, on all cores or on the cluster. `progress` labels a bar."""
    items = list(items)
    if len(items) < 2:
        return [work(item) for item in items]
    with single_threaded_blas():
        parallel = joblib.Parallel(n_jobs=-1, prefer="threads", return_as="generator")
        results = parallel(joblib.delayed(work)(item) for item in items)
        if progress:
            from tqdm.auto import tqdm

            results = tqdm(results, desc=progress, total=len(items), leave=False)
        return list(results)
