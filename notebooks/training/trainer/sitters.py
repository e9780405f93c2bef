"""The people on whom `decompose` practises: evenly lit faces, and faces under real flashes.

Every data set gives only its tuning part (docs/results.md). A `Sitter` is small and plain, so that
finding the faces and training may happen on different machines.
"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from faceillum.aligned.illuminant import LightEstimator
from faceillum.aligned.training.compensation import follow
from faceillum.core.colour import to_linear, to_srgb
from faceillum.core.directions import FRONTAL, direction, unit
from faceillum.core.filters import blur
from faceillum.core.parallel import each
from faceillum.core.smoothing import spread
from faceillum.core.warps import resize
from faceillum.data.datasets import load_faces
from faceillum.data.faces import Faces
from faceillum.data.galleries import pointing04
from faceillum.data.images import read_image
from faceillum.data.synthetic import portrait as synthetic_portrait
from faceillum.portraits.finding.frames import Frame
from faceillum.portraits.finding.verification import NoFaceError, PoseRangeError
from faceillum.portraits.portrait import Portrait, largest_portrait
from faceillum.portraits.relighting.cutting import cut_bytes, cut_out, in_photo, person_mask
from faceillum.portraits.relighting.head_maps import (
    COARSE,
    FINE,
    SIDE,
    SIZE,
    frame_of,
    head_maps,
    upright,
)
from faceillum.portraits.relighting.network import CoarseHead, cone_guess
from faceillum.portraits.relighting.tones import to_light, to_tones

TUNING_SKINS = (0, 2, 3, 4, 7)  # of the built-in ones; the others are scored
_SCORED_YALE = 10  # the first people
BORDER = 96  # pixels around an aligned crop, so that a head can be fitted to it
_GOOD_FIT = 0.5
# Even light comes from a little above, as `LightEstimator` reads it. Taken for level, it would stay
# in every rendered picture, and the network would learn to read real lamps too low.
_STUDIO_LIGHT, _EVERYDAY_LIGHT = direction(0, 9), direction(0, 16)
_LAST_POINTING_PERSON = 5
_MOST_UNEVEN = 0.32  # the spread of the cone's guess, in logarithms
_EXPOSED = (0.03, 0.8)  # the light on bare skin


class Sitter(NamedTuple):
    """A head, upright in its frame."""

    name: str  # the data set, and the person. It says which of three kinds a sitter is
    photo: np.ndarray  # (FINE, FINE, 3) bytes
    inside: np.ndarray  # (SIZE, SIZE) bytes: what the photograph covers
    person: np.ndarray  # (SIZE, SIZE) bytes: MediaPipe's mask
    weights: np.ndarray  # of the head model
    rotation: np.ndarray
    own_light: np.ndarray  # where the photograph's soft light is taken to come from
    flashes: np.ndarray | None = None  # (K, FINE, FINE) linear bytes, under real lamps
    lights: np.ndarray | None = None  # (K, 3) those lamps, the frontal one first

    @property
    def source(self) -> str:
        return self.name.partition("/")[0]


def find_sitters(root: Path, synthetic: int = 100) -> list[Sitter]:
    """From the folders London, Canada, AFLW2000, LFW, CroppedYale and Pointing04 in `root`."""
    found = each(
        lambda one: _evenly_lit(one[0], read_image(one[1], color=True)), _files(root), "Faces"
    )
    found += each(made_up, range(synthetic))
    yale = load_faces(root / "CroppedYale")
    yale = yale[yale.flash_fired()]
    found += each(lambda name: _flashed(yale.of(name)), yale.names[_SCORED_YALE:], local=True)
    return [sitter for sitter in found if sitter is not None] + _turning(root / "Pointing04")


def framed(face: np.ndarray) -> np.ndarray:
    """An aligned, linear crop as an sRGB photograph with a plain border."""
    return to_srgb(np.pad(face, BORDER, constant_values=float(face.mean()) / 2))


def _files(root: Path) -> Iterator[tuple[str, Path]]:
    london = sorted({file.name.split("_")[0] for file in root.glob("London/*_front/*.jpg")})
    for name in london[::2]:
        yield from (
            (f"London/{name}", file) for file in sorted(root.glob(f"London/*_front/{name}_*"))
        )
    for file in chain(sorted(root.glob("Canada/*.jpg")), sorted(root.glob("AFLW2000/*.jpg"))[::2]):
        yield f"{file.parent.name}/{file.stem}", file
    for person in sorted(folder for folder in root.glob("LFW/*") if folder.is_dir())[::2]:
        yield from ((f"LFW/{person.name}", file) for file in sorted(person.glob("*.jpg")))


def _portrait(photo: np.ndarray) -> Portrait | None:
    try:
        return largest_portrait(photo)
    except (NoFaceError, PoseRangeError):
        return None


def _sitter(name: str, portrait: Portrait, frame: Frame) -> Sitter:
    masks = in_photo(portrait.photo.shape, frame, SIZE), person_mask(portrait.photo, frame, SIZE)
    inside, person = (cv2.convertScaleAbs(mask, alpha=255) for mask in masks)
    photo, rotation = cut_bytes(portrait.photo, frame, FINE), portrait.placement.rotation
    return Sitter(name, photo, inside, person, portrait.weights, upright(rotation, frame), FRONTAL)


def _evenly_lit(name: str, photo: np.ndarray) -> Sitter | None:
    """A nearly even face with what is left of its broad shading taken out; None for any other."""
    if (portrait := _portrait(photo)) is None:
        return None
    sitter = _sitter(name, portrait, frame_of(portrait.placement))
    head = CoarseHead.of(head_maps(portrait.shape, sitter.rotation))
    light, inside = (
        to_light(sitter.photo),
        resize(sitter.inside, (COARSE, COARSE)) / np.float32(255),
    )
    small = np.moveaxis(resize(light, (COARSE, COARSE)), -1, 0)[None]
    level, guess = cone_guess(
        np, small, inside[None, None], CoarseHead(*(one[None] for one in head))
    )
    guess, bare = guess[0, 0], head.bare[0] * inside
    guess -= np.average(guess, weights=bare)
    uneven = np.sqrt(np.average(guess**2, weights=bare))
    if portrait.fit_quality < _GOOD_FIT or uneven > _MOST_UNEVEN:
        return None
    if not _EXPOSED[0] < level.item() < _EXPOSED[1]:
        return None
    if name.startswith(("AFLW2000", "LFW")):
        broad = blur(spread(guess, bare, 1.2 * COARSE / SIDE), 0.5 * COARSE / SIDE)
        light /= resize(np.exp(broad), light.shape)[..., None]
        sitter = sitter._replace(own_light=_EVERYDAY_LIGHT)
    elif sitter.source != "synthetic":
        sitter = sitter._replace(own_light=_STUDIO_LIGHT)
    return sitter._replace(photo=cv2.convertScaleAbs(to_tones(light), alpha=255))


def made_up(number: int) -> Sitter | None:
    random = np.random.default_rng(number)
    seed = 1000 + 10 * number + TUNING_SKINS[number % len(TUNING_SKINS)]
    yaw, pitch = random.normal(0, [26, 10])
    photo = synthetic_portrait(seed, yaw, FRONTAL, pitch, ambient=0.35)
    if (sitter := _evenly_lit(f"synthetic/{number}", photo)) is None:
        return None
    off_wall = abs(photo - photo[0, 0]).max(-1) > 0.01
    exact = cut_out(
        blur(off_wall.astype(np.float32), 0.6), frame_of(largest_portrait(photo).placement), SIZE
    )
    return sitter._replace(person=cv2.convertScaleAbs(exact, alpha=255))


def _turning(pointing: Path) -> list[Sitter]:
    """Heads that turn in one room, whose light nobody measured. It stays where it is, though.

    They are model-labelled, all with the mean that `LightEstimator` reads on the frontal ones.
    """
    posed = pointing04(pointing).query(f"person <= {_LAST_POINTING_PERSON}")
    files = posed.query("abs(yaw) <= 45 and abs(tilt) <= 30").file
    portraits = [one for one in each(lambda file: _portrait(read_image(file, True)), files) if one]
    facing = [one for one in portraits if one.placement.rotation[2, 2] > 0.97]
    readings = [LightEstimator().estimate(to_linear(one.align()))[0] for one in facing]
    light = unit(np.mean([one.placement.rotation @ own for one, own in zip(facing, readings)], 0))
    sitters = []
    for portrait in portraits:
        frame = frame_of(portrait.placement)
        sitters.append(
            _sitter("Pointing04", portrait, frame)._replace(own_light=upright(light, frame))
        )
    return sitters


def _flashed(person: Faces) -> Sitter:
    """One person of Yale B, with every photograph moved back to where the frontal one has them."""
    order = np.argsort(-person.known_lights()[:, 2], kind="stable")
    images, lights = person.images[order], person.known_lights()[order]
    portrait = largest_portrait(framed(images[0]))
    frame = frame_of(portrait.placement)
    on_crop = frame._replace(x=frame.x - BORDER, y=frame.y - BORDER)
    flashes = np.array([cut_out(follow(image, images[0]), on_crop, FINE) for image in images])
    return _sitter(f"Yale/{person.names[0]}", portrait, frame)._replace(
        inside=cv2.convertScaleAbs(in_photo(images[0].shape, on_crop, SIZE), alpha=255),
        flashes=np.rint(255 * flashes).astype(np.uint8),
        lights=upright(lights.T, frame).T,
    )
