"""Which Ray a command would use, and starting or joining it at most once."""

import logging
import os

from ..errors import redact
from ..options import ComputeOptions
from .ray_session import RaySession, caller_started_ray

log = logging.getLogger(__name__)


class RayAccess:
    def __init__(self, options: ComputeOptions) -> None:
        address = options.ray_address or os.environ.get("RAY_ADDRESS")
        self._address = None if address == "local" else address
        self._options, self._is_callers = options, caller_started_ray()
        self._session: RaySession | None = None

    @property
    def is_given(self) -> bool:
        """Whether there is a Ray that this command need not start."""
        return self._is_callers or bool(self._address)

    def connect(self, local_slots: int) -> None:
        if self._is_callers or self._session:
            return
        log.info(f"Joining Ray at {redact(self._address)}" if self._address else "Starting Ray on this machine")
        cpus = (self._options.workers or local_slots) * self._options.cpus_per_fit
        self._session = RaySession(self._address, cpus, wants_gpus=self._options.gpus_per_fit > 0)
        self._session.wait()

    def head_answers(self) -> bool:
        return self._session is None or self._session.answers()

    def close(self) -> None:
        if self._session:
            self._session.close()
