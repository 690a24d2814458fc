import os
import subprocess
import sys
import venv
from types import SimpleNamespace

import harness
import pytest
from harness import ROOT, free_port


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    harness.write_inputs(folder)
    return folder


@pytest.fixture
def distributed(monkeypatch):
    """Small data takes the path of large data."""
    monkeypatch.setattr("kmeans_spark.spark.distributed.COLLECT_ROWS", 0)
    monkeypatch.setattr("kmeans_spark.io.read.scanning.LOCAL_BYTES", 0)


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    return str(folder / "bin/python")


@pytest.fixture(scope="session")
def packed(tmp_path_factory, bare_python):
    """The variables for scripts/submit to ship this environment to a Python that has no packages."""
    variables = os.environ | {
        "KMEANS_SPARK_VENV": sys.prefix,
        "KMEANS_SPARK_ARCHIVE": str(tmp_path_factory.mktemp("packed") / "environment.tar.gz"),
        "PYSPARK_PYTHON": bare_python,
    }
    harness.run(ROOT / "scripts/pack", env=variables)
    return variables


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, packed):
    state = tmp_path_factory.mktemp("cluster")
    variables = packed | {"KMEANS_SPARK_CLUSTER": str(state), "SPARK_MASTER_PORT": str(free_port())}
    script = ROOT / "scripts/cluster"
    try:
        url = subprocess.check_output([script, "up"], env=variables, text=True).strip()
        submit = [ROOT / "scripts/submit", "--master", url, "--conf", "spark.ui.enabled=false"]
        yield SimpleNamespace(url=url, state=state, submit=submit, env=variables)
    finally:
        subprocess.run([script, "down"], env=variables, check=True)
