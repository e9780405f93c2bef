"""The notebooks as a user meets them, in JupyterLab."""

import functools
import re
import shutil

import nbformat
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import faceillum as fi
from faceillum.core import hemisphere
from faceillum.core.colour import to_srgb
from faceillum.data import portrait
from faceillum.lab.records import ADVICE
from faceillum.lab.runner import main
from faceillum.lab.series import notebooks

from ..conftest import save
from .jupyterlab import Bench, Tab, browser, lab, type_parameters  # noqa: F401  (two are fixtures)

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
MUST_SAY = {
    "01": ["Nearest photograph: 60°, 20°"],  # where the sliders say 55 and 15
    "04": [
        "Nearest photograph: 60°, 20°",
        "These 5 lights miss",
        "Free to stand anywhere in front, they would miss",
        r"position 6 \(lamp F.*repeats",
        r"table is in \S*results.tables",
    ],
    "05": ["Nearest photograph: 25°, 0°", "2 of 4 photographs failed"],
    "11": [r"Look at: \S+_040.png \(too dark\)", r"^\S+_040.png$"],  # the verdict, and its row
}


@pytest.fixture
def open_tab(browser, lab):  # noqa: F811
    return functools.partial(Tab, browser, lab)


@pytest.fixture
def folder(lab):  # noqa: F811
    return lab[1]


def sources(images):
    return images.evaluate_all("images => images.map(image => image.src)")


def assert_only_records_show(tab, count):
    tab.assert_no_trouble()
    expect(tab.records.filter(visible=True, has_text=ADVICE)).to_have_count(count)
    expect(tab.controls.filter(visible=True)).to_have_count(0)


def move_every_control(tab, controls):
    """Each must change a picture, and then the record."""
    for pad in controls.locator(".faceillum-pad").all():
        tab.changes_a_picture(functools.partial(tab.drag_lamp, pad))
    for slider in controls.locator(".noUi-handle").all():
        at_end = slider.get_attribute("aria-valuenow") == slider.get_attribute("aria-valuemax")
        tab.changes_a_picture(functools.partial(slider.press, "PageDown" if at_end else "End"))
    for checkbox in controls.locator(".widget-checkbox:has-text('cast shadows') input").all():
        tab.changes_a_picture(checkbox.click)


@pytest.fixture(scope="module")
def dome(tmp_path_factory, surface):
    """A capture with more photographs than pandas shows, long names, and one failed flash."""
    folder, lights = tmp_path_factory.mktemp("dome"), hemisphere(144)
    lights = lights[lights[:, 2] > 0.5]
    images = fi.render(surface.resized((96, 84)), lights)
    images[40] *= 0.05
    names = [
        f"2024-05-17_north_room_second_sitting_{number:03}.png" for number in range(len(lights))
    ]
    for name, image in zip(names, to_srgb(images)):
        save(folder / name, image)
    table = pd.DataFrame(lights, columns=["x", "y", "z"]).assign(file=names)
    table.to_csv(folder / "lights.csv", index=False)
    return folder


@pytest.fixture
def own_files(album, dome, tmp_path):
    """Parameters for some notebooks, by number, as a user would type them."""
    rows = ["A,0,0", "B,60,0", "C,-60,0", "D,0,50", "E,0,-40", "F,0,0"]
    (rig := tmp_path / "rig.csv").write_text("\n".join(["lamp,azimuth,elevation", *rows]))
    return {
        "04": f"rig, n = {str(rig)!r}, 5",
        "05": f"photos, gallery = {str(album)!r}, {str(album / 'été 2024')!r}",
        "11": f"capture, encoding = {str(dome)!r}, 'srgb'",
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", [notebook.stem for notebook in notebooks()])
def test_run_all_move_every_control_save_and_reopen(open_tab, folder, own_files, name):
    type_parameters(folder / f"{name}.ipynb", own_files.get(name[:2], ""))
    with open_tab(name) as tab:
        tab.assert_no_trouble()
        tab.run_all()
        for number, pattern in enumerate(MUST_SAY.get(name[:2], [])):
            said = tab.page.locator(".jp-OutputArea").get_by_text(re.compile(pattern)).first
            expect(said).to_be_visible()
            tab.screenshot(f"says_{number}", said)
        count = len(re.findall(r"(?:explore|drag_lamp|Workbench)\(", tab.file.read_text("utf-8")))
        expect(tab.controls).to_have_count(count)
        expect(tab.records).to_have_count(count)
        expect(tab.records.filter(visible=True)).to_have_count(0)
        for number, (controls, record) in enumerate(zip(tab.controls.all(), tab.records.all())):
            first = record.text_content()
            move_every_control(tab, controls)
            expect(record).not_to_have_text(first)
            tab.screenshot(f"live_{number}", controls)
        tab.assert_no_trouble()
        tab.screenshot("whole", tab.page.locator(".jp-Notebook .jp-WindowedPanel-viewport"))
        tab.save()
    with open_tab(name) as tab:  # with a new kernel
        assert_only_records_show(tab, count)
        for number, record in enumerate(tab.records.all()):
            expect(record.locator("img").first).to_be_visible()
            tab.screenshot(f"reopened_{number}", record)


def write_notebook(file, *sources):
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), file)


