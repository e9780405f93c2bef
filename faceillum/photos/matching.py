"""Naming faces after the people of a gallery."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..data.galleries import Gallery
from ..data.images import open_image
from ..lab.batches import attempts
from ..lab.errors import briefly
from ..portraits.portrait import Portrait
from .findings import Crop, Row, largest_face
from .journal import digest_of


class Matcher:
    """The gallery, enrolled from each photograph's largest face. `failures` lists the others."""

    @briefly()
    def __init__(self, gallery: Gallery, aligned: bool, threshold: float | None = None) -> None:
        from ..aligned import recognition  # scikit-learn is slow to load, and only needed here

        def crop(_: str, path: Path) -> np.ndarray:
            return largest_face(open_image(path).pixels, aligned).align()

        tried = list(attempts(crop, gallery.photos.items(), "Gallery"))
        faces = {name: face for name, face, _ in tried if face is not None}
        if not faces:
            raise ValueError(f"no one could be enrolled: {tried[0].name}: {tried[0].error}")
        failures = [(name, error) for name, _, error in tried if error]
        self.failures = pd.DataFrame(failures, columns=["file", "error"])
        self.threshold = recognition.STRANGER_THRESHOLD if threshold is None else threshold
        people = [gallery.people[name] for name in faces]
        known = [(str(gallery.people[name]), digest_of(gallery.photos[name])) for name in faces]
        # All that its answers depend on, by which a batch knows the same matcher again.
        self.settings = [aligned, float(self.threshold), known]
        self._stranger = recognition.UNKNOWN
        self._recognizer = recognition.Recognizer().fit(list(faces.values()), people)

    def columns(self, face: Portrait | Crop) -> Row:
        """The best match's name, or "unknown" below the threshold, and its score."""
        scores = self._recognizer.decision_function([face.align()])[0]
        known = scores.max() >= self.threshold
        person = self._recognizer.classes_[scores.argmax()] if known else self._stranger
        return {"person": str(person), "score": round(float(scores.max()), 3) + 0.0}
