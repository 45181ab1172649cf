"""What measured trials show together: their order, their frontier, and the hyperparameters that matter."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from ..diagnosis.floor import Floor
from ..diagnosis.verdict import judge
from ..results.diagnosis import Diagnosis
from ..results.trials import Driver, TrialMeasurement
from ..results.verdict import Verdict
from ..stats.terms import Terms
from ..values import shortened

FALSE_ALARMS = 0.05
LEAST_SHARE = 0.1
MONOTONE = 0.8
"""The share of its effect that a straight line in the ranks must explain, for a hyperparameter to have a direction."""
SAME_ROWS = 0.15
"""A gap this small, in standard errors of a test set's loss, is unlikely between two different sets."""


def verdict_and_floor(
    trial: TrialMeasurement, best: TrialMeasurement, diagnosis: Diagnosis, target_loss: float | None
) -> tuple[Verdict, Floor]:
    """The floor was found once, in the `diagnosis` of the best trial."""
    gap, result = trial.terms["bias_squared"] - best.terms["bias_squared"], trial.decomposition
    above = float(np.clip(diagnosis.bias_above_floor + gap.value, 0, result.bias_squared))
    value = diagnosis.noise_floor if result.noise is not None else min(diagnosis.noise_floor, result.bias_squared)
    floor = Floor(value, diagnosis.floor_source, replace(gap, value=above, own=trial.terms["bias_squared"].own))
    if trial is best or diagnosis.verdict == Verdict.MISMATCH:
        return diagnosis.verdict, floor
    return judge(Terms(**trial.terms), result.loss_title, floor, diagnosis.constant_loss, target_loss)[0], floor


def on_frontier(trials: Sequence[TrialMeasurement]) -> list[bool]:
    points = np.array([(trial.decomposition.bias_squared, trial.decomposition.variance) for trial in trials])
    return [not ((points <= point).all(axis=1) & (points < point).any(axis=1)).any() for point in points]


def varying(settings: Sequence[Mapping[str, str]]) -> pd.DataFrame:
    """One row for each trial. A hyperparameter that its learner lacks is a gap."""
    table = pd.DataFrame(list(settings), dtype=object).drop(columns="class", errors="ignore")
    return table.loc[:, table.nunique() > 1]


def drivers(settings: pd.DataFrame, trials: Sequence[TrialMeasurement]) -> Iterator[Driver]:
    """Each hyperparameter alone against each term, in ranks, so that no scale and no outlier counts."""
    for term in ("bias_squared", "variance"):
        values = pd.Series([getattr(trial.decomposition, term) for trial in trials])
        found = (_driver(term, column.dropna(), values[column.notna()]) for _, column in settings.items())
        yield from sorted(filter(None, found), key=lambda driver: -driver.share)


def _driver(term: str, setting: pd.Series, values: pd.Series) -> Driver | None:
    ranks = (values.rank() - values.rank().mean()).to_numpy()
    numbers = pd.to_numeric(setting.replace("None", "inf"), errors="coerce")  # None is commonly no limit
    is_number = numbers.notna().all()
    x = (numbers.rank() - numbers.rank().mean()).to_numpy()
    design = np.vander(x, 3) if is_number else pd.get_dummies(setting).to_numpy(float)
    weights, _, rank, _ = np.linalg.lstsq(design, ranks, rcond=None)
    if rank < 2 or len(ranks) <= rank or not ranks.any():
        return None

    explained = min(np.sum((design @ weights) ** 2) / np.sum(ranks**2), 1 - 1e-12)
    statistic = explained / (rank - 1) / ((1 - explained) / (len(ranks) - rank))
    share = 1 - (1 - explained) * (len(ranks) - 1) / (len(ranks) - rank)
    if fdtrc(rank - 1, len(ranks) - rank, statistic) > FALSE_ALARMS or share < LEAST_SHARE:
        return None
    correlation = np.corrcoef(x, ranks)[0, 1] if is_number else 0
    if correlation**2 >= MONOTONE * explained:
        direction = "rises with it" if correlation > 0 else "falls as it rises"
    else:
        direction = (
            f"is lowest {'near' if is_number else 'with'} {shortened(setting.iloc[np.argmin(design @ weights)], 20)}"
        )
    return Driver(term=term, hyperparameter=str(setting.name), share=share, direction=direction)


def scored_on_the_pin(logged: Sequence[Mapping[str, float]], trials: Sequence[TrialMeasurement]) -> str | None:
    """A metric of the runs that agrees, trial by trial, with one of their scores on the test rows."""
    metrics = pd.DataFrame(list(logged), dtype=float).abs()
    scores = pd.DataFrame([trial.usual_scores for trial in trials], dtype=float)
    tolerance = SAME_ROWS * np.sqrt(2 / trials[0].decomposition.n_test)
    for name, metric in metrics.items():
        for _, score in scores.items():
            for gaps in ((metric / score - 1).abs().dropna(), ((1 - metric) / score - 1).abs().dropna()):
                if len(gaps) > 1 and gaps.median() < tolerance:
                    return str(name)
    return None
