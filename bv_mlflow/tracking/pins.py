"""Pinned test sets in MLflow: one run each, in an experiment of their own, tied to the model's name."""

import hashlib
import io
import json
import time
from collections.abc import Collection
from contextlib import suppress
from itertools import count

import pandas as pd
from mlflow.entities import LifecycleStage, Run, ViewType
from mlflow.exceptions import MlflowException

from ..errors import BadInput
from ..report.markdown import escape
from ..results.pin import PIN_FORMAT, Pin, PinInfo
from . import registry
from .homes import PINS
from .permissions import needed, optional
from .store import NOTE, Store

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
        model = registry.registered_model(store, name)
        self._is_registered, self._tags = model is not None, registry.tags_of(model) if model else {}
        # Kept in a tag, so that the pin follows a model that is renamed.
        self._key = self._tags.get("bv.pin_key") or self._key_of_name()

    def current(self) -> Pin | None:
        run, tagged = self._winner(), self._tags.get("bv.test_set")
        if run is None and tagged is None:
            return None
        # The first release marked no pin as retired, so the model's tag must tell of a later one that is gone.
        hashes = [each.data.tags["bv.test_set"] for each in self._runs() if _generation(each) != PROPOSED]
        if run is None or _is_retired(run) or (tagged is not None and tagged not in hashes):
            raise BadInput(
                f"The pinned test set of {self.name!r} is gone from the store: its run was deleted. "
                "Pin one with `bv-mlflow pin --replace`."
            )
        if _is_deleted(run):
            raise BadInput(
                f"The pinned test set of {self.name!r} was deleted. Restore the run {run.info.run_id} in the "
                f"experiment {PINS.name!r}, or pin another with `bv-mlflow pin --replace`."
            )
        return self._read(run)

    def latest(self) -> PinInfo | None:
        """The record of the last pin that can still be read, even if its rows cannot."""
        run = self._winner()
        return self._record(run) if run else None

    def records(self, hashes: Collection[str]) -> list[PinInfo]:
        """Those of the pins that have held or have one of these hashes, oldest first."""
        runs = [run for run in self._runs() if _generation(run) != PROPOSED or run.data.tags["bv.test_set"] in hashes]
        runs = sorted(runs, key=lambda run: run.info.start_time)
        return list({record.hash: record for run in runs if (record := self._record(run))}.values())

    def _record(self, run: Run) -> PinInfo | None:
        with suppress(ValueError):
            return PinInfo.model_validate_json(self._store.artifact(run.info.run_id, INFO) or b"")
        return None

    def by_hash(self, content_hash: str) -> Pin:
        for run in self._runs():
            if run.data.tags.get("bv.test_set") == content_hash and "bv.ticket" in run.data.tags:
                return self._read(run)
        raise BadInput(f"{self.name!r} never had the test set {content_hash!r}. See the experiment {PINS.name!r}.")

    def require_editable(self, what: str) -> None:
        """By a write that changes nothing."""
        if self._is_registered and self._store.has_accounts:
            with needed(what, f"EDIT on the registered model {self.name!r}"):
                registry.tag_model(self._store, self.name, {"bv.pin_key": self._key})

    def generation(self) -> int:
        """How many times the pin was set."""
        return max(map(_generation, self._runs()), default=0)

    def propose(self, pin: Pin) -> Pin:
        """Stores a pin that can be read by its hash, and that holds only once it is adopted."""
        with suppress(BadInput):
            stored = self.by_hash(pin.info.hash)
            is_same = stored.info.roles == pin.info.roles and list(stored.rows) == list(pin.rows)
            run = self._client.get_run(stored.info.run_id)
            if is_same and not _is_deleted(run) and run.info.experiment_id == PINS.writable(self._store):
                return stored
        return self._stored(pin, PROPOSED)

    def adopt(self, pin: PinInfo) -> None:
        self._client.set_tag(pin.run_id, "bv.generation", str(self.generation() + 1))
        self._retire_all_but(run := self._client.get_run(pin.run_id))
        self._tag_model(run)

    def claim(self, pin: Pin, generation: int = 1) -> Pin:
        """Store a pin. Gives the one that holds, which is another job's if that came first."""
        self.require_editable("Pinning a test set")
        stored, winner = self._stored(pin, generation), self._winner()
        assert winner is not None
        self._retire_all_but(winner)
        return stored if winner.info.run_id == stored.info.run_id else self._read(winner)

    def keep(self, pin: Pin) -> None:
        """For a job that has a result on this pin. If the job that made it has withdrawn it, it is stored again."""
        if (winner := self._winner()) is None:
            self.claim(pin)
            winner = self._winner()
        if winner and winner.data.tags["bv.test_set"] == pin.info.hash and not _is_deleted(winner):
            if "bv.kept" not in winner.data.tags:
                with optional():
                    self._client.set_tag(winner.info.run_id, "bv.kept", "true")
            with optional():
                self._tag_model(winner)

    def withdraw(self, pin: PinInfo) -> None:
        """For the job that made this pin, and then failed. It stays if another job has kept it."""
        own = self._client.get_run(pin.run_id)
        if "bv.kept" in own.data.tags or _is_retired(own):
            return
        beaten = [run for run in self._runs() if _is_retired(run) and not _is_deleted(run)]  # in the race for it
        for run in (*beaten, own):
            with optional():
                self._client.set_tag(run.info.run_id, "bv.generation", str(PROPOSED))
        with optional():
            self._client.delete_run(pin.run_id)

    def _retire_all_but(self, winner: Run) -> None:
        """So that none of them holds again if the winner is deleted."""
        for run in self._runs():
            is_beaten = _generation(run) != PROPOSED and _rank(run) > _rank(winner)
            if is_beaten and not _is_retired(run) and not _is_deleted(run):
                with optional():  # for another user's pin, the model's tag tells of a later one that is gone
                    self._client.set_tag(run.info.run_id, "bv.retired", str(_generation(run)))

    def _stored(self, pin: Pin, generation: int) -> Pin:
        files = {ROWS: pin.rows.to_parquet(index=False), CONTROLS: pin.controls.to_parquet(index=False)}
        tags = {
            "bv.pin_key": self._key,
            "bv.model": self.name,
            "bv.test_set": pin.info.hash,
            "bv.generation": str(generation),
        }
        experiment = PINS.writable(self._store)
        run = self._client.create_run(experiment, tags=tags, run_name=f"{self.name} test set {pin.info.hash[:8]}").info
        info = pin.info.model_copy(update={"run_id": run.run_id, "created_ms": run.start_time})
        files[INFO] = info.model_dump_json(indent=1).encode()
        status = "FAILED"
        try:
            self._store.upload(run.run_id, None, files)
            self._client.set_tag(run.run_id, NOTE, escape(f"A test set of {self.name}: {info.in_words}."))
            self._client.set_tag(run.run_id, "bv.sha256", _checksum(files))
            self._client.set_tag(run.run_id, "bv.ticket", sum("bv.ticket" in other.data.tags for other in self._runs()))
            status = "FINISHED"
        finally:
            self._client.set_terminated(run.run_id, status)
        return Pin(info, pin.rows, pin.controls)

    def _tag_model(self, run: Run) -> None:
        if self._is_registered and self._tags.get("bv.test_set") != (content_hash := run.data.tags["bv.test_set"]):
            PINS.enlist(self._store, self.name, run.info.experiment_id)
            registry.tag_model(self._store, self.name, {"bv.pin_key": self._key, "bv.test_set": content_hash})

    def _key_of_name(self) -> str:
        """A name has a series of keys. It moves on to the next once a renamed model has taken one along."""
        own = None
        for turn in count():
            key = hashlib.sha256((f"{self.name}/{turn}" if turn else self.name).encode()).hexdigest()[:32]
            if registry.is_tag_of_another(self._store, self.name, "bv.pin_key", key):
                own = None
            elif self._runs(key):
                own = key
            else:
                break
        return own or key

    def _runs(self, key: str | None = None) -> list[Run]:
        experiments = PINS.readable(self._store, self._tags)
        query = f"tags.`bv.pin_key` = '{key or self._key}'"
        return self._client.search_runs(experiments, query, ViewType.ALL) if experiments else []

    def _winner(self) -> Run | None:
        def is_storing(run: Run) -> bool:
            return run.info.status == "RUNNING" and abs(time.time() - run.info.start_time / 1000) < STORING_SECONDS

        while any(map(is_storing, runs := self._runs())):
            time.sleep(0.3)
        return min((run for run in runs if _generation(run) != PROPOSED), key=_rank, default=None)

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


def link_to(store: Store, pin: PinInfo) -> str | None:
    with suppress(MlflowException):  # a store that was imported has other run ids
        return pin.run_id and store.links.run(store.client.get_run(pin.run_id).info.experiment_id, pin.run_id)
    return None


def _generation(run: Run) -> int:
    return int(run.data.tags["bv.generation"]) if "bv.ticket" in run.data.tags else PROPOSED


def _rank(run: Run) -> tuple[int, int, str]:
    return -_generation(run), int(run.data.tags["bv.ticket"]), run.info.run_id


def _is_retired(run: Run) -> bool:
    """A pin that is adopted again has a new generation."""
    return run.data.tags.get("bv.retired") == run.data.tags["bv.generation"]


def _is_deleted(run: Run) -> bool:
    return run.info.lifecycle_stage == LifecycleStage.DELETED


def _checksum(files: dict[str, bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(files[name]).digest() for name in sorted(files))).hexdigest()
