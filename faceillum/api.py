"""The plain calls: short forms for the largest face of a photograph.

They share their first arguments and their errors, which `estimate_light` describes.
"""

import numpy as np
from numpy.typing import ArrayLike

from .aligned.compensation import compensate_aligned
from .aligned.illuminant import LightEstimator
from .aligned.layout import require_our_layout
from .aligned.relighting import Relighter
from .core.arrays import as_photo, require_light, require_within, to_float, to_gray
from .core.crop import FACE_SHAPE, as_eyes, eyes_to_crop
from .core.warps import resize, warp
from .portraits.portrait import Portrait, largest_portrait
from .portraits.relighting.edits import lighting_of
from .portraits.transparency import with_alpha
from .shading.lighting import Light
from .shading.poses import Pose


def align(photo: ArrayLike, eyes: ArrayLike | None = None) -> np.ndarray:
    """The face seen from the front, as Yale B's grey crop.

    The photograph and the errors are as for `estimate_light`.

    Parameters
    ----------
    eyes : ((x, y), (x, y)), optional
        Pixels. With them the photograph is only turned, scaled and cut, and no head is fitted.

    Returns
    -------
    (192, 168) float32 ndarray
        In the photograph's own tones. What a turned head hides comes from its other half.

    References
    ----------
    .. [1] Georghiades, Belhumeur and Kriegman, "From Few to Many", PAMI 2001.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.data import portrait
    >>> fi.align(portrait(1, yaw=25)).shape
    (192, 168)
    """
    if eyes is None:
        return largest_portrait(photo).align()
    pixels = as_photo(photo)
    matrix = eyes_to_crop(as_eyes(eyes, pixels.shape))
    return require_light(warp(pixels, matrix, FACE_SHAPE), "the face")


def aligned_face(image: ArrayLike, aligned: bool, eyes: ArrayLike | None = None) -> np.ndarray:
    """The crop of a whole photograph, or an aligned face brought to the crop's size."""
    return resize(require_light(to_gray(image)), FACE_SHAPE) if aligned else align(image, eyes)


def _our_crop(image: ArrayLike) -> np.ndarray:
    """An aligned face at the crop's size. Any other framing is refused."""
    face = aligned_face(image, aligned=True)
    require_our_layout(face)
    return face


def estimate_pose(photo: ArrayLike, eyes: ArrayLike | None = None) -> Pose:
    """How the head is turned, relative to the line of sight to it.

    The arguments and errors are as for `estimate_light`.

    Returns
    -------
    Pose
        Yaw, pitch and roll in degrees. They are positive with the nose toward the image's left,
        the chin up, and the head tilted clockwise.

    References
    ----------
    .. [1] Kartynnik, Ablavatski, Grishchenko and Grundmann, "Real-time Facial Surface Geometry
       from Monocular Video on Mobile GPUs", 2019.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.data import portrait
    >>> pose = fi.estimate_pose(portrait(1, yaw=20, roll=-30))
    >>> round(pose.yaw, -1), round(pose.roll, -1)
    (20.0, -30.0)
    """
    return largest_portrait(photo, eyes).pose


def estimate_yaw(photo: ArrayLike, eyes: ArrayLike | None = None) -> float:
    """The yaw of `estimate_pose`: degrees, positive with the nose toward the image's left.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.data import portrait
    >>> round(fi.estimate_yaw(portrait(1, yaw=-30)), -1)
    -30.0
    """
    return estimate_pose(photo, eyes).yaw


def estimate_light(
    image: ArrayLike, aligned: bool = False, eyes: ArrayLike | None = None
) -> np.ndarray:
    """The direction of the main light on the face.

    Under diffuse light it is where most of that comes from; see `directionality`.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array, or a Pillow image
        An sRGB photograph, of integers or of floats in 0..1. Its largest face is meant.
    aligned : bool
        The image is a linear crop laid out as `align` makes it, and no head is fitted.
    eyes : ((x, y), (x, y)), optional
        Pixels. The face there is meant.

    Returns
    -------
    (3,) ndarray
        A unit vector toward the light: x to the image's right, y up, and z along the line of
        sight from the face to the camera. `angles` gives it in degrees.

    Raises
    ------
    NoFaceError, PoseRangeError
        No face fits, or the head is turned beyond about 75 degrees.

    References
    ----------
    .. [1] Brunelli, "Estimation of Pose and Illuminant Direction for Face Processing", 1997.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.data import portrait
    >>> azimuth, _ = fi.angles(fi.estimate_light(portrait(1, light=fi.direction(50, 10))))
    >>> bool(40 < azimuth < 60)
    True
    """
    if aligned:
        return LightEstimator().estimate(_our_crop(image))[0]
    return largest_portrait(image, eyes).light


