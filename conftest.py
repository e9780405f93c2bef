"""Teaches nbval to compare numbers as numbers, since another CPU changes their last digits.

By default whole numbers must be equal, and decimals within 0.5% or one unit of their last digit.
Cells tagged "approximate" depend on a search or a fit, and get 15% or three such units.
"""

import os
import re

import nbval.plugin

os.environ["TQDM_DISABLE"] = "1"
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?)")


def same_text(expected, actual, approximate):
    first, second = (NUMBER.split(text) for text in (expected, actual))
    if len(first) != len(second) or any(
        a.split() != b.split() for a, b in zip(first[::2], second[::2])
    ):
        return False
    for a, b in zip(first[1::2], second[1::2]):
        decimals = len(a.partition(".")[2])
        share, units = (0.15, 3) if approximate else (0.005, 1) if decimals else (0, 0)
        if abs(float(a) - float(b)) > max(share * abs(float(a)), 1.001 * units * 10.0**-decimals):
            return False
    return True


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


nbval.plugin.IPyNbCell.sanitize = sanitize
