"""The running model. A new one replaces it only after loading and passing its self-check."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rumex_perception.detector import Detector
from rumex_perception.errors import RumexError
from rumex_perception.inference.activation import active_model
from rumex_perception.localization import Fault
from rumex_perception.site.settings import DetectorSettings


class ModelSlot:
    def __init__(self) -> None:
        self.detector: Detector | None = None
        self.refusal = ""  # why the model that was last asked for isn't the one running
        self._activated: Path | None = None  # the last active model that was tried

    def load(self, settings: DetectorSettings) -> None:
        try:
            location = settings.model_location
            if location is None:
                location = self._activated = active_model()
            opened = Detector.open(location, backend=settings.backend, threads=settings.threads)
            if opened.second_look:
                opened.second_look.encoder.load()
        except (RumexError, OSError) as error:
            self.refusal = str(error)
            raise
        self.refusal = ""
        self.detector = _tuned(opened, settings)

    def change(self, settings: DetectorSettings, names: set[str]) -> None:
        if self.detector is None:
            return
        if names & {"model", "backend", "threads"}:
            self.load(settings)
        else:
            self.detector = _tuned(self.detector, settings)

    def follow_activation(self, settings: DetectorSettings) -> None:
        """Loads the model that `rumex activate` last chose, unless the settings name one."""
        if self.detector is None or settings.model:
            return
        try:
            if active_model() != self._activated:
                self.load(settings)
        except (RumexError, OSError) as error:
            self.refusal = str(error)

    def faults(self) -> Iterator[Fault]:
        if (detector := self.detector) is None:
            return
        if self.refusal:
            text = f"A new model was refused, and the old one runs on. {self.refusal}"
            yield Fault("model", "refused model", text)
        if detector.backend.fallbacks:
            text = f"Running on {detector.backend.name}. {' '.join(detector.backend.fallbacks)}"
            yield Fault("model", "fallback", text)

    def facts(self) -> dict[str, object]:
        if (detector := self.detector) is None:
            return {}
        return {
            "model": detector.model.path,
            "lineage": "; ".join(detector.model.info.lineage),
            "backend": detector.backend.name,
            "threshold": detector.threshold,
            "roi": detector.region,
        }


def _tuned(detector: Detector, settings: DetectorSettings) -> Detector:
    info = detector.model.info
    threshold = info.threshold if settings.threshold < 0 else settings.threshold
    return replace(detector, threshold=threshold, region=settings.region or info.region)
