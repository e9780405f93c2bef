"""The training pictures, and that what is trained in PyTorch is what runs in OpenCV."""

import numpy as np
import pytest
from trainer import sitters

import faceillum as fi
from faceillum.core import angle_between
from faceillum.portraits.relighting import network
from faceillum.portraits.relighting.first_guess import LAMPS
from faceillum.portraits.relighting.head_maps import CM, SIZE
from faceillum.portraits.relighting.tones import to_tones

pytestmark = pytest.mark.slow
torch = pytest.importorskip("torch")

from trainer import camera, learning, lights, losses, unet  # noqa: E402
from trainer.studio import Studio  # noqa: E402


@pytest.fixture(scope="module")
def studio():
    return Studio([sitters.made_up(0), sitters.made_up(1)], np.ones((1, len(LAMPS), 3), "f"), "cpu")


def test_the_tone_curve_is_the_products():
    light = np.linspace(0, 1.6, 500, dtype=np.float32)
    assert np.allclose(camera.to_tones(torch.tensor(light)), to_tones(light), atol=1e-5)


def test_a_wall_casts_a_shadow_as_long_as_it_is_high():
    height = torch.zeros(1, 1, SIZE, SIZE)
    height[..., :40] = 4
    lamp = torch.tensor(fi.direction(45, 0), dtype=torch.float32).reshape(1, 3, 1, 1)
    seen = lights.unshadowed(height, lights.Key(lamp, lamp, torch.tensor(0.01)))[0, 0, 160]
    assert abs((seen < 0.5).sum() / (2 * CM) - 4) < 0.7


def test_the_shipped_network_reads_the_pictures_labels(studio):
    """Also in a mirror. A wrong sign anywhere between the labels and the product would show."""
    made = studio.pictures(12)
    for pictures in (made, learning.mirrored(made)):
        inputs = zip(pictures["picture"].numpy(), pictures["guides"].numpy())
        answers = [network.predict(picture[None], guides[None]) for picture, guides in inputs]
        maps, lamps = (torch.tensor(np.concatenate(part)) for part in zip(*answers))
        ours = losses.losses(pictures, maps, lamps)
        blind = losses.losses(pictures, 0 * maps, lamps.roll(1, 0))
        assert ours[0] < 0.5 * blind[0] and ours[-1] < 0.6 * blind[-1]
        read = network.main_light(torch, *network.read_lamps(torch, lamps))[0]
        assert np.median(angle_between(read, pictures["direction"])) < 12


def test_training_goes_on_from_the_shipped_network(studio, tmp_path):
    pictures = studio.pictures(1)
    shipped = network.predict(pictures["picture"], pictures["guides"])
    trained = learning.learn(studio, 1e-6, tmp_path / "checkpoint.pt", batch=1)
    with torch.no_grad():
        before, after = (learning.answers(one, pictures) for one in (unet.load(), trained))
    for ours, theirs in zip(before, shipped):
        assert np.allclose(ours, theirs, atol=2e-3)
    assert 0 < (after[0] - before[0])[:, :3].abs().mean() < 0.01


def test_a_trained_network_is_exported_unchanged(studio, tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "_RATE_AFRESH", 1)
    trained = learning.learn(studio, 1e-6, tmp_path / "checkpoint.pt", batch=2, afresh=True)
    unet.export(trained, tmp_path / "own.onnx.xz")
    monkeypatch.setattr(network, "WEIGHTS", tmp_path / "own.onnx.xz")
    monkeypatch.setattr(network, "_idle", type(network._idle)())
    pictures = studio.pictures(1)
    with torch.no_grad():
        expected = learning.answers(trained, pictures)
    assert expected[0][:, :3].abs().max() > 0.01  # it starts at no change
    for ours, theirs in zip(network.predict(pictures["picture"], pictures["guides"]), expected):
        assert np.allclose(ours, theirs, atol=0.02)
