"""A folder of photographs of one object under moving light, made ready for photometric stereo."""

import io
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ImageCms

from ..core.arrays import as_photo, to_float, to_gray, white_level
from ..core.colour import to_linear, to_srgb
from ..core.directions import coplanar
from ..stereo.calibration import lights_from_sphere
from ..stereo.materials import learn
from ..stereo.palettes import Pixels
from ..stereo.photographs import CLIPPED, Photographs, as_mask, sample_of
from .capture_folders import Lamps, Layout, lamps_in_names, layout_of, read_lamps, subfolders
from .images import ImageFile, failures_named, open_image

MAX_CAPTURE_BYTES = 2**34  # of all the photographs, at 16 bits
_FOR_DISPLAY = ("JPEG", "MPO", "HEIF", "AVIF", "WEBP")
_FEWEST_TO_JUDGE = 6  # lights; fewer fit either encoding
_CLEARLY_BETTER = 0.85  # the ratio of misfits that overrules what a file's depth suggests
_TOP = 65535


@dataclass(eq=False)
class Capture:
    """Linear photographs, their lights (None if unknown), the mask, and how they were read."""

    name: str
    files: list[str]
    images: list[np.ndarray]
    lights: np.ndarray | None
    mask: np.ndarray | None
    notes: list[str]

    def __repr__(self) -> str:
        rows, columns = self.images[0].shape[:2]
        heading = f"{self.name}: {len(self.images)} photographs of {columns} x {rows} pixels"
        return "\n".join([heading, *(f"  {note}" for note in self.notes)])


def read_capture(
    folder: str | Path, lights: str | Path | None = None, encoding: str = "auto"
) -> Capture:
    """Read a capture in any layout of docs/capture.md. Integer files stay integers, to save memory.

    `lights` is a table or a mirror ball's folder, if the capture's own folder does not lead to one.
    `encoding` is "linear", "srgb", or "auto": what the files say, or else what fits them better.
    """
    if encoding not in ("auto", "linear", "srgb"):
        raise ValueError(f"encoding takes auto, linear or srgb, not '{encoding}'")
    notes: list[str] = []
    layout = _object_in(_existing(folder), notes)
    lamps = _lamps(layout, None if lights is None else _existing(lights), notes)
    if unlisted := [photo.name for photo in layout.photos if photo not in lamps.photos]:
        notes.append(f"Left out, with no light listed: {', '.join(unlisted)}")
    if layout.room and layout.room.name.lower().startswith("yaleb"):
        layout.room = None  # Yale B's are black, and most are not cropped
    images, for_display = _read(lamps.photos + ([layout.room] if layout.room else []))
    room = images.pop() if layout.room else None
    mask = _mask(layout.mask, images[0].shape[:2]) if layout.mask else None
    notes.append(
        f"Mask: {layout.mask.name if layout.mask else 'none; a black backdrop is left out'}"
    )

    directions = lamps.directions
    if directions is None and layout.ball_mask:
        directions = lights_from_sphere(images, _mask(layout.ball_mask, images[0].shape[:2]))
        notes.append(f"Lights: from the mirror ball that {layout.ball_mask.name} marks")
    strengths = np.ones((len(images), 3)) if lamps.strengths is None else lamps.strengths
    vectors = None if directions is None else directions * strengths.min(1, keepdims=True)
    kept = [index for index, image in enumerate(images) if image.any()]
    if black := [photo.name for index, photo in enumerate(lamps.photos) if index not in kept]:
        notes.append(f"Left out, all black: {', '.join(black)}")
    if len(kept) < 3:
        raise ValueError(f"{layout.folder} has {len(kept)} usable photographs, and needs 3 or more")
    images, vectors = [images[index] for index in kept], None if vectors is None else vectors[kept]

    reason = "as asked"
    if encoding == "auto":
        encoding, reason = _encoding(images, room, vectors, mask, for_display)
    notes.append(f"Values: {'sRGB, made linear' if encoding == 'srgb' else 'linear'} ({reason})")
    if layout.room and room is not None:
        notes.append(f"Room light: {layout.room.name} is subtracted")
        room = _linear(room, encoding)
    for index, colour in enumerate(
        strengths[kept]
    ):  # one at a time, so that each original is freed
        images[index] = _developed(images[index], encoding, room, colour.min() / colour)
    names = [lamps.photos[index].name for index in kept]
    return Capture(layout.folder.name, names, images, vectors, mask, notes)


