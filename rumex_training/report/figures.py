"""The report's pictures and plots, as data URLs."""

import base64
import io
import math
from collections.abc import Sequence

from matplotlib.figure import Figure
from PIL import Image

from rumex_perception.arrays import RgbImage
from rumex_perception.drawing import draw_leaves, draw_plants
from rumex_perception.leaves import Leaves
from rumex_perception.plants import Plant
from rumex_training.training.callbacks import Curves

_COLUMNS = 4
_TITLES = {
    "loss": "Total",
    "teacher": "Against the teacher's labels",
    "heat": "Finding leaves",
    "hm": "Finding leaves",
    "dock": "Dock or other weed",
    "shift": "Box centre",
    "off": "Place of the base",
    "size": "Box size",
    "obb": "Box",
    "axis": "Box angle",
    "heading": "Which end is the tip",
    "bend": "Shape of the vein",
    "kp": "Keypoints",
    "stem": "Whether a stem shows",
    "stalk": "Shape of the stem",
    "mark": "Finding keypoints",
    "kphm": "Finding keypoints",
    "vote": "Exact keypoints",
    "haad": "MAAD, high-level features",
    "laad": "MAAD, low-level features",
    "dann": "DANN's discriminator",
    "mmd": "Distance between domains",
    "generator": "CycleGAN, generators",
    "critic": "CycleGAN, discriminators",
    "cycle": "CycleGAN, there and back",
    "identity": "CycleGAN, identity",
}


def drawn(image: RgbImage, leaves: Leaves, plants: Sequence[Plant] = ()) -> str:
    content = io.BytesIO()
    picture = Image.fromarray(draw_plants(draw_leaves(image, leaves), plants))
    picture.thumbnail((640, 640))
    picture.save(content, "JPEG", quality=85)
    return _data_url("image/jpeg", content)


def plotted(curves: Curves) -> str | None:
    if not curves:
        return None
    rows = math.ceil(len(curves) / _COLUMNS)
    figure = Figure(figsize=(11, 1.9 * rows))
    figure.subplots_adjust(0.06, 0.16 / rows, 0.99, 1 - 0.14 / rows, wspace=0.35, hspace=0.55)
    for index, name in enumerate(sorted(curves, key=lambda name: name != "loss"), start=1):
        axes = figure.add_subplot(rows, _COLUMNS, index)
        axes.plot(*zip(*curves[name], strict=True), color="#2f6f3e", linewidth=1)
        axes.set_title(_TITLES.get(name, name), fontsize=10)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=130)
    return _data_url("image/png", content)


def _data_url(kind: str, content: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
