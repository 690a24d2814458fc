"""Times what an analyst does with segments: python -m benchmarks.segmenter 10000 5000000"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from benchmarks import job_inputs
from benchmarks.peers.start import builder
from benchmarks.suite import Settings
from kmeans_spark import Segmenter, SegmenterModel

STEERED = ("--id", "id", "--derive", "ratio=x0 / x1", "--weights", "x0=2", "--value", "x2")


def timed(name: str, work: Callable[[], Any]) -> Any:
    start = time.perf_counter()
    result = work()
    print(f"  {name:<52}{time.perf_counter() - start:8.2f} s", flush=True)
    return result


def time_jobs(source: Path, output: Path) -> None:
    def segment(folder: Path, *options: str) -> None:
        command = [Path(sys.executable).with_name("kmeans-spark"), "segment", source, "--output", folder]
        subprocess.run([*command, *STEERED, *options], check=True, capture_output=True)

    timed("segment --derive --weights --value", lambda: segment(output))
    timed("a later run with --names --merge", lambda: segment(output, "--names", "0=VIP", "--merge", "1+2"))
    timed("segment --where, which takes Spark SQL", lambda: segment(output / "where", "--where", "x3 > 50"))


def time_library(source: Path, output: Path) -> None:
    model, rows = SegmenterModel.load(output), pd.read_parquet(source)
    timed("Segmenter.fit, pandas", lambda: Segmenter(idCol="id").fit(rows))
    timed("transform, pandas", lambda: model.transform(rows))
    query = model.toSQL("rows", "duckdb")
    timed("the exported SELECT, in DuckDB", lambda: duckdb.from_df(rows).query("rows", query).fetchnumpy())
    record = rows.iloc[0].to_dict()
    one = statistics.median(timeit.repeat(lambda: model.predict(record), number=1, repeat=1000))
    print(f"  {'predict, one dict':<52}{1000 * one:8.2f} ms")
    frame = builder().master("local[*]").getOrCreate().read.parquet(str(source))
    timed("Segmenter.fit, Spark", lambda: Segmenter(idCol="id").fit(frame))
    timed("transform, Spark", lambda: model.transform(frame).write.format("noop").mode("overwrite").save())


if __name__ == "__main__":
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    for count in map(int, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            print(f"{count:,} rows x 20")
            source = job_inputs.customers(Settings(1, 0, False, "parquet", Path(folder)), count)
            time_jobs(source, Path(folder, "out"))
            time_library(source, Path(folder, "out"))
