"""Each executable's entry point.

Imports wait until Ctrl-C is handled and a missing package can be explained.
"""

import argparse
import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rumex_perception.errors import RumexError
from rumex_perception.ros.discovery import whole_graph


def detector() -> None:
    with ros_process() as session:
        from rumex_perception.ros.detector.node import DetectorNode

        session.add(DetectorNode()).start()
        while True:
            session.spin(0.5)


def replay() -> None:
    with ros_process() as session:
        parser = _replay_options("Play a field to a running detector.")
        parser.add_argument("--name", default="rumex_detector", help="the detector's node name")
        arguments = _parse(parser)
        _play(session, arguments, detector=arguments.name)


def replay_with_detector() -> None:
    with ros_process() as session:
        from rclpy.parameter import Parameter

        from rumex_perception.ros.detector.node import DetectorNode

        parser = _replay_options("Play a field through a rumex_detector of its own.")
        parser.add_argument("--model", default="", help="a model folder or its .onnx")
        arguments = _parse(parser)
        # A private namespace keeps this detector apart from one that is already running.
        namespace = f"replay_{os.getpid()}"
        values = {"model": arguments.model, "view_rate": min(arguments.rate, 60.0)}
        overrides = [Parameter(name, value=value) for name, value in values.items()]
        session.add(DetectorNode(namespace=namespace, parameter_overrides=overrides)).start()
        _play(session, arguments, namespace=namespace)


def _play(session: Any, arguments: argparse.Namespace, **options: Any) -> None:
    from rumex_perception.ros.replay_node import ReplayNode

    node = session.add(ReplayNode(lambda: session.spin(0.01), arguments.out, **options))
    node.play(arguments.field, arguments.topic, arguments.rate, arguments.loop)


def _replay_options(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("field", nargs="+", type=Path, help="bags, folders of images, and images")
    parser.add_argument(
        "--topic",
        action="append",
        default=[],
        help="a bag's colour topic; may be repeated (default: every colour camera, in turn)",
    )
    parser.add_argument("--rate", type=float, default=5.0, help="most frames a second")
    parser.add_argument("--loop", action="store_true", help="start again at the end")
    parser.add_argument("--out", type=Path, help="a new folder for the detector's overlays")
    return parser


def _parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    from rclpy.utilities import remove_ros_args

    arguments = parser.parse_args(remove_ros_args()[1:])
    if not arguments.rate >= 0.1:
        parser.error("--rate must be at least 0.1")
    return arguments


@contextmanager
def ros_process() -> Iterator[Any]:
    # The handlers only take note: an exception raised inside rclpy or ONNX Runtime leaves a mess,
    # and under `ros2 launch` Ctrl-C arrives twice.
    signals: list[int] = []
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda number, _: signals.append(number))
    # NumPy's and OpenCV's pools gain nothing on work this small, and spin between frames.
    for pool in "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM":
        os.environ.setdefault(pool, "1")
    os.environ.update(whole_graph(os.environ))
    try:
        from rumex_perception.ros.common.session import Session

        with Session(interrupted=lambda: bool(signals)) as session:
            yield session
    except KeyboardInterrupt:
        pass
    except (RumexError, OSError) as error:
        fail(str(error))
    except ModuleNotFoundError as error:
        fail(
            f"{sys.executable} lacks the package {error.name}. Source ROS 2, activate the virtual "
            "environment that holds the requirements, and build with `python -m colcon build`."
        )


def fail(message: str) -> None:
    sys.stderr.write(f"Error: {message}\n")
    sys.exit(2)


def camera() -> None:
    with ros_process() as session:
        try:
            import pyrealsense2  # noqa: F401
        except ImportError as error:
            raise RumexError(
                f"{sys.executable} can't import pyrealsense2 ({error}). docs/camera.md says how to "
                "install it; then build with that environment's `python -m colcon build`."
            ) from None
        from rumex_perception.ros.camera_node import CameraNode

        node = session.add(CameraNode())
        while True:
            node.step()
            session.spin(0)


def mount() -> None:
    with ros_process() as session:
        from rumex_perception.ros.mount_node import MountNode
        from rumex_perception.site import Site

        path = _site_parser("Publish each camera's mount.").parse_known_args()[0].site
        session.add(MountNode(Site.read(path)))
        while True:
            session.spin(0.5)


def record() -> None:
    with ros_process() as session:
        from rumex_perception.ros.record_node import RecordNode

        parser = argparse.ArgumentParser(
            description="Republish each camera's images at a lower rate, until the disk is full."
        )
        parser.add_argument("folder", type=Path)
        parser.add_argument("keep_free_gb", type=float)
        parser.add_argument("rate", type=float)
        parser.add_argument("--camera", dest="cameras", action="append", default=[])
        node = session.add(RecordNode(**vars(parser.parse_known_args()[0])))
        while True:
            node.watch()
            session.spin(0.1)


def check_site() -> None:
    parser = _site_parser("Check a site file, and print its settings and what its cameras see.")
    parser.add_argument("--no-view", action="store_true", help="print only the settings")
    arguments = parser.parse_known_args()[0]
    try:
        from rumex_perception.site import DetectorSettings, Site
        from rumex_perception.site.view import describe_view

        site = Site.read(arguments.site)
        values = site.resolved(arguments.site.parent)
        settings = DetectorSettings(**values["detector"])  # with the model's absolute path
        if not arguments.no_view and (view := describe_view(site.cameras, settings)):
            values["view"] = view
        sys.stdout.write(json.dumps(values, indent=2) + "\n")
    except RumexError as error:
        fail(str(error))
    except ImportError as error:
        fail(
            f"{sys.executable} lacks what the nodes need ({error}). Activate the virtual "
            "environment that holds the requirements, and build with `python -m colcon build`."
        )


def _site_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("site", type=Path)
    return parser
