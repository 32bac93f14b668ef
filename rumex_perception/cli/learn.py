"""`rumex learn`"""

from pathlib import Path
from typing import Annotated

import typer

from rumex_perception.batch import threads_for
from rumex_perception.cli.options import ModelOption
from rumex_perception.console import console, track
from rumex_perception.detector import Detector
from rumex_perception.files import new_folder, protect_inputs, refuse_occupied
from rumex_perception.inference.copying import write_copy_of
from rumex_perception.inference.model import STARTER, Model
from rumex_perception.lessons import lesson_from, with_second_look
from rumex_perception.species.learning import Lesson
from rumex_perception.survey.review import marks_to_learn, read_marks


def learn(
    reviews: Annotated[
        list[Path], typer.Argument(metavar="REVIEW...", help="Marks saved in survey.html.")
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="A new or empty folder.")],
    model: ModelOption = None,
) -> None:
    """Teach a model which of a field's plants are dock, from the marks of a review."""
    refuse_occupied(out)
    marks = marks_to_learn(read_marks(reviews))
    detector = with_second_look(Detector.open(model, threads=threads_for()))
    start = detector.model
    protect_inputs([start.path])
    lesson = lesson_from(detector, (mark.example() for mark in track(marks, "Looking")))
    assert lesson is not None, "every mark gives a plant"
    info = start.info.model_copy(update={"probe": lesson.probe, "threshold": lesson.threshold})
    encoder = start.encoder_graph() or Model.open(STARTER).encoder_graph()
    with new_folder(out) as draft:
        write_copy_of(start, info, f"taught by {len(marks)} marks", encoder, draft)
    console.print(_summary(lesson))
    console.print(f"The threshold was {detector.threshold:.2f} and is {lesson.threshold:.2f}.")
    console.print(f"Wrote {out}. Copy it to the robot and run `rumex activate` on it.")


def _summary(lesson: Lesson) -> str:
    marked, before, after = lesson.marked, lesson.before, lesson.after
    if not any(marked):
        return "The model had learnt all of these marks already."
    lines = [
        "Cross-validated, so each plant is judged without its own mark:",
        f"  Docks listed, of {marked.docks}: {before.docks} before, {after.docks} after",
        f"  Other plants listed, of {marked.other_plants}: "
        f"{before.other_plants} before, {after.other_plants} after",
        "  Mistakes: {} before, {} after".format(*lesson.mistakes),
    ]
    if lesson.mistakes[1] >= lesson.mistakes[0] > 0:
        lines.append("That shows no gain on unmarked plants. Mark more of them.")
    if len({mark.is_dock for mark in lesson.probe.marks}) == 1:
        lines.append("Marks of one kind change only very similar plants. Mark both kinds.")
    return "\n".join(lines)
