"""Customers: a table's columns as features, and each segment's profile in the input's own units."""

from __future__ import annotations

import logging
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from pyspark.sql import Column

from kmeans_spark.errors import InputError
from kmeans_spark.features import drift, encoding, treatment
from kmeans_spark.features.table.census import CategoryCensus, Census
from kmeans_spark.features.table.encoding import Encoding
from kmeans_spark.features.rfm import RFM_COLUMNS
from kmeans_spark.pipelines.customers import learning, naming, profiles
from kmeans_spark.pipelines.customers.learning import Parsed, stored
from kmeans_spark.pipelines.customers.roles import assign_roles, cells_like
from kmeans_spark.pipelines.customers.transactions import Transactions
from kmeans_spark.pipelines.flow.rows import Encoder, Rows
from kmeans_spark.pipelines.flow.subject import Description, Prepared, State, Subject
from kmeans_spark.report.content import ColumnFate

log = logging.getLogger(__name__)

_AS_BEFORE = ", or was when the segments were made"


class Customers(Subject):
    unit = "customer"
    group = "segment"

    _transactions: Transactions | None = None
    _parsed: Parsed | None = None

    def learn(self, earlier: State | None) -> Prepared:
        options = self.source.options
        self._transactions = Transactions.from_options(self.source)
        recipe = {"scale": options.scale, "rfm": self._transactions and self._transactions.recipe}
        before = earlier if earlier and _is_alike(earlier.values, recipe) else None
        known = {each.name: each for each in _encodings(before, "features", "profile")} if before else {}
        roles = assign_roles(self.source, known)
        uninformative = {}
        for name, why in before.values["uninformative"].items() if before else ():
            if name not in roles.asked_for and roles.cells.pop(name, None) is not None:
                uninformative[name] = roles.left_out[name] = why.removesuffix(_AS_BEFORE) + _AS_BEFORE
        _require_features(list(roles.cells), roles.left_out)

        parsed = self._parse(roles.cells)
        chosen = learning.choose_encodings(parsed, roles, options.scale, known)
        _require_features([each.name for each in chosen], roles.left_out)
        figures = learning.census(parsed.rows.usable(), chosen)
        features, profile = [], []
        for each in chosen:
            name, rows = each.name, parsed.intake.rows_used
            if roles.is_profile(name):
                profile.append(each)
            elif final := learning.scaled(each, figures[name], rows, options.scale, known.get(name)):
                features.append(final)
            else:
                roles.left_out[name] = "it is constant"
        _require_features([each.name for each in features], roles.left_out)
        uninformative |= {name: why for name, why in roles.left_out.items() if name in roles.cells}
        _announce([each.name for each in features], uninformative)
        values = {
            **recipe,
            "features": list(map(encoding.to_json, features)),
            "profile": list(map(encoding.to_json, profile)),
            "uninformative": uninformative,
            "histograms": {each.name: drift.histogram(each, parsed.sample[each.name]) for each in features},
        }
        return self._prepared(State(values), figures, roles.left_out)

    def reuse(self, state: State) -> Prepared:
        features = _encodings(state, "features")
        if self._parsed is None:
            if state.values["rfm"]:
                self._transactions = Transactions.of(self.source, **state.values["rfm"])
            elif self.source.options.as_of:
                raise InputError("--as-of needs a model that was made with --rfm")
            table = self.source.table
            cells = {
                each.name: cells_like(each, table, table.find(each.name, "--model")) for each in features
            }
            for each in _encodings(state, "profile"):
                with suppress(InputError):  # new rows need not have what only describes the segments
                    cells[each.name] = cells_like(each, table, table.find(each.name))
            self._parse(cells)
        assert self._parsed
        return self._prepared(state, learning.census(self._parsed.rows.usable(), features), {})

    def describe(self, prepared: Prepared, assigned: Rows, centers: np.ndarray) -> Description:
        assert self._parsed
        encodings = [
            e for e in _encodings(prepared.state, "features", "profile") if e.name in self._parsed.sample
        ]
        figures = learning.census(assigned, encodings, len(centers))
        traits = profiles.traits(encodings, figures, prepared.features)
        self._phrases = naming.phrases(traits, encodings, is_rfm=bool(self._transactions))
        return Description(
            names=naming.names(self._phrases),
            table={profiles.heading(trait): trait.values for trait in traits},
            overall={profiles.heading(trait): trait.overall for trait in traits},
            profile=traits,
        )

    def names_after(self, description: Description, earlier: Sequence[str]) -> Sequence[str]:
        return naming.kept_where_true(earlier, description.names, self._phrases)

    def continues(self, prepared: Prepared, earlier: State) -> bool:
        return _is_alike(earlier.values, prepared.state.values)

    def carry(self, prepared: Prepared, earlier: State, centers: np.ndarray) -> np.ndarray:
        return encoding.carry(
            _encodings(prepared.state, "features"), _encodings(earlier, "features"), centers
        )

    def drift(self, prepared: Prepared, earlier: State) -> Mapping[str, float]:
        assert self._parsed
        sample, histograms = self._parsed.sample, earlier.values["histograms"]
        now = prepared.state.values["histograms"]
        comparable = [
            name for name in now if name in histograms and now[name].keys() == histograms[name].keys()
        ]
        return {name: drift.stability_index(histograms[name], sample[name]) for name in comparable}

    def _parse(self, cells: Mapping[str, Column]) -> Parsed:
        # In order of name, so that a row's key does not depend on the order of the columns.
        values = {stored(name): cells[name] for name in sorted(cells)}
        rfm = self._transactions
        held = self.source.hold(values, rfm.customer_count, RFM_COLUMNS) if rfm else self.source.hold(values)
        self._parsed = Parsed.of(*held, list(cells))
        return self._parsed

    def _prepared(self, state: State, figures: Mapping[str, Census], left_out: Mapping[str, str]) -> Prepared:
        assert self._parsed
        table, rfm, rows = self.source.table, self._transactions, self._parsed.intake.rows_used
        features = _encodings(state, "features")
        fates = {name: ColumnFate(name=name, used=False, treatment=why) for name, why in left_out.items()}
        for each in _encodings(state, "profile"):
            fates[each.name] = ColumnFate(
                name=each.name, used=False, treatment="it only describes the segments"
            )
        for each in features:
            what = treatment.explain(
                each, state.values["scale"], _unknown_cells(each, figures[each.name], rows)
            )
            fates[table.find(each.name)] = ColumnFate(name=each.name, used=True, treatment=what)
        unknown = partial(ColumnFate, used=False, treatment="the model does not use it")
        axes = encoding.axes(features)
        encoder = Encoder(
            [stored(each.name) for each in features], len(axes), partial(encoding.encode, features)
        )
        numbers = [each.name for each in features if encoding.takes_numbers(each)]
        return Prepared(
            rows=self._parsed.rows.encoded(encoder),
            metric="euclidean",
            features=[each.name for each in features],
            state=state,
            columns=[fates.get(name) or unknown(name=name) for name in table.columns],
            notes=[rfm.note] if rfm else [],
            facts=rfm.facts if rfm else {},
            axes=axes,
            derived=RFM_COLUMNS if rfm else (),
            typed={table.find(name): stored(name) for name in numbers if table.is_text(table.find(name))},
            intake=rfm.intake if rfm else self._parsed.intake,
            wants_even_sizes=state.values["scale"] == "auto",
        )


