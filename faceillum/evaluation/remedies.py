"""Which remedy for bad light helps a user's model, and which harms it (notebook 12).

Relit photographs are kind to our own remedies, which share `relight`'s idea of a face. So:
- a probe passes through a camera, which moves it a little and buries its shadows in noise;
- `compensate` sees only that picture, and finds the head and the light afresh;
- no probe is lit from near any of the nine lights;
- the gallery is treated as the probes are, and impostors get the nine lights' extra chances too.
"""

import itertools
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..api import compensate
from ..core.arrays import to_float, to_gray
from ..core.colour import to_linear, to_srgb
from ..core.directions import direction
from .auditing import check_settings, notes_on
from .images import like, opened, under_lamps
from .models import Embed, Vectors, embed_all
from .survey import Photos, Survey, survey
from .trials import Pairs, Trials

# `choose_lights` for the built-in people; and Yale B's lamps 20 degrees or more from those.
NINE_LIGHTS = direction(
    [2, -5, 74, -78, 78, -75, 7, 69, -70], [-13, 59, -40, 18, 23, -45, -81, 72, 73]
)
PROBE_LIGHTS = direction(
    np.outer([1, -1], [20, 35, 35, 50, 60, 70]), [-40, 15, 40, 0, -20, 45]
).reshape(-1, 3)
REMEDIES = ("none", "gain and gamma", "compensate", "nine lights")
_DRIFT = 0.006  # of the image's height: about a pixel of a crop, as between Yale B's frames
_NOISE = 0.004  # of white, in linear light: one level of an 8-bit sensor
_STILL_KIND = (
    "Relit photographs flatter `compensate` and the nine lights. Before relying on either, try it "
    "on real photographs in bad light."
)


class Remedies(NamedTuple):
    table: pd.DataFrame  # a row for each remedy
    notes: list[str]


def gain_and_gamma(image: Any) -> Any:
    """The image with the highlights of its middle at white, and their mean at mid-grey."""
    photo = to_float(image)
    rows, columns = np.array(photo.shape[:2]) // 4
    middle = to_gray(photo[rows : len(photo) - rows, columns : photo.shape[1] - columns])
    white = max(float(np.percentile(middle, 99)), 1e-6)
    mean = np.clip(middle.mean() / white, 0.02, 0.9)
    return like(image, np.minimum(photo / white, 1) ** float(np.log(0.5) / np.log(mean)))


def compare_remedies(
    embed: Embed,
    photos: Photos,
    people: ArrayLike | None = None,
    aligned: bool = False,
    ambient: float = 0.15,
    *,
    pairs: Pairs | None = None,
    false_matches: float = 0.01,
) -> Remedies:
    """The model's error rates under twelve side lamps, with each remedy. Arguments as in `audit`.

    `change` is in the equal error rate, from that with no remedy. The `verdict` is "helps" or
    "harms" only where the change's interval, on the same resampled people, leaves out zero.
    """
    check_settings(embed, PROBE_LIGHTS, ambient, false_matches)
    if people is None and pairs is None:
        raise ValueError("comparing remedies needs `people` or `pairs`")

    def read(photo: Any, name: str) -> Vectors:
        image, random = opened(photo), np.random.default_rng(zlib.crc32(ascii(name).encode()))
        relit = under_lamps(image, np.vstack([PROBE_LIGHTS, NINE_LIGHTS]), aligned, ambient)
        shots = (_shot(one, aligned, random) for one in itertools.islice(relit, len(PROBE_LIGHTS)))
        return remedied(embed, image, shots, relit, aligned, name)

    with survey(read, photos, people, pairs, "Trying remedies") as (done, trials):
        assert trials
        return judge(done, trials, false_matches)


def remedied(
    embed: Embed, image: Any, probes: Iterable[Any], nine: Iterable[Any], aligned: bool, name: str
) -> Vectors:
    """Three vectors for the image and for each probe, one for each treatment; and then the nine."""

    def compensated(one: Any) -> Any:
        try:
            return like(one, compensate(one, aligned))
        except ValueError:  # no face was found, so a user's pipeline would pass it on
            return one.copy()

    treatments: Sequence[Callable[[Any], Any]] = (gain_and_gamma, compensated)
    treated = (
        [one.copy(), *(treat(one) for treat in treatments)]
        for one in itertools.chain([image], probes)
    )
    return embed_all(embed, itertools.chain(itertools.chain.from_iterable(treated), nine), name)


def judge(done: Survey, trials: Trials, false_matches: float) -> Remedies:
    """The table, from a survey of `remedied` vectors."""
    count = len(next(iter(done))[1])
    end = count - len(NINE_LIGHTS)
    parts = [([treatment], range(3 + treatment, end, 3)) for treatment in range(3)]
    parts.append(([0, *range(end, count)], range(3, end, 3)))
    rows, everything = {}, slice(None)
    for remedy, (templates, probes) in zip(REMEDIES, parts):
        tally = done.tally(trials, templates, probes)
        rates = tally.curve(everything).equal_error_rate()
        if remedy == "none":
            untreated, notes = rates, notes_on(done, tally.resampling, tally, false_matches)
        change, low, high = tally.resampling.interval(rates - untreated)
        verdict = "helps" if high < 0 else "harms" if low > 0 else "cannot be told apart"
        verdict = "too few people or pairs to judge" if np.isnan(low) else verdict
        rows[remedy] = {"verdict": verdict * (remedy != "none"), "change": change}
        rows[remedy] |= {"change_low": low, "change_high": high}
        rows[remedy] |= tally.summary(everything, false_matches)
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("remedy")
    return Remedies(table, [*notes, _STILL_KIND])


def _shot(image: Any, aligned: bool, random: np.random.Generator) -> Any:
    """The image as a second exposure would record it."""
    photo = to_float(image)
    drift = np.c_[np.eye(2), random.normal(0, _DRIFT * len(photo), 2)]
    moved = cv2.warpAffine(photo, drift, photo.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    noise = _NOISE * random.standard_normal(moved.shape, np.float32)
    return like(
        image, np.clip(moved + noise, 0, 1) if aligned else to_srgb(to_linear(moved) + noise)
    )
