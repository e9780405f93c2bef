"""A folder of photographs of one object under moving light, as its files store them."""

import io
import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms

from ..core.arrays import as_photo, white_level
from ..core.crop import FACE_SHAPE
from ..data.images import ImageFile, failures_named, open_image
from ..stereo.photographs import as_mask
from .calibration import find_ball, lights_from_sphere
from .encodings import developed, to_light
from .folders import Layout, ball_near, layout_of, object_in
from .light_tables import LitPhotos, lights_in_names, read_lights

MAX_CAPTURE_BYTES = 2**34  # of all the photographs, at 16 bits
_FOR_DISPLAY = ("MPO", "HEIF", "AVIF", "WEBP")
_CAMERA_MAKE = 0x010F  # EXIF's tag


@dataclass(eq=False)
class Capture:
    """Photographs of one object, each under one lamp, ready for `photometric_stereo`.

    `read_capture` makes one. Printing it says how the folder was read.

    Parameters
    ----------
    name : str
        The folder's name.
    files : list of str
        Each photograph's file name.
    images : list of (H, W) or (H, W, 3) arrays
        Linear values, without the room's light. Integer files stay integers.
    lights : (N, 3) array or None
        Vectors toward the lamps, as long as the lamps are strong; None if unknown.
    mask : (H, W) bool array or None
        The object.
    notes : list of str
        What was chosen, and what was left out.

    Examples
    --------
    >>> import faceillum as fi
    >>> faces = fi.load_faces()[:3]
    >>> fi.Capture("ann", ["a", "b", "c"], list(faces.images), faces.lights, None, [])
    ann: 3 photographs of 168 x 192 pixels
    """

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


@dataclass(eq=False)
class StoredCapture:
    """A capture whose `images` still have their files' encoding, the room's light and the tints."""

    capture: Capture
    room: np.ndarray | None
    balances: np.ndarray  # (K, 3): the gains that make each lamp white
    encodings: dict[str, str]  # those that the files suggest, each with a file that does
    stated: bool  # whether the files say so themselves

    def develop(self, encoding: str) -> Capture:
        """The linear capture. Each stored image is freed as it is replaced."""
        room = None if self.room is None else to_light(self.room, encoding)
        images = self.capture.images
        for index, balance in enumerate(self.balances):
            images[index] = developed(images[index], encoding, room, balance)
        return self.capture


def read_stored(folder: str | Path, lights: str | Path | None) -> StoredCapture:
    """Read the files of any layout of docs/capture.md."""
    notes: list[str] = []
    layout = object_in(_existing(folder), notes)
    lit, ball = _lights_source(layout, None if lights is None else _existing(lights), notes)
    if unlisted := [photo.name for photo in layout.photos if photo not in lit.photos]:
        notes.append(f"Left out, with no light listed: {', '.join(unlisted)}")
    rooms = [layout.room] if layout.room else []
    files, ball_files = _read(lit.photos + rooms), _read(ball.photos if ball else [])
    if _turn_back(files + ball_files):
        notes.append("Orientation: the files' tags disagree, so all are read as the sensor lay")
    suggested = {file.name: _encoding_of(file) for file in files}
    images, ball_images = _on_one_scale(files), _on_one_scale(ball_files)
    room = images.pop() if rooms else None
    notes += [f"Room light: {path.name} is subtracted" for path in rooms]
    mask = _mask(layout.mask, images[0].shape[:2]) if layout.mask else None
    notes.append(
        f"Mask: {layout.mask.name if layout.mask else 'none; a black backdrop is left out'}"
    )

    directions = lit.directions
    if ball:
        directions = _lights_from_ball(ball, ball_images)
    elif directions is None and layout.ball_mask:
        directions = _lights_from_ball(layout, images)
        notes.append(f"Lights: from the mirror ball that {layout.ball_mask.name} marks")
    strengths = np.ones((len(images), 3)) if lit.strengths is None else lit.strengths
    weakest = strengths.min(1, keepdims=True)

    kept = [index for index, image in enumerate(images) if image.any()]
    if black := [photo.name for index, photo in enumerate(lit.photos) if index not in kept]:
        notes.append(f"Left out, all black: {', '.join(black)}")
    if len(kept) < 3:
        raise ValueError(f"{layout.folder} has {len(kept)} usable photographs, and needs 3 or more")
    names, images = [lit.photos[index].name for index in kept], [images[index] for index in kept]
    vectors = None if directions is None else (directions * weakest)[kept]
    return StoredCapture(
        Capture(layout.folder.name, names, images, vectors, mask, notes),
        room,
        (weakest / strengths)[kept],
        {encoding: name for name, (encoding, _) in suggested.items()},
        any(stated for _, stated in suggested.values()),
    )


