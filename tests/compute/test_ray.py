"""Ray embedded in the process, and the caller's own."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest
import sklearn
from estimators import Faulty, Spy, fits, processes
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor
from support import ESTIMATORS, QUICK_FLAGS, cli, command, free_port, linear, split, table, wait_until

from bv_mlflow import BadInput, CouldNotFinish, bias_variance, diagnose
from bv_mlflow.compute.placement import room_for
from bv_mlflow.compute.pool import Pool
from bv_mlflow.compute.ray_session import RaySession
from bv_mlflow.models.messages import FitData

DATA = split(linear, 300, 300)


@pytest.fixture(scope="class")
def callers_ray():
    session = RaySession(None, 2, wants_gpus=False)
    session.wait()
    yield sys.modules["ray"]
    session.close()


@pytest.mark.usefixtures("callers_ray")
class TestOnTheCallersRay:
    def test_it_is_used_and_left_running_unless_one_worker_is_asked_for(self, tmp_path, callers_ray):
        bias_variance(Spy(str(tmp_path / "default")), **DATA, n_resamples=2)
        bias_variance(Spy(str(tmp_path / "one")), **DATA, n_resamples=2, workers=1)
        assert os.getpid() not in processes(tmp_path / "default")
        assert set(processes(tmp_path / "one")) == {os.getpid()}
        assert callers_ray.is_initialized()

    @pytest.mark.parametrize("options", [{}, {"resampler": "strat_boot", "n_resamples": 30}])
    def test_the_numbers_do_not_depend_on_the_workers(self, options):
        here, there = (diagnose(DecisionTreeRegressor(), **DATA, **options, workers=workers) for workers in (1, 2))
        assert there.metrics == pytest.approx(here.metrics, rel=1e-6)
        assert list(map(str, there.remedies)) == list(map(str, here.remedies))

    def test_nor_does_the_stop_depend_on_how_wide_the_waves_are(self, monkeypatch):
        narrow = bias_variance(DecisionTreeRegressor(), **DATA, workers=1)
        monkeypatch.setattr(Pool, "width", 64)
        assert bias_variance(DecisionTreeRegressor(), **DATA).metrics == pytest.approx(narrow.metrics)

    def test_scikit_learns_config_and_a_limit_on_threads_reach_the_workers(self):
        class Reporter(RegressorMixin, BaseEstimator):
            def __init__(self, n_jobs=-1):
                self.n_jobs = n_jobs

            def fit(self, X, y):
                assert (sklearn.get_config()["working_memory"], self.n_jobs) == (77, 1)

            def predict(self, X):
                return np.zeros(len(X))

        with sklearn.config_context(working_memory=77):
            assert bias_variance(Reporter(), **DATA).variance == 0

    def test_a_killed_worker_changes_no_number(self, tmp_path):
        folder = str(tmp_path / "fits")
        killer = threading.Thread(target=lambda: os.kill(wait_until(lambda: processes(folder))[0], signal.SIGKILL))
        killer.start()
        disturbed = bias_variance(Spy(folder, 0.3), **DATA, n_resamples=2)
        killer.join()
        assert len(fits(folder)) > 12
        assert disturbed.metrics == bias_variance(Spy(folder), **DATA, n_resamples=2, workers=1).metrics

    @pytest.mark.parametrize(
        ("fault", "options", "message"),
        [
            ("raise", {}, "AwkwardError: no fit because the moon is full"),
            ("memory", {}, "MemoryError"),
            ("crash", {}, "the Faulty .* Its worker process ended.* tried 3 times"),
            ("exit", {}, r"the Faulty .* called sys.exit\(0\)"),
            ("hang", {"fit_timeout": 0.5}, "It took more than 0.5 s.* tried 3 times"),
        ],
    )
    def test_a_fit_that_goes_wrong_ends_in_a_clear_error(self, fault, options, message):
        with pytest.raises(CouldNotFinish, match=message):
            bias_variance(Faulty(fault), **DATA, **options)

    def test_resources_that_no_node_has_are_refused(self):
        with pytest.raises(BadInput, match="No Ray node has 3 CPUs"):
            bias_variance(Ridge(), **DATA, cpus_per_fit=3)


def test_a_fit_that_ray_kills_for_its_memory_is_not_retried_for_ever(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_memory_usage_threshold", "0.0001")
    monkeypatch.setenv("RAY_min_memory_free_bytes", "-1")
    with pytest.raises(CouldNotFinish, match="memory"):
        bias_variance(Spy(str(tmp_path / "fits"), 20), **DATA, workers=2)


def test_embedded_ray_listens_on_loopback_only_and_leaves_no_trace(tmp_path):
    script = textwrap.dedent("""
        import os, random, signal, sys, psutil, numpy as np
        from sklearn.base import BaseEstimator, RegressorMixin
        import bv_mlflow.steps.in_memory

        class Mean(RegressorMixin, BaseEstimator):
            def fit(self, X, y):
                family = psutil.Process(DRIVER).children(recursive=True) + [psutil.Process(DRIVER)]
                listening = [c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"]
                assert listening and set(listening) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}, listening
                assert not [p for p in family if any(a.endswith("dashboard.py") for a in p.cmdline())]
                self.mean_ = y.mean()
            def predict(self, X):
                return np.full(len(X), self.mean_)

        def state():
            generators = random.getstate(), np.random.get_state()[1].tolist()
            return dict(os.environ), sys.excepthook, signal.getsignal(signal.SIGTERM), generators

        DRIVER, before = os.getpid(), state()
        bv_mlflow.bias_variance(Mean(), np.zeros((50, 1)), np.arange(50), workers=2, n_resamples=2)
        assert state() == before, [(a, b) for a, b in zip(state(), before) if a != b]
        assert not psutil.Process().children(recursive=True) and not sys.modules["ray"].is_initialized()
    """)
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        environment = os.environ | {"HOME": str(tmp_path), "TMPDIR": scratch}
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
        assert (done.returncode, done.stderr, done.stdout) == (0, "", "")
        assert os.listdir(scratch) == []
    assert not (tmp_path / ".ray").exists()


def test_by_default_quick_work_stays_here_and_slow_work_gets_a_helper(tmp_path, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    bias_variance(Spy(str(tmp_path / "quick")), **DATA)
    assert set(processes(tmp_path / "quick")) == {os.getpid()}
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    before = set(psutil.Process().children(recursive=True))
    helped = bias_variance(Spy(str(tmp_path / "slow"), 0.3), **DATA, n_resamples=4)
    assert helped.metrics == bias_variance(Spy(str(tmp_path / "alone")), **DATA, n_resamples=4, workers=1).metrics
    assert set(psutil.Process().children(recursive=True)) <= before
    assert os.getpid() in processes(tmp_path / "slow")
    assert len(set(processes(tmp_path / "slow"))) > 1


def test_fewer_fits_run_at_once_when_memory_is_short():
    rows = psutil.virtual_memory().available // 8 // 8
    assert room_for(FitData(np.broadcast_to(0.0, (rows, 1)), None, None, None, None)) == 2


def test_a_wrong_address_is_an_error(monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", f"127.0.0.1:{free_port()}")
    with pytest.raises(CouldNotFinish, match="Nothing answers at the Ray address"):
        bias_variance(Ridge(), **DATA)


@pytest.mark.parametrize("scheme", ["", "ray://"])
def test_an_address_where_something_else_listens_is_an_error(served, scheme):
    table().to_csv("train.csv", index=False)
    address = served.uri.replace("http://", scheme)
    done = cli("run", served.add(Ridge(), table()), "--data", "train.csv", "--ray-address", address, expect=1)
    assert "Could not join Ray" in done.stderr


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, "KILLED"), (signal.SIGTERM, "KILLED"), (signal.SIGKILL, "RUNNING")]
)
def test_a_stopped_job_leaves_no_process_and_resumes(registry, tmp_path, sent, status):
    folder = str(tmp_path / "fits")
    uri = registry.add(Spy(folder, 0.5), table(), code_paths=[ESTIMATORS])
    table().to_csv("train.csv", index=False)
    arguments = ["run", uri, "--data", "train.csv", *QUICK_FLAGS]
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        job = subprocess.Popen(
            command(*arguments, "--workers", 2), stderr=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": scratch}
        )
        wait_until(lambda: len(fits(folder)) > 6)
        family = psutil.Process(job.pid).children(recursive=True)
        job.send_signal(sent)
        assert "Traceback" not in job.communicate()[1]
        if sent == signal.SIGKILL:  # Ray's two agents take a minute to notice
            for process in family:
                with contextlib.suppress(psutil.Error):
                    process.kill()
        wait_until(lambda: not [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE], 5)
        assert sent == signal.SIGKILL or (job.returncode, list(Path(scratch).iterdir())) == (130, [])
    assert ([run.info.status for run in registry.runs()], registry.tags(1)) == ([status], {})

    before = len(fits(folder))
    cli(*arguments, "--workers", 1)
    assert len(fits(folder)) - before <= 10  # of 14


def test_progress_gives_the_time_left(tmp_path, capsys):
    bias_variance(Spy(str(tmp_path / "fits"), 0.3), **DATA, n_resamples=2, workers=1, progress=True)
    printed = capsys.readouterr()
    assert (printed.out, "s left" in printed.err) == ("", True)
