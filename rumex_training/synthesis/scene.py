"""One pasture scene from above: ground, other plants, dock rosettes, and grass over them all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from rumex_perception.arrays import Floats, RgbImage, Size
from rumex_training.labels.labels import LabelledImage, Labels
from rumex_training.synthesis.blade import draw_blade
from rumex_training.synthesis.canvas import Canvas
from rumex_training.synthesis.clutter import fallen_leaf, flower, machine_part, stray_object
from rumex_training.synthesis.cutouts import Cutouts, restyled
from rumex_training.synthesis.ground import Ground, bare, photographed, thatched
from rumex_training.synthesis.noise import hsv, shaded, smooth_noise
from rumex_training.synthesis.sprite import Sprite, lay
from rumex_training.synthesis.sward import Sward
from rumex_training.synthesis.wear import worn
from rumex_training.synthesis.weeds import grow_weed

WORN_SHARE = 0.6
LEAF_LENGTH = 100  # a typical full-grown blade's length, in pixels
# Leaves shorter than this fraction of a full-grown blade look like clover, and are marked
# difficult.
_MIN_COUNTED_LENGTH = 0.3


def draw_scene(
    rng: Generator,
    size: Size,
    cutouts: Cutouts | None = None,
    *,
    grounds: Sequence[Sequence[LabelledImage]] = (),
    roots: Floats | None = None,
    leaf_length: float = LEAF_LENGTH,
    worn_share: float = WORN_SHARE,
    weed_scale: float | None = None,
) -> tuple[RgbImage, Labels]:
    """Draws a scene and its labels.

    `roots` places the plants, N x 2; by default there are a few, or now and then none. `grounds`
    are sets of dock-free pictures to use as backgrounds. With a `weed_scale`, look-alikes take
    the place of some of the docks, and 1 gives their natural size.
    """
    green = hsv(rng.uniform(72, 108), rng.uniform(0.4, 0.75), rng.uniform(0.4, 0.6))
    sward = Sward.random(rng, size, green, leaf_length)
    ground = _ground(rng, sward, cutouts, grounds, leaf_length)
    sward, canvas = replace(sward, green=ground.green), Canvas(ground.picture)
    grower = Grower(rng, canvas, cutouts, ground.green, leaf_length, worn_share)
    # The exponent makes a view from far away sparser, with more grass between the plants.
    room = (size[0] * size[1] / (3.5 * leaf_length) ** 2) ** 0.7
    grower.clutter(room)
    if ground.grassy:
        canvas.picture = sward.overgrow(rng, canvas.picture, rng.uniform(0.02, 0.25))
    weeds = grower.look_alikes(room, weed_scale) if weed_scale else ()
    if roots is None:
        count = 0 if rng.random() < 0.05 else 1 + rng.poisson(0.9 * room)
        count = rng.binomial(count, 0.45) if weed_scale else count
        roots = rng.uniform(0.08, 0.92, (count, 2)) * size
    for root in roots:
        grower.dock(root)
    cover = rng.uniform(0, 0.4 if ground.grassy else 0.25) ** 2
    picture = sward.overgrow(rng, canvas.picture, cover, dry=0.3)
    picture = shaded(picture, np.exp(smooth_noise(rng, size, 1.3 * leaf_length) * 0.13))
    picture = cv2.GaussianBlur(picture, (3, 3), rng.uniform(0.3, 0.65 if ground.grassy else 0.45))
    image = (picture.clip(0, 1) * 255).astype(np.uint8)
    return image, replace(canvas.labels(), roots=roots, other_weeds=ground.other_weeds + weeds)


def _ground(
    rng: Generator,
    sward: Sward,
    cutouts: Cutouts | None,
    grounds: Sequence[Sequence[LabelledImage]],
    leaf_length: float,
) -> Ground:
    if rng.random() < 0.05:
        return bare(rng, sward.size, sward.green)
    if grounds and rng.random() < 0.6:
        shares = np.sqrt([len(pictures) for pictures in grounds])
        pictures = grounds[rng.choice(len(grounds), p=shares / shares.sum())]
        zoom = (leaf_length / LEAF_LENGTH) ** 0.5
        return photographed(rng, pictures, sward.size, zoom, sward.green)
    if cutouts and cutouts.backgrounds and rng.random() < 0.55:
        return Ground(cutouts.background(rng, sward.size, leaf_length, sward.green), sward.green)
    return thatched(rng, sward)


@dataclass(frozen=True)
class Grower:
    rng: Generator
    canvas: Canvas
    cutouts: Cutouts | None
    green: Floats
    leaf_length: float
    worn_share: float

    @property
    def _distant(self) -> bool:
        return self.leaf_length < 0.2 * min(self.canvas.size)

    def dock(self, root: Floats) -> None:
        """Draws a rosette: the long outer leaves first, and the young ones on top."""
        rng, green, distant = self.rng, self._plant_green(), self._distant
        rib: Floats = green * rng.uniform(1.15, 1.5) * (1.15, 1, 1)
        if rng.random() < 0.35:
            rib = hsv(rng.uniform(5, 45), rng.uniform(0.45, 0.7), green[1] * rng.uniform(0.9, 1.3))
        count, first, stemmed = rng.integers(1, 9), rng.uniform(0, 7), rng.uniform(0.2, 0.8)
        # An old plant is a dense clump, which fits in the picture only when seen from far away.
        clump = rng.random() < (0.5 if distant else 0.08)
        count += clump * rng.integers(5, 30 if distant else 14)
        curly = stemmed < 0.27  # curly dock, whose leaves taper into short stalks
        lengths = self.leaf_length * rng.uniform(0.85, 1.3) * rng.uniform(0.28, 1.25, count) ** 0.8
        for index, length in enumerate(sorted(lengths, reverse=True)):
            bearing = first + 2.4 * index + rng.normal(0, 0.4)  # the golden angle, loosely
            has_stem = rng.random() < stemmed
            reach = length * (rng.uniform(0.18, 0.75) if has_stem else rng.uniform(0.05, 0.5))
            reach += clump * length * rng.uniform(0, 0.8) * (1 - index / count)
            base = root + reach * np.array([np.cos(bearing), np.sin(bearing)])
            sprite = self._dock_blade(green.astype(np.float32), rib.astype(np.float32), curly)
            if rng.random() < self.worn_share * (0.3 if distant else 1):
                sprite = worn(rng, sprite)
            patch = lay(rng, sprite, base, bearing + rng.normal(0, 0.28), length)
            stem = patch.vein[[0, 0]]
            if has_stem:
                stem = _curve(root, patch.vein, shown=rng.uniform(0.35, 1))
                self.canvas.stroke(
                    stem, length * rng.uniform(0.022, 0.05), rib * rng.uniform(0.85, 1.15)
                )
            self.canvas.add_leaf(rng, patch, stem, length < _MIN_COUNTED_LENGTH * self.leaf_length)

    def clutter(self, room: float) -> None:
        """Draws all but docks. `room` is about how many docks the scene has space for."""
        rng, size = self.rng, self.canvas.size
        if rng.random() < 0.12:
            litter = [fallen_leaf(rng) for _ in range(4)]
            for _ in range(rng.poisson(rng.uniform(3, 22) * room)):
                self._drop(_any_of(rng, litter), rng.uniform(0.4, 1))
        for _ in range(rng.poisson(0.2)):
            self._drop(stray_object(rng), rng.uniform(0.5, 2.2))
        for _ in range(rng.poisson(0.5 * room)):
            self.other_weed(rng.random(2) * size)
        for _ in range(rng.poisson(0.6 * room)):
            self.decoy(rng.random(2) * size)

    def look_alikes(self, room: float, weed_scale: float) -> tuple[Floats, ...]:
        """Draws other weeds, flowers and parts of machines. Returns the weeds' outlines."""
        rng, size = self.rng, self.canvas.size
        roots = rng.uniform(0.1, 0.9, (1 + rng.poisson(0.5 * room), 2)) * size
        weeds = tuple(
            grow_weed(rng, self.canvas, root, self._plant_green(), weed_scale * self.leaf_length)
            for root in roots
        )
        for _ in range(rng.poisson(0.3)):
            self._drop(
                flower(rng, hsv(rng.uniform(-90, 60), rng.random(), 0.9)), rng.uniform(0.3, 1)
            )
        for _ in range(rng.poisson(0.35)):
            self._drop(machine_part(rng), rng.uniform(1, 3.5))
        return weeds

    def _plant_green(self) -> Floats:
        rng = self.rng
        green = (
            self.green * rng.lognormal(0.05, 0.14) * rng.lognormal((0, 0, 0.08), (0.06, 0, 0.15))
        )
        if rng.random() < (0.7 if self._distant else 0.3):  # broad leaves mirror the pale sky
            green = (green + rng.uniform(0, 0.35) * (green[1] - green)) * rng.uniform(1.05, 1.45)
        return np.asarray(green)

    def _drop(self, sprite: Sprite, lengths: float) -> None:
        rng = self.rng
        place, angle = rng.random(2) * self.canvas.size, rng.uniform(0, 2 * np.pi)
        self.canvas.paste(rng, lay(rng, sprite, place, angle, lengths * self.leaf_length))

    def other_weed(self, root: Floats) -> None:
        rng = self.rng
        green = (self.green * rng.lognormal(0, 0.12, 3)).astype(np.float32)
        if self.cutouts and self.cutouts.weeds and rng.random() < 0.4:
            sprite = restyled(rng, _any_of(rng, self.cutouts.weeds), green, green * 1.3)
        else:
            sprite = draw_blade(rng, green, green * 1.3, lobed=True)
        for bearing in rng.uniform(0, 2 * np.pi, rng.integers(1, 5)):
            length = self.leaf_length * rng.uniform(0.4, 1)
            self.canvas.paste(rng, lay(rng, sprite, root, bearing, length))

    def decoy(self, place: Floats) -> None:
        """Pastes a leaf-shaped piece of ground, so that a network can't detect leaves by seams."""
        rng = self.rng
        shape = draw_blade(rng, self.green, self.green)
        height, width = shape.pixels.shape[:2]
        centre = (rng.uniform(0.25, 0.75, 2) * self.canvas.size).tolist()
        ground = cv2.getRectSubPix(self.canvas.picture[..., 1].copy(), (width, height), centre)
        color = ground[..., None] * (self.green / self.green[1]) * rng.uniform(0.85, 1.2)
        sprite = Sprite(np.dstack([color, shape.pixels[..., 3]]), shape.vein)
        length = self.leaf_length * rng.uniform(0.6, 1.3)
        self.canvas.paste(rng, lay(rng, sprite, place, rng.uniform(0, 7), length))

    def _dock_blade(self, green: Floats, rib: Floats, curly: bool) -> Sprite:
        rng = self.rng
        green = (green * rng.lognormal(0, 0.1) * rng.lognormal(0, 0.04, 3)).astype(np.float32)
        if rng.random() < 0.08:  # an old leaf, on its way through yellow to brown
            green = hsv(
                rng.uniform(30, 70), rng.uniform(0.45, 0.75), green[1] * rng.uniform(0.8, 1.2)
            )
        if self.cutouts and not curly and rng.random() < 0.4:
            return restyled(rng, _any_of(rng, self.cutouts.leaves), green, rib)
        return draw_blade(rng, green, rib, curly=curly)


def _any_of(rng: Generator, sprites: list[Sprite]) -> Sprite:
    return sprites[rng.integers(len(sprites))]


def _curve(root: Floats, vein: Floats, shown: float) -> Floats:
    """The upper part of a stem that leaves the root and runs smoothly into the vein."""
    base, onwards = vein[0], vein[1] - vein[0]
    control_point = base - onwards * 0.45 * np.linalg.norm(base - root) / np.linalg.norm(onwards)
    along = np.linspace(1 - shown, 1, 8)[:, None]
    return (1 - along) ** 2 * root + 2 * along * (1 - along) * control_point + along**2 * base
