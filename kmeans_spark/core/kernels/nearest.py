"""Finds each row's nearest centre, and keeps the sums that make the next centres.

A tile of rows is scored against every centre by a float32 matrix product. Where rounding could
have picked the wrong centre, the row is settled in float64, so labels are those of exact arithmetic.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.kernels.row_operations import add_offset, distance, tile_products
from kmeans_spark.core.kernels.simd import GROUP, LANES, STRIP

TILE = 256
_FAR = np.float32(1e37)
_ROUNDING = 2.0**-24


class Frame(NamedTuple):
    """Centres shifted and scaled to where float32 is precise.

    In the frame |x - c|^2 = |x|^2 + x . factors[c] + offsets[c], and the first term ranks nothing.
    For sparse rows `factors` is transposed, and `dense_width` is 0.
    """

    centers: np.ndarray
    norms: np.ndarray
    origin: np.ndarray
    scale: float
    factors: np.ndarray
    offsets: np.ndarray
    dense_width: int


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
def make_frame(centers: np.ndarray, dense: bool) -> Frame:
    k, width = centers.shape
    origin = np.zeros(width)
    if dense:  # shifting would fill in sparse rows
        for column in range(width):
            # The median of three centres: one far centre cannot drag it away from the data.
            a, b, c = centers[0, column], centers[k // 2, column], centers[k - 1, column]
            origin[column] = max(min(a, b), min(max(a, b), c))
    reach = 0.0
    for j in range(k):
        for column in range(width):
            reach = max(reach, abs(centers[j, column] - origin[column]))
    scale = 1.0 / reach if reach > 1e-150 else 1.0
    padded = -(-k // GROUP) * GROUP
    factors = np.zeros((padded, width) if dense else (width, padded), np.float32)
    offsets = np.full(padded, _FAR, np.float32)
    for j in range(k):
        total = 0.0
        for column in range(width):
            value = (centers[j, column] - origin[column]) * scale
            factors[(j, column) if dense else (column, j)] = -2 * value
            total += value * value
        offsets[j] = total
    return Frame(centers, squared_norms(centers), origin, scale, factors, offsets, width if dense else 0)


@kernel
def make_room(frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """For a strip of dense rows, and for its transpose."""
    width = -(-frame.dense_width // LANES) * LANES
    return np.zeros((STRIP, width), np.float32), _aligned(width, STRIP)


@kernel
def _aligned(height: int, width: int) -> np.ndarray:
    """No vector straddles two cache lines."""
    spare = np.empty(height * width + LANES, np.float32)
    start = -np.intp(spare.ctypes.data // 4) % LANES
    return spare[start : start + height * width].reshape(height, width)


@kernel
def score_tile(rows: Any, which: np.ndarray, frame: Frame, room: Any) -> tuple[np.ndarray, int]:
    """x . factors by centre and row, with some unused rows at the end; and the terms in each."""
    scores = _aligned(len(frame.offsets), -(-len(which) // STRIP) * STRIP)
    return scores, tile_products(rows, which, frame, room, scores)


@kernel(fastmath=True)
def _two_lowest(
    scores: np.ndarray, offsets: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Runs across the rows, which vectorises whatever k is."""
    lowest, second = np.full(count, _FAR, np.float32), np.full(count, _FAR, np.float32)
    winner = np.zeros(count, np.int32)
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
def _leeways(
    scores: np.ndarray, frame: Frame, slack: np.ndarray, labels: np.ndarray, own: np.ndarray, base: np.ndarray
) -> np.ndarray:
    """min over other centres of (distance - own) / (slack + own slack); distance^2 >= score + base."""
    count = len(labels)
    leeways, own_slack = np.full(count, _FAR, np.float32), np.empty(count, np.float32)
    for slot in range(count):
        own_slack[slot] = slack[labels[slot]] * frame.scale
    for j in range(len(slack)):
        offset, other_slack = frame.offsets[j], np.float32(slack[j] * frame.scale + 1e-20)
        for slot in range(count):
            length = np.sqrt(max(scores[j, slot] + offset + base[slot], np.float32(0)))
            leeway = (length - own[slot]) / (other_slack + own_slack[slot])
            leeways[slot] = min(leeways[slot], _FAR if labels[slot] == j else leeway)
    return leeways


