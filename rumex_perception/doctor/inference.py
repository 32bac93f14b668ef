"""Checks that run the model."""

from collections.abc import Iterator
from importlib.util import find_spec

from rumex_perception.detector import Detector
from rumex_perception.doctor.finding import Finding, Grade
from rumex_perception.errors import RumexError
from rumex_perception.inference.backends import open_backend
from rumex_perception.inference.backends.self_check import is_half
from rumex_perception.inference.reference import difference
from rumex_perception.scratch import scratch_folder
from rumex_perception.timing import CAMERA_SIZE, sample_frame, time_stages

_FRAME_INTERVAL_MS = 1000 / 30
_TIMED_RUNS = 30


def check_backend(detector: Detector) -> Iterator[Finding]:
    """Only reports: opening the detector has already built its engine and run the self-check."""
    for reason in detector.backend.fallbacks:
        yield Finding(Grade.WARN, f"Fell back from {reason}")
    precision = "half" if is_half(detector.model) else "full"
    yield Finding(
        Grade.OK,
        f"{detector.backend.name} gives the reference result of {detector.model.path} "
        f"in {precision} precision.",
    )


def check_half(detector: Detector) -> Iterator[Finding]:
    if is_half(detector.model):
        yield Finding(Grade.OK, "The model is in half precision, and matches the full one.")
    elif not find_spec("onnx"):
        yield Finding(Grade.SKIP, "Half precision needs onnx, which the gpu extra installs.")
    else:
        try:
            yield Finding(Grade.OK, _compare_half_with_full(detector))
        except RumexError as error:  # the model in use is not affected
            yield Finding(Grade.WARN, f"Half precision is not usable: {error}")


def check_latency(detector: Detector) -> Iterator[Finding]:
    total = time_stages(detector, [sample_frame(detector.model)], _TIMED_RUNS)["total"]
    text = "A {}x{} frame takes {:.1f} ms (p95 {:.1f}).".format(*CAMERA_SIZE, total.p50, total.p95)
    if total.p95 <= _FRAME_INTERVAL_MS:
        yield Finding(Grade.OK, text)
    else:
        yield Finding(Grade.WARN, f"{text} At 30 Hz the node will skip frames.")


def _compare_half_with_full(detector: Detector) -> str:
    from rumex_perception.inference.fp16.models import emulate_half, write_half

    model = detector.model
    with scratch_folder() as folder:
        halved = write_half(model, folder / "half.onnx")
        if detector.backend.name == "cpu":
            half, where = emulate_half(model), "emulated on the CPU"
        else:
            half, where = open_backend(halved, detector.backend.name), f"on {detector.backend.name}"
    reference = model.info.reference
    assert reference is not None
    picture = reference.picture(model.input_size)
    full = detector.backend.run(picture)
    best = full[(-full.score).argsort()[: len(reference.leaves["score"])]]
    error = difference(best, half.run(picture))
    return (
        f"Half precision, {where}, is within {error.pixels.max():.2g} px "
        f"of full precision, and its scores are within {error.score.max():.2g}."
    )
