import json
import os
import pickle
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyspark.ml import Pipeline, PipelineModel

from kmeans_spark import InputError, Segmenter, SegmenterModel, cli, rfm

FORMAT_1 = Path(__file__).parents[1] / "jobs/format-1"


def customers(rows=300, seed=0):
    random, group = np.random.default_rng(seed), np.arange(rows) % 3
    frame = pd.DataFrame(
        {
            "id": np.arange(rows) + 1000,
            "age": np.array([25, 45, 65])[group] + random.normal(0, 3, rows).round(),
            "spend": (np.array([900, 100, 300])[group] * random.lognormal(0, 0.1, rows)).round(2),
            "plan.name": np.array(["gold", "basic", "basic"])[group],
            "is new": random.random(rows) < 0.2,
            "joined": pd.Timestamp("2024-01-01")
            - pd.to_timedelta(400 * group + random.integers(0, 90, rows), "D"),
        }
    )
    frame.loc[4, "age"] = np.nan
    return frame


@pytest.fixture(scope="module")
def model():
    tenure = {"tenure": "datediff(DATE '2024-06-30', joined)"}
    return Segmenter(idCol="id", k=3, value="spend", derive=tenure, weights={"AGE": 2}).fit(customers())


def test_segments_agree_with_pandas(model):
    labelled = model.transform(customers())
    assert list(labelled) == [*customers(), "cluster", "cluster_name", "distance"]
    assert labelled.groupby(np.arange(300) % 3)["cluster"].nunique().tolist() == [1, 1, 1]
    groups, segments = labelled.groupby("cluster"), model.segments
    assert segments["age"].tolist() == pytest.approx(groups["age"].mean().tolist())
    assert segments["value_share"].tolist() == pytest.approx(
        (groups["spend"].sum() / labelled["spend"].sum()).tolist()
    )
    tenure = (pd.Timestamp("2024-06-30") - labelled["joined"]).dt.days
    assert segments["tenure"].tolist() == pytest.approx(tenure.groupby(labelled["cluster"]).mean().tolist())
    assert segments["name"].tolist() == groups["cluster_name"].first().tolist()


def test_one_record_gets_the_label_of_transform(model):
    rows = customers(60, seed=1)
    rows.loc[::7, "plan.name"], rows.loc[1::7, "plan.name"] = "unheard of", " GOLD"
    rows.loc[::5, "spend"] = np.nan
    rows["age"] = np.random.default_rng(2).uniform(20, 70, 60)
    expected = model.transform(rows)["cluster"].tolist()
    assert [model.predict(record) for record in rows.to_dict("records")] == expected
    as_text = rows.astype(str).rename(columns=str.upper)
    assert [model.predict(record) for _, record in as_text.iterrows()] == expected
    with pytest.raises(InputError, match="no column 'spend'"):
        model.predict(rows.drop(columns="spend").iloc[0])
    with pytest.raises(InputError, match="'age' should hold numbers, and holds 'old'"):
        model.predict({**rows.iloc[0], "age": "old"})


def test_rename_and_merge_give_new_models(model, tmp_path):
    before = model.transform(customers())["cluster"]
    steered = model.rename({2: "<VIP>"}).merge(2, 0)
    assert model.segments["size"].tolist() == [100, 100, 100] and "<VIP>" not in model.names.values()
    labelled = steered.transform(customers())
    assert labelled["cluster"].equals(before.replace(2, 0))
    assert steered.names[0] == "<VIP>"
    assert steered.segments["age"].tolist() == pytest.approx(
        labelled.groupby("cluster")["age"].mean().tolist()
    )
    steered.save(str(tmp_path / "saved"))
    loaded = pickle.loads(pickle.dumps(SegmenterModel.load(tmp_path / "saved")))
    pd.testing.assert_frame_equal(loaded.segments, steered.segments)
    assert loaded.transform(customers()).equals(labelled)
    loaded.report(tmp_path / "report.html")
    for page in ((tmp_path / "report.html").read_text(), loaded._repr_html_()):
        assert "&lt;VIP&gt;" in page and "<VIP>" not in page
    with pytest.raises(InputError, match="no cluster 2"):
        steered.rename({2: "Gone"})


def test_spark_and_the_job_give_the_model_of_pandas(spark, tmp_path):
    rows = customers().drop(columns="joined")
    segmenter = Segmenter(
        idCol="id", k="2..5", derive={"big": "IF(spend > 200, 'yes', 'no')"}, where="age > 20"
    )
    frame = spark.createDataFrame(rows.astype(object).where(rows.notna(), None).values.tolist(), list(rows))
    Pipeline(stages=[segmenter]).fit(frame).save(str(tmp_path / "pipeline"))
    (on_spark,) = PipelineModel.load(str(tmp_path / "pipeline")).stages
    rows.to_csv(tmp_path / "in.csv", index=False)
    options = [
        "--id",
        "id",
        "--k",
        "2..5",
        "--derive",
        "big=IF(spend > 200, 'yes', 'no')",
        "--where",
        "age > 20",
    ]
    assert cli.main(["segment", str(tmp_path / "in.csv"), "--output", str(tmp_path / "out"), *options]) == 0
    expected = segmenter.fit(rows).transform(rows)
    for model in (on_spark, SegmenterModel.load(tmp_path / "out")):
        found = model.transform(frame).toPandas()
        assert found["cluster_name"].equals(expected["cluster_name"])
        assert found["distance"].tolist() == pytest.approx(expected["distance"].tolist())
    published = pd.read_csv(next(tmp_path.glob("out/*/clusters.csv")))
    pd.testing.assert_frame_equal(model.segments, published, check_dtype=False)


