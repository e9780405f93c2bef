"""A face's signature: where its edges lie, less the ways in which one person's photographs differ.

It survives blur, expression and another day, which the fine detail of `blocks.py` does not. The
edges are split into the part that both halves of the face share and the part in which they
differ. Each is damped along the directions that `training/signatures.py` found to vary within a
person: within-class whitening.
"""

from collections.abc import Sequence

import numpy as np

from ..core.filters import (
    blur,
    edge_histograms,
    edge_votes,
    gradients,
    mirrored_histograms,
    unit_rows,
)
from .learned import Learned

PARTS = {"shared": 1.0, "differing": 0.6}  # and their weights: light and pose spoil the second more
_CELLS = (16, 14)
_FINEST, _COARSEST = 1.0, 1.5  # pixels: the blurs between which edges count
_DARK = 0.06  # of the mean brightness joins the logarithm, to quieten a shadow's noise

Shifts = Sequence[tuple[float, float]]


def edge_parts(small: np.ndarray, shifts: Shifts = ((0, 0),)) -> np.ndarray:
    """The two `PARTS` of the edges of a face at its working size, at each shift: (shifts, 2, D)."""
    level = np.log(blur(small, _FINEST) + _DARK * small.mean() + 1e-20)
    votes = edge_votes(gradients(level - blur(level, _COARSEST)))
    edges = np.array([edge_histograms(votes, _CELLS, 1, shift) for shift in shifts])
    left, right = (one[..., : _CELLS[1] // 2] for one in (edges, mirrored_histograms(edges)))
    return np.stack([left + right, left - right], axis=1).reshape(len(shifts), 2, -1)


class Signatures(Learned):
    """The average face's edges, and the directions in which one person's vary."""

    file = "signature.npz"

    def of(self, parts: np.ndarray) -> np.ndarray:
        """Unit rows for `edge_parts` (N, 2, D). Their cosines say how alike the faces are."""
        whitened = []
        for index, (name, weight) in enumerate(PARTS.items()):
            own = parts[:, index] - self.coefficients[f"{name}_mean"]
            varying = self.coefficients[f"{name}_varying"]
            whitened.append(weight * (own - own @ varying @ varying.T))
        return unit_rows(np.hstack(whitened))
