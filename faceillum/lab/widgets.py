"""Controls that redraw pictures at once: arrays go to the browser with no figure in between."""

import contextlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import anywidget
import cv2
import ipywidgets
import numpy as np
import traitlets

from ..core.directions import direction
from ..core.warps import resize
from .errors import explain
from .plots import for_display
from .records import AtRest, Recorded, figure, paragraph, static

Panels = Mapping[str, np.ndarray]  # pictures by caption
_HEIGHT, _LAMP_HEIGHT = 240, 320  # of a picture on the page, and of one with a lamp to drag
_MOST_ROWS = 480  # of a picture that is sent
_LEFTWARD = ("azimuth", "yaw", "turn")  # angles that grow toward the picture's left
_LAMP_REACH = [120, 80]  # degrees of azimuth and elevation, at the picture's edges


def _encode(image: np.ndarray, suffix: str = ".jpg") -> bytes:
    """A picture in 0..1 as a file for the browser."""
    pixels = cv2.addWeighted(image, 255, image, 0, 0, dtype=cv2.CV_8U)  # rounds and saturates
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    options = [cv2.IMWRITE_JPEG_QUALITY, 90] if suffix == ".jpg" else []
    return cv2.imencode(suffix, pixels, options)[1].tobytes()


def _to_show(image: np.ndarray) -> np.ndarray:
    if len(image) > _MOST_ROWS:
        image = resize(image, (_MOST_ROWS, max(1, _MOST_ROWS * image.shape[1] // len(image))))
    return for_display(image)


def _width(image: np.ndarray, height: int) -> str:
    return f"{round(height * image.shape[1] / len(image))}px"


def wrapping_row(*children: ipywidgets.Widget) -> ipywidgets.HBox:
    return ipywidgets.HBox(children, layout={"flex_flow": "row wrap"})


class Message(ipywidgets.HTML):
    """Text that wraps, and is never taken for markup."""

    def say(self, text: str, colour: str = "inherit") -> None:
        self.value = paragraph(text, f"color: {colour}") if text else ""

    @contextlib.contextmanager
    def showing_errors(self, meanwhile: str = "") -> Iterator[None]:
        """JupyterLab hides an exception in a callback, so show it here."""
        self.say(meanwhile)
        said = self.value
        try:
            yield
            if self.value == said:
                self.say("")
        except Exception as error:
            self.say(explain(error), "var(--jp-error-color1, #b00)")


class _Leftward(ipywidgets.HBox):
    """A slider with its greatest value at the left, where that puts a lamp or a nose.

    No slider runs that way, so this one holds the value's negative, and a box shows the value.
    """

    value, description, disabled = traitlets.Any(), traitlets.Unicode(), traitlets.Bool()

    def __init__(self, slider: ipywidgets.IntSlider | ipywidgets.FloatSlider) -> None:
        value, low, high, step = slider.value, slider.min, slider.max, slider.step
        is_whole = isinstance(slider, ipywidgets.IntSlider)
        kind = ipywidgets.BoundedIntText if is_whole else ipywidgets.BoundedFloatText
        self.number = kind(value, min=low, max=high, step=step, layout={"width": "5em"})
        self.slider = type(slider)(-value, min=-high, max=-low, step=step, readout=False)
        self.slider.layout.width, self.style = "240px", self.slider.style
        super().__init__([self.slider, self.number])
        traitlets.link((self.number, "value"), (self, "value"))
        traitlets.link((self, "value"), (self.slider, "value"), transform=[lambda x: 0 - x] * 2)
        traitlets.link((self, "description"), (self.slider, "description"))
        for part in self.children:
            traitlets.link((self, "disabled"), (part, "disabled"))


def _controls(parameters: list[inspect.Parameter], ranges: dict[str, Any]) -> dict[str, Any]:
    controls = {}
    for parameter in parameters:
        choices = ranges.get(parameter.name, parameter.default)
        control = ipywidgets.interactive.widget_from_abbrev(choices, parameter.default)
        is_slider = isinstance(control, ipywidgets.IntSlider | ipywidgets.FloatSlider)
        if is_slider and parameter.name.endswith(_LEFTWARD):
            control = _Leftward(control)
        control.description = parameter.name.replace("_", " ")
        control.style.description_width = "initial"
        controls[parameter.name] = control
    return controls


class LampPad(anywidget.AnyWidget):
    """A JPEG `picture` over which a lamp is dragged to set `value`: azimuth and elevation."""

    _esm = static("lamp.js")
    _css = static("lamp.css")
    picture = traitlets.Bytes().tag(sync=True)
    value = traitlets.List([45, 20]).tag(sync=True)
    lit = traitlets.Bool(True).tag(sync=True)  # whether the lamp is shown
    reach = traitlets.List(_LAMP_REACH).tag(sync=True)


class LampControl:
    """A `pad` to drag a lamp on, and `sliders` that follow it as far as they reach."""

    def __init__(self, azimuth: float = 45, elevation: float = 20) -> None:
        self.pad = LampPad(value=[azimuth, elevation])
        across, up = (ipywidgets.IntSlider(min=-reach, max=reach) for reach in _LAMP_REACH)
        self.sliders = [_Leftward(across), up]
        self._following = False
        self._move_sliders()
        self.pad.observe(self._move_sliders, "value")
        for slider, name in zip(self.sliders, ("azimuth", "elevation")):
            slider.description = name
            slider.observe(self._move_lamp, "value")

    def _move_sliders(self, _: object = None) -> None:
        self._following = True
        for slider, angle, reach in zip(self.sliders, self.pad.value, _LAMP_REACH):
            slider.value = round(np.clip(angle, -reach, reach))
        self._following = False

    def _move_lamp(self, _: object) -> None:
        if not self._following:
            self.pad.value = [slider.value for slider in self.sliders]


class _Explorer(Recorded):
    """Controls above the pictures that `draw` makes. With a `lamp`, that lies on the last one."""

    def __init__(
        self, draw: Callable[..., Panels], controls: dict[str, Any], lamp: LampControl | None = None
    ) -> None:
        self._draw, self._arguments, self.lamp, self.message = draw, controls, lamp, Message()
        self.controls = [*(lamp.sliders if lamp else []), *controls.values()]
        self._height = _LAMP_HEIGHT if lamp else _HEIGHT
        self._pictures = wrapping_row()
        super().__init__([wrapping_row(*self.controls), self.message, self._pictures])
        self._redraw()  # now an error stops the cell; later it goes to the message
        self._keep()
        self._keep_at_rest = AtRest(self._keep)
        for control in [*([lamp.pad] if lamp else []), *controls.values()]:
            control.observe(self._on_change, "value")

    def _on_change(self, _: object) -> None:
        with self.message.showing_errors():
            self._redraw()
        self._keep_at_rest()

    def _redraw(self) -> None:
        light = [direction(*self.lamp.pad.value)] if self.lamp else []
        drawn = self._draw(*light, **{name: one.value for name, one in self._arguments.items()})
        self._panels = {caption: _to_show(image) for caption, image in drawn.items()}
        if len(drawn) != len(self._pictures.children):  # else their widgets are used again
            self._lay_out(len(drawn))
        for box, (caption, image) in zip(self._pictures.children, self._panels.items()):
            label, picture = box.children
            label.value, picture.layout.width = caption, _width(image, self._height)
            if isinstance(picture, LampPad):
                picture.picture = _encode(image)
            else:
                picture.value = _encode(image, ".png")

    def _lay_out(self, count: int) -> None:
        pads = [self.lamp.pad] if self.lamp else []
        images = [ipywidgets.Image(layout={"margin": "0"}) for _ in range(count - len(pads))]
        layout = {"align_items": "center", "margin": "0 2px"}
        self._pictures.children = [
            ipywidgets.VBox([ipywidgets.Label(), one], layout=layout) for one in images + pads
        ]

    def _keep(self) -> None:
        settings = ", ".join(f"{one.description}: {one.value}" for one in self.controls)
        figures = [
            figure(_encode(image), caption, _width(image, self._height))
            for caption, image in self._panels.items()
        ]
        self.keep(paragraph(settings) + self.message.value + "".join(figures))


def explore(draw: Callable[..., Panels], **ranges: Any) -> ipywidgets.VBox:
    """A control for each argument of `draw`, at its default. Ranges are as for `interact`."""
    return _Explorer(draw, _controls(list(inspect.signature(draw).parameters.values()), ranges))


def drag_lamp(
    draw: Callable[..., Panels], start: tuple[float, float] = (45, 20), **ranges: Any
) -> ipywidgets.VBox:
    """`explore` for a `draw` whose first argument is a light, dragged over its last picture.

    The lamp begins at `start`: its azimuth and elevation.
    """
    controls = _controls(list(inspect.signature(draw).parameters.values())[1:], ranges)
    return _Explorer(draw, controls, LampControl(*map(float, start)))
