"""Which topics of GNSS and IMU are recorded. A launch file imports this, so it needs no pip."""

import re

# Clearpath's names for these drivers' topics, as a pattern under the robot's namespace.
CLEARPATH_SENSORS = (
    r"sensors/(gps|ins|imu)_[0-9]+/([a-z]+_[0-9]+/)?(fix|navsatfix|llh_position|data|imu/data)"
)


def needs_relay(topic: str, namespace: str) -> bool:
    """Whether a topic of fixes or of an IMU may be this robot's, and has none of those names.

    `ros2 bag record` on Humble can't choose by type, so the record node relays such a topic.
    """
    prefix = f"{namespace.rstrip('/')}/"
    if "/relay/" in topic or re.fullmatch(prefix + CLEARPATH_SENSORS, topic):
        return False
    is_of_another_robot = not topic.startswith(prefix) and "/sensors/" in topic
    return not is_of_another_robot
