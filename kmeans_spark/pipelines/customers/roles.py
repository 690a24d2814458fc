"""Decides from the options, and from each column's name and kind, which columns to read and what for."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pyspark.sql import Column
from pyspark.sql import functions as F

from kmeans_spark.errors import InputError
from kmeans_spark.features.table.encoding import Encoding, takes_numbers
from kmeans_spark.features.table.treatment import is_named_as_id
from kmeans_spark.io import values
from kmeans_spark.io.number_text import is_number
from kmeans_spark.io.table import BLANKS, Table
from kmeans_spark.pipelines.flow.source import Source
from kmeans_spark.spark.sql import identifier

_UNUSABLE_KINDS = {"date": "it holds dates", "other": "it holds neither numbers nor text"}
_is_zero_padded = re.compile(r"0\d+$").match


@dataclass
class Roles:
    """`cells` reads each column that may be fitted or profiled: as doubles, or as text for a category."""

    cells: dict[str, Column] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # a column, to why
    asked_for: dict[str, str] = field(default_factory=dict)  # a column, to the option that names it

    def leave_out(self, name: str, why: str) -> None:
        if name in self.asked_for:
            raise InputError(f"{self.asked_for[name]}: column {name!r} cannot be used, as {why}")
        self.left_out[name] = why

    def is_profile(self, name: str) -> bool:
        return self.asked_for.get(name) == "--profile"


def assign_roles(source: Source, earlier: Mapping[str, Encoding]) -> Roles:
    """A column that an `earlier` run encoded is read as it was then."""
    table, options = source.table, source.options
    features, excluded, profile = (
        _find_all(table, getattr(options, option), f"--{option}")
        for option in ("features", "exclude", "profile")
    )
    if source.label in features:
        raise InputError(f"--features: {source.label!r} is the --label, which is never fitted")
    roles = Roles()
    for name in table.columns:
        if name in profile:
            roles.asked_for[name] = "--profile"
        elif why := _ruled_out(name, source, features, excluded):
            roles.left_out[name] = why
            continue
        elif features:
            roles.asked_for[name] = "--features"
        if name in earlier:
            roles.cells[name] = cells_like(earlier[name], table, name)
        elif (kind := values.kind(table, name)) in _UNUSABLE_KINDS:
            roles.leave_out(name, _UNUSABLE_KINDS[kind])
        elif kind == "number" and (name in roles.asked_for or not _holds_codes(table, name)):
            roles.cells[name] = values.numbers(table, name)
        else:
            roles.cells[name] = _text(name)
    return roles


def cells_like(encoding: Encoding, table: Table, name: str) -> Column:
    """The column as a saved encoding expects it."""
    if not takes_numbers(encoding):
        return _text(name)
    if table.is_text(name) and values.kind(table, name) != "number":
        filled = [cell for cell in table.sampled(name) if cell.strip().lower() not in BLANKS]
        unreadable = [cell for cell in filled if not is_number(cell)]
        if 2 * len(unreadable) > len(filled):
            raise InputError(
                f"column {name!r} held numbers when the segments were made, and now holds {unreadable[0]!r}"
            )
    return values.numbers(table, name)


def _find_all(table: Table, names: Sequence[str], option: str) -> list[str]:
    return [table.find(name, option) for name in names if name.strip()]


def _ruled_out(name: str, source: Source, features: Sequence[str], excluded: Sequence[str]) -> str | None:
    if name == source.id:
        return "it is the --id"
    if name == source.label:
        return "it is the --label"
    if name in excluded:
        return "it is named in --exclude"
    if features:
        return None if name in features else "it is not named in --features"
    return "its name marks it as an id or index" if is_named_as_id(name) else None


def _holds_codes(table: Table, name: str) -> bool:
    """Digits of one length with leading zeros, as in 00003, are not a quantity."""
    cells = table.sampled(name) if table.is_text(name) else []
    return any(map(_is_zero_padded, cells)) and len(set(map(len, cells))) == 1


def _text(name: str) -> Column:
    return F.expr(f"nullif(trim(string({identifier(name)})), '')")
