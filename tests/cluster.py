"""Ray clusters on this machine, whose nodes cannot import this package."""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path

import pytest
from support import free_port, kill_tree, wait_until

only_on_loopback = pytest.mark.skipif(
    [name for _, name in socket.if_nameindex() if name not in ("lo", "sit0", "tunl0", "ip6tnl0")] != [],
    reason="a stock `ray start` calls out, so this runs only where loopback is the only network, as in .ci/run",
)
CLUSTER = {"RAY_AUTH_MODE": "disabled", "GRPC_ENABLE_FORK_SUPPORT": "0"}
RAY = Path(sys.executable).with_name("ray")


class Cluster(AbstractContextManager):
    def __init__(self):
        self._scratch = tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True)  # socket paths are short
        self.folder, self.port, self.nodes = self._scratch.name, free_port(), []
        self.address = f"127.0.0.2:{self.port}"
        Path(self.folder, "bv_mlflow.py").write_text("raise ImportError('bv_mlflow is not installed on this node')")

    def __exit__(self, *exception):
        for node in self.nodes:
            kill_tree(node)
        self._scratch.cleanup()

    def start_head(self, *flags, **variables):
        self._start(
            "--head",
            f"--port={self.port}",
            f"--temp-dir={self.folder}",
            "--include-dashboard=false",
            *flags,
            **variables,
        )

    def add_node(self, *flags, **variables):
        self._start(f"--address={self.address}", *flags, **variables)

    def _start(self, *flags, **variables):
        log = Path(self.folder, f"node{len(self.nodes)}.log")
        own = {"PYTHONPATH": self.folder, "PYTHONUNBUFFERED": "1", "HOME": self.folder}
        with log.open("w") as output:
            node = subprocess.Popen(
                [RAY, "start", "--block", "--node-ip-address=127.0.0.2", "--object-store-memory=100000000",
                 "--disable-usage-stats", f"--dashboard-agent-listen-port={free_port()}", "--min-worker-port=0",
                 "--max-worker-port=0", *flags],
                cwd=self.folder, stdout=output, stderr=output, env=os.environ | CLUSTER | own | variables,
            )  # fmt: skip
        self.nodes.append(node)
        wait_until(lambda: "runtime started" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()