def _existing(path: str | Path) -> Path:
    if not str(path) or not Path(path).expanduser().exists():
        raise FileNotFoundError(f"no such file or folder: '{path}'")
    return Path(os.path.abspath(Path(path).expanduser()))


def _object_in(folder: Path, notes: list[str]) -> Layout:
    """The folder's own photographs or, if it has none, those of the first object inside it."""
    layout = layout_of(folder)
    if len(layout.photos) >= 3:
        return layout
    objects = [one for one in map(layout_of, subfolders(folder)[1]) if len(one.photos) >= 3]
    if not objects:
        raise ValueError(f"{folder} has {len(layout.photos)} photographs, and needs 3 or more")
    if others := [one.folder.name for one in objects[1:]]:
        notes.append(f"Also in {folder.name}, each to be given by its folder: {', '.join(others)}")
    objects[0].table = objects[0].table or layout.table
    return objects[0]


def _lamps(layout: Layout, source: Path | None, notes: list[str]) -> Lamps:
    source = source or layout.table
    if source is None and not layout.ball_mask:
        if (named := lamps_in_names(layout.photos)).directions is not None:
            notes.append("Lights: from the angles in the files' names")
            return named
        balls = subfolders(layout.folder)[0] or subfolders(layout.folder.parent)[0]
        balls = [ball for ball in balls if ball != layout.folder and layout_of(ball).mask]
        if len(balls) > 1:
            raise ValueError(f"{balls[0]} and {balls[1]} are both mirror balls: give one as lights")
        source = balls[0] if balls else None
    if source is None:
        return Lamps(layout.photos, None)
    if not source.is_dir():
        notes.append(f"Lights: from {source.name}")
        return read_lamps(source, layout)

    ball = layout_of(source)
    if (outline := ball.ball_mask or ball.mask) is None:
        raise ValueError(f"{source} needs a mask.png that is white on the mirror ball")
    if len(ball.photos) != len(layout.photos):
        raise ValueError(
            f"the mirror ball in {source.name} has {len(ball.photos)} photographs and "
            f"{layout.folder.name} has {len(layout.photos)}: each lamp needs one of each"
        )
    notes.append(f"Lights: from the mirror ball in {source.name}")
    images = _read(ball.photos)[0]
    return Lamps(layout.photos, lights_from_sphere(images, _mask(outline, images[0].shape[:2])))


def _read(paths: list[Path]) -> tuple[list[np.ndarray], bool]:
    """The files' pixels on one scale, and whether the files say that they are for display."""
    images: list[np.ndarray] = []
    kinds = {}
    for path in paths:
        file = open_image(path)
        if 2 * file.pixels.size * len(paths) > MAX_CAPTURE_BYTES:
            raise ValueError(
                f"{path.parent} is over the limit of {MAX_CAPTURE_BYTES >> 30} GB of pixels"
            )
        if images and file.pixels.shape[:2] != images[0].shape[:2]:
            raise ValueError(
                f"{path.name} has the size {file.pixels.shape[:2]} and {paths[0].name} "
                f"{images[0].shape[:2]}: a capture's photographs are all of one size"
            )
        kinds[_is_for_display(file)] = path.name
        images.append(file.pixels)
    if len(kinds) > 1:
        raise ValueError(
            f"{kinds[True]} is marked as sRGB and {kinds[False]} is not: save all alike"
        )
    white = white_level(*images)
    in_colour = any(image.ndim == 3 for image in images)
    for index, image in enumerate(images):
        image = np.dstack([image] * 3) if in_colour and image.ndim == 2 else image
        images[index] = as_photo(image, white)
    return images, True in kinds


