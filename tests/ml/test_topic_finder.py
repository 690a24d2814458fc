from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyspark.ml import Pipeline, PipelineModel

from kmeans_spark import InputError, TopicFinder, TopicFinderModel, cli

FORMAT_1 = Path(__file__).parents[1] / "jobs" / "format-1"
SUBJECTS = {
    "sport": "striker coach league stadium goal keeper season transfer",
    "money": "bank shares profit interest loan investor bond market",
    "tech": "software chip browser network laptop server compiler database",
}
ADDED = ["cluster", "distance", "cluster_name", "novelty"]


def articles(subjects=tuple(SUBJECTS), seed=0):
    random = np.random.default_rng(seed)
    rows = [
        (i, subject, *(" ".join(random.choice(SUBJECTS[subject].split(), size)) for size in (3, 20)))
        for i, subject in enumerate(subjects * 20)
    ]
    return pd.DataFrame(rows, columns=["id", "subject", "title", "body"])


@pytest.fixture(scope="module")
def model():
    return TopicFinder(text=["title", "body"], idCol="id", k=3).fit(articles())


def test_the_job_publishes_what_the_model_holds(model, tmp_path):
    articles().to_parquet(tmp_path / "in.parquet")
    options = [
        "--text",
        "title,body",
        "--id",
        "id",
        "--k",
        "3",
        "--run-id",
        "a",
        "--output",
        str(tmp_path / "out"),
    ]
    assert cli.main(["news", str(tmp_path / "in.parquet"), *options]) == 0
    pd.testing.assert_frame_equal(model.topics, pd.read_csv(tmp_path / "out/a/clusters.csv"))
    pd.testing.assert_frame_equal(TopicFinderModel.load(tmp_path / "out").topics, model.topics)
    written = pd.read_parquet(tmp_path / "out/a/assignments")
    pd.testing.assert_frame_equal(model.transform(articles())[ADDED], written[ADDED], check_dtype=False)


def test_spark_gives_the_same_in_a_saved_pipeline_and_on_a_stream(spark, model, tmp_path):
    frame = spark.createDataFrame(articles())
    Pipeline(stages=[TopicFinder(text="title,body", k=3)]).fit(frame).save(str(tmp_path / "model"))
    rows = pd.concat(
        [articles(seed=1), pd.DataFrame({"id": [98, 99], "body": [None, "volcano"]})], ignore_index=True
    )
    (tmp_path / "in").mkdir()
    rows.to_parquet(tmp_path / "in" / "rows.parquet")
    stream = spark.readStream.schema(frame.schema).parquet(str(tmp_path / "in"))
    writer = (
        PipelineModel.load(str(tmp_path / "model")).transform(stream).writeStream.trigger(availableNow=True)
    )
    writer.option("checkpointLocation", str(tmp_path / "log")).start(str(tmp_path / "out")).awaitTermination()
    found, expected = pd.read_parquet(tmp_path / "out"), model.transform(rows)
    pd.testing.assert_frame_equal(found.astype({"cluster": "Int32"})[ADDED], expected[ADDED])
    assert found[ADDED].isna().all(axis=1).tolist() == [False] * 60 + [True] * 2


def test_a_model_that_was_used_here_can_go_to_the_workers(spark):
    titles = ["央行下调存款利率", "银行贷款利率上调", "国足赢得足球比赛", "足球联赛今晚比赛"]
    frame = spark.createDataFrame([(title,) for title in titles], ["title"])
    model = TopicFinder(text="title", k=2).fit(frame)
    expected = list(map(model.predict, titles))
    assert [row.cluster for row in model.transform(frame).collect()] == expected


def test_rename_merge_and_predict(model):
    sport, money, tech = (model.predict(words) for words in SUBJECTS.values())
    changed = model.rename({sport: "Sport"}).merge(money, tech)
    assert changed.topics.set_index("cluster")["size"].to_dict() == {sport: 20, min(money, tech): 40}
    assert changed.predict({"TITLE": None, "body": "chip"}) == changed.predict("bank") == min(money, tech)
    assert (changed.names[sport], changed.predict("volcano"), len(model.names)) == ("Sport", None, 3)
    assert "Sport" in changed.report() and "Sport" in changed._repr_html_()


def test_a_previous_model_passes_on_its_numbers():
    first = TopicFinder(text="body", k=2).fit(articles(("sport", "money")))
    second = TopicFinder(text="body", k=2, previousModel=first).fit(articles(("money", "tech"), seed=1))
    assert (second.predict("bank"), second.predict("chip")) == (first.predict("bank"), 2)
    assert second.topics.status.tolist() == ["continued", "new"]


def test_a_run_of_the_first_release_opens_with_its_labels_and_gains_novelty():
    stored, table = TopicFinderModel.load(FORMAT_1 / "news"), pd.read_csv(FORMAT_1 / "news.csv", dtype=str)
    before = pd.read_parquet(FORMAT_1 / "news/first/assignments").set_index("id").cluster
    found = stored.transform(table)
    assert found.cluster.tolist() == before[table.id].tolist()
    columns = ["cluster", "name", "size", "keywords", "typical_article"]
    pd.testing.assert_frame_equal(
        stored.topics[columns], pd.read_csv(FORMAT_1 / "news/first/clusters.csv")[columns]
    )
    strange = stored.transform(table.assign(body=table.body.str[:8] + " lava ash crater magma eruption " * 9))
    assert strange.novelty.min() > found.novelty.max()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows.drop(columns="title"), "no column 'title'"),
        (lambda rows: rows.assign(title=1), "not text"),
    ],
)
def test_an_unfit_column_is_named(model, change, cause):
    for call in (model.transform, TopicFinder(text="title,body").fit):
        with pytest.raises(InputError, match=cause):
            call(change(articles()))
