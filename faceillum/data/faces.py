"""A set of aligned photographs, with who is in each and how it was lit."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.directions import FRONTAL, angle_between, coplanar, lighting_subsets
from ..core.parallel import each
from ..shading.surfaces import Surface
from ..stereo.face_priors import is_face


@dataclass(eq=False)
class Faces:
    """Aligned photographs, with who is in each and how it was lit. Index it as an array.

    Parameters
    ----------
    images : (N, H, W) float32 array
        Linear grey values in 0..1.
    people : (N,) array
        The label of the person in each.
    lights : (N, 3) array, optional
        Unit vectors toward the lamps, with x to the right, y up and z to the camera.

    References
    ----------
    .. [1] A. Georghiades, P. Belhumeur and D. Kriegman, "From few to many: illumination cone
           models for face recognition under variable lighting and pose", PAMI 23(6), 2001,
           whose lighting `subsets` these are.

    Examples
    --------
    >>> import faceillum as fi
    >>> faces = fi.load_faces()
    >>> faces[faces.subsets == 1].of(faces.names[0])
    7 synthetic images of 1 person, 168 x 192 pixels, 7 lights
    """

    images: np.ndarray
    people: np.ndarray
    lights: np.ndarray | None = None
    synthetic: bool = False
    order: tuple[str, ...] = ()  # of `names`, where the user gave one

    def __len__(self) -> int:
        return len(self.people)

    def __getitem__(self, which: np.ndarray) -> "Faces":
        lights = None if self.lights is None else self.lights[which]
        return Faces(self.images[which], self.people[which], lights, self.synthetic, self.order)

    def __repr__(self) -> str:
        kind = "synthetic images" if self.synthetic else "photographs"
        lit = "no light directions"
        if self.lights is not None:
            lit = f"{len(np.unique(self.lights, axis=0))} lights"
        rows, columns = self.images.shape[1:]
        people = "1 person" if len(self.names) == 1 else f"{len(self.names)} people"
        return f"{len(self)} {kind} of {people}, {columns} x {rows} pixels, {lit}"

    @property
    def names(self) -> list[str]:
        """Everyone once: in the order given to `of`, or else sorted."""
        rank = {name: index for index, name in enumerate(self.order)}
        return sorted(np.unique(self.people).tolist(), key=lambda name: rank.get(name, len(rank)))

    @property
    def subsets(self) -> np.ndarray | None:
        """Yale B's lighting subset of each photograph, 1 to 5."""
        return None if self.lights is None else lighting_subsets(self.lights)

    def of(self, *names: str) -> "Faces":
        """The photographs of these people."""
        if missing := set(names) - set(self.names):
            raise ValueError(f"no person named {sorted(missing)}; there are {self.names}")
        return replace(self[np.isin(self.people, names)], order=tuple(dict.fromkeys(names)))

    def known_lights(self) -> np.ndarray:
        if self.lights is None:
            raise ValueError("these photographs have no light directions")
        return self.lights

    def nearest(self, light: np.ndarray = FRONTAL) -> np.ndarray:
        """The index of each person's photograph lit most like this, in the order of `names`."""
        order = np.argsort(angle_between(self.known_lights(), light), kind="stable")
        best = dict(zip(self.people[order][::-1].tolist(), order[::-1]))
        return np.array([best[name] for name in self.names], int)

    def flash_fired(self) -> np.ndarray:
        """False for frames that are nearly black all over, as when a flash failed."""
        brightest = np.percentile(self.images[:, ::3, ::3], 99, axis=(1, 2))
        return brightest > 0.05 * np.median(brightest)

    def folds(self, count: int) -> list[np.ndarray]:
        """Masks that split the photographs by person, dealt in the order of `names`."""
        lots = (self.names[start::count] for start in range(count))
        return [np.isin(self.people, lot) for lot in lots if lot]

    def modelling(self) -> np.ndarray:
        """Mask of the photographs that give shapes: subset 1, widened where it is too flat.

        That is Yale B's protocol for faces. Any other object uses all its photographs.
        """
        lights, mask = self.known_lights(), np.zeros(len(self), bool)
        subsets = lighting_subsets(lights)
        for name in self.names:
            own = self.people == name
            choices = (own & (subsets <= widest) for widest in range(1, 6))
            used = next((choice for choice in choices if not coplanar(lights[choice])), None)
            if used is not None:
                mask |= used if is_face(self.images[used], lights[used]) else own
        return mask

    def surfaces(self, progress: str | None = None) -> dict[str, Surface]:
        """The surface of everyone who has one, by photometric stereo on `modelling()`."""
        from ..stereo.solver import face_surface  # slow to load, and a batch needs no solver

        used = self[self.modelling()]
        people = [used.of(name) for name in used.names]
        shapes = each(lambda one: face_surface(one.images, one.known_lights()), people, progress)
        return dict(zip(used.names, shapes))
