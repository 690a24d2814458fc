"""Writes "jan" and then "feb" to a LATEST on S3, and fails halfway through writing "mar".

usage: replacing.py BUCKET/FOLDER

Under a scheme of its own, S3 is like Azure: a store with no FileContext, whose rename cannot replace a file.
"""

import sys

import pytest

from kmeans_spark.io.store.locations import locate
from kmeans_spark.session import spark_session

with spark_session(
    "test", conf={"spark.hadoop.fs.plain.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem"}
) as spark:
    latest = locate(f"plain://{sys.argv[1]}/LATEST", spark)
    latest.write_text("jan")
    latest.write_text("feb")
    move = latest.files.move

    def fail_once_the_old_one_is_aside(source, target):
        if not latest.exists():
            latest.files.move = move
            raise OSError("the connection broke")
        move(source, target)

    latest.files.move = fail_once_the_old_one_is_aside
    with pytest.raises(OSError, match="broke"):
        latest.write_text("mar")
