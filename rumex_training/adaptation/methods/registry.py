"""Builds and applies the adaptation method of a given name."""

from collections.abc import Callable

from rumex_training.adaptation.field import FieldFrames
from rumex_training.adaptation.methods.cyclegan import CycleGan
from rumex_training.adaptation.methods.dann import Dann
from rumex_training.adaptation.methods.fixed_teacher import FixedTeacher
from rumex_training.adaptation.methods.maad import Maad
from rumex_training.adaptation.methods.mean_teacher import MeanTeacher
from rumex_training.adaptation.methods.mmd import Mmd
from rumex_training.adaptation.methods.statistics import with_field_statistics
from rumex_training.adaptation.names import Method
from rumex_training.network import LeafNetwork
from rumex_training.recipe import Recipe
from rumex_training.training.loop import Trained
from rumex_training.training.objective import Objective


def apply_method(
    method: Method,
    network: LeafNetwork,
    field: FieldFrames,
    recipe: Recipe,
    train: Callable[[list[Objective]], Trained],
) -> Trained:
    """`train` trains the network on the source, with further objectives."""
    if method is Method.STATISTICS:
        return Trained(with_field_statistics(network, field.images, recipe.input_size), {}, 0)
    return train(objectives_of(method, network, field, recipe))


def objectives_of(
    method: Method, network: LeafNetwork, field: FieldFrames, recipe: Recipe
) -> list[Objective]:
    builders: dict[Method, Callable[[], Objective]] = {
        Method.FOUNDATION: lambda: FixedTeacher(field.pseudo_labels, recipe.foundation.weight),
        Method.TEACHER: lambda: MeanTeacher(field.images, recipe),
        Method.MAAD: lambda: Maad(network, recipe.maad),
        Method.DANN: lambda: Dann(network, recipe.dann),
        Method.MMD: lambda: Mmd(recipe.mmd),
        Method.CYCLEGAN: lambda: CycleGan(recipe.cyclegan),
    }
    return [builders[part]() for part in method.parts if part in builders]
