"""Colour heads under known lights, path-traced by Mitsuba 3: the truth for the benchmarks.

    for head in traced_heads(root, "scored"):
        photo = head.photograph(head.lamps[1] * [1.0, 0.8, 0.6] + 0.2 * head.dome)

Light adds, and its channels do not mix, so a few white renders give every coloured mix exactly.
The heads have ten modes that the fit lacks, hair that stands off the skull, gloss and bounced
light. They still share the model's family of shapes, so they flatter it.
"""

import math
from pathlib import Path
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
import platformdirs
from scipy.spatial import KDTree

from faceillum.core.colour import to_linear, to_srgb
from faceillum.core.directions import FRONTAL, direction
from faceillum.shading.heads import IDENTITIES, SKIN_SHAPE, head_model, skin, skin_places
from faceillum.shading.poses import Pose
from faceillum.shading.raster import vertex_normals

SKINS_OF = {"tuning": (0, 2, 3, 4, 7), "scored": (1, 5, 6, 8, 9)}  # each has dark and light ones
YAWS = (0, 30)
_PROBES = ("studio_small_03_1k.hdr", "venice_sunset_1k.hdr")
_CACHE = "traced-2"  # renumber it when the scenes, the head model or its skins change
_SIZE, _SIDE, _CAMERA_DISTANCE = 256, 30.0, 150.0  # pixels, centimetres, centimetres
_PIVOT = np.array([0.0, -1.0, -7.0])
_LAMP_SAMPLES, _DOME_SAMPLES, _PROBE_SAMPLES = 9, 16, 36
_LAMP_RADIUS, _LAMP_DISTANCE = math.radians(6), 2000.0
_SIDE_LAMPS = 5
_HAIR = 1.2  # centimetres thick at the crown
_HIGHLIGHT = 0.8  # where an exposure puts the head's 99th percentile, at most


class TracedHead(NamedTuple):
    """One head in one pose. Its images are linear RGB on black."""

    skin: int
    yaw: float
    mask: np.ndarray  # (H, W) the share of each pixel that the head covers
    lights: np.ndarray  # (K, 3) unit vectors in the camera's frame, the frontal one first
    lamps: np.ndarray  # (K, H, W, 3) under a white lamp of strength 1 from each
    dome: np.ndarray  # (H, W, 3) under a diffuse fill of 1
    probe: np.ndarray  # (h, 2h, 3) a light probe; its middle lights the face from the camera
    probed: np.ndarray  # (H, W, 3) under that probe
    wall: np.ndarray  # (H, W, 3) the background, which no light changes

    def photograph(self, linear: np.ndarray) -> np.ndarray:
        """A mix of the images before the wall, as an 8-bit sRGB photograph that does not clip."""
        exposure = min(1.0, _HIGHLIGHT / np.percentile(linear[self.mask > 0.5], 99))
        scene = exposure * linear + (1 - self.mask[..., None]) * self.wall
        return np.rint(255 * to_srgb(scene)).astype(np.uint8)


def traced_heads(root: str | Path, part: Literal["tuning", "scored"]) -> list[TracedHead]:
    """Five people at two yaws. `root` holds ICT-FaceKit/ and environments/.

    Tracing a part takes over a minute of one core, once: the user's cache keeps it.
    """
    folder = platformdirs.user_cache_path("faceillum") / _CACHE
    folder.mkdir(parents=True, exist_ok=True)
    heads = []
    for number in SKINS_OF[part]:
        for yaw in YAWS:
            file = folder / f"skin{number}-yaw{yaw}.npz"
            if not file.exists():
                unfinished = file.with_suffix(".part.npz")
                np.savez(unfinished, **_trace(Path(root), number, yaw)._asdict())
                unfinished.replace(file)
            with np.load(file) as stored:
                heads.append(TracedHead(**{name: stored[name][()] for name in stored}))
    return heads


def _obj_vertices(file: Path) -> np.ndarray:
    return np.loadtxt([line[2:] for line in file.read_text().splitlines() if line[:2] == "v "])


def _person(kit: Path, number: int) -> np.ndarray:
    """A head's vertices, from all fifty of the kit's identity modes, with hair."""
    model, random = head_model(), np.random.default_rng([7, number])
    vertices = model.vertices(random.standard_normal(IDENTITIES))
    neutral = _obj_vertices(kit / "generic_neutral_mesh.obj")
    nose_shift = neutral[neutral[:, 2].argmax()] - model.mean[model.mean[:, 2].argmax()]
    same = KDTree(neutral).query(model.mean + nose_shift * [0, 1, 1])[1]
    for mode in range(IDENTITIES, IDENTITIES + 10):
        change = _obj_vertices(kit / f"identity{mode:03}.obj") - neutral
        vertices += random.standard_normal() * change[same]
    above_hairline = model.mean[:, 1] - np.interp(model.mean[:, 2], [-9, -2], [3, 7])
    hair = _HAIR * np.clip(above_hairline / 2.5, 0, 1)
    return vertices + hair[:, None] * vertex_normals(vertices * [1, -1, 1], model.triangles)


