"""Finds each row's nearest centre, and keeps the sums that make the next centres.

A tile of rows is scored against every centre by a float32 matrix product. Where rounding could
have picked the wrong centre, the row is settled in float64, so labels are those of exact arithmetic.

The bound on that rounding. Let u = 2^-24, and let x and c be a row and a centre, shifted and scaled. A
score is |c|^2 - 2 x . c. A sum of t products errs by at most t u times the sum of their sizes, in any order
(Jeannerod and Rump, 2013). Rounding x, c and |c|^2, and adding the last, costs under 8 u more. So with
g = (t + 8) u, by Cauchy and Schwarz, a score errs by at most

    g (2 |x| |c| + |c|^2).

Let the lowest score's centre have length b and lie at distance r from x, so that |x| <= b + r. Its score
errs by at most g (3 b^2 + 2 b r) <= g (4 b^2 + r^2). A rival at distance D has |c| <= b + r + D, so its score
errs by at most g (3 (b + r)^2 + 4 (b + r) D + D^2) <= g (8 b^2 + 8 r^2 + 5 D^2). The gap between the two
scores therefore differs from the true one, D^2 - r^2, by at most

    g (12 b^2 + 14 r^2) + 5 g (D^2 - r^2).

A rival that is truly as near has D <= r, so the first term alone says which ones need float64. For the
others, the true gap is at least the scores' gap less the first term, divided by 1 + 5 g.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.kernels.row_operations import add_offset, distance, tile_products
from kmeans_spark.core.kernels.simd import GROUP, LANES, STRIP

TILE = 256  # tuned: rows whose scores are held at once
FAR = np.float32(1e37)  # stands for infinity, which fast arithmetic may not meet
# Costs within this share tie, and the first centre wins: the order of a sum differs between processors.
TIE = 1e-14
_ROUNDING = 2.0**-24
_UNDERFLOW = 1e-30  # more than any sum of products loses below float32's least normal number


class ScaledCenters(NamedTuple):
    """Centres shifted and scaled to where float32 is precise.

    There |x - c|^2 = |x|^2 + x . factors[c] + offsets[c], and the first term ranks nothing.
    For sparse rows `factors` is transposed, and `dense_width` is 0.
    """

    centers: np.ndarray
    norms: np.ndarray
    origin: np.ndarray
    scale: float
    factors: np.ndarray
    offsets: np.ndarray
    dense_width: int


class LabelledRows(NamedTuple):
    """No `weights` means all ones, and label -1 none yet. `squares` are squared distances to the centres."""

    rows: Any
    weights: np.ndarray
    labels: np.ndarray
    squares: np.ndarray


class Bounds(NamedTuple):
    """A row's margin is at most how much farther its second centre is than its first.

    It falls by `decrease[label]`, and while it lasts the row is skipped (Hamerly, 2010) and its square goes
    stale. With `move_scales`, one for each centre, a margin is instead a safe move: the multiple of their
    scales by which all centres may move before the row could change cluster.
    """

    margins: np.ndarray
    decrease: np.ndarray
    move_scales: np.ndarray


@register_jitable
def tile_rows(k: int) -> int:
    """Fewer for many centres, so that a tile's scores stay in the cache."""
    return TILE if k <= 1024 else TILE // 4


@kernel(fastmath=True)
def squared_norms(centers: np.ndarray) -> np.ndarray:
    norms = np.zeros(len(centers))
    for j in range(len(centers)):
        total = 0.0
        for column in range(centers.shape[1]):
            total += centers[j, column] ** 2
        norms[j] = total
    return norms


