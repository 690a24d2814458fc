"""Fits topics to a table, or applies saved ones, from its cells to all that there is to say of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from kmeans_spark.console import step
from kmeans_spark.core.block import Block
from kmeans_spark.core.model import Model
from kmeans_spark.errors import InputError
from kmeans_spark.features.keys import KEY
from kmeans_spark.features.row_counts import Reasons
from kmeans_spark.features.text.articles import TEXT_KEY
from kmeans_spark.features.text.bags import COUNTS, WORDS, Bags
from kmeans_spark.features.text.batch import (
    Batch,
    Splitter,
    as_cells,
    chosen_columns,
    mapped_once,
    originals,
    read_batch,
    rejected_texts,
    text_columns,
)
from kmeans_spark.features.text.choices import chosen_recipe, chosen_tokenizer
from kmeans_spark.features.text.corpus import Corpus
from kmeans_spark.features.text.embedding import checked_model
from kmeans_spark.features.text.preparation import TextPreparation
from kmeans_spark.features.text.space import (
    has_direction,
    open_vectors,
    vectors_of,
    with_vectors,
)
from kmeans_spark.features.text.stories import Stories
from kmeans_spark.features.text.sums import Sum
from kmeans_spark.features.text.topic_words import (
    USUALLY_UNFAMILIAR,
    TopicWords,
    summed,
    word_weights,
)
from kmeans_spark.io.read.cells import REASON
from kmeans_spark.io.read.table import Table
from kmeans_spark.language import say
from kmeans_spark.ml.clustering import fitting, numbering, steering
from kmeans_spark.ml.clustering.result import FEATURES, Result, Vectors
from kmeans_spark.ml.clustering.saved import SavedModel
from kmeans_spark.ml.topics.describing import Description, account, facts_of
from kmeans_spark.ml.topics.figures import TopicFigures
from kmeans_spark.ml.topics.following import Comparison, fit_following
from kmeans_spark.ml.topics.state import Topics
from kmeans_spark.options import Options
from kmeans_spark.report.content import Changes, Choice, ClusterReport, Run
from kmeans_spark.spark.rows import Rows
from kmeans_spark.spark.runtime import Runtime

_REDEFINING = ("text", "embed", "algorithm")  # changing one of these asks for other topics


@dataclass(frozen=True, kw_only=True)
class TopicResult(Result):
    over_time: Mapping[str, Sequence[Any]] | None  # timeline.csv, by column


def fit_topics(table: Table, options: Options, last: SavedModel | None, runtime: Runtime) -> TopicResult:
    """`last` is the model of the run before."""
    earlier = Topics.of(last) if last else None
    with step("Preparing the features"):
        batch, corpus, preparation, rows = _learn(table, options, earlier, runtime)
        data = open_vectors(
            rows, batch.stories, corpus, preparation, fitting.metric_of(options, "cosine"), runtime
        )
        if options.k[0] > data.count and batch.stories.copies:
            raise InputError(
                f"--k asks for {options.k[0]} topics, but the articles are only {data.count} stories"
            )
        sample = corpus.sample.filter(has_direction(vectors_of(preparation, corpus.sample)))

    with step("Clustering"):
        comparison = Comparison(earlier, preparation, batch.splitter.embed, sample) if earlier else None
        if last and comparison:
            clustering = fit_following(data, options, last, comparison)
        else:
            clustering = fitting.fit_anew(data, options)
        sums = partial(_sums, preparation, clustering.fit.model, batch.stories)
        totals, stories, sizes = rows.fold(sums) or []
        words = TopicWords(preparation.vocabulary, totals.total, stories.total)
        fit = replace(clustering.fit, sizes=sizes.total)  # with the copies
        model = comparison.numbered(fit, words) if comparison else numbering.by_size(fit)
        merged = steering.merged_numbers(model, options.merge)
        model = model.renumbered(merged)
        given = steering.given_names(model, options.names, last.given_names if last else {}, merged)

    with step("Describing the topics"):
        topics = Topics(
            splitter=batch.splitter,
            preparation=preparation,
            model=model,
            words=words,
            novelty_limit=_novelty_limit(preparation, fit.model, None if options.embed else words, sample),
            date=batch.date,
            date_format=batch.date_format,
        )
        description = Description(batch, rows, corpus, topics)
        figures = description.figures(data, clustering.stability)
        figures = figures.after(last.model.clusters.tolist()) if last else figures
        automatic = last.automatic_names if last else {}
        automatic = {number: name for number, name in automatic.items() if number not in merged.values()}
        saved = SavedModel(
            model=model,
            state=topics.to_state(),
            job="news",
            id=batch.id,
            features=list(batch.splitter.columns),
            names=figures.names(automatic, given),
            given=list(given),
            choice=asdict(clustering.choice),
            settings=options.settings(),
            description=figures.to_json(),
        )
        result = _result(batch, saved, figures, description)
    if not last:
        return replace(result, merged=merged)
    is_redefined = any(saved.settings.get(name) != last.settings.get(name) for name in _REDEFINING)
    regrouped = is_redefined or bool(merged) or not fitting.keeps_k(options, last)
    return replace(
        result, merged=merged, changes=Changes(previous_run="", refitted=True, regrouped=regrouped)
    )


def apply_topics(table: Table, options: Options, saved: SavedModel, runtime: Runtime) -> TopicResult:
    topics = Topics.of(saved)
    with step("Preparing the features"):
        splitter = splitter_for(table, topics)
        options = replace(
            options, id=options.id or table.names.get(saved.id or ""), date=table.names.get(topics.date or "")
        )
        batch = read_batch(table, splitter, options, topics.date_format, runtime)
        corpus = batch.corpus(options.seed)
        rows = mapped_once(batch.rows, partial(with_vectors, topics.preparation))
    with step("Describing the topics"):
        description = Description(batch, rows, corpus, topics, is_scoring=True)
        data = open_vectors(rows, batch.stories, corpus, topics.preparation, saved.model.metric.name, runtime)
        result = _result(batch, saved, description.figures(data, None), description)
        unfamiliar = description.unfamiliar()
    choice = Choice(reason=say("The topics are those of the saved model."))
    facts = {
        "unfamiliar": unfamiliar and {"articles": unfamiliar.rows, "keywords": list(unfamiliar.keywords)}
    }
    return replace(
        result,
        report=replace(result.report, choice=choice, unfamiliar=unfamiliar),
        figures={**result.figures, **facts},
    )


def article_vectors(table: Table, options: Options, runtime: Runtime) -> Vectors:
    """The features that `fit_topics` would cluster."""
    batch, _, preparation, rows = _learn(table, options, None, runtime)
    found: Any = rows.fold(lambda part: [Reasons.of(part), rejected_texts(part)])
    seen, rejected = found
    counts = batch.counts(seen.counts, rejected.parts)
    labels = [batch.table.types.field(batch.label)] if batch.label else []
    return Vectors(
        rows=rows.map(partial(originals, batch.stories)).map(partial(_with_features, preparation)),
        types=pa.schema([(KEY, pa.int64()), (FEATURES, pa.list_(pa.float64())), *labels]),
        metric="cosine",
        label=batch.label,
        features=batch.splitter.columns,
        counts=counts,
        accounting=account(batch, preparation, counts),
        figures=facts_of(batch, preparation),
    )


def splitter_for(table: Table, topics: Topics) -> Splitter:
    columns, embed = (
        text_columns(table, topics.splitter.columns, "the model's text column"),
        topics.splitter.embed,
    )
    return replace(topics.splitter, columns=columns, embed=embed and checked_model(embed))


def topic_report(saved: SavedModel, figures: TopicFigures) -> ClusterReport:
    """What a model can say of itself without the articles."""
    return ClusterReport(
        run=Run(source="", run_id=""),
        clusters=figures.named(saved.names),
        accounting=figures.accounting,
        unit="article",
        group="topic",
        choice=Choice(**saved.choice),
        soundness=figures.soundness,
        tree=saved.model.tree(),
    )


def _learn(
    table: Table, options: Options, earlier: Topics | None, runtime: Runtime
) -> tuple[Batch, Corpus, TextPreparation, Rows]:
    columns, tokenizer, recipe = (
        chosen_columns(table, options),
        chosen_tokenizer(options, runtime),
        chosen_recipe(options),
    )
    splitter = Splitter(columns, tokenizer, options.embed and checked_model(options.embed))
    batch = read_batch(table, splitter, options, earlier.date_format if earlier else None, runtime)
    corpus = batch.corpus(options.seed)
    preparation = TextPreparation.learn(corpus, tokenizer, recipe)
    return batch, corpus, preparation, mapped_once(batch.rows, partial(with_vectors, preparation))


def _sums(preparation: TextPreparation, model: Model, stories: Stories, table: pa.Table) -> list[Sum]:
    """Of each cluster: its stories' word weights, its stories, and its articles."""
    labels, is_usable = model.assign(vectors_of(preparation, table))[0], table[REASON].is_null().to_numpy()
    stands = is_usable & stories.stands_for_story(table)
    weights = word_weights(preparation.vocabulary, Bags.of(table.select([WORDS, COUNTS]).filter(stands)))
    counts = (Sum(np.bincount(labels[chosen], minlength=model.k)) for chosen in (stands, is_usable))
    return [Sum(summed(weights, labels[stands], model.k)), *counts]