@kernel
def _scan_tile(
    rows: Any, which: np.ndarray, frame: Frame, slack: np.ndarray, room: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Labels, squared distances and margins of the rows `which`. See `reassign` for margins."""
    count, centers, norms, offsets = len(which), frame.centers, frame.norms, frame.offsets
    scores, terms = score_tile(rows, which, frame, room)
    labels, lowest, second = _two_lowest(scores, offsets, count)
    squares, margins = np.empty(count), np.empty(count)
    own, base = np.empty(count, np.float32), np.empty(count, np.float32)
    to_frame, from_frame = frame.scale**2, frame.scale**-2
    for slot in range(count):
        i, best = which[slot], labels[slot]
        square = distance(rows, i, centers, best, norms[best], True)
        # Bounds the rounding in two scores: a rival lies within twice the row's distance of `best`.
        error = (terms + 8) * _ROUNDING * (12 * offsets[best] + 48 * square * to_frame) + 1e-30
        floor = square * to_frame - lowest[slot] - error
        gap = second[slot] - lowest[slot] - error
        if not gap > 0:
            first, limit = best, lowest[slot] + error
            for j in range(len(centers)):
                if j != first and not scores[j, slot] + offsets[j] > limit:
                    rival = distance(rows, i, centers, j, norms[j], True)
                    if rival < square or (rival == square and j < best):
                        best, square = j, rival
            labels[slot], gap = best, 0.0
        squares[slot], margins[slot], base[slot] = square, gap * from_frame, min(floor, 1e30)
    for slot in range(count):
        length = np.sqrt(squares[slot])
        margins[slot] = np.sqrt(squares[slot] + margins[slot]) - length
        own[slot] = min(length * frame.scale, 1e18)
    if len(slack):
        leeways = _leeways(scores, frame, slack, labels, own, base)
        for slot in range(count):
            margins[slot] = max(leeways[slot], 0.0)
    return labels, squares, margins


@kernel
def reassign(
    rows: Any,
    weights: np.ndarray,
    start: int,
    stop: int,
    frame: Frame,
    slack: np.ndarray,
    wear: np.ndarray,
    labels: np.ndarray,
    squares: np.ndarray,
    margins: np.ndarray,
    tally: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Brings `labels`, `squares` and `margins` of the rows start..stop up to date. Label -1 is none yet.

    A row's margin is at most how much farther its second centre is than its first. It shrinks by
    `wear[label]`, and while it lasts the row is skipped (Hamerly's bound) and its square goes stale.
    With a `slack` for each centre, margins are instead the multiple of their slacks that all centres
    may move before the row could change sides.

    With `tally`, returns what the moved rows change: each cluster's sum of weight * (row - centre),
    and a (3, k) array of rows, weight and weighted squared distance.
    """
    centers, norms = frame.centers, frame.norms
    k, width = centers.shape
    sums, totals, owed = np.zeros((k if tally else 0, width)), np.zeros((3, k)), np.zeros(k)
    room, which = make_room(frame), np.empty(TILE, np.uintp)
    row, weighted = start, len(weights) > 0
    while row < stop:
        count = 0
        while row < stop and count < TILE:
            at = np.uintp(row)
            margin = margins[at] - wear[np.uintp(max(labels[at], 0))]
            margins[at], which[np.uintp(count)] = margin, at
            count += margin <= 0
            row += 1
        if count == 0:
            break
        found, found_squares, found_margins = _scan_tile(rows, which[:count], frame, slack, room)
        for slot in range(count):
            i, old, new = which[slot], labels[which[slot]], np.uintp(found[slot])
            labels[i], squares[i], margins[i] = new, found_squares[slot], found_margins[slot]
            if not tally or old == found[slot]:
                continue
            weight = weights[i] if weighted else 1.0
            owed[new] += add_offset(rows, i, weight, centers, new, sums)
            totals[0, new] += 1
            totals[1, new] += weight
            totals[2, new] += weight * found_squares[slot]
            if old >= 0:
                owed[old] += add_offset(rows, i, -weight, centers, old, sums)
                totals[0, old] -= 1
                totals[1, old] -= weight
                totals[2, old] -= weight * distance(rows, i, centers, old, norms[old], True)
    settle_owed(sums, owed, centers)
    return sums, totals


@kernel
def settle_owed(sums: np.ndarray, owed: np.ndarray, centers: np.ndarray) -> None:
    """Subtracts the multiples of the centres that `add_offset` left to its caller."""
    for j in range(len(sums)):
        if owed[j] != 0:
            for column in range(centers.shape[1]):
                sums[j, column] -= owed[j] * centers[j, column]
