"""A job that publishes a run with no Spark, for tests that kill it or fill its disk.

usage: publisher.py OUTPUT RUN_ID [STEP], where STEP is the file operation before which it is killed.
"""

import itertools
import os
import signal
import sys
from pathlib import Path

from kmeans_spark.io.store.runs import start_run

PARTS = ("summary.json", "model/centers", "assignments/part-0", "assignments/part-1")
CHANGES = {"open", "os.link", "os.mkdir", "os.rename", "os.remove", "os.rmdir"}


def publish(output, run_id=None, *, job="segment", hold_back=False, size=1, **options):
    with start_run(str(output), job, run_id=run_id, **options) as run:
        for part in PARTS:
            (run.folder / part).write_text(f"{run.claim.name}\n" * size)
        run.hold_back() if hold_back else run.publish()
    return run


def latest(output):
    """The name in LATEST, once its folder is seen to hold all the parts of one and the same run."""
    name = Path(output, "LATEST").read_text().strip()
    assert len({Path(output, name, part).read_text() for part in PARTS}) == 1
    assert Path(output, name, "run.json").exists()
    return name


def die_before(step, output):
    steps = itertools.count()

    def watch(event, arguments):
        is_ours = event in CHANGES and (str(arguments[0]).startswith(output) or event != "open")
        if is_ours and arguments[1:2] != ("r",) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)


if __name__ == "__main__":
    output, run_id, *step = sys.argv[1:]
    if step:
        die_before(int(step[0]), output)
    publish(output, run_id, keep=1)
