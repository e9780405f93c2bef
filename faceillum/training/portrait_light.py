"""Learning `PortraitLight`: heads rendered in any pose and light, unwrapped through a faulty fit.

Real people come in three ways. Evenly lit photographs lend their skin to the rendered heads.
Photographs under known flashes are examples as they stand. And people who turn their heads in one
room show that the light stays where it is, although nobody has measured it.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ..aligned.augmentation import coarsen, disguise, expose, reframed, smooth_noise
from ..aligned.light_features import SHAPE
from ..core.colour import to_linear, to_srgb
from ..core.directions import hemisphere, unit
from ..core.filters import blur
from ..core.parallel import each
from ..core.warps import resize, sample
from ..data.faces import Faces
from ..portraits.direction import PortraitLight, viewpoint
from ..portraits.portrait import largest_portrait
from ..portraits.unwrapping import crop_places, fill_hidden, unwrap, visibility
from ..shading.heads import crop_view, head_model, mannequin, see
from ..shading.poses import Placement, Pose
from ..shading.rendering import render
from . import studio
from .illuminant import Batch, in_rooms, learn_from, random_share, tabulate
from .networks import require_enough
from .studio import Example

_KEYS = 24  # photographs of each rendered head
_IN_A_ROOM = 0.8  # of the photographs; the others have a lamp alone
_LENT_SKIN = 0.65  # of the rendered heads wear a photographed skin
_PICTURE, _SCALE = (128, 128), 6.5  # pixels, and pixels to a centimetre
_MIDDLE = np.array([0.0, -2.5, -1.0])  # the point of the head that is in the picture's middle
_POSE_SPREAD, _FARTHEST_YAW = (27, 13, 6), 65  # degrees of yaw, pitch and roll
_POSE_ERROR, _SHAPE_ERROR = (2.5, 3.5, 1.5), 0.35  # of a fit: degrees, and standard deviations
_COPIES = 16  # of each real photograph
_FACING = 0.9  # the least cosine between the nose and the camera at which a room's light is read
_BORDER = 96  # pixels around an aligned crop, so that a head can be fitted to it

Examples = Iterator[tuple[Example, np.ndarray]]
Turns = Sequence[tuple[np.ndarray, np.ndarray]]  # one sitting's unwrapped faces and rotations


def learn_portrait_light(
    evenly_lit: Sequence[np.ndarray],
    flashed: Faces,
    turning: Sequence[Turns],
    heads: int = 4000,
    seed: int = 0,
) -> PortraitLight:
    """Learn from faces in soft frontal light, under known lights, and turning in unknown ones.

    A first network, which has not seen the turning heads, says what their rooms' light is.
    """
    require_enough(flashed)
    lent = [_albedo(face) for face in evenly_lit]
    built_in = [resize(crop_view().colours(skin), SHAPE) for skin in studio.grey_skins()]

    def rendered(number: int) -> Batch:
        random = np.random.default_rng([seed, 2, number])
        skins = lent if random.random() < _LENT_SKIN else built_in
        first, second = (skins[k] for k in random.integers(len(skins), size=2))
        return tabulate(_rendered(studio.random_albedo(first, second[:, ::-1], random), random))

    def photographed(number: int) -> Batch:
        random = np.random.default_rng([seed, 3, number])
        return tabulate(_photographed(flashed.of(flashed.names[number]), random))

    tables = each(photographed, range(len(flashed.names)), local=True)
    tables += each(rendered, range(heads), "Rendering heads", local=True)
    first_reader, random = PortraitLight(learn_from(tables, seed)), np.random.default_rng([seed, 4])
    tables += [tabulate(_turning(turns, first_reader, random)) for turns in turning]
    return PortraitLight(learn_from(tables, seed))


def framed(face: np.ndarray) -> np.ndarray:
    """An aligned, linear crop as an sRGB photograph with a plain border."""
    return to_srgb(np.pad(face, _BORDER, constant_values=float(face.mean()) / 2))


def _albedo(face: np.ndarray) -> np.ndarray:
    """An unwrapped face with the mean head's shading under soft frontal light taken out."""
    lamps = hemisphere(48)
    shading = np.average(render(mannequin(SHAPE), lamps), axis=0, weights=lamps[:, 2] + 0.3)
    return to_linear(resize(face, SHAPE)) / blur(shading.astype(np.float32), 2)


