import pytest

from faceillum.capture import open_capture

from .captures import IMAGES, LIGHTS, write, write_table


def test_the_workbench_refuses_wrong_lights(tmp_path):
    write(tmp_path, IMAGES)
    write_table(tmp_path / "lights.csv", LIGHTS * [1, -1, 1])
    with pytest.raises(ValueError, match=r"from lights.csv\).*y points down.*trust_lights"):
        open_capture(tmp_path)
    trusted = open_capture(tmp_path, encoding="linear", trust_lights=True)
    assert trusted.lights == pytest.approx(LIGHTS * [1, -1, 1])
