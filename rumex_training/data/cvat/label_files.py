"""Reads one XML file of labels, and finds its photos."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from rumex_perception.errors import RumexError
from rumex_training.data.cvat.annotations import read_annotations
from rumex_training.data.cvat.blades import has_rumexleaves_boxes, labels_of
from rumex_training.data.cvat.photos import locate, to_upright
from rumex_training.data.name_index import NameIndex
from rumex_training.data.storage import StoredFile
from rumex_training.labels.labels import Labels

logger = logging.getLogger(__name__)

SOURCE_DOMAIN, ROBOT_DOMAIN = "iNaturalist", "RoboRumex"
_FAULTS_SHOWN = 10


@dataclass(frozen=True)
class LabelledPhoto:
    name: str  # as in the XML
    file: StoredFile
    labels: Labels
    subset: str  # the subset of the CVAT project, such as "Train"
    tagged_no_dock: bool
    published: bool  # whether the photo is part of RumexLeaves


def read_label_file(xml: StoredFile, files: Mapping[Path, StoredFile]) -> list[LabelledPhoto]:
    """Reports the faults of all images together, so that one visit to CVAT can correct them.

    Users can't correct RumexLeaves, so its faulty shapes and images are skipped instead.
    """
    annotations = read_annotations(xml)
    if not annotations:
        return []
    folder = xml.path.parent
    index = NameIndex(path for path in files if path.is_relative_to(folder))
    centred_boxes = has_rumexleaves_boxes(annotations)
    published = centred_boxes or not {SOURCE_DOMAIN, ROBOT_DOMAIN}.isdisjoint(folder.parts)
    photos, faults = [], []
    for annotation in annotations:
        name = annotation.name
        labels, unpaired = labels_of(annotation, centred_boxes)
        faults += [f"{name}: {fault}" for fault in annotation.faults or unpaired]
        try:
            file = files[locate(annotation, folder, index)]
            upright_matrix = to_upright(file, annotation.size)
        except RumexError as error:
            faults.append(f"{name}: {error}")
            continue
        labels = labels if upright_matrix is None else labels.transformed(upright_matrix)
        subset, no_dock = annotation.subset, annotation.tagged_no_dock
        photos.append(LabelledPhoto(name, file, labels, subset, no_dock, published))
    if faults and not published:
        raise RumexError(f"{xml.path} needs correcting:{_listed(faults)}")
    if faults:
        logger.warning(
            "Skipped %d faulty entries of %s, and with them %d of its %d images. "
            "A leaf that lacks a part counts as difficult.%s",
            *(len(faults), xml.path, len(annotations) - len(photos), len(annotations)),
            _listed(faults),
        )
    return photos


def _listed(faults: list[str]) -> str:
    more = [f"and {len(faults) - _FAULTS_SHOWN} more"] if len(faults) > _FAULTS_SHOWN else []
    return "".join(f"\n  {fault}" for fault in faults[:_FAULTS_SHOWN] + more)
