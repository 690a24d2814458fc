import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from kmeans_spark import InputError, Segmenter, cli

LOADER = {"loader_module": "kmeans_spark.pyfunc", "pip_requirements": ["kmeans-spark"]}
ADDED = ["cluster", "cluster_name", "distance"]


@pytest.fixture
def mlflow(monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.chdir(tmp_path)
    return pytest.importorskip("mlflow")


@pytest.fixture(scope="module")
def customers():
    random, group = np.random.default_rng(0), np.arange(90) % 3
    spend = np.where(np.arange(90) % 10, 100 * group + random.normal(50, 5, 90), np.nan)
    return pd.DataFrame({"id": range(90), "net spend": spend, "plan": np.array(["a", "b", "金"])[group]})


@pytest.fixture(scope="module")
def model(customers):
    return Segmenter(idCol="id", k=4).fit(customers).merge(1, 2).rename({0: "VIP"})


def test_a_saved_model_scores_frames_and_records(mlflow, model, customers, tmp_path):
    model.save(tmp_path / "saved")
    mlflow.pyfunc.save_model("packed", data_path="saved", **LOADER)
    scorer, expected = mlflow.pyfunc.load_model("packed"), model.transform(customers)[ADDED]

    assert set(expected["cluster"]) == {0, 1, 3}
    pd.testing.assert_frame_equal(scorer.predict(customers), expected)
    assert scorer.predict({"net spend": None, "plan": "a"})["cluster"].tolist() == [expected["cluster"][0]]


def test_a_runs_model_scores_in_a_process_with_no_java(mlflow, customers, tmp_path, monkeypatch):
    customers.to_csv("in.csv", index=False)
    source, output = str(tmp_path / "in.csv"), str(tmp_path / "out")
    assert cli.main(["segment", source, "--output", output, "--k", "3", "--run-id", "a"]) == 0
    mlflow.pyfunc.save_model("packed", data_path="out/a/model", **LOADER)

    monkeypatch.setenv("JAVA_HOME", "/nowhere")
    monkeypatch.setenv("HADOOP_CONF_DIR", "/nowhere")  # as on an executor
    program = "import mlflow, pandas\nrows = pandas.read_csv('in.csv')\n"
    program += "print(*mlflow.pyfunc.load_model('packed').predict(rows)['cluster'])"
    printed = subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True, check=True)
    assert list(map(int, printed.stdout.split())) == pd.read_parquet("out/a/assignments")["cluster"].tolist()


def test_transactions_are_refused(mlflow, tmp_path):
    sales = pd.DataFrame(
        {"who": np.arange(40) % 9, "day": pd.date_range("2024-01-01", periods=40), "sum": range(1, 41)}
    )
    Segmenter(idCol="who", rfm=True, date="day", amount="sum", k=2).fit(sales).save(tmp_path / "saved")
    mlflow.pyfunc.save_model("packed", data_path="saved", **LOADER)
    with pytest.raises(InputError, match="not transactions"):
        mlflow.pyfunc.load_model("packed").predict(sales)


@pytest.mark.long
def test_spark_udf_and_the_spark_flavour(mlflow, spark, model, customers, tmp_path):
    from pyspark.ml import PipelineModel
    from pyspark.sql import functions as F

    spark_rows, expected = spark.createDataFrame(customers), model.transform(customers)["cluster"].tolist()
    model.save(tmp_path / "saved")
    mlflow.pyfunc.save_model("packed", data_path="saved", **LOADER)
    score = mlflow.pyfunc.spark_udf(spark, "packed", "cluster int, cluster_name string", env_manager="local")
    scored = spark_rows.select("id", score(F.struct("net spend", "plan")).alias("segment"))
    assert [row.segment.cluster for row in sorted(scored.collect())] == expected

    folders = {"dfs_tmpdir": str(tmp_path / "scratch")}
    mlflow.spark.save_model(PipelineModel([model]), "pipeline", pip_requirements=["kmeans-spark"], **folders)
    loaded = mlflow.spark.load_model("pipeline", **folders)
    assert [row.cluster for row in loaded.transform(spark_rows).orderBy("id").collect()] == expected
