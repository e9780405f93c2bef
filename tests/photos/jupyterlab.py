"""A plain JupyterLab on loopback, driven in Chromium. FACEILLUM_SCREENSHOTS keeps pictures."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest

from faceillum.lab.series import copy, select

PATIENCE = 90_000  # milliseconds: every wait is for a condition, so only a failure takes this long
PANEL = "window.jupyterapp?.shell.currentWidget"
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The address of a notebook, with its name left open, and the folder of the notebooks."""
    home, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    copy(home / "notebooks")
    news = home / "config/lab/user-settings/@jupyterlab/apputils-extension"
    news.mkdir(parents=True)
    (news / "notification.jupyterlab-settings").write_text(
        json.dumps({"fetchNews": "false", "checkForUpdates": False})
    )
    environment = {name: value for name, value in os.environ.items() if name != "TQDM_DISABLE"}
    environment |= {
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),  # with the list of trusted notebooks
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
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield chromium.new_context(viewport={"width": 1300, "height": 700})  # one cache for all


def type_parameters(file, typed):
    """Add lines to the end of a notebook's parameters cell."""
    notebook = nbformat.read(file, 4)
    next(cell for cell in notebook.cells if cell.cell_type == "code").source += f"\n{typed}"
    nbformat.write(notebook, file)


class Tab:
    """One notebook in the browser. Leaving the `with` block shuts its kernel down."""

    def __init__(self, browser, lab, name):
        self.page = browser.new_page()
        self.page.set_default_timeout(PATIENCE)
        self.name, self.file = name, lab[1] / f"{name}.ipynb"
        self.pictures = self.page.locator("img.widget-image")
        self.controls = self.page.locator(".faceillum-controls")
        self.records = self.page.locator(".faceillum-record")
        self.page.goto(lab[0].format(name))
        self.wait_until_idle()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.screenshot("failed")
        self.page.evaluate(f"{PANEL}.sessionContext.shutdown()")
        self.page.close()

    def wait_until_idle(self):
        self.page.wait_for_function(f"{PANEL}?.sessionContext?.session?.kernel?.status == 'idle'")

    def command(self, name):
        self.page.evaluate(f"jupyterapp.commands.execute('{name}').then(() => null)")

    def run_all(self):
        self.command("notebook:run-all-cells")  # returns when the last cell has run, or one fails
        self.wait_for_widgets()

    def wait_for_widgets(self):
        """Until each has appeared or has failed to, whether in sight or not."""
        self.page.wait_for_function(
            f"{PANEL}.content.widgets.every(cell => !cell.isPlaceholder())"
            " && !document.body.textContent.includes('Loading widget')"
        )

    def changes_a_picture(self, action):
        before = self.pictures.evaluate_all("images => images.map(image => image.src)")
        action()
        self.page.wait_for_function(
            "old => [...document.querySelectorAll('img.widget-image')]"
            ".some(image => !old.includes(image.src) && image.naturalWidth)",
            arg=before,
        )
        self.wait_until_idle()

    def drag_lamp(self, pad, across=0.75, down=0.25):
        pad.evaluate("pad => pad.scrollIntoView({block: 'center'})")
        box = pad.bounding_box()
        pad.hover()
        self.page.mouse.down()
        place = box["x"] + box["width"] * across, box["y"] + box["height"] * down
        self.page.mouse.move(*place, steps=4)
        self.page.mouse.up()

    def save(self):
        self.page.evaluate(f"{PANEL}.context.save()")

    def reload(self):
        self.page.reload()
        self.wait_until_idle()
        self.wait_for_widgets()

    def assert_no_trouble(self):
        self.wait_for_widgets()
        red = "[data-mime-type='application/vnd.jupyter.stderr'], mjx-merror, [style*='jp-error']"
        assert not self.page.locator(f".jp-OutputArea :is({red})").all_text_contents()
        assert not self.page.get_by_text("Error displaying widget").filter(visible=True).count()

    def screenshot(self, suffix="", part=None):
        """Of what is in sight, or of the whole of one part."""
        if folder := os.environ.get("FACEILLUM_SCREENSHOTS"):
            path, size = Path(folder, f"{self.name}_{suffix}.png"), self.page.viewport_size
            if part:
                height = int(part.bounding_box()["height"]) + 300
                self.page.set_viewport_size(size | {"height": height})
                for _ in range(3):  # cells take their true heights as they come into sight
                    part.evaluate("part => part.scrollIntoView({block: 'center'})")
                    self.page.wait_for_timeout(300)
            self.page.screenshot(path=path)
            self.page.set_viewport_size(size)


class Bench(Tab):
    """Notebook 10, under another name, after Run All."""

    def __init__(self, browser, lab, name, typed=""):
        shutil.copy(select(["10"])[0], lab[1] / f"{name}.ipynb")
        type_parameters(lab[1] / f"{name}.ipynb", typed)
        super().__init__(browser, lab, name)
        self.run_all()
        self.pad = self.controls.locator(".faceillum-pad")
        self.cards = self.controls.locator(".faceillum-card")
        self.error = self.controls.locator("[style*='jp-error']")

    def button(self, name):
        return self.controls.get_by_role("button", name=name)

    def upload(self, file):
        with self.page.expect_file_chooser() as chooser:
            self.button("Upload photographs").click()
        chooser.value.set_files(file)

    def shows(self, text):
        self.controls.get_by_text(text).first.wait_for()

    def enter(self, box, text):
        field = self.controls.get_by_label(box, exact=True)
        field.fill(str(text))
        field.press("Enter")
