"""The functions that make and read pinned test sets."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Never

from ..steps.session import Session
from .arguments import FilePath, Names, options_from

if TYPE_CHECKING:
    import pandas as pd

    from ..results.pin import PinInfo


def pin(
    model_name: str,
    data: Any = None,
    *,
    test_data: Any = None,
    train_out: FilePath | None = None,
    replace: bool = False,
    target: Names | None = None,
    features: Names | None = None,
    group_column: str | None = None,
    time_column: str | None = None,
    weight_column: str | None = None,
    true_values_column: Names | None = None,
    id_column: str | None = None,
    test_size: float = 0.3,
    decimal: Literal[".", ","] | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
    **unknown: Never,
) -> PinInfo:
    """Pin a test set to a model's name, which need not be registered yet.

    Parameters
    ----------
    model_name : str
        The name of the registered model.
    data : path, artifact URI, DataFrame or MLflow dataset, optional
        All the rows, from which the test set is cut. It needs `train_out`.
    test_data : path, artifact URI, DataFrame or MLflow dataset, optional
        The test rows themselves, in place of `data`.
    train_out : path, optional
        Where to write the rows of `data` that are not pinned. If the name has a pin already, that one stays.
    replace : bool
        Whether to change the pin. The old one stays readable. Columns keep their parts, such as the group or the
        time, unless another column or ``"none"`` is given.
    target, features, group_column, time_column, weight_column, true_values_column, id_column, test_size
        The parts that columns play, as in `run`.
    decimal, date_format, encoding
        How to read a file that can be read in two ways, as in `run`.
    seed : int
        Seeds the cut.

    Returns
    -------
    PinInfo
        The pin's record, with its hash and its number of rows.

    Examples
    --------
    >>> pin("churn", "all.csv", train_out="train.csv", target="churned").n_rows  # doctest: +SKIP
    """
    with Session(options_from(locals()), create=True) as session:
        from ..steps.pin import pin

        return pin(session, model_name, data, test_data, train_out, replace)


def pinned_test_set(model_name: str, test_set: str | None = None) -> pd.DataFrame:
    """Read the rows that are pinned to a model.

    Parameters
    ----------
    model_name : str
        The name of the registered model.
    test_set : str, optional
        The hash of an earlier pin. By default the present one is read.

    Returns
    -------
    DataFrame
        The pinned rows.

    Examples
    --------
    >>> pinned_test_set("churn").head()  # doctest: +SKIP
    """
    from ..steps.pin import pinned_test_set

    return pinned_test_set(model_name, test_set)
