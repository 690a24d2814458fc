"""Tells the words of a topic from those that an editor would strike: by where they stand, not by a list.

Datelines, bylines, captions and disclaimers stand outside the running prose. A unit follows a number. A
broken word begins with a character that belongs to the word before it.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import pyarrow as pa

from kmeans_spark.features.text.chinese import simplified
from kmeans_spark.features.text.markup import without_markup
from kmeans_spark.features.text.tokens import HAN

_BRACKETS = r"[(\[【][^()\[\]【】\n]{1,60}[)\]】]"
# A few words that open a line or a sentence, with no punctuation among them.
_OPENS = r"(?<![^\s。!?;:)\]】])"
_CHINESE = r"(?=[ -~]{0,12}[一-鿿])[^\s,。!?;:(\[【《“、—|]"
_LATIN = r"[a-z][a-z0-9 ,'&/]{0,40}"
_LABELS = re.compile(
    rf"{_BRACKETS}|{_OPENS}(?=[^:-]{{1,12}}[:-]){_CHINESE}+?[:-]|(?:^|(?<=[.!?] )){_LATIN}(?=:| [-–—|])",
    re.MULTILINE,
)
# These are set off only by a space or a bracket, as are the parts of a headline.
_HEADINGS = re.compile(rf"{_OPENS}{_CHINESE}{{1,20}}(?=[\s(\[【—|]|$)|^{_LATIN}(?=$| \()", re.MULTILINE)
_SENTENCES = re.compile(r"[^。!?\n]+?(?:[。!?\n]|\.\s|$)")
_DIGITS = re.compile(r"\d")

_SHORTEST_SENTENCE = 20  # bytes
_REPRINTED = 3  # stories that have a sentence before it counts as standing text
_FEWEST_TEXTS = 3
_LONGEST_HEADLINE = 120  # bytes
_MOSTLY = 0.6
_NEARLY_ALWAYS = 0.8
_FEWEST_WORDS = 10  # that show where a character belongs
_TEXT_BREAK = "\0"


class Usage:
    """How the excerpts of some articles use a word. A rule that would leave little prose is not applied."""

    def __init__(self, excerpts: Sequence[str]) -> None:
        plain = simplified(without_markup(pa.array(excerpts, pa.string())))[0]
        self._texts = [_DIGITS.sub("0", unicodedata.normalize("NFKC", text).lower()) for text in plain]
        self._whole = _TEXT_BREAK.join(self._texts)
        prose = _without_standing_text(self._texts)
        prose = list(map(_without_headings, prose))
        self._prose = _TEXT_BREAK.join(_LABELS.sub("\n", text) for text in prose)

    def is_furniture(self, word: str) -> bool:
        word = _DIGITS.sub("0", word)
        places = _places(word, self._whole)
        if len(places) < _FEWEST_TEXTS:
            return False
        is_outside_prose = len(_places(word, self._prose)) <= (1 - _MOSTLY) * len(places)
        after_numbers = sum(self._whole[place - 1] == "0" for place in places)
        return is_outside_prose or after_numbers >= _NEARLY_ALWAYS * len(places)

    def has_free_edge(self, word: str, side: int) -> bool:
        """Whether it ever begins a clause (`side` 0) or ends one (-1)."""
        edges = (place + len(word) if side else place - 1 for place in _places(word, self._whole))
        return any(not self._whole[edge : edge + 1].isalnum() for edge in edges)


class Spellings:
    """What a vocabulary shows of each Chinese character: whether it tends to begin words or to end them."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words

    def is_broken(self, word: str, usage: Usage) -> bool:
        """Such as 型基金, cut from 股票型基金: 基金 is a word, and 型 ends words."""
        if len(word) < 3 or not HAN.match(word):
            return False
        return any(
            rest in self._known
            and self._belongs(word[side], -1 - side)
            and not usage.has_free_edge(word, side)
            for side, rest in ((0, word[1:]), (-1, word[:-1]))
        )

    def _belongs(self, character: str, side: int) -> bool:
        there, opposite = self._edges[side][character], self._edges[-1 - side][character]
        return there >= max(_FEWEST_WORDS, _NEARLY_ALWAYS * (there + opposite))

    @cached_property
    def _known(self) -> set[str]:
        return set(self._words)

    @cached_property
    def _edges(self) -> list[Counter[str]]:
        return [Counter(word[side] for word in self._words if len(word) > 1) for side in (0, -1)]


def _places(word: str, texts: str) -> list[int]:
    """Where each text first has the word. A Latin one does not count inside a longer word."""
    places, place = [], texts.find(word)
    while place >= 0:
        end = place + len(word)
        if not (word.isascii() and any(map(_is_latin, (texts[place - 1 : place], texts[end : end + 1])))):
            places.append(place)
            if (end := texts.find(_TEXT_BREAK, end)) < 0:
                break
        place = texts.find(word, end)
    return places


def _is_latin(character: str) -> bool:
    return "a" <= character <= "z"


def _without_standing_text(texts: list[str]) -> list[str]:
    sentences = [_SENTENCES.findall(text) for text in texts]
    stories = Counter(sentence for each in sentences for sentence in set(map(str.strip, each)))
    standing = {
        sentence
        for sentence, count in stories.items()
        if count >= _REPRINTED and len(sentence.encode()) >= _SHORTEST_SENTENCE
    }
    kept = ["".join("\n" if each.strip() in standing else each for each in text) for text in sentences]
    return kept if 2 * sum(map(len, kept)) > sum(map(len, texts)) else texts


def _without_headings(text: str) -> str:
    rest = _HEADINGS.sub("\n", text)
    return rest if len(rest.encode()) > max(_LONGEST_HEADLINE, len(text.encode()) / 2) else text
