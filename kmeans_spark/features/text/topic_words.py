"""Topics in the full space of words, which tells how well an article fits one, and whether two are the same.

The reduced space that is clustered cannot: it keeps only the directions of the topics that it has seen, so an
article on anything else still lands near some centre.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from kmeans_spark.features.text.bags import Bags
from kmeans_spark.features.text.chinese import simplified
from kmeans_spark.features.text.preparation import TextPreparation
from kmeans_spark.features.text.sums import on_grid
from kmeans_spark.features.text.tfidf import Vocabulary, inverse_frequency, sublinear

USUALLY_UNFAMILIAR = 0.05  # the share of ordinary articles that lie past `novelty_limit`
SAME_TOPIC = 0.6  # a similarity

_OWN_WORD = 6  # times as heavy in a topic as in the rest
_FOLDS = 5
_LEAST_RELIABILITY = 0.25
# Of topics that are rebuilt from their centres.
_REBUILT_WORDS, _REBUILT_RELIABILITY = 2000, 0.55


@dataclass(frozen=True)
class TopicWords:
    """`totals` is `word_weights` summed over each topic's `sizes` articles, or else a guess at its mean."""

    vocabulary: Vocabulary
    totals: sparse.csr_matrix
    sizes: np.ndarray | None

    @staticmethod
    def of_centers(preparation: TextPreparation, centers: np.ndarray) -> TopicWords:
        """For a model of the first release, which stored only its centres."""
        vocabulary, projection = preparation.vocabulary, preparation.projection
        means = (
            centers @ projection.matrix.T * (projection.weights / vocabulary.idf) if projection else centers
        )
        lightest = np.sort(means, axis=1)[:, -_REBUILT_WORDS:][:, :1]
        return TopicWords(vocabulary, _unit(sparse.csr_matrix(means * (means >= lightest.clip(0)))), None)

    def novelty(self, bags: Bags) -> np.ndarray:
        """One minus the cosine to the nearest topic's own words. Unknown words add to an article's length."""
        unknown = float(inverse_frequency(np.zeros(1), self.vocabulary.texts)[0])
        rows = self.vocabulary.weigh(bags, sublinear(bags.lead_twice), self.vocabulary.idf**2, unknown**2)
        return 1 - (rows @ self._own_words).max(axis=1).toarray().ravel()

    def novelty_limit(self, sample: pa.Table, topics: np.ndarray) -> float:
        """What few further articles of the same kinds would pass. `sample` is some of those that were summed.

        An article fits better a topic that it is part of, so each is judged with its fold taken out.
        """
        assert self.sizes is not None
        found = []
        for fold in range(min(_FOLDS, len(sample))):
            bags, own = Bags.of(sample.take(np.arange(fold, len(sample), _FOLDS))), topics[fold::_FOLDS]
            rows = word_weights(self.vocabulary, bags)
            frequencies = self.vocabulary.frequencies - rows.getnnz(axis=0)
            vocabulary = Vocabulary(self.vocabulary.words, frequencies, self.vocabulary.texts - len(bags))
            totals = self.totals - summed(rows, own, len(self.sizes))
            sizes = self.sizes - np.bincount(own, minlength=len(self.sizes))
            found.append(TopicWords(vocabulary, totals, sizes).novelty(bags))
        return float(np.quantile(np.concatenate(found), 1 - USUALLY_UNFAMILIAR))

    def usual_novelty_limit(self) -> float:
        """Without articles to try: a cautious rule from public sets, in which short texts fit less well."""
        words_a_text = self.vocabulary.frequencies.sum() / self.vocabulary.texts
        return float(1 - min(0.02, 0.002 * np.sqrt(words_a_text)))

    def similarity(self, earlier: TopicWords) -> np.ndarray:
        """(topics, earlier topics): the cosine between what sets each apart, corrected for small topics.

        The mean of few articles is partly noise, which lowers every cosine (Spearman's attenuation).
        """
        spellings = pa.array(simplified(earlier.vocabulary.words.to_pylist())[0], pa.string())
        places = self.vocabulary.places(spellings)
        known = np.flatnonzero(places < len(self.vocabulary))
        cosines = self._contrast(1)[:, places[known]] @ earlier._contrast(1)[:, known].T
        return cosines.toarray() / np.sqrt(np.outer(self._reliability(), earlier._reliability()))

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {f"topic_{name}": getattr(self.totals, name) for name in ("data", "indices", "indptr")}
        return arrays if self.sizes is None else {**arrays, "topic_sizes": self.sizes}

    @staticmethod
    def from_arrays(vocabulary: Vocabulary, arrays: Mapping[str, np.ndarray]) -> TopicWords:
        parts = tuple(arrays[f"topic_{name}"] for name in ("data", "indices", "indptr"))
        totals = sparse.csr_matrix(parts, (len(parts[2]) - 1, len(vocabulary)))
        return TopicWords(vocabulary, totals, arrays.get("topic_sizes"))

    @cached_property
    def _own_words(self) -> sparse.csr_matrix:
        """With few topics less is asked, so that a subject which fills two of them keeps its words."""
        return self._contrast(min(_OWN_WORD, self.totals.shape[0] - 1)).T.tocsr()

    @property
    def _sizes(self) -> np.ndarray:
        return np.ones(self.totals.shape[0]) if self.sizes is None else self.sizes

    def _contrast(self, times: float) -> sparse.csr_matrix:
        return _unit(self._excess(times))

    def _excess(self, times: float) -> sparse.csr_matrix:
        """Each topic's mean less `times` the mean of all other articles, where that is positive."""
        excess = self.totals.copy()
        sizes = np.repeat(self._sizes, np.diff(excess.indptr))
        rest = np.asarray(self.totals.sum(axis=0)).ravel()[excess.indices] - excess.data
        others = np.maximum(self._sizes.sum() - sizes, 1)
        excess.data = np.maximum(excess.data / np.maximum(sizes, 1) - times * rest / others, 0)
        excess.eliminate_zeros()
        return excess

    def _reliability(self) -> np.ndarray:
        """The share of each contrast's squared length that another draw of articles would repeat."""
        if self.sizes is None:
            return np.full(self.totals.shape[0], _REBUILT_RELIABILITY)
        sizes = np.maximum(self.sizes, 2)
        noise = (1 - _squares(self.totals) / sizes**2) / (sizes - 1)  # articles have length 1
        return np.maximum(1 - noise / np.maximum(_squares(self._excess(1)), 1e-12), _LEAST_RELIABILITY)


