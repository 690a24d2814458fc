"""The few-pass finish, on blocks held apart in this process so that large inputs stay quick."""

import numpy as np
import pytest
from scattered import Scattered, mixture
from scipy.spatial.distance import cdist

from kmeans_spark import InputError
from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import InMemory, merge
from kmeans_spark.core.kmeans.fit import fit_kmeans
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.model import FitOptions
from kmeans_spark.core.outliers import Outliers


def textbook_step(rows, centers):
    squares = cdist(rows, centers, "sqeuclidean")
    labels = squares.argmin(axis=1)
    means = np.array([rows[labels == j].mean(axis=0) for j in range(len(centers))])
    return squares.min(axis=1).sum(), np.bincount(labels), means


@pytest.mark.parametrize("width, k, spread", [(2, 9, 6), (8, 20, 2), (32, 10, 0.5), (12, 8, 0)])
def test_the_result_is_that_of_all_rows_and_another_step_gains_little(width, k, spread):
    rows = mixture(120_000, width, k, spread)
    (fit,) = fit_kmeans(Scattered(rows), [k], FitOptions())
    cost, sizes, means = textbook_step(rows, fit.model.centers)
    assert fit.cost == pytest.approx(cost, rel=1e-10) == fit.cost_history[-1]
    assert fit.sizes.tolist() == sizes.tolist()
    assert textbook_step(rows, means)[0] > cost * (1 - 1e-3)
    assert np.diff(fit.cost_history).max(initial=0) <= 1e-10 * cost


def test_clear_clusters_take_one_pass_for_a_whole_sweep():
    data = Scattered(mixture(200_000, 6, 5, 8))
    fit_kmeans(data, [2, 3, 4, 5], FitOptions())
    assert data.passes == 1


def test_given_centres_take_the_same_steps_in_any_partitioning():
    rows = mixture(40_000, 3, 6, 2)
    options = FitOptions(initial_centers=rows[:6])
    first, second = (fit_kmeans(Scattered(rows, parts=parts), [6], options)[0] for parts in (1, 23))
    assert first.cost_history == pytest.approx(second.cost_history, rel=1e-10)
    assert first.model.centers == pytest.approx(second.model.centers, rel=1e-8)


def test_several_far_clusters_of_a_few_rows_are_all_found():
    rows = mixture(300_000, 2, 1, 0)
    rows[:3], rows[5:9], rows[10:12] = (1e7, 0), (0, 1e5), (-3e3, 0)
    (fit,) = fit_kmeans(Scattered(rows), [4], FitOptions())
    assert sorted(fit.sizes) == [2, 3, 4, 299_991]


@pytest.mark.parametrize("scattered", [False, True])
def test_a_few_heavy_rows_count_as_their_copies_would(scattered):
    rows, weights = np.random.default_rng(1).random((100_000, 2)), np.ones(100_000)
    weights[:3], rows[:3] = 1e6, [(0.1, 0.1), (0.2, 0.1), (0.1, 0.25)]
    data = Scattered(rows, weights) if scattered else InMemory(Block(rows, weights), METRICS["euclidean"])
    (fit,) = fit_kmeans(data, [6], FitOptions())
    assert cdist(rows[:3], fit.model.centers).min(axis=1).max() < 0.01


def test_an_input_that_changes_between_passes_is_refused():
    class Changing(Scattered):
        def fold(self, function):
            self.blocks = [Block(block.rows * 2) for block in self.blocks]
            return super().fold(function)

    with pytest.raises(InputError, match="changed between two passes"):
        fit_kmeans(Changing(mixture(20_000, 2, 3, 5)), [3], FitOptions())


def test_outliers_estimate_the_cost_of_the_tail_however_rows_are_divided():
    costs = np.random.default_rng(2).lognormal(0, 2, 200_000)
    block = Block(costs[:, None])
    whole = Outliers.of(block, costs)
    halves = merge(*(Outliers.of(block.take(half), costs[half]) for half in np.split(np.arange(200_000), 2)))
    assert whole.costs.tolist() == halves.costs.tolist()
    assert whole.cost_beyond(20) == pytest.approx(costs[costs > 20].sum(), rel=0.2)
