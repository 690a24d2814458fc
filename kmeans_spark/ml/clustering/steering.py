"""--merge and --names. Both go by the last run's numbers, and later runs keep them unasked."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence

from kmeans_spark.errors import InputError
from kmeans_spark.ml.clustering.numbering import Numbered

log = logging.getLogger(__name__)


def merged_numbers(model: Numbered, merges: Sequence[Sequence[int]]) -> dict[int, int]:
    """Each cluster that is merged away, to the number that it joins. Use with `Numbered.renumbered`.

    A number that has ended is passed over, so that a schedule may keep the option.
    """
    into = {number: number for number in model.clusters.tolist()}
    for numbers in merges:
        joined = {into[number] for number in numbers if _is_current(model, number, "--merge")}
        into = {number: min(joined) if target in joined else target for number, target in into.items()}
    return {number: target for number, target in into.items() if number != target}


def given_names(
    model: Numbered, asked: Mapping[int, str], earlier: Mapping[int, str], merged: Mapping[int, int]
) -> dict[int, str]:
    """The names that the user chose. A merged cluster with none takes a part's. An empty name is none."""
    for number in asked:
        if number not in merged and not _is_current(model, number, "--names"):
            log.warning("--names: cluster %d has ended", number)
    names = {**earlier, **asked}
    names = {
        merged[number]: names[number] for number in sorted(merged, reverse=True) if number in names
    } | names
    return {number: names[number] for number in model.clusters.tolist() if names.get(number)}


def _is_current(model: Numbered, number: int, option: str) -> bool:
    if not 0 <= number < model.next_number:
        known = ", ".join(map(str, model.clusters.tolist()))
        raise InputError(f"{option}: there is no cluster {number}; the numbers are {known}")
    return number in model.clusters
