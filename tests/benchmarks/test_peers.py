"""Cones and recognition beside their fastest peers, on one core; on Yale B when it is there."""

import importlib.util
import os
from pathlib import Path

import cv2
import dlib
import numpy as np
import pytest
from embreex import mesh_construction, rtcore_scene
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

import faceillum as fi
from faceillum.cones.distances import Cone, nearest_cone
from faceillum.cones.volumes import exhaustive_search
from faceillum.core.directions import hemisphere, sphere
from faceillum.core.filters import unit_rows
from faceillum.core.warps import resize
from faceillum.data.synthetic import synthetic_faces
from faceillum.shading.harmonics import spherical_harmonics

from ..cones.test_subspaces import slow_ob
from .conftest import best_time, compare

pytestmark = pytest.mark.usefixtures("one_core")
DATA = os.environ.get("FACEILLUM_DATA")
LEEWAY = 0.75  # of each ratio in docs/performance.md, which moves by 10 to 20% between runs


@pytest.fixture(scope="module")
def people():
    return fi.load_faces(Path(DATA, "CroppedYale")) if DATA else synthetic_faces(26)


@pytest.fixture(scope="module")
def shapes(people):
    return list(people.surfaces().values())


@pytest.fixture(scope="module")
def embree(shapes):
    """One shadow ray for each pixel that faces the light. Building the scene is not timed."""
    surface = shapes[0]
    rows, columns = np.indices(surface.height.shape)
    points = np.dstack([columns, -rows, surface.height]).reshape(-1, 3).astype(np.float32)
    corner, width = (rows * columns.shape[1] + columns)[:-1, :-1].reshape(-1, 1), columns.shape[1]
    scene = rtcore_scene.EmbreeScene()
    triangles = np.vstack([corner + [0, 1, width], corner + [1, width + 1, width]]).astype(np.int32)
    mesh_construction.TriangleMesh(scene, points, triangles)
    field, origins = (
        (surface.albedo[..., None] * surface.normals).reshape(-1, 3),
        points + np.float32([0, 0, 0.2]),
    )

    def render(light):
        image = np.maximum(field @ light.astype(np.float32), 0)
        lit = np.flatnonzero(image)
        if len(lit):
            directions = np.tile(light.astype(np.float32), (len(lit), 1))
            image[lit[scene.run(origins.take(lit, 0), directions, query="OCCLUDED") != -1]] = 0
        return image.reshape(rows.shape)

    return render


def test_render(shapes, embree):
    lights = hemisphere(120)
    theirs, ours = np.array([embree(light) for light in lights]), fi.render(shapes[0], lights)
    same = np.mean(
        ((theirs > 0) == (ours > 0))[fi.render(shapes[0], lights, cast_shadows=False) > 0]
    )
    assert same > 0.99
    peer = best_time(lambda: [embree(light) for light in lights]) / len(lights)
    ratio = compare(
        "render, a light (Embree)",
        lambda: fi.render(shapes[0], lights),
        len(lights),
        peer,
        f"{same:.2%} of lit pixels",
    )
    assert ratio > LEEWAY * 280


def test_harmonic_images(shapes, embree):
    weights, theirs = (spherical_harmonics(sphere()) * 4 * np.pi / 4098).astype(np.float32), []

    def trace():
        blocks = np.array_split(np.arange(4098), 128)
        theirs.append(
            sum(
                np.tensordot(weights[:, block], [embree(light) for light in sphere()[block]], 1)
                for block in blocks
            )
        )

    peer = best_time(trace)
    difference = np.linalg.norm(fi.harmonic_images(shapes[0]) - theirs[0]) / np.linalg.norm(
        theirs[0]
    )
    assert difference < 0.02
    ratio = compare(
        "harmonic images (Embree)",
        lambda: fi.harmonic_images(shapes[0]),
        1,
        peer,
        f"within {difference:.1%}",
    )
    assert ratio > LEEWAY * 170


