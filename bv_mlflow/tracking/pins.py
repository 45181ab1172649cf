"""Pinned test sets in MLflow: one run each, in an experiment of their own, tied to the model's name."""

import hashlib
import io
import json
import time
from contextlib import suppress

import pandas as pd
from mlflow.entities import Run, ViewType

from ..errors import BadInput
from ..results.pin import PIN_FORMAT, Pin, PinInfo
from .store import Store, upsert
from .versions import registered_model

EXPERIMENT = "bv-mlflow test sets"
DESCRIPTION = "Pinned test sets. Every analysis of a model depends on its run here: do not delete them."
INFO, ROWS, CONTROLS = "pin.json", "test_set.parquet", "witnesses.parquet"
PROPOSED = 0
"""The generation of a pin that does not hold."""
STORING_SECONDS = 60
"""A pin that has been in the making for longer is taken to be abandoned."""


class Pins:
    """The pins of one name.

    Jobs that pin at once settle it by Lamport's bakery rule, which needs neither a lock nor equal clocks: each takes
    a ticket after those it can see, waits for any that are still storing, and the lowest ticket wins.
    """

    def __init__(self, store: Store, name: str) -> None:
        self._store, self._client, self.name = store, store.client, name
        model = registered_model(store, name)
        self._is_registered, self._tags = model is not None, model.tags if model else {}
        # Kept in a tag, so that the pin follows a model that is renamed.
        self._key = self._tags.get("bv.pin_key") or hashlib.sha256(name.encode()).hexdigest()[:32]

    def current(self) -> Pin | None:
        if (run := self._winner()) is not None:
            return self._read(run)
        if "bv.test_set" in self._tags:
            raise BadInput(
                f"The pinned test set of {self.name!r} is gone from the store. Pin one with `bv-mlflow pin --replace`."
            )
        return None

    def by_hash(self, content_hash: str) -> Pin:
        for run in self._runs():
            if run.data.tags.get("bv.test_set") == content_hash and "bv.ticket" in run.data.tags:
                return self._read(run)
        raise BadInput(f"{self.name!r} never had the test set {content_hash!r}. See the experiment {EXPERIMENT!r}.")

    def generation(self) -> int:
        """How many times the pin was set."""
        return max(
            (int(run.data.tags["bv.generation"]) for run in self._runs() if "bv.ticket" in run.data.tags), default=0
        )

    def propose(self, pin: Pin) -> Pin:
        """Stores a pin that can be read by its hash, and that holds only once it is adopted."""
        with suppress(BadInput):
            stored = self.by_hash(pin.info.hash)
            if stored.info.roles == pin.info.roles and list(stored.rows) == list(pin.rows):
                return stored
        return self._stored(pin, PROPOSED)

    def adopt(self, pin: PinInfo) -> None:
        self._client.set_tag(pin.run_id, "bv.generation", str(self.generation() + 1))
        self.tag_model(pin)

    def claim(self, pin: Pin, generation: int = 1) -> Pin:
        """Store a pin. Gives the one that holds, which is another job's if that came first."""
        stored, winner = self._stored(pin, generation), self._winner()
        assert winner is not None
        return stored if winner.info.run_id == stored.info.run_id else self._read(winner)

    def _stored(self, pin: Pin, generation: int) -> Pin:
        files = {ROWS: pin.rows.to_parquet(index=False), CONTROLS: pin.controls.to_parquet(index=False)}
        tags = {
            "bv.pin_key": self._key,
            "bv.model": self.name,
            "bv.test_set": pin.info.hash,
            "bv.generation": str(generation),
        }
        experiment = self._store.experiment(EXPERIMENT, DESCRIPTION)
        run = self._client.create_run(experiment, tags=tags, run_name=f"{self.name} {pin.info.hash[:8]}").info
        info = pin.info.model_copy(update={"run_id": run.run_id, "created_ms": run.start_time})
        files[INFO] = info.model_dump_json(indent=1).encode()
        status = "FAILED"
        try:
            self._store.upload(run.run_id, None, files)
            self._client.set_tag(run.run_id, "bv.sha256", _checksum(files))
            self._client.set_tag(run.run_id, "bv.ticket", sum("bv.ticket" in other.data.tags for other in self._runs()))
            status = "FINISHED"
        finally:
            self._client.set_terminated(run.run_id, status)
        return Pin(info, pin.rows, pin.controls)

    def tag_model(self, pin: PinInfo) -> None:
        if self._is_registered and self._tags.get("bv.test_set") != pin.hash:
            upsert(self._client.set_registered_model_tag, self.name, "bv.pin_key", self._key)
            upsert(self._client.set_registered_model_tag, self.name, "bv.test_set", pin.hash)

    def _runs(self) -> list[Run]:
        experiment = self._client.get_experiment_by_name(EXPERIMENT)
        query = f"tags.`bv.pin_key` = '{self._key}'"
        return self._client.search_runs([experiment.experiment_id], query, ViewType.ALL) if experiment else []

    def _winner(self) -> Run | None:
        def is_storing(run: Run) -> bool:
            return run.info.status == "RUNNING" and abs(time.time() - run.info.start_time / 1000) < STORING_SECONDS

        while any(map(is_storing, runs := self._runs())):
            time.sleep(0.3)
        return min(
            (run for run in runs if "bv.ticket" in run.data.tags and int(run.data.tags["bv.generation"]) != PROPOSED),
            key=lambda run: (-int(run.data.tags["bv.generation"]), int(run.data.tags["bv.ticket"]), run.info.run_id),
            default=None,
        )

    def _read(self, run: Run) -> Pin:
        files = {name: self._store.artifact(run.info.run_id, name) or b"" for name in (INFO, ROWS, CONTROLS)}
        if _checksum(files) != run.data.tags["bv.sha256"]:
            fault = "fails its hash: it was changed" if all(files.values()) else "cannot be downloaded"
            raise BadInput(
                f"The pinned test set of {self.name!r}, at {run.info.artifact_uri}, {fault}. "
                "Restore it, or pin another with `bv-mlflow pin --replace`."
            )
        stored = json.loads(files[INFO])
        if stored["format_version"] > PIN_FORMAT:
            raise BadInput(f"The test set of {self.name!r} was pinned by a newer bv-mlflow. Upgrade to read it.")
        return Pin(PinInfo(**stored), *(pd.read_parquet(io.BytesIO(files[name])) for name in (ROWS, CONTROLS)))


def _checksum(files: dict[str, bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(files[name]).digest() for name in sorted(files))).hexdigest()
