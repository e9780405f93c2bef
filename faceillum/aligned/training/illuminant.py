"""Learning the light's direction, from a few real people and thousands of rendered ones.

The photographs teach what skin and flashes look like. The rendered heads teach what differs from
one person to the next, so that a deep brow is not mistaken for a high lamp. Every label is
the lamp's true direction.
"""

import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPRegressor

from ...core.crop import LANDMARKS
from ...core.filters import blur
from ...core.parallel import each
from ...core.warps import resize, sample
from ...data.faces import Faces
from ...shading.heads import SKINS, Part, crop_placement, head, head_model, mannequin, see
from ...shading.poses import Placement, Pose
from ...shading.rendering import render
from ...training import studio
from ..augmentation import (
    disguise,
    expose,
    nudge,
    other_camera,
    smooth_noise,
    sphere_shares,
)
from ..learned import Coefficients
from ..light_features import SHAPE, light_features, mirror_pair
from .networks import compact, fit_network, require_enough
from .studio import Example

_AXES, _LAYERS = 192, (256, 128)
_PASSES, _AVERAGED = 16, 10
_KEYS = 20  # photographs of each rendered head
_EVERYDAY = 0.25  # of the examples have room light, a disguise and another camera
_MADE_UP = 3  # the value of the input that marks a made-up photograph
_PLAIN = 8  # for this many made-up sitters, one head is shown just as `render` draws it
_FIRST_SEED = 10**6  # of those heads, so that none is a built-in person
_EYE_ROW, _MOUTH_ROW = (LANDMARKS[[0, 3], 1] - 0.5) / 2  # in `SHAPE`


class Batch(NamedTuple):
    """Examples as the network gets them: features, further inputs, and targets."""

    features: np.ndarray
    views: np.ndarray
    targets: np.ndarray


def tabulate(examples: Iterable[tuple[Example, np.ndarray]]) -> Batch:
    """Rows for examples and their further inputs. Every second one is mirrored."""
    rows = []
    for number, (example, view) in enumerate(examples):
        target = np.r_[example.light, example.directionality]
        pairs = light_features(example.image), mirror_pair(view), mirror_pair(target)
        rows.append([pair[number % 2] for pair in pairs])
    return Batch(*map(np.array, zip(*rows)))


