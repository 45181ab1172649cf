"""Which Ray a command would use, and starting or joining it at most once."""

import logging
import os

from ..errors import BadInput, redact
from ..options import ComputeOptions
from .ray_session import RaySession, caller_started_ray, has_autoscaler

log = logging.getLogger(__name__)


class RayAccess:
    def __init__(self, options: ComputeOptions) -> None:
        self._address = _drivers_address(options.ray_address)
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

    def may_grow(self) -> bool:
        return self.is_given and has_autoscaler()

    def head_answers(self) -> bool:
        return self._session is None or self._session.answers()

    def close(self) -> None:
        if self._session:
            self._session.close()


def _drivers_address(given: str | None) -> str | None:
    """An HTTP address is where Ray Jobs are submitted. Inside such a job, the cluster is the one around it."""
    address = given or os.environ.get("RAY_ADDRESS")
    if not address or not address.startswith(("http://", "https://")):
        return None if address == "local" else address
    if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ:
        return "auto"
    if given:
        raise BadInput(f"{given} takes Ray Jobs. Use `ray job submit` with it, or give HOST:6379 or ray://HOST:10001.")
    log.info("RAY_ADDRESS is for Ray Jobs, so the refits run here. To use that cluster, submit this command to it.")
    return None
