"""Once the kernels are built ahead, a new container compiles none."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import PROGRAMS, run

import kmeans_spark
from kmeans_spark.core.kernels.processors import level_of, numba_variables

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(kmeans_spark.__file__).parent, folder / "kmeans_spark", ignore=ignored)
    run(sys.executable, "-m", "kmeans_spark.precompile", cwd=folder)
    return folder


def compiled_by(site, folder, *arguments, **variables):
    """Whatever the driver or a worker compiles is stored in the empty cache."""
    variables = os.environ | {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(folder / "cache")} | variables
    run(sys.executable, *arguments, cwd=folder, env=variables)
    return sorted(file.name.partition("-")[0] for file in folder.glob("cache/*/*.kernel"))


def test_first_fits_on_spark(site, tmp_path):
    assert compiled_by(site, tmp_path, PROGRAMS / "first_fits.py") == []


@pytest.mark.parametrize("processor", ["this", "AVX2"])
def test_a_first_segmentation(site, inputs, tmp_path, processor):
    from numba.core.codegen import get_host_cpu_features

    if processor == "AVX2" and not level_of(get_host_cpu_features()):
        pytest.skip("this processor has no AVX2")
    variables = numba_variables("x86-64-v3") | {"NUMBA_CPU_NAME": "haswell"} if processor == "AVX2" else {}
    job = "-c", "from kmeans_spark.cli import run; run()", "segment", inputs / "customers.csv", "--id", "id"
    assert compiled_by(site, tmp_path, *job, "--output", "out", **variables) == []
    assert (tmp_path / "out/LATEST").exists()
