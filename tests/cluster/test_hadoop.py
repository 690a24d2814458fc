"""The jobs on the HDFS and YARN of scripts/hadoop, in containers whose Python has none of our packages."""

import shlex
import subprocess
from pathlib import Path

import harness
import pandas as pd
import pyspark
import pytest
from harness import PROGRAMS, ROOT, assignments, confs, run

from kmeans_spark import cli

pytestmark = pytest.mark.long

SMALL = {
    "spark.ui.enabled": "false",
    "spark.executor.instances": 1,
    "spark.executor.memoryOverhead": "1g",
    "spark.yarn.maxAppAttempts": 1,
    "spark.yarn.am.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    "spark.sql.shuffle.partitions": 2,
}


class Hadoop:
    def __init__(self, variables, scratch):
        self.env, self.scratch = variables, scratch
        site = Path(variables["HADOOP_CONF_DIR"], "core-site.xml").read_text()
        self.uri = "hdfs:" + site.partition("hdfs:")[2].partition("<")[0]

    def fs(self, *arguments):
        spark_class = Path(pyspark.__file__).with_name("bin") / "spark-class"
        variables = self.env | {"SPARK_HOME": str(spark_class.parents[1])}
        return run(spark_class, "org.apache.hadoop.fs.FsShell", *arguments, env=variables)

    def get(self, path):
        self.fs("-get", "-f", path, self.scratch)
        return self.scratch / Path(path).name

    def submit(self, *arguments, status=0, **settings):
        command = ROOT / "scripts/submit", "--master", "yarn", *confs(SMALL | settings), *arguments
        try:
            return run(*command, cwd=self.scratch, env=self.env, status=status)
        except AssertionError:  # in cluster mode the cause is in the driver's container
            for log in sorted(self.scratch.glob("state/containers/*/*_000001/stdout"))[-1:]:
                print(log.read_text()[-5000:])
            raise


@pytest.fixture(scope="module")
def hadoop(tmp_path_factory, packed, inputs):
    scratch = tmp_path_factory.mktemp("hadoop")
    script, variables = ROOT / "scripts/hadoop", packed | {"KMEANS_SPARK_HADOOP": str(scratch / "state")}
    try:
        for line in subprocess.check_output([script, "up"], env=variables, text=True).splitlines():
            export, assignment = shlex.split(line)
            assert export == "export"
            variables.update([assignment.split("=", 1)])
        hadoop = Hadoop(variables, scratch)
        harness.write_crowd(inputs / "crowd")
        (inputs / "monthly.toml").write_text('id = "id"\nk = "2..5"\n')
        # YARN unpacks an archive that is on HDFS, and that all may read, once for all jobs.
        hadoop.fs("-mkdir", "/in")
        hadoop.fs("-put", *inputs.iterdir(), variables["KMEANS_SPARK_ARCHIVE"], "/in")
        hadoop.local_archive = variables["KMEANS_SPARK_ARCHIVE"]
        variables["KMEANS_SPARK_ARCHIVE"] = f"{hadoop.uri}/in/environment.tar.gz"
        yield hadoop
    finally:
        subprocess.run([script, "down"], env=variables, check=True)


@pytest.fixture
def local(spark, inputs, tmp_path):
    """The assignments of a job on this machine."""

    def local(job, file, *arguments):
        assert cli.main([job, str(inputs / file), *map(str, arguments), "--output", str(tmp_path)]) == 0
        return assignments(tmp_path)

    return local


def test_segment_in_cluster_mode(hadoop, inputs):
    """The one that CI runs. Its deploy mode is a default, and its paths have no scheme."""
    defaults = hadoop.scratch / "cluster-mode.conf"
    shared = Path(hadoop.env["SPARK_CONF_DIR"], "spark-defaults.conf").read_text()
    defaults.write_text(shared + "spark.submit.deployMode cluster\n")
    log = hadoop.submit(
        *("--properties-file", defaults, "--files", inputs / "monthly.toml", ROOT / "jobs/segment.py"),
        *("/in/crowd", "--config", "monthly.toml", "--output", "/first"),
    )
    assert "Results:" not in log  # the driver ran elsewhere
    harness.assert_three_kinds_found(hadoop.get("/first"), harness.CROWD)


