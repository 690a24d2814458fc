"""Turns the text options into a tokenizer and a recipe."""

from __future__ import annotations

from kmeans_spark.errors import InputError
from kmeans_spark.features.text.preparation import DIMENSIONS, Recipe
from kmeans_spark.features.text.tfidf import Limits
from kmeans_spark.features.text.tokens import TOKENIZERS, Tokenizer, dictionary_words
from kmeans_spark.io.read.decoding import as_str, read_head
from kmeans_spark.io.store.filesystems import scheme_of
from kmeans_spark.io.store.locations import locate
from kmeans_spark.options import Options
from kmeans_spark.session import shipped_file
from kmeans_spark.spark.runtime import Runtime

MOST_LIST_BYTES = 64 << 20  # a list of words goes to every task


def chosen_tokenizer(options: Options, runtime: Runtime) -> Tokenizer:
    stop_words = _lines(options.stop_words, "--stop-words", runtime)
    user_words = dictionary_words(_lines(options.user_dict, "--user-dict", runtime))
    return Tokenizer.of(options.tokenizer or TOKENIZERS[0], stop_words, user_words)


def chosen_recipe(options: Options) -> Recipe:
    given = {name: getattr(options, name) for name in ("min_df", "max_df", "max_features")}
    limits = Limits(**{name: value for name, value in given.items() if value is not None})
    if options.embed:
        if options.dimensions is not None:
            raise InputError("--dimensions reduces TF-IDF, which --embed does not cluster; give one of them")
        return Recipe(limits, dimensions=0)
    return Recipe(limits, DIMENSIONS if options.dimensions is None else options.dimensions)


def _lines(path: str | None, option: str, runtime: Runtime) -> list[str]:
    """A plain path is on this machine, whatever Spark's default file system."""
    if not path:
        return []
    try:
        file = locate(shipped_file(path), runtime.spark if scheme_of(path) not in ("", "file") else None)
        content = read_head(file, MOST_LIST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{option}: cannot read {path}: {error.strerror or error}") from error
    if len(content) > MOST_LIST_BYTES:
        raise InputError(f"{option}: {path} is past the limit of {MOST_LIST_BYTES >> 20} MB")
    try:
        text = as_str(content, None)
    except InputError as error:
        raise InputError(f"{option}: {path} is not a text file; save it as UTF-8") from error
    return [line.strip() for line in text.splitlines() if line.strip()]
