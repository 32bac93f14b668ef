"""Simulated reviews: marks whose verdicts come from a data set's labels."""

import base64
from io import BytesIO

from PIL import Image

from rumex_perception.arrays import size_of
from rumex_perception.survey.review import Mark


def mark_of(image, plant, is_dock, time):
    """A mark whose picture is a whole frame."""
    jpeg = BytesIO()
    Image.fromarray(image).save(jpeg, "JPEG", quality=92)
    return Mark(
        time=time,
        offset=(1, 0),
        degrees=None,
        deviation=0.05,
        diameter=0.2,
        leaves=len(plant.leaves),
        score=plant.score,
        sightings=5,
        root=tuple(plant.root / size_of(image)),
        frame_size=size_of(image),
        picture=base64.b64encode(jpeg.getvalue()).decode(),
        verdict="dock" if is_dock else "not dock",
    )


def write_review(path, marks):
    path.write_text("".join(mark.model_dump_json() + "\n" for mark in marks))
    return path
