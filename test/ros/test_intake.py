import time

import pytest
from std_msgs.msg import Int32

from rumex_perception.ros.common.intake import Intake


@pytest.fixture
def node(ros):
    node = ros.create_node("intake_test")
    yield node
    node.destroy_node()


def with_backlog(node, intake, callback, count):
    node.create_subscription(Int32, "numbers", callback, count, callback_group=intake)
    publisher = node.create_publisher(Int32, "numbers", count)
    until(publisher.get_subscription_count)
    for number in range(count):
        publisher.publish(Int32(data=number))
    assert publisher.wait_for_all_acked()


def until(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_whole_backlog_is_taken_in_one_turn_and_none_of_it_by_the_executor(ros, node):
    events = []
    intake = Intake(node, {lambda: events.append("chore"): 0.01}, events.append)
    with_backlog(node, intake, lambda message: events.append(message.data), 50)
    ros.spin_once(node, timeout_sec=0.1)
    assert not events
    intake.start()
    until(lambda: events.count("chore") > 1)
    intake.stop()
    assert events[:51] == [*range(50), "chore"]


def test_a_failure_is_reported_and_stops_nothing(node):
    heard, errors = [], []
    intake = Intake(node, {lambda: [].pop(): 0.01}, errors.append)
    with_backlog(node, intake, lambda message: heard.append(1 / message.data), 3)
    intake.start()
    until(lambda: len(heard) == 2 and len(errors) > 2)
    intake.stop()
    assert heard == [1, 0.5]
    assert {type(error) for error in errors} == {ZeroDivisionError, IndexError}
