"""Make faceillum/head/ from ICT-FaceKit and London's ten composites.

    python notebooks/training/build_head.py ICT-FaceKit London/composite

The landmarks are first located on a plaster head. That fits the composites well enough for a first
set of skins; heads in those skins then locate the landmarks again, and the skins are made anew.
"""

import itertools
import shutil
import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array, csgraph
from scipy.spatial import KDTree, distance_matrix

import faceillum as fi
from faceillum.core.colour import to_linear, to_srgb
from faceillum.core.warps import sample
from faceillum.portraits.finding.fitting import LandmarkModel, fit_head
from faceillum.portraits.finding.frames import Frame
from faceillum.portraits.finding.landmarks import frame_around, read_landmarks
from faceillum.shading import heads
from faceillum.shading.heads import HEAD_FOLDER, Part, head_model, skin_places
from faceillum.shading.poses import Placement, Pose
from faceillum.shading.raster import rasterise, vertex_normals

NARROW_FACE_END, HEAD_END = 6706, 11248  # vertex numbers in ICT's mesh
EYEBALLS = [*range(21496, 22296), *range(23094, 23894)]  # polygon numbers
EXPRESSIONS = [
    "browDown",
    "browInnerUp",
    "cheekRaiser",
    "eyeBlink",
    "eyeSquint",
    "jawOpen",
    "mouthClose",
    "mouthFrown",
    "mouthFunnel",
    "mouthLowerDown",
    "mouthPucker",
    "mouthSmile",
    "mouthStretch",
    "mouthUpperUp",
]
# Degrees round from the nose, and centimetres above the eyes.
HAIRLINE = [(20, 8), (42, 6), (54, 3), (68, 1), (77, -0.5), (86, 1.8), (106, 2), (124, -5)]
MIRROR = np.array([-1, 1, 1])


def obj_lines(file: Path, kind: str) -> list[list[str]]:
    return [line.split()[1:] for line in file.read_text().splitlines() if line[:2] == f"{kind} "]


def holes(polygons: list[list[int]]) -> list[np.ndarray]:
    """The directed edges (E, 2) around each opening of a mesh."""
    edges = [edge for polygon in polygons for edge in itertools.pairwise(polygon + polygon[:1])]
    uses = Counter(map(frozenset, edges))
    rim = np.array([edge for edge in edges if uses[frozenset(edge)] == 1])
    _, loop = csgraph.connected_components(coo_array((np.ones(len(rim)), rim.T), (HEAD_END,) * 2))
    return [rim[loop[rim[:, 0]] == number] for number in np.unique(loop[rim])]


def build_mesh(kit: Path) -> None:
    """The head, neck and eyeballs, with the eyes' sockets and the mouth closed behind."""
    neutral = kit / "generic_neutral_mesh.obj"
    mean = np.array(obj_lines(neutral, "v"), float)
    polygons = [[int(c.split("/")[0]) - 1 for c in line] for line in obj_lines(neutral, "f")]

    def mode(pattern: str) -> np.ndarray:
        """Left and right expressions move together."""
        return sum(np.array(obj_lines(file, "v"), float) - mean for file in kit.glob(pattern))

    names = [f"identity{number:03}.obj" for number in range(heads.IDENTITIES)]
    shapes = np.array([mean, *map(mode, names + [f"{name}*.obj" for name in EXPRESSIONS])])
    parts = np.full(len(mean), Part.EYE)
    parts[:HEAD_END], parts[:NARROW_FACE_END] = Part.HEAD, Part.FACE
    kept = [polygon for polygon in polygons if max(polygon) < HEAD_END]
    for rim in holes(kept):
        centre = shapes[:, rim[:, 0]].mean(1)
        if centre[0, 1] > -10:  # not the neck
            is_eye = centre[0, 1] > 0
            centre[0, 2] -= 0.5 if is_eye else 0
            kept += [[second, first, shapes.shape[1]] for first, second in rim]
            shapes = np.concatenate([shapes, centre[:, None]], axis=1)
            parts = np.r_[parts, Part.EYE if is_eye else Part.MOUTH]
    eyeballs = mean[np.concatenate([polygons[number] for number in EYEBALLS])]
    kept += [polygons[n] for n in EYEBALLS if mean[polygons[n], 2].min() > eyeballs[:, 2].mean()]
    fans = [[p[0], *pair] for p in kept for pair in itertools.pairwise(p[1:])]
    used, triangles = np.unique(fans, return_inverse=True)
    shapes[0] -= [0, eyeballs[:, 1].mean(), eyeballs[:, 2].max()]
    steps = np.rint(shapes[1:, used].swapaxes(1, 2) / heads.MODE_STEP).astype(np.int16)
    np.savez_compressed(
        HEAD_FOLDER / "mesh.npz",
        mean=shapes[0, used].astype(np.float32),
        mode_steps=np.diff(steps, axis=2, prepend=np.int16(0)),
        triangles=triangles.reshape(-1, 3).astype(np.uint16),
        parts=parts[used].astype(np.uint8),
        expressions=EXPRESSIONS,
    )


