"""Compiles the kernels ahead of use: in an install, or as `python -m kmeans_spark.precompile`."""