def test_exhaustive_search(shapes):
    images, harmonics = fi.render(shapes[0], hemisphere(35)), fi.harmonic_images(shapes[0])
    planes, scores = exhaustive_search(images, harmonics)
    rays = unit_rows(images.astype(float))
    inside = rays @ np.linalg.qr(harmonics.reshape(9, -1).T.astype(float))[0]

    def by_qr(plane):  # the projections on H are made once, outside the timing
        volume, projected = (
            abs(np.prod(np.diag(np.linalg.qr(v[plane].T, "r")))) for v in (rays, inside)
        )
        return volume / (np.arctan(volume / projected) - np.pi / 4)

    sample = planes[::200]
    np.testing.assert_allclose([by_qr(plane) for plane in sample], scores[::200], rtol=1e-3)
    assert by_qr(sample[9]) == pytest.approx(slow_ob(images[sample[9]], harmonics), rel=1e-3)
    peer = best_time(lambda: [by_qr(plane) for plane in sample]) * len(planes) / len(sample)
    ratio = compare(
        "46,376 planes (QR)", lambda: exhaustive_search(images, harmonics), 1, peer, "within 0.1%"
    )
    assert ratio > LEEWAY * 2500


def test_nearest_cone(people, shapes):
    rays = [
        unit_rows(
            np.array([resize(image, (48, 42)) for image in fi.render(shape, hemisphere(121))])
        )
        for shape in shapes
    ]
    probes = unit_rows(
        np.array([resize(image, (48, 42)) for image in people.images[people.subsets > 1][::5]])
    )
    factors = [np.linalg.cholesky(own.astype(float) @ own.T + 1e-10 * np.eye(121)) for own in rays]
    bases = [
        solve_triangular(factor, own, lower=True).astype(np.float32)
        for factor, own in zip(factors, rays)
    ]

    def cone_by_cone():
        distances = []
        for factor, basis in zip(factors, bases):
            upper, points = np.ascontiguousarray(factor.T), (probes @ basis.T).astype(float)
            distances.append(
                [np.sum((upper @ nnls(upper, x, maxiter=3000)[0] - x) ** 2) - x @ x for x in points]
            )
        return np.argmin(distances, axis=0)

    cones = [Cone(own) for own in rays]
    assert nearest_cone(cones, probes).tolist() == cone_by_cone().tolist()
    peer = best_time(cone_by_cone) / len(probes)
    ratio = compare(
        "nearest of 26 cones (nnls)",
        lambda: nearest_cone(cones, probes),
        len(probes),
        peer,
        "same answers",
    )
    assert ratio > LEEWAY * 7.2


def test_recognizer(people):
    models = Path(importlib.util.find_spec("face_recognition_models").origin).parent / "models"
    network = dlib.face_recognition_model_v1(
        str(models / "dlib_face_recognition_resnet_model_v1.dat")
    )
    known, probes = people[people.nearest()], people[people.subsets > 1][::9]
    to_chip = np.array(
        [[0.62, 0, 23.2], [0, 0.62, 18]]
    )  # puts the eyes where dlib's own alignment does

    def embed(images):
        chips = [
            cv2.warpAffine(
                (255 * image).astype(np.uint8), to_chip, (150, 150), borderMode=cv2.BORDER_REPLICATE
            )
            for image in images
        ]
        return np.array([network.compute_face_descriptor(np.dstack([chip] * 3)) for chip in chips])

    ours = fi.Recognizer().fit(known.images, known.people)
    theirs = known.people[
        np.linalg.norm(embed(probes.images)[:, None] - embed(known.images), axis=2).argmin(1)
    ]
    errors = [np.sum(named != probes.people) for named in (ours.predict(probes.images), theirs)]
    assert errors[0] <= errors[1]
    peer, agreement = (
        best_time(lambda: embed(probes.images[:10])) / 10,
        f"{errors[0]} and {errors[1]} errors in {len(probes)}",
    )
    ratio = compare(
        "Recognizer, a face in a batch (dlib)",
        lambda: ours.predict(probes.images),
        len(probes),
        peer,
        agreement,
    )
    assert ratio > LEEWAY * 11.5
    compare(
        "Recognizer, a single face (dlib)", lambda: ours.predict(probes.images[:1]), 1, peer, ""
    )
