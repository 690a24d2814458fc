"""SQL that reads a table's cells as `io.read` does: as numbers, dates, text, or a category's level.

A model does not know how a warehouse stores a column, so the SQL asks for its type. That, and the patterns
that read text, are written for the engines that they are tested on. Others get plain casts.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import sqlglot
from sqlglot import exp

from kmeans_spark.features.table.encoding import level_key
from kmeans_spark.io.read.dates import DAY_FIRST, MONTHS
from kmeans_spark.io.read.numbers import COMMA, MULTIPLES, UNITS
from kmeans_spark.io.read.values import ColumnFormat

Sql = Any  # a node of sqlglot's, whose base class differs between its releases
# Computes an expression once, in an inner SELECT, and gives the column that holds it.
Keep = Callable[[Sql], Sql]

_TEXT_TESTS = {
    "spark": "TYPEOF(:x) LIKE 'string%'",
    "databricks": "TYPEOF(:x) LIKE 'string%'",
    "duckdb": "TYPEOF(:x) = 'VARCHAR'",
    "postgres": "CAST(PG_TYPEOF(:x) AS STRING) IN ('text', 'character varying', 'character', 'citext')",
}
_EXPONENT = "([eE][-+]?[0-2]?[0-9]?[0-9])?$"
_WITH_POINT = f"^(([0-9]+|[1-9][0-9]{{0,2}}(,[0-9]{{2}})*(,[0-9]{{3}})+)([.][0-9]*)?|[.][0-9]+){_EXPONENT}"
_WITH_COMMA = f"^(([0-9]+|[1-9][0-9]{{0,2}}([.][0-9]{{3}})+)(,[0-9]+)?|,[0-9]+){_EXPONENT}"
_WIDE_SPACES = "\u00a0\u2009\u202f\u3000"
_TRUTHS = {"true": ("true", "yes", "y", "t", "1"), "false": ("false", "no", "n", "f", "0")}


def sql(template: str, /, **parts: Any) -> Sql:
    """Spark SQL with each `:name` replaced. Text and numbers go in as literals, never as SQL."""
    nodes = {
        name: literal(part) if isinstance(part, str | int | float) else part for name, part in parts.items()
    }
    return parsed_sql(template).transform(
        lambda node: nodes[node.name].copy() if isinstance(node, exp.Placeholder) else node
    )


def literal(value: str | float) -> Sql:
    if isinstance(value, str):
        return exp.Literal.string(value)
    digits = repr(abs(float(value)))
    if abs(value) < 1e9 and value == int(value):
        digits = digits.removesuffix(".0")
    elif "e" not in digits:
        digits += "e0"  # or it would be a decimal, not a double
    number = exp.Literal(this=digits, is_string=False)
    return exp.Neg(this=number) if value < 0 else number


def case(branches: Iterable[tuple[Sql, Sql]], otherwise: Sql | None = None, of: Sql | None = None) -> Sql:
    ifs = [exp.If(this=condition, true=result) for condition, result in branches]
    return exp.Case(this=of and of.copy(), ifs=ifs, default=otherwise) if ifs else otherwise or exp.null()


@cache
def parsed_sql(text: str) -> Sql:
    """Spark SQL, to copy and not to change. Sqlglot's "spark" would make each CAST a TRY_CAST."""
    return sqlglot.parse_one(text, read="databricks")


