"""A user's face model: loading it from a file, calling it, and checking what it returns."""

import contextlib
import functools
import importlib.util
import itertools
import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from joblib.externals.loky import ProcessPoolExecutor

from ..core.arrays import to_gray
from ..core.filters import blur, gradients
from ..core.warps import resize

Embed = Callable[[list[Any]], Iterable[Any]]
Vectors = list[np.ndarray | None]  # of length one; None where the model finds no face

_BATCH_IMAGES, _BATCH_PIXELS = 32, 2**24  # the most that a model is given at once
_CONTRACT = "It must take a list of images, and return a vector for each, or None for no face"
_one_at_a_time = threading.RLock()  # few networks can be shared between threads


class ModelError(ValueError):
    """The user's model raised an error, or returned something other than its vectors."""


def embed_all(embed: Embed, images: Iterable[Any], name: str) -> Vectors:
    """The model's checked unit vectors, in batches. `name` says whose images they are."""
    vectors: Vectors = []
    remaining = iter(images)
    for first in remaining:
        pixels = int(np.prod(np.shape(first)[:2]))
        more = min(_BATCH_IMAGES - 1, _BATCH_PIXELS // pixels)
        batch = [first, *itertools.islice(remaining, more)]
        vectors += [_unit(answer, name) for answer in _call(embed, batch, name)]
    return vectors


def _call(embed: Embed, batch: list[Any], name: str) -> list[Any]:
    count = len(batch)
    try:
        with contextlib.nullcontext() if isinstance(embed, _InProcesses) else _one_at_a_time:
            answer = embed(batch)
            # Copies, since a model may reuse its output's memory.
            answers = _copied(answer) if np.iterable(answer) else None
    except ModelError:
        raise
    except (Exception, SystemExit) as error:
        raise ModelError(
            f"the model failed on {name}, with {type(error).__name__}: {error}. {_CONTRACT}"
        ) from error
    if answers is None or len(answers) != count:
        returned = repr(answer) if answers is None else f"{len(answers)} results"
        raise ModelError(f"the model returned {returned} for {count} images of {name}. {_CONTRACT}")
    return answers


def _copied(answers: Iterable[Any]) -> list[Any]:
    return [None if one is None else np.asarray(one).copy() for one in answers]


def _unit(answer: np.ndarray | None, name: str) -> np.ndarray | None:
    if answer is None:
        return None
    if answer.dtype.kind not in "buif" or answer.ndim != 1 or len(answer) < 2:
        problem = f"{answer.dtype} of shape {answer.shape}"
    elif not np.isfinite(answer).all():
        problem = "NaN or infinite values"
    elif not answer.any():
        problem = "a vector of zeros"
    else:
        return (answer / np.linalg.norm(answer.astype(float))).astype(np.float32)
    raise ModelError(f"the model returned {problem} for an image of {name}. {_CONTRACT}")


def load_model(source: str, processes: int = 0) -> Embed:
    """The function that "my_model.py:embed" names. Its file may import those beside it.

    Each of `processes` loads its own copy, so that any model can use all the cores. 0 is one for
    each core; use 1 for a model on a GPU. On a cluster, each worker has one copy.
    """
    file, _, name = str(source).rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise ValueError(f"give the model as file.py:function, not '{source}'")
    if not (path := Path(file).expanduser().resolve()).is_file():
        raise FileNotFoundError(f"model: no such file: '{file}'")
    if not isinstance(processes, int) or processes < 0:
        raise ValueError(f"processes takes a whole number of 0 or more, not '{processes}'")
    here = functools.partial(_run_file, path, name, path.stat().st_mtime_ns)
    return _InProcesses(here, processes or joblib.cpu_count())


class _InProcesses:
    """A model that runs in other processes. Sent to a cluster, it becomes the plain function."""

    def __init__(self, embed: Embed, count: int) -> None:
        threads = str(max(joblib.cpu_count() // count, 1))
        limits = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], threads)
        self.embed, self.pool = embed, ProcessPoolExecutor(count, env=limits)

    def __call__(self, images: list[Any]) -> Iterable[Any]:
        return self.pool.submit(self.embed, images).result()

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial, (self.embed,)


def _run_file(path: Path, name: str, version: int, images: list[Any]) -> Any:
    answer = _read_function(path, name, version)(images)
    return _copied(answer) if np.iterable(answer) else answer


@functools.cache
def _read_function(path: Path, name: str, version: int) -> Embed:
    """`version` is there so that an edited file is read again."""
    spec = importlib.util.spec_from_file_location(f"_model_{path.stem}", path)
    assert spec and spec.loader
    sys.path.insert(0, str(path.parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise ModelError(f"{path.name} did not load: {type(error).__name__}: {error}") from error
    if not callable(function := getattr(module, name, None)):
        raise ModelError(f"{path.name} has no function named {name}")
    return function


def gradient_directions(images: list[Any]) -> list[np.ndarray]:
    """A small model of aligned faces: which way the brightness slopes at each of 48 x 42 places."""
    vectors = []
    for image in images:
        slopes = gradients(blur(resize(to_gray(image), (48, 42)), 0.7))
        vectors.append((slopes / (np.hypot(*slopes) + 1e-6)).ravel())
    return vectors
