from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.metrics import silhouette_score

from kmeans_spark import BisectingKMeans, InputError, KMeans, KMedoids, WardClustering, select_k
from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import InMemory
from kmeans_spark.core.kmeans.fit import fit_kmeans
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.model import FitOptions
from kmeans_spark.core.quality.selection import select


@pytest.mark.parametrize(
    ("name", "k", "largest"),
    [
        ("testSet", 4, 10),
        *((f"s{n}", 15, 25) for n in range(1, 5)),
        ("a1", 20, 30),
        ("a3", 50, 60),
        ("unbalance", 8, 12),
    ],
)
def test_the_true_k_of_labelled_sets(shape, name, k, largest):
    choice = select_k(shape(name)[0], range(2, largest + 1))
    assert (choice.k, choice.structured) == (k, True)
    assert choice.reason.startswith(f"k={k}, because")


def test_five_groups_by_income_and_score(data_dir):
    assert select_k(pd.read_csv(data_dir / "customers/Mall_Customers.csv").iloc[:, 3:]).k == 5


@pytest.mark.parametrize("seed", range(12))
def test_the_true_k_of_generated_groups(seed):
    random, k = np.random.default_rng(seed), 2 + seed % 8
    centers = random.normal(size=(k, [3, 8, 30][seed % 3]))
    centers *= 7 / pdist(centers).min()
    rows = centers[random.choice(k, 1000, p=random.dirichlet([5] * k))]
    choice = select_k(rows + random.normal(size=rows.shape))
    assert (choice.k, choice.structured) == (k, True)


def selected(rows, ks=range(2, 11), **options):
    data = InMemory(Block(rows), METRICS["euclidean"])
    return select(data, ks, partial(fit_kmeans, options=FitOptions()), **options)


def test_close_groups_are_not_taken_for_one():
    found = []
    for seed in range(16):
        random, k = np.random.default_rng(1000 + seed), 3 + seed % 6
        centers = random.normal(size=(k, [2, 4, 8, 16][seed % 4]))
        centers *= 4 / pdist(centers).min()
        rows = centers[random.choice(k, 800, p=random.dirichlet([8] * k))]
        found.append(select_k(rows + random.normal(size=rows.shape)).k == k)
    assert sum(found) >= 15


@pytest.mark.parametrize("name", ["marketing_campaign.csv", "wholesale_customers.csv", "CC GENERAL.csv"])
def test_k_does_not_follow_the_range(data_dir, name):
    table = pd.read_csv(data_dir / "customers" / name, sep=None, engine="python", nrows=2000)
    table = np.log1p(table.iloc[:, 2:].select_dtypes("number").dropna())
    table = table.loc[:, table.nunique() > 2]
    rows = ((table - table.mean()) / table.std()).to_numpy()
    assert len({select_k(rows, range(2, largest + 1)).k for largest in (8, 10, 20)}) == 1


@pytest.mark.parametrize("k", [3, 5])
@pytest.mark.parametrize("noise", ["normal", "uniform"])
def test_groups_are_not_halved_along_a_column_of_noise(k, noise):
    random = np.random.default_rng(0)
    rows = (10 * np.eye(k)).repeat(200, axis=0) + random.normal(size=(200 * k, k))
    rows = np.column_stack([rows, getattr(random, noise)(size=len(rows))])
    assert selected((rows - rows.mean(axis=0)) / rows.std(axis=0), range(2, 13)).k == k


def test_a_range_that_ends_at_the_true_k_finds_it():
    random = np.random.default_rng(0)
    rows = (4 * np.eye(20)[:6]).repeat(1000, axis=0) + random.normal(size=(6000, 20))
    assert [select_k(rows, range(2, largest + 1)).k for largest in (6, 7, 12)] == [6, 6, 6]


def test_a_k_that_is_about_as_good_is_offered():
    """Three pairs of groups, and then rows with no groups."""
    random = np.random.default_rng(0)
    centers = np.array([[x + gap, y] for x, y in [(0, 0), (40, 0), (20, 35)] for gap in (0, 7)])
    choice = selected(centers.repeat(100, axis=0) + random.normal(size=(600, 2)))
    assert (choice.k, [choice.ks[i] for i in choice.alternatives]) == (6, [3])
    assert "k=3" in choice.reason

    choice = selected(random.normal(size=(600, 2)))
    first, second = (choice.ks[i] for i in choice.alternatives)
    assert f"k={first} or {second} would do about as well" in choice.reason


