"""The training loop, on a GPU or a CPU."""

import math
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path

import torch
from torch import Tensor

from .dice import Batch, constant
from .losses import WEIGHTS, losses
from .muon import Muon
from .studio import Studio
from .unet import UNet

_STEPS_AT_ONCE, _PASSES = 4, 3  # pictures cost more than steps, so each is shown several times
_WARM_UP = 0.02  # of the time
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
    with torch.autocast("cuda", torch.bfloat16, inputs[0].is_cuda, cache_enabled=False):
        maps, lamps = unet(*inputs)
    return maps.float(), lamps.float()


def _step(unet: UNet, rate: Tensor) -> Callable[[Batch], Tensor]:
    """One step of training on a batch, which gives its losses."""
    optimiser, weights = Muon(unet, rate), torch.tensor([*WEIGHTS.values()], device=rate.device)

    def step(pictures: Batch) -> Tensor:
        found = losses(pictures, *answers(unet, pictures))
        unet.zero_grad()
        (found * weights).sum().backward()
        torch.nn.utils.clip_grad_norm_(unet.parameters(), 1)
        optimiser.step()
        return found.detach()

    return step


def _recorded(step: Callable[[Batch], Tensor], example: Batch) -> Callable[[Batch], Tensor]:
    """The same as a CUDA graph: so small a network would otherwise wait for Python."""
    slots, stream = {name: one.clone() for name, one in example.items()}, torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step(slots)
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        found = step(slots)

    def replay(pictures: Batch) -> Tensor:
        for name, slot in slots.items():
            slot.copy_(pictures[name])
        graph.replay()
        return found.clone()

    return replay


def learn(
    studio: Studio,
    minutes: float,
    checkpoint: Path,
    batch: int = 64,
    rate: float = 3e-3,
    report: Callable[[int, dict[str, float]], None] = print,
) -> UNet:
    """Train for this long, from the `checkpoint` if it exists, and write that twenty times.

    `report` then gets the count of pictures, and the mean losses since its last call.
    """
    device = studio.rooms.device
    torch.manual_seed(0)
    unet = UNet().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if checkpoint.exists():
        unet.load_state_dict(torch.load(checkpoint, device))
    pace = torch.zeros((), device=device)
    step = _step(unet, pace)
    if device.type == "cuda":
        step = _recorded(step, studio.pictures(batch))

    start, done, saved, seen, recent = time.monotonic(), 0.0, 0, 0, []
    while done < 1:
        pace.fill_(rate * min(done / _WARM_UP + 0.01, 1, 1.3 * (1 - done)))
        made = studio.pictures(_STEPS_AT_ONCE * batch)
        for again, part in product(range(_PASSES), range(_STEPS_AT_ONCE)):
            pictures = {name: one[part::_STEPS_AT_ONCE] for name, one in made.items()}
            recent.append(step(mirrored(pictures) if (part + again) % 2 else pictures))
        seen, done = seen + _STEPS_AT_ONCE * batch, (time.monotonic() - start) / (60 * minutes)
        if math.floor(_CHECKPOINTS * done) > saved:
            means = torch.stack(recent).mean(0)
            if not means.isfinite().all():
                raise FloatingPointError(
                    f"the loss is not finite; {checkpoint} is from before that"
                )
            torch.save(unet.state_dict(), unfinished := checkpoint.with_suffix(".part"))
            unfinished.replace(checkpoint)
            report(seen, dict(zip(WEIGHTS, means.tolist())))
            saved, recent = math.floor(_CHECKPOINTS * done), []
    return unet.eval()
