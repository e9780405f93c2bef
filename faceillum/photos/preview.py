"""The photograph on the workbench: fitted once, shown small, and saved at full size."""

from pathlib import Path

import numpy as np
from PIL import Image

from ..core.warps import resize
from ..data.images import Source, open_image
from ..lab.records import figure, paragraph
from ..portraits.portrait import Portrait, reduced
from .cards import SMALL, as_seen, jpeg, panels, sentences, with_boxes
from .copies import encode_copy
from .edits import Edit, change_columns
from .findings import Crop, Face, face_row, find_faces, problem_of
from .matching import Matcher

_SIDE, _CLOSEUP = 720, 384  # pixels that are sent: the whole photograph's longer side, and a face
_DETAILED = 2400  # pixels along the copy that closeups are cut from, so that cards come quickly
_UPRIGHT_HEIGHT = 480  # of an upright photograph on the page


def _resized(photo: np.ndarray, side: int) -> np.ndarray:
    scale = side / max(photo.shape[:2])
    return resize(photo, tuple(max(1, round(scale * length)) for length in photo.shape[:2]))


def _within(faces: list[Face], side: int) -> list[Face]:
    """The same faces, on a copy of their photograph whose longer side is at most this."""
    if portraits := [face for face in faces if isinstance(face, Portrait)]:
        return list(reduced(portraits, side))
    return [Crop(_resized(crop.photo, min(side, max(crop.photo.shape[:2])))) for crop in faces]


class Preview:
    """One photograph's faces, and pictures of what an edit makes of them."""

    def __init__(self, source: Source, aligned: bool, matcher: Matcher | None) -> None:
        self.file = file = open_image(source)
        try:
            self.faces = find_faces(file.pixels, aligned)
        except ValueError as error:
            raise ValueError(f"{file.name}: {error}") from None
        self.name_faces(matcher)
        self.usable = [face for face in self.faces if not problem_of(face)]
        self._small, self._detailed = (_within(self.usable, side) for side in (_SIDE, _DETAILED))
        rows, columns = file.pixels.shape[:2]
        # On the page, where two stand side by side.
        self.width = "48%" if columns > 0.9 * rows else f"{_UPRIGHT_HEIGHT * columns // rows}px"
        boxes = [np.array(face.box) * _SIDE / max(rows, columns) for face in self.faces]
        picture = as_seen(_resized(self.faces[0].photo, _SIDE), file)
        self.before = jpeg(with_boxes(picture, [] if aligned else boxes))
        count, refused = len(self.faces), len(self.faces) - len(self.usable)
        self.summary = f"{file.name}, {columns} × {rows} pixels: {count} face{'s' * (count > 1)}"
        self.summary += f", of which {refused} cannot be measured or changed" if refused else ""

    def name_faces(self, matcher: Matcher | None) -> None:
        self.rows = [face_row(self.file.name, *one, matcher) for one in enumerate(self.faces, 1)]

    def after(self, edit: Edit) -> bytes:
        """A JPEG of the small photograph, with every face changed as it will be in the copy."""
        return jpeg(as_seen(edit.apply(self._small).image, self.file))

    def cards(self, edit: Edit) -> str:
        """HTML: each face in words, and close up before and after."""
        image, amounts, notes = edit.apply(self._detailed) if self.usable else (None, [], [])
        edited, cards = zip(self._detailed, amounts, notes), []
        for face, row in zip(self.faces, self.rows):
            if not row["error"]:
                face, amount, note = next(edited)
                row = row | change_columns(amount, note)
            cards.append(_card(sentences(row), panels(face, self.file, image, size=_CLOSEUP)))
        return "".join(cards)

    def copy(self, edit: Edit) -> tuple[str, bytes]:
        """The name and content of the whole edited photograph."""
        image, amounts, _ = edit.apply(self.usable, keep_type=True)
        name, image = Path(self.file.name), image if any(amounts) else self.file.pixels
        return f"{name.stem}_{edit.label}{name.suffix}", encode_copy(image, self.file)


def _card(lines: list[str], pictures: dict[str, Image.Image]) -> str:
    """Before and after are large, and the others are stacked beside them."""
    small = "".join(
        figure(jpeg(pictures[name]), name, "100%") for name in SMALL if name in pictures
    )
    large = [figure(jpeg(one), name, "39%") for name, one in pictures.items() if name not in SMALL]
    stack = f'<div style="display: inline-block; width: 18%; margin-right: 1%">{small}</div>'
    title = paragraph(lines[0], "font-weight: bold; margin-top: 12px")
    words = paragraph(" ".join(lines[1:]))
    return f'<div class="faceillum-card">{title}{words}{stack}{"".join(large)}</div>'