def test_a_stream_is_scored(spark, model, tmp_path):
    frame = spark.createDataFrame(customers().fillna(45).astype({"joined": str}))
    frame.write.parquet(str(tmp_path / "in"))
    stream = model.transform(spark.readStream.schema(frame.schema).parquet(str(tmp_path / "in")))
    sink = stream.writeStream.option("checkpointLocation", str(tmp_path / "checkpoint")).trigger(
        availableNow=True
    )
    sink.start(str(tmp_path / "out")).awaitTermination()
    found = spark.read.parquet(str(tmp_path / "out")).toPandas().sort_values("id")
    assert found["cluster"].tolist() == model.transform(customers().fillna(45))["cluster"].tolist()


def test_novelty_sees_what_clipping_hides(model):
    rows = customers(seed=3)
    rows.loc[0, "age"], rows.loc[1, "age"], rows.loc[2, "plan.name"] = 150, 1500, "platinum"
    novelty = model.copy().setNoveltyCol("novelty").transform(rows)["novelty"]
    assert novelty[1] > novelty[0] > 1 and novelty[2] > 1
    assert (novelty[3:] > 1).mean() < 0.05


@pytest.mark.parametrize("name", ["table", "rfm"])
def test_a_stored_run_opens_as_a_model(name):
    model = SegmenterModel.load(FORMAT_1 / name)
    stored = pd.read_parquet(FORMAT_1 / name / "first/assignments").sort_values("id", ignore_index=True)
    found = model.transform(pd.read_csv(FORMAT_1 / f"{name}.csv", dtype={"id": str})).sort_values("id")
    assert found["cluster"].tolist() == stored["cluster"].tolist()
    table = pd.read_csv(FORMAT_1 / name / "first/clusters.csv")
    pd.testing.assert_frame_equal(model.segments[list(table)], table)
    assert model.merge(1, 2).segments["size"].tolist() == [table["size"][0], table["size"][1:].sum()]
    assert table["name"][0] in model.report()


def test_a_service_needs_no_jvm(model, tmp_path):
    model.save(str(tmp_path / "saved"))
    record = customers().astype({"joined": str}).iloc[0].to_dict()
    program = "import json, sys, kmeans_spark as ks\n"
    program += "print(ks.SegmenterModel.load(sys.argv[1]).predict(json.loads(sys.argv[2])))"
    command = [sys.executable, "-c", program, str(tmp_path / "saved"), json.dumps(record)]
    ran = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "JAVA_HOME": "/nowhere"})
    assert ran.stdout.strip() == str(model.predict(record)), ran.stderr


@pytest.mark.parametrize("on_spark", [False, True])
def test_rfm_agrees_with_pandas(spark, on_spark):
    random = np.random.default_rng(0)
    sales = pd.DataFrame(
        {
            "customer": random.integers(0, 80, 600),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, 600), "D"),
            "qty": random.integers(-1, 4, 600),
            "price": random.integers(1, 40, 600) / 4,
            "invoice": random.integers(0, 5, 600),
        }
    )
    given = spark.createDataFrame(sales.assign(day=sales["day"].dt.date)) if on_spark else sales
    found = rfm(given, "customer", "day", "qty * price", "invoice", asOf=date(2024, 9, 1), window=100)
    found = found.toPandas().sort_values("customer") if on_spark else found
    days = (pd.Timestamp("2024-09-01") - sales["day"]).dt.days
    sales = sales.assign(days=days, paid=sales["qty"] * sales["price"])[days.between(0, 99)]
    expected = (
        sales[sales["paid"] > 0]
        .groupby("customer")
        .agg(recency=("days", "min"), frequency=("invoice", "nunique"))
    )
    expected["monetary"] = sales.groupby("customer")["paid"].sum()
    pd.testing.assert_frame_equal(found.set_index("customer"), expected, check_dtype=False)


def test_an_rfm_model_reads_transactions_as_it_did_in_the_fit():
    rows = [(i % 8, f"{13 + i % 15}/01/2024", f"{1 + i}.000,50", 1 + i % 8) for i in range(40)]
    sales = pd.DataFrame(rows, columns=["customer", "day", "paid", "items"])
    options = {"idCol": "customer", "date": "day", "amount": "paid", "features": ["monetary", "items"]}
    model = Segmenter(rfm=True, k=2, **options).fit(sales)
    later = pd.DataFrame([(1, "02/03/2024", "90.000", 2), (1, "01/03/2024", "1.000", 4)], columns=list(sales))
    scored = model.transform(later, {model.asOf: "2024-03-05"})
    assert scored[["recency", "monetary", "items"]].values.tolist() == [[3, 91_000, 3]]


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"k": "9..2"}, "k: expected"),
        ({"scale": "log"}, "scale: expected one of"),
        ({"weights": {"id": 2}}, "'id' is not one"),
    ],
)
def test_bad_parameters_are_named(params, cause):
    with pytest.raises(InputError, match=cause):
        Segmenter(**params).fit(customers())
