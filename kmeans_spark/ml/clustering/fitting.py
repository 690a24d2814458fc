"""Fits the clusters that the options ask for, choosing k where they give a range."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kmeans_spark.core.algorithms import ALGORITHMS
from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.model import Fit, FitOptions, Model
from kmeans_spark.core.quality.selection import select
from kmeans_spark.core.quality.soundness import Fitter, stability
from kmeans_spark.errors import InputError
from kmeans_spark.language import say
from kmeans_spark.ml.clustering.saved import SavedModel
from kmeans_spark.options import Options, k_text
from kmeans_spark.report.content import Choice

log = logging.getLogger(__name__)

# A few rows have many near-best clusterings, and a restart on them takes milliseconds.
_FEW_ROWS, _RESTARTS = 1000, 4


@dataclass(frozen=True)
class Clustering:
    fit: Fit
    choice: Choice
    stability: float | None = None  # the mean ARI between fits on resampled rows
    alternatives: Sequence[Model] = ()  # of other k that are about as good


def metric_of(options: Options, usual: str) -> str:
    return ALGORITHMS[options.algorithm].metric or usual


def fitter_of(options: Options, centers: np.ndarray | None = None) -> Fitter:
    def fit(data: Dataset, ks: Sequence[int]) -> list[Fit]:
        # Steps in memory are cheap, so go on until no row moves: the next run then moves none either.
        tol = FitOptions.tol if data.whole is None else 0.0
        restarts = _RESTARTS if data.count <= _FEW_ROWS else 1
        settings = FitOptions(seed=options.seed, initial_centers=centers, restarts=restarts, tol=tol)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # of too few clusters, which is logged here
            return ALGORITHMS[options.algorithm].fit(data, ks, settings)

    return fit


def fit_anew(data: Dataset, options: Options, even_sizes: bool = False) -> Clustering:
    """`even_sizes` prefers a k that gives no tiny cluster and no overwhelming one."""
    ks = [k for k in options.k if k <= data.count]
    if not ks:
        raise InputError(f"--k {k_text(options.k)} asks for more clusters than the {data.count} usable rows")
    if len(options.k) == 1:
        (fit,) = fitter_of(options)(data, ks)
        reason = say("k={k} was set with --k.", k=ks[0])
        if fit.model.k < ks[0]:
            reason = say(
                "--k asked for {k} clusters, but the rows differ enough for only {n}.", k=ks[0], n=fit.model.k
            )
            log.warning("%s", reason)
        return Clustering(fit, Choice(reason=reason), stability_of(data, fit.model.k, options))
    selection = select(data, ks, fitter_of(options), options.seed, even_sizes)
    log.info("%s", selection.reason)
    choice = Choice(
        reason=selection.reason,
        ks=selection.ks,
        wssse=[quality.wssse for quality in selection.qualities],
        silhouette=[defined(quality.silhouette) for quality in selection.qualities],
    )
    alternatives = [selection.fits[position].model for position in selection.alternatives]
    return Clustering(selection.fit, choice, selection.stability, alternatives)


def fit_as_before(
    data: Dataset, options: Options, earlier: SavedModel, centers: np.ndarray | None = None
) -> Clustering:
    """As many clusters as the earlier run fitted, from these centres if any."""
    k = earlier.model.fitted.k
    (fit,) = fitter_of(options, centers if k <= data.count else None)(data, [min(k, data.count)])
    if fit.model.k < k:
        raise InputError(
            f"the rows differ enough for only {fit.model.k} of the last run's {k} clusters; "
            "check the input, or start over with --fresh"
        )
    return Clustering(fit, choice_as_before(options, earlier), stability_of(data, k, options))


def keeps_k(options: Options, earlier: SavedModel) -> bool:
    return k_text(options.k) in (earlier.settings["k"], str(earlier.model.fitted.k))


def choice_as_before(options: Options, earlier: SavedModel) -> Choice:
    if len(options.k) > 1:
        return Choice(**earlier.choice)
    return Choice(reason=say("k={k} was set with --k.", k=earlier.model.fitted.k))


def stability_of(data: Dataset, k: int, options: Options) -> float | None:
    return stability(data, k, fitter_of(options), options.seed) if 1 < k <= data.count else None


def defined(measure: float) -> float | None:
    return None if np.isnan(measure) else float(measure)
