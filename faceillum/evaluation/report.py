"""What an audit found: its tables, its notes, and the comparison of two models."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..core.directions import angles
from ..core.filters import unit_rows
from .matching import Matcher, Trials
from .rates import FEWEST_ERRORS, FEWEST_PEOPLE, PAIRS, RATES, Resampling, Tally, ratio

_LAMPS = slice(1, None)


@dataclass(eq=False)
class Audit:
    """What `audit` found. Rates are shares from 0 to 1, and docs/audit.md has every column."""

    by_lamp: pd.DataFrame  # a row for each lamp, in the order given
    by_photo: pd.DataFrame  # a row for each photograph, in the order given
    distances: np.ndarray = field(repr=False)  # (photographs, lamps), NaN where a face was lost
    embeddings: np.ndarray = field(repr=False)  # (photographs, 1 + lamps, D), NaN for none
    notes: list[str]  # what could not be measured, and what flatters
    _setup: Any = field(repr=False)  # a hash of the photographs, people, pairs and lamps
    threshold: float = np.nan  # the one that was given, or the one that was set
    metric: str | None = None
    overall: pd.DataFrame | None = None  # the rates as photographed, and under all the lamps
    by_group: pd.DataFrame | None = None  # the same under all the lamps, by the probe's group
    det: pd.DataFrame | None = field(default=None, repr=False)  # the two DET curves
    _tally: Tally | None = field(default=None, repr=False)

    def compare(self, other: "Audit") -> pd.DataFrame:
        """This model's rates less another's, each at its own threshold, in `overall`'s rows.

        The intervals come from the same resampled people. One that holds zero shows no difference.
        """
        if self._tally is None or other._tally is None or self._setup != other._setup:
            raise ValueError("both audits need the same photographs, lamps, and people or pairs")
        rows: dict[str, dict[str, float]] = {}
        for light, part in _parts(self._tally.trials).items():
            ours, theirs, rows[light] = self._tally.rates(part), other._tally.rates(part), {}
            for name in RATES:
                change = ours[name] - theirs[name]
                rows[light] |= self._tally.resampling.floored(name, change, difference=True)
        return _table(rows, "light")


def _parts(trials: Trials) -> dict[str, slice]:
    """A photograph that is matched with itself says nothing until it is relit."""
    parts = {} if trials.with_itself else {"as photographed": slice(1)}
    return parts | {"under the lamps": _LAMPS}


def _table(rows: dict[Any, dict[str, float]], index: str) -> pd.DataFrame:
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(index)


def movement(
    embeddings: np.ndarray, photos: pd.DataFrame, lamps: np.ndarray, person: np.ndarray, setup: Any
) -> Audit:
    """The part of a report that needs no names: how far each lamp moves each face, or loses it."""
    units = (unit_rows(vectors.astype(float)) for vectors in embeddings)
    distances = np.array([np.linalg.norm(rows[1:] - rows[0], axis=1) for rows in units])
    relit = photos.relit.to_numpy()
    lost, resampling = np.isnan(embeddings[:, 1:, 0]) & relit[:, None], Resampling(person, relit)
    totals = [(np.nan_to_num(column), np.isfinite(column)) for column in distances.T]
    means = [resampling.interval("distance", ratio(*map(resampling.total, one))) for one in totals]
    azimuth, elevation = np.round(angles(lamps), 6) + 0.0
    by_lamp = pd.DataFrame({"azimuth": azimuth, "elevation": elevation}).join(pd.DataFrame(means))
    by_lamp = by_lamp.assign(lost=lost.sum(0), faces=relit.sum())
    by_photo = photos.assign(distance=pd.DataFrame(distances).mean(axis=1), lost=lost.sum(1))
    notes = []
    if failed := np.count_nonzero(photos.error):
        notes.append(f"{failed} of {len(photos)} photographs could not be used in full.")
    if resampling.people < FEWEST_PEOPLE:
        notes.append(f"Intervals need {FEWEST_PEOPLE} people, and there are {resampling.people}.")
    return Audit(by_lamp, by_photo, distances, embeddings, notes, setup)


def add_rates(report: Audit, matcher: Matcher, threshold: float | None, share: float) -> None:
    """The errors by lamp, photograph and group: at `threshold`, or at this `share` of impostors."""
    needed, pairs = math.ceil(FEWEST_ERRORS / share), matcher.trials.impostor_pairs
    if threshold is None:
        threshold = matcher.threshold_for(share) if pairs >= needed else np.nan
    if np.isnan(threshold):
        report.notes.append(
            f"Too few pairs to set a threshold at {100 * share:g}% false matches: that needs "
            f"{needed} pairs of different people, and there are {pairs:.0f}. Give a `threshold`."
        )
    photos, parts = report.by_photo, _parts(matcher.trials)
    tally = Tally(matcher, threshold, np.ones(len(photos), bool))
    report.threshold, report.metric, report._tally = threshold, matcher.metric, tally
    lamps = pd.DataFrame([tally.summary(slice(k + 1, k + 2)) for k in report.by_lamp.index])
    report.by_lamp = report.by_lamp.join(lamps.drop(columns=["lost", "faces"]))
    for name in PAIRS:
        photos[name] = tally.counts[name][:, _LAMPS].sum(1).astype(int)
    report.overall = _table({name: tally.summary(part) for name, part in parts.items()}, "light")
    curves = [tally.det(part).assign(light=name) for name, part in parts.items()]
    report.det = pd.concat(curves, ignore_index=True)
    if "group" in photos:
        members = {one: (photos.group == one).to_numpy() for one in photos.groupby("group").groups}
        rows = {one: Tally(matcher, threshold, members[one]).summary(_LAMPS) for one in members}
        report.by_group = _table(rows, "group")
    report.notes += _cautions(matcher.trials, report.overall.iloc[0], lamps.dropped_pairs[0])


def _cautions(trials: Trials, first: pd.Series, dropped: int) -> Iterator[str]:
    """`first` is the first row of the overall rates."""
    if dropped:
        yield f"{dropped} pairs are left out, for a photograph that could not be relit or enrolled."
    if not first.genuine_pairs:
        yield "There is no pair of photographs of one person, so there are no false rejections."
    if not trials.named:
        yield "Rank one needs `people`, which a list of pairs does not give."
    if trials.with_itself:
        yield (
            "Most people have one photograph, so each is matched with its own relit copy. Only "
            "the light differs, and the rates are lower than in life."
        )
    elif first.false_rejections > 0.5 or first.false_matches > 0.5:
        yield "Most pairs are misjudged as photographed: check the model, threshold and metric."
