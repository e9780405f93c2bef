"""That `compensate` leaves the person, says what it could not do, and runs anywhere."""

import lzma
import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from skimage.data import astronaut

import faceillum as fi
from faceillum.core import FRONTAL, resize, to_gray
from faceillum.core.colour import to_linear, to_srgb
from faceillum.data import portrait
from faceillum.portraits import compensate_faces
from faceillum.portraits.relighting import network

SIDE, ABOVE = fi.direction(60, 10), fi.direction(10, 55)
DARKEST = 2  # of the built-in people
_BEARD = [132, 58, 172, 150, 176, 152, 400, 379, 397, 288, 361, 410, 405, 17, 181, 186]


def colour_at(image, face, *points):
    places = np.rint(face.landmarks[[*points]]).astype(int)
    return np.mean([image[y - 1 : y + 2, x - 1 : x + 2] for x, y in places], (0, 1, 2))


@pytest.mark.parametrize("lamp", [SIDE, ABOVE])
def test_a_dark_beard_and_the_brows_stay_dark(lamp):
    even = portrait(1, light=FRONTAL, ambient=0.35)
    face = fi.find_portraits(even)[0]
    beard = cv2.fillPoly(0 * even, [np.int32(face.landmarks[_BEARD])], (1, 1, 1))
    hairs = np.random.default_rng(0).uniform(0.8, 0.96, (*even.shape[:2], 1))
    shade = np.float32(1 - cv2.blur(beard, (7, 7)) * hairs)
    truth, lit = (
        to_srgb(to_linear(one) * shade) for one in (even, portrait(1, light=lamp, ambient=0.15))
    )
    result = fi.compensate(lit)
    for feature in ([199, 170, 395], [105, 334]):
        ours, true = (
            colour_at(one, face, *feature).mean() / colour_at(one, face, 50, 280, 151).mean()
            for one in (result, truth)
        )
        assert ours < 1.25 * true


def test_the_darkest_skin_keeps_its_colour():
    face = fi.find_portraits(portrait(DARKEST, light=SIDE, ambient=0.15))[0]
    truth = portrait(DARKEST, light=FRONTAL, ambient=0.35)
    for point in (50, 280, 17):  # the cheeks and the lower lip
        ours, true = (colour_at(one, face, point) for one in (face.compensate(), truth))
        assert np.allclose(ours / ours.sum(), true / true.sum(), atol=0.025)


def test_a_face_in_black_shadow_is_changed_less_and_says_so():
    crushed = np.maximum(portrait(2, light=fi.direction(70, 10), ambient=0) - 0.05, 0)
    face = fi.find_portraits(crushed)[0]
    result = compensate_faces([face])
    assert result.notes == ["changed less: part of the face is in black shadow: check it"]
    assert 0.6 < result.amounts[0] < 0.95 and face.quality < 0.8 < face.fit_quality


@pytest.mark.parametrize("exposure", [1, 0.6])
def test_dark_skin_is_not_taken_for_a_black_shadow(exposure):
    face = fi.find_portraits(exposure * portrait(DARKEST, light=SIDE, ambient=0.3))[0]
    assert face.quality == 1 and compensate_faces([face]).notes == [""]


def test_nearly_even_light_leaves_no_band_under_the_chin(photo):
    face = fi.find_portraits(photo)[0]
    x, y = np.rint(face.landmarks[152]).astype(int)
    gain = (to_gray(face.compensate()) / to_gray(photo).clip(0.01))[y - 6 : y + 14, x - 8 : x + 8]
    assert np.ptp(gain.mean(1)) < 0.05


def test_mild_light_from_above_leaves_the_chins_shadow_whole():
    lit = portrait(1, light=fi.direction(10, 30), ambient=0.5)
    face = fi.find_portraits(lit)[0]
    x, y = np.int32(face.landmarks[152])
    stops = np.log2(face.compensate() / lit)[y + 4 : y + 40, x - 10 : x + 10, 1].mean(1)
    assert face.unevenness > 0.1 and np.ptp(stops) < 0.15


def test_a_correction_fades_out_down_a_long_neck():
    head = portrait(1, light=SIDE, ambient=0.1)
    lit = np.vstack([head[:285], head[284:285].repeat(140, axis=0)])
    down = np.median((fi.compensate(lit) / lit)[305:, 150:175, 1], axis=1)
    assert down[0] > 1.2 and down[-1] == 1 and abs(np.diff(down)).max() < 0.1


def test_clothes_in_shadow_are_lifted_mildly_and_keep_their_colour():
    shadow = np.interp(np.arange(512), [200, 250], [1, 0.35])[:, None]
    parts = fi.find_portraits(astronaut() / 255 * shadow)[0].parts
    stops = np.log2(resize(parts.frontal, parts.shading.shape) / parts.shading)
    dressed = (resize(parts.figure.relief, parts.matte.shape) < 0.05) & (parts.matte == 1)
    dressed[:235] = False  # above the collar
    assert stops[dressed].max() < 1.3 and np.ptp(stops, axis=2)[dressed].mean() < 0.005


def test_a_users_own_network_is_used_and_a_wrong_file_is_refused(tmp_path, monkeypatch):
    photo, own = portrait(1, light=SIDE), tmp_path / "own.onnx.xz"
    shipped = fi.estimate_light(photo)
    monkeypatch.setenv("FACEILLUM_WEIGHTS", str(own))
    with pytest.raises(FileNotFoundError, match="own.onnx.xz"):
        fi.estimate_light(photo)
    own.write_bytes(lzma.compress(b"no network"))
    with pytest.raises(ValueError, match="own.onnx.xz is not a network"):
        fi.estimate_light(photo)
    monkeypatch.setenv("FACEILLUM_WEIGHTS", str(copy := tmp_path / "copy.onnx.xz"))
    copy.write_bytes(network.WEIGHTS.read_bytes())
    assert np.array_equal(fi.estimate_light(photo), shipped)


@pytest.fixture(scope="module")
def inputs():
    random = np.random.default_rng(0)
    shapes = (1, 3, 320, 320), (1, network.GUIDES, 80, 80)
    return [[random.random(shape) for shape in shapes] for _ in range(4)]


def test_threads_share_the_network(inputs):
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(network.predict, *zip(*inputs)))
    for (maps, _), given in zip(together, inputs):
        assert np.array_equal(maps, network.predict(*given)[0])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
def test_a_forked_process_runs_the_network(inputs):
    here = network.predict(*inputs[0])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(network.predict, inputs[0]).get(60)[0], here[0])


@pytest.mark.ci
def test_the_runtime_prints_nothing():
    program = "import faceillum as fi, faceillum.data; fi.compensate(faceillum.data.portrait(1))"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert done.stdout == done.stderr == b""
