"""Two controls that ipywidgets lacks. Their browser halves are in static/."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import traitlets

MAX_UPLOAD = 200_000_000  # bytes a file
LAMP_REACH = (120, 80)  # degrees of azimuth and elevation, at the picture's edges
_STATIC = Path(__file__).with_name("static")


class LampPad(anywidget.AnyWidget):
    """A JPEG `picture` over which a lamp is dragged to set `value`: azimuth and elevation."""

    _esm = (_STATIC / "lamp.js").read_text("utf-8")
    _css = (_STATIC / "lamp.css").read_text("utf-8")
    picture = traitlets.Bytes().tag(sync=True)
    value = traitlets.List([45, 20]).tag(sync=True)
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

    _esm = (_STATIC / "transfer.js").read_text("utf-8")
    _css = ".jp-OutputArea:has(.faceillum-transfer) .faceillum-record { display: none }"
    limit = traitlets.Int(MAX_UPLOAD).tag(sync=True)
    can_download = traitlets.Bool().tag(sync=True)

    def __init__(
        self,
        on_start: Callable[[], None],
        on_upload: Callable[[list[Upload]], None],
        on_download: Callable[[], None],
    ) -> None:
        super().__init__()
        self._on_start, self._on_upload, self._on_download = on_start, on_upload, on_download
        self._arriving: list[Upload] = []
        self.on_msg(self._receive)

    def offer(self, name: str, content: bytes) -> None:
        """Answer the download button with a file."""
        self.send({"name": name}, [content])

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
                self._on_download()
