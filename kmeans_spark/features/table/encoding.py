"""How a table's column becomes coordinates. The input is an Arrow column: doubles, or text for a category."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

# Two rows that differ in a category are then 1 apart, as they are for one standard deviation of a number.
INDICATOR = 0.5**0.5
CLIP = 3.0  # standard deviations
BLANK_LEVEL, BLANK_NAME = "", "(blank)"


def doubles(cells: pa.ChunkedArray) -> np.ndarray:
    """NaN where a cell is blank or infinite."""
    values = np.asarray(cells)
    return values if np.isfinite(values).all() else np.where(np.isfinite(values), values, np.nan)


def as_levels(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return cells.cast(pa.string()).fill_null(BLANK_LEVEL)


def level_key(text: str) -> str:
    """What all the ways to type one value share: Basic, BASIC, ｂａｓｉｃ and basic. are one level."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".。")


@dataclass(frozen=True)
class Number:
    """Fill blanks, cap or take the logarithm, centre and scale, clip, weigh: in that order."""

    name: str
    fill: float
    caps: Sequence[float] | None = None
    log_unit: float | None = None
    center: float = 0.0
    scale: float = 1.0
    clip: float | None = None
    flag: Sequence[float] | None = None  # its two values, if it has only two
    missing: Sequence[float] = ()  # codes such as -999, which count as blanks
    weight: float = 1.0

    @property
    def axes(self) -> list[str]:
        return [self.name]

    def values(self, cells: pa.ChunkedArray) -> np.ndarray:
        """NaN where a cell is blank."""
        values = doubles(cells)
        return np.where(np.isin(values, self.missing), np.nan, values) if self.missing else values

    def filled(self, cells: pa.ChunkedArray) -> np.ndarray:
        values = self.values(cells)
        blank = np.isnan(values)
        return np.where(blank, self.fill, values) if blank.any() else values

    def log_or_cap(self, values: np.ndarray) -> np.ndarray:
        if self.log_unit:
            return np.copysign(np.log1p(np.abs(values) / self.log_unit), values)
        return np.clip(values, self.caps[0], self.caps[1]) if self.caps else values

    def standardize(self, values: np.ndarray) -> np.ndarray:
        scores = (self.log_or_cap(values) - self.center) / self.scale
        if self.clip:
            np.clip(scores, -self.clip, self.clip, out=scores)
        return np.multiply(scores, self.weight, out=scores)

    def encode(self, cells: pa.ChunkedArray, out: np.ndarray) -> None:
        out[0] = self.standardize(self.filled(cells))

    def encode_one(self, value: float | None, out: np.ndarray) -> int:
        """Writes the coordinates at the start of `out`, and says how many they are."""
        self.encode(np.array([value], float), out[:1, None])
        return 1

    def squares_cut_off(self, cells: pa.ChunkedArray, coordinates: np.ndarray) -> np.ndarray | float:
        """How far each cell lies beyond what capping and clipping let the coordinates show, squared."""
        if not (self.caps or self.clip):
            return 0.0
        return (replace(self, caps=None, clip=None).standardize(self.filled(cells)) - coordinates[0]) ** 2

    def carry(self, earlier: Any, coordinates: np.ndarray) -> np.ndarray:
        """Coordinates under an earlier encoding of this column, by way of the input's own units."""
        values = coordinates / earlier.weight * earlier.scale + earlier.center
        if earlier.log_unit:
            values = np.copysign(np.expm1(np.abs(values)) * earlier.log_unit, values)
        return self.standardize(values)


@dataclass(frozen=True)
class Category:
    """One coordinate for each level. A level that training never saw is equally far from them all."""

    name: str
    levels: Sequence[str]
    is_numbered: bool = False  # its cells are doubles
    weight: float = 1.0

    @property
    def axes(self) -> list[str]:
        return [f"{self.name}={level or BLANK_NAME}" for level in self.levels]

    def codes(self, cells: pa.ChunkedArray) -> np.ndarray:
        """The position of each cell's level, or the number of levels if it is unseen."""
        found = as_levels(cells).combine_chunks().dictionary_encode()
        positions = list(map(self._position, found.dictionary.to_pylist()))
        return np.array(positions, np.intp)[found.indices.to_numpy()]

    def encode(self, cells: pa.ChunkedArray, out: np.ndarray) -> None:
        np.multiply(
            self.codes(cells) == np.arange(len(self.levels))[:, None], INDICATOR * self.weight, out=out
        )

    def encode_one(self, value: str | float | None, out: np.ndarray) -> int:
        text = (
            as_levels(pa.array([value], pa.float64(), from_pandas=True))[0].as_py()
            if self.is_numbered
            else value
        )
        if (position := self._position(text or BLANK_LEVEL)) < len(self.levels):
            out[position] = INDICATOR * self.weight
        return len(self.levels)

    def _position(self, text: Any) -> int:
        return self._known.get(level_key(text), len(self.levels))

    @cached_property
    def _known(self) -> dict[str, int]:
        return {level_key(level): position for position, level in enumerate(self.levels)}

    def squares_cut_off(self, cells: pa.ChunkedArray, coordinates: np.ndarray) -> np.ndarray | float:
        """An unseen level has no coordinate. It counts as far out as a clipped number."""
        return (CLIP * self.weight) ** 2 * ~coordinates.any(axis=0)

    def carry(self, earlier: Any, coordinates: np.ndarray) -> np.ndarray:
        before = dict(
            zip(map(level_key, earlier.levels), coordinates * self.weight / earlier.weight, strict=True)
        )
        unseen = np.zeros(coordinates.shape[1])
        return np.array([before.get(level_key(level), unseen) for level in self.levels])


Encoding = Number | Category


def encode(encodings: Sequence[Encoding], table: pa.Table) -> np.ndarray:
    """(rows, width) coordinates. The table has a column for each encoding, in order."""
    by_axis = np.empty((len(axes(encodings)), len(table)))
    for encoding, cells, out in zip(encodings, table.columns, _split(encodings, by_axis), strict=True):
        encoding.encode(cells, out)
    return np.ascontiguousarray(by_axis.T)


def squares_cut_off(encodings: Sequence[Encoding], table: pa.Table, rows: np.ndarray) -> np.ndarray:
    """For each row of `encode`, the squared distance that its coordinates leave out."""
    parts = zip(encodings, table.columns, _split(encodings, rows.T), strict=True)
    squares = np.zeros(len(rows))
    for encoding, cells, part in parts:
        squares += encoding.squares_cut_off(cells, part)
    return squares


def carry(encodings: Sequence[Encoding], earlier: Sequence[Encoding], centers: np.ndarray) -> np.ndarray:
    """Centres under `earlier` as centres under `encodings`, which are of the same columns in any order."""
    before = {old.name: (old, part) for old, part in zip(earlier, _split(earlier, centers.T), strict=True)}
    return np.ascontiguousarray(np.vstack([new.carry(*before[new.name]) for new in encodings]).T)


def takes_numbers(encoding: Encoding) -> bool:
    return isinstance(encoding, Number) or encoding.is_numbered


def axes(encodings: Sequence[Encoding]) -> list[str]:
    return [axis for encoding in encodings for axis in encoding.axes]


def to_json(encoding: Encoding) -> dict[str, Any]:
    return asdict(encoding)


def from_json(values: Mapping[str, Any]) -> Encoding:
    return Category(**values) if "levels" in values else Number(**values)


def _split(encodings: Sequence[Encoding], by_axis: np.ndarray) -> list[np.ndarray]:
    return np.split(by_axis, np.cumsum([len(encoding.axes) for encoding in encodings])[:-1])
