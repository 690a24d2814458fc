import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pyspark.ml.clustering import BisectingKMeans as MLlibBisecting
from pyspark.ml.clustering import KMeans as MLlibKMeans
from pyspark.ml.linalg import Vectors
from sklearn import metrics

from kmeans_spark import cli
from kmeans_spark.jobs.comparison.race import Trial
from kmeans_spark.jobs.comparison.scores import score_trials

CORNERS = np.array([[0, 0], [0, 40], [50, 0]])
KINDS = np.arange(150) % 3
ROWS = CORNERS[KINDS] + np.random.default_rng(0).normal(size=(150, 2))


@pytest.fixture
def customers(tmp_path):
    table = pd.DataFrame(
        {"id": range(150), "a": ROWS[:, 0], "b": ROWS[:, 1], "kind": np.array(list("xyz"))[KINDS]}
    )
    (tmp_path / "in.csv").write_text(table.to_csv(index=False) + ",1,1,x\n")
    return [str(tmp_path / "in.csv"), "--output", str(tmp_path / "out"), "--run-id", "a", "--id", "id"]


def test_both_engines_find_plain_groups(spark, customers, tmp_path, capsys):
    options = ["--label", "kind", "--scale", "none", "--seeds", "1", "--output-table", "untouched"]
    assert cli.main(["compare", *customers, *options]) == 0

    folder = tmp_path / "out" / "a"
    table = pd.read_csv(folder / "comparison.csv")
    assert list(zip(table.algorithm, table.engine, strict=True)) == [
        (algorithm, engine) for algorithm in ("kmeans", "bisecting") for engine in ("kmeans-spark", "MLlib")
    ]
    assert table.solver[1] in ("row", "block")
    ours = table[table.engine == "kmeans-spark"]
    cost = sum(50 * ROWS[kind == KINDS].var(axis=0).sum() for kind in range(3))
    np.testing.assert_allclose(ours.wssse, cost, rtol=1e-6)
    np.testing.assert_allclose(ours.silhouette, metrics.silhouette_score(ROWS, KINDS), rtol=1e-6)
    np.testing.assert_allclose(ours.nmi, 1)
    assert (table.ari[0], table.wssse[1]) == pytest.approx((1, cost))
    summary = json.loads((folder / "summary.json").read_text())
    assert [summary[key] for key in ("k", "rows_read", "rows_clustered")] == [3, 151, 150]
    assert len(pd.read_parquet(folder / "rejected")) == 1
    assert "than MLlib; WSSSE is the same" in capsys.readouterr().out
    assert "beside MLlib" in (folder / "report.html").read_text(encoding="utf-8")
    assert not spark.catalog.tableExists("untouched")


@pytest.mark.parametrize("distributed", [False, pytest.param(True, marks=pytest.mark.long)])
def test_scores_of_clusterings_that_differ_are_scikit_learns(spark, monkeypatch, distributed):
    if distributed:
        monkeypatch.setattr("kmeans_spark.spark.distributed.COLLECT_ROWS", 0)
    rows = np.random.default_rng(1).random((200, 3))
    frame = spark.createDataFrame(
        [(Vectors.dense(row), i) for i, row in enumerate(rows)], ["features", "__key"]
    )
    models = [
        MLlibKMeans(k=4, maxIter=1, seed=1).fit(frame),
        MLlibBisecting(k=3, maxIter=1, seed=1).fit(frame),
    ]
    labels = [
        model.transform(frame).toPandas().sort_values("__key").prediction.to_numpy() for model in models
    ]
    trials = [Trial(name, "kmeans", None, 0, 1.0, model) for name, model in zip("ab", models, strict=True)]

    scores = score_trials(frame, "euclidean", trials, seed=0)

    costs = [sum(rows[each == i].var(axis=0).sum() * (each == i).sum() for i in set(each)) for each in labels]
    np.testing.assert_allclose(scores.wssse, costs)
    np.testing.assert_allclose(
        scores.silhouette, [metrics.silhouette_score(rows, x) for x in labels], atol=1e-6
    )
    np.testing.assert_allclose(scores.ari, metrics.adjusted_rand_score(*labels))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--k", "1"], "2 or more"),
        (["--k", "500"], "150 usable rows"),
        (["--text", "kind", "--rfm"], "--rfm is for tables"),
        (["--min-df", "2"], "--min-df needs --text"),
    ],
)
def test_bad_options_exit_2(spark, customers, capsys, options, cause):
    assert cli.main(["compare", *customers, *options]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.long
@pytest.mark.parametrize("options", [[], ["--dimensions", "0"]])
def test_articles_are_compared_by_cosine(spark, data_dir, tmp_path, options):
    file = tmp_path / "some.tsv"
    file.write_bytes(b"\n".join((data_dir / "news" / "bbc.tsv").read_bytes().split(b"\n")[::6]))
    common = ["--text", "text", "--label", "category", "--k", "5", "--seeds", "2", "--run-id", "a"]
    assert cli.main(["compare", str(file), "--output", str(tmp_path), *common, *options]) == 0

    table, trials = (pd.read_csv(tmp_path / "a" / name) for name in ("comparison.csv", "trials.csv"))
    assert trials.seed.tolist() == [0, 1] * 4
    assert table.wssse[1] == pytest.approx(trials.wssse[2:4].mean())
    assert table.wssse[0] <= table.wssse[1]
    assert table.nmi[0] > 0.5


@pytest.mark.long
def test_runs_over_spark_connect(customers, tmp_path):
    if pytest.importorskip("pyspark").__version__.startswith("3."):
        pytest.skip("MLlib needs Spark 4 to run over Connect")
    arguments = [*customers, "--exclude", "kind", "--k", "3", "--seeds", "1", "--remote", "local[2]"]
    program = "from kmeans_spark import cli; cli.run('compare')"
    subprocess.run([sys.executable, "-c", program, *arguments], check=True, cwd=tmp_path)
    assert pd.read_csv(tmp_path / "out" / "a" / "comparison.csv").ari[0] == 1
