"""What a later run keeps of the one before: its boundaries while they fit, and else its numbers."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace

import numpy as np

from kmeans_spark.core.algorithms import ALGORITHMS
from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import Dataset, InMemory
from kmeans_spark.errors import InputError
from kmeans_spark.features.table import drift, encoding
from kmeans_spark.features.table.learning import PreparedTable
from kmeans_spark.features.table.preparation import TablePreparation
from kmeans_spark.io.read.cells import name_key
from kmeans_spark.io.read.values import parsed
from kmeans_spark.language import say
from kmeans_spark.ml.clustering import fitting, numbering
from kmeans_spark.ml.clustering.fitting import Clustering
from kmeans_spark.ml.clustering.numbering import Numbered
from kmeans_spark.ml.clustering.saved import SavedModel
from kmeans_spark.options import Options

log = logging.getLogger(__name__)

# Boundaries stay while they cost at most this many times what a refit would.
STILL_FITS = 1.1
_JUDGED_ROWS = 30_000
_GONE_BLANK = 0.5  # of the rows, beyond those that were blank before


@dataclass(frozen=True)
class Earlier:
    saved: SavedModel
    preparation: TablePreparation

    @staticmethod
    def of(saved: SavedModel) -> Earlier:
        return Earlier(saved, TablePreparation.from_json(saved.state.values))

    def differs(self, options: Options, *names: str) -> bool:
        """Whether any of these options is not as it was. Letter case and order do not count."""

        def plain(value: object) -> object:
            if isinstance(value, list):
                return sorted(map(name_key, value))
            return name_key(value) if isinstance(value, str) else value or None

        now = options.settings()
        return any(plain(now.get(name)) != plain(self.saved.settings.get(name)) for name in names)

    def obstacle(self, now: TablePreparation) -> str | None:
        """Why this run's clusters cannot be compared with the earlier ones, if they cannot."""
        before = self.preparation
        if changed := set(now.names) ^ set(before.names):
            return say("the features have changed ({names})", names=", ".join(sorted(changed)))
        if (now.scale, bool(now.rfm)) != (before.scale, bool(before.rfm)):
            return say("the features are prepared in another way")
        return None


def keeps_boundaries(
    prepared: PreparedTable, earlier: Earlier, options: Options, obstacle: str | None
) -> bool:
    asks_for_others = not fitting.keeps_k(options, earlier.saved) or earlier.differs(
        options, "algorithm", "weights"
    )
    if options.refit == "never" and (obstacle or asks_for_others):
        cause = obstacle or "--k, --algorithm or --weights has changed"
        raise InputError(f"--refit never cannot keep the boundaries, as {cause}")
    if obstacle or asks_for_others or options.refit != "auto":
        return options.refit == "never"
    model = earlier.saved.model.fitted
    rows = InMemory(Block(earlier.preparation.encode(prepared.rows.sample[:_JUDGED_ROWS])), model.metric)
    assert rows.whole is not None
    cost = float(model.assign(rows.whole.rows)[1].sum())
    (refit,) = fitting.fitter_of(options)(rows, [min(model.k, rows.count)])
    # A refit also fits the noise of these very rows, by about k centres' worth of them.
    fair = refit.cost * (rows.count + model.k) / max(rows.count - model.k, 1)
    keeps = cost <= STILL_FITS * fair
    excess = f"{cost / refit.cost - 1:.1%}" if refit.cost else "far"
    log.info(
        "The last run's boundaries cost %s more than a refit, so they %s", excess, "stay" if keeps else "move"
    )
    return keeps


def kept(prepared: PreparedTable, earlier: Earlier) -> PreparedTable:
    """The rows under the earlier preparation. How the input is read and profiled is this run's."""
    before = earlier.preparation
    return replace(
        prepared,
        preparation=replace(
            prepared.preparation, features=before.features, usual_distance=before.usual_distance
        ),
    )


def refit(
    prepared: PreparedTable, data: Dataset, earlier: Earlier, options: Options
) -> tuple[Clustering, Numbered]:
    """New boundaries, each under the number of the earlier segment that it overlaps most."""
    before, now, sample = earlier.saved.model, prepared.preparation, prepared.rows.sample[:_JUDGED_ROWS]
    rows = now.encode(sample)
    if fitting.keeps_k(options, earlier.saved):
        clustering = fitting.fit_as_before(
            data, options, earlier.saved, _start(rows, data, now, earlier, options)
        )
    else:
        clustering = fitting.fit_anew(data, options, even_sizes=options.scale == "auto")
    labels = clustering.fit.model.assign(rows)[0]
    earlier_labels = before.fitted.assign(earlier.preparation.encode(sample))[0]
    return clustering, numbering.by_overlap(clustering.fit, labels, before, earlier_labels)


def _start(
    rows: np.ndarray, data: Dataset, now: TablePreparation, earlier: Earlier, options: Options
) -> np.ndarray | None:
    """The earlier centres, which move the fewest customers, unless they lead to plainly worse segments."""
    model = earlier.saved.model.fitted
    if not ALGORITHMS[options.algorithm].starts_from_centers or len(rows) < model.k:
        return None
    centers = encoding.carry(now.features, earlier.preparation.features, model.centers)
    sample = InMemory(Block(rows), data.metric)
    (following,), (fresh,) = (
        fitting.fitter_of(options, start)(sample, [model.k]) for start in (centers, None)
    )
    return centers if following.cost <= STILL_FITS * fresh.cost else None


def drift_since(prepared: PreparedTable, earlier: TablePreparation) -> dict[str, float]:
    """How far each feature has moved, as a population stability index."""
    sample = prepared.rows.sample
    return {
        name: drift.stability_index(histogram, sample[parsed(name)])
        for name, histogram in earlier.histograms.items()
        if parsed(name) in sample.column_names
    }


def gone_blank(prepared: PreparedTable, earlier: TablePreparation) -> str | None:
    """The sign of a broken export: a fitted column that was filled is now mostly blank."""
    for name, histogram in earlier.histograms.items():
        if name in prepared.parsed.stats:
            before, now = (
                drift.blank_share(histogram),
                prepared.parsed.stats[name].blanks / prepared.rows.count,
            )
            if now - before > _GONE_BLANK or now == 1 > before + 0.05:
                return say(
                    "{column} is blank in {now:.0%} of the rows, and was in {before:.0%}",
                    column=name,
                    now=now,
                    before=before,
                )
    return None
