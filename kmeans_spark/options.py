"""Every option of every job: its name, type, default and help, in one place.

A field's group says which jobs take it. The command line and the TOML config are both built from the fields.
"""

from __future__ import annotations

import datetime
import re
import time
from argparse import ArgumentTypeError
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from kmeans_spark.language import LANGUAGES
from kmeans_spark.redaction import without_secrets

ALGORITHMS = ("kmeans", "bisecting", "medians", "medoids", "ward")
MOST_KS = 100  # a sweep holds a model for each


def k_range(text: str) -> range:
    match = re.fullmatch(r"\s*(\d+)\s*(?:\.\.\s*(\d+)\s*)?", text)
    ks = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not ks or ks[0] < 1:
        raise ArgumentTypeError(
            f"expected a number of clusters such as 5, or a range such as 2..10: {text!r}"
        )
    if ks[-1] - ks[0] >= MOST_KS:
        raise ArgumentTypeError(f"a range holds at most {MOST_KS} values: {text!r}")
    return ks


def k_text(ks: range) -> str:
    return str(ks[0]) if len(ks) == 1 else f"{ks[0]}..{ks[-1]}"


def columns(text: str) -> tuple[str, ...]:
    return tuple(text.split(","))


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError(f"expected a share from 0 to 1: {text!r}")
    return float(text)


def count(text: str) -> int:
    if not 0 <= int(text) < 2**63:
        raise ArgumentTypeError(f"expected a whole number, 0 or more: {text!r}")
    return int(text)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number, 1 or more: {text!r}")
    return int(text)


def count_or_share(text: str) -> int | float:
    return count(text) if text.isdigit() else share(text)


def iso_date(text: str) -> datetime.date:
    try:
        return datetime.date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"expected a date such as 2024-12-31: {text!r}") from None


def pair(text: str) -> dict[str, str]:
    name, _, value = text.partition("=")
    if not (name.strip() and value.strip()):
        raise ArgumentTypeError(f"expected NAME=VALUE: {text.partition('=')[0]!r}")
    return {name.strip(): value.strip()}


def column_weights(text: str) -> dict[str, float]:
    """A column's name may hold commas and equals signs: a weight ends each entry."""
    entries = re.findall(r"\s*(.+?)\s*=\s*(\d*\.?\d+(?:[eE][+-]?\d+)?)\s*(?:,|$)", text)
    if not re.fullmatch(r".+=\s*[\d.eE+-]+\s*,?", text) or text.count("=") > sum(
        n.count("=") + 1 for n, _ in entries
    ):
        raise ArgumentTypeError(f"expected weights such as income=2,age=0.5: {text!r}")
    for name, weight in entries:
        if not 0 < float(weight) < 1e6:
            raise ArgumentTypeError(
                f"a weight is over 0 and under a million; --profile only describes {name!r}"
            )
    return {name: float(weight) for name, weight in entries}


def cluster_names(text: str) -> dict[int, str]:
    """A name may hold commas: the next entry starts at a number and an equals sign."""
    before, *parts = re.split(r"(?:^|[,，])\s*(\d+)\s*=", text)
    if before or not parts:
        raise ArgumentTypeError(f"expected names such as 0=VIP,1=Lapsed: {text!r}")
    return {int(number): name.strip() for number, name in zip(parts[::2], parts[1::2], strict=True)}


def merges(text: str) -> tuple[tuple[int, ...], ...]:
    if not re.fullmatch(r"\d+(\+\d+)+(,\d+(\+\d+)+)*", text.replace(" ", "")):
        raise ArgumentTypeError(f"expected clusters such as 3+4, or 3+4,1+2: {text!r}")
    return tuple(tuple(map(int, group.split("+"))) for group in text.split(","))


def _option(
    group: str, help: str, value: str | Sequence[str], parse: Callable[[str], Any] = str, default: Any = None
) -> Any:
    """`value` is the placeholder shown in the help, or the allowed choices."""
    kind = (
        {"metavar": value, "type": parse} if isinstance(value, str) else {"choices": value, "type": str.lower}
    )
    return field(default=default, metadata={"group": group, "help": help, **kind})


def _repeated(group: str, help: str, value: str, parse: Callable[[str], Any], empty: Any = dict) -> Any:
    """One that may be given several times: its mappings or tuples add up."""
    return field(
        default_factory=empty, metadata={"group": group, "help": help, "metavar": value, "type": parse}
    )


def _flag(group: str, help: str) -> Any:
    return field(default=False, metadata={"group": group, "help": help})


