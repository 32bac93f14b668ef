"""Reads and writes a model folder's PyTorch weights, which further training starts from."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from rumex_perception.errors import RumexError
from rumex_perception.inference.backends.self_check import FULL_TOLERANCE
from rumex_perception.inference.model import ONNX_FILE, WEIGHTS_FILE, Model, ModelInfo, parse_info
from rumex_perception.inference.onnx_file import METADATA_KEY
from rumex_training.network import LeafNetwork, network_with


def write_weights(network: LeafNetwork, info: ModelInfo, folder: Path) -> None:
    """The file repeats the model's metadata, so that a lost model.onnx can be made again."""
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    metadata = {METADATA_KEY: info.model_dump_json(exclude={"reference"})}
    (folder / WEIGHTS_FILE).write_bytes(save(tensors, metadata))


def weights_path(model: Path) -> Path:
    """`model` is a model folder or its .onnx file."""
    if not model.exists():
        raise RumexError(f"There is no model at {model}. Give a model folder.")
    path = (model if model.is_dir() else model.parent) / WEIGHTS_FILE
    if not path.is_file():
        raise RumexError(f"{path} is missing. Give the whole model folder, not the .onnx alone.")
    return path


def read_weights(model: Path) -> tuple[LeafNetwork, ModelInfo]:
    path = weights_path(model)
    try:
        with safe_open(path, "pt") as file:
            info = parse_info((file.metadata() or {})[METADATA_KEY], path)
        network = network_with(info.network, load_file(path))
    except (SafetensorError, KeyError, RuntimeError) as error:
        raise RumexError(
            f"{path} does not hold a rumex model's weights; copy it again. ({error})"
        ) from None
    return network, info


def read_model(model: Path) -> tuple[LeafNetwork, ModelInfo]:
    """Reads the weights, and checks that they reproduce the reference result in the .onnx."""
    network, info = read_weights(model)
    if model.is_dir() and not (model / ONNX_FILE).exists():
        return network, info
    exported = Model.open(model)
    reference = exported.info.reference
    if reference and reference.mismatch(
        network.find([reference.picture(exported.input_size)])[0], *FULL_TOLERANCE
    ):
        raise RumexError(
            f"{weights_path(model)} holds another model's weights than {exported.path}. "
            "Give the folder that this .onnx was written to."
        )
    return network, info
