import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark.ml import Pipeline, PipelineModel
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score

import kmeans_spark
from kmeans_spark import InputError, TextVectorizer, TextVectorizerModel
from kmeans_spark.features.text import svd
from kmeans_spark.features.text.bags import Bags

TOPICS = 4


def corpus(texts=400):
    """Each text draws on its topic's own words and on common ones, the first of each most often."""
    random = np.random.default_rng(0)
    odds = 1 / np.arange(1, 61)

    def draw(stem, size):
        return [f"{stem}w{rank}" for rank in random.choice(60, size, p=odds / odds.sum())]

    topics = np.arange(texts) % TOPICS
    written = [" ".join(random.permutation(draw(f"t{topic}", 15) + draw("any", 20))) for topic in topics]
    return pd.DataFrame({"id": np.arange(texts), "topic": topics, "text": written})


@pytest.fixture(scope="module")
def frame(spark):
    return spark.createDataFrame(corpus())


def vectors(model, frame):
    return np.array([row.features.toArray() for row in sorted(model.transform(frame).collect())])


@pytest.mark.parametrize("least, most, features", [(1, 1.0, 1000), (5, 0.25, 1000), (0.02, 100, 20)])
def test_sparse_tfidf_equals_scikit_learn(frame, least, most, features):
    model = TextVectorizer(minDF=least, maxDF=most, maxFeatures=features, dimensions=0).fit(frame)
    oracle = TfidfVectorizer(min_df=least, max_df=most, max_features=features, sublinear_tf=True)
    expected = oracle.fit_transform(corpus().text).toarray()
    assert model.vocabulary == list(oracle.get_feature_names_out())
    np.testing.assert_allclose(vectors(model, frame), expected, atol=1e-12)


@pytest.mark.parametrize("sample", [pytest.param(1000, marks=pytest.mark.long), 150], ids=["driver", "Spark"])
def test_the_reduction_finds_the_top_singular_vectors_in_any_row_order(frame, monkeypatch, sample):
    monkeypatch.setattr("kmeans_spark.features.text.corpus.SAMPLE_TEXTS", sample)
    stage = TextVectorizer(dimensions=TOPICS)
    learned, shuffled = (stage.fit(rows)._preparation for rows in (frame, frame.repartition(3, "text")))
    assert np.array_equal(learned.projection.matrix, shuffled.projection.matrix)

    bags = Bags.count(learned.tokenizer.tokens(pa.array(corpus().text)))
    rows = svd._weighted(learned.vocabulary, learned.projection.weights, bags).toarray()
    exact = np.linalg.svd(rows, full_matrices=False)[2][:TOPICS]
    cosines = np.linalg.svd(exact @ np.linalg.qr(learned.projection.matrix)[0], compute_uv=False)
    assert cosines.min() > 0.97


def test_a_saved_pipeline_finds_the_topics(frame, tmp_path):
    kmeans = kmeans_spark.KMeans(k=TOPICS, distanceMeasure="cosine")
    Pipeline(stages=[TextVectorizer(dimensions=20), kmeans]).save(str(tmp_path / "plan"))
    fitted = Pipeline.load(str(tmp_path / "plan")).fit(frame)
    fitted.save(str(tmp_path / "model"))
    loaded = PipelineModel.load(str(tmp_path / "model"))
    result = loaded.transform(frame).collect()
    assert result == fitted.transform(frame).collect()
    assert len(result[0].features) == 20
    assert adjusted_rand_score([row.topic for row in result], [row.prediction for row in result]) == 1


@pytest.mark.parametrize("dimensions", [pytest.param(0, marks=pytest.mark.long), 100])
def test_few_texts_odd_names_and_texts_without_known_words(spark, tmp_path, dimensions):
    def table(*texts):
        return spark.createDataFrame(list(enumerate(texts)), "id int, `body.text` string")

    stage = TextVectorizer(inputCol="body.text", dimensions=dimensions, userWords=["蓝瘦香菇"])
    stage.fit(table("蓝瘦香菇 足球", "足球比赛", "stock market", None)).save(str(tmp_path / "model"))
    model = TextVectorizerModel.load(str(tmp_path / "model"))
    found = vectors(model, table("蓝瘦香菇", "market", "", None, "unseen"))
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), [1, 1, 0, 0, 0], atol=1e-6)
    assert found.shape[1] == model.numFeatures == (3 if dimensions else len(model.vocabulary))


@pytest.mark.long
def test_transform_works_on_a_stream(spark, frame, tmp_path):
    model = TextVectorizer(dimensions=5).fit(frame)
    frame.write.parquet(str(tmp_path / "in"))
    stream = model.transform(spark.readStream.schema(frame.schema).parquet(str(tmp_path / "in")))
    writer = stream.writeStream.trigger(availableNow=True).option("checkpointLocation", str(tmp_path / "log"))
    writer.start(str(tmp_path / "out")).awaitTermination()
    assert sorted(spark.read.parquet(str(tmp_path / "out")).collect()) == sorted(
        model.transform(frame).collect()
    )


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"inputCol": "body"}, "no column 'body'"),
        ({"inputCol": "id"}, "must hold text"),
        ({"outputCol": "topic"}, "already has"),
        ({"minDF": 1.5}, "minDF must be"),
        ({"minDF": 300, "maxDF": 0.5}, "fewer than the 300"),
        ({"minDF": 400}, "no word is in"),
        ({"maxFeatures": 10**7}, "at most 1,000,000"),
        ({"dimensions": 5000}, "at most 1,000"),
    ],
)
def test_bad_settings_name_their_cause(frame, params, cause):
    with pytest.raises(InputError, match=cause):
        TextVectorizer(**params).fit(frame)
