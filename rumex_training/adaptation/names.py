"""The methods by name. The command line reads this without loading the training stack."""

from enum import Enum


class Method(str, Enum):
    TEACHER_AND_MAAD = "teacher+maad"
    MAAD = "maad"
    TEACHER = "teacher"
    DANN = "dann"
    MMD = "mmd"
    CYCLEGAN = "cyclegan"
    STATISTICS = "statistics"
    SOURCE = "source"
    ORACLE = "oracle"


DEFAULT_METHOD = Method.TEACHER_AND_MAAD
