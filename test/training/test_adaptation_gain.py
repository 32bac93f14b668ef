import numpy as np

from rumex_perception.inference.model import STARTER
from rumex_training.adaptation.field import FieldFrames
from rumex_training.adaptation.names import DEFAULT_METHOD, Method
from rumex_training.adaptation.run import AdaptationRun
from rumex_training.data.sources import Sources
from rumex_training.evaluation.metrics import score
from rumex_training.export.weights import read_model
from rumex_training.jobs.adapt import recipe_to_adapt
from rumex_training.jobs.preparation import FieldScale, Preparation, open_labeller
from rumex_training.jobs.split import FrameSplit
from rumex_training.jobs.workspace import Workspace
from rumex_training.network.inference import detector_of
from rumex_training.synthesis import draw_scene
from rumex_training.training.hardware import Hardware
from rumex_training.training.schedule import Budget

SIZE = (256, 256)


def field_in_negative(seeds):
    for seed in seeds:
        rng = np.random.default_rng(seed)
        image, labels = draw_scene(rng, SIZE, roots=rng.uniform(90, 166, (1, 2)), leaf_length=90)
        yield 255 - image, labels


def test_the_default_method_beats_source_on_pictures_in_negative(dino, source, tmp_path):
    (start, info), hardware, budget = read_model(STARTER), Hardware(), Budget(steps=40)
    recipe = recipe_to_adapt(None, info).changed({"batch": 4, "augmentation": {"crop": 192}})
    labeller = open_labeller(start, None, hardware)
    frames = FieldFrames.of((("", image) for image, _ in field_in_negative(range(20))), 256**2)
    preparation = Preparation(labeller, recipe, budget, Workspace(tmp_path))
    scale, sources = FieldScale(SIZE, None), Sources.open([source], 0)
    labelled = preparation.label_field(FrameSplit.of(frames), DEFAULT_METHOD, scale)
    gate, sources = preparation.build_gate(sources, labelled.held_out)
    recipe = preparation.recipe_at(scale)
    run = AdaptationRun(start, info, recipe, sources, labelled.training, gate, hardware)
    images, truths = zip(*field_in_negative(range(100, 130)), strict=True)

    def accuracy_after(method):
        trained = run.train(method, budget, 0, tmp_path / method.value)
        detector = detector_of(trained.network, run.info)
        return score(truths, [detector.detect(image) for image in images])["obb_map50"]

    adapted, baseline = accuracy_after(DEFAULT_METHOD), accuracy_after(Method.SOURCE)
    assert adapted > baseline + 10
