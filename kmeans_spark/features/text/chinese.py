"""Traditional and simplified Chinese as one language. Words are kept in the simplified script."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

_HAN = np.arange(0x3400, 0xA000)
_SIMPLIFIED, _TRADITIONAL, _KANA = 1, 2, 4


def simplified(texts: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The texts in simplified Chinese, and each one's script: 1 traditional, -1 simplified, 0 neither.

    Japanese is left as it is.
    """
    codes = np.frombuffer("\n".join([*texts, ""]).encode("utf-32-le"), np.uint32)
    kinds = _kinds().take(codes, mode="clip")
    edges = np.cumsum([0, *(len(text) + 1 for text in texts)])
    present = np.bitwise_or.reduceat(kinds, edges[:-1])
    converted, scripts = list(texts), -(present & _SIMPLIFIED).astype(np.int8)
    for i in np.flatnonzero(present & (_TRADITIONAL | _KANA)).tolist():
        counts = np.bincount(kinds[edges[i] : edges[i + 1]], minlength=_KANA + 1)
        traditional, simple, kana = counts[[_TRADITIONAL, _SIMPLIFIED, _KANA]].tolist()
        is_japanese = kana > max(traditional, simple)
        scripts[i] = 0 if is_japanese else np.sign(traditional - simple)
        if traditional and not is_japanese:
            # Taiwan's forms would damage simplified text: 显著 would become 显着. OpenCC stops at a NUL.
            converter = _converter("tw2s" if traditional > simple else "t2s")
            converted[i] = converter.convert(texts[i].replace("\0", " "))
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
    """By code point, the one script that has the character, or 0."""
    kinds = np.zeros(_HAN[-1] + 2, np.uint8)
    listed = "\n".join(map(chr, _HAN))
    for kind, conversion in ((_SIMPLIFIED, "s2tw"), (_TRADITIONAL, "t2s")):
        converted = np.frombuffer(_converter(conversion).convert(listed).encode("utf-32-le"), np.uint32)
        kinds[_HAN[converted[::2] != _HAN]] = kind
    kinds[0x3041:0x30FB] = _KANA
    return kinds


@cache
def _converter(conversion: str) -> Any:
    import opencc

    return opencc.OpenCC(conversion)
