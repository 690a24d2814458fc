"""The ways in which a search may change a rule."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from kmeans_spark.features.table.conditions import Condition, Group, Rule

_MOST_DEPTH = 2  # of ANDs and ORs within each other

# A rule with one place open: it takes what goes there.
Opening = Callable[[Rule], Rule]


def _joined(operator: str, *parts: Rule) -> Rule:
    flat = [p.parts if isinstance(p, Group) and p.operator == operator else (p,) for p in parts]
    joined = tuple(each for part in flat for each in part)
    return Group(operator, joined) if len(joined) != 1 else joined[0]


def _subrules(rule: Rule) -> Iterator[tuple[Opening, Rule]]:
    """Every part of a rule, itself included, with the opening that its removal leaves."""
    yield (lambda part: part), rule
    if isinstance(rule, Group):
        for i, part in enumerate(rule.parts):
            for opening, inner in _subrules(part):

                def around(new: Rule, i: int = i, opening: Opening = opening) -> Rule:
                    return _joined(rule.operator, *rule.parts[:i], opening(new), *rule.parts[i + 1 :])

                yield around, inner


def replacements(rule: Rule) -> Iterator[tuple[Opening, Condition]]:
    return ((opening, part) for opening, part in _subrules(rule) if isinstance(part, Condition))


def removals(rule: Rule) -> Iterator[Rule]:
    for opening, group in _subrules(rule):
        if isinstance(group, Group):
            for i in range(len(group.parts)):
                yield opening(_joined(group.operator, *group.parts[:i], *group.parts[i + 1 :]))


def _depth(rule: Rule) -> int:
    return 1 + max(map(_depth, rule.parts)) if isinstance(rule, Group) else 0


def additions(rule: Rule) -> Iterator[Opening]:
    seen = set()
    for opening, part in _subrules(rule):
        for operator in ("AND", "OR"):

            def add(new: Rule, at: Opening = opening, part: Rule = part, operator: str = operator) -> Rule:
                return at(_joined(operator, part, new))

            # An AND on one part of an AND is an AND on the whole.
            shape = in_reading_order(add(Condition("", "", ())))
            if shape not in seen and _depth(shape) <= _MOST_DEPTH:
                seen.add(shape)
                yield add


def in_reading_order(rule: Rule) -> Rule:
    """Plain conditions before brackets, and the two ends of a range side by side."""
    if not isinstance(rule, Group):
        return rule

    def place(part: Rule) -> tuple[int, str, bool]:
        first = part.conditions()[0]
        return len(part.conditions()), first.column, first.operator == "<"

    return replace(rule, parts=tuple(sorted(map(in_reading_order, rule.parts), key=place)))
