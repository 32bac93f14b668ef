import base64
import html
import os
import re
import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from rumex_perception.detector import Detector
from rumex_perception.errors import RumexError
from rumex_perception.familiarity import FieldWatch
from rumex_perception.imaging.photos import Reduced
from rumex_perception.imaging.region import Region
from rumex_perception.inference.model import STARTER, Model
from rumex_perception.recordings import read_frames
from rumex_perception.recordings.bag.writer import write_bag
from rumex_perception.recordings.video.writer import video_writer
from rumex_perception.survey.review import Mark
from rumex_training.adaptation.names import Method
from rumex_training.adaptation.verdict import Outcome
from rumex_training.export.weights import WEIGHTS_FILE
from rumex_training.jobs.adapt import Adaptation
from rumex_training.jobs.workspace import fingerprint
from rumex_training.synthesis import draw_scene
from rumex_training.synthesis.scrolling import scrolling_scenes
from rumex_training.training.hardware import Hardware
from rumex_training.training.schedule import Budget


def recipe_file(folder, text):
    quick = "extends: fast-adapt\nbatch: 2\nframes: 10\nfoundation: {views: 1}"
    (folder / "recipe.yaml").write_text(f"{quick}\n{text}\n")
    return str(folder / "recipe.yaml")


def job(field, source, folder, recipe="", limit=None, **options):
    config = recipe_file(folder, recipe)
    return Adaptation(
        (field,), folder / "model", limit or Budget(4), (source,), config=config, **options
    )


def mark(seed, verdict):
    roots = np.array([[160.0, 160]] * (verdict == "dock")).reshape(-1, 2)
    image, _ = draw_scene(np.random.default_rng(seed), (320, 320), roots=roots, worn_share=0)
    picture = base64.b64encode(cv2.imencode(".jpg", image[..., ::-1])[1]).decode()
    place = {"time": seed, "offset": (1, 0), "degrees": None, "deviation": 0.02, "root": (0.5, 0.5)}
    plant = {"diameter": 0.3, "leaves": 4, "score": 0.8, "sightings": 5, "frame_size": (448, 320)}
    return Mark(verdict=verdict, picture=picture, **place, **plant).model_dump_json()


def test_a_killed_run_resumes_and_writes_a_model_with_its_report(
    rumex, dino, bag, source, tmp_path
):
    out, gentle = tmp_path / "my model", "optimizer: {rate: 1.0e-5}\nmedian_leaf: null"
    arguments = ["adapt", bag, "--out", out, "--source", source, "--roi", "0,0,0.9,1"]
    arguments += ["--config", recipe_file(tmp_path, gentle), "--steps", 12]
    saving_every_step = (
        "from rumex_training.training import loop; loop.CHECKPOINT_SECONDS = 0;"
        "from rumex_perception.cli.main import main; main()"
    )
    with subprocess.Popen([sys.executable, "-c", saving_every_step, *map(str, arguments)]) as first:
        while not list(tmp_path.rglob("checkpoint.ckpt")):
            assert first.poll() is None
            time.sleep(0.05)
        first.send_signal(signal.SIGKILL)
    assert not out.exists()

    assert "Resuming" in rumex(*arguments).stderr

    assert sorted(path.name for path in tmp_path.iterdir()) == ["my model", "recipe.yaml"]
    info = Model.open(out).info
    assert info.region == Region(0, 0, 0.9, 1)
    assert info.lineage[:-1] == Model.open(STARTER).info.lineage
    assert "foundation+maad in 12 steps" in info.lineage[-1]
    assert info.probe == Model.open(STARTER).info.probe
    detector, lengths = Detector.open(out), []
    watch = FieldWatch(detector)
    for image in (frame.image() for frame in list(read_frames([bag]))[::3]):
        watch.observe(Reduced(image), leaves := detector.detect(image))
        lengths += list(leaves.length * detector.letterbox(image).scale)
    assert watch.warning() is None
    assert info.leaf_length == pytest.approx(np.median(lengths), rel=0.2)
    before, after = (load_file(folder / WEIGHTS_FILE) for folder in (STARTER, out))
    assert not torch.equal(before["output.weight"], after["output.weight"])
    report = (out / "report.html").read_text()
    assert "<b>" not in report
    for text in (
        bag.name,
        "Accepted: no gain is proven",
        "Plant recall and precision are unknown here",
        "Agreement with the foundation teacher",
        "rumex activate './my model'",
        "Mean Sobel magnitude",
        "hardly any training",
    ):
        assert text in html.unescape(report)
    assert report.count("<img") == report.count('<img src="data:') > 2


