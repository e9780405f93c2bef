"""Coloured light from many directions, and the shading that it gives a surface (notebook 09).

    warm, cool = Lamp(direction(50, 20), (1, 0.8, 0.6)), Lamp(direction(-70, 0), (0.2, 0.3, 0.5))
    image = illuminate(surface, as_lighting([warm, cool]), sheen=0.1)

Colours are linear RGB. A white lamp of strength 1 gives the shading 1 where a surface faces it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import require_within, samples
from ..core.colour import to_linear, to_srgb
from ..core.compiled import compiled
from ..core.directions import FRONTAL, as_lights, direction, sphere, unit
from ..core.warps import resize
from .gloss import ggx
from .rendering import render
from .surfaces import Surface

LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)  # the brightness of linear RGB
_MOST_LAMPS, STRONGEST = 5000, 20
_RAYS = 24  # for the softest light; they are shared among its lamps by their strengths
_RAYS_AT_ONCE = 64
_PROBE_LAMPS, _PROBE_SHAPE = 48, (48, 96)
_ROUGHNESS, _REFLECTANCE = 0.3, 0.028  # of skin, in the GGX model of gloss
_GRAZING = 0.35  # gloss grows toward the outline, until the normal's z falls to this
_GOLDEN_TURN = math.pi * (3 - math.sqrt(5))
_ggx = compiled(fastmath=True)(ggx)


class Lamp(NamedTuple):
    """A distant, coloured lamp, for `relight`.

    Parameters
    ----------
    light : (3,) array
        A vector toward the lamp, as from `direction`. Its length is the lamp's strength.
    colour : (3,) array
        Linear red, green and blue, about 0 to 1.

    Examples
    --------
    >>> import faceillum as fi
    >>> fi.Lamp(2 * fi.direction(45, 20), (1, 0.7, 0.4)).colour
    (1, 0.7, 0.4)
    """

    light: ArrayLike
    colour: ArrayLike = (1.0, 1.0, 1.0)


@dataclass(frozen=True, eq=False)
class Lighting:
    """All the light on a head: distant lamps, and a diffuse fill.

    Parameters
    ----------
    directions : (K, 3) array
        Vectors toward the lamps.
    colours : (K, 3) array
        Each lamp's linear RGB, times its strength.
    fill : (3,) array
        The linear RGB of the light that comes evenly from all round.
    softness : float
        Each lamp's radius, in degrees.

    References
    ----------
    .. [1] Debevec and others, "Acquiring the Reflectance Field of a Human Face", SIGGRAPH 2000.

    Examples
    --------
    >>> import faceillum as fi
    >>> sunset = fi.Lighting([fi.direction(70, 10)], [[1, 0.6, 0.3]], [0.1, 0.1, 0.2], softness=2)
    >>> sunset.ball(64).shape
    (64, 64, 3)
    """

    directions: np.ndarray
    colours: np.ndarray
    fill: np.ndarray
    softness: float

    def __post_init__(self) -> None:
        directions = unit(self.directions)
        colours, fill = np.asarray(self.colours, float), np.asarray(self.fill, float)
        if directions.ndim != 2 or colours.shape != directions.shape or fill.shape != (3,):
            raise ValueError("a Lighting has directions (K, 3), colours (K, 3) and a fill (3,)")
        if not 0 < len(directions) <= _MOST_LAMPS:
            raise ValueError(f"give 1 to {_MOST_LAMPS} lamps, not {len(directions)}")
        values = np.vstack([colours, fill])
        if not (values.min() >= 0 and 0 < values.max() <= STRONGEST):
            raise ValueError(
                f"a light's strength, which is its vector's length, is about 1: not negative, and "
                f"{STRONGEST} at most. direction(azimuth, elevation) makes a vector from degrees"
            )
        require_within("softness", self.softness, 0, 90)
        for name, checked in {"directions": directions, "colours": colours, "fill": fill}.items():
            object.__setattr__(self, name, checked)

    @classmethod
    def from_probe(cls, probe: ArrayLike) -> Self:
        """An equirectangular picture (H, 2H, 3) of the surroundings, gathered into lamps.

        Its middle lights the face from the camera. Floats are linear, and integers sRGB. The
        exposure is set for the brightest side of a face, so the probe's own scale does not matter.
        """
        pixels = samples(probe)
        if pixels.shape[1] != 2 * len(pixels):
            raise ValueError(f"a light probe is twice as wide as it is high, not {pixels.shape}")
        linear = pixels.astype(float) if pixels.dtype.kind == "f" else to_linear(pixels)
        toward = probe_directions(_PROBE_SHAPE[0]).reshape(-1, 3)
        area = np.sqrt(1 - toward[:, 1:2] ** 2)
        power = resize(linear, _PROBE_SHAPE).reshape(len(toward), -1) * area * np.ones(3)
        cells = sphere(_PROBE_LAMPS)
        member = (toward @ cells.T).argmax(1) == np.arange(len(cells))[:, None]
        colours, middles = member @ power, member @ (toward * (power @ LUMA)[:, None])
        lit = colours.any(1)
        if not lit.any():
            raise ValueError("the light probe is all black")
        lighting = cls(middles[lit], colours[lit] / colours.max(), np.zeros(3), 0.0)
        return lighting.scaled(1 / lighting.strength)

    @property
    def strength(self) -> float:
        """The brightest shading on the front of a ball, or a quarter of that on its back."""
        normals = sphere(_PROBE_LAMPS)
        facing = np.maximum(normals @ self.directions.T, 0) @ self.colours @ LUMA
        return float(max(facing[normals[:, 2] > 0.5].max(), facing.max() / 4) + self.fill @ LUMA)

    def scaled(self, gains: ArrayLike) -> Self:
        """Times one gain, or one for each lamp. The fill follows the strongest lamp."""
        each = np.broadcast_to(gains, len(self.colours))
        colours, fill = each[:, None] * self.colours, each[self.colours.max(1).argmax()] * self.fill
        return replace(self, colours=colours.clip(0, STRONGEST), fill=fill.clip(0, STRONGEST))

    def rays(self) -> tuple[np.ndarray, np.ndarray]:
        """Directions and colours of point lamps, spread over each soft lamp's disc."""
        strengths = self.colours @ LUMA
        if not self.softness or not strengths.any():
            return self.directions, self.colours
        budget = min(_RAYS, 4 + 0.6 * self.softness)
        counts = np.ceil(budget * strengths / strengths.sum()).astype(int)
        lamp = np.repeat(np.arange(len(counts)), counts)
        place = np.arange(len(lamp)) - (np.cumsum(counts) - counts)[lamp]
        away = math.radians(self.softness) * np.sqrt(place / np.maximum(counts[lamp] - 0.5, 1))
        axis = self.directions[lamp]
        side = unit(np.cross(np.where(abs(axis[:, 1:2]) < 0.99, [0, 1, 0], FRONTAL), axis))
        turn = _GOLDEN_TURN * place[:, None]
        outward = np.cos(turn) * side + np.sin(turn) * np.cross(axis, side)
        directions = np.cos(away)[:, None] * axis + np.sin(away)[:, None] * outward
        return directions, self.colours[lamp] / counts[lamp, None]

    def ball(self, size: int = 96) -> np.ndarray:
        """An sRGB picture of a matte ball in this light, on white."""
        y, x = np.mgrid[1 : -1 : size * 1j, -1 : 1 : size * 1j]
        normals = np.dstack([x, y, np.sqrt(np.maximum(1 - x**2 - y**2, 0))])
        directions, colours = self.rays()
        shading = np.maximum(normals @ directions.T, 0) @ colours + self.fill
        inside = np.clip((1 - np.hypot(x, y)) * size / 2, 0, 1)[..., None]
        return to_srgb(1 + inside * (0.8 * shading - 1))


