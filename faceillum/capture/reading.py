"""A capture's folder, made ready for photometric stereo: its files, and what they show."""

from pathlib import Path

from ..core.directions import coplanar
from ..portraits.finding.models import ModelsMissingError
from ..stereo.photographs import Photographs
from .encodings import head_favours, materials_favour
from .face_lights import face_patch
from .files import Capture, StoredCapture, read_stored

_ENCODINGS = ("linear", "srgb")
_FEWEST_TO_JUDGE = 6  # lights; fewer fit either encoding


def read_capture(
    folder: str | Path, lights: str | Path | None = None, encoding: str = "auto"
) -> Capture:
    """Read a folder of photographs of one object, each under one lamp.

    Parameters
    ----------
    folder : str or Path
        In any layout of docs/capture.md, with any mask, table of lights and photograph of the room.
    lights : str or Path, optional
        A CSV, an .lp file or a mirror ball's folder, if the capture's own leads to none.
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
    if encoding not in ("auto", *_ENCODINGS):
        raise ValueError(f"encoding takes auto, linear or srgb, not '{encoding}'")
    stored, reason = read_stored(folder, lights), "as asked"
    if encoding == "auto":
        encoding, reason = _encoding(stored)
    values = "sRGB, made linear" if encoding == "srgb" else "linear"
    stored.capture.notes.append(f"Values: {values} ({reason})")
    return stored.develop(encoding)


def _encoding(stored: StoredCapture) -> tuple[str, str]:
    """The files' encoding, and the reason for believing it."""
    if len(stored.encodings) > 1:
        raise ValueError(
            f"{stored.encodings['srgb']} seems to be sRGB and {stored.encodings['linear']} linear: "
            "save all alike, or give the encoding"
        )
    (usual,) = stored.encodings
    if stored.stated:
        return usual, "as the files say"
    (other,) = set(_ENCODINGS) - {usual}
    if len(stored.capture.images) >= _FEWEST_TO_JUDGE and _fits_better(stored, other):
        return other, "which fits the photographs better"
    return usual, "as is usual for such files"


def _fits_better(stored: StoredCapture, encoding: str) -> bool:
    capture, room = stored.capture, stored.room
    if (lights := capture.lights) is not None:
        photos = Photographs(capture.images)
        return not coplanar(lights) and materials_favour(
            encoding, photos, room, capture.mask, lights
        )
    try:
        patches, normals, mask = face_patch(capture.images + ([] if room is None else [room]))
    except (ValueError, ModelsMissingError):  # there is no face, or none can be sought
        return False
    faces, room = patches[: len(capture.images)], None if room is None else patches[-1]
    return head_favours(encoding, faces, room, mask, normals)
