"""Postgres and an S3 server, on loopback, with made-up keys."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from support import ROOT, free_port, kill_tree, wait_until

KEYS = {"AWS_ACCESS_KEY_ID": "made-up", "AWS_SECRET_ACCESS_KEY": "made-up-too"}
NO_CLOUD = {"AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "us-east-1"}
SILENT = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def program(name):
    folders = [os.environ["PATH"], ROOT / ".venv/services/bin", *Path("/usr/lib/postgresql").glob("*/bin")]
    if not (found := shutil.which(name, path=os.pathsep.join(map(str, folders)))):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}, which .ci/run installs")
    return found


@contextmanager
def postgres():
    port, user = free_port(), "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        if user:
            shutil.chown(folder, user)
        initdb = [program("initdb"), "-D", folder, "-U", "mlflow", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, user=user, cwd=folder, check=True, **SILENT)
        flags = ["-D", folder, "-k", folder, "-h", "127.0.0.1", "-p", str(port), "-F"]
        server = subprocess.Popen([program("postgres"), *flags], user=user, cwd=folder, **SILENT)
        try:
            wait_until(
                lambda: subprocess.call([program("pg_isready"), "-h", "127.0.0.1", "-p", str(port)], **SILENT) == 0
            )
            yield f"postgresql://mlflow@127.0.0.1:{port}/postgres"
        finally:
            kill_tree(server)


@contextmanager
def s3(folder, bucket):
    """Gives the variables that a client needs."""
    credentials = {"accessKey": KEYS["AWS_ACCESS_KEY_ID"], "secretKey": KEYS["AWS_SECRET_ACCESS_KEY"]}
    identity = {"name": "team", "credentials": [credentials], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("port", "port.grpc")
    }
    flags = [f"-dir={folder}", "-ip=127.0.0.1", "-s3", f"-s3.config={folder}/s3.json", "-master.volumeSizeLimitMB=64",
             "-volume.max=100", *(f"-{name}={port}" for name, port in ports.items())]  # fmt: skip
    server = subprocess.Popen([program("weed"), "server", *flags], cwd=folder, env=os.environ | NO_CLOUD, **SILENT)
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    client = boto3.client(
        "s3", "us-east-1", endpoint_url=endpoint, config=Config(retries={"max_attempts": 0}),
        **{name.lower(): value for name, value in KEYS.items()},
    )  # fmt: skip

    def takes_files():
        with suppress(BotoCoreError, ClientError):
            client.create_bucket(Bucket=bucket)
        with suppress(BotoCoreError, ClientError):
            return client.put_object(Bucket=bucket, Key="ready", Body=b"yes")

    try:
        wait_until(takes_files)
        yield KEYS | NO_CLOUD | {"MLFLOW_S3_ENDPOINT_URL": endpoint}
    finally:
        kill_tree(server)
