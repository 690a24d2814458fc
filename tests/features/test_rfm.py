from datetime import date

import numpy as np
import pandas as pd
import pytest
from kmeans_spark.features.rfm import build_rfm

from kmeans_spark.errors import InputError
from kmeans_spark.io.read import read_table

SALES = """Customer No.;Day;Invoice;Qty;Unit Price
007;13.01.2024;1;2;1,10
007;13.01.2024;1;1;1.000,20
007;20.01.2024;C2;1;1,10
8;15.01.2024;3;3;0,10
8;01.03.2024;4;1;5
NULL;05.03.2024;5;1;5
9;soon;6;1;5
9;15.01.2024;;1;5
9;15.01.2024;7;one;5
9;15.01.2030;7;1;5;6
"""


@pytest.fixture
def rfm_of(spark):
    def build(path, **options):
        return build_rfm(read_table(spark, str(path)), cache=lambda frame: frame.cache(), **options)

    yield build
    spark.catalog.clearCache()


@pytest.fixture
def sales(rfm_of, tmp_path):
    (tmp_path / "sales.csv").write_text(SALES)
    usual = {"id": "customer no.", "date": "day", "amount": "qty * Unit Price", "order": "invoice"}
    return lambda **options: rfm_of(tmp_path / "sales.csv", **usual | options)


def by_id(rfm):
    return {row[0]: tuple(row[1:4]) for row in rfm.customers.rows.collect()}


def test_every_row_counts_for_a_customer_or_is_rejected_with_its_reason(sales):
    rfm = sales(as_of=date(2024, 1, 31))
    assert rfm.customers.columns == ["Customer No.", "recency", "frequency", "monetary"]
    assert by_id(rfm) == {"007": (11, 2, 1003.5), "8": (16, 1, 0.3)}
    assert (rfm.rows_read, rfm.customer_count) == (10, 2)
    assert rfm.reasons == {
        "after the as-of date, 2024-01-31": 1,
        "no value in Customer No.": 1,
        "no date in Day": 1,
        "no value in Invoice": 1,
        "the amount is not a number": 1,
        "the row has 6 cells, not 5": 1,
    }
    rejected = rfm.rejected.collect()
    assert sorted(row.reason.partition(": ")[0] for row in rejected) == sorted(rfm.reasons)
    assert ("9", "15.01.2024", "7", "one", "5", "the amount is not a number") in rejected


def test_amounts_may_compare_text_and_the_default_date_is_the_last_in_the_input(sales):
    rfm = sales(amount="""IF(Invoice LIKE 'C%', -1, 1) * `qty` * round("Unit Price", 2)""", order=None)
    assert rfm.as_of == date(2024, 3, 5)
    assert by_id(rfm) == {"007": (45, 2, 1001.3), "8": (4, 2, 5.3), "9": (50, 1, 5.0)}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"date": None, "amount": None}, "--rfm needs --date COL and --amount SQL"),
        ({"order": "Invoce"}, "--order: .* did you mean 'Invoice'"),
        ({"amount": "Qtty * 2"}, "--amount: .* did you mean 'Qty'"),
        ({"amount": "Qty *"}, "is not a column or SQL"),
        ({"amount": "sum(Qty)"}, "is not a column or SQL"),
        ({"amount": "Qty > 1"}, "gives boolean, not numbers"),
    ],
)
def test_bad_options_are_named(sales, options, cause):
    with pytest.raises(InputError, match=cause) as raised:
        sales(**options)
    assert "\n" not in str(raised.value)


def test_typed_columns_agree_with_pandas_to_the_last_bit_in_any_row_order(rfm_of, tmp_path):
    random = np.random.default_rng(0)
    days = np.datetime64("2024-01-01", "us") + random.integers(0, 90 * 24, 3000).astype("timedelta64[h]")
    cents = random.integers(-500, 90_000, 3000)
    frame = pd.DataFrame({"id": random.integers(0, 50, 3000).astype(float), "at": days, "paid": cents / 100})
    frame.loc[:9, "id"] = np.nan
    frame.sample(frac=1, random_state=1).to_parquet(tmp_path / "a.parquet", index=False)
    rfm = rfm_of(tmp_path / "a.parquet", id="id", date="at", amount="paid")
    frame = frame.assign(day=frame["at"].dt.normalize(), cents=cents)
    assert rfm.reasons == {"no value in id": 10}
    assert by_id(rfm) == {
        id: ((frame.day.max() - own.day.max()).days, own.day.nunique(), own.cents.sum() / 100)
        for id, own in frame.groupby("id")
    }


def test_cdnow(rfm_of, data_dir):
    rfm = rfm_of(
        data_dir / "customers/CDNOW_master.txt", id="customer_id", date="date", amount="dollar_value"
    )
    assert (rfm.rows_read, rfm.customer_count, rfm.reasons) == (69_659, 23_570, {})
    assert by_id(rfm)["00003"] == (33, 6, 156.46)
    assert rfm.rejected.count() == 0


def test_online_retail(rfm_of, data_dir):
    options = {"id": "CustomerID", "date": "InvoiceDate", "order": "InvoiceNo"}
    rfm = rfm_of(data_dir / "customers/online_retail.csv.gz", amount="Quantity * UnitPrice", **options)
    assert (rfm.rows_read, rfm.customer_count) == (541_909, 4372)
    assert rfm.reasons == {"no value in CustomerID": 135_080}
    assert by_id(rfm)["12347.0"] == (2, 7, 4310.0)
