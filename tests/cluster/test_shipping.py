"""What happens on workers whose packages or Numba cache are not the driver's."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import PROGRAMS, findings, run

import kmeans_spark
from kmeans_spark import InputError, KMeans


@pytest.fixture
def frame(spark):
    return spark.range(100, numPartitions=1).selectExpr("double(id) x")


def test_another_release_on_the_workers_is_named(frame, distributed, monkeypatch):
    monkeypatch.setattr("kmeans_spark.spark.workers.__version__", "99.0")
    message = f"the workers have kmeans-spark {kmeans_spark.__version__} and the driver 99.0: .*scripts/pack"
    with pytest.raises(InputError, match=f"^{message}.*$"):
        KMeans(k=2, featuresCols=["x"]).fit(frame)
    model = KMeans(k=80, featuresCols=["x"]).fit(frame.toPandas())  # a smaller one needs no worker
    with pytest.raises(Exception, match=message):
        model.transform(frame).collect()


@pytest.mark.long
@pytest.mark.parametrize("cache", ["writable", "unwritable"])
def test_kernels_do_not_compile_in_every_task(tmp_path, cache):
    package = tmp_path / "kmeans_spark"
    shutil.copytree(
        Path(kmeans_spark.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__", "prebuilt")
    )
    variables = os.environ | {"PYTHONPATH": str(tmp_path), "XDG_CACHE_HOME": str(package / "errors.py/cache")}
    variables.pop("NUMBA_CACHE_DIR", None)
    if cache == "unwritable":  # a file in the folder's place stops root too
        for source in package.rglob("__init__.py"):
            source.with_name("__pycache__").touch()
    # Where there is a cache it must serve a new worker; elsewhere the worker must be kept.
    reuse = str(cache == "unwritable")
    first, second = findings(
        run(sys.executable, PROGRAMS / "compiling.py", reuse, cwd=tmp_path, env=variables)
    )
    assert second == 0
    assert first > 0 or cache == "writable"  # where the driver has filled it for them
    assert any(package.rglob("*.kernel")) == (cache == "writable")