def settled_landmarks(photo: np.ndarray, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """The landmarks once their frame has settled, as read directly and in a mirror."""
    for _ in range(2):
        frame = frame_around(read_landmarks([photo], frame)[0])
    return read_landmarks([photo], frame)[0], read_landmarks(
        [photo], frame._replace(mirrored=True)
    )[0]


def read_on_render(
    weights: np.ndarray, pose: Pose, texture: np.ndarray | None
) -> tuple[np.ndarray, heads.View, Placement]:
    """Both readings (2, 468, 3) of a softly lit head. Without a texture it is plaster."""
    placement = Placement(pose.rotation, 10.0, np.array([199.5, 170, 0]))
    view = heads.see(head_model().vertices(weights), placement, (400, 400))
    eyes = view.raster.interpolate(head_model().parts == Part.EYE)[..., None]
    albedo = 0.7 - 0.55 * eyes if texture is None else to_linear(view.colours(texture))
    shading = 0.3 + 0.8 * np.maximum(view.normals @ fi.direction(0, 15), 0)[..., None]
    photo = to_srgb(np.where(view.raster.mask[..., None], albedo * shading, 0.55)).squeeze()
    return np.array(settled_landmarks(photo, Frame(200, 195, 280))), view, placement


def locate_landmarks(textures: list[np.ndarray | None], renders: int) -> LandmarkModel:
    """Each landmark follows the vertex beneath it, at the offset that many renders agree on."""
    model, random = head_model(), np.random.default_rng(0)
    frontal = [read_on_render(np.zeros(1), Pose(), texture) for texture in textures]
    direct, mirrored = np.mean([readings for readings, _, _ in frontal], axis=0)
    mirror = linear_sum_assignment(distance_matrix(direct, mirrored) ** 2)[1]
    _, view, placement = frontal[0]
    face = view.raster.interpolate(model.mean)[view.raster.mask]
    face = face[face[:, 2] > -8]  # in front of the ears and the neck
    seen = placement.to_head((direct + mirrored[mirror]) / 2)
    seen[:, 2] += face[:, 2].max() - seen[:, 2].max()
    beneath = face[KDTree(face * [1, 1, 0.3]).query(seen * [1, 1, 0.3])[1]]
    on_skin = np.flatnonzero(model.parts <= Part.HEAD)
    symmetric = (beneath + beneath[mirror] * MIRROR) / 2
    vertices = on_skin[KDTree(model.mean[on_skin]).query(symmetric)[1]]

    offsets = []
    for number in range(renders):
        weights, pose = heads.random_weights(5000 + number), Pose(*random.normal(0, [18, 8, 0]))
        readings, _, placement = read_on_render(weights, pose, textures[number % len(textures)])
        truth, seen = model.vertices(weights)[vertices], (readings[0] + readings[1, mirror]) / 2
        seen[:, 2] += np.mean(placement.to_pixels(truth)[:, 2] - seen[:, 2])
        offsets.append(placement.to_head(seen) - truth)
    mean = model.mean[vertices] + np.mean(offsets, axis=0)
    symmetric = (mean + mean[mirror] * MIRROR) / 2
    return LandmarkModel(symmetric, model.modes[:, vertices], mirror)


def filled(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The image continued smoothly beyond where it is known (a weight in 0..1)."""
    result = np.zeros_like(image)
    for sigma in (80, 30, 12, 4):
        weight = cv2.GaussianBlur(known, None, sigma)[..., None]
        total = cv2.GaussianBlur(image * known[..., None], None, sigma)
        result = (total + 0.002 * result) / (weight + 0.002)
    return result + known[..., None] * (image - result)


def scalp() -> np.ndarray:
    """Where hair grows on a skin, softly: the crown, the temples, and behind the ears."""
    angles, heights = np.transpose(HAIRLINE)
    turns = np.radians(np.r_[-angles[::-1], angles])
    line = np.c_[8 * np.sin(turns), np.r_[heights[::-1], heights], 8 * np.cos(turns) - 8.5]
    rows, columns = np.indices(heads.SKIN_SHAPE)
    above = rows < np.interp(columns, *skin_places(line).T)
    return cv2.GaussianBlur(above.astype(np.float32), None, 3)


def make_skin(photo: np.ndarray, landmarks: LandmarkModel) -> np.ndarray:
    """Unwrap a frontal composite, take out its shading, and continue it round the head."""
    model, size = head_model(), len(photo)
    direct, mirrored = settled_landmarks(photo, Frame(size / 2, size / 2, 0.6 * size))
    seen = (direct + mirrored[landmarks.mirror]) / 2
    fit = fit_head(seen, landmarks)
    points = fit.placement.to_pixels(model.vertices(fit.weights))
    fitted = fit.placement.to_pixels(landmarks.points(fit.weights))[:, :2]
    leftover = RBFInterpolator(fitted, seen[:, :2] - fitted, kernel="linear", smoothing=20)

    places = skin_places(model.mean)
    unbroken = np.ptp(places[model.triangles, 0], axis=1) < 100  # not across the back's seam
    outermost = np.hypot(model.mean[:, 0], model.mean[:, 2] + 8)
    raster = rasterise(np.c_[places, outermost], model.triangles[unbroken], heads.SKIN_SHAPE)
    where = raster.interpolate(points[:, :2] + leftover(points[:, :2]))
    colours = to_linear(sample(cv2.GaussianBlur(photo, None, 0.6), where))
    normals = raster.interpolate(vertex_normals(points, model.triangles))
    x, y, z = np.moveaxis(raster.interpolate(model.mean), -1, 0)

    # The studio's shading is linear in the normal, as cheeks and brow show it.
    bare = raster.mask & (z > -5) & (abs(x) < 5.5) & ((abs(y + 3) < 1.5) | (abs(y - 4) < 1))
    terms = np.dstack([np.ones_like(x), normals])
    shading = terms @ np.linalg.lstsq(terms[bare], colours[bare].mean(1))[0]
    colours /= np.clip(shading / np.median(shading[bare]), 0.55, 1.3)[..., None]
    tone = np.median(colours[bare], axis=0)

    # Wall and shirt are bright and grey. Beyond the face, only what is neither is the person.
    backdrop = (colours.min(-1) > 0.72 * colours.max(-1)) & (colours.mean(-1) > 0.15)
    backdrop &= (abs(x) > 5.2) | (y > 5) | (y < -11)
    neck = (y < -8.5) & (z < -3.5)
    facing = raster.mask & (normals[..., 2] > 0.45) & (z > -6.5) & ~neck & ~backdrop
    known = cv2.GaussianBlur(cv2.erode(facing.astype(np.float32), np.ones((9, 9))), None, 2)
    known = cv2.morphologyEx(known, cv2.MORPH_CLOSE, np.ones((15, 15)))
    hair = np.quantile(colours[facing & (y > 8)], 0.3, axis=0)
    unseen = cv2.erode((known < 0.01).astype(np.float32), np.ones((41, 41)))
    unseen = cv2.GaussianBlur(unseen, None, 4)
    painted = 0.85 * tone + scalp()[..., None] * (hair - 0.85 * tone)
    colours = np.where(known[..., None] > 0.001, colours, painted).astype(np.float32)
    return to_srgb(filled(colours, np.maximum(known, unseen)))


def main(kit: Path, composites: Path) -> None:
    HEAD_FOLDER.mkdir(exist_ok=True)
    shutil.copyfile(kit / "LICENSE", HEAD_FOLDER / "LICENSE-ICT-FaceKit")
    build_mesh(kit / "FaceXModel")
    files = sorted(composites.glob("*.jpg"))
    # Neighbours in this order differ in sex and in skin tone.
    photos = [fi.read_image(files[index], color=True) for index in (7, 3, 5, 4, 6, 0, 9, 2, 8, 1)]
    landmarks = locate_landmarks([None], renders=20)
    landmarks = locate_landmarks([make_skin(photo, landmarks) for photo in photos], renders=200)
    np.savez_compressed(
        HEAD_FOLDER / "landmarks.npz",
        mean=landmarks.mean.astype(np.float32),
        modes=landmarks.modes.astype(np.float16),
        mirror=landmarks.mirror,
    )
    for number, photo in enumerate(photos):
        pixels = np.rint(255 * make_skin(photo, landmarks)[..., ::-1]).astype(np.uint8)
        cv2.imwrite(HEAD_FOLDER / f"skin{number}.jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 92])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
