"""Whether clusters are really there: do they survive resampling, and beat evenly spread rows?"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from kmeans_spark.core.block import Block, is_sparse, squared_lengths
from kmeans_spark.core.dataset import Dataset, InMemory, random_source
from kmeans_spark.core.kmeans.fit import fit_kmeans
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.model import Fit, FitOptions, Model
from kmeans_spark.core.quality.agreement import Agreement

Fitter = Callable[[Dataset, Sequence[int]], list[Fit]]

# All tuned. Each repeat is a whole fit, so there are few of them, on few rows and columns.
STABLE = 0.7
_REPEATS = 5
_ROWS = 2_000
_ROWS_PER_CLUSTER = 100
_COMPONENTS = 32


def stability(data: Dataset, k: int, fitter: Fitter, seed: int = 0) -> float:
    """The mean ARI between fits on bootstrap samples: 1 if they always find the same clusters."""
    sample, random = data.any_sample(seed, 5 * _row_count(k)), random_source(seed, 1)
    probes = _some_rows(sample, k, random)
    labels = []
    for _ in range(_REPEATS):
        drawn = random.choice(len(sample), len(probes), p=sample.row_weights / sample.row_weights.sum())
        fit = _quiet_fit(fitter, InMemory(Block(sample.rows[drawn]), data.metric), k)
        labels.append(fit.model.assign(probes.rows)[0].astype(np.int64))
    return float(np.mean([Agreement.of(*pair, probes.weights).ari() for pair in combinations(labels, 2)]))


def has_structure(data: Dataset, k: int, seed: int = 0) -> bool:
    """Whether k clusters fit clearly better than on uniform rows with the same covariance.

    This is the comparison of the gap statistic (Tibshirani, Walther and Hastie, 2001). Stability
    cannot tell: a uniform square splits into the same four quarters every time.
    """
    random = random_source(seed, 2)
    block = _some_rows(data.any_sample(seed, _row_count(k)), k, random)
    scores = _principal_components(block, random)
    spreads = np.sqrt(squared_lengths(scores.T))

    def unexplained(rows: np.ndarray) -> float:
        rows, weights = np.ascontiguousarray(rows), block.row_weights
        points = InMemory(Block(rows, block.weights), METRICS["euclidean"])
        fit = _quiet_fit(partial(fit_kmeans, options=FitOptions(seed)), points, k)
        return fit.cost / (weights @ squared_lengths(rows - np.average(rows, axis=0, weights=weights)))

    def uniform() -> np.ndarray:
        rows = random.random(scores.shape)
        rows = np.linalg.qr(rows - rows.mean(axis=0))[0] * spreads
        if not data.metric.spherical or len(spreads) < block.width:
            return rows
        # Directions lie on a sphere, which alone would pass for structure beside a filled box.
        directions = block.dense()
        return data.metric.prepare(
            directions.mean(axis=0) + rows @ np.linalg.lstsq(scores, directions, 1e-9)[0]
        )

    if not spreads.any():
        return False
    references = np.array([unexplained(uniform()) for _ in range(_REPEATS)])
    typical = references.mean()
    # So few references may agree by luck; the second term is the least noise that the rows allow.
    noise = max(references.std(ddof=1), typical * (1 - typical) / np.sqrt(2 * len(block)))
    return bool(unexplained(scores) < typical - 3 * noise)


def least_gap(sample: Block, model: Model) -> float:
    """The least distance from a cluster to its nearest, in standard deviations along the line between them.

    In any number of columns, the halves of one Gaussian are 2.65 apart, and those of an even spread 3.46.
    """
    labels, gaps = model.assign(sample.rows)[0], []
    for cluster, center in enumerate(model.centers):
        distances = squared_lengths(model.centers - center)
        distances[cluster] = np.inf
        nearest = int(distances.argmin())
        ends = [
            sample.rows[labels == each] @ (model.centers[nearest] - center) for each in (cluster, nearest)
        ]
        if all(map(len, ends)) and (variance := (ends[0].var() + ends[1].var()) / 2):
            gaps.append(abs(ends[1].mean() - ends[0].mean()) / np.sqrt(variance))
    return float(min(gaps, default=np.inf))


def _quiet_fit(fitter: Fitter, data: Dataset, k: int) -> Fit:
    """A few drawn rows may hold too few distinct ones, which says nothing of the user's data."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*distinct rows")
        return fitter(data, [k])[0]


def _row_count(k: int) -> int:
    return max(_ROWS, _ROWS_PER_CLUSTER * k)


def _some_rows(sample: Block, k: int, random: np.random.Generator) -> Block:
    usable = np.flatnonzero(sample.row_weights)
    count = min(len(usable), _row_count(k))
    return sample.take(np.sort(random.choice(usable, count, replace=False)))


def _principal_components(block: Block, random: np.random.Generator) -> np.ndarray:
    """The rows along their leading axes, by subspace iteration, which keeps sparse rows sparse."""
    rows = block.rows if is_sparse(block.rows) else block.rows - block.rows.mean(axis=0, dtype=float)
    count = max(1, min(_COMPONENTS, block.width, len(block) - 1))
    scores = random.normal(size=(len(block), count))
    for _ in range(4):
        scores = rows @ np.linalg.qr(rows.T @ (scores - scores.mean(axis=0)))[0]
    left, sizes, _ = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    return left * sizes
