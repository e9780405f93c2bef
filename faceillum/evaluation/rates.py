"""Error rates of verification and identification, with intervals from resampling people.

A face that the model loses is a false rejection and a miss at rank one, and never an impostor.
"""

import functools
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

from .matching import Matcher

FEWEST_PEOPLE = 5  # for an interval
FEWEST_ERRORS = 3  # a rate of false matches is measured only where it allows this many
RATES = ("false_rejections", "false_matches", "equal_error_rate", "rank_one")
PAIRS = ("genuine_pairs", "lost_pairs", "unmatched_pairs", "impostor_pairs", "matched_impostors")
_LOTS, _DRAWS = 40, 1000  # more people than this are resampled in lots
_STEPS = 1000  # thresholds along a curve


class Resampling:
    """The bootstrap over people. Each result is for everyone first, and then for each draw."""

    def __init__(self, person: np.ndarray, members: np.ndarray) -> None:
        """`person` numbers each photograph's person. Only the `members` take part."""
        people = np.unique(person[members])
        self.people, lots = len(people), max(min(len(people), _LOTS), 1)
        self.members, self.lots, self.lot = members, lots, np.searchsorted(people, person) % lots
        draws = np.random.default_rng(0).multinomial(lots, [1 / lots] * lots, _DRAWS)
        self.weights = np.vstack([np.ones(lots), draws])

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum of a value for each photograph."""
        return self.weights @ np.bincount(self.lot[self.members], values[self.members], self.lots)

    def interval(self, name: str, values: np.ndarray) -> dict[str, float]:
        """The value for everyone, and its 95% interval's ends as `_low` and `_high`."""
        drawn, low, high = values[1:][np.isfinite(values[1:])], np.nan, np.nan
        if self.people >= FEWEST_PEOPLE and len(drawn):
            # The plain percentiles are too narrow for few people, so widen them as Student does.
            reach = stdtrit(self.lots - 1, 0.975) * np.sqrt(self.lots / (self.lots - 1))
            low, high = np.quantile(drawn, ndtr([-reach, reach]))
        return {name: values[0], f"{name}_low": low, f"{name}_high": high}

    def floored(self, name: str, values: np.ndarray, difference: bool = False) -> dict[str, float]:
        """The same for a rate, with `_floor` to say that an end is only the rule of three's.

        Resampling cannot show a kind of person who was not seen, who may be 3 in n. So an interval
        reaches that far from 0 and from 1; or for a difference that may be 0, to each side of it.
        """
        row, unseen = self.interval(name, values), min(FEWEST_ERRORS / max(self.people, 1), 1)
        _, low, high = row.values()
        ends = np.minimum(low, -unseen if difference else 1 - unseen), np.maximum(high, unseen)
        floor = bool(ends[0] < low or ends[1] > high) and (not difference or bool(low <= 0 <= high))
        row[f"{name}_low"], row[f"{name}_high"] = ends if floor else (low, high)
        return row | {f"{name}_floor": floor}


