"""Support for a DDS discovery server. Launch files import this, so it needs nothing from pip."""

from collections.abc import Mapping


def whole_graph(environment: Mapping[str, str]) -> dict[str, str]:
    """The environment variables that let a process see publishers before it subscribes to them.

    A discovery server tells an ordinary client only about endpoints that match the client's own,
    while a super client learns of all. Clearpath's setup.bash sets ROS_SUPER_CLIENT only in a
    terminal, so it is missing under systemd or `ssh robot COMMAND`.
    """
    return {"ROS_SUPER_CLIENT": "true"} if environment.get("ROS_DISCOVERY_SERVER") else {}
