from pathlib import Path

import pytest
from segment_runs import keep_rows_in_spark, run

pytestmark = pytest.mark.usefixtures("spark")

LONG = [
    "CC GENERAL.csv",
    "Mall_Customers.csv",
    "Telco-Customer-Churn.csv",
    "consumption_data.xls",
    "marketing_campaign.xlsx",
    "wholesale_customers.csv",
]


def assert_usable(result):
    assert result.clusters["share"].between(0.01, 0.8).all()
    assert result.clusters["name"].is_unique
    assert result.clusters["size"].sum() == len(result.assignments) == result.summary["rows_clustered"]


@pytest.mark.parametrize(
    "name",
    ["car_data_gbk.csv", "marketing_campaign.csv", *(pytest.param(n, marks=pytest.mark.long) for n in LONG)],
)
def test_a_table_needs_no_option(data_dir, tmp_path, name):
    result = run("segment", data_dir / "customers" / name, tmp_path)
    assert_usable(result)
    assert result.summary["rows_rejected"] == 0
    assert not [name for name in result.summary["features"] if name.lower().endswith("id")]


@pytest.mark.long
def test_mall_has_five_groups(data_dir, tmp_path):
    features = "Annual Income (k$),Spending Score (1-100)"
    result = run("segment", data_dir / "customers/Mall_Customers.csv", tmp_path, "--features", features)
    assert result.summary["k"] == 5
    assert result.summary["names"][0] == "Mid annual income, mid spending score"


@pytest.mark.parametrize("in_spark", [False, True])
def test_rfm_with_the_monthly_config(tmp_path, monkeypatch, in_spark):
    if in_spark:
        keep_rows_in_spark(monkeypatch)
    lines = [
        f"{n}-{visit},{n:03},2024-0{1 + n % 5}-{10 + visit},{1 + n % 3},2.5"
        for n in range(40)
        for visit in range(1 + n % 4)
    ]
    source = tmp_path / "sales.csv"
    header = "InvoiceNo,CustomerID,InvoiceDate,Quantity,UnitPrice"
    source.write_text("\n".join([header, *lines, "late,007,2024-06-01,1,1000"]))
    config = Path(__file__).parents[2] / "conf/monthly-rfm.toml"
    result = run("segment", source, tmp_path / "out", "--config", config, "--as-of", "2024-05-31")
    assignments = result.assignments.set_index("CustomerID").sort_index()
    assert assignments.loc["007", ["recency", "frequency", "monetary"]].tolist() == [79, 4, 20]
    assert result.rejected.empty and result.summary["rows_filtered"] == 1

    scored = run("score", source, tmp_path / "scored", "--model", tmp_path / "out", "--as-of", "2024-05-31")
    assert (
        scored.assignments.set_index("CustomerID")
        .sort_index()
        .equals(assignments.drop(columns="previous_cluster"))
    )


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "options", "customers"),
    [
        ("CDNOW_master.txt", "--id customer_id --date date --amount dollar_value", 23_502),
        (
            "online_retail.csv.gz",
            "--id CustomerID --date InvoiceDate --amount Quantity*UnitPrice --order InvoiceNo",
            4_338,
        ),
    ],
)
def test_rfm_on_real_transactions(data_dir, tmp_path, name, options, customers):
    result = run("segment", data_dir / "customers" / name, tmp_path, "--rfm", *options.split())
    assert_usable(result)
    assert result.summary["rows_clustered"] == customers
    assert len(result.rejected) == result.summary["rows_rejected"]
