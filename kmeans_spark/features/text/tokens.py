"""Splits Chinese, English and mixed text into words, a batch of texts at a time.

Python touches each text once. What concerns characters is a table lookup in NumPy, and what concerns words
is done in Arrow, once for each distinct word of the batch.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.errors import InputError
from kmeans_spark.features.keys import text_keys
from kmeans_spark.features.text.chinese import simplified
from kmeans_spark.features.text.markup import without_markup
from kmeans_spark.features.text.minhash import signatures

TOKENIZERS = ("rjieba", "jieba", "space")
LONGEST_WORD = 64

_HAN_RANGES = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
HAN = re.compile(f"[{_HAN_RANGES}]")
_FOREIGN_LETTER = re.compile(f"[^\x00-\x7f{_HAN_RANGES}]")
_HAN_RUN = re.compile(f"([{_HAN_RANGES}]+)")
_EDGE_PUNCTUATION = " .,;:!?\"'()[]{}。、“”‘’《》【】"


@dataclass(frozen=True)
class Tokens:
    """The words of some texts, in reading order: token i is `words[word[i]]`, in text number `text[i]`."""

    words: pa.Array  # distinct and sorted
    word: np.ndarray
    text: np.ndarray
    signatures: np.ndarray  # (texts, BINS)
    scripts: np.ndarray  # as `simplified` gives them


@dataclass(frozen=True)
class Tokenizer:
    """A saved model keeps its `version`. The first keeps Chinese scripts apart, and takes code for words."""

    name: str
    stop_words: Sequence[str]
    user_words: Sequence[str]
    version: int = 1

    @staticmethod
    def of(name: str, more_stop_words: Iterable[str] = (), user_words: Iterable[str] = ()) -> Tokenizer:
        """Ignores the usual stop words too, other than those in the user's dictionary."""
        # These lists hold function words. The longer English ones also drop "microsoft", "tv" and "ai".
        from bm25s.stopwords import STOPWORDS_CHINESE, STOPWORDS_EN_PLUS

        kept = simplified([word.strip() for word in user_words if word.strip()])[0]
        if kept and name == "space":
            raise InputError("a user dictionary needs the rjieba or jieba tokenizer, not space")
        usual = {*STOPWORDS_EN_PLUS, *STOPWORDS_CHINESE} - {word.lower() for word in kept}
        return Tokenizer(name, sorted(usual.union(simplified(list(more_stop_words))[0])), kept, version=2)

    def tokens(self, texts: pa.Array) -> Tokens:
        """Drops markup, links, punctuation, numbers, lone letters and stop words."""
        plain, scripts = self._in_one_script(without_markup(texts, self.version))
        lines, lengths = [], []
        for split in self._split(plain):
            lengths.append(len(split))
            split.append("")
            lines.append("\n".join(split).encode())
        spellings = split_lines(b"".join(lines))
        normal = normalized(spellings.dictionary)
        is_word = self._is_word(normal)
        words = normal.filter(is_word).unique().sort()

        # Numbers are no words, but they tell one day's market report from the next.
        is_kept = is_word | pc.utf8_is_digit(normal).to_numpy(zero_copy_only=False)
        kept = np.flatnonzero(is_kept.take(spellings.indices.to_numpy()))
        spelling = spellings.indices.to_numpy()[kept]
        text = np.repeat(np.arange(len(plain), dtype=np.int32), lengths)[kept]
        wording = signatures(text_keys(normal).take(spelling), text, len(plain))
        word = pc.index_in(normal, words).fill_null(-1).to_numpy().take(spelling)
        return Tokens(words, word[word >= 0], text[word >= 0], wording, scripts)

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached: a segmenter that has been used here cannot be sent to the workers."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def _in_one_script(self, texts: Sequence[str]) -> tuple[list[str], np.ndarray]:
        return simplified(texts) if self.version > 1 else (list(texts), np.zeros(len(texts), np.int8))

    def _split(self, texts: list[str]) -> Iterator[list[str]]:
        if self.name == "space":
            return map(str.split, texts)
        if self._phrases is None:
            return map(self._segment, _letters_and_digits(texts))
        found = [[" ".join(phrase.split()) for phrase in self._phrases.findall(text)] for text in texts]
        rest = _letters_and_digits([self._phrases.sub(" ", text) for text in texts])
        return (self._segment(text) + phrases for text, phrases in zip(rest, found, strict=True))

    def _segment(self, text: str) -> list[str]:
        if text.isascii() or not HAN.search(text):
            return text.split()
        if not _FOREIGN_LETTER.search(text):
            return self._cut(text)
        return [word for chunk in text.split() for word in self._segment_chunk(chunk)]

    def _segment_chunk(self, chunk: str) -> list[str]:
        """Both segmenters would break "café" or "Москва" into letters, so they get only the Chinese."""
        if not _FOREIGN_LETTER.search(chunk):
            return self._cut(chunk)
        pieces = _HAN_RUN.split(chunk)
        return [word for piece in pieces for word in (self._cut(piece) if HAN.match(piece) else [piece])]

    def _is_word(self, words: pa.Array) -> np.ndarray:
        length = pc.utf8_length(words).to_numpy()
        has_letter = pc.match_substring_regex(words, r"\pL").to_numpy(zero_copy_only=False)
        has_han = pc.match_substring_regex(words, r"\p{Han}").to_numpy(zero_copy_only=False)
        stopped = pc.is_in(words, self._stopped).to_numpy(zero_copy_only=False)
        return (has_han | (has_letter & (length > 1))) & (length <= LONGEST_WORD) & ~stopped

    @cached_property
    def _stopped(self) -> pa.Array:
        return normalized(pa.array(self.stop_words, pa.string()))

    @cached_property
    def _cut(self) -> Callable[[str], list[str]]:
        words = normalized(pa.array(self.user_words, pa.string())).to_pylist()
        return _segmenter(self.name, tuple(word for word in words if word.isalnum()))

    @cached_property
    def _phrases(self) -> re.Pattern[str] | None:
        """Finds the user's words that a segmenter never sees whole, such as "C++" and "New York"."""
        phrases = sorted((word for word in self.user_words if not word.isalnum()), key=len, reverse=True)
        return re.compile("|".join(map(_phrase_pattern, phrases)), re.IGNORECASE) if phrases else None