def _rendered(albedo: np.ndarray, random: np.random.Generator) -> Examples:
    model, weights = head_model(), studio.random_person(random)
    angles = np.clip(random.normal(0, _POSE_SPREAD), -_FARTHEST_YAW, _FARTHEST_YAW)
    view = see(model.vertices(weights), _centred(angles), _PICTURE)

    fitted = _centred(angles + random.normal(0, _POSE_ERROR))
    weights += _SHAPE_ERROR * random.standard_normal(len(weights)) * np.minimum(abs(weights) * 3, 1)
    places = crop_places(fitted.to_pixels(model.vertices(weights))[:, :2])
    seen, places = resize(visibility(places, fitted.rotation), SHAPE), resize(places, SHAPE)

    lamps = studio.random_lamps(_KEYS, random)
    by_hair = np.abs(np.linspace(-1, 1, SHAPE[1], dtype=np.float32)) ** 3  # it shades the temples
    albedo = albedo * (1 - random.uniform(0, 0.5) * by_hair)
    shading = np.array([sample(image, places) for image in studio.cast(view, lamps)])
    sitting = studio.Sitting(albedo, sample(view.normals, places), shading, lamps, _KEYS, random)
    wall = 1 - sample(view.raster.mask.astype(np.float32), places)
    for key in range(_KEYS):
        share = random_share(random) if random.random() < _IN_A_ROOM else 1
        example = sitting.photograph(key, share)
        image = example.image + wall * (example.image.mean() * random.lognormal(-0.3, 1))
        yield _as_unwrapped(example._replace(image=image), seen, fitted.rotation, random)


def _centred(angles: np.ndarray) -> Placement:
    placement = Placement(Pose(*angles).rotation, _SCALE, np.zeros(3))
    middle = np.array([_PICTURE[1], _PICTURE[0], 0]) / 2
    return placement._replace(origin=middle - placement.to_pixels(_MIDDLE))


def _photographed(person: Faces, random: np.random.Generator) -> Examples:
    """All of a sitting is unwrapped through the head that fits its frontal photograph."""
    portrait = largest_portrait(framed(person.images[person.nearest()[0]]))
    padded = (np.pad(image, _BORDER, "edge") for image in person.images)
    faces = [resize(unwrap(one, portrait.vertices, portrait.placement), SHAPE) for one in padded]
    unwrapped = Faces(np.array(faces), person.people, person.lights)
    for _ in range(_COPIES):
        for example in in_rooms(unwrapped, _IN_A_ROOM - 0.2, random):
            rotation = Pose(*random.normal(0, 2, 3)).rotation @ portrait.placement.rotation
            yield _as_unwrapped(example, np.ones(SHAPE, np.float32), rotation, random)


def _turning(turns: Turns, reader: PortraitLight, random: np.random.Generator) -> Examples:
    """Every pose of a sitting gets the mean light of those that face the camera."""
    facing = [(face, rotation) for face, rotation in turns if rotation[2, 2] > _FACING]
    if not facing:
        raise ValueError("a sitting of turning heads needs a photograph that faces the camera")
    lights, shares = zip(*(reader.estimate(*turn) for turn in facing))
    light, share = unit(np.mean(lights, axis=0)), float(np.mean(shares))
    for face, rotation in turns:
        example = Example(to_linear(resize(face, SHAPE)), light, share)
        for _ in range(_COPIES):
            yield _as_unwrapped(example, np.ones(SHAPE, np.float32), rotation, random)


def _as_unwrapped(
    example: Example, seen: np.ndarray, rotation: np.ndarray, random: np.random.Generator
) -> tuple[Example, np.ndarray]:
    """An example as `PortraitLight` gets it: from some camera, and in the fitted head's frame."""
    wobble = np.dstack([smooth_noise(SHAPE, 5, random) for _ in "xy"])
    image = sample(disguise(example.image, random), reframed(SHAPE, 0, random) + 0.8 * wobble)
    image = to_srgb(expose(image, random)) ** random.lognormal(0, 0.2)
    image += random.uniform(0, 0.6) * image * (1 - image) * (2 * image - 1)  # a camera's S-curve
    if random.random() < 0.4:
        image = coarsen(image, int(random.integers(20, 64)), random.uniform(0, 0.015), random)
    face = to_linear(np.minimum(fill_hidden(image, seen), 1))
    return Example(face, example.light @ rotation, example.directionality), viewpoint(rotation)
