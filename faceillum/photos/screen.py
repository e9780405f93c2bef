"""Notebook 10's screen: one photograph as it will be saved, and the same edit for a folder."""

import contextlib
import functools
import io
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ipywidgets
import numpy as np
from IPython.display import display
from PIL import Image

from ..core.directions import direction
from ..data.images import Source
from ..data.synthetic import portrait
from ..lab.errors import briefly
from ..lab.notebook import Run
from ..lab.records import AtRest, Recorded, figure
from ..lab.widgets import Message, wrapping_row
from ..portraits.finding.models import fetch_models
from .batches import Photos
from .controls import Offer, Transfer, Upload, show, tick_box
from .edits import Edit
from .findings import Row
from .folder import panel_for
from .matching import Matcher
from .preview import Preview
from .review import review_photos
from .settings import Settings


def _sample() -> io.BytesIO:
    """A synthetic head in side light, to show until the user gives a photograph."""
    pixels = np.rint(255 * portrait(1, yaw=15, light=direction(55, 20))).astype(np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    file.name = "synthetic.png"
    return file


class Workbench:
    """Controls for trying photographs. Display it as a cell's last value.

    A folder that is typed in is written to `run`'s `out`; with no `run`, to "results".
    An empty gallery or reference box means what is given here.
    """

    @briefly()
    def __init__(
        self,
        photos: Photos | None = None,
        lamps: object = None,
        aligned: bool = False,
        matcher: Matcher | None = None,
        strength: float = 1,
        ambient: float = 0.15,
        reference: str | Path | None = None,
        environment: str | Path | None = None,
        *,
        threshold: float | None = None,
        run: Run | None = None,
    ) -> None:
        if not aligned:
            fetch_models()  # without them, the cell itself should fail
        self._run = run or Run("10", "results")
        self._threshold, self._aligned = threshold, bool(aligned)
        self._matcher = self._given_matcher = matcher
        self._given_light = {"reference": reference, "environment": environment}
        self._reference = "", self._aligned  # as last read from its box
        self._preview: Preview | None = None
        self._settle, self._recording = AtRest(self._draw_cards), threading.Lock()
        self.downloads = ThreadPoolExecutor(1)
        self.settings = Settings(lamps, strength, ambient, self._redraw)
        self.folder = panel_for(self._run.out, self._aligned)
        self.folder.on_enter, self.folder.on_end = self._on_enter, self._keep_record
        self._lay_out()
        self.settings.copy_light(self._aligned, **self._given_light)
        if not (photos and self._run.unattended):
            self._offer(photos or {"a synthetic head": _sample()}, self._aligned)

    def _lay_out(self) -> None:
        self.transfer = Transfer(self._on_upload, self._on_download)
        self.photo = ipywidgets.Dropdown(description="photograph")
        self.aligned = tick_box("already cropped", self._aligned)
        for control in (self.photo, self.aligned):
            control.observe(self._open, "value")
        self.message, self.transfer_message, self.summary = Message(), Message(), Message()
        self.before = ipywidgets.Image(format="jpeg", layout={"width": "100%", "margin": "0"})
        self.caption, self.cards = ipywidgets.Label(), ipywidgets.HTML()
        self._after = ipywidgets.VBox([self.caption, self.settings.lamp.pad])
        before = ipywidgets.VBox([ipywidgets.Label("before"), self.before])
        self._pair = ipywidgets.HBox([before, self._after])
        self._result = ipywidgets.VBox([self.summary, self._pair, self.cards])
        show(self._result, False)
        choosing = wrapping_row(self.transfer, self.photo, self.aligned, self.transfer_message)
        self.box = Recorded([choosing, self.folder, self.settings, self.message, self._result])

    def _ipython_display_(self) -> None:
        display(self.box)

    @property
    def rows(self) -> list[Row]:
        """What was measured on each face of the photograph on show."""
        return self._preview.rows if self._preview else []

    def _on_upload(self, uploads: list[Upload]) -> None:
        sources: dict[str, Source] = {}
        for number, one in enumerate(uploads, 1):
            sources[f"{one.name} ({number})" if one.name in sources else one.name] = one
        self._offer(sources, self._aligned)
        if not uploads:
            self.message.say("Uploading…")

    def _on_enter(self, box: str) -> None:
        texts = {name: text.strip().strip("'\"") for name, text in self.folder.form.texts.items()}
        aligned = self.folder.aligned.value
        with self.folder.message.showing_errors("Reading…"):
            with contextlib.redirect_stdout(io.StringIO()) as said:  # else it goes to Jupyter's log
                if box == "folder" and not texts["folder"]:
                    raise ValueError("Type a folder on the machine that runs this notebook")
                photos = self._run.photos(texts["folder"]) if box == "folder" else None
                if box == "reference" or (texts["reference"], aligned) != self._reference:
                    typed = texts["reference"] and {"reference": texts["reference"]}
                    self.settings.copy_light(aligned, **typed or self._given_light)
                    self._reference = texts["reference"], aligned
                if box != "reference":
                    self._read_gallery(texts["gallery"], aligned)
            self.folder.message.say(said.getvalue().strip())
            if photos:
                self._offer(photos, aligned)
                settings, matcher = self.settings.for_batch, self._matcher
                review = functools.partial(
                    review_photos, photos, self._run, aligned=aligned, matcher=matcher, **settings
                )
                self.folder.start(f"{texts['folder']}, {self.settings.in_words}:", review)

    def _read_gallery(self, text: str, aligned: bool) -> None:
        self._matcher = self._given_matcher
        if text:
            self._matcher = Matcher(self._run.gallery(text), aligned, self._threshold)
            for file, reason in self._matcher.failures.to_numpy():
                print(f"Not enrolled: {file}: {reason}")
        if self._preview:
            self._preview.name_faces(self._matcher)
            self._draw_cards()

    def _offer(self, sources: Mapping[str, Source], aligned: bool) -> None:
        """Photographs to choose from, by name."""
        self.photo.value, self._sources = None, sources
        self.photo.options, self.aligned.value = list(sources), aligned
        self.photo.value = next(iter(sources), None)

    def _open(self, _: object = None) -> None:
        """Nothing of the last photograph may stay, on show or on record, beside the next."""
        self._preview, self.transfer.can_download = None, False
        show(self._result, False)
        self.cards.value = self.message.value = self.transfer_message.value = ""
        self.before.value = self.settings.lamp.pad.picture = b""
        self._keep_record()
        if self.photo.value is None:
            return
        with self.message.showing_errors("Looking for faces…"):
            if isinstance(source := self._sources[self.photo.value], Upload):
                source.require_whole()
            self._preview = preview = Preview(source, self.aligned.value, self._matcher)
            self.summary.say(preview.summary)
            self.before.value = preview.before
            for half in self._pair.children:
                half.layout.width, half.layout.margin = preview.width, "0 4px 0 2px"
            show(self._after, preview.usable)
            self._draw_after(preview)
            self.cards.value = preview.cards(self.settings.edit)
            show(self._result, True)
            self.transfer.can_download = bool(preview.usable)
        self._keep_record()

    def _redraw(self) -> None:
        """The whole picture follows at once; the cards and the record, when the controls rest."""
        if self._preview:
            with self.message.showing_errors():
                self._draw_after(self._preview)
            self._settle()

    def _draw_after(self, preview: Preview) -> None:
        if preview.usable:
            pad = self.settings.lamp.pad
            pad.picture = preview.after(self.settings.edit)
            self.caption.value = self.settings.in_words + "; drag on it to relight" * (not pad.lit)

    def _draw_cards(self) -> None:
        if self._preview:
            with self.message.showing_errors():
                self.cards.value = self._preview.cards(self.settings.edit)
            self._keep_record()

    def _keep_record(self) -> None:
        with self._recording:  # a batch ends on its own thread
            parts = [self.folder.said.value, self.folder.failure.value, self.message.value]
            if preview := self._preview:
                parts += [self.summary.value, figure(preview.before, "before", preview.width)]
                if after := self.settings.lamp.pad.picture:
                    parts.append(figure(after, self.settings.in_words, preview.width))
            self.box.keep("".join(parts) + self.cards.value)

    def _on_download(self, offer: Offer) -> None:
        """Each press is for what was on show then, and the controls go on meanwhile."""

        def make(preview: Preview, edit: Edit) -> None:
            with self.transfer_message.showing_errors("Making the copy…"):
                offer(*preview.copy(edit))

        if self._preview:
            self.downloads.submit(make, self._preview, self.settings.edit)
