"""Names each segment by what sets it apart: "High income, low spending score"."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from kmeans_spark.features.table.encoding import Encoding
from kmeans_spark.features.table.phrases import NOTABLE, Figures, Phrase, Vocabulary, are_far_apart
from kmeans_spark.language import check_language

_SLIDE_WIDTH = 44  # in Latin letters; a Chinese character is two
_USUAL_PHRASES, _MOST_PHRASES = 2, 4
_ECHO = 0.6  # what is left of a phrase's strength once one of its words has been said
_TELLING_GAP = 0.4  # between two segments, in standard deviations
_COMMAS = {"en": ", ", "zh": "、"}
_TYPICAL = {"en": "close to average", "zh": "接近平均"}


def names(
    traits: Sequence[Figures],
    encodings: Sequence[Encoding],
    numbers: Sequence[int],
    *,
    language: str = "en",
    is_rfm: bool = False,
    earlier: Mapping[int, str] | None = None,
) -> list[str]:
    """A different name for each of `numbers`, in whose order the traits give their figures.

    An `earlier` name stays while it is fair, tells the segment from its neighbour, and clashes with no other.
    """
    fitted = [each for each in traits if each.fitted]
    english, segments = (
        _Segments(fitted, len(numbers), Vocabulary(encodings, each, is_rfm))
        for each in ("en", check_language(language))
    )
    # Chosen in one language, so that a segment is known by the same traits in both.
    fresh = [segments.reworded(english.describe(position), position) for position in range(len(numbers))]
    kept = {
        position: phrases
        for position, number in enumerate(numbers)
        if (phrases := segments.read((earlier or {}).get(number, ""), position, _COMMAS[language]))
    }
    while clashing := _clashing([kept.get(i, own) for i, own in enumerate(fresh)]) & kept.keys():
        del kept[max(clashing)]
    texts = [
        _COMMAS[language].join(phrase.text for phrase in kept.get(position, own)) or _TYPICAL[language]
        for position, own in enumerate(fresh)
    ]
    copies = Counter(texts)
    return [
        (_capitalized(text) if language == "en" else text) + (f" ({number})" if copies[text] > 1 else "")
        for number, text in zip(numbers, texts, strict=True)
    ]


class _Segments:
    def __init__(self, traits: Sequence[Figures], count: int, vocabulary: Vocabulary) -> None:
        self._traits, self._vocabulary = traits, vocabulary
        said = [vocabulary.phrases(trait) for trait in traits]
        self._phrases = [[phrase for each in said if (phrase := each[i])] for i in range(count)]
        self._texts = [{phrase.text for phrase in own} for own in self._phrases]
        self._places = np.array([trait.contrasts for trait in traits]).reshape(-1, count).T

    def describe(self, position: int) -> list[Phrase]:
        """Its most striking phrase, then those that rule out the nearest segments that it also fits."""
        chosen: list[Phrase] = []
        rivals = self._nearest_first(position)
        neighbour = rivals[:1]
        while len(chosen) < _MOST_PHRASES:
            offered = [each for each in self._phrases[position] if _is_new(each, chosen)]
            striking = [each for each in offered if self._is_worth_saying(each, position)]
            telling = ([each for each in offered if self._tells(each, position, i)] for i in rivals)
            if striking and not chosen:
                offered = striking
            elif needed := next(filter(None, telling), None):
                # Only the neighbour, or a segment that would get the very same name, is worth a long one.
                is_vital = rivals[:1] == neighbour or any(self._fits(chosen, rival) for rival in rivals)
                offered = needed if is_vital else [each for each in needed if _is_short([*chosen, each])]
            elif len(chosen) < _USUAL_PHRASES:
                offered = [each for each in striking if _is_short([*chosen, each])]
            else:
                break
            if not offered:
                break
            chosen.append(max(offered, key=lambda each: self._merit(each, position, chosen, rivals)))
            rivals = [rival for rival in rivals if not self._tells(chosen[-1], position, rival)]
        return chosen

    def reworded(self, phrases: Sequence[Phrase], position: int) -> list[Phrase]:
        return [own for each in phrases for own in self._phrases[position] if own.trait is each.trait]

    def read(self, name: str, position: int, comma: str) -> list[Phrase] | None:
        """The phrases of a name, if all are still fair and one tells the segment from its neighbour."""
        if not name:
            return None
        fair = [each for trait in self._traits for each in self._vocabulary.still_fair(trait, position)]
        offered = sorted([*self._phrases[position], *fair], key=lambda each: -len(each.text))
        phrases, rest = [], name + comma
        while rest:
            found = [
                each for each in offered if _capitalized(rest).startswith(_capitalized(each.text + comma))
            ]
            if not found:
                return None
            phrases.append(found[0])
            rest = rest[len(found[0].text + comma) :]
        for rival in self._nearest_first(position)[:1]:
            differs = any(
                _gap(each, position, rival) >= _TELLING_GAP / 2 or self._tells(each, position, rival)
                for each in phrases
            )
            if not differs and any(self._tells(each, position, rival) for each in self._phrases[position]):
                return None
        return phrases

    def _nearest_first(self, position: int) -> list[int]:
        distances = ((self._places - self._places[position]) ** 2).sum(axis=1)
        return [
            i for i in np.argsort(distances, kind="stable").tolist() if i != position and self._phrases[i]
        ]

    def _tells(self, phrase: Phrase, position: int, rival: int) -> bool:
        if phrase.text in self._texts[rival]:
            return False
        return _gap(phrase, position, rival) >= _TELLING_GAP or are_far_apart(phrase.trait, position, rival)

    def _fits(self, phrases: Sequence[Phrase], position: int) -> bool:
        return all(each.text in self._texts[position] for each in phrases)

    def _is_worth_saying(self, phrase: Phrase, position: int) -> bool:
        """Being middling says something only in a column on which other segments differ widely."""
        contrasts = np.abs(phrase.trait.contrasts)
        return bool(contrasts[position] >= NOTABLE or (phrase.grade == 0 and contrasts.max() >= 1))

    def _merit(self, phrase: Phrase, position: int, chosen: Sequence[Phrase], rivals: Sequence[int]) -> float:
        # Capped, or a rare level would outweigh all else.
        strength = min(abs(phrase.trait.contrasts[position]), 2.0)
        gaps = [min(_gap(phrase, position, i), 2.0) * self._tells(phrase, position, i) for i in rivals]
        merit = strength + (gaps[0] + float(np.mean(gaps))) / 2 if gaps else strength
        words = [set(self._vocabulary.nouns[each.trait.column].split()) for each in (phrase, *chosen)]
        if any(words[0] & said for said in words[1:]):
            merit *= _ECHO
        if phrase.trait.level is not None and (phrase.trait.values[position] or 0) < 0.5:
            merit *= _ECHO  # what a segment is not says less than what it is
        return merit / (1 + (_width([*chosen, phrase]) / _SLIDE_WIDTH) ** 2)


def _clashing(described: Sequence[Sequence[Phrase]]) -> set[int]:
    """Segments with the same name, one word for far-apart values, or words in the wrong order."""
    found: set[int] = set()
    for (i, first), (j, second) in combinations(enumerate(described), 2):
        is_same = {each.text for each in first} == {each.text for each in second}
        if is_same or any(_disagree(a, i, b, j) for a in first for b in second if a.trait is b.trait):
            found |= {i, j}
    return found


def _disagree(first: Phrase, i: int, second: Phrase, j: int) -> bool:
    if first.text == second.text:
        return first.trait.level is None and are_far_apart(first.trait, i, j, leniency=1.15)
    if first.grade is None or second.grade is None:
        return False
    return (first.grade - second.grade) * ((first.trait.values[i] or 0) - (first.trait.values[j] or 0)) < 0


def _gap(phrase: Phrase, position: int, other: int) -> float:
    return abs(phrase.trait.contrasts[position] - phrase.trait.contrasts[other])


def _is_new(phrase: Phrase, chosen: Sequence[Phrase]) -> bool:
    return all(phrase.trait.column != each.trait.column and phrase.text != each.text for each in chosen)


def _is_short(phrases: Sequence[Phrase]) -> bool:
    return _width(phrases) <= _SLIDE_WIDTH


def _width(phrases: Sequence[Phrase]) -> int:
    return sum(1 + (letter > "\u2e7f") for letter in ", ".join(each.text for each in phrases))


def _capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]
