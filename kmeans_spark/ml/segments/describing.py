"""Says what each segment is, from one pass over all customers."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.model import Model
from kmeans_spark.core.quality.measures import estimate
from kmeans_spark.core.quality.moments import membership
from kmeans_spark.features.table import naming, profiles, treatment
from kmeans_spark.features.table.census import CategoryCensus, Census, take_census
from kmeans_spark.features.table.conditions import Rule
from kmeans_spark.features.table.encoding import Number
from kmeans_spark.features.table.learning import PreparedTable
from kmeans_spark.features.table.preparation import TablePreparation
from kmeans_spark.features.table.rule_inputs import readings
from kmeans_spark.features.table.rules import RuleCounts, find_rules
from kmeans_spark.io.read.cells import array_of
from kmeans_spark.io.read.values import parsed
from kmeans_spark.language import say
from kmeans_spark.ml.clustering.fitting import defined
from kmeans_spark.ml.clustering.labels import LabelCounts
from kmeans_spark.ml.clustering.numbering import Numbered
from kmeans_spark.ml.clustering.result import accounting_of
from kmeans_spark.ml.segments.figures import SegmentFigures
from kmeans_spark.report.content import (
    Accounting,
    Alternative,
    ColumnTreatment,
    MeasuredRule,
    Sample,
    Soundness,
)

log = logging.getLogger(__name__)

_MAP_ROWS, _ALTERNATIVE_ROWS = 5_000, 20_000


@dataclass(frozen=True)
class _Sums:
    """By segment: the rows, the value, and the coordinates' offsets from the centre and their squares."""

    sizes: np.ndarray
    values: np.ndarray
    offsets: np.ndarray
    squares: float

    def merge(self, other: _Sums) -> _Sums:
        return _Sums(
            *(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    @property
    def wssse(self) -> float:
        return max(
            0.0, float(self.squares - ((self.offsets**2).sum(axis=1) / np.maximum(self.sizes, 1)).sum())
        )


def rules_for(prepared: PreparedTable, model: Numbered) -> list[Rule]:
    preparation, sample = prepared.preparation, prepared.rows.sample
    clusters = model.clusters[model.assign(preparation.encode(sample))[0]]
    return find_rules(_by_name(preparation, sample), preparation.features, clusters, model.clusters.tolist())


def describe(
    prepared: PreparedTable,
    data: Dataset,
    model: Numbered,
    rules: Sequence[Rule],
    seed: int,
    stability: float | None,
) -> tuple[SegmentFigures, LabelCounts | None]:
    preparation, label = prepared.preparation, prepared.customers.label
    encodings = [*preparation.features, *preparation.profile]
    sums, columns, rule_counts, labels = prepared.rows.rows.total(
        partial(_figures, preparation, model, rules, prepared.value, label)
    )
    census = {each.name: figures for each, figures in zip(encodings, columns, strict=True)}
    (quality,) = estimate(data, [model], seed=seed)
    silhouettes = dict(zip(quality.clusters.tolist(), map(defined, quality.cluster_silhouettes), strict=True))
    read_as = readings(prepared)
    measured = zip(rules, rule_counts.precision, rule_counts.recall, strict=True)
    figures = SegmentFigures(
        numbers=model.clusters.tolist(),
        sizes=sums.sizes.tolist(),
        census=census,
        value=prepared.value,
        sums=sums.values.tolist() if prepared.value else (),
        rules=[MeasuredRule(sql=rule.sql(read_as), precision=p, recall=r) for rule, p, r in measured],
        silhouettes=[silhouettes.get(position) for position in range(model.k)],
        soundness=Soundness(
            wssse=sums.wssse,
            silhouette=defined(quality.silhouette),
            silhouette_error=defined(quality.silhouette_error) or 0.0,
            stability=stability,
            nmi=labels[0].scores().get("nmi") if labels else None,
        ),
        accounting=account(prepared, census),
    )
    return figures, labels[0] if labels else None


def account(prepared: PreparedTable, census: dict[str, Census]) -> Accounting:
    """What became of each row and column."""
    customers, preparation, rows = prepared.customers, prepared.preparation, prepared.rows.count
    names = customers.table.names
    treatments = {name: (False, why) for name, why in prepared.left_out.items()}
    treatments |= {
        names.find(each.name): (False, say("it only describes the segments")) for each in preparation.profile
    }
    for each in preparation.features:
        figures = census.get(each.name)
        if isinstance(figures, CategoryCensus):
            if unknown := int(figures.counts[:, -1].sum()):
                log.warning("%s: %s rows have a value that the model has not seen", each.name, f"{unknown:,}")
        else:
            unknown = rows - int(figures.present.sum()) if figures else 0
        treatments[names.find(each.name)] = True, treatment.explain(each, preparation.scale, unknown)
    columns = [
        ColumnTreatment(name=name, used=used, treatment=what, derived=name in customers.computed)
        for name in customers.table.columns
        for used, what in [treatments.get(name, (False, say("the model does not use it")))]
    ]
    return accounting_of(prepared.parsed.counts, rows, columns, customers.notes)


def map_sample(prepared: PreparedTable, model: Numbered) -> Sample:
    rows = prepared.preparation.encode(prepared.rows.sample[:_MAP_ROWS])
    clusters = model.clusters[model.assign(rows)[0]]
    return Sample(rows=rows, clusters=clusters, centers=model.centers, columns=prepared.preparation.axes)


def alternative(prepared: PreparedTable, chosen: Numbered, other: Model, language: str) -> Alternative:
    """The segments of another k, and how they split the chosen ones, on the sample."""
    preparation, sample = prepared.preparation, prepared.rows.sample[:_ALTERNATIVE_ROWS]
    rows, features = preparation.encode(sample), preparation.features
    labels = other.assign(rows)[0]
    census = dict(
        zip(
            preparation.names, take_census(features, preparation.values(sample), labels, other.k), strict=True
        )
    )
    traits = profiles.traits(features, census, preparation.names)
    names = naming.names(traits, features, range(other.k), language=language, is_rfm=bool(preparation.rfm))
    pairs, counts = np.unique([chosen.clusters[chosen.assign(rows)[0]], labels], axis=1, return_counts=True)
    return Alternative(
        names=names, overlap=dict(zip(map(tuple, pairs.T.tolist()), counts.tolist(), strict=True))
    )


def with_usual_distance(prepared: PreparedTable, model: Numbered) -> PreparedTable:
    """So that 1% of the rows that were fitted have a novelty over 1."""
    preparation, sample = (
        replace(prepared.preparation, usual_distance=1.0),
        prepared.rows.sample[:_ALTERNATIVE_ROWS],
    )
    rows = preparation.encode(sample)
    distances = preparation.novelty(sample, rows, model.metric.distances(model.assign(rows)[1]))
    usual = float(f"{np.quantile(distances, 0.99):.6g}") or 1.0
    return replace(prepared, preparation=replace(preparation, usual_distance=usual))


def _by_name(preparation: TablePreparation, table: pa.Table) -> pa.Table:
    """The features as rules see them: under their own names, and with codes for missing values as blanks."""
    cells = [
        pa.array(each.values(column), from_pandas=True)
        if isinstance(each, Number) and each.missing
        else column
        for each, column in zip(preparation.features, preparation.values(table).columns, strict=True)
    ]
    return pa.table(cells, preparation.names)


def _figures(
    preparation: TablePreparation,
    model: Numbered,
    rules: Sequence[Rule],
    value: str | None,
    label: str | None,
    table: pa.Table,
) -> list[Any]:
    rows = preparation.encode(table)
    positions = model.assign(rows)[0]
    clusters, encodings = model.clusters[positions], [*preparation.features, *preparation.profile]
    rows -= model.centers[positions]
    values = np.nan_to_num(np.asarray(array_of(table, parsed(value)))) if value else None
    sums = _Sums(
        np.bincount(positions, minlength=model.k),
        np.bincount(positions, values, model.k),
        membership(positions, np.ones(len(rows)), model.k) @ rows,
        float(np.einsum("ij,ij", rows, rows)),
    )
    census = take_census(
        encodings, table.select([parsed(each.name) for each in encodings]), positions, model.k
    )
    counts = RuleCounts.of(
        rules, model.clusters[: len(rules)].tolist(), _by_name(preparation, table), clusters
    )
    return [sums, census, counts, [LabelCounts.of(label, clusters, array_of(table, label))] if label else []]
