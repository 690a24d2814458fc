"""What the first release stored, less its reports. Never written again: each later release must open it."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from segment_runs import Published, run

from kmeans_spark import TextVectorizerModel

FORMAT_1 = Path(__file__).parent / "format-1"
JOBS = {
    "table": ["segment"],
    "rfm": ["segment", "--rfm", "--date", "date", "--amount", "amount"],
    "news": ["news", "--text", "body", "--dimensions", 8],
}


def by_id(published):
    return published.assignments.sort_values("id", ignore_index=True)


@pytest.mark.parametrize("name", JOBS)
def test_a_stored_run_scores_the_same_and_is_a_start(spark, tmp_path, name):
    source, output = FORMAT_1 / f"{name}.csv", shutil.copytree(FORMAT_1 / name, tmp_path / "out")
    stored = by_id(Published(output / "first"))
    scored = run("score", source, tmp_path / "scored", "--model", output)
    pd.testing.assert_frame_equal(by_id(scored)[list(stored)], stored, atol=1e-5)

    job, *options = JOBS[name]
    later = run(job, source, output, "--id", "id", "--k", 3, *options)
    assert (later.summary["started_from"], later.summary["moved_share"]) == ("first", 0)


def test_a_stored_text_model_gives_the_same_vectors(spark):
    articles = spark.createDataFrame(pd.read_csv(FORMAT_1 / "news.csv"))
    rows = TextVectorizerModel.load(str(FORMAT_1 / "vectorizer")).transform(articles).collect()
    found = [row.features.toArray() for row in rows]
    np.testing.assert_allclose(found, np.loadtxt(FORMAT_1 / "vectors.txt"), atol=1e-5)
