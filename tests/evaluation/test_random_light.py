import io
import multiprocessing
import pickle

import cv2
import numpy as np
import pytest
from PIL import Image

import faceillum as fi
from faceillum.core import angle_between, resize
from faceillum.data import portrait
from faceillum.shading.lighting import as_lighting


@pytest.fixture(scope="module")
def small(photo):
    return resize(photo[20:220, 60:260], (112, 112))


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x[..., 1],
        lambda x: x[..., 1:2],
        lambda x: np.dstack([x, x[..., 0]]),
        lambda x: x * np.uint16(257),
        lambda x: x / 255,
        lambda x: x.astype(np.float32),
        lambda x: x.astype(np.int64),
    ],
)
def test_an_array_keeps_its_shape_depth_and_range(small, convert):
    image = convert(small)
    before, result = image.copy(), fi.RandomLight()(image)
    assert (result.shape, result.dtype) == (image.shape, image.dtype)
    assert 0.4 < result.mean() / image.mean() < 1.5 and (result != image).mean() > 0.3
    np.testing.assert_array_equal(np.atleast_3d(result)[..., 3:], np.atleast_3d(image)[..., 3:])
    np.testing.assert_array_equal(image, before)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "CMYK", "I;16", "F"])
def test_a_pillow_image_keeps_its_mode(small, mode):
    deep = Image.fromarray(small[..., 1] * np.uint16(257))
    image = deep if mode == "I;16" else Image.fromarray(small).convert(mode)
    result = fi.RandomLight()(image)
    assert (result.mode, result.size) == (mode, image.size)
    assert result.tobytes() != image.tobytes()


def test_the_light_that_is_drawn_is_the_light_that_shows(monkeypatch):
    photo = portrait(3, yaw=15, light=fi.direction(25, 10), ambient=0.6)
    for light in fi.direction([60, -60], [10, 30]):
        monkeypatch.setattr(fi.RandomLight, "_draw", lambda *_, at=light: as_lighting(at, 0.05))
        relit = fi.RandomLight()(photo)
        assert angle_between(fi.estimate_light(relit), light) < 20
        np.testing.assert_array_equal(relit[:8, :8], photo[:8, :8])


def test_a_pale_wall_gets_no_halo():
    photo = portrait(3)
    head = (abs(photo - photo[0, 0]) > 1e-3).any(-1)
    photo[~head], augment = 0.9, fi.RandomLight()
    wall = cv2.distanceTransform(np.uint8(~head), cv2.DIST_L2, 5) >= 3
    changes = np.array([abs(augment(photo) - photo).max(-1) for _ in range(4)])
    assert np.percentile(changes[:, wall], 99.5) < 2 / 255 and changes[:, head].mean() > 0.05


def test_a_transparent_palette_png_stays_transparent(small):
    Image.fromarray(small).quantize(255).save(file := io.BytesIO(), "PNG", transparency=7)
    image = Image.open(file)
    result = fi.RandomLight()(image)
    before, after = (np.asarray(one.convert("RGBA")) for one in (image, result))
    assert result.mode == "P" and before[..., 3].min() == 0 and (before != after).any()
    np.testing.assert_array_equal(after[..., 3], before[..., 3])


def test_labels_pass_through_and_keywords_are_ignored(small):
    expected = fi.RandomLight()(small)
    image, label = fi.RandomLight()(small, "label")
    assert label == "label" and np.array_equal(image, expected)
    assert np.array_equal(fi.RandomLight()(small, shape=small.shape), expected)


@pytest.mark.slow
def test_the_manuals_line_for_torchvision(small):
    v2 = pytest.importorskip("torchvision.transforms.v2")
    image, label = v2.Compose([fi.RandomLight(), v2.ToImage()])(Image.fromarray(small), 7)
    assert label == 7 and np.array_equal(image.permute(1, 2, 0), fi.RandomLight()(small))


@pytest.mark.slow
def test_the_manuals_line_for_albumentations(small, monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")  # or importing it asks the internet
    library = pytest.importorskip("albumentations")
    result = library.Compose([library.Lambda(image=fi.RandomLight())])(image=small)
    assert np.array_equal(result["image"], fi.RandomLight()(small))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_every_epoch_in_a_pool_of_processes_has_its_own_lights(small, start):
    augment, results = fi.RandomLight(), []
    for _ in range(2):
        with multiprocessing.get_context(start).Pool(1) as pool:
            results += pool.map(augment, [small]) + pool.map(augment, [small])
    assert len({one.tobytes() for one in results}) == 4


def test_a_probe_lights_half_of_the_images():
    probe = np.zeros((16, 32, 3), np.float32)
    probe[4, 9] = 0, 1, 0
    augment = fi.RandomLight(probes=[probe])
    drawn = [augment._draw(np.random.default_rng(seed)) for seed in range(100)]
    green = np.array([one.directions[0] for one in drawn if not one.colours[:, 0].any()])
    assert 35 < len(green) < 65 and np.ptp(green[:, 1]) < 1e-6 and np.ptp(green[:, 0]) > 1


def test_it_is_seeded_and_pickles(small, faces):
    for image, aligned in ((small, False), (faces.images[0], True)):
        first, again, other = (fi.RandomLight(seed, aligned=aligned) for seed in (1, 1, 2))
        result = first(image)
        assert np.array_equal(result, again(image)) and not np.array_equal(result, other(image))
        copy = pickle.loads(pickle.dumps(first))
        assert np.array_equal(later := first(image), copy(image)) and (later != result).any()


def test_faceless_images_come_back_and_are_counted():
    augment = fi.RandomLight()
    for image in (np.zeros((64, 64)), Image.new("RGB", (80, 60), "grey"), np.ones((1, 1, 3))):
        assert augment(image) is image
    assert augment.faceless == pickle.loads(pickle.dumps(augment)).faceless == 3
    with pytest.raises(ValueError, match="expected one image"):
        augment(np.ones((3, 112, 112)))


class Twice:
    """A data set: one face twice, and then two walls."""

    def __init__(self, face):
        self.images, self.augment = [face, face, 0 * face, 0 * face], fi.RandomLight()

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        return self.augment(self.images[index])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start", [None, "fork", "spawn"])
def test_each_worker_and_epoch_of_a_data_loader_has_its_own_lights(small, start):
    torch = pytest.importorskip("torch")
    data = Twice(small)
    workers = 2 if start else 0
    loader = torch.utils.data.DataLoader(data, num_workers=workers, multiprocessing_context=start)

    def epoch():
        return [batch.numpy().tobytes() for batch in loader][:2]

    torch.manual_seed(0)
    first = epoch()
    assert len(set(first)) == 2 and data.augment.faceless == 2
    if start != "spawn":  # which takes seconds an epoch
        assert not set(first) & set(epoch())
        torch.manual_seed(0)
        assert epoch() == first
        torch.manual_seed(1)
        assert not set(first) & set(epoch())
