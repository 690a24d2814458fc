import uuid

import pytest


@pytest.fixture
def viewfs(spark, tmp_path):
    """A URI of tmp_path that only this session's settings resolve."""
    table = uuid.uuid4().hex
    spark.conf.set(f"fs.viewfs.mounttable.{table}.link./mount", tmp_path.as_uri())
    yield f"viewfs://{table}/mount"
    spark.conf.unset(f"fs.viewfs.mounttable.{table}.link./mount")
