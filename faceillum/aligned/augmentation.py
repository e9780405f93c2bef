"""Training examples synthesised from a few photographs: other poses, cameras, glasses and beards."""

import cv2
import numpy as np

from ..core.filters import blur


def smooth_noise(shape: tuple[int, ...], cells: int, random: np.random.Generator) -> np.ndarray:
    return cv2.resize(
        random.standard_normal((cells, cells), np.float32),
        shape[::-1],
        interpolation=cv2.INTER_CUBIC,
    )


def disguise(face: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """An aligned face of any size that may gain glasses, a beard or a fringe."""
    scale = len(face) / 192
    y, x = np.ogrid[: face.shape[0], : face.shape[1]]
    y, x = y / scale, np.abs(x + 0.5 - face.shape[1] / 2) / scale
    shade = np.ones_like(face)
    if random.random() < 0.25:
        rim = np.hypot(
            (x - 49) / random.uniform(32, 42), (y - random.uniform(45, 58)) / random.uniform(20, 32)
        )
        shade *= 1 + random.uniform(-0.9, 0.5) * np.exp(
            -(((rim - 1) / random.uniform(0.07, 0.14)) ** 2)
        )
        shade *= np.where(rim < 1, random.uniform(0.7, 1.1), 1)
    if random.random() < 0.2:
        shade *= 1 - random.uniform(0.3, 0.8) * np.clip(
            (y + random.uniform(0, 0.5) * x - random.uniform(115, 150)) / 15, 0, 1
        )
    if random.random() < 0.2:
        shade *= 1 - random.uniform(0.4, 0.9) * np.clip(
            (random.uniform(5, 30) + (x / 22) ** 2.5 - y) / 8, 0, 1
        )
    return face * shade


def other_camera(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The image with another tone curve, focus and noise."""
    toned = (np.maximum(image, 0) / max(float(image.max()), 1e-9)) ** np.float32(
        np.exp(random.uniform(-0.85, 0.3))
    )
    noise = random.uniform(0, 0.01) * random.standard_normal(image.shape, np.float32)
    return np.maximum(blur(toned, random.uniform(0.2, 0.9)) + noise, 0)


def room_light(
    images: np.ndarray, lights: np.ndarray, random: np.random.Generator | None = None
) -> np.ndarray:
    """One person under light from all round: their photographs, each weighted by the part of the sphere near it."""
    crowding = np.exp(12 * (lights @ lights.T - 1)).sum(1)
    weights = (1 if random is None else random.uniform(0.2, 1, len(lights))) / crowding
    return np.tensordot((weights / weights.sum()).astype(np.float32), images, 1)


def nudge(
    face: np.ndarray, relief: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The face nodded, reshaped and reframed a little, and the rotation (3 x 3) that its light undergoes.

    `relief` is the height above the plane of the eyes and the mouth, which an aligned crop keeps in place.
    """
    rows, columns = face.shape
    pitch, yaw, roll = random.normal(0, [7, 3, 1.5])
    frame = cv2.getRotationMatrix2D(
        (columns / 2 - 0.5, rows / 2 - 0.5), -roll, np.exp(random.normal(0, 0.025))
    )
    frame[:, 2] += random.normal(0, rows / 96, 2)
    down, across = np.arange(rows, dtype="f")[:, None], np.arange(columns, dtype="f")
    sources = [
        a * across
        + (b * down + c)
        - relief * float(np.radians(angle))
        + rows / 64 * smooth_noise(face.shape, 4, random)
        for (a, b, c), angle in zip(frame.tolist(), (yaw, pitch))
    ]
    moved = cv2.remap(face, *sources, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return moved, cv2.Rodrigues(np.radians([pitch, yaw, roll]))[0]


def surround(face: np.ndarray, margin: int, random: np.random.Generator) -> np.ndarray:
    """A crop continued into made-up surroundings, whose edge does not betray where the crop was."""
    wide = cv2.copyMakeBorder(face, *[margin] * 4, cv2.BORDER_REFLECT)
    outside = np.pad(np.zeros_like(face), margin, "linear_ramp", end_values=1)
    wide += np.minimum(4 * outside, 1) * (
        blur(cv2.copyMakeBorder(face, *[margin] * 4, cv2.BORDER_REPLICATE), 3) - wide
    )
    y, x = np.ogrid[: wide.shape[0], : wide.shape[1]]
    across = (
        (x / wide.shape[1] - random.normal(0.5, 0.03))
        * wide.shape[1]
        / face.shape[1]
        / random.uniform(0.55, 0.8)
    )
    down = (y / wide.shape[0] - 0.42) * wide.shape[0] / face.shape[0] / random.uniform(0.7, 0.95)
    beyond = np.clip((np.hypot(across, down) - 1) * 30, 0, 1).astype(np.float32)
    wall = face.mean() * np.exp(
        random.uniform(-1.5, 0.8) + 0.3 * smooth_noise(wide.shape, 8, random)
    )
    return wide + beyond * (wall - wide)
