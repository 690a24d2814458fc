import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from opencc import OpenCC

from kmeans_spark.features.text import stories
from kmeans_spark.features.text.articles import split
from kmeans_spark.features.text.stories import find_stories, numbered
from kmeans_spark.features.text.tokens import Tokenizer
from kmeans_spark.spark.rows import LocalRows
from kmeans_spark.spark.spark_rows import SparkRows


def prose(random, words=200):
    return " ".join(f"w{rank}" for rank in random.zipf(1.2, words) % 5000)


def rows_of(texts):
    def step(tables):
        for table in tables:
            yield split(table, table["text"].combine_chunks(), Tokenizer.of("rjieba"))

    rows = LocalRows([pa.table({"text": texts})]) if isinstance(texts, list) else SparkRows.of_frame(texts, 3)
    return rows.map_partitions(step).map_partitions(numbered)


def stories_of(texts):
    rows = rows_of(texts)
    found, tables = find_stories(rows), rows.collect()
    parts = [
        {"text": table["text"].to_pylist(), "story": found.of(table), "stands": found.stands_for_story(table)}
        for table in tables
    ]
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True), found


def test_spark_finds_the_same_stories_in_any_row_order(spark):
    random = np.random.default_rng(0)
    originals = [prose(random) for _ in range(60)]
    texts = [*originals, *(f"agency{i} {originals[i % 3]} editor{i}" for i in range(30)), *[originals[9]] * 7]
    here, found = stories_of(texts)
    assert (found.duplicates, found.copies, list(found.largest(5).values())) == (7, 37, [11, 11, 11, 8])
    there, _ = stories_of(spark.createDataFrame([(text,) for text in texts[::-1]], ["text"]).repartition(3))
    assert sorted(there.to_numpy().tolist()) == sorted(here.to_numpy().tolist())
    assert (there.groupby("story").stands.sum() == 1).all()


def test_a_shared_footer_a_template_or_a_quotation_makes_no_story():
    random = np.random.default_rng(0)
    footer, long = prose(random, 100), prose(random, 600)
    texts = [f"{prose(random, 150)} {footer}" for _ in range(50)] + [long, long[: len(long) // 5]]
    texts += [f"{city} publishes university entrance exam results" for city in ("Oslo", "Lima")]
    texts += [
        "Index closed at {} after {} trades, up {} points".format(*random.integers(99, size=3)) for _ in "ab"
    ]
    assert stories_of(texts)[1].copies == 0


def test_the_pairs_compared_grow_linearly_with_a_storys_copies(monkeypatch):
    compared, compare = [], stories.are_near_copies
    monkeypatch.setattr(
        stories, "are_near_copies", lambda *pair: compared.append(len(pair[0])) or compare(*pair)
    )
    random = np.random.default_rng(0)
    wire = prose(random)
    assert stories_of([f"{prose(random, 5)} {wire} editor{i}" for i in range(2000)])[1].copies == 1999
    assert sum(compared) <= 3 * 2000


@pytest.mark.parametrize("name", ["sogou", "bbc"])
def test_precision_and_recall_on_copies_of_real_articles(data_dir, name):
    random, traditional = np.random.default_rng(0), OpenCC("s2tw")

    def reprint(text, number):
        sentences = re.split(r"(?<=[。！？])|(?<=[.!?] )", text)
        kept = sentences[: max(4, round(len(sentences) * random.uniform(0.75, 1)))]
        if len(kept) > 8:
            del kept[random.integers(len(kept))]
        if name == "bbc":
            return f"LONDON (Agency{number}) - {''.join(kept)} (Editing by Editor{number})"
        text = f"通讯社北京{number}日电（记者王{number}）{''.join(kept)}（责任编辑：李{number}）"
        return traditional.convert(text) if number % 4 else text

    real = pd.read_csv(data_dir / "news" / f"{name}.tsv", sep="\t", quoting=3).text.sample(
        400, random_state=0
    )
    real = real[real.str.len() > 100].tolist()
    # The sets have reprints of their own, which are dropped by comparing all pairs.
    pieces = [{text[i : i + 12] for i in range(len(text))} for text in real]
    originals = [
        text
        for i, text in enumerate(real)
        if all(len(pieces[i] & p) < 0.3 * min(len(p), len(pieces[i])) for p in pieces[:i])
    ]
    sources = np.repeat(np.arange(200), random.integers(1, 4, 200))
    found, _ = stories_of(originals + [reprint(originals[source], i) for i, source in enumerate(sources)])
    found["source"] = [*range(len(originals)), *sources]

    def pairs(*columns):
        return found.groupby(list(columns)).size().map(lambda size: size * (size - 1)).sum()

    assert pairs("story", "source") / pairs("story") > 0.95
    assert pairs("story", "source") / pairs("source") > 0.95
