"""Fits a later run's topics, and decides which of them continue those of the run before."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.model import Fit, Model
from kmeans_spark.features.text.articles import VECTOR
from kmeans_spark.features.text.bags import Bags
from kmeans_spark.features.text.preparation import TextPreparation
from kmeans_spark.features.text.space import vectors_of
from kmeans_spark.features.text.topic_words import SAME_TOPIC, TopicWords, continued, summed, word_weights
from kmeans_spark.language import say
from kmeans_spark.ml.clustering import fitting
from kmeans_spark.ml.clustering.fitting import Clustering
from kmeans_spark.ml.clustering.numbering import Numbered, by_matches
from kmeans_spark.ml.clustering.saved import SavedModel
from kmeans_spark.ml.topics.state import Topics
from kmeans_spark.options import Options
from kmeans_spark.report.content import Choice

_UNFAMILIAR_TOPIC = 0.2  # the share of its articles that fit no earlier topic
_SAME_CENTER = 0.9  # a cosine between sentence embeddings


@dataclass(frozen=True)
class Comparison:
    """Sets clusterings of this run's `sample` against the earlier topics."""

    earlier: Topics
    preparation: TextPreparation
    embed: str | None
    sample: pa.Table

    def similarity(self, model: Model, words: TopicWords | None = None) -> np.ndarray:
        """(clusters, earlier fitted clusters). Without the clusters' `words`, the sample gives them."""
        before = self.earlier.model.fitted
        found = np.zeros((model.k, before.k))
        if self.earlier.words:
            found = (words or self._words(model)).similarity(self.earlier.words)
        if self.embed and self.embed == self.earlier.splitter.embed:  # the one space that runs share
            now, then = (
                each / np.linalg.norm(each, axis=1, keepdims=True) for each in (model.centers, before.centers)
            )
            found = np.maximum(found, np.where(now @ then.T >= _SAME_CENTER, now @ then.T, 0))
        return found

    def numbered(self, fit: Fit, words: TopicWords) -> Numbered:
        before, matches = self.earlier.model, continued(self.similarity(fit.model, words))
        return by_matches(
            fit, {label: int(before.numbers[match]) for label, match in matches.items()}, before
        )

    def changes(self, model: Model) -> tuple[int, int, int]:
        """How many topics continue, have arrived and have gone. A split or a join counts as none."""
        similarity, labels = self.similarity(model), self._labels(model)
        sizes = np.bincount(labels, minlength=model.k).clip(1)
        unfamiliar = np.bincount(labels, self._is_unfamiliar, model.k) / sizes
        arrived = (similarity.max(axis=1) < SAME_TOPIC) & (unfamiliar >= _UNFAMILIAR_TOPIC)
        gone = similarity.max(axis=0) < SAME_TOPIC
        return len(continued(similarity)), int(arrived.sum()), int(gone.sum())

    def earlier_centers(self) -> np.ndarray | None:
        """The earlier topics in this run's space, if each has an article here."""
        if not self._is_comparable:
            return None
        before = self.earlier.model.fitted
        labels = before.assign(vectors_of(self.earlier.preparation, self._as_before))[0]
        sums = summed(sparse.csr_matrix(self._vectors), labels, before.k).toarray()
        sizes = np.bincount(labels, minlength=before.k)
        return sums / sizes[:, None] if sizes.all() else None

    def _labels(self, model: Model) -> np.ndarray:
        return model.assign(self._vectors)[0]

    def _words(self, model: Model) -> TopicWords:
        labels = self._labels(model)
        return TopicWords(
            self.preparation.vocabulary,
            summed(self._weights, labels, model.k),
            np.bincount(labels, minlength=model.k),
        )

    @property
    def _is_comparable(self) -> bool:
        return self.earlier.splitter.embed in (None, self.embed)

    @property
    def _as_before(self) -> pa.Table:
        is_other_space = self.embed and not self.earlier.splitter.embed
        return self.sample.drop_columns(VECTOR) if is_other_space else self.sample

    @cached_property
    def _is_unfamiliar(self) -> np.ndarray:
        if self.earlier.novelty_limit is None or not self._is_comparable:
            return np.ones(len(self.sample), bool)
        return self.earlier.judge(self._as_before)[2] > self.earlier.novelty_limit

    @cached_property
    def _vectors(self) -> np.ndarray:
        return vectors_of(self.preparation, self.sample)

    @cached_property
    def _weights(self) -> sparse.csr_matrix:
        return word_weights(self.preparation.vocabulary, Bags.of(self.sample))


def fit_following(data: Dataset, options: Options, last: SavedModel, comparison: Comparison) -> Clustering:
    """A fit from nothing finds what is new. Where nothing is, the earlier topics are tried as a start too.

    With a range, k changes only as topics arrive and go: chosen anew each day, it would jump about.
    """
    before, is_range = last.model.fitted.k, len(options.k) > 1
    if not fitting.keeps_k(options, last):
        return fitting.fit_anew(data, options)

    def fit(k: int, centers: np.ndarray | None = None) -> Fit:
        return fitting.fitter_of(options, centers)(data, [k])[0]

    first = fitting.fit_as_before(data, options, last)
    best = first.fit
    kept, arrived, gone = comparison.changes(best.model)
    if not kept:
        return fitting.fit_anew(data, options) if is_range else first
    if is_range:
        if not arrived and before < data.count:  # a small topic shows only where there is room for it
            arrived = min(1, comparison.changes(fit(before + 1).model)[1])
        k = int(np.clip(before + arrived - gone, options.k[0], min(options.k[-1], data.count)))
        best = best if k == before else fit(k)
    if kept < before and not (arrived or gone) and (centers := comparison.earlier_centers()) is not None:
        started = fit(before, centers)
        best = started if comparison.changes(started.model)[0] > kept else best
    choice = first.choice
    if is_range:
        reason = say(
            "k={k} follows from the last run's {before}: {arrived} arrived and {gone} went.",
            k=best.model.k,
            before=before,
            arrived=arrived,
            gone=gone,
        )
        choice = Choice(reason=reason)
    stability = (
        first.stability if best.model.k == before else fitting.stability_of(data, best.model.k, options)
    )
    return Clustering(best, choice, stability)
