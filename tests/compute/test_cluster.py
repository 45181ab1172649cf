"""A cluster of three nodes on this machine, whose workers cannot import this package."""

import json
import os
import subprocess
import sys
import sysconfig
import textwrap
import zipfile
from pathlib import Path

import pytest
from cluster import CLUSTER, RAY, Cluster, only_on_loopback
from estimators import Spy, fits, processes
from packaging.requirements import Requirement
from support import ESTIMATORS, QUICK_FLAGS, ROOT, cli, free_port, kill_tree, linear, split, table, wait_until

from bv_mlflow import bias_variance
from bv_mlflow.compute.requirements import NEEDED_TO_REFIT

pytestmark = only_on_loopback
DIE_ONCE = """
import os, sys
if "--mode=specific-server" in sys.orig_argv:
    os.remove(__file__)
    os._exit(1)
"""


def driver(address, folder, seconds=0.0, **options):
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
    with Cluster() as made:
        yield made


def numbers(job):
    output, errors = job.communicate(timeout=240)
    assert job.returncode == 0, errors
    return json.loads(output.splitlines()[-1])  # Ray reports a lost node there too


def test_a_cluster_gives_the_same_numbers_through_every_door_and_fault(cluster, tmp_path):
    cluster.start_head("--num-cpus=0", f"--ray-client-server-port={(client_port := free_port())}")
    cluster.add_node("--num-cpus=1")
    cluster.add_node("--num-cpus=2", "--num-gpus=1")
    too_much = driver(cluster.address, str(tmp_path / "too much"), cpus_per_fit=3)
    assert "No Ray node has 3 CPUs" in too_much.communicate(timeout=120)[1]

    expected = pytest.approx(
        bias_variance(Spy(str(tmp_path / "here")), **split(linear), n_resamples=2, workers=1).metrics
    )
    assert numbers(driver(cluster.address, str(tmp_path / "address"))) == expected

    fault = Path(cluster.folder, "sitecustomize.py")
    fault.write_text(DIE_ONCE)
    assert numbers(driver(f"ray://127.0.0.2:{client_port}", str(tmp_path / "client"))) == expected
    assert not fault.exists(), "the first server of Ray Client was to die"

    assert numbers(driver(cluster.address, str(tmp_path / "gpu"), cpus_per_fit=2, gpus_per_fit=1)) == expected

    job = driver(cluster.address, str(tmp_path / "node"), 1.0, remedy_fits=0)
    wait_until(lambda: len(fits(tmp_path / "node")) > 3)
    kill_tree(cluster.nodes[1])
    assert numbers(job) == expected

    job = driver(cluster.address, str(tmp_path / "head"), 1.0)
    wait_until(lambda: fits(tmp_path / "head"))
    kill_tree(cluster.nodes[0])
    assert "head node went away" in job.communicate(timeout=120)[1]


@pytest.mark.parametrize("version", [1, 2])
def test_waiting_refits_make_an_autoscaling_cluster_grow_from_no_workers(cluster, tmp_path, version):
    head = "f" * 51 + "0" * 5  # the id by which Ray's fake provider knows it
    worker = {"resources": {"CPU": 1, "object_store_memory": 10**8}, "node_config": {}, "max_workers": 2}
    config = {
        "cluster_name": "fake",
        "max_workers": 2,
        "provider": {
            "type": "external",  # by its own type, it needs a file that Ray's wheel lacks
            "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
            "use_node_id_as_ip": True, "disable_node_updaters": True,
            "disable_launch_config_check": True, "launch_multiple": True, "head_node_id": head,
            "gcs_address": cluster.address,
        },
        "available_node_types": {
            "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0}, "worker": worker,
        },
        "head_node_type": "ray.head.default",
        "upscaling_speed": 2, "idle_timeout_minutes": 5, "auth": {}, "docker": {}, "file_mounts": {},
    } | {name: [] for name in ("initialization_commands", "setup_commands", "head_setup_commands",
        "worker_setup_commands", "head_start_ray_commands", "worker_start_ray_commands",
        "cluster_synced_files")}  # fmt: skip
    Path("cluster.json").write_text(json.dumps(config))
    cluster.start_head(
        "--num-cpus=0",
        f"--autoscaling-config={Path('cluster.json').resolve()}",
        AUTOSCALER_UPDATE_INTERVAL_S="1",
        RAY_FAKE_CLUSTER="1",
        RAY_enable_autoscaler_v2=str(version - 1),
        RAY_CLOUD_INSTANCE_ID=head,
        RAY_OVERRIDE_NODE_ID_FOR_TESTING=head,
    )
    assert numbers(driver(cluster.address, str(tmp_path / "fits"), 0.6, remedy_fits=0, noise_variance=1))
    assert len(set(processes(tmp_path / "fits"))) == 2


