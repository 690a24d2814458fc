"""Inputs with known answers, and ways to run real processes and read what they wrote."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(__file__).parent / "programs"
COMMAND = Path(sys.executable).with_name("kmeans-spark")
PATIENCE = 1500  # seconds after which a process counts as hung

CROWD = 240_000
COINED_WORD = "云海星图"  # no segmenter keeps it whole without a dictionary
TOPICS = (
    "足球 比赛 球队 冠军 教练 联赛 球员 进球",
    "股票 银行 投资 市场 基金 利率 证券 贷款",
    f"软件 手机 芯片 网络 电脑 程序 算法 {COINED_WORD}",
)


def write_inputs(folder):
    """customers.csv and articles.csv, of three kinds each, and words.txt, a user dictionary."""
    random, kind = np.random.default_rng(0), np.arange(600) % 3
    ids = [f"{number:05}" for number in range(len(kind))]
    values = 50 + 10 * np.eye(3)[kind] + random.normal(size=(len(kind), 3))
    customers = pd.DataFrame(values.round(3), columns=["visits", "basket", "months"])
    customers.assign(id=ids).to_csv(folder / "customers.csv", index=False)
    texts = ["，".join(random.choice(TOPICS[each].split(), 12)) for each in kind]
    pd.DataFrame({"id": ids, "text": texts}).to_csv(folder / "articles.csv", index=False)
    (folder / "words.txt").write_text(COINED_WORD + "\n", encoding="utf-8")


def write_crowd(folder):
    """Customers of the same three kinds, too many for the driver to read or fit by itself."""
    folder.mkdir()
    values = 50 + 10 * np.eye(3)[np.arange(CROWD) % 3] + np.random.default_rng(0).uniform(-2, 2, (CROWD, 3))
    customers = pd.DataFrame(values.round(3), columns=["visits", "basket", "months"])
    customers["id"] = [f"{number:06}" for number in range(CROWD)]
    for part, rows in customers.groupby(customers.index * 20 // CROWD):
        rows.to_csv(folder / f"{part:02}.csv", index=False)


def latest(output):
    return Path(output, Path(output, "LATEST").read_text().strip())


def assignments(output):
    """Without the column that depends on the run before, which `score` does not write."""
    rows = pd.read_parquet(latest(output) / "assignments").drop(columns="previous_cluster", errors="ignore")
    return rows.sort_values("id", ignore_index=True)


def assert_three_kinds_found(output, count=600):
    rows = assignments(output)
    assert rows.id.tolist() == [f"{number:0{6 if count == CROWD else 5}}" for number in range(count)]
    assert sorted(rows.cluster[:3]) == [0, 1, 2]
    assert rows.cluster.tolist() == rows.cluster[:3].tolist() * (count // 3)


def assert_coined_word_kept(output):
    assert COINED_WORD in (latest(output) / "clusters.csv").read_text("utf-8-sig")


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextmanager
def started(*command, **options):
    """A process group that does not outlive the block. Both its streams are in `stdout`."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, **options}
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run(*command, status=0, **options):
    with started(*command, **options) as process:
        output = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == status, output[-20000:]
    return output


def wait_for(condition, process):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.05)


def assert_faults_change_nothing(output, faults):
    """`output` is that of programs/faults.py."""
    found = findings(output)
    calm = found["none"]
    for fault in map(found.get, faults):
        assert fault["strikes"]["fit"] > 0 and fault["strikes"]["write"] > 0
        assert fault["each_row_once"] and sum(fault["sizes"]) == 240_000
        assert (fault["labels"], fault["sizes"]) == (calm["labels"], calm["sizes"])
        assert [fault["cost"], *fault["centers"]] == pytest.approx([calm["cost"], *calm["centers"]], rel=1e-9)


def confs(settings):
    return [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]


def findings(output):
    """What a program in programs/ printed, among Spark's log."""
    (line,) = (line for line in output.splitlines() if line.startswith("FINDINGS "))
    return json.loads(line.removeprefix("FINDINGS "))


def assert_ctrl_c_frees_the_cores(folder, *remote):
    with started(sys.executable, PROGRAMS / "interrupted.py", folder, *remote) as process:
        wait_for((folder / "running").exists, process)
        process.send_signal(signal.SIGINT)
        output = process.communicate(timeout=120)[0]
    assert "FINDINGS 10" in output, output[-20000:]
