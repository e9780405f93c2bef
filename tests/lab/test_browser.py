"""Every notebook in real JupyterLab. Set FACEILLUM_SCREENSHOTS to a folder to keep pictures of them."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from faceillum.lab.runner import copy, notebooks

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH"),
]
QUIET = [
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
        yield f"{json.loads(found[0].read_text())['url']}doc/workspaces/{{0}}/tree/{{0}}.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait()


@pytest.mark.parametrize("name", [notebook.stem for notebook in notebooks()])
def test_notebook_runs_and_every_control_changes_its_picture(lab, name, album):
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1200, "height": 1400})
        page.set_default_timeout(300_000)
        page.goto(lab.format(name))
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
        )
        assert "model not found" not in page.inner_text("body")
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => null)")

        def pictures():
            return page.eval_on_selector_all(
                "img.widget-image", "images => images.map(image => image.src)"
            )

        def changes(action):
            before = pictures()
            action()
            page.wait_for_function(
                "old => [...document.querySelectorAll('img.widget-image')].some(image => !old.includes(image.src))",
                arg=before,
                timeout=20_000,
            )
            page.wait_for_timeout(500)

        expect(page.locator("img.widget-image").first).to_be_attached(timeout=30_000)
        sliders = page.locator(".noUi-handle").all()
        assert len(sliders) >= 2
        for slider in sliders:
            changes(
                lambda slider=slider: [
                    slider.press(key) for key in ["ArrowRight"] * 6 + ["ArrowLeft"] * 2
                ]
            )
        for checkbox in page.locator(".widget-checkbox input").all():
            changes(checkbox.click)
        if name >= "06":
            for file in (album / "wall.png", album / "été 2024" / "Zoë.JPG"):
                with page.expect_file_chooser() as chooser:
                    page.locator(".widget-upload").click()
                count = len(pictures())
                chooser.value.set_files(file)
                expect(page.locator(".widget-label", has_text=file.name)).to_be_attached(
                    timeout=20_000
                )
            assert len(pictures()) > count

        assert not page.locator(
            "[data-mime-type='application/vnd.jupyter.stderr'], mjx-merror"
        ).all_inner_texts()
        assert not any(
            trouble in page.inner_text("body") for trouble in ("model not found", "Loading widget")
        )
        if folder := os.environ.get("FACEILLUM_SCREENSHOTS"):
            page.set_viewport_size({"width": 1200, "height": 14_000})
            page.locator(".jp-Cell").first.scroll_into_view_if_needed()
            page.wait_for_timeout(1500)
            page.screenshot(path=Path(folder, f"{name}.png"))
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
