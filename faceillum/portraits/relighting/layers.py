"""A decomposition at its photograph's size, and as files for a compositor."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...core.arrays import to_gray
from ...core.colour import to_linear, to_srgb
from ...core.directions import FRONTAL
from ...core.smoothing import depth_in, guided, ramp, three_channels
from ...core.warps import apply, resize
from ...shading import storage
from ...shading.heads import head_model, see
from ...shading.meshes import white_of
from ...shading.poses import Placement, Pose
from ...shading.raster import vertex_normals
from ...shading.surfaces import Surface
from ..finding.frames import Frame
from .cutting import cut_out, person_mask
from .decomposition import Decomposition
from .head_maps import CM, FINE, SIZE, outer_height

_BODY = 3  # times the head's frame: where the rest of the person is looked for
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

    def spread_out(image: np.ndarray, frame: Frame = parts.frame) -> np.ndarray:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, frame.matrix(len(image)), photo.shape[1::-1], flags=flags)

    wide = parts.frame._replace(side=_BODY * parts.frame.side)
    body = spread_out(_body(photo, parts, wide), wide)
    within = spread_out(ramp(depth_in(np.pad(np.ones((SIZE - 2,) * 2, bool), 1)) / CM, 0, 2))
    matte = body + within * (spread_out(parts.matte) - body)
    if (radius := round(parts.frame.side / FINE)) > 1:  # the photograph knows the outline better
        matte = ramp(guided(matte, to_gray(photo), radius, 1e-3), 0.05, 0.95)

    linear, share = to_linear(photo), three_channels(parts.matte * parts.reach)
    shading = 1 + spread_out((parts.shading - 1) * share)
    albedo = (linear if linear.ndim == 3 else three_channels(linear)) / shading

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


def _body(photo: np.ndarray, parts: Decomposition, wide: Frame) -> np.ndarray:
    """MediaPipe's mask of a wide frame, without the people who do not touch this one."""
    likely = person_mask(photo, wide, FINE)
    pieces = cv2.connectedComponents(np.uint8(likely > 0.3))[1]
    return ramp(likely, 0.3, 0.7) * (pieces == pieces[FINE // 2, FINE // 2])


def export_layers(layers: Layers, frame: Frame, vertices: np.ndarray, folder: Path) -> list[Path]:
    """16-bit maps, `layers.json` with their ranges, and `head.glb`. `vertices` are in pixels."""
    ranges = {
        "albedo": (layers.albedo, 0.0, max(float(layers.albedo.max()), 1)),
        "shading": (layers.shading, 0.0, max(float(layers.shading.max()), 1)),
        "normals": (layers.normals, -1.0, 1.0),
        "depth": (layers.depth, 0.0, max(float(layers.depth.max()), 1)),
        "matte": (layers.matte, 0.0, 1.0),
    }
    files = storage.write_maps(ranges, lambda name: folder / f"{name}.png", folder / "layers.json")
    with storage.replacing(folder / "head.glb") as scratch:
        scratch.write_bytes(_textured_head(layers, frame, vertices))
    return [*files, folder / "head.glb"]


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
