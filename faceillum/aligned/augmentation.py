"""Training examples made from a few photographs: other poses, cameras, glasses and beards."""

import cv2
import numpy as np

from ..core.crop import FACE_SHAPE
from ..core.filters import blur
from ..core.warps import resize, sample


def smooth_noise(shape: tuple[int, ...], cells: int, random: np.random.Generator) -> np.ndarray:
    """Standard normal values on a grid of `cells` a side, enlarged smoothly."""
    coarse = random.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def log_uniform(low: float, high: float, random: np.random.Generator) -> float:
    return low * (high / low) ** random.random()


def disguise(face: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """An aligned face of any size that may gain glasses, a beard or a fringe."""
    scale = len(face) / FACE_SHAPE[0]
    y, x = np.ogrid[: face.shape[0], : face.shape[1]]
    y, x = y / scale, np.abs(x + 0.5 - face.shape[1] / 2) / scale  # in the crop, from its middle
    shade = np.ones_like(face)
    if random.random() < 0.25:
        width, middle, height = random.uniform([32, 45, 20], [42, 58, 32])
        lens = np.hypot((x - 49) / width, (y - middle) / height)
        rim = np.exp(-(((lens - 1) / random.uniform(0.07, 0.14)) ** 2))
        shade *= 1 + random.uniform(-0.9, 0.5) * rim
        shade *= np.where(lens < 1, random.uniform(0.7, 1.1), 1)
    if random.random() < 0.2:
        beard_line = random.uniform(115, 150) - random.uniform(0, 0.5) * x
        shade *= 1 - random.uniform(0.3, 0.8) * np.clip((y - beard_line) / 15, 0, 1)
    if random.random() < 0.2:
        hairline = random.uniform(5, 30) + (x / 22) ** 2.5
        shade *= 1 - random.uniform(0.4, 0.9) * np.clip((hairline - y) / 8, 0, 1)
    return face * shade


def expose(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Linear light as a sensor records it: sometimes burnt out, with a little flare and noise."""
    brightest = float(image[::3, ::3].max()) + 1e-9
    exposed = np.minimum(image * (random.lognormal(-0.1, 0.35) / brightest), 1)
    exposed += random.uniform(0, 0.025) * random.random()
    noise = random.uniform(0, 0.004) * random.standard_normal(image.shape, np.float32)
    return np.maximum(blur(exposed, random.uniform(0.3, 0.7)) + noise, 0)


def other_camera(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The image with another tone curve, focus and noise."""
    toned = (np.maximum(image, 0) / (float(image.max()) + 1e-9)) ** log_uniform(0.43, 1.35, random)
    noise = random.uniform(0, 0.01) * random.standard_normal(image.shape, np.float32)
    return np.maximum(blur(toned, random.uniform(0.2, 0.9)) + noise, 0)


def coarsen(image: np.ndarray, rows: int, noise: float, random: np.random.Generator) -> np.ndarray:
    """The image as a sensor with fewer rows and this much noise sees it, at its own size."""
    small = resize(image, (rows, round(rows * image.shape[1] / len(image))))
    small = small + noise * random.standard_normal(small.shape, np.float32)
    return np.maximum(cv2.resize(small, image.shape[::-1], interpolation=cv2.INTER_CUBIC), 0)


def sphere_shares(lights: np.ndarray) -> np.ndarray:
    """Weights that sum to one, by the part of the sphere that is near each light."""
    weights = 1 / np.exp(12 * (lights @ lights.T - 1)).sum(1)
    return weights / weights.sum()


def room_light(images: np.ndarray, lights: np.ndarray) -> np.ndarray:
    """One person under light from all round: the sum of their photographs under many lights."""
    return np.tensordot(sphere_shares(lights).astype(np.float32), images, 1)


def nudge(
    face: np.ndarray, relief: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The face nodded, reshaped and reframed a little, and the rotation that its light undergoes.

    `relief` is the height above the plane of the eyes and the mouth, which a crop keeps in place.
    """
    pitch, yaw, roll = random.normal(0, [7, 3, 1.5])
    places = reframed(face.shape, roll, random)
    for axis, angle in enumerate(np.radians([yaw, pitch]).tolist()):
        places[..., axis] += len(face) / 64 * smooth_noise(face.shape, 4, random) - angle * relief
    return sample(face, places), cv2.Rodrigues(np.radians([pitch, yaw, roll]))[0]


def reframed(shape: tuple[int, ...], roll: float, random: np.random.Generator) -> np.ndarray:
    """Places (H, W, 2) that turn an image by `roll` degrees, and zoom and shift it a little."""
    rows, columns = shape
    middle = (columns / 2 - 0.5, rows / 2 - 0.5)
    frame = cv2.getRotationMatrix2D(middle, -roll, random.lognormal(0, 0.025))
    frame[:, 2] += random.normal(0, rows / 96, 2)
    down, across = np.indices(shape, np.float32)
    return cv2.transform(cv2.merge([across, down]), frame)
