"""Turns a report's content into one HTML page that opens offline. Write the result as UTF-8."""

from __future__ import annotations

from base64 import b64encode
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined

from kmeans_spark.language import Sentence, check_language, say, translate
from kmeans_spark.report import charts, findings, style, wording
from kmeans_spark.report.cloud import word_cloud
from kmeans_spark.report.content import ClusterReport, CompareReport, ImageReport, Sample
from kmeans_spark.report.projection import MAX_POINTS, plane_for, spread_indices
from kmeans_spark.report.runtime import cache_folder, vega_script


def warm_up() -> None:
    """Does the slow part of a first `render_clusters`, which needs no results. Call it while waiting."""
    for name in ("page", "parts", "clusters", "groups", "cards", "news", "changes"):
        _environment("en").get_template(f"{name}.html")
    vega_script()


def render_clusters(report: ClusterReport) -> str:
    """The page of `segment`, `news` and `score`."""
    numbers = [cluster.number for cluster in report.clusters]
    return _render(
        "clusters.html",
        report,
        **_overview(report),
        is_fragment=False,
        names={cluster.number: cluster.name for cluster in report.clusters},
        map=report.sample and _map_of(report.sample, numbers, report.run.language),
        mapped=report.sample and min(len(report.sample.clusters), MAX_POINTS),
        vega_script=vega_script(),
    )


def render_cards(report: ClusterReport) -> str:
    """The clusters' cards, for a notebook: no script, and no style that reaches outside them."""
    return _render("notebook.html", report, **_overview(report), is_fragment=True)


def render_compare(report: CompareReport) -> str:
    return _render("compare.html", report)


def render_image(report: ImageReport) -> str:
    return _render("image.html", report)


def _overview(report: ClusterReport) -> dict[str, Any]:
    k, total = len(report.clusters), sum(cluster.size for cluster in report.clusters)
    nouns, leader = wording.nouns(report.unit, report.group), findings.most_valuable(report.clusters)
    value = (say("revenue") if report.value == "monetary" else report.value) if leader else None
    title = say(
        "{units} in {groups}",
        units=wording.counted(total, report.unit),
        groups=wording.counted(k, report.group),
    )
    headline = ""
    if leader and value:
        size, share = wording.percent(leader.size / max(total, 1)), wording.percent(leader.value_share)
        headline = say(
            "{size} of {units}, {share} of {value}", size=size, units=nouns.units, share=share, value=value
        )
    return {
        "k": k,
        "total": max(total, 1),
        "nouns": nouns,
        "value": value,
        "leader": leader,
        "title": translate(title, report.run.language),
        "headline": translate(headline, report.run.language),
    }


def _map_of(sample: Sample, numbers: list[int], language: str) -> charts.Spec:
    centers = np.asarray(sample.centers, dtype=float)
    plane = plane_for(sample.rows, centers, sample.columns, numbered=False, language=language)
    shown = spread_indices(len(sample.clusters))
    positions, clusters = plane.place(sample.rows[shown]), np.asarray(sample.clusters)[shown]
    # A cosine centre lies further out than its rows, so a disc stands amid its dots if it has any.
    middles = np.array(
        [
            np.median(positions[clusters == number], axis=0) if number in clusters else center
            for number, center in zip(numbers, plane.place(centers), strict=True)
        ]
    )
    layers = [charts.points(positions, clusters), *charts.centers(middles, numbers)]
    return charts.cluster_map(layers, np.vstack([positions, middles]), plane)


def _render(template: str, report: ClusterReport | CompareReport | ImageReport, **values: object) -> str:
    return (
        _environment(check_language(report.run.language)).get_template(template).render(values, report=report)
    )


@cache
def _environment(language: str) -> Environment:
    def t(template: str, /, **values: object) -> str:
        return translate(say(template, **values), language)

    folder = cache_folder()
    environment = Environment(
        loader=PackageLoader("kmeans_spark.report"),
        bytecode_cache=FileSystemBytecodeCache(str(folder), "template-%s.cache") if folder else None,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        charts=charts, findings=findings, wording=wording, word_cloud=word_cloud, grey=style.MUTED
    )
    environment.globals.update(t=t, language=language)
    environment.filters.update(
        translated=lambda sentence: translate(sentence, language),
        # For a place that may hold users' text, which must stay as it is even if it reads like ours.
        translated_if_ours=lambda text: translate(text, language) if isinstance(text, Sentence) else text,
        capitalized=lambda text: text[:1].upper() + text[1:],
        amount=wording.amount,
        file_name=wording.file_name,
        commas=wording.count,
        percent=wording.percent,
        score=wording.score,
        shorten=wording.shorten,
        color=style.color_of,
        base64=lambda content: b64encode(content).decode(),
    )
    return environment
