"""A card for each face, to check it by eye, and sheets of such cards."""

import functools
import io
import textwrap
from collections.abc import Sequence

import cv2
import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from ..core.arrays import to_float
from ..core.directions import direction
from ..core.warps import apply, part_to_warp, resize
from ..lab.overlays import draw_face
from ..portraits.portrait import Portrait
from ..shading.lighting import as_lighting
from .batches import Row
from .findings import Crop, Face, Refused

CARDS_A_SHEET = 12
_SIDE, _MARGIN, _LINE = 170, 8, 17  # pixels: a picture, the space around it, a line of text
_WIDTH = 4 * (_SIDE + _MARGIN) + _MARGIN
_LETTERS_A_LINE = 92
_OUTSIDE = 0.5  # the grey of what lies beyond the photograph
_ASIDE = np.sin(np.radians(20))  # a light nearer than this to the middle is not named as aside
_BOX_COLOUR = "#ffe066"


def closeup(face: Face, image: np.ndarray, size: int = _SIDE) -> np.ndarray:
    """The square around a face in its photograph, or in an edit of that, as float RGB."""
    if isinstance(face, Portrait):
        part, matrix = part_to_warp(image, face.window.matrix(size), (size, size))
        square = cv2.warpAffine(to_float(part), matrix, (size, size), borderValue=[_OUTSIDE] * 3)
    else:
        rows, columns = (max(1, size * side // max(image.shape[:2])) for side in image.shape[:2])
        square = np.ones((size, size, *image.shape[2:]), np.float32)
        top, left = (size - rows) // 2, (size - columns) // 2
        square[top : top + rows, left : left + columns] = resize(to_float(image), (rows, columns))
    return square if square.ndim == 3 else np.dstack([square] * 3)


def _light_ball(face: Face, size: int) -> np.ndarray:
    """A matte ball in the light that the table gives."""
    share = float(np.clip(face.directionality, 0.01, 1))
    return as_lighting(face.light, ambient=(1 - share) / share / 4, softness=0).ball(size)


def panels(
    face: Face | Refused, after: np.ndarray | None, label: str, size: int = _SIDE
) -> dict[str, np.ndarray]:
    """The pictures of a card, by caption."""
    if isinstance(face, Refused):
        return {"as it is": closeup(face.guess, face.guess.photo, size)}
    if isinstance(face, Crop) and face.problem:
        return {"as it is": closeup(face, face.photo, size)}
    before, shown = closeup(face, face.photo, size), {}
    if isinstance(face, Portrait):
        matrix, points = face.window.matrix(size), face.vertices
        shown["fitted head"] = before.copy()
        points = np.c_[apply(matrix, points[:, :2]), matrix[0, 0] * points[:, 2]]
        draw_face(shown["fitted head"], points)
    shown |= {"main light": _light_ball(face, size), "before": before}
    return shown if after is None else shown | {label: closeup(face, after, size)}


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


def with_boxes(picture: np.ndarray, boxes: Sequence[np.ndarray]) -> np.ndarray:
    """An RGB picture in 0..1 with these boxes (left, top, right, bottom), numbered from 1."""
    page = Image.fromarray(cv2.convertScaleAbs(picture, alpha=255))
    pen, font = ImageDraw.Draw(page), ImageFont.truetype(_font_file(), 24)
    for box in boxes:  # edged with black, to show on pale backgrounds too
        pen.rectangle((box + [-1, -1, 1, 1]).tolist(), outline="black", width=4)
        pen.rectangle(box.tolist(), outline=_BOX_COLOUR, width=2)
    for number, (left, top, _, _) in enumerate(boxes, 1):
        x, y = max(left, 0), max(top - font.size - 2, 0)
        pen.rectangle([x, y, x + font.getlength(str(number)) + 6, y + font.size + 2], _BOX_COLOUR)
        pen.text((x + 3, y), str(number), "black", font)
    return to_float(np.asarray(page))


@functools.cache
def _font_file() -> str:
    return findfont("DejaVu Sans")  # Matplotlib's own, which covers many alphabets


def card(row: Row, pictures: dict[str, np.ndarray]) -> bytes:
    """A JPEG of captioned pictures, if there are any, under the row in words."""
    title, *rest = (line.encode(errors="replace").decode() for line in sentences(row))
    lines = textwrap.wrap(title, _LETTERS_A_LINE) + textwrap.wrap("  ".join(rest), _LETTERS_A_LINE)
    top = 2 * _MARGIN + _LINE * len(lines)
    page = Image.new("RGB", (_WIDTH, top + bool(pictures) * (_SIDE + _LINE + _MARGIN)), "white")
    pen, font = ImageDraw.Draw(page), ImageFont.truetype(_font_file(), 13)
    pen.line([(_MARGIN, 0), (_WIDTH - _MARGIN, 0)], "silver")
    for index, line in enumerate(lines):
        colour = "firebrick" if row.get("error") else "black"
        pen.text((_MARGIN, _MARGIN + _LINE * index), line, colour, font)
    for index, (caption, picture) in enumerate(pictures.items()):
        left = _MARGIN + index * (_SIDE + _MARGIN)
        page.paste(Image.fromarray(cv2.convertScaleAbs(picture, alpha=255)), (left, top))
        pen.text((left + _SIDE // 2, top + _SIDE + 2), caption, "dimgray", font, anchor="ma")
    return _jpeg(page)


def sheet(cards: Sequence[bytes], columns: int = 2) -> bytes:
    """A JPEG of cards, in rows."""
    pictures = [Image.open(io.BytesIO(one)) for one in cards]
    rows = [pictures[start : start + columns] for start in range(0, len(pictures), columns)]
    tops = np.cumsum([0, *(max(picture.height for picture in row) for row in rows)]).tolist()
    page = Image.new("RGB", (_WIDTH * len(rows[0]), tops[-1]), "white")
    for top, row in zip(tops, rows):
        for column, picture in enumerate(row):
            page.paste(picture, (_WIDTH * column, top))
    return _jpeg(page)


def _jpeg(page: Image.Image) -> bytes:
    page.save(file := io.BytesIO(), "JPEG", quality=90, subsampling=0)
    return file.getvalue()
