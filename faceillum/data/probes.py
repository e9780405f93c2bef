"""Light probes: equirectangular maps of the light that arrives from every direction."""

from pathlib import Path

import cv2
import numpy as np

from ..core.arrays import require_light
from ..core.colour import to_linear
from .images import EXR_START, RADIANCE_START, check_size, failures_named, open_image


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
        names = "RGB" if "R" in channels else "YYY"
        if "RY" in channels or not set(names) <= set(channels):
            raise ValueError(f"it needs the channels R, G and B, and has {', '.join(channels)}")
        return np.dstack([channels[name].pixels for name in names])
