"""Says what each topic is about, and gives each article its columns."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.quality.measures import measure
from kmeans_spark.features.row_counts import RowCounts
from kmeans_spark.features.text.articles import TEXT_KEY, excerpts_of
from kmeans_spark.features.text.batch import Batch, mapped_once
from kmeans_spark.features.text.chinese import in_traditional
from kmeans_spark.features.text.corpus import Corpus
from kmeans_spark.features.text.keywords import keywords
from kmeans_spark.features.text.preparation import DIMENSIONS, TextPreparation
from kmeans_spark.features.text.space import has_direction, vectors_of
from kmeans_spark.features.text.stories import Stories
from kmeans_spark.io.read.cells import REASON, usable
from kmeans_spark.language import say
from kmeans_spark.ml.clustering.fitting import defined
from kmeans_spark.ml.clustering.result import ADDED, accounting_of, side_by_side
from kmeans_spark.ml.topics import unfamiliar
from kmeans_spark.ml.topics.figures import TopicFigures
from kmeans_spark.ml.topics.findings import (
    DISTANCE,
    NOVELTY,
    POSITION,
    Findings,
    added_columns,
    legible,
    with_topics,
)
from kmeans_spark.ml.topics.state import Topics
from kmeans_spark.report.content import (
    Accounting,
    Cluster,
    ColumnTreatment,
    Sample,
    Soundness,
    Story,
    Unfamiliar,
)
from kmeans_spark.spark.rows import Rows

log = logging.getLogger(__name__)

STORY = pa.field("story", pa.int64())

_MAP_ROWS = 5_000
_EXCERPTS = 150  # of a topic, to see how it uses its words
_MOST_COPIED = 10
# Silhouettes in the default dimensions: shuffled words give up to 0.02, a paper's sections 0.04 to 0.1.
_MODERATE, _DISTINCT = 0.03, 0.05
_SPARSE_SCALE = 0.12


class Description:
    """`rows` are those of `batch` after `with_vectors`, and `corpus` has one for each story."""

    def __init__(
        self, batch: Batch, rows: Rows, corpus: Corpus, topics: Topics, is_scoring: bool = False
    ) -> None:
        self._batch, self._corpus, self._topics = batch, corpus, topics
        self._rows = mapped_once(rows, partial(with_topics, topics))
        self._copies = batch.stories.largest(_MOST_COPIED)
        found = self._rows.fold(
            partial(Findings.of, topics, batch.stories, list(self._copies), batch.label, is_scoring)
        )
        assert found
        self.found: Findings = found
        self.counts: RowCounts = batch.counts(found.reasons.counts, found.rejected_texts.parts)
        self.counts.require_rows()
        self.counts.announce()
        vectors = vectors_of(topics.preparation, corpus.sample)
        known = np.flatnonzero(has_direction(vectors))
        self._sample_vectors, self._excerpts = (
            vectors[known],
            np.array(excerpts_of(corpus.sample), object)[known],
        )
        self._sample_positions = topics.model.assign(self._sample_vectors)[0]

    def figures(self, data: Dataset, stability: float | None) -> TopicFigures:
        topics, found = self._topics, self.found
        (quality,) = measure(data, [topics.model], seed=self._corpus.seed, rough=True)
        silhouettes = dict(
            zip(quality.clusters.tolist(), map(defined, quality.cluster_silhouettes), strict=True)
        )
        excerpts = [
            list(self._excerpts[self._sample_positions == i][:_EXCERPTS]) for i in range(topics.model.k)
        ]
        words = keywords(topics.preparation.vocabulary.words.to_pylist(), found.totals.total, excerpts)
        clusters = [
            Cluster(
                number=number,
                name="",
                size=int(found.sizes.total[i]),
                stories=int(found.stories.total[i]),
                silhouette=silhouettes.get(i),
                keywords=self._in_main_script(words[i], excerpts[i]),
                examples=found.examples(i),
                labels=found.labels[0].within(number) if found.labels else {},
            )
            for i, number in enumerate(topics.model.clusters.tolist())
        ]
        soundness = Soundness(
            wssse=quality.wssse,
            silhouette=defined(quality.silhouette),
            silhouette_error=defined(quality.silhouette_error) or 0.0,
            stability=stability,
            nmi=self.facts().get("nmi"),
            scale=_separation_scale(topics),
        )
        accounting = account(self._batch, topics.preparation, self.counts)
        return TopicFigures(clusters=clusters, soundness=soundness, accounting=accounting)

    def facts(self) -> dict[str, Any]:
        """For summary.json."""
        scores = self.found.labels[0].scores() if self.found.labels else {}
        own = {"stories": int(self.found.stories.total.sum()), "novelty_limit": self._topics.novelty_limit}
        return scores | facts_of(self._batch, self._topics.preparation) | own

    def map_sample(self) -> Sample:
        model = self._topics.model
        clusters = model.clusters[self._sample_positions[:_MAP_ROWS]]
        return Sample(rows=self._sample_vectors[:_MAP_ROWS], clusters=clusters, centers=model.centers)

    def most_copied(self) -> list[Story]:
        clusters, found = (
            self._topics.model.clusters,
            {key: rest for key, *rest in self.found.most_copied.parts},
        )
        return [
            Story(text=legible(found[key][0]), copies=copies, cluster=int(clusters[found[key][1]]))
            for key, copies in self._copies.items()
            if key in found
        ]

    def unfamiliar(self) -> Unfamiliar | None:
        """The articles that fit no topic, if they are many."""
        rows, stories, judged = self.found.unfamiliar_counts.total.tolist()
        vocabulary = self._topics.preparation.vocabulary
        if not unfamiliar.are_many(stories, judged, vocabulary.texts):
            return None
        words, examples = unfamiliar.describe(self.found.unfamiliar.rows, vocabulary)
        words = self._in_main_script(words, excerpts_of(self.found.unfamiliar.rows))
        log.warning("%s articles fit no topic. They are about: %s", f"{rows:,}", ", ".join(islice(words, 10)))
        return Unfamiliar(rows=rows, keywords=words, examples=examples)

    def assignments(self, names: Sequence[str]) -> tuple[Rows, pa.Schema]:
        batch = self._batch
        written = side_by_side(
            [batch.id] if batch.id else batch.table.columns, [*ADDED.names, STORY.name, "previous_cluster"]
        )
        inputs = [pa.field(name, batch.table.types.field(source).type) for source, name in written.items()]
        assigned = partial(_assigned, written, self._topics.model.clusters, names, batch.stories)
        return self._rows.map(assigned), pa.schema([*inputs, *ADDED, STORY])

    def _in_main_script(self, words: Mapping[str, float], texts: Sequence[str]) -> dict[str, float]:
        spelled = in_traditional(list(words), texts) if self._corpus.census.script > 0 else words
        return dict(zip(spelled, words.values(), strict=True))


def account(batch: Batch, preparation: TextPreparation, counts: RowCounts) -> Accounting:
    splitter, copies = batch.splitter, batch.stories.copies
    treatment = say(
        "TF-IDF of {words:,} words, split by {tokenizer}",
        words=len(preparation.vocabulary),
        tokenizer=splitter.tokenizer.name,
    )
    if splitter.embed:
        treatment = say(
            "sentence embeddings by {model}; keywords from {tfidf}", model=splitter.embed, tfidf=treatment
        )
    elif preparation.projection:
        treatment = say("{tfidf}, reduced to {width} dimensions", tfidf=treatment, width=preparation.width)
    columns = [ColumnTreatment(name=name, used=True, treatment=treatment) for name in splitter.columns]
    note = say(
        "Copies and near copies of other articles: {copies:,}. They count only in the topics' sizes.",
        copies=copies,
    )
    return accounting_of(counts, counts.used, columns, [note] if copies else [])


def facts_of(batch: Batch, preparation: TextPreparation) -> dict[str, Any]:
    return {"duplicates": batch.stories.duplicates, "vocabulary": len(preparation.vocabulary)}


def _assigned(
    written: Mapping[str, str], clusters: np.ndarray, names: Sequence[str], stories: Stories, table: pa.Table
) -> pa.Table:
    table = usable(table.select([*written, TEXT_KEY, POSITION, DISTANCE, NOVELTY, REASON]))
    inputs = {name: table[source] for source, name in written.items()}
    return pa.table(inputs | added_columns(clusters, names, table) | {STORY.name: stories.of(table)})


def _separation_scale(topics: Topics) -> tuple[float, float]:
    """The more dimensions, the more of each distance is what no two articles share."""
    preparation, factor = topics.preparation, 1.0
    if not topics.splitter.embed:
        factor = (
            min(5.0, (DIMENSIONS / preparation.width) ** 0.7) if preparation.projection else _SPARSE_SCALE
        )
    return float(f"{_MODERATE * factor:.2g}"), float(f"{_DISTINCT * factor:.2g}")
