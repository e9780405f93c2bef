"""Whether the stated lights can be those that lit the photographs.

Lights in the wrong order fit the values badly. Lights with a wrong axis fit them exactly as well
as the true ones, so the surface must tell: it faces the camera, its slopes are those of a height
field, and its outline curves away. Few lamps, gloss or a flat object can imitate any one sign of a
wrong order, so two must agree. The limits were set on renders, DiLiGenT's cat, RealRTI's relief
and yaleB11-27.
"""

import numpy as np
from scipy import ndimage

from ..core.directions import FRONTAL, angle_between, unit
from ..core.filters import blur, gradients
from ..core.warps import resize
from ..shading.rendering import render
from ..shading.surfaces import Surface
from .conventions import REORDERINGS, cure, to_tell_apart
from .heights import integrate
from .lambertian import LambertianFit, factorise
from .masks import bounds, sample_of
from .photographs import shape_within

_PIXELS, _FEWEST_PIXELS, _SAMPLE = 8000, 100, 256
_CLEARLY, _NO_WORSE = 1.5, 0.9  # the stated lights' misfit or curl, over that of other lights
_FEWEST_TO_ORDER, _FEWEST_FOR_FREE = 5, 8  # lamps; fewer fit any order, or gloss if they are free
_OUTLIER, _EXACT = 0.1, 0.005  # errors, in shares of a pixel's mean
_UNEXPLAINED, _WORSE_THAN_FREE = 0.05, 2.2  # a misfit, and its ratio to that of the best lights

_AVERTED, _FROM_BEHIND = 60, 0.1  # degrees off the camera for the mean normal; a share of light
_COVERING = 0.3  # the median over the brightest part, in a photograph that lights most of it
_STEEP = 0.3  # n.z, under which slopes are noise
_SHAPED = 0.15  # of the pixels: where fewer show more shape than paint, the object is flat
_INWARD, _UNDECIDED = -0.4, 0.15  # the outline's mean outward tilt; a ball's is 0.9
_FEWEST_SHADOWS, _SHADOWS_AGREE = 20, 0.8  # values; and the share of them

# As stated; y reversed; a quarter turn; x and y exchanged. The other four are their moulds.
_AXES = np.eye(3)[[[0, 1, 2], [0, 1, 2], [1, 0, 2], [1, 0, 2]]]
_AXES[1:3, 1] *= -1
_MOULD = np.diag([-1, -1, 1])  # gives the same shading, on a surface that is inside out


def why_not_these_lights(fit: LambertianFit, hollow: bool, names: list[str] | None = None) -> str:
    """What is wrong with a fit's lights, and the cure; "" if nothing.

    A `hollow` object's outline may face inward. `names` are the photographs'.
    """
    box = bounds(fit.mask)
    shape = shape_within(fit.mask[box].shape, _PIXELS)
    inside = resize(fit.mask[box].astype(np.float32), shape) > 0.99
    if inside.sum() < _FEWEST_PIXELS:
        return ""
    photos = np.array([resize(photo[box], shape) for photo in fit.photos])
    fit = LambertianFit(photos, fit.lights, inside, fit.white)
    names = names or [f"image {index}" for index in range(len(photos))]
    return _wrong_order(fit, hollow) or _wrong_axes(fit, hollow, names)


def _wrong_order(fit: LambertianFit, hollow: bool) -> str:
    """Another order must make a height field, do clearly better by one sign, and worse by none."""
    chosen = sample_of(fit.mask)[:_SAMPLE]
    values, lit = (part.reshape(len(part), -1)[:, chosen] for part in (fit.photos, fit.weights))
    level = values.mean(0) + 1e-6

    def misfit(kept: slice, lights: np.ndarray | None) -> float:
        errors = factorise(values[kept], lit[kept], _OUTLIER * level, lights)[2]
        return _OUTLIER * float(np.median(errors[lit[kept] == lit[kept].max()])) + _EXACT

    for words, (kept, order) in REORDERINGS.items():
        if len(lights := fit.lights[order]) < _FEWEST_TO_ORDER:
            continue
        if (by_values := misfit(kept, fit.lights[kept]) / misfit(kept, lights)) > _NO_WORSE:
            other = fit.of(fit.photos[kept], lights)
            curl, other_curl = _curls(fit.field, fit.mask).min(), _curls(other.field, fit.mask)[0]
            least, most = sorted([by_values, curl / other_curl])
            sound = other_curl * _CLEARLY < 1 and not _inside_out(other, hollow)
            if sound and least > _NO_WORSE and most > _CLEARLY:
                return f"the lights are not in the photographs' order. They fit {words}"
    if len(values) >= _FEWEST_FOR_FREE:
        bearable = max(_UNEXPLAINED, _WORSE_THAN_FREE * misfit(np.s_[:], None))
        if misfit(np.s_[:], fit.lights) > bearable:
            return (
                "the lights do not fit the photographs. Check that each is listed with its own "
                "photograph, and that elevation is measured from the horizontal, in degrees"
            )
    return ""


