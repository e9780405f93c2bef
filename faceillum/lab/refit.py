"""`faceillum refit`: fitting the coefficients anew, into a folder."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from ..aligned.compensation import Compensator
from ..aligned.illuminant import LightEstimator
from ..aligned.learned import Learned
from ..aligned.network_training import require_enough
from ..aligned.signature_training import learn_signatures
from ..aligned.signatures import Signatures
from ..core.parallel import each
from ..data.datasets import load_faces
from ..data.faces import Faces
from ..data.images import read_image
from ..portraits.calls import align
from ..portraits.direction import PortraitLight
from ..portraits.direction_training import learn_portrait_light
from ..portraits.portrait import find_portraits

FEWEST_PEOPLE = 10  # so that the averages show nobody, and the networks suit other people
_PUBLIC_SETS = ("CroppedYale", "London", "LFW")
_SCORED_YALE = [f"yaleB{number:02}" for number in range(1, 11)]


def refit(data: Path, folder: Path, replace: bool = False) -> None:
    """Fit what `data` allows, and write it into `folder`.

    One set of aligned faces with lights gives `LightEstimator` and `Compensator`. A folder that
    holds CroppedYale, London and LFW gives the whole photographs' light and the signatures too.
    """
    public = all((data / name).is_dir() for name in _PUBLIC_SETS)
    fits: dict[str, Callable[[], Learned]] = {
        LightEstimator.file: lambda: LightEstimator().fit(faces),
        Compensator.file: lambda: Compensator().fit(faces),
    }
    if public:
        fits[PortraitLight.file] = lambda: fit_portrait_light(data / "London", faces)
        fits[Signatures.file] = lambda: learn_signatures(lfw_faces(data / "LFW", "tuning"))
    if not replace and (there := [file for file in fits if (folder / file).exists()]):
        raise ValueError(
            f"{folder} already holds {', '.join(there)}; choose another folder, or add --replace"
        )
    faces = load_faces(data / "CroppedYale" if public else data)
    faces = faces[faces.flash_fired()]
    require_enough(faces, FEWEST_PEOPLE)
    folder.mkdir(parents=True, exist_ok=True)
    fitted = {file: fit() for file, fit in fits.items()}  # a failure leaves every file as it was
    for file, model in fitted.items():
        model.save(folder / file)
        print(f"Wrote {folder / file}; read it with {type(model).__name__}.load")


def fit_portrait_light(london: Path, yale: Faces) -> PortraitLight:
    """Learn from every second person of London's set, and from Yale B beyond its first ten."""
    people = sorted({file.name.split("_")[0] for file in london.glob("*_front/*.jpg")})[::2]
    files = [file for name in people for file in sorted(london.glob(f"*_front/{name}_*.jpg"))]
    if len(people) < FEWEST_PEOPLE:
        raise ValueError(f"{london}/neutral_front needs at least {2 * FEWEST_PEOPLE} people")
    evenly_lit = each(lambda file: align(read_image(file, color=True)), files)
    return learn_portrait_light(evenly_lit, yale[~np.isin(yale.people, _SCORED_YALE)])


def lfw_faces(lfw: Path, part: str) -> Faces:
    """Every second person of LFW, aligned: the "tuning" part from the first, else from the second.

    The named face is the one in the middle. A photograph in which none is found is left out.
    """
    folders = sorted(folder for folder in lfw.iterdir() if folder.is_dir())
    chosen = folders[0 if part == "tuning" else 1 :: 2]
    return _middle_faces(file for folder in chosen for file in sorted(folder.glob("*.jpg")))


def _middle_faces(files: Iterable[Path]) -> Faces:
    def middle(file: Path) -> list[tuple[np.ndarray, str]]:
        photo = read_image(file, color=True)
        centre = np.array(photo.shape[1::-1]) / 2
        portraits = find_portraits(photo)
        portraits.sort(key=lambda one: float(np.linalg.norm(one.landmarks.mean(0) - centre)))
        return [(portrait.align(), file.parent.name) for portrait in portraits[:1]]

    found = [face for faces in each(middle, files, "Aligning") for face in faces]
    return Faces(np.array([face for face, _ in found]), np.array([name for _, name in found]))
