"""What passes from stage to stage: `Sitters`, `Dressed`, `Scene`, `Shot`, and last `Pictures`.

Each field is a batch. Images are (N, C, H, W), of `FINE` pixels unless another size is named, and
colours are amounts of light. Places are in centimetres from the frame's middle.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

Record = TypeVar("Record", bound=tuple[Tensor, ...])


def joined(batches: Sequence[Record]) -> Record:
    """Several batches as one."""
    return type(batches[0])(*map(torch.cat, zip(*batches)))


def chosen(batch: Record, numbers: Tensor) -> Record:
    return type(batch)(*(one[numbers] for one in batch))


class Sitters(NamedTuple):
    """People as they were photographed."""

    photo: Tensor  # bytes
    matte: Tensor  # bytes
    labels: Tensor  # bytes: the planes of `Labels`, at SIZE
    own_light: Tensor  # (N, 3, 1, 1) where the photograph's soft light is taken to come from
    mouth: Tensor  # (N, 2, 1, 1) its middle
    nose: Tensor  # (N, 2, 1, 1) its bridge
    crop: Tensor  # (N, 3, 1, 1) the face model's square: x, y and side


class Labels(NamedTuple):
    """Weights from 0 to 1."""

    inside: Tensor  # what the photograph covers
    likely: Tensor  # MediaPipe's mask of anybody
    skin: Tensor
    relief: Tensor  # where the person has the fitted head's shape
    face: Tensor
    bare: Tensor  # where nearly everyone has plain skin
    features: Tensor  # eyes, lips and teeth
    far: Tensor  # from the head, where a mask may hold somebody else


class Shapes(NamedTuple):
    """What rendered light falls on: several heads a sitter, as (N, SHAPES, C, SIZE, SIZE)."""

    maps: Tensor  # normals, height in centimetres, and openness
    unshadowed: Tensor  # bytes: where each of the cone's lamps reaches


class Flashes(NamedTuple):
    """Each sitter under real lamps, the frontal one first."""

    frames: Tensor  # (N, K, FINE, FINE) linear bytes
    lights: Tensor  # (N, K, 3)


class Dressed(NamedTuple):
    """A sitter before any light falls."""

    even: Tensor  # in soft frontal light
    matte: Tensor
    labels: Labels  # at SIZE where only dressing needs them
    normals: Tensor
    height: Tensor  # at SIZE
    openness: Tensor  # at SIZE
    unshadowed: Tensor  # at SIZE
    tone: Tensor  # (N, 3, 1, 1) of the skin
    gloss: Tensor  # (N, 1, 1, 1)


class Light(NamedTuple):
    """What the network should say of the light."""

    ball: Tensor  # (N, M, 3) a matte ball's colours
    direction: Tensor  # (N, 3)
    share: Tensor  # (N,)


class Scene(NamedTuple):
    """A sitter before a wall, in some light and in soft frontal light."""

    lit: Tensor
    even: Tensor
    matte: Tensor
    matte_known: Tensor
    relief: Tensor
    face: Tensor
    inside: Tensor
    likely: Tensor  # at COARSE


class Shot(NamedTuple):
    """A scene as a camera left it."""

    seen: Tensor
    clean: Tensor  # the same without its fine noise
    target: Tensor
    inside: Tensor
    matte: Tensor
    face: Tensor


class Pictures(NamedTuple):
    """The network's two inputs, and all that its answers are scored on."""

    picture: Tensor
    guides: Tensor  # at COARSE
    clean: Tensor
    target: Tensor
    matte: Tensor
    matte_known: Tensor
    relief: Tensor
    face: Tensor
    inside: Tensor
    crop: Tensor
    ball: Tensor
    direction: Tensor
    share: Tensor
    known: Tensor  # (N, 3) whether each has a target, a direction, and a ball with its share
