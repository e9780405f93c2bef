"""Batches of training pictures, made afresh from the sitters."""

from collections.abc import Sequence

import numpy as np
import torch

from faceillum.core.parallel import each
from faceillum.portraits.relighting import network
from faceillum.portraits.relighting.head_maps import COARSE, FINE
from faceillum.portraits.relighting.tones import BLACK

from . import camera, scenes
from .dice import Batch, Dice, places, resized, sampled
from .models import model_of
from .sitters import Sitter

_REAL = {
    "Yale": 0.11,
    "Pointing04": 0.03,
}  # the shares of the pictures whose light is not rendered
_SHARP = (
    "London",
    "Canada",
)  # they count twice: their light is best known, and their skin sharpest
_MAPS = ("matte", "matte_known", "relief", "face", "inside")
_LIGHT = ("ball", "direction", "share", "known")


class Studio:
    """Makes training pictures of some sitters, in `rooms` as from `models.rooms`."""

    def __init__(
        self, sitters: Sequence[Sitter], rooms: np.ndarray, device: str, seed: int = 0
    ) -> None:
        kinds: dict[str, list[Sitter]] = {}
        for sitter in sitters:
            source = sitter.name.partition("/")[0]
            kinds.setdefault(source if source in _REAL else "", []).extend(
                [sitter] * (1 + (source in _SHARP))
            )
        self.stocks = {kind: _stock(some, not kind, device, seed) for kind, some in kinds.items()}
        self.rooms = torch.tensor(rooms, device=device)
        self.generator = torch.Generator(device).manual_seed(seed)

    @torch.no_grad()
    def pictures(self, count: int) -> Batch:
        """The network's inputs `picture` and `guides`, with all that its answers are scored on.

        `known` (N, 3) says whether each has a target, a direction, and a ball with its share.
        """
        odd = Dice(1, self.generator).uniform(0, 1).item()  # so a small batch gets its share too
        rounding = zip(_REAL, (odd, 1 - odd))  # never both up in a batch of one
        counts = {
            kind: int(_REAL[kind] * count + up) for kind, up in rounding if kind in self.stocks
        }
        counts = {"": count - sum(counts.values())} | counts
        parts = [self._scenes(kind, some) for kind, some in counts.items() if some]
        names = ["lit", "even", "likely", *_MAPS, *_LIGHT, *network.CoarseHead._fields]
        scene = {name: torch.cat([part[name] for part in parts]) for name in names}
        dice = Dice(count, self.generator)
        scene |= camera.photographed(scene, dice)

        planes = (scene[name] for name in network.CoarseHead._fields)
        head = network.CoarseHead(
            *(one.float() if one.is_floating_point() else one for one in planes)
        )
        small, inside = (resized(scene[name], COARSE) for name in ("seen", "inside"))
        scene["picture"], guides = network.inputs(
            torch, scene["seen"], small, inside, scene["likely"], head
        )

        # Stretched a little, a few hundred sitters are harder to learn by heart.
        stretch = (dice.chance(0.7) * (dice.normal(0.04, 2) + dice.normal(0.04))).exp()
        made = {"guides": sampled(guides, stretch * places(COARSE, dice.device))}
        at = stretch * places(FINE, dice.device)
        made |= {name: sampled(scene[name], at) for name in _MAPS}
        made["picture"] = sampled(scene["picture"], at, "bicubic")
        for name in ("clean", "target"):  # as logarithms too, or a hard edge would not match
            made[name] = sampled((scene[name] + BLACK).log(), at, "bicubic").exp() - BLACK
        return made | {name: scene[name] for name in _LIGHT}

    def _scenes(self, kind: str, count: int) -> Batch:
        dice, stock = Dice(count, self.generator), self.stocks[kind]
        chosen = dice.index(len(stock["photo"]))
        sitters = {name: values[chosen] for name, values in stock.items()}
        if not kind:
            return sitters | scenes.rendered(sitters, self.rooms, dice)
        return sitters | (scenes.flashed if kind == "Yale" else scenes.as_they_sat)(sitters, dice)


def _stock(sitters: list[Sitter], shaped: bool, device: str, seed: int) -> Batch:
    numbers = range(len(sitters))
    models = each(
        lambda k: model_of(sitters[k], seed * len(sitters) + k, shaped),
        numbers,
        "Shapes",
        local=True,
    )
    return {
        name: torch.stack([torch.tensor(one[name], device=device) for one in models])
        for name in models[0]
    }
