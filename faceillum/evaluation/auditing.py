"""How far each lamp moves a face model's embedding, from ordinary photographs (notebook 12)."""

import copy
import itertools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core.arrays import require_within
from ..core.directions import angles, as_lights, direction
from ..shading.lighting import as_lighting
from .images import opened, under_lamps
from .models import Embed, Vectors, embed_all
from .rates import FEWEST_PEOPLE, Resampling, Tally, stacked
from .survey import Photos, Survey, survey
from .trials import Pairs

_GRID = direction(*np.meshgrid([90, 60, 30, 0, -30, -60, -90], [60, 30, 0, -30])).reshape(-1, 3)
_MOST_LIGHTS = 1000


@dataclass(eq=False)
class Audit:
    """What `audit` found. Rates are shares from 0 to 1, and docs/audit.md has every column."""

    by_lamp: pd.DataFrame  # a row for each lamp, in the order given
    by_photo: pd.DataFrame  # a row for each photograph, in the order given
    distances: np.ndarray = field(repr=False)  # (photographs, lamps), NaN where a face was lost
    overall: pd.DataFrame | None = None  # the rates as photographed, and under all the lamps
    det: pd.DataFrame | None = field(default=None, repr=False)  # the two DET curves
    notes: list[str] = field(default_factory=list)  # what could not be measured, and what flatters


def audit(
    embed: Embed,
    photos: Photos,
    people: ArrayLike | None = None,
    lights: ArrayLike | None = None,
    aligned: bool = False,
    ambient: float = 0.15,
    *,
    pairs: Pairs | None = None,
    false_matches: float = 0.01,
) -> Audit:
    """Test a face model under many lamps, by relighting photographs taken in ordinary light.

    Parameters
    ----------
    embed : callable
        Takes a list of images like those given, and returns a vector for each, or None where it
        finds no face. Files arrive as 8-bit RGB arrays. Only one thread calls it at a time.
    photos : folder, or iterable of N arrays, Pillow images or files
        The largest face of each is relit. They are read a few at a time, so a generator will do.
    people : (N,) labels, optional
        Who is in each photograph. With it, error rates are reported too.
    lights : (K, 3) array, optional
        Vectors toward the lamps, as from `direction`. By default 28, every 30 degrees of azimuth
        from 90 to -90, and of elevation from 60 to -30.
    aligned : bool
        Whether the images are Yale B's crops. Looser crops count as whole photographs.
    ambient : float
        The diffuse fill, relative to the lamp.
    pairs : file, or iterable of (first, second, same), optional
        LFW's pairs.txt, or positions in `photos`. The second of each pair is relit. By default
        every photograph is compared with every other.
    false_matches : float
        The share of impostors who pass, at which false rejections are counted.

    Returns
    -------
    Audit
        Its `by_lamp` has `azimuth` and `elevation` in degrees; `distance`, the mean Euclidean
        distance from the unit embedding of the photograph itself; and the count of faces `lost`.
        With `people` or `pairs` it has `false_rejections`, `equal_error_rate` and `rank_one` too.
        Read its `notes`.

    References
    ----------
    A. Martin and others, "The DET Curve in Assessment of Detection Task Performance", Eurospeech,
    1997. R. M. Bolle, N. K. Ratha and S. Pankanti, "Error Analysis of Pattern Recognition Systems:
    the Subsets Bootstrap", Computer Vision and Image Understanding, 2004.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.shading import head
    >>> photos = [fi.render(head(seed), fi.direction(0, 0))[0] for seed in (1, 2, 3)]
    >>> def embed(images):
    ...     return [image.ravel() - image.mean() for image in images]
    >>> report = fi.audit(embed, photos, lights=fi.direction([10, 70], 0), aligned=True)
    >>> report.by_lamp[["azimuth", "distance", "lost"]].round(1)
       azimuth  distance  lost
    0     10.0       0.4     0
    1     70.0       1.3     0
    """
    lamps = check_settings(embed, _GRID if lights is None else lights, ambient, false_matches)

    def read(photo: Any, name: str) -> Vectors:
        image = opened(photo)
        relit = under_lamps(image, lamps, aligned, ambient)
        return embed_all(embed, itertools.chain([copy.copy(image)], relit), name)

    with survey(read, photos, people, pairs, "Auditing") as (done, trials):
        distances = np.full((len(done.names), len(lamps)), np.nan)
        for index, vectors in done:
            rows = stacked(vectors, done.size)
            distances[index] = np.linalg.norm(rows[1:] - rows[0], axis=1)
        tally = done.tally(trials, [0], range(1 + len(lamps))) if trials else None

    person = trials.person if trials else np.arange(len(done.names))
    resampling = Resampling(np.where(done.usable, person, -1))
    by_lamp = _by_lamp(lamps, distances, done.usable, resampling)
    report = Audit(by_lamp, _by_photo(done, distances), distances)
    report.notes = notes_on(done, resampling, tally, false_matches)
    if tally:
        rates = [tally.summary(slice(k + 1, k + 2), false_matches) for k in range(len(lamps))]
        report.by_lamp = by_lamp.join(pd.DataFrame(rates))
        parts = {"as photographed": slice(1)} if not tally.trials.with_itself else {}
        parts["under the lamps"] = slice(1, None)
        overall = {name: tally.summary(part, false_matches) for name, part in parts.items()}
        report.overall = pd.DataFrame(overall).T.rename_axis("light")
        curves = [tally.det(part).assign(light=name) for name, part in parts.items()]
        report.det = pd.concat(curves, ignore_index=True)
    return report


