"""Controls that redraw pictures at once: arrays go to the browser with no figure in between."""

import contextlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import cv2
import ipywidgets
import numpy as np

from ..core.directions import direction
from ..core.warps import resize
from .controls import LAMP_REACH, LampPad
from .errors import explain
from .plots import for_display
from .records import AtRest, Recorded, figure, paragraph

Panels = Mapping[str, np.ndarray]  # pictures by caption
_HEIGHT, _LAMP_HEIGHT = 240, 320  # of a picture on the page, and of one with a lamp to drag
_MOST_ROWS = 480  # of a picture that is sent
_LEFTWARD = ("azimuth", "yaw")  # angles that grow toward the picture's left


def encode(image: np.ndarray, suffix: str = ".jpg") -> bytes:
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


def show(widget: ipywidgets.Widget, shown: object) -> None:
    widget.layout.display = None if shown else "none"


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


def _captioned(picture: ipywidgets.Widget) -> ipywidgets.VBox:
    return ipywidgets.VBox([ipywidgets.Label(), picture], layout={"align_items": "center"})


class _Pictures(ipywidgets.HBox):
    """A row of captioned pictures, whose widgets are reused from one drawing to the next."""

    def __init__(self, height: int) -> None:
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


def _leftward(slider: ipywidgets.IntSlider | ipywidgets.FloatSlider) -> ipywidgets.SelectionSlider:
    """The same slider with its greatest value at the left, where that puts a lamp or a nose."""
    count = int(round((slider.max - slider.min) / slider.step, 6)) + 1
    values = {round(slider.min + index * slider.step, 9) for index in range(count)}
    options = sorted(values | {slider.value}, reverse=True)
    slider.close()
    return ipywidgets.SelectionSlider(options=options, value=slider.value)


def _controls(parameters: list[inspect.Parameter], ranges: dict[str, Any]) -> dict[str, Any]:
    controls = {}
    for parameter in parameters:
        choices = ranges.get(parameter.name, parameter.default)
        control = ipywidgets.interactive.widget_from_abbrev(choices, parameter.default)
        is_slider = isinstance(control, ipywidgets.IntSlider | ipywidgets.FloatSlider)
        if is_slider and parameter.name.endswith(_LEFTWARD):
            control = _leftward(control)
        control.description = parameter.name.replace("_", " ")
        control.style.description_width = "initial"
        controls[parameter.name] = control
    return controls


def _values(controls: dict[str, Any]) -> dict[str, Any]:
    return {name: control.value for name, control in controls.items()}


class _Explorer(Recorded):
    """Controls above the pictures that `draw` makes. With a `lamp`, that lies on the last one."""

    def __init__(
        self, draw: Callable[[], Panels], controls: list[Any], lamp: "LampControl | None" = None
    ) -> None:
        self._draw, self.lamp, self.message = draw, lamp, Message()
        self.controls = [*lamp.sliders, *controls] if lamp else controls
        self._height = _LAMP_HEIGHT if lamp else _HEIGHT
        self._pictures = _Pictures(self._height)
        self._under_lamp = [_captioned(lamp.pad)] if lamp else []
        pictures = wrapping_row(self._pictures, *self._under_lamp)
        super().__init__([wrapping_row(*self.controls), self.message, pictures])
        self._redraw()  # now an error stops the cell; later it goes to the message
        self._keep()
        self._keep_at_rest = AtRest(self._keep)
        for control in [lamp.pad, *controls] if lamp else controls:
            control.observe(self._on_change, "value")

    def _on_change(self, _: object) -> None:
        with self.message.showing_errors():
            self._redraw()
        self._keep_at_rest()

    def _redraw(self) -> None:
        self._panels = {caption: _to_show(image) for caption, image in self._draw().items()}
        panels = list(self._panels.items())
        if self.lamp:
            caption, image = panels.pop()
            self._under_lamp[0].children[0].value = caption
            self.lamp.pad.picture = encode(image)
            self.lamp.pad.layout.width = _width(image, self._height)
        self._pictures.show(dict(panels))

    def _keep(self) -> None:
        settings = ", ".join(f"{one.description}: {one.value}" for one in self.controls)
        figures = [
            figure(encode(image), caption, _width(image, self._height))
            for caption, image in self._panels.items()
        ]
        self.keep(paragraph(settings) + self.message.value + "".join(figures))


def explore(draw: Callable[..., Panels], **ranges: Any) -> ipywidgets.VBox:
    """A control for each argument of `draw`, at its default. Ranges are as for `interact`."""
    controls = _controls(list(inspect.signature(draw).parameters.values()), ranges)
    return _Explorer(lambda: draw(**_values(controls)), list(controls.values()))


class LampControl:
    """A `pad` to drag a lamp on, and `sliders` that follow it as far as they reach."""

    def __init__(self, azimuth: float = 45, elevation: float = 20) -> None:
        self.pad = LampPad(value=[azimuth, elevation])
        across, up = (ipywidgets.IntSlider(min=-reach, max=reach) for reach in LAMP_REACH)
        self.sliders = [_leftward(across), up]
        self._following = False
        self._move_sliders()
        self.pad.observe(self._move_sliders, "value")
        for slider, name in zip(self.sliders, ("azimuth", "elevation")):
            slider.description = name
            slider.observe(self._move_lamp, "value")

    def _move_sliders(self, _: object = None) -> None:
        self._following = True
        for slider, angle, reach in zip(self.sliders, self.pad.value, LAMP_REACH):
            slider.value = round(np.clip(angle, -reach, reach))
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
    lamp = LampControl(*map(float, start))
    return _Explorer(
        lambda: draw(direction(*lamp.pad.value), **_values(controls)), list(controls.values()), lamp
    )
