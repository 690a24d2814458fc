"""Times this engine beside its peers on the same data. Exits with 1 if a row could not be measured."""

from __future__ import annotations

import argparse
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from importlib import metadata
from pathlib import Path

import pandas as pd

from benchmarks.results import HEADER, Row, summary
from benchmarks.shapes import SHAPES, parse_shape
from benchmarks.stages import STAGES, run_stage
from benchmarks.suite import REPEATS, Settings, Suite


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"suites, or stages: {', '.join(STAGES)} (default: all)")
    add("--list", action="store_true", help="show the suites and shapes")
    add(
        "--shapes",
        type=lambda text: [parse_shape(each) for each in text.split(",")],
        help="in place of each suite's own, such as mid,tall or 500000x16x30:separated",
    )
    add("--scale", type=float, default=1, help="multiplies the number of rows")
    add("--seed", type=int, default=0, help="of the data and of the fits")
    add("--no-peers", action="store_true", help="time only this engine")
    add("--repeats", type=int, default=REPEATS, help="the most runs of work that is quick")
    add("--files", choices=("parquet", "csv"), default="parquet", help="the format of the jobs' input")
    add("--csv", type=Path, metavar="FILE", help="also save the rows here")
    return parser


def listing() -> str:
    lines = []
    for name, stage in STAGES.items():
        lines.append(f"{name}:")
        for suite in stage.suites:
            shapes = ", ".join(suite.shapes) if suite.is_default else "only when named"
            lines.append(f"  {suite.name:<20}{suite.about:<38}{shapes}".rstrip())
    return "\n".join([*lines, "shapes:", *(f"  {shape}, {shape.kind}" for shape in SHAPES.values())])


def choose(names: list[str]) -> list[Suite]:
    known = {*STAGES, *(suite.name for stage in STAGES.values() for suite in stage.suites)}
    if unknown := set(names) - known:
        parser().error(f"no suite is named {min(unknown)!r}; see --list")
    return [
        suite
        for name, stage in STAGES.items()
        for suite in stage.suites
        if suite.name in names or (suite.is_default and (name in names or not names))
    ]


def main() -> int:
    options = parser().parse_args()
    if options.list:
        print(listing())
        return 0
    suites = choose(options.suites)
    versions = (f"{name} {metadata.version(name)}" for name in ("pyspark", "scikit-learn", "faiss-cpu"))
    print(f"{os.cpu_count()} cores, {', '.join(versions)}, seed {options.seed}\n{HEADER}", flush=True)
    rows: list[Row] = []
    with tempfile.TemporaryDirectory(prefix="kmeans-benchmark-") as folder:
        peers = not options.no_peers
        settings = Settings(options.scale, options.seed, peers, options.files, Path(folder), options.repeats)
        for name, stage in STAGES.items():
            if chosen := [suite.name for suite in stage.suites if suite in suites]:
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                    rows += process.submit(run_stage, name, chosen, options.shapes, settings).result()
                if options.csv:
                    pd.DataFrame(rows).to_csv(options.csv, index=False)
    print(summary(rows, suites))
    return int(any(row.ours is None for row in rows))


if __name__ == "__main__":
    sys.exit(main())
