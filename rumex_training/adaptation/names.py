"""The methods by name. The command line reads this without loading the training stack."""

from enum import Enum


class Method(str, Enum):
    FOUNDATION_AND_MAAD = "foundation+maad"
    FOUNDATION = "foundation"
    TEACHER_AND_MAAD = "teacher+maad"
    MAAD = "maad"
    TEACHER = "teacher"
    DANN = "dann"
    MMD = "mmd"
    CYCLEGAN = "cyclegan"
    STATISTICS = "statistics"
    SOURCE = "source"
    ORACLE = "oracle"

    @property
    def parts(self) -> list["Method"]:
        return [Method(part) for part in self.value.split("+")]

    @property
    def needs_pseudo_labels(self) -> bool:
        """Whether the field frames are pseudo-labelled before training starts."""
        return Method.FOUNDATION in self.parts

    @property
    def needs_true_labels(self) -> bool:
        return self is Method.ORACLE

    @property
    def without_foundation(self) -> "Method":
        """The method to use instead when DINOv2 has not been downloaded."""
        return Method(self.value.replace(Method.FOUNDATION.value, Method.TEACHER.value))


DEFAULT_METHOD = Method.FOUNDATION_AND_MAAD