def test_it_runs_as_a_ray_job(cluster, registry, tmp_path):
    jobs = f"http://127.0.0.1:{(port := free_port())}"
    cluster.start_head("--num-cpus=1", "--include-dashboard=true", f"--dashboard-port={port}", PYTHONPATH="")
    uri = registry.add(Spy(str(tmp_path / "fits")), table(), code_paths=[ESTIMATORS])
    table().to_csv("train.csv", index=False)
    arguments = (RAY.with_name("bv-mlflow"), "run", uri, "--data", tmp_path / "train.csv", *QUICK_FLAGS)
    variables = os.environ | CLUSTER | {"RAY_ADDRESS": jobs}

    submit = [RAY, "job", "submit", "--", "env", f"RAY_ADDRESS={jobs}", f"MLFLOW_TRACKING_URI={registry.uri}"]
    job = subprocess.run([*submit, *arguments], env=variables, capture_output=True, text=True, timeout=240)
    assert ("Joining Ray" in job.stdout, "bv.verdict" in registry.tags(1)) == (True, True), job.stdout + job.stderr
    outside = subprocess.run([*arguments, "--no-reuse"], env=variables, capture_output=True, text=True)
    assert (outside.returncode, "the refits run here" in outside.stderr) == (0, True)


def test_each_node_builds_a_models_environment_once(cluster, registry, tmp_path, monkeypatch):
    """With no index here, the model's one requirement is a wheel that lends it the present libraries."""
    with zipfile.ZipFile(tmp_path / "lender-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("lender.pth", sysconfig.get_path("purelib"))
        wheel.writestr("lender-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: lender\nVersion: 1.0\n")
        wheel.writestr("lender-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("lender-1.0.dist-info/RECORD", "")
    lent = [Requirement(line).name for line in ("mlflow", "scikit-learn", *NEEDED_TO_REFIT)]
    Path("lent.txt").write_text("\n".join(f"{name}; os_name == 'none'" for name in set(lent)))
    uv = {"UV_OFFLINE": "true", "UV_FIND_LINKS": str(tmp_path), "UV_OVERRIDE": str(tmp_path / "lent.txt")}
    for name, value in (uv | CLUSTER).items():
        monkeypatch.setenv(name, value)
    cluster.start_head("--num-cpus=1", BV_MLFLOW_CACHE=str(tmp_path / "node0"))
    cluster.add_node("--num-cpus=2", BV_MLFLOW_CACHE=str(tmp_path / "node1"))
    uri = registry.add(
        Spy(str(tmp_path / "fits"), 1), table(), code_paths=[ESTIMATORS], pip_requirements=["lender==1.0"]
    )
    table().to_csv("train.csv", index=False)

    built = []
    for seed in (1, 2):
        cli("run", uri, "--data", "train.csv", *QUICK_FLAGS, "--seed", seed, "--ray-address", cluster.address)
        built.append({path: path.stat().st_mtime_ns for path in Path().glob("node?/environments/*/packages.txt")})
    assert (sorted(path.parts[0] for path in built[0]), built[1]) == (["node0", "node1"], built[0])
