"""The usual ways in which a table of lights departs from ours, each in words with its cure."""

import numpy as np

_FROM_ANGLES = ("-sin(azimuth) cos(elevation)", "sin(elevation)", "cos(azimuth) cos(elevation)")
_REVERSED = (
    "x (or azimuth) has the opposite sign",
    "y points down (or elevation has the opposite sign)",
    "z points away from the camera",
)
_SIDES = ("right", "top", "left", "bottom")

# By its cure, each slip in the order: the photographs that still have a light, and those lights.
REORDERINGS = {
    "in reverse order": (np.s_[:], np.s_[::-1]),
    "if each photograph takes the next one's light": (np.s_[:-1], np.s_[1:]),
    "if each photograph takes the light of the one before": (np.s_[1:], np.s_[:-1]),
}


def cure(change: np.ndarray) -> str:
    """In words, a matrix (3, 3) that exchanges or reverses the lights' axes."""
    sources, signs = np.abs(change).argmax(1), change.sum(1)
    names = _FROM_ANGLES if sources[2] == 1 else ("x", "y", "z")
    terms = ["-" * int(sign < 0) + names[source] for sign, source in zip(signs, sources)]
    replacement = ", ".join(terms).replace("--", "")
    if sources[2] == 1:
        return (
            "if azimuth is measured round the camera's axis, and elevation from the picture's "
            f"plane: give the columns x, y, z as {replacement}"
        )
    causes = [cause for cause, sign in zip(_REVERSED, signs) if sign < 0]
    cause = " and ".join(causes) if list(sources) == [0, 1, 2] else "their axes are exchanged"
    return f"if {cause}: replace x, y, z with {replacement}"


def to_tell_apart(lights: np.ndarray, names: list[str]) -> str:
    """How to see whether these are the lights, or those half a turn round the camera's axis."""
    x, y, _ = lights.T / np.linalg.norm(lights, axis=1)
    side, index = np.unravel_index(np.argmax([x, y, -x, -y]), (4, len(lights)))
    return (
        f"One of the two turns the mesh inside out. Look at {names[index]}: take the first if its "
        f"lamp was toward the picture's {_SIDES[side]}, so that shadows fall toward the "
        f"{_SIDES[side - 2]}, and otherwise the second"
    )
