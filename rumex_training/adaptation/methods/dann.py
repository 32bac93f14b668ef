"""Domain-adversarial training (Ganin et al., 2016): a discriminator on high-level features."""

from rumex_training import recipe
from rumex_training.adaptation.methods.adversary import Adversary
from rumex_training.adaptation.methods.discriminators import PatchClassifier, cross_entropy
from rumex_training.network import LeafNetwork
from rumex_training.training.objective import Losses, Objective, Step


class Dann(Objective):
    def __init__(self, network: LeafNetwork, settings: recipe.DannSettings) -> None:
        super().__init__()
        self.weight, self.rate = settings.weight, settings.rate
        classifier = PatchClassifier(network.high_channels, settings.width)
        self.adversary = Adversary(classifier, cross_entropy, attention=False)

    def forward(self, step: Step) -> Losses:
        return {"dann": self.weight * self.adversary(step.source.high, step.field.high, step)}