def test_an_active_half_precision_model_adapts_to_a_video_and_a_review(
    rumex, dino, source, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    rumex("export", STARTER, "--half", "--out", tmp_path / "half.onnx")
    rumex("activate", tmp_path / "half.onnx")
    with video_writer(tmp_path / "walk.mp4", 6, overwrite=False) as add:
        for image in scrolling_scenes(frames=24):
            add(image)
    verdicts = ["dock", "dock", "dock", "not dock", "not dock", "not dock"]
    marks = [mark(100 + seed, verdict) for seed, verdict in enumerate(verdicts)]
    (tmp_path / "review.jsonl").write_text("\n".join(marks[1:5]))
    (tmp_path / "more.jsonl").write_text("\n".join(marks[::5]))
    options = "--source", source, "--config", recipe_file(tmp_path, ""), "--steps", 3, "--no-gate"
    review = "--review", tmp_path / "review.jsonl", "--review", tmp_path / "more.jsonl"

    said = rumex("adapt", tmp_path / "walk.mp4", "--out", tmp_path / "model", *review, *options)

    assert "leaves to teach in 2 of 2 pictures" in said.stderr
    model = Model.open(tmp_path / "model")
    assert "walk.mp4 by foundation+maad in 3 steps" in model.info.lineage[-1]
    assert "2 dock pictures, 2 not-dock pictures" in model.info.lineage[-1]
    assert sorted(each.is_dock for each in model.info.probe.marks) == [False] * 3 + [True] * 3
    assert model.encoder_graph() == Model.open(STARTER).encoder_graph()
    report = (tmp_path / "model/report.html").read_text()
    assert "better than before" not in report
    assert re.search(r"Plant recall[^<]*(</td><td>\d+% \([01] of 1\)){2}", report)


def test_a_huge_rate_is_rejected_with_status_3(rumex, bag, source, tmp_path):
    config = recipe_file(tmp_path, "optimizer: {rate: 0.05}")
    arguments = "--out", tmp_path / "model", "--source", source, "--config", config, "--steps", 6
    said = rumex("adapt", bag, *arguments, status=3).stderr
    assert "Rejected" in said
    assert "the weaker teacher+maad is used" in said  # this user never ran `rumex fetch`
    assert not (tmp_path / "model").exists()
    assert "No model was written" in (tmp_path / "model.rejected.html").read_text()


def test_a_run_that_diverges_is_rejected(bag, source, tmp_path):
    verdict = job(bag, source, tmp_path, "optimizer: {rate: 1.0e+9}").run(Hardware()).verdict
    assert (verdict.outcome, "diverged" in verdict.reason) == (Outcome.REJECTED, True)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("noise", [0, 6], ids=["black frames", "covered lens"])
def test_frames_that_show_nothing_are_refused(noise, source, tmp_path):
    rng = np.random.default_rng(0)
    write_bag(tmp_path / "bag", rng.integers(0, noise + 1, (8, 120, 160, 3), np.uint8))
    with pytest.raises(RumexError, match="lens"):
        job(tmp_path / "bag", source, tmp_path).run(Hardware())
    assert not (tmp_path / "model").exists()


def test_bare_grass_has_too_few_plants_to_judge(source, tmp_path):
    rng, none = np.random.default_rng(0), np.zeros((0, 2))
    write_bag(tmp_path / "bag", (draw_scene(rng, (320, 256), roots=none)[0] for _ in range(10)))
    result = job(tmp_path / "bag", source, tmp_path, "optimizer: {rate: 1.0e-5}").run(Hardware())
    assert result.verdict.outcome is Outcome.TOO_FEW_PLANTS
    assert not (tmp_path / "model").exists()


def test_a_run_by_the_clock_trains_for_what_is_left(bag, source, tmp_path, monkeypatch):
    budget = Adaptation._training_budget

    def nearly_spent(self, run, work):
        assert run.before  # measured now, so that no time is reserved for it
        self.started = time.monotonic() - self.limit.seconds + 25 + 7
        return budget(self, run, work)

    monkeypatch.setattr(Adaptation, "_training_budget", nearly_spent)
    options = {"limit": Budget(seconds=600), "method": Method.SOURCE, "gated": False}
    result = job(bag, source, tmp_path, **options).run(Hardware())
    assert re.search(r"by source in [1-9]\d* steps", Model.open(result.model).info.lineage[-1])


def test_minutes_that_cannot_be_kept_are_refused(bag, source, tmp_path):
    with pytest.raises(RumexError, match="more --minutes"):
        job(bag, source, tmp_path, limit=Budget(seconds=6)).run(Hardware())


def test_an_existing_model_is_refused_before_any_work(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/model.onnx").write_text("precious")
    with pytest.raises(RumexError, match="not empty"):
        job(tmp_path / "no bag", tmp_path / "no source", tmp_path).run(Hardware())


def test_other_inputs_are_another_job_but_a_runs_own_files_are_not(tmp_path):
    (tmp_path / "a.jpg").write_text("one")
    first = fingerprint(0, [tmp_path], ignored=tmp_path / "out")
    for own in ("out/table.md", ".out.unfinished/state", "out.rejected.html"):
        (tmp_path / own).parent.mkdir(exist_ok=True)
        (tmp_path / own).touch()
    assert fingerprint(0, [tmp_path], ignored=tmp_path / "out") == first
    assert fingerprint(1, [tmp_path], ignored=tmp_path / "out") != first
    os.utime(tmp_path / "a.jpg", (0, 0))
    assert fingerprint(0, [tmp_path], ignored=tmp_path / "out") != first


def test_a_gpu_out_of_memory_gets_one_message(bag, source, tmp_path, monkeypatch):
    def exhausted(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    monkeypatch.setattr(Hardware, "place", exhausted)
    with pytest.raises(RumexError, match=r"out of memory.*--device cpu"):
        job(bag, source, tmp_path).run(Hardware())
