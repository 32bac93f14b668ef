"""`rumex adapt`: adapts a model to a recording, and writes it if the gate accepts it."""

import logging
import math
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from rumex_perception.detector import Detector
from rumex_perception.errors import RumexError
from rumex_perception.files import new_file, new_folder, refuse_occupied
from rumex_perception.imaging.region import Region
from rumex_perception.imaging.statistics import SceneStatistics
from rumex_perception.inference.activation import active_model
from rumex_perception.inference.model import ModelInfo
from rumex_perception.lessons import with_second_look
from rumex_perception.recordings import Field
from rumex_perception.recordings.topic_choice import topic_set
from rumex_training.adaptation.field import FieldFrames
from rumex_training.adaptation.labeller import Labeller, spread_order
from rumex_training.adaptation.marks import MarkSplit, after_learning
from rumex_training.adaptation.names import DEFAULT_METHOD, Method
from rumex_training.adaptation.run import AdaptationRun, Adapted
from rumex_training.adaptation.scale import reported_leaf_length
from rumex_training.adaptation.verdict import Outcome, Verdict
from rumex_training.data.examples import marked_pictures, sorted_pictures
from rumex_training.data.sources import Sources, default_source
from rumex_training.export.model_folder import encoder_for, write_model_files
from rumex_training.export.weights import read_model, weights_path
from rumex_training.jobs.frames import FrameSelection
from rumex_training.jobs.preparation import FieldScale, Preparation, open_labeller
from rumex_training.jobs.second_look import second_look_of
from rumex_training.jobs.split import FrameSplit
from rumex_training.jobs.workspace import Workspace, rejection_report
from rumex_training.network import LeafNetwork
from rumex_training.network.inference import detector_of
from rumex_training.recipe import Recipe
from rumex_training.report.page import REPORT_FILE, adaptation_report, training_advice
from rumex_training.training.hardware import Hardware, explaining_gpu_memory
from rumex_training.training.loop import Trained
from rumex_training.training.schedule import Budget

logger = logging.getLogger(__name__)

_EXPORT_SECONDS = {"fast": 25, "paper": 50}  # including the report, on a slow laptop
_SHORTEST_TRAINING = 5  # seconds
_MUCH_LARGER_INPUT = 1.5  # as a ratio of pixels
_LENIENT_THRESHOLD = 0.7  # for choosing frames, as a share of the model's threshold
_MEASURED_FRAMES = 32  # on which the new model's median leaf is measured
_GATE_SLACK = 1.5  # the new model may find more plants than the old, and each costs a look


@dataclass(frozen=True)
class AdaptationResult:
    verdict: Verdict
    report: Path
    model: Path | None  # None if no model was written
    trained: Trained | None


