"""Keeps a node's ROS parameters in step with a pydantic model of its settings."""

import logging
from collections.abc import Callable, Container
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from rumex_perception.errors import RumexError
from rumex_perception.validation import explain

_log = logging.getLogger(__name__)
Settings = TypeVar("Settings", bound=BaseModel)


class Parameters(Generic[Settings]):
    """`apply` gets each change, with the names that were set, and may refuse it by RumexError."""

    def __init__(
        self,
        node: Node,
        model: type[Settings],
        apply: Callable[[Settings, set[str]], None],
        read_only: Container[str],
    ) -> None:
        self._model, self._apply = model, apply
        given = {}
        for name, field in model.model_fields.items():
            descriptor = _describe(field, name in read_only)
            try:
                given[name] = node.declare_parameter(name, field.default, descriptor).value
            except ParameterException as error:
                raise RumexError(f"{error}. Correct the parameter.") from None
        self.current = self._validated(given)
        node.add_on_set_parameters_callback(self._on_set)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {p.name: p.value for p in parameters if p.name in self._model.model_fields}
        try:
            settings = self._validated(self.current.model_dump() | changes)
            self._apply(settings, set(changes))
        except (RumexError, OSError) as error:
            _log.warning("Refused to set %s: %s", ", ".join(changes), error)
            return SetParametersResult(successful=False, reason=str(error))
        self.current = settings
        return SetParametersResult(successful=True)

    def _validated(self, values: dict[str, Any]) -> Settings:
        try:
            return self._model(**values)
        except ValidationError as error:
            raise RumexError(f"The parameter {explain(error)}") from None


def _describe(field: FieldInfo, read_only: bool) -> ParameterDescriptor:
    # Typed dynamically so that `1` serves for `1.0`; the model checks the types.
    descriptor = ParameterDescriptor(
        description=field.description, dynamic_typing=True, read_only=read_only
    )
    bounds = [getattr(m, end) for m in field.metadata for end in ("ge", "le") if hasattr(m, end)]
    if field.annotation is float:
        low, high = map(float, bounds)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    elif field.annotation is int:
        descriptor.integer_range = [IntegerRange(from_value=bounds[0], to_value=bounds[1], step=1)]
    return descriptor
