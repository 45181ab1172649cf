"""The process from which models' processes are forked.

Importing MLflow and scikit-learn takes seconds, so it is done once for each environment. The launcher never loads or
fits a model: its children then share no model's code, and none inherits a used OpenMP, which would hang.
"""

from __future__ import annotations

import faulthandler
import gc
import importlib
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

from . import wire

WATCH_SECONDS = 0.5


def launch_on_request(control: socket.socket, libraries: Sequence[str]) -> None:
    """Each request is a pipe to answer on, and a file for what the model prints."""
    gc.disable()  # imports make many lasting objects and little garbage
    for library in libraries:
        importlib.import_module(library)
    from .host import Host

    launcher = os.getpid()
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that ended children are reaped
    while descriptors := socket.recv_fds(control, 1, 2)[1]:
        if os.fork() == 0:
            try:
                control.close()
                _answer_requests(Host(), launcher, *descriptors)
            finally:
                os.killpg(os.getpid(), signal.SIGKILL)
        for descriptor in descriptors:
            os.close(descriptor)


def _answer_requests(host: Any, launcher: int, pipe: int, output: int) -> None:
    os.setsid()  # a group of its own, so that whatever the model starts can be ended with it
    threading.Thread(target=_end_with_launcher, args=(launcher,), daemon=True).start()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.set_inheritable(pipe, False)
    os.dup2(output, 1)
    os.dup2(output, 2)
    faulthandler.enable()

    connection = Connection(pipe)
    wire.send(connection, wire.dumps(os.getpid()))
    folder, path, variables = wire.loads(wire.receive(connection))
    sys.path += [entry for entry in path if entry not in sys.path]
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    importlib.invalidate_caches()
    while True:
        wire.send(connection, wire.dumps(host.answer(*wire.loads(wire.receive(connection)))))


def _end_with_launcher(launcher: int) -> None:
    """The launcher ends with the driver, however that is killed."""
    while os.getppid() == launcher:
        time.sleep(WATCH_SECONDS)
    os.killpg(0, signal.SIGKILL)
