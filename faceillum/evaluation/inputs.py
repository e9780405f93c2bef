"""The photographs that `audit` is given, and the labels that refer to them."""

import contextlib
import copy
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from PIL import Image

from ..data.folders import list_photos

File = str | os.PathLike
Photos = File | Iterable[Any] | Mapping[str, Any]
Named = tuple[str, Any]
Labels = ArrayLike | Mapping[Any, Any]


def named_photos(photos: Photos) -> list[Named] | Iterator[Named]:
    """Names, with a `Path` or an image each: a list, unless they are made one by one."""
    if isinstance(photos, File):
        photos = list_photos(os.fspath(photos))
    if isinstance(photos, Mapping):
        return [(str(name), _named(0, photo)[1]) for name, photo in photos.items()]
    shape: tuple[int, ...] = getattr(photos, "shape", ())
    if isinstance(photos, Image.Image) or len(shape) == 2 or len(shape) == 3 and shape[2] <= 4:
        raise ValueError("expected several photographs; put a single image in a list")
    if isinstance(photos, list | tuple | np.ndarray):
        return list(itertools.starmap(_named, enumerate(photos)))
    return itertools.starmap(_named, enumerate(map(snapshot, photos)))


def _named(index: int, photo: Any) -> Named:
    return (os.fspath(photo), Path(photo)) if isinstance(photo, File) else (f"photo {index}", photo)


def snapshot(photo: Any) -> Any:
    """A copy, safe from an iterator that refills its image and from a model that writes on it."""
    with contextlib.suppress(OSError):  # a damaged file, which is refused when it is used
        return photo.copy() if isinstance(photo, Image.Image) else copy.deepcopy(photo)
    return photo


def label_columns(names: list[str], folder: bool, **given: Any) -> dict[str, np.ndarray]:
    """Each kind of label that is not None, in the photographs' order: by name, or as it stands."""
    columns = {}
    for kind, labels in given.items():
        index = labels.index if isinstance(labels, pd.Series) else pd.Index([])
        if isinstance(labels, Mapping) or index.isin([*names, *map(Path, names)]).any():
            by_name = {PurePath(str(name)): label for name, label in labels.items()}
            labels = [by_name.get(PurePath(name)) for name in names]
        elif labels is None:
            continue
        elif folder:
            raise ValueError(f"a folder has no order: label by name, as {{'{names[0]}': {kind}}}")
        if (shape := np.shape(labels)) != (len(names),):
            raise ValueError(f"{len(names)} photographs need as many {kind} labels, not {shape}")
        if (missing := pd.isna(np.asarray(labels, object))).any():
            raise ValueError(f"no {kind} is given for {names[missing.argmax()]}")
        columns[kind] = np.asarray(labels)
    return columns
