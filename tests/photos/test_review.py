"""Batches: notebook 10's pass, and the tables that 05 to 08 cut from the same findings."""

import shutil
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import faceillum as fi
from faceillum.core import resize
from faceillum.data import portrait, read_probe
from faceillum.lab import Run
from faceillum.lab.batches import attempts
from faceillum.lab.runner import main
from faceillum.photos import Matcher, batches, identity_table, light_table, review_photos, yaw_table
from faceillum.photos import review as review_module
from faceillum.portraits import relight_faces
from faceillum.portraits.finding.models import ModelsMissingError

from ..conftest import save
from ..lab.outs import contents, earlier, table


@pytest.fixture(scope="module")
def pair():
    """Two heads, turned and lit from opposite sides. The left one is the larger."""
    left, right = portrait(2, 20, fi.direction(55, 10)), portrait(3, -15, fi.direction(-55, 10))
    right = np.pad(resize(right, (256, 224)), [(32, 32), (0, 0), (0, 0)], "edge")
    return np.rint(255 * np.hstack([left, right])).astype(np.uint8)


def test_one_pass(tmp_path, album, pair, capsys):
    folder = shutil.copytree(album, tmp_path / "album")
    save(folder / "pair.png", pair / 255)
    (folder / "loop.jpg").symlink_to("loop.jpg")
    shutil.copytree(album / "été 2024", tmp_path / "known" / "Eileen")
    run = Run("10", tmp_path / "out")
    matcher = Matcher(run.gallery(tmp_path / "known"), aligned=False, threshold=0.3)
    review = review_photos(run.photos(folder), run, matcher=matcher)

    two = review.faces[review.faces.file == "pair.png"]
    assert two.face.tolist() == [1, 2] and two.right.iloc[0] < 280 < two.left.iloc[1]
    for (_, row), found in zip(two.iterrows(), fi.find_portraits(pair), strict=True):
        measured = row[["yaw", "pitch", "roll", "azimuth", "elevation"]].tolist()
        assert measured == pytest.approx([*found.pose, *fi.angles(found.light)], abs=0.051)
    assert two.changed.all() and two.person.tolist() == ["unknown"] * 2
    assert table(run.out, "10_faces").person.iloc[-1] == "Eileen"
    reasons = dict(zip(review.failures.file, review.failures.error))
    assert list(reasons) == ["empty.jpg", "loop.jpg", "wall.png"]
    assert "empty" in reasons["empty.jpg"] and "no face" in reasons["wall.png"]
    assert set(contents(run.out / "corrected")) == {"=1+1.png", "pair.png", "été 2024/Zoë.JPG"}
    assert Image.open(run.out / "sheets" / "10_sheet_001.jpg").format == "JPEG"
    assert "3 of 6 photographs failed; every reason is in" in capsys.readouterr().out


def test_every_face_under_every_lamp(tmp_path, pair):
    run = Run("10", tmp_path / "out")
    photos = run.photos(save(tmp_path / "in" / "pair.png", pair / 255).parent)
    review_photos(photos, run, lamps="60,0; -60,30", ambient=0.3)
    listed = table(run.out, "10_relit")
    assert listed["copy"].tolist() == ["relit/az+60_el+0/pair.png", "relit/az-60_el+30/pair.png"]
    portraits = fi.find_portraits(pair)
    for _, row in listed.iterrows():
        wanted = relight_faces(portraits, fi.direction(row.azimuth, row.elevation), 0.3).image
        written = fi.read_image(run.out / row["copy"], color=True)
        np.testing.assert_allclose(written, wanted, atol=0.51 / 255)


def test_a_folder_in_the_light_of_a_reference_and_of_a_probe(tmp_path, pair):
    reference = save(tmp_path / "studio.png", portrait(4, 0, fi.direction(-60, 20)))
    probe = np.zeros((16, 32, 3))
    probe[4:8, 8:12] = 1
    probe = save(tmp_path / "the sky.png", probe)
    run = Run("10", tmp_path / "out")
    photos = run.photos(save(tmp_path / "in" / "pair.png", pair / 255))
    lights = {
        "relit/like_studio/pair.png": fi.find_portraits(np.asarray(Image.open(reference)))[0],
        "relit/like_the_sky/pair.png": read_probe(probe),
    }
    review_photos(photos, run, reference=reference, environment=probe)
    assert table(run.out, "10_relit")["copy"].tolist() == list(lights)
    for name, light in lights.items():
        wanted = relight_faces(fi.find_portraits(pair), light).image
        np.testing.assert_allclose(fi.read_image(run.out / name, True), wanted, atol=1.01 / 255)

    before = contents(run.out)
    save(reference, portrait(4, 0, fi.direction(60, 20)))
    review_photos(photos, run, reference=reference, environment=probe)
    assert contents(earlier(run.out)) == before
    with pytest.raises(ValueError, match="reference: the sky.png: no face found"):
        review_photos(photos, run, reference=probe)


