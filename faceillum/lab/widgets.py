"""Controls that redraw pictures at once: arrays go to the browser with no figure in between."""

import contextlib
import html
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import cv2
import ipywidgets
import numpy as np

from ..core.directions import direction
from ..core.warps import resize
from .errors import explain
from .plots import for_display

Panels = Mapping[str, np.ndarray]  # pictures by caption
_HEIGHT = 240  # of a picture on the page; up to twice as many rows are sent


def encode(image: np.ndarray, suffix: str = ".jpg") -> bytes:
    """A picture as a small file for the browser."""
    if len(image) > 2 * _HEIGHT:
        image = resize(image, (2 * _HEIGHT, max(1, 2 * _HEIGHT * image.shape[1] // len(image))))
    pixels = np.rint(255 * for_display(image)).astype(np.uint8)
    return cv2.imencode(suffix, pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()


def wrapping_row(*children: ipywidgets.Widget) -> ipywidgets.HBox:
    return ipywidgets.HBox(children, layout={"flex_flow": "row wrap"})


class Message(ipywidgets.HTML):
    """Text that wraps, and is never taken for markup."""

    def say(self, text: str, colour: str = "inherit") -> None:
        style = f"white-space: pre-wrap; overflow-wrap: anywhere; line-height: 1.4; color: {colour}"
        markup = f'<div class="mathjax_ignore" style="{style}">{html.escape(text)}</div>'
        self.value = markup if text else ""

    @contextlib.contextmanager
    def showing_errors(self, meanwhile: str = "") -> Iterator[None]:
        """JupyterLab hides an exception in a callback, so show it here."""
        self.say(meanwhile)
        try:
            yield
            self.say("")
        except Exception as error:
            self.say(explain(error), "var(--jp-error-color1, #b00)")


def _captioned(picture: ipywidgets.Widget) -> ipywidgets.VBox:
    return ipywidgets.VBox([ipywidgets.Label(), picture], layout={"align_items": "center"})


class _Pictures(ipywidgets.HBox):
    """A row of captioned pictures, whose widgets are reused from one drawing to the next."""

    def __init__(self, height: int = _HEIGHT) -> None:
        super().__init__(layout={"flex_flow": "row wrap"})
        self._layout = ipywidgets.Layout(height=f"{height}px", object_fit="contain", margin="0 2px")
        self._boxes: list[ipywidgets.VBox] = []

    def show(self, panels: Panels) -> None:
        while len(self._boxes) < len(panels):
            self._boxes.append(_captioned(ipywidgets.Image(format="png", layout=self._layout)))
        for box, (caption, image) in zip(self._boxes, panels.items()):
            box.children[0].value = caption
            box.children[1].value = encode(image, ".png")
        self.children = self._boxes[: len(panels)]


def _controls(parameters: list[inspect.Parameter], ranges: dict[str, Any]) -> dict[str, Any]:
    controls = {}
    for parameter in parameters:
        choices = ranges.get(parameter.name, parameter.default)
        control = ipywidgets.interactive.widget_from_abbrev(choices, parameter.default)
        control.description = parameter.name.replace("_", " ")
        control.style.description_width = "initial"
        controls[parameter.name] = control
    return controls


def _redraw_on_change(redraw: Callable[..., None], controls: dict[str, Any]) -> Message:
    """Draw now, when an error stops the cell, and on every change, when it goes to the message."""
    message = Message()

    def values() -> dict[str, Any]:
        return {name: control.value for name, control in controls.items()}

    def on_change(_: object) -> None:
        with message.showing_errors():
            redraw(**values())

    redraw(**values())
    for control in controls.values():
        control.observe(on_change, "value")
    return message


def explore(draw: Callable[..., Panels], **ranges: Any) -> ipywidgets.VBox:
    """A control for each argument of `draw`, at its default. Ranges are as for `interact`."""
    controls = _controls(list(inspect.signature(draw).parameters.values()), ranges)
    pictures = _Pictures()
    message = _redraw_on_change(lambda **values: pictures.show(draw(**values)), controls)
    return ipywidgets.VBox([wrapping_row(*controls.values()), message, pictures])


class LampControl:
    """A `pad` to drag a lamp on, and `sliders` that follow it."""

    def __init__(self, azimuth: float = 45, elevation: float = 20) -> None:
        from .controls import LAMP_REACH, LampPad

        self.pad = LampPad(value=[round(azimuth), round(elevation)])
        self.sliders = [
            ipywidgets.IntSlider(angle, -reach, reach, description=name)
            for name, angle, reach in zip(("azimuth", "elevation"), self.pad.value, LAMP_REACH)
        ]
        self._following = False
        self.pad.observe(self._move_sliders, "value")
        for slider in self.sliders:
            slider.observe(self._move_lamp, "value")

    def _move_sliders(self, _: object) -> None:
        self._following = True
        for slider, angle in zip(self.sliders, self.pad.value):
            slider.value = angle
        self._following = False

    def _move_lamp(self, _: object) -> None:
        if not self._following:
            self.pad.value = [slider.value for slider in self.sliders]


def drag_lamp(
    draw: Callable[..., Panels], start: tuple[float, float] = (45, 20), **ranges: Any
) -> ipywidgets.VBox:
    """`explore` for a `draw` whose first argument is a light, dragged over its last picture.

    The lamp begins at `start`: its azimuth and elevation.
    """
    controls = _controls(list(inspect.signature(draw).parameters.values())[1:], ranges)
    lamp, others = LampControl(*start), _Pictures(height=320)
    last = _captioned(lamp.pad)

    def redraw(_lamp: list[int], **values: Any) -> None:
        *panels, (caption, image) = draw(direction(*_lamp), **values).items()
        lamp.pad.picture, last.children[0].value = encode(image), caption
        others.show(dict(panels))

    message = _redraw_on_change(redraw, {"_lamp": lamp.pad, **controls})
    sliders = wrapping_row(*lamp.sliders, *controls.values())
    return ipywidgets.VBox([sliders, message, wrapping_row(others, last)])
