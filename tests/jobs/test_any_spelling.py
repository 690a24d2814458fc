"""One table, written in random spellings, orders and splits into files, gives one result."""

import csv
import gzip
import io
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from segment_runs import run

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "id": np.arange(100, 280),
        "spend": (RANDOM.lognormal(7, 1, 180) * RANDOM.choice([1, 1, 1, -1], 180)).round(2),
        "kg": RANDOM.uniform(1, 9, 180).round(3),
        "age": np.where(RANDOM.random(180) < 0.1, np.nan, RANDOM.integers(18, 80, 180)),
        "city": RANDOM.choice(["北京市", "上海市, 浦东新区", 'The "Old" Town'], 180),
        "joined": pd.Timestamp("2023-01-01") + pd.to_timedelta(RANDOM.integers(0, 500, 180), "D"),
    }
)

FILE = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "marks": st.sampled_from([("", "."), (",", "."), (".", ","), (" ", ","), ("", ",")]),
        "money": st.sampled_from(["{}", "€{}", "{} EUR"]),
        "dates": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%Y/%m/%d 23:30"]),
        "blank": st.sampled_from(["", "NA", "null", "#N/A"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030"]),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "columns": st.permutations(list(TABLE)),
        "case": st.sampled_from([str, str.upper]),
        "title": st.booleans(),
        "packed": st.booleans(),
        "float_ids": st.booleans(),
    }
)


def write(rows, way, path):
    def number(value, digits):
        return f"{value:,.{digits}f}".translate({ord(","): way["marks"][0], ord("."): way["marks"][1]})

    cells = rows.assign(
        id=[number(id, int(way["float_ids"])) for id in rows["id"]],
        spend=[way["money"].format(number(value, 2)) for value in rows["spend"]],
        kg=[number(value, 3) for value in rows["kg"]],
        age=[way["blank"] if np.isnan(age) else int(age) for age in rows["age"]],
        city=rows["city"].map(way["case"]),
        joined=rows["joined"].dt.strftime(way["dates"]),
    )[way["columns"]]
    text = io.StringIO(newline="")
    writer = csv.writer(
        text, delimiter=way["separator"], lineterminator=way["line_end"], quoting=way["quoting"]
    )
    writer.writerows(
        [*([["Our customers"], []] if way["title"] else []), map(way["case"], cells), *cells.values]
    )
    content = text.getvalue().encode(way["encoding"])
    path.with_suffix(".csv.gz" if way["packed"] else ".csv").write_bytes(
        gzip.compress(content) if way["packed"] else content
    )


def segments(source):
    tenure = "tenure=datediff(DATE '2025-01-01', joined)"
    result = run("segment", source, source.parent / "out", "--id", "id", "--k", 4, "--derive", tenure)
    table = result.assignments
    ids = table.iloc[:, 0].astype(str).str[:3]
    return table[["cluster", "distance", "tenure"]].set_index(ids.rename("id")).sort_index()


@cache
def clean():
    with tempfile.TemporaryDirectory() as folder:
        TABLE.to_parquet(source := Path(folder, "clean.parquet"))
        return segments(source)


@settings(max_examples=30, phases=[Phase.generate])  # shrinking would take minutes
@given(st.lists(FILE, min_size=1, max_size=3), st.integers(0, 1000))
def test_any_spelling_order_and_split_gives_the_clean_table_s_segments(ways, seed):
    rows = TABLE.sample(frac=1, random_state=seed)
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "in")).mkdir()
        for number, way in enumerate(ways):
            write(rows[number :: len(ways)], way, source / str(number))
        pd.testing.assert_frame_equal(segments(source), clean())
