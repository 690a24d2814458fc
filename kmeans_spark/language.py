"""Sentences that are English in logs and files, and that a report can show in Chinese."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cache
from string import Formatter
from typing import Any

from kmeans_spark.errors import InputError

LANGUAGES = ("en", "zh")
_CHINESE_SEPARATORS = {" ": "", ", ": "、", "; ": "；"}
_SENTENCE_BREAK = re.compile(r"(?<=\.) (?=[A-Zk-])|; ")


class Sentence(str):
    """English text that remembers the template and the values it was made from."""

    template: str
    values: Mapping[str, Any]


class Joined(str):
    parts: list[str]
    separator: str


def say(template: str, /, **values: Any) -> str:
    """`template.format(**values)`. The template is a literal, and a key of `chinese.CATALOGUE`.

    A value that `say` or `join` made is translated with the sentence. Any other stays as it is.
    """
    sentence = Sentence(template.format(**values))
    sentence.template, sentence.values = template, values
    return sentence


def join(parts: Iterable[str], separator: str = " ") -> str:
    """Sentences (" "), clauses ("; ") or a list (", "). Unlike `str.join`, it keeps them translatable."""
    kept = [part for part in parts if part]
    joined = Joined(separator.join(kept))
    joined.parts, joined.separator = kept, separator
    return joined


def check_language(language: str) -> str:
    if language not in LANGUAGES:
        raise InputError(f"The language must be one of {', '.join(LANGUAGES)}, not {language!r}.")
    return language


def translate(text: str, language: str) -> str:
    """One of our sentences in `language`. Text that the catalogue does not know stays as it is.

    A sentence that has been through JSON, Arrow or Spark is a plain string, and is known by its wording.
    """
    if check_language(language) == "en":
        return text
    return _in_chinese(text if isinstance(text, Sentence | Joined) else _recognised(text))


def _in_chinese(value: Any) -> Any:
    from kmeans_spark.chinese import CATALOGUE

    if isinstance(value, Joined):
        return _CHINESE_SEPARATORS[value.separator].join(map(_in_chinese, value.parts))
    if not isinstance(value, Sentence):
        return value
    values = {name: _in_chinese(each) for name, each in value.values.items()}
    return CATALOGUE.get(value.template, value.template).format(**values)


class _Formatted(str):
    """A value that was read out of a sentence, and so needs no more formatting."""

    def __format__(self, _: str) -> str:
        return str(self)

    def __repr__(self) -> str:
        return str(self)


def _recognised(text: str) -> str:
    return _reading(text)[1] if len(text) < 2_000 else text


def _reading(text: str, known: dict[str, tuple[int, str]] | None = None) -> tuple[int, str]:
    """The text as `say` and `join` would have made it, and how many of its characters templates explain."""
    known = {} if known is None else known
    if text in known:
        return known[text]
    best: tuple[int, str] = (0, _Formatted(text))
    for template, literals in _literals().items():
        if all(each in text for each in literals) and (found := _pattern(template).fullmatch(text)):
            # One word is more likely a column's name than a clause of ours.
            inner = {
                name: _reading(value, known) if " " in value and value != text else (0, _Formatted(value))
                for name, value in found.groupdict().items()
            }
            explained = sum(map(len, literals)) + sum(count for count, _ in inner.values())
            if explained > best[0]:
                sentence = Sentence(text)
                sentence.template, sentence.values = template, {name: v for name, (_, v) in inner.items()}
                best = explained, sentence
    for gap in _SENTENCE_BREAK.finditer(text):
        (first, head), (second, tail) = (_reading(p, known) for p in (text[: gap.start()], text[gap.end() :]))
        if first + second >= max(best[0], 1):
            best = first + second, join([head, tail], gap.group())
    known[text] = best
    return best


@cache
def _literals() -> dict[str, list[str]]:
    from kmeans_spark.chinese import SENTENCES

    return {template: [part[0] for part in Formatter().parse(template)] for template in SENTENCES}


@cache
def _pattern(template: str) -> re.Pattern[str]:
    pattern = ""
    for literal, name, number_format, _ in Formatter().parse(template):
        pattern += re.escape(literal)
        if name:
            value = r"[-+.,e%\d]+?" if number_format else ".*?"
            pattern += f"(?P={name})" if f"(?P<{name}>" in pattern else f"(?P<{name}>{value})"
    return re.compile(pattern, re.DOTALL)
