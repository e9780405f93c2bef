"""The workbench's batch: it runs on a thread of its own, so that the controls stay alive."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets

from ..lab.notebook import Run
from ..lab.widgets import Message, show, wrapping_row
from .batches import Photos
from .review import review_photos

_last_stop: dict[Path, threading.Event] = {}  # of the latest batch into each `out`


def stop_batch_into(out: Path) -> None:
    """A cell that is run again takes its stop button away, so its batch must not go on."""
    if out in _last_stop:
        _last_stop[out].set()


class Progress(ipywidgets.VBox):
    """A bar, a stop button, and what the batch says.

    `on_busy(True)` is called as a batch begins, and `on_busy(False)`, on its thread, as it ends.
    """

    def __init__(self, on_busy: Callable[[bool], None]) -> None:
        self.bar, self.count = ipywidgets.IntProgress(), ipywidgets.Label()
        self.stop = ipywidgets.Button(description="Stop", button_style="danger")
        self.said, self.message = Message(), Message()
        self._while_busy = wrapping_row(self.bar, self.count, self.stop)
        super().__init__([self._while_busy, self.said, self.message])
        self.thread: threading.Thread | None = None
        self._on_busy, self._stopping = on_busy, threading.Event()
        self.stop.on_click(self._on_stop)
        show(self._while_busy, False)

    def start(self, photos: Photos, run: Run, heading: str, **settings: Any) -> None:
        """Begin `review_photos`, and return at once."""
        self._stopping = _last_stop[run.out] = threading.Event()
        self.stop.disabled = False
        self._on_progress(0, len(photos))
        self._set_busy(True)
        arguments = photos, run, heading, settings
        self.thread = threading.Thread(target=self._work, args=arguments, daemon=True)
        self.thread.start()

    def _work(self, photos: Photos, run: Run, heading: str, settings: dict[str, Any]) -> None:
        lines: list[str] = []

        def say(line: str) -> None:
            lines.append(line)
            self.said.say("\n".join(lines))

        say(heading)
        with self.message.showing_errors():
            review = review_photos(
                photos, run, **settings, progress=self._on_progress, stop=self._stopping, say=say
            )
            if not review.remaining:
                say("Finished.")
        self._set_busy(False)

    def _set_busy(self, busy: bool) -> None:
        show(self._while_busy, busy)
        self._on_busy(busy)

    def _on_progress(self, done: int, total: int) -> None:
        self.bar.max = total
        self.bar.value, self.count.value = done, f"{done} of {total} photographs"

    def _on_stop(self, _: object) -> None:
        self._stopping.set()
        self.stop.disabled = True
