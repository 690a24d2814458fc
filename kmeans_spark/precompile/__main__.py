from kmeans_spark.precompile.build import build

print(f"The kernels are in {build()}")
