"""The notebooks' shared figures and their style."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np

from ..core.directions import to_polar

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000"]


def use_style() -> None:
    plt.rcParams.update(
        {
            "axes.prop_cycle": plt.cycler(color=PALETTE),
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


def for_display(image: np.ndarray, signed: bool = False) -> np.ndarray:
    """An image in 0..1. Signed images put zero at mid-grey; others are scaled to their highlights."""
    if image.ndim == 3:
        return np.clip(image, 0, 1)
    top = max(
        float(np.quantile(np.abs(image[::2, ::2]), 0.998)), 0.1 * float(np.abs(image).max()), 1e-12
    )
    if signed or image.min() < -0.1 * top:
        return np.clip(0.5 + 0.5 * image / top, 0, 1)
    return np.clip(image / max(top, 1.3 * float(np.median(image[::4, ::4]))), 0, 1)


def gallery(
    rows: Mapping[str, Sequence[np.ndarray] | np.ndarray],
    titles: Sequence[str] = (),
    size: float = 1.25,
    signed: bool = False,
) -> None:
    """Labelled rows of images. The titles run left to right, and on into later rows if there are more."""
    columns, first = max(map(len, rows.values())), next(iter(rows.values()))[0]
    tall = size * first.shape[0] / first.shape[1]
    heading = 0.2 * (1 + max((title.count("\n") for title in titles), default=-1))
    gap = heading + 0.06 if len(titles) > columns else 0.06
    width, height = columns * (size + 0.06) + 0.3, len(rows) * (tall + gap) - gap + heading + 0.1
    figure = plt.figure(figsize=(width, height), layout="none")
    figure.add_subplot().set_axis_off()  # saving turns the style's layout back on, and that needs a grid
    for row, (label, images) in enumerate(rows.items()):
        for column, image in enumerate(images):
            left, bottom = 0.3 + column * (size + 0.06), (len(rows) - 1 - row) * (tall + gap)
            axes = figure.add_axes((left / width, bottom / height, size / width, tall / height))
            axes.imshow(for_display(image, signed), cmap="gray", vmin=0, vmax=1)
            axes.set_axis_off()
            if row * columns + column < len(titles):
                axes.set_title(titles[row * columns + column], fontsize=9, pad=3)
            if not column:
                axes.text(
                    -0.04,
                    0.5,
                    label,
                    rotation=90,
                    ha="right",
                    va="center",
                    transform=axes.transAxes,
                )


def light_maps(sets: Mapping[str, np.ndarray]) -> None:
    """Polar plots of lights as seen from the camera, as in Ho, Lee and Kriegman's Fig. 4."""
    figure, panels = plt.subplots(
        1, len(sets), figsize=(3.2 * len(sets), 3.5), subplot_kw={"polar": True}, squeeze=False
    )
    for axes, (title, lights) in zip(panels[0], sets.items()):
        off_axis, around = to_polar(lights)
        axes.scatter(np.radians(around), off_axis, s=45, alpha=0.7, clip_on=False, zorder=3)
        axes.set(title=title, ylim=(0, max(90, off_axis.max())))
        axes.set_rgrids([25, 50, 75], ["25°", "50°", "75°"], fontsize=8)
        axes.set_thetagrids([0, 90, 180, 270], ["right", "up", "left", "down"])
        axes.tick_params(axis="x", pad=9)
    figure.supxlabel("Radius: angle from the camera axis (degrees)", fontsize=10)
