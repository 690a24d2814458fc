import numpy as np
import pandas as pd
import pytest
from pyspark.ml import evaluation
from pyspark.ml.linalg import Vectors
from scipy import sparse
from sklearn import metrics

from kmeans_spark import ClusteringEvaluator, InputError, KMeans, evaluate
from kmeans_spark.spark.frames import FrameSource

KNOWN = [
    ({"distanceMeasure": "euclidean"}, 0.6558213),
    ({}, 0.8417800),
    ({"distanceMeasure": "manhattan"}, 0.6284186),
    ({"distanceMeasure": "cosine"}, 0.8894851),
    ({"metricName": "wssse"}, 149.954305),
    ({"metricName": "calinskiHarabasz"}, 222.262275),
    ({"metricName": "daviesBouldin"}, 0.4253025),
]


def table(rows, clusters, **more):
    rows = np.array(rows, float).reshape(len(clusters), -1)
    return pd.DataFrame({"features": rows.tolist(), "prediction": clusters, **more})


@pytest.fixture
def folds(monkeypatch):
    """Treats small frames as large ones, and lists the passes that send their rows to Python."""
    monkeypatch.setattr("kmeans_spark.spark.distributed.COLLECT_ROWS", 0)
    monkeypatch.setattr("kmeans_spark.ml.cluster_sums._LEAST_ROWS", 0)
    calls, fold = [], FrameSource.fold
    monkeypatch.setattr(FrameSource, "fold", lambda *args: calls.append(args) or fold(*args))
    return calls


def test_known_values(way, shape):
    rows = shape("testSet")[0]
    model = way.fit(rows, initialCenters=[(2.6, 3.1), (-3.4, -2.9), (2.8, -2.7), (-2.5, 2.8)])
    predictions = model.summary.predictions
    for params, value in KNOWN:
        assert ClusteringEvaluator(**params).evaluate(predictions) == pytest.approx(value, abs=1e-6), params


@pytest.mark.parametrize(
    ("measure", "weight"),
    [
        ("squaredEuclidean", "weight"),
        pytest.param("squaredEuclidean", None, marks=pytest.mark.long),
        pytest.param("cosine", "weight", marks=pytest.mark.long),
        ("cosine", None),
    ],
)
def test_the_silhouette_equals_mllibs(spark, folds, blobs, measure, weight):
    rows, clusters = blobs[0], blobs[1] * 5.0 - 3
    clusters[::7], clusters[0] = 2, 40  # some in the wrong cluster, and one alone
    weights = np.random.default_rng(0).random(len(rows))
    records = zip(map(Vectors.dense, rows), clusters.tolist(), weights.tolist(), strict=True)
    frame = spark.createDataFrame(records, ["features", "prediction", "weight"]).localCheckpoint()
    params = {"distanceMeasure": measure} | ({"weightCol": weight} if weight else {})
    expected = evaluation.ClusteringEvaluator(**params).evaluate(frame)
    assert ClusteringEvaluator(**params).evaluate(frame) == pytest.approx(expected, abs=1e-10)
    assert len(folds) == (2 if measure == "cosine" else 1)


@pytest.mark.parametrize("kind", ["shifted", "partly sparse"])
def test_rows_that_sql_cannot_sum_well_take_a_second_pass(spark, folds, blobs, kind):
    rows, clusters = blobs[0].copy(), blobs[1]
    vectors = [Vectors.dense(row + 1e8 * (kind == "shifted")) for row in rows]
    if kind == "partly sparse":
        vectors[-1], rows[-1] = Vectors.sparse(2, {1: 15.0}), [0, 15]
    frame = spark.createDataFrame(zip(vectors, clusters.tolist(), strict=True), ["features", "prediction"])
    expected = metrics.silhouette_score(rows, clusters, metric="sqeuclidean")
    assert ClusteringEvaluator().evaluate(frame) == pytest.approx(expected, abs=1e-8)
    assert len(folds) == 2


