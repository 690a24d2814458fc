"""The shape of the package's imports. Those under TYPE_CHECKING or inside functions count too."""

from graphlib import TopologicalSorter

import grimp
import pytest


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph("kmeans_spark", cache_dir=None)


def test_no_modules_import_each_other_in_a_circle(graph):
    imports = {module: graph.find_modules_directly_imported_by(module) - {module} for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # a CycleError names the circle
    assert order.index("kmeans_spark.core.metrics") < order.index("kmeans_spark.core.algorithms")


def test_a_metric_knows_no_solver(graph):
    solvers = ("descent", "passes", "kmeans", "medians", "medoids", "trees")
    used = graph.find_upstream_modules("kmeans_spark.core.metrics")
    assert not [
        module for module in used if module.startswith(tuple(f"kmeans_spark.core.{s}" for s in solvers))
    ]