class CellReader:
    def __init__(self, dialect: str, keep: Keep) -> None:
        self._dialect, self._keep = dialect, keep
        self._reads_text = dialect in _TEXT_TESTS

    def value(self, cell: Sql, format: ColumnFormat) -> Sql:
        if format.kind == "number":
            return self.number(cell, format)
        if format.kind == "date":
            return self._date(cell, format)
        if format.kind == "flag":
            return sql("CAST(:x AS BOOLEAN)", x=cell)
        return sql("NULLIF(TRIM(CAST(:x AS STRING)), '')", x=cell)

    def number(self, cell: Sql, format: ColumnFormat) -> Sql:
        """A double, or null."""
        stored = sql("CAST(:x AS DOUBLE)", x=cell)
        if self._dialect == "postgres":  # which casts no boolean to a double, even in a branch not taken
            stored = sql(
                "CAST(CASE :x WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE :x END AS DOUBLE)",
                x=_text(cell),
            )
        if self._reads_text:
            stored = case([(self._is_text(cell), self._spelled_number(cell, format.sign == COMMA))], stored)
        return finite(self._keep(stored))

    def level(self, cell: Sql, levels: Sequence[str]) -> Sql:
        """The position of the cell's level, or -1."""
        positions = {spelling: i for i, level in enumerate(levels) for spelling in _spellings(level)}
        positions |= {level_key(level): i for i, level in enumerate(levels)}
        typed = _typed_spellings(positions)
        if self._reads_text:
            narrow = _translated(_text(cell), _folding(set("".join(positions)) | {" ", ".", "。"}))
            key = sql("TRIM(:x)", x=self._replaced(narrow, r"\s+", " "))
            key = sql("TRIM(TRAILING '.。' FROM :x)", x=key)
        else:
            key = sql("LOWER(TRIM(:x))", x=_text(cell))
        key = self._keep(sql("COALESCE(:x, '')", x=key))
        found = _looked_up(key, positions, exp.Literal.number(-1))
        if typed and self._reads_text:
            found = case([(self._is_text(cell), found.copy())], _looked_up(_text(cell), typed, found))
        elif typed:
            found = _looked_up(key, typed | positions, exp.Literal.number(-1))
        return found

    def _is_text(self, cell: Sql) -> Sql:
        return sql(_TEXT_TESTS[self._dialect], x=cell)

    def _spelled_number(self, cell: Sql, has_decimal_comma: bool) -> Sql:
        folding = {"−": "-", "–": "-"} | _folding(set("0123456789.,+-()%$¥ "), only_wide=True)
        units = "|".join(map(re.escape, sorted(UNITS, key=lambda unit: (-len(unit), unit))))
        text = self._replaced(_translated(_text(cell), folding), rf"[\s'’]|{units}", "")
        for word in sorted(filter(None, MULTIPLES), key=len, reverse=True):
            text = sql("REPLACE(:x, :word, :power)", x=text, word=word, power=f"e{MULTIPLES[word]}")
        is_plain = sql(
            ":x RLIKE '^-?[0-9]+$'" if has_decimal_comma else ":x RLIKE '^-?[0-9]+([.][0-9]+)?$'",
            x=_text(cell),
        )
        text = self._keep(case([(self._is_text(cell), case([(is_plain, _text(cell))], text))]))
        digits = self._keep(sql("TRIM(BOTH '+-()' FROM :x)", x=text))
        with_point = (
            sql(":x RLIKE :form", x=digits, form=_WITH_POINT),
            sql("CAST(REPLACE(:x, ',', '') AS DOUBLE)", x=digits),
        )
        with_comma = (
            sql(":x RLIKE :form", x=digits, form=_WITH_COMMA),
            sql("CAST(REPLACE(REPLACE(:x, '.', ''), ',', '.') AS DOUBLE)", x=digits),
        )
        size = case([with_comma, with_point] if has_decimal_comma else [with_point, with_comma])
        return sql(":size * CASE WHEN :x RLIKE '^[-(]|-$' THEN -1 ELSE 1 END", size=size, x=text)

    def _date(self, cell: Sql, format: ColumnFormat) -> Sql:
        """A cell in a spelling that this does not know is left to the engine's own cast."""
        if not self._reads_text:
            return sql("CAST(:x AS DATE)", x=cell)
        text = self._keep(sql("LOWER(TRIM(:x))", x=_text(cell)))
        runs = self._keep(sql("TRIM(:x)", x=self._replaced(text, "[^0-9]+", " ")))
        first, second, third = (sql(f"CAST(SPLIT_PART(:x, ' ', {i}) AS INT)", x=runs) for i in (1, 2, 3))
        named = case(
            (sql(":x LIKE :name", x=text, name=f"%{m}%"), exp.Literal.number(i))
            for i, m in enumerate(MONTHS, 1)
        )
        compact = (sql(f"CAST(SUBSTRING(:x, {at}) AS INT)", x=runs) for at in ("1, 4", "5, 2", "7, 2"))
        order = "".join(dict.fromkeys(re.findall("[yMd]", format.pattern or "")))
        is_day_first = order == "dMy" if order else format.sign == DAY_FIRST
        swaps = sql(":x <= 12" if is_day_first else ":x > 12", x=second if is_day_first else first)
        year_last = case([(swaps, _day(third, second, first))], _day(third, first, second))
        spellings = [
            (runs, "^[0-9]{4} [0-9][0-9]? [0-9]", _day(first, second, third)),
            (runs, "^(19|20)[0-9]{2}[01][0-9][0-3][0-9]( |$)", _day(*compact)),
            (text, "|".join(MONTHS), _day(second, named, first)),
            (
                runs,
                "^[0-9][0-9]? [0-9][0-9]? [0-9]",
                _day(first, second, third) if order == "yMd" else year_last,
            ),
            (runs, "[0-9]", sql("CAST(:x AS DATE)", x=text)),
        ]
        return case((sql(":x RLIKE :form", x=x, form=form), day) for x, form, day in spellings)

    def _replaced(self, text: Sql, pattern: str, replacement: str) -> Sql:
        every = [] if self._dialect in ("spark", "databricks") else [literal("g")]
        return exp.Anonymous(
            this="REGEXP_REPLACE", expressions=[text, literal(pattern), literal(replacement), *every]
        )


