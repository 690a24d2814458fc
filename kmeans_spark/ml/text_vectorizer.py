"""The pipeline stage that turns a column of text into feature vectors."""

from __future__ import annotations

import io
import json
import numbers
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyspark
from pyspark.ml import Estimator, Model
from pyspark.ml.functions import array_to_vector
from pyspark.ml.linalg import SparseVector, VectorUDT
from pyspark.ml.param import TypeConverters
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType
from scipy import sparse

from kmeans_spark.core.block import Matrix
from kmeans_spark.errors import InputError
from kmeans_spark.features.text.articles import split
from kmeans_spark.features.text.bags import Bags, slices
from kmeans_spark.features.text.corpus import Corpus
from kmeans_spark.features.text.preparation import DIMENSIONS, Recipe, TextPreparation
from kmeans_spark.features.text.tfidf import Limits
from kmeans_spark.features.text.tokens import TOKENIZERS, Tokenizer
from kmeans_spark.ml.params import Setting, choice, integer, text
from kmeans_spark.ml.persistence import Stage
from kmeans_spark.spark.columns import column
from kmeans_spark.spark.rows import Tables
from kmeans_spark.spark.spark_rows import SparkRows
from kmeans_spark.spark.udf import arrow_column, pandas_column

_UDFS_RETURN_VECTORS = not pyspark.__version__.startswith("3.")
_VECTOR_FIELDS = "type tinyint, size int, indices array<int>, values array<double>"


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
        recipe = Recipe(limits, values["dimensions"])
        texts = SparkRows.of_frame(dataset.select(self._text(dataset).alias("text")))
        with ExitStack() as cleanup:
            rows = texts.map_partitions(partial(_split, tokenizer)).cached(cleanup)
            preparation = TextPreparation.learn(Corpus.of(rows, values["seed"]), tokenizer, recipe)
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
        preparation, text = self._preparation, self._text(dataset)
        if preparation.projection:
            vectors = array_to_vector(arrow_column(partial(_arrays, preparation), "array<float>", text))
        elif _UDFS_RETURN_VECTORS:
            vectors = pandas_column(partial(_sparse_vectors, preparation), VectorUDT(), text)
        else:  # JSON is the one way from a vector's fields to a vector
            fields = pandas_column(partial(_sparse_vectors, preparation), _VECTOR_FIELDS, text).alias(
                "vector"
            )
            vectors = F.from_json(F.to_json(F.struct(fields)), StructType().add("vector", VectorUDT()))[
                "vector"
            ]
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


def _split(tokenizer: Tokenizer, tables: Tables) -> Iterator[pa.Table]:
    for table in tables:
        texts = table["text"].combine_chunks().cast(pa.string())
        yield from (split(table[rows].select([]), texts[rows], tokenizer) for rows in slices(texts))


def _features(preparation: TextPreparation, texts: pa.Array) -> list[Matrix]:
    texts = texts.cast(pa.large_string())
    return [
        preparation.features(Bags.count(preparation.tokenizer.tokens(texts[rows]))) for rows in slices(texts)
    ]


def _arrays(preparation: TextPreparation, texts: pa.Array) -> pa.Array:
    rows = np.concatenate(_features(preparation, texts))
    return pa.ListArray.from_arrays(np.arange(len(rows) + 1) * preparation.width, rows.ravel())


def _sparse_vectors(preparation: TextPreparation, texts: pd.Series) -> pd.Series | pd.DataFrame:
    rows = sparse.vstack(_features(preparation, pa.array(texts, pa.large_string())), "csr")
    indices, values = (np.split(each, rows.indptr[1:-1]) for each in (rows.indices, rows.data))
    if not _UDFS_RETURN_VECTORS:
        return pd.DataFrame({"type": 0, "size": preparation.width, "indices": indices, "values": values})
    return pd.Series(np.fromiter(map(partial(SparseVector, preparation.width), indices, values), object))
