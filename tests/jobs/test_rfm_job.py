import numpy as np
import pandas as pd
import pytest
from segment_runs import keep_rows_in_spark, run, saved, status

SALES = """Customer No.;Day;Invoice;Qty;Unit Price
007;13.01.2024;1;2;1,10
007;13.01.2024;1;1;1.000,20
007;20.01.2024;C2;-1;1,10
8;15.01.2024;3;3;0,10
8;01.03.2024;4;1;5
10;16.01.2024;C5;-1;5
NULL;05.03.2024;5;1;5
9;soon;6;1;5
9;15.01.2024;;1;5
9;15.01.2024;7;one;5
9;15.01.2030;7;1;5;6
"""
PLAIN = ["--rfm", "--id", "id", "--date", "day", "--amount", "paid", "--k", 2]
USUAL = {"--id": "customer no.", "--date": "day", "--amount": "qty * Unit Price", "--order": "invoice"}


def arguments(**changes):
    options = USUAL | {"--" + name.replace("_", "-"): value for name, value in changes.items()}
    return ["--rfm", "--k", 2, *(part for pair in options.items() if pair[1] for part in pair)]


@pytest.fixture
def sales(tmp_path):
    (tmp_path / "sales.csv").write_text(SALES)
    return tmp_path / "sales.csv"


def by_id(result):
    table = result.assignments
    return {
        row[0]: row[1:]
        for row in table[[table.columns[0], "recency", "frequency", "monetary"]].itertuples(False)
    }


def transactions(rows=900, seed=0):
    random = np.random.default_rng(seed)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 200 * 24, rows), "h")
    cents = random.integers(-5_000, 90_000, rows)
    return pd.DataFrame({"id": random.integers(100, 160, rows), "day": days, "paid": cents / 100})


def by_pandas(sales, as_of=None):
    sales = sales.assign(day=sales["day"].dt.normalize(), cents=(100 * sales["paid"]).round())
    as_of = as_of or sales["day"].max()
    return {
        id: ((as_of - bought["day"].max()).days, bought["day"].nunique(), own["cents"].sum() / 100)
        for id, own in sales.groupby("id")
        if len(bought := own[own["paid"] > 0])
    }


@pytest.mark.parametrize("in_spark", [False, True])
def test_every_row_counts_for_a_customer_or_is_left_out_with_its_reason(
    sales, tmp_path, request, monkeypatch, in_spark
):
    if in_spark:
        request.getfixturevalue("spark")
        keep_rows_in_spark(monkeypatch)
    result = run("segment", sales, tmp_path / "out", *arguments(as_of="2024-01-31"))
    assert by_id(result) == {"007": (18, 1, 1001.3), "8": (16, 1, 0.3)}
    assert [result.summary[f"rows_{part}"] for part in ("read", "rejected", "filtered")] == [11, 6, 1]
    assert result.summary["transactions_used"] == 4
    assert result.summary["rejected"] == {
        "no value in Customer No.": 1,
        "no date in Day": 1,
        "no value in Invoice": 1,
        "the amount is not a number": 1,
        "the row has 6 cells, not 5": 1,
        "the customer has no purchase": 1,
    }
    assert sorted(result.rejected["reason"].str.partition(": ")[0]) == sorted(result.summary["rejected"])
    assert [
        "9",
        "15.01.2024",
        "7",
        "one",
        "5",
        "the amount is not a number",
    ] in result.rejected.values.tolist()


def test_amounts_may_be_any_sql_and_the_default_date_is_the_last_in_the_input(spark, sales, tmp_path):
    amount = """IF(Invoice LIKE 'C%', -1, 1) * abs(`qty`) * round("Unit Price", 2)"""
    result = run(
        "segment",
        sales,
        tmp_path / "out",
        *arguments(amount=amount, order=None, where="Day > '2024-01-14' OR qty = 2"),
    )
    assert result.summary["as_of"] == "2024-03-05"
    assert by_id(result) == {"007": (52, 1, 1.1), "8": (4, 2, 5.3), "9": (50, 1, 5.0)}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"date": None, "amount": None}, "--rfm needs --date COL and --amount SQL"),
        ({"order": "Invoce"}, "did you mean 'Invoice'"),
        ({"amount": "Qtty * 2"}, "did you mean 'Qty'"),
        ({"amount": "Qty *"}, "is not a column or SQL"),
        ({"amount": "sum(Qty)"}, "is not a column or SQL"),
        ({"amount": "Qty > 1"}, "gives boolean, not numbers"),
        ({"where": "Qty + 1"}, "not true or false"),
    ],
)
def test_bad_options_are_named(spark, sales, tmp_path, capsys, options, cause):
    assert status("segment", sales, tmp_path / "out", *arguments(**options)) == 2
    assert cause in capsys.readouterr().err.splitlines()[-1]


