"""A stored kernel is used only with the code and on the processors that it was compiled for."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kmeans_spark
from kmeans_spark.core.kernels.processors import LEVELS, level_of, numba_variables

CALLER = """
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.between import callee

@kernel
def caller(x):
    return callee(x) + 1
"""
CALLEE = """
from numba.extending import register_jitable

@register_jitable
def callee(x):
    return x * {}
"""
PROGRAM = "from kmeans_spark.caller import caller as f; print(f(10), len(f.stats.cache_misses))"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "site/kmeans_spark"
    ignored = shutil.ignore_patterns("__pycache__", "prebuilt")
    shutil.copytree(Path(kmeans_spark.__file__).parent, folder, ignore=ignored)
    (folder / "caller.py").write_text(CALLER)
    (folder / "between.py").write_text("from kmeans_spark.callee import callee\n")
    (folder / "callee.py").write_text(CALLEE.format(2))
    return folder


def call(path, cache, **variables):
    """The kernel's answer, and whether it had to be compiled."""
    variables = os.environ | {"PYTHONPATH": str(path), "NUMBA_CACHE_DIR": str(cache)} | variables
    command = [sys.executable, "-B", "-c", PROGRAM]
    answer, compiled = subprocess.check_output(command, env=variables, cwd=path.parent, text=True).split()
    return int(answer), compiled != "0"


def test_a_change_to_a_callee_or_a_damaged_file_compiles_anew(package, tmp_path):
    site, cache = package.parent, tmp_path / "cache"
    assert [call(site, cache), call(site, cache)] == [(21, True), (21, False)]
    (package / "callee.py").write_text(CALLEE.format(3))
    assert call(site, cache) == (31, True)
    (stored,) = cache.rglob("*.kernel")
    stored.write_bytes(stored.read_bytes()[:-9])
    assert call(site, cache) == (31, True)


def test_a_prebuilt_kernel_serves_from_a_zip_file_but_only_its_own_level(package, tmp_path):
    from numba.core.codegen import get_host_cpu_features

    if not (level := level_of(get_host_cpu_features())):
        pytest.skip("this processor is at neither level")
    call(package.parent, tmp_path / "built", **numba_variables(level))
    shutil.move(tmp_path / "built/kmeans_spark", package / "core/kernels/prebuilt")
    archive = Path(shutil.make_archive(tmp_path / "package", "zip", package.parent))
    assert call(archive, tmp_path / "empty") == (21, False)
    assert call(archive, tmp_path / "empty", NUMBA_CPU_NAME="generic") == (21, True)


@pytest.mark.parametrize("level", LEVELS)
def test_a_processor_that_lacks_any_instruction_is_not_at_the_level(level):
    def features(lacking):
        return ",".join(("-" if name == lacking else "+") + name for name in LEVELS[level])

    assert level_of(features(None)) == level
    assert all(level_of(features(name)) != level for name in LEVELS[level])
