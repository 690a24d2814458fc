"""From an input's cells to its articles: split once, held for later passes, and sorted into stories."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.errors import InputError
from kmeans_spark.features.expressions import where
from kmeans_spark.features.keys import id_keys
from kmeans_spark.features.row_counts import Reasons, RowCounts, reject_blank
from kmeans_spark.features.tallies import repeated_id
from kmeans_spark.features.text.articles import SIGNATURE, TEXT_KEY, VECTOR, keys_of, split
from kmeans_spark.features.text.bags import bag_sizes, slices
from kmeans_spark.features.text.corpus import Corpus
from kmeans_spark.features.text.embedding import embeddings
from kmeans_spark.features.text.stories import ROW, Stories, find_stories, numbered
from kmeans_spark.features.text.tokens import Tokenizer
from kmeans_spark.io.read.cells import REASON, array_of, as_ids, is_blank, reject, usable, with_column
from kmeans_spark.io.read.table import Table
from kmeans_spark.io.read.values import ColumnFormat
from kmeans_spark.language import say
from kmeans_spark.options import Options
from kmeans_spark.spark.kinds import spark_context
from kmeans_spark.spark.rows import Gathered, LocalRows, Rows, Tables
from kmeans_spark.spark.runtime import Runtime
from kmeans_spark.spark.spark_rows import SparkRows, partitions_of

EMPTY = say("the text is empty")
NO_WORDS = say("the text has only stop words, numbers or punctuation")
NO_KNOWN_WORDS = say("the text shares no word with any topic")
DAY = "__day"

# An input within both of these is held in this process once split, which leaves it about as large.
LOCAL_BYTES, LOCAL_ARTICLES = 1 << 28, 200_000
_BYTES_TO_SPLIT, _BYTES_TO_EMBED = 16_000_000, 100_000  # the text that is worth a task of its own


@dataclass(frozen=True)
class Splitter:
    """`columns` hold the text, and `embed` names a sentence model."""

    columns: Sequence[str]
    tokenizer: Tokenizer
    embed: str | None

    def texts(self, table: pa.Table) -> pa.Array:
        """The columns as sentences in a row, without those that are blank. Empty if all are."""
        cells = (array_of(table, name).cast(pa.string()) for name in self.columns)
        first, *rest = (_without_blanks(each) for each in cells)
        for each in rest:
            first = pc.coalesce(pc.binary_join_element_wise(first, each, ".\n"), first, each)
        return first.fill_null("")

    def pieces(self, table: pa.Table) -> Iterator[pa.Table]:
        """Each with about as much text as is best split at a time."""
        columns = (table[name].cast(pa.string()) for name in self.columns)
        return (table[rows] for rows in slices(*columns, size=_BYTES_TO_EMBED if self.embed else None))

    def split(self, table: pa.Table, kept: Sequence[str]) -> pa.Table:
        """The `kept` columns, REASON, and what `articles.split` adds."""
        texts = self.texts(table)
        table = reject_empty(table.select([*kept, REASON]), texts)
        if table[REASON].null_count < len(table):
            texts = pc.if_else(array_of(table, REASON).is_null(), texts, "")
        if self.embed:
            table = table.append_column(VECTOR, as_cells(embeddings(texts, self.embed)))
        table = split(table, texts, self.tokenizer)
        return reject(table, bag_sizes(table) == 0, NO_WORDS)


@dataclass(frozen=True, kw_only=True)
class Batch:
    """`rows` are all that were read. They have the id, the label and DAY, or with no id every column."""

    table: Table
    splitter: Splitter
    id: str | None
    label: str | None
    date: str | None
    date_format: ColumnFormat | None
    rows: Rows
    stories: Stories

    def corpus(self, seed: int) -> Corpus:
        """One article of each story."""
        corpus = Corpus.of(mapped_once(self.rows, partial(originals, self.stories)), seed)
        if not corpus.texts:
            seen = self.rows.fold(Reasons.of)
            self.counts(seen.counts if seen else {}, []).require_rows()
        return corpus

    def counts(self, reasons: Mapping[str | None, int], rejected: Sequence[pa.Table]) -> RowCounts:
        """`rejected` are the parts of `rejected_texts`, by which the input's cells are found again."""
        texts = pa.concat_tables(rejected) if rejected else None
        return RowCounts(
            reasons, self.table.rows.map(partial(_marked, self.splitter, texts)), self.table.types
        )


def text_columns(table: Table, names: Sequence[str], option: str) -> list[str]:
    columns = list(dict.fromkeys(table.names.find(name, option) for name in names))
    for name in columns:
        if (found := table.types.field(name).type) != pa.string() and table.schema.column(name).filled:
            raise InputError(f"{option}: the column {name!r} holds {found}, not text")
    return columns


def chosen_columns(table: Table, options: Options) -> list[str]:
    text = options.text or "text"
    if not options.text and table.names.get(text) is None:
        raise InputError(f"name the column of text with --text: one of {', '.join(table.columns)}")
    return text_columns(table, [text] if table.names.get(text) else text.split(","), "--text")


