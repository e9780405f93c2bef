"""Every notebook in a plain JupyterLab. FACEILLUM_SCREENSHOTS may name a folder for pictures."""

import contextlib
import functools
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import numpy as np
import pytest
from PIL import Image

from faceillum.lab.series import copy, notebooks, select

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH"),
]
SESSION = "jupyterapp?.shell.currentWidget?.sessionContext"
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    home, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    copy(home / "notebooks")
    settings = home / "config" / "lab" / "user-settings" / "@jupyterlab"
    for name, values in {
        "notebook-extension/tracker": {"windowingMode": "none"},
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    }.items():
        (settings / name).parent.mkdir(parents=True)
        (settings / f"{name}.jupyterlab-settings").write_text(json.dumps(values))
    environment = {name: value for name, value in os.environ.items() if name != "TQDM_DISABLE"}
    environment |= {
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_RUNTIME_DIR": str(home),
        "JUPYTER_TOKEN": token,
    }
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--expose-app-in-browser",
        "--LabApp.extension_manager=readonly",
    ]
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options], cwd=home / "notebooks", env=environment
    )
    try:
        while not (found := [file for file in home.glob("jpserver-*.json") if file.stat().st_size]):
            assert server.poll() is None
            time.sleep(0.2)
        url = json.loads(found[0].read_text())["url"]
        yield f"{url}doc/workspaces/{{0}}/tree/{{0}}.ipynb?token={token}", home / "notebooks"
    finally:
        server.terminate()
        server.wait()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield chromium.new_context(viewport={"width": 1200, "height": 700})  # one cache for all


class Tab:
    """One notebook in the browser."""

    def __init__(self, browser, lab, name):
        self.page = browser.new_page()
        self.page.set_default_timeout(60_000)
        self.name, self.file = name, lab[1] / f"{name}.ipynb"
        self.page.goto(lab[0].format(name))
        self.wait_until_idle()

    def wait_until_idle(self):
        self.page.wait_for_function(f"window.{SESSION}?.session?.kernel?.status == 'idle'")

    def command(self, name):
        self.page.evaluate(f"jupyterapp.commands.execute('{name}').then(() => null)")

    def pictures(self):
        return self.page.locator("img.widget-image")

    def changes_a_picture(self, action):
        before = self.pictures().evaluate_all("images => images.map(image => image.src)")
        action()
        self.page.wait_for_function(
            "old => [...document.querySelectorAll('img.widget-image')]"
            ".some(image => !old.includes(image.src) && image.naturalWidth)",
            arg=before,
        )
        self.wait_until_idle()

    def drag_lamp(self, pad):
        pad.scroll_into_view_if_needed()
        box = pad.bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + box["width"] * 0.75, box["y"] + box["height"] / 4, steps=8)
        self.page.mouse.up()

    def save_and_reload(self):
        self.command("docmanager:save")
        self.page.reload()

    def assert_no_trouble(self):
        red_boxes = self.page.locator(
            "[data-mime-type='application/vnd.jupyter.stderr'], mjx-merror"
        )
        assert not red_boxes.all_inner_texts()
        assert not self.page.locator(".widget-html [style*='jp-error']").all_inner_texts()
        self.page.wait_for_function("!document.body.innerText.includes('Loading widget')")
        assert "model not found" not in self.page.inner_text("body")

    def screenshot(self):
        if folder := os.environ.get("FACEILLUM_SCREENSHOTS"):
            height = self.page.locator(".jp-Notebook .jp-WindowedPanel-inner").bounding_box()[
                "height"
            ]
            self.page.set_viewport_size({"width": 1200, "height": int(height) + 200})
            self.page.locator(".jp-Cell").first.scroll_into_view_if_needed()
            self.page.wait_for_timeout(1000)
            self.page.screenshot(path=Path(folder, f"{self.name}.png"))

    def close(self):
        self.page.evaluate(f"{SESSION}.shutdown()")
        self.page.close()


@pytest.mark.parametrize("name", [notebook.stem for notebook in notebooks()])
def test_run_all_move_every_control_save_and_reload(browser, lab, name):
    with contextlib.closing(Tab(browser, lab, name)) as tab:
        tab.assert_no_trouble()
        tab.command("notebook:run-all-cells")
        tab.pictures().first.wait_for()
        sliders = tab.page.locator(".noUi-handle").all()
        assert sliders
        for slider in sliders:
            at_end = slider.get_attribute("aria-valuenow") == slider.get_attribute("aria-valuemax")
            key = "ArrowLeft" if at_end else "ArrowRight"
            tab.changes_a_picture(lambda one=slider, key=key: [one.press(key) for _ in range(3)])
        for pad in tab.page.locator(".faceillum-pad").all():
            tab.changes_a_picture(functools.partial(tab.drag_lamp, pad))
        for checkbox in tab.page.locator(".widget-checkbox input").all():
            tab.changes_a_picture(checkbox.click)
        tab.assert_no_trouble()
        count = tab.pictures().count()
        tab.save_and_reload()
        tab.pictures().nth(count - 1).wait_for()
        tab.assert_no_trouble()
        tab.screenshot()


def test_the_workbench_with_a_phones_photograph(browser, lab, photo, tmp_path):
    from playwright.sync_api import expect

    large = np.asarray(Image.fromarray(photo).resize((5440, 4800)), np.int16)
    large += np.random.default_rng(0).integers(-14, 15, large.shape, np.int16)
    grainy = Image.fromarray(large.clip(0, 255).astype(np.uint8))
    grainy.save(phone := tmp_path / "phone.jpg", quality=100, subsampling=0)
    assert phone.stat().st_size > 50_000_000
    (broken := tmp_path / f"{'a long name ' * 15}.jpg").write_text("not a photograph")
    shutil.copy(select(["10"])[0], lab[1] / "bench.ipynb")

    with contextlib.closing(Tab(browser, lab, "bench")) as tab:
        page = tab.page
        tab.command("notebook:run-all-cells")
        cards = page.locator(".widget-html img")

        def upload(file):
            with page.expect_file_chooser() as chooser:
                page.get_by_role("button", name="Upload photographs").click()
            chooser.value.set_files(file)

        upload(broken)
        message = page.locator(".widget-html [style*='jp-error']")
        expect(message).to_have_text(f"{broken.name} is empty, damaged or not an image")
        assert message.evaluate("text => text.scrollWidth <= text.closest('.jp-Cell').clientWidth")
        expect(cards).to_have_count(0)

        upload(phone)
        expect(cards).to_have_attribute("alt", re.compile("phone.jpg, face 1 Pose"), timeout=60_000)
        corrected = cards.get_attribute("src")
        tab.changes_a_picture(lambda: tab.drag_lamp(page.locator(".faceillum-pad")))
        expect(cards).not_to_have_attribute("src", corrected)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download at full size").click()
        assert download.value.suggested_filename == "phone_az-60_el+40.jpg"
        assert Image.open(download.value.path()).size == grainy.size
        tab.screenshot()

        shown, record = cards.get_attribute("src"), page.locator(".faceillum-record img")
        expect(record).to_be_hidden()
        tab.command("docmanager:save")
    assert shown in nbformat.writes(nbformat.read(tab.file, 4))
    with contextlib.closing(Tab(browser, lab, "bench")) as tab:  # with a new kernel
        expect(tab.page.locator(".faceillum-record img")).to_be_visible()
        expect(tab.page.locator(".faceillum-record img")).to_have_attribute("src", shown)
        tab.name = "reopened"
        tab.screenshot()
