"""Pretrained backbones from Hugging Face. Only `download` needs an internet connection."""

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from rumex_perception.errors import RumexError

_FILE = "model.safetensors"


def is_downloaded(backbone: str) -> bool:
    return isinstance(try_to_load_from_cache(f"timm/{backbone}", _FILE), str)


def downloaded_weights(backbone: str) -> str:
    if not is_downloaded(backbone):
        raise RumexError(f"{backbone} is missing. Run `rumex fetch` where there is a connection.")
    return hf_hub_download(f"timm/{backbone}", _FILE, local_files_only=True)


def download(backbone: str) -> None:
    if is_downloaded(backbone):
        return
    try:
        hf_hub_download(f"timm/{backbone}", _FILE)
    except Exception as error:  # the hub's and its HTTP client's errors share no base class
        raise RumexError(
            f"{backbone} could not be fetched from huggingface.co ({error}). "
            "Run `rumex fetch` where there is a connection; what has arrived is kept."
        ) from error
