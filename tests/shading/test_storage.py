import dataclasses
import json
from pathlib import Path

import assimp_py
import cv2
import numpy as np
import pytest

import faceillum as fi
from faceillum.core.colour import to_srgb
from faceillum.shading.meshes import to_mesh

RED, BLUE = [0.6, 0.05, 0.1], [0.05, 0.2, 0.5]


@pytest.fixture
def ramp():
    """30 x 20 pixels that rise to the right and upward, red in the upper left, with a notch."""
    rows, columns = np.mgrid[:20, :30]
    plain = fi.Surface.from_height(0.5 * columns + 0.25 * (19 - rows), 0.3)
    colour = np.where(((rows < 10) & (columns < 15))[..., None], RED, BLUE)
    return dataclasses.replace(plain, mask=(rows < 15) | (columns > 4), color_albedo=colour)


def test_saving_keeps_everything(ramp, surface, tmp_path):
    for original in (ramp, surface):
        original.save(tmp_path / "new" / "Zoë.surface")
        loaded = fi.Surface.load(tmp_path / "new" / "Zoë.surface")
        np.testing.assert_equal(dataclasses.asdict(loaded), dataclasses.asdict(original))
    assert len(list((tmp_path / "new").iterdir())) == 1


def test_version_1_still_opens():
    loaded = fi.Surface.load(Path(__file__).parent / "fixtures" / "surface_version_1.npz")
    assert loaded.height.ravel().tolist() == list(range(12)) and loaded.mask.sum() == 11
    assert loaded.color_albedo[1, 1].tolist() == [0.75, 0.5, 0.25]


def test_a_failed_save_keeps_the_older_file(ramp, surface, tmp_path, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"half")
        raise OSError("no space left")

    ramp.save(path := tmp_path / "a.npz")
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        surface.save(path)
    assert list(tmp_path.iterdir()) == [path] and fi.Surface.load(path).mask.shape == (20, 30)


def test_bad_files_are_named(ramp, tmp_path):
    ramp.save(path := tmp_path / "a.npz")
    good, content = dict(np.load(path)), path.read_bytes()
    changes = {
        "newer faceillum": {"version": 2},
        "did not write": {"format": "other"},
        "allow_pickle": {"albedo": np.array([{}])},
        "sizes": {"height": np.zeros((2, 2))},
    }
    for cause, change in changes.items():
        np.savez(path, **good | change)
        with pytest.raises(ValueError, match=f"a.npz.*{cause}"):
            fi.Surface.load(path)
    path.write_bytes(content[:2000])
    with pytest.raises(ValueError, match="a.npz"):
        fi.Surface.load(path)
    with pytest.raises(FileNotFoundError):
        fi.Surface.load(tmp_path / "none.npz")
    with pytest.raises(ValueError, match="use .ply"):
        ramp.export(tmp_path / "a.stl")


@pytest.mark.parametrize("kind", ["ply", "obj", "GLB"])
def test_assimp_reads_the_handedness_scale_and_colours(ramp, tmp_path, kind):
    (path,) = ramp.export(tmp_path / f"ramp.{kind}", pixel_size=2)
    mesh = assimp_py.import_file(str(path), 0).meshes[0]
    points = np.reshape(mesh.vertices, (-1, 3))
    x, y, z = points.T
    assert len(np.unique(points, axis=0)) == ramp.mask.sum()
    assert (x.min(), x.max(), y.min(), y.max()) == (-29, 29, -19, 19)
    assert z == pytest.approx(0.5 * (x + 29) + 0.25 * (y + 19))

    a, b, c = points[np.reshape(mesh.indices, (-1, 3)).T]
    assert np.allclose(np.cross(b - a, c - a), [-2, -1, 4])
    assert np.allclose(np.reshape(mesh.normals, (-1, 3)), ramp.normals[0, 0], atol=1e-5)

    linear = np.where(((x < 0) & (y > 0))[:, None], RED, BLUE)
    colours = np.reshape(mesh.colors[0], (len(points), -1))[:, :3]
    assert np.abs(colours - (linear if kind == "GLB" else to_srgb(linear))).max() < 0.003


def test_a_thinned_mesh_keeps_its_scale(ramp):
    x, y, z = to_mesh(ramp.height, ramp.normals, ramp.albedo, ramp.mask, 100).vertices.T
    assert len(x) <= 100 and np.ptp(x) == 27
    assert z == pytest.approx(0.5 * (x + 14.5) + 0.25 * (y + 9.5))


def test_maps_decode_by_their_stated_convention(ramp, tmp_path):
    ramp.color_albedo *= 5  # as under lamps that were stated too weak
    assert len(ramp.export(tmp_path / "ramp.png", pixel_size=2)) == 5
    ranges = json.loads((tmp_path / "ramp_maps.json").read_text())
    layers = {"normals": ramp.normals, "albedo": ramp.color_albedo, "height": 2 * ramp.height}
    for name, layer in (layers | {"mask": ramp.mask}).items():
        levels = cv2.imread(str(tmp_path / f"ramp_{name}.png"), cv2.IMREAD_UNCHANGED)
        assert levels.dtype == np.uint16
        levels = levels[..., ::-1] if levels.ndim == 3 else levels
        low, high = ranges[name]["low"], ranges[name]["high"]
        assert np.abs(low + (high - low) * (levels / 65535) - layer).max() < 1e-3


def test_resizing_keeps_the_outside_out(ramp):
    ramp.albedo[~ramp.mask] = 0
    small = ramp.resized((7, 10))
    assert small.albedo[small.mask] == pytest.approx(0.3) and not small.mask[-1, 0]
    assert small.color_albedo[0, 0] == pytest.approx(RED)


def test_a_glb_is_matte(ramp, tmp_path):
    content = ramp.export(tmp_path / "a.glb")[0].read_bytes()
    gltf = json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])
    (primitive,) = gltf["meshes"][0]["primitives"]
    finish = gltf["materials"][primitive["material"]]["pbrMetallicRoughness"]
    assert finish == {"metallicFactor": 0, "roughnessFactor": 1}
