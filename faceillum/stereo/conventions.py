"""The usual ways in which a table of lights departs from ours, each in words with its cure."""

import numpy as np

from ..core.directions import angle_between

_SAME_LIGHTS = 8  # degrees
_SNAP = 0.2  # a change this near to an exchange of axes is one
_FROM_ANGLES = ("-sin(azimuth) cos(elevation)", "sin(elevation)", "cos(azimuth) cos(elevation)")
_REVERSED = (
    "x (or azimuth) has the opposite sign",
    "y points down (or elevation has the opposite sign)",
    "z points away from the camera",
)


def reorderings(lights: np.ndarray) -> dict[str, tuple[slice, np.ndarray]]:
    """By its cure, each slip in the order: the photographs that still have a light, and those."""
    return {
        "in reverse order": (slice(None), lights[::-1]),
        "if each photograph takes the next one's light": (slice(-1), lights[1:]),
        "if each photograph takes the light of the one before": (slice(1, None), lights[:-1]),
    }


def describe(changes: list[np.ndarray], lights: np.ndarray) -> str:
    """A sentence on the matrices (3, 3), any of which would put these lights right."""
    cures = [_in_words(change) for change in changes]
    for cure, (kept, reordered) in reorderings(
        lights
    ).items():  # on a ring of lamps, these look alike
        errors = [np.median(angle_between(reordered, lights[kept] @ one.T)) for one in changes]
        if min(errors) < _SAME_LIGHTS:
            cures.append(cure)
    return f"They would fit {'; or '.join(cures)}"


def _in_words(change: np.ndarray) -> str:
    exchange = np.rint(change)
    if np.abs(change - exchange).max() > _SNAP:
        if abs(change[2, 2] - 1) > _SNAP:
            return "if z pointed to the camera, and they were then turned round it"
        turn = np.degrees(np.arctan2(change[1, 0], change[0, 0]))
        mirrored = "y is reversed and " if np.linalg.det(change) < 0 else ""
        return f"if {mirrored}they are turned by {turn:.0f}° anticlockwise round the camera's axis"
    sources = np.abs(exchange).argmax(1)
    signs = exchange[range(3), sources]

    def replacements(names: tuple[str, ...]) -> str:
        terms = ("-" * int(sign < 0) + names[source] for sign, source in zip(signs, sources))
        return ", ".join(terms).replace("--", "")

    if sources[2] == 1:
        return (
            "if azimuth is measured round the camera's axis, and elevation from the picture's "
            f"plane: give the columns x, y, z as {replacements(_FROM_ANGLES)}"
        )
    causes = [cause for cause, sign in zip(_REVERSED, signs) if sign < 0]
    cause = " and ".join(causes) if list(sources) == [0, 1, 2] else "their axes are exchanged"
    return f"if {cause}: replace x, y, z with {replacements(('x', 'y', 'z'))}"
