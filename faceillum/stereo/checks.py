"""Whether the stated lights can be those that lit the photographs.

Lights in the wrong order fit the values badly. Lights with a wrong axis fit them exactly as well
as the true ones, so the surface must tell: it faces the camera, its slopes are those of a height
field, and its outline curves away. The limits were set on renders and on DiLiGenT's cat.
"""

import numpy as np
from scipy import ndimage

from ..core.directions import FRONTAL, angle_between, unit
from ..core.filters import blur
from ..core.warps import resize
from ..shading.rendering import render
from ..shading.surfaces import Surface
from .conventions import describe, reorderings
from .heights import integrate
from .lambertian import least_squares, matte_weights
from .photographs import bounds, sample_of, shape_within

_PIXELS, _FEWEST_PIXELS, _SAMPLE = 8000, 100, 256
_ENOUGH = 0.6  # of the object must be lit well enough for a check, or that check is not made

_FEWEST_TO_ORDER = 5  # lamps that reach a pixel; with free strengths, fewer fit any order
_BETTER_ORDER = 1.5  # times a smaller misfit; on sound metals another order gains 1.1 at most
_UNEXPLAINED, _WORSE_THAN_FREE = 0.05, 2.2  # a misfit, and its ratio to that of the best lights
_FEWEST_FOR_FREE = 8  # lights; fewer, if they are free, fit shadows and gloss too
_ROUNDS = 6
_OUTLIER, _EXACT = 0.1, 0.005  # misfits, in shares of a pixel's mean

_SPREAD = 0.005  # the least eigenvalue of the sum of l l' over the lamps that reach a pixel
_AVERTED = 60  # degrees between the camera and the mean normal
_STEEP = 0.3  # n.z, under which slopes are noise
_SHAPED = 0.15  # of the pixels: where fewer show more shape than paint, the object is flat
_LESS_CURL = 1.4  # true lights have 1.5 to 20 times less than wrong ones
_TURNS = np.radians([0, *range(20, 161, 5)])  # a rig that is askew by less is left alone
_INWARD, _UNDECIDED = -0.4, 0.15  # the outline's mean outward tilt; a ball's is 0.9
_FEWEST_SHADOWS, _SHADOWS_AGREE = 20, 0.8  # values; and the share of them


def why_not_these_lights(
    images: np.ndarray, lights: np.ndarray, mask: np.ndarray, white: float, hollow: bool = False
) -> str:
    """What is wrong with the lights of small grey images (K, h, w), and the cure; "" if nothing.

    Values over `white` are clipped. A `hollow` object's outline may face inward.
    """
    box = bounds(mask)
    shape = shape_within(mask[box].shape, _PIXELS)
    inside = resize(mask[box].astype(np.float32), shape) > 0.99
    if inside.sum() < _FEWEST_PIXELS:
        return ""
    images = np.array([resize(image[box], shape) for image in images])
    weights = matte_weights(images, images > white)
    return _wrong_order(images, weights, lights, inside, hollow) or _wrong_axes(
        images, weights, lights, inside, hollow
    )


def _determine_normals(lights: np.ndarray, reached: np.ndarray, mask: np.ndarray) -> bool:
    directions, seen = unit(lights), reached.reshape(len(lights), -1)[:, sample_of(mask)]
    spreads = np.linalg.eigvalsh(np.einsum("kp,ki,kj->pij", seen, directions, directions))[:, 0]
    return bool(np.mean(spreads > _SPREAD) > _ENOUGH)


def _wrong_order(
    images: np.ndarray, weights: np.ndarray, lights: np.ndarray, mask: np.ndarray, hollow: bool
) -> str:
    """Among few lights another order can fit by chance, so it must also give a surface."""
    telling = mask & ((weights == 1).sum(0) >= _FEWEST_TO_ORDER)
    if telling.sum() < _ENOUGH * mask.sum():
        return ""
    chosen = sample_of(telling)[:_SAMPLE]
    values, lit = (part.reshape(len(images), -1)[:, chosen] for part in (images, weights))
    stated, bearable = _misfit(values, lit, lights), _WORSE_THAN_FREE * _misfit(values, lit, None)
    for cure, (kept, order) in reorderings(lights).items():
        misfit = _misfit(values[kept], lit[kept], order)
        if len(order) < _FEWEST_TO_ORDER or misfit > min(bearable, stated / _BETTER_ORDER):
            continue
        better = _misfit(values[kept], lit[kept], lights[kept]) > _BETTER_ORDER * misfit
        if better and not _wrong_axes(images[kept], weights[kept], order, mask, hollow):
            return f"the lights are not in the photographs' order. They fit {cure}"
    if stated > max(_UNEXPLAINED, bearable) and len(lights) >= _FEWEST_FOR_FREE:
        return (
            "the lights do not fit the photographs. Check that each is listed with its own "
            "photograph, and that elevation is measured from the horizontal, in degrees"
        )
    return ""


