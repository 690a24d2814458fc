import uuid

import pytest

from kmeans_spark.io.store.locations import locate


@pytest.fixture(params=["local", "hadoop"])
def folder(request, spark, tmp_path):
    if request.param == "local":
        yield locate(tmp_path)
        return
    table = uuid.uuid4().hex
    spark.conf.set(f"fs.viewfs.mounttable.{table}.link./mount", tmp_path.as_uri())
    yield locate(f"viewfs://{table}/mount", spark)
    spark.conf.unset(f"fs.viewfs.mounttable.{table}.link./mount")


def test_a_range_of_a_file_is_read(folder, tmp_path):
    content = bytes(range(256)) * 300
    (tmp_path / "file").write_bytes(content)
    for start, limit in [(0, 0), (0, 5), (70_000, 100), (len(content) - 8, 99), (300, None)]:
        assert (folder / "file").read_bytes(limit, start) == content[start:][:limit]


def test_a_walk_gives_each_file_with_its_size(folder, tmp_path):
    sizes = {"_SUCCESS": 0, "a b/月=5/x%20[1].csv": 3, "a b/y": 70_000, "z; length=1\n": 2}
    for name, size in sizes.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(bytes(size))
    (tmp_path / "in/empty").mkdir()
    assert (folder / "in").walk_entries() == sorted((name, False, size) for name, size in sizes.items())
    assert [entry[:2] for entry in (folder / "in/a b").entries()] == [("y", False), ("月=5", True)]
    for name in ("in/empty", "in/a b/y", "missing"):
        assert (folder / name).walk_entries() == (folder / name).entries() == []