def _encodings(state: State, *groups: str) -> list[Encoding]:
    return [encoding.from_json(each) for group in groups for each in state.values[group]]


def _is_alike(earlier: Mapping[str, Any], now: Mapping[str, Any]) -> bool:
    return earlier["scale"] == now["scale"] and bool(earlier["rfm"]) == bool(now["rfm"])


def _require_features(names: Sequence[str], left_out: Mapping[str, str]) -> None:
    if not names:
        reasons = "; ".join(f"{name}: {why}" for name, why in list(left_out.items())[:8])
        raise InputError(f"no column is left to cluster on ({reasons})")


def _announce(features: Sequence[str], uninformative: Mapping[str, str]) -> None:
    log.info("Clustering on %s", textwrap.shorten(", ".join(features), 300))
    for name, why in uninformative.items():
        log.info("Leaving out %s: %s", name, why)


def _unknown_cells(encoding: Encoding, figures: Census, rows: int) -> int:
    """Blanks of a number, or cells of a category that are none of its levels."""
    if not isinstance(figures, CategoryCensus):
        return rows - int(figures.present.sum())
    if unseen := int(figures.counts[:, -1].sum()):
        log.warning("%s: %s rows have a value that the model has not seen", encoding.name, f"{unseen:,}")
    return unseen
