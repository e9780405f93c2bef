"""Teaches nbval to compare numbers as numbers, since another CPU changes their last digits.

By default whole numbers must be equal, and decimals within one unit of their last digit. Cells
tagged "approximate" depend on a search or a fit. There a number may move by 2%, or else by two
units of its last decimal or one whole unit; but a count of zero stays zero.
"""

import os
import re
import tempfile
from decimal import Decimal

import nbval.plugin
import pytest

os.environ["TQDM_DISABLE"] = "1"
os.environ.pop("FACEILLUM_WEIGHTS", None)  # the tests are of the shipped network
NUMBER = re.compile(r"(?<![\w.])(-?\d+(?:\.\d+)?(?:e[+-]\d+)?)")  # not the 01 of yaleB01


def same_number(expected, actual, approximate):
    last_digit = Decimal(1).scaleb(expected.as_tuple().exponent)
    is_count = expected.as_tuple().exponent == 0
    if is_count and not (approximate and expected and actual):
        return expected == actual
    if not approximate:
        return abs(expected - actual) <= last_digit
    return abs(expected - actual) <= max(abs(expected) / 50, last_digit * (1 if is_count else 2))


def same_text(expected, actual, approximate):
    first, second = NUMBER.split(expected), NUMBER.split(actual)
    if [words.split() for words in first[::2]] != [words.split() for words in second[::2]]:
        return False
    pairs = zip(first[1::2], second[1::2])
    return all(same_number(Decimal(a), Decimal(b), approximate) for a, b in pairs)


class Text(str):
    approximate = False

    def __ne__(self, other):
        return not same_text(self, other, self.approximate)


def sanitize(cell, value):
    if not isinstance(value, str):
        return value
    text = Text(value)
    text.approximate = "approximate" in cell.cell.metadata.get("tags", [])
    return text


class Kernel(nbval.plugin.RunningKernel):
    """It starts in an empty folder, so that a test neither meets nor displaces anyone's results."""

    def __init__(self, name, cwd=None, **options):
        self.folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        super().__init__(name, cwd=self.folder.name, **options)


nbval.plugin.IPyNbCell.sanitize = sanitize
nbval.plugin.RunningKernel = Kernel


@pytest.fixture(autouse=True)
def doctests_write_elsewhere(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
