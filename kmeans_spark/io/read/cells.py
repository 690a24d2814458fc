"""What all formats give: tables of cells under the input's names, and two columns of the reader's own."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.errors import InputError

FILE = "__file"  # the number of the row's file
REASON = "__reason"  # why the row cannot be used, or null. What follows ": " quotes the row

# What stands for a missing value, in lower case: marks, words, and a spreadsheet's errors.
BLANKS = frozenset(
    {"", "-", "--", "–", "—", ".", "?"}
    | {"na", "n/a", "n.a.", "nan", "nat", "null", "none", "\\n", "<na>"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
_LONGEST_BLANK = 12  # bytes, with some spaces around it
_GLANCE = 1024


def array_of(table: pa.Table, name: str) -> pa.Array:
    column = table[name]
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def is_text(cells: pa.Array) -> bool:
    return pa.types.is_string(cells.type)


def mask_of(flags: pa.Array) -> np.ndarray:
    """False where null."""
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def content_of(cells: pa.Array) -> np.ndarray:
    """The bytes of text cells, end to end and without a copy."""
    offsets = offsets_of(cells)
    return np.frombuffer(cells.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]


def offsets_of(cells: pa.Array) -> np.ndarray:
    return np.frombuffer(cells.buffers()[1], np.int32)[cells.offset :][: len(cells) + 1]


def is_blank(cells: pa.Array) -> np.ndarray:
    """Whether each cell is empty or stands for a missing value, as NA, null and #N/A do."""
    blank = mask_of(cells.is_null(nan_is_null=True))
    if is_text(cells):
        short = np.flatnonzero(np.diff(offsets_of(cells)) <= _LONGEST_BLANK)
        words = pc.ascii_lower(pc.utf8_trim_whitespace(cells.take(short)))
        blank[short] |= mask_of(pc.is_in(words, pa.array(sorted(BLANKS))))
    return blank


def repeats_often(cells: pa.Array) -> bool:
    """Whether it pays to work on the distinct cells. Only speed depends on this."""
    glance = cells[:_GLANCE]
    return 4 * len(glance.unique()) < len(glance)


def distinct_cells(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The different cells, null among them, and each cell's place in those."""
    coded = cells.dictionary_encode(null_encoding="encode")
    return coded.dictionary, coded.indices.to_numpy()


def as_text(cells: pa.Array) -> pa.Array:
    """Trimmed, and null where empty. A whole number is written alike whatever type held it."""
    if pa.types.is_floating(cells.type):
        cells = cells.cast(pa.float64())
        is_whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2.0**63))
        whole = pc.if_else(is_whole, cells, None).cast(pa.int64(), safe=False).cast(pa.string())
        return pc.if_else(pc.is_nan(cells), None, pc.coalesce(whole, cells.cast(pa.string())))
    if not is_text(cells):
        return cells.cast(pa.string())
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.equal(cells, ""), None, cells)


def as_ids(cells: pa.Array) -> pa.Array:
    """101.0 is the id 101, as pandas writes it so beside a blank. 0101 and 101.000 are other ids."""
    text = as_text(cells)
    if is_text(cells) and any((content_of(text) == mark).any() for mark in b".,"):
        return pc.replace_substring_regex(text, r"^(-?[0-9]+)[.,]00?$", r"\1")
    return text


def with_column(table: pa.Table, name: str, cells: pa.Array) -> pa.Table:
    position = table.schema.get_field_index(name)
    return table.append_column(name, cells) if position < 0 else table.set_column(position, name, cells)


def reject(table: pa.Table, mask: np.ndarray, reason: str) -> pa.Table:
    """A row keeps the first reason that it is given."""
    if not mask.any():
        return table
    reasons = pc.if_else(mask, reason, pa.scalar(None, pa.string()))
    return with_column(table, REASON, pc.coalesce(array_of(table, REASON), reasons))


def usable(table: pa.Table) -> pa.Table:
    return table if table[REASON].null_count == len(table) else table.filter(table[REASON].is_null())


def name_key(name: str) -> str:
    """What all the ways to type one column's name share."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def distinct_names(names: Iterable[str]) -> list[str]:
    """Spark ignores letter case, so names must differ by more."""
    found, taken = [], {FILE, REASON}
    for base in names:
        name, copies = base, 1
        while name_key(name) in taken:
            copies += 1
            name = f"{base}_{copies}"
        found.append(name)
        taken.add(name_key(name))
    return found


class ColumnNames:
    """Finds the column that a user means, in any letter case."""

    def __init__(self, names: Sequence[str]) -> None:
        self._by_key = {name_key(name): name for name in names}

    def get(self, name: str) -> str | None:
        return self._by_key.get(name_key(name))

    def find(self, name: str, option: str | None = None) -> str:
        """`option` is for the error."""
        if (found := self.get(name)) is not None:
            return found
        names = list(self._by_key.values())
        close = difflib.get_close_matches(name_key(name), self._by_key, n=1)
        listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
        hint = f"did you mean {self._by_key[close[0]]!r}?" if close else f"its columns are {listed}"
        raise InputError(f"{option + ': ' if option else ''}the input has no column {name!r}; {hint}")
