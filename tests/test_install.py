import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]


def call(*command, **options):
    subprocess.run([str(part) for part in command], check=True, **options)


def use(environment, folder):
    folder.mkdir()
    call(environment / "bin" / "faceillum", "copy", "mine", cwd=folder)
    call(environment / "bin" / "faceillum", "run", "01", "08", cwd=folder)
    assert (
        len(list(folder.glob("mine/*.ipynb"))) == 8
        and (folder / "results" / "tables" / "08_comparison.csv").exists()
    )


def test_a_wheel_and_a_git_install_work_outside_the_checkout(tmp_path):
    environment = tmp_path / "environment"
    call(sys.executable, "-m", "venv", environment)
    pip = [environment / "bin" / "python", "-m", "pip", "--quiet"]
    call(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    call(*pip, "install", *tmp_path.glob("*.whl"))
    use(environment, tmp_path / "wheel")
    call(*pip, "uninstall", "--yes", "faceillum")
    call(*pip, "install", f"git+{ROOT.as_uri()}")
    use(environment, tmp_path / "git")


def test_compiled_code_is_cached_when_the_package_cannot_be_written(tmp_path):
    package = shutil.copytree(
        ROOT / "faceillum", tmp_path / "faceillum", ignore=shutil.ignore_patterns("__pycache__")
    )
    (package / "__pycache__").touch()  # blocks writing there, even for root
    code = (
        "from faceillum import head, rendering; rendering.render(head.head(), [0, 0, 1]);"
        "print(rendering.__file__, len(rendering._sweep.stats.cache_hits))"
    )
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path)}
    runs = [
        subprocess.check_output(
            [sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True
        )
        for _ in "12"
    ]
    assert [run.strip() for run in runs] == [
        f"{package / 'rendering.py'} {hits}" for hits in (0, 1)
    ]


@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
def test_the_conda_environment(tmp_path):
    environment = tmp_path / "environment"
    call(
        "micromamba",
        "create",
        "--yes",
        "--quiet",
        "--prefix",
        environment,
        "--file",
        ROOT / "environment.yml",
    )
    call(
        environment / "bin" / "python",
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "--editable",
        ROOT,
    )
    call(
        "micromamba",
        "run",
        "--prefix",
        environment,
        "make",
        "test",
        f"VENV={environment}",
        cwd=ROOT,
    )
    use(environment, tmp_path / "conda")
