"""Numbers and verdicts as a reader who is no statistician would have them."""

from __future__ import annotations

import math
from typing import NamedTuple

from kmeans_spark.language import say
from kmeans_spark.report.content import Trait

MISSING = "–"
_YEARS = (1900, 2100)


class Verdict(NamedTuple):
    word: str
    tone: str  # "good", "fair" or "poor": a style of the page
    meaning: str = ""


class Nouns(NamedTuple):
    unit: str
    units: str
    group: str
    groups: str


_NOUNS = {
    "customer": (say("customer"), say("customers")),
    "article": (say("article"), say("articles")),
    "segment": (say("segment"), say("segments")),
    "topic": (say("topic"), say("topics")),
}
_PERIODS = {
    "hour": say("hour"),
    "day": say("day"),
    "week": say("week"),
    "month": say("month"),
    "year": say("year"),
}
_LEVELS = {"(blank)": say("(blank)"), "(other)": say("(other)")}
_IDLE = 0.02  # of a column's variation, between the clusters


def nouns(unit: str, group: str) -> Nouns:
    return Nouns(*_NOUNS[unit], *_NOUNS[group])


def counted(number: int, noun: str) -> str:
    """Chinese counts each kind of thing with its own measure word."""
    measured = {
        "customer": say("{count:,} customers", count=number) if number != 1 else say("1 customer"),
        "article": say("{count:,} articles", count=number) if number != 1 else say("1 article"),
    }
    return measured.get(noun) or say("{count:,} {groups}", count=number, groups=_NOUNS[noun][number != 1])


def period(name: str) -> str:
    return _PERIODS[name]


def level(name: str) -> str:
    return _LEVELS.get(name, name)


def amount(value: float | None) -> str:
    """Three significant digits, or all of the whole ones."""
    if value is None or not math.isfinite(value):
        return MISSING
    return count(value) if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def trait_figure(trait: Trait, value: float | None) -> str:
    """A figure of a profile line, with as many decimals as the others in that line."""
    if trait.level is not None or trait.flag:
        return percent(value)
    line = [abs(each) for each in (trait.overall, *trait.values) if each is not None]
    scale = max(abs(trait.overall), max(line) / 10)
    if value is None or not 1e-4 < scale < 1e15:
        return amount(value)
    if _YEARS[0] <= min(line) and max(line) <= _YEARS[1]:
        return f"{value:.0f}"
    decimals = max(1 if min(line) < 10 and scale < 100 else 0, 1 - math.floor(math.log10(scale)))
    return f"{round(value, decimals) + 0.0:,.{decimals}f}"  # adding 0 drops the sign of -0


def file_name(source: str) -> str:
    """The last part of a path or URI, with its folder where that alone would be a bare pattern."""
    parts = source.rstrip("/").split("/")
    return "/".join(parts[-2:] if "*" in parts[-1] else parts[-1:])


def count(value: float) -> str:
    return f"{value:,.0f}"


def percent(share: float | None) -> str:
    """Whole percents, except near the ends, where rounding would claim none or all."""
    if share is None or not math.isfinite(share):
        return MISSING
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.0095 or 0.9905 < share < 1 else f"{share:.0%}"


def score(value: float | None, digits: int = 2) -> str:
    return MISSING if value is None or not math.isfinite(value) else f"{value:.{digits}f}"


def shorten(text: str, limit: int) -> str:
    text = " ".join(str(text)[: 4 * limit].split())
    return text if len(text) <= limit else text[: limit - 1] + "…"


def separation(silhouette: float, scale: tuple[float, float]) -> Verdict:
    if silhouette >= scale[1]:
        return Verdict(say("Distinct"), "good", say("There are clear gaps between them."))
    if silhouette >= scale[0]:
        return Verdict(say("Moderate"), "good", say("They have clear cores and touch at the edges."))
    return Verdict(
        say("Overlapping"), "fair", say("They shade into one another, so read the borders as soft.")
    )


def stability(agreement: float) -> Verdict:
    if agreement >= 0.85:
        return Verdict(
            say("Stable"), "good", say("Other samples of the same data give nearly the same groups.")
        )
    if agreement >= 0.7:
        meaning = say("Other samples give similar groups, with some borders moved.")
        return Verdict(say("Fairly stable"), "fair", meaning)
    meaning = say("Other samples give different groups: this is one cut among several.")
    return Verdict(say("Unstable"), "poor", meaning)


def drift(psi: float) -> Verdict:
    if psi >= 0.25:
        return Verdict(say("Large shift"), "poor")
    return Verdict(say("Some shift"), "fair") if psi >= 0.1 else Verdict(say("Steady"), "good")


def use(is_used: bool, separation: float | None) -> Verdict:
    if not is_used:
        return Verdict(say("Left out"), "")
    if separation is not None and separation < _IDLE:
        return Verdict(say("Used, to little effect"), "fair")
    return Verdict(say("Used"), "good")


def speed(ours: float, theirs: float) -> Verdict:
    times = say("{ours} s against MLlib's {theirs} s", ours=amount(ours), theirs=amount(theirs))
    if ours <= theirs:
        return Verdict(say("{ratio:.1f}x faster", ratio=theirs / ours), "good", times)
    return Verdict(say("{ratio:.1f}x slower", ratio=ours / theirs), "poor", times)


def cost(ours: float, theirs: float) -> Verdict:
    if math.isclose(ours, theirs, rel_tol=0.001):
        return Verdict(say("The same"), "", say("to within 0.1%"))
    if ours < theirs:
        saving = say("{share} lower", share=percent(1 - ours / theirs))
        return Verdict(saving, "good", say("tighter clusters than MLlib's"))
    excess = say("{share} higher", share=percent(ours / theirs - 1)) if theirs else say("Higher")
    return Verdict(excess, "poor", say("looser clusters than MLlib's"))
