"""The workbench's batch: it runs on a thread of its own, so that the controls stay alive."""

import functools
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets

from ..lab.widgets import Message, wrapping_row
from .controls import Form, show, tick_box
from .review import Review

_BOXES = {
    "folder": "photographs to write out, with the settings below",
    "gallery": "optional: known people, to name the faces",
    "reference": "optional: a photograph whose light to copy",
}


class FolderPanel(ipywidgets.VBox):
    """Boxes for paths, and a batch's bar, buttons and words.

    The workbench sets `on_enter(box)`, and `on_end()`, which is called on the batch's thread.
    """

    on_enter: Callable[[str], None]
    on_end: Callable[[], None]

    def __init__(self, aligned: bool) -> None:
        self.form = Form(boxes=_BOXES, button="Process the folder")
        self.aligned = tick_box("these three are already cropped", aligned)
        self.bar, self.count = ipywidgets.IntProgress(), ipywidgets.Label()
        self.stop = ipywidgets.Button(description="Stop", button_style="danger")
        self.go_on = ipywidgets.Button(description="Go on", button_style="primary")
        self.message, self.said, self.failure = Message(), Message(), Message()
        self._unfinished = wrapping_row(self.bar, self.count, self.stop, self.go_on)
        super().__init__(
            [self.form, self.aligned, self.message, self._unfinished, self.said, self.failure]
        )
        self._stopping = threading.Event()
        self.form.on_msg(self._receive)
        self.stop.on_click(self._on_stop)
        self.go_on.on_click(lambda _: self.start(*self._batch))
        show(self._unfinished, False)

    def _receive(self, _: object, message: dict[str, Any], buffers: object) -> None:
        if not self.form.disabled:  # else a second Enter came before the browser knew
            self.form.texts = message["texts"]
            self.on_enter(message["label"])

    def start(self, heading: str, review: Callable[..., Review]) -> None:
        """Begin `review_photos`, given all but its `progress`, `stop` and `say`, and return."""
        if not self.form.disabled:
            self._batch = heading, review
            self._stopping.clear()
            self._set_busy(True)
            show(self._unfinished, True)
            self.thread = threading.Thread(target=self._work, args=self._batch, daemon=True)
            self.thread.start()

    def _work(self, heading: str, review: Callable[..., Review]) -> None:
        lines: list[str] = []

        def say(line: str) -> None:
            lines.append(line)
            self.said.say("\n".join(lines))

        say(heading)
        with self.failure.showing_errors():
            remaining = review(progress=self._on_progress, stop=self._stopping, say=say).remaining
            say("“Go on” does the rest, in the same light." if remaining else "Finished.")
            show(self._unfinished, remaining)
        self.on_end()
        self._set_busy(False)

    def _set_busy(self, busy: bool) -> None:
        self.form.disabled, self.go_on.disabled, self.stop.disabled = busy, busy, not busy

    def _on_progress(self, done: int, total: int) -> None:
        self.bar.max = total
        self.bar.value, self.count.value = done, f"{done} of {total} photographs"

    def _on_stop(self, _: object) -> None:
        self._stopping.set()
        self.stop.disabled = True


@functools.cache
def panel_for(out: Path, aligned: bool) -> FolderPanel:
    """Each `out` keeps its panel when the cell is run again: its boxes, and its batch."""
    return FolderPanel(aligned)
