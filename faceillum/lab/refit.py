"""Refitting the shipped coefficients from Yale B and Pointing'04."""

from pathlib import Path

from ..aligned.compensation import Compensator
from ..aligned.illuminant import LightEstimator, light_examples
from ..core.parallel import each
from ..data.datasets import load_faces
from ..data.images import read_image
from ..portraits.alignment import Aligner
from ..portraits.pose import YawEstimator, photo_examples, turned_examples
from .photos import pointing04


def refit(yale: Path, pointing: Path, folder: Path) -> None:
    faces, posed = (
        load_faces(yale),
        pointing04(pointing).query("abs(tilt) <= 30 and abs(yaw) != 60"),
    )
    faces = faces[faces.flash_fired()]
    if len(faces.names) < 10:
        raise ValueError(
            "the averages must cover at least ten people, so that none can be recovered"
        )
    light = LightEstimator.fit(*light_examples(faces, copies=16))
    turned = each(
        lambda row: photo_examples(read_image(row.file), row.yaw, row.Index, 4 if row.tilt else 8),
        posed.itertuples(),
    )
    pose = YawEstimator.fit([*turned, turned_examples(faces)])
    folder.mkdir(parents=True, exist_ok=True)
    for model in (
        Aligner.fit(faces, examples=8000),
        light,
        Compensator.fit(faces, light, pixels_each=1200),
        pose,
    ):
        model.save(folder / model.file)
