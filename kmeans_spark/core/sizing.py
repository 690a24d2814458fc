"""The limits on k, and the sizes that follow from it.

A fit for one k must give what any sweep gives for that k. So no size may follow the other ks of a sweep;
yet those should share their samples and trees. Sizes therefore follow a tier of k.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence

from kmeans_spark.core.dataset import Dataset
from kmeans_spark.errors import InputError

MAX_K = 100_000
MAX_CENTER_BYTES = 2**29  # a fit holds several copies


def check_size(ks: Sequence[int], data: Dataset) -> None:
    if not ks or min(ks) < 1 or max(ks) > MAX_K:
        raise InputError(f"k must be from 1 to {MAX_K:,}, not {', '.join(map(str, ks))}.")
    size = 8 * data.width * sum(min(k, data.count) for k in ks)
    if size > MAX_CENTER_BYTES:
        raise InputError(
            f"The centres of {sum(ks):,} clusters in {data.width:,} dimensions take {size / 2**30:.1f} GiB; "
            f"the limit is {MAX_CENTER_BYTES / 2**30:g} GiB. Use fewer clusters or fewer dimensions."
        )


def tier(k: int) -> int:
    """k rounded up to 10, 20, 29, 40, 57, 80 and so on, so that the usual sweeps have one or two."""
    top = 10.0
    while math.ceil(top - 1e-6) < k:
        top *= 2 if top < 20 else math.sqrt(2)
    return math.ceil(top - 1e-6)


def least_sample_rows(k: int) -> int:
    """Enough to seed k clusters however wide the rows are, with room for the luck of the draw."""
    return k + k // 2 + 20


def warn_of_fewer(found: int, k: int, where: str = "") -> None:
    if found < k:
        warnings.warn(f"Found {found} clusters, not {k}: too few distinct rows{where}.", stacklevel=4)
