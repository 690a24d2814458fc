"""Decides from the options, and from each column's name and kind, which columns to read and what for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from kmeans_spark.errors import InputError
from kmeans_spark.features.table.customers import Customers
from kmeans_spark.features.table.preparation import TablePreparation, kind_of
from kmeans_spark.features.table.treatment import is_named_as_id
from kmeans_spark.io.read.table import Table
from kmeans_spark.language import say
from kmeans_spark.options import Options


@dataclass
class Roles:
    """`kinds` has each column that may be fitted or profiled, to read as "number" or "text"."""

    kinds: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # a column, to why
    asked_for: dict[str, str] = field(default_factory=dict)  # a column, to the option that names it

    def leave_out(self, name: str, why: str) -> None:
        if name in self.asked_for:
            raise InputError(f"{self.asked_for[name]}: column {name!r} cannot be used, as {why}")
        self.left_out[name] = why

    def is_profile(self, name: str) -> bool:
        return self.asked_for.get(name) == "--profile"

    def require_features(self, names: Sequence[str]) -> None:
        if not [name for name in names if not self.is_profile(name)]:
            reasons = "; ".join(f"{name}: {why}" for name, why in list(self.left_out.items())[:8])
            raise InputError(f"no column is left to cluster on ({reasons})")


def assign_roles(
    customers: Customers, options: Options, earlier: TablePreparation | None, keeps_columns: bool
) -> Roles:
    """A column that an `earlier` run encoded is read as then. With `keeps_columns`, no other is fitted."""
    table = customers.table
    features, excluded, profile = (
        _find_all(table, getattr(options, option), f"--{option}")
        for option in ("features", "exclude", "profile")
    )
    if customers.label in features:
        raise InputError(f"--features: {customers.label!r} is the --label, which is never fitted")
    encodings = (*earlier.features, *earlier.profile) if earlier else ()
    known = {table.names.get(each.name): kind_of(each) for each in encodings}
    roles = Roles()
    for name in table.columns:
        if name in profile:
            roles.asked_for[name] = "--profile"
        elif why := _ruled_out(name, customers, features, excluded):
            roles.left_out[name] = why
            continue
        elif features or name in customers.derived:
            roles.asked_for[name] = "--features" if features else "--derive"
        elif earlier and keeps_columns and name not in known:
            roles.left_out[name] = say("the run that made the segments did not use it")
            continue
        kind = known.get(name) or table.schema.kind(name)
        if kind in ("date", "other"):
            roles.leave_out(
                name, say("it holds dates") if kind == "date" else say("it holds neither numbers nor text")
            )
        else:
            is_code = name not in known and name not in roles.asked_for and table.schema.holds_codes(name)
            roles.kinds[name] = "text" if is_code else kind
    roles.require_features(list(roles.kinds))
    return roles


def _find_all(table: Table, names: Sequence[str], option: str) -> set[str]:
    return {table.names.find(name, option) for name in names if name.strip()}


def _ruled_out(name: str, customers: Customers, features: set[str], excluded: set[str]) -> str | None:
    if name == customers.id:
        return say("it is the --id")
    if name == customers.label:
        return say("it is the --label")
    if name in excluded:
        return say("it is named in --exclude")
    if features or (customers.rfm and name not in customers.computed):
        return None if name in features else say("it is not named in --features")
    return (
        say("its name marks it as an id or index")
        if is_named_as_id(name) and name not in customers.derived
        else None
    )
