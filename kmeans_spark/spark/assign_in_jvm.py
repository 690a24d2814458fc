"""Adds each row's cluster to a DataFrame without sending the rows to Python.

Spark SQL has no matrix product, and one spelled out is too long for the JVM to compile. Spark's multinomial
model is no more than such a product, so it evaluates a `LinearRule`. It cannot be made under Spark Connect.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from py4j.protocol import Py4JError
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kmeans_spark.core.model import Model
from kmeans_spark.core.screening import HINT, LARGEST_VALUE, NOT_FINITE, TOO_LARGE, Screen
from kmeans_spark.core.trees.model import leaf_numbers
from kmeans_spark.core.trees.routes import Planes, forks_of
from kmeans_spark.spark.kinds import spark_context
from kmeans_spark.spark.linear_rule import LinearRule, linear_rule
from kmeans_spark.spark.schema import FeatureProjection

_VECTOR, _RESULT = "__kmeans_vector", "__kmeans_result"
# Two scores come before the rule's. They are the lowest there are, unless a row holds a value that is NaN,
# infinite or too large. That spares a check of each value.
_GUARDS, _FLOOR = 2, -1e308
_MOST_COLUMNS = 64  # of `featuresCols`, each of which needs an error of its own
_FEW_VALUES = 256  # tuned: a call to a native BLAS takes longer than this many products in the JVM


@dataclass
class _Evaluator:
    """Kept while its model and the JVM last, as making one takes longer than a small job."""

    gateway: Any
    tree: Planes | None
    java_model: Any
    columns: dict[tuple[str, bool, Screen], tuple[Column, Column]] = field(default_factory=dict)


_evaluators: WeakKeyDictionary[Model, _Evaluator] = WeakKeyDictionary()


def assign_in_jvm(
    frame: DataFrame, model: Model, sent: FeatureProjection, name: str, metadata: dict[str, Any]
) -> DataFrame | None:
    """None where the rows must go to Python."""
    context = spark_context(frame)
    if not context or sent.layout.width > _MOST_COLUMNS or not (evaluator := _evaluator_of(model, context)):
        return None
    if (key := (sent.sql, sent.layout.vectors, sent.layout.screen)) not in evaluator.columns:
        evaluator.columns[key] = _vectors_and_labels(sent, model.width, evaluator.tree)
    vectors, labels = evaluator.columns[key]
    scored = evaluator.java_model.transform(frame.withColumn(_VECTOR, vectors)._jdf)
    labelled = type(frame)(scored, frame.sparkSession).withColumn(name, labels.alias(name, metadata=metadata))
    return labelled.drop(_VECTOR, _RESULT)


def _vectors_and_labels(sent: FeatureProjection, expected: int, tree: Planes | None) -> tuple[Column, Column]:
    """What the product is given, with NaN for a row that it would misread; and what is made of its result."""
    from pyspark.ml.functions import array_to_vector

    screen, nan = sent.layout.screen, F.lit(np.nan)
    if sent.layout.vectors:
        vectors, parts = sent.features, F.unwrap_udt(sent.features)
        values = parts["values"]
        width = F.when(parts["type"] == 0, parts["size"]).otherwise(F.size(values))
        usable = width == expected
    else:
        values = sent.features.cast("array<double>")
        vectors, width = array_to_vector(values), F.size(values)
        usable = (width == expected) & ~F.array_contains(values, nan)  # null if it holds a null
    faults = [] if screen.skip_invalid else _faults_of_columns(screen, values)
    if screen.metric.spherical:
        ends = F.get(values, 0), F.array_max(values), F.array_min(values)  # the first spares the rest
        is_zero = reduce(lambda a, b: a & b, (F.coalesce(end, F.lit(0)) == 0 for end in ends))
        usable &= ~is_zero
        faults += [] if screen.skip_invalid else [((width > 0) & is_zero, screen.zero_vector)]
    vectors = F.when(usable, vectors).otherwise(array_to_vector(F.array_repeat(nan, expected)))

    before, after = map(F.lit, screen.wrong_width("\0", expected).split("\0"))
    labels = _leaves(tree) if tree else _highest()
    labels = labels.when((width > 0) & (width != expected), F.raise_error(F.concat(before, width, after)))
    for condition, fault in faults:
        labels = labels.when(condition, F.raise_error(f"{fault} {HINT}"))
    if not screen.skip_invalid:
        labels = labels.otherwise(
            F.raise_error(f"{screen.subject} holds {NOT_FINITE}, or {TOO_LARGE}. {HINT}")
        )
    return vectors, labels


def _faults_of_columns(screen: Screen, values: Column) -> list[tuple[Column, str]]:
    """Spark ranks NaN above infinity."""
    names = screen.features if isinstance(screen.features, tuple) else ()
    return [
        (F.coalesce(F.abs(values[place]) >= np.inf, F.lit(True)), f"Column {name!r} holds {NOT_FINITE}.")
        for place, name in enumerate(names)
    ]


def _highest() -> Column:
    """Null for an invalid row, as are `_leaves`."""
    return F.when(F.col(_RESULT) >= _GUARDS, F.col(_RESULT).cast("int") - _GUARDS)


def _leaves(tree: Planes) -> Column:
    forks, leaves = forks_of(tree.parents).tolist(), leaf_numbers(tree.parents).tolist()
    scores = F.unwrap_udt(F.col(_RESULT))["values"]

    def below(node: int) -> Column:
        if (split := forks[node]) < 0:
            return F.lit(leaves[node])
        return F.when(scores[_GUARDS + split] > 0, below(2 * split + 2)).otherwise(below(2 * split + 1))

    return F.when((scores[0] < 0) & (scores[1] < 0), below(0))


def _evaluator_of(model: Model, context: Any) -> _Evaluator | None:
    if (known := _evaluators.get(model)) and known.gateway is context._gateway:
        return known
    if rule := linear_rule(model):
        with suppress(Py4JError):  # a Spark that lacks the constructor, or hides it
            _evaluators[model] = _Evaluator(context._gateway, rule.tree, _java_model(rule, context))
            return _evaluators[model]
    return None


def _java_model(rule: LinearRule, context: Any) -> Any:
    from pyspark.ml.common import _py2java
    from pyspark.ml.linalg import DenseMatrix, DenseVector

    guard = np.full(rule.weights.shape[1], -_FLOOR / LARGEST_VALUE)
    weights = np.vstack([guard, -guard, rule.weights])
    matrix = _py2java(context, DenseMatrix(len(weights), len(guard), weights.ravel(), isTransposed=True))
    model = context._jvm.org.apache.spark.ml.classification.LogisticRegressionModel(
        "kmeans_spark",
        matrix.toSparseRowMajor() if weights.size <= _FEW_VALUES else matrix,
        _py2java(context, DenseVector([_FLOOR, _FLOOR, *rule.offsets])),
        len(weights),
        True,
    )
    scores, highest = (_RESULT, "") if rule.tree else ("", _RESULT)
    model.setRawPredictionCol(scores).setPredictionCol(highest)
    return model.setFeaturesCol(_VECTOR).setProbabilityCol("")
