"""The photograph on the workbench: fitted once, shown small, and saved at full size."""

from pathlib import Path

import numpy as np

from ..core.arrays import to_float
from ..core.warps import resize
from ..data.images import Source, open_image
from ..lab.records import figure, paragraph
from ..lab.widgets import encode
from ..portraits.finding.search import NoFaceError
from ..portraits.portrait import Portrait, reduced
from .cards import closeup, panels, sentences, with_boxes
from .findings import Crop, Edit, Face, change_columns, find_faces, usable
from .matching import Matcher
from .review import copy_of, face_rows

_SIDE, _CLOSEUP = 720, 384  # pixels that are sent: the whole photograph's longer side, and a face
_LARGEST = 2400  # pixels along the copy that closeups are cut from, so that cards come quickly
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
        self.file = open_image(source)
        try:
            self.faces = find_faces(self.file.pixels, aligned)
        except NoFaceError:
            advice = "If it is a crop from eyebrows to chin, tick “already cropped”"
            raise ValueError(f"{self.file.name}: no face found. {advice}") from None
        except ValueError as error:
            raise ValueError(f"{self.file.name}: {error}") from None
        self.name_faces(matcher)
        self._longer_side = max(self.file.pixels.shape[:2])
        self.small = _within(usable(self.faces), _SIDE)
        self._detailed = _within(usable(self.faces), self._side_for_closeups())
        self.before = self._boxed()
        self._panels = [
            {name: encode(one) for name, one in panels(face, None, "", _CLOSEUP).items()}
            for face in self.faces
        ]

    def name_faces(self, matcher: Matcher | None) -> None:
        self.rows = [{"file": self.file.name} | row for row in face_rows(self.faces, matcher)]

    @property
    def width(self) -> str:
        """Of the whole photograph on the page, where two stand side by side."""
        rows, columns = self.file.pixels.shape[:2]
        return "48%" if columns > 0.9 * rows else f"{round(_UPRIGHT_HEIGHT * columns / rows)}px"

    @property
    def summary(self) -> str:
        (rows, columns), count = self.file.pixels.shape[:2], len(self.faces)
        text = f"{self.file.name}, {columns} × {rows} pixels: {count} face{'s' * (count > 1)}"
        refused = count - len(self.small)
        return text + (f", of which {refused} cannot be measured or changed" if refused else "")

    def _side_for_closeups(self) -> int:
        portraits = [face for face in self.faces if isinstance(face, Portrait)]
        scales = [portrait.window.matrix(_CLOSEUP)[0, 0] for portrait in portraits]
        return min(round(self._longer_side * max(scales)), _LARGEST) if scales else _SIDE

    def _boxed(self) -> bytes:
        pixels = self.small[0].photo if self.small else self.file.pixels
        picture = np.atleast_3d(to_float(_resized(pixels, _SIDE))) * np.ones(3, np.float32)
        boxes = [np.array(face.box) for face in self.faces if not isinstance(face, Crop)]
        return encode(with_boxes(picture, [box * _SIDE / self._longer_side for box in boxes]))

    def after(self, edit: Edit) -> bytes:
        """A JPEG of the small photograph, with every face changed as it will be in the copy."""
        return encode(edit.apply(self.small).image)

    def cards(self, edit: Edit) -> str:
        """HTML: each face in words, and close up before and after."""
        rows, pictures = [dict(row) for row in self.rows], [dict(one) for one in self._panels]
        if self._detailed:
            image, amounts, notes = edit.apply(self._detailed)
            places = [index for index, row in enumerate(rows) if "error" not in row]
            for index, face, amount, note in zip(places, self._detailed, amounts, notes):
                rows[index] |= change_columns(amount, note)
                if isinstance(face, Crop):  # which is its own closeup
                    del pictures[index]["before"]
                else:
                    pictures[index]["before"] = encode(closeup(face, face.photo, _CLOSEUP))
                    pictures[index]["after"] = encode(closeup(face, image, _CLOSEUP))
        return "".join(map(_card, map(sentences, rows), pictures))

    def copy(self, edit: Edit) -> tuple[str, bytes]:
        """The name and content of the whole edited photograph."""
        image, amounts, _ = edit.apply(usable(self.faces), keep_type=True)
        name = Path(self.file.name)
        return f"{name.stem}_{edit.label}{name.suffix}", copy_of(self.file, image, amounts)


def _card(lines: list[str], pictures: dict[str, bytes]) -> str:
    """Before and after are large, and the others are stacked beside them."""
    compared = [name for name in ("before", "after") if name in pictures]
    large = [figure(pictures.pop(name), name, "39%") for name in compared]
    small = "".join(figure(picture, name, "100%") for name, picture in pictures.items())
    stack = f'<div style="display: inline-block; width: 18%; margin-right: 1%">{small}</div>'
    title = paragraph(lines[0], "font-weight: bold; margin-top: 12px")
    words = paragraph(" ".join(lines[1:]))
    return f'<div class="faceillum-card">{title}{words}{stack}{"".join(large)}</div>'
