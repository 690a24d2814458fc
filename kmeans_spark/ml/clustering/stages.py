"""What `Segmenter` and `TopicFinder` share: a job's options as parameters, and a model with names."""

from __future__ import annotations

import csv
import io
import os
from abc import abstractmethod
from argparse import ArgumentTypeError
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from pyspark.ml import Model
from pyspark.sql import SparkSession

from kmeans_spark.errors import InputError
from kmeans_spark.io.store.filesystems import scheme_of
from kmeans_spark.io.store.locations import Location, locate
from kmeans_spark.ml.clustering import steering
from kmeans_spark.ml.clustering.saved import SavedModel, find_model
from kmeans_spark.ml.params import Setting
from kmeans_spark.ml.persistence import Stage
from kmeans_spark.options import Options, k_text
from kmeans_spark.report.content import ClusterReport, Run
from kmeans_spark.session import is_spark_configured
from kmeans_spark.spark.kinds import is_spark_frame
from kmeans_spark.spark.runtime import Runtime

M = TypeVar("M", bound="NamedModel")

_FIELDS = {each.name: each for each in fields(Options)}


class OptionSetting(Setting):
    """The parameter for the option `name`. It takes the option's text, or a list, dict, range or date."""

    def __init__(self, name: str, default: Any = None) -> None:
        super().__init__(_FIELDS[name].metadata["help"], _as_json, default)
        self.option = name


def options_of(job: str, params: Mapping[str, Any], settings: list[Setting]) -> Options:
    given = [each for each in settings if isinstance(each, OptionSetting) and params[each.name] is not None]
    return Options(
        job=job, **{each.option: parsed_option(each.option, params[each.name], each.name) for each in given}
    )


def parsed_option(option: str, value: Any, parameter: str) -> Any:
    """`value` as `Options` holds it, checked as on the command line. `parameter` is for the error."""
    try:
        return None if value is None else _parsed(option, _as_json(value))
    except (ArgumentTypeError, ValueError) as error:
        raise InputError(f"{parameter}: {error}") from None


def runtime_for(data: Any) -> Runtime:
    """A pandas DataFrame starts Spark only for SQL that is more than arithmetic."""
    return Runtime(SparkSession.builder.getOrCreate, data.sparkSession if is_spark_frame(data) else None)


