"""Real and path-traced pairs of whole photographs, and the scores of relighting on them.

A method has `compensate(portrait)` and `relight(portrait, light, ambient)`. Each photograph's head
is fitted as a user's would be, and a photograph in which none fits is returned unchanged.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from tracing import TracedHead

import faceillum as fi
from faceillum.core import resize
from faceillum.core.colour import to_srgb
from faceillum.portraits import largest_portrait

WARM, COOL = np.float32([1.12, 0.98, 0.8]), np.float32([0.85, 1, 1.25])
BORDER = 96  # pixels around an aligned crop, so that a head can be fitted to it


class Pair(NamedTuple):
    """A photograph, and the truth under `light`: None stands for soft frontal light."""

    job: str
    photo: np.ndarray
    truth: np.ndarray
    region: np.ndarray  # where the two are compared
    light: object = None
    ambient: float = 0.15


class PlainRatio:
    """Notebook 09's recipe: the fitted head's matte shading under the new light over the old."""

    @staticmethod
    def relight(portrait, light, ambient):
        surface, size = portrait.surface, round(portrait.window.side)
        plaster = fi.Surface(np.ones_like(surface.height), surface.normals, surface.height)
        old, new = fi.render(plaster, [portrait.light, light]) + max(ambient, 0.15)
        ratio = resize(np.where(surface.mask, new / old, 1), (size, size))
        flags, photo = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, portrait.photo
        matrix = portrait.window.matrix(size)
        ratio = cv2.warpAffine(ratio, matrix, photo.shape[1::-1], flags=flags, borderValue=1)
        return np.minimum((photo.T * ratio.T ** (1 / 2.2)).T, 1)

    @classmethod
    def compensate(cls, portrait):
        return cls.relight(portrait, fi.direction(0, 0), 0.15)


class Dpr:
    """The peer, on Lab's lightness. It gets the head at the size of its own examples."""

    def __init__(self, network):
        self.network = network

    def relight(self, portrait, light, ambient):
        photo = np.float32(portrait.photo)
        matrix = portrait.window._replace(side=0.7 * portrait.window.side).matrix(512)
        lab = cv2.cvtColor(photo if photo.ndim == 3 else np.dstack([photo] * 3), cv2.COLOR_RGB2Lab)
        near = cv2.warpAffine(
            lab[..., 0] / 100, matrix, (512, 512), borderMode=cv2.BORDER_REPLICATE
        )
        flags, relit = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, self.network(near, light)
        lab[..., 0] = 100 * cv2.warpAffine(relit, matrix, photo.shape[1::-1], flags=flags)
        colours = cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)
        return colours if photo.ndim == 3 else colours.mean(-1)

    def compensate(self, portrait):
        return self.relight(portrait, fi.direction(0, 0), 0)


def framed(face):
    """An aligned, linear crop as an sRGB photograph with a plain border."""
    return to_srgb(np.pad(face, BORDER, constant_values=float(face.mean()) / 2))


def smeared(crop):
    """A tight crop at 128 pixels, padded by drawing its last pixels out."""
    small = resize(np.float32(crop), (128, 128))
    return cv2.copyMakeBorder(small, 48, 48, 48, 48, cv2.BORDER_REPLICATE)


def error(image, truth, region):
    """The RMS difference in sRGB after one least-squares gain, relative to the truth's RMS."""
    image, truth = image[region].ravel(), truth[region].ravel()
    return np.linalg.norm(image * (image @ truth) / (image @ image) - truth) / np.linalg.norm(truth)


def fitted(photo):
    try:
        return largest_portrait(photo)
    except (fi.NoFaceError, fi.PoseRangeError):
        return None


def edited(pair, portrait, method=fi.Portrait):
    if portrait is None:
        return pair.photo
    if pair.light is None:
        return method.compensate(portrait)
    return method.relight(portrait, pair.light, pair.ambient)


def scores(pair, methods):
    """A row for each method: its error, and the share of the photograph's own that it leaves."""
    portrait, before = fitted(pair.photo), error(pair.photo, pair.truth, pair.region)
    one_lamp = pair.light is None or isinstance(pair.light, np.ndarray) and pair.light.ndim == 1
    rows = []
    for name, method in methods.items():
        if one_lamp or method is fi.Portrait:  # the others know no colours
            after = error(edited(pair, portrait, method), pair.truth, pair.region)
            rows.append({"job": pair.job, "method": name, "error": after, "left": after / before})
    return rows


def face_of(photo):
    """The mask of the landmarks' convex hull."""
    outline = cv2.convexHull(np.rint(largest_portrait(photo).landmarks).astype(np.int32))
    return cv2.fillConvexPoly(np.zeros(photo.shape[:2], np.uint8), outline, 1) > 0


def yale_pairs(faces: fi.Faces, step: int = 3) -> Iterator[Pair]:
    """Every `step`th photograph of subsets 3 and 4: to the frontal one, and from it."""
    frontals = faces[faces.nearest()]
    frontal_of = dict(zip(frontals.people, map(framed, frontals.images)))
    side = faces[np.isin(faces.subsets, [3, 4]) & faces.flash_fired()][::step]
    crop = np.pad(np.ones(side.images.shape[1:], bool), BORDER)
    for name, image, light in zip(side.people, side.images, side.lights):
        yield Pair("compensate", framed(image), frontal_of[name], crop)
        yield Pair("relight", frontal_of[name], framed(image), crop, light, 0)


