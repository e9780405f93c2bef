"""What `compensate` may spoil, in Lab: cheeks and teeth, and brows, irises, lips and beards."""

import cv2
import numpy as np
from pairs import PlainRatio, fitted

import faceillum as fi

# Outlines among MediaPipe's landmarks.
_CHEEKS = [[117, 101, 205, 187, 123], [346, 330, 425, 411, 352]]
_FEATURES = {
    "brows": [[63, 105, 66, 107, 55, 65, 52, 53], [293, 334, 296, 336, 285, 295, 282, 283]],
    "irises": [[159, 158, 153, 145], [386, 385, 380, 374]],
    "lips": [[88, 14, 318, 405, 17, 181]],
    "chin": [[194, 200, 418, 369, 175, 140]],
}


def inside(lab, corners):
    mask = cv2.fillPoly(np.zeros(lab.shape[:2], np.uint8), [np.rint(corners).astype(np.int32)], 1)
    return lab[mask > 0]


def measure(image, points):
    """The cheeks' spread of tint, their two mean colours, and the lightnesses in the mouth.

    The `points` are AFLW2000's own 68 landmarks.
    """
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab)
    outlines = points[[41, 1, 4, 31]], points[[46, 15, 12, 35]]
    cheeks = [inside(lab, 0.6 * corners + 0.4 * corners.mean(0)) for corners in outlines]
    tints = np.vstack(cheeks)[:, 1:]
    spread = np.percentile(np.linalg.norm(tints - np.median(tints, 0), axis=1), 95)
    return spread, np.array([cheek.mean(0) for cheek in cheeks]), inside(lab, points[60:68])[:, 0]


def skin_tone(cheeks):
    lightness, red, yellow = cheeks[cheeks[:, 0].argmax()]
    if np.hypot(red, yellow) < 4:
        return "no colour"
    angle = np.degrees(np.arctan2(lightness - 50, abs(yellow)))
    return "light" if angle > 41 else "medium" if angle > 10 else "dark"


def _colours(image, landmarks):
    """The cheeks' mean colour, and each feature's."""
    lab = cv2.cvtColor(np.float32(image), cv2.COLOR_RGB2Lab)

    def mean(outlines):
        return np.vstack([inside(lab, landmarks[one]) for one in outlines]).mean(0)

    return mean(_CHEEKS), np.array([mean(outlines) for outlines in _FEATURES.values()])


def features_lost(photo, light):
    """An evenly lit photograph is given a hard light by the plain ratio, and is then compensated.

    Against the original at the cheeks' lightness: how much lighter each feature is, in L, and how
    far the cheeks' and the lips' colours have moved, in a and b.
    """
    even = fitted(photo)
    result = fi.compensate(PlainRatio.relight(even, light, 0.15))
    cheeks, features = _colours(photo, even.landmarks)
    exposure = cheeks[0] / _colours(result, even.landmarks)[0][0]
    new_cheeks, new_features = _colours(np.minimum(exposure * result, 1), even.landmarks)
    return {
        "skin's L": cheeks[0],
        "chin's L below the skin's": cheeks[0] - features[3, 0],
        **dict(zip(_FEATURES, (new_features - features)[:, 0])),
        "lips' colour": np.linalg.norm((new_features - features)[2, 1:]),
        "skin's colour": np.linalg.norm((new_cheeks - cheeks)[1:]),
    }
