"""Times several functions interleaved, so that changes in machine load affect all alike."""

import os
import platform
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import onnxruntime

from rumex_perception.timing import Percentiles

CORES = len(os.sched_getaffinity(0))


class Contender(NamedTuple):
    run: Callable[[], object]
    runs_per_round: int = 10


def interleave(contenders: Mapping[str, Contender], rounds: int) -> dict[str, Percentiles]:
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            contender.run()  # an untimed warm-up, since the last contender evicted the caches
            for _ in range(contender.runs_per_round):
                start = time.perf_counter()
                contender.run()
                seconds[name].append(time.perf_counter() - start)
    return {name: Percentiles.of(runs) for name, runs in seconds.items()}


def describe_machine(threads: int) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    processor = next(names, platform.machine())
    return f"{processor}, threads: {threads}, ONNX Runtime {onnxruntime.__version__}"
