"""Notebook 10's screen: one photograph as it will be saved, and the same edit for a folder."""

import contextlib
import io
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ipywidgets
import numpy as np
from IPython.display import display
from PIL import Image

from ..core.directions import direction
from ..data.images import Source
from ..data.synthetic import portrait
from ..lab.controls import Form, Offer, Transfer, Upload
from ..lab.errors import briefly
from ..lab.notebook import Run
from ..lab.records import AtRest, Recorded, figure
from ..lab.widgets import Message, show, wrapping_row
from ..portraits.finding.models import fetch_models
from .batches import Photos, Row
from .findings import Edit
from .folder import Progress, stop_batch_into
from .matching import Matcher
from .preview import Preview
from .settings import Settings

Sources = dict[str, Callable[[], Source]]  # photographs to choose from, by name
_BOXES = {
    "folder": "photographs to write out, with the settings below",
    "gallery": "optional: known people, to name the faces",
    "reference": "optional: a photograph whose light to copy",
}
_ALL_WIDE = {"description_width": "initial"}


def _sample() -> io.BytesIO:
    """A synthetic head in side light, to show until the user gives a photograph."""
    pixels = np.rint(255 * portrait(1, yaw=15, light=direction(55, 20))).astype(np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    file.name = "synthetic.png"
    return file


def _tick_box(ticked: bool, label: str) -> ipywidgets.Checkbox:
    return ipywidgets.Checkbox(
        bool(ticked), description=label, indent=False, layout={"width": "auto"}
    )


def _sources(photos: Photos) -> Sources:
    return {name: path.absolute for name, path in photos.items()}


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
        if run:
            stop_batch_into(run.out)
        self._run, self._threshold, self._aligned = run, threshold, bool(aligned)
        self._matcher = self._given_matcher = matcher
        self._given_light = {"reference": reference, "environment": environment}
        self._reference = "", self._aligned  # as last read from its box
        self._sources: Sources = {}
        self._preview: Preview | None = None
        self._settle = AtRest(self._draw_cards)
        self._recording = threading.Lock()
        self.downloads = ThreadPoolExecutor(1)
        self.settings = Settings(lamps, strength, ambient, self._redraw)
        self._lay_out()
        self.settings.copy_light(self._aligned, **self._given_light)
        if not photos:
            self._offer({"a synthetic head": _sample}, self._aligned)
        elif not (run and run.unattended):
            self._offer(_sources(photos), self._aligned)

    def _lay_out(self) -> None:
        self.transfer = Transfer(self._on_upload_start, self._on_upload, self._on_download)
        self.transfer_message = Message()
        self.form = Form(self._on_enter, boxes=_BOXES, button="Process the folder")
        self.folder_aligned = _tick_box(self._aligned, "these three hold cropped faces")
        self.form_message, self.progress = Message(), Progress(self._on_busy)
        self.photo = ipywidgets.Dropdown(description="photograph", style=_ALL_WIDE)
        self.aligned = _tick_box(self._aligned, "already cropped")
        for control in (self.photo, self.aligned):
            control.observe(self._open, "value")
        self.message, self.summary, self.caption = Message(), Message(), ipywidgets.Label()
        self.before = ipywidgets.Image(format="jpeg", layout={"width": "100%", "margin": "0"})
        self.cards = ipywidgets.HTML()
        self._after = ipywidgets.VBox([self.caption, self.settings.lamp.pad])
        before = ipywidgets.VBox([ipywidgets.Label("before"), self.before])
        self._pair = ipywidgets.HBox([before, self._after])
        self._result = ipywidgets.VBox([self.summary, self._pair, self.cards])
        show(self._result, False)
        self.box = Recorded(
            [
                wrapping_row(self.transfer, self.photo, self.aligned, self.transfer_message),
                *(self.form, self.folder_aligned, self.form_message, self.progress),
                *(self.settings, self.message, self._result),
            ]
        )

    def _ipython_display_(self) -> None:
        display(self.box)

    @property
    def rows(self) -> list[Row]:
        """What was measured on each face of the photograph on show."""
        return self._preview.rows if self._preview else []

    def _on_upload_start(self) -> None:
        self._offer({}, self._aligned)
        self.message.say("Uploading…")

    def _on_upload(self, uploads: list[Upload]) -> None:
        sources: Sources = {}
        for number, upload in enumerate(uploads, 1):
            label = f"{upload.name} ({number})" if upload.name in sources else upload.name
            sources[label] = upload.open
        self._offer(sources, self._aligned)

    def _on_enter(self, box: str) -> None:
        if self.form.disabled:  # a second Enter that came before the browser knew
            return
        texts = {name: text.strip().strip("'\"") for name, text in self.form.texts.items()}
        run = self._run = self._run or Run("10", "results")
        aligned = self.folder_aligned.value
        with self.form_message.showing_errors("Reading…"):
            with contextlib.redirect_stdout(io.StringIO()) as said:  # else it goes to Jupyter's log
                if box == "folder" and not texts["folder"]:
                    raise ValueError("Type a folder on the machine that runs this notebook")
                photos = run.photos(texts["folder"]) if box == "folder" else None
                if box == "reference" or (texts["reference"], aligned) != self._reference:
                    self._read_reference(texts["reference"], aligned)
                if box != "reference":
                    self._read_gallery(run, texts["gallery"], aligned)
            self.form_message.say(said.getvalue().strip())
            if photos:
                self._offer(_sources(photos), aligned)
                heading = f"{texts['folder']}, {self.settings.in_words}:"
                settings = self.settings.for_batch | {"aligned": aligned, "matcher": self._matcher}
                self.progress.start(photos, run, heading, **settings)

    def _read_reference(self, text: str, aligned: bool) -> None:
        self.settings.copy_light(aligned, **{"reference": text} if text else self._given_light)
        self._reference = text, aligned

    def _read_gallery(self, run: Run, text: str, aligned: bool) -> None:
        if not text:
            self._matcher = self._given_matcher
        else:
            self._matcher = Matcher(run.gallery(text), aligned, self._threshold)
            for file, reason in self._matcher.failures.to_numpy():
                print(f"Not enrolled: {file}: {reason}")
        if self._preview:
            self._preview.name_faces(self._matcher)
            self._draw_cards()

    def _on_busy(self, busy: bool) -> None:
        self._keep_record()
        self.form.disabled = busy

    def _offer(self, sources: Sources, aligned: bool) -> None:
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
            source = self._sources[self.photo.value]()
            self._preview = preview = Preview(source, self.aligned.value, self._matcher)
            self.summary.say(preview.summary)
            self.before.value = preview.before
            for half in self._pair.children:
                half.layout.width, half.layout.margin = preview.width, "0 4px 0 2px"
            show(self._after, preview.small)
            self._draw_after(preview)
            self.cards.value = preview.cards(self.settings.edit)
            show(self._result, True)
            self.transfer.can_download = bool(preview.small)
        self._keep_record()

    def _redraw(self) -> None:
        """The whole picture follows at once; the cards and the record, when the controls rest."""
        if self._preview:
            with self.message.showing_errors():
                self._draw_after(self._preview)
            self._settle()

    def _draw_after(self, preview: Preview) -> None:
        if preview.small:
            pad = self.settings.lamp.pad
            pad.picture = preview.after(self.settings.edit)
            hint = "" if pad.lit else "; drag on it to relight"
            self.caption.value = self.settings.in_words + hint

    def _draw_cards(self) -> None:
        if self._preview:
            with self.message.showing_errors():
                self.cards.value = self._preview.cards(self.settings.edit)
            self._keep_record()

    def _keep_record(self) -> None:
        with self._recording:  # a batch ends on its own thread
            parts = [self.progress.said.value, self.progress.message.value, self.message.value]
            if preview := self._preview:
                parts += [self.summary.value, figure(preview.before, "before", preview.width)]
                if after := self.settings.lamp.pad.picture:
                    parts.append(figure(after, self.settings.in_words, preview.width))
                parts.append(self.cards.value)
            self.box.keep("".join(parts))

    def _on_download(self, offer: Offer) -> None:
        """Each press is for what was on show then, and the controls go on meanwhile."""

        def make(preview: Preview, edit: Edit) -> None:
            with self.transfer_message.showing_errors("Making the copy…"):
                offer(*preview.copy(edit))

        if self._preview:
            self.downloads.submit(make, self._preview, self.settings.edit)
