"""What one pass over the articles shows of their topics."""

from __future__ import annotations

import html
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.core.dataset import merge
from kmeans_spark.features.row_counts import Reasons
from kmeans_spark.features.text.articles import CLOSING, OPENING, TEXT_KEY
from kmeans_spark.features.text.bags import COUNTS, WORDS, Bags, compacted
from kmeans_spark.features.text.batch import DAY, NO_KNOWN_WORDS, rejected_texts
from kmeans_spark.features.text.stories import Stories
from kmeans_spark.features.text.sums import Sum
from kmeans_spark.features.text.timeline import DayCounts
from kmeans_spark.features.text.topic_words import summed
from kmeans_spark.io.read.cells import REASON, array_of, mask_of, usable
from kmeans_spark.ml.clustering.labels import LabelCounts
from kmeans_spark.ml.clustering.result import ADDED
from kmeans_spark.ml.topics.state import Topics
from kmeans_spark.spark.rows import Gathered

POSITION, DISTANCE, NOVELTY = "__position", "__distance", "__novelty"

_EXAMPLES = 5
_UNFAMILIAR_KEPT = 1000


def with_topics(topics: Topics, table: pa.Table) -> pa.Table:
    """The values of a rejected row mean nothing."""
    for name, values in zip((POSITION, DISTANCE, NOVELTY), topics.judge(table), strict=True):
        table = table.append_column(name, pa.array(values))
    return table


def added_columns(clusters: np.ndarray, names: Sequence[str], table: pa.Table) -> dict[str, Any]:
    """Those of ADDED, after `with_topics`."""
    positions = table[POSITION].to_numpy()
    cells = [
        pa.array(clusters[positions]),
        table[DISTANCE],
        pa.array(names, pa.string()).take(positions),
        table[NOVELTY],
    ]
    return dict(zip(ADDED.names, cells, strict=True))


@dataclass(frozen=True)
class Least:
    """The `limit` rows of each POSITION that come first by `order`."""

    rows: pa.Table
    order: tuple[str, ...]
    limit: int

    @staticmethod
    def of(rows: pa.Table, order: tuple[str, ...], limit: int) -> Least:
        positions = rows[POSITION].to_numpy()
        ranked = np.lexsort([*(rows[name].to_numpy() for name in reversed(order)), positions])
        rank = np.arange(len(rows)) - np.searchsorted(positions[ranked], positions[ranked])
        kept = rows.take(ranked[rank < limit])
        return Least(compacted(kept) if len(kept) and WORDS in kept.column_names else kept, order, limit)

    def merge(self, other: Least) -> Least:
        if not len(self.rows) or not len(other.rows):
            return self if len(self.rows) else other
        return Least.of(
            pa.concat_tables([self.rows, other.rows]).unify_dictionaries(), self.order, self.limit
        )


@dataclass(frozen=True)
class Findings:
    """Topics go by position. All but `sizes`, `labels` and `days` count a story once."""

    reasons: Reasons
    rejected_texts: Gathered
    sizes: Sum
    stories: Sum
    totals: Sum  # (topics, words): TF-IDF
    typical: Least
    most_copied: Gathered  # of triples: the story, its opening and its topic
    unfamiliar: Least  # a sample of the articles that fit no topic
    unfamiliar_counts: Sum  # their rows, their stories, and all stories that were judged
    labels: list[LabelCounts]
    days: list[DayCounts]

    @staticmethod
    def of(
        topics: Topics,
        stories: Stories,
        most_copied: Collection[int],
        label: str | None,
        is_scoring: bool,
        table: pa.Table,
    ) -> Findings:
        k, reasons = topics.model.k, array_of(table, REASON)
        is_usable, stands = mask_of(reasons.is_null()), stories.stands_for_story(table)
        no_known = mask_of(pc.equal(reasons, str(NO_KNOWN_WORDS)))
        limit = np.inf if topics.novelty_limit is None else topics.novelty_limit
        is_unfamiliar = no_known | (is_usable & (table[NOVELTY].to_numpy() > limit))
        unfamiliar = table.select([TEXT_KEY, WORDS, COUNTS, OPENING, CLOSING]).filter(is_unfamiliar & stands)

        rows = usable(table)
        firsts = table.select([TEXT_KEY, WORDS, COUNTS, OPENING, POSITION, DISTANCE]).filter(
            is_usable & stands
        )
        own, clusters = firsts[POSITION].to_numpy(), topics.model.clusters[rows[POSITION].to_numpy()]
        vocabulary = topics.preparation.vocabulary
        # An article that fits no saved topic would lend the nearest one its words.
        speaks = np.flatnonzero(~(is_scoring & is_unfamiliar[is_usable & stands]))
        copied = firsts.select([TEXT_KEY, OPENING, POSITION]).filter(
            np.isin(firsts[TEXT_KEY].to_numpy(), list(most_copied))
        )
        return Findings(
            reasons=Reasons.of(table),
            rejected_texts=rejected_texts(table),
            sizes=Sum(np.bincount(rows[POSITION].to_numpy(), minlength=k)),
            stories=Sum(np.bincount(own, minlength=k)),
            totals=Sum(summed(vocabulary.tfidf(Bags.of(firsts))[speaks], own[speaks], k)),
            typical=Least.of(firsts.drop_columns([WORDS, COUNTS]), (DISTANCE, TEXT_KEY), _EXAMPLES),
            most_copied=Gathered([tuple(row.values()) for row in copied.to_pylist()]),
            unfamiliar=Least.of(
                unfamiliar.append_column(POSITION, pa.array(np.zeros(len(unfamiliar)))),
                (TEXT_KEY,),
                _UNFAMILIAR_KEPT,
            ),
            unfamiliar_counts=Sum(
                np.array([is_unfamiliar.sum(), len(unfamiliar), ((is_usable | no_known) & stands).sum()])
            ),
            labels=[LabelCounts.of(label, clusters, array_of(rows, label))] if label else [],
            days=[DayCounts.of(pa.array(clusters), rows[DAY])] if DAY in rows.column_names else [],
        )

    def merge(self, other: Findings) -> Findings:
        return Findings(*merge(list(vars(self).values()), list(vars(other).values())))

    def examples(self, position: int) -> list[str]:
        rows = self.typical.rows
        return list(map(legible, rows[OPENING].filter(rows[POSITION].to_numpy() == position).to_pylist()))


def legible(opening: str) -> str:
    return " ".join(html.unescape(opening).split())
