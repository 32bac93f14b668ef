"""Re-estimating batch statistics on the field, with no learning (AdaBN; Li et al., 2017)."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch.optim.swa_utils import update_bn

from rumex_perception.arrays import RgbImage, Size
from rumex_perception.imaging.letterbox import Letterbox
from rumex_perception.imaging.region import Region
from rumex_training.network.base import LeafNetwork, as_input

_BATCH = 8


def with_field_statistics(
    network: LeafNetwork, frames: Sequence[RgbImage], input_size: Size
) -> LeafNetwork:
    # All frames are letterboxed to one size, so that they stack into batches.
    inputs = [Letterbox.fit(Region().within(frame), input_size).cut(frame) for frame in frames]
    batches = torch.from_numpy(np.stack(inputs)).tensor_split(-(-len(inputs) // _BATCH))
    adapted = copy.deepcopy(network)
    update_bn(map(as_input, batches), adapted, next(network.parameters()).device)
    return adapted.eval()