@kernel
def scale_centers(centers: np.ndarray, dense: bool) -> ScaledCenters:
    k, width = centers.shape
    origin = np.zeros(width)
    if dense:  # shifting would fill in sparse rows
        for column in range(width):
            # The median of three centres: one far centre cannot drag it away from the data.
            a, b, c = centers[0, column], centers[k // 2, column], centers[k - 1, column]
            origin[column] = max(min(a, b), min(max(a, b), c))
    extent = 0.0
    for j in range(k):
        for column in range(width):
            extent = max(extent, abs(centers[j, column] - origin[column]))
    scale = 1.0 / extent if extent > 1e-150 else 1.0
    padded = -(-k // GROUP) * GROUP
    factors = np.zeros((padded, width) if dense else (width, padded), np.float32)
    offsets = np.empty(padded, np.float32)
    for j in range(k, padded):
        offsets[j] = FAR
    for j in range(k):
        total = 0.0
        for column in range(width):
            value = (centers[j, column] - origin[column]) * scale
            factors[j if dense else column, column if dense else j] = -2 * value
            total += value * value
        offsets[j] = total
    return ScaledCenters(
        centers, squared_norms(centers), origin, scale, factors, offsets, width if dense else 0
    )


@kernel
def make_buffers(scaled: ScaledCenters) -> tuple[np.ndarray, np.ndarray]:
    """For a strip of dense rows, and for its transpose."""
    width = -(-scaled.dense_width // LANES) * LANES
    return np.zeros((STRIP, width), np.float32), _aligned(width, STRIP)


@kernel
def _aligned(height: int, width: int) -> np.ndarray:
    """No vector straddles two cache lines."""
    spare = np.empty(height * width + LANES, np.float32)
    start = -np.intp(spare.ctypes.data // 4) % LANES
    return spare[start : start + height * width].reshape(height, width)


@kernel
def score_tile(rows: Any, which: np.ndarray, scaled: ScaledCenters, buffers: Any) -> tuple[np.ndarray, int]:
    """x . factors by centre and row, with some unused rows at the end; and the terms in each."""
    scores = _aligned(len(scaled.offsets), -(-len(which) // STRIP) * STRIP)
    return scores, tile_products(rows, which, scaled, buffers, scores)


@kernel(fastmath=True)
def _two_lowest(
    scores: np.ndarray, offsets: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Runs across the rows, which vectorises whatever k is."""
    lowest, second, winner = (
        np.empty(count, np.float32),
        np.empty(count, np.float32),
        np.empty(count, np.int32),
    )
    for slot in range(count):
        lowest[slot], second[slot], winner[slot] = FAR, FAR, 0
    for j in range(0, len(scores), GROUP):
        for slot in range(count):
            low, next_low, best = lowest[slot], second[slot], winner[slot]
            for step in range(GROUP):
                score = scores[np.uintp(j + step), slot] + offsets[np.uintp(j + step)]
                next_low = min(next_low, max(score, low))
                best = np.int32(j + step) if score < low else best
                low = min(low, score)
            lowest[slot], second[slot], winner[slot] = low, next_low, best
    return winner, lowest, second


@kernel(fastmath=True)
def _safe_moves(
    scores: np.ndarray,
    scaled: ScaledCenters,
    move_scales: np.ndarray,
    labels: np.ndarray,
    own: np.ndarray,
    base: np.ndarray,
    shrink: Any,
) -> np.ndarray:
    """The least (distance - own) / (sum of both scales); distance^2 >= (score + base) * shrink."""
    count = len(labels)
    safe_moves, own_scales = np.empty(count, np.float32), np.empty(count, np.float32)
    for slot in range(count):
        safe_moves[slot], own_scales[slot] = FAR, move_scales[labels[slot]] * scaled.scale
    for j in range(len(move_scales)):
        offset, other_scale = scaled.offsets[j], np.float32(move_scales[j] * scaled.scale + 1e-20)
        for slot in range(count):
            length = np.sqrt(max((scores[j, slot] + offset + base[slot]) * shrink, np.float32(0)))
            safe_move = (length - own[slot]) / (other_scale + own_scales[slot])
            safe_moves[slot] = min(safe_moves[slot], FAR if labels[slot] == j else safe_move)
    return safe_moves


@kernel
def _scan_tile(
    rows: Any, which: np.ndarray, scaled: ScaledCenters, move_scales: np.ndarray, buffers: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Labels, squared distances and margins of the rows `which`. See `Bounds` for margins."""
    count, centers, norms, offsets = len(which), scaled.centers, scaled.norms, scaled.offsets
    scores, terms = score_tile(rows, which, scaled, buffers)
    labels, lowest, second = _two_lowest(scores, offsets, count)
    squares, margins = np.empty(count), np.empty(count)
    own, base = np.empty(count, np.float32), np.empty(count, np.float32)
    to_scaled, from_scaled = scaled.scale**2, scaled.scale**-2
    rounding = (terms + 8) * _ROUNDING
    shrink = 1 / (1 + 5 * rounding)
    for slot in range(count):
        i, best = which[slot], labels[slot]
        square = distance(rows, i, centers, best, norms[best], True)
        error = rounding * (12 * offsets[best] + 14 * square * to_scaled) + _UNDERFLOW
        floor = square * to_scaled - lowest[slot] - error
        gap = (second[slot] - lowest[slot] - error) * shrink
        if not gap > 0:
            first, limit = best, lowest[slot] + error
            for j in range(len(centers)):
                if j != first and not scores[j, slot] + offsets[j] > limit:
                    rival = distance(rows, i, centers, j, norms[j], True)
                    if rival < square * (1 - TIE) or (rival <= square * (1 + TIE) and j < best):
                        best, square = j, rival
            labels[slot], gap = best, 0.0
        squares[slot], margins[slot], base[slot] = square, gap * from_scaled, min(floor, 1e30)
    for slot in range(count):
        length = np.sqrt(squares[slot])
        margins[slot] = np.sqrt(squares[slot] + margins[slot]) - length
        own[slot] = min(length * scaled.scale, 1e18)
    if len(move_scales):
        safe_moves = _safe_moves(scores, scaled, move_scales, labels, own, base, np.float32(shrink))
        for slot in range(count):
            margins[slot] = max(safe_moves[slot], 0.0)
    return labels, squares, margins


@kernel
def reassign(
    labelled: LabelledRows, start: int, stop: int, scaled: ScaledCenters, bounds: Bounds, tally: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Brings the labels, squares and margins of the rows start..stop up to date.

    With `tally`, returns what the moved rows change: each cluster's sum of weight * (row - centre),
    and a (3, k) array of rows, weight and weighted squared distance.
    """
    rows, weights, labels, squares = labelled
    margins, decrease, move_scales = bounds
    centers, norms = scaled.centers, scaled.norms
    k, width = centers.shape
    sums, totals, pending = np.zeros((k if tally else 0, width)), np.zeros((3, k)), np.zeros(k)
    buffers, which = make_buffers(scaled), np.empty(TILE, np.uintp)
    row, weighted, tile = start, len(weights) > 0, tile_rows(k)
    while row < stop:
        count = 0
        while row < stop and count < tile:
            at = np.uintp(row)
            margin = margins[at] - decrease[np.uintp(max(labels[at], 0))]
            margins[at], which[np.uintp(count)] = margin, at
            count += margin <= 0
            row += 1
        if count == 0:
            break
        found, found_squares, found_margins = _scan_tile(rows, which[:count], scaled, move_scales, buffers)
        for slot in range(count):
            i, old, new = which[slot], labels[which[slot]], np.uintp(found[slot])
            labels[i], squares[i], margins[i] = new, found_squares[slot], found_margins[slot]
            if not tally or old == found[slot]:
                continue
            weight = weights[i] if weighted else 1.0
            pending[new] += add_offset(rows, i, weight, centers, new, sums, new)
            totals[0, new] += 1
            totals[1, new] += weight
            totals[2, new] += weight * found_squares[slot]
            if old >= 0:
                pending[old] += add_offset(rows, i, -weight, centers, old, sums, old)
                totals[0, old] -= 1
                totals[1, old] -= weight
                totals[2, old] -= weight * distance(rows, i, centers, old, norms[old], True)
    subtract_pending(sums, pending, centers)
    return sums, totals


@kernel
def subtract_pending(sums: np.ndarray, pending: np.ndarray, centers: np.ndarray) -> None:
    """Subtracts the multiples of the centres that `add_offset` left to its caller."""
    for j in range(len(sums)):
        if pending[j] != 0:
            for column in range(centers.shape[1]):
                sums[j, column] -= pending[j] * centers[j, column]
