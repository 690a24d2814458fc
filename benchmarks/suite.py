"""What a suite is, what it measures, and the one rule by which everything is timed."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPEATS, REPEAT_SECONDS = 3, 6


@dataclass(frozen=True)
class Settings:
    scale: float
    seed: int
    peers: bool
    files: str
    folder: Path
    repeats: int = REPEATS


@dataclass(frozen=True)
class Timing:
    """`cost` is recomputed from `result` by the benchmark, never taken from what was timed."""

    name: str
    seconds: float
    result: Any = None
    cost: float | None = None


@dataclass(frozen=True)
class Outcome:
    """`fault` says how our result is wrong, where a cost cannot."""

    ours: Timing
    peer: Timing | None = None
    note: str = ""
    fault: str = ""


@dataclass(frozen=True)
class Suite:
    """`mean` and `least` are the targets for the peer's time over ours; `cost` is for our cost over its."""

    name: str
    about: str
    measure: Callable[[Any], Outcome]
    shapes: tuple[str, ...] = ()
    mean: float | None = None
    least: float | None = None
    cost: float = 1
    is_default: bool = True
    warms_up: bool = True


def timed(
    name: str, work: Callable[[], Any], settings: Settings, cost: Callable[[Any], float] | None = None
) -> Timing:
    """The median of a few runs, or of one where it is slow."""
    times: list[float] = []
    while len(times) < settings.repeats and sum(times) < REPEAT_SECONDS:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return Timing(name, statistics.median_low(times), result, cost(result) if cost else None)


def fastest(*timings: Timing) -> Timing:
    return min(timings, key=lambda timing: timing.seconds)