def word_weights(vocabulary: Vocabulary, bags: Bags) -> sparse.csr_matrix:
    """TF-IDF with counts as they are: what an article is about, it repeats."""
    return vocabulary.weigh(bags, bags.lead_twice, vocabulary.idf)


def summed(rows: sparse.csr_matrix, topics: np.ndarray, k: int) -> sparse.csr_matrix:
    members = sparse.csr_matrix((np.ones(len(topics)), (topics, np.arange(len(topics)))), (k, len(topics)))
    return members @ on_grid(rows)


def continued(similarity: np.ndarray) -> dict[int, int]:
    """Topics, to the earlier ones that they continue. Of a topic that has split, the closest part does."""
    from scipy.optimize import linear_sum_assignment

    pairs = zip(*linear_sum_assignment(similarity * (similarity >= SAME_TOPIC), maximize=True), strict=True)
    return {int(topic): int(before) for topic, before in pairs if similarity[topic, before] >= SAME_TOPIC}


def _squares(rows: sparse.csr_matrix) -> np.ndarray:
    return np.asarray(rows.multiply(rows).sum(axis=1)).ravel()


def _unit(rows: sparse.csr_matrix) -> sparse.csr_matrix:
    return sparse.diags(1 / np.sqrt(np.maximum(_squares(rows), 1e-24))) @ rows
