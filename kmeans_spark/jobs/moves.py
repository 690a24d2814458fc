"""What has changed since the run before: who moved where, and whether that looks like broken input."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from kmeans_spark.features.joins import joined
from kmeans_spark.features.tallies import count_combinations
from kmeans_spark.io.csv_text import without_added_quotes
from kmeans_spark.io.read.cells import array_of, usable
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.reading import read_table
from kmeans_spark.io.store.runs import Run
from kmeans_spark.language import say
from kmeans_spark.ml.clustering.result import UNDER_EARLIER, Result
from kmeans_spark.ml.clustering.saved import SavedModel
from kmeans_spark.options import Options
from kmeans_spark.report.content import Changes
from kmeans_spark.spark.rows import Rows
from kmeans_spark.spark.runtime import Runtime

log = logging.getLogger(__name__)

PREVIOUS = pa.field("previous_cluster", pa.int32())
_NONE = -1


@dataclass(frozen=True)
class _Moves:
    """Rows by their previous cluster, their cluster now, and that which the earlier boundaries give them."""

    counts: Counter[tuple[int, int, int]]

    @staticmethod
    def of(table: pa.Table) -> _Moves:
        under_earlier = UNDER_EARLIER if UNDER_EARLIER in table.column_names else "cluster"
        before = table[PREVIOUS.name].fill_null(_NONE)
        return _Moves(count_combinations(before, table["cluster"], table[under_earlier]))

    def merge(self, other: _Moves) -> _Moves:
        return _Moves(self.counts + other.counts)


def since_last_run(
    result: Result, run: Run, earlier: SavedModel | None, options: Options, runtime: Runtime
) -> Result:
    """With `previous_cluster` in the assignments, the changes filled in, and the alarm of --max-moved."""
    rows = result.assignments
    if earlier and result.changes:
        assert run.previous and run.started_from
        sizes = (run.previous / "summary.json").read_json()["sizes"]
        numbers, is_anew = earlier.model.clusters.tolist(), bool(result.changes.note)
        changes = replace(
            result.changes,
            previous_run=run.started_from,
            previous_sizes={} if is_anew else dict(zip(numbers, sizes, strict=True)),
            previous_names=earlier.names_by_number,
            ended=[number for number in numbers if is_anew or number not in result.saved.model.clusters],
        )
        if result.id and earlier.id and (previous := _previous_clusters(run, result.id, runtime)):
            refitted = [pa.field(UNDER_EARLIER, pa.int32())] if result.has_earlier_clusters else []
            own, count = pa.schema([*result.types, *refitted]), result.report.accounting.rows_clustered
            rows = runtime.hold(
                joined(rows, previous, result.id, own, pa.schema([PREVIOUS]), run.started_from),
                count,
                len(own),
            )
            changes = _with_moves(changes, rows.fold(_Moves.of), sum(sizes), result)
        result = replace(result, changes=changes, alarm=result.alarm or _moved_too_far(changes, options))
    if not result.id:
        return result
    return replace(result, assignments=rows.map(_with_previous), types=result.types.append(PREVIOUS))


def moved_share(changes: Changes | None) -> float | None:
    """Of the ids that both runs have."""
    if not changes or not changes.moves:
        return None
    return sum(rows for (old, new), rows in changes.moves.items() if old != new) / sum(changes.moves.values())


def lost_share(result: Result, run: Run) -> float:
    """Of the last run's rows: those whose id is gone or, with no ids to go by, the fall in their number."""
    assert run.previous and result.changes
    before = sum((run.previous / "summary.json").read_json()["sizes"])
    lost = (
        before - result.report.accounting.rows_clustered
        if result.changes.left is None
        else result.changes.left
    )
    return float(lost / before)


def _previous_clusters(run: Run, id: str, runtime: Runtime) -> Rows | None:
    """None where `--keep` of the first release left only the model."""
    assert run.previous
    for name in ("assignments", "assignments.csv"):
        if (run.previous / name).exists():
            table = read_table(
                (run.previous / name).uri, ReadOptions(encoding="utf-8", sep=",", quote='"'), runtime
            )
            return table.rows.map(usable).map(partial(_id_and_cluster, id, name.endswith(".csv")))
    return None


def _id_and_cluster(id: str, is_csv: bool, table: pa.Table) -> pa.Table:
    """Assignments that were written with --id have it first."""
    ids = array_of(table, table.column_names[0])
    return pa.table(
        {id: without_added_quotes(ids) if is_csv else ids, PREVIOUS.name: table["cluster"].cast(pa.int32())}
    )


def _with_previous(table: pa.Table) -> pa.Table:
    return (
        table
        if PREVIOUS.name in table.column_names
        else table.append_column(PREVIOUS, pa.nulls(len(table), pa.int32()))
    )


def _with_moves(changes: Changes, found: _Moves | None, rows_before: int, result: Result) -> Changes:
    """A row that was merged into another cluster has not moved."""
    assert found
    merged: Mapping[int, int] = {} if changes.note else result.merged
    moves, joined_rows, by_refit = Counter[tuple[int, int]](), 0, 0
    for (old, new, under_earlier), rows in found.counts.items():
        if old == _NONE:
            joined_rows += rows
        else:
            old = merged.get(old, old)
            moves[old, new] += rows
            by_refit += rows * (under_earlier == old != new)
    changes = replace(
        changes, moves=dict(sorted(moves.items())), joined=joined_rows, left=rows_before - moves.total()
    )
    if (share := moved_share(changes)) is None:
        if result.saved.job != "news":  # each day has its own articles
            log.warning("This run and %s have no id in common", changes.previous_run)
    elif not changes.note:
        log.info("%.1f%% of the ids in both runs changed cluster", 100 * share)
    is_known = result.has_earlier_clusters or changes.refitted is False
    return replace(changes, moved_by_refit=by_refit if is_known else None)


def _moved_too_far(changes: Changes, options: Options) -> str | None:
    """A run that asks for other clusters is not held back. A guard that cannot compare does not pass."""
    if options.max_moved is None or changes.regrouped:
        return None
    share = moved_share(changes)
    if share is None:
        return say(
            "--max-moved cannot be met, as no id is known to be also in run {run}", run=changes.previous_run
        )
    if share > options.max_moved:
        return say(
            "{share:.1%} of ids changed cluster, which is over --max-moved {most:g}",
            share=share,
            most=options.max_moved,
        )
    return None
