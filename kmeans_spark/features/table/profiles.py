"""Each segment's averages and shares, beside those of all customers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from kmeans_spark.features.table.census import CategoryCensus, Census, NumberCensus
from kmeans_spark.features.table.encoding import BLANK_NAME, Category, Encoding, Number
from kmeans_spark.report.content import Trait


def traits(
    encodings: Sequence[Encoding], figures: Mapping[str, Census], fitted: Sequence[str]
) -> list[Trait]:
    """`figures` are by cluster."""
    found: list[Trait] = []
    with np.errstate(invalid="ignore", divide="ignore"):  # a segment may have no rows, or only blanks
        for encoding in encodings:
            census, is_fitted = figures[encoding.name], encoding.name in fitted
            if isinstance(census, CategoryCensus):
                assert isinstance(encoding, Category)
                found += _levels(encoding, census, is_fitted)
            elif census.present.any():
                found.append(_average(encoding, census, is_fitted))
    return found


def heading(trait: Trait) -> str:
    return trait.column if trait.level is None else f"{trait.column}={trait.level}"


def _average(encoding: Encoding, census: NumberCensus, fitted: bool) -> Trait:
    """The contrast is of the values as fitted: on a skewed column's own scale, no segment would look low."""
    rows = census.present.sum()
    mean, deviation = census.spread(rows)
    return Trait(
        column=encoding.name,
        flag=isinstance(encoding, Number) and list(encoding.flag or ()) == [0, 1],
        overall=float(census.sums.sum() / rows),
        values=_defined(census.sums / census.present),
        contrasts=_contrasts(census.offsets / census.present - mean, deviation),
        fitted=fitted,
    )


def _levels(category: Category, census: CategoryCensus, fitted: bool) -> Iterator[Trait]:
    sizes = census.counts.sum(axis=1)
    for level, counts in zip([*category.levels, "(other)"], census.counts.T, strict=True):
        overall = counts.sum() / sizes.sum()
        if overall or level in category.levels:
            yield Trait(
                column=category.name,
                level=level or BLANK_NAME,
                overall=float(overall),
                values=_defined(counts / sizes),
                contrasts=_contrasts(counts / sizes - overall, np.sqrt(overall * (1 - overall))),
                fitted=fitted,
            )


def _contrasts(differences: np.ndarray, deviation: float) -> list[float]:
    return np.nan_to_num(differences / deviation, posinf=0, neginf=0).tolist()


def _defined(values: np.ndarray) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.tolist()]