def _novelty_limit(
    preparation: TextPreparation, model: Model, words: TopicWords | None, sample: pa.Table
) -> float:
    """With no `words`, novelty is the distance."""
    labels, costs = model.assign(vectors_of(preparation, sample))
    if words:
        return words.novelty_limit(sample, labels)
    return float(np.quantile(model.metric.distances(costs), 1 - USUALLY_UNFAMILIAR))


def _result(batch: Batch, saved: SavedModel, figures: TopicFigures, description: Description) -> TopicResult:
    numbers, days = saved.model.clusters.tolist(), next(iter(description.found.days), None)
    report = replace(
        topic_report(saved, figures),
        sample=description.map_sample(),
        stories=description.most_copied(),
        timeline=days.timeline(numbers) if days else None,
    )
    rows, types = description.assignments(saved.names)
    return TopicResult(
        saved=saved,
        report=report,
        columns=figures.columns(),
        figures=description.facts(),
        counts=description.counts,
        id=batch.id,
        assignments=rows,
        types=types,
        over_time=days.table(numbers, saved.names).to_dict("list") if days else None,
    )


def _with_features(preparation: TextPreparation, table: pa.Table) -> pa.Table:
    vectors = as_cells(Block(vectors_of(preparation, table)).dense())
    return table.append_column(KEY, table[TEXT_KEY]).append_column(FEATURES, vectors)
