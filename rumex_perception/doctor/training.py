"""Checks that this machine could adapt a model in the field, without the internet."""

from collections.abc import Iterator
from importlib.metadata import entry_points
from importlib.util import find_spec

from rumex_perception.doctor.finding import Finding, Grade


def check_training() -> Iterator[Finding]:
    if not find_spec("lightning"):
        yield Finding(Grade.SKIP, "The train extra is not installed; a robot does not need it.")
        return
    # The test is loaded through an entry point, because this package may not import rumex_training.
    (smoke_test,) = entry_points(group="rumex.doctor", name="training")
    summary, warning = smoke_test.load()()
    yield Finding(Grade.OK, summary)
    if warning:
        yield Finding(Grade.WARN, warning)
