"""Which photographs are compared with which, and how far apart they are.

A *probe* is a photograph that was relit, under each light in turn; light 0 is as photographed. It
is compared with *enrolled* photographs, as they were taken: with all, or with those of its pairs.
"""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..core.filters import unit_rows

Sides = list[np.ndarray]  # the positions of genuine partners, and of impostors


class Trials:
    """`person` numbers each photograph's person. `named` says whether that is known for certain."""

    def __init__(self, photos: pd.DataFrame, pairs: np.ndarray | None) -> None:
        """`photos` has the columns `enrolled` and `relit`, and may have `person`."""
        self.enrolled, self.relit = photos.enrolled.to_numpy(), photos.relit.to_numpy()
        self.named, people = "person" in photos, photos.get("person")
        self.listed: dict[int, list[tuple[int, int]]] = defaultdict(list)  # by the second of each
        for first, second, same in () if pairs is None else pairs:
            self.listed[second].append((first, same))
        if pairs is not None and not self.named:
            links = pairs[pairs[:, 2] == 1, :2].T
            graph = coo_array((np.ones(links.shape[1]), links), shape=(len(photos),) * 2)
            people = connected_components(graph, directed=False)[1]
        self.person = pd.factorize(people)[0]
        # Where most photographs are their person's only one, each has to be matched with itself.
        alone = np.bincount(self.person)[self.person] == 1
        self.with_itself = pairs is None and alone.mean() > 0.5
        compared = sum(len(self.of(probe)[1]) for probe in range(len(photos)))
        self.impostor_pairs = compared / (1 if self.listed else 2)  # in whichever order

    def wanted(self, probe: int, everyone: bool = False) -> Sides:
        """Its partners in the listed pairs, or else all the photographs."""
        if self.listed and not everyone:
            others, same = np.array(self.listed.get(probe, []), int).reshape(-1, 2).T
            return [others[same == 1], others[same == 0]]
        same = self.person == self.person[probe]
        impostors = np.flatnonzero(~same)
        same[probe] = self.with_itself
        return [np.flatnonzero(same), impostors]

    def of(self, probe: int, everyone: bool = False) -> Sides:
        """Those of the wanted comparisons that can be made."""
        return [one[self.enrolled[one] & self.relit[probe]] for one in self.wanted(probe, everyone)]


class Matcher:
    """Distances between embeddings, in the model's own `metric`."""

    def __init__(self, embeddings: np.ndarray, trials: Trials, metric: str) -> None:
        self.embeddings, self.trials, self.metric = embeddings, trials, metric
        self.gallery = self._prepared(embeddings[:, 0])
        self.squares = np.square(self.gallery).sum(1)

    def _prepared(self, vectors: np.ndarray) -> np.ndarray:
        exact = vectors.astype(float)
        return unit_rows(exact) if self.metric == "cosine" else exact

    def distances(self, probe: int, lights: slice = slice(None)) -> np.ndarray:
        """To every photograph, (lights, photographs). NaN where either has no vector."""
        vectors = self._prepared(self.embeddings[probe, lights])
        squares = np.square(vectors).sum(1)[:, None] + self.squares - 2 * vectors @ self.gallery.T
        # Between unit vectors, half the squared distance is one minus the cosine.
        return abs(squares) / 2 if self.metric == "cosine" else np.sqrt(abs(squares))

    def threshold_for(self, false_matches: float) -> float:
        """The highest that passes at most this share of the impostors, as photographed."""
        trials, nearest = self.trials, np.empty(0)
        probes = np.flatnonzero(trials.relit & trials.enrolled).tolist()
        allowed = int(false_matches * sum(len(trials.of(probe)[1]) for probe in probes) + 1e-9)
        for some in np.array_split(probes, 100):  # so that a hundredth of the pairs is held at once
            rows = [self.distances(probe, slice(1))[0, trials.of(probe)[1]] for probe in some]
            nearest = np.sort(np.concatenate([nearest, *rows]))[: allowed + 1]
        return float(nearest[-1] * (1 - 1e-9))  # just short of the first who must not pass
