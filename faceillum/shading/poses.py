"""How a head is turned, and where it stands in a picture (notebook 08)."""

import math
from typing import NamedTuple

import numpy as np

_FLIP_Y = np.array([1, -1, 1])  # rows run down, and y points up


class Pose(NamedTuple):
    """How a head is turned, with the signs and the order of rotations of AFLW2000.

    Parameters
    ----------
    yaw : float
        Degrees. Positive is the nose toward the image's left.
    pitch : float
        Degrees. Positive is up.
    roll : float
        Degrees. Positive is clockwise.

    Attributes
    ----------
    rotation : (3, 3) array
        Takes the head's own frame to the camera's. `Pose.from_rotation` is the inverse.

    References
    ----------
    .. [1] Zhu, Lei, Liu, Shi and Li, "Face Alignment Across Large Poses", CVPR 2016.

    Examples
    --------
    >>> import faceillum as fi
    >>> (fi.Pose(yaw=30).rotation @ [0, 0, 1]).round(2)  # where the nose points
    array([-0.5 ,  0.  ,  0.87])
    """

    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0

    @property
    def rotation(self) -> np.ndarray:
        """Rx(-pitch) Ry(-yaw) Rz(-roll), which takes the head's own frame to the camera's."""
        (cy, cp, cr), (sy, sp, sr) = np.cos(np.radians(self)), np.sin(np.radians(self))
        nod = np.array([[1, 0, 0], [0, cp, sp], [0, -sp, cp]])
        turn = np.array([[cy, 0, -sy], [0, 1, 0], [sy, 0, cy]])
        tilt = np.array([[cr, sr, 0], [-sr, cr, 0], [0, 0, 1]])
        return nod @ turn @ tilt

    @classmethod
    def from_rotation(cls, rotation: np.ndarray) -> "Pose":
        yaw = math.atan2(-rotation[0, 2], math.hypot(rotation[0, 0], rotation[0, 1]))
        pitch = math.atan2(rotation[1, 2], rotation[2, 2])
        roll = math.atan2(rotation[0, 1], rotation[0, 0])
        return cls(math.degrees(yaw), math.degrees(pitch), math.degrees(roll))


class Placement(NamedTuple):
    """A distant camera's view of a head: from its centimetres to (column, row, height)."""

    rotation: np.ndarray
    scale: float  # pixels to a centimetre
    origin: np.ndarray  # where the point between the eyes lands

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        matrix = self.scale * self.rotation.T * _FLIP_Y
        return points @ matrix.astype(points.dtype) + self.origin.astype(points.dtype)

    def to_head(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels - self.origin) * _FLIP_Y @ self.rotation / self.scale
