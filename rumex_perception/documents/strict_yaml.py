"""Parses YAML with limits on depth and size, and refuses duplicate keys."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

from rumex_perception.errors import RumexError

MAX_DEPTH = 32
MAX_YAML_VALUES = 200_000  # counted with every alias expanded


def parse_yaml(content: bytes, path: Path, scalars_as_text: bool) -> Any:
    try:
        return yaml.load(content, _TextLoader if scalars_as_text else _ValueLoader)
    except yaml.MarkedYAMLError as error:
        line = f" (line {error.problem_mark.line + 1})" if error.problem_mark else ""
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise RumexError(f"{path} is not valid YAML: {cause}{line}.") from None
    except yaml.YAMLError:
        raise RumexError(f"{path} is not valid YAML: it is not plain UTF-8 text.") from None
    except (ValueError, LookupError, AttributeError) as error:  # a date such as 2024-13-45
        raise RumexError(f"{path} is not valid YAML: a value is malformed ({error}).") from None


class _CheckingComposer(yaml.composer.Composer):
    """Applies the limits while the file is parsed, before any alias is expanded."""

    def compose_document(self) -> Any:
        self._depth = self._values = 0
        self._values_in: dict[yaml.Node, int] = {}
        return super().compose_document()

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[attr-defined]
        before = self._values
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _yaml_error(f"it nests more than {MAX_DEPTH} deep", event.start_mark)
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.AliasEvent):
            # A recursive alias has no size yet and expands forever, so it exceeds the limit.
            self._values += self._values_in.get(node, MAX_YAML_VALUES)
        else:
            self._values += 1
            self._values_in[node] = self._values - before
        if self._values > MAX_YAML_VALUES:
            raise _yaml_error(f"it expands to over {MAX_YAML_VALUES:,} values", event.start_mark)
        return node

    def compose_mapping_node(self, anchor: Any) -> Any:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise _yaml_error(f"{key.value:.60} is set twice", key.start_mark)
            seen.add(key.value)
        return node


class _ValueLoader(_CheckingComposer, yaml.SafeLoader):
    pass


class _TextLoader(_CheckingComposer, yaml.BaseLoader):
    pass


def _yaml_error(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
