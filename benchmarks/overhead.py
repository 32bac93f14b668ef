"""The real node's CPU time per frame outside the network, with 5 and with 50 leaves.

test/with-ros jazzy python benchmarks/overhead.py [--against OTHER_CHECKOUT]
"""

import argparse
import configparser
import contextlib
import io
import json
import os
import re
import signal
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil
import rclpy

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.oracle import write_oracle_model
from support.ros_detector import OUTPUTS, Rig, use_dds_profile
from support.ros_launch import Process
from support.treadmill import FRAMES, ORACLE_SIZE, Treadmill

# The node's stopwatches read CPU time, and it names its Python threads on request.
PRELUDE = """
import json, signal, threading, time
time.perf_counter = time.thread_time
threads = lambda: [(thread.name, thread.native_id) for thread in threading.enumerate()]
signal.signal(signal.SIGUSR1, lambda *_: print(json.dumps(threads())))
"""


class Contender:
    """A node from some checkout, with subscribers to its leaves, keypoints and plants."""

    def __init__(self, checkout, namespace, model, stack):
        config = configparser.ConfigParser()
        config.read(checkout / "setup.cfg")
        scripts = config["options.entry_points"]["console_scripts"]
        module, function = re.search(r"detector_node = (\S+):(\S+)", scripts).groups()
        options = f"-r __ns:=/{namespace} -r /tf:=tf -r /tf_static:=tf_static -p threads:=1"
        process = Process(
            *(sys.executable, "-c", f"{PRELUDE}from {module} import {function}; {function}()"),
            *("--ros-args", *options.split(), "-p", f"model:={model}"),
            env={"PYTHONPATH": f"{checkout.resolve()}:{os.environ['PYTHONPATH']}"},
        )
        self.rig, self.answers = Rig(stack.enter_context(process), namespace), []
        for topic in "leaves", "keypoints", "plants":
            heard = self.answers.append if topic == "plants" else lambda _: None
            self.rig.node.create_subscription(
                OUTPUTS[topic], f"rumex_detector/{topic}", heard, 10, raw=True
            )
        self.rig.connect_camera()
        process.process.send_signal(signal.SIGUSR1)
        listed = self.rig.until(lambda: re.search(r"^(\[\[.*\]\])$", process.output, re.M))
        threads, self.pid = json.loads(listed[1]), process.process.pid
        self.takers = [thread for name, thread in threads if name in ("MainThread", "Intake")]
        self.workers = [thread for _, thread in threads if thread not in self.takers]

    def lap(self, send):
        """Milliseconds per frame in the frame threads less the network, and in taking messages."""
        before = self._seconds()
        for _ in range(FRAMES):
            count = len(self.answers)
            send()
            self.rig.until(lambda count=count: len(self.answers) > count)
        network = float(self.rig.values("model")["network (ms)"])
        return (self._seconds() - before) * 1000 / FRAMES - (network, 0)

    def _seconds(self):
        spent = {t.id: t.user_time + t.system_time for t in psutil.Process(self.pid).threads()}
        return np.array([sum(map(spent.get, group)) for group in (self.workers, self.takers)])


def measure(contenders, leaves, laps):
    treadmill = Treadmill(leaves)
    senders = [treadmill.feed(contender.rig) for contender in contenders]
    for contender, send in zip(contenders, senders, strict=True):
        assert contender.rig.set("patience", 0.1).successful
        for _ in range(20):
            send()
            contender.rig.pause(0.1)
        assert contender.rig.set("patience", 10.0).successful
    pairs = list(zip(contenders, senders, strict=True))
    return np.mean([[contender.lap(send) for contender, send in pairs] for _ in range(laps)], 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--against", type=Path, help="a checkout whose node takes turns with this")
    parser.add_argument("--laps", type=int, default=4, help=f"of {FRAMES} frames")
    arguments = parser.parse_args()
    checkouts = [Path(__file__).parents[1], *filter(None, [arguments.against])]
    print("| Leaves | Node | Frame threads, less the network (ms) | Taking messages (ms) |")
    print("|---" * 4 + "|")
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        use_dds_profile(Path(folder))
        rclpy.init()
        # The oldest format, so that every release can read it.
        model = write_oracle_model(Path(folder, "model"), ORACLE_SIZE, format_version=1)
        for leaves in 5, 50:
            with contextlib.ExitStack() as stack:
                nodes = [
                    Contender(c, f"n{leaves}_{n}", model, stack) for n, c in enumerate(checkouts)
                ]
                for checkout, times in zip(
                    checkouts, measure(nodes, leaves, arguments.laps), strict=True
                ):
                    row = f"| {leaves} | {checkout} | {times[0]:.2f} | {times[1]:.2f} |"
                    print(row, file=sys.__stdout__, flush=True)


if __name__ == "__main__":
    main()
