"""Finding the largest face in a photograph with OpenCV's cascades."""

import contextlib
import queue
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ..core.arrays import to_gray
from ..core.filters import as_bytes, blur
from ..core.warps import resize

# The photograph is searched at these sizes (geometric mean of its sides), so large faces come first.
_THOROUGH = 128
_SEARCH_SIDES = (55, 80, 100, _THOROUGH, 320, 800)
_MARGIN = 0.12  # added around the frame, for faces that fill it
_LARGEST_WHEN_FINE = 110  # pixels: larger faces belong to the level before
_FRONTAL, _PROFILE = "frontalface_alt2", "profileface"
_idle: dict[str, queue.SimpleQueue] = {_FRONTAL: queue.SimpleQueue(), _PROFILE: queue.SimpleQueue()}


class NoFaceError(ValueError):
    def __init__(self, message: str = "") -> None:
        super().__init__(
            message
            or "no face found; give the eye positions with eyes=, or aligned=True for a cropped face"
        )


class Box(NamedTuple):
    """A square around a face, in the photograph's pixels, turned anticlockwise by `roll` degrees."""

    x: float
    y: float
    size: float
    roll: float = 0.0
    profile: bool = False  # found only by the detector of heads seen from the side

    def frame(self, side: float, shape: tuple[int, int]) -> np.ndarray:
        """The 2 x 3 map from the photograph to an image of `shape` in whose middle the box is `side` wide."""
        matrix = cv2.getRotationMatrix2D((self.x, self.y), -self.roll, side / self.size)
        matrix[:, 2] += (shape[1] - 1) / 2 - self.x, (shape[0] - 1) / 2 - self.y
        return matrix


def leans_left(photo: np.ndarray) -> bool:
    """True for one of a photograph and its mirror image. Working on that one makes a method symmetric."""
    rows = photo[:: max(1, len(photo) // 32)]
    half = photo.shape[1] // 2
    return bool(np.sum(rows[:, :half].astype(float) - rows[:, ::-1][:, :half]) >= 0)


@contextlib.contextmanager
def _cascade(name: str) -> Iterator[cv2.CascadeClassifier]:
    """Borrow a cascade: loading one is slow, and two threads cannot share it."""
    try:
        cascade = _idle[name].get_nowait()
    except queue.Empty:
        # Wheels keep the files beside the module, and conda in the environment's shared folder.
        places = [
            (Path(cv2.__file__).parent, "data"),
            (Path(sys.prefix), "share/opencv*/haarcascades"),
            (Path(sys.prefix), "Library/etc/haarcascades"),
        ]
        files = [
            file
            for root, folder in places
            for file in root.glob(f"{folder}/haarcascade_{name}.xml")
        ]
        if not files:
            raise FileNotFoundError(
                "OpenCV's cascades are missing: install opencv-contrib-python-headless"
            ) from None
        cascade = cv2.CascadeClassifier(str(files[0]))
    yield cascade
    _idle[name].put(cascade)


def _search(
    image: np.ndarray, name: str, largest: int, step: float, votes: int, roll: float = 0
) -> list[Box]:
    turn = cv2.getRotationMatrix2D((image.shape[1] / 2, image.shape[0] / 2), -roll, 1)
    if roll:
        image = cv2.warpAffine(image, turn, image.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    smallest = (
        20 if image.size < 64**2 else 24
    )  # the smallest windows are the most costly, and the least sure
    with _cascade(name) as cascade:
        found = cascade.detectMultiScale(
            image, step, votes, minSize=(smallest, smallest), maxSize=(largest, largest)
        )
    back = cv2.invertAffineTransform(turn)
    centres = [
        (back @ (x + (side - 1) / 2, y + (side - 1) / 2, 1), side) for x, y, side, _ in found
    ]
    return [Box(x, y, float(side), roll, name == _PROFILE) for (x, y), side in centres]


def _attempts(gray: np.ndarray, side: int) -> Iterator[list[Box]]:
    """Upright faces first; then in profile, with the shadows lifted, and tilted. Finer searches try less."""
    fine = side > _THOROUGH
    largest, votes = (_LARGEST_WHEN_FINE, 3) if fine else (max(gray.shape), 2)
    plain = as_bytes(gray)
    yield _search(plain, _FRONTAL, largest, 1.15, votes)
    if side < _THOROUGH or side == _SEARCH_SIDES[-1]:
        return
    mirrored = _search(cv2.flip(plain, 1), _PROFILE, largest, 1.15, 3)
    yield _search(plain, _PROFILE, largest, 1.15, 3) + [
        box._replace(x=plain.shape[1] - 1 - box.x) for box in mirrored
    ]
    gray = np.maximum(gray, 0)
    softened = as_bytes(np.sqrt(gray))
    lifted = as_bytes(np.minimum(gray / (blur(gray, 4) + 0.02 * gray.mean() + 1e-30), 1.2))
    for image in (softened, lifted):
        yield _search(image, _FRONTAL, largest, 1.15 if fine else 1.06, votes)
    for roll in (14, 28):
        for image in [softened] if fine else [softened, lifted]:
            yield [
                box
                for sign in (-1, 1)
                for box in _search(image, _FRONTAL, largest, 1.12, votes, sign * roll)
            ]


def find_face(photo: np.ndarray) -> Box:
    """The largest face of a checked photograph."""
    side = (photo.shape[0] * photo.shape[1]) ** 0.5
    for target in _SEARCH_SIDES:
        if target > max(4 * side, _THOROUGH):
            break
        shape = np.maximum(np.round(np.array(photo.shape[:2]) * target / side), 1).astype(int)
        stride = max(
            1, int(side / target / 4)
        )  # skipping pixels first keeps huge photographs quick
        gray = to_gray(resize(photo[::stride, ::stride], tuple(shape)))
        margin = int(_MARGIN * shape.min()) if target == _THOROUGH else 0
        gray = cv2.copyMakeBorder(gray, *[margin] * 4, cv2.BORDER_REPLICATE)
        scale_y, scale_x = np.array(photo.shape[:2]) / shape
        if boxes := next(filter(None, _attempts(gray, target)), None):
            box = max(boxes, key=lambda box: box.size)
            x, y = (box.x - margin + 0.5) * scale_x - 0.5, (box.y - margin + 0.5) * scale_y - 0.5
            return box._replace(x=x, y=y, size=box.size * scale_x)
    raise NoFaceError
