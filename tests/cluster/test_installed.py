"""Installs into new environments, and runs the command there as cron does."""

import os
import subprocess
import sys
import venv

import harness
import pyspark
import pytest
from harness import ROOT, run

pytestmark = pytest.mark.long


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_jobs_run_from_an_installation(inputs, tmp_path, source):
    # Under `scripts/test --spark 3.5`, the Python and the Java are those that an early 3.5 runs on.
    own_spark = "3.5.1" if pyspark.__version__.startswith("3.5") else None
    venv.create(tmp_path / "venv", with_pip=True, symlinks=True)
    programs = tmp_path / "venv/bin"
    pip = programs / "pip", "install", "--quiet", "--no-compile"
    if own_spark:
        run(*pip, f"pyspark=={own_spark}")
    if source == "wheel":
        run("git", "clone", "--quiet", ROOT, tmp_path / "clone")
        run(sys.executable, "-m", "build", "--outdir", tmp_path, tmp_path / "clone")
        run(*pip, *tmp_path.glob("*.whl"))
    else:
        run(*pip, f"git+{ROOT.as_uri()}")
    if own_spark:
        version = [programs / "python", "-c", "import pyspark; print(pyspark.__version__)"]
        assert subprocess.check_output(version, text=True).strip() == own_spark

    cron = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)}
    cron |= {name: os.environ[name] for name in ["JAVA_HOME"] if name in os.environ}
    for job, *arguments in [
        ("segment", inputs / "customers.csv", "--master", "local[2]"),  # so that it needs Java
        ("news", inputs / "articles.csv", "--text", "text"),
    ]:
        command = programs / "kmeans-spark", job, *arguments, "--id", "id", "--k", 3, "--output", job
        run(*command, cwd=tmp_path, env=cron)
        harness.assert_three_kinds_found(tmp_path / job)
        assert (harness.latest(tmp_path / job) / "report.html").exists()
