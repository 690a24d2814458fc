"""A program written for MLlib runs after its import lines change."""

import doctest
import inspect
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from chispa import assert_df_equality
from pyspark.ml import Pipeline, PipelineModel, clustering, evaluation
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder
from sklearn.metrics import adjusted_rand_score

import kmeans_spark
from kmeans_spark import ClusteringEvaluator, InputError, KMeans, KMeansModel


@pytest.fixture(scope="module")
def points(spark, blobs):
    table = pd.DataFrame(blobs[0], columns=["x", "y"]).assign(group=blobs[1])
    return spark.createDataFrame(table).coalesce(2).localCheckpoint()


@pytest.fixture(scope="module")
def assembler(spark):
    return VectorAssembler(inputCols=["x", "y"], outputCol="features")


def public(kind):
    return {name for name in dir(kind) if not name.startswith("_")}


@pytest.mark.parametrize(
    "theirs",
    [
        clustering.KMeans,
        clustering.KMeansModel,
        clustering.BisectingKMeans,
        clustering.BisectingKMeansModel,
        evaluation.ClusteringEvaluator,
    ],
)
def test_every_public_name_of_mllib_is_here(theirs):
    assert public(theirs) - public(getattr(kmeans_spark, theirs.__name__)) == set()


def test_the_summary_has_mllibs_fields(points, assembler):
    summary = KMeans(k=3, predictionCol="c").fit(assembler.transform(points)).summary
    assert public(clustering.KMeansSummary) <= public(summary)
    assert (summary.featuresCol, summary.predictionCol, summary.cluster.columns) == ("features", "c", ["c"])
    assert summary.predictions.columns == ["x", "y", "group", "features", "c"]
    assert summary.clusterSizes == np.bincount(summary.cluster.toPandas()["c"]).tolist()


def test_mllibs_constructor_arguments_are_accepted(blobs):
    signature = inspect.signature(clustering.KMeans.__init__).parameters.values()
    arguments = {each.name: each.default for each in signature if each.name != "self"}
    assert KMeans(**arguments).fit(blobs[0]).summary.k == 2


def test_accessors_param_maps_and_copies(blobs):
    estimator = KMeans().setK(3).setSeed(7).setSolver("block")
    assert (estimator.getK(), estimator.getSeed(), estimator.getMaxIter()) == (3, 7, 300)
    assert "k: the number of clusters (default: 2, current: 3)" in estimator.explainParams()
    models = estimator.fit(blobs[0], [{estimator.k: 2}, {estimator.k: 4}])
    assert [(model.getK(), model.summary.k, model.getSeed()) for model in models] == [(2, 2, 7), (4, 4, 7)]
    assert estimator.getK() == 3
    renamed = models[0].copy({estimator.predictionCol: "c"})
    assert (renamed.getPredictionCol(), models[0].getPredictionCol()) == ("c", "prediction")
    assert KMeans(initialCenters=[Vectors.dense(0, 1), Vectors.sparse(2, {0: 1}), [2, 2]]).getK() == 3


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"distanceMeasure": "chebyshev"}, "distanceMeasure must be one of euclidean, cosine, manhattan"),
        ({"tol": float("nan")}, "tol must be at least 0"),
        ({"k": 3, "initialCenters": [[0, 0], [1, 1]]}, "has 2 rows, but k is 3"),
        ({"initialCenters": [[0, 0], [1]]}, "rows of one length"),
        ({"initialCenters": [[0, 0], [1, np.nan]]}, "NaN"),
        ({"weightCol": "weight"}, "weight"),
    ],
)
def test_a_bad_parameter_is_named(blobs, params, message):
    with pytest.raises(InputError, match=message):
        KMeans(**params).fit(blobs[0])


def test_a_mistyped_column_is_named(points):
    with pytest.raises(InputError, match="'featurs'"):
        KMeans(featuresCol="featurs").fit(points)


