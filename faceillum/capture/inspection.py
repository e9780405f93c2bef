"""What notebook 11 does with a capture: its lights, its report, its pictures and its files."""

import dataclasses
import os
import shutil
import tempfile
import textwrap
from collections.abc import Iterable
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from ..core.arrays import to_float, to_gray
from ..core.colour import to_linear, to_srgb
from ..core.directions import FRONTAL, angle_between, angles, from_polar, to_polar, unit
from ..core.filters import unit_rows
from ..core.warps import resize
from ..data.tables import write_table
from ..lab.errors import briefly
from ..lab.notebook import Run
from ..lab.parameters import as_path
from ..lab.plots import PALETTE, light_maps
from ..portraits.finding.verification import NoFaceError
from ..shading.heads import head_model, random_weights, see, skin
from ..shading.meshes import Mesh, to_mesh, white_of
from ..shading.poses import Placement, Pose
from ..shading.raster import rasterise
from ..shading.rendering import render
from ..shading.surfaces import Surface
from ..stereo.lambertian import least_squares
from ..stereo.photographs import bounds, shape_within
from ..stereo.solver import check_lights
from .face_lights import lights_from_face
from .files import Capture
from .reading import read_capture
from .spanning import spanning_rays

_SHOWN_PIXELS, _VIEW_SIDE = 120_000, 360
_TITLE_LETTERS = 18  # on a line above a picture
_SUSPECT = 2.5  # times the median residual, or the median lamp's error
_LEAST_RESIDUAL, _LEAST_DEGREES = 4, 6  # nothing smaller is worth a remark
_GRAZING = 0.35  # of the object: a lamp that reaches less shows too little to be judged by
_UNEXPLAINED = 25  # per cent: a median residual beyond this shows that matte renders are no guide


@briefly()
def open_capture(
    folder: str | None, lights: str | None = None, encoding: str = "auto", hollow: bool = False
) -> Capture:
    """A folder's capture, or a built-in one. Lights that it does not state come from the face.

    Lights that cannot be those of the photographs are refused, with the convention that would fit.
    """
    if folder is None:
        if lights is not None:
            raise ValueError("lights are given, but no capture: give its folder too")
        return _built_in()
    capture = read_capture(as_path(folder), None if lights is None else as_path(lights), encoding)
    if capture.lights is not None:
        try:
            check_lights(capture.images, capture.lights, capture.mask, hollow)
        except ValueError as error:
            source = next(note for note in capture.notes if note.startswith("Lights"))
            raise ValueError(
                f"{capture.name} ({source.replace('Lights:', 'lights')}): {error}"
            ) from None
    else:
        try:
            capture.lights = lights_from_face(capture.images)
        except NoFaceError:
            raise ValueError(
                f"the lights of {capture.name} are unknown: it has no lights.csv or .lp file, no "
                "mirror ball's folder named chrome, and no face to find them from. "
                "See docs/capture.md"
            ) from None
        capture.notes.append("Lights: from the face itself")
    return capture


def _built_in() -> Capture:
    """A slightly glossy head before a black backdrop, under two rings of lamps."""
    placement = Placement(np.eye(3), 11.0, np.array([140.0, 135, 0]))
    head = see(head_model().vertices(random_weights(1)), placement, (340, 280))
    lights = from_polar([20] * 4 + [45] * 8, [*range(45, 360, 90), *range(0, 360, 45)])
    shading = render(Surface(head.raster.mask, head.normals, head.height), lights)[..., None]
    halfways = np.tensordot(unit(lights + FRONTAL), head.normals, (1, 2))[..., None]
    gloss = 0.1 * halfways.clip(0.5) ** 40
    images = shading * (0.9 * to_linear(head.colours(skin(1))) + gloss)
    images += np.random.default_rng(0).normal(0, 0.002, images.shape)
    files = [f"lamp {number}" for number in range(1, len(lights) + 1)]
    notes = ["A built-in person. Set `capture` to a folder of your own."]
    return Capture("synthetic", files, list(images.clip(0, 1).astype("f")), lights, None, notes)


