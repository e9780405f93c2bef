"""Cells after a refusal, on a kernel that still holds the last run's variables."""

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from faceillum.lab.holding import NotRun

OPENING = "from faceillum.lab import Run\nrun = Run('04', out, n=n)"
LOADING = "with run.loading():\n    text = open(path).read()\n    count = len(text)"


@pytest.fixture
def cell(tmp_path):
    """Runs one cell, and gives its error."""
    config = Config(HistoryManager={"enabled": False})
    shell = InteractiveShell.instance(config=config, ipython_dir=str(tmp_path))
    shell.user_ns.update(out=str(tmp_path), path=str(tmp_path / "input.txt"))
    (tmp_path / "input.txt").write_text("abc")

    def run(source):
        result = shell.run_cell(source, store_history=True)
        return result.error_before_exec or result.error_in_exec

    assert [run(source) for source in ("import math\nn = 9", OPENING, LOADING)] == [None] * 3
    yield run
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()


def test_after_a_refused_parameter_no_cell_uses_the_last_run(cell):
    cell("n = 0")
    assert isinstance(cell(OPENING), ValueError)
    for later in (LOADING, "print(count)", "run.summary(n=n)", "print(never_set)"):
        (shown,) = cell(later)._render_traceback_()
        assert shown.startswith("Not run.") and "n takes a whole number" in shown
    assert cell("print([math.sqrt(k) for k in range(2)], path)") is None
    assert cell("try:\n    import absent\nexcept ImportError as why:\n    print(why)") is None
    for again in ("n = 5", OPENING, LOADING, "run.summary(count=count)"):
        assert cell(again) is None


def test_a_refused_input_can_be_mended_and_its_cell_run_again(cell, tmp_path):
    (tmp_path / "input.txt").unlink()
    assert isinstance(cell(LOADING), FileNotFoundError)
    assert isinstance(cell("run.summary(count=count)"), NotRun)
    assert not (tmp_path / "tables").exists()
    (tmp_path / "input.txt").write_text("abcd")
    assert cell(LOADING) is None and cell("assert count == 4") is None
