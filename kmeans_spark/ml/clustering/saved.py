"""Segments or topics as they are stored: the preparation, the clusters, and what a later run needs."""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from kmeans_spark.errors import InputError
from kmeans_spark.io.store.locations import Location
from kmeans_spark.io.store.runs import latest_run
from kmeans_spark.ml.clustering.numbering import Numbered
from kmeans_spark.ml.serialization import model_from_bytes, model_to_bytes

# Format 2 added merges, weights and derived columns, which an earlier release would silently not apply.
FORMAT_VERSION = 2
_DESCRIPTION, _CLUSTERS, _PREPARATION = "model.json", "clusters.npz", "preparation.npz"


@dataclass(frozen=True)
class State:
    """A learned preparation as it is saved: JSON values and plain arrays."""

    values: Mapping[str, Any]
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class SavedModel:
    """`names` follow `model.clusters`. `given` are the numbers whose names the user chose."""

    model: Numbered
    state: State
    job: str
    id: str | None
    features: list[str]
    names: list[str]
    choice: dict[str, Any]  # why this k: the fields of a report's Choice
    settings: dict[str, Any]
    given: list[int] = field(default_factory=list)
    description: dict[str, Any] | None = None  # what the job found of each cluster; none in format 1

    @property
    def names_by_number(self) -> dict[int, str]:
        return dict(zip(self.model.clusters.tolist(), self.names, strict=True))

    @property
    def given_names(self) -> dict[int, str]:
        return {number: name for number, name in self.names_by_number.items() if number in self.given}

    @property
    def automatic_names(self) -> dict[int, str]:
        return {number: name for number, name in self.names_by_number.items() if number not in self.given}

    def write(self, folder: Location) -> None:
        for name, content in self._files().items():
            (folder / name).write_bytes(content)

    def to_bytes(self) -> bytes:
        """The folder's files in one archive, for `save`."""
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name, content in self._files().items():
                archive.writestr(name, content)
        return buffer.getvalue()

    @staticmethod
    def read(folder: Location) -> SavedModel:
        try:
            return SavedModel._of_files(lambda name: (folder / name).read_bytes())
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"cannot read the model in {folder}: {error}") from error

    @staticmethod
    def from_bytes(content: bytes) -> SavedModel:
        return SavedModel._of_files(zipfile.ZipFile(io.BytesIO(content)).read)

    def _files(self) -> dict[str, bytes]:
        plain = {each.name: getattr(self, each.name) for each in fields(self)[2:]}
        numbers = {"numbers": self.model.numbers.tolist(), "next_number": self.model.next_number}
        description = {"format_version": FORMAT_VERSION, **plain, **numbers, "preparation": self.state.values}
        arrays: dict[str, Any] = dict(self.state.arrays)
        np.savez(buffer := io.BytesIO(), **arrays)
        return {
            _DESCRIPTION: json.dumps(description, ensure_ascii=False).encode(),
            _CLUSTERS: model_to_bytes(self.model.fitted),
            _PREPARATION: buffer.getvalue(),
        }

    @staticmethod
    def _of_files(read: Callable[[str], bytes]) -> SavedModel:
        plain = json.loads(read(_DESCRIPTION))
        if (version := plain.pop("format_version")) not in range(1, FORMAT_VERSION + 1):
            raise InputError(f"it has format version {version}, and this one reads up to {FORMAT_VERSION}")
        model = Numbered.of(
            model_from_bytes(read(_CLUSTERS)), plain.pop("numbers"), plain.pop("next_number", 0)
        )
        arrays = dict(np.load(io.BytesIO(read(_PREPARATION)), allow_pickle=False))
        return SavedModel(model=model, state=State(plain.pop("preparation"), arrays), **plain)


def find_model(path: Location) -> Location | None:
    """`path` is a model's folder, a run's, or an output folder, whose current run is meant."""
    folders = (path, (latest_run(path) or path) / "model") if path.is_dir() else ()
    return next((folder for folder in folders if (folder / _DESCRIPTION).exists()), None)