class Tally:
    """The comparisons in which the `members` among the photographs are the probes.

    `counts` holds exact counts at the threshold, each (photographs, lights). For the curve of all
    thresholds, pairs are counted at small steps, so that memory does not grow with their number.
    """

    def __init__(self, matcher: Matcher, threshold: float, members: np.ndarray) -> None:
        trials, shape = matcher.trials, matcher.embeddings.shape[:2]
        self.trials, self.threshold = trials, threshold
        self.resampling = Resampling(trials.person, members & trials.relit)
        self.counts = defaultdict[str, np.ndarray](functools.partial(np.zeros, shape))
        self.furthest = np.full(shape, np.nan)  # of each probe's genuine pairs
        self.passed = np.zeros((2, shape[1], self.resampling.lots, _STEPS + 1), np.uint32)
        sample = [matcher.distances(photo) for photo in np.flatnonzero(trials.enrolled)[:10]]
        # The steps span the distances of a few photographs, whatever the model's scale.
        self._steps = np.r_[np.linspace(0, np.nan_to_num(sample).max(), _STEPS), np.inf]
        for photo in np.flatnonzero(members).tolist():
            wanted, made = sum(map(len, trials.wanted(photo))), sum(map(len, trials.of(photo)))
            self.counts["dropped_pairs"][photo] = wanted - made
            if trials.relit[photo]:
                self._add(photo, matcher.distances(photo))

    def _add(self, probe: int, distances: np.ndarray) -> None:
        lost = np.isnan(distances).all(1)
        genuine, impostors = sides = [np.sort(distances[:, side]) for side in self.trials.of(probe)]
        for passed, rows in zip(self.passed[:, :, self.resampling.lot[probe]], sides):
            passed += np.array([row.searchsorted(self._steps) for row in rows], np.uint32)
        self.furthest[probe] = np.fmax.reduce(genuine, axis=1, initial=np.nan)
        own, others = (distances[:, side] for side in self.trials.of(probe, everyone=True))
        ranked = self.trials.named and own.size > 0 and others.size > 0
        for name, values in {
            "faces": 1,
            "lost": lost,
            "genuine_pairs": genuine.shape[1],
            "lost_pairs": lost * genuine.shape[1],
            "unmatched_pairs": np.sum(genuine > self.threshold, axis=1),
            "impostor_pairs": ~lost * impostors.shape[1],
            "matched_impostors": np.sum(impostors <= self.threshold, axis=1),
            "margins": np.nansum(self.threshold - genuine, axis=1),
            "ranked": ranked,
            "first": ranked and own.min(1) < others.min(1),
        }.items():
            self.counts[name][probe] = values

    def _total(self, name: str, lights: slice) -> np.ndarray:
        return self.resampling.total(self.counts[name][:, lights].sum(1))

    def curve(self, lights: slice) -> tuple[np.ndarray, np.ndarray]:
        """False matches and false rejections, for each resampling (rows) at each step (columns)."""
        passed = self.passed[:, lights].sum(1, dtype=float)
        changes = np.unique(passed.sum((0, 1)), return_index=True)[1]
        genuine, impostors = self.resampling.weights @ passed[..., changes]
        matches = ratio(impostors, impostors[:, -1:])
        if self.trials.impostor_pairs and not impostors.any():  # every face was lost
            matches[:] = 0
        return matches, 1 - ratio(genuine, self._total("genuine_pairs", lights)[:, None])

    def rates(self, lights: slice) -> dict[str, np.ndarray]:
        """Each of `RATES` and the mean `margin`, resampled, under these lights together."""
        genuine, lost, unmatched, impostors, matched = (self._total(one, lights) for one in PAIRS)
        unset = 0 * self.threshold  # NaN where there is no threshold
        matches = ratio(matched, impostors) + unset
        return {
            "false_rejections": ratio(lost + unmatched, genuine) + unset,
            # Only one of a pair's two people is resampled. The other can add as much again.
            "false_matches": np.clip(2 * matches - matches[0], 0, 1),
            "equal_error_rate": _crossing(*self.curve(lights)),
            "rank_one": ratio(self._total("first", lights), self._total("ranked", lights)),
            "margin": ratio(self._total("margins", lights), genuine - lost) + unset,
        }

    def summary(self, lights: slice) -> dict[str, float]:
        """A row of a report's tables."""
        rates, row = self.rates(lights), dict[str, float]()
        for name in RATES:
            row |= self.resampling.floored(name, rates[name])
        row |= self.resampling.interval("margin", rates["margin"])
        row["least_margin"] = self.threshold - np.fmax.reduce(self.furthest[:, lights], axis=None)
        for name in ("faces", "lost", *PAIRS, "dropped_pairs"):
            row[name] = int(self.counts[name][:, lights].sum())
        return row | {"people": self.resampling.people}

    def det(self, lights: slice) -> pd.DataFrame:
        """The detection error trade-off, over the rates that there are pairs enough for."""
        matches, rejections = (rows[0] for rows in self.curve(lights))
        points = pd.DataFrame({"false_matches": matches, "false_rejections": rejections})
        return points[matches * self.trials.impostor_pairs >= FEWEST_ERRORS]


def _crossing(matches: np.ndarray, rejections: np.ndarray) -> np.ndarray:
    """Each row's equal error rate; if lost faces keep the two apart, its least false rejections."""
    crossings = [np.interp(0, gap, row) for gap, row in zip(matches - rejections, rejections)]
    return crossings + 0 * matches[:, 0]  # NaN without impostors


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below == 0, np.nan, below)
