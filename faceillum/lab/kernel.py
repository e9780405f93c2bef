"""One notebook through papermill, in the command's own Python, with the command listening."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import Engine, papermill_engines

from ..core.parallel import PROGRESS
from .messages import MESSAGE, UNDER_COMMAND

Listener = Callable[[dict[str, str]], None]
# At Python's default pace, collecting garbage takes a sixth of the time that the imports do.
_FEWER_COLLECTIONS = "--IPKernelApp.exec_lines=__import__('gc').set_threshold(20_000)"
_BAR = "{desc}: cell {n}/{total}{postfix}"
_RESUMABLE = "finished work is kept, and the same command continues a batch"


class _ThisPython(AsyncKernelManager):
    """With no folders to search, "python3" is this interpreter, whatever the user installed."""

    def __init__(self, **options: Any) -> None:
        specs = KernelSpecManager(kernel_dirs=[])
        super().__init__(kernel_spec_manager=specs, transport_encryption="auto", **options)


class _Client(PapermillNotebookClient):
    listener: Listener

    def process_message(self, message: dict[str, Any], *place: Any) -> Any:
        data = message["content"].get("data", {})
        if message["msg_type"] == "display_data" and MESSAGE in data:
            return self.listener(data[MESSAGE])
        if PROGRESS in message["content"].get("metadata", {}) and self.nb_man.pbar is not None:
            self.nb_man.pbar.set_postfix_str(data["text/plain"])
        return super().process_message(message, *place)


class _Engine(Engine):
    @classmethod
    def execute_managed_notebook(cls, manager: Any, kernel_name: str, **options: Any) -> Any:
        client = _Client(
            manager,
            kernel_name=kernel_name,
            kernel_manager_class=_ThisPython,
            extra_arguments=[_FEWER_COLLECTIONS],
            shutdown_kernel="immediate",
        )
        client.listener = options["listener"]
        return client.execute(env=options["env"])


papermill_engines.register("faceillum", _Engine)


def execute(notebook: Path, values: dict[str, Any], listener: Listener) -> Any:
    """The executed notebook. As in JupyterLab, it can import the modules that lie beside it."""
    folders = filter(None, [os.environ.get("PYTHONPATH"), str(notebook.parent)])
    bar = {"desc": notebook.stem, "disable": None, "bar_format": _BAR}
    try:
        result = papermill.execute_notebook(
            notebook,
            None,
            values,
            engine_name="faceillum",
            kernel_name="python3",
            progress_bar=bar,
            listener=listener,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(folders), UNDER_COMMAND: "1"},
        )
        if any(cell.metadata.papermill.status != "completed" for cell in result.cells):
            raise KeyboardInterrupt
    except papermill.PapermillExecutionError as error:
        is_refusal = len(error.traceback) == 1  # as `briefly` leaves it
        reason = error.evalue if is_refusal else f"{error.ename}: {error.evalue}"
        raise ValueError(f"{notebook.stem} failed: {reason}") from None
    except DeadKernelError:
        reason = "it was interrupted, or ran out of memory"
        raise ValueError(f"{notebook.stem} stopped: {reason}; {_RESUMABLE}") from None
    except KeyboardInterrupt:
        raise ValueError(f"{notebook.stem} was interrupted; {_RESUMABLE}") from None
    return result