def finite(number: Sql) -> Sql:
    """Null in place of NaN and infinity. Engines either rank NaN above all or compare it as false."""
    return sql("CASE WHEN ABS(:x) <= 1.7976931348623157e308 THEN :x END", x=number)


def _text(cell: Sql) -> Sql:
    return sql("CAST(:x AS STRING)", x=cell)


def _day(year: Sql, month: Sql, day: Sql) -> Sql:
    year = sql(":y + CASE WHEN :y < 69 THEN 2000 WHEN :y < 100 THEN 1900 ELSE 0 END", y=year)
    return exp.Anonymous(this="MAKE_DATE", expressions=[year, month.copy(), day.copy()])


def _looked_up(key: Sql, positions: dict[str, int], otherwise: Sql) -> Sql:
    return case(((literal(text), exp.Literal.number(i)) for text, i in positions.items()), otherwise, of=key)


def _translated(text: Sql, letters: dict[str, str]) -> Sql:
    arguments = [text, literal("".join(letters)), literal("".join(letters.values()))]
    return exp.Anonymous(this="TRANSLATE", expressions=arguments)


def _folding(alphabet: set[str], only_wide: bool = False) -> dict[str, str]:
    """The letters that `level_key` turns into one of these. Unlike LOWER, it does not follow a locale."""
    return {
        letter: folded
        for letter, folded in _folded_letters().items()
        if folded in alphabet and (not only_wide or letter > "\uff00" or folded == " ")
    }


@cache
def _folded_letters() -> dict[str, str]:
    """Of the alphabets that have capitals, and of the full-width and half-width forms."""
    cased = [each for each in map(chr, [*range(0x590), *range(0x1E00, 0x2000)]) if each != each.casefold()]
    letters = [*cased, *map(chr, range(0xFF01, 0xFFEF))]
    folded = {letter: unicodedata.normalize("NFKC", letter).casefold() for letter in letters}
    changed = {letter: text for letter, text in folded.items() if len(text) == 1 and text != letter}
    return changed | dict.fromkeys(_WIDE_SPACES, " ")


def _spellings(level: str) -> list[str]:
    """Those that folding a letter at a time does not bring to the level's key."""
    key, letters = level_key(level), _folded_letters()
    own = " ".join("".join(letters.get(letter, letter) for letter in level).split()).rstrip(".。")
    return [own, unicodedata.normalize("NFD", key)]


def _typed_spellings(positions: dict[str, int]) -> dict[str, int]:
    """What a level becomes in a column that was loaded as booleans or doubles."""
    typed = {f"{key}.0": i for key, i in positions.items() if re.fullmatch("-?[0-9]+", key)}
    for truth, words in _TRUTHS.items():
        if known := [positions[word] for word in words if word in positions]:
            typed[truth] = known[0]
    return typed
