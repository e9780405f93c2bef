"""Each way to install runs the notebooks, from an empty folder and with an empty cache."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from faceillum.lab.series import notebooks, select

from .test_links import broken_links

ROOT = Path(__file__).parents[1]
TESTED = ["--no-compile", "--prefer-binary", "--constraint", ROOT / "constraints.txt"]
LEAN_ON_VERSIONS = ["data/test_images", "photos/test_copies", "portraits/test_models"]


def call(*command, **options):
    subprocess.run([str(part) for part in command], check=True, **options)


def pip(environment, *arguments):
    call(environment / "bin" / "python", "-m", "pip", "--quiet", *arguments)


def isolated(folder):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables["FACEILLUM_MODELS"] = str(folder / "models")
    variables["NUMBA_CACHE_DIR"] = str(folder / "compiled")
    return variables


def use(environment, folder, *numbers):
    folder.mkdir()
    for arguments in (["copy", "mine"], ["run", *numbers]):
        call(environment / "bin" / "faceillum", *arguments, cwd=folder, env=isolated(folder))
    for made, wanted in {"mine": notebooks(), "results": select(list(numbers))}.items():
        found = sorted(file.name for file in (folder / made).glob("[0-9]*.ipynb"))
        assert found == [file.name for file in wanted]
    assert not broken_links(folder / "mine") and (folder / "mine/benchmarks/tracing.py").exists()
    assert len(list(folder.glob("models/*.tflite"))) == 4


def new_environment(folder):
    call(sys.executable, "-m", "venv", folder / "environment")
    return folder / "environment"


@pytest.mark.ci
def test_a_wheel(tmp_path):
    environment = new_environment(tmp_path)
    pip(environment, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.stat().st_size < 8_000_000
    pip(environment, "install", *TESTED, wheel)
    use(environment, tmp_path / "wheel", "09")  # which needs the most of the shipped files


@pytest.mark.slow
def test_a_git_install(tmp_path):
    environment = new_environment(tmp_path)
    pip(environment, "install", *TESTED, f"git+{ROOT.as_uri()}")
    use(environment, tmp_path / "git")


@pytest.mark.slow
@pytest.mark.skipif(sys.version_info >= (3, 12), reason="they have wheels for the lowest Python")
def test_the_lowest_versions_without_litert(tmp_path):
    """An Intel Mac has no LiteRT, and the lowest OpenCV."""
    environment, folder = new_environment(tmp_path), tmp_path / "lowest"
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert all(">=" in one or "<" in one for one in declared["dependencies"])
    lowest = [one.replace(">=", "==") for one in declared["dependencies"]]
    pip(environment, "install", "--no-compile", f"{ROOT}[test]", *lowest)
    files = [f"tests/{name}.py" for name in LEAN_ON_VERSIONS]
    tests = [
        environment / "bin" / "pytest",
        "-q",
        "-m",
        "not ci and not slow",
        "-p",
        "no:cacheprovider",
    ]
    call(*tests, *files, cwd=ROOT, env=isolated(tmp_path))
    pip(environment, "uninstall", "--yes", "ai-edge-litert")
    use(environment, folder)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
def test_the_conda_environment(tmp_path):
    environment = tmp_path / "environment"
    recipe = shutil.copy(ROOT / "environment.yml", tmp_path)  # pip's list is written beside it
    call("micromamba", "create", "--yes", "--quiet", "--prefix", environment, "--file", recipe)
    pip(environment, "install", "--no-deps", "--no-build-isolation", ROOT)
    use(environment, tmp_path / "conda")
