import itertools
import json
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import publisher
import pytest
from publisher import latest, publish

from kmeans_spark import cli
from kmeans_spark.errors import InputError
from kmeans_spark.io.store.locations import Location
from kmeans_spark.io.store.runs import start_run


def folders(output):
    return sorted(path.name for path in output.iterdir() if path.is_dir())


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_each_run_starts_from_the_last_and_records_it(tmp_path):
    assert publish(tmp_path, "jan").previous is None
    assert publish(tmp_path, "feb").previous.name == "jan"
    assert json.loads((tmp_path / "feb/run.json").read_text())["started_from"] == "jan"
    assert publish(tmp_path, "mar", fresh=True).previous is None
    assert (latest(tmp_path), folders(tmp_path)) == ("mar", ["feb", "jan", "mar"])


def test_a_rerun_has_the_same_start_and_a_folder_of_its_own(tmp_path):
    publish(tmp_path, "jan"), publish(tmp_path, "feb")
    first = contents(tmp_path / "feb")
    again = publish(tmp_path, "feb")
    assert again.previous.name == "jan"
    assert again.folder.name.startswith("feb.") and latest(tmp_path) == again.folder.name
    assert contents(tmp_path / "feb") == first
    assert publish(tmp_path, "mar").previous == again.folder


def test_rerunning_an_older_id_leaves_latest_alone(tmp_path):
    for run_id in ("9", "10", "1"):
        publish(tmp_path, run_id)
    assert publish(tmp_path, "9").previous is None
    assert publish(tmp_path, "10").previous.name == "9"
    assert latest(tmp_path) == "1"
    assert publish(tmp_path, "next").previous.name == "1"


def test_runs_with_no_id_in_the_same_second_follow_each_other(tmp_path):
    first, second, third = (publish(tmp_path) for _ in range(3))
    assert (second.previous, third.previous) == (first.folder, second.folder)


def test_a_held_back_run_is_never_a_start(tmp_path):
    publish(tmp_path, "jan"), publish(tmp_path, "feb", hold_back=True)
    assert latest(tmp_path) == "jan"
    accepted = publish(tmp_path, "feb")
    assert accepted.previous.name == "jan" and latest(tmp_path) == accepted.folder.name
    publish(tmp_path, "mar", hold_back=True)
    assert publish(tmp_path, "apr").previous == accepted.folder


def test_latest_stays_with_the_job_that_owns_the_folder(tmp_path):
    publish(tmp_path, "first", job="compare", fresh=True)
    assert latest(tmp_path) == "first"
    publish(tmp_path, "jan"), publish(tmp_path, "scored", job="score", fresh=True, keep=1)
    assert latest(tmp_path) == "jan"
    assert publish(tmp_path, "feb", keep=1).previous.name == "jan"
    with pytest.raises(InputError, match="runs of `segment`"):
        publish(tmp_path, "topics", job="news")
    assert (latest(tmp_path), folders(tmp_path)) == ("feb", ["feb", "first", "scored"])


def test_runs_with_no_latest_go_on_from_the_newest_whole_one(tmp_path, caplog):
    for run_id in ("b", "a", "damaged"):
        publish(tmp_path, run_id)
    publish(tmp_path, "odd", hold_back=True)
    (tmp_path / "LATEST").unlink(), (tmp_path / "damaged/summary.json").unlink()
    assert publish(tmp_path, "next").previous.name == "a" and latest(tmp_path) == "next"
    assert "no LATEST: starting from a" in caplog.text
    for path in ("LATEST", "a/summary.json", "b/summary.json", "next/summary.json"):
        (tmp_path / path).unlink()
    with pytest.raises(InputError, match=r"no LATEST.*--fresh"):
        publish(tmp_path, "last")


