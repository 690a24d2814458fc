"""The Vega script that draws a page's charts with no network."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from threading import Lock

from kmeans_spark.core.kernels.cache import cache_folders

_bundling = Lock()


def vega_script() -> str:
    with _bundling:  # wait for a thread that has begun, rather than begin again
        return _bundle()


def cache_folder() -> Path | None:
    """The first of the folders for compiled code that can be written."""
    for folder in cache_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


@cache
def _bundle() -> str:
    """Bundling takes over a second, so the result is kept with the compiled code."""
    name = f"vega-{_installed_size()}.js"
    for folder in cache_folders():
        with suppress(OSError):
            return (folder / name).read_text(encoding="utf-8")

    import vl_convert

    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]  # the stub omits the defaults
    if writable := cache_folder():
        draft = writable / f"{name}.{os.urandom(8).hex()}"
        with suppress(OSError):
            try:
                draft.write_text(script, encoding="utf-8")
                draft.replace(writable / name)  # another run must never read half a script
            finally:
                draft.unlink(missing_ok=True)
    return script


def _installed_size() -> int:
    """Tells one release of vl-convert from another, without the cost of `importlib.metadata`."""
    spec = find_spec("vl_convert")
    files = Path(spec.origin).parent.glob("vl_convert*") if spec and spec.origin else ()
    return sum(file.stat().st_size for file in files)