def directionality(image: ArrayLike, aligned: bool = False, eyes: ArrayLike | None = None) -> float:
    """The share of the face's light that comes from one direction.

    The arguments and errors are as for `estimate_light`.

    Returns
    -------
    float
        From 0 for even light to 1 for a lamp alone. Under 0.3 the light is diffuse.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.data import portrait
    >>> fi.directionality(portrait(1, light=fi.direction(50, 10), ambient=0.05)) > 0.7
    True
    """
    if aligned:
        return LightEstimator().estimate(_our_crop(image))[1]
    return largest_portrait(image, eyes).directionality


def compensate(
    image: ArrayLike, aligned: bool = False, eyes: ArrayLike | None = None, strength: float = 1
) -> np.ndarray:
    """The photograph with its face in soft frontal light.

    Shadows are lifted and highlights dimmed by a gain, so every freckle stays the photograph's.
    An evenly lit face is left alone, and so are the background and other people.
    The other arguments, and the errors, are as for `estimate_light`.

    Parameters
    ----------
    strength : float
        The share of the change that is made, from 0 to 1.

    Returns
    -------
    float32 ndarray
        Of the input's shape, in 0..1, with any alpha as it was.

    References
    ----------
    .. [1] Brunelli, "Estimation of Pose and Illuminant Direction for Face Processing", 1997.
    .. [2] Zhang and others, "Portrait Shadow Manipulation", SIGGRAPH 2020.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.data import portrait
    >>> photo = portrait(1, light=fi.direction(60, 10))
    >>> before, after = (fi.find_portraits(one)[0] for one in (photo, fi.compensate(photo)))
    >>> after.unevenness < before.unevenness / 3
    True
    """
    if aligned:
        _our_crop(image)
        return with_alpha(compensate_aligned(image, strength), image)
    return largest_portrait(image, eyes).compensate(strength)


def relight(
    image: ArrayLike,
    light: Light | Portrait,
    aligned: bool = False,
    ambient: float = 0.15,
    strength: float = 1,
    *,
    softness: float = 10,
    gloss: float = 1,
    eyes: ArrayLike | None = None,
) -> np.ndarray:
    """The photograph with its face in another light.

    The old shading is taken out, and that of the fitted head under the new light is put in. To
    try many lights, fit the head once with `find_portraits` and call `Portrait.relight`.
    The other arguments, and the errors, are as for `estimate_light`.

    Parameters
    ----------
    light : (3,) or (K, 3) array, Lamp, list of Lamp, (H, 2H, 3) array, Lighting or Portrait
        Vectors toward white lamps, as from `direction`; coloured lamps; a light probe; or the
        light of another face. A vector of length 1 is as bright as the face's lit side was.
    ambient : float
        A diffuse fill, relative to the strongest lamp. The last three kinds bring their own.
    strength : float
        The share of the change that is made, from 0 to 1.
    softness : float
        Each lamp's radius in degrees, from 0 to 90.
    gloss : float
        Scales the skin's highlights, from 0 to 10. An aligned face has an average face's.

    Returns
    -------
    float32 ndarray
        Of the input's shape, in 0..1, with any alpha as it was.

    References
    ----------
    .. [1] Belhumeur and Kriegman, "What Is the Set of Images of an Object Under All Possible
       Illumination Conditions?", IJCV 1998.
    .. [2] Shashua and Riklin-Raviv, "The Quotient Image", PAMI 2001.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.data import portrait
    >>> relit = fi.relight(portrait(1), fi.direction(60, 20))  # from the image's left
    >>> bool(relit[150:200, 90:120].mean() > 1.5 * relit[150:200, 160:190].mean())
    True
    """
    if not aligned:
        return largest_portrait(image, eyes).relight(light, ambient, strength, softness, gloss)
    if gloss != 1:
        raise ValueError("gloss applies to whole photographs, not to aligned faces")
    _our_crop(image)
    face, strength = require_light(to_float(image)), require_within("strength", strength, 0, 1)
    relit = Relighter().relight(face, [lighting_of(light, ambient, softness)])[0]
    return with_alpha(face + strength * (relit - face), image)