@dataclass
class Adaptation:
    paths: tuple[Path, ...]
    out: Path
    limit: Budget  # its seconds cover the whole job, except one-off work that is cached
    sources: tuple[Path, ...] = ()
    model: Path | None = None
    method: Method = DEFAULT_METHOD
    config: str | None = None
    topics: tuple[str, ...] = ()
    region: Region | None = None
    dock: tuple[Path, ...] = ()
    not_dock: tuple[Path, ...] = ()
    reviews: tuple[Path, ...] = ()
    foundation: Path | None = None  # a foundation teacher's head, to use instead of the starter's
    seed: int = 0
    gated: bool = True
    started: float = field(default_factory=time.monotonic)

    @explaining_gpu_memory()
    def run(self, hardware: Hardware) -> AdaptationResult:
        refuse_occupied(self.out)
        pictures = sorted_pictures(self.dock, self.not_dock) + marked_pictures(self.reviews)
        recorded = Field.open(self.paths, self.topics)
        self.model = self.model or active_model()
        start, info = read_model(self.model)
        info = info.model_copy(update={"region": self.region or info.region})
        recipe = recipe_to_adapt(self.config, info)
        second_look, marks = second_look_of(info, self.model), MarkSplit.of(pictures, info.probe)
        labeller = open_labeller(start, self.foundation, hardware)
        method = available_method(self.method, labeller)
        sources = self._open_sources(recipe, marks)
        work = self._workspace(recipe, method, info, sources, labeller)
        old = with_second_look(detector_of(start, info, info.threshold, second_look))
        teachers_look = after_learning(old, marks.teaching).second_look
        preparation = Preparation(labeller, recipe, self.limit, work, teachers_look)

        selection, scale = self._choose_frames(recorded, preparation, start, info, hardware)
        frames = selection.read(preparation.most_pixels(scale, info))
        split = FrameSplit.of(frames, selection.frames).away_from(marks.held_out, selection.frames)
        sources = preparation.label_sources(sources)
        labelled = preparation.label_field(split, method, scale)
        gate, sources = preparation.build_gate(sources, labelled.held_out, marks.held_out)
        recipe = preparation.recipe_at(scale)
        run = AdaptationRun(
            start, info, recipe, sources, labelled.training, gate, hardware, second_look, marks
        )
        adapted = run.adapt(method, self._training_budget(run, work), self.seed, work.folder)

        if advice := training_advice(adapted.trained):
            logger.warning(advice)
        accepted = adapted.verdict.outcome is Outcome.ACCEPTED
        if adapted.trained is None or (self.gated and not accepted):
            return self._reject(run, adapted, method)
        result = self._export(
            run, adapted, method, _for_field(run, adapted, frames, selection.scene)
        )
        work.remove()
        return result

    def _open_sources(self, recipe: Recipe, marks: MarkSplit) -> Sources:
        paths = self.sources + (self.paths if self.method.needs_true_labels else ())
        if not paths:  # the default source is generated now, and that time is not counted
            generating = time.monotonic()
            default_source(recipe.scenes)
            self.started += time.monotonic() - generating
        return Sources.with_pictures(paths, recipe.scenes, marks.teaching)

    def _workspace(
        self, recipe: Recipe, method: Method, info: ModelInfo, sources: Sources, labeller: Labeller
    ) -> Workspace:
        assert self.model is not None
        settings = recipe, method, self.limit, topic_set(self.topics), info.region, self.seed
        roles = self.dock, self.not_dock, self.reviews, labeller.is_foundation
        models = weights_path(self.model), *filter(None, [self.foundation])
        inputs = *self.paths, *sources.paths, *self.dock, *self.not_dock, *self.reviews, *models
        return Workspace.beside(self.out, (settings, roles), inputs)

    def _choose_frames(
        self,
        recorded: Field,
        preparation: Preparation,
        start: LeafNetwork,
        info: ModelInfo,
        hardware: Hardware,
    ) -> tuple[FrameSelection, FieldScale]:
        """Chooses the frames and, from them, the scale."""
        count, threshold = preparation.recipe.frames, _LENIENT_THRESHOLD * info.threshold
        detector = detector_of(start, info, threshold)
        if hardware.accelerator == "cpu":  # on a CPU the exported model is much faster
            detector = Detector.open(self.model, backend="cpu", threshold=threshold)
        selection = FrameSelection.of(recorded, info.region, detector, count, preparation.work)
        scale = preparation.choose_scale(selection.plants_first(), selection.largest_size(), info)
        mostly_grass = len(selection.leaves) == count > 2 * sum(map(bool, selection.leaves))
        larger = math.prod(scale.input_size) > _MUCH_LARGER_INPUT * math.prod(info.input_size)
        if mostly_grass and larger:  # the larger input may show plants that the old one missed
            detector = detector_of(start, start.describe(scale.input_size), threshold)
            selection = FrameSelection.of(recorded, info.region, detector, count, preparation.work)
        return selection, scale

    def _training_budget(self, run: AdaptationRun, work: Workspace) -> Budget:
        """The time that is left, less a reserve for the gate and the export.

        The gate's cost is estimated by timing it on the old model. Learning the marks and
        measuring the leaves cost about as much for each picture.
        """
        gate_started = time.monotonic()
        _ = run.before
        gate_seconds = time.monotonic() - gate_started
        growth = max(math.prod(run.info.input_size) / math.prod(run.start_info.input_size), 1)
        measured = min(len(run.taught) + len(run.gate.held_out), _MEASURED_FRAMES)
        growth *= 1 + (len(run.marks) + measured) / run.gate.passes
        reserve = _GATE_SLACK * growth * gate_seconds + _EXPORT_SECONDS[run.info.network]

        def seconds_left() -> float:
            overhead = time.monotonic() - self.started + reserve
            if self.limit.seconds - overhead < _SHORTEST_TRAINING:
                raise RumexError(
                    f"Choosing frames, labelling, judging and exporting take {overhead / 60:.1f} "
                    "minutes here, which leaves no time to train. Give more --minutes."
                )
            return self.limit.seconds - overhead

        if self.limit.seconds == math.inf:
            return self.limit
        return replace(self.limit, seconds=work.remember("seconds", float, seconds_left))

    def _reject(self, run: AdaptationRun, adapted: Adapted, method: Method) -> AdaptationResult:
        with new_file(report := rejection_report(self.out), overwrite=True) as draft:
            draft.write_bytes(adaptation_report(run, adapted, method, None))
        return AdaptationResult(adapted.verdict, report, None, adapted.trained)

    def _export(
        self, run: AdaptationRun, adapted: Adapted, method: Method, info: ModelInfo
    ) -> AdaptationResult:
        assert adapted.trained is not None and self.model is not None
        names = ", ".join(path.resolve().name for path in self.paths[:3])
        entry = (
            f"adapted to {names} by {method.value} in {adapted.trained.steps} steps, "
            f"with {run.sources.description}: {adapted.verdict.outcome.value}"
        )
        info = info.model_copy(update={"lineage": (*info.lineage, entry)})
        with new_folder(self.out) as draft:
            write_model_files(adapted.trained.network, info, draft, encoder_for(info, self.model))
            (draft / REPORT_FILE).write_bytes(adaptation_report(run, adapted, method, self.out))
        return AdaptationResult(adapted.verdict, self.out / REPORT_FILE, self.out, adapted.trained)


