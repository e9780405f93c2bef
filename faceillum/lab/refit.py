"""`faceillum refit`: fitting the coefficients anew, into a folder."""

import math
from pathlib import Path

import numpy as np

from ..aligned.compensation import Compensator
from ..aligned.illuminant import LightEstimator
from ..aligned.learned import Learned
from ..aligned.signatures import Signatures
from ..aligned.training.networks import require_enough
from ..aligned.training.signatures import learn_signatures
from ..api import align
from ..core.parallel import each
from ..data.datasets import load_faces
from ..data.faces import Faces
from ..data.images import read_image
from ..portraits.portrait import find_portraits

FEWEST_PEOPLE = 10  # so that the averages show nobody, and the networks suit other people
_PUBLIC_SETS = ("CroppedYale", "London", "LFW")


def refit(data: Path, folder: Path, replace: bool = False) -> None:
    """Fit what `data` allows, and write it into `folder`.

    One set of aligned faces with lights gives `LightEstimator` and `Compensator`. A folder that
    holds CroppedYale, London and LFW gives the signatures too, and remakes the shipped files: the
    `Compensator` then leaves out Yale B's first ten people, who score it.
    """
    public = all((data / name).is_dir() for name in _PUBLIC_SETS)
    files = [LightEstimator.file, Compensator.file, *([Signatures.file] if public else [])]
    if not replace and (there := [file for file in files if (folder / file).exists()]):
        raise ValueError(
            f"{folder} already holds {', '.join(there)}; choose another folder, or add --replace"
        )
    faces = load_faces(data / "CroppedYale" if public else data)
    faces = faces[faces.flash_fired()]
    unscored = faces.of(*faces.names[10:]) if public else faces
    require_enough(unscored, FEWEST_PEOPLE)
    folder.mkdir(parents=True, exist_ok=True)

    fitted: list[Learned] = [LightEstimator().fit(faces), Compensator().fit(unscored)]
    if public:
        fitted.append(learn_signatures(lfw_faces(data / "LFW"), london_faces(data / "London")))
    for model in fitted:  # only now, so that a failure leaves every file as it was
        model.save(folder / model.file)
        print(f"Wrote {folder / model.file}; read it with {type(model).__name__}.load")


def london_faces(london: Path) -> list[np.ndarray]:
    """Every second person of London's set, aligned. The others are kept for scoring."""
    people = sorted({file.name.split("_")[0] for file in london.glob("*_front/*.jpg")})[::2]
    if len(people) < FEWEST_PEOPLE:
        raise ValueError(f"{london}/neutral_front needs at least {2 * FEWEST_PEOPLE} people")
    files = [file for name in people for file in sorted(london.glob(f"*_front/{name}_*.jpg"))]
    return each(lambda file: align(read_image(file, color=True)), files)


def lfw_faces(lfw: Path) -> Faces:
    """Every second person of LFW, aligned. The others are kept for scoring.

    The named face is the one in the middle. A photograph in which none is found is left out.
    """

    def middle(file: Path) -> np.ndarray | None:
        photo = read_image(file, color=True)
        centre = np.array(photo.shape[1::-1]) / 2
        portraits = find_portraits(photo)
        portraits.sort(key=lambda one: math.dist(one.landmarks.mean(0), centre))
        return portraits[0].align() if portraits else None

    people = sorted(folder for folder in lfw.iterdir() if folder.is_dir())[::2]
    files = [file for person in people for file in sorted(person.glob("*.jpg"))]
    faces = dict(zip(files, each(middle, files, "Aligning")))
    found = [file for file in files if faces[file] is not None]
    names = [file.parent.name for file in found]
    return Faces(np.array([faces[file] for file in found]), np.array(names))