def _is_for_display(file: ImageFile) -> bool:
    """Whether a file's colour profile, or else its format, implies a display's tone curve."""
    if profile := file.info.get("icc_profile"):
        with failures_named(file.name):
            title = ImageCms.getProfileDescription(io.BytesIO(profile)).lower()
        return not any(word in title for word in ("linear", "g10", "gamma 1.0"))
    return file.format in _FOR_DISPLAY or "srgb" in file.info


def _mask(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    """A mask that is white, or else opaque, on the object."""
    file = open_image(path)
    cut_out = file.alpha is not None and file.alpha.min() < file.alpha.max()
    try:
        return as_mask(np.asarray(file.alpha if cut_out else file.pixels), shape)
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


def _encoding(
    images: list[np.ndarray],
    room: np.ndarray | None,
    lights: np.ndarray | None,
    mask: np.ndarray | None,
    for_display: bool,
) -> tuple[str, str]:
    """The files' encoding, and the reason for believing it."""
    if for_display:
        return "srgb", "as the files say"
    eight_bits = images[0].dtype == np.uint8
    usual, other = ("srgb", "linear") if eight_bits else ("linear", "srgb")
    if lights is not None and len(lights) >= _FEWEST_TO_JUDGE and not coplanar(lights):
        photos = Photographs(images)
        pixels = sample_of(photos.foreground() if mask is None else mask)
        stored = photos.at(pixels)
        dark = None if room is None else room.reshape(-1, *room.shape[2:])[pixels][None]
        misfits = {
            one: _misfit(stored, dark, photos.clipped(stored), lights, one)
            for one in (usual, other)
        }
        if misfits[other] < _CLEARLY_BETTER * misfits[usual]:
            return other, "which fits the photographs better"
    return usual, f"as is usual for {'8-bit' if eight_bits else 'deep'} files"


def _misfit(
    stored: np.ndarray,
    room: np.ndarray | None,
    clipped: np.ndarray,
    lights: np.ndarray,
    encoding: str,
) -> float:
    """How far sampled values lie from their materials under an encoding, in the files' units."""
    dark = 0 if room is None else to_gray(_linear(room, encoding), 1)
    values = to_gray(_linear(stored, encoding), 1) - dark
    palette, lamps, _ = learn(values, clipped, lights)
    pixels = Pixels.of(values, clipped, lamps)
    predicted = palette.fit(pixels).predictions * pixels.level * lamps.strengths[:, None]
    encode = to_srgb if encoding == "srgb" else np.asarray
    return float(np.median(np.abs(encode(values + dark) - encode(predicted + dark))))


def _linear(image: np.ndarray, encoding: str) -> np.ndarray:
    if encoding == "linear":
        return to_float(image, 1)
    if image.dtype == np.float32:
        return to_linear(image)
    levels = np.arange(np.iinfo(image.dtype).max + 1, dtype=image.dtype)
    return to_linear(levels[None])[0][image]


def _developed(
    image: np.ndarray, encoding: str, room: np.ndarray | None, balance: np.ndarray
) -> np.ndarray:
    """Linear values under a white lamp alone. What was clipped stays white, to be recognised."""
    if encoding == "linear" and room is None and (balance == 1).all():
        return image
    values = _linear(image, encoding)
    clipped = values > CLIPPED
    values = values - (0 if room is None else room)
    values *= balance.astype(np.float32) if image.ndim == 3 else float(1 / np.mean(1 / balance))
    np.maximum(values, 0, out=values)
    if image.dtype == np.float32:
        return values
    values[clipped] = 1
    values *= _TOP
    return np.rint(values, out=values).astype(np.uint16)
