"""Lists the installed versions, and warns of combinations that are known to fail."""

import os
import platform
import re
import sys
from collections.abc import Iterator, Mapping
from importlib.metadata import distributions

from rumex_perception.doctor.finding import Finding, Grade

_RUNTIMES = ("onnxruntime", "onnxruntime-gpu")
_OPENCVS = tuple(f"opencv{a}-python{b}" for a in ("", "-contrib") for b in ("", "-headless"))
_SHOWN = ("rumex-perception", "numpy", *_OPENCVS, *_RUNTIMES, "tensorrt", "cuda-python")
_ROS_PYTHON = {"humble": "3.10", "jazzy": "3.12", "lyrical": "3.14"}
_ROS_WITH_NUMPY_1 = ("humble", "jazzy")
_ONNXRUNTIME_ABORTING_ON_ORIN = ("1.21.", "1.22.", "1.23.", "1.24.")


def check_versions() -> Iterator[Finding]:
    installed = installed_packages()
    distro = os.environ.get("ROS_DISTRO")
    shown = [
        f"Python {platform.python_version()} ({sys.executable})",
        f"ROS 2 {distro or 'not sourced'}",
        *(f"{name} {installed[name]}" for name in _SHOWN if name in installed),
    ]
    yield Finding(Grade.OK, ", ".join(shown))
    yield from clashes(installed, distro, "{}.{}".format(*sys.version_info), platform.machine())


def installed_packages() -> dict[str, str]:
    """Each package's version. If it is installed twice, the copy that Python imports counts."""
    found: dict[str, str] = {}
    for package in distributions():
        if name := package.metadata["Name"]:
            found.setdefault(re.sub(r"[-_.]+", "-", name).lower(), package.version)
    return found


def clashes(
    installed: Mapping[str, str], distro: str | None, python: str, machine: str = "x86_64"
) -> Iterator[Finding]:
    for alternatives, grade in ((_RUNTIMES, Grade.FAIL), (_OPENCVS, Grade.WARN)):
        if len(present := [name for name in alternatives if name in installed]) > 1:
            yield Finding(
                grade,
                f"{' and '.join(present)} overwrite each other's files. "
                f"Run `pip uninstall {' '.join(present)}`, then install one of them.",
            )
    if distro in _ROS_WITH_NUMPY_1 and _major(installed.get("numpy", "1")) > 1:
        yield Finding(
            Grade.WARN,
            f"ROS 2 {distro} is built for NumPy 1, and its cv_bridge crashes under NumPy "
            f"{installed['numpy']}. Install again with `--constraint constraints-robot.txt`.",
        )
    if distro in _ROS_PYTHON and python != _ROS_PYTHON[distro]:
        yield Finding(
            Grade.WARN,
            f"ROS 2 {distro}'s packages are for Python {_ROS_PYTHON[distro]}, and this is "
            f"{python}. Unless you built ROS for it, make the venv with /usr/bin/python3.",
        )
    if machine == "aarch64" and installed.get("onnxruntime", "").startswith(
        _ONNXRUNTIME_ABORTING_ON_ORIN
    ):
        yield Finding(
            Grade.WARN,
            f"onnxruntime {installed['onnxruntime']} aborts on an Orin whose power mode turns "
            "cores off. There, use the tensorrt backend, which never loads it.",
        )
    if _major(installed.get("tensorrt", "10")) not in (10, 11):
        yield Finding(
            Grade.WARN, f"TensorRT {installed['tensorrt']} is not supported. Install 10 or 11."
        )


def _major(version: str) -> int:
    return int(version.split(".")[0])