def learn_from(tables: list[Batch], seed: int) -> Coefficients:
    """The features' principal axes, and a network on those and the further inputs."""
    features, views, targets = map(np.concatenate, zip(*tables))
    some = features[:: 1 + len(features) // 20000]
    principal = PCA(_AXES, svd_solver="covariance_eigh").fit(some)
    # Half-way to whitening: the faint axes count for more, without their noise taking over.
    axes = principal.components_.T / principal.explained_variance_**0.25
    axes = compact(axes / ((some - principal.mean_) @ axes).std())
    inputs = np.c_[features @ axes - principal.mean_ @ axes, views]
    network = MLPRegressor(
        hidden_layer_sizes=_LAYERS,
        alpha=0.025,
        batch_size=256,
        learning_rate_init=2e-3,
        random_state=seed,
    )
    layers = fit_network(inputs, targets, network, _PASSES, _AVERAGED)
    halved = {name: layer.astype(np.float16).astype(np.float32) for name, layer in layers.items()}
    return {"mean": principal.mean_, "axes": axes} | halved


def learn_light(faces: Faces, heads: int, copies: int, seed: int) -> Coefficients:
    """`LightEstimator`'s coefficients."""
    require_enough(faces)
    if heads < 0 or copies * len(faces) + _KEYS * heads <= _AXES:
        raise ValueError(f"{heads} heads and {copies} copies are too few examples to learn from")

    # Real faces look lit from a few degrees lower than made-up ones. A further input marks the
    # latter, so that the difference goes into its weights, which are dropped.
    def photographed(number: int) -> Batch:
        random = np.random.default_rng([seed, 0, number])
        examples = altered(faces.of(faces.names[number]), copies, random)
        return tabulate((example, np.array([0, 0])) for example in examples)

    def rendered(number: int) -> Batch:
        examples = _rendered_crops(np.random.default_rng([seed, 1, number]))
        return tabulate((example, np.array([0, _MADE_UP])) for example in examples)

    def plain(number: int) -> Batch:
        examples = _plain_renders(np.random.default_rng([seed, 2, number]))
        return tabulate((example, np.array([0, 0])) for example in examples)

    tables = each(photographed, range(len(faces.names)), local=True)
    tables += each(plain, range(heads // _PLAIN), local=True)
    tables += each(rendered, range(heads), "Rendering heads", local=True)
    coefficients = learn_from(tables, seed)
    coefficients["layer0"] = np.delete(coefficients["layer0"], [_AXES, _AXES + 1], axis=0)
    return coefficients


def altered(person: Faces, copies: int, random: np.random.Generator) -> Iterator[Example]:
    """Copies of one person's photographs. Each nods the head, so the lights are continuous."""
    for _ in range(copies):
        for example in in_rooms(person, _EVERYDAY, random):
            image, rotation = nudge(example.image, _relief(), random)
            image *= np.exp(0.08 * smooth_noise(SHAPE, 6, random))
            image = _recorded(image, example.directionality < 1, random)
            yield Example(image, rotation @ example.light, example.directionality)


def in_rooms(person: Faces, chance: float, random: np.random.Generator) -> Iterator[Example]:
    """One person's photographs at `SHAPE`, some with a room added that is a sum of the others."""
    images = np.array([resize(image, SHAPE) for image in person.images])
    lights = person.known_lights()
    evenly = sphere_shares(lights)
    for image, light in zip(images, lights):
        if random.random() >= chance:
            yield Example(image, light, 1.0)
            continue
        share, strengths = random_share(random), evenly * studio.random_room(lights, random)
        room = np.tensordot(strengths.astype(np.float32), images, 1)
        mixed = share * image / image.mean() + (1 - share) * room / room.mean()
        yield Example(mixed, *studio.main_light_of(light, share, lights, strengths))


def random_share(random: np.random.Generator) -> float:
    """A key lamp's share of the light in a room; often there is no key."""
    return max(random.uniform(-0.35, 1), 0)


def _recorded(image: np.ndarray, everyday: bool, random: np.random.Generator) -> np.ndarray:
    """A linear image through a laboratory's camera, or disguised and through any camera."""
    if everyday or random.random() < 0.1:
        return other_camera(expose(disguise(image, random), random), random)
    return expose(image, random) ** random.lognormal(-0.05, 0.15)


@functools.cache
def _relief() -> np.ndarray:
    """The mean head's height above the plane of its eyes and mouth, in pixels of `SHAPE`."""
    height = blur(mannequin(SHAPE).height, 2)
    eye, mouth = height[round(_EYE_ROW), 17], height[round(_MOUTH_ROW), 42]
    down = (np.arange(SHAPE[0])[:, None] - _EYE_ROW) / (_MOUTH_ROW - _EYE_ROW)
    return (height - eye - (mouth - eye) * down).astype(np.float32)


def _plain_renders(random: np.random.Generator) -> Iterator[Example]:
    """A matte head with black shadows and no camera, such as users draw with `render`."""
    lamps = studio.random_lamps(_KEYS, random)[:_KEYS]
    surface = head(int(random.integers(_FIRST_SEED, 10**9)))
    for image, lamp in zip(render(surface, lamps), lamps):
        yield Example(resize(image, SHAPE), lamp, 1.0)


def _rendered_crops(random: np.random.Generator) -> Iterator[Example]:
    """A made-up person who faces the camera, cropped by the eyes and the mouth as Yale B is."""
    model = head_model()
    vertices = model.vertices(studio.random_person(random))
    frontal = crop_placement(vertices)
    placement = Placement(
        Pose(*random.normal(0, [3, 7, 1.5])).rotation,
        frontal.scale / 2 * random.lognormal(0, 0.025),
        (frontal.origin - 0.5) / 2 + random.normal(0, 1, 3),
    )
    view = see(vertices, placement, (SHAPE[0] + 16, SHAPE[1]))  # with room for a long face
    first, second = (view.colours(studio.grey_skins()[k]) for k in random.integers(SKINS, size=2))
    albedo, lamps = studio.random_albedo(first, second, random), studio.random_lamps(_KEYS, random)
    sitting = studio.Sitting(albedo, view.normals, studio.cast(view, lamps), lamps, _KEYS, random)

    mouth_row = placement.to_pixels(vertices[model.parts == Part.MOUTH])[:, 1].mean()
    stretch = (mouth_row - _EYE_ROW) / (_MOUTH_ROW - _EYE_ROW) * random.lognormal(0, 0.025)
    down, across = np.indices(SHAPE)
    places = np.dstack([across, _EYE_ROW + stretch * (down - _EYE_ROW)]).astype(np.float32)
    for key in range(_KEYS):
        everyday = random.random() < _EVERYDAY
        example = sitting.photograph(key, random_share(random) if everyday else 1)
        wobble = np.dstack([smooth_noise(SHAPE, 5, random) for _ in "xy"])
        image = _recorded(sample(example.image, places + 0.8 * wobble), everyday, random)
        yield example._replace(image=image)
