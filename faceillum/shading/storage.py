"""The files of a `Surface`: its own format, meshes and maps. See docs/capture.md."""

import contextlib
import dataclasses
import json
import os
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..core.colour import to_srgb
from .meshes import colours_of, to_mesh
from .surfaces import Surface

_FORMAT, _VERSION = "faceillum surface", 1
_MOST_BYTES = 2**33  # unpacked; a colour surface of 250 megapixels fits
_MOST_VERTICES = 1_000_000  # viewers crawl beyond this
_MESHES = (".ply", ".obj", ".glb")
_TOP = 65535


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[Path]:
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


def save(surface: Surface, path: Path) -> None:
    layers = {field.name: getattr(surface, field.name) for field in dataclasses.fields(Surface)}
    layers = {name: layer for name, layer in layers.items() if layer is not None}
    with _replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, format=_FORMAT, version=_VERSION, **layers)


def load(path: Path) -> Surface:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > _MOST_BYTES:
            raise ValueError(f"it unpacks to over {_MOST_BYTES >> 30} GB")
        with np.load(path, allow_pickle=False) as stored:
            if str(stored.get("format")) != _FORMAT:
                raise ValueError("Surface.save did not write it")
            if (version := int(stored["version"])) > _VERSION:
                raise ValueError(f"its version, {version}, needs a newer faceillum")
            names = [field.name for field in dataclasses.fields(Surface)]
            return Surface(**{name: stored[name] for name in names if name in stored})
    except (FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # damage shows as any of zipfile's, zlib's or NumPy's errors
        raise ValueError(f"{path.name} cannot be read as a surface: {error}") from None


def export(surface: Surface, path: Path, pixel_size: float) -> list[Path]:
    if not 0 < pixel_size < np.inf:
        raise ValueError(f"pixel_size must be a positive number, not {pixel_size}")
    kind = path.suffix.lower()
    if kind == ".png":
        return _export_maps(surface, path, pixel_size)
    if kind not in _MESHES:
        raise ValueError(f"cannot export {path.name}: use {', '.join(_MESHES)}, or .png for maps")
    import trimesh

    mesh = to_mesh(surface, _MOST_VERTICES)
    colours = mesh.colours if kind == ".glb" else to_srgb(mesh.colours)  # glTF's are linear
    model = trimesh.Trimesh(
        mesh.vertices * pixel_size,
        mesh.triangles,
        vertex_normals=mesh.normals,
        vertex_colors=np.rint(255 * colours).astype(np.uint8),
        process=False,
    )
    with _replacing(path) as scratch:
        model.export(scratch, kind[1:])
    return [path]


def _export_maps(surface: Surface, path: Path, pixel_size: float) -> list[Path]:
    import imagecodecs

    albedo, white = colours_of(surface)
    lowest = float(surface.height.min())
    depth = float(np.ptp(surface.height)) or 1.0
    ranges = {
        "normals": (surface.normals, -1.0, 1.0),
        "albedo": (albedo, 0.0, white),
        "height": (surface.height, lowest, lowest + depth),
    }
    if surface.mask is not None:
        ranges["mask"] = (surface.mask, 0.0, 1.0)
    files, described = [], {}
    for name, (layer, low, high) in ranges.items():
        levels = layer - np.float32(low)
        levels *= _TOP / (high - low)
        np.rint(levels.clip(0, _TOP, out=levels), out=levels)
        files.append(path.with_name(f"{path.stem}_{name}.png"))
        with _replacing(files[-1]) as scratch:
            scratch.write_bytes(
                imagecodecs.png_encode(levels.astype(np.uint16, order="C"), level=1)
            )
        unit = pixel_size if name == "height" else 1
        described[name] = {"low": low * unit, "high": high * unit}

    convention = {
        "axes": "red is x to the right, green is y up, blue and height are z to the camera",
        "value": f"low + (high - low) * level / {_TOP}, with no gamma",
        "pixel_size": pixel_size,
    }
    files.append(path.with_name(f"{path.stem}_maps.json"))
    with _replacing(files[-1]) as scratch:
        scratch.write_text(json.dumps(convention | described, indent=2))
    return files
