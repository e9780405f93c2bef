"""The workbench's controls that choose an edit."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import ipywidgets

from ..lab.parameters import as_lamps
from ..lab.widgets import LampControl, wrapping_row
from .cards import whence
from .edits import Edit, edits_for

CORRECT, RELIGHT, COPY = "Correct", "Relight", "Copy a light"


class Settings(ipywidgets.VBox):
    """A mode, and its sliders. The lamp's pad is for the caller to place."""

    def __init__(
        self, lamps: object, strength: float, ambient: float, on_change: Callable[[], None]
    ) -> None:
        chosen = as_lamps(lamps)
        self.mode = ipywidgets.ToggleButtons(options=[CORRECT, RELIGHT])
        self.mode.value = RELIGHT if chosen else CORRECT
        self.lamp = LampControl(*chosen[0]) if chosen else LampControl()
        self.strength = ipywidgets.FloatSlider(strength, max=1, step=0.05, description="strength")
        self.ambient = ipywidgets.FloatSlider(
            ambient, max=max(1, ambient), step=0.05, description="ambient"
        )
        self._of_lamp = [*self.lamp.sliders, self.ambient]
        super().__init__([wrapping_row(self.mode, self.strength), wrapping_row(*self._of_lamp)])
        self._on_change = on_change
        self._light_file: dict[str, str] = {}
        self._copying = Edit()
        self._show_lamp()
        self.lamp.pad.observe(self._on_lamp, "value")
        for control in (self.mode, self.strength, self.ambient):
            control.observe(self._changed, "value")

    def copy_light(self, aligned: bool, **files: Any) -> None:
        """Choose the light of a `reference` or an `environment`. With neither, that mode goes."""
        file = next(({kind: path} for kind, path in files.items() if path is not None), {})
        (self._copying,) = edits_for(None, 1, self.ambient.value, **file, aligned=aligned).values()
        self._light_file, mode = file, self.mode.value
        self.mode.options = [CORRECT, RELIGHT, COPY] if file else [CORRECT, RELIGHT]
        self.mode.value = COPY if file else CORRECT if mode == COPY else mode
        self._changed()

    @property
    def edit(self) -> Edit:
        if self.mode.value == COPY:
            return replace(self._copying, strength=self.strength.value)
        azimuth, elevation = self.lamp.pad.value
        lamp = (azimuth, elevation) if self.mode.value == RELIGHT else None
        return Edit(lamp, self.strength.value, self.ambient.value)

    @property
    def for_batch(self) -> dict[str, Any]:
        """The same edit, as arguments of `review_photos`."""
        edit = self.edit
        settings = {"lamps": edit.lamp, "strength": edit.strength, "ambient": self.ambient.value}
        return {**settings, **self._light_file} if self.mode.value == COPY else settings

    @property
    def in_words(self) -> str:
        edit = self.edit
        if edit.lamp is None:
            return f"in the light of {edit.source}" if edit.source else edit.caption
        return "relit from {} ({:g}°, {:g}°)".format(whence(*edit.lamp), *edit.lamp)

    def _on_lamp(self, _: object) -> None:
        if self.mode.value == RELIGHT:
            self._changed()
        else:
            self.mode.value = RELIGHT

    def _changed(self, _: object = None) -> None:
        self._show_lamp()
        self._on_change()

    def _show_lamp(self) -> None:
        self.lamp.pad.lit = self.mode.value == RELIGHT
        for slider in self._of_lamp:  # hiding them would move the picture under the hand
            slider.disabled = not self.lamp.pad.lit
