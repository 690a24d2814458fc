"""Sentence embeddings, computed on the executors. Needs the `embed` extra."""

from __future__ import annotations

from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pyarrow as pa

from kmeans_spark.errors import InputError

_ONE_AT_A_TIME = Lock()  # the model's tokenizer cannot be shared by threads


def checked_model(model: str) -> str:
    """Loads the model here, so that a wrong name fails before any task. Gives the name for executors."""
    if find_spec("sentence_transformers") is None:
        raise InputError("sentence embeddings need the extra: run pip install '.[embed]' in the checkout")
    try:
        _load(model)
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"cannot load the sentence model {model!r}: {cause}") from error
    finally:
        _load.cache_clear()
    return str(Path(model).resolve()) if Path(model).is_dir() else model


def embeddings(texts: pa.Array, model: str) -> np.ndarray:
    """A unit vector for each text."""
    coded = texts.dictionary_encode()
    with _ONE_AT_A_TIME:
        vectors = _load(model).encode(
            coded.dictionary.to_pylist(), normalize_embeddings=True, show_progress_bar=False
        )
    return np.asarray(vectors, np.float32)[coded.indices.to_numpy()]


@lru_cache(maxsize=1)
def _load(model: str) -> Any:
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    return SentenceTransformer(model)
