"""Fetching and running the networks. pip is pointed at folders and a port of the tests' own."""

import os
import shutil
import socket
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import faceillum as fi
from faceillum.core import resize
from faceillum.portraits.finding import models, without_litert

WHEEL = "mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl"


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """The real networks' folder, an empty one in its place, and an index with nothing in it."""
    real = models.fetch_models()
    (tmp_path / "index").mkdir()
    monkeypatch.setenv("FACEILLUM_MODELS", str(tmp_path / "my models"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "index"))
    return real


@pytest.fixture
def wheel(tmp_path, offline):
    with zipfile.ZipFile(tmp_path / "index" / WHEEL, "w") as archive:
        for file in offline.glob("*.tflite"):
            archive.write(file, f"mediapipe/modules/{file.name}")
        about = "mediapipe-0.10.21.dist-info"
        archive.writestr(f"{about}/METADATA", "Name: mediapipe\nVersion: 0.10.21\n")
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\n")
    return tmp_path / "index" / WHEEL


def test_an_index_without_the_release_is_named_as_the_cause(offline):
    with pytest.raises(models.ModelsMissingError, match="my models.*index has no mediapipe>="):
        models.fetch_models()


def test_offline_the_message_says_what_to_do(offline, monkeypatch):
    with socket.socket() as silent:  # bound but not listening, so it refuses connections
        silent.bind(("127.0.0.1", 0))
        monkeypatch.delenv("PIP_NO_INDEX")
        monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(
            FileNotFoundError, match="not reach.*faceillum models.*FACEILLUM_MODELS"
        ):
            models.fetch_models()


def test_a_folder_that_cannot_be_made_is_named_as_the_cause(offline, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("FACEILLUM_MODELS", str(tmp_path / "file" / "models"))
    with pytest.raises(models.ModelsMissingError, match="a folder that can be written to"):
        models.fetch_models()


def test_the_users_rules_for_installing_do_not_stop_it(wheel, monkeypatch, tmp_path):
    (tmp_path / "constraints.txt").write_text("mediapipe==0.10.30\n")
    monkeypatch.setenv("PIP_CONSTRAINT", str(tmp_path / "constraints.txt"))
    monkeypatch.setenv("PIP_REQUIRE_HASHES", "1")
    assert len(list(models.fetch_models().glob("*.tflite"))) == 4


def test_a_network_with_another_hash_is_not_unpacked(offline):
    models.models_folder().mkdir()
    with zipfile.ZipFile(models.models_folder() / WHEEL, "w") as archive:
        archive.writestr(f"mediapipe/modules/{models.FACE_MESH}", b"something else")
    with pytest.raises(models.ModelsMissingError, match="expected hashes"):
        models.fetch_models()
    assert not list(models.models_folder().glob("*.tflite"))


def test_a_copied_folder_needs_no_index(offline):
    shutil.copytree(offline, models.models_folder())
    assert models.fetch_models() == models.models_folder()


def test_two_processes_repair_a_damaged_folder_at_once(offline, wheel):
    folder = shutil.copytree(offline, models.models_folder())
    (folder / models.FACE_MESH).write_bytes(b"cut short")
    command = [sys.executable, "-m", "faceillum", "models"]
    processes = [subprocess.Popen(command) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert (folder / models.FACE_MESH).read_bytes() == (offline / models.FACE_MESH).read_bytes()
    assert set(os.listdir(folder)) <= {".lock", *os.listdir(offline)}


def test_aligned_calls_need_no_model(offline):
    code = (
        "import faceillum as fi; face = fi.load_faces().images[20];"
        "fi.estimate_light(face, aligned=True); fi.directionality(face, aligned=True);"
        "fi.compensate(face, aligned=True); fi.Aligner().features(face)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert not models.models_folder().exists()


def test_loading_a_network_prints_nothing():
    code = "import faceillum as fi, numpy as np; fi.find_portraits(np.ones((9, 9)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr == b""


@pytest.mark.parametrize(
    ("name", "size"),
    [
        (models.NEAR_FACES, 128),
        (models.FAR_FACES, 192),
        (models.FACE_MESH, 192),
        (models.PERSON, 256),
    ],
)
def test_opencv_gives_literts_outputs(photo, name, size):
    pytest.importorskip("ai_edge_litert")
    network = without_litert.load((models.fetch_models() / name).read_bytes())
    image = resize(photo[20:220, 60:260], (size, size)) / np.float32(255)
    found = network(image)
    network(image[::-1])  # which must not overwrite the first outputs
    for ours, literts in zip(found, models.invoke(name, image), strict=True):
        np.testing.assert_allclose(ours, literts, atol=2e-3, strict=True)


def test_without_litert_the_same_pose_is_found(photo, tmp_path):
    np.save(tmp_path / "photo.npy", photo)
    code = (
        "import sys; sys.modules['ai_edge_litert'] = None; import faceillum as fi, numpy as np;"
        "print(*fi.find_portraits(np.load(sys.argv[1]))[0].pose)"
    )
    said = subprocess.run([sys.executable, "-c", code, tmp_path / "photo.npy"], capture_output=True)
    assert said.stderr == b""
    pose = fi.find_portraits(photo)[0].pose
    assert list(map(float, said.stdout.split())) == pytest.approx(pose, abs=0.05)
