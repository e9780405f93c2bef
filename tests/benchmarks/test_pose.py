"""Pose from a file beside MediaPipe's Face Mesh, which finds the landmarks alone."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import faceillum as fi
from faceillum.data import pointing04

from .conftest import compare

MEDIAPIPE = Path(os.environ.get("MEDIAPIPE_VENV", ".venv-mediapipe"))


@pytest.mark.usefixtures("one_core")
def test_pose(real_data):
    files = list(pointing04(real_data / "Pointing04").query("tilt == 0 and abs(yaw) <= 45").file)
    command = [MEDIAPIPE / "bin" / "python", Path(__file__).with_name("time_mediapipe.py")]
    peer, theirs = json.loads(subprocess.check_output([*command, *files]))

    def ours():
        return [fi.estimate_pose(fi.read_image(file, color=True)).yaw for file in files]

    correlation = np.corrcoef(ours(), theirs)[0, 1]
    assert correlation > 0.95
    agreement = f"correlation {correlation:.2f}"
    compare("estimate_pose from a file (MediaPipe)", ours, len(files), peer, agreement)
