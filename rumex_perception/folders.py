"""Where things are kept between runs. XDG_CACHE_HOME and XDG_DATA_HOME move them."""

from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """The folder for files that can be made again: engines, scenes, unpacked archives."""
    return platformdirs.user_cache_path("rumex", ensure_exists=True)


def data_folder() -> Path:
    """The folder for files that must last: activated models, fetched data and weights."""
    return platformdirs.user_data_path("rumex")
