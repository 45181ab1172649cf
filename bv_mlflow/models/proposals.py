"""The changes to a model's own hyperparameters that are worth trying next."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import chain, zip_longest
from typing import Any

from .adapters import adapter_of
from .changes import changed
from .knobs import Knob
from .messages import Change
from .parts import package_of, parts

BOOSTER_COST = 3


def propose(estimator: Any, best: Change, n_rows: int, is_first: bool) -> list[Change]:
    """Each builds on the best change so far. A small budget still reaches every part and every knob."""
    current = changed(estimator, best)
    now, turns = current.get_params(), list[list[Change]]()

    def change(settings: Mapping[str, Any], prefix: str, **more: Any) -> Change:
        params = {
            **best.params,
            **{prefix + name: value for name, value in settings.items() if now[prefix + name] != value},
        }
        return Change(repr(sorted(params.items())), params=params, **more)

    for prefix, part in parts(current):
        adapter, is_last = adapter_of(part), part is _reachable_last_step(current)
        presets, rounds = adapter.presets(part, n_rows), adapter.rounds_name(part)
        if rounds and not is_last:  # it cannot be given left-out rows, and its presets need them
            presets = []
        more = {"stops_early": prefix + rounds, "cost": BOOSTER_COST} if rounds else {}
        if is_first or not is_last:
            turns += [
                [change(preset, prefix, **more)] for preset in presets if all(prefix + name in now for name in preset)
            ]
        if presets and is_last:
            continue
        for knob in adapter.knobs_of(part):
            if (name := prefix + knob.name) not in now:
                continue
            for step in (knob.simpler, knob.richer):
                values = dict.fromkeys(step(now[name], n_rows))
                turns.append(
                    [change({knob.name: value}, prefix, cost=_cost(knob, now[name], value)) for value in values]
                )

    in_turn = (
        each for each in chain(*zip_longest(*turns)) if each and (each.params != best.params or each.stops_early)
    )
    return list({each.name: each for each in in_turn}.values())


def finishing(estimator: Any) -> dict[str, Any]:
    return {
        prefix + name: value
        for prefix, part in parts(estimator)
        for name, value in adapter_of(part).finishing(part).items()
    }


def _cost(knob: Knob, now: Any, value: Any) -> int:
    return max(round(value / (now or 100)), 1) if knob.scales_cost else 1


def _reachable_last_step(estimator: Any) -> Any:
    """Other libraries' pipelines may resample, and so cannot be fitted step by step."""
    if type(estimator).__name__ == "Pipeline" and package_of(type(estimator)) == "sklearn":
        return estimator.steps[-1][1]
    return estimator
