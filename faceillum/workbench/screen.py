"""Notebook 10's first screen: one photograph at a time, with a lamp to move."""

import asyncio
import base64
import html
import io
from collections.abc import Callable
from pathlib import Path

import ipywidgets
import numpy as np
from IPython.display import DisplayHandle, display
from PIL import Image

from ..core.directions import direction
from ..data.folders import list_photos
from ..data.images import Source, open_image
from ..data.synthetic import portrait
from ..lab.controls import Transfer, Upload
from ..lab.parameters import as_lamps, as_path
from ..lab.widgets import LampControl, Message, encode, wrapping_row
from ..portraits.finding.models import fetch_models
from ..portraits.portrait import Portrait
from .batches import Photos, Row
from .cards import card, closeup, panels, sentences, sheet
from .findings import Edit, Face, Refused, change_columns, find_faces, usable
from .matching import Matcher
from .review import copy_of, face_rows

_PREVIEW = 384  # pixels
_SETTLE = 0.4  # seconds that the controls must rest before the cards follow
_CORRECT, _RELIGHT = "Correct", "Relight"
_ALL_WIDE = {"description_width": "initial"}


def _sample() -> io.BytesIO:
    """A synthetic head in side light, to show until the user gives a photograph."""
    pixels = np.rint(255 * portrait(1, yaw=15, light=direction(55, 20))).astype(np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    file.name = "synthetic.png"
    return file


class _Photograph:
    """The photograph on the bench, with its faces fitted once."""

    def __init__(self, source: Source, aligned: bool, matcher: Matcher | None) -> None:
        self.file = open_image(source)
        try:
            self.faces = find_faces(self.file.pixels, aligned)
        except ValueError as error:
            raise ValueError(f"{self.file.name}: {error}") from None
        self.rows = [{"file": self.file.name} | row for row in face_rows(self.faces, matcher)]
        self.closeups: dict[int, Face] = {
            index: face.closeup(_PREVIEW) if isinstance(face, Portrait) else face
            for index, face in enumerate(self.faces)
            if not isinstance(face, Refused)
        }

    def cards(self, edit: Edit) -> tuple[bytes, str]:
        """A picture of every face's card, and the same in words."""
        cards, words = [], []
        for index, row in enumerate(self.rows):
            face, image = self.closeups.get(index, self.faces[index]), None
            if not isinstance(face, Refused):
                image, amounts, notes = edit.apply([face])
                row = row | change_columns(amounts[0], notes[0])
            cards.append(card(row, panels(face, image, edit.caption)))
            words += sentences(row)
        return sheet(cards, columns=1), " ".join(words)

    def copy(self, edit: Edit) -> tuple[str, bytes]:
        """The name and content of the whole edited photograph."""
        image, amounts, _ = edit.apply(usable(self.faces))
        name = Path(self.file.name)
        return f"{name.stem}_{edit.label}{name.suffix}", copy_of(self.file, image, amounts)


class Workbench:
    """Controls for trying photographs. Display it as a cell's last value.

    A widget is not saved with its notebook, so the cards are also kept in an ordinary output,
    which is hidden for as long as the widget is there.
    """

    def __init__(
        self,
        photos: Photos | None = None,
        lamps: object = None,
        aligned: bool = False,
        matcher: Matcher | None = None,
        strength: float = 1,
        ambient: float = 0.15,
    ) -> None:
        if not aligned:
            fetch_models()  # without them, the cell itself should fail
        self._matcher = matcher
        self._photograph: _Photograph | None = None
        self._sources: dict[str, Callable[[], Source]] = {}
        self._record: DisplayHandle | None = None
        self._timer: asyncio.TimerHandle | None = None
        chosen_lamps = as_lamps(lamps)
        self.transfer = Transfer(self._on_upload_start, self._on_upload, self._on_download)
        self.folder = ipywidgets.Text(
            placeholder="or type a folder, then Enter", continuous_update=False
        )
        self.aligned = ipywidgets.Checkbox(aligned, description="already cropped", indent=False)
        self.photo = ipywidgets.Dropdown(description="photograph", style=_ALL_WIDE)
        self.face = ipywidgets.Dropdown(description="face", style=_ALL_WIDE)
        self.mode = ipywidgets.ToggleButtons(options=[_CORRECT, _RELIGHT])
        self.mode.value = _RELIGHT if chosen_lamps else _CORRECT
        self.lamp = LampControl(*chosen_lamps[0]) if chosen_lamps else LampControl()
        self.strength = ipywidgets.FloatSlider(strength, max=1, step=0.05, description="strength")
        self.ambient = ipywidgets.FloatSlider(
            ambient, max=max(1, ambient), step=0.05, description="ambient"
        )
        self.message, self.cards = Message(), ipywidgets.HTML()
        self._lay_out()
        self._connect()
        if photos:
            self._offer_files(photos)
        else:
            self._offer({"a synthetic head": _sample})

    def _lay_out(self) -> None:
        hint = ipywidgets.Label("Drag the lamp over the picture.")
        controls = [self.face, self.mode, *self.lamp.sliders, self.ambient, self.strength, hint]
        self._result = ipywidgets.VBox(
            [wrapping_row(self.lamp.pad, ipywidgets.VBox(controls)), self.cards]
        )
        choosers = wrapping_row(self.transfer, self.folder), wrapping_row(self.photo, self.aligned)
        self.box = ipywidgets.VBox([*choosers, self.message, self._result])

    def _connect(self) -> None:
        self.folder.observe(self._on_folder, "value")
        for control in (self.photo, self.aligned):
            control.observe(self._open, "value")
        for control in (self.lamp.pad, self.ambient):
            control.observe(self._on_lamp, "value")
        for control in (self.face, self.mode, self.strength):
            control.observe(self._redraw, "value")

    def _ipython_display_(self) -> None:
        display(self.box)
        self._record = display(self._as_record(), raw=True, display_id=True)

    @property
    def edit(self) -> Edit:
        azimuth, elevation = self.lamp.pad.value
        lamp = (azimuth, elevation) if self.mode.value == _RELIGHT else None
        return Edit(lamp, self.strength.value, self.ambient.value)

    @property
    def rows(self) -> list[Row]:
        """What was measured on each face of the photograph on show."""
        return self._photograph.rows if self._photograph else []

    def _on_upload_start(self) -> None:
        self._offer({})
        self.message.say("Uploading…")

    def _on_upload(self, uploads: list[Upload]) -> None:
        sources: dict[str, Callable[[], Source]] = {}
        for number, upload in enumerate(uploads, 1):
            label = f"{upload.name} ({number})" if upload.name in sources else upload.name
            sources[label] = upload.open
        self._offer(sources)

    def _on_folder(self, _: object) -> None:
        if typed := self.folder.value.strip().strip("'\""):
            self._clear()
            with self.message.showing_errors():
                self._offer_files(list_photos(as_path(typed)))
            self._keep_record()

    def _offer_files(self, photos: Photos) -> None:
        self._offer({name: path.absolute for name, path in photos.items()})

    def _offer(self, sources: dict[str, Callable[[], Source]]) -> None:
        self.photo.value, self._sources = None, sources
        self.photo.options = list(sources)
        self.photo.value = next(iter(sources), None)

    def _clear(self) -> None:
        """Nothing of the last photograph may stay on show beside a message about the next."""
        self._photograph, self.cards.value = None, ""
        self._result.layout.display = "none"
        self.transfer.can_download = False

    def _open(self, _: object = None) -> None:
        self._clear()
        if self.photo.value is None:
            return
        with self.message.showing_errors("Looking for faces…"):
            source = self._sources[self.photo.value]()
            photograph = _Photograph(source, self.aligned.value, self._matcher)
            self.face.options = [(str(index + 1), index) for index in photograph.closeups]
            self.face.value = next(iter(photograph.closeups), None)
            self.face.layout.display = None if len(photograph.faces) > 1 else "none"
            self._photograph = photograph
            self._draw_preview()
            self._draw_cards()
            self._result.layout.display = None
            self.transfer.can_download = bool(photograph.closeups)
        self._keep_record()

    def _on_lamp(self, _: object) -> None:
        if self.mode.value == _RELIGHT:
            self._redraw()
        else:
            self.mode.value = _RELIGHT

    def _redraw(self, _: object = None) -> None:
        """The picture under the lamp follows at once, and the cards when the controls rest."""
        if self._photograph:
            with self.message.showing_errors():
                self._draw_preview()
            if self._timer:
                self._timer.cancel()
            self._timer = _later(self._settle)

    def _settle(self) -> None:
        if self._photograph:
            with self.message.showing_errors():
                self._draw_cards()
            self._keep_record()

    def _draw_preview(self) -> None:
        face = self._photograph.closeups.get(self.face.value) if self._photograph else None
        self.lamp.pad.layout.display = None if face else "none"
        if face:
            self.lamp.pad.picture = encode(closeup(face, self.edit.apply([face]).image, _PREVIEW))

    def _draw_cards(self) -> None:
        if self._photograph:
            picture, words = self._photograph.cards(self.edit)
            source = f"data:image/jpeg;base64,{base64.b64encode(picture).decode()}"
            self.cards.value = f'<img src="{source}" alt="{html.escape(words)}">'

    def _as_record(self) -> dict[str, str]:
        hint = "<p><em>The last result. Run this cell to get the controls.</em></p>"
        shown = f'<div class="faceillum-record">{hint}{self.message.value}{self.cards.value}</div>'
        return {"text/html": shown, "text/plain": "<the workbench's result>"}

    def _keep_record(self) -> None:
        if self._record:
            self._record.update(self._as_record(), raw=True)

    def _on_download(self) -> None:
        if self._photograph:
            with self.message.showing_errors("Making the full-size copy…"):
                self.transfer.offer(*self._photograph.copy(self.edit))


def _later(action: Callable[[], None]) -> asyncio.TimerHandle | None:
    try:
        return asyncio.get_running_loop().call_later(_SETTLE, action)
    except RuntimeError:  # outside a kernel nothing would ever call it
        action()
        return None
