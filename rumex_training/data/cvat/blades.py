"""Converts an image's CVAT shapes to `Labels`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.leaves import Leaves, axes_along
from rumex_training.data.cvat.annotations import Annotation, Shape, place
from rumex_training.data.cvat.pairing import pair, vein_of
from rumex_training.labels.labels import Labels, leaf_around


def has_rumexleaves_boxes(annotations: Sequence[Annotation]) -> bool:
    """Whether the boxes follow RumexLeaves: the centre in `xtl,ytl` and rotation in radians.

    CVAT puts a corner there. File names are unreliable, since files get merged and renamed, so this
    tests which reading puts the boxes' centres nearer to the veins.
    """
    votes = 0.0
    for annotation in (each for each in annotations if each.shapes["box"]):
        middles = [vein_of(line.values).mean(axis=0) for line in annotation.shapes["polyline"]]
        for box in annotation.shapes["box"] if middles else ():
            first, second = box.values[:2], box.values[2:4]
            as_centre, as_corner = (
                np.linalg.norm(middles - centre, axis=1).min()
                for centre in (first, (first + second) / 2)
            )
            votes += np.sign(as_corner - as_centre)
    return votes > 0


def labels_of(annotation: Annotation, rumexleaves_boxes: bool) -> tuple[Labels, list[str]]:
    """Returns the labels, and a note for each unpaired shape, which becomes a difficult leaf."""
    lines, polygons, boxes = (annotation.shapes[tag] for tag in ("polyline", "polygon", "box"))
    polylines = [line.values for line in lines]
    outlines = [polygon.values for polygon in polygons]
    rectangles = [_corners(box.values, rumexleaves_boxes) for box in boxes]
    outline_of = pair(outlines, polylines, _grouped(polygons, lines))
    box_of = pair(rectangles, polylines, _grouped(boxes, lines))

    rows: list[tuple[Leaves, bool, Floats]] = []
    notes = []
    for index, line in enumerate(lines):
        drawn = [line]
        outline = None
        if index in outline_of:
            drawn.append(polygons[outline_of[index]])
            outline = drawn[-1].values
        leaf = leaf_around(line.values if outline is None else outline, line.values)
        if index in box_of:
            drawn.append(boxes[box_of[index]])
            leaf = _with_box(leaf, rectangles[box_of[index]])
        if alone := len(drawn) == 1:
            notes.append(f"the leaf_stem that starts at {place(line.values[0])} has no leaf_blade")
            leaf = replace(leaf, width=np.maximum(leaf.width, leaf.length / 2))
        difficult = alone or any(shape.difficult for shape in drawn)
        rows.append((leaf, difficult, leaf.corners[0] if outline is None else outline))
    for outline in _unpaired(outlines, outline_of) + _unpaired(rectangles, box_of):
        notes.append(f"the leaf_blade around {place(outline.mean(axis=0))} has no leaf_stem")
        rows.append((leaf_around(outline, _longest_chord(outline)), True, outline))

    labels = Labels(
        Leaves.concatenate([row[0] for row in rows]),
        np.array([row[1] for row in rows], bool),
        tuple(row[2] for row in rows),
        np.vstack([np.zeros((0, 2)), *(root.values for root in annotation.shapes["points"])]),
        docks=_plants(annotation.shapes["dock"]),
        other_weeds=_plants(annotation.shapes["other_weed"]),
    )
    return labels, notes


def _plants(shapes: list[Shape]) -> tuple[Floats, ...]:
    return tuple(s.values if s.values.ndim == 2 else _corners(s.values, False) for s in shapes)


def _grouped(blades: list[Shape], lines: list[Shape]) -> dict[int, int]:
    """Maps polyline to blade for each CVAT group of one of each, as `rumex detect` writes them."""
    blade_groups, line_groups = ([shape.group for shape in shapes] for shapes in (blades, lines))
    return {
        index: blade_groups.index(group)
        for index, group in enumerate(line_groups)
        if group != "0" and line_groups.count(group) == blade_groups.count(group) == 1
    }


def _corners(box: Floats, rumexleaves: bool) -> Floats:
    sides = box[2:4] - box[:2]
    centre, angle = (box[:2], box[4]) if rumexleaves else (box[:2] + sides / 2, np.radians(box[4]))
    return centre + (np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * sides / 2) @ axes_along(angle)


def _with_box(leaf: Leaves, corners: Floats) -> Leaves:
    """Gives the leaf a drawn box, whose length is the side that points most nearly to the tip."""
    edges = np.roll(corners, -1, axis=0) - corners
    sides = np.linalg.norm(edges, axis=1)
    front = np.argmax(edges @ leaf.direction[0] / np.maximum(sides, 1e-9))
    return replace(
        leaf,
        center=corners.mean(axis=0)[None],
        length=sides[[front]],
        width=sides[[front - 1]],
        angle=np.arctan2(edges[[front], 1], edges[[front], 0]),
    )


def _unpaired(outlines: list[Floats], pairs: dict[int, int]) -> list[Floats]:
    paired = set(pairs.values())
    return [outline for index, outline in enumerate(outlines) if index not in paired]


def _longest_chord(outline: Floats) -> Floats:
    start = outline[np.linalg.norm(outline - outline.mean(axis=0), axis=1).argmax()]
    return np.linspace(start, outline[np.linalg.norm(outline - start, axis=1).argmax()], 5)
