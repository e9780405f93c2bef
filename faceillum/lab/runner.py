"""The `faceillum` command: run the notebooks through papermill, copy them, or refit the coefficients."""

import argparse
import difflib
import json
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

STAGING = "FACEILLUM_STAGING"
_INPUTS = ("data", "photos", "gallery", "pose_data", "environment", "rig")


def notebooks() -> list[Path]:
    """The series in order: inside an installed package, or beside it in a checkout."""
    package = Path(__file__).parents[1]
    return sorted([*package.glob("notebooks/*.ipynb")] or package.parent.glob("notebooks/*.ipynb"))


def defaults(notebook: Path) -> dict[str, Any]:
    cells, values = json.loads(notebook.read_bytes())["cells"], dict[str, Any]()
    exec(
        "".join(
            next(cell for cell in cells if "parameters" in cell["metadata"].get("tags", []))[
                "source"
            ]
        ),
        {},
        values,
    )
    return values


def _select(names: list[str]) -> list[Path]:
    known = {
        alias: file
        for file in notebooks()
        for alias in (file.name[:2], file.name[1], file.stem, file.name)
    }
    if unknown := [name for name in names if name not in known]:
        raise ValueError(
            f"no notebook {unknown[0]}; there are {', '.join(file.stem for file in notebooks())}"
        )
    return sorted({known[name] for name in names}) or notebooks()


def _parse(name: str, text: str, known: dict[str, Any]) -> Any:
    """A parameter's value, of the type that its default has."""
    if name not in known:
        close = difflib.get_close_matches(name, known, 1)
        hint = f"did you mean {close[0]}?" if close else f"they take {', '.join(sorted(known))}"
        raise ValueError(f"these notebooks have no parameter {name}; {hint}")
    if text == "None" and known[name] is None:
        return None
    if name in _INPUTS:
        if not text or not (path := Path(text).expanduser()).exists():
            raise FileNotFoundError(f"{name}: no such file or folder: '{text}'")
        return str(path.resolve())
    kind = str if known[name] is None else type(known[name])
    try:
        return {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        raise ValueError(f"{name} takes a value like {known[name]}, not '{text}'") from None


def run(names: list[str], given: dict[str, str], out: Path) -> None:
    """Each notebook's outputs reach `out` only once it has finished, so a failure spoils nothing."""
    import papermill
    from nbclient.exceptions import DeadKernelError
    from traitlets.config import Config

    chosen = {notebook: defaults(notebook) for notebook in _select(names)}
    known = {name: value for values in chosen.values() for name, value in values.items()}
    out = Path(given.get("out", out)).expanduser().resolve()
    parameters = {name: _parse(name, text, known) for name, text in given.items()} | {
        "out": str(out)
    }
    for target in (out / notebook.name for notebook in chosen):
        if target.exists() and b'"injected-parameters"' not in target.read_bytes():
            raise ValueError(
                f"{target} is not the result of a run, and would be overwritten; choose another --out"
            )
    out.mkdir(parents=True, exist_ok=True)
    for notebook, own in chosen.items():
        with tempfile.TemporaryDirectory(prefix=".running-", dir=out) as staging:
            os.environ[STAGING] = staging
            try:
                result = papermill.execute_notebook(
                    notebook,
                    Path(staging, notebook.name),
                    {name: value for name, value in parameters.items() if name in own},
                    progress_bar={"desc": notebook.stem, "disable": None},
                    request_save_on_cell_execute=False,
                    shutdown_kernel="immediate",
                    config=Config(KernelManager={"transport_encryption": "auto"}),
                )
                if any(cell.metadata.papermill.status != "completed" for cell in result.cells):
                    raise KeyboardInterrupt
            except papermill.PapermillExecutionError as error:
                raise ValueError(f"{notebook.stem} failed: {error.ename}: {error.evalue}") from None
            except DeadKernelError:
                raise ValueError(
                    f"{notebook.stem} stopped: it was interrupted, or ran out of memory"
                ) from None
            except KeyboardInterrupt:
                raise ValueError(f"{notebook.stem} was interrupted") from None
            finally:
                del os.environ[STAGING]
            for file in [file for file in Path(staging).rglob("*") if file.is_file()]:
                target = out / file.relative_to(staging)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(file, target)
        print(out / notebook.name)


def copy(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for notebook in notebooks():
        target = folder / notebook.name
        if not target.exists():
            shutil.copyfile(notebook, target)
        print(
            target
            if target.read_bytes() == notebook.read_bytes()
            else f"{target}: kept your version"
        )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="faceillum", description="Faces under changing light.")
    commands = parser.add_subparsers(dest="command", required=True)
    running = commands.add_parser("run", help="run notebooks and save their figures and tables")
    running.add_argument("notebooks", nargs="*", metavar="NN", help="such as 05 07; all by default")
    running.add_argument(
        "--data", metavar="PATH", help="aligned faces: a folder, zip, CSV or .mat file"
    )
    running.add_argument("--photos", metavar="PATH", help="a whole photograph, or a folder of them")
    running.add_argument("--out", metavar="DIR", type=Path, default=Path("results"))
    running.add_argument(
        "-p", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), help="a parameter"
    )
    commands.add_parser("copy", help="copy the notebooks into a folder").add_argument(
        "folder", type=Path
    )
    refitting = commands.add_parser("refit", help="refit the shipped coefficients into a folder")
    for name in ("yale", "pointing", "folder"):
        refitting.add_argument(name, type=Path)
    options = parser.parse_args(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if options.command == "run":
            paths = {
                name: path
                for name in ("data", "photos")
                if (path := getattr(options, name)) is not None
            }
            run(options.notebooks, dict(options.p) | paths, options.out)
        elif options.command == "copy":
            copy(options.folder.expanduser())
        else:
            from .refit import refit

            refit(options.yale, options.pointing, options.folder.expanduser())
    except (ValueError, OSError) as error:
        sys.exit(f"faceillum: {error}")
