"""What every notebook shows and writes, and the command.

The applications' names that were first documented here are found here too, on first use.
"""

import importlib.util
from typing import Any

import lazy_loader

_own, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name in __all__:
        return _own(name)
    is_ours = name.startswith("_") or importlib.util.find_spec(f"{__name__}.{name}")
    for application in () if is_ours else ("photos", "capture", "evaluation"):
        if name in (package := importlib.import_module(f"faceillum.{application}")).__all__:
            return getattr(package, name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
