"""K-means and its family for Spark.

Names load on first use, so workers and the command line do not pay for importing `pyspark.ml`.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_MODULES = {
    "BisectingKMeans": "ml.bisecting",
    "BisectingKMeansModel": "ml.bisecting",
    "BisectingKMeansSummary": "ml.bisecting",
    "ClusteringEvaluator": "ml.evaluator",
    "InputError": "errors",
    "KMeans": "ml.kmeans",
    "KMeansModel": "ml.kmeans",
    "KMeansSummary": "ml.kmeans",
    "KMedoids": "ml.medoids",
    "KMedoidsModel": "ml.medoids",
    "Segmenter": "ml.segmenter",
    "SegmenterModel": "ml.segmenter_model",
    "TextVectorizer": "ml.text_vectorizer",
    "TextVectorizerModel": "ml.text_vectorizer",
    "TopicFinder": "ml.topic_finder",
    "TopicFinderModel": "ml.topic_finder",
    "WardClustering": "ml.ward",
    "WardClusteringModel": "ml.ward",
    "evaluate": "ml.evaluation",
    "rfm": "ml.rfm",
    "select_k": "ml.selection",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
