"""A short signature of a text's wording, from which the overlap of two texts can be estimated.

This is one-permutation MinHash (Li, Owen and Zhang 2012) over every three words in a row: each such shingle
is hashed to one of `BINS` bins, and a bin keeps its least value.
"""

from __future__ import annotations

import numpy as np

BINS = 128
EMPTY = np.iinfo(np.uint16).max
_ODD = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)


def signatures(hashes: np.ndarray, text: np.ndarray, texts: int) -> np.ndarray:
    """(texts, BINS), from the hashes of their words in reading order. Under three words are one shingle."""
    is_whole = np.zeros(len(text), bool)
    is_whole[:-2] = text[2:] == text[:-2]
    shingles = hashes.copy()
    shingles[:-1] += hashes[1:] * _ODD[0] * (text[1:] == text[:-1])
    shingles[:-2] += hashes[2:] * _ODD[1] * is_whole[:-2]
    is_whole[np.flatnonzero(np.diff(text, prepend=-1))] = True
    parts = shingles[is_whole].view(np.uint16).reshape(-1, 4)
    least = np.full(texts * BINS, EMPTY, np.uint16)
    np.minimum.at(least, text[is_whole] * BINS + parts[:, 2] % BINS, np.minimum(parts[:, 3], EMPTY - 1))
    return least.reshape(texts, BINS)


def overlap(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of a random sample of two texts' shingles: how many both have, only the first, and only the second."""
    shared = (first == second) & (first != EMPTY)
    return shared.sum(axis=1), (first < second).sum(axis=1), (second < first).sum(axis=1)
