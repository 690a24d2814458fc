"""Reduces TF-IDF to a few dense columns by randomised SVD (subspace iteration).

The top directions of plain TF-IDF each follow one frequent word, which splits short texts by that word and
not by topic. So the matrix is changed in ways that need no knowledge of the corpus:

- A word's weight is divided by the root of its mass, as in regularised spectral clustering: fully where
  texts are as short as headlines, and less the longer they are.
- A Chinese word also counts towards its characters, which ties 股市 to 港股 where the two never meet.
- Words in the lead count more: news states its subject first.
- The first direction, which is what all texts share, counts less.

With X the weighted words (texts x words) and E the spread of words over words and characters, the matrix is
XE. It is never formed: executors multiply by X, and the driver by E.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse

from kmeans_spark.core.dataset import random_source
from kmeans_spark.core.kernels.threads import over_ranges
from kmeans_spark.errors import InputError
from kmeans_spark.features.text.bags import Bags
from kmeans_spark.features.text.corpus import COPIES, Corpus
from kmeans_spark.features.text.sums import Sum, on_grid
from kmeans_spark.features.text.tfidf import Vocabulary, inverse_frequency, sublinear
from kmeans_spark.features.text.tokens import HAN

MOST_DIMENSIONS = 1000
MOST_VALUES = 25_000_000  # words x directions: every task holds the matrix

# Steps on the sample. Short texts need more of them, and each costs less.
_STEPS_IF_SHORT, _STEPS_IF_LONG = 8, 4
_SPARE_DIRECTIONS = 20

_SHORT_TEXT = 15  # distinct words
_CHARACTER = 0.8  # beside a word
_SHARED_DIRECTION = 0.3
_LONE_WORD = 0.25  # a word in a single text links it to no other
_NO_DIRECTION = 1e-4  # of a text of length 1, what is left is rounding noise


@dataclass(frozen=True)
class Projection:
    weights: np.ndarray  # (words,)
    matrix: np.ndarray  # (words, dimensions), float32

    def apply(self, vocabulary: Vocabulary, bags: Bags) -> np.ndarray:
        """Rows of length 1, or zero for a text that lies outside the directions kept."""
        rows = _weighted(vocabulary, self.weights, bags) @ self.matrix
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        return np.divide(rows, lengths, out=np.zeros_like(rows), where=lengths > _NO_DIRECTION)


def fit_projection(corpus: Corpus, vocabulary: Vocabulary, dimensions: int) -> Projection:
    """Iterates on a sample on the driver, then takes a step over all texts in Spark, unless those were all.

    Gives fewer than `dimensions` columns where the texts span fewer.
    """
    shortness = min(1.0, _SHORT_TEXT * corpus.texts / corpus.entries)
    weights, spread = _weights_and_spread(vocabulary, shortness)
    width = min(min(dimensions, corpus.texts) + _SPARE_DIRECTIONS, len(vocabulary))
    if len(vocabulary) * width > MOST_VALUES:
        raise InputError(
            f"{len(vocabulary):,} words by {dimensions} dimensions is past the limit of {MOST_VALUES:,} "
            "values: lower max-features or dimensions"
        )

    def step(directions: np.ndarray, gram_times: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return spread @ _orthonormal(spread.T @ gram_times(directions))

    copies = np.sqrt(corpus.sample[COPIES].to_numpy(), dtype=np.float32)
    sample = sparse.diags(copies) @ _weighted(vocabulary, weights, Bags.of(corpus.sample))
    transposed = sample.T.tocsr()
    directions = random_source(corpus.seed).standard_normal((len(vocabulary), width), np.float32)
    steps = round(np.interp(shortness, [0, 1], [_STEPS_IF_LONG, _STEPS_IF_SHORT]))
    for _ in range(steps if sample.nnz else 0):
        directions = step(directions, lambda basis: _times(transposed, _times(sample, basis)))
    if not corpus.census.is_sampled_whole:
        # Random directions stand in for those that the sample lacks.
        missing = (len(vocabulary), width - directions.shape[1])
        directions = np.hstack(
            [directions, random_source(corpus.seed, 1).standard_normal(missing, np.float32)]
        )
        directions = step(directions, partial(_gram_times, corpus, vocabulary, weights))
    matrix = np.ascontiguousarray(directions[:, :dimensions])
    matrix[:, 0] *= _SHARED_DIRECTION
    return Projection(weights, matrix)


def _times(rows: sparse.csr_matrix, basis: np.ndarray) -> np.ndarray:
    work = basis.shape[1] * rows.nnz / rows.shape[0]
    return np.concatenate(over_ranges(lambda start, stop: rows[start:stop] @ basis, rows.shape[0], work))


def _weighted(vocabulary: Vocabulary, weights: np.ndarray, bags: Bags) -> sparse.csr_matrix:
    return vocabulary.weigh(bags, sublinear(bags.lead_twice), weights).astype(np.float32)


def _weights_and_spread(vocabulary: Vocabulary, shortness: float) -> tuple[np.ndarray, sparse.csr_matrix]:
    """Each word's weight in X, and E."""
    words = len(vocabulary)
    spelling = sparse.hstack([sparse.identity(words), _characters(vocabulary.words)], format="csr")
    frequencies = np.minimum(spelling.T @ vocabulary.frequencies, vocabulary.texts)
    idf = inverse_frequency(frequencies, vocabulary.texts)
    mass, shared = frequencies * idf, frequencies > 1
    weights = idf / np.sqrt(1 + shortness * mass / np.mean(mass[shared] if shared.any() else mass))
    emphasis = np.where(shared, 1, _LONE_WORD)
    emphasis[words:] *= _CHARACTER
    spread = sparse.diags(1 / weights[:words]) @ spelling @ sparse.diags(weights * emphasis)
    return weights[:words], spread.astype(np.float32)


def _characters(words: pa.Array) -> sparse.csr_matrix:
    """How often each word holds each Chinese character."""
    found = [HAN.findall(word) for word in words.to_pylist()]
    distinct, columns = np.unique([ord(each) for word in found for each in word], return_inverse=True)
    starts = np.cumsum([0, *map(len, found)])
    return sparse.csr_matrix((np.ones(len(columns)), columns, starts), (len(words), len(distinct)))


def _gram_times(corpus: Corpus, vocabulary: Vocabulary, weights: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """XᵀX times `basis`, in one pass."""

    def part(table: pa.Table) -> Sum:
        rows = _weighted(vocabulary, weights, Bags.of(table))
        return Sum(on_grid(rows).T.tocsr() @ on_grid(rows @ basis))

    product = corpus.rows.fold(part)
    assert product
    return product.total.astype(np.float32)


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """The left singular vectors of a tall matrix, largest first, without those that are rounding noise."""
    precise = columns.astype(np.float64)
    squares, rotation = np.linalg.eigh(precise.T @ precise)
    kept = np.flatnonzero(squares > 1e-11 * squares[-1])[::-1]
    return columns @ (rotation[:, kept] / np.sqrt(squares[kept])).astype(np.float32)
