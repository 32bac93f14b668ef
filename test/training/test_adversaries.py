import math
from types import SimpleNamespace

import pytest
import torch
from support.training import dark_frames, gradients, tiny_learner
from torch import nn

from rumex_training import recipe
from rumex_training.adaptation.methods.adversary import Adversary
from rumex_training.adaptation.methods.cyclegan import CycleGan
from rumex_training.adaptation.methods.discriminators import (
    CellClassifier,
    PatchClassifier,
    SpatialAttention,
    cross_entropy,
    least_squares,
)
from rumex_training.adaptation.methods.mmd import squared_mmd
from rumex_training.adaptation.methods.reversal import reversal_factor, reverse_gradient
from rumex_training.adaptation.names import Method


def test_reversal_passes_values_and_turns_the_gradient_round():
    features = torch.tensor([1.0, -2.0], requires_grad=True)
    passed = reverse_gradient(features, 0.25)
    (passed * torch.tensor([4.0, 8.0])).sum().backward()
    assert passed.tolist() == [1, -2]
    assert features.grad.tolist() == [-1, -2]
    assert [reversal_factor(p) for p in (0, 0.1, 1)] == pytest.approx([0, 0.4621, 0.9999], abs=1e-4)


def test_the_classifiers_have_the_published_shapes():
    high, low = PatchClassifier(64, 128), CellClassifier(256, 128)
    widths = [(128, None), (256, 128), (512, 256), (1, 512)]
    for classifier, inputs, kernel in ((high, 64, 4), (low, 256, 1)):
        shapes = [layer.weight.shape for layer in classifier.layers if isinstance(layer, nn.Conv2d)]
        assert shapes == [(out, into or inputs, kernel, kernel) for out, into in widths]
    assert high(torch.rand(2, 64, 64, 48)).shape == (2, 1, 5, 3)
    assert high(torch.rand(2, 64, 8, 8)).shape == (2, 1, 1, 1)
    assert low(torch.rand(2, 256, 6, 5)).shape == (2, 1, 6, 5)


def test_attention_weighs_cells_by_their_channel_mean_and_maximum():
    attention = SpatialAttention()
    with torch.no_grad():
        attention.convolution.weight.zero_()[0, :, 3, 3] = torch.tensor([1.0, -1.0])
    weighed = attention(torch.tensor([1.0, 3.0]).view(1, 2, 1, 1))
    assert weighed.flatten().tolist() == pytest.approx([v / (1 + math.e) for v in (1, 3)])


@pytest.mark.parametrize(
    ("criterion", "expected"),
    [
        (least_squares, 0.5**2 + (2 - 1) ** 2),
        (cross_entropy, math.log(1 + math.exp(0.5)) + math.log(1 + math.exp(-2))),
    ],
)
def test_the_loss_is_the_source_mean_plus_the_field_mean(criterion, expected):
    adversary = Adversary(nn.Identity(), criterion, attention=False)
    source, field = torch.full((3, 1, 2, 2), 0.5), torch.full((1, 1, 2, 2), 2.0)
    assert adversary(source, field, SimpleNamespace(progress=1)).item() == pytest.approx(expected)


@pytest.mark.parametrize("reversal", [True, False])
def test_the_classifier_learns_to_tell_and_the_features_to_hide(reversal):
    classifier = nn.Conv2d(1, 1, 1, bias=False)
    nn.init.ones_(classifier.weight)
    adversary = Adversary(classifier, cross_entropy, attention=False, reversal=reversal)
    source, field = (torch.full((1, 1, 1, 1), value, requires_grad=True) for value in (-1.0, 1.0))

    adversary(source, field, SimpleNamespace(progress=1, index=0)).backward()
    assert classifier.weight.grad < 0
    if not reversal:
        assert field.grad is None
        classifier.zero_grad()
        adversary(source, field, SimpleNamespace(progress=1, index=1)).backward()
        assert classifier.weight.grad is None
    assert source.grad < 0 < field.grad  # a step down these gradients brings the two together


@pytest.mark.parametrize(
    ("weights", "matters"),
    [({}, True), ({"high": 0}, True), ({"low": 0}, True), ({"high": 0, "low": 0}, False)],
)
def test_field_frames_reach_the_backbone_through_the_discriminators_alone(weights, matters):
    def backbone_gradients(frames):
        learner = tiny_learner(Method.MAAD, frames=frames, maad=weights, batch_statistics="frozen")
        learner.progress = 0.5
        sum(learner.losses(learner.batches[0]).values()).backward()
        return gradients(learner.network.stem)

    dark, inverted = dark_frames(), [255 - frame for frame in dark_frames()]
    assert torch.equal(backbone_gradients(dark), backbone_gradients(inverted)) != matters


@pytest.mark.parametrize(("crops", "matters"), [(1, False), (None, True)])
def test_maad_judges_only_as_many_crops_as_the_recipe_says(crops, matters):
    learner = tiny_learner(Method.MAAD, maad={"crops": crops}, batch_statistics="frozen")
    batch = learner.batches[0]
    before = learner.losses(batch)
    batch.field[1] = 255 - batch.field[1]
    after = learner.losses(batch)
    assert [before[term] != after[term] for term in ("haad", "laad")] == [matters] * 2


def test_mmd_equals_a_direct_computation():
    torch.manual_seed(0)
    first, second = torch.randn(5, 3), torch.randn(4, 3) + 1
    rows = [*first.tolist(), *second.tolist()]
    bandwidth = sum(math.dist(a, b) ** 2 for a in rows for b in rows) / len(rows) ** 2

    def mean_kernel(these, those):
        values = [math.exp(-(math.dist(a, b) ** 2) / bandwidth) for a in these for b in those]
        return sum(values) / len(values)

    x, y = rows[:5], rows[5:]
    direct = mean_kernel(x, x) + mean_kernel(y, y) - 2 * mean_kernel(x, y)
    assert squared_mmd(first, second).item() == pytest.approx(direct, rel=1e-5)
    assert squared_mmd(first, first).item() == pytest.approx(0, abs=1e-6)


class Shift(nn.Module):
    def __init__(self, amount):
        super().__init__()
        self.amount = amount

    def forward(self, images):
        return images + self.amount


def test_cyclegan_losses_for_known_generators_and_critics():
    gan = CycleGan(recipe.CycleGanSettings(width=4, blocks=1, patch=64))
    gan.to_field, gan.to_source = Shift(0.3), Shift(-0.1)
    gan.field_critic = gan.source_critic = nn.Identity()
    black, white = (torch.full((2, 64, 64, 3), value, dtype=torch.uint8) for value in (0, 255))

    losses = gan.pretrain(SimpleNamespace(source=black, field=white))

    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(
        {
            "cycle": 10 * (0.2 + 0.2),
            "identity": 5 * (0.3 + 0.1),
            "generator": 1.7**2 + 0.1**2,
            "critic": (0.7**2 + 2**2 + 0.9**2) / 2,
        },
        rel=1e-4,
    )
    assert gan.restyle(torch.zeros(1, 3, 4, 4)).mean().item() == pytest.approx(0.3 * 127.5)
