"""Names each segment by what sets it apart: "High income, low spending score"."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kmeans_spark.features.table.encoding import Encoding, Number
from kmeans_spark.report.content import Trait

# In standard deviations from the overall figure.
_NOTABLE, _STRIKING = 0.3, 1.5
_USUAL_PHRASES, _MOST_PHRASES = 2, 4
_ECHO = 0.75  # what is left of a phrase's strength once one of its words has been said
_TYPICAL = "close to average"
_GRADES = ("very low", "low", "mid", "high", "very high")
_RFM_WORDS = {
    "recency": ("very recent", "recent", "mid recency", "not recent", "long inactive"),
    "frequency": ("infrequent", "infrequent", "mid frequency", "frequent", "very frequent"),
    "monetary": ("very low spend", "low spend", "mid spend", "high spend", "very high spend"),
}
_ANSWERS = {
    "yes": True,
    "true": True,
    "y": True,
    "是": True,
    "no": False,
    "false": False,
    "n": False,
    "否": False,
}


class Phrase(NamedTuple):
    strength: float
    column: str
    text: str


def phrases(traits: Sequence[Trait], encodings: Sequence[Encoding], is_rfm: bool) -> list[list[Phrase]]:
    """For each segment, what is true of it, the most telling first."""
    flags = {each.name: each.flag for each in encodings if isinstance(each, Number) and each.flag}
    found: list[list[Phrase]] = [[] for _ in traits[0].values] if traits else []
    for trait in traits:
        for segment, value, contrast in zip(found, trait.values, trait.contrasts, strict=True):
            if not trait.fitted or value is None:
                continue
            if trait.level is not None:
                text = _level(trait.column, trait.level) if contrast >= _NOTABLE and value > 0.5 else None
            elif trait.column in flags:
                text = _flag(trait.column, flags[trait.column], value, contrast)
            else:
                # Where a few large values pull the average the other way, the segment is middling.
                contrast *= (value > trait.overall) == (contrast > 0)
                text = _number(trait.column, value, contrast, is_rfm)
            if text:
                # Being middling says most in a column on which other segments differ widely.
                reach = max(map(abs, trait.contrasts))
                strength = abs(contrast) if abs(contrast) >= _NOTABLE else _NOTABLE * reach / (1 + reach) / 2
                segment.append(Phrase(strength, trait.column, text))
    return list(map(_most_telling_first, found))


def names(phrases: Sequence[Sequence[Phrase]]) -> list[str]:
    """Segments that would share a name take more phrases, and in the end their number."""
    names = [_name(own[:_USUAL_PHRASES]) for own in phrases]
    for length in range(_USUAL_PHRASES + 1, _MOST_PHRASES + 1):
        uses = Counter(map(_gist, names))
        names = [
            _name(own[:length]) if uses[_gist(name)] > 1 else name
            for name, own in zip(names, phrases, strict=True)
        ]
    copies = Counter(names)
    return [f"{name} ({number})" if copies[name] > 1 else name for number, name in enumerate(names)]


def kept_where_true(
    earlier: Sequence[str], now: Sequence[str], phrases: Sequence[Sequence[Phrase]]
) -> Sequence[str]:
    """A name should not change from month to month merely because two traits swap ranks."""
    names = [
        old if _gist(old) <= {phrase.text.lower() for phrase in own} else new
        for old, new, own in zip(earlier, now, phrases, strict=True)
    ]
    return names if len(set(map(_gist, names))) == len(names) else now


def _gist(name: str) -> frozenset[str]:
    return frozenset(name.lower().split(", "))


def _name(phrases: Sequence[Phrase]) -> str:
    stands_out = any(phrase.strength >= _NOTABLE for phrase in phrases)
    text = ", ".join(phrase.text for phrase in phrases) if stands_out else _TYPICAL
    return text[0].upper() + text[1:]


def _most_telling_first(phrases: list[Phrase]) -> list[Phrase]:
    """Columns that share a word tend to say the same thing."""
    ranked: list[Phrase] = []
    said: set[str] = set()
    while phrases:
        best = max(phrases, key=lambda each: each.strength * (_ECHO if said & _stems(each.column) else 1))
        ranked.append(best)
        said |= _stems(best.column)
        phrases = [each for each in phrases if each.column != best.column and each.text != best.text]
    return ranked


def _stems(column: str) -> set[str]:
    return set(_spoken(column).split())


def _number(column: str, value: float, contrast: float, is_rfm: bool) -> str:
    grade = (
        (contrast > -_STRIKING) + (contrast > -_NOTABLE) + (contrast >= _NOTABLE) + (contrast >= _STRIKING)
    )
    if is_rfm:
        return _RFM_WORDS[column][grade]
    word = "no" if value == 0 and contrast <= -_NOTABLE else _GRADES[grade]
    return f"{word} {_spoken(column)}"


def _flag(column: str, ends: Sequence[float], value: float, contrast: float) -> str | None:
    if abs(contrast) < _NOTABLE or (value > sum(ends) / 2) != (contrast > 0):
        return None
    if list(ends) == [0, 1]:
        return _level(column, "yes" if contrast > 0 else "no")
    return _level(column, f"{ends[contrast > 0]:g}")


def _level(column: str, level: str) -> str:
    if (answer := _ANSWERS.get(level.lower())) is not None:
        return _spoken(column) if answer else f"no {_spoken(column)}"
    if level.lower().startswith("no "):  # "No internet service" speaks for itself
        return level.lower()
    return f"{_spoken(column)}: {level}"


def _spoken(column: str) -> str:
    """CASH_ADVANCE and CashAdvance ($) are both "cash advance". A lone capital, as in R or F, stays."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", re.sub(r"(?<=\S)\s*\([^)]*\)$", "", column)).split()
    return " ".join(word.lower() if len(word) > 1 and word.isascii() else word for word in words) or column