def test_sheets_begin_with_the_worst_light(tmp_path, monkeypatch):
    for name, azimuth in {"a": 0, "c": 75, "d": 35}.items():
        save(tmp_path / "in" / f"{name}.png", portrait(2, 0, fi.direction(azimuth, 0)))
    (tmp_path / "in" / "b.png").touch()
    for module in (batches, review_module):
        monkeypatch.setattr(module, "card", lambda row, _: row["file"][0].encode())
    monkeypatch.setattr(review_module, "sheet", b"".join)
    run = Run("10", tmp_path / "out")
    review = review_photos(run.photos(tmp_path / "in"), run)
    assert review.first_sheet == b"cdab"
    even, _, hard, _ = review.faces.itertuples()
    assert even.quality == 1 and even.unevenness < hard.unevenness


@pytest.mark.parametrize("side", [slice(106, None), slice(None, -102)])
def test_a_face_that_the_edge_halves_is_not_passed_over_in_silence(tmp_path, pair, side):
    run = Run("10", tmp_path / "out")
    faces = review_photos(run.photos(save(tmp_path / "a.png", pair[:, side] / 255)), run).faces
    (half,) = faces[(faces.left < 0) | (faces.right > pair[:, side].shape[1])].itertuples()
    assert len(faces) == 2 and (half.error or half.note)
    assert not faces.error.str.contains("eyes=").any()


def test_a_face_left_alone_says_so_and_keeps_its_pixels(tmp_path):
    file = save(tmp_path / "in" / "even.png", portrait(2))
    run = Run("10", tmp_path / "out")
    face = review_photos(run.photos(file), run, strength=0).faces.iloc[0]
    assert not face.changed and face.note.startswith("left alone") and not face.error
    np.testing.assert_array_equal(Image.open(run.out / "corrected" / "even.png"), Image.open(file))


def test_a_file_that_cannot_be_copied_is_still_measured(tmp_path, pair):
    page = Image.fromarray(pair[:, :280])
    page.save(tmp_path / "scan.tif", save_all=True, append_images=[page])
    run = Run("10", tmp_path / "out")
    face = review_photos(run.photos(tmp_path / "scan.tif"), run).faces.iloc[0]
    assert face.yaw > 5 and "scan.tif is not copied" in face.error and not face.changed
    assert not (run.out / "corrected").exists()


def test_the_series_tables_agree_with_the_plain_calls(tmp_path, album):
    run = Run("06", tmp_path)
    photos = run.photos(album)
    lights, yaws = light_table(photos), yaw_table(photos)
    columns = ["file", "azimuth", "elevation", "error", "directionality", "diffuse", "quality"]
    assert list(lights) == columns
    assert list(yaws) == ["file", "yaw", "error"]
    assert (lights.error != "").tolist() == yaws.yaw.isna().tolist() == [False, True, True, False]
    photo = np.asarray(Image.open(album / "=1+1.png"))
    assert yaws.yaw[0] == pytest.approx(fi.estimate_yaw(photo), abs=0.051)
    assert lights.azimuth[0] == pytest.approx(fi.angles(fi.estimate_light(photo))[0], abs=0.051)


def test_identities_of_cropped_faces(tmp_path, faces):
    for folder, light in {"known": (0, 0), "party": (25, 0)}.items():
        for index in faces.nearest(fi.direction(*light))[:5]:
            save(tmp_path / folder / f"{faces.people[index]}.png", faces.images[index])
    (tmp_path / "known" / "bad.png").touch()
    run = Run("05", tmp_path / "out")
    gallery, photos = run.gallery(tmp_path / "known"), run.photos(tmp_path / "party")
    named, failed = identity_table(gallery, photos, aligned=True)
    assert list(named) == ["file", "person", "score", "error"]
    assert named.person.tolist() == faces.names[:5] and failed.file.tolist() == ["bad.png"]


def test_an_unforeseen_error_fails_one_photograph_by_name(tmp_path):
    photos = {name: save(tmp_path / name, np.ones((4, 4))) for name in ("a.png", "b.png")}
    found = attempts(lambda name, _: {"b.png": 1}[name], photos.items())
    assert [one.error for one in found] == ["KeyError: 'a.png'", ""]


def test_a_worker_with_no_models_stops_the_batch(album):
    def work(name, file):
        raise ModelsMissingError("the face models are not here")

    with pytest.raises(ModelsMissingError):
        list(attempts(work, [("a", album / "wall.png"), ("b", album / "wall.png")]))


@pytest.mark.slow
def test_a_200_megapixel_jpeg_passes_through_the_command(tmp_path, photo):
    Image.fromarray(photo).resize((16320, 12240), Image.Resampling.BILINEAR).save(
        tmp_path / "a.jpg"
    )
    main(["run", "10", "--photos", str(tmp_path / "a.jpg"), "--out", str(tmp_path / "out")])
    assert table(tmp_path / "out", "10_faces").error.iloc[0] == ""
    assert (tmp_path / "out" / "corrected" / "a.jpg").exists()


@pytest.mark.slow
def test_memory_is_flat(tmp_path, photo, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)  # so that the peak is one photograph's

    def peak(count):
        photos = dict.fromkeys((f"{number}.jpg" for number in range(count)), file)
        tracemalloc.start()
        review_photos(photos, Run("10", tmp_path / str(count)))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    file = save(tmp_path / "a.jpg", photo / 255)
    peak(2)
    few = peak(12)
    # Keeping only each face's card would exceed this.
    assert peak(60) - few < 48 * 20_000
