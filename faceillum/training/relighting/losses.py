"""What the network is asked to match."""

import torch
from torch import Tensor
from torch.nn import functional

from ...portraits.relighting import network
from ...portraits.relighting.tones import BLACK
from . import camera, lights
from .dice import Batch, mean_on

WEIGHTS = {
    "tones": 1,
    "edges": 1,
    "colour": 2,
    "matte": 0.6,
    "relief": 0.1,
    "direction": 0.35,
    "share": 0.12,
    "ball": 0.15,
}


def evened(pictures: Batch, maps: Tensor) -> Tensor:
    """The clean picture under the network's gain, in tones."""
    gain = maps[:, :3].clamp(-4, 4).exp()
    return camera.to_tones(pictures["clean"] * gain + BLACK * (gain - 1).clamp(min=0))


def losses(pictures: Batch, maps: Tensor, lamps: Tensor) -> Tensor:
    """One for each of `WEIGHTS`. Errors in tones are relative to the face, however dark it is."""
    inside, matte, face = pictures["inside"], pictures["matte"], pictures["face"]
    has_target, has_direction, has_ball = pictures["known"].unbind(1)
    target = camera.to_tones(pictures["target"])
    level = mean_on(target.mean(1, True), face + 1e-6) + 0.1
    weights = inside * (0.05 + 0.2 * matte + face) * (5 * has_target[:, None, None, None] / level)
    error = evened(pictures, maps) - target
    found = {
        "tones": (error.abs() * weights).mean(),
        "colour": ((error - error.mean(1, True)).abs() * weights).mean(),
        "edges": torch.stack([_edges(error, weights, shrink) for shrink in (1, 2, 4, 8, 16)]).sum(),
    }
    entropy = functional.binary_cross_entropy_with_logits
    near = functional.avg_pool2d(matte, 9, 1, 4)
    sure = inside * pictures["matte_known"] * (1 + 12 * near * (1 - near))  # most at the outline
    found["matte"] = entropy(maps[:, 3:4], matte, sure)
    found["relief"] = entropy(maps[:, 4:], pictures["relief"], inside)

    lighting = network.read_lamps(torch, lamps)
    direction, share = network.main_light(torch, *lighting)
    astray = ((direction - pictures["direction"]) ** 2).sum(1).add(1e-4).sqrt()
    found["direction"] = (has_direction * astray * (0.3 + pictures["share"])).mean()
    found["share"] = (has_ball * (share - pictures["share"]).abs()).mean()
    ours, true = ((ball + 0.05).sqrt() for ball in (lights.ball(*lighting), pictures["ball"]))
    gap = ours - true
    gap = gap.abs() + 4 * (gap - gap.mean(2, True)).abs()  # a lamp's colour shows but faintly
    found["ball"] = (has_ball * 2 * gap.mean((1, 2))).mean()
    return torch.stack([found[name] for name in WEIGHTS])


def _edges(error: Tensor, weights: Tensor, shrink: int) -> Tensor:
    """The error's steps from pixel to pixel, at one scale. A shadow's leftover edge is those."""
    if shrink > 1:
        error, weights = (functional.avg_pool2d(one, shrink) for one in (error, weights))
    across = (error.diff(dim=3).abs() * weights[..., 1:]).mean()
    return across + (error.diff(dim=2).abs() * weights[..., 1:, :]).mean()
