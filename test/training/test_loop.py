import copy

import pytest
import torch
from support.training import scenes, tiny_learner
from torch.nn.utils import parameters_to_vector

from rumex_perception.errors import RumexError
from rumex_training.adaptation.names import Method
from rumex_training.jobs.compare.plan import Plan
from rumex_training.recipe import OptimizerSettings
from rumex_training.training import callbacks, loop
from rumex_training.training.hardware import Hardware
from rumex_training.training.muon import orthogonalized
from rumex_training.training.schedule import Budget, rate_factor

TERMS = {
    Method.SOURCE: set(),
    Method.MAAD: {"haad", "laad"},
    Method.DANN: {"dann"},
    Method.MMD: {"mmd"},
    Method.CYCLEGAN: {"generator", "critic", "cycle", "identity"},
    Method.TEACHER: {"teacher"},
    Method.FOUNDATION_AND_MAAD: {"teacher", "haad", "laad"},
    Method.TEACHER_AND_MAAD: {"teacher", "haad", "laad"},
}
OPTIMIZERS = {"fast": {"name": "muon"}, "paper": {"name": "adam"}}


def moved(before, after):
    return not all(map(torch.equal, before.parameters(), after.parameters()))


def train(method, network, work, **changes):
    learner = tiny_learner(method, network=network, optimizer=OPTIMIZERS[network], **changes)
    before = copy.deepcopy((learner.network, learner.objectives))
    trained = loop.fit(learner, Hardware(), work)
    assert moved(before[0], trained.network)
    assert all(weights.isfinite().all() for weights in trained.network.parameters())
    (work / loop.CHECKPOINT).unlink()
    return trained, before[1], learner.objectives


@pytest.mark.parametrize("network", OPTIMIZERS)
@pytest.mark.parametrize("method", TERMS)
def test_every_method_trains_both_networks(method, network, tmp_path):
    trained, before, after = train(method, network, tmp_path)
    assert set(trained.curves) & set().union(*TERMS.values()) == TERMS[method]
    for old, new in zip(before, after, strict=True):
        assert all(map(moved, old.children(), new.children()))


@pytest.mark.parametrize("network", OPTIMIZERS)
@pytest.mark.parametrize("row", Plan.load("ablation").rows, ids=lambda row: row.name[0])
def test_every_ablation_trains_both_networks(row, network, tmp_path):
    _, [old], [new] = train(
        row.method, network, tmp_path, batch_statistics="separate", **row.changes
    )
    letter = row.name[0]
    assert moved(old.haad, new.haad) == (letter in "ABEF")
    assert moved(old.laad, new.laad) == (letter in "CDEF")
    assert new.haad.reversal == (letter not in "AC")
    assert isinstance(new.haad.attention, torch.nn.Identity) == (letter != "F")


def test_the_schedule_leaves_the_discriminators_rate_alone(tmp_path):
    learner = tiny_learner(Method.MAAD, steps=3)
    loop.fit(learner, Hardware(), tmp_path)
    *detector, discriminators = learner.trainer.optimizers[0].param_groups
    assert discriminators["lr"] == 1e-4
    assert all(group["lr"] < learner.recipe.optimizer.rate / 2 for group in detector)


def test_an_interrupted_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    unbroken = loop.fit(tiny_learner(Method.MAAD, steps=4), Hardware(), tmp_path / "a")
    broken = tiny_learner(Method.MAAD, steps=4)
    losses = broken.losses
    broken.losses = lambda batch: 1 / 0 if broken.steps_done == 2 else losses(batch)
    with pytest.raises(ZeroDivisionError):
        loop.fit(broken, Hardware(), tmp_path / "b")

    resumed, steps = tiny_learner(Method.MAAD, steps=4), []
    resumed.network.register_forward_hook(lambda *_: steps.append(resumed.steps_done))
    assert not moved(unbroken.network, loop.fit(resumed, Hardware(), tmp_path / "b").network)
    assert steps == [2, 3]
    again = loop.fit(tiny_learner(Method.MAAD, steps=4), Hardware(), tmp_path / "b")
    assert again.steps == 4
    assert not moved(unbroken.network, again.network)


def test_the_best_validated_weights_are_the_result(tmp_path, monkeypatch):
    learner, seen = tiny_learner(Method.SOURCE, steps=3, validate_every=1), []

    def second_is_best(*_):
        seen.append(copy.deepcopy(learner.ema))
        return dict.fromkeys(("obb_map50", "poks_map"), 50 * (len(seen) == 2))

    monkeypatch.setattr(callbacks, "score", second_is_best)
    trained = loop.fit(learner, Hardware(), tmp_path, scenes()[:1])
    assert [moved(trained.network, each) for each in seen] == [True, False, True]


def test_frozen_parts_stay_as_they_are(tmp_path):
    learner = tiny_learner(Method.SOURCE, frozen=["stem"])
    before = copy.deepcopy(learner.network.stem.state_dict())
    loop.fit(learner, Hardware(), tmp_path)
    torch.testing.assert_close(learner.ema.stem.state_dict(), before, atol=0, rtol=0)
    with pytest.raises(RumexError, match="'stalk'"):
        tiny_learner(Method.SOURCE, frozen=["stalk"])


def test_an_anchor_holds_the_weights_near_their_start(tmp_path):
    def distance(anchor):
        learner = tiny_learner(Method.SOURCE, steps=8, optimizer={"anchor": anchor})
        start = parameters_to_vector(w.contiguous() for w in learner.network.parameters())
        loop.fit(learner, Hardware(), tmp_path / str(anchor))
        return start.dist(
            parameters_to_vector(w.contiguous() for w in learner.network.parameters())
        )

    assert 0 < distance(400) < distance(0) / 2


def test_the_schedule_stretches_to_whichever_limit_comes_first():
    assert Budget(steps=100, seconds=60).progress(10, 30) == 0.5
    assert Budget(steps=100, seconds=60).progress(75, 30) == 0.75
    assert Budget(seconds=60).progress(1, 90) == 1
    halved = OptimizerSettings(warmup=0, halvings=(0.4, 0.6))
    assert [rate_factor(p, halved) for p in (0, 0.5, 0.9)] == [1, 0.5, 0.25]


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_muon_keeps_directions_and_evens_out_their_sizes(shape):
    torch.manual_seed(0)
    u, _, v = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    evened = u.T @ orthogonalized([u * torch.logspace(0, -1.5, 8) @ v])[0] @ v.T
    torch.testing.assert_close(evened, torch.eye(8), atol=0.35, rtol=0)


def test_matrices_of_any_shapes_are_orthogonalized_together_as_they_are_alone():
    torch.manual_seed(0)
    matrices = [torch.randn(8, 20), torch.randn(30, 5), torch.randn(12, 12)]
    alone = [orthogonalized([matrix])[0] for matrix in matrices]
    torch.testing.assert_close(orthogonalized(matrices), alone)
