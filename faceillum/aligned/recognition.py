"""The best recogniser here: fine detail in shifting blocks, and a signature of the edges.

    model = Recognizer(threshold=0.08).fit(images, people)
    model.predict(probes)

The detail (`blocks.py`) tells people apart under any light. The signature (`signatures.py`) holds
up on small, blurred and everyday photographs. Two faces' similarity is a sum of the two.
"""

import numbers
from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from ..cones.classifiers import FaceClassifier
from ..core.arrays import as_list, as_people
from ..core.parallel import each
from .blocks import block_similarities, blocks, working_size
from .signatures import Signatures, edge_parts

UNKNOWN = "unknown"
STRANGER_THRESHOLD = 0.08

_SIGNATURE_WEIGHT = 0.5  # more helps everyday photographs a little, and costs in hard light
# Pixels down and right. A signature is enrolled at each, because crops are never quite aligned.
_SHIFTS = ((0, 0), (2.5, 0), (-2.5, 0), (0, 2.5), (0, -2.5))
# A mirror image has a face's sharpness and layout, but not its pores. So a few enrolled faces are
# also kept mirrored, and stand in for a stranger where there is hardly anyone else to compare with.
_MIRRORED, _STAND_IN_MARGIN = 3, 0.03
_RUNNER_UP = 0.55  # its share in a stranger's level; at this share the level suits any gallery
_SCALE = 0.53  # puts `STRANGER_THRESHOLD` where about one everyday stranger in 200 passes it
_FACES_PER_JOB = 32


class Recognizer(FaceClassifier):
    """Names aligned faces of any size under any light, from one or more photographs of each person.

    It is a scikit-learn classifier. `fit` takes crops (N, H, W) of 32 x 32 or more, and N labels.

    Parameters
    ----------
    threshold : float, optional
        A face whose best score is lower gets the label `unknown`. At `STRANGER_THRESHOLD`, 0.08,
        about one everyday stranger in 200 passes. By default every face gets a name.
    unknown : str or int
        The label of strangers. For scikit-learn's metrics on integer labels, use -1.
    signatures : Signatures, optional
        Refitted coefficients, in place of the shipped ones.

    References
    ----------
    H. F. Chen, P. N. Belhumeur and D. W. Jacobs, "In Search of Illumination Invariants", CVPR 2000,
    for the gradient's direction, which the light hardly changes.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.shading import head
    >>> lights = fi.direction([0, 60], [0, 20])
    >>> ann, bob = fi.render(head(1), lights), fi.render(head(2), lights)
    >>> model = fi.Recognizer().fit([ann[0], bob[0]], ["Ann", "Bob"])
    >>> model.predict([bob[1], ann[1]]).tolist()
    ['Bob', 'Ann']
    """

    def __init__(
        self,
        threshold: float | None = None,
        unknown: str | int = UNKNOWN,
        signatures: Signatures | None = None,
    ) -> None:
        self.threshold = threshold
        self.unknown = unknown
        self.signatures = signatures

    def fit(
        self, images: Iterable[ArrayLike], people: ArrayLike, lights: ArrayLike | None = None
    ) -> Self:
        """Enrol the faces. Their `lights` are not needed."""
        self._check_threshold()
        faces = as_list(images)
        self.classes_, labels = np.unique(as_people(people, len(faces)), return_inverse=True)
        order = np.argsort(labels, kind="stable")
        self.starts_ = np.searchsorted(labels[order], np.arange(len(self.classes_)))
        enrolled = [working_size(faces[index]) for index in order]
        mirrored = [enrolled[start][:, ::-1] for start in self.starts_[:_MIRRORED]]
        self.blocks_ = np.stack([blocks(face) for face in enrolled + mirrored], axis=-1)
        self.signatures_ = self._sign([edge_parts(face, _SHIFTS) for face in enrolled])
        return self

    def decision_function(self, images: Iterable[ArrayLike]) -> np.ndarray:
        """Scores (N, people), in the order of `classes_`. A stranger's best is near 0.

        A score says how much better a person matches than a stranger would. The other enrolled
        people show that level: the more there are, the better the runner-up matches by chance.
        """
        check_is_fitted(self)
        faces = as_list(images)
        starts = range(0, len(faces), _FACES_PER_JOB)
        jobs = [faces[start : start + _FACES_PER_JOB] for start in starts]
        similarities = np.concatenate(each(self._similarities, jobs))
        others = np.sort(similarities, axis=1)[:, :-1]
        level = _RUNNER_UP * others[:, -1] + (1 - _RUNNER_UP) * others.mean(1)
        return _SCALE * (similarities[:, :-1] - level[:, None])

    def predict(self, images: Iterable[ArrayLike]) -> np.ndarray:
        self._check_threshold()
        scores = self.decision_function(images)
        names = self.classes_[scores.argmax(1)]
        if self.threshold is None:
            return names
        if isinstance(self.unknown, str) or names.dtype.kind not in "iuf":
            names = names.astype(object)
        return np.where(scores.max(1) < self.threshold, np.array([self.unknown]), names)

    def score(
        self, images: Iterable[ArrayLike], people: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """The share of right answers. For someone who is not enrolled, `unknown` is right."""
        answers, enrolled = self.predict(images).tolist(), set(self.classes_.tolist())
        truth = as_people(np.asarray(people, object), len(answers)).tolist()
        wanted = [name if name in enrolled else self.unknown for name in truth]
        right = [answer == name for answer, name in zip(answers, wanted)]
        return float(accuracy_score(np.ones(len(right), bool), right, sample_weight=sample_weight))

    def _similarities(self, faces: list[np.ndarray]) -> np.ndarray:
        """(N, people + 1): to each person's likest photograph, and last to a stand-in stranger."""
        probes = [working_size(face) for face in faces]
        detailed = np.array([block_similarities(probe, self.blocks_) for probe in probes])
        cosines = self._sign([edge_parts(probe) for probe in probes]) @ self.signatures_.T
        overall = cosines.reshape(len(probes), -1, len(_SHIFTS)).max(2)
        own, mirrored = np.hsplit(detailed, [overall.shape[1]])
        people = np.maximum.reduceat(own + _SIGNATURE_WEIGHT * overall, self.starts_, axis=1)
        return np.c_[people, mirrored.mean(1) + _STAND_IN_MARGIN]

    def _sign(self, edges: list[np.ndarray]) -> np.ndarray:
        return (self.signatures or Signatures()).of(np.concatenate(edges))

    def _check_threshold(self) -> None:
        value = self.threshold
        if value is not None and not (isinstance(value, numbers.Real) and not np.isnan(value)):
            raise ValueError(f"threshold must be a number such as 0.08, or None, not {value!r}")