def _existing(path: str | Path) -> Path:
    if not str(path) or not Path(path).expanduser().exists():
        raise FileNotFoundError(f"no such file or folder: '{path}'")
    return Path(os.path.abspath(Path(path).expanduser()))


def _lights_source(
    layout: Layout, source: Path | None, notes: list[str]
) -> tuple[LitPhotos, Layout | None]:
    """The photographs with any stated lights, and the mirror ball's folder if that has them."""
    source = source or layout.table
    if source is None and not layout.ball_mask:
        if (named := lights_in_names(layout.photos)).directions is not None:
            notes.append("Lights: from the angles in the files' names")
            return named, None
        source = ball_near(layout)
    if source is None:
        return LitPhotos(layout.photos, None), None
    if not source.is_dir():
        notes.append(f"Lights: from {source.name}")
        return read_lights(source, layout.photos), None
    ball = layout_of(source)
    if len(ball.photos) != len(layout.photos):
        raise ValueError(
            f"the mirror ball in {source.name} has {len(ball.photos)} photographs and "
            f"{layout.folder.name} has {len(layout.photos)}: each lamp needs one of each"
        )
    notes.append(f"Lights: from the mirror ball in {source.name}")
    return LitPhotos(layout.photos, None), ball


def _lights_from_ball(ball: Layout, images: list[np.ndarray]) -> np.ndarray:
    path = ball.ball_mask or ball.mask
    outline = _mask(path, images[0].shape[:2]) if path else find_ball(images)
    if outline is None:
        raise ValueError(
            f"the mirror ball in {ball.folder} does not stand out from its backdrop: "
            "add a mask.png there that is white on the ball"
        )
    return lights_from_sphere(images, outline)


def _read(paths: list[Path]) -> list[ImageFile]:
    files = []
    for path in paths:
        files.append(replace(open_image(path), content=b"", alpha=None, unseen=None))
        if 2 * files[-1].pixels.size * len(paths) > MAX_CAPTURE_BYTES:
            raise ValueError(
                f"{path.parent} is over the limit of {MAX_CAPTURE_BYTES >> 30} GB of pixels"
            )
    return files


def _turn_back(files: list[ImageFile]) -> bool:
    """Undo orientation tags that disagree: a camera that points down sets them at random.

    Where an editor has turned some files' pixels themselves, the tags are right, and stay.
    """
    tags = {file.orientation or 1 for file in files}
    stored_upright = {
        (len(file.pixels) > file.pixels.shape[1]) != (file.orientation in (5, 6, 7, 8))
        for file in files
        if len(file.pixels) != file.pixels.shape[1]
    }
    if len(tags) == 1 or len(stored_upright) > 1:
        return False
    for file in files:
        file.pixels = file.unturned()
    return True


def _on_one_scale(files: list[ImageFile]) -> list[np.ndarray]:
    """The files' pixels, all grey or all in colour. The list of files is emptied as it goes."""
    for file in files:
        if file.pixels.shape[:2] != files[0].pixels.shape[:2]:
            raise ValueError(
                f"{file.name} has the size {file.pixels.shape[:2]} and {files[0].name} "
                f"{files[0].pixels.shape[:2]}: a capture's photographs are all of one size"
            )
    white = white_level(*(file.pixels for file in files))
    in_colour = any(file.pixels.ndim == 3 for file in files)
    images = []
    while files:
        image = files.pop(0).pixels
        image = np.dstack([image] * 3) if in_colour and image.ndim == 2 else image
        images.append(as_photo(image, white))
    return images


def _encoding_of(file: ImageFile) -> tuple[str, bool]:
    """A file's encoding, and whether the file states it. If not, it is the usual one."""
    with failures_named(file.name):
        if profile := file.info.get("icc_profile"):
            title = ImageCms.getProfileDescription(io.BytesIO(profile)).lower()
            linear = any(word in title for word in ("linear", "g10", "gamma 1.0"))
            return "linear" if linear else "srgb", True
        exif = Image.Exif()
        exif.load(file.info.get("exif", b"") if file.format == "JPEG" else b"")
        if file.format in _FOR_DISPLAY or "srgb" in file.info or _CAMERA_MAKE in exif:
            return "srgb", True
    aligned_face = file.pixels.shape == FACE_SHAPE
    return "srgb" if file.pixels.dtype == np.uint8 and not aligned_face else "linear", False


def _mask(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    """A mask that is white, or else opaque, on the object."""
    file = open_image(path)
    cut_out = file.alpha is not None and file.alpha.min() < file.alpha.max()
    try:
        return as_mask(np.asarray(file.alpha if cut_out else file.pixels), shape)
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None
