import os
import subprocess
import sys

LOOP = """
from faceillum.core.compiled import compiled

@compiled()
def double(x):
    return 2 * x

print(double(21), type(double._cache).__name__)
"""


def test_loops_run_with_nowhere_to_cache_them(tmp_path):
    """A file stands where each cache folder would be, which stops even the superuser."""
    (tmp_path / "loop.py").write_text(LOOP)
    (tmp_path / "__pycache__").touch()
    blocked = str(tmp_path / "__pycache__" / "below")
    places = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], blocked)
    command = [sys.executable, tmp_path / "loop.py"]
    printed = subprocess.check_output(command, env=os.environ | places, text=True)
    assert printed.split() == ["42", "NullCache"]
