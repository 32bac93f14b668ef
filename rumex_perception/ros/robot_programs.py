"""The processes that husky.launch.py and record.launch.py start besides the detector."""

import argparse
import json
import sys
from pathlib import Path

from rumex_perception.errors import RumexError
from rumex_perception.ros.programs import fail, ros_process


def camera() -> None:
    with ros_process() as session:
        try:
            import pyrealsense2  # noqa: F401
        except ImportError as error:
            raise RumexError(
                f"{sys.executable} can't import pyrealsense2 ({error}). docs/camera.md says how to "
                "install it; then build with that environment's `python -m colcon build`."
            ) from None
        from rumex_perception.ros.camera import CameraNode

        node = session.add(CameraNode())
        while True:
            node.step()
            session.spin(0)


def mount() -> None:
    with ros_process() as session:
        from rumex_perception.ros.mount import MountNode
        from rumex_perception.ros.site import Site

        session.add(MountNode(Site.read(_site_argument("Publish the camera's mount."))))
        while True:
            session.spin(0.5)


def record() -> None:
    with ros_process() as session:
        from rumex_perception.ros.record import RecordNode

        parser = argparse.ArgumentParser(description="Thin `image`, and end when the disk is full.")
        parser.add_argument("folder", type=Path)
        parser.add_argument("keep_free_gb", type=float)
        parser.add_argument("rate", type=float)
        node = session.add(RecordNode(**vars(parser.parse_known_args()[0])))
        while True:
            node.watch()
            session.spin(0.1)


def check_site() -> None:
    path = _site_argument("Check a site file, and print every setting as it will be used.")
    try:
        from rumex_perception.ros.site import Site

        sys.stdout.write(json.dumps(Site.read(path).resolved(path.parent), indent=2) + "\n")
    except RumexError as error:
        fail(str(error))
    except ImportError as error:
        fail(
            f"{sys.executable} lacks what the nodes need ({error}). Activate the virtual "
            "environment that holds the requirements, and build with `python -m colcon build`."
        )


def _site_argument(description: str) -> Path:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("site", type=Path)
    return parser.parse_known_args()[0].site
