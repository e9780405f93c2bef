"""Naming faces after the people of a gallery."""

import pandas as pd

from ..data.galleries import Gallery
from ..data.images import ImageFile
from ..lab.errors import briefly
from ..lab.journal import digest_of
from .batches import Result, Row, results
from .findings import Face, largest_face


class Matcher:
    """The gallery, enrolled from each photograph's largest face. `failures` lists the others."""

    @briefly()
    def __init__(self, gallery: Gallery, aligned: bool, threshold: float | None = None) -> None:
        from ..aligned import recognition  # scikit-learn is slow to load, and only needed here

        def crop(_: str, file: ImageFile) -> Result:
            return Result([{"face": largest_face(file.pixels, aligned).align()}])

        rows = [result.rows[0] for result in results(gallery.photos, crop)]
        enrolled = [row for row in rows if not row["error"]]
        if not enrolled:
            raise ValueError(f"no one could be enrolled: {rows[0]['file']}: {rows[0]['error']}")
        self.failures = pd.DataFrame(
            [row for row in rows if row["error"]], columns=["file", "error"]
        )
        self.threshold = recognition.STRANGER_THRESHOLD if threshold is None else threshold
        names = [row["file"] for row in enrolled]
        known = [(str(gallery.people[name]), digest_of(gallery.photos[name])) for name in names]
        # All that its answers depend on, by which a batch knows the same matcher again.
        self.settings = [aligned, float(self.threshold), known]
        self._stranger = recognition.UNKNOWN
        self._recognizer = recognition.Recognizer().fit(
            [row["face"] for row in enrolled], [gallery.people[name] for name in names]
        )

    def columns(self, face: Face) -> Row:
        """The best match's name, or "unknown" below the threshold, and its score."""
        scores = self._recognizer.decision_function([face.align()])[0]
        known = scores.max() >= self.threshold
        person = self._recognizer.classes_[scores.argmax()] if known else self._stranger
        return {"person": str(person), "score": round(float(scores.max()), 3) + 0.0}
