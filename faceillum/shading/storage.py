"""The files that hold a surface's arrays: our own format, meshes and maps. See docs/capture.md."""

import contextlib
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np

from ..core.colour import to_srgb
from .meshes import Layer, Mesh, white_of

_FORMAT, _VERSION = "faceillum surface", 1
_MOST_BYTES = 2**33  # unpacked; a colour surface of 250 megapixels fits
MESHES = (".ply", ".obj", ".glb")
_TOP = 65535

T = TypeVar("T")
Ranges = dict[str, tuple[Layer, float, float]]  # each layer, and what black and white stand for


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` in one step, and only if the block succeeds."""
    path = path.resolve()
    if path.is_dir():
        raise ValueError(f"{path} is a folder: give a file's name")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=path.parent) as folder:
        yield (scratch := Path(folder, path.name))
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        scratch.replace(path)


def save(path: Path, layers: dict[str, Any]) -> None:
    layers = {name: layer for name, layer in layers.items() if layer is not None}
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, format=_FORMAT, version=_VERSION, **layers)


def load(path: Path, build: Callable[..., T]) -> T:
    """`build(**layers)`, with every failure naming the file."""
    try:
        with np.load(path, allow_pickle=False) as stored:
            if sum(member.file_size for member in stored.zip.infolist()) > _MOST_BYTES:
                raise ValueError(f"it unpacks to over {_MOST_BYTES >> 30} GB")
            if str(stored.get("format")) != _FORMAT:
                raise ValueError("Surface.save did not write it")
            if (version := int(stored["version"])) > _VERSION:
                raise ValueError(f"its version, {version}, needs a newer faceillum")
            return build(**{name: stored[name] for name in set(stored) - {"format", "version"}})
    except (FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # damage shows as any of zipfile's, zlib's or NumPy's errors
        raise ValueError(f"{path.name} cannot be read as a surface: {error}") from None


def export_mesh(path: Path, mesh: Mesh, pixel_size: float) -> list[Path]:
    import trimesh

    kind = path.suffix.lower()[1:]
    colours = mesh.colours if kind == "glb" else to_srgb(mesh.colours)  # glTF's are linear
    looks: dict[str, Any] = {"vertex_normals": mesh.normals, "vertex_colors": colours}
    model = trimesh.Trimesh(mesh.vertices * pixel_size, mesh.triangles, process=False, **looks)
    with replacing(path) as scratch:
        model.export(scratch, kind, **{"tree_postprocessor": _make_matte} if kind == "glb" else {})
    return [path]


def _make_matte(gltf: dict[str, Any]) -> None:
    """Without a material, glTF's meshes are metal."""
    gltf["materials"] = [{"pbrMetallicRoughness": {"metallicFactor": 0, "roughnessFactor": 1}}]
    gltf["meshes"][0]["primitives"][0]["material"] = 0


def export_maps(
    path: Path, height: Layer, normals: Layer, albedo: Layer, mask: Layer | None, pixel_size: float
) -> list[Path]:
    lowest, depth = float(height.min()), float(np.ptp(height)) or 1.0
    ranges = {"normals": (normals, -1.0, 1.0), "albedo": (albedo, 0.0, white_of(albedo))}
    ranges["height"] = height * pixel_size, lowest * pixel_size, (lowest + depth) * pixel_size
    if mask is not None:
        ranges["mask"] = mask, 0.0, 1.0
    stem = path.with_suffix("")
    index = Path(f"{stem}_maps.json")
    return write_maps(ranges, lambda name: Path(f"{stem}_{name}.png"), index, pixel_size)


def write_maps(
    ranges: Ranges, file_of: Callable[[str], Path], index: Path, pixel_size: float = 1
) -> list[Path]:
    """Each layer as a 16-bit PNG, and a JSON `index` of what the levels stand for."""
    import imagecodecs

    described: dict[str, object] = {
        "axes": "red is x to the right, green is y up, blue and height are z to the camera",
        "value": f"low + (high - low) * level / {_TOP}, with no gamma",
        "pixel_size": pixel_size,
    }
    for name, (layer, low, high) in ranges.items():
        values, gain = np.asarray(layer, np.float32), _TOP / (high - low)
        # OpenCV scales, rounds and clips in one pass, with no large copy.
        levels = cv2.addWeighted(values, gain, values, 0, -gain * low, dtype=cv2.CV_16U)
        with replacing(file_of(name)) as scratch:
            scratch.write_bytes(imagecodecs.png_encode(levels, level=1))
        described[name] = {"low": low, "high": high}
    with replacing(index) as scratch:
        scratch.write_text(json.dumps(described, indent=2))
    return [*map(file_of, ranges), index]