class Lamps(Lighting):
    """Lamps that were given one by one, so that each has a strength of its own."""


Light = ArrayLike | Lamp | Sequence[Lamp] | Lighting


def probe_directions(rows: int) -> np.ndarray:
    """The direction (rows, 2 * rows, 3) of each pixel of a light probe."""
    azimuths = 180 - 180 * (np.arange(2 * rows) + 0.5) / rows
    elevations = 90 - 180 * (np.arange(rows) + 0.5) / rows
    return direction(azimuths, elevations[:, None])


def as_lighting(light: Light, ambient: float = 0.15, softness: float = 10) -> Lighting:
    """Vectors or `Lamp`s with this fill and softness; a probe or a `Lighting` has its own.

    The fill is relative to the strongest lamp, and shares the exposure with the lamps, so that a
    surface that faces a lamp of strength 1 always has the shading 1.
    """
    ambient = require_within("ambient", ambient, 0, 100)
    softness = require_within("softness", softness, 0, 90)
    if isinstance(light, Lighting):
        return light
    given = [light] if isinstance(light, Lamp) else light
    if isinstance(given, list | tuple) and any(isinstance(one, Lamp) for one in given):
        lamps = [one if isinstance(one, Lamp) else Lamp(one) for one in given]
        vectors = np.array([as_lights(lamp.light) for lamp in lamps])
        colours = np.array([_as_colour(lamp.colour) for lamp in lamps])
    else:
        values = np.asarray(given)
        if values.dtype.kind not in "uif":
            raise ValueError(
                "the light must be a direction(), Lamps, a probe from read_probe() or a Portrait"
            )
        if values.ndim == 3 or (values.ndim == 2 and values.shape[1] > 3):
            return Lighting.from_probe(values)
        vectors, colours = np.atleast_2d(as_lights(values)), np.ones(3)
    if vectors.ndim != 2 or not len(vectors):
        raise ValueError("give one or more lamps, each with one vector (x, y, z)")
    colours = colours * np.linalg.norm(vectors, axis=1, keepdims=True) / (1 + ambient)
    return Lamps(vectors, colours, np.full(3, ambient * colours.max()), softness)


