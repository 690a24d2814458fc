"""Splits a table's texts, and adds to it all that later passes need of them."""

from __future__ import annotations

import hashlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.features.text.bags import Bags
from kmeans_spark.features.text.minhash import BINS
from kmeans_spark.features.text.tokens import Tokenizer

TEXT_KEY = "__text_key"  # a hash of the text
SIGNATURE = "__signature"
SCRIPT = "__script"
VECTOR = "__vector"  # added later: the features, where they are dense
OPENING, CLOSING = "__opening", "__closing"  # the text's first characters, and the last of the rest
OPENING_CHARS, _CLOSING_CHARS = 300, 150


def split(table: pa.Table, texts: pa.Array, tokenizer: Tokenizer) -> pa.Table:
    """The table with a bag's columns and those above. `texts` should be one of `bags.slices`."""
    texts = texts.fill_null("")
    tokens = tokenizer.tokens(texts)
    signatures = [None, pa.py_buffer(tokens.signatures)]
    is_long = pc.greater(pc.utf8_length(texts), OPENING_CHARS + _CLOSING_CHARS)
    added = {
        **Bags.count(tokens).columns(),
        TEXT_KEY: keys_of(texts),
        SIGNATURE: pa.Array.from_buffers(pa.binary(2 * BINS), len(texts), signatures),
        SCRIPT: tokens.scripts,
        OPENING: pc.utf8_slice_codeunits(texts, 0, OPENING_CHARS),
        CLOSING: pc.if_else(
            is_long,
            pc.utf8_slice_codeunits(texts, -_CLOSING_CHARS, 2**30),
            pc.utf8_slice_codeunits(texts, OPENING_CHARS, OPENING_CHARS + _CLOSING_CHARS),
        ),
    }
    return pa.table([*table.columns, *added.values()], [*table.column_names, *added])


def excerpts_of(table: pa.Table) -> list[str]:
    return pc.binary_join_element_wise(table[OPENING], table[CLOSING], "\n").to_pylist()


def signatures_of(cells: pa.ChunkedArray) -> np.ndarray:
    whole = cells.combine_chunks()
    return np.frombuffer(whole.buffers()[1] or b"", np.uint16).reshape(-1, BINS)[whole.offset :][: len(whole)]


def keys_of(texts: pa.Array) -> np.ndarray:
    contents = pc.cast(texts, pa.large_binary()).to_numpy(zero_copy_only=False)
    digests = (hashlib.sha1(content, usedforsecurity=False).digest()[:8] for content in contents)
    return np.frombuffer(b"".join(digests), "<i8")
