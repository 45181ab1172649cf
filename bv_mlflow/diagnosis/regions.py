"""Where the model errs: the two terms along each feature and by slice."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ..models.columns import as_frame, as_numbers, is_number, is_prose
from ..results.diagnosis import Profile, Region
from ..results.record import Estimate
from ..stats.arrays import Array, Rows, divide
from ..stats.uncertain import Blocks, Uncertain
from ..values import number

BINS = 5
MAX_CATEGORIES, MAX_SLICES = 8, 40
PROFILED_FEATURES, SHOWN_FEATURES = 40, 6
ROWS_SCREENED = 4000
LEAST_ROWS = 10
FALSE_ALARMS = 0.05
TERMS = ("bias_squared", "variance")


def cut(column: pd.Series, most_categories: int) -> tuple[Rows, list[str]]:
    """Each row's region, and the regions' labels."""
    if is_number(column) and column.nunique() > most_categories:
        values = as_numbers(column)
        edges = np.unique(np.nanquantile(values, np.arange(1, BINS) / BINS, method="lower"))
        codes = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
        shown = _distinct_labels(edges, is_date=column.dtype.kind == "M")
        between = [f"{low} to {high}" for low, high in pairwise(shown)]
        labels = [f"≤ {shown[0]}", *between, f"> {shown[-1]}", "(missing)"]
    else:
        column = column if is_number(column) else column.astype(str)
        common = column.value_counts().index[:most_categories].sort_values()
        codes = np.where(column.isna(), len(common) + 1, common.get_indexer(column) % (len(common) + 1))
        labels = [*(f"{v:.15g}" if isinstance(v, float) else str(v) for v in common), "(other)", "(missing)"]
    used, codes = np.unique(codes, return_inverse=True)
    return codes, [labels[code] for code in used]


def _distinct_labels(edges: Array, is_date: bool) -> list[str]:
    """As short as they can be while no two are alike."""
    if is_date:
        forms = [
            [f"{pd.Timestamp(edge, unit='s'):{form}}" for edge in edges]
            for form in ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S.%f")
        ]
    else:
        forms = [[show(edge) for edge in edges], *([f"{edge:.{digits}g}" for edge in edges] for digits in range(4, 18))]
    return next((labels for labels in forms if len(set(labels)) == len(labels)), forms[-1])


def show(value: Any) -> str:
    return number(float(value)) if isinstance(value, float | np.floating) else str(value)


def named_features(X: Any) -> pd.DataFrame:
    table = as_frame(X)
    return table.set_axis([str(c) if isinstance(X, pd.DataFrame) else f"column {c}" for c in table.columns], axis=1)


def by_slice(columns: Mapping[str, pd.Series], per_case: pd.DataFrame, blocks: Blocks) -> list[Profile]:
    return _profiles({name: cut(column, MAX_SLICES) for name, column in columns.items()}, per_case, blocks)


def along_features(X: Any, per_case: pd.DataFrame, blocks: Blocks) -> list[Profile]:
    """The features with a region that stands out, then those that move the prediction most."""
    if sparse.issparse(X):
        return []
    whole = named_features(X)
    table = whole.iloc[:, _most_related(whole, per_case)]
    cuts = {str(name): cut(column, MAX_CATEGORIES) for name, column in table.items() if not is_prose(column)}
    cuts = {name: (codes, labels) for name, (codes, labels) in cuts.items() if len(labels) > 1}
    prediction = per_case["prediction" if "prediction" in per_case else "expected_loss"].to_numpy()

    def importance(profile: Profile) -> tuple[bool, float]:
        codes = cuts[profile.column][0]
        moved = np.bincount(codes, prediction - prediction.mean()) ** 2 / np.bincount(codes)
        return any(region.stands_out for region in profile.regions), moved.sum()

    profiles = _profiles(cuts, per_case, blocks, n_unlisted=BINS * (whole.shape[1] - table.shape[1]))
    return sorted(profiles, key=importance, reverse=True)[:SHOWN_FEATURES]


def _most_related(table: pd.DataFrame, per_case: pd.DataFrame) -> Rows:
    """The positions of the columns whose regions differ most in either term or in the prediction."""
    if table.shape[1] <= PROFILED_FEATURES:
        return np.arange(table.shape[1])
    every = math.ceil(len(table) / ROWS_SCREENED)
    ranks = per_case.iloc[::every].filter([*TERMS, "prediction"]).rank(pct=True).to_numpy()
    ranks = ranks - ranks.mean(axis=0)

    def relatedness(column: pd.Series) -> float:
        if is_number(column):
            values = as_numbers(column)
            codes = np.searchsorted(np.sort(values)[len(values) * np.arange(1, BINS) // BINS], values)
        else:
            codes = pd.factorize(column)[0].clip(max=MAX_CATEGORIES) + 1
        counts = np.bincount(codes)
        between = [np.sum(divide(np.bincount(codes, each) ** 2, counts)) for each in ranks.T]
        return float(np.max(between)) / max(int(np.count_nonzero(counts)) - 1, 1)

    scores = [-relatedness(column) for _, column in table.iloc[::every].items()]
    return np.sort(np.argsort(scores, kind="stable")[:PROFILED_FEATURES])


def _profiles(
    cuts: Mapping[str, tuple[Rows, list[str]]], per_case: pd.DataFrame, blocks: Blocks, n_unlisted: int = 0
) -> list[Profile]:
    """`n_unlisted` regions were looked at too, and each was a chance of a false alarm."""
    terms = {term: per_case[term].to_numpy() for term in TERMS}
    loss = per_case["expected_loss"].to_numpy()
    if "noise" not in per_case:  # so that a region's terms add up to its real loss
        terms["bias_squared"] = loss - terms["variance"]
    overall = {term: blocks.average(values) for term, values in terms.items()}
    n_tests = len(TERMS) * (n_unlisted + sum(len(labels) for _, labels in cuts.values()))

    def region(inside: Array, label: str) -> Region:
        share = blocks.average(inside) or 1  # a region whose rows all weigh 0 has terms of 0
        means = {term: max(blocks.average(inside * values) / share, 0) for term, values in terms.items()}

        def stands_out(term: str) -> bool:
            excess = means[term] - overall[term]
            if inside.sum() < LEAST_ROWS or excess <= max(0.25 * overall[term], 0.1 * sum(overall.values())):
                return False
            error = blocks.mean(inside * (terms[term] - means[term]) / share - terms[term])
            return excess > Uncertain(0, error.shared, blocks=error.blocks).margin(1 - 2 * FALSE_ALARMS / n_tests)

        return Region(
            label=label,
            rows=int(inside.sum()),
            **means,
            stands_out=list(filter(stands_out, TERMS)),
            loss=_mean_of(loss, inside > 0, blocks),
        )

    return [
        Profile(column=name, regions=[region((codes == code) * 1.0, label) for code, label in enumerate(labels)])
        for name, (codes, labels) in cuts.items()
    ]


def _mean_of(loss: Array, inside: NDArray[np.bool_], blocks: Blocks) -> Estimate | None:
    """None for rows that lie in one block, and so show nothing about chance."""
    n_blocks = np.count_nonzero(np.bincount(blocks.of_row[inside], blocks.weights[inside]))
    if n_blocks < 2:
        return None
    mean = replace(blocks.mean_where(loss, inside), blocks=int(n_blocks))
    low, high = mean.positive_interval()
    return Estimate(value=mean.value, low=low, high=high)
