"""Every measure of a clustering, for several clusterings of one dataset in the same two passes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import Dataset, InMemory, merge
from kmeans_spark.core.model import Model
from kmeans_spark.core.quality.agreement import Agreement
from kmeans_spark.core.quality.moments import Moments, Spread
from kmeans_spark.core.quality.sample import LabelledSample
from kmeans_spark.core.quality.silhouette import Silhouette, textbook_silhouettes
from kmeans_spark.errors import InputError

# Tuned: the rows up to which all pairs are compared, and those of a quicker estimate.
EXACT_ROWS, _ESTIMATE_ROWS = 20_000, 6_000
_PIECE_VALUES = 1 << 21  # held at a time: 16 MB


@dataclass(frozen=True)
class Quality:
    """Arrays have an entry for each cluster that has rows, in the order of `clusters`.

    Distances are Euclidean on the dataset's rows; on a cosine dataset `silhouette_squared` is thus the
    cosine silhouette. With one cluster, the measures that compare clusters are NaN. `total_squares` is
    the WSSSE that one cluster would have.
    """

    clusters: np.ndarray
    sizes: np.ndarray
    weights: np.ndarray
    cluster_wssse: np.ndarray
    cluster_silhouettes: np.ndarray
    cluster_silhouettes_squared: np.ndarray
    wssse: float
    total_squares: float
    silhouette: float = np.nan
    silhouette_error: float = np.nan
    silhouette_squared: float = np.nan
    calinski_harabasz: float = np.nan
    davies_bouldin: float = np.nan
    nmi: float | None = None
    ari: float | None = None
    purity: float | None = None


def measure(
    data: Dataset, models: Sequence[Model] = (), *, classes: bool = False, seed: int = 0, rough: bool = False
) -> list[Quality]:
    """Scores each model, or with no models each label column, over all rows in two passes.

    With `classes`, the last label column holds known classes, which give `nmi`, `ari` and `purity`.
    The textbook silhouette is exact up to `EXACT_ROWS` rows, and an estimate beyond, which `rough` makes
    from a smaller sample.
    """
    rows = _ESTIMATE_ROWS if rough and data.count > EXACT_ROWS else EXACT_ROWS
    return Clusterings(data, models, classes).measure(rows, seed)


def estimate(
    data: Dataset, models: Sequence[Model] = (), *, classes: bool = False, seed: int = 0
) -> list[Quality]:
    """Like `measure`, but past `EXACT_ROWS` rows it scores the dataset's sample, which a fit has drawn.

    `sizes` then count rows of the sample, while `weights` and `wssse` stand for all rows.
    """
    small = data.count <= EXACT_ROWS
    rows = data.sample(seed, EXACT_ROWS) if small else data.any_sample(seed, EXACT_ROWS)
    sample = InMemory(rows, data.metric)
    population = None if sample.whole is data.whole else data.count
    return Clusterings(sample, models, classes).measure(
        EXACT_ROWS if small else _ESTIMATE_ROWS, seed, population
    )


class Clusterings:
    """The ways in which `models`, or else the label columns, divide a dataset."""

    def __init__(self, data: Dataset, models: Sequence[Model] = (), classes: bool = False) -> None:
        self._data, self._labeller = data, _Labeller(tuple(models), classes)
        if data.whole is not None and models:  # assign once instead of in each pass
            labels = [self._labeller.clusters(data.whole), *self._labeller.known(data.whole)]
            self._data = InMemory(replace(data.whole, labels=np.column_stack(labels)), data.metric)
            self._labeller = _Labeller((), classes)

    def measure(self, rows: int, seed: int, population: int | None = None) -> list[Quality]:
        moments, (sample,), agreements = self._first_pass(rows, seed)
        textbook = _textbook(sample, moments, "euclidean", population)
        qualities = list(map(_quality, moments, self.spreads(moments), textbook))
        for i, agreement in enumerate(agreements):
            qualities[i] = replace(qualities[i], **agreement.scores())
        return qualities

    def moments(self) -> list[Moments]:
        """One pass."""
        return self._first_pass()[0]

    def spreads(self, moments: list[Moments]) -> list[Spread]:
        """One pass."""
        return self._fold(
            lambda block, labels, known: [
                Spread.of(block.rows, block.row_weights, column, each)
                for column, each in zip(labels.T, moments, strict=True)
            ]
        )

    def silhouettes(self, distance: str, seed: int = 0) -> tuple[list[Moments], list[Silhouette]]:
        """One pass. `distance` is "euclidean" or "manhattan"."""
        moments, (sample,), _ = self._first_pass(EXACT_ROWS, seed)
        return moments, _textbook(sample, moments, distance)

    def _first_pass(self, sample_rows: int = 0, seed: int = 0) -> list[Any]:
        return self._fold(
            lambda block, labels, known: [
                [Moments.of(block.rows, block.row_weights, column) for column in labels.T],
                [LabelledSample.of(Block(block.rows, block.weights), labels, sample_rows, seed)]
                if sample_rows
                else [],
                [
                    Agreement.of(column, classes, block.row_weights)
                    for classes in known
                    for column in labels.T
                ],
            ]
        )

    def _fold(self, function: Callable[[Block, np.ndarray, list[np.ndarray]], Any]) -> Any:
        labeller = self._labeller

        def on_block(block: Block) -> _Found:
            if block.weights is not None and not block.weights.all():
                block = block.take(block.weights > 0)
            # Pieces bound the temporary arrays, however large an array in memory is.
            step = max(256, _PIECE_VALUES * len(block) // max(block.stored_values, 1))
            pieces = (block.take(slice(start, start + step)) for start in range(0, len(block), step))
            results = (
                _Found(function(each, labeller.clusters(each), labeller.known(each))) for each in pieces
            )
            return reduce(_Found.merge, results, _Found(None))

        found = self._data.fold(on_block).value
        if found is None:
            raise InputError("Every row has a weight of zero.")
        return found


@dataclass(frozen=True)
class _Labeller:
    """Travels to the workers, which the dataset must not."""

    models: tuple[Model, ...]
    classes: bool

    def clusters(self, block: Block) -> np.ndarray:
        if self.models:
            return np.array([model.assign(block.rows)[0] for model in self.models], np.int64).T
        assert block.labels is not None
        return block.labels[:, : -1 if self.classes else None]

    def known(self, block: Block) -> list[np.ndarray]:
        return [block.labels[:, -1]] if self.classes and block.labels is not None else []


@dataclass(frozen=True)
class _Found:
    """A result, or None from rows that all weigh nothing."""

    value: Any

    def merge(self, other: _Found) -> _Found:
        if self.value is None or other.value is None:
            return self if other.value is None else other
        return _Found(merge(self.value, other.value))


def _textbook(
    sample: LabelledSample, moments: list[Moments], distance: str, population: int | None = None
) -> list[Silhouette]:
    block, labels = sample.drawn()
    share = len(block) / (population or moments[0].sizes.sum())
    return textbook_silhouettes(block, labels, moments, distance, share)


def _quality(moments: Moments, spread: Spread, textbook: Silhouette) -> Quality:
    undefined = np.full(len(moments.ids), np.nan)
    basics = (moments.ids, moments.sizes, moments.weights, moments.scatter)
    wssse = float(moments.scatter.sum())
    if len(moments.ids) < 2:
        return Quality(*basics, undefined, undefined, wssse, wssse)
    return Quality(
        *basics,
        cluster_silhouettes=textbook.by_cluster,
        cluster_silhouettes_squared=spread.silhouettes / moments.weights,
        wssse=wssse,
        total_squares=wssse + moments.between(),
        silhouette=textbook.mean,
        silhouette_error=textbook.error,
        silhouette_squared=spread.silhouette(),
        calinski_harabasz=moments.calinski_harabasz(),
        davies_bouldin=spread.davies_bouldin(moments),
    )
