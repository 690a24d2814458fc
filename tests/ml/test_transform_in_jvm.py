"""`transform` without Python workers, against brute force in exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.ml.linalg import Vectors, VectorUDT
from pyspark.sql.types import StructType

from kmeans_spark import BisectingKMeans, KMeans, KMedoids

NAN, INF = float("nan"), float("inf")
FORMS = ["dense", "sparse", "array", "floats", "columns"]


def frame_of(spark, rows, form):
    if form == "columns":
        return spark.createDataFrame([row or (None, None) for row in rows], "x double, `y.z` double")
    if form in ("array", "floats"):
        kind = "double" if form == "array" else "float"
        return spark.createDataFrame([(row,) for row in rows], f"features array<{kind}>")

    def vector(row):
        stored = {i: value for i, value in enumerate(row) if value != 0}
        return Vectors.dense(row) if form == "dense" else Vectors.sparse(len(row), stored)

    schema = StructType().add("features", VectorUDT())
    return spark.createDataFrame([(row and vector(row),) for row in rows], schema)


def labels(spark, model, rows, form="dense", in_jvm=True):
    frame = frame_of(spark, rows, form)
    result = model.transform(frame, {model.featuresCols: ["x", "y.z"]} if form == "columns" else {})
    assert result.columns == [*frame.columns, "prediction"]
    assert ("Python" not in result._jdf.queryExecution().executedPlan().toString()) == in_jvm
    return [row.prediction for row in result.collect()]


def model_at(centers, **params):
    return KMeans(initialCenters=centers, maxIter=0, **params).fit(np.array(centers, float))


def first_nearest(rows, centers):
    def cost(row, center):
        return sum((Fraction(a) - Fraction(b)) ** 2 for a, b in zip(row, center, strict=True))

    return [int(np.argmin([cost(row, center) for center in centers])) for row in rows]


@pytest.mark.parametrize("form", FORMS)
def test_rows_on_a_grid_take_the_first_nearest_centre(spark, form):
    centers = [[4.0, 2.0], [0.0, 0.0], [2.0, 4.0], [4.0, -2.0], [-2.0, 2.0]]
    rows = [[float(x), float(y)] for x in range(-4, 7) for y in range(-4, 7)]
    assert labels(spark, model_at(centers), rows, form) == first_nearest(rows, centers)


@pytest.mark.parametrize(
    ("places", "in_jvm"),
    [([1e4, 1e4 + 1, 1e4 + 2], True), ([0, 1, 1e9, 1e9 + 1], False), ([0, 1e-160, 2e-160], False)],
)
def test_centres_that_a_product_cannot_tell_apart_go_to_python(spark, places, in_jvm):
    step, centers = places[1] - places[0], [[float(place), 0.0] for place in places]
    rows = [[place + share * step, 0.0] for place in places for share in (-0.499, 0.499, 0.501)]
    assert labels(spark, model_at(centers), rows, in_jvm=in_jvm) == first_nearest(rows, centers)


@pytest.mark.parametrize("estimator", [KMeans, BisectingKMeans, KMedoids])
@pytest.mark.parametrize("measure", ["euclidean", "cosine"])
def test_the_labels_are_those_of_the_fit(spark, estimator, measure):
    rows = np.random.default_rng(0).normal(size=(400, 5)) * [1, 2, 3, 4, 5] + 1
    model = estimator(k=9, distanceMeasure=measure, handleInvalid="keep").fit(rows)
    *found, invalid = labels(spark, model, [*rows.tolist(), [NAN] * 5])
    assert found == model.predict(rows).tolist() and invalid is None
    assert np.bincount(found).tolist() == model.summary.clusterSizes


@pytest.mark.parametrize("form", FORMS)
def test_invalid_rows_are_kept_as_nulls(spark, form):
    invalid = [None, [NAN, 1.0], [1.0, INF], [-INF, 0.0], [INF, -INF], [0.0, 0.0]]
    invalid += [[1.0, None]] * (form not in ("dense", "sparse"))
    invalid += [[1e200, 0.0], [0.0, -1e200], [1e200, -1e200]] * (form != "floats")
    model = model_at([[1, 0], [0, 1]], distanceMeasure="cosine", handleInvalid="keep")
    assert labels(spark, model, [[0.0, 2.0], [-1.0, -3.0], *invalid], form) == [1, 0, *[None] * len(invalid)]


@pytest.mark.parametrize(
    ("row", "form", "message"),
    [
        ([1.0, 2.0, 3.0], "sparse", "'features' holds a vector of length 3; expected length 2."),
        ([0.0, 0.0], "dense", "'features' holds a zero vector"),
        ([1e200, 0.0], "dense", r"'features' holds .* a value beyond 1e\+140"),
        ([1.0, None], "array", "'features' holds a null, NaN or infinity.*handleInvalid"),
        (None, "dense", "'features' holds a null"),
        ([1.0, None], "columns", "'y.z' holds a null"),
    ],
)
def test_an_invalid_row_is_an_error_that_names_its_cause(spark, row, form, message):
    with pytest.raises((PySparkException, Py4JJavaError), match=message):
        labels(spark, model_at([[1, 0], [0, 1]], distanceMeasure="cosine"), [[1.0, 1.0], row], form)
