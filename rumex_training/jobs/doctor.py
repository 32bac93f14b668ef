"""Checks, before a field trip, that this computer can adapt a model offline."""

from rumex_perception.errors import RumexError
from rumex_perception.inference.activation import active_model
from rumex_perception.scratch import scratch_folder
from rumex_training.adaptation.field import FieldFrames
from rumex_training.adaptation.names import DEFAULT_METHOD
from rumex_training.adaptation.run import AdaptationRun
from rumex_training.data.sources import Sources
from rumex_training.export.model_folder import checked_onnx, encoder_for
from rumex_training.export.weights import read_model
from rumex_training.jobs.adapt import available_method, recipe_to_adapt
from rumex_training.jobs.preparation import FieldScale, Preparation, open_labeller
from rumex_training.jobs.split import FrameSplit
from rumex_training.jobs.workspace import Workspace
from rumex_training.network import NETWORKS, hub
from rumex_training.network.foundation.network import FoundationNetwork
from rumex_training.synthesis.scrolling import scrolling_scenes
from rumex_training.training.hardware import Hardware, explaining_gpu_memory
from rumex_training.training.schedule import Budget


@explaining_gpu_memory()
def smoke_test() -> tuple[str, str | None]:
    """Runs one step of the default adaptation and an export. Returns a summary and any warning.

    It also caches the default source and the foundation teacher's backbone for later use.
    """
    warning = None
    try:
        hub.download(FoundationNetwork.backbone_name)
    except RumexError as error:
        warning = f"`rumex adapt` will use the weaker mean teacher. {error}"
    hardware, budget = Hardware.choose(), Budget(steps=1)
    start, info = read_model(model := active_model())
    recipe = recipe_to_adapt(None, info)
    sources, labeller = Sources.open((), recipe.scenes), open_labeller(start, None, hardware)
    method = available_method(DEFAULT_METHOD, labeller)
    frames = FieldFrames.of((("scene", image) for image in scrolling_scenes(4)), most_pixels=256**2)
    with scratch_folder() as work:
        preparation = Preparation(labeller, recipe, budget, Workspace(work))
        scale = FieldScale(info.input_size, None)
        sources = preparation.label_sources(sources)
        labelled = preparation.label_field(FrameSplit.of(frames), method, scale)
        gate, sources = preparation.build_gate(sources, labelled.held_out)
        recipe = preparation.recipe_at(scale)
        run = AdaptationRun(start, info, recipe, sources, labelled.training, gate, hardware)
        trained = run.train(method, budget, 0, work)
        checked_onnx(trained.network, run.info, encoder_for(info, model))
    summary = f"One step of {method.value} on {hardware.accelerator} with {sources.description}"
    summary += ", and an export."
    if not all(hub.is_downloaded(network.backbone_name) for network in NETWORKS.values()):
        summary += " `rumex train` works offline only after `rumex fetch`."
    return summary, warning
