"""Finds a short rule for each segment, and counts how well it picks out the segment's rows.

A rule grows a condition at a time. The new one may join any part of the rule with AND or OR, and after each
step every condition is chosen again with the others held. Both steps maximise Matthews' correlation on a
sample; F1 would favour "every row" for a large segment. A decision tree never revises a split, so it
needs more conditions to be as faithful.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa

from kmeans_spark.features.table.conditions import Condition, Group, Rule
from kmeans_spark.features.table.encoding import Category, Encoding, Number, doubles
from kmeans_spark.features.table.rule_edits import (
    Opening,
    additions,
    in_reading_order,
    removals,
    replacements,
)

MOST_CONDITIONS = 5
_LEAST_GAIN = 0.008  # in the correlation, for one more condition
_ROUNDING_LOSS = 0.002  # in the correlation, for a rounder threshold
_ROWS, _LEAST_SEGMENT_ROWS = 6_000, 400
_MOST_COLUMNS = 32
_BINS = 40  # over all rows, and as many again shared out among the segments
_MOST_LISTED = 4  # levels after IN or NOT IN

_EVERY_ROW, _NO_ROW = Group("AND", ()), Group("OR", ())


def find_rules(
    sample: pa.Table, encodings: Sequence[Encoding], clusters: np.ndarray, numbers: Sequence[int]
) -> list[Rule]:
    """A rule for each of `numbers`. The sample has a column for each encoding, and `clusters` its rows'."""
    clusters = np.asarray(clusters)
    rows, weights = _drawn_by_segment(clusters)
    search = _Search(
        sample.select([each.name for each in encodings]).take(rows), encodings, clusters[rows], weights
    )
    return [search.rule_for(clusters[rows] == number) for number in numbers]


@dataclass(frozen=True)
class RuleCounts:
    """For each rule: the rows that meet it, the rows of its segment, and the rows that are both."""

    matched: np.ndarray
    members: np.ndarray
    hits: np.ndarray

    @staticmethod
    def of(
        rules: Sequence[Rule], numbers: Sequence[int], table: pa.Table, clusters: np.ndarray
    ) -> RuleCounts:
        counts = []
        for rule, number in zip(rules, numbers, strict=True):
            matched, members = rule.mask(table), np.asarray(clusters) == number
            counts.append([np.count_nonzero(each) for each in (matched, members, matched & members)])
        return RuleCounts(*np.array(counts, np.int64).reshape(-1, 3).T)

    def merge(self, other: RuleCounts) -> RuleCounts:
        return RuleCounts(self.matched + other.matched, self.members + other.members, self.hits + other.hits)

    @property
    def precision(self) -> list[float | None]:
        return _shares(self.hits, self.matched)

    @property
    def recall(self) -> list[float | None]:
        return _shares(self.hits, self.members)


def _shares(parts: np.ndarray, wholes: np.ndarray) -> list[float | None]:
    return [
        part / whole if whole else None for part, whole in zip(parts.tolist(), wholes.tolist(), strict=True)
    ]


