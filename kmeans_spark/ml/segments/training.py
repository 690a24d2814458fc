"""Fits segments to a table, or applies saved ones, from its cells to all that there is to say of them."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from kmeans_spark.console import step
from kmeans_spark.core.model import Model
from kmeans_spark.features.keys import KEY
from kmeans_spark.features.table import naming, profiles
from kmeans_spark.features.table.conditions import Group, Rule
from kmeans_spark.features.table.customers import customers_to_fit, customers_to_score
from kmeans_spark.features.table.learning import PreparedTable, apply_preparation, learn_preparation
from kmeans_spark.features.table.preparation import TablePreparation
from kmeans_spark.features.table.sampling import Keys
from kmeans_spark.io.read.table import Table
from kmeans_spark.language import say
from kmeans_spark.ml.clustering import fitting, numbering, steering
from kmeans_spark.ml.clustering.labels import LabelCounts
from kmeans_spark.ml.clustering.result import FEATURES, Result, Vectors
from kmeans_spark.ml.clustering.saved import SavedModel, State
from kmeans_spark.ml.segments import describing, following
from kmeans_spark.ml.segments.assigning import Assigner, assignments
from kmeans_spark.ml.segments.figures import SegmentFigures
from kmeans_spark.ml.segments.following import Earlier
from kmeans_spark.options import Options
from kmeans_spark.report.content import Changes, Choice, ClusterReport, Run
from kmeans_spark.spark.runtime import Runtime

log = logging.getLogger(__name__)

_CHOOSE_COLUMNS = ("features", "exclude", "profile", "label", "id", "rfm", "derive")
_ROWS_FOR_DRIFT = 100  # fewer differ from any distribution by chance


def fit_segments(
    table: Table, attributes: Table | None, options: Options, last: SavedModel | None, runtime: Runtime
) -> Result:
    """`last` is the model of the run before, and `attributes` the table of --join."""
    earlier = Earlier.of(last) if last else None
    keeps_columns = earlier is not None and not earlier.differs(options, *_CHOOSE_COLUMNS)
    with step("Preparing the features"):
        before = earlier.preparation if earlier else None
        customers = customers_to_fit(table, attributes, options, before, runtime)
        alike = before if earlier and not earlier.differs(options, "scale", "rfm") else None
        prepared = learn_preparation(customers, options, alike, keeps_columns, runtime)
        prepared.parsed.counts.announce()

    obstacle = earlier.obstacle(prepared.preparation) if earlier else None
    followed = None if obstacle else earlier
    others: Sequence[Model]
    with step("Clustering"):
        keeps = earlier is not None and following.keeps_boundaries(prepared, earlier, options, obstacle)
        prepared = following.kept(prepared, followed) if followed and keeps else prepared
        data = runtime.enter_context(
            prepared.rows.dataset(prepared.preparation, fitting.metric_of(options, "euclidean"))
        )
        if followed and keeps:
            model, others = followed.saved.model, ()
            choice, stability = (
                fitting.choice_as_before(options, followed.saved),
                fitting.stability_of(data, model.fitted.k, options),
            )
        else:
            if followed:
                clustering, model = following.refit(prepared, data, followed, options)
            else:
                clustering = fitting.fit_anew(data, options, even_sizes=options.scale == "auto")
                model = numbering.by_size(clustering.fit)
            choice, stability, others = clustering.choice, clustering.stability, clustering.alternatives
            prepared = describing.with_usual_distance(prepared, model)
        merged = steering.merged_numbers(model, options.merge)
        model = model.renumbered(merged)
        given = steering.given_names(
            model, options.names, followed.saved.given_names if followed else {}, merged
        )

    with step("Describing the segments"):
        preparation, numbers = prepared.preparation, model.clusters.tolist()
        rules = describing.rules_for(prepared, model)
        figures, labels = describing.describe(prepared, data, model, rules, options.seed, stability)
        if earlier:
            figures = replace(
                figures, new=[n for n in numbers if not followed or n not in followed.saved.model.clusters]
            )
        automatic = (
            followed.saved.automatic_names if followed and not followed.differs(options, "language") else {}
        )
        names = segment_names(figures, preparation, options.language or "en", automatic, given)
        saved = SavedModel(
            model=model,
            state=State(preparation.to_json() | {"rules": [rule.to_json() for rule in rules]}),
            job="segment",
            id=customers.id,
            features=preparation.names,
            names=names,
            given=list(given),
            choice=asdict(choice),
            settings=options.settings(),
            description=figures.to_json(),
        )
        moved = (
            Assigner(followed.preparation, followed.saved.model.renumbered(merged))
            if followed and not keeps
            else None
        )
        result = _result(prepared, saved, figures, labels, moved, options)
        alternatives = [
            describing.alternative(prepared, model, each, options.language or "en") for each in others
        ]
        result = replace(result, report=replace(result.report, alternatives=alternatives), merged=merged)
    return _after(result, prepared, earlier, options, obstacle, keeps, keeps_columns) if earlier else result


def apply_segments(
    table: Table, attributes: Table | None, options: Options, saved: SavedModel, runtime: Runtime
) -> Result:
    before = TablePreparation.from_json(saved.state.values)
    with step("Preparing the features"):
        options = replace(options, id=options.id or table.names.get(saved.id or ""))
        customers = customers_to_score(table, attributes, options, before, runtime)
        value = saved.description["value"] if saved.description else "monetary" if before.rfm else None
        prepared = apply_preparation(customers, before, value, options.seed, runtime)
        prepared.parsed.counts.announce()
        data = runtime.enter_context(prepared.rows.dataset(before, saved.model.metric.name))
    with step("Describing the segments"):
        rules = list(map(Rule.from_json, saved.state.values.get("rules", ())))
        figures, labels = describing.describe(prepared, data, saved.model, rules, options.seed, None)
        result = _result(prepared, saved, replace(figures, new=()), labels, None, options)
    report = replace(result.report, choice=Choice(reason=say("The segments are those of the saved model.")))
    if data.count < _ROWS_FOR_DRIFT:
        return replace(result, report=report)
    changes = Changes(previous_run="", drift=following.drift_since(prepared, before))
    return replace(result, report=report, changes=changes, alarm=following.gone_blank(prepared, before))


def customer_vectors(table: Table, attributes: Table | None, options: Options, runtime: Runtime) -> Vectors:
    """The features that `fit_segments` would cluster."""
    customers = customers_to_fit(table, attributes, options, None, runtime)
    prepared = learn_preparation(customers, options, None, False, runtime)
    labels = [customers.table.types.field(customers.label)] if customers.label else []
    return Vectors(
        rows=prepared.rows.rows.map(partial(_with_vectors, prepared.preparation, prepared.rows.sampler.key)),
        types=pa.schema([(KEY, pa.int64()), (FEATURES, pa.list_(pa.float64())), *labels]),
        metric="euclidean",
        label=customers.label,
        features=prepared.preparation.names,
        counts=prepared.parsed.counts,
        accounting=describing.account(prepared, {}),
        figures=customers.facts,
    )


def segment_names(
    figures: SegmentFigures,
    preparation: TablePreparation,
    language: str,
    earlier: Mapping[int, str],
    given: Mapping[int, str],
) -> list[str]:
    traits, is_rfm = figures.traits(preparation), bool(preparation.rfm)
    names = naming.names(
        traits, preparation.features, figures.numbers, language=language, is_rfm=is_rfm, earlier=earlier
    )
    return [given.get(number, name) for number, name in zip(figures.numbers, names, strict=True)]


def segment_report(
    saved: SavedModel, figures: SegmentFigures, preparation: TablePreparation
) -> ClusterReport:
    """What a model can say of itself without the rows."""
    return ClusterReport(
        run=Run(source="", run_id=""),
        clusters=figures.clusters(saved.names),
        accounting=figures.accounting,
        profile=figures.traits(preparation),
        choice=Choice(**saved.choice),
        soundness=figures.soundness,
        tree=saved.model.tree(),
        value=figures.value if sum(figures.sums) else None,
    )


def merged_rules(saved: SavedModel, into: Mapping[int, int]) -> list[dict[str, Any]]:
    """The saved rules after a merge: a row must meet that of any part."""
    parts: dict[int, list[Rule]] = {}
    for number, rule in zip(saved.model.clusters.tolist(), saved.state.values.get("rules", ()), strict=False):
        parts.setdefault(into.get(number, number), []).append(Rule.from_json(rule))
    return [
        (rules[0] if len(rules) == 1 else Group("OR", tuple(rules))).to_json() for rules in parts.values()
    ]


def profile_columns(report: ClusterReport) -> dict[str, Sequence[float | None]]:
    return {profiles.heading(trait): trait.values for trait in report.profile}


def _result(
    prepared: PreparedTable,
    saved: SavedModel,
    figures: SegmentFigures,
    labels: LabelCounts | None,
    moved: Assigner | None,
    options: Options,
) -> Result:
    report = segment_report(saved, figures, prepared.preparation)
    clusters = (
        [replace(each, labels=labels.within(each.number)) for each in report.clusters]
        if labels
        else report.clusters
    )
    rows, types = assignments(
        prepared, Assigner(prepared.preparation, saved.model, saved.names), moved, options.format
    )
    overall = {profiles.heading(trait): trait.overall for trait in report.profile}
    return Result(
        saved=saved,
        report=replace(report, clusters=clusters, sample=describing.map_sample(prepared, saved.model)),
        columns=profile_columns(report),
        figures={**(labels.scores() if labels else {}), **prepared.customers.facts, "overall": overall},
        counts=prepared.parsed.counts,
        id=prepared.customers.id,
        assignments=rows,
        types=types,
        has_earlier_clusters=moved is not None,
    )


def _after(
    result: Result,
    prepared: PreparedTable,
    earlier: Earlier,
    options: Options,
    obstacle: str | None,
    keeps: bool,
    keeps_columns: bool,
) -> Result:
    """With what has changed since the run before."""
    note = say("Numbering starts anew: {cause}.", cause=obstacle) if obstacle else ""
    if note:
        log.warning("%s", note)
    keeps_k, choice = fitting.keeps_k(options, earlier.saved), result.report.choice
    if choice and choice.ks and keeps_k and not obstacle:
        reason = say("k is kept from an earlier run, whose curves these are: {reason}", reason=choice.reason)
        result = replace(result, report=replace(result.report, choice=replace(choice, reason=reason)))
    is_redefined = earlier.differs(options, "weights", "algorithm", "scale") or (
        bool(obstacle) and not keeps_columns
    )
    changes = Changes(
        previous_run="",
        note=note,
        drift={}
        if earlier.differs(options, "scale", "rfm")
        else following.drift_since(prepared, earlier.preparation),
        refitted=not keeps,
        regrouped=is_redefined or not keeps_k or bool(result.merged),
    )
    missing = [
        name for name in earlier.preparation.names if keeps_columns and name not in prepared.parsed.stats
    ]
    alarm = say("the input no longer has the column {column}", column=missing[0]) if missing else None
    return replace(
        result, changes=changes, alarm=alarm or following.gone_blank(prepared, earlier.preparation)
    )


def _with_vectors(preparation: TablePreparation, key: Keys, table: pa.Table) -> pa.Table:
    vectors = pa.FixedSizeListArray.from_arrays(preparation.encode(table).ravel(), len(preparation.axes))
    return table.append_column(KEY, pa.array(key(table).view(np.int64))).append_column(FEATURES, vectors)
