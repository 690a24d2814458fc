from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kmeans_spark.io.table import MALFORMED, Sample, Table

from kmeans_spark.errors import InputError
from kmeans_spark.io import values
from kmeans_spark.io.read import ReadOptions, read_table
from kmeans_spark.spark.sql import literal

NAME = "a `b`.c ${env:HOME}"


def table_of(spark, cells, separator=",", **options):
    rows = spark.sql(f"SELECT explode(array({', '.join(map(literal, cells))})), string(NULL)")
    sample = Sample({NAME: list(cells)}, is_whole=True)
    return Table(rows.toDF(NAME, MALFORMED), ReadOptions(**options), separator, sample)


def read(reading, table, name=NAME):
    return [row[0] for row in table.rows.select(reading(table, name)).collect()]


@pytest.mark.parametrize(
    "spellings",
    [
        {"1,234.5": 1234.5, "1,234": 1234, "1,23,456": 123456, "1'234.5": 1234.5, "0.125": 0.125, "1e3": 1000}
        | {
            "$12": 12,
            "-$3.5": -3.5,
            "12 %": 12,
            "30元": 30,
            "(4.5)": -4.5,
            "4.5-": -4.5,
            "−2": -2,
            "１２．５": 12.5,
        }
        | dict.fromkeys(
            ["3F", "12d", "NaN", "Infinity", "n/a", "1.2.3", "about 3", "1 2", "2024-01-02", "$"]
        ),
        {"1.234,5": 1234.5, "1.234": 1234, "1,234": 1.234, "1\u00a0234,5 €": 1234.5, "-0,5": -0.5, "7": 7},
    ],
)
def test_number_spellings(spark, spellings):
    assert read(values.numbers, table_of(spark, spellings)) == list(spellings.values())


@settings(max_examples=6)
@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=20, max_size=40), st.sampled_from([",.", ".,", " ,"])
)
def test_printed_numbers_come_back(spark, cents, marks):
    cells = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    assert read(values.numbers, table_of(spark, cells, ";")) == [cent / 100 for cent in cents]


def test_a_mark_that_reads_two_ways_needs_an_option(spark):
    with pytest.raises(InputError, match=r"'1\.234' may have a decimal mark or a thousands mark"):
        values.numbers(table_of(spark, ["1.234", "12"], ";"), NAME)
    assert read(values.numbers, table_of(spark, ["1.234", "12"], ";", decimal=",")) == [1234, 12]
    assert read(values.numbers, table_of(spark, ["1.234", "12"], ",")) == [1.234, 12]


def test_date_spellings(spark):
    cells = [
        "2024-01-31",
        "2024-01-31T23:30:00-08:00",
        "2024/1/31 8:26",
        "2024年1月31日",
        "20240131",
        "45322",
    ]
    cells += ["31/01/2024", "31.1.24 08:26", "31 Jan 2024", "31-JAN-24", "Wednesday, January 31st, 2024"]
    cells += ["Wed Jan 31 08:26:00 UTC 2024", "1706689560", "1706689560000"]
    broken = ["2024-02-30", "31/02/2024", "2024", "soon", "12"]
    assert (
        read(values.dates, table_of(spark, cells + broken)) == [date(2024, 1, 31)] * len(cells) + [None] * 5
    )
    assert read(values.dates, table_of(spark, ["12/31/99", "1/2/03"])) == [
        date(1999, 12, 31),
        date(2003, 1, 2),
    ]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [(["01/02/2024"], "may have the day or the month first"), (["13/02/2024", "02/13/2024"], "day first in")],
)
def test_unclear_day_and_month_need_an_option(spark, cells, cause):
    with pytest.raises(InputError, match=cause):
        values.dates(table_of(spark, cells), NAME)


@pytest.mark.parametrize(
    ("pattern", "cell"),
    [
        ("dd/MM/yyyy", "1/2/2024 8:26"),
        ("%m/%d/%Y", "02/01/2024"),
        ("DD.MM.YYYY", "01.02.2024"),
        ("dd/mm/yyyy", "01/02/2024"),
        ("ddMMyyyy", "01022024"),
        ("yy/MM/dd", "24/02/01"),
    ],
)
def test_date_format(spark, pattern, cell):
    assert read(values.dates, table_of(spark, [cell, "x"], date_format=pattern)) == [date(2024, 2, 1), None]


def test_a_bad_date_format_is_named(spark):
    with pytest.raises(InputError, match="--date-format 'tomorrow'"):
        values.dates(table_of(spark, ["1"], date_format="tomorrow"), NAME)


def test_evidence_beyond_the_sample_is_used(spark, tmp_path, monkeypatch):
    monkeypatch.setattr("kmeans_spark.io.delimited.HEAD_BYTES", 1 << 15)
    (tmp_path / "a.csv").write_text("day;spend\n" + "01/02/2024;1.234\n" * 3000 + "01/13/2024;2,5\n")
    table = read_table(spark, str(tmp_path / "a.csv"))
    first = table.rows.select(values.dates(table, "day"), values.numbers(table, "spend")).first()
    assert first == (date(2024, 1, 2), 1234)


def test_typed_columns(spark):
    rows = spark.sql(
        "SELECT double('NaN') AS n, true AS f, TIMESTAMP'2024-01-31 23:00' AS t, 20240131 AS compact, "
        f"'1.5' AS s, array(1) AS a, string(NULL) AS {MALFORMED}"
    )
    table = Table(rows)
    kinds = [values.kind(table, name) for name in table.columns]
    assert kinds == ["number", "flag", "date", "number", "number", "other"]
    assert [read(values.numbers, table, name)[0] for name in "nfs"] == [None, 1, 1.5]
    assert read(values.dates, table, "t") == read(values.dates, table, "compact") == [date(2024, 1, 31)]
    with pytest.raises(InputError, match="'a' holds array"):
        values.numbers(table, "a")


def test_a_column_is_numbers_from_95_percent_of_its_filled_cells(spark):
    assert values.kind(table_of(spark, ["1"] * 19 + ["x"] + ["N/A"] * 9), NAME) == "number"
    assert values.kind(table_of(spark, ["1"] * 18 + ["x"]), NAME) == "text"
    assert read(lambda _, name: values.is_blank(name), table_of(spark, [" ", "NULL", "0"])) == [
        True,
        True,
        False,
    ]
