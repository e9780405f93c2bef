"""Which photographs are compared with which: everyone with everyone, or a list of pairs."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..core.arrays import as_people

Pairs = str | os.PathLike | Iterable[Sequence[Any]]


class Comparisons(NamedTuple):
    """The enrolled photographs with which one relit photograph is compared."""

    genuine: np.ndarray
    impostors: np.ndarray


class Trials:
    """`person` numbers each photograph's person. `named` says whether that is known for certain."""

    def __init__(self, names: Sequence[str], people: ArrayLike | None, pairs: Pairs | None) -> None:
        if isinstance(pairs, str | os.PathLike):
            pairs = read_pairs(pairs, names)
            if people is None:
                people = [re.sub(r"_\d+$", "", PurePath(name).stem) for name in names]
        rows = None if pairs is None else _checked(pairs, len(names))
        self.named = people is not None
        self.listed: dict[int, list[tuple[int, int]]] = defaultdict(list)  # by the second of each
        if people is not None:
            self.person = np.unique(as_people(people, len(names)), return_inverse=True)[1]
        if rows is not None:
            for first, second, same in rows:
                self.listed[second].append((first, same))
            if people is None:
                links = rows[rows[:, 2] == 1, :2].T
                graph = coo_array((np.ones(links.shape[1]), links), shape=(len(names),) * 2)
                self.person = connected_components(graph, directed=False)[1]
        # Where most photographs are their person's only one, each has to be matched with itself.
        alone = np.bincount(self.person)[self.person] == 1
        self.with_itself = bool(rows is None and alone.mean() > 0.5)

    def of(self, index: int) -> Comparisons:
        if not self.listed:
            return self.everyone(index)
        others, same = np.array(self.listed.get(index, []), int).reshape(-1, 2).T
        return Comparisons(others[same == 1], others[same == 0])

    def everyone(self, index: int) -> Comparisons:
        same = self.person == self.person[index]
        impostors = np.flatnonzero(~same)
        same[index] = self.with_itself
        return Comparisons(np.flatnonzero(same), impostors)


def _checked(pairs: Iterable[Sequence[Any]], count: int) -> np.ndarray:
    rows = [tuple(row) for row in pairs]
    for row in rows:
        within = all(isinstance(one, int | np.integer) and 0 <= one < count for one in row[:2])
        if len(row) != 3 or not within or row[2] not in (0, 1):
            raise ValueError(
                f"a pair is (first, second, same): two positions among the {count} photographs, "
                f"and True or False; not {row}"
            )
    if not rows:
        raise ValueError("there are no pairs")
    return np.array(rows, int)


def read_pairs(path: str | os.PathLike, names: Sequence[str]) -> list[tuple[int, int, bool]]:
    """LFW's pairs.txt: lines of "Ann 1 2" or "Ann 1 Bob 3", for files such as Ann_0001.jpg."""
    file, rows = Path(path).expanduser(), []
    places = defaultdict(list)
    for index, name in enumerate(names):
        places[PurePath(name).stem].append(index)

    def find(person: str, number: str) -> int:
        found = places[stem := f"{person}_{int(number):04}"]
        if len(found) != 1:
            raise ValueError(f"{file.name} lists {stem}, and {len(found)} photographs are so named")
        return found[0]

    for number, line in enumerate(file.read_text("utf-8-sig").splitlines(), 1):
        fields = line.replace(",", " ").split()
        if len(fields) == 3:
            fields.insert(2, fields[0])
        if len(fields) == 4 and fields[1].isdecimal() and fields[3].isdecimal():
            rows.append((find(*fields[:2]), find(*fields[2:]), fields[0] == fields[2]))
        elif fields and number > 1:  # the first line may be a heading, or count the pairs
            raise ValueError(f"line {number} of {file.name} is not like 'Ann 1 2' or 'Ann 1 Bob 3'")
    return rows
