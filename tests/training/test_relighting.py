"""The training pictures, and that what is trained in PyTorch is what runs in the package."""

import lzma
import warnings

import numpy as np
import pytest

import faceillum as fi
from faceillum.core import angle_between
from faceillum.portraits.relighting import network
from faceillum.portraits.relighting.first_guess import LAMPS
from faceillum.portraits.relighting.head_maps import CM, SIZE
from faceillum.portraits.relighting.tones import to_tones

pytestmark = pytest.mark.slow
torch, onnx = map(pytest.importorskip, ["torch", "onnx"])

from trainer import camera, identity, learning, lights, losses, sitters, unet  # noqa: E402
from trainer.studio import Studio  # noqa: E402


@pytest.fixture(scope="module")
def studio():
    return Studio([sitters.made_up(0), sitters.made_up(1)], np.ones((1, len(LAMPS), 3), "f"), "cpu")


@pytest.fixture(scope="module")
def small_face_model(tmp_path_factory):
    """Random weights in MobileFaceNet's kinds of layer: the network, and its file."""
    torch.manual_seed(0)
    nn, file = torch.nn, tmp_path_factory.mktemp("model") / "faces.onnx"
    layers = nn.Conv2d(3, 6, 3, 2, 1), nn.PReLU(6), nn.Conv2d(6, 6, 3, 8, 1, groups=6)
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(6 * 7 * 7, 16))
    with warnings.catch_warnings(action="ignore"):  # as `unet.export` does
        torch.onnx.export(model, (torch.zeros(1, 3, 112, 112),), file, dynamo=False)
    file.write_bytes(lzma.compress(file.read_bytes()))
    return model, file


@pytest.fixture(scope="module")
def face_model(small_face_model):
    return identity.FaceModel(small_face_model[1], torch.device("cpu"))


def test_the_face_model_is_walked_as_pytorch_runs_it(small_face_model, face_model):
    tones = torch.linspace(0, 1, 320).expand(1, 3, 320, 320)
    middle = torch.linspace(0.25, 0.75, 225)[1::2].expand(1, 3, 112, 112)
    expected = torch.nn.functional.normalize(small_face_model[0](2 * middle - 1))
    found = face_model.embed(tones, torch.tensor([0, 0, 18.0]).reshape(1, 3, 1, 1))
    assert torch.allclose(found, expected, atol=2e-3)


def test_the_face_models_crop_holds_the_eyes_where_it_expects_them(studio):
    people = studio.stocks[""].sitters
    face = fi.find_portraits(people.photo[0].permute(1, 2, 0).numpy())[0]
    points = np.array([face.landmarks[some].mean(0) for some in identity.POINTS])
    in_frame = (points - 159.5) * [1, -1] / (2 * CM)
    assert np.allclose(identity.crop_around(in_frame), people.crop[0].flatten(), atol=0.7)


def test_the_tone_curve_is_the_products():
    light = np.linspace(0, 1.6, 500, dtype=np.float32)
    assert np.allclose(camera.to_tones(torch.tensor(light)), to_tones(light), atol=1e-5)


def test_a_wall_casts_a_shadow_as_long_as_it_is_high():
    height = torch.zeros(1, 1, SIZE, SIZE)
    height[..., :40] = 4
    lamp = torch.tensor(fi.direction(45, 0), dtype=torch.float32).reshape(1, 3, 1, 1)
    seen = lights.unshadowed(height, lights.Key(lamp, lamp, torch.tensor(0.01)))[0, 0, 160]
    assert abs((seen < 0.5).sum() / (2 * CM) - 4) < 0.7


def test_the_shipped_network_reads_the_pictures_labels(studio, face_model):
    """Also in a mirror. A wrong sign anywhere between the labels and the product would show."""
    made = studio.pictures(12, seed=0)
    for pictures in (made, learning.mirrored(made)):
        inputs = zip(pictures.picture.numpy(), pictures.guides.numpy())
        answers = [network.predict(picture[None], guides[None]) for picture, guides in inputs]
        maps, lamps = (torch.tensor(np.concatenate(part)) for part in zip(*answers))
        ours = losses.losses(pictures, maps, lamps, face_model)
        blind = losses.losses(pictures, 0 * maps, lamps.roll(1, 0), face_model)
        assert ours[0] < 0.6 * blind[0] and ours[-1] < 0.6 * blind[-1]
        read = network.main_light(torch, *network.read_lamps(torch, lamps))[0]
        assert np.median(angle_between(read, pictures.direction)) < 12


def test_training_goes_on_from_the_shipped_network(studio, face_model, tmp_path):
    pictures, before = studio.pictures(1, seed=0), unet.load()
    after, _ = learning.learn(studio, face_model, 3, tmp_path / "state.pt", network.WEIGHTS, 1)
    with torch.no_grad():
        answers = learning.answers(before, pictures)
    for ours, theirs in zip(answers, network.predict(pictures.picture, pictures.guides)):
        assert np.allclose(ours, theirs, atol=2e-3)
    for old, new in zip(before.parameters(), after.parameters()):
        assert 0 < (new - old).abs().max() < 1e-3


def test_a_resumed_run_sees_new_pictures(studio, face_model, tmp_path, monkeypatch):
    seeds, make = [], studio.pictures
    monkeypatch.setattr(studio, "pictures", lambda n, seed: seeds.append(seed) or make(n, seed))
    for steps in (2, 4, 4):
        _, log = learning.learn(studio, face_model, steps, tmp_path / "state.pt", None, batch=2)
    assert len(seeds) == len(set(seeds)) == 4 and log.index.tolist() == [2, 4]


def test_a_trained_network_is_exported_unchanged(studio, face_model, tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "_RATE_AFRESH", 1)
    trained, _ = learning.learn(studio, face_model, 1, tmp_path / "state.pt", None, batch=2)
    unet.export(trained, tmp_path / "own.onnx.xz")
    monkeypatch.setenv("FACEILLUM_WEIGHTS", str(tmp_path / "own.onnx.xz"))
    pictures = studio.pictures(1, seed=0)
    with torch.no_grad():
        expected = learning.answers(trained, pictures)
    assert expected[0][:, :3].abs().max() > 0.01  # it starts at no change
    for ours, theirs in zip(network.predict(pictures.picture, pictures.guides), expected):
        assert np.allclose(ours, theirs, atol=0.02)
