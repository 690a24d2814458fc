"""Removes what a web page leaves in an article: tags, addresses and script code."""

from __future__ import annotations

import html

import pyarrow as pa
import pyarrow.compute as pc

_TAGS_AND_LINKS = r"</?[A-Za-z][^<>]{0,500}>|https?://[!-~]+"
_ELEMENTS = r"(?is:<script\b.*?</script>|<style\b.*?</style>|<!--.*?-->)"
_ADDRESSES = (
    r"www\.[\w./-]+|[\w.-]+@[\w-]+\.[\w.-]+|[\w./-]+\.(?:s?html?|jpe?g|gif|png)\b"
    r"|\b\.(?:com|net|org|gov|edu|co)\b[\w./-]*"  # of Amazon.com, the name stays
)
# Scrapers drop a script's tags and keep its code. It is known by punctuation that prose does not have.
_CODE = (
    r"\bvar \w+ ?= ?[!-~]*|\bfunction(?: ?\w+)?\([!-~]*|(?:var )?[\w.]+ ?\+?= ?(?:new )?[!-~]+;"
    r"|[!-~]*(?:\w\.[A-Za-z]\w+\(|\w\(\)|[A-Za-z]\w=[\w'\"]|\) ?\{|;\})[!-~]*"
)


def without_markup(texts: pa.Array, version: int = 2) -> list[str]:
    """`version` is that of the tokenizer."""
    pattern = "|".join([_ELEMENTS, _TAGS_AND_LINKS, _ADDRESSES, _CODE]) if version > 1 else _TAGS_AND_LINKS
    stripped = pc.replace_substring_regex(texts.fill_null(""), pattern, " ")
    # Most entities are &nbsp;, and `unescape` is slow.
    return [html.unescape(text.replace("&nbsp;", "\xa0")) for text in stripped.to_pylist()]
