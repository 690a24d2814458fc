"""Traditional and simplified Chinese as one language. Words are kept in the simplified script."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

_HAN = np.arange(0x3400, 0xA000)
_KANA = slice(0x3041, 0x30FB)


def simplified(texts: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The texts in simplified Chinese, and each one's script: 1 traditional, -1 simplified, 0 neither.

    Japanese is left as it is.
    """
    converted, scripts = list(texts), np.zeros(len(texts), np.int8)
    for i, text in enumerate(texts):
        if text.isascii():
            continue
        kinds = _kinds().take(np.frombuffer(text.encode("utf-32-le"), np.uint32), mode="clip")
        _, traditional, simple, kana = np.bincount(kinds, minlength=4).tolist()
        if kana > max(traditional, simple):
            continue
        scripts[i] = (traditional > simple) - (traditional < simple)
        if traditional:
            # Taiwan's forms would damage simplified text: 显著 would become 显着. OpenCC stops at a NUL.
            converter = _converter("tw2s" if traditional > simple else "t2s")
            converted[i] = converter.convert(text.replace("\0", " "))
    return converted, scripts


def in_traditional(words: Sequence[str], texts: Sequence[str]) -> list[str]:
    """Each word as the traditional ones among `texts` spell it (台灣 or 臺灣), or else as OpenCC does."""
    pairs = zip(texts, *simplified(texts), strict=True)
    aligned = [(text, plain) for text, plain, script in pairs if script > 0 and len(text) == len(plain)]
    written, plain = ("\n".join(pair[side] for pair in aligned) for side in (0, 1))
    places = (plain.find(word) for word in words)
    return [
        written[place : place + len(word)] if place >= 0 else _converter("s2tw").convert(word)
        for word, place in zip(words, places, strict=True)
    ]


@cache
def _kinds() -> np.ndarray:
    """By code point: 1 for a character that only the traditional script has, 2 simplified, 3 kana."""
    kinds = np.zeros(_HAN[-1] + 2, np.intp)
    listed = "\n".join(map(chr, _HAN))
    for kind, conversion in ((2, "s2tw"), (1, "t2s")):
        converted = np.frombuffer(_converter(conversion).convert(listed).encode("utf-32-le"), np.uint32)
        kinds[_HAN[converted[::2] != _HAN]] = kind
    kinds[_KANA] = 3
    return kinds


@cache
def _converter(conversion: str) -> Any:
    import opencc

    return opencc.OpenCC(conversion)
