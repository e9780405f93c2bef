"""Batches of training pictures, made afresh from the sitters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from faceillum.core.parallel import each
from faceillum.portraits.relighting import network
from faceillum.portraits.relighting.head_maps import COARSE, FINE
from faceillum.portraits.relighting.network import CoarseHead
from faceillum.portraits.relighting.tones import BLACK

from . import camera, scenes
from .dice import Dice, places, resized, sampled
from .models import model_of
from .records import Flashes, Light, Pictures, Scene, Shapes, Sitters, chosen, joined
from .sitters import Sitter

_REAL = {"Yale": 0.14, "Pointing04": 0.03}  # the shares of the pictures whose light is not rendered


class _Stock(NamedTuple):
    """The sitters of one kind."""

    sitters: Sitters
    heads: CoarseHead
    lit_by: Shapes | Flashes | None
    chances: Tensor


class _Batch(NamedTuple):
    scene: Scene
    light: Light
    known: Tensor
    heads: CoarseHead
    crop: Tensor


class Studio:
    """Makes training pictures of some sitters, in `rooms` as from `models.rooms`."""

    def __init__(self, sitters: Sequence[Sitter], rooms: np.ndarray, device: str) -> None:
        self.device = torch.device(device)
        self.rooms = torch.tensor(rooms, device=device)
        kinds: dict[str, list[Sitter]] = {}
        for sitter in sitters:
            kinds.setdefault(sitter.source if sitter.source in _REAL else "", []).append(sitter)
        self.stocks = {kind: _stock(some, not kind, self.device) for kind, some in kinds.items()}

    @torch.no_grad()
    def pictures(self, count: int, seed: int) -> Pictures:
        dice = Dice(count, torch.Generator(self.device).manual_seed(seed))
        odd = dice.uniform(0, 1)[0].item()  # so a small batch gets its share too
        rounding = zip(_REAL, (odd, 1 - odd))  # never both up in a batch of one
        counts = {
            kind: int(_REAL[kind] * count + up) for kind, up in rounding if kind in self.stocks
        }
        counts = {"": count - sum(counts.values())} | counts
        parts = [
            self._batch(self.stocks[kind], Dice(some, dice.generator))
            for kind, some in counts.items()
            if some
        ]
        scene = camera.smeared(joined([part.scene for part in parts]), dice)
        shot = camera.photographed(scene, dice)

        heads = joined([part.heads for part in parts])
        heads = CoarseHead(*(one.float() if one.is_floating_point() else one for one in heads))
        small, inside = resized(shot.seen, COARSE), resized(shot.inside, COARSE)
        picture, guides = network.inputs(torch, shot.seen, small, inside, scene.likely, heads)

        # Stretched a little, a few hundred sitters are harder to learn by heart.
        stretch = (dice.chance(0.7) * (dice.normal(0.04, 2) + dice.normal(0.04))).exp()
        at = stretch * places(FINE, dice.device)
        maps = torch.cat([shot.matte, scene.matte_known, scene.relief, shot.face, shot.inside], 1)
        # As logarithms, like the picture, or a hard edge would not match.
        logs = torch.cat([picture, (shot.clean + BLACK).log(), (shot.target + BLACK).log()], 1)
        picture, clean, target = sampled(logs, at, "bicubic").split(3, 1)
        # A crop that wanders keeps the network from patterns that only fool the face model.
        crop = torch.cat([part.crop for part in parts]) + dice.normal(0.3, 3)
        crop = crop / torch.cat([stretch, stretch.mean(1, True)], 1)
        return Pictures._make(
            [
                picture,
                sampled(guides, stretch * places(COARSE, dice.device)),
                clean.exp() - BLACK,
                target.exp() - BLACK,
                *sampled(maps, at).split(1, 1),
                crop,
                *joined([part.light for part in parts]),
                torch.cat([part.known for part in parts]),
            ]
        )

    def _batch(self, stock: _Stock, dice: Dice) -> _Batch:
        numbers = torch.multinomial(stock.chances, dice.count, True, generator=dice.generator)
        sitters = chosen(stock.sitters, numbers)
        if isinstance(stock.lit_by, Shapes):
            made = scenes.rendered(sitters, chosen(stock.lit_by, numbers), self.rooms, dice)
        elif isinstance(stock.lit_by, Flashes):
            made = scenes.flashed(sitters, chosen(stock.lit_by, numbers), dice)
        else:
            made = scenes.as_they_sat(sitters, dice)
        return _Batch(*made, chosen(stock.heads, numbers), sitters.crop)


def _stock(sitters: list[Sitter], shaped: bool, device: torch.device) -> _Stock:
    def model(number: int) -> tuple:
        return model_of(sitters[number], number, shaped, device)

    people, heads, lit_by, chances = zip(*each(model, range(len(sitters)), "Shapes", local=True))
    return _Stock(
        joined(people),
        joined(heads),
        lit_by[0] and joined(lit_by),
        torch.tensor(chances, device=device),
    )
