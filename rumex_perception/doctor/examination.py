"""Runs the checks in turn. A check that fails does not stop the others."""

from collections.abc import Callable, Collection, Iterator
from enum import Enum
from functools import cache
from pathlib import Path

from rumex_perception.detector import Detector
from rumex_perception.doctor.finding import Finding, Grade
from rumex_perception.doctor.inference import check_backend, check_half, check_latency
from rumex_perception.doctor.robot import check_ros, check_site, check_site_cameras
from rumex_perception.doctor.training import check_training
from rumex_perception.doctor.versions import check_versions
from rumex_perception.errors import RumexError
from rumex_perception.inference.backends import BackendName


class CheckName(Enum):
    VERSIONS = "versions"
    ROS = "ros"
    SITE = "site"
    CAMERA = "camera"
    BACKEND = "backend"
    HALF = "half"
    LATENCY = "latency"
    TRAINING = "training"


def examine(
    model: Path | None, backend: BackendName, skip: Collection[CheckName], site: Path | None = None
) -> Iterator[tuple[CheckName, Finding]]:
    detector = cache(lambda: Detector.open(model, backend=backend))
    checks: dict[CheckName, Callable[[], Iterator[Finding]]] = {
        CheckName.VERSIONS: check_versions,
        CheckName.ROS: check_ros,
        CheckName.SITE: lambda: check_site(site),
        CheckName.CAMERA: lambda: check_site_cameras(None if CheckName.SITE in skip else site),
        CheckName.BACKEND: lambda: check_backend(detector()),
        CheckName.HALF: lambda: check_half(detector()),
        CheckName.LATENCY: lambda: check_latency(detector()),
        CheckName.TRAINING: check_training,
    }
    skipped = dict.fromkeys(skip, "Left out on request.")
    for check, run in checks.items():
        if check in skipped:
            yield check, Finding(Grade.SKIP, skipped[check])
            continue
        try:
            yield from ((check, finding) for finding in run())
        except Exception as error:  # a broken installation can raise anything
            cause = str(error) if isinstance(error, RumexError) else repr(error)
            yield check, Finding(Grade.FAIL, cause)
            if check is CheckName.SITE:
                skipped.setdefault(CheckName.CAMERA, "Needs a valid site file.")
            if check is CheckName.BACKEND:
                skipped |= dict.fromkeys(
                    (CheckName.HALF, CheckName.LATENCY), "Needs a working backend."
                )


def conclusion(grades: Collection[tuple[CheckName, Grade]]) -> str:
    """A robot is called ready only if everything that it needs was checked."""
    if any(grade is Grade.FAIL for _, grade in grades):
        return "Not ready."
    optional = (CheckName.HALF, CheckName.TRAINING)
    skipped = {check for check, grade in grades if grade is Grade.SKIP}
    unchecked = [check.value for check in CheckName if check in skipped and check not in optional]
    if unchecked:
        return f"No check failed. Not checked, though a robot needs them: {', '.join(unchecked)}."
    return "Ready."
