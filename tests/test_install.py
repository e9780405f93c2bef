"""Each way to install runs all the notebooks, from an empty folder and with an empty cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from faceillum.lab.series import notebooks

from .test_links import broken_links

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]


def call(*command, **options):
    subprocess.run([str(part) for part in command], check=True, **options)


def pip(environment, *arguments):
    call(environment / "bin" / "python", "-m", "pip", "--quiet", *arguments)


def use(environment, folder):
    folder.mkdir()
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables["FACEILLUM_MODELS"] = str(folder / "models")
    variables["NUMBA_CACHE_DIR"] = str(folder / "compiled")
    for arguments in (["copy", "mine"], ["run"]):
        call(environment / "bin" / "faceillum", *arguments, cwd=folder, env=variables)
    for made in ("mine", "results"):
        found = sorted(file.name for file in (folder / made).glob("*.ipynb"))
        assert found == [file.name for file in notebooks()]
    assert not broken_links(folder / "mine") and (folder / "mine/benchmarks/tracing.py").exists()
    assert len(list(folder.glob("models/*.tflite"))) == 4


def test_a_wheel_and_a_git_install(tmp_path):
    environment = tmp_path / "environment"
    call(sys.executable, "-m", "venv", environment)
    pip(environment, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    pip(environment, "install", *tmp_path.glob("*.whl"))
    use(environment, tmp_path / "wheel")
    pip(environment, "uninstall", "--yes", "faceillum")
    pip(environment, "install", f"git+{ROOT.as_uri()}")
    use(environment, tmp_path / "git")


@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
def test_the_conda_environment(tmp_path):
    environment = tmp_path / "environment"
    recipe = shutil.copy(ROOT / "environment.yml", tmp_path)  # pip's list is written beside it
    call("micromamba", "create", "--yes", "--quiet", "--prefix", environment, "--file", recipe)
    pip(environment, "install", "--no-deps", "--no-build-isolation", ROOT)
    use(environment, tmp_path / "conda")
