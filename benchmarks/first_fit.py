"""The first fit of a new process, import included, as every spark-submit meets it.

The session has started and the DataFrame is cached before the clock starts. MLlib keeps its default solver.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

from benchmarks.data import Data
from benchmarks.suite import Outcome, Suite, Timing

_LARGE, _LARGE_TARGET = ("mid", "tall"), 8
_SHAPES = ("short", *_LARGE)


def first_fit(data: Data, with_cache: bool) -> Outcome:
    if with_cache:
        _in_new_process(data, "kmeans_spark", "first run")  # fills the cache
    own = _in_new_process(data, "kmeans_spark", "later run" if with_cache else "first run")
    peer = _in_new_process(data, "pyspark.ml.clustering", "first run") if data.settings.peers else None
    missed = peer and data.shape.name in _LARGE and peer.seconds < _LARGE_TARGET * own.seconds
    return Outcome(own, peer, fault=f"under {_LARGE_TARGET}x" if missed else "")


@cache
def _in_new_process(data: Data, module: str, run: str) -> Timing:
    """Each `run` happens once, so both suites share the peer's."""
    result = Path(data.files, "_result")
    variables = os.environ | {"NUMBA_CACHE_DIR": f"{data.files}/_numba"}
    arguments = module, data.files, data.shape.k, data.settings.seed, result
    command = [sys.executable, "-m", "benchmarks.first_fit_process", *map(str, arguments)]
    subprocess.run(command, env=variables, check=True)
    seconds, centers = pickle.loads(result.read_bytes())
    return Timing("ours" if module == "kmeans_spark" else "MLlib", seconds, cost=data.cost(centers))


SUITES = [
    Suite(name, about, partial(first_fit, with_cache=with_cache), _SHAPES, least=least, warms_up=False)
    for name, about, with_cache, least in (
        ("first-bare", "first fit, NUMBA_CACHE_DIR empty", False, 3),
        ("first-again", "first fit, after an earlier run", True, 3.5),
    )
]
