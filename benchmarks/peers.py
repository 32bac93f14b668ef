"""The default model against the paper's network and YOLO26n-pose, interleaved in one run.

The first run makes a venv for ultralytics and exports both peers, all under .cache/peers.
The peers have random weights, which take as long as trained ones.
"""

import argparse
import hashlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from side_by_side import CORES, Contender, describe_machine, interleave

from rumex_perception.detector import Detector
from rumex_perception.files import write_atomically
from rumex_perception.imaging.letterbox import Letterbox
from rumex_perception.imaging.photos import Reduced
from rumex_perception.imaging.region import Region
from rumex_perception.inference.model import STARTER, ModelInfo
from rumex_perception.timing import sample_frame
from rumex_training.export.model_folder import checked_onnx
from rumex_training.network import NETWORKS
from rumex_training.network.base import as_input

ROOT = Path(__file__).resolve().parents[1]
CACHE = ROOT / ".cache" / "peers"
PEER_PACKAGES = ("ultralytics==8.4.190", "onnx", "onnxslim", "onnxruntime")
PAPER_SIZE = (512, 512)

DEFAULT = "Default model, frame to leaves"
NETWORK = "Default model, network and decoding"
EAGER = "`paper` in eager PyTorch, frame to leaves"
EXPORTED = "`paper` exported, frame to leaves"
YOLO = "YOLO26n-pose, network and decoding"
PAIRS = ((NETWORK, YOLO), (DEFAULT, EAGER), (EXPORTED, EAGER))


def paper_network():
    torch.manual_seed(0)
    network = NETWORKS["paper"](pretrained=False)
    # Without batch statistics, activations fade away and every cell's score is the same.
    torch.optim.swa_utils.update_bn([255 * torch.rand(2, 3, 128, 128)], network)
    return network.eval()


def exported_paper(network):
    """The cached ONNX file, exported again whenever the network's or exporter's code changes."""
    patterns = ("network/paper/*.py", "export/*.py")
    sources = sorted(path for each in patterns for path in ROOT.glob(f"rumex_training/{each}"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    path = CACHE / f"paper-{digest[:8]}.onnx"
    if not path.exists():
        info = ModelInfo(network="paper", input_size=PAPER_SIZE, threshold=network.threshold)
        write_atomically(path, checked_onnx(network, info))
    return path


def exported_yolo(width, height):
    path, python = CACHE / f"yolo26n-pose-{width}x{height}.onnx", CACHE / "venv" / "bin" / "python"
    if not path.exists():
        if not python.with_name("yolo").exists():
            subprocess.run([sys.executable, "-m", "venv", CACHE / "venv"], check=True)
            subprocess.run([python, "-m", "pip", "install", *PEER_PACKAGES], check=True)
        script = Path(__file__).with_name("export_yolo.py")
        subprocess.run([python, script, str(width), str(height), path], check=True)
    return path


@torch.no_grad()
def detect_eagerly(network, frame):
    view = Letterbox.fit(Region().within(frame), PAPER_SIZE)
    batch = as_input(torch.from_numpy(view.cut(frame))[None]).contiguous()
    (found,) = network.decode(network(batch).heads).as_leaves()
    return view.restore(found.above(network.threshold))


def yolo_runner(image, threads):
    """Runs YOLO with our CPU backend's session options. Its float conversion is not timed."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    path = exported_yolo(image.shape[1], image.shape[0])
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    planes = np.ascontiguousarray(image.transpose(2, 0, 1)[None], np.float32) / 255
    return lambda: session.run(None, {"images": planes})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=STARTER)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--threads", type=int, default=CORES)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)

    ours = Detector.open(options.model, backend="cpu", threads=options.threads)
    network = paper_network()
    paper = Detector.open(exported_paper(network), backend="cpu", threads=options.threads)
    frame = sample_frame(ours.model)
    image = ours.letterbox(frame).cut(frame)
    contenders = {
        DEFAULT: Contender(lambda: ours.first_look(Reduced(frame)).leaves),
        NETWORK: Contender(lambda: ours.backend.run(image)),
        YOLO: Contender(yolo_runner(image, options.threads)),
        EXPORTED: Contender(lambda: paper.detect(frame), 1),
        EAGER: Contender(lambda: detect_eagerly(network, frame), 1),
    }
    times = interleave(contenders, options.rounds)

    print(describe_machine(options.threads), "input {}x{}".format(*ours.model.input_size), sep=", ")
    print("\n| Work | p50 ms | p95 ms |\n|---|---|---|")
    for name, took in times.items():
        print(f"| {name} | {took.p50:.1f} | {took.p95:.1f} |")
    print("\n| Work | Against | Times faster |\n|---|---|---|")
    for name, peer in PAIRS:
        print(f"| {name} | {peer} | {times[peer].p50 / times[name].p50:.2f} |")


if __name__ == "__main__":
    main()
