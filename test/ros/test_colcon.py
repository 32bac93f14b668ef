"""Both of colcon's installs find the starter, the config and the launch files."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
CHECK = """
from pathlib import Path
from ament_index_python import get_package_share_path
import rumex_perception

package, share = Path(rumex_perception.__file__).parent, get_package_share_path("rumex_perception")
for path in (package / "models/starter/model.onnx", package / "config/site.yaml",
             share / "config/rumex.rviz", share / "launch/husky.launch.py",
             share / "../../lib/rumex_perception/camera_node"):
    assert path.is_file() and path.is_relative_to(Path.cwd()), path
"""


def check(workspace):
    script = 'source install/local_setup.bash && "$0" -c "$1"'
    subprocess.run(["bash", "-c", script, sys.executable, CHECK], cwd=workspace, check=True)


def test_the_plain_install():
    check(os.environ["RUMEX_WORKSPACE"])


def test_the_symlink_install(tmp_path):
    (tmp_path / "src").mkdir()
    script = 'source "$0" && pack_sources | tar -x -C src && "$1" -m colcon build --symlink-install'
    arguments = ROOT / "test/support/environments.sh", sys.executable
    subprocess.run(["bash", "-c", script, *arguments], cwd=tmp_path, check=True)
    check(tmp_path)
