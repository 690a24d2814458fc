"""The pipeline stage that turns a column of text into feature vectors."""

from __future__ import annotations

import io
import json
import numbers
from typing import Any

import numpy as np
from pyspark.ml import Estimator, Model
from pyspark.ml.functions import array_to_vector
from pyspark.ml.param import TypeConverters
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kmeans_spark.errors import InputError
from kmeans_spark.features.text.bags import Corpus, bag_of
from kmeans_spark.features.text.preparation import DIMENSIONS, Recipe, TextPreparation
from kmeans_spark.features.text.tfidf import Limits
from kmeans_spark.features.text.tokens import TOKENIZERS, Tokenizer
from kmeans_spark.ml.params import Setting, choice, integer, text
from kmeans_spark.ml.persistence import Stage
from kmeans_spark.spark.actions import spark_action
from kmeans_spark.spark.columns import column


def _count_or_share(doc: str, default: int | float) -> Setting:
    return Setting(
        f"{doc}: an int is a number of texts, a float is a share of them",
        lambda value: int(value) if isinstance(value, numbers.Integral) else TypeConverters.toFloat(value),
        default,
        lambda value: value >= 0 and (isinstance(value, int) or value <= 1),
        "an int of 0 or more, or a float from 0 to 1",
    )


class TextParams(Stage):
    inputCol = text("the column of text", "text")
    outputCol = text("the column of vectors to add", "features")
    tokenizer = choice("what splits Chinese into words", *TOKENIZERS)
    stopWords = Setting("words to ignore, besides the usual ones", TypeConverters.toListString)
    userWords = Setting("words and phrases to keep whole", TypeConverters.toListString)
    minDF = _count_or_share("drop words that are in fewer texts", Limits.min_df)
    maxDF = _count_or_share("drop words that are in more texts", Limits.max_df)
    maxFeatures = integer("keep this many of the most frequent words", Limits.max_features, least=1)
    dimensions = integer("reduce to this many columns; 0 keeps sparse TF-IDF", DIMENSIONS, least=0)
    seed = Setting("the random seed of the reduction", TypeConverters.toInt, 0)

    def _text(self, dataset: DataFrame) -> Column:
        if not hasattr(dataset, "sparkSession"):
            raise InputError(f"{type(self).__name__} takes a Spark DataFrame, not {type(dataset).__name__}")
        types = {name.lower(): kind for name, kind in dataset.dtypes}
        source, target = self.getOrDefault("inputCol"), self.getOrDefault("outputCol")
        if source.lower() not in types:
            raise InputError(f"inputCol: the input has no column {source!r}")
        if not types[source.lower()].startswith("string"):
            raise InputError(f"inputCol: {source!r} must hold text, not {types[source.lower()]}")
        if target.lower() in types:
            raise InputError(f"outputCol: the input already has a column {target!r}")
        return column(source)


class TextVectorizer(TextParams, Estimator):
    """Learns a vocabulary, its TF-IDF weights and their reduction. Cluster the vectors by cosine."""

    def _fit(self, dataset: DataFrame) -> TextVectorizerModel:
        values = self._checked()
        tokenizer = Tokenizer.of(values["tokenizer"], values["stopWords"] or (), values["userWords"] or ())
        limits = Limits(values["minDF"], values["maxDF"], values["maxFeatures"])
        recipe = Recipe(limits, values["dimensions"], values["seed"])
        bags = dataset.select(bag_of(self._text(dataset), tokenizer).alias("bag")).select("bag.*").persist()
        try:
            with spark_action(bags):
                preparation = TextPreparation.learn(Corpus.of(bags), tokenizer, recipe)
        finally:
            bags.unpersist()
        return TextVectorizerModel(preparation)._adopt(self.uid, self._chosen())


class TextVectorizerModel(TextParams, Model):
    """Adds a vector of length 1 for each text, or of zeros for a text that has no known word."""

    def __init__(self, preparation: TextPreparation, **params: Any) -> None:
        super().__init__(**params)
        self._preparation = preparation

    @property
    def vocabulary(self) -> list[str]:
        """With `dimensions=0`, the word of each column."""
        return self._preparation.vocabulary.words.to_pylist()

    @property
    def numFeatures(self) -> int:
        return self._preparation.width

    def _transform(self, dataset: DataFrame) -> DataFrame:
        bag = bag_of(self._text(dataset), self._preparation.tokenizer)
        vectors = self._preparation.features(bag, null_if_zero=False)
        if self._preparation.projection:
            vectors = array_to_vector(vectors)
        size = {"ml_attr": {"num_attrs": self.numFeatures}}  # VectorAssembler needs it on a stream
        return dataset.select(F.col("*"), vectors.alias(self.getOrDefault("outputCol"), metadata=size))

    def _content(self) -> bytes:
        values, arrays = self._preparation.to_plain()
        members: dict[str, Any] = {"values": np.frombuffer(json.dumps(values).encode(), np.uint8), **arrays}
        buffer = io.BytesIO()
        np.savez(buffer, **members)
        return buffer.getvalue()

    @classmethod
    def _from_content(cls, content: bytes) -> TextVectorizerModel:
        arrays = np.load(io.BytesIO(content), allow_pickle=False)
        return cls(TextPreparation.from_plain(json.loads(arrays["values"].tobytes()), arrays))
