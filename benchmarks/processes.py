"""Each job as a whole process, from its start to its exit, beside a plain script that does the same."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from PIL import Image
from sklearn.metrics import normalized_mutual_info_score

from benchmarks import job_inputs
from benchmarks.suite import Outcome, Settings, Suite, Timing

NEWS = ("--id", "id", "--text", "text", "--k", "10")
RFM = ("--rfm", "--id", "customer", "--date", "date", "--order", "invoice", "--amount", "quantity * price")


@dataclass(frozen=True)
class Finished:
    folder: Path
    memory: str


def run(name: str, settings: Settings, *command: object) -> Timing:
    """The command's last argument is a new folder for its results."""
    folder = Path(tempfile.mkdtemp(dir=settings.folder), "out")
    peaks: Counter[str] = Counter()
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = psutil.Popen([*map(str, command), folder], stdout=output, stderr=output, cwd=folder.parent)
        ended = None
        while ended is None:
            with suppress(psutil.Error):  # A worker may end while it is being measured.
                for each in (process, *process.children(recursive=True)):
                    role = "driver" if each is process else "JVM" if each.name() == "java" else "worker"
                    peaks[role] = max(peaks[role], each.memory_info().rss >> 20)
            with suppress(psutil.TimeoutExpired):
                ended = process.wait(0.25)
        seconds = time.perf_counter() - start
        if ended:
            output.seek(0)
            raise subprocess.SubprocessError(f"{name} exited with {ended}: {output.read()[-1500:]}")
    memory = "peak MB: " + ", ".join(f"{role} {peak}" for role, peak in peaks.items())
    return Timing(name, seconds, Finished(folder, memory))


def job(settings: Settings, *arguments: object) -> Timing:
    command = Path(sys.executable).with_name("kmeans-spark")
    timing = run("ours", settings, command, *arguments, "--seed", settings.seed, "--output")
    output = timing.result.folder
    return replace(
        timing, result=replace(timing.result, folder=output / (output / "LATEST").read_text().strip())
    )


@cache  # segment and score share one copy
def script(settings: Settings, name: str, module: str, source: Path) -> Timing | None:
    if not settings.peers:
        return None
    return run(name, settings, sys.executable, "-m", f"benchmarks.peers.{module}", source)


def scaled(settings: Settings, rows: int) -> int:
    return max(round(rows * settings.scale), 1000)


def described(own: Timing) -> str:
    summary = json.loads((own.result.folder / "summary.json").read_text())
    return f"{summary['rows_read']:,} rows, k={summary['k']}; {own.result.memory}"


def warm_up(settings: Settings) -> None:
    """Fills Numba's cache, as an installation's first run does."""
    job(settings, "segment", job_inputs.customers(settings, scaled(settings, 250_000)), "--id", "id")


def small_file(settings: Settings) -> Outcome:
    source = job_inputs.customers(replace(settings, files="csv"), 10_000)
    own = job(settings, "segment", source, "--id", "id")
    start = script(settings, "half of Spark's start", "start", source)
    return Outcome(own, start and replace(start, seconds=start.seconds / 2), described(own))


def segment(settings: Settings) -> Outcome:
    source = job_inputs.customers(settings, scaled(settings, 5_000_000))
    own = job(settings, "segment", source, "--id", "id", "--k", "2..10")
    return Outcome(own, script(settings, "MLlib script", "segment", source), described(own))


def rfm(settings: Settings) -> Outcome:
    source = job_inputs.transactions(settings, scaled(settings, 20_000_000))
    own = job(settings, "segment", source, *RFM)
    return Outcome(own, script(settings, "MLlib script", "rfm", source), described(own))


def beside_copy(name: str, files: str, rows: int, settings: Settings) -> Outcome:
    """The ratio is the copy's time over ours."""
    options: tuple[object, ...] = ("--id", "id")
    if name == "score":
        trained = job(settings, "segment", job_inputs.customers(settings, 10_000), *options, "--k", 6)
        options = ("--model", trained.result.folder)
    source = job_inputs.customers(replace(settings, files=files), scaled(settings, rows))
    own = job(settings, name, source, *options)
    return Outcome(own, script(settings, "copy to Parquet", "copy", source), described(own))