def test_predict_takes_one_vector_or_a_table():
    model = KMeans(initialCenters=[[0, 0], [9, 9]]).fit([[0, 0], [9, 9]])
    singles = [
        Vectors.dense(8, 8),
        Vectors.sparse(2, {0: 19}),
        [8, 8],
        (8, 8),
        np.array([8, 8]),
        pd.Series([8, 8]),
    ]
    assert [(type(label), label) for label in map(model.predict, singles)] == [(int, 1)] * 6
    assert model.predict([[8, 8], [1, 1]]).tolist() == [1, 0]
    assert model.predict(np.empty((0, 2))).tolist() == []
    with pytest.raises(InputError, match="length 3; expected length 2"):
        model.predict([1, 2, 3])
    with pytest.raises(InputError, match="NaN"):
        model.predict([1, np.nan])
    model.setHandleInvalid("keep")
    assert model.predict([1, np.nan]) is None
    assert model.predict([[1, np.nan], [8, 8]]).tolist() == [-1, 1]


def test_a_model_from_pandas_finds_its_columns_by_name(blobs):
    table = pd.DataFrame(blobs[0], columns=["x", "y"], index=np.arange(300)[::-1])
    model = KMeans(k=3).fit(table)
    result = model.transform(table[["y", "x"]].assign(note="text"))
    assert result.columns.tolist() == ["y", "x", "note", "prediction"]
    np.testing.assert_array_equal(result["prediction"], model.predict(blobs[0]))
    assert model.setFeaturesCol("v").predict(pd.DataFrame({"v": [[14, 3]]})) == model.predict([14, 3])


def test_a_model_can_be_sent_to_another_process(points):
    model = KMeans(k=3, featuresCols=["x", "y"]).fit(points)
    arrived = pickle.loads(pickle.dumps(model))
    assert (arrived.getK(), arrived.predict([14, 3])) == (3, model.predict([14, 3]))


def test_arrays_start_no_jvm(tmp_path):
    program = """
import numpy, psutil, sys
from kmeans_spark import KMeans, KMeansModel, evaluate
rows = numpy.array([[0.0], [1], [10], [11]])
KMeans().fit(rows).save(sys.argv[1])
print(evaluate(KMeansModel.load(sys.argv[1]).transform(rows)).wssse, psutil.Process().children())
"""
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True) == "1.0 []\n"


def test_transform_is_lazy_and_leaves_other_columns_alone(spark, points, assembler):
    model = KMeans(k=3, distanceCol="distance").fit(assembler.transform(points))
    others = ["cast(x as decimal(9, 3)) `a.b`", "map('g', array(group)) m", "timestamp'2020-01-01 01:00' t"]
    frame = assembler.transform(points.selectExpr("*", *others)).withMetadata("x", {"unit": "m"})
    tracker = spark.sparkContext.statusTracker()
    jobs = tracker.getJobIdsForGroup()
    result = model.transform(frame)
    assert tracker.getJobIdsForGroup() == jobs
    assert result.schema.fields[:-2] == frame.schema.fields
    assert result.dtypes[-2:] == [("prediction", "int"), ("distance", "double")]
    assert result.schema["prediction"].metadata == {"ml_attr": {"type": "nominal", "num_vals": 3}}
    assert_df_equality(result.drop("prediction", "distance"), frame)


def test_transform_works_on_a_stream(spark, points, blobs, tmp_path):
    model = KMeans(k=3, featuresCols=["x", "y"]).fit(points)
    points.write.parquet(str(tmp_path / "in"))
    stream = model.transform(spark.readStream.schema(points.schema).parquet(str(tmp_path / "in")))
    query = stream.writeStream.trigger(availableNow=True).start(
        str(tmp_path / "out"), "parquet", checkpointLocation=str(tmp_path / "state")
    )
    query.awaitTermination()
    table = pd.read_parquet(tmp_path / "out")
    assert (len(table), adjusted_rand_score(table["group"], table["prediction"])) == (300, 1)


def test_a_pipeline_fits_saves_and_loads(points, assembler, tmp_path):
    Pipeline(stages=[assembler, KMeans(k=3, predictionCol="c")]).save(str(tmp_path / "recipe"))
    fitted = Pipeline.load(str(tmp_path / "recipe")).fit(points)
    fitted.write().overwrite().save(str(tmp_path / "recipe"))
    loaded = PipelineModel.load(str(tmp_path / "recipe"))
    assert isinstance(loaded.stages[-1], KMeansModel)
    table = loaded.transform(points).select("group", "c").toPandas()
    assert adjusted_rand_score(table["group"], table["c"]) == 1


