"""The one loop of shared passes: several fits ask their questions of the rows in the same read."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, TypeVar

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import Dataset

T = TypeVar("T")

# A function of a block whose results merge. One with a large result says how large, in `result_values`.
Request = Callable[[Block], Any]

INPUT_CHANGED = "The input changed between two passes over it. Cache it or save it first."
_RESULT_VALUES = 32_000_000  # 256 MB for one pass; requests past that wait for the next


def share_passes(data: Dataset, fits: Sequence[Generator[Any, Any, T]]) -> list[T]:
    """Runs each fit to its end. It yields a request whenever it needs a pass, and is sent the result."""
    waiting: dict[int, Request] = {}
    finished: dict[int, T] = {}

    def resume(number: int, result: Any) -> None:
        try:
            waiting[number] = fits[number].send(result)
        except StopIteration as end:
            finished[number] = end.value

    for number in range(len(fits)):
        resume(number, None)
    while waiting:
        sizes = accumulate(getattr(request, "result_values", 0) for request in waiting.values())
        numbers = list(waiting)[: max(1, sum(size <= _RESULT_VALUES for size in sizes))]
        results = data.fold(partial(_answer_all, [waiting.pop(number) for number in numbers]))
        for number, result in zip(numbers, results, strict=True):
            resume(number, result)
    return [finished[number] for number in range(len(fits))]


def _answer_all(requests: list[Request], block: Block) -> list[Any]:
    return [request(block) for request in requests]
