"""Gives topics to the texts of a DataFrame, or to one text."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from kmeans_spark.errors import InputError
from kmeans_spark.features.text.space import with_vectors
from kmeans_spark.io.read.cells import REASON, ColumnNames
from kmeans_spark.io.read.table import from_pandas
from kmeans_spark.ml.clustering.result import ADDED, ADDED_SQL, side_by_side
from kmeans_spark.ml.topics.findings import added_columns, with_topics
from kmeans_spark.ml.topics.state import Topics

_RESULT = "__topic"


def assigned(topics: Topics, names: Sequence[str], *texts: pa.Array) -> pa.Table:
    """The columns of ADDED, from the model's columns of text. Null for an article that the jobs reject."""
    cells = pa.table([*texts, pa.nulls(len(texts[0]), pa.string())], [*topics.splitter.columns, REASON])
    parts = [ADDED.empty_table()]
    for piece in topics.splitter.pieces(cells) if len(cells) else ():
        piece = with_topics(topics, with_vectors(topics.preparation, topics.splitter.split(piece, [])))
        rows = pa.array(np.arange(len(piece)), mask=piece[REASON].is_valid().to_numpy())
        parts.append(pa.table(added_columns(topics.model.clusters, names, piece), ADDED).take(rows))
    return pa.concat_tables(parts)


def transform_pandas(topics: Topics, names: Sequence[str], frame: Any) -> Any:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"expected a Spark or pandas DataFrame, not {type(frame).__name__}")
    inputs = list(map(str, frame.columns))
    texts = from_pandas(frame.iloc[:, [inputs.index(name) for name in _sources(topics, inputs)]])
    for cells, name in zip(texts.columns, texts.column_names, strict=True):
        if (
            cells.null_count < len(cells)
            and not pa.types.is_string(cells.type)
            and cells.type != pa.large_string()
        ):
            _require_text(name, str(getattr(cells.type, "value_type", cells.type)))
    results = assigned(topics, names, *texts.columns).to_pandas(
        types_mapper={pa.int32(): pd.Int32Dtype()}.get
    )
    renamed = {old: new for old, new in side_by_side(inputs, ADDED.names).items() if old != new}
    return frame.rename(columns=renamed).assign(**{name: results[name].array for name in ADDED.names})


def transform_spark(topics: Topics, names: Sequence[str], frame: Any) -> Any:
    """Lazy, so it works on a stream. Only the text crosses to Python."""

    from kmeans_spark.spark.columns import column
    from kmeans_spark.spark.udf import arrow_column

    sources = _sources(topics, frame.columns)
    for name in sources:
        _require_text(name, frame.schema[name].dataType.typeName())
    result = arrow_column(
        partial(_as_struct, topics, names), ADDED_SQL, *(column(name).cast("string") for name in sources)
    )
    renamed = side_by_side(frame.columns, ADDED.names)
    inputs = (column(old).alias(new) if old != new else column(old) for old, new in renamed.items())
    return frame.withColumn(_RESULT, result).select(*inputs, f"{_RESULT}.*")


def _sources(topics: Topics, columns: Sequence[str]) -> list[str]:
    return [ColumnNames(columns).find(name, "the model's text column") for name in topics.splitter.columns]


def _require_text(name: str, kind: str) -> None:
    if kind not in ("string", "void"):
        raise InputError(f"the column {name!r} holds {kind}, not text")


def _as_struct(topics: Topics, names: Sequence[str], *texts: pa.Array) -> pa.Array:
    columns = [each.combine_chunks() for each in assigned(topics, names, *texts).columns]
    return pa.StructArray.from_arrays(columns, fields=list(ADDED))
