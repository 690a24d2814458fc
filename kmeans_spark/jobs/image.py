"""The `image` job: segments a picture by colour, in this process."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np

from kmeans_spark.console import step
from kmeans_spark.errors import InputError
from kmeans_spark.io.pictures import MAX_COLORS, Picture, png_bytes, preview_bytes, read_picture
from kmeans_spark.io.store.locations import Location, locate
from kmeans_spark.io.store.runs import start_run
from kmeans_spark.options import Options, k_text
from kmeans_spark.report.content import ImageReport, Rendering, Run

if TYPE_CHECKING:
    from kmeans_spark.core.model import Fit

log = logging.getLogger(__name__)

_LUMA = np.array([0.299, 0.587, 0.114])
_SEARCH_COLORS = 4_500  # drawn by count, and as many again evenly
_RESTARTS = 5  # colours form no separate groups, so they have many optima that are nearly as good
_MAX_THREADS = 4  # each holds a few copies of the picture


def run(options: Options) -> None:
    """Imports take as long as the pixels do, so they are left until a thread is busy with those."""
    if options.k[-1] > MAX_COLORS:
        raise InputError(f"--k for a picture is at most {MAX_COLORS}, not {options.k[-1]}")
    file = locate(options.input)
    with ThreadPoolExecutor(min(_MAX_THREADS, os.cpu_count() or 1)) as pool, ExitStack() as cleanup:
        with step(f"Reading {file.name}"):
            reading = pool.submit(read_picture, file)
            import_module("kmeans_spark.core.kmeans.fit")
            picture = reading.result()
        run = cleanup.enter_context(
            start_run(options.output, "image", run_id=options.run_id, fresh=True, keep=options.keep)
        )
        cleanup.callback(pool.shutdown, cancel_futures=True)  # before a failed run's folder is removed
        preview = pool.submit(preview_bytes, picture.image, smooth=True)
        with step(f"Clustering {len(picture.colors):,} colours"):
            fits = _fit(picture, options)
        with step("Writing the pictures"):
            writing = [
                pool.submit(_write, picture, run.folder, k, fit.cost, *_palette_and_labels(picture, fit))
                for k, fit in zip(options.k, fits, strict=True)
            ]
            from kmeans_spark.report.pages import render_image

            report = ImageReport(
                run=Run(
                    source=file.name,
                    run_id=run.id,
                    settings={"k": k_text(options.k), "seed": options.seed},
                    language=options.language or "en",
                ),
                width=picture.image.width,
                height=picture.image.height,
                colors=len(picture.colors),
                preview=preview.result(),
                renderings=[each.result() for each in writing],
            )
        (run.folder / "report.html").write_text(render_image(report))
        (run.folder / "clusters.csv").write_text(_cluster_table(report.renderings))
        (run.folder / "summary.json").write_json(_summary(report, time.monotonic() - options.started))
        run.publish()
    print(f"Results: {run.folder} (open report.html)")


def _fit(picture: Picture, options: Options) -> list[Fit]:
    """The restarts run on a sample, and only the best of them is finished on all colours."""
    from kmeans_spark.core.block import Block
    from kmeans_spark.core.dataset import InMemory
    from kmeans_spark.core.kmeans.fit import fit_kmeans
    from kmeans_spark.core.metrics import METRICS
    from kmeans_spark.core.model import FitOptions

    data = InMemory(Block(picture.colors, picture.counts.astype(float)), METRICS["euclidean"])
    if data.count < options.k[-1]:
        log.warning("The picture has only %d colours, so no k gives more", data.count)
    ks = [min(k, data.count) for k in options.k]
    # One colour can hold half the pixels, so a colour's odds grow with its count.
    odds = np.minimum(_SEARCH_COLORS * (picture.counts / picture.counts.sum() + 1 / data.count), 1)
    drawn = np.random.default_rng(options.seed).random(data.count) < odds
    sample = InMemory(Block(picture.colors[drawn], (picture.counts / odds)[drawn]), data.metric)
    starts = [fit.model for fit in fit_kmeans(sample, ks, FitOptions(seed=options.seed, restarts=_RESTARTS))]
    return [fit_kmeans(data, [start.k], FitOptions(initial_centers=start.centers))[0] for start in starts]


def _palette_and_labels(picture: Picture, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """The centres as RGB, numbered from dark to light, and the number of each distinct colour."""
    centers = np.broadcast_to(fit.model.centers, (len(fit.model.centers), 3))
    order = np.argsort(centers @ _LUMA, kind="stable")
    labels, _ = fit.model.assign(picture.colors)
    return np.rint(centers[order]).astype(np.uint8), np.argsort(order)[labels]


def _write(
    picture: Picture, folder: Location, k: int, wssse: float, palette: np.ndarray, labels: np.ndarray
) -> Rendering:
    pixel_labels = picture.spread(labels)
    painted, label_map = picture.painted(pixel_labels, palette), picture.label_map(pixel_labels, len(palette))
    (folder / f"k{k}.png").write_bytes(png_bytes(painted))
    (folder / f"k{k}-labels.png").write_bytes(png_bytes(label_map))
    return Rendering(
        k=k,
        wssse=wssse,
        colors=[(red, green, blue) for red, green, blue in palette.tolist()],
        sizes=np.bincount(labels, picture.counts, len(palette)).astype(int).tolist(),
        preview=preview_bytes(painted),
        labels_preview=preview_bytes(label_map),
    )


def _cluster_table(renderings: Sequence[Rendering]) -> str:
    """CSV with no cell that needs quoting. Importing pandas would take longer than the clustering."""
    rows = [
        (number, "#" + bytes(color).hex(), size, size / sum(rendering.sizes), rendering.k, *color)
        for rendering in renderings
        for number, (color, size) in enumerate(zip(rendering.colors, rendering.sizes, strict=True))
    ]
    return "cluster,name,size,share,k,red,green,blue\n" + "".join(",".join(map(str, r)) + "\n" for r in rows)


def _summary(report: ImageReport, seconds: float) -> dict[str, Any]:
    """`k`, `sizes` and `wssse` at the top are those of the largest k."""
    results = [{"k": each.k, "sizes": each.sizes, "wssse": each.wssse} for each in report.renderings]
    pixels, visible = report.width * report.height, sum(report.renderings[0].sizes)
    return {
        "job": "image",
        "run_id": report.run.run_id,
        "width": report.width,
        "height": report.height,
        "rows_read": pixels,
        "rows_rejected": pixels - visible,
        "rows_clustered": visible,
        **results[-1],
        "results": results,
        "seconds": round(seconds, 3),
        "settings": report.run.settings,
        "versions": {name: version(name) for name in ("kmeans-spark", "numpy", "pillow")},
    }
