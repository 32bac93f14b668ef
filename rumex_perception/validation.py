"""Turns pydantic's validation errors into sentences for users."""

from pydantic import ValidationError

_MAX_PROBLEMS_SHOWN = 10
_PLAIN_WORDS = {
    "extra_forbidden": "There is no such setting here; check its spelling and indentation",
    "model_type": "It should hold `name: value` pairs",
    "string_pattern_mismatch": "That is not a valid ROS name",
    "missing": "It is missing",
}


def explain(error: ValidationError) -> str:
    """A sentence for each problem, such as `mount.z = high: Input should be a valid number.`"""
    sentences = []
    for problem in error.errors()[:_MAX_PROBLEMS_SHOWN]:
        place = ".".join(map(str, problem["loc"]))
        if place and isinstance(problem["input"], str | int | float):
            place += f" = {problem['input']!s:.60}"
        cause = _PLAIN_WORDS.get(problem["type"], problem["msg"].removeprefix("Value error, "))
        sentences.append(f"{place}: {cause}." if place else f"{cause}.")
    return " ".join(sentences)
