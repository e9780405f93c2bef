"""Fit faceillum/coefficients/layout.npz, which tells our aligned face from other framings.

    python notebooks/training/fit_layout.py DATA

It learns from yaleB11 to yaleB27, from every second person of LFW and of London, and from
rendered heads.
"""

import contextlib
import sys
from pathlib import Path

import cv2
import numpy as np
from sklearn.neural_network import MLPClassifier

import faceillum as fi
from faceillum.aligned.layout import layout_features
from faceillum.aligned.learned import SHIPPED
from faceillum.core import FACE_SHAPE, blur, hemisphere, resize, to_gray
from faceillum.core.crop import LANDMARKS, eyes_to_crop
from faceillum.data import list_photos, portrait
from faceillum.portraits import largest_portrait
from faceillum.portraits.finding.landmarks import eye_centres
from faceillum.shading import head

SHAPE = (64, 56)  # examples are made at a third of the crop's size
HEADS = range(100, 160)  # none of the built-in people
random = np.random.default_rng(0)


def framed(image, eyes, zoom, shift, roll):
    """The crop around two eyes: zoomed, shifted by this share of its size, and rolled."""
    middle = np.array(FACE_SHAPE[::-1]) / 2
    move = cv2.getRotationMatrix2D(middle, roll, zoom)
    move[:, 2] += 2 * middle * shift
    matrix = move @ np.r_[eyes_to_crop(eyes), [[0, 0, 1]]]
    border = random.choice([cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT])
    wall = random.choice([0, random.random(), 1])
    crop = cv2.warpAffine(image, matrix, FACE_SHAPE[::-1], borderMode=border, borderValue=wall)
    return resize(crop, SHAPE)


def ours(image, eyes):
    zoom, shift = random.uniform(0.9, 1.12), random.normal(0, 0.02, 2)
    return framed(image, eyes, zoom, shift, random.normal(0, 3))


def other(image, eyes):
    """Mostly a looser crop or a head shot; sometimes a close one that is askew or misplaced."""
    kind = random.random()
    if kind < 0.85:
        zoom = random.uniform(0.12, 0.72)
        shift = random.normal([0, 0.08], 0.05 if kind < 0.6 else 0.15)
        wide = framed(image, eyes, zoom, shift, random.normal(0, 6))
        return wide[random.integers(12) :][: -1 - random.integers(12)]  # as a landscape frame
    if kind < 0.93:
        return framed(image, eyes, random.uniform(0.5, 1.1), 0, random.uniform(60, 300))
    turn = random.uniform(0, 2 * np.pi)
    shift = random.uniform(0.35, 0.8) * np.array([np.cos(turn), np.sin(turn)])
    return framed(image, eyes, random.uniform(0.7, 1.3), shift, 0)


def field(sigma):
    smooth = blur(random.normal(size=SHAPE).astype(np.float32), sigma)
    return (smooth - smooth.mean()) / smooth.std()


def spoilt(image):
    """Mirrored, in other tones, partly shadowed or covered, clipped and noisy."""
    image = resize(image, SHAPE)[:, :: random.choice([1, -1])] ** random.uniform(0.45, 1.8)
    if random.random() < 0.3:
        image = image * np.clip(0.5 + random.uniform(0.3, 3) * field(12), 0.05, 1)
    if random.random() < 0.2:
        image = np.where(field(8) > 1, random.random() * image.max(), image)
    image = image / (image.max() + 1e-9) * random.uniform(0.1, 1.4)
    return np.clip(image + random.normal(0, random.uniform(0, 0.01), SHAPE), 0, 1).astype("f")


def featureless():
    """A failed flash, or shading alone: nothing in it says that the layout is wrong."""
    shading = 1 + random.uniform(0, 0.4) * field(random.uniform(10, 30))
    if random.random() < 0.3:
        shading = np.tensordot(random.normal(0, 0.02, 2), np.indices(SHAPE) - 30, 1) + 1
    noise = random.normal(0, random.uniform(0, 1) ** 3, SHAPE)
    return np.maximum(shading + noise, 0).astype(np.float32)


def examples(root):
    """Pairs of an image and whether it is laid out as ours."""
    lights = hemisphere(200)
    people = sorted(one for one in (root / "LFW").iterdir() if one.is_dir())[::2]
    photos = [fi.read_image(file) for one in people for file in list_photos(one).values()]
    london = sorted((root / "London").glob("*_front/*.jpg"))
    sitters = sorted({file.name.split("_")[0] for file in london})[::2]
    studio = [fi.read_image(file) for file in london if file.name.split("_")[0] in sitters]
    photos += [resize(photo, (340, 340)) for photo in studio] * 2  # plain backdrops are few
    for seed in HEADS:
        photos.append(to_gray(portrait(seed, random.normal(0, 15), random.choice(lights[:100]))))
        for image in fi.render(head(seed), random.choice(lights, 40) - [0, 0, 0.2]):
            yield image + random.uniform(0, 0.1) * head(seed).albedo, True
    for photo in photos:
        with contextlib.suppress(fi.NoFaceError, fi.PoseRangeError):
            found = largest_portrait(photo)
            eyes, frontal = eye_centres(found.landmarks), found.align()
            for _ in range(8):
                yield ours(frontal, LANDMARKS[:2]), True
                yield ours(photo, eyes), True
            for _ in range(50):
                yield other(photo, eyes), False
    yale = fi.load_faces(root / "CroppedYale")
    for image in yale.of(*(name for name in yale.names if "11" <= name[-2:] <= "27")).images:
        for _ in range(6):
            yield ours(image, LANDMARKS[:2]), True
    for _ in range(1500):
        yield featureless(), True


if __name__ == "__main__":
    pairs = [(layout_features(spoilt(x)), y) for x, y in examples(Path(sys.argv[1]))]
    model = MLPClassifier((64,), alpha=0.03, max_iter=25, random_state=0).fit(*zip(*pairs))
    layers = {
        f"layer{index}": np.r_[weights, [biases]].astype(np.float16)
        for index, (weights, biases) in enumerate(zip(model.coefs_, model.intercepts_))
    }
    np.savez_compressed(SHIPPED / "layout.npz", **layers)
