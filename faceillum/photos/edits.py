"""How the light of a photograph's faces is changed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .. import api
from ..core.arrays import to_float
from ..core.directions import direction
from ..data.images import open_image
from ..data.probes import read_probe
from ..lab import parameters
from ..lab.errors import briefly
from ..lab.parameters import as_lamps, as_path
from ..portraits.portrait import Portrait
from ..portraits.relighting.compensating import compensate_faces
from ..portraits.relighting.edits import Relit, relight_faces
from ..shading.lighting import Lighting, as_lighting
from .findings import Face, Row, largest_face

Angles = tuple[float, float]  # a lamp's azimuth and elevation


@dataclass(frozen=True)
class Edit:
    """Relighting by a lamp or a whole `lighting`; with neither, correction to frontal light."""

    lamp: Angles | None = None
    strength: float = 1
    ambient: float = 0.15
    lighting: Lighting | None = None
    source: str = ""  # the name of the photograph or probe that `lighting` is from

    @property
    def caption(self) -> str:
        if self.lighting is not None:
            return "in the chosen light"
        return "corrected" if self.lamp is None else "relit from {:g}°, {:g}°".format(*self.lamp)

    @property
    def label(self) -> str:
        """The same, for the name of a file or a folder."""
        if self.lighting is not None:
            return "like_" + re.sub(r"[^\w-]+", "_", Path(self.source).stem)[:60]
        return "corrected" if self.lamp is None else "az{:+g}_el{:+g}".format(*self.lamp)

    def apply(self, faces: Sequence[Face], keep_type: bool = False) -> Relit:
        """The photograph of these faces with all of them changed; `keep_type` spares memory."""
        light = self.lighting if self.lamp is None else direction(*self.lamp)
        if portraits := [face for face in faces if isinstance(face, Portrait)]:
            if light is None:
                return compensate_faces(portraits, self.strength, keep_type)
            return relight_faces(portraits, light, self.ambient, self.strength, keep_type=keep_type)
        crop = faces[0].photo
        if light is None:
            image = api.compensate(crop, aligned=True, strength=self.strength)
        else:
            image = api.relight(crop, light, True, self.ambient, self.strength)
        if np.array_equal(image, to_float(crop)):
            return Relit(image, [0], ["left alone: the light is diffuse" if self.strength else ""])
        return Relit(image, [self.strength], [""])


def change_columns(amount: float, note: str) -> Row:
    return {"changed": bool(amount > 0), "note": note or ("" if amount > 0 else "left alone")}


@briefly()
def edits_for(
    lamps: object,
    strength: float,
    ambient: float,
    reference: str | Path | None = None,
    environment: str | Path | None = None,
    aligned: bool = False,
) -> dict[str, Edit]:
    """A relighting for each light that is given, or else one correction, by its copies' folder."""
    parameters.check(strength=strength, ambient=ambient, aligned=aligned, reference=reference)
    relightings = [Edit(lamp, strength, ambient) for lamp in as_lamps(lamps)]
    if reference is not None:
        file = open_image(as_path(reference))
        try:
            face = largest_face(file.pixels, aligned)
        except ValueError as error:
            raise ValueError(f"reference: {file.name}: {error}") from None
        relightings.append(Edit(None, strength, lighting=face.lighting, source=file.name))
    if environment is not None:
        lighting = as_lighting(read_probe(probe := as_path(environment)))
        relightings.append(Edit(None, strength, lighting=lighting, source=probe.name))
    by_folder = {f"relit/{edit.label}": edit for edit in relightings}
    if len(by_folder) < len(relightings):
        raise ValueError("two of the lights have one name, and would share a folder: rename one")
    return by_folder or {"corrected": Edit(None, strength, ambient)}