def rfm_beside_sums(settings: Settings) -> Outcome:
    source = job_inputs.transactions(settings, scaled(settings, 20_000_000))
    own = job(settings, "segment", source, *RFM)
    return Outcome(own, script(settings, "sums by customer", "sums", source), described(own))


def columns_growth(settings: Settings) -> Outcome:
    few, many = (job(settings, "segment", job_inputs.wide(settings, 500, width)) for width in (500, 2000))
    return Outcome(many, Timing("4 x a quarter", 4 * few.seconds), described(many))


def many_files(settings: Settings) -> Outcome:
    source = job_inputs.customers_in_files(settings, scaled(settings, 10_000))
    own = job(settings, "segment", source, "--id", "id")
    return Outcome(own, script(settings, "copy to Parquet", "copy", source), described(own))


def compare(settings: Settings) -> Outcome:
    own = job(settings, "compare", job_inputs.customers(settings, 10_000), "--id", "id", "--k", 6)
    return Outcome(own, note=own.result.memory)


def news(settings: Settings) -> Outcome:
    source = job_inputs.articles(settings, scaled(settings, 50_000))
    categories = (
        (pd.read_csv if settings.files == "csv" else pd.read_parquet)(source).set_index("id").category
    )

    def nmi(timing: Timing) -> float:
        assigned = pd.read_parquet(timing.result.folder / "assignments")
        return normalized_mutual_info_score(categories[assigned["id"].astype(int)], assigned["cluster"])

    own, peer = job(settings, "news", source, *NEWS), script(settings, "MLlib script", "news", source)
    note = f"NMI {nmi(own):.3f}" + (f" against {nmi(peer):.3f}" if peer else "")
    return Outcome(
        own, peer, f"{note}; {described(own)}", "lower NMI" if peer and nmi(own) < nmi(peer) else ""
    )


def news_growth(settings: Settings) -> Outcome:
    rows = scaled(settings, 50_000)
    few, many = (job(settings, "news", job_inputs.articles(settings, n), *NEWS) for n in (rows, 10 * rows))
    in_proportion = Timing("10 x a tenth", 10 * few.seconds)
    return Outcome(many, in_proportion, f"{described(many)}; for a tenth, {few.result.memory}")


def image(settings: Settings) -> Outcome:
    """The cost is the squared error of the pictures written, over all ks."""
    source = job_inputs.photograph(settings, scaled(settings, 12_000_000))

    def pixels(path: Path) -> np.ndarray:
        return np.asarray(Image.open(path).convert("RGB"), np.int32)

    def costed(timing: Timing) -> Timing:
        errors = (pixels(timing.result.folder / f"k{k}.png") - pixels(source) for k in range(2, 7))
        return replace(timing, cost=float(sum(np.square(error).sum(dtype=np.int64) for error in errors)))

    own = costed(job(settings, "image", source, "--k", "2..6"))
    peer = script(settings, "scikit-learn", "image", source)
    return Outcome(own, peer and costed(peer), own.result.memory)


SUITES = [
    Suite("small-file", "segment, a CSV of 10,000 rows", small_file, least=1),
    Suite("segment", "segment, 5 million x 20, k=2..10", segment, least=5),
    Suite("rfm", "segment --rfm, 20 million rows", rfm, least=5),
    Suite("news", "news, 50,000 articles, k=10", news, least=3),
    Suite("image", "image, 12 megapixels, k=2..6", image, least=5, cost=1.001),
    *(
        Suite(
            f"{name}-{files}-{n}m",
            f"{name}, {n} million x 20, {files}",
            partial(beside_copy, name, files, n * 10**6),
            least=1 / 1.5,
        )
        for name in ("segment", "score")
        for files in ("csv", "parquet")
        for n in (2, 5)
    ),
    Suite("rfm-sums", "segment --rfm, 20 million rows", rfm_beside_sums, least=1 / 1.3),
    Suite("columns", "segment, 500 rows x 2,000 columns", columns_growth, least=1),
    Suite("files", "segment, 10,000 files of 20 rows", many_files),
    Suite("compare", "compare, 10,000 x 20", compare),
    Suite("growth", "news, 500,000 articles", news_growth, least=1, is_default=False),
]
