"""What is known of each topic, in a form that a model stores and that survives a merge."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain, islice, zip_longest
from typing import Any

from kmeans_spark.features.text import keywords
from kmeans_spark.features.text.chinese import simplified
from kmeans_spark.io.csv_text import ADDED_QUOTE
from kmeans_spark.ml.clustering.saved import SavedModel
from kmeans_spark.report.content import Accounting, Cluster, ColumnTreatment, Soundness

_LISTED_KEYWORDS = 15


@dataclass(frozen=True, kw_only=True)
class TopicFigures:
    clusters: Sequence[Cluster]  # their names are the model's to give
    accounting: Accounting
    soundness: Soundness | None = None
    is_first: bool = True  # no run came before

    @staticmethod
    def of_table(saved: SavedModel, rows: Sequence[Mapping[str, str]]) -> TopicFigures:
        """From the first release's clusters.csv, or from the names alone if there are no `rows`."""
        rows = rows or [{"keywords": name} for name in saved.names]
        clusters = [
            Cluster(
                number=number,
                name="",
                size=int(row.get("size", 0)),
                keywords={word: 1 / rank for rank, word in enumerate(row["keywords"].split(", "), 1) if word},
                examples=[re.sub(ADDED_QUOTE, "", row["typical_article"])]
                if row.get("typical_article")
                else [],
            )
            for number, row in zip(saved.names_by_number, rows, strict=True)
        ]
        total = sum(each.size for each in clusters)
        return TopicFigures(clusters=clusters, accounting=Accounting(rows_read=total, rows_clustered=total))

    def after(self, earlier_numbers: Sequence[int]) -> TopicFigures:
        clusters = [replace(each, is_new=each.number not in earlier_numbers) for each in self.clusters]
        return replace(self, clusters=clusters, is_first=False)

    def named(self, names: Sequence[str]) -> list[Cluster]:
        return [replace(each, name=name) for each, name in zip(self.clusters, names, strict=True)]

    def names(self, earlier: Mapping[int, str], given: Mapping[int, str]) -> list[str]:
        """A topic keeps its `earlier` name while most of that is among its keywords, in either script."""
        words = {each.number: list(each.keywords) for each in self.clusters}
        kept = {number: name for number, name in earlier.items() if _still_fits(name, words.get(number, []))}
        return keywords.names(words, {**kept, **given})

    def columns(self) -> dict[str, Sequence[Any]]:
        """Of clusters.csv."""
        return {
            "keywords": [", ".join(islice(each.keywords, _LISTED_KEYWORDS)) for each in self.clusters],
            "typical_article": [next(iter(each.examples), None) for each in self.clusters],
            "stories": [each.stories for each in self.clusters],
        }

    def merged(self, into: Mapping[int, int]) -> TopicFigures:
        parts: dict[int, list[Cluster]] = {}
        for each in self.clusters:
            parts.setdefault(into.get(each.number, each.number), []).append(each)
        return replace(self, clusters=[_joined(each) for _, each in sorted(parts.items())], soundness=None)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_json(values: Mapping[str, Any]) -> TopicFigures:
        columns = [ColumnTreatment(**each) for each in values["accounting"]["columns"]]
        return TopicFigures(
            is_first=values["is_first"],
            clusters=[Cluster(**each) for each in values["clusters"]],
            accounting=Accounting(**values["accounting"] | {"columns": columns}),
            soundness=values["soundness"] and Soundness(**values["soundness"]),
        )


def _still_fits(name: str, words: list[str]) -> bool:
    parts, known = simplified(name.split(", "))[0], set(simplified(words)[0])
    return 2 * sum(part in known for part in parts) > len(parts)


def _joined(parts: list[Cluster]) -> Cluster:
    if len(parts) == 1:
        return parts[0]
    weights: dict[str, float] = defaultdict(float)
    for part in parts:
        for word, weight in part.keywords.items():
            weights[word] += part.size * weight
    best = sorted(weights, key=lambda word: -weights[word])[: keywords.KEYWORDS]
    examples = filter(None, chain(*zip_longest(*(part.examples for part in parts))))
    return replace(
        parts[0],
        size=sum(part.size for part in parts),
        stories=sum(part.stories or 0 for part in parts),
        silhouette=None,
        keywords={word: weights[word] / weights[best[0]] for word in best},
        examples=list(islice(examples, max(len(part.examples) for part in parts))),
        labels=dict(sum((Counter(part.labels) for part in parts), Counter())),
    )
