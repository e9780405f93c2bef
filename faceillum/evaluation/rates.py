"""Error rates of verification and identification, with intervals from resampling people.

Distances are counted in narrow bins, so memory does not grow with the number of pairs. A face that
the model loses is a false rejection and a miss at rank one, and is never counted as an impostor.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .models import Vectors
from .trials import Trials

FEWEST_PEOPLE = 5  # for an interval
RATES = ("false_rejections", "equal_error_rate", "rank_one")
_EDGES = np.geomspace(1e-3, 2.01, 2000)  # of the bins: each is 0.4% wider than the last
_GROUPS, _RESAMPLINGS = 40, 400  # more people than this are resampled in groups
_FEWEST_ERRORS = 3  # a rate of false matches is measured only where it allows this many


class Resampling:
    """The bootstrap over people. The first row of `weights` takes every group once."""

    def __init__(self, person: np.ndarray) -> None:
        """`person` numbers each photograph's person, and is -1 where it takes no part."""
        people = np.unique(person[person >= 0])
        self.people, count = len(people), max(min(len(people), _GROUPS), 1)
        self.group = np.searchsorted(people, person) % count
        draws = np.random.default_rng(0).multinomial(count, [1 / count] * count, _RESAMPLINGS)
        self.weights = np.vstack([np.ones(count), draws])

    def interval(self, values: np.ndarray) -> tuple[float, float, float]:
        """The value for everyone, and the middle 95% of the resampled ones."""
        resampled = values[1:][np.isfinite(values[1:])]
        if self.people < FEWEST_PEOPLE or not len(resampled):
            return values[0], np.nan, np.nan
        return values[0], *np.quantile(resampled, [0.025, 0.975])

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each resampling's mean of a value for each photograph, without the NaNs."""
        known, groups = np.isfinite(values), self.weights.shape[1]
        sums = np.bincount(self.group[known], values[known], groups)
        counts = np.bincount(self.group[known], minlength=groups)
        return _ratio(self.weights @ sums, self.weights @ counts)


class Curve(NamedTuple):
    """Both kinds of error, for each resampling (rows) at each threshold (columns)."""

    false_matches: np.ndarray
    false_rejections: np.ndarray

    def equal_error_rate(self) -> np.ndarray:
        """Where the two cross; if lost faces keep them apart, the least false rejections."""
        gap, rows = self.false_rejections - self.false_matches, np.arange(len(self[0]))
        before = np.maximum((gap > 0).sum(1) - 1, 0)
        after = np.minimum(before + 1, gap.shape[1] - 1)
        share = np.nan_to_num(_ratio(gap[rows, before], gap[rows, before] - gap[rows, after]))
        first, second = self.false_rejections[rows, before], self.false_rejections[rows, after]
        return first + share * (second - first) + 0 * gap[:, 0]  # NaN without both kinds of pair

    def rejections_at(self, false_matches: float) -> np.ndarray:
        last = np.maximum((self.false_matches <= false_matches).sum(1) - 1, 0)
        return self.false_rejections[np.arange(len(last)), last]


