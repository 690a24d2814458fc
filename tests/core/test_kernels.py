"""The compiled parts of a fit, against SciPy and brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from kmeans_spark.core.block import Block
from kmeans_spark.core.frontier import Frontier
from kmeans_spark.core.kmeans.hartigan import hartigan_means
from kmeans_spark.core.metrics import METRICS

EUCLIDEAN = METRICS["euclidean"]


@given(st.integers(1, 600), st.integers(1, 70), st.integers(1, 19), st.sampled_from([np.float32, np.float64]))
def test_nearest_centres_at_any_size_of_tile(count, width, k, dtype):
    random = np.random.default_rng(count)
    rows, centers = random.normal(size=(count, width)).astype(dtype), random.normal(size=(k, width))
    labels, costs = EUCLIDEAN.nearest(rows, centers)
    squares = cdist(rows, centers, "sqeuclidean")
    assert labels.tolist() == squares.argmin(axis=1).tolist()
    assert costs == pytest.approx(squares.min(axis=1), rel=1e-12)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix])
def test_hartigans_method_finds_wide_groups_where_lloyds_steps_stall(storage):
    random = np.random.default_rng(0)
    groups = np.arange(400) % 4
    rows = random.normal(size=(400, 2000)) + 0.15 * random.normal(size=(4, 2000))[groups]
    block, mixed = Block(storage(rows)), random.permutation(groups)
    start = np.array([rows[mixed == j].mean(axis=0) for j in range(4)])
    assert adjusted_rand_score(groups, KMeans(4, init=start).fit_predict(rows)) < 0.1
    labels = cdist(rows, hartigan_means(block, mixed, start)).argmin(axis=1)
    assert adjusted_rand_score(groups, labels) == 1


@pytest.mark.parametrize("parts", [1, 9])
def test_a_frontier_keeps_the_nearest_rows_that_fit_however_they_are_divided(parts):
    safe_moves = np.linspace(1, 0, 9000, dtype=np.float32)
    frontier, *others = (
        Frontier.of(Block(part[:, None]), part, 0.9, 1000) for part in np.array_split(safe_moves, parts)
    )
    for other in others:
        frontier = frontier.merge(other)
    assert frontier.radius == 0.109375  # the last quarter octave under 1000 / 9000
    assert frontier.block.rows[:, 0].tolist() == safe_moves[safe_moves < frontier.radius].tolist()


@pytest.mark.parametrize("measure", ["euclidean", "manhattan"])
def test_the_first_centre_wins_a_tie_in_whatever_order_its_terms_are_summed(measure):
    random = np.random.default_rng(0)
    for _ in range(20):
        center = random.random(37)
        centers = np.array([random.permutation(center) for _ in range(6)])
        assert METRICS[measure].nearest(np.zeros((1, 37)), centers).labels.tolist() == [0]


@pytest.mark.parametrize("width", [3, 64, 3000])
@pytest.mark.parametrize("distance", [1e-3, 1, 1e3])
def test_rows_all_but_midway_between_two_centres(width, distance):
    """Float32 cannot rank these, so its error bound must send each to float64."""
    random = np.random.default_rng(width)
    centers = random.random((5, width))
    centers[:2] += 100 + 100 * distance  # far from the origin of the scores
    axis, rows = centers[1] - centers[0], random.normal(size=(500, width)) * distance
    along = np.geomspace(1e-6, 1e-3, 500) * random.choice([-1, 1], 500) * distance
    rows += centers[:2].mean(axis=0) + np.outer(along - rows @ axis / (axis @ axis), axis)
    assert EUCLIDEAN.nearest(rows, centers).labels.tolist() == (along > 0).astype(int).tolist()
