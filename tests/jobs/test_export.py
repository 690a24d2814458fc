"""What leaves a run as SQL: the SELECT of `export`, and the rules of clusters.csv."""

import duckdb
import numpy as np
import pandas as pd
import pytest

from kmeans_spark import cli


def customers(rows=600):
    """Each column alone marks one group, so that every column is in a rule."""
    random = np.random.default_rng(0)
    group = random.integers(0, 7, rows)
    high = [(group == i) * 10 + random.random(rows) for i in range(5)]

    def with_blanks(cells, blank):
        return [blank if random.random() < 0.04 else cell for cell in cells]

    return pd.DataFrame(
        {
            "id": range(rows),
            "net (kr)": [f"({-x:,.2f})" if x < 0 else f"{x:,.2f} kr." for x in 3000 - 700 * high[0]],
            "资产": [f"{x / 1e4:.2f}万" if x > 1e4 else f"{x:.0f}" for x in 9000 * high[1]],
            "order": with_blanks([f"{x:.2f}" for x in high[2]], "NaN"),
            "age": with_blanks([f"{20 + 4 * x:.1f}" for x in high[3]], "-999"),
            "visits": with_blanks([f"{x:.2f}" for x in high[4]], " "),
            "plan": with_blanks(np.where(group == 5, " Gold", "it's basic "), " "),
        }
    )


def segment(source, output, *options):
    arguments = ["segment", str(source), "--output", str(output), "--id", "id", "--run-id", "a", *options]
    assert cli.main(arguments) == 0
    return pd.read_parquet(output / "a/assignments"), pd.read_csv(output / "a/clusters.csv")


def check_rules(frame, assignments, clusters):
    members = assignments.set_index(assignments["id"].astype(int))["cluster"]
    for row in clusters.itertuples():
        picked = members[[int(each.id) for each in frame.where(row.rule).select("id").collect()]]
        hits = (picked == row.cluster).sum()
        assert (hits / len(picked), hits / row.size) == pytest.approx((row.rule_precision, row.rule_recall))


def test_rules_pick_in_spark_the_rows_that_were_counted(spark, tmp_path):
    customers().to_csv(tmp_path / "in.csv", index=False)
    assignments, clusters = segment(tmp_path / "in.csv", tmp_path / "out", "--k", "7", "--weights", "plan=3")
    assert all(name in " ".join(clusters["rule"]) for name in customers().columns[1:])
    check_rules(
        spark.read.csv(str(tmp_path / "in.csv"), header=True, inferSchema=True), assignments, clusters
    )


def test_rules_read_a_spelling_that_only_the_last_rows_have(spark, tmp_path):
    spend = [*(str(i % 2 * 5000 + i) for i in range(900)), "(5300)", "0.6万", "５４００"]
    table = pd.DataFrame({"id": range(903), "spend": spend, "plan": ["a", "a", "b"] * 301})
    table.to_csv(tmp_path / "in.csv", index=False)
    assignments, clusters = segment(tmp_path / "in.csv", tmp_path / "out", "--k", "4")
    assert all("(plan" not in rule and "plan " in rule for rule in clusters["rule"])
    check_rules(spark.read.csv(str(tmp_path / "in.csv"), header=True), assignments, clusters)


def test_rules_read_booleans_nan_and_text_in_parquet(spark, tmp_path):
    frame = spark.range(300).selectExpr(
        "id",
        "id % 4 = 0 AS vip",
        "IF(id % 25 = 0, double('NaN'), IF(id % 4 = 1, 50, 0) + rand(1)) AS spend",
        "string(IF(id % 4 = 2, 50, 0) + rand(2)) AS visits",
    )
    frame.write.parquet(str(tmp_path / "in"))
    assignments, clusters = segment(tmp_path / "in", tmp_path / "out", "--k", "4", "--weights", "vip=3")
    assert all(name in " ".join(clusters["rule"]) for name in frame.columns[1:])
    check_rules(spark.read.parquet(str(tmp_path / "in")), assignments, clusters)


def test_export_gives_a_steered_runs_assignments(tmp_path, capfd):
    table = customers().assign(joined=[f"{1 + i % 28}/{1 + i % 12}/2023" for i in range(600)])
    table.to_csv(tmp_path / "in.csv", index=False)
    options = ["--k", "6", "--derive", "tenure=datediff('2024-01-01', joined)"]
    segment(tmp_path / "in.csv", tmp_path / "out", *options)
    steering = ["--merge", "1+2", "--names", "0=It's 007"]
    assert (
        cli.main(
            [
                "segment",
                str(tmp_path / "in.csv"),
                "--output",
                str(tmp_path / "out"),
                "--id",
                "id",
                "--run-id",
                "b",
                *options,
                *steering,
            ]
        )
        == 0
    )
    capfd.readouterr()

    assert cli.main(["export", str(tmp_path / "out"), "--table", "shop", "--dialect", "duckdb"]) == 0
    found = duckdb.connect().register("shop", table).execute(capfd.readouterr().out).df()
    expected = pd.read_parquet(tmp_path / "out/b/assignments")[list(found)].astype({"id": int})
    assert list(found) == ["id", "cluster", "cluster_name"]
    assert set(found["cluster"]) == {0, 1, 3, 4, 5}
    assert sorted(found.to_numpy().tolist()) == sorted(expected.to_numpy().tolist())


def test_export_names_what_is_missing(tmp_path, capfd):
    assert cli.main(["export", str(tmp_path)]) == cli.main(["export", str(tmp_path), "--table", "t"]) == 2
    first, second = capfd.readouterr().err.splitlines()
    assert "--table" in first
    assert "no saved model" in second
