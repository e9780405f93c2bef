"""The training loop, on a GPU or a CPU.

It does without `torch.compile`, whose gradients for this step are wrong on a CPU in PyTorch 2.13.
"""

import zlib
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.optim import AdamW, Muon, Optimizer
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from faceillum.core.parallel import with_bar

from .dice import constant
from .identity import FaceModel
from .losses import WEIGHTS, losses
from .records import Pictures
from .studio import Studio
from .unet import UNet, load

_BATCHES, _PASSES = 10, 3  # a picture costs more to make than to learn from, so it is shown again
ROUND = _BATCHES * _PASSES  # steps on one lot of pictures, after which the checkpoint is written
_RATE, _RATE_AFRESH = 4e-4, 3e-3
_WARM_UP, _COOL_DOWN = 32, 0.65  # steps, and a share of them
_MEMORY = 0.99  # of the weights' running mean
_LARGE = 5500  # weights, from which a filter is Muon's: the first and the last ones have fewer
_NORMAL_X = 4  # the number of that guide


def mirrored(pictures: Pictures) -> Pictures:
    """Left and right exchanged. The ball's normals are symmetric, in reverse order."""
    turned = Pictures(*(one.flip(3) if one.ndim == 4 else one for one in pictures))
    turned.guides[:, _NORMAL_X] *= -1
    across = constant((-1, 1, 1), turned.ball.device)
    return turned._replace(
        ball=turned.ball.flip(1),
        direction=turned.direction * across.flatten(),
        crop=turned.crop * across,
    )


def answers(unet: UNet, pictures: Pictures, bfloat16: bool = False) -> tuple[Tensor, Tensor]:
    inputs = [
        one.contiguous(memory_format=torch.channels_last)
        for one in (pictures.picture, pictures.guides)
    ]
    with torch.autocast(inputs[0].device.type, torch.bfloat16, bfloat16):
        maps, lamps = unet(*inputs)
    return maps.float().contiguous(), lamps.float()


def learn(
    studio: Studio,
    faces: FaceModel,
    steps: int,
    checkpoint: Path,
    start: Path | None,
    batch: int = 8,
    seed: int = 0,
    bfloat16: bool = False,
) -> tuple[UNet, pd.DataFrame]:
    """Train the exported network `start`, or a new one, until it has had this many steps.

    It goes on from the `checkpoint` if that exists. A round's pictures follow from the seed, the
    starting weights and the step, so a run that resumes sees new ones, and so does one that starts
    from another's result. It returns the mean of the last steps' weights, and each round's losses.
    """
    torch.manual_seed(seed)
    unet = load(start) if start else UNet()
    unet.to(studio.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    mean = AveragedModel(unet, multi_avg_fn=get_ema_multi_avg_fn(_MEMORY), use_buffers=True)
    optimisers, log = _optimisers(unet), {}
    parts: list[torch.nn.Module | Optimizer] = [unet, mean, *optimisers]
    if checkpoint.exists():
        states, log = torch.load(checkpoint, studio.device)
        for part, state in zip(parts, states):
            part.load_state_dict(state)
    weights = torch.tensor([*WEIGHTS.values()], device=studio.device)
    origin = zlib.crc32(start.read_bytes()) if start else 0

    def step(pictures: Pictures, number: int) -> Tensor:
        found = losses(pictures, *answers(unet, pictures, bfloat16), faces, bfloat16)
        unet.zero_grad(set_to_none=False)
        (found * weights).sum().backward()
        torch.nn.utils.clip_grad_norm_(unet.parameters(), 2, error_if_nonfinite=True)
        pace = min(number / _WARM_UP + 0.01, 1, (1 - number / steps) / _COOL_DOWN)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = pace * (_RATE if start else _RATE_AFRESH)
            optimiser.step()
        mean.update_parameters(unet)
        return found.detach()

    rounds = range(max(log, default=0), steps, ROUND)
    for first in with_bar(rounds, "Rounds", len(rounds)):
        numbers = range(first, min(first + ROUND, steps))
        seeds = np.random.SeedSequence([seed, origin, first]).generate_state(_BATCHES).tolist()
        lot, found = [studio.pictures(batch, one) for one in seeds[: len(numbers)]], []
        for number in numbers:
            which = (number - first) % _BATCHES
            lot[which] = mirrored(lot[which])
            found.append(step(lot[which], number))
        log[numbers.stop] = torch.stack(found).mean(0).tolist()
        unfinished = checkpoint.with_suffix(".part")
        torch.save(([part.state_dict() for part in parts], log), unfinished)
        unfinished.replace(checkpoint)
    table = pd.DataFrame.from_dict(log, orient="index", columns=list(WEIGHTS))
    return cast(UNet, mean.module).eval(), table.rename_axis("step")


def _optimisers(unet: UNet) -> list[Optimizer]:
    """Muon takes only matrices, so it gets views of the large filters and of their gradients."""
    matrices, others = [], []
    for weights in unet.parameters():
        if weights.numel() < _LARGE:
            others.append(weights)
            continue
        weights.grad = torch.zeros_like(weights)
        matrix, gradient = (
            one.detach().permute(0, 2, 3, 1).view(len(weights), -1)
            for one in (weights, weights.grad)
        )
        matrix.grad = gradient
        matrices.append(matrix)
    return [Muon(matrices, adjust_lr_fn="match_rms_adamw"), AdamW(others, betas=(0.9, 0.98))]
