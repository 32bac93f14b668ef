"""The detection networks, behind the one interface `LeafNetwork`."""

from collections.abc import Mapping

from torch import Tensor

from rumex_training.network import hub
from rumex_training.network.base import LeafNetwork
from rumex_training.network.fast.network import FastNetwork, FirstFastNetwork
from rumex_training.network.paper.network import PaperNetwork
from rumex_training.recipe import Recipe

NETWORKS: dict[str, type[LeafNetwork]] = {each.name: each for each in (FastNetwork, PaperNetwork)}


def new_network(recipe: Recipe) -> LeafNetwork:
    kind = NETWORKS[recipe.network]
    if recipe.pretrained:
        hub.download(kind.backbone_name)
    return kind(pretrained=recipe.pretrained)


def network_with(name: str, weights: Mapping[str, Tensor]) -> LeafNetwork:
    # A model of format 1, or one adapted from it, has the earlier architecture.
    first = name == FastNetwork.name and "head.2.0.weight" not in weights
    network = FirstFastNetwork() if first else NETWORKS[name](pretrained=False)
    network.load_state_dict(weights)
    return network.eval()
