"""Fits the clusters: anew, or so that they follow those of the run before."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace

import numpy as np

from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.model import Fit
from kmeans_spark.core.quality.measures import EXACT_ROWS, Quality, estimate
from kmeans_spark.core.quality.selection import select
from kmeans_spark.core.quality.soundness import Fitter, stability
from kmeans_spark.errors import InputError
from kmeans_spark.options import Options, k_text
from kmeans_spark.pipelines.flow import numbering
from kmeans_spark.pipelines.flow.algorithms import ALGORITHMS
from kmeans_spark.pipelines.flow.numbering import Numbered
from kmeans_spark.pipelines.flow.saved import SavedModel
from kmeans_spark.pipelines.flow.subject import CLUSTER, KEY, Prepared, Subject
from kmeans_spark.report.content import Choice

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Clustering:
    model: Numbered
    choice: Choice
    stability: float | None = None  # the mean ARI between fits on resampled rows
    quality: Quality | None = None  # where it is known without more passes


def fit_anew(data: Dataset, options: Options, wants_even_sizes: bool = False) -> Clustering:
    fitter = ALGORITHMS[options.algorithm].fitter(options.seed)
    ks = [k for k in options.k if k <= data.count]
    if not ks:
        raise InputError(f"--k {k_text(options.k)} asks for more clusters than the {data.count} usable rows")
    if len(options.k) == 1:
        (fit,) = fitter(data, ks)
        reason = f"k={ks[0]} was set with --k."
        if fit.model.k < ks[0]:
            reason = f"--k asked for {ks[0]} clusters, but the rows differ enough for only {fit.model.k}."
            log.warning("%s", reason)
        model, agreement = numbering.by_size(fit), _stability(data, fit, fitter, options)
        return Clustering(model, Choice(reason=reason), agreement, _quality(data, fit, model, options))
    selection = select(data, ks, fitter, options.seed, wants_even_sizes)
    log.info("%s", selection.reason)
    choice = Choice(
        reason=selection.reason,
        ks=selection.ks,
        wssse=[quality.wssse for quality in selection.qualities],
        silhouette=[defined(quality.silhouette) for quality in selection.qualities],
    )
    model = numbering.by_size(selection.fit)
    quality = _quality(data, selection.fit, model, options, selection.quality)
    return Clustering(model, choice, selection.stability, quality)


def _quality(
    data: Dataset, fit: Fit, model: Numbered, options: Options, estimated: Quality | None = None
) -> Quality | None:
    """Spares a large input two passes: k-means knows its sizes and WSSSE, a sample does the rest."""
    if data.count > EXACT_ROWS:
        if data.whole is not None or (options.algorithm, data.metric.name) != ("kmeans", "euclidean"):
            return None
        estimated = estimated or estimate(data, [fit.model], seed=options.seed)[0]
        if len(estimated.clusters) < fit.model.k:
            return None
        estimated = replace(estimated, sizes=fit.sizes[estimated.clusters], wssse=fit.cost)
    return estimated and replace(estimated, clusters=model.numbers[estimated.clusters])


def keeps_k(options: Options, earlier: SavedModel) -> bool:
    return k_text(options.k) in (earlier.settings["k"], str(earlier.model.k))


def obstacle(subject: Subject, prepared: Prepared, earlier: SavedModel) -> str | None:
    """Why this run cannot keep the earlier one's numbers, if it cannot."""
    options = subject.source.options
    if not keeps_k(options, earlier):
        return f"--k is {k_text(options.k)}, where it was {earlier.settings['k']} and gave {earlier.model.k}"
    if changed := set(prepared.features) ^ set(earlier.features):
        return f"the features have changed ({', '.join(sorted(changed))})"
    if not subject.continues(prepared, earlier.state):
        return "the features are prepared in another way"
    return None


def fit_following(data: Dataset, subject: Subject, prepared: Prepared, earlier: SavedModel) -> Clustering:
    """As many clusters as before, under the same numbers."""
    options, k = subject.source.options, earlier.model.k
    algorithm = ALGORITHMS[options.algorithm]
    centers = None
    if algorithm.starts_from_centers:
        centers = subject.carry(prepared, earlier.state, earlier.model.centers)
    (fit,) = algorithm.fitter(options.seed, centers)(data, [k])
    if fit.model.k < k:
        raise InputError(
            f"the rows differ enough for only {fit.model.k} of the last run's {k} clusters; "
            "check the input, or start over with --fresh"
        )
    model = numbering.as_fitted(fit)
    if centers is None:
        models = ((prepared, model), (subject.reuse(earlier.state), earlier.model))
        share = data.usual_sample_rows / data.count
        now, before = (
            each.rows.usable().assign(by).sample([CLUSTER], share).to_pandas() for each, by in models
        )
        both = now.merge(before.drop_duplicates(KEY), on=KEY).drop(columns=KEY).to_numpy()
        model = numbering.by_overlap(fit.model, *both.T)
    choice = Choice(**earlier.choice) if len(options.k) > 1 else Choice(reason=f"k={k} was set with --k.")
    agreement = _stability(data, fit, algorithm.fitter(options.seed), options)
    return Clustering(model, choice, agreement, _quality(data, fit, model, options))


def defined(measure: float) -> float | None:
    return None if np.isnan(measure) else float(measure)


def _stability(data: Dataset, fit: Fit, fitter: Fitter, options: Options) -> float | None:
    return stability(data, fit.model.k, fitter, options.seed) if fit.model.k > 1 else None
