"""A Spark Connect server whose workers' Python has no packages, and where nothing may be cached."""

import sys

import pytest
from harness import PROGRAMS, findings, run
from test_connect import pytestmark, server  # noqa: F401


@pytest.fixture(scope="module")
def bare_server(request, bare_python):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", bare_python)
        patch.delenv("PYTHONPATH", raising=False)
        return request.getfixturevalue("server")


def test_the_client_sends_what_the_workers_lack(bare_server, tmp_path):
    found = findings(run(sys.executable, PROGRAMS / "bare_connect.py", bare_server, "same", cwd=tmp_path))
    assert found == {"k": 2, "sizes": [500, 500], "predicted": [500, 500], "silhouette": 1.0}


def test_a_client_on_another_platform_says_what_to_install(bare_server, tmp_path):
    found = findings(run(sys.executable, PROGRAMS / "bare_connect.py", bare_server, "other", cwd=tmp_path))
    assert "the workers' Python" in found and "pip install" in found and "scripts/pack" not in found
