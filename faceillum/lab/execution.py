"""Running notebooks through papermill."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import parameters
from .outputs import publish
from .series import defaults, select

STAGING = "FACEILLUM_STAGING"  # names the folder that a running notebook writes to
SAID = ".said"  # the file there with what the command should say when it ends


def run(names: list[str], given: dict[str, str], out: Path) -> None:
    """A notebook's outputs reach `out` only once it has finished, so a failure spoils nothing."""
    chosen = {notebook: defaults(notebook) for notebook in select(names)}
    out = Path(given.get("out", out)).expanduser().resolve()
    settings = dict(_settings(chosen, given | {"out": str(out)}))
    for target in (out / notebook.name for notebook in chosen):
        if target.exists() and b'"injected-parameters"' not in target.read_bytes():
            raise ValueError(
                f"{target} is not the result of a run, and would be overwritten; "
                "choose another --out"
            )
    out.mkdir(parents=True, exist_ok=True)
    closing_words = []
    try:
        for notebook, values in settings.items():
            with tempfile.TemporaryDirectory(prefix=".running-", dir=out) as scratch:
                staging = Path(scratch)
                executed = _execute(notebook, values, staging)
                moved = publish(staging, out, notebook.stem.split("_")[0])
                executed.replace(out / notebook.name)
                closing_words += [moved] if moved else []
                if (staging / SAID).exists():
                    closing_words += (staging / SAID).read_text("utf-8").splitlines()
            print(out / notebook.name, flush=True)
    finally:
        for line in closing_words:
            print(line)


def _settings(
    chosen: dict[Path, dict[str, Any]], given: dict[str, str]
) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each notebook's share of the given parameters, parsed and checked."""
    known = {"out": ""}
    for own in chosen.values():
        known |= own
    for name in given.keys() - known.keys():
        parameters.parse(name, given[name], known)
    for notebook, own in chosen.items():
        values = {name: parameters.parse(name, given[name], own) for name in given if name in own}
        parameters.check(**{name: own[name] for name in own.keys() & {"n"}} | values)
        yield notebook, values


def _execute(notebook: Path, values: dict[str, Any], staging: Path) -> Path:
    import papermill
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager
    from nbclient.exceptions import DeadKernelError

    class ThisPython(AsyncKernelManager):
        """With no folders to search, "python3" is this interpreter, whatever the user installed."""

        def __init__(self, **options: Any) -> None:
            specs = KernelSpecManager(kernel_dirs=[])
            super().__init__(kernel_spec_manager=specs, transport_encryption="auto", **options)

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            """As in JupyterLab, a notebook can import the modules that lie beside it."""
            folders = filter(None, [os.environ.get("PYTHONPATH"), str(notebook.parent)])
            variables = os.environ | {"PYTHONPATH": os.pathsep.join(folders)}
            await super().start_kernel(**options | {"env": variables})

    executed = staging / ".executed.ipynb"
    os.environ[STAGING] = str(staging)
    try:
        result = papermill.execute_notebook(
            notebook,
            executed,
            values,
            kernel_name="python3",
            kernel_manager_class=ThisPython,
            progress_bar={"desc": notebook.stem, "disable": None},
            request_save_on_cell_execute=False,
            shutdown_kernel="immediate",
        )
        if any(cell.metadata.papermill.status != "completed" for cell in result.cells):
            raise KeyboardInterrupt
    except papermill.PapermillExecutionError as error:
        raise ValueError(f"{notebook.stem} failed: {error.ename}: {error.evalue}") from None
    except DeadKernelError:
        reason = "it was interrupted, or ran out of memory"
        raise ValueError(f"{notebook.stem} stopped: {reason}") from None
    except KeyboardInterrupt:
        raise ValueError(f"{notebook.stem} was interrupted") from None
    finally:
        del os.environ[STAGING]
    return executed
