"""Any table as numbers, for the reference learners: text, categories, dates and gaps."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from .columns import MAX_CATEGORIES, as_frame, as_numbers, as_text, is_number, is_prose

MAX_WORDS = 20_000


class Encoder:
    """Standardised numbers, flags for their gaps, one-hot categories, and TF-IDF for prose."""

    def fit(self, X: Any) -> Self:
        self._numbers: dict[int, tuple[float, float, bool]] = {}
        self._categories: dict[int, pd.Index] = {}
        self._prose: dict[int, TfidfVectorizer] = {}
        for position, (_, column) in enumerate(() if sparse.issparse(X) else as_frame(X).items()):
            if is_number(column):
                values = as_numbers(column)
                known = values[~np.isnan(values)]
                mean, scale = (known.mean(), known.std()) if known.size else (0, 1)
                self._numbers[position] = mean, scale or 1, known.size < values.size
            elif is_prose(column):
                self._prose[position] = TfidfVectorizer(max_features=MAX_WORDS, sublinear_tf=True).fit(as_text(column))
            else:
                self._categories[position] = as_text(column).value_counts().index[:MAX_CATEGORIES]
        return self

    def transform(self, X: Any) -> Any:
        if sparse.issparse(X):
            encoded = sparse.csr_matrix(X, dtype=float, copy=True)
            np.nan_to_num(encoded.data, copy=False, posinf=0, neginf=0)
            return encoded
        columns = [column for _, column in as_frame(X).items()]
        dense = [np.zeros((X.shape[0], 0))]
        for position, (mean, scale, has_gaps) in self._numbers.items():
            column = columns[position]
            values = as_numbers(column if is_number(column) else pd.to_numeric(column, errors="coerce"))
            dense += [np.nan_to_num((values - mean) / scale), *[np.isnan(values)] * has_gaps]
        for position, categories in self._categories.items():
            dense.append(categories.get_indexer(as_text(columns[position]))[:, None] == np.arange(len(categories)))
        words = [vectoriser.transform(as_text(columns[position])) for position, vectoriser in self._prose.items()]
        table = np.column_stack(dense)
        return sparse.hstack([sparse.csr_matrix(table), *words], format="csr") if words else table