def _wrong_axes(fit: LambertianFit, hollow: bool, names: list[str]) -> str:
    """Any exchange or reversal of the lights' axes does the same to albedo * normal."""
    change = _to_face_the_camera(fit)
    curls = _curls(fit.field @ change.T, fit.mask)
    if curls[0] > _CLEARLY * curls.min():
        change = _AXES[curls.argmin()] @ change
    if (change == np.eye(3)).all():
        if not _inside_out(fit, hollow):
            return ""
        advice = "If it is hollow, like a bowl, set hollow to True"
        return f"under these lights the object is hollow. They would fit {cure(_MOULD)}. {advice}"
    outward = _outward(fit.field @ change.T, fit.mask) * (-1 if hollow else 1)
    words = cure(change if outward > -_UNDECIDED else _MOULD @ change)
    if abs(outward) < _UNDECIDED:
        words += f"; or {cure(_MOULD @ change)}. {to_tell_apart(fit.lights @ change.T, names)}"
    return f"no surface looks like this under these lights. They would fit {words}"


def _to_face_the_camera(fit: LambertianFit) -> np.ndarray:
    """The change of axes that makes z of the one along which the surface faces.

    Grazing lamps can tilt the fit too, so lamps said to be behind it must also light most of it,
    unless they are all there are.

    """
    normal = unit(fit.field[fit.mask] + 1e-12).mean(0)
    usual, bright = np.quantile(fit.photos[:, fit.mask], [0.5, 0.95], axis=1)
    behind = fit.lights[:, 2] < 0
    from_behind = usual[behind & (usual > _COVERING * bright) | behind.all()].sum()
    if angle_between(normal, FRONTAL) < _AVERTED or from_behind <= _FROM_BEHIND * usual.sum():
        return np.eye(3)
    axis = int(np.abs(normal).argmax())
    return np.roll(np.eye(3), 2 - axis, axis=0) * [[1], [1], [np.sign(normal[axis])]]


def _curls(field: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """How far slopes p and q break p_y = q_x under each of `_AXES`; about 1 for noise or paint."""
    normals, albedo = unit(field + 1e-12), np.linalg.norm(field, axis=-1) + 1e-12
    facing = np.maximum(normals[..., 2], _STEEP)
    layers = normals[..., 0] / facing, normals[..., 1] / facing, np.log(albedo)
    usable = ndimage.binary_erosion(mask & (facing > _STEEP), iterations=2)
    p, q, paint = (gradients(blur(layer, 1))[:, usable] * [[1], [-1]] for layer in layers)
    # Through gloss and room light, paint tilts the normals a little, and that has curl.
    shaped = (p**2 + q**2).sum(0) > (paint**2).sum(0) + 1e-8
    if usable.sum() < _FEWEST_PIXELS or shaped.mean() < _SHAPED:
        return np.ones(len(_AXES))
    changed = np.tensordot(_AXES[:, :2, :2], [p[:, shaped], q[:, shaped]], 1)
    curls = np.median(np.abs(changed[:, 0, 1] - changed[:, 1, 0]), axis=1) + 1e-4
    return curls / np.median(curls)


def _outward(field: np.ndarray, mask: np.ndarray) -> float:
    """How far the normals along the mask's outline tilt away from it, from -1 to 1."""
    down, across = np.gradient(blur(np.pad(mask, 3).astype(np.float32), 1.5))
    outline = mask & ~ndimage.binary_erosion(mask, iterations=3)
    away = np.dstack([-across, down, 0 * down])[3:-3, 3:-3][outline]
    return float(np.vecdot(unit(away + 1e-12), unit(field[outline] + 1e-12)).mean())


def _inside_out(fit: LambertianFit, hollow: bool) -> bool:
    """Whether the outline faces inward, and the photographs lack the shadows that a bowl casts."""
    if hollow or _outward(fit.field, fit.mask) > _INWARD:
        return False
    normals, lights = unit(fit.field + 1e-12).astype(np.float32), unit(fit.lights)
    shading = np.tensordot(lights, normals, (1, 2))
    cast = render(Surface(fit.mask, normals, integrate(normals, fit.mask)), lights) < shading / 2
    dark = (fit.photos < fit.predicted / 2)[cast & fit.mask & (shading > _STEEP)]
    return len(dark) < _FEWEST_SHADOWS or dark.mean() < _SHADOWS_AGREE
