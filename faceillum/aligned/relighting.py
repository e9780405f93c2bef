"""Relighting an aligned face by the ratio of two average faces (notebook 09).

The average of many people under one light holds what a renderer leaves out: gloss, and light that
bounces and scatters. It is warped onto the person, and their photograph is multiplied by the
average under the new light, over the average under a frontal one.
"""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from ..core.arrays import to_gray
from ..core.crop import FACE_SHAPE, PIXELS
from ..core.directions import FRONTAL, angle_between, yale_lights
from ..core.filters import blur, local_contrast
from ..core.warps import resize, sample
from ..shading.heads import mannequin
from ..shading.lighting import LUMA, Lighting
from ..shading.rendering import render_sums
from ..shading.surfaces import Surface
from .compensation import compensate_aligned
from .illuminant import DIFFUSE_BELOW, LightEstimator
from .learned import Coefficients, shipped

STORED_SHAPE = (96, 84)
LIGHTS = yale_lights()
MIRRORED = np.argmax(LIGHTS * [-1, 1, 1] @ LIGHTS.T, axis=1)  # each light's opposite number
ONE_SIDE = np.arange(len(LIGHTS)) <= MIRRORED
_FLOW_BLUR = 8  # pixels: a finer flow follows noise and hair
_NOISE = 0.05  # of the face's mean brightness: darker pixels say little about the person
_OBLIQUE = (15, 25)  # degrees from the camera, over which compensating takes over
_OWN_SOFTNESS = 10  # degrees: averaging blurs shadows about as a lamp of this radius does
_BOUNCE = 0.1  # stands for the light in a render's shadows, when two renders are compared


def correspondence(face: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each pixel of a face, its place (x, y) in another face under the same light."""

    def edges(image: np.ndarray) -> np.ndarray:
        contrast = local_contrast(blur(image / image.mean(), 1) + 0.1, 8)
        return np.clip(128 + 200 * (contrast - 1), 0, 255).astype(np.uint8)

    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    return PIXELS + blur(flow.calc(edges(face), edges(other), None), _FLOW_BLUR)


class Relighter:
    """The average face under each of Yale B's 64 lights, (64, 96, 84): by default the shipped one.

    `notebooks/training/fit_relighting.py` makes it.
    """

    def __init__(self, averages: np.ndarray | None = None) -> None:
        self.averages = _shipped_averages() if averages is None else averages

    def average(self, lighting: Lighting) -> np.ndarray:
        """The average face (96, 84, 3) under any lighting, as bright as 1 under a frontal lamp.

        Each lamp takes the nearest measured lights. The mannequin corrects for the difference.
        """
        softness = max(lighting.softness - _OWN_SOFTNESS, 0)
        directions, colours = replace(lighting, softness=softness).rays()
        nearness = (angle_between(directions[:, None], LIGHTS) + 1) ** -4.0
        mix = colours.T @ (nearness / nearness.sum(1, keepdims=True))
        head, bounce = _mannequin(), _BOUNCE * colours.sum(0) + 1e-9
        wanted = np.moveaxis(render_sums(head, directions, colours.T), 0, -1)
        measured = np.moveaxis(render_sums(head, LIGHTS, mix), 0, -1)
        correction = (blur(wanted, 2.5) + bounce) / (blur(measured, 2.5) + bounce)
        lamps = np.tensordot(self.averages, mix, (0, 1)) * correction
        diffuse = self.averages[LIGHTS[:, 2] > 0].mean(0)
        return (lamps + lighting.fill * diffuse[..., None] / diffuse.mean()).astype(np.float32)

    def relight(self, face: np.ndarray, lightings: list[Lighting]) -> np.ndarray:
        """An aligned float face, grey or RGB, under each lighting: (N, *face.shape), in 0..1."""
        return np.array(list(self.each(face, lightings)))

    def each(self, face: np.ndarray, lightings: Iterable[Lighting]) -> Iterator[np.ndarray]:
        """The same, one at a time.

        A side-lit face is first compensated, so its shadows' detail is inferred.
        """
        light, share = LightEstimator().estimate(resize(to_gray(face), FACE_SHAPE))
        need = np.interp(angle_between(light, FRONTAL), _OBLIQUE, [0, 1])
        frontal = compensate_aligned(face, float(need)) if need and share > DIFFUSE_BELOW else face

        grey, average = resize(to_gray(frontal), FACE_SHAPE), resize(self.averages[0], FACE_SHAPE)
        places = correspondence(grey, average)
        old = resize(sample(average, places), face.shape)
        own = (np.atleast_3d(frontal) + _NOISE * frontal.mean((0, 1))) / (old[..., None] + _NOISE)
        for lighting in lightings:
            new = resize(sample(resize(self.average(lighting), FACE_SHAPE), places), face.shape)
            relit = own * (new if face.ndim == 3 else (new @ LUMA)[..., None])
            yield np.reshape(relit / max(relit.max(), 1), face.shape)


@functools.cache
def _mannequin() -> Surface:
    return mannequin(STORED_SHAPE)


@functools.cache
def _shipped_averages() -> np.ndarray:
    return unpack(shipped("relighting.npz"))


def unpack(stored: Coefficients) -> np.ndarray:
    """All the averages, from the square roots of one side's."""
    averages = np.empty((len(LIGHTS), *STORED_SHAPE), np.float32)
    averages[ONE_SIDE] = (stored["roots"] * stored["step"]) ** 2
    averages[~ONE_SIDE] = averages[MIRRORED[~ONE_SIDE], :, ::-1]
    return averages
