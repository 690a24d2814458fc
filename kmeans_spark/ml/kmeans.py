"""K-means as a `pyspark.ml` estimator."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pyspark import keyword_only
from pyspark.ml import clustering
from pyspark.ml.linalg import Vector, VectorUDT
from pyspark.ml.param.shared import HasMaxBlockSizeInMB, HasSolver

from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.model import FitOptions, Model
from kmeans_spark.errors import InputError
from kmeans_spark.ml.estimator import ClusteringEstimator
from kmeans_spark.ml.folders import Folder
from kmeans_spark.ml.model import ClusteringModel
from kmeans_spark.ml.params import P, Setting, choice, integer, number, text
from kmeans_spark.ml.shared_params import ClusteringParams
from kmeans_spark.ml.summary import ClusteringSummary
from kmeans_spark.ml.to_mllib import to_mllib


def _number_rows(rows: Any) -> list[list[float]]:
    """Lists, which a saved Pipeline or CrossValidator can write as JSON."""
    rows = rows.toarray() if hasattr(rows, "toarray") else rows.values if hasattr(rows, "iloc") else rows
    try:
        return [np.array(r.toArray() if isinstance(r, Vector) else r, float, ndmin=1).tolist() for r in rows]
    except (TypeError, ValueError):
        raise InputError("initialCenters must be rows of numbers") from None


class _KMeansParams(ClusteringParams, HasSolver, HasMaxBlockSizeInMB):
    initMode = choice("how to find starting centres", "search", "k-means++", "k-means||", "random")
    initialCenters = Setting("k rows to start from; cluster i starts from row i", _number_rows)
    nInit = integer("the number of restarts, of which the lowest cost wins", 1, least=1)
    solver = choice("lloyd takes only textbook steps over all rows", "auto", "lloyd", "row", "block")
    initSteps = integer("accepted for MLlib programs; has no effect", 2, least=1)
    maxBlockSizeInMB = number("accepted for MLlib programs; has no effect", 0.0, least=0)
    intermediateStorageLevel = text("accepted for MLlib programs; has no effect", "MEMORY_AND_DISK")

    def getK(self) -> int:
        """Gets k: the number of clusters, which initialCenters sets too."""
        if self.isSet("initialCenters") and not self.isSet("k"):
            return len(self.getOrDefault("initialCenters"))
        return self.getOrDefault("k")

    def getInitMode(self) -> str:
        return self.getOrDefault("initMode")

    def setInitMode(self: P, value: str) -> P:
        return self._set(initMode=value)

    def getInitialCenters(self) -> list[list[float]]:
        return self.getOrDefault("initialCenters")

    def setInitialCenters(self: P, value: Any) -> P:
        return self._set(initialCenters=value)

    def getNInit(self) -> int:
        return self.getOrDefault("nInit")

    def setNInit(self: P, value: int) -> P:
        return self._set(nInit=value)

    def setSolver(self: P, value: str) -> P:
        return self._set(solver=value)

    def getInitSteps(self) -> int:
        return self.getOrDefault("initSteps")

    def setInitSteps(self: P, value: int) -> P:
        return self._set(initSteps=value)

    def setMaxBlockSizeInMB(self: P, value: float) -> P:
        return self._set(maxBlockSizeInMB=value)

    def getIntermediateStorageLevel(self) -> str:
        return self.getOrDefault("intermediateStorageLevel")

    def setIntermediateStorageLevel(self: P, value: str) -> P:
        return self._set(intermediateStorageLevel=value)

    def _checked(self) -> dict[str, Any]:
        return super()._checked() | {"k": self.getK()}


class KMeansSummary(ClusteringSummary):
    """The `summary` of a `KMeansModel`."""


class KMeansModel(_KMeansParams, ClusteringModel):
    """Centres found by `KMeans`. `load` also opens a model that MLlib saved."""

    _summary_class = KMeansSummary

    def toMLlib(self) -> clustering.KMeansModel:
        """MLlib's own model with these centres, to save for Scala, Java or R, or as PMML.

        It reads one column of vectors, `featuresCol`: assemble any `featuresCols` in their order. It needs
        classic Spark, and Euclidean or cosine distance.
        """
        return to_mllib(self)

    @classmethod
    def _from_mllib(cls, params: dict[str, Any], folder: Folder) -> KMeansModel:
        records = sorted(folder.read_data(), key=lambda record: record["clusterIdx"])
        centers = np.array([_vector(record["clusterCenter"]).toArray() for record in records])
        metric = METRICS[params.get("distanceMeasure", "euclidean")]
        return cls(Model(metric.prepare(centers), metric))


def _vector(stored: Any) -> Vector:
    """Spark reads a Vector; Arrow reads the fields that it is stored as."""
    return stored if isinstance(stored, Vector) else VectorUDT().deserialize(tuple(stored.values()))


class KMeans(_KMeansParams, ClusteringEstimator):
    """K-means with MLlib's interface.

    `fit` takes a Spark DataFrame or RDD, or an array, sparse matrix or pandas frame in this process.

    Parameters
    ----------
    k : int
        The number of clusters. With fewer distinct rows there are fewer, and a warning.
    featuresCol : str
        The column of vectors or arrays.
    featuresCols : list of str, optional
        Plain number columns, instead of `featuresCol`.
    predictionCol : str
        The column of cluster numbers.
    weightCol : str, optional
        The column of row weights. A row of weight 2 counts as two rows.
    distanceCol : str, optional
        A column that `transform` adds for the distance to the row's centre.
    distanceMeasure : {"euclidean", "cosine", "manhattan"}
        Cosine gives spherical k-means, and Manhattan k-medians.
    seed : int
        The random seed.
    maxIter : int
        The most steps to take.
    tol : float
        Stop when a step lowers the cost by less than this share of it.
    handleInvalid : {"error", "keep"}
        "keep" fits without rows that hold a null, NaN or infinity, and predicts null for them.
    initMode : {"search", "k-means++", "k-means||", "random"}
        How to find starting centres. "search" seeds, then moves centres to where they are needed.
    initialCenters : array of shape (k, features), optional
        Your own start. It sets `k`, and row i becomes cluster i.
    nInit : int
        How many starts to try. The lowest cost wins.
    solver : {"auto", "lloyd", "row", "block"}
        "lloyd" takes only textbook steps, each over all rows. The others step with momentum.
    initSteps, maxBlockSizeInMB, intermediateStorageLevel
        Accepted for MLlib programs, with no effect.

    References
    ----------
    Lloyd (1982), Least squares quantization in PCM. Fritzke (2020), Breathing k-means.

    Examples
    --------
    >>> model = KMeans(k=2).fit([[0.0], [1.0], [10.0], [11.0]])
    >>> model.summary.trainingCost
    1.0
    """

    _model_class = KMeansModel
    _algorithm = "kmeans"

    @keyword_only
    def __init__(
        self,
        *,
        k: int = 2,
        featuresCol: str = "features",
        featuresCols: Sequence[str] | None = None,
        predictionCol: str = "prediction",
        weightCol: str | None = None,
        distanceCol: str | None = None,
        distanceMeasure: str = "euclidean",
        seed: int = 0,
        maxIter: int = 300,
        tol: float = 1e-4,
        handleInvalid: str = "error",
        initMode: str = "search",
        initialCenters: Any = None,
        nInit: int = 1,
        solver: str = "auto",
        initSteps: int = 2,
        maxBlockSizeInMB: float = 0.0,
        intermediateStorageLevel: str = "MEMORY_AND_DISK",
    ) -> None:
        super().__init__(**self._given())

    def _options(self, values: dict[str, Any], ks: Sequence[int]) -> FitOptions:
        given = values["initialCenters"]
        return replace(
            super()._options(values, ks),
            init=values["initMode"],
            initial_centers=None if given is None else _start(given, ks),
            restarts=values["nInit"],
            lloyd=values["solver"] == "lloyd",
        )


def _start(rows: list[list[float]], ks: Sequence[int]) -> np.ndarray:
    widths = sorted({len(row) for row in rows})
    if len(widths) != 1:
        raise InputError(f"initialCenters must be rows of one length, not of lengths {widths}")
    if list(ks) != [len(rows)]:
        raise InputError(f"initialCenters has {len(rows)} rows, but k is {', '.join(map(str, ks))}")
    return np.array(rows)
