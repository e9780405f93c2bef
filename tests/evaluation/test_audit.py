import time
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import faceillum as fi
from faceillum.core import angle_between, resize
from faceillum.evaluation import ModelError, compare_remedies, gain_and_gamma, load_model
from faceillum.evaluation.remedies import NINE_LIGHTS, PROBE_LIGHTS

from ..conftest import save

LIGHTS = fi.direction([20, -70], [10, 0])


def pixels(images):
    rows = [resize(np.asarray(image, np.float32), (12, 10)).ravel() for image in images]
    return [row - row.mean() for row in rows]


def apart(first, second):
    first, second = (one / np.linalg.norm(one) for one in pixels([first, second]))
    return np.linalg.norm(first - second)


def audit(embed, photos, people=None, **options):
    return fi.audit(embed, photos, people, **{"lights": LIGHTS, "aligned": True} | options)


@pytest.fixture(scope="module")
def crops(faces):
    return [resize(image, (48, 42)) for image in faces.images[faces.nearest()][:6]]


def test_distance_is_that_of_the_plain_call(crops, photo):
    for photos, aligned in ((crops[:2], True), ([photo / np.float32(255)], False)):
        report = audit(pixels, photos, aligned=aligned, ambient=0.3)
        wanted = [
            [apart(x, fi.relight(x, light, aligned, 0.3)) for light in LIGHTS] for x in photos
        ]
        np.testing.assert_allclose(report.distances, wanted, atol=1e-4)
        np.testing.assert_allclose(report.by_lamp.distance, np.mean(wanted, 0), atol=1e-4)
        assert report.by_lamp[["azimuth", "elevation"]].values.tolist() == [[20, 10], [-70, 0]]
        assert report.overall is None and "Intervals need 5 people" in report.notes[0]


def test_the_model_gets_images_like_those_given(crops, tmp_path):
    small = (255 * crops[0]).astype(np.uint8)
    kinds = [
        (small, (np.ndarray, "uint8", (48, 42))),
        (Image.fromarray(small), (Image.Image, "uint8", (48, 42))),
        (crops[0].astype(float), (np.ndarray, "float64", (48, 42))),
        (save(tmp_path / "ann.png", crops[0]), (np.ndarray, "uint8", (48, 42, 3))),
    ]
    for given, kind in kinds:
        seen = []
        audit(lambda images, seen=seen: seen.extend(images) or pixels(images), [given])
        assert [(type(x), np.asarray(x).dtype.name, np.shape(x)) for x in seen] == [kind] * 3


def test_a_model_may_spoil_its_input_and_reuse_its_output(crops):
    output, busy, before = np.empty((3, 120)), [], np.array(crops)

    def careless(images):
        assert not busy
        busy.append(True)
        output[:] = pixels(images)
        for image in images:
            image[:] = 0
        time.sleep(0.005)
        return busy.clear() or output

    np.testing.assert_allclose(audit(careless, crops).distances, audit(pixels, crops).distances)
    np.testing.assert_array_equal(crops, before)


def test_lost_faces_are_counted_and_rejected(crops):
    def needs_even_light(images):
        even = [image[:, :21].mean() > 0.5 * image[:, 21:].mean() for image in images]
        return [vector if found else None for vector, found in zip(pixels(images), even)]

    report = audit(needs_even_light, crops, list("abcdef"), false_matches=0.2)
    dark = report.by_lamp.iloc[1]
    assert report.by_lamp.lost.tolist() == [0, 6] and report.by_photo.lost.tolist() == [1] * 6
    assert np.isnan(dark.distance)
    assert (dark.false_rejections, dark.equal_error_rate, dark.rank_one) == (1, 1, 0)
    assert "its own relit copy" in report.notes[-1]


def test_unusable_photographs_are_listed_and_the_others_go_on(album):
    report = audit(pixels, album, aligned=False, lights=LIGHTS[0])
    failed = report.by_photo.set_index("file").error != ""
    assert sorted(failed[failed].index) == ["empty.jpg", "wall.png"]
    assert report.by_lamp[["lost", "faces"]].values.tolist() == [[0, 2]]
    assert "2 of 4 photographs" in report.notes[0]


