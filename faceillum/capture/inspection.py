"""Notebook 11's report: which photographs disagree with the surface, and which few would do."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from ..cones.residual import best_rays
from ..core.arrays import to_gray
from ..core.directions import angle_between, angles
from ..core.filters import unit_rows
from ..lab.plots import PALETTE, light_maps, on_a_map
from ..shading.rendering import render
from ..shading.surfaces import Surface
from ..stereo.lambertian import least_squares
from .pictures import Pictures
from .reading import Capture

_TOO_DARK = 0.2  # of the median photograph, in the brightest twentieth of the object
_SUSPECT = 2.5  # times the median residual, or the median lamp's error
_LEAST_RESIDUAL, _LEAST_DEGREES = 4, 6  # nothing smaller is worth a remark
_GRAZING = 0.35  # of the object: a lamp that reaches less shows too little to be judged by
_UNEXPLAINED = 25  # per cent: a median residual beyond this shows that matte renders are no guide


class Inspection(Pictures):
    """A capture's pictures, and how each photograph differs from a matte render of the surface."""

    def __init__(self, capture: Capture, surface: Surface) -> None:
        super().__init__(capture, surface)
        self._gray = np.array([to_gray(photo, 1) for photo in self.photos]) * self.mask
        self._matte = render(self.surface, self.directions)
        self._lit = self._matte > 0.1 * self.surface.albedo  # where each lamp should reach
        self._lit[~self._lit.any((1, 2))] = self.mask

    def difference(self, index: int) -> np.ndarray:
        """A picture of the residual: mid-grey is none, and white is 50% too bright."""
        return np.clip(0.5 + self._residual(index), 0, 1)

    def report(self) -> pd.DataFrame:
        """Each photograph's stated light, its residual, and the lamp that it shows by itself."""
        misfits = (np.abs(self._residual(index)[lit]) for index, lit in enumerate(self._lit))
        residuals = np.array([100 * misfit.clip(max=1).mean() for misfit in misfits], float)
        shown = self._shown_lights() + 1e-12
        errors, strengths = angle_between(shown, self.directions), np.linalg.norm(shown, axis=1)
        azimuths, elevations = angles(self.directions)
        columns = {
            "photograph": self.files,
            "azimuth": azimuths.round(1) + 0.0,
            "elevation": elevations.round(1) + 0.0,
            "residual (%)": residuals.round(1),
            "lamp off by (degrees)": errors.round(1),
            "strength": (strengths / np.median(strengths)).round(2),
            "remark": self._remarks(residuals, errors),
        }
        return pd.DataFrame(columns)

    def verdict(self, report: pd.DataFrame) -> str:
        """The report in a sentence or two."""
        if len(report) == 3:
            return "Three photographs fit any lights, so the residuals cannot reveal a fault."
        residual = report["residual (%)"].median()
        text = f"The photographs differ from matte renders of the surface by {residual:.0f}%."
        if unexplained := residual > _UNEXPLAINED:
            text += " That is too much to judge single lamps by."
            text += " Unless the object is metallic, its lights or their order are wrong."
        named = [f"{row.photograph} ({row.remark})" for row in report.itertuples() if row.remark]
        if named:
            return f"{text} Look at: {', '.join(named)}."
        return text if unexplained else f"{text} None stands out."

    def worst(self, report: pd.DataFrame, count: int) -> pd.DataFrame:
        """Every row with a remark, and then the largest residuals, up to `count` rows in all."""
        ranked = report.sort_values("residual (%)", ascending=False, kind="stable")
        remarked = ranked["remark"] != ""
        return pd.concat([ranked[remarked], ranked[~remarked]]).head(max(count, remarked.sum()))

    def lamp_map(self, report: pd.DataFrame) -> None:
        """Draw the lamps as the camera sees them, numbered as in the report, remarks marked."""
        light_maps({"The lamps": self.directions})
        for index, place in enumerate(zip(*on_a_map(self.directions))):
            plt.annotate(str(index), place, (4, 4), textcoords="offset points", fontsize=7)
        if len(remarked := self.directions[report["remark"] != ""]):
            marks = plt.scatter(*on_a_map(remarked), s=90, c=PALETTE[3], marker="X", zorder=4)
            plt.gcf().legend([marks], ["with a remark"], loc="upper right")

    def spanning(self, n: int, among: np.ndarray) -> tuple[np.ndarray, float]:
        """The n photographs `among` a mask that best span those, and the energy share they miss."""
        usable = np.flatnonzero(among)
        rays = unit_rows(self._gray[usable].astype(float))
        energies, mixes = np.linalg.eigh(rays @ rays.T)
        coordinates = mixes * np.sqrt(energies.clip(0))  # along the rays' principal axes
        chosen = best_rays(coordinates[None], energies.clip(0)[None] / len(rays), min(n, len(rays)))
        explained = np.sum((coordinates @ np.linalg.qr(coordinates[chosen].T)[0]) ** 2)
        return np.sort(usable[chosen]), max(0, 1 - float(explained) / len(rays))

    def _remarks(self, residuals: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """The first that applies to each photograph."""
        brightness = np.quantile(self._gray[:, self.mask], 0.95, axis=1)
        brightness /= np.median(brightness)
        grazing = (self._lit[:, self.mask].mean(1) < _GRAZING) & (brightness < 1)
        rules = {
            "too dark": brightness < _TOO_DARK,
            "": grazing | (np.median(residuals) > _UNEXPLAINED),
            "lamp not where stated": errors > max(_SUSPECT * np.median(errors), _LEAST_DEGREES),
            "bad frame": residuals > max(_SUSPECT * np.median(residuals), _LEAST_RESIDUAL),
        }
        return np.select(list(rules.values()), list(rules), "")

    def _residual(self, index: int) -> np.ndarray:
        """A photograph minus its matte render at the best strength, in shares of their level."""
        photo, matte, lit = self._gray[index], self._matte[index], self._lit[index]
        gain = np.median(photo[lit] / (matte[lit] + 1e-12))
        return (photo - gain * matte) / max(np.median(photo[lit] + matte[lit]) / 2, 1e-12)

    def _shown_lights(self) -> np.ndarray:
        """The light (K, 3) that best explains each photograph of the surface, by absolute error."""
        values = self._gray[:, self.mask].T[::5]
        field = (self.surface.normals * self.surface.albedo[..., None])[self.mask][::5]
        level = np.quantile(values, 0.8, axis=0) + 1e-12
        weights = lit = (values > 0.15 * level).astype(float)
        for _ in range(10):
            lights = least_squares(values, weights, field)
            weights = lit / np.hypot((values - field @ lights.T) / level, 0.02)
        return lights
