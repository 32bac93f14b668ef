import os

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from rumex_perception.errors import RumexError
from rumex_perception.recordings.bag.writer import write_bag
from rumex_training.network import hub
from rumex_training.network.foundation.backbone import BACKBONE
from rumex_training.synthesis.dataset import write_scenes
from rumex_training.synthesis.scrolling import scrolling_scenes


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source") / "scenes"
    write_scenes(folder, 60, seed=1000)
    return folder


@pytest.fixture(scope="session")
def bag(tmp_path_factory):
    path = tmp_path_factory.mktemp("field") / "<b>north & 'east'"
    write_bag(path, scrolling_scenes(frames=24))
    return path


@pytest.fixture(scope="session")
def downloaded_dino():
    try:
        hub.download(BACKBONE)
    except RumexError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture
def dino(downloaded_dino, monkeypatch):
    """Lets commands find the foundation teacher's backbone, which their private cache lacks."""
    monkeypatch.setenv("HF_HUB_CACHE", HF_HUB_CACHE)
