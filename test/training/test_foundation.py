import numpy as np
import pytest
import torch
import yaml
from support.training import TINY, scenes

from rumex_perception.errors import RumexError
from rumex_perception.inference.model import STARTER
from rumex_training.adaptation.labeller import Allowance, Labeller
from rumex_training.adaptation.methods.imitation import Imitation
from rumex_training.data.datasets import read_labelled
from rumex_training.evaluation.metrics import score
from rumex_training.export.weights import read_model
from rumex_training.network import new_network
from rumex_training.network.base import FLIPS, as_input
from rumex_training.network.foundation.network import TEACHER_FILE, FoundationNetwork
from rumex_training.recipe import Recipe
from rumex_training.training.hardware import Hardware
from rumex_training.training.learner import Learner
from rumex_training.training.loop import fit
from rumex_training.training.schedule import Budget

pytestmark = pytest.mark.usefixtures("dino")


@pytest.fixture(scope="module")
def labeller():
    return Labeller(FoundationNetwork.read())


def test_the_shipped_teacher_finds_real_leaves(labeller, shared):
    frames = read_labelled(shared / "data/field")[::3]
    found = labeller.label([frame.read() for frame in frames], 0.4, Allowance(views=1))
    leaves = [each.leaves for each in found.values()]
    assert score([frame.labels for frame in frames], leaves)["obb_map50"] > 65


def test_a_new_head_is_trained_on_cached_features(rumex, source, tmp_path):
    recipe = TINY | {"extends": "foundation", "foundation": {"crops": 4}}
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(recipe))
    options = "--config", tmp_path / "tiny.yaml", "--source", source, "--steps", 3
    rumex("train", "--out", tmp_path / "head", *options)
    assert [path.name for path in (tmp_path / "head").iterdir()] == [TEACHER_FILE]
    assert (tmp_path / "head" / TEACHER_FILE).stat().st_size < 6e6  # without DINOv2
    torch.manual_seed(0)
    untrained, trained = FoundationNetwork(), FoundationNetwork.read(tmp_path / "head")
    assert not torch.equal(untrained.head.output.bias, trained.head.output.bias)


def test_without_cached_features_the_backbone_is_tuned_too(rumex, source, tmp_path):
    recipe = TINY | {"extends": "foundation", "foundation": {"crops": None}}
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(recipe))
    options = "--config", tmp_path / "tiny.yaml", "--source", source, "--steps", 3
    rumex("train", "--out", tmp_path / "teacher", *options)
    new, trained = FoundationNetwork(), FoundationNetwork.read(tmp_path / "teacher")
    image = as_input(torch.from_numpy(scenes()[0].read())[None])
    assert torch.equal(new.tuning(new.dino, image), new.dino(image))
    assert not torch.equal(trained.tuning(trained.dino, image), new.dino(image))
    assert torch.equal(trained.dino(image), new.dino(image))


def test_a_student_comes_closer_to_the_teacher_that_it_imitates(labeller, tmp_path):
    recipe = Recipe().changed(TINY | {"foundation": {"imitation": 1, "alignment": 1}})
    recipe = recipe.changed({"augmentation": {"all_flips": True, "haze": 0.3, "compressed": 0.3}})
    torch.manual_seed(0)
    student = new_network(recipe)
    imitation, teacher = Imitation(student, labeller.teacher, recipe), labeller.teacher.head
    weights = {name: each.clone() for name, each in teacher.state_dict().items()}
    learner = Learner.of(student, [imitation], [scenes()], [], recipe, Budget(25), seed=0)

    curves = fit(learner, Hardware(), tmp_path).curves

    for name in ("imitation", "alignment"):
        assert curves[name][-1][1] < curves[name][0][1]
    torch.testing.assert_close(teacher.state_dict(), weights)


def test_pictures_that_share_a_pass_get_the_labels_that_they_get_alone():
    labeller = Labeller(read_model(STARTER)[0])
    images = [scene.read() for scene in (*scenes(2, 160), *scenes(1, 192))]
    together = labeller._run(labeller.teacher, images, 0.9, FLIPS)
    for image, views in zip(images, together, strict=True):
        for flip, leaves in zip(FLIPS, views, strict=True):
            alone = labeller.find(image, 0.9, flip).above(0.3)
            assert len(alone)
            np.testing.assert_allclose(leaves.above(0.3).keypoints, alone.keypoints, atol=0.01)


def test_a_cut_head_is_named(tmp_path):
    (tmp_path / TEACHER_FILE).write_bytes((STARTER / TEACHER_FILE).read_bytes()[:9000])
    with pytest.raises(RumexError, match="holds no foundation teacher"):
        FoundationNetwork.read(tmp_path)
