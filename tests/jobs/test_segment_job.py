import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from segment_runs import Published, customers, keep_rows_in_spark, run, saved, status
from sklearn.metrics import adjusted_rand_score, silhouette_score

CONF = Path(__file__).parents[2] / "conf"
pytestmark = pytest.mark.usefixtures("spark")


@pytest.fixture(scope="module")
def first(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    source = saved(customers(), folder / "customers.csv")
    return run("segment", source, folder / "segments", "--config", CONF / "segment.toml")


def test_finds_and_names_the_groups(first):
    assert first.labels.tolist() == [0, 0, 0, 1, 1, 2] * 100
    assert first.labels.index[3] == "00003"
    assert first.summary["features"] == ["age", "income", "plan"]
    young, old, rich = first.clusters["name"].str.lower()
    assert "low age" in young and "high age" in old and "high income" in rich


def test_profiles_are_in_the_units_of_the_input(first):
    groups = customers().groupby(first.labels.to_numpy())
    assert first.clusters["income"].tolist() == pytest.approx(groups["income"].mean().tolist())
    northern = groups["region"].agg(lambda cells: (cells == "north").mean())
    assert first.clusters["region=north"].tolist() == pytest.approx(northern.tolist())
    assert first.summary["overall"]["age"] == pytest.approx(customers()["age"].mean())


def test_score_prepares_rows_as_training_did(first, tmp_path):
    rows = customers().iloc[2::6].drop(columns="region").rename(columns=str.upper)
    rows.iloc[0, rows.columns.get_loc("PLAN")] = "unheard of"
    scored = run(
        "score",
        saved(rows, tmp_path / "new.csv"),
        tmp_path / "out",
        "--config",
        CONF / "score.toml",
        "--model",
        first.folder.parent,
    )
    expected = first.assignments.iloc[2::6]
    assert scored.assignments["distance"][1:].tolist() == pytest.approx(expected["distance"][1:].tolist())
    assert scored.summary["sizes"] == [100, 0, 0]
    assert scored.summary["names"] == first.summary["names"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.drop(columns="income"), "no column 'income'"),
        (lambda rows: rows.assign(income="private"), "'income' held numbers"),
    ],
)
def test_score_names_a_column_that_it_cannot_use(first, tmp_path, capsys, spoil, message):
    source = saved(spoil(customers()), tmp_path / "new.csv")
    assert status("score", source, tmp_path / "out", "--model", first.folder) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("in_spark", [False, True])
def test_measures_and_counts_agree_with_scikit_learn(tmp_path, monkeypatch, in_spark):
    if in_spark:
        keep_rows_in_spark(monkeypatch)
    rows = customers()
    rows.loc[7, "income"] = rows.loc[8, "customer_id"] = None
    source = saved(rows, tmp_path / "customers.csv")
    with source.open("a") as file:
        file.write("99999,30,1000,basic,north,one too many\n")
    options = ["--id", "CUSTOMER_ID", "--features", "age,income", "--scale", "standard", "--label", "plan"]
    result = run("segment", source, tmp_path / "out", *options, "--k", 3)

    numbers = rows.drop(index=8)[["age", "income"]]
    numbers = numbers.fillna(numbers.median())
    scores = (numbers - numbers.mean()) / numbers.std(ddof=0)
    labels = result.labels.to_numpy()
    squares = ((scores - scores.groupby(labels).transform("mean")) ** 2).sum(axis=1)
    assert result.summary["wssse"] == pytest.approx(squares.sum())
    assert result.summary["silhouette"] == pytest.approx(silhouette_score(scores, labels))
    distances = result.assignments.sort_values("customer_id")["distance"]
    assert distances.tolist() == pytest.approx(np.sqrt(squares).tolist(), abs=1e-6)
    assert [result.summary[f"rows_{part}"] for part in ("read", "rejected", "clustered")] == [601, 2, 599]
    assert sorted(reason[:11] for reason in result.rejected["reason"]) == ["no value in", "the row has"]
    assert 0.3 < result.summary["nmi"] < 1


@pytest.mark.parametrize("in_spark", [False, pytest.param(True, marks=pytest.mark.long)])
def test_row_order_and_partitioning_do_not_matter(tmp_path, monkeypatch, in_spark):
    """With no id and no structure, and with one row many times over."""
    if in_spark:
        keep_rows_in_spark(monkeypatch)
    rows = pd.DataFrame(np.random.default_rng(1).random((12_000, 3)).round(3), columns=["a", "b", "cluster"])
    rows[:2000] = 0.5
    (tmp_path / "parts").mkdir()
    shuffled = rows.sample(frac=1, random_state=1)
    for part in range(3):
        shuffled[part::3].to_parquet(tmp_path / "parts" / f"{part}.parquet", index=False)
    results = [
        run("segment", source, tmp_path / f"from-{source.stem}", "--k", 7).assignments
        for source in (saved(rows, tmp_path / "whole.csv"), tmp_path / "parts")
    ]
    assert list(results[0]) == ["a", "b", "input_cluster", "cluster", "distance", "cluster_name", "novelty"]
    pd.testing.assert_frame_equal(*(each.sort_values(list(each), ignore_index=True) for each in results))


