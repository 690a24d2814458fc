import tempfile
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import read, values, write

from kmeans_spark.errors import InputError
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.table import Table
from kmeans_spark.io.read.values import ColumnFormat

NAME = "a `b`.c"


def table_of(cells, separator=",", **options):
    with tempfile.TemporaryDirectory() as folder:
        frame = pd.DataFrame({"id": range(len(cells)), NAME: list(cells)})
        return read(write(Path(folder, "a.csv"), frame.to_csv(sep=separator, index=False)), **options)


def numbers(table, earlier=None):
    return values(table, NAME, "number", earlier)


def dates(table, earlier=None):
    return values(table, NAME, "date", earlier)


@pytest.mark.parametrize(
    "spellings",
    [
        {"1,234.5": 1234.5, "1,234": 1234, "1,23,456": 123456, "1'234.5": 1234.5, "0.125": 0.125, "1e3": 1000}
        | {
            "¥12": 12,
            "-¥3.5": -3.5,
            "30元": 30,
            "12.4万": 124_000,
            "1.5亿": 1.5e8,
            "1.1万元": 11_000,
            "(4.5)": -4.5,
            "4.5-": -4.5,
            "−2": -2,
            "１２．５": 12.5,
        }
        | dict.fromkeys(
            ["3F", "12d", "NaN", "Infinity", "n/a", "1.2.3", "about 3", "1 2", "2024-01-02", "$"]
        ),
        {"12 %": 12, "0.5%": 0.5},
        {"80 kr": 80, "-80 kr": -80, "SEK 5": 5},
        {"NT$1,200": 1200, "$(5)": -5},
        {"Rs. 1,00,000": 1e5, "₹5": 5},
        {"1.234,5": 1234.5, "1.234": 1234, "1,234": 1.234, "1\u00a0234,5 €": 1234.5, "-0,5": -0.5, "7": 7},
    ],
)
def test_number_spellings(spellings):
    assert numbers(table_of(spellings)) == list(spellings.values())


@settings(max_examples=6)
@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=20, max_size=40), st.sampled_from([",.", ".,", " ,"])
)
def test_printed_numbers_come_back(cents, marks):
    cells = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    assert numbers(table_of(cells, ";")) == [cent / 100 for cent in cents]


def test_a_mark_that_reads_two_ways_needs_an_option():
    with pytest.raises(InputError, match=r"'1\.234' may have a decimal mark or a thousands mark"):
        numbers(table_of(["1.234", "12"], ";"))
    assert numbers(table_of(["1.234", "12"], ";", decimal=",")) == [1234, 12]
    assert numbers(table_of(["1.234", "12"], ",")) == [1.234, 12]


def test_date_spellings():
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
    assert dates(table_of(cells + broken)) == [date(2024, 1, 31)] * len(cells) + [None] * 5
    assert dates(table_of(["12/31/99", "1/2/03"])) == [
        date(1999, 12, 31),
        date(2003, 1, 2),
    ]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2024"], "may have the day or the month first"),
        (["13/02/2024", "02/13/2024", "01/02/2024"], "day first in"),
    ],
)
def test_unclear_day_and_month_need_an_option(cells, cause):
    with pytest.raises(InputError, match=cause):
        dates(table_of(cells))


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
def test_date_format(pattern, cell):
    assert dates(table_of([cell, "x"], date_format=pattern)) == [date(2024, 2, 1), None]


def test_a_bad_date_format_is_named():
    with pytest.raises(InputError, match="--date-format 'tomorrow'"):
        dates(table_of(["1"], date_format="tomorrow"))


def test_evidence_in_the_last_row_counts(tmp_path):
    table = read(
        write(tmp_path / "a.csv", "day;spend\n" + "01/02/2024;1.234\n" * 70_000 + "01/13/2024;2,5\n")
    )
    assert (values(table, "day", "date")[0], values(table, "spend")[0]) == (date(2024, 1, 2), 1234)


