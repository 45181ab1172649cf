"""Links into MLflow's UI. They are relative, so that they work wherever the UI is served."""

from dataclasses import dataclass
from urllib.parse import quote

from ..errors import redact

MODE = "?workflowType=machine_learning"
"""A new browser opens in the mode for generative models, where runs have no links."""


@dataclass(frozen=True)
class Links:
    server: str
    is_databricks: bool

    def experiment(self, experiment_id: str) -> str:
        return f"{self._experiments}/{experiment_id}/runs{MODE}"

    def run(self, experiment_id: str, run_id: str, artifact: str = "") -> str:
        return f"{self._experiments}/{experiment_id}/runs/{run_id}{artifact and f'/artifacts/{artifact}'}{MODE}"

    def model(self, name: str) -> str:
        return f"#/models/{quote(name, safe='')}{MODE}"

    def absolute(self, link: str) -> str:
        """Without a server, as `mlflow ui` would serve it."""
        is_server = self.server.startswith(("http://", "https://"))
        return f"{redact(self.server).rstrip('/') if is_server else 'http://127.0.0.1:5000'}/{link.lstrip('/')}"

    @property
    def _experiments(self) -> str:
        return "/ml/experiments" if self.is_databricks else "#/experiments"
