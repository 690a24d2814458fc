"""A run's `model/` folder: the preparation, the clusters, and what a later run needs to follow them."""

from __future__ import annotations

import io
import zipfile
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from kmeans_spark.errors import InputError
from kmeans_spark.io.store.locations import Location
from kmeans_spark.io.store.runs import latest_run
from kmeans_spark.ml.serialization import model_from_bytes, model_to_bytes
from kmeans_spark.pipelines.flow.numbering import Numbered
from kmeans_spark.pipelines.flow.subject import State

FORMAT_VERSION = 1
_DESCRIPTION, _CLUSTERS, _PREPARATION = "model.json", "clusters.npz", "preparation.npz"


@dataclass(frozen=True, kw_only=True)
class SavedModel:
    model: Numbered
    state: State
    job: str
    id: str | None
    features: list[str]
    names: list[str]
    choice: dict[str, Any]  # why this k: the fields of a report's Choice
    settings: dict[str, Any]

    def write(self, folder: Location) -> None:
        plain = {each.name: getattr(self, each.name) for each in fields(self)[2:]}
        (folder / _DESCRIPTION).write_json(
            {
                "format_version": FORMAT_VERSION,
                **plain,
                "numbers": self.model.numbers.tolist(),
                "preparation": self.state.values,
            }
        )
        (folder / _CLUSTERS).write_bytes(model_to_bytes(self.model.fitted))
        arrays: dict[str, Any] = dict(self.state.arrays)
        np.savez(buffer := io.BytesIO(), **arrays)
        (folder / _PREPARATION).write_bytes(buffer.getvalue())

    @staticmethod
    def read(folder: Location) -> SavedModel:
        try:
            plain = (folder / _DESCRIPTION).read_json()
            if (version := plain.pop("format_version")) != FORMAT_VERSION:
                raise InputError(f"it has format version {version}, and this one reads {FORMAT_VERSION}")
            fitted = model_from_bytes((folder / _CLUSTERS).read_bytes())
            arrays = dict(np.load(io.BytesIO((folder / _PREPARATION).read_bytes()), allow_pickle=False))
            model = Numbered.of(fitted, np.array(plain.pop("numbers")))
            return SavedModel(model=model, state=State(plain.pop("preparation"), arrays), **plain)
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"cannot read the model in {folder}: {error}") from error


def find_model(path: Location) -> Location:
    """`path` is a model's folder, a run's, or an output folder, whose current run is meant."""
    if path.is_dir():
        for folder in (path, (latest_run(path) or path) / "model"):
            if (folder / _DESCRIPTION).exists():
                return folder
    raise InputError(f"--model {path}: " + ("it holds no saved model" if path.exists() else "no such folder"))
