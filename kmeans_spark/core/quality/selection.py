"""Chooses k from a sweep, and says why.

Each k is judged by its own silhouette and by the cost at its neighbours, never against the ends of the range.
So a wider range changes the pick only if one of the added k does better.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kmeans_spark.core.dataset import Dataset, InMemory, random_source
from kmeans_spark.core.model import Fit
from kmeans_spark.core.quality.measures import Quality, estimate, measure
from kmeans_spark.core.quality.moments import Moments
from kmeans_spark.core.quality.soundness import STABLE, Fitter, has_structure, least_gap, stability
from kmeans_spark.errors import InputError
from kmeans_spark.language import join, say

# Set on generated mixtures and on real tables. Silhouettes are squared ones unless they say otherwise.
_CLEAR_BEND, _CLEAR_BEND_AT_TWO = 1.7, 2.2  # almost any data halves well
_CHANCE_DROP = 0.4  # in the logarithm of the cost, times the root of the number of rows
_LEAST_KEPT = 0.6  # of a coarser clear k's silhouette, by a finer one
_REAL_GAP = 3.6  # see `least_gap`
_BEND_POWER, _K_POWER = 0.4, 0.15  # in the merit of a k where none is clear
_CONVINCING_PAIR, _PAIR_DISCOUNT = 0.8, 0.65
_ABOUT_AS_GOOD, _MOST_ALTERNATIVES = 0.85, 2
_WEAK = 0.35  # too low to rank directions by
_PLAINLY_APART = 0.9  # evenly spread rows never reach it
_SMALLEST_SHARE, _LARGEST_SHARE = 0.01, 0.8
_APART_DESPITE_SIZES = 0.7  # a textbook silhouette
_LOOKAHEAD_ROWS, _LOOKAHEAD_ROWS_PER_CLUSTER = 3_000, 100


@dataclass(frozen=True)
class Selection:
    """`fits` and `qualities` follow `ks`, in rising order; `chosen` is a position in them.

    `alternatives` are the positions of up to two other k that are about as good.

    `stability` is the mean ARI between fits on resampled rows. `structured` is False where evenly
    spread rows would cluster as well.
    """

    ks: list[int]
    fits: list[Fit]
    qualities: list[Quality]
    chosen: int
    reason: str
    stability: float
    structured: bool
    alternatives: list[int]

    @property
    def k(self) -> int:
        return self.ks[self.chosen]

    @property
    def fit(self) -> Fit:
        return self.fits[self.chosen]

    @property
    def quality(self) -> Quality:
        return self.qualities[self.chosen]


def select(
    data: Dataset, ks: Sequence[int], fitter: Fitter, seed: int = 0, even_sizes: bool = False
) -> Selection:
    """Fits every k in shared passes, and judges them on the sample that the fit drew.

    With `even_sizes`, a k that gives a few stray rows or nearly all rows a cluster is passed over, unless
    its clusters plainly stand apart: nobody can act on those.
    """
    ks = sorted(set(ks))
    fits = fitter(data, ks)
    models = [fit.model for fit in fits]
    qualities = estimate(data, models, seed=seed)
    missed = any(
        len(q.clusters) < np.count_nonzero(fit.sizes) for q, fit in zip(qualities, fits, strict=True)
    )
    if missed:  # a cluster too small for the sample
        qualities = measure(data, models, seed=seed)
    curve = _Curve(data, fits, qualities, fitter, seed)
    pick = curve.pick(np.ones(len(curve.ks), bool))
    even = np.array([_is_even(fits[i].sizes) for i in curve.positions])
    if even_sizes and even.any() and qualities[curve.positions[pick.at]].silhouette < _APART_DESPITE_SIZES:
        first, pick = pick, curve.pick(even)
        if not even[first.at]:
            passed_over = say(
                "k={k} was passed over: it gives a tiny cluster, or one of nearly all rows.",
                k=curve.ks[first.at],
            )
            pick = pick._replace(reason=join([pick.reason, passed_over]))
    chosen, k, reason = int(curve.positions[pick.at]), int(curve.ks[pick.at]), pick.reason
    agreement = stability(data, k, fitter, seed)
    structured = qualities[chosen].silhouette_squared >= _PLAINLY_APART or has_structure(data, k, seed)
    if not structured:
        warning = say(
            "The data shows no clear cluster structure for k up to {k}: evenly spread rows divide "
            "about as well, so the clusters are only a convenient way to slice it.",
            k=ks[-1],
        )
        reason = join([warning, reason])
    elif agreement < STABLE:
        reason = join([reason, say("Fits on resampled rows agree poorly (ARI {ari:.2f}).", ari=agreement)])
    alternatives = curve.positions[pick.alternatives].tolist()
    return Selection(ks, fits, qualities, chosen, reason, agreement, structured, alternatives)


class _Pick(NamedTuple):
    at: int  # on the curve, as are the alternatives
    reason: str
    alternatives: list[int]


class _Curve:
    """The cost and silhouette at each number of clusters above one that the sweep gave."""

    def __init__(
        self, data: Dataset, fits: Sequence[Fit], qualities: Sequence[Quality], fitter: Fitter, seed: int
    ) -> None:
        counts, first = np.unique([len(quality.clusters) for quality in qualities], return_index=True)
        self.ks, self.positions = counts[counts > 1], first[counts > 1]
        if not len(self.ks):
            raise InputError("Choosing k needs at least two distinct rows, and a k of 2 or more.")
        self._data, self._seed, self._models = data, seed, [fits[i].model for i in self.positions]
        self._scores = np.array([qualities[i].silhouette_squared for i in self.positions])
        total = qualities[0].total_squares
        self._costs = np.maximum([total, *(qualities[i].wssse for i in self.positions)], total * 1e-12)
        self._is_text_like = data.metric.spherical and self._scores.max() < _WEAK and len(self.ks) > 2
        if len(self.ks) > 1 and not self._is_text_like:
            further = self.ks[-1] + (self.ks[-1] - self.ks[-2]) * np.array([1, 2])
            shares = _costs_beyond(data, fits[self.positions[-1]], further.tolist(), fitter, seed)
            self._bends, drops = _bends([1, *self.ks, *further], [*self._costs, *(self._costs[-1] * shares)])
            is_sharp = self._bends >= np.where(self.ks == 2, _CLEAR_BEND_AT_TWO, _CLEAR_BEND)
            self._is_clear = is_sharp & (drops >= _CHANCE_DROP / np.sqrt(data.count))

    def pick(self, allowed: np.ndarray) -> _Pick:
        if len(self.ks) == 1:
            only = say("k={k} is the only clustering that the range and the data allow.", k=self.ks[0])
            return _Pick(0, only, [])
        if self._is_text_like:
            return self._where_cost_levels_off(allowed)
        clear = np.flatnonzero(self._is_clear & allowed)
        return self._finest(clear) if len(clear) else self._best_for_its_size(allowed)

    def _finest(self, clear: np.ndarray) -> _Pick:
        """Close groups part last, and the silhouette prefers them joined. So the last bend counts."""
        scores = self._scores[clear]
        clear = clear[scores >= min(_LEAST_KEPT * scores.max(), scores.max())]
        if len(clear) > 1:  # cutting groups along their longest axis bends the curve too
            sample = self._data.any_sample(self._seed, _LOOKAHEAD_ROWS)
            are_apart = np.array([least_gap(sample, self._models[i]) >= _REAL_GAP for i in clear])
            clear = clear[are_apart | (np.cumsum(are_apart) == 0) | (self._scores[clear] == scores.max())]
        at, coarser = int(clear[-1]), clear[:-1][-_MOST_ALTERNATIVES:].tolist()
        reason = say(
            "k={k}, because each cluster up to there tightens the fit much more than a further one does.",
            k=self.ks[at],
        )
        if coarser:
            also = say("The same holds for k={others}, with broader clusters.", others=self._listed(coarser))
            reason = join([reason, also])
        return _Pick(at, reason, coarser)

    def _best_for_its_size(self, allowed: np.ndarray) -> _Pick:
        ks, scores = self.ks, self._scores
        bonus = np.clip(self._bends, 1, _CLEAR_BEND) ** _BEND_POWER
        bonus[(ks == 2) & (scores < _CONVINCING_PAIR)] = _PAIR_DISCOUNT
        ranked = np.argsort(-np.maximum(scores, 1e-9) * bonus / ks**_K_POWER, kind="stable")
        at, *others = ranked[allowed[ranked]].tolist()
        others = sorted([i for i in others if scores[i] >= _ABOUT_AS_GOOD * scores[at]][:_MOST_ALTERNATIVES])
        if others:
            reason = say(
                "k={k}, because it best balances separation against the number of clusters; k={others} would "
                "do about as well, so choose by what you can act on.",
                k=ks[at],
                others=self._listed(others),
            )
        else:
            reason = say("k={k}, because it separates the rows best for its number of clusters.", k=ks[at])
        if scores.argmax() == len(ks) - 1:
            rising = say("Separation is highest at the largest k tried, so a larger one may do better.")
            reason = join([reason, rising])
        return _Pick(at, reason, others)

    def _where_cost_levels_off(self, allowed: np.ndarray) -> _Pick:
        """Topics level off slowly, so the fall from k/2 to k is set against that from k to 2k."""
        inner = self.ks[:-1]
        marks = np.array([inner / 2, inner, np.minimum(2 * inner, self.ks[-1])])
        costs = np.interp(marks, [1, *self.ks], self._costs)
        before, after = -np.diff(costs, axis=0) / np.diff(marks, axis=0)
        ratios = before / np.maximum(after, self._costs[0] * 1e-12)
        at = int(np.where(allowed[:-1], ratios, 0).argmax())
        reason = say(
            "k={k}, because the fit stops tightening quickly there. Separation is weak at every k, as is "
            "usual for text.",
            k=self.ks[at],
        )
        return _Pick(at, reason, [])

    def _listed(self, places: Sequence[int]) -> str:
        ks = self.ks[list(places)].tolist()
        return str(ks[0]) if len(ks) == 1 else say("{first:d} or {second:d}", first=ks[0], second=ks[1])


def _bends(ks: Sequence[int], costs: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """How many times faster the cost falls in the step to each k than in the two after, and how much further.

    On logarithmic axes the cost of evenly spread rows is a straight line, so 1 means no bend.
    """
    x, y = np.log(ks), -np.log(costs)
    steps = np.diff(x)[:-2]
    before, after = np.diff(y)[:-2] / steps, np.maximum((y[3:] - y[1:-2]) / (x[3:] - x[1:-2]), 1e-3)
    return before / after, (before - after) * steps


def _costs_beyond(data: Dataset, last: Fit, further: list[int], fitter: Fitter, seed: int) -> np.ndarray:
    """The WSSSE at k past the range, as shares of that at its end. They are fitted on a few rows."""
    count = max(_LOOKAHEAD_ROWS, _LOOKAHEAD_ROWS_PER_CLUSTER * further[-1])
    block = data.any_sample(seed, count)
    usable = np.flatnonzero(block.row_weights)
    if len(usable) > count:
        block = block.take(np.sort(random_source(seed, 3).choice(usable, count, replace=False)))
    if len(usable) <= further[-1]:  # assume evenly spread rows in a plane: few data fall faster
        return last.model.k / np.array(further)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*distinct rows")
        rows = InMemory(block, data.metric)
        fits = (
            [last, *fitter(rows, further)] if block is data.whole else fitter(rows, [last.model.k, *further])
        )
    labels = (fit.model.assign(block.rows)[0].astype(np.int64) for fit in fits)
    costs = np.array([Moments.of(block.rows, block.row_weights, each).scatter.sum() for each in labels])
    return np.maximum(costs[1:] / costs[0], 1e-12) if costs[0] else np.ones(len(further))


def _is_even(sizes: np.ndarray) -> bool:
    shares = sizes / sizes.sum()
    return bool(shares.max() <= _LARGEST_SHARE and shares.min() >= min(_SMALLEST_SHARE, 0.1 / len(shares)))
