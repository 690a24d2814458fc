"""Turns what this process holds into a block: arrays, sparse matrices, pandas frames, lists of vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from kmeans_spark.core.block import Block, Matrix, as_rows
from kmeans_spark.errors import InputError
from kmeans_spark.spark.columns import Columns


def local_block(data: Any, columns: Columns) -> Block:
    """Not yet screened. A pandas frame without the features column gives all its other columns."""
    if not hasattr(data, "iloc") or data.ndim == 1:
        if columns.weight or not isinstance(columns.features, str):
            raise InputError(
                "weightCol and featuresCols name columns, so they need a Spark or pandas DataFrame."
            )
        listed = isinstance(data, list | tuple) or hasattr(data, "iloc")
        return Block(vector_rows(list(data)) if listed else as_rows(data))
    names = feature_names(data, columns)
    rows = vector_rows(data[names].tolist()) if isinstance(names, str) else _numbers(data, names or ())
    weights = _numbers(data, [columns.weight])[:, 0].astype(np.float64) if columns.weight else None
    return Block(rows, weights, _numbers(data, columns.labels).astype(np.int64) if columns.labels else None)


def feature_names(data: Any, columns: Columns) -> str | tuple[str, ...] | None:
    if not hasattr(type(data), "iloc") or data.ndim == 1:  # a Connect frame has any attribute
        return None
    if not isinstance(columns.features, str):
        # Parameters hold text, and a label may be a year or a date.
        labels = {str(label): label for label in data.columns}
        return tuple(name if name in data else labels.get(name, name) for name in columns.features)
    if columns.features in data:
        return columns.features
    if columns.features != Columns.features:
        raise _missing(data, columns.features)
    return tuple(name for name in data.columns if name not in (columns.weight, *columns.labels))


def vector_rows(vectors: Sequence[Any], width: int | None = None) -> Matrix:
    """Spark vectors, arrays or lists as one matrix. None becomes a row of NaN, `width` long if all are."""
    widths = sorted({_length(vector) for vector in vectors if vector is not None})
    if len(widths) > 1:
        raise InputError(f"The input holds vectors of two lengths, {widths[0]} and {widths[-1]}.")
    width = widths[0] if widths else width or 1
    if not any(hasattr(vector, "indices") for vector in vectors):
        null = np.full(width, np.nan)
        return as_rows([null if vector is None else getattr(vector, "array", vector) for vector in vectors])
    indices, values = zip(*map(_entries, vectors), strict=True)
    starts = np.cumsum([0, *map(len, indices)])
    return as_rows(
        scipy.sparse.csr_matrix(
            (np.concatenate(values), np.concatenate(indices), starts), (len(vectors), width)
        )
    )


def _length(vector: Any) -> int:
    try:
        return len(vector)
    except TypeError:
        raise InputError(f"Each row must be a vector, array or list, not {type(vector).__name__}.") from None


def _entries(vector: Any) -> tuple[np.ndarray, np.ndarray]:
    if hasattr(vector, "indices"):
        return vector.indices, vector.values
    values = as_rows([[np.nan] if vector is None else getattr(vector, "array", vector)])[0]
    return np.arange(len(values)), values


def _numbers(frame: Any, names: Sequence[Any]) -> np.ndarray:
    for name in names:
        named_column(frame, name)
    chosen = frame[list(names)]
    if any(kind.kind == "O" for kind in chosen.dtypes):  # it copies every column
        chosen = chosen.infer_objects()
    for name, kind in chosen.dtypes.items():
        if kind.kind not in "biuf" and len(chosen):
            raise InputError(
                f"Column {name!r} must hold numbers, not {kind}. Name the features in featuresCols."
            )
    single = all(kind == np.float32 for kind in chosen.dtypes)
    return as_rows(chosen.to_numpy(np.float32 if single else np.float64, na_value=np.nan))


def named_column(frame: Any, name: str) -> Any:
    if name not in frame:
        raise _missing(frame, name)
    return frame[name]


def _missing(frame: Any, name: str) -> InputError:
    return InputError(
        f"There is no column {name!r}. The columns are: {', '.join(map(str, frame.columns[:20]))}."
    )
