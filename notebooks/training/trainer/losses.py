"""What the network is asked to match."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from faceillum.portraits.relighting import network
from faceillum.portraits.relighting.tones import BLACK

from . import camera, lights
from .dice import blurred, mean_on, resized
from .identity import FaceModel
from .records import Pictures

WEIGHTS = {
    "tones": 1,
    "edges": 1,
    "colour": 3,
    "lines": 0.5,
    "identity": 4,
    "matte": 1.5,
    "relief": 0.1,
    "direction": 1,
    "share": 0.2,
    "ball": 0.3,
}
_FLOOR = 0.25  # of the face's tone: below it, an error counts in proportion


def evened(pictures: Pictures, maps: Tensor) -> Tensor:
    """The clean picture under the network's gain, in tones."""
    gain = maps[:, :3].clamp(-4, 4).exp()
    return camera.to_tones(pictures.clean * gain + BLACK * (gain - 1).clamp(min=0))


def losses(
    pictures: Pictures, maps: Tensor, lamps: Tensor, faces: FaceModel, bfloat16: bool = False
) -> Tensor:
    """One for each of `WEIGHTS`.

    Errors are in the logarithms of tones. They are the same however dark a face is, and a brow or
    a beard that fades costs more than a cheek that does.
    """
    inside, matte, face = pictures.inside, pictures.matte, pictures.face
    has_target, has_direction, has_ball = pictures.known.unbind(1)
    result, target = evened(pictures, maps), camera.to_tones(pictures.target)
    floor = _FLOOR * mean_on(target.mean(1, True), face + 1e-6) + 0.05
    weights = inside * (0.05 + 0.2 * matte + face) * (5 * has_target[:, None, None, None])
    # The matte keeps the gain off the wall, so it may be careless there, and bold on the person.
    error = ((result + floor) / (target + floor)).log() * (0.1 + 0.9 * matte**2)
    found = {
        "tones": _mean_size(error, weights),
        "colour": _mean_size(error - error.mean(1, True), weights),
        "edges": _steps(error, weights, 5, _mean_size),
        "lines": _steps(error, weights, 2, _root_mean_square),
    }
    with torch.autocast(maps.device.type, torch.bfloat16, bfloat16):
        shown = torch.lerp(target, result, matte)
        found_face, true_face = (faces.embed(one, pictures.crop) for one in (shown, target))
    found["identity"] = (has_target * (1 - (found_face * true_face).sum(1))).mean()

    entropy = functional.binary_cross_entropy_with_logits
    near = blurred(matte, 0.3)
    sure = inside * pictures.matte_known * (1 + 12 * near * (1 - near))  # most at the outline
    found["matte"] = entropy(maps[:, 3:4], matte, sure)
    found["relief"] = entropy(maps[:, 4:], pictures.relief, inside)

    lighting = network.read_lamps(torch, lamps)
    direction, share = network.main_light(torch, *lighting)
    astray = ((direction - pictures.direction) ** 2).sum(1).add(1e-4).sqrt()
    found["direction"] = (has_direction * astray * (0.3 + pictures.share)).mean()
    found["share"] = (has_ball * (share - pictures.share).abs()).mean()
    ours, true = ((ball + 0.05).sqrt() for ball in (lights.ball(*lighting), pictures.ball))
    gap = ours - true
    gap = gap.abs() + 4 * (gap - gap.mean(2, True)).abs()  # a lamp's colour shows but faintly
    found["ball"] = (has_ball * 2 * gap.mean((1, 2))).mean()
    return torch.stack([found[name] for name in WEIGHTS])


def _mean_size(values: Tensor, weights: Tensor) -> Tensor:
    return (values.abs() * weights).mean()


def _root_mean_square(values: Tensor, weights: Tensor) -> Tensor:
    """Of each picture. A shadow's leftover edge is a few large steps, which a mean would miss."""
    squares = (values * values * weights).mean((1, 2, 3))
    return (squares * weights.mean((1, 2, 3)) + 1e-6).sqrt().mean()


def _steps(
    image: Tensor, weights: Tensor, scales: int, size_of: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    """The size of the steps from pixel to pixel, summed over this many scales."""
    both = size_of(image.diff(dim=3), weights[..., 1:])
    both = both + size_of(image.diff(dim=2), weights[..., 1:, :])
    if scales == 1:
        return both
    half = image.shape[-1] // 2
    return both + _steps(resized(image, half), resized(weights, half), scales - 1, size_of)
