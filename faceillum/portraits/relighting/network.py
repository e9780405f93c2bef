"""The network that corrects the cone's guess: what it reads, what it answers, and running it.

It answers with a colour gain to soft frontal light, the person's matte, where the fitted head's
relief is the person's, and a few lamps. `notebooks/training/relighting.ipynb` trains it, and
the environment variable FACEILLUM_WEIGHTS may name its result, to be used for the shipped file.

The functions that take `xp` work on batches (N, C, H, W) of NumPy or of PyTorch, so that training
and use share them.
"""

import functools
import lzma
import os
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from ...aligned.learned import SHIPPED
from ...core.warps import resize
from ...shading.lighting import LUMA
from .first_guess import cone_rays, fit_cone
from .head_maps import COARSE, SIZE, HeadMaps
from .tones import BLACK

WEIGHTS = SHIPPED / "decomposition.onnx.xz"
INPUTS, OUTPUTS = ["picture", "guides"], ["maps", "lamps"]
GUIDES, LAMPS = 13, 3
FILL_ON_A_BALL = 1.5  # a lamp at the camera gives a ball two thirds of what a fill does
_GUESS_FILL, _GUESS_FLOOR = 0.35, 0.05  # of the frontal light, and of both sides of the ratio


class CoarseHead(NamedTuple):
    """What the network's guides take from `HeadMaps`, as planes (C, COARSE, COARSE)."""

    rays: Any  # (K, COARSE ** 2)
    outline: Any  # normals, face and features
    bare: Any
    usual: Any
    mirror: Any  # each pixel's twin, as a flat index (COARSE ** 2,)
    mirror_seen: Any

    @classmethod
    def of(cls, head: HeadMaps) -> "CoarseHead":
        def planes(*images: np.ndarray) -> np.ndarray:
            parts = [cv2.split(resize(image, (COARSE, COARSE))) for image in images]
            return np.concatenate(parts)

        step = SIZE // COARSE
        places = (head.mirror[::step, ::step] - [1, 0]) / step
        x, y = np.rint(places).clip(0, COARSE - 1).astype(np.int64).reshape(-1, 2).T
        outline = planes(head.surface.normals, head.face, head.features)
        bare, usual, seen = map(planes, (head.bare, head.usual, head.mirror_seen))
        return cls(cone_rays(head), outline, bare, usual, y * COARSE + x, seen)


def brightness(colours: Any) -> Any:
    """Of linear RGB (N, 3, ...), as (N, 1, ...)."""
    red, green, blue = LUMA.tolist()
    return red * colours[:, :1] + green * colours[:, 1:2] + blue * colours[:, 2:]


def cone_guess(xp: Any, small: Any, inside: Any, head: CoarseHead) -> tuple[Any, Any]:
    """The bare skin's mean brightness, and the logarithm of its shading over a frontal one."""
    count, weights = len(small), head.bare * inside + 1e-9
    weights = weights / weights.sum((2, 3), keepdims=True)
    seen = brightness(small) / head.usual
    level = (seen * weights).sum((2, 3), keepdims=True) + BLACK
    fitted = fit_cone(
        head.rays, (seen / level).reshape(count, 1, -1), weights.reshape(count, 1, -1)
    )
    frontal = head.rays[:, :1] + _GUESS_FILL * head.rays[:, -1:]
    return level, xp.log((fitted + _GUESS_FLOOR) / (frontal + _GUESS_FLOOR)).reshape(seen.shape)


def inputs(
    xp: Any, light: Any, small: Any, inside: Any, person: Any, head: CoarseHead
) -> tuple[Any, Any]:
    """The picture and its guides.

    `light` holds amounts of light at `FINE` pixels, and `small` the same at `COARSE`. At that size
    too, `inside` marks the photograph, and `person` is MediaPipe's mask.
    """
    level, guess = cone_guess(xp, small, inside, head)
    own = xp.concatenate([xp.log((small + BLACK) / level), 0 * inside + 1], axis=1) * inside
    rows = own.reshape(len(own), 4, -1).mT
    pictures = xp.arange(len(own), device=head.mirror.device)[:, None]
    mirrored = rows[pictures, head.mirror].mT.reshape(own.shape) * head.mirror_seen
    exposure = 0 * inside + xp.log(level) + 1.5
    guides = [mirrored, head.outline, guess, person * inside, inside, exposure]
    return xp.log((light + BLACK) / level), xp.concatenate(guides, axis=1)


def read_lamps(xp: Any, lamps: Any) -> tuple[Any, Any, Any]:
    """The second output as directions (N, LAMPS, 3), colours (N, LAMPS, 3) and a fill (N, 3)."""
    vectors = lamps[:, : 3 * LAMPS].reshape(-1, LAMPS, 3)
    directions = vectors / xp.sqrt((vectors**2).sum(-1, keepdims=True) + 1e-8)
    colours = xp.exp((lamps[:, 3 * LAMPS :] - 1).clip(-9, 2)).reshape(-1, LAMPS + 1, 3)
    return directions, colours[:, :-1], colours[:, -1]


def on_a_ball(directions: Any, colours: Any) -> Any:
    """About how bright each lamp (N, K, 3) makes a matte ball look, as (N, K, 1)."""
    return brightness(colours.mT).mT * ((1 + directions[..., 2:]).clip(min=1e-6) / 2) ** 1.5


def main_light(xp: Any, directions: Any, colours: Any, fill: Any) -> tuple[Any, Any]:
    """Of lamps and a fill: the main direction (N, 3), and its share (N,) of the brightness.

    The direction is the lamps' mean, in which one that is twice as bright counts four times.
    """
    shown = on_a_ball(directions, colours)
    mean, resultant = (shown**2 * directions).sum(1), (shown * directions).sum(1)
    total = shown.sum((1, 2)) + FILL_ON_A_BALL * brightness(fill)[:, 0]
    length = xp.sqrt((mean**2).sum(-1, keepdims=True) + 1e-30)
    return mean / length, xp.sqrt((resultant**2).sum(-1) + 1e-12) / total


def predict(picture: np.ndarray, guides: np.ndarray) -> list[np.ndarray]:
    """Maps (1, 5, FINE, FINE): the gain's logarithm, and logits of matte and relief. And lamps."""
    file = Path(os.environ.get("FACEILLUM_WEIGHTS") or WEIGHTS).expanduser()
    given = (np.ascontiguousarray(one, np.float32) for one in (picture, guides))
    return _session(file, file.stat().st_mtime_ns).run(OUTPUTS, dict(zip(INPUTS, given)))


@functools.lru_cache(2)
def _session(file: Path, written: int) -> Any:
    """Threads may share it. It has none of its own, so it also works in a forked process."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports its use to Microsoft
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        graph = lzma.decompress(file.read_bytes())
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        if [one.name for one in session.get_inputs()] != INPUTS:
            raise ValueError("it has other inputs")
    except Exception as error:  # ONNX Runtime's errors have no narrower base
        raise ValueError(f"{file} is not a network from the training notebook: {error}") from None
    return session
