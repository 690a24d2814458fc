"""The options that steer reading."""

from __future__ import annotations

from dataclasses import dataclass

from kmeans_spark.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    """None leaves the choice to the reader. A `quote` of "" or "none" turns quoting off."""

    encoding: str | None = None
    sep: str | None = None
    quote: str | None = None
    sheet: str | None = None
    date_format: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}")
