"""Surveys of simulated drives, with pictures from which the oracle model reads the true leaves."""

import json
import re

import numpy as np
from support.oracle import true_picture

from rumex_perception.poses import inverse, transform_points
from rumex_perception.survey.job import SurveyJob
from rumex_training.synthesis.drive import records_of, survey_drive, write_records

SHORT = survey_drive(2, 3)
SIZE = SHORT.camera.size


def three_passes(seed=0):
    """It has no fixes for 10 s, from the middle of the first pass until past the first turn."""
    return survey_drive(3, 12, seed, gap=(7, 17))


def true_records(drive, frames=None):
    return records_of(drive, frames, lambda frame: true_picture(drive, frame))


def write_true_bag(drive, path, *changes):
    return write_records(path, true_records(drive), *changes)


def run_survey(bags, out, model, **options):
    """In this process, which spares each test the second that the command takes to start."""
    bags = bags if isinstance(bags, list) else [bags]
    return SurveyJob(bags, out, model=model, **options).run()


def specimen(folder, plant):
    """What the page puts into a review for a plant, but for the verdict."""
    script = (folder / "review-data" / f"{plant['id']}.js").read_text()
    return json.loads(script[script.index("[") : script.rindex(")")])[0]


def page_content(folder):
    return json.loads(
        re.search('data-key="[^"]*">(.*?)</script>', (folder / "survey.html").read_text())[1]
    )


def only(drive, rows):
    """As a model would see it that finds only these plants."""
    leaves, roots = drive.pasture.leaves, drive.pasture.places
    owners = np.linalg.norm(leaves[:, :1] - roots, axis=2).argmin(axis=1)
    return drive.with_pasture(given_leaves=leaves[np.isin(owners, rows)])


def pixels_of_roots(drive, stamp):
    camera_from_world = inverse(drive.pose(stamp - drive.start) @ drive.camera.mount)
    return drive.camera.project(transform_points(camera_from_world, drive.pasture.places))
