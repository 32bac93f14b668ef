"""`rumex fetch`: downloads the published weights, and the backbones that training starts from."""

import logging
from pathlib import Path

from rumex_perception.errors import RumexError
from rumex_training.data.download import download
from rumex_training.export.model_folder import save_model
from rumex_training.network import NETWORKS, LeafNetwork, hub
from rumex_training.network.foundation.network import FoundationNetwork
from rumex_training.network.paper.checkpoints import read_checkpoint

logger = logging.getLogger(__name__)


def fetch_weights(url: str, out: Path) -> None:
    with download(url, "final_model.pth") as checkpoint:
        try:
            network, info = read_checkpoint(checkpoint)
        except RumexError as error:
            raise RumexError(str(error).replace(str(checkpoint), f"The file from {url}")) from None
    save_model(network, info, out)


def fetch_backbones() -> None:
    """Fills the Hugging Face cache, starting with the only backbone that adapting needs."""
    networks: list[type[LeafNetwork]] = [FoundationNetwork, *NETWORKS.values()]
    for network in networks:
        if not hub.is_downloaded(network.backbone_name):
            logger.info("Fetching the backbone of the %s network.", network.name)
            hub.download(network.backbone_name)