def tight_flashes(faces: fi.Faces, step: int = 3) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Smeared crops under a nearly level flash, in a room made of the high ones; and the flash."""
    for name in faces.names:
        own = faces.of(name)
        room = own.images[own.lights[:, 1] > 0.1].mean(0)
        level = own[(abs(own.lights[:, 1]) < 0.4) & (own.lights[:, 2] > -0.1) & own.flash_fired()]
        for image, light in zip(level.images[::step], level.lights[::step]):
            mixed = (image + 0.3 * room)[12:-12]
            yield smeared(to_srgb(0.8 * mixed / np.percentile(mixed, 99))), light


def seven_lights_pairs(folder: Path) -> Iterator[Pair]:
    """Each photograph to the most frontal one, and to each of the others. The files are linear."""
    linear = [fi.read_image(file, color=True) for file in sorted(folder.glob("*.tif"))]
    lights, photos = fi.lights_from_face(linear), list(map(to_srgb, linear))
    frontal = photos[lights[:, 2].argmax()]
    face = face_of(frontal)
    for photo in photos:
        if photo is not frontal:
            yield Pair("compensate", photo, frontal, face)
        for truth, light in zip(photos, lights):
            if truth is not photo:
                yield Pair("relight", photo, truth, face, light, 0)


def traced_pairs(head: TracedHead) -> Iterator[Pair]:
    lamps, lights, dome = head.lamps, head.lights, head.dome
    frontal = lamps[0] + 0.3 * dome
    coloured = [fi.Lamp(lights[4], WARM), fi.Lamp(0.5 * lights[3], COOL)]
    in_colour = WARM * lamps[4] + 0.5 * COOL * lamps[3] + 0.15 * dome
    jobs = {
        "frontal to side": (frontal, lamps[1] + 0.15 * dome, lights[1]),
        "side to other side": (lamps[2] + 0.15 * dome, lamps[3] + 0.15 * dome, lights[3]),
        "side to coloured lamps": (lamps[5] + 0.4 * dome, in_colour, coloured),
        "frontal to probe": (frontal, head.probed, head.probe),
        "one lamp": (lamps[1] + 0.15 * dome, frontal, None),
        "warm lamp, cool fill": (WARM * lamps[4] + 0.25 * COOL * dome, frontal, None),
        "two lamps": (lamps[3] + 0.25 * lamps[2] + 0.1 * dome, frontal, None),
    }
    for job, (before, after, light) in jobs.items():
        photo, truth = (head.photograph(one) / np.float32(255) for one in (before, after))
        yield Pair(job, photo, truth, head.mask > 0.5, light)


def shadow_left(shadowed, clear, method=fi.Portrait):
    """The error between the two photographs, both compensated, over that between the originals."""
    face, photos = face_of(clear), (shadowed, clear)
    after = [edited(Pair("", photo, clear, face), fitted(photo), method) for photo in photos]
    return error(*after, face) / error(*photos, face)


def background_change(pair):
    """The largest change, in levels of 255, three or more pixels from a path-traced head."""
    far = cv2.distanceTransform(np.uint8(~pair.region), cv2.DIST_L2, 5) >= 3
    return 255 * abs(edited(pair, fitted(pair.photo)) - pair.photo)[far].max()


def covered(photo, other, random):
    """A patch of skin from `other`, as large as a hand and lit otherwise, over part of the face."""
    left, top, right, bottom = largest_portrait(photo).box
    x, y = random.uniform([left, (top + bottom) / 2], [right, bottom]).tolist()
    size, turn = (0.42 * (right - left), 0.9 * (right - left)), random.uniform(-50, 50)
    patch = cv2.ellipse(np.zeros(photo.shape[:2], np.float32), ((x, y), size, turn), 1, -1)
    cheek = largest_portrait(photo).landmarks[random.choice([50, 280])]
    enlarge = np.c_[5 * np.eye(2), [x, y] - 5 * cheek]
    skin = cv2.warpAffine(other, enlarge, photo.shape[1::-1])
    return (photo.T + cv2.blur(patch, (3, 3)).T * (skin - photo).T).T


def shadow_missed(head: TracedHead, method=fi.Portrait):
    """Before a wall of the skin's colour: of what should darken by 40%, the share under 8%."""
    frontal, side = head.lamps[0] + 0.3 * head.dome, head.lamps[1] + 0.15 * head.dome
    on_head, exposure = head.mask > 0.99, 0.8 / np.percentile(frontal, 99.5)
    skin = np.median(frontal[face_of(head.photograph(frontal))], axis=0)
    photo, truth = (
        to_srgb(exposure * (one + (1 - head.mask[..., None]) * skin)) for one in (frontal, side)
    )
    relit = method.relight(largest_portrait(photo), head.lights[1], 0.15)
    before, should, does = (image.mean(-1) for image in (photo, truth, relit))
    darker = on_head & (should < 0.6 * before)
    return np.mean(does[darker] > 0.92 * before[darker])
