"""Fitted segments: the one model behind `Segmenter`, `segment`, `score` and `export`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from kmeans_spark.features.table.customers import customers_to_score
from kmeans_spark.features.table.preparation import TablePreparation
from kmeans_spark.io.read.cells import ColumnNames
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.table import Table
from kmeans_spark.ml.clustering.result import cluster_table
from kmeans_spark.ml.clustering.saved import SavedModel
from kmeans_spark.ml.clustering.stages import NamedModel, OptionSetting, parsed_option, runtime_for
from kmeans_spark.ml.params import text
from kmeans_spark.ml.rfm import frame_like
from kmeans_spark.ml.segments import training
from kmeans_spark.ml.segments.assigning import Assigner
from kmeans_spark.ml.segments.figures import SegmentFigures
from kmeans_spark.ml.segments.predicting import predict_one, transform_pandas, transform_spark
from kmeans_spark.options import Options
from kmeans_spark.report.content import ClusterReport
from kmeans_spark.spark.kinds import is_spark_frame

if TYPE_CHECKING:
    import pandas as pd


class SegmenterModel(NamedModel):
    """Named segments, with the preparation that they were fitted with. Only Spark DataFrames need a JVM.

    Parameters
    ----------
    noveltyCol : if set, `transform` adds this column too. 1% of the fitted rows had a novelty over 1.
    asOf : the day that recency counts to, where `transform` is given transactions.
    """

    _job = "segment"

    noveltyCol = text("the column for how unlike the fitted rows a row is; none by default")
    asOf = OptionSetting("as_of")

    @property
    def segments(self) -> pd.DataFrame:
        """What clusters.csv holds: each segment's name, size, profile and rule."""
        import pandas as pd

        report = self._report()
        columns = training.profile_columns(report) or self._figures.averages
        return pd.DataFrame(cluster_table(report, columns, is_first=self._figures.new is None))

    def predict(self, record: Mapping[str, Any]) -> int:
        """The segment of one customer, given as a dict or a pandas Series. None is a blank."""
        return predict_one(self._assigner, record)

    def toSQL(self, table: str, dialect: str = "spark") -> str:
        """One SELECT of the id, `cluster` and `cluster_name` from `table`, in any dialect of sqlglot."""
        from kmeans_spark.ml.segments.exporting import to_sql

        return to_sql(self._saved, table, dialect)

    def _transform(self, dataset: Any) -> Any:
        """Adds `cluster`, `cluster_name` and `distance`. An RFM model sums up transactions first."""
        params, recipe = self._checked(), self._assigner.preparation.rfm
        if recipe and ColumnNames(list(map(str, dataset.columns))).get("recency") is None:
            dataset = self._customers(dataset, params["asOf"])
        added = {name: name for name in ("cluster", "cluster_name", "distance")}
        added |= {"novelty": params["noveltyCol"]} if params["noveltyCol"] else {}
        return (transform_spark if is_spark_frame(dataset) else transform_pandas)(
            self._assigner, dataset, added
        )

    def _customers(self, transactions: Any, as_of: Any) -> Any:
        """As `score` finds them, with the decimal marks and date order that the model remembers."""
        options = Options(job="score", as_of=parsed_option("as_of", as_of, "asOf"))
        preparation = replace(self._assigner.preparation, profile=())
        with runtime_for(transactions) as runtime:
            table = Table.of_frame(transactions, ReadOptions())
            customers = customers_to_score(table, None, options, preparation, runtime)
            assert customers.transactions
            customers.transactions.announce()
            return frame_like(transactions, customers.table, runtime)

    @cached_property
    def _assigner(self) -> Assigner:
        return Assigner(
            TablePreparation.from_json(self._saved.state.values), self._saved.model, self._saved.names
        )

    @cached_property
    def _figures(self) -> SegmentFigures:
        description = self._saved.description
        return (
            SegmentFigures.from_json(description) if description else SegmentFigures.of_table(self._saved, [])
        )

    def _stored_report(self) -> ClusterReport:
        return training.segment_report(self._saved, self._figures, self._assigner.preparation)

    def _merged(self, saved: SavedModel, into: Mapping[int, int], given: Mapping[int, str]) -> SavedModel:
        figures, old = self._figures.merged(into), self._saved.automatic_names
        if figures.census:
            language = saved.settings.get("language", "en")
            names = training.segment_names(figures, self._assigner.preparation, language, old, given)
        else:
            parts = {
                n: [name for m, name in self.names.items() if into.get(m, m) == n] for n in figures.numbers
            }
            names = [given.get(number) or " + ".join(parts[number]) for number in figures.numbers]
        state = replace(
            saved.state, values={**saved.state.values, "rules": training.merged_rules(self._saved, into)}
        )
        return replace(saved, names=names, state=state, description=figures.to_json())

    @staticmethod
    def _description_of_table(saved: SavedModel, rows: Sequence[Mapping[str, str]]) -> dict[str, Any]:
        return SegmentFigures.of_table(saved, rows).to_json()
