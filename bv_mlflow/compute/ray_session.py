"""Starting or joining Ray so that it calls nobody and leaves no trace. All use of Ray's private names is here.

Stock Ray listens on every interface, probes a public address for its own IP, and asks cloud metadata services.
"""

import faulthandler
import json
import logging
import os
import random
import re
import secrets
import socket
import sys
import tempfile
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import Any
from urllib.parse import urlsplit

import psutil

from ..environment import environment
from ..errors import CouldNotFinish

JOIN_SECONDS = 8
CLIENT_TRIES = 3  # Ray Client forks a server for each connection, and now and then that dies at birth
CLIENT_JOIN_SECONDS = 60 * CLIENT_TRIES
LONGEST_TEMP_FOLDER = 28  # Ray's socket paths hold 107 bytes
SKIPPED_STEPS = ("start_api_server", "start_monitor", "start_log_monitor", "_register_shutdown_hooks")
_TOKEN = secrets.token_hex(32)  # or Ray would write one into the home folder


def caller_started_ray() -> bool:
    ray = sys.modules.get("ray")
    return ray is not None and ray.is_initialized()


def has_autoscaler() -> bool:
    """The first autoscaler reports the types of its nodes, and the second labels them. A fixed cluster has no types."""
    ray = _import_ray()
    status = json.loads(ray.experimental.internal_kv._internal_kv_get(b"__autoscaling_status") or "{}")
    types = status.get("autoscaler_report", {}).get("active_nodes", ())
    is_labelled = any(node.get("Labels", {}).get("ray.io/node-group") for node in ray.nodes())
    return is_labelled or any(not re.fullmatch("node_[0-9a-f]+", name) for name in types)


class RaySession:
    """Ray lives on a thread of its own, where it cannot take over signals and a hanging join can be given up.

    Nothing may be fitted while it starts: it forks, and a fork deadlocks OpenBLAS in the midst of a call.
    """

    def __init__(self, address: str | None, cpus: int, wants_gpus: bool) -> None:
        self.address = address
        self._booted: Future[None] = Future()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep, args=(cpus, wants_gpus), name="ray-session", daemon=True)
        if not self.answers():
            raise CouldNotFinish(f"Nothing answers at the Ray address {address}. Check --ray-address or RAY_ADDRESS.")
        self._random_state = random.getstate()  # Ray draws from it
        self._thread.start()

    def wait(self) -> None:
        patience = self.address and (CLIENT_JOIN_SECONDS if "://" in self.address else JOIN_SECONDS)
        try:
            self._booted.result(patience or None)
        except Exception as error:
            cause = str(error) or f"no answer in {patience} s"
            if self.address:
                raise CouldNotFinish(
                    f"Could not join Ray at {self.address}: {cause}. Check the address, and that the cluster "
                    "runs the same versions of Python and Ray."
                ) from error
            raise CouldNotFinish(f"Ray did not start: {cause}. Use workers=1 to run without it.") from error

    def answers(self) -> bool:
        """Ray retries a dead address for many minutes, and ends the process if its head goes away."""
        if self.address in (None, "auto"):
            return True
        try:
            socket.create_connection(_host_and_port(self.address), timeout=4).close()
        except (OSError, ValueError):
            return False
        return True

    def close(self) -> None:
        self._closing.set()
        if not self.address or (self._booted.done() and self.answers()):
            self._thread.join()
        random.setstate(self._random_state)

    def _keep(self, cpus: int, wants_gpus: bool) -> None:
        with ExitStack() as undo:
            try:
                ray = _import_ray()
                options = _join(self.address, undo) if self.address else _embed(cpus, wants_gpus, undo)
                undo.callback(_shut_down, ray)
                _init(ray, options)
            except BaseException as error:
                self._booted.set_exception(error)
                return
            self._booted.set_result(None)
            self._closing.wait()


def _host_and_port(address: str | None) -> tuple[str, int]:
    address = str(address)
    parts = urlsplit(address if "://" in address else f"//{address}")
    return parts.hostname or "", parts.port or (10001 if parts.scheme else 6379)


