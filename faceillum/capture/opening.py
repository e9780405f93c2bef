"""Notebook 11's capture: the user's, with its lights found or checked, or a built-in one."""

import numpy as np

from ..core.colour import to_linear
from ..core.directions import FRONTAL, from_polar, unit
from ..lab.errors import briefly
from ..lab.parameters import as_path
from ..portraits.finding.verification import NoFaceError
from ..shading.heads import head_model, random_weights, see, skin
from ..shading.poses import Placement
from ..shading.rendering import render
from ..shading.surfaces import Surface
from ..stereo.checks import why_not_these_lights
from ..stereo.solver import Scene
from .face_lights import lights_from_face
from .reading import Capture, read_capture


@briefly()
def open_capture(
    folder: str | None,
    lights: str | None = None,
    encoding: str = "auto",
    hollow: bool = False,
    trust_lights: bool = False,
) -> Capture:
    """A folder's capture, or a built-in one. Lights that it does not state come from the face.

    Unless you `trust_lights`, those that cannot be the photographs' are refused, with the
    convention that would fit.
    """
    if folder is None:
        if lights is not None:
            raise ValueError("lights are given, but no capture: give its folder too")
        return _built_in()
    capture = read_capture(as_path(folder), None if lights is None else as_path(lights), encoding)
    if capture.lights is None:
        try:
            capture.lights = lights_from_face(capture.images)
        except NoFaceError:
            raise ValueError(
                f"the lights of {capture.name} are unknown: it has no lights.csv or .lp file, no "
                "mirror ball's folder named chrome, and no face. See docs/capture.md"
            ) from None
        capture.notes.append("Lights: from the face itself")
    elif not trust_lights:
        fit = Scene(capture.images, capture.lights, capture.mask).fit
        if fault := why_not_these_lights(fit, hollow, capture.files):
            source = next(note for note in capture.notes if note.startswith("Lights:"))
            raise ValueError(
                f"{capture.name} (lights{source.removeprefix('Lights:')}): {fault}. "
                "If you know that the lights are right, set trust_lights to True"
            )
    return capture


def _built_in() -> Capture:
    """A slightly glossy head before a black backdrop, under two rings of lamps."""
    placement = Placement(np.eye(3), 11.0, np.array([140.0, 135, 0]))
    head = see(head_model().vertices(random_weights(1)), placement, (340, 280))
    lights = from_polar([20] * 4 + [45] * 8, [*range(45, 360, 90), *range(0, 360, 45)])
    shading = render(Surface(head.raster.mask, head.normals, head.height), lights)[..., None]
    halfways = np.tensordot(unit(lights + FRONTAL), head.normals, (1, 2))[..., None]
    gloss = 0.1 * halfways.clip(0.5) ** 40
    images = shading * (0.9 * to_linear(head.colours(skin(1))) + gloss)
    images += np.random.default_rng(0).normal(0, 0.002, images.shape)
    files = [f"lamp {number}" for number in range(1, len(lights) + 1)]
    notes = ["A built-in person. Set `capture` to a folder of your own."]
    return Capture("synthetic", files, list(images.clip(0, 1).astype("f")), lights, None, notes)
