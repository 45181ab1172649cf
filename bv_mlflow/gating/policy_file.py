"""Reading a policy from a file, a dict or a Policy."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from ..errors import BadInput
from ..results.policy import Policy


class _NoRepeats(yaml.SafeLoader):
    """YAML would let the second of two equal keys silently replace a limit."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise yaml.YAMLError(f"the key {repeated[0]!r} stands twice")
        return super().construct_mapping(node, deep)


def read_policy(source: "Policy | Mapping[str, Any] | str | os.PathLike[str] | None") -> Policy:
    given: Any = source
    try:
        if isinstance(source, str | os.PathLike):
            given = yaml.load(Path(source).read_bytes(), _NoRepeats)
        return Policy.model_validate({} if given is None else given)
    except (OSError, yaml.YAMLError) as error:
        raise BadInput(f"The policy cannot be read: {error}. Give a YAML file like pipelines/policy.yaml.") from None
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, e['loc'])) or 'top level'}: {e['msg'].removeprefix('Value error, ')}"
            for e in error.errors()
        )
        raise BadInput(f"The policy is not valid. At {'; at '.join(faults)}") from None