def _drawn_by_segment(clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some rows and how many each stands for. A small segment keeps all of its own."""
    _, positions, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    shares = np.clip(np.maximum(_ROWS / max(len(clusters), 1), _LEAST_SEGMENT_ROWS / sizes), 0, 1)[positions]
    rows = np.flatnonzero(np.random.default_rng(0).random(len(clusters)) < shares)
    return rows, 1 / shares[rows]


class _Thresholds:
    """A number column in bins. A blank goes with the value that fills it, as it does in the model."""

    def __init__(self, number: Number, cells: pa.ChunkedArray, segments: Sequence[np.ndarray]) -> None:
        self._number, self.values = number, number.filled(cells)
        self._has_blanks = bool(np.isnan(doubles(cells)).any())
        edges = np.unique(self.values)
        if len(edges) > 2 * _BINS:
            own = [_quantiles(self.values[rows], max(2, _BINS // len(segments))) for rows in segments]
            edges = np.unique(np.concatenate([_quantiles(self.values, _BINS), *own]))
        self._edges = edges[1:]
        self.bins, self.size = np.searchsorted(self._edges, self.values, side="right"), len(edges)

    def condition(self, first_bins: np.ndarray, is_rest: bool) -> Condition:
        return self.at(float(self._edges[len(first_bins) - 1]), ">=" if is_rest else "<")

    def at(self, threshold: float, operator: str) -> Condition:
        takes_blanks = self._has_blanks and (self._number.fill < threshold) == (operator == "<")
        return Condition(self._number.name, operator, (threshold,), takes_blanks)


class _Levels:
    """A category or a flag, with a bin for each level. A condition lists the sample's spellings."""

    def __init__(self, encoding: Encoding, cells: pa.ChunkedArray) -> None:
        self._name = encoding.name
        if isinstance(encoding, Category):
            codes = encoding.codes(cells)
        else:
            codes = encoding.filled(cells) > np.mean(encoding.flag or 0)
        known, self.bins = np.unique(codes, return_inverse=True)
        self.size = len(known)
        if pa.types.is_floating(cells.type):
            cells = pa.chunked_array([pa.array(doubles(cells), from_pandas=True)])
        found = cells.combine_chunks().dictionary_encode("encode")
        first = np.unique(found.indices.to_numpy(), return_index=True)[1]
        self._spellings = list(zip(found.dictionary.to_pylist(), self.bins[first].tolist(), strict=True))

    def condition(self, first_bins: np.ndarray, is_rest: bool) -> Condition:
        inside, outside = (
            [cell for cell, level in self._spellings if ((level in first_bins) != is_rest) == side]
            for side in (True, False)
        )
        is_listed = len(inside) <= len(outside)
        values = tuple(sorted(cell for cell in (inside if is_listed else outside) if cell is not None))
        return Condition(self._name, "IN" if is_listed else "NOT IN", values, None in inside)


class _Search:
    def __init__(
        self, table: pa.Table, encodings: Sequence[Encoding], clusters: np.ndarray, weights: np.ndarray
    ) -> None:
        self._table, self._weights = table, weights
        segments = [np.flatnonzero(clusters == number) for number in np.unique(clusters)]
        self._by_name = {
            each.name: _Thresholds(each, cells, segments)
            if isinstance(each, Number) and not each.flag
            else _Levels(each, cells)
            for each, cells in zip(encodings, table.columns, strict=True)
        }
        self._masks: dict[Rule, np.ndarray] = {}

    def rule_for(self, members: np.ndarray) -> Rule:
        if members.all() or not members.any():
            return _EVERY_ROW if members.any() else _NO_ROW
        self._members, self._size = members, float(self._weights[members].sum())
        self._use(list(self._by_name.values()))
        scores = self._scores(~self._mask(_NO_ROW), self._mask(_NO_ROW))[0].max(axis=(0, 2))
        self._use([self._columns[i] for i in np.sort(np.argsort(-scores, kind="stable")[:_MOST_COLUMNS])])
        score, rule = self._best_in(lambda condition: condition)
        while 0 < len(rule.conditions()) < MOST_CONDITIONS:
            grown = self._revised(*max(map(self._best_in, additions(rule)), key=lambda found: found[0]))
            if grown[0] < score + _LEAST_GAIN:
                break
            score, rule = self._pruned(*grown)
        for position in range(len(rule.conditions())):
            rule = self._rounded(*list(replacements(rule))[position])
        return in_reading_order(rule)

    def _use(self, columns: list[_Thresholds | _Levels]) -> None:
        """Lays out the bins of these columns for one `bincount`, with the segment's rows counted apart."""
        self._columns, self._width = columns, max(2, *(each.size for each in columns))
        slots = [2 * (i * self._width + each.bins) + self._members for i, each in enumerate(columns)]
        self._slots = np.column_stack(slots)
        self._has_levels = np.array([isinstance(each, _Levels) for each in columns])
        sizes, taken = np.array([[each.size] for each in columns]), np.arange(1, self._width)
        is_short = np.minimum(taken, sizes - taken) <= _MOST_LISTED
        self._allowed = (taken < sizes) & (is_short | ~self._has_levels[:, None])
        self._padding = np.arange(self._width) >= sizes

    def _revised(self, score: float, rule: Rule) -> tuple[float, Rule]:
        for position in range(len(rule.conditions())):
            found = self._best_in(list(replacements(rule))[position][0])
            if found[0] > score + 1e-9:
                score, rule = found
        return score, rule

    def _pruned(self, score: float, rule: Rule) -> tuple[float, Rule]:
        """Drops a condition that later ones have made idle."""
        for shorter in removals(rule):
            without = float(self._correlation(np.zeros(()), np.zeros(()), self._mask(shorter)))
            if without > score - _LEAST_GAIN / 2:
                return without, shorter
        return score, rule

    def _best_in(self, opening: Opening) -> tuple[float, Rule]:
        scores, order = self._scores(*self._stakes(opening))
        is_rest, column, last = np.unravel_index(scores.argmax(), scores.shape)
        if scores.max() <= 1e-6:
            return 0.0, _EVERY_ROW
        condition = self._columns[column].condition(order[column, : last + 1], bool(is_rest))
        return float(scores.max()), opening(condition)

    def _stakes(self, opening: Opening) -> tuple[np.ndarray, np.ndarray]:
        """The rows that the open place decides, and those that meet the rule whatever goes there."""
        settled = self._mask(opening(_NO_ROW))
        return self._mask(opening(_EVERY_ROW)) & ~settled, settled

    def _scores(self, open_rows: np.ndarray, settled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Scores by (first bins or the rest, column, last of the first bins), and the order of the bins."""
        count = len(self._columns)
        weights = np.repeat(self._weights[open_rows], count)
        sums = np.bincount(self._slots[open_rows].ravel(), weights, 2 * count * self._width)
        others, hits = sums.reshape(count, self._width, 2).transpose(2, 0, 1)
        # The best set of levels is a run of them in order of precision (Breiman et al., 1984).
        keys = np.where(self._has_levels[:, None], hits / np.maximum(hits + others, 1e-9), 0.0)
        order = np.argsort(np.where(self._padding, 2.0, keys), axis=1, kind="stable")
        hits, rows = (_both_sides(np.take_along_axis(each, order, 1)) for each in (hits, hits + others))
        return np.where(self._allowed, self._correlation(hits, rows, settled), 0.0), order

    def _correlation(self, hits: np.ndarray, rows: np.ndarray, settled: np.ndarray) -> np.ndarray:
        hits, rows = hits + self._weights @ (settled & self._members), rows + self._weights @ settled
        total, size = self._weights.sum(), self._size
        spread = np.maximum(rows * (total - rows), 0.5) * size * (total - size)
        return (total * hits - size * rows) / np.sqrt(spread)

    def _rounded(self, opening: Opening, condition: Condition) -> Rule:
        """Moves a threshold from the edge of a bin to the roundest number that does about the best."""
        column = self._by_name[condition.column]
        open_rows, settled = self._stakes(opening)
        if isinstance(column, _Levels):
            return opening(condition)
        values, bins = np.unique(column.values[open_rows], return_inverse=True)
        if len(values) < 2:
            return opening(condition)
        weights, side = self._weights[open_rows], int(condition.operator == ">=")
        hits, rows = (
            _both_sides(np.bincount(bins, w))[side] for w in (weights * self._members[open_rows], weights)
        )
        scores = self._correlation(hits, rows, settled)
        good = np.flatnonzero(scores >= scores.max() - _ROUNDING_LOSS)
        best = int(scores.argmax())
        span = values[good[0]], values[good[-1] + 1]
        for threshold in _round_numbers(*span, near=(values[best] + values[best + 1]) / 2):
            if np.searchsorted(values, threshold) - 1 in good:
                return opening(column.at(threshold, condition.operator))
        return opening(column.at(float(values[best + 1]), condition.operator))

    def _mask(self, rule: Rule) -> np.ndarray:
        if isinstance(rule, Group) and rule.parts:
            return reduce(
                np.logical_and if rule.operator == "AND" else np.logical_or, map(self._mask, rule.parts)
            )
        if rule not in self._masks:
            self._masks[rule] = rule.mask(self._table)
        return self._masks[rule]


def _quantiles(values: np.ndarray, count: int) -> np.ndarray:
    return np.sort(values)[np.linspace(0, len(values) - 1, count).astype(int)]


def _both_sides(counts: np.ndarray) -> np.ndarray:
    """For each place between two bins, the sum before it and the sum after it."""
    sums = counts.cumsum(axis=-1)
    return np.stack([sums[..., :-1], sums[..., -1:] - sums[..., :-1]])


def _round_numbers(low: float, high: float, near: float) -> Iterator[float]:
    """Numbers on each side of `near`, the roundest first."""
    if low < 0 <= high:
        yield 0.0
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for power in range(top, top - 12, -1):
        for unit in (10, 5):
            steps = near / (unit * 10.0 ** (power - 1))
            for count in sorted({math.floor(steps), math.ceil(steps)}, key=lambda each: abs(each - steps)):
                yield float(f"{count * unit}e{power - 1}")
