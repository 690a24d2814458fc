"""Jobs and faults on a master and two workers whose own Python has none of our packages."""

import os
import re
import shutil

import harness
import pandas as pd
import pytest
from harness import PROGRAMS, ROOT, assignments, run

from kmeans_spark import cli
from kmeans_spark.io.read.scanning import LOCAL_BYTES

pytestmark = pytest.mark.long

SPECULATION = [
    "spark.speculation=true",
    "spark.speculation.quantile=0.5",
    "spark.speculation.efficiency.enabled=false",
]


def submit(cluster, folder, job, *arguments, files=()):
    sent = ["--files", ",".join(map(str, files))] if files else []
    script = ROOT / f"jobs/{job}.py"
    return run(*cluster.submit, *sent, script, *arguments, cwd=folder, env=cluster.env)


def run_locally(*arguments):
    assert cli.main(list(map(str, arguments))) == 0


def test_segment_and_score_give_the_local_results(spark, cluster, inputs, tmp_path):
    shutil.copy(inputs / "customers.csv", tmp_path)
    config = tmp_path / "elsewhere/monthly.toml"
    config.parent.mkdir()
    config.write_text('id = "id"\nk = "2..5"\n')
    log = submit(
        cluster,
        tmp_path,
        "segment",
        "customers.csv",
        "--config",
        config.name,
        "--output",
        "fit",
        files=[config],
    )
    submit(cluster, tmp_path, "score", "customers.csv", "--model", "fit", "--output", "scored")
    run_locally("segment", tmp_path / "customers.csv", "--config", config, "--output", tmp_path / "local")
    harness.assert_three_kinds_found(tmp_path / "fit")
    for output in ("fit", "scored"):
        pd.testing.assert_frame_equal(assignments(tmp_path / output), assignments(tmp_path / "local"))
    assert "TaskSetManager" not in log


def test_news_finds_its_dictionary_and_gives_the_local_results(spark, cluster, inputs, tmp_path):
    arguments = inputs / "articles.csv", "--text", "text", "--id", "id", "--k", 3
    words = inputs / "words.txt"
    submit(cluster, tmp_path, "news", *arguments, "--user-dict", words.name, "--output", "fit", files=[words])
    run_locally("news", *arguments, "--user-dict", words, "--output", tmp_path / "local")
    harness.assert_coined_word_kept(tmp_path / "fit")
    pd.testing.assert_frame_equal(assignments(tmp_path / "fit"), assignments(tmp_path / "local"), atol=1e-5)


def test_compare_finds_the_known_cost(cluster, inputs, tmp_path):
    customers = inputs / "customers.csv"
    submit(
        cluster, tmp_path, "compare", customers, "--id", "id", "--k", 3, "--scale", "none", "--output", "."
    )
    values = pd.read_csv(customers).drop(columns="id")
    cost = (values - values.groupby(values.index % 3).transform("mean")).pow(2).sum().sum()
    table = pd.read_csv(harness.latest(tmp_path) / "comparison.csv")
    assert len(table) == 4 and table.wssse.min() == pytest.approx(cost, rel=1e-5)


def test_workers_without_the_packages_give_one_line(cluster, tmp_path, tmp_path_factory):
    source = tmp_path_factory.mktemp("large") / "customers.csv"
    source.write_text("a,b\n" + "1.5,2.5\n3.5,4.5\n" * (LOCAL_BYTES // 15))  # too much for the driver to read
    arguments = source, "--master", cluster.url, "--output", tmp_path
    log = run(harness.COMMAND, "segment", *arguments, env=cluster.env, status=2)
    assert re.fullmatch(r"kmeans-spark: error: the workers.*scripts/pack.*", log.splitlines()[-1])
    assert "Traceback" not in log and not os.listdir(tmp_path)


@pytest.mark.parametrize(
    ("faults", "settings"),
    [(["kill_python_workers", "kill_executor"], []), (["straggle"], SPECULATION)],
    ids=["kills", "speculation"],
)
def test_faults_leave_the_undisturbed_result(cluster, tmp_path, faults, settings):
    options = [word for setting in settings for word in ("--conf", setting)]
    output = run(*cluster.submit, *options, PROGRAMS / "faults.py", tmp_path, *faults, env=cluster.env)
    harness.assert_faults_change_nothing(output, faults)
