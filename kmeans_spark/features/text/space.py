"""The space that articles are clustered in: reduced TF-IDF, sparse TF-IDF, or sentence embeddings."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.core.block import Block, Matrix
from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.features.text.articles import TEXT_KEY, VECTOR
from kmeans_spark.features.text.bags import COUNTS, WORDS, Bags
from kmeans_spark.features.text.batch import NO_KNOWN_WORDS, as_cells, originals
from kmeans_spark.features.text.corpus import Corpus, draws_of
from kmeans_spark.features.text.preparation import TextPreparation
from kmeans_spark.features.text.stories import ROW, Stories
from kmeans_spark.io.read.cells import REASON, reject
from kmeans_spark.spark.distributed import open_source
from kmeans_spark.spark.rows import Gathered, Rows
from kmeans_spark.spark.runtime import Runtime


def vectors_of(preparation: TextPreparation, table: pa.Table) -> Matrix:
    if VECTOR in table.column_names:
        return pc.list_flatten(table[VECTOR]).to_numpy().reshape(len(table), table[VECTOR].type.list_size)
    return preparation.features(Bags.of(table))


def has_direction(vectors: Matrix) -> np.ndarray:
    return np.asarray(vectors.any(axis=1)) if isinstance(vectors, np.ndarray) else vectors.getnnz(axis=1) > 0


def with_vectors(preparation: TextPreparation, table: pa.Table) -> pa.Table:
    """Adds VECTOR where the space is dense, and rejects the articles that lie outside it."""
    vectors = vectors_of(preparation, table)
    if preparation.projection:
        table = table.append_column(VECTOR, as_cells(vectors))
    return reject(table, ~has_direction(vectors), NO_KNOWN_WORDS)


def open_vectors(
    rows: Rows, stories: Stories, corpus: Corpus, preparation: TextPreparation, metric: str, runtime: Runtime
) -> Dataset:
    """One vector for each story. `rows` are all articles, after `with_vectors`."""
    first = vectors_of(preparation, corpus.sample[:1])
    width = first.shape[1]
    row_values = width if isinstance(first, np.ndarray) else corpus.entries / corpus.texts
    columns = [VECTOR] if isinstance(first, np.ndarray) else [WORDS, COUNTS]
    rows = rows.select([TEXT_KEY, ROW, REASON, *columns]).map(partial(originals, stories))
    if isinstance(first, np.ndarray):
        rows = runtime.hold(rows, corpus.texts, width)
    source = _VectorSource(rows, partial(vectors_of, preparation), corpus.texts, width, row_values)
    return runtime.enter_context(open_source(source, METRICS[metric]))


@dataclass
class _VectorSource:
    rows: Rows
    vectors: Callable[[pa.Table], Matrix]
    count: int
    width: int
    row_values: float

    def fold(self, function: Callable[[Block], Any]) -> Any:
        vectors = self.vectors
        return self.rows.fold(lambda table: function(Block(vectors(table))))

    def draw(self, seed: int, share: float) -> Block:
        """In the order of the draws, so that row order changes nothing."""
        drawn = self.rows.fold(partial(_drawn, self.vectors, seed, share))
        if not drawn:
            return Block(np.empty((0, self.width)))
        draws, blocks = zip(*drawn.parts, strict=True)
        return Block.concat(blocks).take(np.argsort(np.concatenate(draws), kind="stable"))

    def close(self) -> None:
        pass


def _drawn(vectors: Callable[[pa.Table], Matrix], seed: int, share: float, table: pa.Table) -> Gathered:
    draws = draws_of(table, seed)
    return Gathered.of((draws[draws < share], Block(vectors(table.filter(draws < share)))))
