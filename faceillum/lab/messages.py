"""What a running notebook tells `faceillum run`. It travels as a display, which is not saved."""

import os
from typing import Any

MESSAGE = "application/vnd.faceillum.message+json"
UNDER_COMMAND = "FACEILLUM_UNDER_COMMAND"  # set in the environment of the command's kernels


def under_command() -> bool:
    return UNDER_COMMAND in os.environ


def tell_command(**message: Any) -> None:
    if under_command():
        from IPython.display import display

        display({MESSAGE: message}, raw=True)
