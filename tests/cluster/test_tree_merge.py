"""Past a number of tasks, their results are merged on the executors before they reach the driver."""

import numpy as np
import pytest

from kmeans_spark import KMeans
from kmeans_spark.spark import passes

POINTS = 20 * np.eye(3)[np.arange(600) % 3] + np.random.default_rng(0).normal(size=(600, 3))


@pytest.mark.parametrize("kind", ["DataFrame", "RDD"])
def test_a_fit_through_a_tree_counts_each_row_once(spark, distributed, monkeypatch, pytestconfig, kind):
    if kind == "DataFrame":
        rows = spark.createDataFrame([(point,) for point in POINTS.tolist()], ["features"]).repartition(7)
    elif pytestconfig.getoption("remote"):
        pytest.skip("Spark Connect has no RDDs")
    else:
        rows = spark.sparkContext.parallelize(list(POINTS), 7)
    monkeypatch.setattr(passes, "_DRIVER_RESULTS", 2)
    trees, plan = [], passes._merge_levels
    monkeypatch.setattr(passes, "_merge_levels", lambda *given: trees.append(list(plan(*given))) or trees[-1])
    model = KMeans(initialCenters=POINTS[:3].tolist(), solver="lloyd").fit(rows)
    groups = [POINTS[kind::3] for kind in range(3)]
    assert any(trees) and model.summary.clusterSizes == [200] * 3
    np.testing.assert_allclose(
        sorted(map(list, model.clusterCenters())), sorted(list(g.mean(0)) for g in groups), 1e-5, 1e-5
    )