@pytest.mark.long
def test_a_large_input_gives_exact_counts_and_follows_its_last_run(tmp_path, monkeypatch):
    keep_rows_in_spark(monkeypatch)
    customers(120_000).to_parquet(source := tmp_path / "customers.parquet")
    options = ["--id", "customer_id", "--exclude", "region"]
    for _ in range(2):
        result = run("segment", source, tmp_path / "out", *options)
        assert result.summary["sizes"] == result.labels.value_counts().tolist() == [60_000, 40_000, 20_000]
        assert result.summary["wssse"] == pytest.approx((result.assignments["distance"] ** 2).sum())
    assert result.summary["moved_share"] == 0


def test_says_why_each_column_is_left_out(tmp_path):
    rows = customers(120).assign(
        joined="2020-01-31", fee=3, note=[f"note {n}" for n in range(120)], empty=None, 编号=range(120)
    )
    rows["branch"] = [f"{n:04}" for n in range(120)]
    rows["signup_date"] = 45_000 + np.arange(120) * 5
    rows["balance"] = np.arange(120) * 7
    rows.to_csv(tmp_path / "customers.csv")
    result = run("segment", tmp_path / "customers.csv", tmp_path / "out", "--k", 3, "--exclude", "REGION")
    assert result.summary["features"] == ["age", "income", "plan", "balance"]
    causes = {"Unnamed: 0": "index", "customer_id": "id", "编号": "id", "joined": "dates", "fee": "constant"}
    for name, cause in (
        causes | {"note": "text", "empty": "empty", "signup_date": "dates", "region": "--exclude"}
    ).items():
        assert cause in result.summary["columns"][name]["treatment"]
    assert result.assignments["branch"][3] == "0003"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--features age,incme", "'incme'; did you mean 'income'?"),
        ("--id plan", "--rfm"),
        ("--k 700", "than the 600 usable rows"),
        ("--exclude age,income,plan,region", "no column is left"),
        ("--max-moved 0.1", "needs --id"),
        ("--date age", "--date needs --rfm"),
    ],
)
def test_bad_options_are_named_and_publish_nothing(tmp_path, capsys, options, message):
    assert status("segment", saved(customers(), tmp_path / "c.csv"), tmp_path / "out", *options.split()) == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize("algorithm", ["bisecting", "medians", "medoids", "ward"])
@pytest.mark.long
def test_each_algorithm_keeps_its_numbers_and_scores(tmp_path, algorithm):
    options = ["--id", "customer_id", "--exclude", "region", "--algorithm", algorithm]
    before = run("segment", saved(customers(), tmp_path / "may.csv"), tmp_path / "out", *options)
    assert adjusted_rand_score(before.labels, [0, 0, 0, 1, 1, 2] * 100) == 1
    june = customers(seed=1)
    source = saved(june[(june["age"] > 35) | (june.index < 60)], tmp_path / "june.csv")
    after = run("segment", source, tmp_path / "out", *options)
    assert after.summary["moved_share"] == 0
    assert run("score", source, tmp_path / "scored", "--model", tmp_path / "out").labels.equals(after.labels)


