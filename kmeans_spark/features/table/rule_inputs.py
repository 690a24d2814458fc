"""How a rule's SQL must read a column, where its bare name would not give the values that were clustered.

A rule has to stay short, so it handles the spellings that this input shows. `sql_cells` handles them all.
"""

from __future__ import annotations

import re
import unicodedata

import pyarrow as pa

from kmeans_spark.features.table.conditions import column_sql
from kmeans_spark.features.table.learning import PreparedTable
from kmeans_spark.io.read.counts import ColumnCounts
from kmeans_spark.io.read.numbers import COMMA, MULTIPLES
from kmeans_spark.spark.sql import literal

_is_workbook = re.compile(r"(?i)\.(xls[xmb]?|ods)$").search
_is_plain = re.compile(r" *[-+]?[0-9]*\.?[0-9]*([eE][-+]?[0-9]+)? *").fullmatch


def readings(prepared: PreparedTable) -> dict[str, str]:
    table, found = prepared.customers.table, {}
    # A table that is loaded from a delimited file or a workbook holds its plain numbers as numbers.
    is_untyped = table.schema.counts.separators or any(map(_is_workbook, table.schema.files))
    for each in prepared.preparation.features:
        name, format = table.names.find(each.name), prepared.parsed.formats[each.name]
        counts, stored = table.schema.column(name), table.types.field(name).type
        has_odd_blanks = counts.filled + counts.nulls < table.reasons[None]  # such as NaN or NA
        sql = bare = column_sql(name)
        if name in prepared.customers.computed:
            sql = f"int({sql})" if stored == pa.bool_() and format.kind == "number" else sql
        elif format.kind != "number":
            sql = f"trim({sql})" if counts.is_padded else sql
            may_be_empty = has_odd_blanks or (counts.is_padded and counts.nulls)
            sql = f"nullif({sql}, '')" if may_be_empty and stored == pa.string() else sql
        elif stored == pa.bool_():
            sql = f"int({sql})"
        else:
            if stored == pa.string():
                is_loaded = is_untyped and not (has_odd_blanks or counts.is_padded or counts.words)
                digits = _digits(sql, counts, format.sign == COMMA)
                sql = sql if is_loaded and digits == sql else f"try_cast({digits} AS DOUBLE)"
            sql = f"nanvl({sql}, NULL)" if has_odd_blanks else sql  # Spark ranks NaN above every number
        for code in getattr(each, "missing", ()):
            sql = f"nullif({sql}, {code:.12g})"
        if sql != bare:
            found[each.name] = sql
    return found


def _digits(sql: str, counts: ColumnCounts, has_decimal_comma: bool) -> str:
    """The cell as a cast can read it."""
    cells = [*counts.shapes, *counts.marks.examples.values()]
    if all(map(_is_plain, cells)) and not (has_decimal_comma and counts.marks.counts):
        return sql
    letters = set("".join(cells).replace("０", "０１２３４５６７８９"))
    plain = {letter: unicodedata.normalize("NFKC", letter) for letter in sorted(letters)}
    plain |= {letter: "-" for letter in plain if plain[letter] in "(−–"}
    if changed := {old: new for old, new in plain.items() if old != new and re.fullmatch("[-0-9.,]", new)}:
        sql = f"translate({sql}, {literal(''.join(changed))}, {literal(''.join(changed.values()))})"
    multiples = {
        word: MULTIPLES[word]
        for word in sorted(MULTIPLES, key=len, reverse=True)
        if word and set(word) <= letters
    }
    mark = "," if has_decimal_comma else "."
    # The point of a unit, as in Rs. or kr., is no decimal mark.
    units = "|".join(re.escape(unit) for unit in counts.units if "." in unit)
    pattern = f"{units}{'|' * bool(units)}[^-0-9{mark}{''.join(sorted(set(''.join(multiples))))}]"
    sql = f"regexp_replace({sql}, {literal(pattern)}, '')"
    if any(cell.rstrip().endswith("-") for cell in cells):
        sql = f"regexp_replace({sql}, '(.+)-$', '-$1')"
    for word, power in multiples.items():
        sql = f"replace({sql}, '{word}', 'e{power}')"
    return f"replace({sql}, ',', '.')" if has_decimal_comma else sql
