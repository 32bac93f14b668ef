"""The settings of a training run. The files in configs/ change these defaults."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from rumex_perception.documents import read_yaml
from rumex_perception.errors import RumexError
from rumex_perception.keyframes.selection import DEFAULT_COUNT
from rumex_perception.validation import explain

CONFIGS = Path(__file__).parent / "configs"

Side = Annotated[int, Field(ge=64, le=2048, multiple_of=32)]
Share = Annotated[float, Field(ge=0, le=1)]


def _ascending(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("give the smaller first")
    return ends


Range = Annotated[tuple[PositiveFloat, PositiveFloat], AfterValidator(_ascending)]


class Section(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    pass


class AugmentationSettings(Section, frozen=True):
    crop: Side = 256
    # A labelled image is scaled so that its longest leaf has a length in this range, in pixels.
    # With None it is scaled like a field frame: to fit the input, and then by `zoom`.
    leaf_length: Range | None = (60, 300)
    zoom: Range = (0.7, 1.3)
    any_angle: Share = 0.4  # the share of images rotated freely; the rest by multiples of 90°
    blank: Share = 0.0  # the share smeared until nothing shows, as if the lens were covered
    color: NonNegativeFloat = 0.35
    lighting: NonNegativeFloat = 0.25  # the strength of patches of sun and shade
    shadows: Share = 0.15  # the share crossed by a hard shadow
    soft: Share = 0.2  # the share shown at a lower resolution
    motion: Share = 0.0  # the share blurred along a line, as by a moving camera
    haze: Share = 0.0  # the share made faint and grainy, as by a misted lens or dusk
    compressed: Share = 0.0  # the share saved as a low-quality JPEG
    # Trains on every labelled crop in all four flips. This helps a GPU, which otherwise waits for
    # the data loaders.
    all_flips: bool = False
    mosaic: bool = True  # tiles several small pictures into a crop, instead of padding one
    blur: NonNegativeFloat = 1.0  # pixels
    noise: NonNegativeFloat = 5.0  # grey levels


class OptimizerSettings(Section, frozen=True):
    name: Literal["muon", "adamw", "adam"] = "muon"
    rate: PositiveFloat = 2.5e-3
    weight_decay: NonNegativeFloat = 0.05
    anchor: NonNegativeFloat = 0.0  # like weight decay, but towards the initial weights
    warmup: Share = 0.03
    # The fractions of the run at which the learning rate halves. None gives a cosine schedule.
    halvings: tuple[Share, ...] | None = None
    clip: PositiveFloat = 25.0
    average: Share = 0.995  # the decay of the weights' EMA, which is the run's result


class MaadSettings(Section, frozen=True):
    high: NonNegativeFloat = 1e-3  # the high-level discriminator's (HAAD's) weight; 0 is off
    low: NonNegativeFloat = 1e-4  # the low-level discriminator's (LAAD's) weight; 0 is off
    attention: bool = True
    reversal: bool = True
    rate: PositiveFloat = 1e-4
    high_width: PositiveInt = 128  # channels of the classifier's first layer
    low_width: PositiveInt = 128
    # Crops per domain and step that the discriminators see. None means all of them.
    crops: PositiveInt | None = None


class DannSettings(Section, frozen=True):
    weight: NonNegativeFloat = 1e-3
    rate: PositiveFloat = 1e-4
    width: PositiveInt = 128


class MmdSettings(Section, frozen=True):
    weight: NonNegativeFloat = 1e-3
    cells: PositiveInt = 512  # feature cells sampled from each domain


class CycleGanSettings(Section, frozen=True):
    # The fraction of the run that trains the GAN, before the detector starts to learn.
    share: Annotated[float, Field(gt=0, lt=1)] = 0.5
    patch: Side = 128
    width: PositiveInt = 64
    blocks: PositiveInt = 6
    cycle: NonNegativeFloat = 10.0
    identity: NonNegativeFloat = 5.0
    rate: PositiveFloat = 2e-4


class TeacherSettings(Section, frozen=True):
    weight: NonNegativeFloat = 0.5
    # Leaves that score above `sure` become pseudo-labels, and those between `doubtful` and `sure`
    # are ignored. Scores differ from site to site, so by default both are estimated in each field.
    sure: Share | None = None
    doubtful: Share | None = None
    untaught: tuple[str, ...] = ()  # loss terms that the mean teacher's labels don't train
    grass: Share = 0.2  # the largest share of a student's crop that drawn grass hides
    every: PositiveInt = 3  # the oldest cached frame's labels expire every this many steps


class FoundationSettings(Section, frozen=True):
    weight: NonNegativeFloat = 1.0
    # The largest fraction of --minutes that labelling may take.
    share: Annotated[float, Field(gt=0, lt=1)] = 0.35
    views: Annotated[int, Field(ge=1, le=8)] = 4  # flips and scales of a frame, as time allows
    # A new teacher's head is trained on the cached features of this many crops. With None, every
    # step has new crops and the layers under the head are tuned too, which needs a GPU.
    crops: PositiveInt | None = 6000
    # In `rumex train`, the loss weights for distilling the teacher's maps (`imitation`) and its
    # features (`alignment`) on every crop.
    imitation: NonNegativeFloat = 0.0
    alignment: NonNegativeFloat = 0.0


class Recipe(Section, frozen=True):
    network: Literal["fast", "paper", "foundation"] = "fast"
    pretrained: bool = True  # a new network's backbone starts from ImageNet
    input_size: tuple[Side, Side] = (736, 416)
    # `rumex adapt` changes the input size until the field's median leaf length, in input pixels, is
    # in this range. A recipe that sets `input_size` turns this off.
    median_leaf: Range | None = (50, 160)
    most_pixels: PositiveInt = 640 * 640  # the largest input area that this may lead to
    steps: PositiveInt = 6000
    # Labelled images per step. Adaptation adds the same number of field frames.
    batch: Annotated[int, Field(ge=2)] = 16
    # Each source's share of a batch. By default it is proportional to the square root of its size.
    shares: tuple[PositiveFloat, ...] = ()
    batch_statistics: Literal["joint", "separate", "frozen"] = "joint"
    frozen: tuple[str, ...] = ()  # parts of the network that do not learn, by their module names
    # Validates on the source's val split every this many steps, and keeps the best weights.
    validate_every: PositiveInt | None = None
    scenes: PositiveInt = 2000  # generated when there is no other source
    frames: PositiveInt = DEFAULT_COUNT  # the most frames to choose from the field
    augmentation: AugmentationSettings = AugmentationSettings()
    optimizer: OptimizerSettings = OptimizerSettings()
    maad: MaadSettings = MaadSettings()
    dann: DannSettings = DannSettings()
    mmd: MmdSettings = MmdSettings()
    cyclegan: CycleGanSettings = CycleGanSettings()
    teacher: TeacherSettings = TeacherSettings()
    foundation: FoundationSettings = FoundationSettings()

    @model_validator(mode="after")
    def _suits_the_network(self) -> Recipe:
        if self.network != "fast" and (self.augmentation.all_flips or self.foundation.imitation):
            raise ValueError("only the fast network takes `all_flips` and `imitation`")
        return self

    @classmethod
    def load(cls, name_or_file: str, base: Recipe | None = None, usual: str = "fast") -> Recipe:
        """Loads a recipe. A user's file overrides the recipe that it `extends`, or `usual`."""
        settings = read_config(name_or_file, CONFIGS)
        if name_or_file not in _bundled_names():
            settings.setdefault("extends", usual)
        if "extends" in settings:
            base = cls.load(_bundled(settings.pop("extends")), base)
        return (base or cls()).changed(settings, origin=name_or_file)

    def changed(self, settings: dict[str, Any], origin: str = "The recipe") -> Recipe:
        merged = self.model_dump()
        for key, value in settings.items():
            nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merged[key] | value if nested else value
        try:
            return Recipe.model_validate(merged)
        except ValidationError as error:
            raise RumexError(f"{origin} is not a valid recipe. {explain(error)}") from None


def read_config(name_or_file: str, bundled: Path) -> dict[str, Any]:
    known = {path.stem: path for path in sorted(bundled.glob("*.yaml"))}
    path = known.get(name_or_file, Path(name_or_file))
    if not path.is_file():
        raise RumexError(f"'{name_or_file}' is neither a file nor one of {', '.join(known)}.")
    settings = read_yaml(path)
    if not isinstance(settings, dict):
        raise RumexError(f"{path} must hold `key: value` lines.")
    return settings


def _bundled_names() -> list[str]:
    return sorted(path.stem for path in CONFIGS.glob("*.yaml"))


def _bundled(name: object) -> str:
    if name not in (known := _bundled_names()):
        raise RumexError(f"`extends: {name}` must name one of {', '.join(known)}.")
    return str(name)
