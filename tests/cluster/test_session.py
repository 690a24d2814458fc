"""The session of a job: its settings, and what it leaves of one that it borrowed."""

import signal
import sys
import threading
import time

import harness
import pytest

from kmeans_spark.errors import InputError
from kmeans_spark.session import spark_session


def test_the_store_and_the_session_load_without_pyspark(tmp_path):
    program = f"""
import sys
from kmeans_spark.io.store.runs import start_run
from kmeans_spark.session import is_spark_configured

with start_run({str(tmp_path)!r}, "segment") as run:
    run.publish()
is_spark_configured()
assert "pyspark" not in sys.modules
"""
    harness.run(sys.executable, "-c", program)


def test_settings_last_as_long_as_the_job(spark):
    conf = {"spark.sql.shuffle.partitions": "7", "spark.sql.catalog.crm.password": "hunter2"}
    with spark_session("segment", conf=conf) as session:
        assert {key: session.conf.get(key) for key in conf} == conf
    assert [spark.conf.get(key, None) for key in conf] == ["2", None]
    with (
        pytest.raises(InputError, match=r"spark\.jars\.packages"),
        spark_session("segment", packages="a:b:1"),
    ):
        pass


def test_sigterm_cancels_only_the_job_s_own_work(spark):
    def sleep(milliseconds):
        return spark.range(1, numPartitions=1).selectExpr(
            f"reflect('java.lang.Thread', 'sleep', id + {milliseconds})"
        )

    def stop_once_both_run():
        while len(tracker.getActiveJobsIds()) < 2:
            time.sleep(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)

    context, tracker = spark.sparkContext, spark.sparkContext.statusTracker()
    context.setInterruptOnCancel(True)
    theirs = sleep(600_000)._jdf.toJavaRDD().countAsync()
    threading.Thread(target=stop_once_both_run, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt), spark_session("segment"):
            sleep(600_000).collect()
        assert spark.range(3, numPartitions=1).count() == 3  # needs the core that the job had
        assert not theirs.isDone()
    finally:
        theirs.cancel(True)