@pytest.mark.parametrize("newer_id", ["feb", "mar"])
@pytest.mark.parametrize("moment", ["before publishing", "while writing LATEST"])
def test_the_newer_run_wins_whenever_it_finishes(tmp_path, monkeypatch, newer_id, moment):
    publish(tmp_path, "jan")
    newer, write = [], Location.write_text

    def overtaken(file, text):
        if file.name == "LATEST":
            monkeypatch.undo()
            newer.append(publish(tmp_path, newer_id))
        write(file, text)

    with start_run(str(tmp_path), "segment", run_id="feb") as older:
        if moment == "before publishing":
            newer.append(publish(tmp_path, newer_id))
        else:
            monkeypatch.setattr(Location, "write_text", overtaken)
        assert not older.publish()
    assert latest(tmp_path) == newer[0].folder.name


def test_a_held_back_run_removes_nothing(tmp_path):
    publish(tmp_path, "jan"), publish(tmp_path, "feb")
    before = contents(tmp_path)
    publish(tmp_path, "mar", keep=1, hold_back=True)
    assert before.items() <= contents(tmp_path).items()


def test_keep_removes_a_killed_run_after_a_week(tmp_path, monkeypatch):
    publish(tmp_path, "jan")
    subprocess.run([sys.executable, publisher.__file__, tmp_path, "killed", "12"])
    publish(tmp_path, "feb", keep=1)
    assert folders(tmp_path) == ["feb", "jan", "killed"]
    later = time.time() + 8 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    publish(tmp_path, "mar", keep=1)
    assert folders(tmp_path) == ["mar"]


def test_a_scheduler_learns_what_became_of_a_run(tmp_path, capsys):
    def status(run_id=None):
        exit_status = cli.main(["check", tmp_path.as_uri(), *(["--run-id", run_id] if run_id else [])])
        return exit_status, capsys.readouterr().out.partition(":")[0]

    assert status() == status("jan") == (1, "missing")
    publish(tmp_path, "jan"), publish(tmp_path, "10:00", hold_back=True)
    publish(tmp_path, "10:00", job="score", fresh=True)
    assert status() == status("10:00") == (3, "held back")
    assert (status("jan"), status("ja")) == ((0, "published"), (1, "missing"))
    with start_run(str(tmp_path), "segment", run_id="10:00") as run:
        assert status("10:00") == (1, "unfinished")
        run.publish()
    assert status("10:00") == status("jan") == (0, "published")
    (tmp_path / "jan/assignments/part-0").unlink()
    assert status("jan") == (1, "missing")


def test_a_failed_run_leaves_nothing(tmp_path):
    publish(tmp_path, "jan")
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt), start_run(str(tmp_path), "segment", run_id="feb") as run:
        (run.folder / "summary.json").write_text("{}")
        raise KeyboardInterrupt
    assert (contents(tmp_path), folders(tmp_path)) == (before, ["jan"])


def test_keep_removes_only_what_the_product_wrote(tmp_path):
    (tmp_path / "mar").mkdir()
    (tmp_path / "mar/mine.txt").write_text("mine")
    publish(tmp_path, "jan"), publish(tmp_path, "feb"), publish(tmp_path, "odd", hold_back=True)
    shutil.copytree(tmp_path / "jan", tmp_path / "jan.backup")
    (tmp_path / "jan/model/notes.txt").write_text("mine")
    march = publish(tmp_path, "mar")
    publish(tmp_path, "apr", keep=2)
    assert folders(tmp_path) == ["apr", "jan", "jan.backup", "mar", march.folder.name]
    assert contents(tmp_path / "jan") == {Path("model/notes.txt"): b"mine"}
    assert contents(tmp_path / "mar") == {Path("mine.txt"): b"mine"}


@pytest.mark.parametrize("keep", [1, 2])
def test_a_rerun_finds_its_start_after_keep_has_removed_it(tmp_path, keep):
    publish(tmp_path, "jan")
    start = {part: (tmp_path / "jan" / part).read_text() for part in publisher.PARTS}
    for hold_back in (False, False, True, False):
        publish(tmp_path, "feb", keep=keep, hold_back=hold_back)
        with start_run(str(tmp_path), "segment", run_id="feb") as run:
            assert {part: (run.previous / part).read_text() for part in start} == start
    assert "jan" not in folders(tmp_path)


