"""The words that set each cluster apart, and a name made from them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np
from scipy import sparse

from kmeans_spark.features.text.furniture import Spellings, Usage
from kmeans_spark.features.text.tokens import HAN

KEYWORDS = 40
_CANDIDATES = 3 * KEYWORDS
_NAME_WORDS = 3
# A lone Chinese character, or one that is counted or pointed at: 一页, 两个, 这种.
_SAYS_LITTLE = re.compile("[一两几这那每]?.")


def keywords(
    words: Sequence[str], totals: sparse.csr_matrix, excerpts: Sequence[Sequence[str]]
) -> list[dict[str, float]]:
    """Gives each cluster's words, best first, the best weighing 1.

    `totals` is TF-IDF summed by cluster, and `excerpts` has some texts of each. Rows of `totals` past those
    count only towards the whole. A word scores its share of the cluster times the log of its lift over the
    whole: it must be both common here and rarer elsewhere.
    """
    overall = np.asarray(totals.sum(axis=0)).ravel()
    overall /= overall.sum() or 1
    legibility = np.array([0.2 if _SAYS_LITTLE.fullmatch(word) else 1.0 for word in words])
    is_alone = np.count_nonzero(totals.getnnz(axis=1)) == 1
    spellings = Spellings(words)
    found = []
    for row, texts in zip(totals, excerpts, strict=False):
        share = row.data / (row.data.sum() or 1)
        lift = 1.0 if is_alone else np.log(share / overall[row.indices])
        scores = share * lift * legibility[row.indices]
        best = np.lexsort((row.indices, -scores))[:_CANDIDATES]
        scored = {words[row.indices[i]]: float(scores[i]) for i in best if scores[i] > 0}
        usage = Usage(texts)
        printable = (
            word for word in scored if not (usage.is_furniture(word) or spellings.is_broken(word, usage))
        )
        kept = list(islice(printable, KEYWORDS)) or list(scored)[:KEYWORDS]
        found.append({word: scored[word] / scored[kept[0]] for word in kept})
    return found


def names(keywords: Mapping[int, Sequence[str]], kept: Mapping[int, str]) -> list[str]:
    """For each cluster by number, its `kept` name or its best few words; more, to tell it from another."""
    found = dict(kept)
    for number in [number for number in keywords if number not in kept]:
        words = _without_variants(keywords[number])
        lengths = range(min(_NAME_WORDS, len(words)), len(words) + 1)
        candidates = (", ".join(words[:length]) for length in lengths if length)
        found[number] = next((name for name in candidates if name not in found.values()), f"topic {number}")
    return [found[number] for number in keywords]


def _without_variants(words: Sequence[str]) -> list[str]:
    """Of "game" and "games", or of 游戏 and 游戏机, keeps the first."""
    kept: list[str] = []
    for word in words:
        if not any(_are_variants(*sorted((word, other), key=len)) for other in kept):
            kept.append(word)
    return kept


def _are_variants(short: str, long: str) -> bool:
    return short in long if HAN.search(short) else len(short) > 3 and long.startswith(short)
