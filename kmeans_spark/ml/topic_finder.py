"""The `news` job as a `pyspark.ml` estimator, and its model."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark import keyword_only
from pyspark.ml import Estimator

from kmeans_spark.io.read.cells import ColumnNames
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.table import Table
from kmeans_spark.ml.clustering.result import cluster_table
from kmeans_spark.ml.clustering.saved import SavedModel
from kmeans_spark.ml.clustering.stages import NamedModel, OptionSetting, options_of, runtime_for
from kmeans_spark.ml.params import Setting
from kmeans_spark.ml.persistence import Stage
from kmeans_spark.ml.topics.figures import TopicFigures
from kmeans_spark.ml.topics.predicting import assigned, transform_pandas, transform_spark
from kmeans_spark.ml.topics.state import Topics
from kmeans_spark.ml.topics.training import fit_topics, topic_report
from kmeans_spark.report.content import ClusterReport
from kmeans_spark.spark.kinds import is_spark_frame

if TYPE_CHECKING:
    import pandas as pd


class TopicFinder(Stage, Estimator):
    """Sorts the articles of a Spark or pandas DataFrame into named topics, as `kmeans-spark news` does.

    The parameters are that job's options in camel case. Each also takes the option's own text.

    Parameters
    ----------
    text : the column of text, or several, such as ["title", "body"].
    idCol : the column that identifies an article. It must be unique.
    k : the number of topics, or a range to choose from, such as "2..30".
    label : a column of known categories to score against.
    where : Spark SQL that an article must meet to be fitted.
    date, dateFormat : the column for the report's chart over time, and how it is written.
    tokenizer : "rjieba", "jieba" or "space".
    stopWords, userDict : files of words to drop, and of words to keep whole.
    minDf, maxDf, maxFeatures : limits on the vocabulary, as in scikit-learn.
    dimensions : the width that TF-IDF is reduced to; 0 keeps it sparse.
    embed : a sentence model, whose embeddings are clustered instead.
    algorithm : "kmeans", "bisecting", "medians", "medoids" or "ward".
    seed : the same articles and seed give the same topics, in any row order.
    names, merge : names by number, and groups of numbers to make one.
    language : "en" or "zh", for the report.
    previousModel : a model whose topics keep their numbers and names where they continue.

    Examples
    --------
    >>> model = TopicFinder(text=["title", "body"], k=10).fit(articles)
    >>> model.topics
    >>> model.transform(articles)
    """

    text = OptionSetting("text")
    idCol = OptionSetting("id")
    k = OptionSetting("k", "2..30")
    label = OptionSetting("label")
    where = OptionSetting("where")
    date = OptionSetting("date")
    dateFormat = OptionSetting("date_format")
    tokenizer = OptionSetting("tokenizer")
    stopWords = OptionSetting("stop_words")
    userDict = OptionSetting("user_dict")
    minDf = OptionSetting("min_df")
    maxDf = OptionSetting("max_df")
    maxFeatures = OptionSetting("max_features")
    dimensions = OptionSetting("dimensions")
    embed = OptionSetting("embed")
    algorithm = OptionSetting("algorithm", "kmeans")
    seed = OptionSetting("seed", 0)
    names = OptionSetting("names")
    merge = OptionSetting("merge")
    language = OptionSetting("language")
    previousModel = Setting("a model whose numbers and names to keep", lambda model: model)

    @keyword_only
    def __init__(
        self,
        *,
        text: str | Sequence[str] | None = None,
        idCol: str | None = None,
        k: int | str | range = "2..30",
        label: str | None = None,
        where: str | None = None,
        date: str | None = None,
        dateFormat: str | None = None,
        tokenizer: str | None = None,
        stopWords: str | os.PathLike[str] | None = None,
        userDict: str | os.PathLike[str] | None = None,
        minDf: int | float | None = None,
        maxDf: int | float | None = None,
        maxFeatures: int | None = None,
        dimensions: int | None = None,
        embed: str | None = None,
        algorithm: str = "kmeans",
        seed: int = 0,
        names: Mapping[int, str] | None = None,
        merge: Sequence[Sequence[int]] | None = None,
        language: str | None = None,
        previousModel: TopicFinderModel | None = None,
    ) -> None:
        super().__init__(**self._given())

    def _fit(self, dataset: Any) -> TopicFinderModel:
        params = self._checked()
        options = options_of("news", params, self._settings)
        with runtime_for(dataset) as runtime:
            table = Table.of_frame(dataset, ReadOptions(date_format=options.date_format))
            last = params["previousModel"] and params["previousModel"]._saved
            result = fit_topics(table, options, last, runtime)
        return TopicFinderModel(result.saved, result.report)


class TopicFinderModel(NamedModel):
    """Named topics, with the vocabulary that they were fitted with. Only Spark DataFrames need a JVM."""

    _job = "news"

    @property
    def topics(self) -> pd.DataFrame:
        """What clusters.csv holds: each topic's name, size, keywords and most typical article."""
        import pandas as pd

        return pd.DataFrame(cluster_table(self._report(), self._figures.columns(), self._figures.is_first))

    @property
    def noveltyLimit(self) -> float | None:
        """The novelty past which an article fits no topic. About 5% of ordinary articles lie past it."""
        return self._topics.novelty_limit

    def predict(self, article: str | Mapping[str, str | None]) -> int | None:
        """The topic of a text, or of a record that has the model's columns. None if it has no known word."""
        columns = self._topics.splitter.columns
        if isinstance(article, str):
            texts = [article, *[None] * (len(columns) - 1)]
        else:
            record = {str(name): value for name, value in dict(article).items()}
            texts = [
                record[ColumnNames(list(record)).find(name, "the model's text column")] for name in columns
            ]
        cells = (pa.array([text], pa.string(), from_pandas=True) for text in texts)
        return assigned(self._topics, self._saved.names, *cells)["cluster"][0].as_py()

    def _transform(self, dataset: Any) -> Any:
        """Adds `cluster`, `distance`, `cluster_name` and `novelty`: null for a text with no known word."""
        transform = transform_spark if is_spark_frame(dataset) else transform_pandas
        return transform(self._topics, self._saved.names, dataset)

    @cached_property
    def _topics(self) -> Topics:
        return Topics.of(self._saved)

    @cached_property
    def _figures(self) -> TopicFigures:
        description = self._saved.description
        return TopicFigures.from_json(description) if description else TopicFigures.of_table(self._saved, [])

    def _stored_report(self) -> ClusterReport:
        return topic_report(self._saved, self._figures)

    def _merged(self, saved: SavedModel, into: Mapping[int, int], given: Mapping[int, str]) -> SavedModel:
        figures = self._figures.merged(into)
        untouched = {n: name for n, name in self.names.items() if n not in {*into, *into.values()}}
        return replace(saved, names=figures.names({}, {**untouched, **given}), description=figures.to_json())

    @staticmethod
    def _description_of_table(saved: SavedModel, rows: Sequence[Mapping[str, str]]) -> dict[str, Any]:
        return TopicFigures.of_table(saved, rows).to_json()
