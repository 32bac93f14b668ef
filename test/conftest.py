import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder that holds data/ and reference/."""
    location = os.environ.get("RUMEX_TEST_DATA")
    if not location:
        pytest.skip("RUMEX_TEST_DATA does not name the folder of real data")
    assert (Path(location) / "data").is_dir(), f"RUMEX_TEST_DATA={location} has no data/ folder"
    return Path(location).resolve()


@pytest.fixture(scope="session", autouse=True)
def private_user_folders(tmp_path_factory):
    """Keeps tests away from the user's own activated model and downloads."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(home / "cache"))
        patch.setenv("XDG_DATA_HOME", str(home / "data"))
        yield


@pytest.fixture(scope="session")
def rumex():
    """Runs the command as a user would, and checks its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "rumex_perception", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert result.returncode == status, result.stdout + result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run
