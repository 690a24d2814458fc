"""Rows shaped like a sentence model's."""

from __future__ import annotations

import numpy as np


def embedding_like(count: int, width: int, topics: int, seed: int = 0) -> np.ndarray:
    """Unit float32 rows about topics of uneven size, which gather in themes. Variance falls off by column."""
    random = np.random.default_rng([seed, width, topics])
    spectrum = np.arange(1, width + 1, dtype=np.float32) ** -0.4

    def spread(rows: int, scale: float) -> np.ndarray:
        return random.standard_normal((rows, width), np.float32) * (scale * spectrum)

    themes = spread(int(np.sqrt(topics)), 0.6)
    centers = themes[random.integers(len(themes), size=topics)] + spread(topics, 0.6)
    shares, rows = random.lognormal(size=topics), spread(count, 0.8)
    rows += centers[random.choice(topics, count, p=shares / shares.sum())]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows
