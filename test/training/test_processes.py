import subprocess
import sys
from pathlib import Path

import torch

SCRIPT = """
import sys
from pathlib import Path

import torch
from support.training import tiny_learner

from rumex_training.adaptation.names import Method
from rumex_training.training.hardware import Hardware
from rumex_training.training.loop import fit

work = Path(sys.argv[1])
learner = tiny_learner(Method.TEACHER_AND_MAAD, steps=3)
parts = {"detector": learner.network, "discriminators": learner.objectives[1]}


def weights():
    flat = torch.nn.utils.parameters_to_vector
    return {name: flat(w.contiguous() for w in part.parameters()) for name, part in parts.items()}


def record():
    state = {"start": start, "end": weights(), "images": learner.batches[0].source}
    torch.save(state, work / f"{learner.global_rank}.pt")
    learner.trainer.strategy.barrier()


start, learner.on_train_end = weights(), record
fit(learner, Hardware("cpu", devices=2), work)
print("returned")
"""


def test_two_processes_see_other_images_and_keep_the_same_weights(tmp_path, monkeypatch):
    (tmp_path / "run.py").write_text(SCRIPT)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    command = [sys.executable, tmp_path / "run.py", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("returned") == 1

    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    assert not torch.equal(first["images"], second["images"])
    for part in ("detector", "discriminators"):
        assert torch.equal(first["end"][part], second["end"][part])
        assert not torch.equal(first["start"][part], first["end"][part])
