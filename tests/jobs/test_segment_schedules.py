import shutil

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
