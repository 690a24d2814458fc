"""Picks out of a report's figures the ones that a page leads with."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kmeans_spark.language import say
from kmeans_spark.report import wording
from kmeans_spark.report.content import MLLIB, Alternative, Changes, Cluster, ClusterReport, Contender, Trait

_NOTABLE_CONTRAST = 0.25
_GROWTH, _CHANCE = 1.25, 2.0  # a ratio of shares, and standard errors


def size_shares(clusters: Sequence[Cluster]) -> dict[int, float]:
    total = max(sum(cluster.size for cluster in clusters), 1)
    return {cluster.number: cluster.size / total for cluster in clusters}


def value_shares(clusters: Sequence[Cluster]) -> dict[int, float]:
    return {each.number: each.value_share for each in clusters if each.value_share is not None}


def most_valuable(clusters: Sequence[Cluster]) -> Cluster | None:
    """The cluster whose share of the value most exceeds its share of the rows."""
    sizes, values = size_shares(clusters), value_shares(clusters)
    valued = [cluster for cluster in clusters if cluster.number in values and len(clusters) > 1]
    if any(share > 1 for share in values.values()):  # gains and losses cancel, so a share says little
        return None
    return max(valued, key=lambda each: values[each.number] - sizes[each.number], default=None)


def strength(trait: Trait, position: int) -> float:
    """How far the cluster at `position` stands out on a trait, signed.

    It is 0 where that is unknown, and where a few large values pull the average shown the other way.
    """
    contrast, value = trait.contrasts[position], trait.values[position]
    return float(contrast) if value is not None and contrast * (value - trait.overall) > 0 else 0.0


def depths(trait: Trait) -> list[float]:
    """From -1 to 1, rising with how far each figure shown is from the overall one.

    A line reaches 1 only if some cluster stands a standard deviation out.
    """
    gaps = [0.0 if value is None else value - trait.overall for value in trait.values]
    widest = max(map(abs, gaps))
    reach = min(1.0, max((abs(each) for each in trait.contrasts if math.isfinite(each)), default=0.0))
    return [reach * math.copysign(abs(gap / widest) ** 0.7, gap) if widest else 0.0 for gap in gaps]


def separations(profile: Sequence[Trait], clusters: Sequence[Cluster]) -> dict[str, float]:
    """The share of each fitted column's variance that lies between clusters (eta squared), highest first."""
    shares = size_shares(clusters).values()
    between: dict[str, float] = {}
    whole: dict[str, float] = {}
    for trait in (each for each in profile if each.fitted):
        variance = 1.0 if trait.level is None else trait.overall * (1 - trait.overall)
        part = sum(share * c**2 for share, c in zip(shares, trait.contrasts, strict=True) if math.isfinite(c))
        between[trait.column] = between.get(trait.column, 0.0) + variance * part
        whole[trait.column] = whole.get(trait.column, 0.0) + variance
    found = {column: min(1.0, between[column] / (total or 1.0)) for column, total in whole.items()}
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def derived_in_rules(report: ClusterReport) -> list[str]:
    rules = " ".join(cluster.rule.sql for cluster in report.clusters if cluster.rule)
    derived = [column.name for column in report.accounting.columns if column.derived]
    return [name for name in derived if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", rules)]


def standout_traits(profile: Sequence[Trait], position: int, limit: int = 4) -> list[Trait]:
    """What most sets one cluster apart, a column at most once. A category is told by what the cluster has."""
    best: dict[str, Trait] = {}
    for trait in sorted(profile, key=lambda trait: -abs(strength(trait, position))):
        contrast = strength(trait, position)
        is_notable = (abs(contrast) if trait.level is None else contrast) >= _NOTABLE_CONTRAST
        # Several columns may mark the very same rows, as "No internet service" does.
        if is_notable and len(best) < limit and all(trait.values != each.values for each in best.values()):
            best.setdefault(trait.column, trait)
    return list(best.values())


def telling_traits(profile: Sequence[Trait], limit: int = 150) -> list[Trait]:
    """The --profile columns, then those on the cards, then the rest; each column's levels stay together."""
    positions = range(len(profile[0].values))
    on_cards = Counter(trait.column for position in positions for trait in standout_traits(profile, position))
    reach: dict[str, float] = {}
    for trait in profile:
        widest = max(abs(strength(trait, position)) for position in positions)
        reach[trait.column] = max(reach.get(trait.column, 0.0), widest)
    return sorted(profile, key=lambda t: (t.fitted, -on_cards[t.column], -reach[t.column], t.column))[:limit]


def leading_labels(cluster: Cluster, limit: int = 4) -> list[tuple[str, float]]:
    """The commonest categories of a cluster with their shares, the rest as one."""
    total = sum(cluster.labels.values())
    ranked = [(label, rows) for label, rows in Counter(cluster.labels).most_common() if rows]
    if len(ranked) > limit + 1:
        ranked[limit:] = [
            (say("{count} others", count=len(ranked) - limit), sum(rows for _, rows in ranked[limit:]))
        ]
    return [(label, rows / total) for label, rows in ranked]


class Origin(NamedTuple):
    """A cluster of another k. Shares are of all rows."""

    name: str
    share: float
    sources: list[tuple[int, float]]  # the chosen clusters that it draws on


def origins(alternative: Alternative) -> list[Origin]:
    """The largest first."""
    total, found = sum(alternative.overlap.values()), []
    for position, name in enumerate(alternative.names):
        drawn = Counter({pair[0]: rows for pair, rows in alternative.overlap.items() if pair[1] == position})
        sources = [(number, rows / total) for number, rows in drawn.most_common() if rows]
        found += [Origin(name, drawn.total() / total, sources)] if sources else []
    return sorted(found, key=lambda each: -each.share)


class Movement(NamedTuple):
    compared: int
    moved: int
    by_behaviour: int
    regrouped: bool
    before: list[int]  # the cluster numbers of the earlier run
    largest: list[tuple[tuple[int, int], int]]


def movement(changes: Changes, k: int) -> Movement:
    moves = Counter({pair: rows for pair, rows in changes.moves.items() if pair[0] != pair[1] and rows})
    return Movement(
        compared=sum(changes.moves.values()),
        moved=moves.total(),
        by_behaviour=moves.total() - (changes.moved_by_refit or 0),
        regrouped=changes.regrouped or len(changes.previous_sizes) not in (0, k),
        before=sorted({pair[0] for pair in changes.moves}),
        largest=moves.most_common(6),
    )


class Trend(NamedTuple):
    number: int
    name: str
    before: float  # shares of each run's rows, since days differ in volume
    now: float


class Trends(NamedTuple):
    new: list[Trend]
    growing: list[Trend]
    gone: list[Trend]


def trends(clusters: Sequence[Cluster], changes: Changes) -> Trends:
    earlier, later = max(sum(changes.previous_sizes.values()), 1), max(sum(each.size for each in clusters), 1)

    def trend(number: int, name: str, size: int) -> Trend:
        return Trend(number, name, changes.previous_sizes.get(number, 0) / earlier, size / later)

    def is_growing(each: Trend) -> bool:
        pooled = (each.before * earlier + each.now * later) / (earlier + later)
        error = math.sqrt(pooled * (1 - pooled) * (1 / earlier + 1 / later))
        return each.now >= _GROWTH * each.before and each.now - each.before > _CHANCE * error

    new = [trend(each.number, each.name, each.size) for each in clusters if each.is_new]
    continued = [trend(each.number, each.name, each.size) for each in clusters if not each.is_new]
    growing = sorted(filter(is_growing, continued), key=lambda each: each.before - each.now)
    return Trends(new, growing, [trend(n, changes.previous_names.get(n, ""), 0) for n in changes.ended])


class Duel(NamedTuple):
    ours: Contender
    theirs: Contender
    speed: wording.Verdict
    cost: wording.Verdict


def duels(contenders: Sequence[Contender]) -> list[Duel]:
    """Our result set against MLlib's, for each algorithm."""
    peers = {each.algorithm: each for each in contenders if each.engine == MLLIB}
    pairs = [(each, peers[each.algorithm]) for each in contenders if each.engine != MLLIB]
    return [
        Duel(ours, peer, wording.speed(ours.seconds, peer.seconds), wording.cost(ours.wssse, peer.wssse))
        for ours, peer in pairs
    ]
