"""A card for each face, to check it by eye, and sheets of such cards."""

import contextlib
import functools
import io
import itertools
import textwrap
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib import get_data_path
from PIL import Image, ImageCms, ImageDraw, ImageFont

from ..core.arrays import to_float
from ..core.directions import direction
from ..core.warps import apply, part_to_warp, resize
from ..data.images import ImageFile
from ..lab.overlays import draw_face
from ..portraits.finding.frames import Frame
from ..portraits.portrait import Portrait
from ..shading.lighting import as_lighting
from .findings import Crop, Face, Refused, Row, problem_of

CARDS_A_SHEET = 12
SMALL = ("fitted head", "main light")  # a card's pictures that are stacked beside the others
_SMALL_SIDE, _MARGIN, _LINE = 120, 8, 17  # pixels: such a picture, space, a line of text
_SIDE = 2 * _SMALL_SIDE + _LINE + _MARGIN  # of before and after
_WIDTH = _SMALL_SIDE + 2 * _SIDE + 4 * _MARGIN
_LETTERS_A_LINE = 88
_ROOM = 1.8  # round a face that has no fitted head, in sides of its box
_OUTSIDE = 0.5  # the grey of what lies beyond the photograph
_ASIDE = np.sin(np.radians(20))  # a light nearer than this to the middle is not named as aside
_BOX_COLOUR = "#ffe066"