@pytest.mark.slow
def test_a_slider_moves_its_lamp_its_own_way_and_the_record_outlives_a_reload(open_tab, folder):
    write_notebook(
        folder / "lamp.ipynb",
        "import numpy as np\nfrom faceillum.lab import drag_lamp\n"
        "(box := drag_lamp(lambda light: {'x': np.full((9, 9, 3), light**2)}, (0, 0)))",
        # As in a committed notebook, which has the record without its controls.
        "print('Printed'); display({'text/html': box.record}, raw=True)",
    )
    with open_tab("lamp") as tab:
        tab.run_all()
        tab.save()
        tab.reload()
        handle, lamp = tab.page.locator(".noUi-handle").first, tab.page.locator(".faceillum-lamp")
        expect(lamp).to_be_visible()
        before = handle.bounding_box()["x"], lamp.bounding_box()["x"]
        tab.changes_a_picture(lambda: handle.press("End"))
        expect(tab.records.first).to_contain_text("azimuth: -120")
        assert handle.bounding_box()["x"] > before[0] and lamp.bounding_box()["x"] > before[1]
        tab.save()
        assert "azimuth: -120" in tab.file.read_text()
        tab.command("kernelmenu:shutdown")
        assert_only_records_show(tab, 2)
        expect(tab.page.locator(".jp-OutputArea").get_by_text("Printed")).to_be_visible()


@pytest.fixture
def open_bench(browser, lab):  # noqa: F811
    return functools.partial(Bench, browser, lab)


@pytest.mark.ci
def test_upload_relight_download_and_a_folder(open_bench, album, folder):
    with open_bench("short") as tab:
        tab.upload(album / "été 2024" / "Zoë.JPG")
        tab.shows("Zoë.JPG, face 1")
        tab.pad.click()  # which is no drag
        tab.wait_until_idle()
        expect(tab.page.locator(".faceillum-lamp")).to_be_hidden()
        tab.drag_lamp(tab.pad)
        tab.shows("relit from the upper right (-60°, 40°)")
        (azimuth := tab.controls.get_by_role("spinbutton")).fill("35")
        azimuth.press("Enter")
        tab.shows("relit from the upper left (35°, 40°)")
        with tab.page.expect_download() as download:
            tab.button("Download at full size").click()
        assert download.value.suggested_filename == "Zoë_az+35_el+40.JPG"
        tab.enter("folder", album)
        tab.shows("Finished.")
        tab.assert_no_trouble()
        tab.screenshot("finished", tab.controls)
    copy = folder / "results" / "relit" / "az+35_el+40" / "été 2024" / "Zoë.JPG"
    assert copy.exists()


@pytest.mark.slow
def test_a_phones_photograph_of_two_people(open_bench, photo, tmp_path):
    other = np.rint(255 * portrait(2, 20, fi.direction(50, 10))).astype(np.uint8)
    pair = np.hstack([photo, Image.fromarray(other).resize((260, 300))])
    large = np.asarray(Image.fromarray(pair).resize((7200, 3600)), np.int16)
    large += np.random.default_rng(0).integers(-14, 15, large.shape, np.int16)
    grainy = Image.fromarray(large.clip(0, 255).astype(np.uint8))
    grainy.save(phone := tmp_path / "phone.jpg", quality=100, subsampling=0)
    assert phone.stat().st_size > 50_000_000
    (broken := tmp_path / f"{'a long name ' * 15}.jpg").write_text("not a photograph")

    with open_bench("phone") as tab:
        expect(tab.button("Upload photographs")).to_be_in_viewport(ratio=1)
        tab.screenshot("after_run_all")
        tab.upload(broken)
        expect(tab.error).to_have_text(f"{broken.name} is empty, damaged or not an image")
        assert tab.error.evaluate(
            "text => text.scrollWidth <= text.closest('.jp-Cell').clientWidth"
        )
        expect(tab.cards).to_have_count(0)

        (cropped := tab.controls.get_by_label("already cropped", exact=True)).check()
        tab.upload(phone)
        tab.shows("phone.jpg, 7200 × 3600 pixels: 2 faces")
        expect(cropped).not_to_be_checked()
        expect(tab.cards).to_have_count(2)
        tab.shows(re.compile(r"The light is from the (upper )?left: azimuth \d+°"))
        assert tab.pad.bounding_box()["width"] > 400
        assert tab.cards.first.get_by_alt_text("after").bounding_box()["width"] > 300
        expect(tab.page.locator(".faceillum-lamp")).to_be_hidden()
        tab.screenshot("corrected", tab.controls)

        downloads = []
        tab.page.on("download", lambda download: downloads.append(download))
        tab.button("Download at full size").click()
        tab.drag_lamp(tab.pad)
        tab.shows("relit from the upper right (-60°, 40°)")
        expect(tab.page.locator(".faceillum-lamp")).to_be_visible()
        tab.button("Download at full size").dblclick()
        while len(downloads) < 3:
            tab.page.wait_for_event("download")
        names = [download.suggested_filename for download in downloads]
        assert names == ["phone_corrected.jpg", "phone_az-60_el+40.jpg", "phone_az-60_el+40.jpg"]
        assert Image.open(downloads[1].path()).size == grainy.size
        tab.screenshot("relit", tab.controls)


