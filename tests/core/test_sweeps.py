"""A fit follows from the rows, k and the seed, and from nothing else."""

from functools import partial

import numpy as np
import pytest
from scattered import Scattered, mixture

from kmeans_spark.core.algorithms import ALGORITHMS
from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import InMemory
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.model import FitOptions
from kmeans_spark.core.trees.bisecting import fit_bisecting

FITS = {name: each.fit for name, each in ALGORITHMS.items()} | {
    "refined": partial(fit_bisecting, refine=True)
}


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize("where", ["few rows", "in memory", "distributed"])
def test_a_fit_for_one_k_is_that_of_any_sweep(name, where, monkeypatch):
    # So that these rows are sampled, and by a size that depends on k.
    monkeypatch.setattr("kmeans_spark.core.dataset.SAMPLE_ROWS", 1000)
    monkeypatch.setattr("kmeans_spark.core.kmeans.sampling._SEARCH_ROWS", 400)
    monkeypatch.setattr("kmeans_spark.core.medoids.fit._SAMPLE_ROWS", 1000)
    monkeypatch.setattr("kmeans_spark.core.medoids.search._ROUND_WORK", 3_000_000)
    monkeypatch.setattr("kmeans_spark.core.trees.ward.EXACT_ROWS", 300)
    rows = np.exp(mixture(300 if where == "few rows" else 9000, 3, 7, 1) / 2)
    measure = ALGORITHMS[name].metric or "euclidean" if name in ALGORITHMS else "euclidean"

    def fits(ks):
        data = (
            Scattered(rows, measure=measure)
            if where == "distributed"
            else InMemory(Block(rows), METRICS[measure])
        )
        return dict(zip(ks, FITS[name](data, ks, FitOptions(seed=3)), strict=True))

    narrow, wide = fits([2, 3, 4, 5]), fits([4, 5, 12, 23])
    for k, sweeps in [(5, [narrow, wide]), (12, [wide])]:
        alone = fits([k])[k]
        for sweep in sweeps:
            assert sweep[k].model.assign(rows)[0].tolist() == alone.model.assign(rows)[0].tolist()
            assert sweep[k].model.centers == pytest.approx(alone.model.centers, rel=1e-10)


def test_requests_past_the_memory_of_one_pass_wait_for_the_next(monkeypatch):
    rows, ks = mixture(30_000, 6, 5, 8), [2, 3, 4, 5]
    together = FITS["kmeans"](Scattered(rows), ks, FitOptions())
    monkeypatch.setattr("kmeans_spark.core.passes._RESULT_VALUES", 1)
    data = Scattered(rows)
    assert [fit.cost for fit in FITS["kmeans"](data, ks, FitOptions())] == [fit.cost for fit in together]
    assert data.passes >= len(ks)


@pytest.mark.parametrize("seed", range(3))
def test_bisecting_small_round_groups_does_not_depend_on_row_order(seed):
    random, angles = np.random.default_rng(seed), np.arange(7) * 2j * np.pi / 7
    places = np.concatenate([[0], 2.1 * np.exp(angles), 6.2 * np.exp(angles + 0.3j)])
    rows = np.repeat(np.column_stack([places.real, places.imag]), 40, axis=0) + random.normal(
        0, 0.3, (600, 2)
    )
    orders = (InMemory(Block(random.permutation(rows)), METRICS["euclidean"]) for _ in range(30))
    costs = [fit_bisecting(data, [15], FitOptions())[0].cost for data in orders]
    assert max(costs) == pytest.approx(min(costs))
