import shutil

import numpy as np
import pandas as pd
import pytest
from segment_runs import Published, customers, run, saved, status

OPTIONS = ["--id", "customer_id", "--exclude", "region"]


@pytest.fixture(scope="module")
def may(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("may")
    rows = customers().assign(fee=3, complaints=[0] * 599 + [1])
    return run("segment", saved(rows, folder / "may.csv"), folder / "out", *OPTIONS, "--run-id", "may")


@pytest.fixture
def output(may, tmp_path):
    return shutil.copytree(may.folder.parent, tmp_path / "out")


@pytest.fixture
def june(tmp_path):
    """The largest group is now the smallest, one constant varies and one flag is constant."""
    rows = customers(seed=1).assign(fee=[3, 4] * 300, complaints=0)
    rows = rows[(rows["age"] > 35) | (rows.index < 60)].copy()
    rows.loc[:2, "age"] = 65
    return saved(rows, tmp_path / "june.csv")


def test_numbers_keep_their_meaning_and_a_rerun_repeats(may, output, june):
    result = run("segment", june, output, *OPTIONS, "--run-id", "june")
    assert result.summary["sizes"] == [27, 203, 100]
    assert result.summary["started_from"] == "may"
    assert result.summary["moved_share"] == pytest.approx(3 / 330)
    assert {"from": 0, "to": 1, "rows": 3} in result.summary["moves"]
    assert result.summary["left"] == 270
    assert result.summary["drift"]["age"] > 0.25 > result.summary["drift"]["complaints"]

    again = run("segment", june, output, *OPTIONS, "--run-id", "june")
    assert again.folder.name.startswith("june.") and again.summary["started_from"] == "may"
    assert again.assignments.equals(result.assignments)


def test_a_run_that_looks_wrong_is_held_back(output, tmp_path):
    rows = customers().assign(fee=3, complaints=0)
    rows["customer_id"] = rows["customer_id"].to_numpy()[::-1]
    source = saved(rows, tmp_path / "mixed-up.csv")
    assert status("segment", source, output, *OPTIONS, "--run-id", "june", "--max-moved", 0.5) == 3
    assert (output / "LATEST").read_text().strip() == "may"
    assert Published(output / "june").summary["held_back"]


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(["--features", "age,income"], marks=pytest.mark.long),
        pytest.param(["--scale", "standard"], marks=pytest.mark.long),
    ],
)
def test_other_settings_start_the_numbering_anew(output, june, capsys, change):
    result = run("segment", june, output, *OPTIONS, *change, "--max-moved", 0.01)
    assert "Numbering starts anew" in capsys.readouterr().err
    assert result.summary["sizes"] == sorted(result.summary["sizes"], reverse=True)


def test_fresh_ignores_the_run_before(output, june):
    summary = run("segment", june, output, *OPTIONS, "--fresh", "--k", 3).summary
    assert summary["started_from"] is None and "fee" in summary["features"]


def months(tmp_path, *tables):
    return [saved(table, tmp_path / f"{number}.csv") for number, table in enumerate(tables)]


def test_boundaries_stay_while_they_fit_and_a_refit_tells_its_own_moves(tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"customer_id": range(2000), "a": random.normal(0, 1, 2000), "b": random.normal(0, 1, 2000)}
    )
    similar, shifted = rows.assign(a=rows["a"] + random.normal(0, 0.1, 2000)), rows.assign(a=rows["a"] + 1.5)
    sources, options = months(tmp_path, rows, similar, shifted), ["--id", "customer_id", "--k", 4]
    first = run("segment", sources[0], tmp_path / "out", *options)
    unmoved = [run("score", each, tmp_path / "scored", "--model", first.folder).labels for each in sources]
    second = run("segment", sources[1], tmp_path / "out", *options)
    assert second.labels.equals(unmoved[1]) and second.summary["refitted"] is False
    assert second.summary["moved_by_refit_share"] == 0 < second.summary["moved_share"]
    third = run("segment", sources[2], tmp_path / "out", *options)
    moved = third.labels != second.labels
    assert third.summary["refitted"] and third.summary["moved_share"] == pytest.approx(moved.mean())
    assert third.summary["moved_by_refit_share"] == pytest.approx(
        (moved & (unmoved[2] == second.labels)).mean()
    )
    assert third.assignments.set_index("customer_id")["previous_cluster"].sort_index().equals(second.labels)
    assert (
        run("segment", sources[0], tmp_path / "out", *options, "--refit", "never").summary["refitted"]
        is False
    )


def test_names_and_merges_last_and_no_number_is_used_again(may, output, tmp_path):
    source = may.folder.parents[1] / "may.csv"
    steered = run("segment", source, output, *OPTIONS, "--names", "2=Rich, very,0=Young", "--merge", "1+2")
    assert steered.summary["names"] == ["Young", "Rich, very"]
    assert (steered.summary["sizes"], steered.summary["ended"], steered.summary["moved_share"]) == (
        [300, 300],
        [2],
        0,
    )
    later = run("segment", source, output, *OPTIONS, "--refit", "always")
    assert later.labels.equals(steered.labels) and set(later.assignments["cluster_name"]) == {
        "Young",
        "Rich, very",
    }
    finer = run("segment", source, output, *OPTIONS, "--k", 4)
    assert finer.clusters[["cluster", "status"]].values.tolist() == [
        [0, "continued"],
        [1, "continued"],
        [3, "new"],
    ]
    assert finer.summary["moved_share"] == finer.summary["sizes"][2] / 600
    assert status("segment", source, output, *OPTIONS, "--names", "9=Nobody") == 2


@pytest.mark.parametrize(
    ("spoil", "options", "cause"),
    [
        (lambda rows: rows[:60], OPTIONS, "90% of the last run's customers are missing"),
        (lambda rows: rows.assign(income=None), OPTIONS, "income is blank in 100% of the rows"),
        (lambda rows: rows.assign(plan=None), OPTIONS, "plan is blank in 100% of the rows"),
        (lambda rows: rows.drop(columns="age"), OPTIONS, "no longer has the column age"),
        (lambda rows: rows[:60], OPTIONS[2:], "90% of the last run's customers are missing"),
    ],
)
def test_broken_input_is_held_back_and_nothing_is_deleted(tmp_path, capsys, spoil, options, cause):
    good, broken = months(tmp_path, customers(), spoil(customers()))
    first = run("segment", good, tmp_path / "out", *options, "--keep", 1, "--run-id", "good")
    assert status("segment", broken, tmp_path / "out", *options, "--keep", 1) == 3
    assert cause in capsys.readouterr().err
    again = run("segment", good, tmp_path / "out", *options, "--run-id", "again")
    assert again.summary["started_from"] == "good" and again.clusters["size"].equals(first.clusters["size"])


def test_a_rerun_is_still_guarded_after_keep_has_removed_its_start(tmp_path):
    rows, options = customers(), [*OPTIONS, "--keep", 1, "--max-moved", 0.1]
    good, shuffled = months(tmp_path, rows, rows.assign(customer_id=rows["customer_id"].to_numpy()[::-1]))
    for run_id in ("may", "june"):
        run("segment", good, tmp_path / "out", *options, "--run-id", run_id)
    assert status("segment", shuffled, tmp_path / "out", *options, "--run-id", "june") == 3


def test_score_leaves_latest_with_the_segments(may, output):
    assert status("score", may.folder.parents[1] / "may.csv", output, "--model", output) == 0
    assert (output / "LATEST").read_text().strip() == "may"
