"""From LARGE_K clusters on, against faiss, brute force and planted groups."""

import tracemalloc

import faiss
import numpy as np
import pytest
from scattered import Scattered, mixture
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from benchmarks.embeddings import embedding_like
from kmeans_spark import InputError
from kmeans_spark.core.algorithms import ALGORITHMS
from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import InMemory
from kmeans_spark.core.kernels.candidates import near_centers
from kmeans_spark.core.kmeans.fit import fit_kmeans
from kmeans_spark.core.kmeans.large_k import LARGE_K as K
from kmeans_spark.core.kmeans.merging import cheapest_merges
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.model import FitOptions


def here(rows, weights=None, measure="euclidean"):
    return InMemory(Block(METRICS[measure].prepare(rows), weights), METRICS[measure])


def fit(data, k=K, **options):
    return fit_kmeans(data, [k], FitOptions(**options))[0]


@pytest.fixture(params=["in memory", "distributed"])
def opened(request, monkeypatch):
    """A distributed input's sample holds only a few rows a cluster."""
    monkeypatch.setattr("kmeans_spark.core.dataset.MAX_SAMPLE_VALUES", 30_000)
    return here if request.param == "in memory" else Scattered


@pytest.mark.parametrize(
    "measure, distance", [("euclidean", "sqeuclidean"), ("cosine", "cosine"), ("manhattan", "cityblock")]
)
def test_sizes_and_cost_are_exactly_those_of_the_centres(opened, measure, distance):
    rows, weights = mixture(4000, 12, 900, 1), np.random.default_rng(0).integers(0, 4, 4000).astype(float)
    found = fit(opened(rows, weights, measure=measure))
    costs = cdist(rows, found.model.centers, distance)
    assert found.sizes.tolist() == np.bincount(costs.argmin(axis=1), minlength=K).tolist()
    assert found.cost == pytest.approx(weights @ costs.min(axis=1), rel=1e-10) == found.cost_history[-1]


def test_the_cost_is_under_that_of_faiss_in_few_passes(opened, monkeypatch):
    monkeypatch.setattr("kmeans_spark.core.dataset.MAX_SAMPLE_VALUES", 4 * K * 64)  # k=10,000 at 384 columns
    rows = embedding_like(20_000, 64, 700)
    peer, data = faiss.Kmeans(64, K), opened(rows)
    peer.train(rows)
    assert fit(data).cost < cdist(rows, peer.centroids, "sqeuclidean").min(axis=1).sum()
    assert data.passes <= 8


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_planted_groups_each_get_a_centre(storage, scale):
    random, groups = np.random.default_rng(0), np.arange(5000) % K
    rows = storage((random.normal(size=(K, 24))[groups] + random.normal(0, 0.05, (5000, 24))) * scale)
    found = fit(here(rows.astype(np.float32) if storage is np.asarray else rows))
    assert found.sizes.tolist() == [10] * K


def test_far_rows_that_the_sample_missed_get_centres(opened):
    rows = mixture(60_000, 2, 1, 0)
    rows[:2] = (1e9, 0), (0, 1e4)
    found = fit(opened(rows))
    assert found.model.k == K
    assert cdist(rows[:2], found.model.centers).min(axis=1).max() < 1e-3


@pytest.mark.parametrize("measure", ["euclidean", "cosine"])
def test_one_common_row_hides_no_rare_ones(opened, measure):
    rows = np.full((40_000, 3), 0.1)
    rows[::50] = mixture(800, 3, 1, 0)
    assert fit(opened(rows, measure=measure)).model.k == K
    with pytest.warns(UserWarning, match="Found 801 clusters, not 900"):
        assert fit(opened(rows, measure=measure), 900).cost < 1e-20


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize("k", [60, K])
def test_a_k_above_the_samples_row_limit_gives_k_clusters(opened, name, k, monkeypatch):
    monkeypatch.setattr("kmeans_spark.core.dataset.MAX_SAMPLE_VALUES", 200)
    monkeypatch.setattr("kmeans_spark.core.dataset.SAMPLE_VALUES", 200)
    monkeypatch.setattr("kmeans_spark.core.medoids.search._ROUND_WORK", 1_000_000)
    data = opened(mixture(1500, 8, 10, 1), measure=ALGORITHMS[name].metric or "euclidean")
    assert ALGORITHMS[name].fit(data, [k], FitOptions())[0].model.k == k


def test_no_table_of_all_pairs_of_centres_is_held():
    data, k = here(mixture(16_000, 2, 1, 0)), 8000
    fit(here(mixture(1000, 2, 1, 0)))  # compiling takes memory too
    tracemalloc.start()
    fit(data, k)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < k * k / 2


def test_with_a_tolerance_of_zero_centres_are_means(opened):
    rows = mixture(3000, 4, 1, 0)
    centers = fit(opened(rows), tol=0).model.centers
    labels = cdist(rows, centers).argmin(axis=1)
    assert centers == pytest.approx(np.array([rows[labels == j].mean(axis=0) for j in range(K)]))


def test_an_input_that_changes_between_passes_is_refused():
    class Changing(Scattered):
        def fold(self, function):
            self.blocks = [Block(block.rows * 1.2) for block in self.blocks]
            return super().fold(function)

    with pytest.raises(InputError, match="changed between two passes"):
        fit(Changing(np.random.default_rng(0).random((20_000, 8))))


def test_near_centres_are_the_nearest_while_each_has_a_bucket():
    rows, centers = mixture(700, 20, 1, 0), mixture(50, 20, 1, 0, seed=1)
    assert near_centers(Block(rows), centers, 5).tolist() == cdist(rows, centers).argsort()[:, :5].tolist()


def test_merges_of_all_pairs_are_wards():
    points = mixture(60, 3, 1, 0)
    places = cheapest_merges(points.copy(), np.ones(60), *np.triu_indices(60, 1), 30)
    assert adjusted_rand_score(places, fcluster(linkage(points, "ward"), 30, "maxclust")) == 1


@pytest.mark.parametrize("count", [2000, 20_000])
@pytest.mark.parametrize("width", [1, 4])
def test_long_tails_cost_no_more_than_by_scikit_learn(count, width):
    rows = np.random.default_rng(0).lognormal(0, 2, (count, width))
    assert fit(here(rows)).cost < KMeans(K, random_state=0).fit(rows).inertia_
