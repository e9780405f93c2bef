"""A folder of photographs of one object under moving light, made ready for photometric stereo."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .calibration import find_ball, lights_from_sphere
from .developing import developed, to_light
from .encodings import ENCODINGS, choose_encoding
from .files import encoding_of, pixels_of, read_files, read_mask, turn_back
from .folders import Layout, ball_near, layout_of, object_in, only
from .light_tables import LitPhotos, lights_in_names, read_lights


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


def read_capture(
    folder: str | Path, lights: str | Path | None = None, encoding: str = "auto"
) -> Capture:
    """Read a folder of photographs of one object, each under one lamp.

    Parameters
    ----------
    folder : str or Path
        In any layout of docs/capture.md, with any mask, table of lights and photograph of the room.
    lights : str or Path, optional
        A table, an .lp file or a mirror ball's folder, if the capture's own leads to none.
    encoding : "auto", "linear" or "srgb"
        Of the files' values. "auto" takes what the files say, or else what fits them better.

    Returns
    -------
    Capture
        Linear images. Its `lights` are None if nothing states them; see `lights_from_face`.

    References
    ----------
    .. [1] B. Shi and others, "A benchmark dataset and evaluation for non-Lambertian and
           uncalibrated photometric stereo", CVPR 2016, whose layout is one of those read.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> import faceillum as fi
    >>> from faceillum.shading import head
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for azimuth, elevation in [(0, 30), (35, 0), (-35, 0)]:
    ...         image = fi.render(head(1), fi.direction(azimuth, elevation))[0]
    ...         Image.fromarray(image).save(f"{folder}/A{azimuth:+04}E{elevation:+03}.tif")
    ...     capture = fi.read_capture(folder)
    >>> capture.notes[0]
    "Lights: from the angles in the files' names"
    """
    if encoding not in ("auto", *ENCODINGS):
        raise ValueError(f"encoding takes auto, linear or srgb, not '{encoding}'")
    notes: list[str] = []
    layout = object_in(_existing(folder), notes)
    lit, ball = _lights_source(layout, None if lights is None else _existing(lights), notes)
    if unlisted := [photo.name for photo in layout.photos if photo not in lit.photos]:
        notes.append(f"Left out, with no light listed: {', '.join(unlisted)}")

    files = read_files(lit.photos + ([layout.room] if layout.room else []))
    ball_files = read_files(ball.photos) if ball and ball is not layout else []
    if turn_back(files + ball_files):
        notes.append("Orientation: the files' tags disagree, so all are read as the sensor lay")
    claims = {file.name: encoding_of(file) for file in files}
    images = pixels_of(files)
    room = images.pop() if layout.room else None
    mask = read_mask(layout.mask, images[0].shape[:2]) if layout.mask else None
    notes += [f"Room light: {layout.room.name} is subtracted"] if layout.room else []
    notes += [f"Mask: {layout.mask.name if layout.mask else 'none; a black backdrop is left out'}"]
    directions = _from_ball(ball, pixels_of(ball_files) or images) if ball else lit.directions

    kept = [index for index, image in enumerate(images) if image.any()]
    if black := [photo.name for index, photo in enumerate(lit.photos) if index not in kept]:
        notes.append(f"Left out, all black: {', '.join(black)}")
    if len(kept) < 3:
        raise ValueError(f"{layout.folder} has {len(kept)} usable photographs, and needs 3 or more")
    names, images = [lit.photos[index].name for index in kept], [images[index] for index in kept]
    strengths = np.ones((len(kept), 3)) if lit.strengths is None else lit.strengths[kept]
    weakest = strengths.min(1, keepdims=True)  # the other channels are dimmed to make a lamp white
    vectors = None if directions is None else directions[kept] * weakest

    reason = "as asked"
    if encoding == "auto":
        encoding, reason = choose_encoding(claims, images, room, mask, vectors)
    notes.append(f"Values: {'sRGB, made linear' if encoding == 'srgb' else 'linear'} ({reason})")
    room = None if room is None else to_light(room, encoding)
    for index, balance in enumerate(weakest / strengths):  # one at a time, to free the stored ones
        images[index] = developed(images[index], encoding, room, balance)
    return Capture(layout.folder.name, names, images, vectors, mask, notes)


def _existing(path: str | Path) -> Path:
    if not str(path) or not Path(path).expanduser().exists():
        raise FileNotFoundError(f"no such file or folder: '{path}'")
    return Path(os.path.abspath(Path(path).expanduser()))


def _lights_source(
    layout: Layout, source: Path | None, notes: list[str]
) -> tuple[LitPhotos, Layout | None]:
    """The photographs with any stated lights, and the mirror ball's layout if that has them."""
    source = source or only(layout.tables, "the table of lights")
    if source is None and layout.ball_mask:
        notes.append(f"Lights: from the mirror ball that {layout.ball_mask.name} marks")
        return LitPhotos(layout.photos), layout
    if source is None and (named := lights_in_names(layout.photos)):
        notes.append("Lights: from the angles in the files' names")
        return named, None
    if (source := source or ball_near(layout)) is None:
        return LitPhotos(layout.photos), None
    notes.append(f"Lights: from {'the mirror ball in ' * source.is_dir()}{source.name}")
    if not source.is_dir():
        return read_lights(source, layout.photos), None
    ball = layout_of(source)
    if len(ball.photos) != len(layout.photos):
        counts = (f"{one.folder.name} has {len(one.photos)} photographs" for one in (ball, layout))
        raise ValueError(f"{' and '.join(counts)}: each lamp needs one of the mirror ball too")
    return LitPhotos(layout.photos), ball


def _from_ball(ball: Layout, images: list[np.ndarray]) -> np.ndarray:
    path = ball.ball_mask or ball.mask
    outline = read_mask(path, images[0].shape[:2]) if path else find_ball(images)
    if outline is None:
        problem = f"the mirror ball in {ball.folder} does not stand out from its backdrop"
        raise ValueError(f"{problem}: add a mask.png there that is white on the ball")
    return lights_from_sphere(images, outline)