def split_lines(content: bytes) -> pa.DictionaryArray:
    """Each line ends in a line feed. Nothing is copied until the lines are down to the distinct ones."""
    starts = np.append(0, np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n")) + 1)
    buffers = pa.py_buffer(starts), pa.py_buffer(content)
    lines = pa.LargeStringArray.from_buffers(len(starts) - 1, *buffers).dictionary_encode()
    distinct = pc.utf8_rtrim(lines.dictionary, "\n").cast(pa.string())
    return pa.DictionaryArray.from_arrays(lines.indices, distinct, safe=False)


def normalized(words: pa.Array) -> pa.Array:
    is_unusual = pc.match_substring_regex(words, "[^a-z0-9\u4e00-\u9fff]")
    # Arrow's own utf8_normalize leaves accents apart from their letters.
    composed = [unicodedata.normalize("NFKC", word) for word in words.filter(is_unusual).to_pylist()]
    plain = pc.utf8_trim(pc.utf8_lower(pa.array(composed, pa.string())), _EDGE_PUNCTUATION)
    return pc.replace_with_mask(words, is_unusual, plain)


def dictionary_words(lines: Iterable[str]) -> list[str]:
    """The words of a jieba dictionary, in which a frequency and then a tag may follow a word."""
    entries = (" ".join(line.split()) for line in lines)
    return [re.sub(r" \d+( [a-z]+)?$|(?<=[^ -~]) [a-z]+$", "", entry) for entry in entries if entry]


def _phrase_pattern(phrase: str) -> str:
    """A Latin phrase does not match inside a longer word."""
    before, after = (edge.isascii() and edge.isalnum() for edge in (phrase[0], phrase[-1]))
    body = r"\s+".join(map(re.escape, phrase.split()))
    return "(?<![a-z0-9])" * before + body + "(?![a-z0-9])" * after


def _letters_and_digits(texts: list[str]) -> list[str]:
    """The texts in lower case and normal width, with a space for every other kind of character."""
    codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    table = np.bincount(codes).astype(np.uint32)
    present = np.flatnonzero(table)
    table[present] = [_folded(code) for code in present.tolist()]
    folded = table.take(codes).tobytes().decode("utf-32-le")
    ends = np.cumsum(list(map(len, texts)))
    return [folded[end - len(text) : end] for text, end in zip(texts, ends.tolist(), strict=True)]


@lru_cache(maxsize=1 << 16)
def _folded(code: int) -> int:
    character = chr(code)
    kind = unicodedata.category(character)
    if not (kind[0] in "LM" or kind == "Nd") or "\ufe00" <= character <= "\ufe0f":  # emoji styles are marks
        return ord(" ")
    plain = unicodedata.normalize("NFKC", character).lower()
    return ord(plain) if len(plain) == 1 else code


@lru_cache(maxsize=2)
def _segmenter(name: str, user_words: tuple[str, ...]) -> Callable[[str], list[str]]:
    """Each dictionary gets an instance of its own, because a worker outlives the job."""
    if name == "rjieba":
        import rjieba

        if not user_words:
            return rjieba.cut
        fast = rjieba.Jieba()
        for word in user_words:
            fast.add_word(word, None, None)
        return fast.cut

    import jieba

    classic = jieba.Tokenizer()
    # What `initialize` does, without its log lines and its cache in the shared temporary folder.
    classic.FREQ, classic.total = classic.gen_pfdict(classic.get_dict_file())
    classic.initialized = True
    for word in user_words:
        classic.add_word(word)
    return classic.lcut
