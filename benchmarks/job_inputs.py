"""Input files for the jobs."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from PIL import Image
from sklearn.datasets import load_sample_image

from benchmarks.shapes import Shape
from benchmarks.suite import Settings


@cache
def customers(settings: Settings, rows: int) -> Path:
    return _write(_customers(settings, rows, 20), settings, f"customers-{rows}")


def wide(settings: Settings, rows: int, width: int) -> Path:
    return _write(_customers(settings, rows, width), replace(settings, files="csv"), f"wide-{width}")


def customers_in_files(settings: Settings, files: int) -> Path:
    table, folder = _customers(settings, 20 * files, 20), settings.folder / "files.csv"
    folder.mkdir(exist_ok=True)
    for number in range(files):
        pyarrow.csv.write_csv(table.slice(20 * number, 20), folder / f"{number}.csv")
    return folder


def _customers(settings: Settings, rows: int, width: int) -> pa.Table:
    """Six kinds of customer. Half of the columns are skewed, as amounts are."""
    values, _ = Shape("customers", rows, width, 6).draw(settings.seed)
    values[:, : width // 2] = 100 * np.exp(values[:, : width // 2] / 2)
    columns = {f"x{number}": column.round(3) for number, column in enumerate(values.T)}
    return pa.table({"id": np.arange(rows), **columns})


@cache
def transactions(settings: Settings, rows: int) -> Path:
    """Two years of orders of about three lines, in date order. There is a customer for every 20 lines."""
    random = np.random.default_rng(settings.seed)
    orders, people = rows // 3, rows // 20
    keenness = random.lognormal(size=people)
    buyer = random.choice(people, orders, p=keenness / keenness.sum())
    day = (random.random(orders) * random.uniform(200, 730, people)[buyer]).astype(int)
    by_day = np.argsort(day)
    order = np.sort(random.integers(orders, size=rows))
    buyer, day = buyer[by_day][order], day[by_day][order]
    columns = {
        "customer": pa.array(buyer, mask=(random.random(orders) < 0.01)[order]),
        "invoice": order,
        "date": np.datetime64("2023-01-01") + day,
        "quantity": random.integers(1, 6, rows),
        "price": (random.lognormal(2, 0.7, people)[buyer] * random.lognormal(0, 0.5, rows)).round(2),
    }
    return _write(pa.table(columns), settings, "transactions")


def articles(settings: Settings, rows: int) -> Path:
    """Half the clauses of one of Sogou's articles and a quarter of another's: few are near copies."""
    source = Path(os.environ.get("KMEANS_SPARK_DATA", ""), "news/sogou.tsv")
    if not source.exists():
        raise FileNotFoundError("KMEANS_SPARK_DATA must name a folder that holds news/sogou.tsv")
    real = pd.read_csv(source, sep="\t", quoting=3)
    clauses = [np.array(re.split("(?<=[。，！？])", text), object) for text in real.text]
    random = np.random.default_rng(settings.seed)
    picks = random.integers(len(real), size=rows)
    alike = real.groupby("category").indices

    def some(article: int, share: float) -> str:
        return "".join(clauses[article][random.random(len(clauses[article])) < share])

    texts = [some(pick, 0.5) + some(random.choice(alike[real.category[pick]]), 0.25) for pick in picks]
    columns = {"id": np.arange(rows), "category": real.category.to_numpy()[picks], "text": texts}
    return _write(pa.table(columns), settings, f"articles-{rows}")


def photograph(settings: Settings, pixels: int) -> Path:
    """An enlarged photograph, with a sensor's noise so that it has as many colours as a real one."""
    height = round((pixels * 3 / 4) ** 0.5)
    enlarged = np.array(Image.fromarray(load_sample_image("china.jpg")).resize((height * 4 // 3, height)))
    noise = 3 * np.random.default_rng(settings.seed).standard_normal(enlarged.shape, np.float32)
    path = settings.folder / "photograph.jpg"
    Image.fromarray((enlarged + noise).clip(0, 255).astype(np.uint8)).save(path, quality=95)
    return path


def _write(table: pa.Table, settings: Settings, name: str) -> Path:
    path = settings.folder / f"{name}.{settings.files}"
    if settings.files == "csv":
        pyarrow.csv.write_csv(table, path)
    else:
        pq.write_table(table, path, row_group_size=len(table) // 16 + 1)
    return path
