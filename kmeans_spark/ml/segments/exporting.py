"""A saved model as SQL."""

from __future__ import annotations

from kmeans_spark.errors import InputError
from kmeans_spark.features.table.preparation import TablePreparation
from kmeans_spark.features.table.sql import select_clusters
from kmeans_spark.ml.clustering.saved import SavedModel


def to_sql(saved: SavedModel, table: str, dialect: str = "spark") -> str:
    """One SELECT of the id, cluster and cluster_name. With no id, it has the columns that the model reads."""
    if saved.job == "news":
        raise InputError("only segments can be written as SQL, and this is a model of topics")
    return select_clusters(
        table,
        TablePreparation.from_json(saved.state.values),
        saved.model.fitted,
        saved.model.numbers.tolist(),
        saved.names_by_number,
        columns=[saved.id] if saved.id else (),
        dialect=dialect,
    )
