import shutil

import numpy as np
import pytest
from scipy import ndimage

import faceillum as fi
from faceillum.capture import Inspection, open_capture
from faceillum.core.directions import angle_between
from faceillum.stereo.checks import why_not_these_lights
from faceillum.stereo.solver import Scene

from .captures import SEVEN, write


@pytest.fixture(scope="module")
def real(real_data):
    def folder(name):
        if not (real_data / name).exists():
            pytest.skip(f"there is no {name} among the real data")
        return real_data / name

    return folder


def normals_of(folder):
    capture = open_capture(folder)
    return fi.photometric_stereo(capture.images, capture.lights, capture.mask).normals


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dome_exif_90", "dome_exif_180", "dome_linear_jpeg"])
def test_real_awkward_captures_equal_their_control(real, name):
    found, control = (normals_of(real("awkward") / one) for one in (name, "dome_control"))
    assert angle_between(found, control).mean() < 0.2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "count", "values"),
    [
        ("RealRTI/item7", 48, "sRGB"),
        ("RealRTI/item10", 48, "sRGB"),
        ("psmImages/cat", 12, "linear"),
        ("psmImages/gray", 12, "linear"),
        ("SevenLights", 7, "linear"),
    ],
)
def test_real_captures_load_and_pass(real, name, count, values):
    capture = open_capture(real(name))
    assert len(capture.lights) == count and f"Values: {values}" in repr(capture)


@pytest.mark.slow
def test_a_real_mirror_ball_out_of_step_or_without_its_mask(real, tmp_path):
    for name in ("cat", "chrome"):
        shutil.copytree(real("psmImages") / name, tmp_path / name, copy_function=shutil.copyfile)
        (tmp_path / name).chmod(0o755)
    (tmp_path / "cat" / "cat.0.tga").unlink()
    (tmp_path / "chrome" / "chrome.11.tga").unlink()
    with pytest.raises(ValueError, match="mirror ball in chrome.*takes the next one's light"):
        open_capture(tmp_path / "cat")
    (tmp_path / "chrome" / "chrome.mask.tga").unlink()  # its lower half is black on black
    with pytest.raises(ValueError, match="add a mask.png"):
        open_capture(tmp_path / "cat")


@pytest.mark.slow
def test_a_real_linear_face_of_eight_bits_without_its_lights(real, tmp_path):
    person = fi.load_faces(real("CroppedYale") / "yaleB05")
    seven = person[np.concatenate([person.nearest(light) for light in SEVEN])]
    write(tmp_path, seven.images[:, 2:])  # not of the aligned face's size, which is linear anyway
    capture = open_capture(tmp_path)
    assert "Values: linear" in repr(capture)
    assert angle_between(capture.lights, seven.lights).mean() < 13.5  # as sRGB: 25


@pytest.mark.slow
def test_a_real_faces_albedo_has_no_blotches(real):
    capture = open_capture(real("CroppedYale") / "yaleB05")
    albedo = fi.photometric_stereo(capture.images, capture.lights).albedo[60:170, 30:140]
    assert np.mean(albedo > 1.15 * ndimage.median_filter(albedo, 15)) < 0.006


@pytest.mark.ci
def test_the_real_relief_is_accepted_and_its_black_frames_are_not_chosen(real):
    relief = open_capture(real("RealRTI/item7"))
    for some in ([17, 31, 44, 47], [0, 2, 9, 12, 15, 16, 18, 20, 41, 47]):
        fit = Scene([relief.images[index] for index in some], relief.lights[some], None).fit
        assert not why_not_these_lights(fit, False)
    seen = Inspection(relief, fi.photometric_stereo(relief.images, relief.lights))
    remarks, means = seen.report().remark, np.mean(relief.images, (1, 2, 3))
    assert means[remarks == "too dark"].max() < means[remarks != "too dark"].min()
    assert means[seen.spanning(5, remarks == "")[0]].min() > 0.2 * np.median(means)


@pytest.mark.ci
def test_the_real_coin_has_no_wall(real):
    coin = open_capture(real("RealRTI/item10"))
    height = fi.photometric_stereo(coin.images, coin.lights).height
    assert ndimage.white_tophat(height, 25).max() < 12  # above what lies within a dozen pixels
