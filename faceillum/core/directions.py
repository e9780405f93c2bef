"""Light directions: x to the image's right, y up, z to the camera; angles in degrees."""

import itertools

import numpy as np
from numpy.typing import ArrayLike

FRONTAL = np.array([0.0, 0.0, 1.0])

# Yale B's flashes as azimuth: elevations. The rig is symmetric in azimuth.
_YALE_RIG = {
    0: (0, 20, 45, 90, -20, -35),
    5: (10, -10),
    10: (0, -20),
    15: (20,),
    20: (10, -10, -40),
    25: (0,),
    35: (15, 40, 65, -20),
    50: (0, -40),
    60: (20, -20),
    70: (0, 45, -35),
    85: (20, -20),
    95: (0,),
    110: (15, 40, 65, -20),
    120: (0,),
    130: (20,),
}
# Degrees from the camera axis. The paper's nominal 25 and 50 would misfile some of Yale's lights.
_SUBSET_LIMITS = (12, 30, 55, 80)
_FLAT = 0.008  # the sine of half a degree
_GOLDEN_ANGLE = 180 * (3 - 5**0.5)


def direction(azimuth: ArrayLike, elevation: ArrayLike) -> np.ndarray:
    """Unit vectors toward lights: x to the image's right, y up, and z to the camera.

    Parameters
    ----------
    azimuth : float or array
        Degrees around the vertical. Positive is light from the image's left, as in Yale B.
    elevation : float or array
        Degrees above the horizontal. It broadcasts with `azimuth`.

    Returns
    -------
    lights : (..., 3) array
        Of length one. Scale a vector to make its lamp stronger or weaker.

    References
    ----------
    .. [1] Georghiades, Belhumeur and Kriegman, "From Few to Many", PAMI 2001.

    Examples
    --------
    >>> import faceillum as fi
    >>> fi.direction(30, 0).round(2)
    array([-0.5 ,  0.  ,  0.87])
    >>> fi.direction([-60, 0, 60], 20).shape
    (3, 3)
    """
    across, up = _radians(azimuth, elevation)
    x = -np.sin(across) * np.cos(up)
    z = np.cos(across) * np.cos(up)
    return np.stack([x, np.sin(up), z], axis=-1)


def _radians(*degrees: ArrayLike) -> tuple[np.ndarray, ...]:
    values = [np.radians(np.asarray(one, dtype=float)) for one in degrees]
    if not all(np.isfinite(one).all() for one in values):
        raise ValueError("the angles hold NaN or infinite values")
    return np.broadcast_arrays(*values)


def angles(lights: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The azimuth and elevation of lights: the inverse of `direction`.

    Parameters
    ----------
    lights : (..., 3) array
        Vectors toward the lights, of any length but zero.

    Returns
    -------
    azimuth : (...) array
        Degrees, from -180 to 180. Positive is light from the image's left.
    elevation : (...) array
        Degrees, from -90 to 90. Positive is light from above.

    References
    ----------
    .. [1] Georghiades, Belhumeur and Kriegman, "From Few to Many", PAMI 2001.

    Examples
    --------
    >>> import faceillum as fi
    >>> azimuth, elevation = fi.angles([-1, 0, 1])
    >>> print(f"{azimuth:.0f} {elevation:.0f}")
    45 0
    """
    x, y, z = np.moveaxis(unit(lights), -1, 0)
    azimuth = np.degrees(np.arctan2(-x, z)) + 0.0  # adding zero turns -0.0 into 0.0
    return azimuth, np.degrees(np.arctan2(y, np.hypot(x, z)))


def as_lights(lights: ArrayLike) -> np.ndarray:
    """Lights as a checked float64 array (..., 3)."""
    vectors = np.asarray(lights, dtype=float)
    if vectors.shape[-1:] != (3,):
        raise ValueError(
            f"lights must be vectors (x, y, z), not shape {vectors.shape}; see direction()"
        )
    if not np.isfinite(vectors).all():
        raise ValueError("the lights hold NaN or infinite values")
    return vectors


def unit(lights: ArrayLike) -> np.ndarray:
    """Lights scaled to length one."""
    vectors = as_lights(lights)
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    if not lengths.all():
        raise ValueError("a light of length zero has no direction")
    return vectors / lengths


def angle_between(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Degrees between two directions, or between arrays of them that broadcast."""
    cosines = np.sum(unit(first) * unit(second), axis=-1)
    return np.degrees(np.arccos(np.clip(cosines, -1, 1)))


def in_front(lights: ArrayLike) -> np.ndarray:
    """Mask of the lights that are at most 90 degrees from the camera, give or take rounding."""
    return unit(lights)[..., 2] > -1e-6


def coplanar(lights: np.ndarray) -> bool:
    """Whether lights (K, 3) lie within about half a degree of one plane through the face."""
    if len(lights) < 3:
        return True
    thinnest = np.linalg.svd(unit(lights), compute_uv=False)[2]
    return thinnest / len(lights) ** 0.5 < _FLAT


def from_polar(off_axis: ArrayLike, around: ArrayLike) -> np.ndarray:
    """Lights from Ho, Lee and Kriegman's angles: off the camera axis, and around it from +x."""
    away, turn = _radians(off_axis, around)
    x = np.sin(away) * np.cos(turn)
    y = np.sin(away) * np.sin(turn)
    return np.stack([x, y, np.cos(away)], axis=-1)


def to_polar(lights: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `from_polar`."""
    x, y, _ = np.moveaxis(unit(lights), -1, 0)
    return angle_between(lights, FRONTAL), np.degrees(np.arctan2(y, x))


def sphere(count: int = 4098) -> np.ndarray:
    """Directions that each stand for the same area (a Fibonacci lattice), from front to back."""
    index = np.arange(count)
    z = 1 - (2 * index + 1) / count
    return from_polar(np.degrees(np.arccos(z)), index * _GOLDEN_ANGLE)


def hemisphere(count: int = 592) -> np.ndarray:
    """Evenly spread directions in front of the face."""
    return sphere(2 * count)[:count]


def yale_lights() -> np.ndarray:
    """The 64 directions of Yale B's rig, frontal first."""
    pairs: list[tuple[int, int]] = []
    for across, elevations in _YALE_RIG.items():
        pairs += itertools.product(sorted({across, -across}), elevations)
    return direction(*np.transpose(pairs))


def lighting_subsets(lights: ArrayLike) -> np.ndarray:
    """Yale B's subset, 1 to 5, by the angle to the camera axis."""
    return 1 + np.searchsorted(_SUBSET_LIMITS, angle_between(lights, FRONTAL) - 1e-6)
