"""Controls that ipywidgets lacks. Their browser halves are in static/."""

import functools
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import traitlets

MAX_UPLOAD = 200_000_000  # bytes a file
LAMP_REACH = (120, 80)  # degrees of azimuth and elevation, at the picture's edges
Offer = Callable[[str, bytes], None]  # answers one press of Download with a file's name and content


def static(name: str) -> str:
    return (Path(__file__).with_name("static") / name).read_text("utf-8")


class LampPad(anywidget.AnyWidget):
    """A JPEG `picture` over which a lamp is dragged to set `value`: azimuth and elevation."""

    _esm = static("lamp.js")
    _css = static("lamp.css")
    picture = traitlets.Bytes().tag(sync=True)
    value = traitlets.List([45, 20]).tag(sync=True)
    lit = traitlets.Bool(True).tag(sync=True)  # whether the lamp is shown
    reach = traitlets.List(list(LAMP_REACH)).tag(sync=True)


class Upload:
    """A file from the browser, which arrives in pieces."""

    def __init__(self, name: str, size: int) -> None:
        self.name, self.size, self.pieces = name, size, list[bytes]()

    def open(self) -> io.BytesIO:
        if self.size > MAX_UPLOAD:
            raise ValueError(
                f"{self.name} is over the limit of {MAX_UPLOAD // 10**6} MB for an upload: "
                "give its folder instead"
            )
        stream = io.BytesIO(content := b"".join(self.pieces))
        if len(content) != self.size:
            raise ValueError(f"{self.name} did not arrive whole: upload it again")
        stream.name = self.name
        return stream


class Transfer(anywidget.AnyWidget):
    """An upload button that takes large files, and a download button."""

    _esm = static("transfer.js")
    limit = traitlets.Int(MAX_UPLOAD).tag(sync=True)
    can_download = traitlets.Bool().tag(sync=True)

    def __init__(
        self,
        on_start: Callable[[], None],
        on_upload: Callable[[list[Upload]], None],
        on_download: Callable[[Offer], None],
    ) -> None:
        super().__init__()
        self._on_start, self._on_upload, self._on_download = on_start, on_upload, on_download
        self._arriving: list[Upload] = []
        self.on_msg(self._receive)

    def _offer(self, request: str, name: str, content: bytes) -> None:
        self.send({"request": request, "name": name}, [content])

    def _receive(self, _: object, message: dict[str, Any], buffers: list[Any]) -> None:
        match message["kind"]:
            case "start":
                self._arriving = []
                self._on_start()
            case "file":
                self._arriving.append(Upload(message["name"], message["size"]))
            case "piece":
                self._arriving[-1].pieces.append(bytes(buffers[0]))
            case "end":
                self._on_upload(self._arriving)
            case "download":
                self._on_download(functools.partial(self._offer, message["request"]))


class Form(anywidget.AnyWidget):
    """Labelled text boxes and a button. Enter in a box sends all their texts, changed or not."""

    _esm = static("form.js")
    _css = static("form.css")
    boxes = traitlets.Dict().tag(sync=True)  # what to type, by label; the button acts for the first
    texts = traitlets.Dict().tag(sync=True)  # as last entered, by label
    button = traitlets.Unicode().tag(sync=True)
    disabled = traitlets.Bool().tag(sync=True)

    def __init__(self, on_enter: Callable[[str], None], **traits: Any) -> None:
        super().__init__(**traits)
        self._on_enter = on_enter
        self.on_msg(self._receive)

    def _receive(self, _: object, message: dict[str, Any], buffers: list[Any]) -> None:
        self.texts = message["texts"]
        self._on_enter(message["label"])
