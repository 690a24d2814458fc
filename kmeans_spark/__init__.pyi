# Editors and type checkers read this, as they cannot follow the lazy names of __init__.py.

from kmeans_spark.errors import InputError as InputError
from kmeans_spark.ml.bisecting import BisectingKMeans as BisectingKMeans
from kmeans_spark.ml.bisecting import BisectingKMeansModel as BisectingKMeansModel
from kmeans_spark.ml.bisecting import BisectingKMeansSummary as BisectingKMeansSummary
from kmeans_spark.ml.evaluation import evaluate as evaluate
from kmeans_spark.ml.evaluator import ClusteringEvaluator as ClusteringEvaluator
from kmeans_spark.ml.kmeans import KMeans as KMeans
from kmeans_spark.ml.kmeans import KMeansModel as KMeansModel
from kmeans_spark.ml.kmeans import KMeansSummary as KMeansSummary
from kmeans_spark.ml.medoids import KMedoids as KMedoids
from kmeans_spark.ml.medoids import KMedoidsModel as KMedoidsModel
from kmeans_spark.ml.rfm import rfm as rfm
from kmeans_spark.ml.segmenter import Segmenter as Segmenter
from kmeans_spark.ml.segmenter_model import SegmenterModel as SegmenterModel
from kmeans_spark.ml.selection import select_k as select_k
from kmeans_spark.ml.text_vectorizer import TextVectorizer as TextVectorizer
from kmeans_spark.ml.text_vectorizer import TextVectorizerModel as TextVectorizerModel
from kmeans_spark.ml.topic_finder import TopicFinder as TopicFinder
from kmeans_spark.ml.topic_finder import TopicFinderModel as TopicFinderModel
from kmeans_spark.ml.ward import WardClustering as WardClustering
from kmeans_spark.ml.ward import WardClusteringModel as WardClusteringModel

__version__: str