def _import_ray() -> Any:
    excepthook = sys.excepthook
    with environment({"RAY_CLIENT_MODE": os.environ.get("RAY_CLIENT_MODE", "0")}):  # which the import would leave set
        import ray

    sys.excepthook = excepthook
    return ray


def _init(ray: Any, options: dict[str, Any]) -> None:
    for tries_left in reversed(range(CLIENT_TRIES)):
        try:
            ray.init(**options, logging_level=logging.ERROR, log_to_driver=False, configure_logging=False)
            return
        except ConnectionAbortedError as error:
            if not tries_left:  # the message is the server's whole traceback
                raise ConnectionError(str(error).strip().splitlines()[-1].rstrip(".")) from error


def _shut_down(ray: Any) -> None:
    """Ray's agents outlive a node that is stopped in a hurry, so what this node started is ended by id."""
    node, started = ray._private.worker._global_node, list[psutil.Process]()
    for infos in node.all_processes.values() if node else ():
        with suppress(psutil.Error):
            started += psutil.Process(infos[0].process.pid).children(recursive=True)
    ray.shutdown()
    for process in started:
        with suppress(psutil.Error):
            process.kill()


def _join(address: str, undo: ExitStack) -> dict[str, Any]:
    _keep_quiet(undo, loopback=address == "auto" or _host_and_port(address)[0] in ("localhost", "127.0.0.1", "::1"))
    undo.enter_context(environment({"RAY_ADDRESS": address}))  # which would overrule "auto"
    if "://" in address:  # Ray Client knocks three times, and would wait ever longer
        from ray.util.client import worker

        knock = JOIN_SECONDS / 3
        _replace(worker, {"INITIAL_TIMEOUT_SEC": knock, "MAX_TIMEOUT_SEC": knock}, undo)
    return {"address": address}


def _embed(cpus: int, wants_gpus: bool, undo: ExitStack) -> dict[str, Any]:
    from ray._private.node import Node

    undo.callback(_forget_token)  # so that a Ray which the caller starts later uses its own token
    _keep_quiet(undo, loopback=True)
    undo.enter_context(environment({"RAY_AUTH_TOKEN": _TOKEN, "RAY_worker_niceness": "0"}))
    _forget_token()
    _replace(Node, dict.fromkeys(SKIPPED_STEPS, lambda *args, **kwargs: None), undo)
    parent = tempfile.gettempdir() if len(tempfile.gettempdir()) <= LONGEST_TEMP_FOLDER else "/tmp"
    return {
        "address": "local",
        "num_cpus": cpus,
        "num_gpus": None if wants_gpus else 0,
        "resources": {"TPU": 0},
        "include_dashboard": False,
        "_temp_dir": undo.enter_context(
            tempfile.TemporaryDirectory(prefix="bv-ray", dir=parent, ignore_cleanup_errors=True)
        ),
    }


def _keep_quiet(undo: ExitStack, loopback: bool) -> None:
    from ray._private import ray_constants

    variables = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1", "PYTHONBREAKPOINT": ""}
    constants = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": False}
    if hasattr(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER"):  # older Rays have no such switch
        constants["RAY_DISABLE_FAILURE_SIGNAL_HANDLER"] = True
    if loopback:
        variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        constants["ENABLE_RAY_CLUSTER"] = False
    undo.enter_context(environment(variables))
    _replace(ray_constants, constants, undo)
    logger = logging.getLogger("ray")
    undo.callback(logger.setLevel, logger.level)
    logger.setLevel(logging.ERROR)
    if not faulthandler.is_enabled():
        undo.callback(faulthandler.disable)


def _forget_token() -> None:
    """Ray reads its token once for a process. Older Rays have none."""
    raylet = _import_ray()._raylet
    if hasattr(raylet, "AuthenticationTokenLoader"):
        raylet.Config.initialize("")  # first, or a thread that is still draining would ask for the token again
        raylet.AuthenticationTokenLoader.instance().reset_cache()


def _replace(owner: object, attributes: Mapping[str, object], undo: ExitStack) -> None:
    """A name that Ray has dropped is an error: going on without it might open a port."""
    for name, value in attributes.items():
        undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)
