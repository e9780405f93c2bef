"""Light probes: equirectangular maps of the light that arrives from every direction."""

from pathlib import Path

import cv2
import numpy as np

from ..core.arrays import require_light
from ..core.colour import to_linear
from .images import EXR_START, RADIANCE_START, Refusal, check_size, failures_named, open_image


def read_probe(path: str | Path) -> np.ndarray:
    """Linear radiance, float32 (H, 2H, 3), from an HDR, an EXR or an ordinary panorama.

    The top row is straight up. The scale is the file's own, and values may be far above 1.
    """
    file = Path(path).expanduser()
    with failures_named(file.name), file.open("rb") as stream:
        start = stream.read(4)
    if start.startswith((EXR_START, RADIANCE_START)):
        with failures_named(file.name):
            values = _read_exr(file) if start == EXR_START else _read_radiance(file)
    else:
        values = open_image(file).pixels
        values = values if values.dtype.kind == "f" else to_linear(values)
    height, width = values.shape[:2]
    if abs(width - 2 * height) > 1:
        raise ValueError(
            f"{file.name} is {width} x {height} pixels, and an equirectangular light probe is "
            "twice as wide as it is high"
        )
    # A sun overflows half floats, and sharpening leaves negative rims around it.
    brightest = values.max(initial=0, where=np.isfinite(values))
    radiance = np.maximum(np.nan_to_num(values, posinf=brightest), 0).astype(np.float32)
    return require_light(radiance if radiance.ndim == 3 else np.dstack([radiance] * 3), file.name)


def _read_radiance(file: Path) -> np.ndarray:
    values = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise ValueError("its pixels cannot be decoded")
    return values[..., ::-1]


def _read_exr(file: Path) -> np.ndarray:
    import OpenEXR

    with OpenEXR.File(str(file), header_only=True) as exr:
        first, last = exr.header()["dataWindow"]
        check_size(*(last - first + 1))
    with OpenEXR.File(str(file), separate_channels=True) as exr:
        channels = exr.channels()
        return np.dstack([channels[name].pixels for name in _colour_channels(list(channels))])


def _colour_channels(names: list[str]) -> list[str]:
    """Red, green and blue: the plain ones, or those of the one layer that holds the picture."""
    layers = [name[:-1] for name in names if name.rpartition(".")[2] == "R"]
    layers = [layer for layer in layers if {f"{layer}G", f"{layer}B"} <= set(names)]
    # Beside the picture, which it calls Combined, Blender saves its passes.
    pictures = [layer for layer in layers if layer == "" or layer.endswith("Combined.")] or layers
    if "" in pictures or len(pictures) == 1:
        return [min(pictures) + colour for colour in "RGB"]
    if "Y" in names and "RY" not in names:
        return ["Y"] * 3
    raise Refusal(f"has the channels {', '.join(names)}: save one layer of R, G and B")
