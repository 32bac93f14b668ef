import re
from pathlib import Path

from rumex_training.synthesis.drive import SimulatedDrive

PAGE = Path(__file__).parents[2] / "docs/python.md"


def test_the_examples_run():
    drive = SimulatedDrive()
    frames = [(t, drive.picture(t), drive.odometry(t)) for t in drive.times[:3]]
    names = {"image": frames[0][1], "drive": frames, "camera_info": drive.camera.info}
    names |= {"base_from_camera": drive.camera.mount, "base_height": 0.132}
    for example in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL):
        exec(example, names)
    assert names["result"].tracks is not None
