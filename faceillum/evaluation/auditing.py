"""What each lamp does to a face model, from ordinary photographs (notebook 12)."""

import contextlib
import functools
from collections.abc import Sized

import joblib
import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import require_within
from ..core.directions import as_lights, direction
from ..core.parallel import with_bar
from ..lab import parameters
from ..shading.lighting import as_lighting
from .embedding import readings, stored
from .images import under_lamps
from .inputs import File, Labels, Photos, label_columns, named_photos
from .matching import Matcher, Trials
from .models import Embed
from .pairs import Pairs, checked_pairs, read_pairs
from .report import Audit, add_rates, movement

_GRID = direction(*np.meshgrid([90, 60, 30, 0, -30, -60, -90], [60, 30, 0, -30])).reshape(-1, 3)
_MOST_LIGHTS = 1000


def audit(
    embed: Embed,
    photos: Photos,
    people: Labels | None = None,
    lights: ArrayLike | None = None,
    aligned: bool = False,
    ambient: float = 0.15,
    *,
    pairs: Pairs | None = None,
    groups: Labels | None = None,
    threshold: float | None = None,
    metric: str | None = None,
    false_matches: float = 0.01,
) -> Audit:
    """Test a face model under many lamps, by relighting photographs taken in ordinary light.

    Parameters
    ----------
    embed : callable
        Takes a list of images like those given, and returns a vector for each, or None where it
        finds no face. Files arrive as 8-bit RGB arrays, not BGR. It runs on the caller's thread.
    photos : folder, dict by name, or iterable of N arrays, Pillow images or files
        The largest face of each is relit. They are read a few at a time, so a generator will do.
    people : (N,) labels, or a dict by the photograph's name, optional
        Who is in each photograph. With it, error rates are reported too. A folder needs the dict.
    lights : (K, 3) array, optional
        Vectors toward the lamps, as from `direction`. By default 28, every 30 degrees of azimuth
        from 90 to -90, and of elevation from 60 to -30.
    aligned : bool
        Whether the images are Yale B's crops. Looser crops count as whole photographs.
    ambient : float
        The diffuse fill, relative to the lamp.
    pairs : file, or iterable of (first, second, same), optional
        A file such as LFW's pairs.txt, or positions in `photos`. The second of each pair is relit.
        By default every photograph is compared with every other.
    groups : labels like `people`, optional
        Such as a skin tone or a camera. Each group gets its own row of rates.
    threshold : float, optional
        Two faces match when they are no further apart. One threshold serves every lamp and group.
    metric : "euclidean" or "cosine", optional
        The distance between the vectors as the model gave them, or one minus their cosine. By
        default Euclidean; but cosine if there is no `threshold` and they are not of length one.
    false_matches : float
        Without a `threshold`, one is set that passes this share of the impostors as photographed.

    Returns
    -------
    Audit
        Its `by_lamp` has `azimuth` and `elevation` in degrees; `distance`, the mean Euclidean
        distance from the unit embedding of the photograph itself; and the count of faces `lost`.
        With `people` or `pairs` it has `false_rejections` and other rates. Read its `notes`.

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
    if not callable(embed):
        raise ValueError("embed must be a function of a list of images; see also load_model()")
    parameters.check(threshold=threshold, metric=metric)
    if people is None and pairs is None and (groups is not None or threshold is not None):
        raise ValueError("rates at a threshold or by group need `people` or `pairs`")
    require_within("false_matches", false_matches, 1e-9, 1)
    lamps = _checked_lamps(_GRID if lights is None else lights, ambient)

    named, listed = named_photos(photos), None
    if isinstance(pairs, File):
        listed, in_file = read_pairs(pairs, named := list(named))
        people = in_file if people is None else people
    elif pairs is not None:
        listed = checked_pairs(pairs)

    def labels(names: list[str]) -> dict[str, np.ndarray]:
        if listed is not None and (last := listed[:, :2].max()) >= len(names):
            raise ValueError(f"a pair is of position {last}, among {len(names)} photographs")
        return label_columns(names, isinstance(photos, File), person=people, group=groups)

    if isinstance(named, list):  # so that mistakes are refused before any work
        labels([name for name, _ in named])
    count = next((len(one) for one in (named, photos) if isinstance(one, Sized)), 0)
    relight = functools.partial(under_lamps, lights=lamps, aligned=aligned, ambient=ambient)
    with contextlib.closing(readings(embed, relight, len(lamps), named, listed)) as done:
        embeddings, table = stored(with_bar(done, "Auditing", count), len(lamps))
    table = table.assign(**labels(table.file.tolist()))
    trials = None if people is None and listed is None else Trials(table, listed)
    person = trials.person if trials else np.arange(len(table))
    setup = joblib.hash([list(table.pop("checksum")), person, listed, lamps, float(ambient)])
    report = movement(embeddings, table, lamps, person, setup)
    if trials:
        lengths = np.linalg.norm(embeddings[trials.enrolled, 0], axis=1)
        as_given = threshold is not None or np.allclose(lengths, 1, atol=1e-3)
        matcher = Matcher(embeddings, trials, metric or ("euclidean" if as_given else "cosine"))
        add_rates(report, matcher, threshold, false_matches)
    return report


def _checked_lamps(lights: ArrayLike, ambient: float) -> np.ndarray:
    """The lights as (K, 3). What is wrong here must not pass for a fault of each photograph."""
    lamps = np.atleast_2d(as_lights(lights))
    if lamps.ndim != 2 or not 0 < len(lamps) <= _MOST_LIGHTS:
        raise ValueError(f"give 1 to {_MOST_LIGHTS} lights as (K, 3), not shape {lamps.shape}")
    as_lighting(lamps, ambient)
    return lamps