class Inspection:
    """A capture and its surface, cropped to the object and small enough to redraw at once."""

    def __init__(self, capture: Capture, surface: Surface) -> None:
        mask = np.ones(surface.height.shape, bool) if surface.mask is None else surface.mask
        box = bounds(mask)
        shape = shape_within(mask[box].shape, _SHOWN_PIXELS)
        colour = None if surface.color_albedo is None else surface.color_albedo[box]
        layers = surface.albedo[box], surface.normals[box], surface.height[box]
        self.surface = Surface(*layers, mask[box], colour).resized(shape)
        self.mask = np.asarray(self.surface.mask)
        self.files, self.lights = capture.files, np.asarray(capture.lights)
        self.directions = unit(self.lights)
        self.photos = np.array([to_float(resize(image[box], shape), 1) for image in capture.images])
        self._gray = np.array([to_gray(photo, 1) for photo in self.photos]) * self.mask
        small = self.surface
        self._albedo = small.albedo if small.color_albedo is None else small.color_albedo
        self._white = white_of(self._albedo)
        self._mesh = to_mesh(small.height, small.normals, self._albedo, self.mask)
        self._exposure = 0.8 / np.quantile(self._albedo[self.mask], 0.99)
        self._matte = render(self.surface, self.lights)

    def maps(self) -> dict[str, np.ndarray]:
        """Pictures of the albedo, the normals and the height."""
        normals = (self.surface.normals + 1) / 2 * self.mask[..., None]
        return {
            "albedo": self._shown(self._albedo),
            "normals": normals,
            "height": self.surface.height,
        }

    def photograph(self, index: int) -> np.ndarray:
        return self._shown(self.photos[index] / np.linalg.norm(self.lights[index]))

    def relit(self, light: np.ndarray) -> np.ndarray:
        """The object, matte, under a new lamp."""
        shading = render(dataclasses.replace(self.surface, albedo=self.mask), light)[0]
        return self._shown(np.atleast_3d(self._albedo) * shading[..., None])

    def turned(self, yaw: float, pitch: float = 0) -> np.ndarray:
        """The mesh, with its front turned by these degrees to the picture's left, and up."""
        return self._shown(self._white * _view(self._mesh, Pose(yaw, pitch, 0), _VIEW_SIDE))

    def _residual(self, index: int) -> np.ndarray:
        """A photograph minus its matte render at the best strength, in shares of their level."""
        photo, matte = self._gray[index], self._matte[index]
        lit = self._lit(index)
        gain = np.median(photo[lit] / (matte[lit] + 1e-12))
        return (photo - gain * matte) / max(np.median(photo[lit] + matte[lit]) / 2, 1e-12)

    def difference(self, index: int) -> np.ndarray:
        """A picture of the residual: mid-grey is none, and white is 50% too bright."""
        return np.clip(0.5 + self._residual(index), 0, 1)

    def report(self) -> pd.DataFrame:
        """Each photograph's stated light, its residual, and the lamp that it shows by itself."""
        stated = self.lights
        shown = np.array([self._shown_light(index) for index in range(len(stated))])
        residuals = np.array(
            [np.abs(self._residual(k)[self._lit(k)]).clip(max=1).mean() for k in range(len(stated))]
        )
        residuals, errors = 100 * residuals, angle_between(shown + 1e-12, stated)
        strengths = np.linalg.norm(shown, axis=1) / np.linalg.norm(stated, axis=1)
        strengths /= np.median(strengths)
        reached = np.array([self._lit(index).sum() for index in range(len(stated))])
        brightness = self._gray.mean((1, 2)) / np.linalg.norm(stated, axis=1)
        grazing = (reached < _GRAZING * self.mask.sum()) & (brightness < np.median(brightness))
        remarks = np.select(
            [
                grazing | (np.median(residuals) > _UNEXPLAINED) & (strengths >= 0.25),
                strengths < 0.25,
                errors > max(_SUSPECT * np.median(errors), _LEAST_DEGREES),
                residuals > max(_SUSPECT * np.median(residuals), _LEAST_RESIDUAL),
            ],
            ["", "too dark", "lamp not where stated", "bad frame"],
            "",
        )
        columns = {
            "photograph": self.files,
            "azimuth": angles(stated)[0].round(1) + 0.0,
            "elevation": angles(stated)[1].round(1) + 0.0,
            "residual (%)": residuals.round(1),
            "lamp off by (degrees)": errors.round(1),
            "strength": strengths.round(2),
            "remark": remarks,
        }
        return pd.DataFrame(columns)

    def verdict(self, report: pd.DataFrame) -> str:
        """The report in a sentence or two."""
        if len(report) == 3:
            return "Three photographs fit any lights, so the residuals cannot reveal a fault."
        residual = report["residual (%)"].median()
        text = f"The photographs differ from matte renders of the surface by {residual:.0f}%."
        if residual > _UNEXPLAINED:
            text += (
                " That is too much to judge single lamps by."
                " Unless the object is metallic, its lights or their order are wrong."
            )
        suspects = report[report["remark"] != ""]
        named = [f"{row.photograph} ({row.remark})" for row in suspects.itertuples()]
        if named:
            return f"{text} Look at: {', '.join(named)}."
        return text if residual > _UNEXPLAINED else f"{text} None stands out."

    def worst(self, report: pd.DataFrame, count: int) -> pd.DataFrame:
        """Every row with a remark, and then the largest residuals, up to `count` rows in all."""
        ranked = report.sort_values("residual (%)", ascending=False, kind="stable")
        remarked = ranked["remark"] != ""
        return pd.concat([ranked[remarked], ranked[~remarked]]).head(max(count, remarked.sum()))

    def titles(self, indices: Iterable[int]) -> list[str]:
        """The photographs' numbers and names, in lines that fit above their pictures."""
        stems = [Path(file).stem for file in self.files]
        if max(map(len, stems)) > _TITLE_LETTERS - 4:  # what all share tells nothing
            shared = os.path.commonprefix(stems).rstrip("0123456789")
            stems = ["…" * bool(shared) + stem.removeprefix(shared) for stem in stems]
        names = (f"{index}: {stems[index]}" for index in indices)
        return ["\n".join(textwrap.wrap(name, _TITLE_LETTERS)) for name in names]

    def lamp_map(self, report: pd.DataFrame) -> None:
        """Draw the lamps as the camera sees them, numbered as in the report, remarks marked."""
        light_maps({"The lamps": self.directions})
        plt.gcf().set_size_inches(5, 5)
        off_axis, around = to_polar(self.directions)
        places = np.c_[np.radians(around), off_axis]
        for index, place in enumerate(places):
            plt.annotate(str(index), place, (4, 4), textcoords="offset points", fontsize=7)
        if (remarked := (report["remark"] != "").to_numpy()).any():
            turn, radius = places[remarked].T
            marks = plt.scatter(turn, radius, s=90, c=PALETTE[3], marker="X", zorder=4)
            plt.gcf().legend([marks], ["with a remark"], loc="upper right")

    def spanning(self, n: int, among: np.ndarray) -> tuple[np.ndarray, float]:
        """The n photographs `among` a mask that best span those, and the energy share they miss."""
        usable = np.flatnonzero(among)
        rays = unit_rows(self._gray[usable].astype(float))
        chosen = spanning_rays(rays, min(n, len(rays)))
        basis = np.linalg.qr(rays[chosen].T)[0]
        return np.sort(usable[chosen]), max(0, 1 - float(np.sum((rays @ basis) ** 2)) / len(rays))

    def _shown(self, linear: np.ndarray) -> np.ndarray:
        return to_srgb(self._exposure * np.atleast_3d(linear) * np.ones(3, np.float32))

    def _lit(self, index: int) -> np.ndarray:
        """Where the stated lamp should reach, or the whole object if that is nowhere."""
        lit = self._matte[index] > 0.1 * self.surface.albedo * np.linalg.norm(self.lights[index])
        return lit if lit.any() else self.mask

    def _shown_light(self, index: int) -> np.ndarray:
        """The light that best explains one photograph of the surface, by absolute error."""
        values = self._gray[index][self.mask][::5]
        field = (self.surface.normals * self.surface.albedo[..., None])[self.mask][::5]
        level = np.quantile(values, 0.8) + 1e-12
        weights = lit = (values > 0.15 * level).astype(float)
        for _ in range(10):
            light = least_squares(values, weights, field)
            weights = lit / np.hypot((values - field @ light) / level, 0.02)
        return light


