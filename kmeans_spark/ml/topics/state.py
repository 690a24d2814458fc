"""A model of topics at work: how it reads an article, which topic it gives it, and how well that fits."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from kmeans_spark.features.text.bags import Bags
from kmeans_spark.features.text.batch import Splitter
from kmeans_spark.features.text.preparation import TextPreparation
from kmeans_spark.features.text.space import vectors_of
from kmeans_spark.features.text.topic_words import TopicWords
from kmeans_spark.io.read.values import ColumnFormat
from kmeans_spark.ml.clustering.numbering import Numbered
from kmeans_spark.ml.clustering.saved import SavedModel, State


@dataclass(frozen=True, kw_only=True)
class Topics:
    """`words` has a row for each fitted cluster. An article past `novelty_limit` fits no topic."""

    splitter: Splitter
    preparation: TextPreparation
    model: Numbered
    words: TopicWords | None  # None in a model of embeddings that the first release stored
    novelty_limit: float | None
    date: str | None = None
    date_format: ColumnFormat | None = None

    def judge(self, table: pa.Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of usable articles: the topic's position in `model.clusters`, the distance and the novelty."""
        positions, costs = self.model.assign(vectors_of(self.preparation, table))
        distances = self.model.metric.distances(costs).astype(np.float64)
        # A sentence model has no unknown words, so there the distance says it all.
        by_words = None if self.splitter.embed else self.words
        return positions, distances, by_words.novelty(Bags.of(table)) if by_words else distances

    def to_state(self) -> State:
        values, arrays = self.preparation.to_plain()
        own: dict[str, Any] = {
            "embed": self.splitter.embed,
            "novelty_limit": self.novelty_limit,
            "date": self.date,
        }
        own["date_format"] = self.date_format and self.date_format.to_json()
        return State(own | values, arrays | (self.words.to_arrays() if self.words else {}))

    @staticmethod
    def of(saved: SavedModel) -> Topics:
        values, arrays = saved.state.values, saved.state.arrays
        preparation = TextPreparation.from_plain(values, arrays)
        words, limit = None, values.get("novelty_limit")
        if "topic_data" in arrays:
            words = TopicWords.from_arrays(preparation.vocabulary, arrays)
        elif not values["embed"]:
            words = TopicWords.of_centers(preparation, saved.model.fitted.centers)
            limit = words.usual_novelty_limit()
        return Topics(
            splitter=Splitter(saved.features, preparation.tokenizer, values["embed"]),
            preparation=preparation,
            model=saved.model,
            words=words,
            novelty_limit=limit,
            date=values.get("date"),
            date_format=ColumnFormat.from_json(values["date_format"]) if values.get("date_format") else None,
        )
