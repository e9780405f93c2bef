"""`faceillum run`: notebooks through papermill, in the command's own Python."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..core.parallel import UNDER_COMMAND
from . import parameters
from .errors import FAILED
from .outputs import EARLIER, Outputs, moved_to
from .series import defaults, select

_WIDGET = "application/vnd.jupyter.widget-view+json"
_BAR = "{desc}: cell {n}/{total}"
_RESUMABLE = "finished work is kept, and the same command continues a batch"
# Run before the first cell. As in JupyterLab, a notebook can import the modules beside it.
# At Python's default pace, collecting garbage takes a sixth of the time that the imports do.
_STARTUP = (
    "import gc, os, sys; gc.set_threshold(20_000); sys.path.append({folder!a}); "
    f"os.environ['{UNDER_COMMAND}'] = '1'; sys.__stdout__.reconfigure(errors='backslashreplace')"
)


def run(names: list[str], given: dict[str, str], out: Path) -> None:
    """Run notebooks in turn. Each writes its outputs as it goes, and is saved when it ends."""
    chosen = {notebook: defaults(notebook) for notebook in select(names)}
    out = Path(given.get("out", out)).expanduser().resolve()
    settings = dict(_settings(chosen, given | {"out": str(out)}))
    for notebook in chosen:
        target = out / notebook.name
        if target.exists() and b'"injected-parameters"' not in target.read_bytes():
            raise ValueError(
                f"{target} is not the result of a run, and would be overwritten; "
                "choose another --out"
            )
    failures = []
    for notebook, values in settings.items():
        for reason in _run_one(notebook, values, out):
            failures.append(f"in notebook {notebook.stem}: {reason}")
    if failures:
        raise ValueError("; ".join(failures))


def _run_one(notebook: Path, values: dict[str, Any], out: Path) -> list[str]:
    """Run and save a notebook, and say what moved to `earlier/`. Returns why its run failed."""
    import nbformat

    number = notebook.stem[:2] if notebook.stem[:2].isdigit() else notebook.stem
    outputs, target = Outputs(out, number), out / notebook.name
    before = set(out.glob(f"{EARLIER}/*"))
    try:
        executed = _execute(notebook, values)
        content = nbformat.writes(executed).encode() + b"\n"
        if not target.exists() or _shown(target.read_bytes()) != _shown(content):
            own = set(out.glob(f"{EARLIER}/*_notebook_{number}*")) - before
            outputs.earlier = min(own, default=None)  # the old notebook joins its outputs
            with outputs.file(notebook.name) as path:
                path.write_bytes(content)
        print(target, flush=True)
    finally:
        for folder in sorted(set(out.glob(f"{EARLIER}/*")) - before):
            files = sorted(file for file in folder.rglob("*") if not file.is_dir())
            print(moved_to([file.relative_to(folder).as_posix() for file in files], folder))
    displays = [output for cell in executed.cells for output in cell.get("outputs", [])]
    return [one.metadata[FAILED] for one in displays if FAILED in one.get("metadata", {})]


def _execute(notebook: Path, values: dict[str, Any]) -> Any:
    import papermill  # which is slow to load, and a mistake is refused without it
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager
    from nbclient.exceptions import DeadKernelError

    class ThisPython(AsyncKernelManager):
        """With no folders to search, "python3" is this interpreter, whatever is installed."""

        def __init__(self, **options: Any) -> None:
            specs = KernelSpecManager(kernel_dirs=[])
            super().__init__(kernel_spec_manager=specs, transport_encryption="auto", **options)

    kernel_options = [
        f"--IPKernelApp.code_to_run={_STARTUP.format(folder=str(notebook.parent))}",
        "--IPKernelApp.capture_fd_output=False",  # so that the notebook can reach the terminal
    ]
    try:
        executed = papermill.execute_notebook(
            notebook,
            None,
            values,
            kernel_name="python3",
            kernel_manager_class=ThisPython,
            extra_arguments=kernel_options,
            shutdown_kernel="immediate",
            progress_bar={"desc": notebook.stem, "disable": None, "bar_format": _BAR},
        )
        if any(cell.metadata.papermill.status != "completed" for cell in executed.cells):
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
    return executed


def _shown(notebook: bytes) -> list[Any] | None:
    """A notebook's contents, without the times and identifiers that differ from run to run."""
    try:
        cells = json.loads(notebook)["cells"]
    except (ValueError, KeyError):
        return None
    shown = []
    for cell in cells:
        outputs = cell.get("outputs", [])
        printed = "".join(text for output in outputs for text in output.get("text", []))
        displays = [output["data"] for output in outputs if "data" in output]
        kept = [data for data in displays if _WIDGET not in data]
        shown.append(["".join(cell["source"]), cell.get("attachments"), printed, kept])
    return shown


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
        parameters.check(**{name: own[name] for name in own.keys() & {"n", "metric"}} | values)
        yield notebook, values