def _view(mesh: Mesh, pose: Pose, side: int) -> np.ndarray:
    """A linear RGB picture of the mesh, turned about its middle and lit from the camera."""
    centred = mesh.vertices - (mesh.vertices.min(0) + mesh.vertices.max(0)) / 2
    reach = max(np.hypot(centred[:, 0], centred[:, 2]).max(), 1.1 * centred[:, 1].max())
    scale = (side - 1) / 2 / reach
    points = scale * (centred @ pose.rotation.T) * [1, -1, 1] + [(side - 1) / 2, (side - 1) / 2, 0]
    facing = np.maximum(mesh.normals @ pose.rotation[2], 0)[:, None]
    raster = rasterise(points, mesh.triangles, (side, side))
    return raster.interpolate(mesh.colours * (0.1 + 0.9 * facing))


def write_capture(
    run: Run,
    capture: Capture,
    surface: Surface,
    folder: object = None,
    report: pd.DataFrame | None = None,
) -> Path:
    """Save the surface, its meshes, its maps and any report under the run, and return where.

    `folder` has no effect: the capture's name says where they go.
    """
    place = f"captures/{capture.name}"
    with run.file(f"{place}/surface.npz") as path:
        surface.save(path)
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ("ply", "obj", "glb", "png"):
            for file in surface.export(Path(scratch, f"surface.{kind}")):
                with run.file(f"{place}/{file.name}") as path:
                    shutil.move(file, path)
    if report is not None:
        with run.file(f"{place}/photographs.csv") as path:
            write_table(report, path)
    return run.out / place
