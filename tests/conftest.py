import os

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "RAY_USAGE_STATS_ENABLED": "0"}
os.environ |= {"UV_PYTHON_DOWNLOADS": "never", "AWS_EC2_METADATA_DISABLED": "true"}
os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side
for name in [name for name in os.environ if name.startswith("MLFLOW_") and "TELEMETRY" not in name] + ["RAY_ADDRESS"]:
    os.environ.pop(name, None)

import shutil  # noqa: E402

import hypothesis  # noqa: E402
import pytest  # noqa: E402
from support import Registry, mlflow_server  # noqa: E402

from bv_mlflow.compute.launcher import Launcher  # noqa: E402

hypothesis.settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BV_MLFLOW_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Making a store takes seconds, and copying one does not."""
    from mlflow.store.model_registry.sqlalchemy_store import SqlAlchemyStore as RegistryStore
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    folder = tmp_path_factory.mktemp("store")
    SqlAlchemyStore(f"sqlite:///{folder}/mlflow.db", str(folder / "artifacts"))
    RegistryStore(f"sqlite:///{folder}/mlflow.db")
    return folder / "mlflow.db"


@pytest.fixture(scope="session")
def one_launcher():
    launcher = Launcher()
    close, launcher.close = launcher.close, lambda: None
    yield launcher
    close()


@pytest.fixture
def warm_launcher(one_launcher, monkeypatch):
    """Each call would start a launcher, whose imports take seconds. Models still get processes of their own."""
    monkeypatch.setattr(
        "bv_mlflow.compute.launchers.Launcher", lambda python=None: Launcher(python) if python else one_launcher
    )


@pytest.fixture
def registry(empty_store, tmp_path, warm_launcher):
    shutil.copy(empty_store, tmp_path)
    with Registry(f"sqlite:///{tmp_path}/mlflow.db") as made:
        yield made


@pytest.fixture
def served(empty_store, tmp_path):
    """A registry behind a real `mlflow server`."""
    shutil.copy(empty_store, tmp_path)
    with mlflow_server(tmp_path) as server, Registry(server.uri) as made:
        made.server = server
        yield made


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The quick tier: what needs no store, Ray or browser, and the tests that are marked as such."""
    for item in items:
        starts_processes = item.path.parent.name in ("compute", "project", "steps", "team")
        if not starts_processes and "empty_store" not in item.fixturenames:
            item.add_marker(pytest.mark.quick)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright  # the oldest stack's tests run without it

    if not (chromium := shutil.which("chromium")) and not os.environ.get("CI"):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        # No name resolves, so the browser can reach nothing but the test's own server.
        launched = playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )
        expect.set_options(timeout=30_000)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        yield context.new_page()