def test_keep_spares_the_start_of_a_run_under_way(tmp_path):
    publish(tmp_path, "jan")
    with start_run(str(tmp_path), "segment", run_id="slow") as slow:
        publish(tmp_path, "quick", keep=1)
        assert (slow.previous / "summary.json").exists()
        assert not slow.publish()
    assert latest(tmp_path) == "quick"


@pytest.mark.parametrize("run_id", ["../up", "a/b", "LATEST", "_hidden", ".", "a*", "x" * 300])
def test_an_id_that_cannot_name_a_folder_is_refused(tmp_path, run_id):
    with pytest.raises(InputError, match="--run-id"):
        publish(tmp_path, run_id)
    assert not any(tmp_path.iterdir())


def test_a_scheduler_s_id_with_colons_is_taken(tmp_path):
    assert publish(tmp_path, "scheduled__2024-01-31T06:00:00+00:00").folder.name.count(":") == 0


def test_bad_output_folders_are_named(tmp_path):
    (tmp_path / "LATEST").write_text("gone\n")
    for output, message in [("", "'gone'.*--fresh"), ("LATEST", "is a file"), ("LATEST/x", "cannot write")]:
        with pytest.raises(InputError, match=message):
            publish(tmp_path / output, "jan")


@pytest.mark.parametrize("run_id", ["feb", "mar"], ids=["rerun", "new"])
def test_a_kill_before_any_file_operation_leaves_a_whole_run(tmp_path, run_id):
    for step in itertools.count():
        output = tmp_path / str(step)
        publish(output, "jan"), publish(output, "feb", keep=2)
        job = subprocess.run([sys.executable, publisher.__file__, output, run_id, str(step)])
        latest(output)
        retry = publish(output, run_id, keep=1)
        assert latest(output) == retry.folder.name
        assert retry.started_from == {"feb": "jan", "mar": "feb"}[run_id]
        if job.returncode != -signal.SIGKILL:
            break
    assert job.returncode == 0 and step > 20


@pytest.mark.parametrize("run_ids", [["same"] * 4, ["a", "b", "c", "d"]], ids=["one id", "several"])
def test_runs_at_once_leave_a_whole_run(tmp_path, run_ids):
    for attempt in range(15):
        output = tmp_path / str(attempt)
        publish(output, "first")
        gate = threading.Barrier(len(run_ids))

        def job(run_id, output=output, gate=gate):
            gate.wait()
            return publish(output, run_id, keep=1).record

        with ThreadPoolExecutor(len(run_ids)) as pool:
            written = {record.folder: record.order for record in pool.map(job, run_ids)}
        assert len(written) == len(run_ids) and latest(output) == max(written, key=written.get)
        assert publish(output, "next", keep=1).folder.name == latest(output)


FILL_THE_DISK = """
import errno, os, sys
from publisher import latest, publish

disk = sys.argv[1]
publish(disk, "first")
failures = 0
for free_pages in range(16):
    before, space = latest(disk), os.statvfs(disk)
    with open(f"{disk}/filler", "wb") as filler:
        filler.write(bytes((space.f_bavail - free_pages) * space.f_frsize))
    try:
        assert publish(disk, f"full{free_pages}", keep=1).folder.name == latest(disk)
    except OSError as error:
        assert error.errno == errno.ENOSPC and latest(disk) == before
        failures += 1
    os.remove(f"{disk}/filler")
    assert publish(disk, f"full{free_pages}", keep=1).folder.name == latest(disk)
    assert len(os.listdir(disk)) == 2, os.listdir(disk)
assert 5 < failures < 16
"""


def test_a_disk_that_fills_at_any_write_leaves_a_whole_run(tmp_path):
    mount = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o size=1m x "$0" && "$@"',
        tmp_path,
    ]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"]).returncode:
        pytest.skip("cannot mount a small private disk here")
    subprocess.run(
        [*mount, sys.executable, "-c", FILL_THE_DISK, tmp_path], cwd=Path(__file__).parent, check=True
    )
