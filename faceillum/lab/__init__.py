"""What every notebook shows and writes, and the command.

Notebooks import the workbenches' names from here too.
"""

from typing import Any

import lazy_loader

from .. import workbench

_own, _, _own_names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [*_own_names, *workbench.__all__]


def __getattr__(name: str) -> Any:
    return getattr(workbench, name) if name in workbench.__all__ else _own(name)


def __dir__() -> list[str]:
    return __all__