def _misfit(values: np.ndarray, lit: np.ndarray, lights: np.ndarray | None) -> float:
    """The median relative error of Lambert's law, with free strengths or, for None, free lights."""
    level = values.mean(0) + 1e-6
    weights, found = lit, lights
    if found is None:
        found = np.linalg.svd(values / level, full_matrices=False)[0][:, :3]
    for _ in range(_ROUNDS):
        field = least_squares(values, weights, found)
        if lights is None:
            found = least_squares(values.T, weights.T, field)
        else:
            shading = np.maximum(found @ field.T, 0)
            seen, expected = ((weights * shading * one).sum(1) + 1e-9 for one in (values, shading))
            found = found * np.clip(seen / expected, 0.5, 2)[:, None]
        errors = np.abs(values - np.maximum(found @ field.T, 0)) / level
        weights = lit / (1 + (errors / _OUTLIER) ** 2)
    return float(np.median(errors[lit == lit.max()])) + _EXACT


def _wrong_axes(
    images: np.ndarray, weights: np.ndarray, lights: np.ndarray, mask: np.ndarray, hollow: bool
) -> str:
    """Any rotation or reflection of the lights does the same to albedo * normal, the `field`."""
    if not _determine_normals(lights, weights == 1, mask) and lights[:, 2].max() > 0:
        return ""
    field = least_squares(images, weights, lights)
    normals = unit(field + 1e-12)
    change = _to_face_the_camera(normals[mask].mean(0))
    change = _to_lose_curl(field @ change.T, mask) @ change
    inside_out = np.diag([-1, -1, 1]) @ change  # the same shading, on the surface's mould
    outward = _outward(normals @ change.T, mask) * (-1 if hollow else 1)
    if np.allclose(change, np.eye(3)):
        if hollow or outward > _INWARD or _shadows_confirm(images, field, lights, mask):
            return ""
        return (
            f"under these lights the object is hollow. {describe([inside_out], lights)}. "
            "If it is hollow, like a bowl, set hollow to True"
        )
    changes = [change if outward > 0 else inside_out]
    if abs(outward) < _UNDECIDED:
        changes = [change, inside_out]
    return f"no surface looks like this under these lights. {describe(changes, lights)}"


def _to_face_the_camera(mean_normal: np.ndarray) -> np.ndarray:
    """The change of axes (3, 3) that makes z of the one along which the surface faces."""
    if angle_between(mean_normal, FRONTAL) < _AVERTED:
        return np.eye(3)
    axis = int(np.abs(mean_normal).argmax())
    change = np.roll(np.eye(3), 2 - axis, axis=0)
    change[2] *= np.sign(mean_normal[axis])
    return change


def _to_lose_curl(field: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The turn or reflection (3, 3) about z after which slopes p and q best keep p_y = q_x."""
    normals, albedo = unit(field + 1e-12), np.linalg.norm(field, axis=-1) + 1e-12
    facing = np.maximum(normals[..., 2], _STEEP)
    p, q = (blur((normals[..., axis] / facing).astype(np.float32), 1) for axis in (0, 1))
    usable = ndimage.binary_erosion(mask & (facing > _STEEP), iterations=2)
    if usable.sum() < _FEWEST_PIXELS:
        return np.eye(3)
    (p_down, p_x), (q_down, q_x) = ([one[usable] for one in np.gradient(s)] for s in (p, q))
    p_y, q_y = -p_down, -q_down
    # Through gloss and room light, paint tilts the normals a little, and that has curl.
    paint = np.hypot(*np.gradient(blur(np.log(albedo, dtype=np.float32), 1)))[usable]
    shaped = p_x**2 + p_y**2 + q_x**2 + q_y**2 > paint**2
    if shaped.mean() < _SHAPED:
        return np.eye(3)
    cosines, sines = np.cos(_TURNS)[:, None], np.sin(_TURNS)[:, None]
    curls = [
        np.median(np.abs(cosines * across[shaped] - sines * along[shaped]), axis=1)
        for across, along in ((p_y - q_x, p_x + q_y), (p_y + q_x, p_x - q_y))  # as is; y reversed
    ]
    mirrored, turn = np.unravel_index(np.argmin(curls), np.shape(curls))
    if curls[0][0] < _LESS_CURL * curls[mirrored][turn] + 1e-4:
        return np.eye(3)
    cosine, sine = cosines[turn, 0], sines[turn, 0]
    return np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]]) * [1, 1 - 2 * mirrored, 1]


def _outward(normals: np.ndarray, mask: np.ndarray) -> float:
    """How far the normals along the mask's outline tilt away from it, from -1 to 1."""
    down, across = np.gradient(blur(np.pad(mask, 3).astype(np.float32), 1.5))
    outline = mask & ~ndimage.binary_erosion(mask, iterations=3)
    away = np.dstack([-across, down])[3:-3, 3:-3][outline]
    away /= np.linalg.norm(away, axis=1, keepdims=True) + 1e-9
    return float((away * normals[outline][:, :2]).sum(1).mean())


def _shadows_confirm(
    images: np.ndarray, field: np.ndarray, lights: np.ndarray, mask: np.ndarray
) -> bool:
    """Whether the shadows that this surface would cast are in the photographs."""
    normals = unit(field + 1e-12).astype(np.float32)
    shading = np.tensordot(unit(lights), normals, (1, 2))
    cast = render(Surface(mask, normals, integrate(normals, mask)), unit(lights)) < shading / 2
    cast &= mask & (shading > _STEEP)
    dark = images[cast] < np.tensordot(lights, field, (1, 2))[cast] / 2
    return len(dark) >= _FEWEST_SHADOWS and dark.mean() > _SHADOWS_AGREE