@pytest.mark.parametrize("mode", ["client", "cluster"])
def test_segment_and_score_give_the_local_results(hadoop, local, inputs, mode):
    start = "--deploy-mode", mode, "--files", f"{hadoop.uri}/in/monthly.toml"
    for month in ("jan", "feb"):
        hadoop.submit(
            *(*start, ROOT / "jobs/segment.py", "hdfs:///in/crowd", "--config", "monthly.toml"),
            *("--output", f"hdfs:///{mode}", "--run-id", month, "--keep", 1, "--max-moved", 0),
        )
    hadoop.submit(
        *(*start, ROOT / "jobs/score.py", "/in/crowd", "--model", f"{hadoop.uri}/{mode}"),
        *("--output", f"scored-{mode}"),
    )
    fitted, scored = hadoop.get(f"/{mode}"), hadoop.get(f"scored-{mode}")
    assert sorted(path.name for path in fitted.glob("[!.]*")) == ["LATEST", "feb"]
    expected = local("segment", "crowd", "--config", inputs / "monthly.toml")
    for output in (fitted, scored):
        pd.testing.assert_frame_equal(
            *(rows[["id", "cluster", "distance"]] for rows in (assignments(output), expected))
        )


@pytest.mark.parametrize(("mode", "words"), [("client", "hdfs"), ("client", "local"), ("cluster", "hdfs")])
def test_news_finds_its_dictionary_and_gives_the_local_results(
    hadoop, local, inputs, monkeypatch, mode, words
):
    if words == "local":
        monkeypatch.setitem(hadoop.env, "KMEANS_SPARK_ARCHIVE", hadoop.local_archive)
    options = "--text", "text", "--id", "id", "--k", 3
    hadoop.submit(
        *(
            "--deploy-mode",
            mode,
            "--files",
            inputs / "words.txt" if words == "local" else "hdfs:///in/words.txt",
        ),
        *(ROOT / "jobs/news.py", "/in/articles.csv", *options, "--user-dict", "words.txt"),
        *("--output", f"/news-{mode}-{words}"),
    )
    output = hadoop.get(f"/news-{mode}-{words}")
    harness.assert_coined_word_kept(output)
    expected = local("news", "articles.csv", *options, "--user-dict", inputs / "words.txt")
    pd.testing.assert_frame_equal(assignments(output), expected, atol=1e-5)


def test_a_scheduler_sees_a_run_that_was_held_back_in_cluster_mode(hadoop, inputs, tmp_path):
    customers = pd.read_csv(inputs / "customers.csv", dtype=str)
    customers.assign(id=sorted(customers.id, key=lambda id: id[::-1])).to_csv(
        tmp_path / "mixed.csv", index=False
    )
    hadoop.fs("-put", tmp_path / "mixed.csv", "/in")
    options = "--id", "id", "--k", 3, "--max-moved", 0.1, "--output", "/guarded"
    run(harness.COMMAND, "segment", "/in/customers.csv", *options, "--run-id", "jan", env=hadoop.env)
    job = ROOT / "jobs/segment.py", "/in/mixed.csv", *options, "--run-id", "feb"
    hadoop.submit("--deploy-mode", "cluster", *job, status=1)
    for run_id, status in [("jan", 0), ("feb", 3), ("mar", 1)]:
        run(harness.COMMAND, "check", "/guarded", "--run-id", run_id, env=hadoop.env, status=status)


def test_a_killed_container_leaves_the_undisturbed_result(hadoop, tmp_path):
    patient = {"spark.executor.maxNumFailures": 100, "spark.yarn.max.executor.failures": 100}
    output = hadoop.submit(PROGRAMS / "faults.py", tmp_path, "kill_executor", **patient)
    harness.assert_faults_change_nothing(output, ["kill_executor"])