def test_a_small_table_needs_no_java(tmp_path):
    source, bare = saved(customers(), tmp_path / "c.csv"), {"PATH": "", "JAVA_HOME": str(tmp_path)}
    bare |= {name: os.environ[name] for name in ("PYTHONPATH",) if name in os.environ}
    for job in (
        ["segment", "--id", "customer_id"],
        ["segment", "--id", "customer_id"],
        ["score", "--model", "segment"],
    ):
        command = [
            sys.executable,
            "-c",
            "from kmeans_spark.cli import run; run()",
            *job,
            source,
            "--output",
            job[0],
        ]
        ran = subprocess.run(command, cwd=tmp_path, env=bare, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
    here = Published(next(tmp_path.glob("score/2*")))
    assert here.labels.equals(
        run("segment", source, tmp_path / "out", "--id", "customer_id", "--master", "local[2]").labels
    )


def test_the_output_may_not_lie_in_the_input(tmp_path, capsys):
    saved(customers(), tmp_path / "c.csv")
    assert status("segment", tmp_path, tmp_path / "out") == 2
    assert "lies in the input" in capsys.readouterr().err
    assert status("segment", tmp_path / "*.csv", tmp_path / "out", "--k", 2) == 0


def test_blank_ids_and_rare_levels(tmp_path):
    rows = customers(150_000).assign(tier="plain")
    rows.loc[:1, "customer_id"], rows.loc[149_998:, "tier"] = "\\N", "vip"
    result = run(
        "segment", saved(rows, tmp_path / "c.csv"), tmp_path / "out", "--id", "customer_id", "--k", 3
    )
    assert result.summary["rejected"] == {"no value in customer_id": 2}
    assert result.summary["overall"]["tier=vip"] == pytest.approx(2 / 149_998)


def test_a_model_remembers_the_decimal_mark(tmp_path):
    rows = pd.DataFrame({"id": range(40), "income": ["20.000", "21.000", "90.000", "91.000"] * 10})
    run(
        "segment", saved(rows, tmp_path / "a.csv"), tmp_path / "out", "--id", "id", "--decimal", ",", "--k", 2
    )
    scored = run(
        "score", saved(rows[2:3], tmp_path / "b.csv"), tmp_path / "scored", "--model", tmp_path / "out"
    )
    assert scored.summary["overall"]["income"] == 90_000


def test_copies_of_a_column_and_row_counters_do_not_hide_groups(tmp_path):
    random = np.random.default_rng(0)
    truth, rate = random.integers(0, 5, 3000), random.normal(size=3000)
    rows = pd.DataFrame(4 * np.eye(5)[truth, :4] + random.normal(0, 0.5, (3000, 4)), columns=list("abcd"))
    rows = rows.assign(**{f"rate{n}": rate + random.normal(0, 0.1, 3000) for n in range(8)})
    rows = rows.assign(truth=truth, line=random.permutation(3000), ref=np.arange(3000) * 3 // 2 + 50_000)
    summary = run("segment", saved(rows, tmp_path / "a.csv"), tmp_path / "out", "--label", "truth").summary
    assert summary["ari"] > 0.9
    assert not {"line", "ref"} & set(summary["features"])


def test_a_code_for_missing_values_is_as_a_blank(tmp_path):
    rows = customers()
    results = [
        run(
            "segment",
            saved(rows.assign(age=rows["age"].mask(rows.index % 25 == 0, code)), tmp_path / "a.csv"),
            tmp_path / str(code),
        )
        for code in (None, -999)
    ]
    assert results[0].assignments["distance"].equals(results[1].assignments["distance"])
    assert results[0].clusters["age"].equals(results[1].clusters["age"])


@pytest.mark.parametrize("in_spark", [False, True])
def test_rules_and_filters_hold_on_all_rows(spark, tmp_path, monkeypatch, in_spark):
    if in_spark:
        keep_rows_in_spark(monkeypatch)
    rows = customers()
    options = [
        "--id",
        "customer_id",
        "--k",
        5,
        "--where",
        "age < 66",
        "--weights",
        "age=3",
        "--value",
        "income",
    ]
    result = run("segment", saved(rows, tmp_path / "a.csv"), tmp_path / "out", *options)
    assert (result.summary["rows_filtered"], len(result.rejected)) == ((rows["age"] >= 66).sum(), 0)
    labelled = rows.merge(result.assignments)
    frame = spark.createDataFrame(labelled[[*rows, "cluster"]])
    for segment in result.clusters.itertuples():
        picked = frame.where(segment.rule).toPandas()["cluster"] == segment.cluster
        assert (segment.rule_precision, segment.rule_recall) == pytest.approx(
            (picked.mean(), picked.sum() / segment.size)
        )
    shares = labelled.groupby("cluster")["income"].sum() / labelled["income"].sum()
    assert result.clusters["value_share"].tolist() == pytest.approx(shares.tolist())


def test_one_k_gives_the_segments_of_a_sweep(tmp_path):
    source = saved(
        pd.DataFrame(np.random.default_rng(0).gamma(3, size=(1500, 4)), columns=list("abcd")),
        tmp_path / "a.csv",
    )
    swept = run("segment", source, tmp_path / "swept")
    assert run("segment", source, tmp_path / "fixed", "--k", swept.summary["k"]).assignments.equals(
        swept.assignments
    )


def test_the_demo_s_five_kinds_are_not_cut_along_their_longest_axis(tmp_path):
    script = Path(__file__).parents[2] / "scripts/demo_customers.py"
    (tmp_path / "a.csv").write_bytes(subprocess.check_output([sys.executable, script]))
    shares = run("segment", tmp_path / "a.csv", tmp_path / "out").clusters["share"]
    assert shares.tolist() == pytest.approx([0.3, 0.25, 0.2, 0.15, 0.1], abs=0.02)
