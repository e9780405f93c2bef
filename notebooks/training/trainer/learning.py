"""The training loop, on a GPU or a CPU.

It does without `torch.compile`, whose gradients for this step are wrong on a CPU in PyTorch 2.13.
"""

import math
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import cast

import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from .dice import Batch, constant
from .losses import WEIGHTS, losses
from .muon import Muon
from .studio import Studio
from .unet import UNet, load

_STEPS_AT_ONCE, _PASSES = 4, 2  # a picture costs as much as its step, so it is shown twice
_RATE, _RATE_AFRESH = 2.5e-4, 3e-3
_WARM_UP, _COOL_DOWN = 0.02, 0.65  # of the time
_MEMORY = 0.99  # of the weights' running mean
_CHECKPOINTS = 20
_NORMAL_X = 4  # the number of that guide


def mirrored(pictures: Batch) -> Batch:
    """Left and right exchanged. The ball's normals are symmetric, in reverse order."""
    turned = {name: one.flip(3) if one.ndim == 4 else one for name, one in pictures.items()}
    turned["guides"][:, _NORMAL_X] *= -1
    across = constant((-1, 1, 1), turned["ball"].device).flatten()
    return turned | {"ball": turned["ball"].flip(1), "direction": turned["direction"] * across}


def answers(unet: UNet, pictures: Batch) -> tuple[Tensor, Tensor]:
    inputs = [
        pictures[name].contiguous(memory_format=torch.channels_last)
        for name in ("picture", "guides")
    ]
    with torch.autocast("cuda", torch.bfloat16, inputs[0].is_cuda):
        maps, lamps = unet(*inputs)
    return maps.float(), lamps.float()


def learn(
    studio: Studio,
    minutes: float,
    checkpoint: Path,
    batch: int = 16,
    afresh: bool = False,
    report: Callable[[int, dict[str, float]], None] = print,
) -> UNet:
    """Train the shipped network further, or a new one `afresh`, for this long.

    It goes on from the `checkpoint` if that exists, and writes it twenty times. `report` then gets
    the count of pictures, and the mean losses since its last call. The result is the mean of the
    last steps' weights.
    """
    device = studio.rooms.device
    torch.manual_seed(0)
    unet = UNet() if afresh else load()
    unet.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if checkpoint.exists():
        unet.load_state_dict(torch.load(checkpoint, device))
    mean = AveragedModel(unet, multi_avg_fn=get_ema_multi_avg_fn(_MEMORY), use_buffers=True)
    pace, rate = torch.zeros(()), _RATE_AFRESH if afresh else _RATE
    optimiser, weights = Muon(unet, pace), torch.tensor([*WEIGHTS.values()], device=device)

    def step(pictures: Batch) -> Tensor:
        found = losses(pictures, *answers(unet, pictures))
        unet.zero_grad()
        (found * weights).sum().backward()
        torch.nn.utils.clip_grad_norm_(unet.parameters(), 2, error_if_nonfinite=True)
        optimiser.step()
        mean.update_parameters(unet)
        return found.detach()

    start, done, saved, seen, recent = time.monotonic(), 0.0, 0, 0, []
    while done < 1:
        pace.fill_(rate * min(done / _WARM_UP + 0.01, 1, (1 - done) / _COOL_DOWN))
        made = studio.pictures(_STEPS_AT_ONCE * batch)
        for again, part in product(range(_PASSES), range(_STEPS_AT_ONCE)):
            pictures = {name: one[part::_STEPS_AT_ONCE] for name, one in made.items()}
            recent.append(step(mirrored(pictures) if (part + again) % 2 else pictures))
        seen, done = seen + _STEPS_AT_ONCE * batch, (time.monotonic() - start) / (60 * minutes)
        if math.floor(_CHECKPOINTS * done) > saved:
            torch.save(mean.module.state_dict(), unfinished := checkpoint.with_suffix(".part"))
            unfinished.replace(checkpoint)
            report(seen, dict(zip(WEIGHTS, torch.stack(recent).mean(0).tolist())))
            saved, recent = math.floor(_CHECKPOINTS * done), []
    return cast(UNet, mean.module).eval()