@pytest.mark.long
def test_cross_validation_picks_k_and_is_saved(points, tmp_path):
    estimator = KMeans(featuresCols=["x", "y"])
    validator = CrossValidator(
        estimator=estimator,
        estimatorParamMaps=ParamGridBuilder().addGrid(estimator.k, [2, 3]).build(),
        evaluator=ClusteringEvaluator(featuresCols=["x", "y"]),
        numFolds=2,
        parallelism=2,
        seed=1,
    )
    validator.fit(points).save(str(tmp_path / "tuned"))
    loaded = CrossValidatorModel.load(str(tmp_path / "tuned"))
    assert len(loaded.bestModel.clusterCenters()) == 3
    assert [list(each.values()) for each in loaded.getEstimatorParamMaps()] == [[2], [3]]


def test_rdds_of_vectors_arrays_and_lists(spark):
    rows = [Vectors.dense(0, 0), Vectors.sparse(2, {1: 1}), np.array([10, 10]), [10, 11]]
    model = KMeans(initialCenters=[[0, 0], [9, 9]]).fit(spark.sparkContext.parallelize(rows, 2))
    assert np.array(model.clusterCenters()).tolist() == [[0, 0.5], [10, 10.5]]
    assert [row.prediction for row in model.summary.cluster.collect()] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "name", ["KMeans", "BisectingKMeans", "KMedoids", "WardClustering", "ClusteringEvaluator"]
)
def test_the_signature_the_docstring_and_the_accessors_name_every_parameter(name):
    kind = getattr(kmeans_spark, name)
    stage = kind()
    defaults = {
        each.name: stage.getOrDefault(each) if stage.hasDefault(each) else None for each in stage.params
    }
    assert {each.name: each.default for each in inspect.signature(kind).parameters.values()} == defaults
    assert not any(map(stage.isSet, stage.params))
    for parameter in defaults:
        assert re.search(
            rf"^    (\w+, )*{parameter}\b", inspect.cleandoc(kind.__doc__).replace("\n", "\n    "), re.M
        )
        for verb in ("get", "set"):
            accessor = getattr(kind, verb + parameter[0].upper() + parameter[1:])
            assert f"def {accessor.__name__}(" in inspect.getsource(accessor)
    results = doctest.testmod(sys.modules[kind.__module__])
    assert results.attempted and not results.failed


def test_summaries_have_mllibs_class_names(blobs):
    assert type(KMeans().fit(blobs[0]).summary) is kmeans_spark.KMeansSummary
    tree = kmeans_spark.BisectingKMeans().fit(blobs[0])
    assert type(tree.summary) is type(tree.cut(2).summary) is kmeans_spark.BisectingKMeansSummary


@pytest.mark.parametrize(
    "labels",
    [[2023, 2024], [0, 1], [1, 0], ["x", "y"], pd.to_datetime(["2023", "2024"]), [("a", 1), ("a", 2)]],
)
def test_pandas_columns_are_matched_by_any_label(blobs, labels, tmp_path):
    table = pd.DataFrame(blobs[0], columns=pd.Index(labels))
    KMeans(k=3).fit(table).save(tmp_path)
    model, swapped = KMeansModel.load(tmp_path), table.iloc[:, ::-1]
    expected = model.predict(blobs[0]).tolist()
    assert model.predict(swapped).tolist() == expected
    assert model.transform(swapped)["prediction"].tolist() == expected
    assert [model.predict(frame.iloc[150]) for frame in (table, swapped)] == [expected[150]] * 2
    assert model.predict(swapped.assign(note="text").iloc[150]) == expected[150]


def test_a_missing_label_is_named_unless_the_fit_had_none(blobs):
    years = pd.DataFrame(blobs[0], columns=[2023, 2024])
    later = years.set_axis([2024, 2025], axis=1)
    for rows in (later, later.iloc[0]):
        with pytest.raises(InputError, match="no column '2023'"):
            KMeans().fit(years).predict(rows)
    unnamed = KMeans(k=3).fit(pd.DataFrame(blobs[0]))
    assert unnamed.predict(years).tolist() == unnamed.predict(blobs[0]).tolist()


def test_editors_see_every_public_name():
    stub = Path(kmeans_spark.__file__).with_suffix(".pyi").read_text()
    seen = {name: module for module, name in re.findall(r"from (\S+) import (\w+)", stub)}
    assert seen == {name: getattr(kmeans_spark, name).__module__ for name in kmeans_spark.__all__}
