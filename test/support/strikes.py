"""Runs examples/weeding_tool.py on a simulated drive, and says what its strikes hit."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from support.ros_detector import header, play_drive

from rumex_perception.poses import transform_points

example = SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "examples/weeding_tool.py"))
TOOL = example.Tool()
ROSETTE = 0.25  # metres from a root within which a strike is on that dock, and not on bare ground


def struck_place(drive, now, y):
    """Where an order given at `now` really lands."""
    base = drive.pose(now - drive.start + TOOL.lead_time)
    return transform_points(base, np.array([TOOL.x, y, 0]))[:2]


def hits(drive, places):
    places = np.reshape(places, (-1, 2))
    apart = np.linalg.norm(places[:, None] - drive.pasture.places[:, :2], axis=2)
    counts = (apart < ROSETTE).sum(axis=0)
    return SimpleNamespace(
        once=int(((counts == 1) & (apart < TOOL.tolerance).any(axis=0)).sum()),
        twice=int((counts > 1).sum()),
        errors=apart.min(axis=1),
    )


def strike_through_ros(rig, drive, frames=None):
    """The reports of the real node, and the places that the example's node strikes."""
    places = []

    class Recording(example.WeedingTool):
        def strike(self, plant, y):
            super().strike(plant, y)
            places.append(struck_place(drive, self.now(), y))

    def let_time_pass(frame):
        for step in np.arange(0.5 * example.PERIOD, 1 / drive.rate, example.PERIOD):
            now = drive.start + frame.time + drive.stamp_error + step
            rig.clock.publish(Clock(clock=header(now).stamp))
            rig.until(lambda now=now: abs(tool.now() - now) < 1e-4)
            rig.settle()
        rig.until(lambda: tool.now() - tool.ready_heard < example.OLDEST / 2)

    tool = Recording(
        namespace=rig.namespace,
        cli_args=["--ros-args", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"],
        parameter_overrides=[Parameter("use_sim_time", value=True)],
    )
    rig.executor.add_node(tool)
    try:
        assert rig.set("ready_timeout", 60).successful  # the drive's time is not the wall's
        ground = drive.depth_image(0, leaves=False)
        picture = lambda frame: frame.picture(drive)  # noqa: E731
        reports = play_drive(rig, drive, picture, lambda _: ground, frames, let_time_pass)
    finally:
        rig.executor.remove_node(tool)
        tool.destroy_node()
    return reports, places
