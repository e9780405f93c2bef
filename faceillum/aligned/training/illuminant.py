"""Learning the light's direction, from a few real people and thousands of rendered ones.

The photographs teach what skin and flashes look like. The rendered heads teach what differs from
one person to the next, so that a deep brow is not mistaken for a high lamp. Every label is
the lamp's true direction.
"""

import functools
from collections.abc import Iterator
from itertools import chain

import numpy as np
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPRegressor

from ...core.crop import LANDMARKS
from ...core.filters import blur
from ...core.parallel import each
from ...core.warps import resize, sample
from ...data.faces import Faces
from ...shading.heads import Part, crop_placement, head, head_model, mannequin, see
from ...shading.poses import Placement, Pose
from ...shading.rendering import render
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
from . import studio
from .networks import compact, fit_network, require_enough
from .studio import Example

_AXES = 192
_NETWORK = dict(hidden_layer_sizes=(256, 128), alpha=0.025, batch_size=256, learning_rate_init=2e-3)
_KEYS = 20  # photographs of each rendered head
_EVERYDAY = 0.25  # of the examples have room light, a disguise and another camera
_MADE_UP = 3  # the value of the input that marks a made-up photograph
_PHOTOGRAPHED, _RENDERED, _PLAIN = range(3)  # the sources of examples
_FIRST_SEED = 10**6  # of the plain heads, so that none is a built-in person
_EYE_ROW, _MOUTH_ROW = (LANDMARKS[[0, 3], 1] - 0.5) / 2  # in `SHAPE`


def learn_light(faces: Faces, heads: int, copies: int, seed: int) -> Coefficients:
    """The features' principal axes, and a network that reads those."""
    require_enough(faces)
    if heads < 0 or copies * len(faces) + _KEYS * heads <= _AXES:
        raise ValueError(f"{heads} heads and {copies} copies are too few examples to learn from")
    features, marks, targets = _tabulate(faces, heads, copies, seed)
    some = features[:: 1 + len(features) // 20000]
    principal = PCA(_AXES, svd_solver="covariance_eigh").fit(some)
    # Half-way to whitening: the faint axes count for more, without their noise taking over.
    axes = principal.components_.T / principal.explained_variance_**0.25
    axes = compact(axes / ((some - principal.mean_) @ axes).std())
    # Real faces look lit from a few degrees lower than made-up ones. A further input marks the
    # latter, so that the difference goes into its weights, which are dropped.
    inputs = np.c_[features @ axes - principal.mean_ @ axes, marks]
    network = MLPRegressor(**_NETWORK, random_state=seed)
    layers = fit_network(inputs, targets, network, passes=16, averaged=10)
    layers["layer0"] = np.delete(layers["layer0"], _AXES, axis=0)
    halved = {name: layer.astype(np.float16).astype(np.float32) for name, layer in layers.items()}
    return {"mean": principal.mean_, "axes": axes} | halved


def _tabulate(faces: Faces, heads: int, copies: int, seed: int) -> Iterator[np.ndarray]:
    """The features, marks and targets of all the examples. Every second one is mirrored."""

    def rows(job: tuple[int, int]) -> list[tuple[np.ndarray, np.float32, np.ndarray]]:
        (source, number), random = job, np.random.default_rng([seed, *job])
        if source == _PHOTOGRAPHED:
            examples = _altered(faces.of(faces.names[number]), copies, random)
        else:
            examples = _rendered_crops(random) if source == _RENDERED else _plain_renders(random)
        mark, table = np.float32(_MADE_UP * (source == _RENDERED)), []
        for index, (image, light, directionality) in enumerate(examples):
            features, targets = light_features(image), mirror_pair(np.r_[light, directionality])
            table.append((features[index % 2].copy(), mark, targets[index % 2]))
        return table

    counts = {_PHOTOGRAPHED: len(faces.names), _PLAIN: heads // 8, _RENDERED: heads}
    jobs = [(source, number) for source, count in counts.items() for number in range(count)]
    return map(np.array, zip(*chain(*each(rows, jobs, "Making examples", local=True))))


def _altered(person: Faces, copies: int, random: np.random.Generator) -> Iterator[Example]:
    """Copies of one person's photographs. Each nods the head, so the lights are continuous.

    Some have a room added, which is a sum of the others.
    """
    images = np.array([resize(image, SHAPE) for image in person.images])
    lights = person.known_lights()
    for image, light in list(zip(images, lights)) * copies:
        directionality = 1.0
        if random.random() < _EVERYDAY:
            share = _random_share(random)
            strengths = sphere_shares(lights) * studio.random_room(lights, random)
            room = np.tensordot(strengths.astype(np.float32), images, 1)
            image = share * image / image.mean() + (1 - share) * room / room.mean()
            light, directionality = studio.main_light_of(light, share, lights, strengths)
        image, rotation = nudge(image, _relief(), random)
        image *= np.exp(0.08 * smooth_noise(SHAPE, 6, random))
        image = _recorded(image, directionality < 1, random)
        yield Example(image, rotation @ light, directionality)


def _random_share(random: np.random.Generator) -> float:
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
    sitting = studio.Sitting(view, _KEYS, random)

    mouth_row = placement.to_pixels(vertices[model.parts == Part.MOUTH])[:, 1].mean()
    stretch = (mouth_row - _EYE_ROW) / (_MOUTH_ROW - _EYE_ROW) * random.lognormal(0, 0.025)
    down, across = np.indices(SHAPE)
    places = np.dstack([across, _EYE_ROW + stretch * (down - _EYE_ROW)]).astype(np.float32)
    for key in range(_KEYS):
        everyday = random.random() < _EVERYDAY
        example = sitting.photograph(key, _random_share(random) if everyday else 1)
        wobble = np.dstack([smooth_noise(SHAPE, 5, random) for _ in "xy"])
        image = _recorded(sample(example.image, places + 0.8 * wobble), everyday, random)
        yield example._replace(image=image)
