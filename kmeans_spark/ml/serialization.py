"""Turns any model of `core` into bytes, as JSON and arrays, and back. Nothing is pickled.

A model is a dataclass. Its fields may be arrays, JSON scalars, a metric or further dataclasses.
"""

from __future__ import annotations

import dataclasses
import io
import json
import zipfile
from typing import Any

import numpy as np

from kmeans_spark.core.medoids.fit import MedoidModel
from kmeans_spark.core.metrics import METRICS, Metric
from kmeans_spark.core.model import Model
from kmeans_spark.core.trees.model import Nodes, TreeModel
from kmeans_spark.core.trees.routes import Anchors, Planes, SparseAnchors
from kmeans_spark.errors import InputError

FORMAT_VERSION = 1
# The names and fields in saved files. A class may move or be renamed, but its name here stays.
_KINDS: dict[str, type] = {
    "centers": Model,
    "medoids": MedoidModel,
    "tree": TreeModel,
    "nodes": Nodes,
    "planes": Planes,
    "anchors": Anchors,
    "sparseAnchors": SparseAnchors,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}
_DESCRIPTION = "description"

Arrays = dict[str, np.ndarray]


def model_to_bytes(model: Model) -> bytes:
    """The content of a NumPy `.npz` file that holds the whole model."""
    arrays: Arrays = {}
    description = {"formatVersion": FORMAT_VERSION, "model": _describe(model, "model", arrays)}
    members: dict[str, Any] = {_DESCRIPTION: np.array(json.dumps(description)), **arrays}
    buffer = io.BytesIO()
    np.savez(buffer, **members)
    return buffer.getvalue()


def model_from_bytes(content: bytes) -> Model:
    try:
        arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))
        description = json.loads(arrays.pop(_DESCRIPTION).item())
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError("the saved model is damaged") from error
    check_version(description)
    return _rebuild(description["model"], arrays)


def check_version(description: dict[str, Any]) -> None:
    version = description.get("formatVersion")
    if version != FORMAT_VERSION:
        raise InputError(
            f"the model has format version {version}, and this kmeans-spark reads version {FORMAT_VERSION}"
        )


def _describe(value: Any, path: str, arrays: Arrays) -> Any:
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return {"array": path}
    if isinstance(value, Metric):
        return {"metric": value.name}
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.init]
        return {
            "type": _NAMES[type(value)],
            "fields": {name: _describe(getattr(value, name), f"{path}.{name}", arrays) for name in names},
        }
    return value.item() if isinstance(value, np.generic) else value


def _rebuild(entry: Any, arrays: Arrays) -> Any:
    if not isinstance(entry, dict):
        return entry
    if "array" in entry:
        return np.asarray(arrays[entry["array"]])
    if "metric" in entry:
        return METRICS[entry["metric"]]
    if entry["type"] not in _KINDS:
        raise InputError(f"the saved model is of an unknown type, {entry['type']!r}")
    return _KINDS[entry["type"]](
        **{field: _rebuild(value, arrays) for field, value in entry["fields"].items()}
    )
