"""The notebooks' shared figures and their style."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import matplotlib
import numpy as np

from ..core.directions import to_polar
from ..core.warps import resize

if TYPE_CHECKING:  # pyplot and its axes are slow to load, and a batch draws nothing
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000"]

_NARROWEST = 5  # inches: a smaller figure would be enlarged in print, and its text with it
_LINE = 0.17  # inches, for a line of text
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
            "figure.constrained_layout.use": True,
            "legend.frameon": False,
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
    """Labelled rows of grey or colour images of any shapes, each about `size` inches wide.

    A few are drawn larger. None leaves a place empty. `titles` run left to right and on into later
    rows, or are given by row label. `scale` says which grey images share one white; with "none" it
    is 1. The result is each row's axes, in the images' own pixels, to draw on.
    """
    import matplotlib.pyplot as plt

    columns = max(map(len, rows.values()), default=0)
    if not columns:
        raise ValueError("a gallery needs at least one image")
    if not isinstance(titles, Mapping):
        titles = {label: titles[row * columns :][:columns] for row, label in enumerate(rows)}
    size = max(size, _NARROWEST / columns)
    heights = [size * _aspect(images) for images in rows.values()]
    headings = _LINE * sum(map(_lines, titles.values()))
    figure = plt.figure(figsize=(columns * size + _LINE, sum(heights) + headings))
    figure.set_layout_engine("compressed", w_pad=0.03, h_pad=0.03, wspace=0, hspace=0)
    grid = figure.subplots(len(rows), columns, squeeze=False, height_ratios=heights)
    plt.setp(figure.axes, xticks=[], yticks=[], frame_on=False)
    for panels, (label, images), white in zip(grid, rows.items(), _whites(rows, scale)):
        panels[0].set_ylabel(label, parse_math=False)
        for axes, image in zip(panels, images):
            if image is not None:
                _draw(axes, np.asarray(image), size, signed, white)
        for axes, title in zip(panels, titles.get(label, ())):
            axes.set_title(title, fontsize=9, pad=3, parse_math=False)
    return [list(panels[: len(images)]) for panels, images in zip(grid, rows.values())]


def _whites(rows: Mapping[str, Row], scale: str) -> Sequence[float | None]:
    """Each row's white, or None where each image finds its own."""
    if scale in ("each", "none"):
        return [None if scale == "each" else 1.0] * len(rows)
    if scale not in ("row", "all"):
        raise ValueError(f"scale must be 'each', 'row', 'all' or 'none', not {scale!r}")
    greys = [[one for one in row if one is not None and np.ndim(one) == 2] for row in rows.values()]
    by_row = [max(map(_highlights, images), default=0) for images in greys]
    return by_row if scale == "row" else [max(by_row)] * len(rows)


def _aspect(images: Row) -> float:
    """Height over width of the row that holds these images."""
    aspects = [len(one) / len(one[0]) for one in images if one is not None] or [1]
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


def light_maps(sets: Mapping[str, np.ndarray], numbered: bool = False) -> None:
    """Polar plots of lights as the camera sees them (Ho, Lee and Kriegman's Fig. 4), on one scale.

    A light that is listed several times is drawn larger. The shaded ring lies behind the face.
    Lights are `numbered` from 1, in their order; a repeated one shows its first number.
    """
    import matplotlib.pyplot as plt

    farthest = max(to_polar(lights)[0].max() for lights in sets.values())
    rim = max(90, 45 * np.ceil((farthest - 0.5) / 45))
    rings, side = np.arange(45, rim + 1, 45), max(3.2, _NARROWEST / len(sets))
    figure = plt.figure(figsize=(side * len(sets), side + 2 * _LINE))
    for column, (title, lights) in enumerate(sets.items(), 1):
        axes: Any = figure.add_subplot(1, len(sets), column, polar=True)
        rounded = np.round(lights, 6)
        distinct, first, repeats = np.unique(rounded, axis=0, return_index=True, return_counts=True)
        axes.fill_between(np.linspace(0, 2 * np.pi, 100), 90, rim, color="0.92", linewidth=0)
        sizes = 170 if numbered else 40 * repeats**0.7
        axes.scatter(*on_a_map(distinct), sizes, clip_on=False, zorder=3)
        for number, *place in zip(first + 1, *on_a_map(distinct)) if numbered else ():
            axes.text(*place, number, color="w", size=8, ha="center", va="center_baseline")
        axes.set(title=title, ylim=(0, rim))
        axes.set_rgrids(rings, [f"{ring:.0f}°" for ring in rings], angle=158, fontsize=8)
        axes.set_thetagrids([0, 90, 180, 270], ["right", "up", "left", "down"])
        axes.tick_params(axis="x", pad=9)
    behind = "; shaded: behind the face" if rim > 90 else ""
    figure.supxlabel(f"Radius: angle from the camera axis (degrees){behind}", fontsize=10)


def on_a_map(lights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where `light_maps` draws these lights, in its axes' coordinates."""
    off_axis, around = to_polar(lights)
    return np.radians(around), off_axis
