"""The `score` job: a saved model, applied to new rows."""

from __future__ import annotations

from dataclasses import replace

from kmeans_spark.errors import InputError
from kmeans_spark.jobs.news import score_articles
from kmeans_spark.jobs.publishing import publish
from kmeans_spark.jobs.starting import named_model, open_run, read_attributes, read_input, runtime_of
from kmeans_spark.ml.segments.training import apply_segments
from kmeans_spark.options import Options


def run(options: Options) -> None:
    assert options.model
    with runtime_of(options) as runtime:
        saved, model_run = named_model(options.model, runtime)
        if (options.as_of or options.join) and not saved.state.values.get("rfm"):
            raise InputError(
                f"--{'as-of' if options.as_of else 'join'} needs a model that was made with --rfm"
            )
        options = replace(options, language=options.language or saved.settings.get("language"))
        this_run = open_run(options, runtime, fresh=True)
        runtime.reads_articles = saved.job == "news"
        table = read_input(options, runtime)
        if saved.job == "news":
            return score_articles(table, options, saved, this_run, runtime)
        result = apply_segments(table, read_attributes(options, runtime), options, saved, runtime)
        if result.changes:
            result = replace(result, changes=replace(result.changes, previous_run=model_run))
        publish(result, this_run, options, runtime)
