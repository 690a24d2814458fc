"""Fills the package's folder of prebuilt kernels.

Numba compiles for one processor in a process. So one process runs the workload at this processor's level
and reports each signature that it compiles, and a second compiles the same for the other level, which it
may not be able to run.
"""

from __future__ import annotations

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from numba.core import codegen, event

from kmeans_spark.core.kernels import cache
from kmeans_spark.core.kernels.processors import LEVELS, level_of, numba_variables
from kmeans_spark.precompile import workload

FOLDER = Path(cache.__file__).with_name(cache.PREBUILT)


def build() -> Path:
    """Compiles only what is missing, and removes what was compiled from other source."""
    own = level_of(codegen.get_host_cpu_features())
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        leader = running.enter_context(_start("lead", own, folder, stdout=subprocess.PIPE))
        other = next(level for level in LEVELS if level != own) if own else None
        follower = (
            running.enter_context(_start("follow", other, folder, stdin=leader.stdout)) if own else None
        )
        assert leader.stdout
        if follower:
            leader.stdout.close()  # or the leader would wait for ever on a follower that died
        else:
            leader.stdout.read()
        if leader.wait() or (follower and follower.wait()):
            raise RuntimeError("The kernels did not compile.")
        FOLDER.mkdir(exist_ok=True)
        for file in Path(folder).rglob(f"*{cache.SUFFIX}"):
            shutil.copyfile(file, FOLDER / file.name)
    for file in FOLDER.iterdir():
        if not _is_current(file.name):
            file.unlink()
    return FOLDER


def lead() -> None:
    class Reporter(event.Listener):
        def on_start(self, started: Any) -> None:
            kernel = started.data["dispatcher"]
            if isinstance(kernel._cache, cache.KernelCache):
                pickle.dump((kernel.__module__, kernel.__name__, started.data["args"]), sys.stdout.buffer)
                sys.stdout.buffer.flush()

        def on_end(self, ended: Any) -> None:
            pass

    with event.install_listener("numba:compile", Reporter()):
        workload.run()


def follow() -> None:
    with suppress(EOFError):
        while True:
            module, name, signature = pickle.load(sys.stdin.buffer)
            getattr(import_module(module), name).compile(signature)


def _start(role: str, level: str | None, folder: str, **streams: Any) -> subprocess.Popen[bytes]:
    variables = os.environ | {"NUMBA_CACHE_DIR": folder} | (numba_variables(level) if level else {})
    command = [sys.executable, "-c", f"import {__name__} as build; build.{role}()"]
    return subprocess.Popen(command, env=variables, cwd=Path(__file__).parents[2], **streams)


def _is_current(file_name: str) -> bool:
    module, _, name = file_name.partition("-")[0].rpartition(".")
    try:
        return file_name.startswith(getattr(import_module(f"kmeans_spark.{module}"), name)._cache.prefix)
    except (ImportError, AttributeError):
        return False
