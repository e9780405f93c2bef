"""A procedural head, drawn in millimetres: x to the right, y up, the origin between the eyes."""

import numpy as np
from scipy.interpolate import PchipInterpolator

from ..core.crop import FACE_SHAPE
from ..core.filters import blur
from ..core.warps import resize
from .surfaces import Surface

PORTRAIT_SHAPE = (440, 360)
FACE_IN_PORTRAIT = np.s_[140:332, 96:264]  # the aligned crop
PIXELS_PER_MM = 98 / 63
_EYE_ROW = 44.5
_EYE_X = 31.5


def _curve(y: np.ndarray, *points: tuple[float, float]) -> np.ndarray:
    """A smooth curve through (y, value) points, constant beyond them."""
    knots, values = np.transpose(sorted(points))
    return PchipInterpolator(knots, values)(np.clip(y, knots[0], knots[-1])).astype(np.float32)


def _step(distance: np.ndarray, softness: float = 0.6) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(distance / softness)


def head(seed: int | None = None, portrait: bool = False) -> Surface:
    """One person, or the average mannequin for None. The aligned face, or with `portrait` the whole head."""
    random = np.random.default_rng(seed or 0)

    def vary(usual: float, spread: float) -> float:
        return (
            usual
            if seed is None
            else usual + spread * float(np.clip(random.standard_normal(), -2, 2))
        )

    window = np.s_[:, :] if portrait else FACE_IN_PORTRAIT

    def mottle(grain: int, strength: float) -> np.ndarray:
        coarse = random.standard_normal([size // grain for size in PORTRAIT_SHAPE], np.float32)
        return blur(resize(coarse, PORTRAIT_SHAPE), grain / 3)[window] * (
            0 if seed is None else strength
        )

    y = (
        FACE_IN_PORTRAIT[0].start
        + _EYE_ROW
        - np.arange(PORTRAIT_SHAPE[0], dtype="f")[window[0], None]
    ) / PIXELS_PER_MM
    x = (
        np.arange(PORTRAIT_SHAPE[1], dtype="f")[None, window[1]] - (PORTRAIT_SHAPE[1] - 1) / 2
    ) / PIXELS_PER_MM
    side = np.abs(x)

    def bump(at_x: float, at_y: float | np.ndarray, wide: float, tall: float) -> np.ndarray:
        """A Gaussian bump and its mirror image."""
        across = np.exp(-(((x - at_x) / wide) ** 2))
        return (across + across[:, ::-1] if at_x else across) * np.exp(-(((y - at_y) / tall) ** 2))

    # The skull: a rounded cross-section for each height, then cheeks, brow, sockets and chin.
    jaw = vary(60, 2.5)
    half_width = _curve(
        y,
        (108, 1),
        (100, 34),
        (80, 60),
        (45, 73),
        (-10, 72),
        (-45, 67),
        (-72, jaw),
        (-98, 42),
        (-112, 22),
        (-117, 1),
    )
    profile = _curve(
        y,
        (108, 5),
        (98, 42),
        (75, 67),
        (45, 80),
        (15, 84),
        (-15, 82),
        (-60, 84),
        (-88, 79),
        (-104, 76),
        (-113, 64),
        (-117, 40),
    )
    inside = np.maximum(1 - (side / half_width) ** vary(2.3, 0.12), 0) * ((y < 108) & (y > -117))
    relief = vary(4, 1.2) * bump(42, vary(-27, 2), 19, 17) + vary(3, 0.9) * bump(27, 16, 22, 8)
    relief -= vary(9, 1.2) * bump(26, 0, 17, 12)
    relief += (
        6.5 * bump(_EYE_X, -0.5, 12, 8) + vary(5, 1.2) * bump(0, -102, 19, 12) + mottle(24, 0.7)
    )

    # The nose: a ridge that widens to the tip, and its wings.
    base, reach, wing = vary(-44, 1.6), vary(22, 2), vary(13.5, 1)
    ridge = _curve(
        y,
        (16, 0),
        (3, vary(1, 1)),
        (base / 2 + 4, reach * vary(0.52, 0.05)),
        (base + 11, reach),
        (base + 5, reach * 0.82),
        (base - 1, 2),
        (base - 6, 0),
    )
    relief += ridge * np.exp(-((side / _curve(y, (5, 8), (base + 8, vary(12, 0.8)))) ** 2.2))
    relief += 7.5 * bump(wing, base + 6, 5.5, 6)

    # The mouth: two lips on either side of a curved line.
    mouth, span, full = vary(-66.5, 1.6), vary(25, 1.8), vary(1, 0.13)
    line = mouth + vary(0, 1.2) * (x / span) ** 2 - 0.7 * np.exp(-((x / 5) ** 2))
    taper = np.maximum(1 - (x / span) ** 2, 0)
    parting = bump(0, line, 1000, 0.9) * _step(span - side, 2)
    relief += 3.5 * bump(0, mouth + 3, 26, 16) - 1.2 * parting - 2.5 * bump(0, mouth - 18, 17, 5)
    relief += taper * (
        2.5 * bump(0, line + 4 * full, 99, 3.5) + 3.2 * bump(0, line - 5 * full, 99, 4.5)
    )
    relief -= 0.9 * bump(0, mouth + 13, 3, 6) + 1.5 * bump(span + 1, mouth, 4, 5)
    height = profile * np.sqrt(inside) + relief * np.minimum(3 * inside, 1)

    skin = vary(0.58, 0.07)
    albedo = skin * (1 + mottle(20, 0.035) + mottle(6, 0.025) + mottle(2, 0.03))

    def paint(where: np.ndarray, shade: float | np.ndarray) -> None:
        albedo[...] += np.clip(where, 0, 1) * (shade - albedo)

    paint(max(vary(0.05, 0.12), 0) * _step(base - 3 - y + 0.25 * side, 6), 0.3 * skin)  # stubble
    upper = full * taper * (7.5 - 1.8 * np.exp(-((x / 3.5) ** 2)))
    paint(
        _step(line + upper - y) * _step(y - line + 9.5 * full * taper**0.7) * _step(span - side),
        0.7 * skin,
    )
    paint(parting, 0.2 * skin)
    paint(1.2 * bump(wing - 4, base + 1.5, 4, 2), 0.2 * skin)  # nostrils
    arch = vary(18, 1.4) - vary(0.011, 0.003) * (side - 36) ** 2
    brow = (
        _step(vary(3.2, 0.5) * (1.3 - side / 90) - np.abs(y - arch), 1.3)
        * _step(side - 11, 3)
        * _step(56 - side, 4)
    )
    paint(brow, skin * vary(0.38, 0.08) * (1 + mottle(2, 0.3)))
    across, gap = (side - _EYE_X) / vary(13.5, 0.6), vary(4.8, 0.45)
    lid = gap * (1 - across**2)
    level = y - vary(0.6, 0.6) * across
    paint(
        0.35 * np.exp(-((level - lid - 3.2) ** 2)) * _step(1.1 - np.abs(across), 0.2), 0.3 * skin
    )  # crease
    eye = _step(lid - level) * _step(level + 0.85 * lid)
    from_pupil = np.hypot(side - _EYE_X, y)
    paint(eye, 0.72)
    paint(eye * _step(5.8 - from_pupil), vary(0.17, 0.04))
    paint(eye * _step(2.3 - from_pupil), 0.03)
    paint(np.exp(-((level - lid) ** 2)) * _step(1.05 - np.abs(across), 0.1), 0.08)  # lashes

    # Outside the aligned crop: hair, and a neck in front of a plain wall.
    paint(_step(y - 64 + 62 * (side / 72) ** 4, 2.5), 0.12 * (1 + mottle(2, 0.3)))
    neck = np.sqrt(np.maximum(1 - (x / 50) ** 2, 0)) * (y < -60)
    paint(inside <= 0, np.where(neck > 0, 0.75 * skin, 0.3))
    return Surface.from_height(
        np.maximum(height, 40 * neck) * PIXELS_PER_MM, np.clip(albedo, 0.01, 1)
    )


def mannequin(shape: tuple[int, ...] = FACE_SHAPE) -> Surface:
    """Brunelli's polystyrene head: the average shape, with constant albedo."""
    shaped = head().resized(shape)
    return Surface(np.ones_like(shaped.albedo), shaped.normals, shaped.height)
