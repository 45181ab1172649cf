"""The demo: an underfit champion, an overfit version that is rejected, and one that is promoted."""

import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from ..errors import BadInput
from ..options import Options, TableOptions
from ..results.analysis import Analysis
from ..tracking import versions
from ..tracking.training import register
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


def demo(folder: str | os.PathLike[str], options: Options) -> Demo:
    home = Path(folder).resolve()
    try:
        home.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot make the folder {home}: {error.strerror}. Give another with --folder.") from None
    uri, train = f"sqlite:///{home / 'mlflow.db'}", home / "diabetes-train.csv"
    with Session(options, uri, create=True) as session:
        store = session.store
        patients = load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"target": TARGET})
        pin_in(session, NAME, patients, None, train, False, TableOptions(target=TARGET))
        X = pd.read_csv(train)
        y = X.pop(TARGET)
        underfit, overfit, balanced = (
            versions.resolve(store, register(store, NAME, model.fit(X, y), X))
            for model in (
                make_pipeline(StandardScaler(), Ridge(alpha=2000)),
                DecisionTreeRegressor(random_state=0),
                make_pipeline(StandardScaler(), Ridge(alpha=20)),
            )
        )
        store.client.set_registered_model_alias(NAME, CHAMPION, underfit.version)
        analyses = [run(session, f"models:/{NAME}@{CHAMPION}", train)]
        analyses += [gate_in(session, version, GateRequest(train, promote=CHAMPION)) for version in (overfit, balanced)]
    return Demo(uri, analyses)