class NamedModel(Stage, Model):
    """Clusters with numbers and names. It never changes: `rename` and `merge` give a new one."""

    _job: ClassVar[str]

    def __init__(self, saved: SavedModel, report: ClusterReport | None = None, **params: Any) -> None:
        """`report` is that of the fit, which knows more than a model keeps: the map of the rows, for one."""
        super().__init__(**params)
        if saved.job != self._job:
            raise InputError(f"{type(self).__name__} cannot open a model that `{saved.job}` made")
        self._saved, self._fit_report = saved, report

    @property
    def names(self) -> dict[int, str]:
        """Each cluster's name, by its number."""
        return self._saved.names_by_number

    def rename(self: M, names: Mapping[int, str]) -> M:
        """The model with these clusters, by number, under these names."""
        self._require_numbers(*names)
        renamed = [str(names.get(number, name)) for number, name in self.names.items()]
        saved = replace(self._saved, names=renamed, given=sorted({*self._saved.given, *map(int, names)}))
        report = self._fit_report
        if report:
            report = replace(
                report, clusters=[replace(c, name=n) for c, n in zip(report.clusters, renamed, strict=True)]
            )
        return type(self)(saved, report, **self._chosen())

    def merge(self: M, first: int, second: int, *others: int) -> M:
        """The model with these clusters as one, under the lowest number. No row changes otherwise."""
        self._require_numbers(first, second, *others)
        saved = self._saved
        into = steering.merged_numbers(saved.model, [(first, second, *others)])
        model = saved.model.renumbered(into)
        given = steering.given_names(model, {}, saved.given_names, into)
        return type(self)(
            self._merged(replace(saved, model=model, given=list(given)), into, given), **self._chosen()
        )

    def report(self, path: str | os.PathLike[str] | None = None, language: str | None = None) -> str:
        """The HTML report, which is also written to `path` if one is given."""
        from kmeans_spark.report.pages import render_clusters

        page = render_clusters(self._titled_report(language))
        if path:
            Path(path).write_text(page, encoding="utf-8")
        return page

    @classmethod
    def load(cls: type[M], path: str | os.PathLike[str]) -> M:  # type: ignore[override]
        """Opens what `save` wrote, or a job's output folder, one of its runs, or a run's `model` folder."""
        is_local = scheme_of(os.fspath(path)) in ("", "file") and not is_spark_configured()
        folder = find_model(locate(path, None if is_local else SparkSession.builder.getOrCreate()))
        return (
            cls._of_run(SavedModel.read(folder), folder.parent) if folder else super().load(os.fspath(path))
        )

    @abstractmethod
    def _merged(self, saved: SavedModel, into: Mapping[int, int], given: Mapping[int, str]) -> SavedModel:
        """`saved` has the new numbers, and still the old names and description."""

    @abstractmethod
    def _stored_report(self) -> ClusterReport:
        """What the model can say of itself without the rows."""

    @staticmethod
    @abstractmethod
    def _description_of_table(saved: SavedModel, rows: Sequence[Mapping[str, str]]) -> dict[str, Any]:
        """`SavedModel.description`, from the rows of a clusters.csv."""

    @classmethod
    def _of_run(cls: type[M], saved: SavedModel, run: Location) -> M:
        """Format 1 kept what it found of the clusters only in the run's clusters.csv."""
        if saved.description is None and (run / "clusters.csv").exists():
            rows = list(csv.DictReader(io.StringIO((run / "clusters.csv").read_bytes().decode("utf-8-sig"))))
            saved = replace(saved, description=cls._description_of_table(saved, rows))
        return cls(saved)

    def _report(self) -> ClusterReport:
        return self._fit_report or self._stored_report()

    def _titled_report(self, language: str | None = None) -> ClusterReport:
        settings = {name: value for name, value in self._saved.settings.items() if value is not False}
        language = language or settings.get("language", "en")
        run = Run(
            source=settings.pop("input", "DataFrame"), run_id=self.uid, settings=settings, language=language
        )
        return replace(self._report(), run=run)

    def _require_numbers(self, *numbers: int) -> None:
        if unknown := [number for number in numbers if number not in self.names]:
            raise InputError(
                f"There is no cluster {unknown[0]!r}. The numbers are {', '.join(map(str, self.names))}."
            )

    def _content(self) -> bytes:
        return self._saved.to_bytes()

    @classmethod
    def _from_content(cls: type[M], content: bytes) -> M:
        return cls(SavedModel.from_bytes(content))

    def _repr_html_(self) -> str:
        from kmeans_spark.report.pages import render_cards

        return render_cards(self._titled_report())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.names})"


def _as_json(value: Any) -> Any:
    """So that the stage can be saved."""
    if isinstance(value, range):
        return k_text(value)
    if isinstance(value, Mapping):
        return {str(key): _as_json(each) for key, each in value.items()}
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, list | tuple | set):
        return list(map(_as_json, value))
    return value if isinstance(value, str | int | float) else str(value).removesuffix(" 00:00:00")


def _parsed(option: str, value: Any) -> Any:
    spec = _FIELDS[option].metadata
    if "type" not in spec:
        return bool(value)
    if isinstance(value, dict):
        return {
            key: each for entry in value.items() for key, each in spec["type"]("{}={}".format(*entry)).items()
        }
    if option == "merge" and isinstance(value, list):
        groups = value if all(isinstance(each, list | str) for each in value) else [value]
        value = ",".join(each if isinstance(each, str) else "+".join(map(str, each)) for each in groups)
    if isinstance(value, list):  # as listed, since a column's name may hold a comma
        return tuple(map(str, value)) if _FIELDS[option].default == () else ",".join(map(str, value))
    parsed = spec["type"](str(value))
    if parsed not in spec.get("choices", [parsed]):
        raise ValueError(f"expected one of {', '.join(spec['choices'])}: {value!r}")
    return parsed
