"""The manual and the set-up files say what the code does."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import yaml
from packaging.requirements import Requirement

import faceillum as fi
from faceillum.lab.series import defaults, notebooks

from .conftest import save

ROOT = Path(__file__).parents[1]


def test_the_manual_lists_every_parameter():
    manual = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    assert not {
        name for notebook in notebooks() for name in defaults(notebook) if f"`{name}`" not in manual
    }


def test_the_readme_example(tmp_path, photo, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "portrait.jpg", photo / 255)
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1], {}
    )
    assert (
        fi.read_image("relit.png", color=True).shape == photo.shape
        and "azimuth" in capsys.readouterr().out
    )


def test_environment_yml_matches_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    environment = yaml.safe_load((ROOT / "environment.yml").read_text("utf-8"))
    everywhere = [one for one in project["dependencies"] if "== 'darwin'" not in one]
    wanted = [*everywhere, *project["optional-dependencies"]["test"], "hatchling"]
    wanted = "\n".join([f"python{project['requires-python']}", *wanted])
    wanted = wanted.replace("opencv-python-headless>=4.11.0.86", "py-opencv>=4.11")
    wanted = wanted.replace("matplotlib", "matplotlib-base")
    *from_conda, from_pip = environment["dependencies"]
    assert {*from_conda, *from_pip["pip"]} == set(wanted.splitlines())
    assert environment["channels"] == ["conda-forge", "nodefaults"]


def test_the_tested_versions_cover_every_dependency_and_name_no_index():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    text = (ROOT / "constraints.txt").read_text("utf-8")
    pins = [Requirement(line) for line in text.splitlines() if not line.startswith("#")]
    here = {pin.name: pin for pin in pins if pin.marker is None or pin.marker.evaluate()}
    for wanted in map(
        Requirement, [*project["dependencies"], *project["optional-dependencies"]["test"]]
    ):
        if wanted.marker is None or wanted.marker.evaluate():
            (pinned,) = here[wanted.name].specifier
            assert pinned.operator == "==" and pinned.version in wanted.specifier
    assert "://" not in text


def test_importing_loads_nothing_heavy():
    code = "import faceillum, sys; print({'numba', 'sklearn', 'cv2', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
