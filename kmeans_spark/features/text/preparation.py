"""Everything learned about a corpus that turns further text into the same features."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from kmeans_spark.core.block import Matrix
from kmeans_spark.errors import InputError
from kmeans_spark.features.text.bags import Bags
from kmeans_spark.features.text.corpus import Corpus
from kmeans_spark.features.text.svd import MOST_DIMENSIONS, Projection, fit_projection
from kmeans_spark.features.text.tfidf import Limits, Vocabulary, count_vocabulary
from kmeans_spark.features.text.tokens import Tokenizer

DIMENSIONS = 100


@dataclass(frozen=True)
class Recipe:
    """`dimensions` of 0 keeps TF-IDF as it is."""

    limits: Limits
    dimensions: int = DIMENSIONS

    def __post_init__(self) -> None:
        if self.dimensions > MOST_DIMENSIONS:
            raise InputError(f"dimensions is at most {MOST_DIMENSIONS:,}, not {self.dimensions:,}")


@dataclass(frozen=True)
class TextPreparation:
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    projection: Projection | None

    @staticmethod
    def learn(corpus: Corpus, tokenizer: Tokenizer, recipe: Recipe) -> TextPreparation:
        if not corpus.entries:
            raise InputError("no text has a word in it, other than stop words and numbers")
        vocabulary = count_vocabulary(corpus.rows, corpus.texts, recipe.limits)
        if not recipe.dimensions:
            return TextPreparation(tokenizer, vocabulary, None)
        projection = fit_projection(corpus, vocabulary, recipe.dimensions)
        return TextPreparation(tokenizer, vocabulary, projection)

    @property
    def width(self) -> int:
        return self.projection.matrix.shape[1] if self.projection else len(self.vocabulary)

    def features(self, bags: Bags) -> Matrix:
        """Rows of length 1, or of zeros for a text that has no known word. Sparse without a projection."""
        return (
            self.projection.apply(self.vocabulary, bags) if self.projection else self.vocabulary.tfidf(bags)
        )

    def to_plain(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """JSON values and plain arrays."""
        values = {
            "tokenizer": asdict(self.tokenizer),
            "words": self.vocabulary.words.to_pylist(),
            "texts": self.vocabulary.texts,
        }
        projection = vars(self.projection) if self.projection else {}
        return values, {"frequencies": self.vocabulary.frequencies, **projection}

    @staticmethod
    def from_plain(values: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> TextPreparation:
        return TextPreparation(
            Tokenizer(**values["tokenizer"]),
            Vocabulary(pa.array(values["words"]), arrays["frequencies"], values["texts"]),
            Projection(arrays["weights"], arrays["matrix"]) if "matrix" in arrays else None,
        )
