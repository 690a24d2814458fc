"""The `segment` job."""

from __future__ import annotations

from dataclasses import replace

from kmeans_spark.jobs.moves import lost_share, since_last_run
from kmeans_spark.jobs.publishing import publish
from kmeans_spark.jobs.starting import earlier_model, open_run, read_attributes, read_input, runtime_of
from kmeans_spark.language import say
from kmeans_spark.ml.segments.following import Earlier
from kmeans_spark.ml.segments.training import fit_segments
from kmeans_spark.options import Options


def run(options: Options) -> None:
    with runtime_of(options) as runtime:
        this_run = open_run(options, runtime, options.fresh)
        earlier = earlier_model(this_run)
        table, attributes = read_input(options, runtime), read_attributes(options, runtime)
        result = fit_segments(table, attributes, options, earlier, runtime)
        result = since_last_run(result, this_run, earlier, options, runtime)
        # With other options for which rows count, fewer customers are what was asked for.
        is_comparable = earlier and not Earlier.of(earlier).differs(options, "where", "window", "id")
        if is_comparable and (lost := lost_share(result, this_run)) > options.max_lost:
            alarm = say(
                "{share:.0%} of the last run's customers are missing, which is over --max-lost {most:g}",
                share=lost,
                most=options.max_lost,
            )
            result = replace(result, alarm=alarm)
        publish(result, this_run, options, runtime)