def check_settings(
    embed: Embed, lights: ArrayLike, ambient: float, false_matches: float
) -> np.ndarray:
    """The lights as (K, 3). What is wrong here must not pass for a fault of each photograph."""
    if not callable(embed):
        raise ValueError("embed must be a function of a list of images; see also load_model()")
    require_within("false_matches", false_matches, 1e-9, 1)
    lamps = np.atleast_2d(as_lights(lights))
    if lamps.ndim != 2 or not 0 < len(lamps) <= _MOST_LIGHTS:
        raise ValueError(f"give 1 to {_MOST_LIGHTS} lights as (K, 3), not shape {lamps.shape}")
    as_lighting(lamps, ambient)
    return lamps


def notes_on(
    done: Survey, resampling: Resampling, tally: Tally | None, false_matches: float
) -> list[str]:
    notes = []
    if failed := np.count_nonzero(~done.usable):
        notes.append(f"{failed} of {len(done.names)} photographs could not be used.")
    if resampling.people < FEWEST_PEOPLE:
        notes.append(f"Intervals need {FEWEST_PEOPLE} people, and there are {resampling.people}.")
    if tally is None:
        return notes
    if needed := tally.pairs_needed(false_matches):
        notes.append(
            f"Too few pairs for false rejections at {100 * false_matches:g}% false matches: that "
            f"needs {needed} pairs of different people, and there are {tally.impostor_pairs:.0f}."
        )
    if not tally.counts[0].any():
        notes.append("There is no pair of photographs of one person, so there are no rates.")
    if not tally.trials.named:
        notes.append("Rank one needs `people`, which a list of pairs does not give.")
    if tally.trials.with_itself:
        notes.append(
            "Most people have one photograph, so each is matched with its own relit copy. Only "
            "the light differs, and the rates are lower than in life."
        )
    return notes


def _by_lamp(
    lamps: np.ndarray, distances: np.ndarray, usable: np.ndarray, resampling: Resampling
) -> pd.DataFrame:
    azimuth, elevation = np.round(angles(lamps), 6) + 0.0
    mean, low, high = np.transpose([resampling.interval(resampling.mean(d)) for d in distances.T])
    columns = {"azimuth": azimuth, "elevation": elevation, "distance": mean}
    columns |= {"distance_low": low, "distance_high": high}
    return pd.DataFrame(columns).assign(lost=np.isnan(distances[usable]).sum(0), faces=usable.sum())


def _by_photo(done: Survey, distances: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame({"file": done.names, "distance": pd.DataFrame(distances).mean(axis=1)})
    return table.assign(lost=np.isnan(distances).sum(1) * done.usable, error=done.errors)
