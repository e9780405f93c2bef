"""The notebooks' parameters: reading them from text, and refusing bad ones before any work."""

import difflib
import math
import os
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

from ..data.people import as_name, split_mark

PATHS = (
    "data",
    "photos",
    "gallery",
    "pose_data",
    "environment",
    "rig",
    "capture",
    "lights",
    "root",
    "reference",
    "pairs",
)
FIGURE_FORMATS = ("png", "pdf", "svg")
_CHOICES = {
    "encoding": ("auto", "linear", "srgb"),
    "figure_format": FIGURE_FORMATS,
    "metric": ("euclidean", "cosine"),
}
_FLAGS = ("aligned", "hollow", "cast_shadows", "trust_lights")
_WHOLE_NUMBERS = {
    "n": (1, math.inf),
    "size": (1, math.inf),
    "processes": (0, math.inf),
    "rays": (1, 5000),
    "centres": (1, 32),
    "degree": (0, 8),
    "seed": (0, math.inf),
}
_NUMBERS = {
    "threshold": (-1, 1),
    "strength": (0, 1),
    "ambient": (0, math.inf),
    "noise": (0, 1),
    "spread": (0, 1),
    "softness": (0, 90),
    "azimuth": (-90, 90),
    "false_matches": (0, 1),
    "max_false_rejections": (0, 1),
}
_NUMBER = r"[-+−]?\d+(?:\.\d+)?"
_PAIRS = re.compile(rf"(?:[\s;,()\[\]°]*{_NUMBER}°?\s*,\s*{_NUMBER})+[\s;,()\[\]°]*")


def as_path(value: object) -> Path:
    """A path parameter; papermill turns a name such as 2024 into a number."""
    if not str(value).strip():
        raise FileNotFoundError("a path is empty: give a file or a folder, or None")
    return Path(str(value)).expanduser()


def as_names(value: str | Sequence[str] | None) -> list[str]:
    """A list parameter, which `papermill -p` passes as text: "a,b" or "['a', 'b']"."""
    if value is None:
        return []
    is_list = isinstance(value, list | tuple)
    items = value if is_list else re.split("[,;]", str(value).strip("[]() "))
    return [name for item in items if (name := as_name(str(item).strip("'\" ")))]


def as_lamps(value: object) -> list[tuple[float, float]]:
    """Azimuths and elevations, from pairs, from text such as "45,20; -45,20", or from a CSV."""
    if value is None or not str(value).strip("[] "):
        return []
    if os.path.isfile(as_path(value)):
        from ..data.rigs import read_rig

        table = read_rig(as_path(value)).table
        return list(dict.fromkeys(zip(table["azimuth"].tolist(), table["elevation"].tolist())))
    text = str(value.tolist() if hasattr(value, "tolist") else value)
    numbers = [float(number.replace("−", "-")) for number in re.findall(_NUMBER, text)]
    lamps = list(zip(numbers[::2], numbers[1::2]))
    in_range = all(abs(azimuth) <= 360 and abs(elevation) <= 90 for azimuth, elevation in lamps)
    paired = all(len(re.findall(_NUMBER, part)) in (0, 2) for part in re.split(r"[;)\]]", text))
    if not (_PAIRS.fullmatch(text) and paired and in_range):
        raise ValueError(
            "lamps takes azimuths and elevations in degrees, such as '45,20; -45,20', "
            f"or a CSV file of them, not '{value}'"
        )
    return list(dict.fromkeys(lamps))


def parse(name: str, text: str, defaults: Mapping[str, Any]) -> Any:
    """A parameter's value, of the type that its default has."""
    if name not in defaults:
        close = difflib.get_close_matches(name, defaults, 1)
        hint = f"did you mean {close[0]}?" if close else f"they take {', '.join(sorted(defaults))}"
        raise ValueError(f"these notebooks have no parameter {name}; {hint}")
    default = defaults[name]
    if text == "None" and default is None:
        return None
    kind = type(default) if isinstance(default, int | float) else str
    kind = float if name in _NUMBERS else int if name in _WHOLE_NUMBERS else kind
    try:
        return {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        raise ValueError(
            f"{name} takes a value like {1 if default is None else default}, not '{text}'"
        ) from None


def check(**values: Any) -> None:
    """Refuse a bad parameter by name. Parameters that are None, or unknown here, pass."""
    given = {name: value for name, value in values.items() if value is not None}
    # Beside a metric, a threshold is a distance in the user's own model.
    numbers = {**_NUMBERS, "threshold": (0, math.inf)} if "metric" in values else _NUMBERS
    for name, value in given.items():
        if name in PATHS and not (str(value) and os.path.exists(split_mark(str(value))[0])):
            raise FileNotFoundError(f"{name}: no such file or folder: '{value}'")
        if name in _WHOLE_NUMBERS:
            _check_number(name, value, *_WHOLE_NUMBERS[name], whole=True)
        if name in numbers:
            _check_number(name, value, *numbers[name], whole=False)
        if name in _FLAGS and not isinstance(value, int):
            raise ValueError(f"{name} takes True or False, not '{value}'")
        if name in ("model", "baseline") and isinstance(value, str):
            _check_model(name, value)
        if name in _CHOICES and value not in _CHOICES[name]:
            *others, last = _CHOICES[name]
            raise ValueError(f"{name} takes {', '.join(others)} or {last}, not '{value}'")
    if "out" in given:
        _check_out(as_path(given["out"]))
    as_lamps(given.get("lamps"))
    _check_contents(given)


def _check_model(name: str, model: str) -> None:
    file, _, function = model.rpartition(":")
    if not (file and function.isidentifier()):
        raise ValueError(f"{name} takes file.py:function, not '{model}'")
    if not as_path(file).is_file():
        raise FileNotFoundError(f"{name}: no such file: '{file}'")


def _check_out(out: Path) -> None:
    nearest = next(place for place in (out, *out.absolute().parents) if os.path.exists(place))
    if not nearest.is_dir():
        raise ValueError(f"out takes a folder, and {nearest} is a file")
    if not os.access(nearest, os.W_OK):
        raise PermissionError(f"out: cannot write to {nearest}")


def _check_number(name: str, value: Any, lowest: float, highest: float, whole: bool) -> None:
    is_number = isinstance(value, Real) and math.isfinite(value)
    if not (
        is_number and lowest <= value <= highest and (hasattr(value, "__index__") or not whole)
    ):
        bounds = f"of {lowest} or more" if highest == math.inf else f"from {lowest} to {highest}"
        raise ValueError(f"{name} takes a {'whole ' * whole}number {bounds}, not '{value}'")


def _check_contents(given: dict[str, Any]) -> None:
    """The readers are imported only when needed, so that the command starts quickly."""
    # Notebook 12's `photos` may also be a gallery's list, or have braces.
    if "photos" in given and not str(given["photos"]).lower().endswith((".csv", "}")):
        from ..data.folders import list_photos

        list_photos(as_path(given["photos"]))
    if "rig" in given:
        from ..data.rigs import read_rig

        positions = len({*map(tuple, read_rig(as_path(given["rig"])).lights.round(9).tolist())})
        if given.get("n", 0) > positions:
            raise ValueError(f"n is {given['n']}, and the rig has only {positions} positions")
    if "reference" in given and not as_path(given["reference"]).is_file():
        raise ValueError(f"reference takes one photograph, not the folder '{given['reference']}'")
    if "environment" in given:
        from ..data.probes import read_probe

        read_probe(as_path(given["environment"]))
    if "pose_data" in given:
        from ..data.galleries import pointing04

        pointing04(as_path(given["pose_data"]))