@pytest.mark.parametrize("separator", [";", "\t"])
def test_each_file_has_its_own_marks_where_files_differ(tmp_path, separator):
    write(tmp_path / "us.csv", "day\tspend\tkg\n01/02/2024\t2.5\t1.049\n01/13/2024\t3\t2\n")
    write(
        tmp_path / "de.csv",
        "day;spend;kg\n01/02/2024;2,5;8,528\n13/01/2024;3;1.049\n".replace(";", separator),
    )
    table = read(tmp_path)
    assert values(table, "kg") == [8.528, 1049, 1.049, 2]
    assert values(table, "day", "date") == [
        date(2024, 2, 1),
        date(2024, 1, 13),
        date(2024, 1, 2),
        date(2024, 1, 13),
    ]
    write(tmp_path / "unknown.csv", "day\tspend\tkg\n03/04/2024\t2\t1\n")
    with pytest.raises(InputError, match=r"'day' of unknown\.csv: .* may have the day or the month first"):
        values(read(tmp_path), "day", "date")


def test_files_that_agree_are_judged_as_one(tmp_path):
    write(tmp_path / "a.csv", "day;kg\n01/02/2024;1.049\n")
    write(tmp_path / "b.csv", "day;kg\n13/02/2024;2,5\n")
    assert (values(read(tmp_path), "day", "date")[0], values(read(tmp_path), "kg")[0]) == (
        date(2024, 2, 1),
        1049,
    )


def test_what_was_decided_is_remembered_until_cells_show_otherwise():
    def saved(format):
        return ColumnFormat.from_json(format.to_json())

    comma = saved(table_of(["5"], decimal=",").schema.numbers(NAME))
    assert numbers(table_of(["90.000"]), comma) == [90_000]
    assert numbers(table_of(["90.000", "2.5"]), comma) == [90, 2.5]
    for day_first in (table_of(["13/02/2024"]), table_of(["01/02/2024"], date_format="d/M/yyyy")):
        assert dates(table_of(["03/04/2024"]), saved(day_first.schema.dates(NAME))) == [date(2024, 4, 3)]
    with pytest.raises(InputError, match=r"mixes units, as in \$, when the segments were made, and '€5'"):
        numbers(table_of(["€5"]), saved(table_of(["$5"]).schema.numbers(NAME)))


@pytest.mark.parametrize(
    "cells", [["$100", "JPY 15000"], ["€20", "£60", "5"], ["12%", "0.12"], ["2.5", "2,5", "1,234"]]
)
def test_cells_that_cannot_be_on_one_scale_are_named(cells):
    with pytest.raises(InputError) as raised:
        numbers(table_of(cells))
    assert repr(cells[0]) in str(raised.value)


def test_typed_columns():
    frame = pd.DataFrame(
        {
            "n": [float("inf")],
            "f": True,
            "t": pd.Timestamp("2024-01-31 23:00"),
            "c": 20240131,
            "s": "1.5",
            "a": [[1]],
        }
    )
    table = Table.of_frame(frame, ReadOptions())
    assert list(map(table.schema.kind, table.columns)) == [
        "number",
        "text",
        "date",
        "number",
        "number",
        "other",
    ]
    assert [values(table, name)[0] for name in "nfs"] == [None, 1, 1.5]
    assert values(table, "t", "date") == values(table, "c", "date") == [date(2024, 1, 31)]
    with pytest.raises(InputError, match="'a' holds list"):
        values(table, "a")


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([*map(str, range(99)), "x", *["N/A"] * 200], "number"),
        ([*map(str, range(70)), *["unknown"] * 30], "number"),
        (["1", "2"] * 40 + ["gold", "silver"] * 5, "text"),
        (["1", "2"] * 400 + ["gold"], "text"),
        ([*map(str, range(300)), *(f"A/{n}" for n in range(100))], "text"),
    ],
)
def test_numbers_beside_words(cells, kind):
    assert table_of(cells).schema.kind(NAME) == kind


def test_unreadable_cells_are_named_and_many_stop_the_job(caplog):
    table_of([*map(str, range(97)), *["abc"] * 3]).schema.require_readable(NAME, "number", "advice")
    assert "3 of 100 filled cells are not numbers, such as 'abc'" in caplog.text
    with pytest.raises(InputError, match="6 of 100 filled cells are not numbers, such as 'abc'; advice"):
        table_of([*map(str, range(94)), *["abc"] * 6]).schema.require_readable(NAME, "number", "advice")
