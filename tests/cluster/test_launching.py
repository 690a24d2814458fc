"""How Java and the deploy mode are found, with programs that stand in for the real ones."""

import os
import sys

import pytest
from harness import ROOT, run

from kmeans_spark import java


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.mark.parametrize("status", [0, 1], ids=["a JDK", "a stub"])
def test_the_java_of_macos_counts_only_if_it_runs(tmp_path, monkeypatch, status):
    program(tmp_path / "usr/bin/java", f"exit {status}")
    program(tmp_path / "openjdk@17/bin/java", "exit 0")
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "usr/bin"))
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(java, "JAVA_HOMES", [f"{tmp_path}/openjdk*"])
    assert java.java_home() == (str(tmp_path / "openjdk@17") if status else None)


@pytest.mark.parametrize(
    ("options", "mode"),
    [
        ([], "cluster"),
        (["--deploy-mode", "client"], "client"),
        (["--conf", "spark.submit.deployMode=client"], "client"),
        (["--properties-file", "commented out.conf"], "client"),
        (["--properties-file=commented out.conf", "--deploy-mode=cluster"], "cluster"),
    ],
)
def test_submit_finds_the_deploy_mode(tmp_path, options, mode):
    program(tmp_path / "bin/spark-submit", 'echo "$@" "${PYSPARK_DRIVER_PYTHON:-unset}"')
    (tmp_path / "spark-defaults.conf").write_text("spark.master yarn\n spark.submit.deployMode = cluster\n")
    (tmp_path / "commented out.conf").write_text("# spark.submit.deployMode cluster\n")
    variables = os.environ | {
        "SPARK_HOME": str(tmp_path),
        "SPARK_CONF_DIR": str(tmp_path),
        "KMEANS_SPARK_VENV": sys.prefix,
        "KMEANS_SPARK_ARCHIVE": "hdfs:///environment.tar.gz",
    }
    line = run(ROOT / "scripts/submit", *options, "job.py", cwd=tmp_path, env=variables)
    assert ("appMasterEnv" in line) == line.endswith("unset\n") == (mode == "cluster")
