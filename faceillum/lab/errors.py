"""Errors as a notebook shows them."""


def explain(error: Exception) -> str:
    """An error as the user should read it: the unexpected ones with their kind."""
    expected = isinstance(error, ValueError | OSError)
    return str(error) if expected else f"{type(error).__name__}: {error}"
