"""The gate's lasting record: one run for each decision, in an experiment of their own, which is only added to."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from mlflow.entities import ViewType
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ..results.decision import DecisionEntry
from .homes import DECISIONS
from .registry import tags_of
from .runs import Run
from .store import NOTE, Store

PREFIX = "bv.decision."


class DecisionLog:
    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        model = store.client.get_registered_model(name)
        # The time of its creation follows a model that is renamed, and differs if its name is used again.
        self._key, self._model_tags = str(model.creation_timestamp), tags_of(model)
        self._name = name

    def add(self, entry: DecisionEntry, evidence: Run) -> str:
        tags = {
            PREFIX + name: str(value) for name, value in entry.model_dump(exclude_none=True, exclude={"time"}).items()
        }
        tags |= {f"{PREFIX}key": self._key, NOTE: f"[Open the report]({evidence.link})"}
        experiment = DECISIONS.writable(self._store)
        DECISIONS.enlist(self._store, self._name, experiment)
        run = self._store.client.create_run(
            experiment, tags=tags, run_name=f"{entry.model} v{entry.version} {entry.outcome}"
        )
        self._store.client.set_terminated(run.info.run_id)
        return run.info.run_id

    def mark_promoted(self, entry_id: str) -> None:
        self._store.client.set_tag(entry_id, f"{PREFIX}promoted", "True")

    def entries(self, versions: Sequence[ModelVersion]) -> list[DecisionEntry]:
        """Those about these versions, oldest first."""
        created = {str(version.version): version.creation_timestamp for version in versions}
        found = [entry for entry in self._recorded() if created.get(entry.version) == entry.version_created]
        unrecorded = (v for v in versions if all(entry.version != str(v.version) for entry in found))
        return sorted([*found, *filter(None, map(self._from_tags, unrecorded))], key=lambda entry: entry.time)

    def _recorded(self) -> Iterator[DecisionEntry]:
        client, token = self._store.client, None
        experiments = DECISIONS.readable(self._store, self._model_tags)
        while experiments:
            page = client.search_runs(
                experiments, f"tags.`{PREFIX}key` = '{self._key}'", ViewType.ALL, page_token=token
            )
            for run in page:
                fields = {
                    name.removeprefix(PREFIX): value for name, value in run.data.tags.items() if name.startswith(PREFIX)
                }
                yield DecisionEntry.model_validate({"alias": None, **fields, "time": run.info.start_time})
            if not (token := page.token):
                return

    def _from_tags(self, version: ModelVersion) -> DecisionEntry | None:
        """Format 1 kept a decision only in the version's tags, and not whether a pass was promoted."""
        tags = tags_of(version)
        if tags.get("bv.gate") not in ("passed", "rejected") or "bv.gate_test_set" in tags:
            return None
        with suppress(MlflowException):
            decided = self._store.client.get_run(tags.get("bv.gate_run_id", "")).info
            if (decided.end_time or decided.start_time) >= version.creation_timestamp:  # else the tags were copied
                return DecisionEntry(
                    format_version=1,
                    model=self._name,
                    version=str(version.version),
                    version_created=version.creation_timestamp,
                    alias=None,
                    outcome="passed" if tags["bv.gate"] == "passed" else "rejected",
                    test_set=tags.get("bv.test_set"),
                    pinned=tags.get("bv.test_set"),
                    run_id=decided.run_id,
                    promoted=tags["bv.gate"] == "passed",
                    time=decided.start_time,
                )
        return None