@dataclass(frozen=True, kw_only=True)
class Options:
    job: str
    input: str = ""
    started: float = field(default_factory=time.monotonic)

    output: str = _option("run", "the folder or URI that runs are published in (required)", "DIR")
    config: str | None = _option("run", "a TOML file of options; the command line beats it", "FILE")
    run_id: str | None = _option("run", "names this run's folder (default: the UTC time)", "ID")
    seed: int = _option("run", "the same rows and seed give the same result", "N", count, 0)
    keep: int | None = _option("run", "delete all but the newest N runs (default: keep all)", "N", positive)
    language: str | None = _option("run", "of the report and of segments' names (default: en)", LANGUAGES)
    debug: bool = _flag("run", "show Spark's log and stack traces")

    master: str | None = _option("spark", "the Spark master (default: local[*])", "URL")
    remote: str | None = _option("spark", "a Spark Connect server", "URL")
    conf: Mapping[str, str] = _repeated("spark", "a Spark setting; may be repeated", "KEY=VALUE", pair)
    packages: str | None = _option("spark", "Maven coordinates of jars that Spark needs", "G:A:V,...")

    encoding: str | None = _option("input", "the text encoding (default: detected)", "NAME")
    sep: str | None = _option("input", "the field separator (default: detected)", "CHAR")
    quote: str | None = _option("input", "the quote character (default: detected)", "CHAR")
    decimal: str | None = _option("input", "the decimal mark, where 1,234 could be either", "CHAR")
    sheet: str | None = _option("input", "the workbook's sheet", "NAME")
    date_format: str | None = _option("input", "how dates are written, such as dd/MM/yyyy", "PATTERN")
    id: str | None = _option("input", "the column that identifies a row", "COL")
    label: str | None = _option("input", "known categories to score against; never fitted", "COL")
    where: str | None = _option("input", "use only the rows that meet this condition", "SQL")

    format: str = _option(
        "output", "of the assignments (default: parquet)", ("parquet", "csv"), default="parquet"
    )
    output_table: str | None = _option("output", "also write the assignments to this catalog table", "NAME")

    k: range = _option(
        "k", "the number of clusters, or a range to choose from", "5|2..10", k_range, range(2, 11)
    )

    algorithm: str = _option("fit", "(default: kmeans)", ALGORITHMS, default="kmeans")
    fresh: bool = _flag("fit", "do not start from the last run")
    max_moved: float | None = _option("fit", "hold the run back if more ids change cluster", "SHARE", share)
    names: Mapping[int, str] = _repeated(
        "fit", "name clusters, by the last run's numbers", "0=VIP,1=Lapsed", cluster_names
    )
    merge: tuple[tuple[int, ...], ...] = _repeated(
        "fit", "make these one, under the lower number", "3+4", merges, tuple
    )

    features: tuple[str, ...] = _option("table", "cluster on these columns only", "A,B", columns, ())
    exclude: tuple[str, ...] = _option("table", "leave these columns out", "A,B", columns, ())
    profile: tuple[str, ...] = _option(
        "table", "describe these columns, but do not fit them", "A,B", columns, ()
    )
    scale: str = _option(
        "table",
        "auto allows for skew and outliers; standard is the z-score",
        ("auto", "standard", "none"),
        default="auto",
    )
    derive: Mapping[str, str] = _repeated("table", "a new column; may be repeated", "NAME=SQL", pair)
    weights: Mapping[str, float] = _repeated("table", "how much a column counts", "A=2,B=0.5", column_weights)
    value: str | None = _option("table", "share out this column's sum (with --rfm: monetary)", "COL")
    refit: str = _option(
        "table", "whether a later run may move the boundaries", ("auto", "always", "never"), default="auto"
    )
    max_lost: float = _option(
        "table",
        "hold the run back if it has lost more of the last run's customers (default: 0.5)",
        "SHARE",
        share,
        0.5,
    )
    rfm: bool = _flag("table", "rows are transactions: cluster by recency, frequency and monetary value")
    date: str | None = _option("date", "with --rfm, the transaction's date; for news, the article's", "COL")
    amount: str | None = _option("table", "with --rfm, a column or SQL such as 'Quantity * Price'", "SQL")
    order: str | None = _option("table", "with --rfm, the order number (default: count purchase days)", "COL")
    window: int | None = _option(
        "table", "with --rfm, use only this many days up to --as-of", "DAYS", positive
    )
    join: str | None = _option("rfm", "with --rfm, a table of attributes by --id", "INPUT")
    as_of: datetime.date | None = _option(  # noqa: RUF009  it returns a field
        "rfm", "for RFM, ignore later rows (default: the last date)", "DATE", iso_date
    )

    text: str | None = _option("text", "the column of text, or several, such as title,body", "A,B")
    tokenizer: str | None = _option("text", "(default: rjieba)", ("rjieba", "jieba", "space"))
    stop_words: str | None = _option("text", "more words to ignore, one a line", "FILE")
    user_dict: str | None = _option("text", "a jieba dictionary of words to keep whole", "FILE")
    min_df: int | float | None = _option("text", "drop rarer words: a count or a share", "X", count_or_share)
    max_df: int | float | None = _option(
        "text", "drop commoner words: a count or a share", "X", count_or_share
    )
    max_features: int | None = _option("text", "keep the N most frequent words", "N", positive)
    dimensions: int | None = _option("text", "reduce TF-IDF to N columns; 0 keeps it sparse", "N", count)
    embed: str | None = _option("text", "cluster this sentence model's embeddings instead", "MODEL")

    seeds: int = _option("compare", "how many fits of each to time (default: 3)", "N", positive, 3)

    model: str | None = _option("model", "an output folder, one run in it, or a run's model folder", "PATH")

    def settings(self) -> dict[str, Any]:
        """The job's options that have a value, as JSON holds them. Not Spark's, which may hold a token."""
        groups = set(JOB_GROUPS[self.job]) - {"spark"}
        values = {"input": self.input, "seed": self.seed, "language": self.language}
        values |= {
            each.name: getattr(self, each.name)
            for each in fields(self)
            if each.metadata.get("group") in groups
        }
        values |= {
            name: without_secrets(str(values[name]))
            for name in ("input", "model", "join")
            if values.get(name)
        }
        spell: dict[type, Callable[[Any], Any]] = {range: k_text, tuple: list, datetime.date: str}
        return {
            name: spell[type(value)](value) if type(value) in spell else value
            for name, value in values.items()
            if value not in (None, (), {}, "")
        }


# The groups of options that each job takes, besides "run".
JOB_GROUPS = {
    "segment": ("spark", "input", "output", "k", "fit", "table", "date", "rfm"),
    "news": ("spark", "input", "output", "k", "fit", "text", "date"),
    "score": ("model", "spark", "input", "output", "rfm"),
    "compare": ("spark", "input", "output", "k", "fit", "table", "date", "rfm", "text", "compare"),
    "image": ("k",),
}
