"""Errors as a notebook shows them."""

import contextlib
import functools
import os
from collections.abc import Iterator

FAILED = "faceillum_failed"  # marks the display of a run that finished and did not pass


def explain(error: Exception) -> str:
    """An error as the user should read it: the unexpected ones with their kind."""
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{os.path.basename(error.filename)}: {error.strerror.lower()}"
    expected = isinstance(error, ValueError | OSError)
    return str(error) if expected else f"{type(error).__name__}: {error}"


@contextlib.contextmanager
def briefly() -> Iterator[None]:
    """Have a notebook show a refusal as one line, with no traceback. Also a decorator."""
    try:
        yield
    except (ValueError, OSError) as error:
        line = f"{type(error).__name__}: {error}"
        error._render_traceback_ = functools.partial(list, [line])  # type: ignore[union-attr]
        raise