def _mesh(mi: Any, vertices: np.ndarray, number: int) -> Any:
    model, properties = head_model(), mi.Properties()
    texture = {"type": "bitmap", "bitmap": mi.Bitmap(to_linear(skin(number))), "raw": True}
    material = {"type": "principled", "base_color": texture, "roughness": 0.5, "specular": 0.35}
    properties["bsdf"] = mi.load_dict(material)
    mesh = mi.Mesh("head", len(vertices), len(model.triangles), properties, True, True)
    buffers = mi.traverse(mesh)
    buffers["vertex_positions"] = vertices.astype(np.float32).ravel()
    buffers["faces"] = model.triangles.astype(np.uint32).ravel()
    places = (skin_places(model.mean) + 0.5) / np.array(SKIN_SHAPE[::-1], np.float32)
    buffers["vertex_texcoords"] = places.ravel()
    buffers.update()
    return mesh


def _render(mi: Any, mesh: Any, emitter: dict[str, Any], samples: int) -> np.ndarray:
    """RGB, and the head's coverage."""
    film = {"type": "hdrfilm", "width": _SIZE, "height": _SIZE, "pixel_format": "rgba"}
    camera = {
        "type": "perspective",
        "fov": math.degrees(2 * math.atan(_SIDE / 2 / _CAMERA_DISTANCE)),
        "to_world": mi.ScalarTransform4f().look_at([0, 0, _CAMERA_DISTANCE], [0, 0, 0], [0, 1, 0]),
        "film": film | {"rfilter": {"type": "tent"}},
        "sampler": {"type": "multijitter", "sample_count": samples},
    }
    tracer = {"type": "path", "max_depth": 4, "hide_emitters": True}
    scene = {"type": "scene", "tracer": tracer, "camera": camera, "head": mesh, "light": emitter}
    return np.array(mi.render(mi.load_dict(scene), seed=0))


def _lamp(light: np.ndarray) -> dict[str, Any]:
    """A distant glowing ball, under which white paper that faces it has the value 1."""
    glow = {"type": "area", "radiance": {"type": "rgb", "value": math.sin(_LAMP_RADIUS) ** -2}}
    centre, radius = _LAMP_DISTANCE * light, _LAMP_DISTANCE * math.sin(_LAMP_RADIUS)
    return {"type": "sphere", "center": centre.tolist(), "radius": radius, "emitter": glow}


def _surroundings(mi: Any, probe: np.ndarray) -> dict[str, Any]:
    mirrored = probe[:, ::-1].copy()  # Mitsuba's columns run round the other way
    return {"type": "envmap", "bitmap": mi.Bitmap(mirrored)}


def turning_in(
    root: Path, probe: np.ndarray, number: int, yaws: tuple[float, ...]
) -> list[np.ndarray]:
    """Photographs of one of the scored people, who turns in a probe's light."""
    import mitsuba as mi

    mi.set_variant("scalar_rgb")
    own = SKINS_OF["scored"][number % len(SKINS_OF["scored"])]
    person = _person(root / "ICT-FaceKit" / "FaceXModel", own) - _PIVOT
    light = _surroundings(mi, cv2.resize(probe, (128, 64), interpolation=cv2.INTER_AREA))
    photos = []
    for yaw in yaws:
        image = _render(mi, _mesh(mi, person @ Pose(yaw).rotation.T, own), light, _LAMP_SAMPLES)
        exposure = _HIGHLIGHT / np.percentile(image[image[..., 3] > 0.5, :3], 99)
        photos.append(to_srgb(exposure * image[..., :3] + 0.2 * (1 - image[..., 3:])))
    return photos


def _trace(root: Path, number: int, yaw: float) -> TracedHead:
    import mitsuba as mi

    mi.set_variant("scalar_rgb")
    random = np.random.default_rng([number, int(yaw)])
    pose = Pose(yaw * (-1) ** number, *random.normal(0, [5, 3]))
    person = _person(root / "ICT-FaceKit" / "FaceXModel", number)
    mesh = _mesh(mi, (person - _PIVOT) @ pose.rotation.T, number)

    azimuths = random.uniform(25, 75, _SIDE_LAMPS) * (-1) ** np.arange(_SIDE_LAMPS)
    lights = np.vstack([FRONTAL, direction(azimuths, random.uniform(-20, 50, _SIDE_LAMPS))])
    lamps = np.array([_render(mi, mesh, _lamp(light), _LAMP_SAMPLES) for light in lights])
    dome = _render(mi, mesh, {"type": "constant"}, _DOME_SAMPLES)

    packed = np.fromfile(root / "environments" / _PROBES[random.integers(2)], np.uint8)
    probe = cv2.imdecode(packed, cv2.IMREAD_UNCHANGED)[..., ::-1]
    probe = cv2.resize(probe / probe.mean(), (128, 64), interpolation=cv2.INTER_AREA)
    probe = np.roll(probe, random.integers(128), axis=1)
    probed = _render(mi, mesh, _surroundings(mi, probe), _PROBE_SAMPLES)

    patches = random.uniform(0.1, 0.6) * random.uniform(0.7, 1.3, (3, 3, 3)).astype(np.float32)
    wall = cv2.resize(patches, (_SIZE, _SIZE), interpolation=cv2.INTER_CUBIC)
    colours = lamps[..., :3], dome[..., :3], probe, probed[..., :3], wall
    return TracedHead(number, pose.yaw, dome[..., 3], lights, *colours)
