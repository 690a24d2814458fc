"""The charts of reports and notebooks, as Vega-Lite specifications.

Users' text only ever goes into data values and titles, never into a field name or an expression.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from kmeans_spark.language import say, translate
from kmeans_spark.report.projection import Plane
from kmeans_spark.report.style import INK, MUTED, PALETTE, THEME, color_of
from kmeans_spark.report.wording import shorten

Spec = dict[str, Any]

_HEAD = {"$schema": "https://vega.github.io/schema/vega-lite/v6.json", "config": THEME}
_OWN_COLOR = {"color": {"field": "color", "type": "nominal", "scale": None}}
_TEXT = {"text": {"field": "text"}}


def figure(layers: Sequence[Spec], x: Spec, y: Spec, height: int, title: str | None = None) -> Spec:
    """Layers on shared axes; `x` and `y` add to the axes' encodings."""
    return {
        **_HEAD,
        "width": 640,
        "height": height,
        **({"title": title} if title else {}),
        "encoding": {
            "x": {"field": "x", "type": "quantitative", **x},
            "y": {"field": "y", "type": "quantitative", **y},
        },
        "layer": list(layers),
    }


def side_by_side(figures: Sequence[Spec]) -> Spec:
    parts = [{key: value for key, value in each.items() if key not in _HEAD} for each in figures]
    return {**_HEAD, "hconcat": [{**part, "width": part["width"] // len(parts)} for part in parts]}


def cluster_map(layers: Sequence[Spec], extent: np.ndarray, plane: Plane, title: str | None = None) -> Spec:
    """The part of `plane` that holds the positions in `extent` (n, 2)."""
    low, high = extent.min(axis=0), extent.max(axis=0)
    margin = np.where(high > low, 0.04 * (high - low), 1.0)
    x, y = (
        {
            "scale": {"domain": [low[i] - margin[i], high[i] + margin[i]], "nice": False, "zero": False},
            "axis": {"title": plane.titles[i] or None, "labels": plane.numbered, "tickCount": 8},
        }
        for i in range(2)
    )
    return figure(layers, x, y, height=440, title=title)


def points(positions: np.ndarray, clusters: Iterable[int]) -> Spec:
    size = 44 if len(positions) < 500 else 22
    return _layer({"type": "circle", "size": size, "opacity": 0.55}, _placed(positions, clusters), _OWN_COLOR)


def centers(positions: np.ndarray, clusters: Iterable[int], names: Sequence[str] = ()) -> list[Spec]:
    """Numbered discs, or with `names` plain ones with a name above each."""
    clusters = list(clusters)
    disc = {
        "type": "circle",
        "size": 200 if names else 520,
        "opacity": 1,
        "stroke": "white",
        "strokeWidth": 2,
    }
    discs = _layer(disc, _placed(positions, clusters), _OWN_COLOR)
    if not names:
        number = {"type": "text", "color": "white", "fontWeight": "bold", "fontSize": 12}
        return [discs, _layer(number, _placed(positions, clusters, map(str, clusters)), _TEXT)]
    captions = _placed(positions, clusters, (shorten(name, 40) for name in names))
    caption = {"type": "text", "dy": -17, "fontSize": 14, "fontWeight": "bold", "color": INK}
    halo = {**caption, "stroke": "white", "strokeWidth": 4, "strokeJoin": "round"}
    return [discs, _layer(halo, captions, _TEXT), _layer(caption, captions, _TEXT)]


def paths(history: Sequence[np.ndarray]) -> Spec:
    """A line through the positions of each centre, given as (k, 2) for each step."""
    values = [
        {**stop, "step": step, "cluster": cluster}
        for step, positions in enumerate(history)
        for cluster, stop in enumerate(_placed(positions, range(len(positions))))
    ]
    mark = {"type": "line", "strokeWidth": 2.5, "point": {"size": 60, "filled": False, "fill": "white"}}
    return _layer(mark, values, {**_OWN_COLOR, "order": {"field": "step"}, "detail": {"field": "cluster"}})


def curve(
    xs: Sequence[int], ys: Sequence[float | None], x_title: str, title: str, chosen: int | None = None
) -> Spec:
    """A measure against a whole number, with a ring round the `chosen` one."""
    values = [
        {"x": int(x), "y": float(y)}
        for x, y in zip(xs, ys, strict=True)
        if y is not None and math.isfinite(y)
    ]
    tooltip = {
        "tooltip": [{"field": "x", "title": x_title}, {"field": "y", "title": "value", "format": ",.4~r"}]
    }
    line = {"type": "line", "color": PALETTE[0], "point": {"color": PALETTE[0], "size": 40}}
    ring = {"type": "point", "size": 260, "color": PALETTE[1], "strokeWidth": 2.5, "opacity": 1}
    layers = [_layer(line, values, tooltip), _layer(ring, [v for v in values if v["x"] == chosen], {})]
    ticks = [int(x) for x in xs[:: max(1, math.ceil(len(xs) / 15))]]
    large = any(abs(value["y"]) >= 10_000 for value in values)
    x = {
        "scale": {"zero": False, "nice": False, "padding": 14},
        "axis": {"title": x_title, "values": ticks, "format": "d", "grid": False},
    }
    y = {
        "scale": {"zero": False, "padding": 14, "nice": False},
        "axis": {"title": None, "tickCount": 5, "format": "~s" if large else ",~f"},
    }
    return figure(layers, x, y, height=230, title=title)


def sweep(
    ks: Sequence[int],
    wssse: Sequence[float],
    silhouette: Sequence[float | None],
    chosen: int,
    language: str = "en",
) -> list[Spec]:
    """The two curves behind a choice of k."""
    return [
        curve(ks, wssse, "k", translate(say("Spread within clusters (WSSSE)"), language), chosen),
        curve(ks, silhouette, "k", translate(say("Separation (silhouette)"), language), chosen),
    ]


def dendrogram(tree: Mapping[str, Any], names: Mapping[int, str], language: str = "en") -> Spec:
    """Leaves down the right side; each fork stands at the cost that merging its branches adds."""
    leaves: list[Spec] = []
    lines: list[Spec] = []

    def place(node: Mapping[str, Any]) -> tuple[float, float]:
        if not node["children"]:
            number = int(node["cluster"])
            text = f"{number} · {shorten(names.get(number, 'cluster'), 48)} ({node['size']:,.0f})"
            leaves.append({"x": 0, "y": len(leaves), "color": color_of(number), "text": text})
            return 0.0, len(leaves) - 1
        ends = [place(child) for child in node["children"]]
        added = node["cost"] - sum(child["cost"] for child in node["children"])
        cost = float(max(added, *(x for x, _ in ends)))  # a later split can gain more than the one above it
        lines.extend({"x": x, "y": y, "x2": cost, "y2": y} for x, y in ends)
        lines.append({"x": cost, "y": ends[0][1], "x2": cost, "y2": ends[-1][1]})
        return cost, (ends[0][1] + ends[-1][1]) / 2

    place(tree)
    spans = {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
    layers = [
        _layer({"type": "rule", "color": MUTED, "strokeWidth": 1.5}, lines, spans),
        _layer({"type": "circle", "size": 150, "opacity": 1}, leaves, _OWN_COLOR),
        _layer({"type": "text", "align": "left", "dx": 12, "fontSize": 13, "color": INK}, leaves, _TEXT),
    ]
    title = translate(say("cost added by merging"), language)
    x = {"scale": {"reverse": True}, "axis": {"title": title, "tickCount": 6}}
    y = {"scale": {"domain": [len(leaves) - 0.5, -0.5], "nice": False}, "axis": None}
    return figure(layers, x, y, height=30 * len(leaves))


def _layer(mark: Spec, values: list[Spec], encoding: Spec) -> Spec:
    return {"mark": mark, "data": {"values": values}, "encoding": encoding}


def _placed(positions: np.ndarray, clusters: Iterable[int], texts: Iterable[str] = ()) -> list[Spec]:
    values = [
        {"x": x, "y": y, "color": color_of(int(cluster))}
        for (x, y), cluster in zip(positions.tolist(), clusters, strict=True)
    ]
    for value, text in zip(values, texts, strict=False):
        value["text"] = text
    return values
