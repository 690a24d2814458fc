"""Thousands of clusters of embeddings, beside faiss and SuperKMeans at their defaults.

    python -m benchmarks.large_k [ROWSxCOLUMNSxK | FILE.npy:K | FILE.txt:K ...]

SuperKMeans comes with the `large-k-benchmark` extra, on Python 3.13 or earlier.
A .npy file holds the rows. The lines of a .txt file are embedded by a sentence model, which needs the
`embed` extra. With --spark, the rows are fitted as a DataFrame, and passes and memory are shown.
"""

from __future__ import annotations

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import kmeans_spark as ours
from benchmarks.embeddings import embedding_like

CASES = ("100000x384x1000", "200000x384x2000", "200000x128x5000", "400000x128x10000")
SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TARGET = 5
_TOPICS_EACH = 2  # for each cluster asked for, so that no clustering is plainly right
_CHUNK_ROWS = 2048
_FILE_ROWS = 50_000


def load(case: str) -> tuple[np.ndarray, int]:
    path, _, k = case.rpartition(":")
    if path.endswith(".npy"):
        return np.ascontiguousarray(np.load(path), np.float32), int(k)
    if path:
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(SENTENCE_MODEL).encode(Path(path).read_text().splitlines()), int(k)
    count, width, clusters = map(int, case.split("x"))
    return embedding_like(count, width, _TOPICS_EACH * clusters), clusters


def cost(rows: np.ndarray, centers: Any) -> float:
    """Without the engine. Nearest centres are found in float32, and the distances to them in float64."""
    centers = np.array(centers, np.float64)
    factors, halves = centers.T.astype(np.float32), ((centers**2).sum(axis=1) / 2).astype(np.float32)
    chunks = np.array_split(rows, -(-len(rows) // _CHUNK_ROWS))
    return sum(((chunk - centers[(chunk @ factors - halves).argmax(axis=1)]) ** 2).sum() for chunk in chunks)


def by_ours(rows: np.ndarray, k: int) -> Any:
    return ours.KMeans(k=k).fit(rows).clusterCenters()


def by_faiss(rows: np.ndarray, k: int) -> Any:
    import faiss

    model = faiss.Kmeans(rows.shape[1], k)
    model.train(rows)
    return model.centroids


def by_superkmeans(rows: np.ndarray, k: int) -> Any:
    from superkmeans import SuperKMeans

    return SuperKMeans(k, rows.shape[1]).train(rows)


FITS: dict[str, Callable[[np.ndarray, int], Any]] = {
    "ours": by_ours,
    "faiss": by_faiss,
}
if find_spec("superkmeans"):
    FITS["superkmeans"] = by_superkmeans


def on_arrays(case: str) -> None:
    """One run each. Ours includes the exact cost and sizes over all rows; the peers give only centres."""
    rows, k = load(case)
    results = {}
    for name, fit in FITS.items():
        start = time.perf_counter()
        centers = fit(rows, k)
        results[name] = time.perf_counter() - start, cost(rows, centers)
    peer_seconds, peer_cost = results["faiss"]
    print(f"{case}: {len(rows)}x{rows.shape[1]} k={k}")
    for name, (seconds, total) in results.items():
        missed = name == "ours" and (peer_seconds < TARGET * seconds or total > peer_cost)
        figures = (
            f"{seconds:8.2f} s{peer_seconds / seconds:7.1f}x faiss   cost {total / peer_cost:.4f} of its"
        )
        print(f"  {name:<12}{figures}{'  MISSED' if missed else ''}", flush=True)


def on_spark(case: str) -> None:
    """The rows are made in another process, so that they do not count in the driver's memory."""
    from concurrent.futures import ProcessPoolExecutor

    import psutil
    from pyspark.sql import SparkSession

    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as process:
            k = process.submit(_write, case, folder).result()
        with SparkSession.builder.master("local[*]").getOrCreate() as spark:
            start = time.perf_counter()
            summary = ours.KMeans(k=k).fit(spark.read.parquet(folder)).summary
            seconds = time.perf_counter() - start
            jvm = max(each.memory_info().rss for each in psutil.Process().children() if each.name() == "java")
    python = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(
        f"{case} on Spark: {seconds:.0f} s, {summary.k} clusters, cost {summary.trainingCost:.6g}, "
        f"{summary.numPasses} reads of the input; the driver's Python peaked at {python / 2**30:.2f} GiB, "
        f"and the JVM, which also ran the tasks, ended at {jvm / 2**30:.2f} GiB"
    )


def _write(case: str, folder: str) -> int:
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows, k = load(case)
    for start in range(0, len(rows), _FILE_ROWS):
        vectors = pa.FixedSizeListArray.from_arrays(rows[start : start + _FILE_ROWS].ravel(), rows.shape[1])
        pq.write_table(pa.table({"features": vectors}), f"{folder}/{start}.parquet", use_dictionary=False)
    return k


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="CASE", help=f"default: {' '.join(CASES)}")
    parser.add_argument("--spark", action="store_true", help="fit a DataFrame, with no peers")
    options = parser.parse_args()
    if not options.spark:
        by_ours(embedding_like(2000, 32, 100), 500)  # loads the kernels
    for case in options.cases:
        (on_spark if options.spark else on_arrays)(case)


if __name__ == "__main__":
    main()
