"""Writes YOLO26n-pose for one class and eight keypoints, with random weights, as ONNX.

peers.py runs this in a venv of its own, because ultralytics is under the AGPL.
Usage: export_yolo.py WIDTH HEIGHT FILE
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

width, height, out = int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
with tempfile.TemporaryDirectory() as folder:
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_CONFIG_DIR=folder)
    os.chdir(folder)

    import torch
    from ultralytics import YOLO
    from ultralytics.nn.tasks import yaml_model_load

    description = yaml_model_load("yolo26n-pose.yaml") | {"nc": 1, "kpt_shape": [8, 3]}
    Path("yolo26n-leaves-pose.yaml").write_text(json.dumps(description))
    yolo = YOLO("yolo26n-leaves-pose.yaml", task="pose")

    # Without batch statistics, activations fade into subnormal numbers, which are slow.
    torch.optim.swa_utils.update_bn([torch.rand(2, 3, 128, 128)], yolo.model)
    # nms=False picks the head that needs no NMS, so the file decodes as ours does.
    shutil.move(yolo.export(format="onnx", imgsz=(height, width), opset=18, nms=False), out)
