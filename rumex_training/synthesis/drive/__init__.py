"""The drive simulator: a robot with cameras, odometry and GNSS, over docks at known places.

It needs neither ROS nor torch.
"""

from rumex_training.synthesis.drive.bag import Record, records_of, without, write_records
from rumex_training.synthesis.drive.camera import SimulatedCamera
from rumex_training.synthesis.drive.frames import SimulatedFrame, during, frames_of, jump_at
from rumex_training.synthesis.drive.gnss import Antenna, Bias, SimulatedGnss
from rumex_training.synthesis.drive.localizing import follow, localize, localizers_for, reports_of
from rumex_training.synthesis.drive.pasture import Pasture, Turf, rosette
from rumex_training.synthesis.drive.photos import FieldPhotos
from rumex_training.synthesis.drive.route import (
    BASE_HEIGHT,
    Drift,
    Route,
    arc,
    out_and_back,
    passes,
    pause,
    reverse,
    spin,
    straight,
)
from rumex_training.synthesis.drive.scenarios import DRIVES, row_of_docks, scattered, survey_drive
from rumex_training.synthesis.drive.scoring import read_plants, score, score_survey
from rumex_training.synthesis.drive.simulation import START, SimulatedDrive

__all__ = [
    "BASE_HEIGHT",
    "DRIVES",
    "START",
    "Antenna",
    "Bias",
    "Drift",
    "FieldPhotos",
    "Pasture",
    "Record",
    "Route",
    "SimulatedCamera",
    "SimulatedDrive",
    "SimulatedFrame",
    "SimulatedGnss",
    "Turf",
    "arc",
    "during",
    "follow",
    "frames_of",
    "jump_at",
    "localize",
    "localizers_for",
    "out_and_back",
    "passes",
    "pause",
    "read_plants",
    "records_of",
    "reports_of",
    "reverse",
    "rosette",
    "row_of_docks",
    "scattered",
    "score",
    "score_survey",
    "spin",
    "straight",
    "survey_drive",
    "without",
    "write_records",
]
