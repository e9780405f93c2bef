"""Controls that redraw pictures at once: arrays go straight to the browser, with no figure in between."""

import inspect
import io
from collections.abc import Callable, Mapping
from typing import Any

import cv2
import ipywidgets
import numpy as np

from ..core.warps import resize
from ..data.images import read_image
from .plots import for_display

Panels = Mapping[str, np.ndarray]  # pictures by caption
_HEIGHT = 240


def _show(row: ipywidgets.HBox, panels: Panels) -> None:
    while len(row.children) < len(panels):
        picture = ipywidgets.Image(
            format="png", layout={"height": f"{_HEIGHT}px", "object_fit": "contain"}
        )
        row.children += (
            ipywidgets.VBox([ipywidgets.Label(), picture], layout={"align_items": "center"}),
        )
    row.children = row.children[: len(panels)]
    for box, (caption, image) in zip(row.children, panels.items()):
        if len(image) > 2 * _HEIGHT:
            image = resize(image, (2 * _HEIGHT, max(1, 2 * _HEIGHT * image.shape[1] // len(image))))
        pixels = (255 * for_display(image)).astype(np.uint8)
        box.children[0].value = caption
        box.children[1].value = cv2.imencode(
            ".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels
        )[1].tobytes()


def explore(draw: Callable[..., Panels], **ranges: Any) -> ipywidgets.VBox:
    """A control for each argument of `draw`, which starts at its default. Ranges are as for `interact`."""
    row, controls = ipywidgets.HBox(layout={"flex_flow": "row wrap"}), {}
    for name, parameter in inspect.signature(draw).parameters.items():
        control = ipywidgets.interactive.widget_from_abbrev(
            ranges.get(name, parameter.default), parameter.default
        )
        control.description, control.style.description_width = name.replace("_", " "), "initial"
        controls[name] = control

    def redraw(_: object = None) -> None:
        _show(row, draw(**{name: control.value for name, control in controls.items()}))

    for control in controls.values():
        control.observe(redraw, "value")
    redraw()
    return ipywidgets.VBox(
        [ipywidgets.HBox(list(controls.values()), layout={"flex_flow": "row wrap"}), row]
    )


def upload(draw: Callable[[np.ndarray], Panels]) -> ipywidgets.VBox:
    """A button that passes the user's colour photograph to `draw`, and says why when that fails."""
    button = ipywidgets.FileUpload(description="Your photograph", layout={"width": "14em"})
    message, row = ipywidgets.Label(), ipywidgets.HBox(layout={"flex_flow": "row wrap"})

    def redraw(_: object) -> None:
        for file in button.value:
            try:
                _show(row, draw(read_image(io.BytesIO(file["content"]), color=True)))
                message.value = file["name"]
            except ValueError as error:
                row.children, message.value = (), f"{file['name']}: {error}"

    button.observe(redraw, "value")
    return ipywidgets.VBox([button, message, row])
