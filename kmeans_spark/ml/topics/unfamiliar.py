"""Notices when many articles fit no topic, and says what they are about."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
from scipy import sparse

from kmeans_spark.features.text.articles import OPENING, excerpts_of
from kmeans_spark.features.text.bags import Bags
from kmeans_spark.features.text.keywords import keywords
from kmeans_spark.features.text.tfidf import Vocabulary
from kmeans_spark.features.text.topic_words import USUALLY_UNFAMILIAR
from kmeans_spark.ml.topics.findings import legible

_NOTABLE_SHARE = 0.08
_BY_CHANCE = 0.005
_EXAMPLES = 5


def are_many(unfamiliar: int, stories: int, fitted_stories: int) -> bool:
    """Whether their share is notable, and above that among the fitted stories by Fisher's exact test."""
    if not unfamiliar or unfamiliar < _NOTABLE_SHARE * stories:
        return False
    from scipy.stats import hypergeom

    both = unfamiliar + round(USUALLY_UNFAMILIAR * fitted_stories)
    return bool(hypergeom.sf(unfamiliar - 1, stories + fitted_stories, both, stories) < _BY_CHANCE)


def describe(articles: pa.Table, known: Vocabulary) -> tuple[dict[str, float], list[str]]:
    """Their keywords, against the articles that the model was fitted on, and those that have most of them."""
    bags = Bags.of(articles)
    words, word = bags.words.dictionary, bags.words.indices.to_numpy()
    before = np.append(known.frequencies, 0)[known.places(words)]
    here = np.bincount(word, minlength=len(words))
    # The last column stands for the words that only the earlier articles have.
    counts = [
        np.append(here * (here > 1 if here.max() > 1 else 1), 0),
        np.append(before, known.frequencies.sum() - before.sum()),
    ]
    (found,) = keywords(
        [*words.to_pylist(), ""], sparse.csr_matrix(np.array(counts, float)), [excerpts_of(articles)]
    )
    weights = np.array([found.get(each, 0) for each in words.to_pylist()])
    scores = np.add.reduceat(weights[word], bags.starts[:-1]) / np.sqrt(np.diff(bags.starts))
    best = articles[OPENING].take(np.argsort(-scores, kind="stable")[:_EXAMPLES])
    return found, list(map(legible, best.to_pylist()))
