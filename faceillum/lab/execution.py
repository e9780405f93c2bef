"""Running notebooks through papermill."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import parameters
from .outputs import Outputs, moved_to
from .series import defaults, select

_WIDGET = "application/vnd.jupyter.widget-view+json"


class _Report:
    """What the notebooks have told the command, which it says when it ends."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.failures: list[str] = []
        self.moved: dict[Path, list[str]] = {}

    def add_moved(self, names: list[str], folder: Path) -> None:
        self.moved.setdefault(folder, []).extend(names)

    def hear(self, outputs: Outputs, message: dict[str, str]) -> None:
        if "say" in message:
            self.lines.append(message["say"])
        if "failed" in message:
            self.failures.append(f"{outputs.notebook}: {message['failed']}")
        if "moved" in message:
            names, folder = json.loads(message["moved"])
            self.add_moved(names, Path(folder))
            outputs.earlier = Path(folder)  # the executed notebook joins its outputs

    def say(self) -> None:
        for line in [*(moved_to(names, to) for to, names in self.moved.items()), *self.lines]:
            print(line.encode(errors="backslashreplace").decode())


def run(names: list[str], given: dict[str, str], out: Path) -> None:
    """Run notebooks in turn. Each writes its outputs as it goes, and is saved when it ends."""
    chosen = {notebook: defaults(notebook) for notebook in select(names)}
    out = Path(given.get("out", out)).expanduser().resolve()
    settings = dict(_settings(chosen, given | {"out": str(out)}))
    for notebook in chosen:
        target = out / notebook.name
        is_result = target.exists() and b'"injected-parameters"' in target.read_bytes()
        if target.exists() and not is_result:
            raise ValueError(
                f"{target} is not the result of a run, and would be overwritten; "
                "choose another --out"
            )
    report = _Report()
    try:
        for notebook, values in settings.items():
            _run_one(notebook, values, out, report)
            print(out / notebook.name, flush=True)
    finally:
        report.say()
    if report.failures:
        raise ValueError("; ".join(f"in notebook {failure}" for failure in report.failures))


def _run_one(notebook: Path, values: dict[str, Any], out: Path, report: _Report) -> None:
    import nbformat

    from .kernel import execute  # papermill is slow to load, and a mistake is refused without it

    number = notebook.stem[:2] if notebook.stem[:2].isdigit() else notebook.stem
    outputs = Outputs(out, number, report.add_moved)
    executed = nbformat.writes(execute(notebook, values, lambda one: report.hear(outputs, one)))
    target = out / notebook.name
    if not target.exists() or _shown(target.read_bytes()) != _shown(executed.encode()):
        with outputs.file(notebook.name) as path:
            path.write_bytes(executed.encode() + b"\n")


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
        parameters.check(**{name: own[name] for name in own.keys() & {"n"}} | values)
        yield notebook, values
