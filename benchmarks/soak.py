"""The real node under a 1280x720 camera at 30 Hz with depth and TF: answers, age and memory.

test/with-ros jazzy python benchmarks/soak.py [--minutes 20] [--compressed] [--model MODEL]
"""

import argparse
import contextlib
import io
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil
import rclpy
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2DArray, Detection3DArray

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.ros_detector import running, use_dds_profile
from support.treadmill import RATE, Treadmill

STAGES = ("network (ms)", "around the network (ms)")


def soak(rig, treadmill, kind, seconds):
    sent, ages, located = {}, {}, set()

    def key(stamp):
        return stamp.sec, stamp.nanosec

    def on_leaves(leaves):
        ages[key(leaves.header.stamp)] = time.time() - sent[key(leaves.header.stamp)]

    def on_beat():
        stamp, when = send()
        sent[key(stamp)] = when

    subscribe = rig.node.create_subscription
    subscribe(Detection2DArray, "rumex_detector/leaves", on_leaves, 100)
    subscribe(
        Detection3DArray, "rumex_detector/plants", lambda m: located.add(key(m.header.stamp)), 100
    )
    launched = time.monotonic()
    rig.connect_camera(kind)
    connected = time.monotonic() - launched
    send = treadmill.feed(rig)
    camera = rig.node.create_timer(1 / RATE, on_beat)
    rig.until(lambda: located)

    (node,) = psutil.Process(rig.launch.process.pid).children()
    node.cpu_percent()
    warm_up, memory, stages = len(sent), [], defaultdict(list)
    stamp_before = time.time()
    while time.time() - stamp_before < seconds:
        rig.pause(1)
        memory.append(node.memory_info().rss / 1e6)
        for name in filter(rig.values("model").get, STAGES):
            stages[name].append(float(rig.values("model")[name]))
    elapsed, load = time.time() - stamp_before, node.cpu_percent()
    camera.cancel()
    rig.pause(1)

    settled, frames = memory[min(60, len(memory) // 2)], list(sent)[warm_up:]
    answered = [ages[frame] for frame in frames if frame in ages]
    return {
        "subscribed after launch (s)": connected,
        "frames sent (Hz)": len(frames) / elapsed,
        "answered on ~/leaves (%)": 100 * len(answered) / len(frames),
        "answered on ~/plants (%)": 100 * len(located.intersection(frames)) / len(frames),
        "age p50 (ms)": 1000 * np.median(answered),
        "age p95 (ms)": 1000 * np.percentile(answered, 95),
        **{name: np.median(values) for name, values in stages.items()},
        "node's CPU (% of a core)": load,
        "node's CPU for each answer (ms)": 10 * load * elapsed / len(answered),
        "peak RSS (MB)": max(memory),
        f"RSS growth after {min(60, len(memory) // 2)} s (%)": 100 * (memory[-1] / settled - 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=0.5)
    parser.add_argument("--compressed", action="store_true", help="JPEG colour and PNG depth")
    parser.add_argument("--model", type=Path, help="default: the active model")
    parser.add_argument("--threads", type=int, help="default: the node's")
    parser.add_argument("--look-rate", type=float, help="default: the node's")
    arguments = vars(parser.parse_args())
    options = {name: arguments[name] for name in ("model", "threads") if arguments[name]}
    treadmill, kind = Treadmill(), CompressedImage if arguments["compressed"] else Image
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        use_dds_profile(Path(folder))
        rclpy.init()
        with running(**options) as rig:
            if arguments["look_rate"]:
                assert rig.set("look_rate", arguments["look_rate"]).successful
            figures = soak(rig, treadmill, kind, 60 * arguments["minutes"])
    for name, value in figures.items():
        print(f"{name:32}{value:8.1f}")


if __name__ == "__main__":
    main()