def _as_colour(colour: ArrayLike) -> np.ndarray:
    values = np.asarray(colour)
    usable = values.dtype.kind in "uif" and values.shape == (3,)
    if not (usable and values.min() >= 0 and values.max() <= STRONGEST):
        raise ValueError(f"a lamp's colour is (red, green, blue), about 0 to 1, not {colour!r}")
    return values.astype(float)


def illuminate(surface: Surface, lighting: Lighting, sheen: ArrayLike = 0) -> np.ndarray:
    """The lamps' image (H, W, 3), with soft cast shadows, and without the fill.

    `sheen` is the RGB that a unit lamp adds in the middle of its highlight.
    """
    directions, colours = lighting.rays()
    normals = np.reshape(cv2.split(surface.normals), (3, -1))
    total = np.zeros_like(normals)
    for start in range(0, len(directions), _RAYS_AT_ONCE):
        some = slice(start, start + _RAYS_AT_ONCE)
        images = render(surface, directions[some]).reshape(-1, normals.shape[1])
        total += colours[some].T.astype(np.float32) @ images
        shine = highlights(normals, directions[some], images)
        total += (colours[some] * sheen).T.astype(np.float32) @ shine
    return cv2.merge(list(total.reshape(3, *surface.height.shape)))


def highlights(normals: np.ndarray, lights: np.ndarray, images: np.ndarray) -> np.ndarray:
    """The shine (K, P) of unit lights on normals (3, P), where their matte images are not black."""
    halfway = unit(lights + 1.0001 * FRONTAL).astype(np.float32)
    fresnel = 1 + (1 / _REFLECTANCE - 1) * (1 - halfway[:, 2]) ** 5  # Schlick's, over head-on
    return _lobes(halfway @ normals, images, fresnel, 1 / np.maximum(normals[2], _GRAZING))


@compiled(fastmath=True)
def _lobes(
    cosines: np.ndarray, images: np.ndarray, of_light: np.ndarray, of_pixel: np.ndarray
) -> np.ndarray:
    for k in range(len(cosines)):
        for p in range(cosines.shape[1]):
            lit = min(np.float32(3) * images[k, p], np.float32(1))
            cosines[k, p] = lit * of_light[k] * of_pixel[p] * _ggx(cosines[k, p], _ROUGHNESS)
    return cosines
