import json
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest
from pyspark.ml import clustering, evaluation
from pyspark.ml.linalg import Vectors
from scipy import sparse

import kmeans_spark
from kmeans_spark import ClusteringEvaluator, InputError, KMeans, KMeansModel

# Written by the first release. They are never written again: each later release must open them.
FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture
def local(monkeypatch):
    """As in a process that has no session."""
    monkeypatch.setattr("kmeans_spark.ml.folders.running_session", lambda: None)


@pytest.fixture(params=["local", "spark"])
def either(request):
    request.getfixturevalue(request.param)


@pytest.fixture
def model(blobs):
    return KMeans(k=3, predictionCol="类别").fit(blobs[0])


def test_a_model_comes_back_with_its_parameters(either, model, blobs, tmp_path):
    KMeans(k=2).fit(blobs[0]).save(tmp_path / "model")
    with pytest.raises(FileExistsError, match="overwrite"):
        model.save(tmp_path / "model")
    model.write().format("internal").overwrite().save(str(tmp_path / "model"))
    loaded = KMeansModel.load(str(tmp_path / "model"))
    np.testing.assert_array_equal(loaded.clusterCenters(), model.clusterCenters())
    assert (loaded.uid, loaded.extractParamMap()) == (model.uid, model.extractParamMap())
    assert not loaded.hasSummary
    with pytest.raises(InputError, match="nothing is saved at"):
        KMeansModel.load(tmp_path / "absent")


def test_spark_and_a_plain_process_read_each_others_files(spark, local, model, tmp_path):
    model.write().session(spark).save(tmp_path / "by-spark")
    model.save(tmp_path / "plain")
    for loaded in (
        KMeansModel.load(tmp_path / "by-spark"),
        KMeansModel.read().session(spark).load(tmp_path / "plain"),
    ):
        np.testing.assert_array_equal(loaded.clusterCenters(), model.clusterCenters())


def test_centres_larger_than_one_chunk(either, tmp_path):
    rows = np.random.default_rng(0).random((3, 400_000))
    KMeans(initialCenters=rows, maxIter=0).fit(rows).setInitialCenters(None).save(tmp_path / "model")
    np.testing.assert_array_equal(KMeansModel.load(tmp_path / "model").clusterCenters(), rows)


def test_what_cannot_be_loaded_is_named(local, model, blobs, tmp_path):
    model.save(tmp_path / "a")
    with pytest.raises(InputError, match=r"KMeans cannot load the kmeans_spark\.KMeansModel"):
        KMeans.load(tmp_path / "a")

    KMeans(k=2).fit(blobs[0]).save(tmp_path / "b")
    shutil.copytree(tmp_path / "a/data", tmp_path / "b/data", dirs_exist_ok=True)
    with pytest.raises(InputError, match="damaged or incomplete"):
        KMeansModel.load(tmp_path / "b")
    (tmp_path / "b/data/part-00000.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match="damaged or incomplete"):
        KMeansModel.load(tmp_path / "b")

    metadata = tmp_path / "a/metadata/part-00000"
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | {"formatVersion": 99}))
    with pytest.raises(InputError, match="format version 99"):
        KMeansModel.load(tmp_path / "a")


@pytest.mark.parametrize("folder", sorted(FORMAT_1.iterdir()), ids=lambda folder: folder.name)
def test_models_in_format_1_still_open(local, folder):
    """Each was fitted on these rows, in three pairs."""
    rows = np.array([[10, 0], [12, 1], [0, 10], [1, 12], [-30, -30], [-31, -33]])
    kind, measure, *layout = folder.name.split("-")
    if layout == ["sparse"]:
        rows = sparse.csr_matrix(np.pad(rows, [(0, 0), (0, 18)]))
    model = getattr(kmeans_spark, kind).load(folder)
    labels = model.predict(rows)
    assert sorted(labels[::2]) == [0, 1, 2]
    assert labels[::2].tolist() == labels[1::2].tolist()
    assert (model.getK(), model.getPredictionCol()) == (3, "cluster")
    assert model.getDistanceMeasure() == model.core.metric.name == measure


