"""The rows that are clustered: their sizes, and how they are drawn."""

from __future__ import annotations

import re
from argparse import ArgumentTypeError
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

WORDS_PER_DOCUMENT = 80


@dataclass(frozen=True)
class Shape:
    name: str
    rows: int
    columns: int
    k: int
    kind: str = "overlapping"

    def __str__(self) -> str:
        return f"{self.name} {self.rows}x{self.columns} k={self.k}"

    def scaled(self, scale: float) -> Shape:
        return replace(self, rows=max(round(self.rows * scale), min(self.rows, max(1000, 4 * self.k))))

    def draw(self, seed: int) -> tuple[Any, np.ndarray]:
        """The rows, and the group that each was drawn from."""
        random = np.random.default_rng([seed, self.columns, self.k])
        shares = random.lognormal(sigma=0.7, size=self.k)
        groups = random.choice(self.k, self.rows, p=shares / shares.sum())
        return KINDS[self.kind](self, groups, random), groups


def _mixture(shape: Shape, groups: np.ndarray, random: np.random.Generator, apart: float) -> np.ndarray:
    """Gaussians of uneven width, whose centres are typically `apart` standard deviations from each other."""
    centers = random.normal(scale=apart / np.sqrt(2 * shape.columns), size=(shape.k, shape.columns))
    rows = random.standard_normal((shape.rows, shape.columns))
    rows *= random.uniform(0.7, 1.3, shape.k)[groups, None]
    rows += centers[groups]
    return rows


def _tfidf(shape: Shape, groups: np.ndarray, random: np.random.Generator) -> sparse.csr_matrix:
    """Words follow Zipf's law. A third of a document's words come from its topic's own ranking."""
    size = (shape.rows, WORDS_PER_DOCUMENT)
    ranks = (shape.columns ** random.random(size)).astype(int)
    offsets = random.integers(shape.columns, size=shape.k)[groups, None] * (random.random(size) < 1 / 3)
    words = ((ranks + offsets) % shape.columns).ravel()
    documents = np.repeat(np.arange(shape.rows), WORDS_PER_DOCUMENT)
    counts = sparse.csr_matrix((np.ones(len(words)), (documents, words)), (shape.rows, shape.columns))
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts)


KINDS = {
    "overlapping": lambda shape, groups, random: _mixture(shape, groups, random, apart=8),
    "separated": lambda shape, groups, random: _mixture(shape, groups, random, apart=60),
    "skewed": lambda shape, groups, random: np.exp(_mixture(shape, groups, random, apart=8) / 3),
    "uniform": lambda shape, groups, random: random.random((shape.rows, shape.columns)),
    "tfidf": _tfidf,
}
SHAPES = {
    shape.name: shape
    for shape in (
        Shape("small", 100_000, 190, 8),
        Shape("short", 120_000, 160, 10),
        Shape("mid", 2_000_000, 32, 50),
        Shape("tall", 10_000_000, 8, 20),
        Shape("wide", 200_000, 384, 256),
        Shape("separated", 1_500_000, 24, 30, "separated"),
        Shape("uniform", 1_000_000, 12, 25, "uniform"),
        Shape("skewed", 700_000, 60, 16, "skewed"),
        Shape("million", 1_000_000, 16, 7),
        Shape("tiny", 1000, 10, 5),
        Shape("centres", 100_000, 16, 1000),
        Shape("columns", 40_000, 1000, 10),
        Shape("tfidf", 100_000, 30_000, 20, "tfidf"),
        Shape("medium", 300_000, 20, 12),
        Shape("pairwise", 10_000, 8, 10, "skewed"),
        Shape("linkage", 100_000, 4, 12),
    )
}


def parse_shape(text: str) -> Shape:
    if text in SHAPES:
        return SHAPES[text]
    match = re.fullmatch(rf"(\d+)x(\d+)x(\d+)(?::({'|'.join(KINDS)}))?", text)
    if not match:
        raise ArgumentTypeError(f"expected one of {', '.join(SHAPES)}, or ROWSxCOLUMNSxK[:{'|'.join(KINDS)}]")
    kind = match[4] or "overlapping"
    return Shape(kind, int(match[1]), int(match[2]), int(match[3]), kind)
