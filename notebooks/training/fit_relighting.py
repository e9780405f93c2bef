"""Refit the average faces with which `relight(aligned=True)` works.

    python notebooks/training/fit_relighting.py CroppedYale

The first ten people are left out, so that they can score it. The averages derive from the Extended
Yale Face Database B (Georghiades, Belhumeur and Kriegman, 2001; Lee, Ho and Kriegman, 2005), which
is free for research use only.
"""

import sys
from pathlib import Path

import numpy as np

import faceillum as fi
from faceillum.aligned.learned import SHIPPED
from faceillum.aligned.relighting import LIGHTS, MIRRORED, ONE_SIDE, STORED_SHAPE, correspondence
from faceillum.core.crop import FACE_SHAPE, PIXELS
from faceillum.core.warps import resize, sample


def average_faces(faces: fi.Faces) -> np.ndarray:
    """Average aligned faces under Yale B's lights, each warped to the mean and mirrored."""
    faces = faces[faces.flash_fired()]
    frontals = [resize(image, FACE_SHAPE) for image in faces.images[faces.nearest()]]
    exposures = [frontal.mean() for frontal in frontals]
    places = [PIXELS] * len(frontals)
    for _ in range(2):
        mean = np.mean([sample(f / e, p) for f, e, p in zip(frontals, exposures, places)], 0)
        places = [correspondence(mean + mean[:, ::-1], frontal) for frontal in frontals]

    sums, counts = np.zeros((len(LIGHTS), *STORED_SHAPE), np.float32), np.zeros(len(LIGHTS))
    for name, exposure, place in zip(faces.names, exposures, places):
        person = faces.of(name)
        for image, light in zip(person.images, person.known_lights()):
            number = np.argmax(LIGHTS @ light)
            warped = sample(resize(image, FACE_SHAPE), place)
            sums[number] += resize(warped, STORED_SHAPE) / exposure
            counts[number] += 1
    counts += counts[MIRRORED]
    if not counts.all():
        raise ValueError("the faces must cover Yale B's 64 lights")
    return (sums + sums[MIRRORED, :, ::-1]) / counts[:, None, None].astype(np.float32)


def save(averages: np.ndarray, path: Path) -> None:
    """Write one side's lights, as 8-bit square roots."""
    roots = np.sqrt(averages[ONE_SIDE])
    step = roots.max() / 255
    np.savez_compressed(path, roots=np.rint(roots / step).astype(np.uint8), step=step)


if __name__ == "__main__":
    yale = fi.load_faces(sys.argv[1])
    if len(others := yale.names[10:]) < 10:
        sys.exit("the averages must cover at least ten people, so that none can be recovered")
    save(average_faces(yale.of(*others)), SHIPPED / "relighting.npz")