@pytest.mark.parametrize("on_spark", [False, True])
def test_evaluate_equals_scikit_learn_in_two_passes(request, folds, blobs, on_spark):
    rows, clusters = blobs[0], blobs[1].astype(float)
    classes = np.where(rows[:, 0] > 2.5, "east", "西").astype(object)
    clusters[:10], classes[-10:] = np.nan, None
    given = table(rows, clusters, kind=classes)
    found = evaluate(
        request.getfixturevalue("spark").createDataFrame(given) if on_spark else given, labelCol="kind"
    )
    rows, clusters, both = rows[10:], clusters[10:], (classes[10:-10], clusters[10:-10])
    expected = {
        "wssse": sum(np.sum((rows[clusters == c] - rows[clusters == c].mean(axis=0)) ** 2) for c in range(3)),
        "silhouette": metrics.silhouette_score(rows, clusters),
        "silhouette_error": 0,
        "silhouette_squared": metrics.silhouette_score(rows, clusters, metric="sqeuclidean"),
        "calinski_harabasz": metrics.calinski_harabasz_score(rows, clusters),
        "davies_bouldin": metrics.davies_bouldin_score(rows, clusters),
        "nmi": metrics.normalized_mutual_info_score(*both),
        "ari": metrics.adjusted_rand_score(*both),
        "purity": metrics.cluster.contingency_matrix(*both).max(axis=0).sum() / 280,
    }
    assert {name: getattr(found, name) for name in expected} == pytest.approx(expected, rel=1e-8)
    assert found.clusters[["cluster", "size"]].to_numpy().tolist() == [[0, 110], [1, 100], [2, 80]]
    assert len(folds) == 2 * on_spark


@pytest.mark.parametrize("layout", [np.asarray, pd.DataFrame, sparse.csr_matrix])
def test_columns_that_were_not_clustered_are_not_scored(blobs, layout):
    rows = np.pad(blobs[0], [(0, 0), (0, 8)])
    predictions = KMeans(k=3, distanceCol="distance").fit(layout(rows)).summary.predictions
    found = evaluate(predictions.assign(id=range(300)))
    assert found.silhouette == pytest.approx(metrics.silhouette_score(*blobs))


def test_a_row_that_is_alone_scores_zero():
    found = evaluate(table([0, 0.1, 1], [0, 0, 1]))
    assert found.silhouette == pytest.approx((0.9 + 8 / 9 + 0) / 3)


@pytest.mark.parametrize("measure", ["squaredEuclidean", "cosine", "euclidean", "manhattan"])
def test_equal_rows_in_two_clusters_and_one_cluster(measure):
    evaluator = ClusteringEvaluator(distanceMeasure=measure)
    assert evaluator.evaluate(table([[0.1, 0.3]] * 6, [0, 0, 0, 1, 1, 1])) == 0
    with pytest.raises(InputError, match="at least two clusters"):
        evaluator.evaluate(table([1, 2, 3], [4, 4, 4]))


def test_bad_predictions_are_named():
    with pytest.raises(InputError, match="no column 'cluster'"):
        evaluate(table([1, 2], [0, 1]), predictionCol="cluster")
    with pytest.raises(InputError, match="'prediction' must hold cluster numbers"):
        evaluate(table([1, 2], ["a", "b"]))
    with pytest.raises(InputError, match="'features' holds a null, NaN"):
        evaluate(table([1, np.nan], [0, 1]))


def test_tuning_knows_which_way_is_better():
    names = ["silhouette", "calinskiHarabasz", "wssse", "daviesBouldin"]
    assert [ClusteringEvaluator(metricName=name).isLargerBetter() for name in names] == [1, 1, 0, 0]


@pytest.mark.long
def test_the_silhouette_is_exact_to_20000_rows_and_honest_beyond():
    random = np.random.default_rng(0)
    rows = random.lognormal(size=(40_000, 3))
    clusters = KMeans(k=6).fit(rows).predict(rows)
    given = pd.DataFrame(rows).assign(prediction=clusters)
    exact = evaluate(given[:20_000])
    assert exact.silhouette_error == 0
    assert exact.silhouette == pytest.approx(metrics.silhouette_score(rows[:20_000], clusters[:20_000]))
    truth = metrics.silhouette_score(rows, clusters)
    misses = np.array(
        [(e.silhouette - truth) / e.silhouette_error for e in (evaluate(given, seed=s) for s in range(20))]
    )
    assert 0.5 < np.sqrt(np.mean(misses**2)) < 1.5
