"""The examples of docs/python.md, with the starter, on a drive over one real dock."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import rumex_perception
from rumex_perception.mapping import Ended
from rumex_training.data.datasets import read_labelled
from rumex_training.synthesis.drive import (
    BASE_HEIGHT,
    FieldPhotos,
    out_and_back,
    row_of_docks,
)

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text()
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def test_the_examples_find_the_dock(shared):
    photos = FieldPhotos(read_labelled(shared / "data/field"), shared / "data/cutouts/backgrounds")
    drive = replace(row_of_docks(photos, count=1), route=out_and_back(1.4, bend=0), rate=6)
    camera, (root,) = drive.camera, drive.pasture.places
    frames = [(drive.start + t, drive.picture(t), drive.odometry(t)) for t in drive.times]
    names = {
        "image": drive.picture(2.0),
        "drive": frames,
        "camera_info": camera.info,
        "base_from_camera": camera.mount,
        "base_height": BASE_HEIGHT,
    }
    one_picture, one_camera, several_cameras = EXAMPLES

    exec(one_picture, names)
    in_camera = np.linalg.inv(drive.pose(2.0) @ camera.mount) @ (*root, 1)
    assert names["roots"][0] == pytest.approx(camera.project(in_camera[:3]), abs=100)

    exec(one_camera, names)
    assert names["result"].tracks.position == pytest.approx(root[None], abs=0.1)

    exec(several_cameras, names)
    for stamp, image, pose in frames:
        frame = replace(names["frame"], stamp=stamp, fixed_from_base=pose)
        plants = names["detector"].process(image).plants
        for localizer in names["left"], names["right"]:
            localizer.update(plants, frame, image)
    names["plant_map"].reset()
    (passed,) = (e.plant for e in names["events"] if isinstance(e, Ended) and e.plant)
    assert passed.position == pytest.approx(root, abs=0.1)


def test_the_page_describes_every_name_that_it_imports_or_the_package_offers():
    imported = re.findall(r"^from rumex_perception.* import (.*)$", "".join(EXAMPLES), re.MULTILINE)
    table = "".join(line.split("|")[1] for line in PAGE.splitlines() if line.startswith("|"))
    for name in {*", ".join(imported).split(", "), *rumex_perception.__all__}:
        assert f"`{name}" in table