def test_even_sizes_pass_over_a_cluster_of_stray_rows():
    random = np.random.default_rng(0)
    rows = np.vstack([4 * np.eye(3).repeat(400, axis=0), np.full((4, 3), 14)]) + random.normal(size=(1204, 3))
    assert selected(rows).k == 4
    even = selected(rows, even_sizes=True)
    assert even.k == 3
    assert "k=4 was passed over" in even.reason


@pytest.mark.parametrize("size", [(100, 2), (2000, 2), (400, 20)])
@pytest.mark.parametrize("kind", ["uniform", "normal", "correlated", "directions"])
def test_data_with_no_structure_is_called_that(kind, size):
    random = np.random.default_rng(0)
    rows = random.random(size) if kind == "uniform" else random.normal(size=size)
    if kind == "correlated":
        rows = rows @ random.normal(size=(size[1], size[1]))
    choice = select_k(
        rows, estimator=KMeans(distanceMeasure="cosine" if kind == "directions" else "euclidean")
    )
    assert not choice.structured
    assert "no clear cluster structure" in choice.reason


def test_topics_whose_silhouette_only_creeps_up():
    """Five topics of eight stories each, in much noise."""
    random = np.random.default_rng(0)
    stories = random.normal(size=(5, 60)).repeat(8, axis=0) * 0.7 + random.normal(size=(40, 60))
    choice = select_k(stories.repeat(10, axis=0) + random.normal(size=(400, 60)) * 1.7, range(2, 31))
    assert choice.table["silhouette_squared"].idxmax() > 20
    assert choice.k == 5


def test_groups_of_directions_are_structure():
    random = np.random.default_rng(0)
    angles = random.integers(0, 5, 500) * 2 * np.pi / 5 + random.normal(0, 0.2, 500)
    rows = np.column_stack([np.cos(angles), np.sin(angles)]) * random.lognormal(size=(500, 1))
    choice = select_k(rows, estimator=KMeans(distanceMeasure="cosine"))
    assert (choice.k, choice.structured) == (5, True)


def test_the_table_describes_each_model(way, blobs):
    choice = select_k(way.data(blobs[0]), range(1, 6))
    assert (choice.k, choice.model.getK(), choice.table["k"].tolist()) == (3, 3, [1, 2, 3, 4, 5])
    assert np.isnan(choice.table["silhouette"][0])
    for row in choice.table[1:].itertuples():
        labels = choice.models[row.k].predict(way.pad(blobs[0]))
        assert row.silhouette == pytest.approx(silhouette_score(blobs[0], labels))
        assert row.wssse == pytest.approx(((blobs[0] - way.centers(choice.models[row.k])[labels]) ** 2).sum())


def test_wssse_never_rises_with_k():
    rows = np.random.default_rng(0).lognormal(size=(300, 2))
    assert select_k(rows, range(2, 30)).table["wssse"].is_monotonic_decreasing


def test_all_ks_share_their_passes(spark):
    frame = spark.range(300_000).selectExpr("randn(1) + 9 * (id % 2) x", "randn(2) + 9 * (id % 3) y")
    choice = select_k(frame, range(2, 13), KMeans(featuresCols=["x", "y"]))
    assert choice.k == 6
    assert choice.model.summary.numPasses <= 6
    assert (choice.table["silhouette_error"] > 0).all()


def test_a_cluster_that_the_sample_misses_is_counted():
    rows = np.random.default_rng(0).normal(size=(400_000, 2))
    rows[::2] += 12
    rows[0] = 1e5
    choice = select_k(rows, range(2, 6))
    assert sorted(choice.model.summary.clusterSizes) in ([1, 399_999], [1, 199_999, 200_000])
    assert choice.reason.startswith(f"k={choice.k},")


@pytest.mark.parametrize(
    "estimator",
    [BisectingKMeans(), WardClustering(), KMedoids(), KMeans(distanceMeasure="manhattan")],
    ids=["bisecting", "ward", "medoids", "medians"],
)
def test_any_algorithm_can_be_swept(blobs, estimator):
    choice = select_k(blobs[0], range(2, 7), estimator)
    assert (choice.k, sorted(choice.model.summary.clusterSizes)) == (3, [80, 100, 120])


def test_fewer_distinct_rows_than_the_largest_k():
    with pytest.warns(UserWarning, match="distinct"):
        assert select_k(np.repeat([[0.0], [5], [11]], 20, axis=0)).k == 3


@pytest.mark.parametrize("ks", [[], [0, 2], [2.5], [1]])
def test_bad_ks(blobs, ks):
    with pytest.raises(InputError, match=r"\bks? "):
        select_k(blobs[0], ks)