def read_batch(
    table: Table, splitter: Splitter, options: Options, date_format: ColumnFormat | None, runtime: Runtime
) -> Batch:
    """`date_format` is that of an earlier input, for dates that do not show their own."""
    asked = {"--id": options.id, "--label": options.label, "--date": options.date}
    id, label, date = (table.names.find(name, option) if name else None for option, name in asked.items())
    if label in splitter.columns:
        raise InputError(f"--label {label} is the column of text; a label is never fitted")
    if date:
        table.schema.require_readable(date, "date", "check --date, or pass --date-format")
    date_format = table.schema.format(date, "date", date_format) if date else None
    if options.where:
        table = where(table, options.where, {}, runtime)
    if id:
        table = replace(table, rows=table.rows.map(partial(reject_blank, id)))

    kept = list(dict.fromkeys(filter(None, [id, label]))) if id else table.columns
    size = sum(table.schema.column(name).bytes for name in (*splitter.columns, *kept))
    pieces = _in_tasks(table.rows.map_partitions(partial(_in_pieces, splitter)), splitter, size, runtime)
    split_piece = partial(_split, splitter, kept, date, date_format)
    if isinstance(pieces, LocalRows) or (size <= LOCAL_BYTES and table.count <= LOCAL_ARTICLES):
        rows: Rows = LocalRows(list(numbered(mapped_once(pieces, split_piece).collect())))
    else:
        rows = pieces.map(split_piece).map_partitions(numbered).cached(runtime, size)

    columns = [TEXT_KEY, SIGNATURE, ROW, *([id] if id else ())]
    signatures = runtime.hold(rows.map(lambda part: usable(part.select([*columns, REASON]))), table.count, 40)
    if id:
        _refuse_repeated_ids(signatures, id)
    stories = find_stories(signatures.select(columns[:3]))
    return Batch(
        table=table,
        splitter=splitter,
        id=id,
        label=label,
        date=date,
        date_format=date_format,
        rows=rows,
        stories=stories,
    )


def mapped_once(rows: Rows, function: Callable[[pa.Table], pa.Table]) -> Rows:
    """Rows in this process keep the result. Spark works it out in each pass, which spares a second cache."""
    if not isinstance(rows, LocalRows):
        return rows.map(function)
    found = rows.fold(lambda table: Gathered.of(function(table)))
    return LocalRows(found.parts if found else [])


def originals(stories: Stories, table: pa.Table) -> pa.Table:
    chosen = stories.stands_for_story(table) & table[REASON].is_null().to_numpy()
    return table if chosen.all() else table.filter(chosen)


def rejected_texts(table: pa.Table) -> Gathered:
    """The keys of the texts that were rejected for their words."""
    is_for_words = pc.is_in(table[REASON], pa.array([str(NO_WORDS), str(NO_KNOWN_WORDS)]))
    found = table.select([TEXT_KEY, REASON]).filter(is_for_words)
    return Gathered([found.group_by(found.column_names).aggregate([])] if len(found) else [])


def reject_empty(table: pa.Table, texts: pa.Array) -> pa.Table:
    return reject(table, pc.binary_length(texts).to_numpy() == 0, EMPTY)


def as_cells(vectors: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])


def _without_blanks(cells: pa.Array) -> pa.Array:
    blank = is_blank(cells) | pc.utf8_is_space(cells).fill_null(False).to_numpy(zero_copy_only=False)
    return pc.if_else(blank, None, cells) if blank.any() else cells


def _in_pieces(splitter: Splitter, tables: Tables) -> Iterator[pa.Table]:
    return chain.from_iterable(map(splitter.pieces, tables))


def _in_tasks(pieces: Rows, splitter: Splitter, size: int, runtime: Runtime) -> Rows:
    """Spark gives a compressed file, or one with line breaks in its cells, to a single task."""
    if isinstance(pieces, LocalRows) and (runtime.is_this_machine or not splitter.embed):
        return pieces.cached(runtime)
    rows, context = SparkRows.of(pieces, runtime.spark), spark_context(runtime.spark)
    worth = size // (_BYTES_TO_EMBED if splitter.embed else _BYTES_TO_SPLIT)
    tasks = min(worth, context.defaultParallelism if context else partitions_of(rows.frame))
    return rows.spread(tasks) if tasks >= 2 * rows.partitions else rows


def _split(
    splitter: Splitter,
    kept: Sequence[str],
    date: str | None,
    date_format: ColumnFormat | None,
    table: pa.Table,
) -> pa.Table:
    if date and date_format:
        return splitter.split(table.append_column(DAY, date_format.read(table, date)), [*kept, DAY])
    return splitter.split(table, kept)


def _marked(splitter: Splitter, rejected: pa.Table | None, table: pa.Table) -> pa.Table:
    texts = splitter.texts(table)
    table = reject_empty(table, texts)
    if rejected is None:
        return table
    reasons = rejected[REASON].take(pc.index_in(keys_of(texts), rejected[TEXT_KEY]))
    return with_column(table, REASON, pc.coalesce(table[REASON], reasons))


def _refuse_repeated_ids(rows: Rows, id: str) -> None:
    groups = rows.select([id]).grouped(partial(id_keys, id))
    found = groups.fold(lambda table: Gathered.of(repeated_id(as_ids(array_of(table, id)))))
    for repeated in filter(None, found.parts if found else ()):
        raise InputError(f"--id: {id} {repeated}, and an id must be unique; leave out --id")
