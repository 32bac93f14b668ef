import shutil

import numpy as np
import onnx
import pytest
from support.bags import texture
from support.models import store_info, straight_leaf, write_fixed_model

from rumex_perception.errors import RumexError
from rumex_perception.imaging.region import Region
from rumex_perception.imaging.statistics import SceneStatistics, measure
from rumex_perception.inference.model import FORMAT_VERSION, Model
from rumex_perception.inference.onnx_file import METADATA_KEY


@pytest.fixture
def file(tmp_path):
    return write_fixed_model(tmp_path / "model", straight_leaf()) / "model.onnx"


def test_the_onnx_file_alone_carries_everything(tmp_path):
    stored = {
        "input_size": (96, 64),
        "threshold": 0.42,
        "region": Region(0.25, 0, 0.5, 1),
        "lineage": ("starter", "Skævinge"),
        "scene": SceneStatistics.of([measure(texture(n)) for n in range(3)]),
    }
    folder = write_fixed_model(tmp_path / "model", straight_leaf(), **stored)
    shutil.copy(folder / "model.onnx", tmp_path / "north field.onnx")
    info = Model.open(tmp_path / "north field.onnx").info
    assert {name: getattr(info, name) for name in stored} == stored
    assert Model.open(folder).info == info


def test_a_newer_format_is_refused_by_name(file):
    store_info(
        file, Model.open(file).info.model_copy(update={"format_version": FORMAT_VERSION + 1})
    )
    with pytest.raises(RumexError, match=f"format version {FORMAT_VERSION + 1}.*Upgrade"):
        Model.open(file)


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({}, "not a rumex model"),
        *(({METADATA_KEY: text}, "damaged") for text in ("{", "[]", '{"format_version": 1}')),
    ],
)
def test_foreign_or_damaged_metadata(file, metadata, cause):
    model = onnx.load(file)
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, file)
    with pytest.raises(RumexError, match=cause):
        Model.open(file)


@pytest.mark.parametrize("kept", np.linspace(0, 0.9, 4))
def test_a_cut_copy_is_refused(file, kept):
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(RumexError, match="copy it again"):
        Model.open(file)


def test_a_folder_without_a_model(tmp_path):
    with pytest.raises(RumexError, match="There is no model at"):
        Model.open(tmp_path)
