"""Fills the report's template."""

import shlex
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from rumex_perception.detector import Detector
from rumex_training.adaptation.names import Method
from rumex_training.adaptation.run import AdaptationRun, Adapted
from rumex_training.data.sources import Sources
from rumex_training.evaluation.domains import domain_statistics, labelled_statistics
from rumex_training.report.figures import drawn, plotted
from rumex_training.report.plant_scores import on_marks, on_validation
from rumex_training.training.loop import Trained

REPORT_FILE = "report.html"

_FRAMES = 6
_FEW_STEPS = 150
_TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)


def adaptation_report(
    run: AdaptationRun, adapted: Adapted, method: Method, model: Path | None
) -> bytes:
    """`model` is where the model was written, if it was."""
    held_out, both = run.gate.held_out, (run.before, adapted.after or run.before)
    rows = sorted(range(len(held_out)), key=lambda row: -len(held_out.pseudo_labels[row].counted))
    frames = []
    for row in sorted(rows[:: -(-len(rows) // _FRAMES)]) if adapted.after else ():
        found = (metrics.found[row] for metrics in both)
        pictures = [drawn(held_out.images[row], each.leaves, each.plants) for each in found]
        frames.append((held_out.names[row], pictures))
    scores, signs = None, {}
    if adapted.after and adapted.detector:
        thresholds = run.start_info.threshold, adapted.detector.threshold
        scores = on_marks(marks, thresholds) if (marks := adapted.verdict.marks) else None
        signs = {
            f"Plants in the {len(held_out)} held-out frames": [each.plants for each in both],
            f"{run.gate.agreement_name}, of 100": [round(each.agreement, 1) for each in both],
        }
    sizes = ("{}x{}".format(*info.input_size) for info in (run.start_info, run.info))
    after = (frame.leaves for frame in both[1].found)
    return _render(
        model,
        verdict=adapted.verdict,
        scores=scores,
        signs=signs,
        advice=training_advice(adapted.trained),
        facts={
            "Method": method.value,
            "Started from": "; ".join(run.info.lineage) or run.info.network,
            "Source": run.sources.description,
            "Field frames": f"{len(run.taught)} trained on, {len(held_out)} held out",
            "Marks and examples": f"{len(run.marks.teaching)} trained on, "
            f"{len(run.marks.held_out)} held out",
            "Input size": "{} before, {} after".format(*sizes),
            "Region": str(run.info.region),
            "Steps": adapted.trained.steps if adapted.trained else "diverged",
        },
        columns=("Before", "After"),
        frames_title="Leaves, plants and roots in held-out frames",
        frames=frames,
        curves=plotted(adapted.trained.curves) if adapted.trained else None,
        source=labelled_statistics(run.gate.source or run.sources.train[0]),
        field=domain_statistics(zip(held_out.images, after, strict=True)),
    )


def training_advice(trained: Trained | None) -> str | None:
    if trained and 0 < trained.steps < _FEW_STEPS:
        return (
            f"There was hardly any training: {trained.steps} steps, where adapting takes "
            f"{_FEW_STEPS} or more. Give more --minutes or --steps, or use a GPU."
        )
    return None


def training_report(trained: Trained, detector: Detector, sources: Sources, model: Path) -> bytes:
    frames, info = [], detector.model.info
    for entry in (sources.validation or sources.train[0])[:_FRAMES]:
        image = entry.read()
        found = detector.detect(image)
        frames.append((entry.name, [drawn(image, entry.labels.counted), drawn(image, found)]))
    return _render(
        model,
        scores=on_validation(detector, sources.validation),
        facts={"Network": info.network, "History": "; ".join(info.lineage)},
        columns=("Labels", "Detections"),
        frames_title="Validation images" if sources.validation else "Training images",
        frames=frames,
        curves=plotted(trained.curves),
    )


def _render(model: Path | None, **content: Any) -> bytes:
    command = shlex.join(["rumex", "activate", f"./{model.resolve().name}"]) if model else None
    page = _TEMPLATES.get_template(REPORT_FILE).render(command=command, **content)
    return page.encode(errors="replace")
