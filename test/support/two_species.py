"""A drive over green docks and blue weeds, and an oracle model whose second look sees colour."""

import base64
import hashlib
import json
from dataclasses import replace
from io import BytesIO

import cv2
import numpy as np
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from support.models import straight_leaf
from support.oracle import picture_of, write_oracle_model
from support.survey import SIZE, only, specimen

from rumex_perception.inference.model import ONNX_FILE, Model
from rumex_perception.inference.onnx_file import assembled, read_graph
from rumex_perception.leaves import Leaves
from rumex_perception.rosettes import pooled
from rumex_perception.scores import log_odds_of, shifted
from rumex_perception.species.crops import SIDE
from rumex_perception.species.encoder import INPUT_NAME
from rumex_perception.species.probe import LinearProbe, Probe, packed
from rumex_perception.survey.review import Mark
from rumex_training.synthesis.drive import records_of, score_survey, survey_drive, write_records

GREEN, BLUE = (0, 255, 0), (0, 0, 255)
THRESHOLD = 0.5
# Each plant's colour, and its best leaf's score. The last two fall short of the threshold.
DOCKS, WEEDS, FAINT_DOCK, FAINT_WEED = (0, 2, 4), (1, 3, 5), 6, 7
PLANTS = [(GREEN, 0.62), (BLUE, 0.66)] * 3 + [(GREEN, 0.49), (BLUE, 0.49)]
ROOTS = [(1.2 + 0.75 * row, 0.15 * (-1) ** row) for row in range(len(PLANTS))]
DRIVE = survey_drive(1, 7.5).with_pasture(roots=ROOTS)


def write_two_species_bag(path):
    plants = [only(DRIVE, [row]) for row in range(len(PLANTS))]
    own = [each.with_pasture(given_leaves=each.pasture.leaves[:2]) for each in plants]

    def picture(frame):
        image, found = DRIVE.picture(frame.time) // 2, []
        for drive, (color, score) in zip(own, PLANTS, strict=True):
            seen = drive.leaves(frame.time)
            found.append(_pooling_to(score, seen))
            for centre in seen.center.astype(int).tolist():
                cv2.circle(image, centre, 8, color, cv2.FILLED)
        return picture_of(Leaves.concatenate(found), image)

    return write_records(path, records_of(DRIVE, picture=picture))


def _pooling_to(score, leaves):
    """Gives the leaves the equal scores that the detector pools to this one."""
    even = replace(leaves, score=np.full(len(leaves), 0.5))
    gain = log_odds_of(pooled(even).score.max(initial=0.5))
    return replace(leaves, score=np.full(len(leaves), shifted(score, -gain)))


def write_color_model(folder):
    """Its embedding is how much bright red, green and blue a crop has."""
    constants = {"dim": np.float32(160), "least": np.float32(1e-3), "pixels": np.array([1, 2])}
    nodes = [
        helper.make_node("Cast", [INPUT_NAME], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Sub", ["floats", "dim"], ["excess"]),
        helper.make_node("Max", ["excess", "least"], ["bright"]),
        helper.make_node("ReduceMean", ["bright", "pixels"], ["embeddings"], keepdims=0),
    ]
    graph = helper.make_graph(
        nodes,
        "colors",
        [helper.make_tensor_value_info(INPUT_NAME, TensorProto.UINT8, ("n", SIDE, SIDE, 3))],
        [helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, ("n", 3))],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", 18)]
    encoder = helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()
    digest = hashlib.sha256(encoder).hexdigest()
    neutral = LinearProbe(direction=packed(np.zeros(3)), bias=0, most=0)
    probe = Probe(encoder=digest, small_leaves=neutral, large_leaves=neutral)
    path = write_oracle_model(folder, SIZE, probe=probe) / ONNX_FILE
    info = Model.open(path).info.model_copy(update={"threshold": THRESHOLD})
    path.write_bytes(assembled(read_graph(path), info.model_dump_json(), encoder))
    return folder


def by_root(rows):
    """A survey's rows, by the row of their root in ROOTS."""
    result = score_survey(DRIVE, rows)
    assert result.errors.max() < 0.1 and result.times.max() == 1
    return dict(zip(result.nearest.tolist(), rows, strict=True))


def write_review(path, survey, folder, verdicts):
    """`verdicts` are by the row of the root, for the survey that was written to `folder`."""
    rows = by_root(survey.rows)
    marks = (specimen(folder, rows[root]) | {"verdict": said} for root, said in verdicts.items())
    path.write_text("".join(json.dumps(_for_the_oracle(mark)) + "\n" for mark in marks))
    return path


def _for_the_oracle(fields):
    """Writes a leaf into a mark's picture, as into a frame. That takes a lossless format."""
    mark, file = Mark(**fields), BytesIO()
    image, _, root, _ = mark.example()
    length = np.median(DRIVE.leaves(1).length)
    leaf = straight_leaf(root + np.array([20, 0]), length=length, score=mark.score)
    Image.fromarray(picture_of(leaf, image)).save(file, "PNG")
    return fields | {"picture": base64.b64encode(file.getvalue()).decode()}
