"""The jobs on S3, through Hadoop's connector and a SeaweedFS server."""

import io
import os
import signal
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
import numpy as np
import pandas as pd
import pyspark
import pytest
import servers
from harness import COMMAND, run, started, wait_for
from pyarrow import fs
from servers import PASSWORD, fetch

pytestmark = pytest.mark.long

# By Hadoop's release, what its pom.xml names.
CONNECTOR = {
    "3.5.0": [
        "software.amazon.awssdk:bundle:2.35.4",
        "software.amazon.s3.analyticsaccelerator:analyticsaccelerator-s3:1.3.1",
    ],
    "3.3.4": ["com.amazonaws:aws-java-sdk-bundle:1.12.262"],
}
OPTIONS = "--id", "id", "--k", 3


class Store:
    """`files` reaches the server directly, and the jobs through `proxy`."""

    def __init__(self, files, proxy, variables):
        self.files, self.proxy, self.env = files, proxy, variables

    def put(self, path, content):
        with self.files.open_output_stream(f"crm/{path}") as file:
            file.write(content)

    def get(self, path, folder):
        for entry in self.files.get_file_info(fs.FileSelector(f"crm/{path}", recursive=True)):
            if entry.is_file:
                (file := folder / entry.path).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(self.files.open_input_file(entry.path).read())
        return folder / "crm" / path

    def job(self, *arguments, status=0):
        self.proxy.requests.clear()
        log = run(COMMAND, *arguments, env=self.env, status=status)
        assert PASSWORD not in log
        return log


@pytest.fixture(scope="module")
def s3(tmp_path_factory, inputs):
    (client,) = Path(pyspark.__file__).parent.glob("jars/hadoop-client-api-*.jar")
    version = client.stem.rpartition("-")[2]
    jars = [fetch("jar", name) for name in (f"org.apache.hadoop:hadoop-aws:{version}", *CONNECTOR[version])]
    folder = tmp_path_factory.mktemp("s3")
    # With a key, a region and an endpoint given, no client looks for any of them on the network.
    with pytest.MonkeyPatch.context() as patch, servers.seaweedfs(folder) as port:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        files = fs.S3FileSystem(
            access_key="tester",
            secret_key=PASSWORD,
            region="us-east-1",
            endpoint_override=f"http://127.0.0.1:{port}",
            allow_bucket_creation=True,
        )
        files.create_dir("crm")
        with servers.recording_proxy(port) as proxy:
            settings = {
                "endpoint": f"http://127.0.0.1:{proxy.server_port}",
                "endpoint.region": "us-east-1",
                "path.style.access": "true",
                "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
                "access.key": "tester",
                "secret.key": PASSWORD,
            }
            lines = [f"spark.hadoop.fs.s3a.{key} {value}" for key, value in settings.items()]
            (folder / "spark-defaults.conf").write_text("\n".join([f"spark.jars {','.join(jars)}", *lines]))
            store = Store(files, proxy, os.environ | {"SPARK_CONF_DIR": str(folder)})
            for file in ("customers.csv", "articles.csv"):
                store.put(file, (inputs / file).read_bytes())
            yield store


def test_monthly_runs_survive_a_kill_while_publishing(s3, tmp_path):
    job = "segment", "s3a://crm/customers.csv", *OPTIONS, "--output", "s3a://crm/monthly"
    job = *job, "--keep", 1, "--max-moved", 0
    s3.job(*job, "--run-id", "jan")

    reached = threading.Event()
    s3.proxy.stop = lambda request: request[:2] == ("PUT", "/crm/monthly/LATEST") and not reached.set()
    with started(COMMAND, *job, "--run-id", "feb", env=s3.env) as process:
        wait_for(reached.is_set, process)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    s3.proxy.stop = lambda request: False
    assert harness.latest(s3.get("monthly", tmp_path / "killed")).name == "jan"
    assert "unfinished" in s3.job("check", "s3a://crm/monthly", "--run-id", "feb", status=1)

    s3.job(*job, "--run-id", "feb")
    s3.job(*job, "--run-id", "mar")
    output = s3.get("monthly", tmp_path)
    harness.assert_three_kinds_found(output)
    # The killed run stays for a week, and so does the one that it started from.
    assert sorted(path.name for path in output.iterdir()) == ["LATEST", "feb", "jan", "mar"]
    assert not any(PASSWORD.encode() in file.read_bytes() for file in output.rglob("*") if file.is_file())


def test_news_and_score(s3, tmp_path):
    s3.job("news", "s3a://crm/articles.csv", "--text", "text", *OPTIONS, "--output", "s3a://crm/topics")
    s3.job("score", "s3a://crm/articles.csv", "--model", "s3a://crm/topics", "--output", "s3a://crm/scored")
    for output in ("topics", "scored"):
        harness.assert_three_kinds_found(s3.get(output, tmp_path))


def test_a_folder_of_many_files_costs_a_few_requests_for_each(s3, inputs, tmp_path):
    header, *lines = (inputs / "customers.csv").read_text().splitlines()

    def put(number):
        cells = lines[number % len(lines)].rpartition(",")[0]
        s3.put(f"many/{number // 100}/{number}.csv", f"{header}\n{cells},{number:05}\n".encode())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, range(1000)))
    s3.job("segment", "s3a://crm/many", *OPTIONS, "--output", "s3a://crm/from-many")
    assert len(harness.assignments(s3.get("from-many", tmp_path))) == 1000
    reads = [request for request in s3.proxy.requests if "from-many" not in request.path]
    counts = Counter("LIST" if "list-type" in request.path else request.method for request in reads)
    print(counts)
    # The job reads a small input once, and Spark asks twice about a file before it fetches it.
    assert counts["LIST"] < 20 and counts["GET"] < 1050 and counts["HEAD"] < 2050


def test_the_end_of_a_file_is_fetched_without_the_rest(s3):
    pd.DataFrame(np.random.default_rng(0).random((600_000, 4))).rename(columns=str).to_parquet(
        file := io.BytesIO()
    )
    s3.put("large.parquet", content := file.getvalue())
    program = f"""
from kmeans_spark.io.store.locations import locate
from kmeans_spark.session import spark_session

with spark_session("test") as spark:
    assert locate("s3a://crm/large.parquet", spark).read_bytes(8, {len(content) - 8}) == {content[-8:]!r}
"""
    s3.proxy.requests.clear()
    run(sys.executable, "-c", program, env=s3.env)
    starts = [int(each.range[6:].partition("-")[0]) for each in s3.proxy.requests if each.method == "GET"]
    assert starts and min(starts) > 0.9 * len(content)


def test_a_file_is_replaced_where_a_rename_cannot(s3, tmp_path):
    run(sys.executable, harness.PROGRAMS / "replacing.py", "crm/replaced", env=s3.env)
    assert [(file.name, file.read_text()) for file in s3.get("replaced", tmp_path).iterdir()] == [
        ("LATEST", "feb")
    ]


def test_a_wrong_key_is_named_and_not_shown(s3):
    wrong = "--conf", f"spark.hadoop.fs.s3a.secret.key={PASSWORD}-wrong"
    log = s3.job(
        "segment", "s3a://crm/customers.csv", *OPTIONS, "--output", "s3a://crm/out", *wrong, status=2
    )
    assert "403" in log.splitlines()[-1]