@functools.lru_cache(8)
def _to_srgb(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    with contextlib.suppress(ImageCms.PyCMSError):  # it is missing, damaged, or not of RGB
        screen = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(io.BytesIO(profile), screen, "RGB", "RGB")
    return None


def as_seen(image: np.ndarray, file: ImageFile) -> Image.Image:
    """Values in a file's own colours, such as Adobe RGB, as a viewer shows them: in sRGB."""
    picture = Image.fromarray(cv2.convertScaleAbs(to_float(image), alpha=255)).convert("RGB")
    transform = _to_srgb(file.info.get("icc_profile") or b"")
    return transform.apply(picture) if transform else picture


def _window(face: Face) -> Frame:
    if isinstance(face, Portrait):
        return face.window
    left, top, right, bottom = face.box
    side = max(right - left, bottom - top) * (1 if isinstance(face, Crop) else _ROOM)
    return Frame((left + right - 1) / 2, (top + bottom - 1) / 2, side)


def _closeup(face: Face, image: np.ndarray, size: int) -> np.ndarray:
    """The square around a face in its photograph, or in an edit of that, as float RGB."""
    part, matrix = part_to_warp(image, _window(face).matrix(size), (size, size))
    square = cv2.warpAffine(to_float(part), matrix, (size, size), borderValue=[_OUTSIDE] * 3)
    return square if square.ndim == 3 else np.dstack([square] * 3)


def panels(
    face: Face,
    file: ImageFile,
    after: np.ndarray | None = None,
    caption: str = "after",
    size: int = _SIDE,
) -> dict[str, Image.Image]:
    """The pictures of a card, by caption. `after` is the whole edited photograph."""
    before, shown = _closeup(face, face.photo, size), {}
    if isinstance(face, Refused) or problem_of(face):
        return {"as it is": as_seen(before, file)}
    if isinstance(face, Portrait):
        matrix, points = face.window.matrix(size // 2), face.vertices
        shown["fitted head"] = head = resize(before, (size // 2, size // 2))
        draw_face(head, np.c_[apply(matrix, points[:, :2]), matrix[0, 0] * points[:, 2]])
    share = float(np.clip(face.directionality, 0.01, 1))
    light = as_lighting(face.light, ambient=(1 - share) / share / 4, softness=0)
    shown |= {"main light": light.ball(size // 2), "before": before}
    if after is not None:
        shown[caption] = _closeup(face, after, size)
    return {name: as_seen(picture, file) for name, picture in shown.items()}


def whence(azimuth: float, elevation: float) -> str:
    """A light's direction in words, such as "the upper left". Left and right are the picture's."""
    right, up, front = direction(azimuth, elevation)
    side = "right" if right > _ASIDE else "left" if right < -_ASIDE else ""
    height = "upper" if up > _ASIDE else "lower" if up < -_ASIDE else ""
    if side:
        place = f"the {height} {side}" if height else f"the {side}"
    else:
        place = {"upper": "above", "lower": "below", "": ""}[height]
    if front < -_ASIDE:
        return f"{place} and behind" if place else "behind"
    return place or "the front"


def sentences(row: Row) -> list[str]:
    """A row of the table in words."""
    lines = [row["file"] + (f", face {row['face']}" if "face" in row else "")]
    if "azimuth" in row:
        azimuth, elevation = round(row["azimuth"]), round(row["elevation"])
        light = f"from {whence(azimuth, elevation)}: azimuth {azimuth}°, elevation {elevation}°"
        light = "diffuse, from no one direction" if row["diffuse"] else light
        lines.append(f"The light is {light} (directionality {row['directionality']:.2f}).")
    if "unevenness" in row:
        lines.append(f"Unevenness: {row['unevenness']:.1f} stops.")
    if "yaw" in row:
        yaw, pitch, roll = (round(row[name]) for name in ("yaw", "pitch", "roll"))
        lines.append(f"Pose: yaw {yaw}°, pitch {pitch}°, roll {roll}°.")
    if "person" in row:
        lines.append(f"Best match: {row['person']} (score {row['score']:z.2f}).")
    if note := row.get("note"):
        lines.append(f"{note[0].upper()}{note[1:]}.")
    return lines + ([f"Failed: {row['error']}"] if row.get("error") else [])


def with_boxes(page: Image.Image, boxes: Sequence[np.ndarray]) -> Image.Image:
    """Draw these boxes (left, top, right, bottom) on a picture, numbered from 1."""
    pen, font = ImageDraw.Draw(page), _font(24)
    for box in boxes:  # edged with black, to show on pale backgrounds too
        pen.rectangle((box + [-1, -1, 1, 1]).tolist(), outline="black", width=4)
        pen.rectangle(box.tolist(), outline=_BOX_COLOUR, width=2)
    for number, (left, top, _, _) in enumerate(boxes, 1):
        x, y = max(left, 0), max(top - font.size - 2, 0)
        pen.rectangle([x, y, x + font.getlength(str(number)) + 6, y + font.size + 2], _BOX_COLOUR)
        pen.text((x + 3, y), str(number), "black", font)
    return page


def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's own, which covers many alphabets."""
    return ImageFont.truetype(Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)


def card(row: Row, pictures: dict[str, Image.Image]) -> bytes:
    """A JPEG of captioned pictures, if there are any, under the row in words."""
    title, *rest = (line.encode(errors="replace").decode() for line in sentences(row))
    lines = textwrap.wrap(title, _LETTERS_A_LINE) + textwrap.wrap("  ".join(rest), _LETTERS_A_LINE)
    top = 2 * _MARGIN + _LINE * len(lines)
    page = Image.new("RGB", (_WIDTH, top + bool(pictures) * (_SIDE + _LINE + _MARGIN)), "white")
    pen, font = ImageDraw.Draw(page), _font(13)
    pen.line([(_MARGIN, 0), (_WIDTH - _MARGIN, 0)], "silver")
    for index, line in enumerate(lines):
        colour = "firebrick" if row.get("error") else "black"
        pen.text((_MARGIN, _MARGIN + _LINE * index), line, colour, font)
    stacked, beside = itertools.count(), itertools.count()
    for caption, picture in pictures.items():
        if caption in SMALL:
            side, x, y = _SMALL_SIDE, _MARGIN, top + next(stacked) * (_SIDE - _SMALL_SIDE)
        else:
            side, x, y = _SIDE, _SMALL_SIDE + 2 * _MARGIN + next(beside) * (_SIDE + _MARGIN), top
        page.paste(picture.resize((side, side)), (x, y))
        pen.text((x + side // 2, y + side + 2), caption, "dimgray", font, anchor="ma")
    return jpeg(page)


def sheet(cards: Sequence[bytes], columns: int = 2) -> bytes:
    """A JPEG of cards, in rows."""
    pictures = [Image.open(io.BytesIO(one)) for one in cards]
    rows = [pictures[start : start + columns] for start in range(0, len(pictures), columns)]
    tops = np.cumsum([0, *(max(picture.height for picture in row) for row in rows)]).tolist()
    page = Image.new("RGB", (_WIDTH * len(rows[0]), tops[-1]), "white")
    for top, row in zip(tops, rows):
        for column, picture in enumerate(row):
            page.paste(picture, (_WIDTH * column, top))
    return jpeg(page)


def jpeg(page: Image.Image) -> bytes:
    page.save(file := io.BytesIO(), "JPEG", quality=90, subsampling=0)
    return file.getvalue()