class Tally:
    """The comparisons of probes under some lights with a gallery.

    `gallery` has each photograph's templates, (N, T, D), with NaN where there is none. The nearest
    template counts. Only the `usable` photographs take part.
    """

    def __init__(
        self, gallery: np.ndarray, usable: np.ndarray, trials: Trials, lights: int
    ) -> None:
        self.gallery, self.usable, self.trials = gallery, usable, trials
        self.resampling = Resampling(np.where(usable, trials.person, -1))
        groups = self.resampling.weights.shape[1]
        # Genuine pairs, then impostors. The last bin is for lost faces.
        self.counts = np.zeros((2, lights, groups, len(_EDGES) + 1), np.uint32)
        self.named_first = np.full((lights, len(gallery)), np.nan)
        self.impostor_pairs = 0.0  # of photographs, in whichever order

    def add(self, index: int, vectors: Vectors) -> None:
        """Count one photograph's vectors, one for each light."""
        distances = self._distances(vectors)
        genuine, impostors = (some[self.usable[some]] for some in self.trials.of(index))
        self.impostor_pairs += len(impostors) / (1 if self.trials.listed else 2)
        for counts, others in zip(self.counts, (genuine, impostors)):
            for light, bins in enumerate(np.searchsorted(_EDGES, distances[:, others])):
                found = np.bincount(bins, minlength=counts.shape[2]).astype(np.uint32)
                counts[light, self.resampling.group[index]] += found
        own, others = (some[self.usable[some]] for some in self.trials.everyone(index))
        if self.trials.named and len(own) and len(others):
            self.named_first[:, index] = distances[:, own].min(1) < distances[:, others].min(1)

    def _distances(self, vectors: Vectors) -> np.ndarray:
        photographs, templates, size = self.gallery.shape
        probes = stacked(vectors, size)
        cosines = (probes @ self.gallery.reshape(-1, size).T).reshape(-1, photographs, templates)
        distances = np.sqrt(np.maximum(2 - 2 * np.fmax.reduce(cosines, axis=2), 0))
        return np.where(np.isnan(distances), np.inf, distances)

    def curve(self, lights: slice) -> Curve:
        """The errors under these lights together, which share one threshold."""
        counts = self.counts[:, lights].sum(1, dtype=float)
        counts[1, :, -1] = 0
        filled = np.flatnonzero(counts[..., :-1].any((0, 1)))
        accepted = np.pad(counts[..., filled].cumsum(2), [(0, 0), (0, 0), (1, 0)])
        weights = self.resampling.weights
        shares = _ratio(weights @ accepted, weights @ counts.sum(2, keepdims=True))
        if self.impostor_pairs and not counts[1].any():  # every face was lost
            shares[1] = 0
        return Curve(shares[1], 1 - shares[0])

    def pairs_needed(self, false_matches: float) -> int:
        """How many pairs of different people that rate needs, or 0 if there are enough."""
        needed = int(np.ceil(_FEWEST_ERRORS / false_matches))
        return needed if self.impostor_pairs < needed else 0

    def resampled(self, lights: slice, false_matches: float) -> dict[str, np.ndarray]:
        """Each of `RATES`, for everyone and then for each resampling."""
        curve = self.curve(lights)
        rejections = curve.rejections_at(false_matches)
        if self.pairs_needed(false_matches):
            rejections[:] = np.nan
        named = self.resampling.mean(self.named_first[lights].mean(0))
        return dict(zip(RATES, (rejections, curve.equal_error_rate(), named)))

    def summary(self, lights: slice, false_matches: float) -> dict[str, float]:
        """Each rate, with its interval's ends as `_low` and `_high`."""
        # Resampling cannot show a kind of person who was not seen, but the rule of three can.
        unseen, row = min(_FEWEST_ERRORS / self.resampling.people, 1), dict[str, float]()
        for name, values in self.resampled(lights, false_matches).items():
            value, low, high = self.resampling.interval(values)
            low, high = np.minimum(low, 1 - unseen), np.maximum(high, unseen)
            row |= {name: value, f"{name}_low": low, f"{name}_high": high}
        return row

    def det(self, lights: slice) -> pd.DataFrame:
        """The detection error trade-off, over the rates that there are pairs enough for."""
        points = pd.DataFrame(
            {name: rows[0] for name, rows in self.curve(lights)._asdict().items()}
        )
        return points[points["false_matches"] * self.impostor_pairs >= _FEWEST_ERRORS]


def stacked(vectors: Vectors, size: int) -> np.ndarray:
    """Rows (K, size), of NaN for None."""
    missing = np.full(size, np.nan, np.float32)
    return np.array([missing if one is None else one for one in vectors])


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below == 0, np.nan, below)
