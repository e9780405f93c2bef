"""Controls whose last result stays in the saved notebook.

A widget dies with its kernel. So each is followed by an ordinary output, its record, which holds
the same pictures. The record's style shows the widget while that is alive, and else the record.
"""

import asyncio
import base64
import html
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

import anywidget
import ipywidgets
import traitlets
from IPython.display import display, update_display

ADVICE = "Choose Run > Run All Cells to get the controls back."
_REST = 0.4  # seconds


def static(name: str) -> str:
    """A control's half that runs in the browser."""
    return (Path(__file__).with_name("static") / name).read_text("utf-8")


def paragraph(text: str, style: str = "") -> str:
    """Text that wraps, and is never taken for markup or mathematics."""
    style = f"white-space: pre-wrap; overflow-wrap: anywhere; line-height: 1.4; {style}"
    return f'<div class="mathjax_ignore" style="{style}">{html.escape(text)}</div>'


def figure(jpeg: bytes, caption: str, width: str) -> str:
    """A picture under its caption. Figures stand side by side while there is room."""
    source = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    return (
        f'<div style="display: inline-block; vertical-align: bottom; width: {width}; '
        f'max-width: 100%; margin: 2px">{paragraph(caption)}'
        f'<img src="{source}" alt="{html.escape(caption)}" '
        'style="display: block; width: 100%; margin: 0"></div>'
    )


class _Recorder(anywidget.AnyWidget):
    _esm = static("record.js")
    controls = traitlets.Unicode().tag(sync=True)  # the model whose output the record follows
    record = traitlets.Dict().tag(sync=True)


class Recorded(ipywidgets.VBox):
    """A column of widgets, with a record that `keep` rewrites."""

    def __init__(self, children: Sequence[ipywidgets.Widget] = ()) -> None:
        super().__init__()
        self._recorder = _Recorder(controls=self.model_id)
        self._display_id: str | None = None
        self.children = [*children, self._recorder]
        self.add_class("faceillum-controls")
        self.keep("")

    @property
    def record(self) -> str:
        return self._recorder.record["text/html"]

    def keep(self, markup: str) -> None:
        advice = paragraph(ADVICE, "font-style: italic")
        style = f"<style>{static('record.css')}</style>"
        shown = f'<div class="faceillum-record">{style}{advice}{markup}</div>'
        self._recorder.record = {"text/html": shown, "text/plain": ADVICE}
        if self._display_id:
            update_display(self._recorder.record, raw=True, display_id=self._display_id)

    def _ipython_display_(self) -> None:
        self._display_id = self._display_id or uuid.uuid4().hex
        # A notebook that is not trusted shows this text in the widget's place.
        display(self._repr_mimebundle_() | {"text/plain": ""}, raw=True)
        display(self._recorder.record, raw=True, display_id=self._display_id)


class AtRest:
    """Does something once the calls to it have paused."""

    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action
        self._timer: asyncio.TimerHandle | None = None

    def __call__(self) -> None:
        if self._timer:
            self._timer.cancel()
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:  # outside a kernel nothing would ever call it
            self._action()
        else:
            self._timer = loop.call_later(_REST, self._action)
