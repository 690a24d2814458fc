"""Adds each row's cluster to a DataFrame without sending the rows to Python.

Spark SQL has no matrix product, and one spelled out is too long for the JVM to compile. Spark's multinomial
model is no more than such a product, so it evaluates a `LinearRule`. It cannot be made under Spark Connect.
"""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from py4j.protocol import Py4JError
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kmeans_spark.core.model import Model
from kmeans_spark.core.screening import HINT, LARGEST_VALUE, NOT_FINITE, TOO_LARGE, Screen
from kmeans_spark.core.trees.model import leaf_numbers
from kmeans_spark.core.trees.routes import Planes, forks_of
from kmeans_spark.spark.kinds import spark_context
from kmeans_spark.spark.linear_rule import LinearRule, linear_rule
from kmeans_spark.spark.schema import FeatureProjection, sql_name
from kmeans_spark.spark.sql import literal

_PARTS, _VECTOR, _RESULT = "__kmeans_parts", "__kmeans_vector", "__kmeans_result"
# Two scores come before the rule's. They are the lowest there are, unless a row holds a value that is NaN,
# infinite or too large. That spares a check of each value.
_GUARDS, _FLOOR = 2, -1e308
_evaluators: WeakKeyDictionary[Model, tuple[Any, tuple[LinearRule, Any] | None]] = WeakKeyDictionary()


def assign_in_jvm(
    frame: DataFrame, model: Model, sent: FeatureProjection, name: str, metadata: dict[str, Any]
) -> DataFrame | None:
    """None where the rows must go to Python."""
    from pyspark.ml.functions import array_to_vector

    context, screen = spark_context(frame), sent.layout.screen
    if not (found := context and _evaluator_of(model, context)):
        return None
    rule, evaluator = found
    if sent.layout.vectors:
        frame, vector = frame.withColumn(_PARTS, F.unwrap_udt(sent.features)), sent.features
        values, width = f"{_PARTS}.values", f"if({_PARTS}.type = 0, {_PARTS}.size, size({_PARTS}.values))"
        usable = [f"{width} = {model.width}"]
    else:
        values, width = f"cast({sent.sql} as array<double>)", f"size({sent.sql})"
        vector = array_to_vector(F.expr(values))  # which would take a null for a zero
        usable = [f"{width} = {model.width}", f"array_contains({values}, double('NaN')) is false"]
    usable += [f"not ({_is_zero(values)})"] if model.metric.spherical else []
    invalid = array_to_vector(F.expr(f"array_repeat(double('NaN'), {model.width})"))
    frame = frame.withColumn(_VECTOR, F.when(F.expr(" and ".join(usable)), vector).otherwise(invalid))
    frame = type(frame)(evaluator.transform(frame._jdf), frame.sparkSession)
    if rule.tree:
        frame, valid = frame.withColumn(_RESULT, F.unwrap_udt(F.col(_RESULT))), _tree_case(rule.tree)
    else:
        valid = f"when {_RESULT} >= {_GUARDS} then int({_RESULT}) - {_GUARDS}"
    errors = _errors(frame, screen, values, width, model.width)
    raising = " ".join(f"when {condition} then raise_error({message})" for condition, message in errors)
    labels = F.expr(f"case {valid} {raising} end").alias(name, metadata=metadata)
    return frame.withColumn(name, labels).drop(_PARTS, _VECTOR, _RESULT)


def _is_zero(values: str) -> str:
    ends = f"get({values}, 0)", f"array_max({values})", f"array_min({values})"  # the first spares the rest
    return " and ".join(f"nvl({end}, 0) = 0" for end in ends)


def _errors(
    frame: DataFrame, screen: Screen, values: str, width: str, expected: int
) -> list[tuple[str, str]]:
    """Conditions and messages in SQL. The first that an invalid row meets says what is wrong with it."""
    message = f" || {width} || ".join(map(literal, screen.wrong_width("\0", expected).split("\0")))
    errors = [(f"{width} > 0 and {width} != {expected}", message)]
    if screen.skip_invalid:
        return errors
    largest = f"greatest(array_max({values}), -array_min({values}))"
    faults = [(f"{largest} between {LARGEST_VALUE} and {-_FLOOR}", f"{screen.subject} holds {TOO_LARGE}.")]
    if isinstance(screen.features, tuple):
        for name in screen.features:
            is_finite = f"abs(double({sql_name(frame, name)})) < double('inf')"
            faults.append((f"({is_finite}) is not true", f"Column {name!r} holds {NOT_FINITE}."))
    if screen.metric.spherical:
        faults.append((f"{width} > 0 and {_is_zero(values)}", screen.zero_vector))
    faults.append(("true", f"{screen.subject} holds {NOT_FINITE}."))
    return errors + [(condition, literal(f"{fault} {HINT}")) for condition, fault in faults]


def _tree_case(tree: Planes) -> str:
    """The leaf of a valid row."""
    forks, leaves, scores = (
        forks_of(tree.parents),
        leaf_numbers(tree.parents),
        f"{_RESULT}.values",
    )

    def below(node: int) -> str:
        if (split := forks[node]) < 0:
            return str(leaves[node])
        return f"if({scores}[{_GUARDS + split}] > 0, {below(2 * split + 2)}, {below(2 * split + 1)})"

    return f"when {scores}[0] < 0 and {scores}[1] < 0 then {below(0)}"


def _evaluator_of(model: Model, context: Any) -> tuple[LinearRule, Any] | None:
    """Kept while the model and the JVM last, as sending the rule takes longer than a small job."""
    if model not in _evaluators or _evaluators[model][0] is not context._gateway:
        rule = linear_rule(model)
        try:
            _evaluators[model] = context._gateway, rule and (rule, _evaluator(rule, context))
        except Py4JError:  # this Spark lacks the constructor, or hides it
            return None
    return _evaluators[model][1]


def _evaluator(rule: LinearRule, context: Any) -> Any:
    from pyspark.ml.common import _py2java
    from pyspark.ml.linalg import DenseMatrix, DenseVector

    guard = np.full(rule.weights.shape[1], -_FLOOR / LARGEST_VALUE)
    weights = np.vstack([guard, -guard, rule.weights])
    evaluator = context._jvm.org.apache.spark.ml.classification.LogisticRegressionModel(
        "kmeans_spark",
        _py2java(context, DenseMatrix(len(weights), len(guard), weights.ravel(), isTransposed=True)),
        _py2java(context, DenseVector([_FLOOR, _FLOOR, *rule.offsets])),
        len(weights),
        True,
    )
    scores, highest = (_RESULT, "") if rule.tree else ("", _RESULT)
    evaluator.setRawPredictionCol(scores).setPredictionCol(highest)
    return evaluator.setFeaturesCol(_VECTOR).setProbabilityCol("")
