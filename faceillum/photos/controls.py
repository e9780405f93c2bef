"""The workbench's controls that ipywidgets lacks. Their browser halves are in static/."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets

MAX_UPLOAD = 200_000_000  # bytes a file
_STATIC = Path(__file__).with_name("static")
Offer = Callable[[str, bytes], None]  # answers one press of Download with a file's name and content


class Upload(io.BytesIO):
    """A file from the browser, which arrives in pieces."""

    def __init__(self, name: str, size: int) -> None:
        super().__init__()
        self.name, self.size = name, size

    def require_whole(self) -> None:
        if self.size > MAX_UPLOAD:
            limit = f"the limit of {MAX_UPLOAD // 10**6} MB for an upload"
            raise ValueError(f"{self.name} is over {limit}: type its folder instead")
        if self.seek(0, io.SEEK_END) != self.size:
            raise ValueError(f"{self.name} did not arrive whole: upload it again")


class Transfer(anywidget.AnyWidget):
    """An upload button that takes large files, and a download button.

    `on_upload` is called with no files as an upload starts, and with all of them when it ends.
    """

    _esm = (_STATIC / "transfer.js").read_text("utf-8")
    limit = traitlets.Int(MAX_UPLOAD).tag(sync=True)
    can_download = traitlets.Bool().tag(sync=True)

    def __init__(
        self, on_upload: Callable[[list[Upload]], None], on_download: Callable[[Offer], None]
    ) -> None:
        super().__init__()
        self._on_upload, self._on_download = on_upload, on_download
        self._arriving: list[Upload] = []
        self.on_msg(self._receive)

    def _receive(self, _: object, message: dict[str, Any], buffers: list[Any]) -> None:
        match message["kind"]:
            case "start":
                self._arriving = []
                self._on_upload([])
            case "file":
                self._arriving.append(Upload(message["name"], message["size"]))
            case "piece":
                self._arriving[-1].write(buffers[0])
            case "end":
                self._on_upload(self._arriving)
            case "download":
                self._on_download(lambda name, file: self.send(message | {"name": name}, [file]))


class Form(anywidget.AnyWidget):
    """Labelled text boxes and a button. Enter in a box sends its `label`, and all their `texts`."""

    _esm = (_STATIC / "form.js").read_text("utf-8")
    _css = (_STATIC / "form.css").read_text("utf-8")
    boxes = traitlets.Dict().tag(sync=True)  # what to type, by label; the button acts for the first
    texts = traitlets.Dict().tag(sync=True)  # as last entered, by label
    button = traitlets.Unicode().tag(sync=True)
    disabled = traitlets.Bool().tag(sync=True)


def tick_box(label: str, ticked: bool) -> ipywidgets.Checkbox:
    return ipywidgets.Checkbox(ticked, description=label, indent=False, layout={"width": "auto"})


def show(widget: ipywidgets.Widget, shown: object) -> None:
    widget.layout.display = None if shown else "none"
