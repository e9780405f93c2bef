"""A user's face model: loading it from a file, calling it, and checking what it returns."""

import contextlib
import functools
import itertools
import math
import os
import sys
import threading
import time
import traceback
import types
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import psutil
from joblib.externals.loky import ProcessPoolExecutor

from ..core.arrays import to_gray
from ..core.filters import blur, gradients
from ..core.warps import resize
from ..lab import parameters

Embed = Callable[[list[Any]], Iterable[Any]]
Vector = np.ndarray | None  # None where the model finds no face

_BATCH_IMAGES, _BATCH_PIXELS = 32, 2**24  # the most that a model is given at once
_CONTRACT = "It must take a list of images, and return a vector for each, or None for no face"
_one_at_a_time = threading.RLock()  # for a cluster's threads: few networks can be shared


class ModelError(ValueError):
    """The user's model raised an error, or returned something other than its vectors."""


def embed_all(embed: Embed, images: Iterable[Any], name: str) -> Iterator[Vector]:
    """The model's checked vectors, asked for in batches. `name` says whose images they are."""
    remaining = iter(images)
    for first in remaining:
        more = min(_BATCH_IMAGES - 1, _BATCH_PIXELS // math.prod(np.shape(first)[:2]))
        batch = [first, *itertools.islice(remaining, more)]
        count = len(batch)
        try:
            with contextlib.nullcontext() if isinstance(embed, InProcesses) else _one_at_a_time:
                answers = _answers(embed, batch)
        except ModelError as error:
            raise ModelError(f"the model failed on {name}, with {error}") from error.__cause__
        if not isinstance(answers, list) or len(answers) != count:
            got = f"{len(answers)} results" if isinstance(answers, list) else repr(answers)
            raise ModelError(f"the model returned {got} for {count} images of {name}. {_CONTRACT}")
        yield from (None if answer is None else _checked(answer, name) for answer in answers)


def _answers(embed: Embed, images: list[Any]) -> Any:
    """Copies, since a model may reuse its output's memory.

    An error's text holds the model's own lines, which then outlast another process or a notebook.
    """
    try:
        answer = embed(images)
        if not np.iterable(answer):
            return answer
        return [None if one is None else np.asarray(one).copy() for one in answer]
    except ModelError:
        raise
    except (Exception, SystemExit) as error:
        frames = [one for one in traceback.format_tb(error.__traceback__) if __file__ not in one]
        raise ModelError(f"{type(error).__name__}: {error}\n{''.join(frames)}".strip()) from error


def _checked(answer: np.ndarray, name: str) -> np.ndarray:
    vector = answer[0] if answer.ndim == 2 and len(answer) == 1 else answer
    if vector.dtype.kind not in "buif" or vector.ndim != 1 or len(vector) < 2:
        problem = f"{answer.dtype} of shape {answer.shape}"
    elif not np.isfinite(vector).all():
        problem = "NaN or infinite values"
    elif not vector.any():
        problem = "a vector of zeros"
    else:
        return vector
    raise ModelError(f"the model returned {problem} for an image of {name}. {_CONTRACT}")


def load_model(source: str, processes: int = 0) -> Embed:
    """The function that "my_model.py:embed" names. Its file may import those beside it.

    Each of `processes` loads its own copy, so that any model can use all the cores. 0 is one for
    each core; use 1 for a model on a GPU. On a cluster, each worker has one copy.
    """
    parameters.check(model=str(source), processes=processes)
    file, _, name = str(source).rpartition(":")
    path = Path(file).expanduser().resolve()
    here = functools.partial(_run_file, path, name, path.stat().st_mtime_ns)
    return InProcesses(here, processes or joblib.cpu_count())


class InProcesses:
    """A model that runs in other processes. Sent to a cluster, it becomes the plain function."""

    def __init__(self, embed: Embed, count: int) -> None:
        threads = str(max(joblib.cpu_count() // count, 1))
        limits = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], threads)
        watch = functools.partial(_end_with, os.getpid())
        self.embed, self.pool = embed, ProcessPoolExecutor(count, initializer=watch, env=limits)

    def __call__(self, images: list[Any]) -> Iterable[Any]:
        return self.pool.submit(_answers, self.embed, images).result()

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial, (self.embed,)


def _end_with(parent: int) -> None:
    """A process that is killed cannot end its pool, which would keep its memory and its GPU."""

    def watch() -> None:
        while parent in (one.pid for one in psutil.Process().parents()):
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run_file(path: Path, name: str, version: int, images: list[Any]) -> Iterable[Any]:
    return _read_function(path, name, version)(images)


@functools.cache
def _read_function(path: Path, name: str, version: int) -> Embed:
    """`version` has an edited file read again. An import could miss an edit within one second."""
    sys.path.insert(0, str(path.parent))
    module = sys.modules[f"_model_{path.stem}"] = types.ModuleType(f"_model_{path.stem}")
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    if not callable(function := getattr(module, name, None)):
        raise AttributeError(f"{path.name} has no function named {name}")
    return function


def gradient_directions(images: list[Any]) -> list[np.ndarray]:
    """A small model of aligned faces: which way the brightness slopes at each of 48 x 42 places."""
    vectors = []
    for image in images:
        slopes = gradients(blur(resize(to_gray(image), (48, 42)), 0.7))
        vectors.append((slopes / (np.hypot(*slopes) + 1e-6)).ravel())
    return vectors
