"""The notebooks' shared figures and their style."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

import matplotlib
import numpy as np

from ..core.directions import to_polar
from ..core.warps import resize

if TYPE_CHECKING:  # pyplot and its axes are slow to load, and a batch draws nothing
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000"]

_GAP, _LINE = 0.06, 0.17  # inches: between pictures, and for a line of text
_TALLEST = 1.6  # a picture's height over its width; taller ones are drawn narrower
_PIXELS_PER_INCH = 300  # larger photographs are shrunk first, which spares Matplotlib's memory

Row = Sequence[np.ndarray | None] | np.ndarray


def use_style() -> None:
    matplotlib.rcParams.update(
        {
            "axes.prop_cycle": matplotlib.rcsetup.cycler(color=PALETTE),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 10,
            "figure.figsize": (6.4, 3.4),
            "figure.dpi": 90,
            "font.size": 10,
            "figure.constrained_layout.use": True,
            "legend.frameon": False,
            "text.parse_math": False,
        }
    )


def for_display(image: np.ndarray, signed: bool = False, white: float | None = None) -> np.ndarray:
    """An image in 0..1. Colour is left as it is, and grey is scaled so that `white` becomes 1.

    By default `white` is the image's own highlights. Signed images put zero at mid-grey.
    """
    values = _as_float(image)
    if values.ndim == 3:
        return np.clip(values, 0, 1)
    white = white or _highlights(values)
    if signed or values.min() < -0.1 * white:
        return np.clip(0.5 + 0.5 * values / white, 0, 1)
    return np.clip(values / white, 0, 1)


def _as_float(image: np.ndarray) -> np.ndarray:
    values = np.asarray(image)
    if values.dtype in (np.uint8, np.uint16):
        return values / np.float32(np.iinfo(values.dtype).max)
    return np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)


def _highlights(image: np.ndarray) -> float:
    """The value to show as white: above nearly every pixel, and well above the typical one."""
    sizes = np.abs(_as_float(image))
    typical, bright = np.quantile(sizes[::2, ::2], [0.5, 0.998])
    return float(max(bright, 1.3 * typical, 0.1 * sizes.max(), 1e-12))


def gallery(
    rows: Mapping[str, Row],
    titles: Sequence[str] | Mapping[str, Sequence[str]] = (),
    size: float = 1.25,
    signed: bool = False,
    scale: Literal["each", "row", "all", "none"] = "each",
) -> list[list["Axes"]]:
    """Labelled rows of grey or colour images of any shapes, each `size` inches wide.

    None leaves a place empty. `titles` run left to right and on into later rows, or are given by
    row label. `scale` says which grey images share one white; with "none" it is 1. The result is
    each row's axes, in the images' own pixels, to draw on.
    """
    import matplotlib.pyplot as plt

    columns = max(map(len, rows.values()), default=0)
    if not columns:
        raise ValueError("a gallery needs at least one image")
    if not isinstance(titles, Mapping):
        titles = {label: titles[row * columns :][:columns] for row, label in enumerate(rows)}
    pictures = {label: [one for one in row if one is not None] for label, row in rows.items()}
    whites = _whites(pictures, scale)
    heights = {label: size * _aspect(images) for label, images in pictures.items()}
    headings = {label: _GAP + _LINE * _lines(titles.get(label, ())) for label in rows}
    margin = _GAP + _LINE * _lines(list(rows))
    width = margin + columns * (size + _GAP)
    height = sum(heights.values()) + sum(headings.values())

    figure = plt.figure(figsize=(width, height), layout="none")
    figure.add_subplot().set_axis_off()  # saving turns the style's layout on, which needs a grid
    grid, bottom = [], height
    for label, images in rows.items():
        bottom -= headings[label] + heights[label]
        middle = (bottom + heights[label] / 2) / height
        figure.text((margin - _GAP) / width, middle, label, rotation=90, ha="right", va="center")
        panels = []
        for column, image in enumerate(images):
            left = margin + column * (size + _GAP)
            box = (left / width, bottom / height, size / width, heights[label] / height)
            panels.append(figure.add_axes(box))
            panels[-1].set_axis_off()
            if image is not None:
                _draw(panels[-1], np.asarray(image), size, signed, whites[label])
        for axes, title in zip(panels, titles.get(label, ())):
            axes.set_title(title, fontsize=9, pad=3)
        grid.append(panels)
    return grid


def _whites(pictures: dict[str, list[np.ndarray]], scale: str) -> Mapping[str, float | None]:
    """Each row's white, or None where each image finds its own."""
    if scale in ("each", "none"):
        return dict.fromkeys(pictures, None if scale == "each" else 1.0)
    if scale not in ("row", "all"):
        raise ValueError(f"scale must be 'each', 'row', 'all' or 'none', not {scale!r}")
    by_row = {}
    for label, images in pictures.items():
        by_row[label] = max((_highlights(one) for one in images if np.ndim(one) == 2), default=0)
    return by_row if scale == "row" else dict.fromkeys(pictures, max(by_row.values()))


def _aspect(images: list[np.ndarray]) -> float:
    """Height over width of the row that holds these images."""
    aspects = [len(one) / len(one[0]) for one in images] or [1]
    return min(float(np.median(aspects)), _TALLEST)


def _lines(texts: Sequence[str]) -> int:
    return max((len(str(text).splitlines()) for text in texts), default=0)


def _draw(axes: "Axes", image: np.ndarray, size: float, signed: bool, white: float | None) -> None:
    rows, columns = image.shape[:2]
    shrink = max(rows, columns) / (size * _PIXELS_PER_INCH)
    if shrink > 1:
        image = resize(_as_float(image), (int(rows / shrink) + 1, int(columns / shrink) + 1))
    extent = (-0.5, columns - 0.5, rows - 0.5, -0.5)
    axes.imshow(for_display(image, signed, white), cmap="gray", vmin=0, vmax=1, extent=extent)
    axes.set_autoscale_on(False)  # what is drawn over the picture must not move it


def light_maps(sets: Mapping[str, np.ndarray]) -> None:
    """Polar plots of lights as the camera sees them (Ho, Lee and Kriegman's Fig. 4), on one scale.

    A light that is listed several times is drawn larger. The shaded ring lies behind the face.
    """
    import matplotlib.pyplot as plt

    farthest = max(to_polar(lights)[0].max() for lights in sets.values())
    rim = max(90, 30 * np.ceil((farthest - 0.5) / 30))
    rings = np.arange(30, rim + 1, 30)
    figure, panels = plt.subplots(
        1, len(sets), figsize=(3.2 * len(sets), 3.5), subplot_kw={"polar": True}, squeeze=False
    )
    for axes, (title, lights) in zip(panels[0], sets.items()):
        distinct, repeats = np.unique(np.round(lights, 6), axis=0, return_counts=True)
        off_axis, around = to_polar(distinct)
        axes.fill_between(np.linspace(0, 2 * np.pi, 100), 90, rim, color="0.92", linewidth=0)
        axes.scatter(np.radians(around), off_axis, 40 * repeats**0.7, clip_on=False, zorder=3)
        axes.set(title=title, ylim=(0, rim))
        axes.set_rgrids(rings, [f"{ring:.0f}°" for ring in rings], angle=97, fontsize=8)
        axes.set_thetagrids([0, 90, 180, 270], ["right", "up", "left", "down"])
        axes.tick_params(axis="x", pad=9)
    behind = "; shaded: behind the face" if rim > 90 else ""
    figure.supxlabel(f"Radius: angle from the camera axis (degrees){behind}", fontsize=10)
