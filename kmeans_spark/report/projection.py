"""Puts rows of any width on a plane."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kmeans_spark.core.block import is_sparse
from kmeans_spark.language import say, translate
from kmeans_spark.report.wording import shorten

MAX_POINTS = 2000
_MAX_GUIDE_CELLS = 200_000


@dataclass(frozen=True)
class Plane:
    origin: np.ndarray  # (width,)
    axes: np.ndarray  # (width, 2)
    titles: Sequence[str]  # of the two axes
    numbered: bool  # whether positions are in units that a reader knows

    def place(self, rows: Any) -> np.ndarray:
        """Positions (n, 2) of dense or sparse rows."""
        return np.asarray(rows @ self.axes) - self.origin @ self.axes


def plane_for(
    rows: Any, centers: np.ndarray, columns: Sequence[str] = (), numbered: bool = True, language: str = "en"
) -> Plane:
    """The columns themselves if there are one or two, or else the plane that spreads the centres most."""
    width = centers.shape[1]
    if width <= 2 and numbered:
        return Plane(np.zeros(width), np.eye(width, 2), [*(columns or "xy"[:width]), ""], numbered=True)
    origin = centers.mean(axis=0)
    axes = np.eye(width, 2) if width <= 2 else _spreading_axes(rows, centers, origin)
    return Plane(origin, axes, [_direction(axis, columns, language) for axis in axes.T], numbered=False)


def _spreading_axes(rows: Any, centers: np.ndarray, origin: np.ndarray) -> np.ndarray:
    # Two centres only span a line. A few rows, at a weight too low to turn that line, give the other axis.
    guides = rows[spread_indices(rows.shape[0], max(2, min(200, _MAX_GUIDE_CELLS // len(origin))))]
    guides = guides.toarray() if is_sparse(guides) else guides
    offsets = np.vstack([centers - origin, 1e-3 * (guides - origin)])
    axes = np.linalg.svd(offsets, full_matrices=False)[2][:2].T
    # An SVD's signs are arbitrary; fixing them keeps the map the same way up from run to run.
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])


def _direction(axis: np.ndarray, columns: Sequence[str], language: str) -> str:
    """The columns that count most in an axis, on the side where they are high."""
    if not columns:
        return ""
    leading = [i for i in np.argsort(-np.abs(axis))[:2] if abs(axis[i]) > np.abs(axis).max() / 2]
    low, high = (
        ", ".join(shorten(columns[i], 32) for i in leading if sign * axis[i] > 0) for sign in (-1, 1)
    )
    ends = [low and say("← higher {columns}", columns=low), high and say("higher {columns} →", columns=high)]
    return "   ·   ".join(translate(end, language) for end in ends if end)


def spread_indices(count: int, limit: int = MAX_POINTS) -> np.ndarray:
    """Up to `limit` of `count` positions, shuffled so that no cluster is painted over the rest."""
    return np.random.default_rng(0).choice(count, min(count, limit), replace=False)
