"""Short true statements about a segment, in English and Chinese: "high income", "contract: Two year"."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from kmeans_spark.features.table.encoding import BLANK_NAME, Encoding, Number

# In standard deviations from the overall figure.
NOTABLE, _STRIKING = 0.3, 1.5
_FAR_APART = 0.8
_FAR_RATIO = 1.7  # between two amounts
_TOLERANCE = 0.15  # how far past its limit a phrase that is already in use may go

_LADDERS = {  # grades -3 to 3
    "en": ("lowest {}", "very low {}", "low {}", "mid {}", "high {}", "very high {}", "highest {}"),
    "zh": ("{}最低", "{}很低", "{}低", "{}中等", "{}高", "{}很高", "{}最高"),
}
_YEAR_LADDERS = {
    "en": ("earliest {}", "very early {}", "early {}", "mid {}", "late {}", "very late {}", "latest {}"),
    "zh": ("{}最早", "{}很早", "{}早", "{}居中", "{}晚", "{}很晚", "{}最晚"),
}
_RFM_LADDERS = {
    "en": {
        "recency": "most recent|very recent|recent|mid recency|not recent|long inactive|longest inactive",
        "frequency": "rarest|very infrequent|infrequent|mid frequency|frequent|very frequent|most frequent",
        "monetary": "lowest spend|very low spend|low spend|mid spend|high spend|very high spend|top spend",
    },
    "zh": {
        "recency": "刚刚购买|近期很活跃|近期活跃|活跃度中等|近期未购买|长期未购买|最久未购买",
        "frequency": "频次最低|频次很低|低频|中频|高频|频次很高|频次最高",
        "monetary": "消费最低|消费很低|低消费|中等消费|高消费|消费很高|消费最高",
    },
}
_FORMS = {
    "en": {
        "none": "no {}",
        "about": "{} about {}",
        "yes": "{}",
        "level": "{}: {}",
        "other": "{}: not {}",
        "mostly": "mostly {}",
        BLANK_NAME: "blank",
    },
    "zh": {
        "none": "无{}",
        "about": "{}约{}",
        "yes": "有{}",
        "level": "{}：{}",
        "other": "{}：非{}",
        "mostly": "{}居多",
        BLANK_NAME: "空白",
    },
}
_RFM_NOUNS_IN_CHINESE = {"recency": "未购买天数", "frequency": "购买次数", "monetary": "消费额"}
_ANSWERS = dict.fromkeys(("yes", "true", "y", "是"), True) | dict.fromkeys(("no", "false", "n", "否"), False)
_FILLER = re.compile(r"^((num|number|no|nr|amount)( of)?|mnt|amt|is|has) (?=\S{3})")
_HAN_MEETS_LATIN = re.compile(r"(?<=[一-鿿])(?=[A-Za-z0-9])|(?<=[A-Za-z0-9])(?=[一-鿿])")


class Figures(Protocol):
    """A number column or one level of a category, by segment. `report.content.Trait` explains the fields."""

    @property
    def column(self) -> str: ...
    @property
    def level(self) -> str | None: ...
    @property
    def overall(self) -> float: ...
    @property
    def values(self) -> Sequence[float | None]: ...
    @property
    def contrasts(self) -> Sequence[float]: ...
    @property
    def fitted(self) -> bool: ...


class Phrase(NamedTuple):
    text: str
    trait: Figures
    grade: int | None = None  # its step on a ladder from low to high, if it is on one


class Vocabulary:
    def __init__(self, encodings: Sequence[Encoding], language: str, is_rfm: bool) -> None:
        self._language, self._forms = language, _FORMS[language]
        self._flags = {each.name: each.flag for each in encodings if isinstance(each, Number) and each.flag}
        # Y is yes beside N, and not beside X and Z.
        self._questions = {
            each.name for each in encodings if isinstance(each, Number) or all(map(_is_answer, each.levels))
        }
        self._rfm = _RFM_LADDERS[language] if is_rfm else {}
        self.nouns = _nouns([each.name for each in encodings])
        if is_rfm and language == "zh":
            self.nouns |= _RFM_NOUNS_IN_CHINESE

    def phrases(self, trait: Figures) -> list[Phrase | None]:
        """What the trait says of each segment. Two very different values never get the same words."""
        if self._is_quantity(trait):
            grades = _grades(trait)
            return [
                None if value is None else self._quantity(trait, value, grades.get(position))
                for position, value in enumerate(trait.values)
            ]
        return [self._share(trait, position) for position in range(len(trait.values))]

    def still_fair(self, trait: Figures, position: int) -> Iterator[Phrase]:
        """Phrases that a fresh look might not choose, but that are near enough to be kept."""
        value = trait.values[position]
        if value is None:
            return
        if not self._is_quantity(trait):
            shares = (self._share(trait, position, shift) for shift in (-0.05, 0.05))
            yield from filter(None, shares)
            return
        contrast = _contrast(trait, position)
        for grade in {_usual_grade(contrast + shift) for shift in (-_TOLERANCE, 0, _TOLERANCE)}:
            yield self._quantity(trait, value, grade)
        values = [each for each in trait.values if each is not None]
        if abs(contrast) >= NOTABLE:
            side = 1 if contrast > 0 else -1
            if any(are_far_apart(trait, position, i, leniency=0.5) for i in _inside(trait, position)):
                yield self._quantity(trait, value, 2 * side)
            if value == (max if side > 0 else min)(values):
                yield self._quantity(trait, value, 3 * side)
        for percent in range(90, 111):
            yield self._quantity(trait, value * percent / 100, None)

    def _is_quantity(self, trait: Figures) -> bool:
        return trait.level is None and trait.column not in self._flags

    def _quantity(self, trait: Figures, value: float, grade: int | None) -> Phrase:
        noun = self.nouns[trait.column]
        if (
            value == 0
            and trait.overall > 0
            and (grade is None or grade < 0)
            and trait.column not in self._rfm
        ):
            return Phrase(self._text("none", noun), trait)
        if grade is None:
            return Phrase(self._text("about", noun, _rounded(value, trait)), trait)
        if trait.column in self._rfm:
            return Phrase(self._rfm[trait.column].split("|")[grade + 3], trait, grade)
        is_year = 1900 < trait.overall < 2100 and re.search("(?i)year|年", noun)
        ladders = _YEAR_LADDERS if is_year else _LADDERS
        return Phrase(self._spaced(ladders[self._language][grade + 3].format(noun)), trait, grade)

    def _share(self, trait: Figures, position: int, shift: float = 0.0) -> Phrase | None:
        share, noun, level = trait.values[position], self.nouns[trait.column], trait.level
        if share is None:
            return None
        if level is None:
            low, high = self._flags[trait.column]
            is_high = share > (low + high) / 2
            share = (share - low if is_high else high - share) / (high - low)
            level = ("no", "yes")[is_high] if (low, high) == (0, 1) else f"{high if is_high else low:g}"
        share += shift
        answer = _ANSWERS.get(level.lower()) if len(level) > 1 or trait.column in self._questions else None
        if level.lower().startswith("no "):  # "No internet service" speaks for itself
            answer, noun = False, level[3:].lower()
        shown = self._forms[BLANK_NAME] if level == BLANK_NAME else level
        if share < 0.05 and answer is None:
            return Phrase(self._text("other", noun, shown), trait)
        if share < 0.6:
            return None
        if answer is None:
            text = self._text("level", noun, shown if share >= 0.8 else self._text("mostly", shown))
            return Phrase(text, trait)
        text = self._text("yes" if answer else "none", noun)
        return Phrase(text if share >= 0.8 else self._text("mostly", text), trait)

    def _text(self, form: str, *words: str) -> str:
        return self._spaced(self._forms[form].format(*words))

    def _spaced(self, text: str) -> str:
        return _HAN_MEETS_LATIN.sub(" ", text) if self._language == "zh" else text


def are_far_apart(trait: Figures, first: int, second: int, leniency: float = 1.0) -> bool:
    """Whether one word for both segments would mislead: on the scale that was fitted, or as plain amounts."""
    one, other = trait.values[first], trait.values[second]
    if one is None or other is None:
        return False
    gap = abs(trait.contrasts[first] - trait.contrasts[second])
    if gap > _FAR_APART * leniency:
        return True
    is_multiple = max(abs(one), abs(other)) > _FAR_RATIO * leniency * min(abs(one), abs(other))
    is_amount = all(each is None or each >= 0 for each in trait.values)
    return is_amount and is_multiple and (gap > 0.2 or abs(one - other) > trait.overall / 10)


def _is_answer(level: str) -> bool:
    return not level or level.lower() in _ANSWERS or level.lower().startswith("no ")


def _contrast(trait: Figures, position: int) -> float:
    """0 where a few large values pull the average the other way."""
    value, contrast = trait.values[position], trait.contrasts[position]
    return contrast if value is not None and (value - trait.overall) * contrast > 0 else 0.0


def _usual_grade(contrast: float) -> int:
    return ((abs(contrast) >= NOTABLE) + (abs(contrast) >= _STRIKING)) * (1 if contrast > 0 else -1)


def _inside(trait: Figures, position: int) -> list[int]:
    """The notable segments that lie between this one and the overall figure."""
    own = _contrast(trait, position)
    return [
        i
        for i in range(len(trait.values))
        if (NOTABLE - _TOLERANCE) / abs(own) <= _contrast(trait, i) / own < 1
    ]


def _grades(trait: Figures) -> dict[int, int]:
    """Steps away from the middle, one more for each far-apart value. A segment left over gets a figure."""
    values = {i: value for i, value in enumerate(trait.values) if value is not None}
    usual = {i: _usual_grade(_contrast(trait, i)) for i in values}
    middle = sorted((i for i in values if not usual[i]), key=lambda i: abs(values[i] - trait.overall))
    grades = dict.fromkeys(next(iter(_runs_alike(trait, middle)), []), 0)
    for side in (-1, 1):
        outwards = sorted((i for i in values if side * usual[i] > 0), key=lambda i: side * values[i])
        runs, step = _runs_alike(trait, outwards), 0
        for run in runs:
            step = max(step + 1, min(abs(usual[i]) for i in run))
            if step < 3 or (step == 3 and run is runs[-1]):
                grades |= dict.fromkeys(run, side * step)
    return grades


def _runs_alike(trait: Figures, positions: Sequence[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for position in positions:
        if not runs or any(are_far_apart(trait, position, other) for other in runs[-1]):
            runs.append([])
        runs[-1].append(position)
    return runs


def _rounded(value: float, trait: Figures) -> str:
    """Two digits, or more where the segments differ only in later ones, as years do."""
    values = [each for each in trait.values if each is not None]
    spread = max(values) - min(values)
    digits = next((n for n in range(2, 9) if abs(float(f"{value:.{n}g}") - value) <= spread / 20), 9)
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 10_000 else f"{rounded:g}"


def _nouns(columns: Sequence[str]) -> dict[str, str]:
    """A column keeps its full name where the short one would be another's too."""
    short: Mapping[str, str] = {column: _spoken(column) for column in columns}
    uses = Counter(short.values())
    return {column: noun if uses[noun] == 1 else column for column, noun in short.items()}


def _spoken(column: str) -> str:
    """CASH_ADVANCE and NumCashAdvance ($) are both "cash advance". A lone capital, as in R or F, stays."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", re.sub(r"(?<=\S)\s*[(（][^)）]*[)）]$", "", column)).split()
    text = " ".join(word.lower() if len(word) > 1 and word.isascii() else word for word in words)
    return _FILLER.sub("", text) or column
