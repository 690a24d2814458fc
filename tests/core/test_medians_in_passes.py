"""Medians and medoids of rows that the driver only samples and folds over."""

from functools import reduce
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import InMemory, merge
from kmeans_spark.core.kmeans.fit import fit_kmeans
from kmeans_spark.core.medians.bins import MedianBins
from kmeans_spark.core.medians.exact import cluster_medians
from kmeans_spark.core.medoids.fit import fit_medoids
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.model import FitOptions
from kmeans_spark.errors import InputError


class Elsewhere(InMemory):
    passes = 0

    def __init__(self, rows, metric="manhattan", parts=5):
        super().__init__(Block(rows), METRICS[metric])
        self.whole, self.edges = None, np.linspace(0, len(rows), parts + 1).astype(int)

    def fold(self, function):
        self.passes += 1
        return reduce(merge, [function(self._block.take(slice(*edge))) for edge in pairwise(self.edges)])


def in_memory(rows):
    return InMemory(Block(rows), METRICS["manhattan"])


def labels_and_cost(rows, centers, measure="cityblock"):
    table = cdist(rows, centers, measure)
    return table.argmin(axis=1), table.min(axis=1).sum()


def medians_of(rows, labels):
    return np.array([np.median(rows[labels == j], axis=0) for j in range(labels.max() + 1)])


@given(st.integers(0, 10**6), st.integers(3, 60), st.sampled_from([np.array, sparse.csr_matrix]))
def test_weighted_medians_are_those_of_copied_rows(seed, count, layout):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, 4)).round(seed % 3) * (random.random((count, 4)) < [0.2, 0.5, 0.8, 1])
    labels, copies = np.arange(count) % 3, np.append([1, 1, 1], random.integers(0, 4, count - 3))
    expected = medians_of(np.repeat(rows, copies, axis=0), np.repeat(labels, copies))
    block, guesses = Block(layout(rows), copies / 10), random.normal(size=(3, 4)) * 10.0 ** (seed % 9)
    np.testing.assert_array_equal(cluster_medians(block, labels, guesses, np.ones(3, bool)), expected)
    for _ in range(6):
        halves = [
            MedianBins.of(block.take(half), labels[half], guesses) for half in (slice(2), slice(2, None))
        ]
        guesses, errors, _ = merge(*halves).medians()
        assert (np.abs(guesses - expected) <= errors).all()
    assert not errors.any()


@pytest.mark.parametrize("dataset", [Elsewhere, in_memory])
@pytest.mark.parametrize(
    ("make", "shift"),
    [
        pytest.param(lambda random, size: random.lognormal(0, 3, size), 0, id="skewed"),
        pytest.param(lambda random, size: np.sort(random.pareto(1, size), axis=0), 0, id="sorted"),
        pytest.param(lambda random, size: random.exponential(size=size), 1e8, id="shifted"),
        pytest.param(lambda random, size: random.poisson(3, size) * 1e-8, 0, id="few values"),
        pytest.param(lambda random, size: random.normal(size=size), 0, id="no structure"),
    ],
)
def test_medians_of_all_rows(dataset, make, shift):
    rows = make(np.random.default_rng(0), (150_000, 3)) + shift
    data = dataset(rows)
    (fit,) = fit_kmeans(data, [4], FitOptions())
    labels, cost = labels_and_cost(rows, fit.model.centers)
    np.testing.assert_allclose(fit.model.centers - shift, medians_of(rows, labels) - shift, rtol=1e-3)
    assert fit.cost == pytest.approx(cost, rel=1e-9)
    assert fit.cost_history == sorted(fit.cost_history, reverse=True)
    assert data.passes <= 8


@pytest.mark.parametrize("dataset", [in_memory, Elsewhere, lambda rows: Elsewhere(rows, parts=23)])
def test_textbook_steps(dataset):
    rows = np.random.default_rng(0).lognormal(size=(5000, 2))
    centers = rows[:3]
    (fit,) = fit_kmeans(dataset(rows), [3], FitOptions(initial_centers=centers, lloyd=True, max_iter=3))
    assert (fit.iterations, fit.converged) == (3, False)
    for found in fit.center_history:
        centers = medians_of(rows, labels_and_cost(rows, centers)[0])
        np.testing.assert_array_equal(found, centers)
    assert fit.cost == pytest.approx(labels_and_cost(rows, centers)[1])


def test_rows_that_change_between_passes():
    class Growing(Elsewhere):
        def fold(self, function):
            self._block = Block(self._block.rows * 2)
            return super().fold(function)

    with pytest.raises(InputError, match="changed"):
        fit_kmeans(Growing(np.random.default_rng(0).normal(size=(20_000, 2))), [2], FitOptions())


@pytest.mark.parametrize("fit_all", [fit_kmeans, fit_medoids])
def test_far_rows_that_no_sample_saw(fit_all):
    class Blind(Elsewhere):
        def _draw(self, seed, share):
            return self._block.take(slice(int(share * self.count)))

    rows = np.random.default_rng(0).normal(size=(200_000, 2))
    rows[-20:] += 1e5
    (fit,) = fit_all(Blind(rows), [2], FitOptions())
    assert fit.sizes.tolist() == [199_980, 20]


def test_medoids_come_from_all_rows_in_shared_passes():
    rows = np.random.default_rng(0).normal(size=(130_000, 30))
    rows[::2, 0] += 30
    rows[[-2, -1]] = np.outer([30, 0], np.eye(30)[0])  # in 30 dimensions no other row is near a middle

    class Blind(Elsewhere):
        def _draw(self, seed, share):
            return self._block.take(slice(2000))

    data = Blind(rows, "euclidean")
    fits = fit_medoids(data, [2, 3], FitOptions())
    assert sorted(fits[0].model.centers.tolist()) == rows[[-1, -2]].tolist()
    for fit in fits:
        assert fit.cost == pytest.approx(labels_and_cost(rows, fit.model.centers, "euclidean")[1], rel=1e-9)
    assert data.passes <= 3
