import os

import pytest

# Only test/with-ros confines DDS to this machine, so nothing here is collected without it.
UNDER_WITH_ROS = "RUMEX_WORKSPACE" in os.environ
collect_ignore_glob = [] if UNDER_WITH_ROS else ["*"]


@pytest.fixture(scope="session")
def ros():
    """rclpy, initialised in the test's own process."""
    import rclpy

    rclpy.init()
    yield rclpy
    rclpy.try_shutdown()
