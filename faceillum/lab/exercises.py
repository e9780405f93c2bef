"""The check that follows each exercise of the series."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np


class WrongAnswer(AssertionError):
    """A check's hint. A notebook shows it alone, since its traceback would not help."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


class _Unanswered(Exception):
    pass


def _given(answer: Any, shape: tuple[int, ...] | None = None) -> Any:
    """The answer, if there is one. With a `shape`, it must be finite numbers of that shape."""
    if answer is ... or isinstance(answer, dict) and any(one is ... for one in answer.values()):
        raise _Unanswered
    assert answer is not None, "The answer is None. Is a `return` missing?"
    if shape is None:
        return answer
    array = np.asarray(answer)
    assert array.dtype.kind in "biuf", f"The answer should be numbers, not {answer!r:.60}."
    assert array.shape == shape, f"The answer's shape should be {shape}, not {array.shape}."
    assert np.isfinite(array).all(), "The answer holds NaN or infinite values."
    return array


@contextlib.contextmanager
def checking(exercise: str) -> Iterator[Any]:
    """Run a block of assertions on a student's answer, and say how it went.

    The block passes the answer through `given`, which ends it quietly while the answer is `...`.
    An error in the student's own code keeps its traceback.

    Examples
    --------
    >>> for answer in (..., 9):
    ...     with checking("2.0") as given:
    ...         assert given(answer) == 9, "Count the harmonics of degrees 0, 1 and 2."
    Exercise 2.0 is not answered yet.
    Exercise 2.0: right.
    """
    try:
        yield _given
    except _Unanswered:
        print(f"Exercise {exercise} is not answered yet.")
    except AssertionError as hint:
        raise WrongAnswer(f"Exercise {exercise}: not yet. {hint}") from None
    else:
        print(f"Exercise {exercise}: right.")