def test_typed_columns_agree_with_pandas_to_the_last_bit(tmp_path):
    sales = transactions().astype({"id": float})
    sales.loc[:9, "id"] = np.nan
    sales.to_parquet(tmp_path / "a.parquet")
    result = run("segment", tmp_path / "a.parquet", tmp_path / "out", *PLAIN)
    assert by_id(result) == by_pandas(sales)
    assert result.summary["rejected"] == {"no value in id": 10}


@pytest.mark.parametrize("stray", ["2204-03-02", "9999-12-31", "2025-03-02", "1900-01-01"])
@pytest.mark.parametrize("id", [101, None])
def test_a_stray_date_does_not_set_the_as_of_date(tmp_path, stray, id):
    sales = transactions()
    source = saved(sales, tmp_path / "a.csv")
    with source.open("a") as file:
        file.write(f"{id or ''},{stray},5\n")
    result = run("segment", source, tmp_path / "out", *PLAIN)
    assert by_id(result) == by_pandas(sales.astype({"id": str}))
    assert result.rejected["day"].tolist() == [stray]


def test_ids_that_pandas_wrote_as_floats_are_the_same_customers(tmp_path):
    sales = transactions()
    (tmp_path / "in").mkdir()
    saved(sales[:500], tmp_path / "in/a.csv"), saved(sales[500:].astype({"id": float}), tmp_path / "in/b.csv")
    assert by_id(run("segment", tmp_path / "in", tmp_path / "out", *PLAIN)) == by_pandas(
        sales.astype({"id": str})
    )
    later = run("segment", saved(sales.astype({"id": float}), tmp_path / "c.csv"), tmp_path / "out", *PLAIN)
    assert (later.summary["moved_share"], later.summary["left"]) == (0, 0)


@pytest.mark.parametrize("in_spark", [False, True])
def test_a_window_with_attributes_and_the_transactions_own_columns(tmp_path, request, monkeypatch, in_spark):
    if in_spark:
        request.getfixturevalue("spark")
        keep_rows_in_spark(monkeypatch)
    sales = transactions().assign(
        shop=lambda rows: np.where(rows["id"] % 2, "odd", "even"), items=np.arange(900) % 7
    )
    people = pd.DataFrame({"ID": np.arange(105, 170), "age": 20 + np.arange(65) * 37 % 50})
    options = [
        *PLAIN,
        "--as-of",
        "2024-07-01",
        "--window",
        90,
        "--join",
        saved(people, tmp_path / "people.csv"),
    ]
    options += ["--profile", "age,shop,items", "--derive", "basket=monetary / frequency"]
    result = run("segment", saved(sales, tmp_path / "a.csv"), tmp_path / "out", *options)

    as_of = pd.Timestamp("2024-07-01")
    recent = sales[(as_of - sales["day"].dt.normalize()).dt.days.between(0, 89)]
    assert by_id(result) == by_pandas(recent.astype({"id": str}), as_of)
    assert result.summary["rows_filtered"] == len(sales) - len(recent)
    assert result.summary["features"] == ["recency", "frequency", "monetary", "basket"]
    rows = result.assignments.astype({"id": int}).merge(people, "left", left_on="id", right_on="ID")
    rows = rows.assign(items=rows["id"].map(recent.groupby("id")["items"].mean()), odd=rows["id"] % 2)
    expected = rows.groupby("cluster")[["age", "items", "odd", "basket"]].mean()
    np.testing.assert_allclose(result.clusters[["age", "items", "shop=odd", "basket"]], expected, rtol=1e-7)
    shares = rows.groupby("cluster")["monetary"].sum() / rows["monetary"].sum()
    assert result.clusters["value_share"].tolist() == pytest.approx(shares.tolist())


def test_online_retail_month_by_month(data_dir, tmp_path):
    source = data_dir / "customers/online_retail.csv.gz"
    options = ["--rfm", "--id", "CustomerID", "--date", "InvoiceDate", "--order", "InvoiceNo"]
    options += ["--amount", "Quantity * UnitPrice", "--k", 4]
    october = run("segment", source, tmp_path, *options, "--as-of", "2011-10-31")
    last = run("segment", source, tmp_path, *options)
    assert (last.summary["rows_read"], last.summary["rows_clustered"]) == (541_909, 4338)
    assert (by_id(last)["16048.0"], by_id(last)["17850.0"]) == ((373, 2, 243.69), (372, 34, 5288.63))
    assert (last.summary["refitted"], last.summary["moved_by_refit_share"]) == (False, 0)
    top = october.clusters["monetary"].idxmax()
    assert last.clusters["size"][top] > october.clusters["size"][top]