@pytest.mark.parametrize("measure", ["cosine", pytest.param("euclidean", marks=pytest.mark.long)])
def test_a_model_that_mllib_saved_predicts_the_same(spark, local, measure, tmp_path):
    rows = np.random.default_rng(0).normal(size=(200, 3))
    frame = spark.createDataFrame([(Vectors.dense(row),) for row in rows], ["v"])
    theirs = clustering.KMeans(
        k=5, featuresCol="v", distanceMeasure=measure, maxIter=1, initMode="random"
    ).fit(frame)
    theirs.save(str(tmp_path / "model"))
    expected = [row.prediction for row in theirs.transform(frame).collect()]
    assert KMeansModel.load(tmp_path / "model").predict(rows).tolist() == expected
    ours = KMeansModel.read().session(spark).load(tmp_path / "model")
    assert [row.prediction for row in ours.transform(frame).collect()] == expected


def test_estimators_and_evaluators_that_mllib_saved(spark, tmp_path):
    clustering.KMeans(k=7, solver="block").save(str(tmp_path / "estimator"))
    evaluation.ClusteringEvaluator(distanceMeasure="cosine").save(str(tmp_path / "evaluator"))
    assert KMeans.load(tmp_path / "estimator").getK() == 7
    assert ClusteringEvaluator.load(tmp_path / "evaluator").getDistanceMeasure() == "cosine"


def test_a_save_that_fills_the_disk_leaves_the_old_model_whole(either, request, model, tmp_path):
    """A limit on the size of a file, in the process that writes, stands for the full disk."""
    model.save(tmp_path)
    rows = np.random.default_rng(0).random((3, 400_000))
    large = KMeans(initialCenters=rows, maxIter=0).fit(rows).setInitialCenters(None)
    on_spark = "spark" in request.node.name
    writer = request.getfixturevalue("spark")._jvm.ProcessHandle.current().pid() if on_spark else 0
    limits = resource.prlimit(writer, resource.RLIMIT_FSIZE)
    resource.prlimit(writer, resource.RLIMIT_FSIZE, (2**21, limits[1]))
    try:
        with pytest.raises(Exception, match="File too large"):
            large.write().overwrite().save(tmp_path)
    finally:
        resource.prlimit(writer, resource.RLIMIT_FSIZE, limits)
    np.testing.assert_array_equal(KMeansModel.load(tmp_path).clusterCenters(), model.clusterCenters())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "metadata"]


@pytest.mark.parametrize("measure", ["euclidean", "cosine"])
def test_the_jvm_loads_what_to_mllib_saves_and_predicts_the_same(spark, measure, tmp_path):
    rows = np.random.default_rng(0).normal(size=(200, 3))
    ours = KMeans(k=5, featuresCol="v", predictionCol="c", distanceMeasure=measure).fit(rows)
    ours.toMLlib().save(str(tmp_path / "model"))
    loaded = spark._jvm.org.apache.spark.ml.clustering.KMeansModel.load(str(tmp_path / "model"))
    frame = spark.createDataFrame([(Vectors.dense(row),) for row in rows], ["v"])
    predictions = type(frame)(loaded.transform(frame._jdf), spark)
    assert [row.c for row in predictions.collect()] == ours.predict(rows).tolist()
    assert (loaded.getK(), loaded.getDistanceMeasure()) == (5, measure)


def test_to_mllib_writes_pmml_and_refuses_manhattan(spark, model, blobs, tmp_path):
    model.toMLlib().write().format("pmml").save(str(tmp_path / "pmml"))
    assert (tmp_path / "pmml/part-00000").read_text().count("<Cluster ") == 3
    assert KMeans(k=1).fit(blobs[0]).toMLlib().predict(Vectors.dense(1, 1)) == 0
    with pytest.raises(InputError, match="MLlib has no manhattan"):
        KMeans(distanceMeasure="manhattan").fit(blobs[0]).toMLlib()
