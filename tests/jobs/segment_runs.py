"""Runs a job in this process, and reads what it published with pandas."""

import json

import numpy as np
import pandas as pd

from kmeans_spark import cli


class Published:
    def __init__(self, folder):
        self.folder = folder
        self.summary = json.loads((folder / "summary.json").read_text())
        self.clusters = pd.read_csv(folder / "clusters.csv")

    @property
    def assignments(self):
        if (self.folder / "assignments.csv").exists():
            return pd.read_csv(self.folder / "assignments.csv", dtype={"customer_id": str})
        return pd.read_parquet(self.folder / "assignments")

    @property
    def rejected(self):
        return pd.read_parquet(self.folder / "rejected")

    @property
    def labels(self):
        return self.assignments.set_index("customer_id")["cluster"].sort_index()


def status(job, source, output, *options):
    return cli.main([job, str(source), "--output", str(output), *map(str, options)])


def run(job, source, output, *options):
    assert status(job, source, output, "--debug", *options) == 0
    return Published(output / (output / "LATEST").read_text().strip())


def keep_rows_in_spark(monkeypatch):
    """As for a large input, however small this one is."""
    monkeypatch.setattr("kmeans_spark.io.read.scanning.LOCAL_BYTES", 0)
    monkeypatch.setattr("kmeans_spark.spark.runtime.is_small", lambda count, width: False)


def customers(rows=600, seed=0):
    """Three groups, of half, a third and a sixth of the rows."""
    random = np.random.default_rng(seed)
    group = np.array([0, 0, 0, 1, 1, 2])[np.arange(rows) % 6]
    return pd.DataFrame(
        {
            "customer_id": [f"{n:05}" for n in range(rows)],
            "age": (np.array([25, 65, 45])[group] + random.normal(0, 2, rows)).round(),
            "income": (np.array([30e3, 32e3, 150e3])[group] * random.lognormal(0, 0.08, rows)).round(2),
            "plan": np.array(["basic", "basic", "premium"])[group],
            "region": random.choice(["north", "south"], rows),
        }
    )


def saved(table, path):
    table.to_csv(path, index=False)
    return path
