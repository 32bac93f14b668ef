"""Exports DINOv2 as the second look's encoder, with 8-bit weights."""

import logging
import warnings
from typing import Any

import onnx
import timm
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn
from torch.nn.functional import normalize

from rumex_perception.scratch import scratch_folder
from rumex_perception.species.crops import SIDE
from rumex_perception.species.encoder import INPUT_NAME
from rumex_training.export.portability import IR_VERSION, OPSET, remove_traces
from rumex_training.network.base import as_input
from rumex_training.network.foundation.backbone import BACKBONE, WIDTH, standardized
from rumex_training.network.hub import downloaded_weights

# In this block a few activations are 200 times the usual size, which 8 bits can't hold. Keeping one
# layer in floating point raises the embeddings' cosine to the exact ones from 0.90 to 0.98.
_OUTLIER_BLOCK = 4


class LeafEncoder(nn.Module):
    """The class token describes the whole crop, and the middle tokens the leaf itself."""

    def __init__(self) -> None:
        super().__init__()
        source = {"file": downloaded_weights(BACKBONE)}
        transformer: Any = timm.create_model(
            BACKBONE, pretrained=True, pretrained_cfg_overlay=source, img_size=SIDE
        )
        for block in transformer.blocks:
            block.attn.fused_attn = False  # it would export with checks for masked rows
        self.transformer = transformer

    def forward(self, crops: Tensor) -> Tensor:
        tokens = self.transformer.forward_features(standardized(as_input(crops)))
        rows, _ = self.transformer.patch_embed.grid_size
        patches = tokens[:, self.transformer.num_prefix_tokens :].unflatten(1, (rows, rows))
        middle = slice(rows // 4, -rows // 4)
        leaf = patches[:, middle, middle].mean(dim=(1, 2))
        return torch.cat([normalize(tokens[:, 0]), normalize(leaf)], dim=1)


def encoder_graph() -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            LeafEncoder().eval(),
            (torch.zeros(2, SIDE, SIDE, 3, dtype=torch.uint8),),
            input_names=[INPUT_NAME],
            opset_version=OPSET,
            dynamic_shapes=({0: torch.export.Dim("crops", min=1)},),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    model.ir_version = IR_VERSION
    del model.graph.value_info[:]
    remove_traces(model)
    return _quantized(model)


def _quantized(model: onnx.ModelProto) -> bytes:
    shapes = {each.name: tuple(each.dims) for each in model.graph.initializer}
    # The second layer of each block's MLP, in the blocks' order.
    contractions = [
        node.name
        for node in model.graph.node
        if node.op_type == "MatMul" and shapes.get(node.input[1]) == (4 * WIDTH, WIDTH)
    ]
    with scratch_folder() as folder:
        quantize_dynamic(
            model,
            folder / "int8.onnx",
            ["MatMul"],
            per_channel=True,
            reduce_range=True,  # or the products would overflow on processors without VNNI
            nodes_to_exclude=[contractions[_OUTLIER_BLOCK]],
        )
        return (folder / "int8.onnx").read_bytes()
