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
from ..core.warps import resize
from ..lab.overlays import with_heads
from ..portraits.portrait import Portrait
from ..portraits.relighting.stage import cut_out
from ..shading.lighting import as_lighting
from .batches import Row
from .findings import Face, Refused

CARDS_A_SHEET = 12
_SIDE, _MARGIN, _LINE = 170, 8, 17  # pixels: a picture, the space around it, a line of text
_WIDTH = 4 * (_SIDE + _MARGIN) + _MARGIN
_LETTERS_A_LINE = 92


def closeup(face: Face, image: np.ndarray, size: int = _SIDE) -> np.ndarray:
    """The square around a face in its photograph, or in an edit of that, as float RGB."""
    if isinstance(face, Portrait):
        square = to_float(cut_out(image, face.window.matrix(size), size))
    else:
        rows, columns = (max(1, size * side // max(image.shape[:2])) for side in image.shape[:2])
        square = np.ones((size, size, *image.shape[2:]), np.float32)
        top, left = (size - rows) // 2, (size - columns) // 2
        square[top : top + rows, left : left + columns] = resize(to_float(image), (rows, columns))
    return square if square.ndim == 3 else np.dstack([square] * 3)


def _light_ball(face: Face) -> np.ndarray:
    """A matte ball in the light that the table gives."""
    share = float(np.clip(face.directionality, 0.01, 1))
    return as_lighting(face.light, ambient=(1 - share) / share / 4, softness=0).ball(_SIDE)


def panels(face: Face | Refused, after: np.ndarray | None, label: str) -> dict[str, np.ndarray]:
    """The pictures of a card, by caption."""
    if isinstance(face, Refused):
        return {"as it is": closeup(face.guess, face.guess.photo)}
    before = closeup(face, face.photo)
    shown = {}
    if isinstance(face, Portrait):
        near = face.closeup(_SIDE)
        shown["fitted head"] = with_heads(near.photo, [near], side=_SIDE)
    shown |= {"main light": _light_ball(face), "before": before}
    return shown if after is None else shown | {label: closeup(face, after)}


def sentences(row: Row) -> list[str]:
    """A row of the table in words."""
    lines = [row["file"] + (f", face {row['face']}" if "face" in row else "")]
    if "yaw" in row:
        yaw, pitch, roll = (round(row[name]) for name in ("yaw", "pitch", "roll"))
        lines.append(f"Pose: yaw {yaw}°, pitch {pitch}°, roll {roll}°.")
    if "azimuth" in row:
        angles = f"azimuth {round(row['azimuth'])}°, elevation {round(row['elevation'])}°"
        light = "diffuse" if row["diffuse"] else angles
        lines.append(f"Light: {light} (directionality {row['directionality']:.2f}).")
    if "person" in row:
        lines.append(f"Best match: {row['person']} (score {row['score']:z.2f}).")
    if note := row.get("note"):
        lines.append(f"{note[0].upper()}{note[1:]}.")
    return lines + ([f"Failed: {row['error']}"] if row.get("error") else [])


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
