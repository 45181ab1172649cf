"""A cluster of three nodes on this machine, whose workers cannot import this package."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest
from estimators import Spy, fits
from support import ROOT, free_port, kill_tree, linear, split, wait_until

from bv_mlflow import bias_variance

pytestmark = pytest.mark.skipif(
    [name for _, name in socket.if_nameindex() if name not in ("lo", "sit0", "tunl0", "ip6tnl0")] != [],
    reason="a stock `ray start` calls out, so this runs only where loopback is the only network, as in .ci/run",
)
CLUSTER = {"RAY_AUTH_MODE": "disabled", "GRPC_ENABLE_FORK_SUPPORT": "0"}
DIE_ONCE = """
import os, sys
if "--mode=specific-server" in sys.orig_argv:
    os.remove(__file__)
    os._exit(1)
"""


class Cluster:
    def __init__(self, folder):
        self.folder, self.port, self.client_port, self.nodes = folder, free_port(), free_port(), []
        self.address = f"127.0.0.2:{self.port}"
        Path(folder, "bv_mlflow.py").write_text("raise ImportError('bv_mlflow is not installed on this node')")

    def start(self, *flags):
        log = Path(self.folder, f"node{len(self.nodes)}.log")
        with log.open("w") as output:
            node = subprocess.Popen(
                [Path(sys.executable).with_name("ray"), "start", "--block", "--node-ip-address=127.0.0.2",
                 "--object-store-memory=100000000", "--disable-usage-stats", *flags],
                cwd=self.folder, stdout=output, stderr=output,
                env=os.environ | CLUSTER | {"PYTHONPATH": self.folder, "PYTHONUNBUFFERED": "1", "HOME": self.folder},
            )  # fmt: skip
        self.nodes.append(node)
        wait_until(lambda: "runtime started" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()

    def driver(self, address, folder, seconds=0.0, **options):
        script = textwrap.dedent(f"""
            import json, sys
            sys.path.append({str(ROOT / "tests")!r})
            import bv_mlflow, estimators
            from support import linear, split
            model = estimators.Spy({folder!r}, {seconds})
            result = bv_mlflow.diagnose(model, **split(linear), n_resamples=2, ray_address={address!r}, **{options!r})
            print(json.dumps(result.decomposition.metrics))
        """)
        return subprocess.Popen(
            [sys.executable, "-c", script],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | CLUSTER,
        )


@pytest.fixture
def cluster():
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        made = Cluster(folder)
        try:
            head = [f"--port={made.port}", f"--ray-client-server-port={made.client_port}", f"--temp-dir={folder}"]
            made.start("--head", "--num-cpus=0", "--include-dashboard=false", "--dashboard-agent-listen-port=0", *head)
            for flags in (["--num-cpus=1"], ["--num-cpus=2", "--num-gpus=1"]):
                made.start(f"--address={made.address}", "--dashboard-agent-listen-port=0", *flags)
            yield made
        finally:
            for node in made.nodes:
                kill_tree(node)


def numbers(job):
    output, errors = job.communicate(timeout=240)
    assert job.returncode == 0, errors
    return json.loads(output.splitlines()[-1])  # Ray reports a lost node there too


def test_a_cluster_gives_the_same_numbers_through_every_door_and_fault(cluster, tmp_path):
    expected = pytest.approx(
        bias_variance(Spy(str(tmp_path / "here")), **split(linear), n_resamples=2, workers=1).metrics
    )
    assert numbers(cluster.driver(cluster.address, str(tmp_path / "address"))) == expected

    fault = Path(cluster.folder, "sitecustomize.py")
    fault.write_text(DIE_ONCE)
    assert numbers(cluster.driver(f"ray://127.0.0.2:{cluster.client_port}", str(tmp_path / "client"))) == expected
    assert not fault.exists(), "the first server of Ray Client was to die"

    assert numbers(cluster.driver(cluster.address, str(tmp_path / "gpu"), cpus_per_fit=2, gpus_per_fit=1)) == expected

    job = cluster.driver(cluster.address, str(tmp_path / "node"), 1.0, remedy_fits=0)
    wait_until(lambda: len(fits(tmp_path / "node")) > 3)
    kill_tree(cluster.nodes[1])
    assert numbers(job) == expected

    job = cluster.driver(cluster.address, str(tmp_path / "head"), 1.0)
    wait_until(lambda: fits(tmp_path / "head"))
    kill_tree(cluster.nodes[0])
    assert "head node went away" in job.communicate(timeout=120)[1]