def _for_field(
    run: AdaptationRun, adapted: Adapted, frames: FieldFrames, scene: SceneStatistics
) -> ModelInfo:
    """The metadata to write. Once the gate has judged, the held-out marks are learnt as well."""
    assert adapted.detector is not None
    detector = after_learning(adapted.detector, run.marks.held_out)
    rows = sorted(spread_order(len(frames))[:_MEASURED_FRAMES])
    return run.info.model_copy(
        update={
            "probe": detector.second_look.probe if detector.second_look else None,
            "threshold": detector.threshold,
            "scene": scene,
            "leaf_length": reported_leaf_length(detector, map(frames.full_size, rows)),
        }
    )


def available_method(method: Method, labeller: Labeller) -> Method:
    if labeller.is_foundation or method is method.without_foundation:
        return method
    logger.warning(
        "The foundation teacher's backbone has not been downloaded, so the weaker %s is used. "
        "Run `rumex fetch` where there is a connection.",
        method.without_foundation.value,
    )
    return method.without_foundation


def recipe_to_adapt(config: str | None, info: ModelInfo) -> Recipe:
    """Loads the recipe. It keeps the model's input size unless it sets one itself."""
    model = Recipe().changed({"network": info.network, "input_size": info.input_size})
    usual = f"{info.network}-adapt"
    recipe = Recipe.load(config or usual, model, usual)
    if recipe.network != info.network:
        raise RumexError(
            f"The recipe {config} is for the {recipe.network} network, and the model is a "
            f"{info.network} one. Give another --config or --model."
        )
    if recipe.foundation.imitation:
        raise RumexError(f"`imitation` is for `rumex train`. Remove it from {config}.")
    return recipe
