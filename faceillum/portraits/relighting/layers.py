"""A decomposition at its photograph's size, and as files for a compositor."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...core.colour import to_linear, to_srgb
from ...core.directions import FRONTAL
from ...core.smoothing import ramp, three_channels
from ...core.warps import apply, resize
from ...shading import storage
from ...shading.heads import head_model, see
from ...shading.meshes import white_of
from ...shading.poses import Placement, Pose
from ...shading.raster import vertex_normals
from ...shading.surfaces import Surface
from ..finding.frames import Frame
from .body import person_outline
from .cutting import cut_out
from .decomposition import Decomposition
from .head_maps import CM, SIZE, outer_height
from .neighbours import FACE, neighbours
from .outline import laid_on, unmix
from .tones import to_light

_NOSE = np.array([0.0, -3.0, 0.0])  # the middle of the face, in the head's own centimetres
_LARGEST_TEXTURE = 2048


class Layers(NamedTuple):
    """Float32 images of a photograph's size. `albedo * shading` is its linear RGB."""

    albedo: np.ndarray  # (H, W, 3)
    shading: np.ndarray  # (H, W, 3), and 1 off the person and far from the head
    normals: np.ndarray  # (H, W, 3) unit vectors, which face the camera off the person
    depth: np.ndarray  # (H, W) pixels toward the camera, and 0 off the person
    matte: np.ndarray  # (H, W) the person's share of each pixel, with hair and clothes


def layers_of(
    photo: np.ndarray, parts: Decomposition, shape: np.ndarray, placement: Placement
) -> Layers:
    """Shape is the fitted mesh's on the skin, and elsewhere that of the matte, inflated."""
    whole = (0, 0, photo.shape[1], len(photo))

    def spread_out(image: np.ndarray) -> np.ndarray:
        return laid_on(image, parts.frame, whole)

    x, y, _ = placement.to_pixels(_NOSE)
    face = Frame(x, y, FACE * placement.scale)
    outline = person_outline(photo, parts, face, neighbours(photo, parts.frame, face))
    colours = photo if photo.ndim == 3 else np.dstack([photo] * 3)
    matte, shares = unmix(to_light(colours), outline, whole)
    change = shares * spread_out((1 / parts.shading - 1) * three_channels(parts.reach))
    albedo, shading = to_linear(colours) * (1 + change), 1 / (1 + change)

    within = spread_out(parts.reach)
    height = outer_height(parts.figure.surface, resize(parts.matte, (SIZE, SIZE)))
    tilts = Surface.from_height(CM * height).normals @ Pose(roll=parts.frame.roll).rotation.T
    normals = FRONTAL + spread_out(tilts - FRONTAL) * (within * matte)[..., None]
    floor, view = float(height.min()), see(shape, placement, photo.shape)
    own = spread_out(ramp(parts.figure.relief, 0.05, 0.25)) * view.raster.mask
    normals += own[..., None] * (view.normals - normals)
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    depth = placement.scale * within * spread_out(height - floor)
    model = np.maximum(view.raster.height - placement.origin[2] - floor * placement.scale, 0)
    depth = (depth + own * (model - depth)) * (matte > 0)
    return Layers(
        *(np.asarray(one, np.float32) for one in (albedo, shading, normals, depth, matte))
    )


def export_layers(layers: Layers, frame: Frame, vertices: np.ndarray, folder: Path) -> list[Path]:
    """16-bit maps, `layers.json` with their ranges, and `head.glb`. `vertices` are in pixels.

    Nothing is written if one of these files is there already with other contents.
    """
    ranges = {
        name: (layer, -1.0 if name == "normals" else 0.0, max(float(layer.max()), 1))
        for name, layer in layers._asdict().items()
    }
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "layers.json")
        made = storage.write_maps(ranges, lambda name: index.with_name(f"{name}.png"), index)
        files = {folder / file.name: file.read_bytes() for file in made}
    files[folder / "head.glb"] = _textured_head(layers, frame, vertices)
    for file, content in files.items():
        if file.exists() and file.read_bytes() != content:
            raise FileExistsError(f"{file} has other contents: move it, or export to a new folder")
    for file, content in files.items():
        with storage.replacing(file) as unfinished:
            unfinished.write_bytes(content)
    return list(files)


def _textured_head(layers: Layers, frame: Frame, vertices: np.ndarray) -> bytes:
    """In pixels from the picture's middle, as every mesh here, and level with the depth map."""
    import trimesh
    from PIL import Image

    size = min(round(frame.side), _LARGEST_TEXTURE)
    colours = layers.albedo / white_of(layers.albedo * layers.matte[..., None])
    texture = cv2.convertScaleAbs(cut_out(to_srgb(colours), frame, size, 0.5), alpha=255)
    places = (apply(frame.matrix(size), vertices[:, :2]) + 0.5) / size
    material = trimesh.visual.material.PBRMaterial(
        baseColorTexture=Image.fromarray(texture), metallicFactor=0, roughnessFactor=0.8
    )
    rows, columns = layers.depth.shape
    middle = [(columns - 1) / 2, (rows - 1) / 2, vertices[:, 2].max() - layers.depth.max()]
    triangles = head_model().triangles
    head = trimesh.Trimesh(
        (vertices - middle) * [1, -1, 1],
        triangles,
        vertex_normals=vertex_normals(vertices, triangles),
        visual=trimesh.visual.TextureVisuals(places * [1, -1] + [0, 1], material),
        process=False,
    )
    return trimesh.exchange.gltf.export_glb(head.scene(), include_normals=True)
