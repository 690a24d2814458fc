"""A fit on YARN beside MLlib's, each the first of an application whose containers are new.

    scripts/pack && python -m benchmarks.on_yarn [SHAPE]

It starts and stops scripts/hadoop. A time is that of the fit and its imports, once the containers run.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark

from benchmarks.data import Data
from benchmarks.results import HEADER, Row
from benchmarks.shapes import parse_shape
from benchmarks.suite import Outcome, Settings, Suite, Timing, fastest

ROOT = Path(__file__).parents[1]
SPARK_HOME = Path(pyspark.__file__).parent
EXECUTORS = 2
CONF = {
    "spark.executor.instances": EXECUTORS,
    "spark.executor.memory": "2g",
    "spark.executor.memoryOverhead": "1g",
    "spark.scheduler.minRegisteredResourcesRatio": 1,
    "spark.ui.enabled": "false",
}


@contextmanager
def hadoop(folder: Path) -> Iterator[dict[str, str]]:
    """Yields the environment in which to submit."""
    script = ROOT / "scripts/hadoop"
    variables = os.environ | {"KMEANS_SPARK_HADOOP": str(folder / "hadoop"), "PYSPARK_PYTHON": sys.executable}
    variables["SPARK_HOME"] = str(SPARK_HOME)
    try:
        exports = subprocess.check_output([script, "up"], env=variables, text=True).splitlines()
        yield variables | dict(shlex.split(line)[1].split("=", 1) for line in exports)
    finally:
        subprocess.run([script, "down"], env=variables, check=True)


def first_fits(data: Data) -> Outcome:
    folder = data.settings.folder
    (folder / "rows").mkdir()
    for number, rows in enumerate(np.array_split(data.rows, EXECUTORS)):
        values = pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])
        pq.write_table(pa.table({"values": values}), folder / f"rows/{number}.parquet", use_dictionary=False)

    def fit(name: str, engine: str) -> Timing:
        options = [word for setting in CONF.items() for word in ("--conf", "{}={}".format(*setting))]
        result = folder / f"{engine}.json"
        program = (
            ROOT / "benchmarks/yarn_fit.py",
            (folder / "rows").as_uri(),
            str(data.shape.k),
            engine,
            result,
        )
        submit = ROOT / "scripts/submit" if engine == "ours" else SPARK_HOME / "bin/spark-submit"
        command = submit, "--master", "yarn", *options, *program
        subprocess.run(command, env=variables, check=True, stdout=sys.stderr)
        found = json.loads(result.read_text())
        return Timing(name, found["seconds"], cost=data.cost(found["centers"]))

    with hadoop(folder) as variables:
        return Outcome(
            fit("ours", "ours"), fastest(*(fit(f"MLlib {each}", each) for each in ("row", "block")))
        )


SUITE = Suite("yarn", "the first fit in new containers", first_fits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shape", nargs="?", type=parse_shape, default="120000x160x10", help="of dense rows")
    shape = parser.parse_args().shape
    with tempfile.TemporaryDirectory(prefix="kmeans-benchmark-") as folder:
        settings = Settings(scale=1, seed=0, peers=True, files="parquet", folder=Path(folder))
        print(HEADER, Row.of(SUITE, str(shape), first_fits(Data(shape, settings, None))), sep="\n")


if __name__ == "__main__":
    main()
