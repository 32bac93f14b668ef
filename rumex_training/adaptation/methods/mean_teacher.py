"""Mean teacher (Tarvainen and Valpola, 2017): the detector's EMA labels unaugmented frames."""

from collections.abc import Sequence

from rumex_perception.arrays import RgbImage
from rumex_training.adaptation.consensus import Consensus, merge
from rumex_training.adaptation.methods.fixed_teacher import taught_loss
from rumex_training.adaptation.pseudo_labels import Thresholds
from rumex_training.network.inference import detector_of, predict_tta
from rumex_training.recipe import Recipe
from rumex_training.training.batches import targets_in_views
from rumex_training.training.objective import Losses, Objective, Step


class MeanTeacher(Objective):
    """The student sees crops occluded by drawn grass, and learns the teacher's flip consensus."""

    def __init__(self, frames: Sequence[RgbImage], recipe: Recipe) -> None:
        super().__init__()
        self.frames, self.recipe, self.grass = frames, recipe, recipe.teacher.grass
        self.found: dict[int, Consensus] = {}  # cached labels by frame, oldest first

    def forward(self, step: Step) -> Losses:
        settings, frames = self.recipe.teacher, step.batch.frames.tolist()
        if step.index % settings.every == 0 and self.found:
            del self.found[next(iter(self.found))]
        detector = detector_of(step.ema, step.ema.describe(self.recipe.input_size))
        for frame in frames:
            if frame not in self.found:
                self.found[frame] = merge(predict_tta(detector.detect, self.frames[frame]))
        # With fixed thresholds, docks that score low at first would be learnt as background.
        thresholds = Thresholds.of_field(self.found.values(), settings)
        labels = [thresholds.pseudo_labels(self.found[frame]) for frame in frames]
        views, size = list(step.batch.views.cpu().numpy()), (self.recipe.augmentation.crop,) * 2
        targets = targets_in_views(labels, views, size, step.network.encode)
        on_device = {name: maps.to(step.batch.field.device) for name, maps in targets.items()}
        return {"teacher": settings.weight * taught_loss(step, on_device, settings.untaught)}
