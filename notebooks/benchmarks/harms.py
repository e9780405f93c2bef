"""Cheeks and teeth in Lab, placed by AFLW2000's own 68 landmarks."""

import cv2
import numpy as np


def inside(lab, corners):
    mask = cv2.fillPoly(np.zeros(lab.shape[:2], np.uint8), [np.rint(corners).astype(np.int32)], 1)
    return lab[mask > 0]


def measure(image, points):
    """The cheeks' spread of tint, their two mean colours, and the lightnesses in the mouth."""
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