@pytest.mark.slow
def test_the_saved_face_is_the_one_on_the_screen(open_bench, open_tab, album, tmp_path):
    def on_show(tab, name):
        tab.shows(f"{name}, ")
        expect(tab.records).to_contain_text(f"{name}, face 1")
        return sources(tab.controls.locator("img[src^='data:']"))

    with open_bench("two_people") as tab:
        tab.upload(album / "=1+1.png")
        first = on_show(tab, "=1+1.png")
        tab.save()
        tab.reload()
        tab.upload(album / "été 2024" / "Zoë.JPG")
        second = on_show(tab, "Zoë.JPG")
        tab.save()
        saved = tab.file.read_text("utf-8")
        assert all(one in saved for one in second) and not any(one in saved for one in first)

    with open_tab("two_people") as tab:
        assert_only_records_show(tab, 1)
        assert set(second) < set(sources(tab.records.locator("img")))
        tab.screenshot("reopened", tab.records)
        tab.run_all()  # as it advises
        expect(tab.page.get_by_role("button", name="Upload photographs")).to_be_in_viewport()
        tab.assert_no_trouble()
        tab.save()
        assert not any(one in tab.file.read_text("utf-8") for one in second)


@pytest.mark.slow
def test_a_notebook_that_the_command_wrote(open_tab, folder, album, tmp_path):
    main(["run", "10", "--photos", str(album / "=1+1.png"), "--out", str(tmp_path)])
    shutil.copy(tmp_path / "10_your_photographs.ipynb", folder / "written.ipynb")
    with open_tab("written") as tab:
        assert_only_records_show(tab, 1)
        expect(tab.page.locator(".jp-RenderedImage img")).to_be_visible()
        tab.page.evaluate("void jupyterapp.commands.execute('notebook:trust')")
        tab.page.get_by_role("button", name="Confirm Trusting this notebook").click()
        expect(tab.page.locator(".faceillum-record style")).to_have_count(1)
        assert_only_records_show(tab, 1)
        tab.run_all()
        expect(tab.controls.get_by_text("=1+1.png, face 1")).to_be_visible()
        tab.save()
        assert "widgets" not in nbformat.read(tab.file, 4).metadata  # the command's own pictures


@pytest.mark.slow
def test_a_mistyped_parameter_is_one_line(open_bench):
    with open_bench("mistyped", "strength = 10") as tab:
        error = tab.page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
        expect(error).to_have_text("ValueError: strength takes a number from 0 to 1, not '10'")
        tab.screenshot("error", error)


# Holds a batch after its first photograph until a file appears, however fast the machine is.
GATE = """
import os, time
from faceillum.photos.batches import Job
def held(job, name, *others, work=Job.__call__):
    while name != "00.png" and not os.path.exists({!r}):
        time.sleep(0.05)
    return work(job, name, *others)
Job.__call__ = held
"""


@pytest.mark.slow
def test_the_folder_box_runs_stops_and_goes_on(open_bench, folder, tmp_path):
    for number in range(count := 6):
        save(tmp_path / "photos" / f"{number:02}.png", portrait(2, number, fi.direction(50, 10)))
    for person in (2, 3):
        save(tmp_path / "known" / f"person{person}.png", portrait(person))
    reference = save(tmp_path / "studio.png", portrait(4, 0, fi.direction(-50, 20)))

    with open_bench("folder", GATE.format(str(gate := tmp_path / "gate"))) as tab:
        tab.enter("folder", tmp_path / "typo")
        expect(tab.error).to_contain_text("no such file or folder")
        tab.changes_a_picture(lambda: tab.enter("reference", reference))
        tab.controls.get_by_label("gallery", exact=True).fill(str(tmp_path / "known"))
        tab.enter("folder", tmp_path / "photos")
        tab.shows(f"1 of {count} photographs")
        tab.screenshot("running")
        tab.button("Stop").click()
        expect(tab.button("Stop")).to_be_disabled()
        gate.touch()
        tab.shows(f"Stopped after 2 of {count}")
        tab.shows("Best match: person2")
        tab.run_all()
        expect(tab.controls.get_by_label("folder", exact=True)).to_have_value(
            str(tmp_path / "photos")
        )
        tab.screenshot("stopped", tab.controls)
        tab.button("Go on").click()
        tab.shows(f"Kept 2 of {count}")
        tab.shows("Finished.")
        tab.assert_no_trouble()
        tab.screenshot("finished", tab.controls)
    table = pd.read_csv(folder / "results" / "tables" / "10_faces.csv")
    assert list(table["person"]) == ["person2"] * count
    assert len(copies := list(folder.glob("results/relit/*/*.png"))) == count
    assert fi.angles(fi.estimate_light(fi.read_image(copies[0], color=True)))[0] < -15
