import re

import pytest
import yaml
from support.training import TINY

from rumex_perception.errors import RumexError
from rumex_training.adaptation.names import Method
from rumex_training.adaptation.verdict import Outcome
from rumex_training.data.datasets import read_source
from rumex_training.data.sources import Sources
from rumex_training.jobs.compare.job import Comparison
from rumex_training.jobs.compare.plan import Plan, Row
from rumex_training.jobs.compare.table import COLUMNS, RunResult, methods_table
from rumex_training.synthesis.dataset import write_scenes
from rumex_training.training.hardware import Hardware
from rumex_training.training.schedule import Budget


def run(score, outcome=None):
    return RunResult(scores=dict.fromkeys(COLUMNS, score), steps=10, outcome=outcome)


def leaf_counts(images):
    return [len(image.labels.leaves) for image in images]


@pytest.fixture
def lessons(monkeypatch):
    """For each run, the leaf counts of the labelled images that it was given to learn from."""
    given, with_check_set = [], Sources.with_check_set

    def recording(sources):
        given.append(leaf_counts(image for source in sources.train for image in source))
        return with_check_set(sources)

    monkeypatch.setattr(Sources, "with_check_set", recording)
    return given


def test_the_table_has_spread_published_figures_and_the_gates_record():
    row = Row(name="a|b", method=Method.MAAD, published={"poks_map": 32.25})
    runs = [run(50, Outcome.ACCEPTED), run(30, Outcome.ACCEPTED), run(10, Outcome.REJECTED)]
    table = methods_table(run(40), [(row, runs), (Row(name="later", method=Method.MMD), [])])
    assert r"| a\|b | 30.0 ± 20.0 (32.25) | 30.0 ± 20.0 |" in table
    assert "| later | not run |" in table
    assert "in 2 of 3 runs" in table


def test_finished_runs_are_kept_and_another_budget_starts_afresh(source, tmp_path):
    write_scenes(tmp_path / "field", 6, seed=7)
    plan = Plan.load("fast-methods")

    def compare(seeds, steps):
        job = Comparison(
            plan, tmp_path / "field", tmp_path / "out", (source,), None, Budget(steps), seeds
        )
        table = job.run(plan.rows_named(["source"]), Hardware()).read_text()
        return table, {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/runs/*")}

    _, first = compare(seeds=1, steps=1)
    table, second = compare(seeds=2, steps=1)
    assert len(second) == 2
    assert first.items() < second.items()
    assert "±" in next(line for line in table.splitlines() if line.startswith("| source"))
    assert "both adapted to" in table
    assert len(compare(seeds=1, steps=2)[1]) == 3


def test_the_papers_tables_run_on_rumexleaves_and_name_the_split(shared, tmp_path, lessons):
    archive = shared / "data/RumexLeaves"
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(TINY))

    def table_of(name, *rows):
        plan = Plan.load(name).model_copy(update={"recipe": str(tmp_path / "tiny.yaml")})
        job = Comparison(
            plan, archive / "RoboRumex", tmp_path / name, (archive,), None, Budget(1), 1
        )
        return job.run(plan.rows_named(rows), Hardware()).read_text()

    table_of("methods", "Oracle")
    methods = table_of("methods", "MAAD")
    assert "scored on its test split" in methods
    assert "| MMD | not run (30.75)" in methods
    assert re.search(r"\| Oracle \| \d+\.\d \(34\.25\)", methods)
    field, source = (read_source(archive / name).train for name in ("RoboRumex", "iNaturalist"))
    assert lessons == [leaf_counts(field), leaf_counts(source)]
    assert "| 5.50 (5) |" in table_of("statistics")  # 33 leaves in 6 frames


def test_the_oracle_is_refused_where_it_would_be_scored_on_its_lessons(source, tmp_path):
    plan = Plan.load("methods")
    with pytest.raises(RumexError, match="no splits"):
        Comparison(plan, source, tmp_path, (), None, Budget(1), 1).run(plan.rows, Hardware())
