from pathlib import Path

from setuptools import setup

SHARE = "share/rumex_perception"


def files_in(folder: str) -> list[str]:
    return sorted(str(path) for path in Path(folder).iterdir() if path.is_file())


setup(
    python_requires=">=3.10",  # colcon cannot parse it from setup.cfg
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/rumex_perception"]),
        (SHARE, ["package.xml"]),
        (f"{SHARE}/launch", files_in("launch")),
        (f"{SHARE}/config", files_in("config")),
    ],
)
