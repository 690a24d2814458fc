"""The `segment` job as a `pyspark.ml` estimator."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from typing import Any

from pyspark import keyword_only
from pyspark.ml import Estimator

from kmeans_spark.errors import InputError
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.table import Table
from kmeans_spark.ml.clustering.stages import OptionSetting, options_of, runtime_for
from kmeans_spark.ml.params import Setting
from kmeans_spark.ml.persistence import Stage
from kmeans_spark.ml.segmenter_model import SegmenterModel
from kmeans_spark.ml.segments.training import fit_segments


class Segmenter(Stage, Estimator):
    """Sorts the rows of a Spark or pandas DataFrame into named segments, as `kmeans-spark segment` does.

    The parameters are that job's options in camel case. Each also takes the option's own text.

    Parameters
    ----------
    idCol : the column that identifies a row. It is never fitted, and must be unique.
    k : the number of segments, or a range to choose from, such as "2..10".
    features, exclude, profile : the only columns to fit; columns to leave out; columns to describe only.
    label : a column of known categories to score against.
    value : a column whose sum is shared out among the segments.
    where : Spark SQL that a row must meet to be fitted.
    derive : new columns, as a name to Spark SQL. The model remembers them.
    weights : how much a column counts, by name.
    scale : "auto", "standard" or "none".
    algorithm : "kmeans", "bisecting", "medians", "medoids" or "ward".
    seed : the same rows and seed give the same segments, in any row order.
    names, merge : names by number, and groups of numbers to make one.
    language : "en" or "zh", for names and the report.
    rfm, date, amount, order, asOf, window : fit on transactions. See `rfm`.
    join : with `rfm`, a DataFrame of attributes by `idCol`.
    previousModel, refit : a model to follow as a later run does, and whether its boundaries may move.
    decimal, dateFormat : how text columns write numbers and dates, where they do not show it.

    Examples
    --------
    >>> model = Segmenter(idCol="customer", k="2..10").fit(customers)
    >>> model.segments
    >>> model.transform(customers)
    """

    idCol = OptionSetting("id")
    k = OptionSetting("k", "2..10")
    features = OptionSetting("features")
    exclude = OptionSetting("exclude")
    profile = OptionSetting("profile")
    label = OptionSetting("label")
    value = OptionSetting("value")
    where = OptionSetting("where")
    derive = OptionSetting("derive")
    weights = OptionSetting("weights")
    scale = OptionSetting("scale", "auto")
    algorithm = OptionSetting("algorithm", "kmeans")
    seed = OptionSetting("seed", 0)
    names = OptionSetting("names")
    merge = OptionSetting("merge")
    language = OptionSetting("language")
    rfm = OptionSetting("rfm", False)
    date = OptionSetting("date")
    amount = OptionSetting("amount")
    order = OptionSetting("order")
    asOf = OptionSetting("as_of")
    window = OptionSetting("window")
    refit = OptionSetting("refit", "auto")
    decimal = OptionSetting("decimal")
    dateFormat = OptionSetting("date_format")
    join = Setting("with rfm, a DataFrame of attributes by idCol", lambda frame: frame)
    previousModel = Setting("a model whose numbers, names and boundaries to keep", lambda model: model)

    @keyword_only
    def __init__(
        self,
        *,
        idCol: str | None = None,
        k: int | str | range = "2..10",
        features: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        profile: Sequence[str] | None = None,
        label: str | None = None,
        value: str | None = None,
        where: str | None = None,
        derive: Mapping[str, str] | None = None,
        weights: Mapping[str, float] | None = None,
        scale: str = "auto",
        algorithm: str = "kmeans",
        seed: int = 0,
        names: Mapping[int, str] | None = None,
        merge: Sequence[Sequence[int]] | None = None,
        language: str | None = None,
        rfm: bool = False,
        date: str | None = None,
        amount: str | None = None,
        order: str | None = None,
        asOf: str | datetime.date | None = None,
        window: int | None = None,
        join: Any = None,
        previousModel: SegmenterModel | None = None,
        refit: str = "auto",
        decimal: str | None = None,
        dateFormat: str | None = None,
    ) -> None:
        super().__init__(**self._given())

    def _fit(self, dataset: Any) -> SegmenterModel:
        params = self._checked()
        options = options_of("segment", params, self._settings)
        with runtime_for(dataset) as runtime:
            table = Table.of_frame(
                dataset, ReadOptions(decimal=options.decimal, date_format=options.date_format)
            )
            attributes = None if params["join"] is None else Table.of_frame(params["join"], ReadOptions())
            last = params["previousModel"] and params["previousModel"]._saved
            result = fit_segments(table, attributes, options, last, runtime)
        if result.alarm:
            raise InputError(f"The input looks broken beside previousModel's: {result.alarm}.")
        return SegmenterModel(result.saved, result.report, asOf=params["asOf"])
