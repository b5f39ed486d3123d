"""YAML in which every value stays text until its setting gives it a type, so `007` and `NO` survive."""

from typing import Any

import yaml

from wellscreen.errors import UserError


class _TextLoader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, value in node.value:
            where = f"{self.name}, line {key.start_mark.line + 1}"
            if str(key.value) in seen:
                raise UserError(f"{where}: '{key.value}' is set twice. Keep one, or merge the two.")
            if key.value == "<<" and not isinstance(value, yaml.MappingNode):
                raise UserError(f"{where}: '<<' takes one section, as in '<<: *usual'.")
            seen.add(str(key.value))
        mapping = super().construct_mapping(node, deep)
        return {**mapping.pop("<<", {}), **mapping}


def load_yaml(content: bytes | str, source: str) -> Any:
    try:
        loader = _TextLoader(content)
        loader.name = source
        return loader.get_single_data()
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(
            f"{source}{line}: {error.problem}. Indent with spaces, put a space after each colon, "
            "and put single quotes around a value that holds a backslash or any of : # { } [ ] , *"
        ) from error
    except yaml.YAMLError as error:
        raise UserError(f"{source} is not plain text in UTF-8. Save it again as UTF-8.") from error


def merged(base: Any, changes: Any) -> Any:
    """`base` with `changes` laid over it, section by section. An empty section changes nothing."""
    if isinstance(base, dict) and not changes:
        return base
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return {**base, **{key: merged(base.get(key), value) for key, value in changes.items()}}
