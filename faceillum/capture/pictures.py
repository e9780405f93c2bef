"""Pictures of a capture and its surface: as photographed, relit and turned."""

import dataclasses
import os
import textwrap
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..core.arrays import to_float
from ..core.colour import to_srgb
from ..core.directions import unit
from ..core.warps import resize
from ..shading.meshes import to_mesh, white_of
from ..shading.poses import Pose
from ..shading.raster import rasterise
from ..shading.rendering import render
from ..shading.surfaces import Surface
from ..stereo.masks import bounds
from ..stereo.photographs import shape_within
from .reading import Capture

_SHOWN_PIXELS, _VIEW_SIDE = 120_000, 360
_TITLE_LETTERS = 18  # on a line above a picture


class Pictures:
    """A capture and its surface, cropped to the object and small enough to redraw at once."""

    def __init__(self, capture: Capture, surface: Surface) -> None:
        mask = np.ones(surface.height.shape, bool) if surface.mask is None else surface.mask
        box = bounds(mask)
        shape = shape_within(mask[box].shape, _SHOWN_PIXELS)
        colour = None if surface.color_albedo is None else surface.color_albedo[box]
        layers = surface.albedo[box], surface.normals[box], surface.height[box]
        self.surface = small = Surface(*layers, mask[box], colour).resized(shape)
        self.mask, self.files = np.asarray(small.mask), capture.files
        self.lights = np.asarray(capture.lights)
        self.directions, strengths = unit(self.lights), np.linalg.norm(self.lights, axis=1)
        photos = (to_float(resize(image[box], shape), 1) for image in capture.images)
        self.photos = [photo / float(one) for photo, one in zip(photos, strengths)]  # at strength 1
        self._albedo = small.albedo if small.color_albedo is None else small.color_albedo
        self._mesh = to_mesh(small.height, small.normals, self._albedo, self.mask)
        self._exposure = 0.8 / np.quantile(self._albedo[self.mask], 0.99)

    def maps(self) -> dict[str, np.ndarray]:
        """Pictures of the albedo, the normals and the height."""
        albedo, normals = self._shown(self._albedo), (self.surface.normals + 1) / 2
        normals *= self.mask[..., None]
        return {"albedo": albedo, "normals": normals, "height": self.surface.height}

    def photograph(self, index: int) -> np.ndarray:
        return self._shown(self.photos[index])

    def relit(self, light: np.ndarray) -> np.ndarray:
        """The object, matte, under a new lamp."""
        shading = render(dataclasses.replace(self.surface, albedo=self.mask), light)[0]
        return self._shown(np.atleast_3d(self._albedo) * shading[..., None])

    def turned(self, yaw: float, pitch: float = 0) -> np.ndarray:
        """The mesh, with its front turned by these degrees to the picture's left, and up."""
        vertices, triangles, normals, colours = self._mesh
        centred = vertices - (vertices.min(0) + vertices.max(0)) / 2
        reach = max(np.hypot(centred[:, 0], centred[:, 2]).max(), 1.1 * centred[:, 1].max())
        rotation = Pose(yaw, pitch, 0).rotation
        points = (centred @ rotation.T / reach * [1, -1, 1] + [1, 1, 0]) * (_VIEW_SIDE - 1) / 2
        headlight = 0.1 + 0.9 * np.maximum(normals @ rotation[2], 0)[:, None]
        view = rasterise(points, triangles, (_VIEW_SIDE,) * 2).interpolate(colours * headlight)
        return self._shown(white_of(self._albedo) * view)

    def titles(self, indices: Iterable[int]) -> list[str]:
        """The photographs' numbers and names, in lines that fit above their pictures."""
        stems = [Path(file).stem for file in self.files]
        if max(map(len, stems)) > _TITLE_LETTERS - 4:  # what all share tells nothing
            shared = os.path.commonprefix(stems).rstrip("0123456789")
            stems = ["…" * bool(shared) + stem.removeprefix(shared) for stem in stems]
        names = (f"{index}: {stems[index]}" for index in indices)
        return ["\n".join(textwrap.wrap(name, _TITLE_LETTERS)) for name in names]

    def _shown(self, linear: np.ndarray) -> np.ndarray:
        return to_srgb(self._exposure * np.atleast_3d(linear) * np.ones(3, np.float32))