@pytest.mark.parametrize(
    ("embed", "message"),
    [
        (lambda images: 1 / 0, "failed on photo 0, with ZeroDivisionError"),
        (lambda images: int("x"), "with ValueError"),
        (lambda images: None, "returned None for 3 images"),
        (lambda images: np.ones(128), "returned 128 results for 3 images"),
        (lambda images: np.ones((3, 1, 8)), r"shape \(1, 8\)"),
        (lambda images: np.ones(3), r"shape \(\)"),
        (lambda images: np.full((3, 8), np.nan), "NaN"),
        (lambda images: np.zeros((3, 8)), "zeros"),
        (lambda images: [np.ones(2 + k) for k in range(3)], "differ in length"),
    ],
)
def test_a_faulty_model_gets_a_clear_message(crops, embed, message):
    with pytest.raises(ModelError, match=message):
        audit(embed, crops[:2])


def test_bad_arguments_are_refused(crops, photo):
    refusals = {
        "labels": {"people": ["a"]},
        "vectors": {"lights": [(45, 20)]},
        "ambient": {"ambient": -1},
        "false_matches": {"false_matches": 0},
        "a pair is": {"pairs": [(0, 9, True)]},
        "single image": {"photos": crops[0]},
        "no photographs": {"photos": []},
        "no photograph could be used.*all black": {"photos": [np.zeros((48, 42))]},
        "not an aligned face": {"photos": [photo]},
        "load_model": {"embed": "model.py:embed"},
    }
    for message, options in refusals.items():
        with pytest.raises(ValueError, match=message):
            audit(**{"embed": pixels, "photos": crops} | options)


def test_photographs_stream(crops, monkeypatch):
    monkeypatch.setattr("faceillum.evaluation.auditing.under_lamps", lambda x, *_: [x.copy()] * 2)

    def peak(count):
        tracemalloc.start()
        report = audit(pixels, (resize(crops[k % 6], (192, 168)) for k in range(count)))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(report.by_photo) == count
        return size

    assert peak(600) < peak(100) + 1e6  # the 500 more photographs are 64 MB


def test_a_model_from_a_file(crops, tmp_path):
    (tmp_path / "sizes_of_mine.py").write_text("STEP = 4")
    (tmp_path / "mine.py").write_text(
        "from sizes_of_mine import STEP\n"
        "def embed(images):\n    return [image[::STEP, ::STEP].ravel() for image in images]\n"
        "def broken(images):\n    raise KeyError('weights')"
    )
    wanted = audit(lambda images: [image[::4, ::4].ravel() for image in images], crops)
    found = audit(load_model(f"{tmp_path}/mine.py:embed", 1), crops)
    np.testing.assert_allclose(found.distances, wanted.distances)
    for name, message in {"broken": "KeyError: 'weights'", "absent": "no function named"}.items():
        with pytest.raises(ModelError, match=message):
            audit(load_model(f"{tmp_path}/mine.py:{name}", 1), crops[:1])
    with pytest.raises(ValueError, match="file.py:function"):
        load_model("mine.py")


def test_remedies_that_help_and_that_do_nothing(faces):
    known = faces[faces.subsets == 1].of(*faces.names[:6])[::4]
    photos = [resize(image, (48, 42)) for image in known.images]
    table = compare_remedies(pixels, photos, known.people, aligned=True).table
    assert table.verdict["compensate"] == "helps" and table.change["nine lights"] < 0
    rates = table.equal_error_rate
    np.testing.assert_allclose(table.change, rates - rates["none"])

    for people, verdict in {
        5: "cannot be told apart",
        2: "too few people or pairs to judge",
    }.items():
        some = photos[: 2 * people : 2]
        blind = compare_remedies(lambda x: np.ones((len(x), 8)), some, range(people), True)
        assert set(blind.table.verdict[1:]) == {verdict}


def test_no_probe_is_lit_from_near_the_nine_lights():
    assert angle_between(PROBE_LIGHTS[:, None], NINE_LIGHTS).min() > 20


def test_gain_and_gamma_undoes_the_exposure(crops):
    np.testing.assert_allclose(gain_and_gamma(crops[0] / 5), gain_and_gamma(crops[0]), atol=1e-5)
    assert gain_and_gamma(crops[0] ** 3)[12:36, 10:32].mean() == pytest.approx(0.5, abs=0.06)
