"""From the params that a run logged, which are text, to hyperparameters of a base model."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ..errors import BadInput
from ..models.hyperparameters import full_name
from ..models.messages import Description
from ..values import literal

AN_OBJECT = re.compile(r"[\w.]+\(.*|[<\[({].*", re.DOTALL)
"""How Python prints what is no plain value, such as `Ridge()`."""
BOOKKEEPING = re.compile(
    r"(?i)(.*[_.-])?(trials?|number|index|id|name|seed|time|date|start|complete|duration)|trial[_.-].*|random_state"
)


def differing(runs: Sequence[Mapping[str, str]]) -> set[str]:
    return {name for name in set().union(*runs) if len({params.get(name) for params in runs}) > 1}


def overrides(
    params: Mapping[str, str], base: Description, differ: Collection[str], ignored: Collection[str]
) -> dict[str, Any]:
    """A param that cannot be set does no harm if all the trials share it. If they differ in it, it is what they try."""
    found, is_set = {}, False
    for name, text in params.items():
        if name in ignored:
            continue
        try:
            own, value = _own_name(name, base), _plain_value(name, text)
        except BadInput as error:
            if name in differ and not BOOKKEEPING.fullmatch(name):
                raise BadInput(f"{error} If it has no effect on the model, give --ignore-param {name}.") from None
            continue
        is_set = True
        if text != base.hyperparameters.get(own):
            found[own] = value
    if not is_set:
        raise BadInput(f"It logged no model, and no param that is a hyperparameter of {base.estimator}.")
    return found


def _own_name(name: str, base: Description) -> str:
    try:
        return full_name(name, base.parameter_names)
    except BadInput:
        return full_name(base.aliases.get(name, name), base.parameter_names)


def _plain_value(name: str, text: str) -> Any:
    value = literal(re.sub(r"np\.\w+\(([^()]*)\)", r"\1", text))
    if isinstance(value, str) and AN_OBJECT.fullmatch(value):
        raise BadInput(f"{name!r} is an object, of which MLflow stored only the text. Log the trial's model.")
    return value
