"""The notebooks send readers to the manual and the benchmarks by links, which work in a copy."""

import re
from pathlib import Path

import nbformat
import pytest

from faceillum.lab.series import copy

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted([*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/[bst]*/*.ipynb")])
LINK = re.compile(r"\[[^\]]*\]\(([^)\s]+)\)")
CODE_BLOCK = re.compile(r"```.*?```", re.DOTALL)


def prose(file):
    if file.suffix == ".md":
        return CODE_BLOCK.sub("", file.read_text("utf-8"))
    cells = nbformat.read(file, 4).cells
    return CODE_BLOCK.sub("", "\n".join(one.source for one in cells if one.cell_type == "markdown"))


def anchors(file):
    headings = re.findall(r"^#+ (.*)", prose(file), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(folder, files=None):
    """Those that lead nowhere, or out of the folder, where JupyterLab cannot follow."""
    broken = []
    for file in files or [*folder.rglob("*.ipynb"), *folder.rglob("*.md")]:
        for link in LINK.findall(prose(file)):
            path, _, anchor = link.partition("#")
            target = (file.parent / path).resolve() if path else file
            works = target.is_file() and target.is_relative_to(folder.resolve())
            if works and anchor and target.suffix == ".md":
                works = anchor in anchors(target)
            if not works and "://" not in link:
                broken.append(f"{file.name}: {link}")
    return broken


def test_links_work_in_the_checkout():
    assert not broken_links(ROOT, [*NOTEBOOKS, *ROOT.glob("docs/*.md"), *ROOT.glob("*.md")])


def test_a_copy_holds_every_notebook_and_module_and_its_links_work(tmp_path):
    copy(tmp_path)
    wanted = [*NOTEBOOKS, *ROOT.glob("notebooks/[bst]*/*.py")]
    assert all((tmp_path / file.relative_to(ROOT / "notebooks")).is_file() for file in wanted)
    assert not broken_links(tmp_path)


def test_copying_again_keeps_edits_and_says_so_of_those_alone(tmp_path, capsys):
    copy(tmp_path)
    (edited := tmp_path / "docs" / "api.md").write_text("my notes")
    copy(tmp_path)
    assert edited.read_text() == "my notes"
    assert re.findall(r".*kept.*", capsys.readouterr().out) == [f"{edited}: kept your version"]


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda file: file.stem)
def test_every_mention_of_a_page_or_a_benchmark_is_a_link(notebook):
    mention = r"\S*\.(?:md|ipynb)\b|benchmarks/\w+|`\w+` benchmark"
    assert not re.findall(mention, LINK.sub("", prose(notebook)))
