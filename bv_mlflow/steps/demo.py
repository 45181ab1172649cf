"""The demo: an underfit champion, an overfit answer that is rejected, and the remedy, which is promoted."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from ..errors import BadInput
from ..options import LoggingOptions, Options, TableOptions
from ..results.analysis import Analysis
from ..results.applied import Applied
from ..tracking import versions
from ..tracking.training import register
from .apply import apply
from .gate import GateRequest, gate_in
from .pin import pin_in
from .rivals import CHAMPION
from .run import run
from .session import Session

NAME, TARGET = "diabetes", "progression"


@dataclass(frozen=True)
class Demo:
    tracking_uri: str
    analyses: list[Analysis]
    applied: Applied
    runs_url: str
    model_url: str


def demo(folder: str | os.PathLike[str], options: Options) -> Demo:
    home = Path(folder).resolve()
    try:
        home.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot make the folder {home}: {error.strerror}. Give another with --folder.") from None
    uri, train = f"sqlite:///{home / 'mlflow.db'}", home / "diabetes-train.csv"
    options = replace(options, logging=LoggingOptions(log_to_source_run=True))  # where the registry compares versions
    with Session(options, uri, create=True) as session:
        store = session.store
        patients = load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"target": TARGET})
        pin_in(session, NAME, patients, None, train, False, TableOptions(target=TARGET))
        X = pd.read_csv(train)
        y = X.pop(TARGET)
        underfit, overfit = (
            versions.resolve(store, register(store, NAME, model.fit(X, y), X))
            for model in (make_pipeline(StandardScaler(), Ridge(alpha=2000)), DecisionTreeRegressor(random_state=0))
        )
        store.client.set_registered_model_alias(NAME, CHAMPION, underfit.version)
        champion, request = f"models:/{NAME}@{CHAMPION}", GateRequest(train, promote=CHAMPION)

        analyses = [run(session, champion, train), gate_in(session, overfit, request)]
        applied = apply(session, champion, train)
        analyses.append(gate_in(session, versions.resolve(store, applied.model_uri), request))
        runs = store.links.experiment(store.client.get_run(applied.run_id).info.experiment_id)
    return Demo(uri, analyses, applied, store.links.absolute(runs), store.links.absolute(store.links.model(NAME)))
