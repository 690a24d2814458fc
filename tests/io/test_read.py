import bz2
import gzip
import json
from datetime import date

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from reading import cells, read, reasons, rows, values, write

from kmeans_spark.errors import InputError
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.reading import read_table
from kmeans_spark.io.store.locations import Location
from kmeans_spark.spark.runtime import Runtime

NAMES = ["id", "home.city", "total spend"]
ROWS = [("00003", "北京", 1234.5), ("#0004", "上海, 浦东", 0.25), ("00005", None, -7.0)]
CLEAN = 'id,home.city,total spend\n00003,北京,1234.5\n#0004,"上海, 浦东",0.25\n00005,,-7\n'
EUROPEAN = "id;home.city;total spend\n00003;北京;1.234,5\n#0004;上海, 浦东;0,25\n00005;;-7\n"
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]


def customers(table):
    assert table.columns[:3] == NAMES
    found = cells(table).to_pydict()
    usable = [i for i, reason in enumerate(found["__reason"]) if reason is None]
    ids, cities = ([found[name][i] for i in usable] for name in NAMES[:2])
    return sorted(zip(ids, cities, values(table, "total spend"), strict=True))


EXPECTED = sorted(ROWS)
SAVED = {
    "a [1] b.CSV": CLEAN,
    "bom.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "utf16.csv": ("May\n\n" + CLEAN).replace("\n", "\r\n").encode("utf-16"),
    "gbk.csv": ("五月客户,,\n" + CLEAN + "合计,,1227.75\n").encode("gbk"),
    "european.csv": EUROPEAN,
    "tabs.xls": EUROPEAN.replace(";", "\t"),
    "gaps.csv": "it's ${env:HOME} \\\n,,\n" + CLEAN.replace("\n0", "\n  \n,,\n0").replace(",-7", " , -7,,"),
    "joined.csv": CLEAN.replace("00005", "id,home.city,total spend\n00005"),
    "padded.csv": "May\n" + CLEAN.replace("id,", '"id ",').replace("00005,,", '" 00005"," ",'),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.csv.bz2": bz2.compress(CLEAN.encode()),
}


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr("kmeans_spark.io.read.scanning.LOCAL_BYTES", 0)
    monkeypatch.setattr("kmeans_spark.io.read.scanning.SPLIT_BYTES", 0)
    monkeypatch.setattr("kmeans_spark.io.read.formats.SPLIT_BYTES", 0)
    monkeypatch.setattr("kmeans_spark.io.read.layout.HEAD_BYTES", 1 << 12)


@pytest.mark.parametrize("name", SAVED)
def test_each_way_of_saving_gives_the_clean_table(tmp_path, name):
    assert customers(read(write(tmp_path / name, SAVED[name]))) == EXPECTED


@pytest.mark.parametrize("form", ["parquet", "orc", "json", "csv"])
def test_folders_that_spark_wrote(spark, tmp_path, form):
    frame = spark.createDataFrame([(*row, i % 2) for i, row in enumerate(ROWS)], [*NAMES, "part"])
    frame.write.partitionBy("part").option("header", True).format(form).save(str(tmp_path / "t"))
    table = read((tmp_path / "t").as_uri())
    assert table.columns[3:] == ["part"]
    assert customers(table) == EXPECTED


@pytest.mark.parametrize("way", ["disk", "whole files", "lines"])
def test_spark_reads_what_this_process_does(spark, tmp_path, viewfs, monkeypatch, request, way):
    """A quoted line break and a stray quote lie past the head, and the first is where the file is cut."""
    plain = "".join(f"{n},plain {n},東\r\n" for n in range(2000))
    long = '"' + "line\r\n" * 3000 + '"'
    write(
        tmp_path / "in 100%/m=5/a [1].csv",
        f'id,note,city\r\n{plain}7,{long},a\r\n8,"open,b\r\n{plain}'.encode("gbk"),
    )
    write(tmp_path / "in 100%/m=06/b.csv.gz", gzip.compress(b"city;ID;note\nx;9;y\nTotal;9;\n"))
    expected = read(tmp_path / "in 100%")
    assert expected.count == 4004
    request.getfixturevalue("as_if_large")
    monkeypatch.setattr("kmeans_spark.io.read.scanning.WHOLE_BYTES", 0 if way == "lines" else 1 << 20)
    spark.conf.set("spark.sql.files.maxPartitionBytes", 20_000)
    try:
        table = read(f"{tmp_path if way == 'disk' else viewfs}/in 100%", spark)
        assert (rows(table), table.reasons) == (rows(expected), expected.reasons)
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")


@pytest.mark.parametrize("way", ["here", "by Spark"])
def test_a_timestamp_has_the_day_of_its_own_zone(spark, tmp_path, viewfs, monkeypatch, way):
    times = pd.to_datetime(["2024-01-02 00:30"]).as_unit("ns")
    pd.DataFrame({"at": times, "zoned": times.tz_localize("+08:00"), "n": 5}).to_parquet(
        tmp_path / "a.parquet"
    )
    before = spark.conf.get("spark.sql.legacy.parquet.nanosAsLong")
    monkeypatch.setattr("kmeans_spark.io.read.scanning.LOCAL_BYTES", 1 << 20 if way == "here" else 0)
    monkeypatch.setattr("kmeans_spark.io.read.scanning.WHOLE_BYTES", 0)
    with Runtime(None, spark) as runtime:
        table = read_table(f"{viewfs}/a.parquet", ReadOptions(), runtime)
        assert [table.schema.kind(name) for name in table.columns] == ["date", "date", "number"]
        assert values(table, "at", "date") == values(table, "zoned", "date") == [date(2024, 1, 2)]
    assert spark.conf.get("spark.sql.legacy.parquet.nanosAsLong") == before


def test_parquet_files_may_differ_in_types_and_columns(tmp_path):
    pq.write_table(pa.table({"id": [1], "spend": [5]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"Spend": [2.5], "id": ["x"], "new": [True]}), tmp_path / "b.parquet")
    assert rows(read(tmp_path)) == [("1", 5.0, None), ("x", 2.5, True)]


def test_a_column_that_is_blank_in_the_head_is_judged_by_its_later_cells(tmp_path):
    table = read(write(tmp_path / "a.csv", "id,a,b,c\n" + "1,,NA,\n" * 200_000 + "2,3,4,\n"))
    assert [table.schema.kind(name) for name in "abc"] == ["number", "number", "text"]


@pytest.mark.parametrize(
    ("lines", "notes"),
    [
        ('2,"one\n\ntwo"', ["one\n\ntwo"]),
        ('2,"hello\nworld, again"', ["hello\nworld, again"]),
        ('2,5" disk\n2,3" disk', ['5" disk', '3" disk']),
        (r'2,"say \"a, b\""' + "\n" + r'2,"27\""', ['say "a, b"', '27"']),
        ('2,"C:\\"\n2,"a ""b"""', ["C:\\", 'a "b"']),
        ('2, "a, b" ', ["a, b"]),
        ('2,"Yes" he said', ['"Yes" he said']),
        ('2,"Big deal', ['"Big deal']),
        ('2,"Big deal\n' + "1,plain\n" * 800 + '2,TV 27"', ['"Big deal', 'TV 27"']),
        ('2,"Big deal\n2,"a, b"', ['"Big deal', "a, b"]),
    ],
)
@pytest.mark.parametrize("above", [0, 150_000])
def test_quotes_mean_the_same_wherever_they_first_show(tmp_path, lines, notes, above):
    table = read(write(tmp_path / "a.csv", "id,note\n" + "1,plain\n" * above + lines + "\n3,last\n"))
    found = cells(table).filter(pc.field("id") != "1")
    assert found["note"].to_pylist() == [*notes, "last"]
    assert table.reasons == {None: len(notes) + 1 + above + lines.count("plain")}


def test_two_stray_quotes_do_not_join_rows_or_cells(tmp_path):
    table = read(write(tmp_path / "a.tsv", 'id\ta\tb\n1\tx\t"opens\n2\tx\tcloses"\n3\t"x\ty"\n4\tx\ty\n'))
    assert rows(table) == [("1", "x", '"opens'), ("2", "x", 'closes"'), ("3", '"x', 'y"'), ("4", "x", "y")]


def test_catalog_table(spark):
    spark.createDataFrame(ROWS, NAMES).createTempView("shoppers")
    assert customers(read("shoppers", spark)) == EXPECTED
    spark.catalog.dropTempView("shoppers")


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
@pytest.mark.parametrize("is_array", [False, True])
def test_json(tmp_path, encoding, is_array):
    records = [
        json.dumps(record | {"note": "北京市朝阳区的老客户"}, ensure_ascii=False) for record in RECORDS
    ]
    text = "[\n" + ",\n".join(records) + "]" if is_array else "\n".join(records)
    assert customers(read(write(tmp_path / "a.json", text.encode(encoding)))) == EXPECTED


def test_files_of_a_folder_or_glob_are_matched_by_column_name(tmp_path):
    write(tmp_path / "1.csv", CLEAN.rpartition("00005")[0])
    write(tmp_path / "2 b.csv", "June\nTotal Spend;ID;home.city\n-7;00005;\n")
    write(tmp_path / "3.csv", "")
    write(tmp_path / "README.md", "Two months")
    for source in (tmp_path, tmp_path / "*.csv", tmp_path / "{1,2 b}.cs[^x]"):
        assert customers(read(source)) == EXPECTED
    write(tmp_path / "4.csv", "id,age\n1,2\n")
    with pytest.raises(InputError, match=r"4\.csv have different columns"):
        read(tmp_path)


def test_folders_name_columns_as_they_are_written(tmp_path):
    for store in ("00501", "501"):
        write(tmp_path / f"store={store}/a.csv", "客户,消费\n张三丰,5\n李四光,6\n".encode("gbk"))
    table = read(tmp_path)
    assert rows(table, "store", "客户")[::2] == [("00501", "张三丰"), ("501", "张三丰")]
    assert table.schema.holds_codes("store")


@pytest.mark.parametrize(
    ("mark", "source"),
    [
        ("metadata/v1.metadata.json", ""),
        ("metadata/00001-a.metadata.json", "data"),
        (".hoodie/hoodie.properties", ""),
        ("_delta_log/0.json", ""),
        ("_delta_log/0.json", "data/m=1"),
        ("_delta_log/0.json", "data/*/*.parquet"),
        ("_delta_log/0.json", ".."),
    ],
)
def test_the_files_of_a_table_format_are_refused(tmp_path, mark, source):
    write(tmp_path / "t" / mark, "{}")
    write(tmp_path / "t/data/m=1/a.parquet", "PAR1")
    with pytest.raises(InputError, match="deleted rows: give its catalog name"):
        read(tmp_path / "t" / source)


def test_workbook(tmp_path):
    path = str(tmp_path / "a.xlsx")
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Cover": []}).to_excel(book, sheet_name="Cover", index=False)
        pd.DataFrame(RECORDS).to_excel(book, sheet_name="May", index=False, startrow=2, startcol=1)
        pd.DataFrame({"id": [17850], "day": [date(2024, 1, 2)]}).to_excel(book, sheet_name="Old", index=False)
    assert customers(read(path)) == EXPECTED
    assert rows(read(path, sheet="old")) == [("17850", "2024-01-02")]
    with pytest.raises(InputError, match="no sheet 'June'; its sheets are Cover, May, Old"):
        read(path, sheet="June")


def test_workbook_text_may_have_decimal_commas_beside_stored_numbers(tmp_path):
    pd.DataFrame({"a": [1.234], "b": ["1.234"], "c": ["2,5"]}).to_excel(tmp_path / "a.xlsx", index=False)
    table = read(tmp_path / "a.xlsx")
    assert [values(table, name) for name in "abc"] == [[1.234], [1234], [2.5]]


def test_broken_rows_are_kept_with_a_reason(tmp_path):
    table = read(write(tmp_path / "a.csv", "id,a,b\n1,2,3\n2,2,3,4\n3,2,3,\n4,2,\n5,2,3\n6,2,3\n7,2"))
    assert table.count == 7
    assert reasons(table) == ["the row has 2 cells, not 3: 7,2", "the row has 4 cells, not 3: 2,2,3,4"]


def test_broken_json_lines_are_kept_with_a_reason(tmp_path):
    table = read(write(tmp_path / "a.jsonl", '{"id": 1}\n{"id": \n{"id": 3}\n'))
    assert (rows(table), reasons(table)) == ([("1",), ("3",)], ['not a JSON record: {"id":'])


def test_a_writer_may_omit_blanks_at_the_end(tmp_path):
    assert read(write(tmp_path / "a.csv", "id,a,b\n1,2,3\n2,2\n3,2,3\n4,2\n5,2,3\n")).reasons == {None: 5}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('\ufeff"id",text\n1,"two\nlines, ""quoted"""\n2,b\\\n', ['two\nlines, "quoted"', "b\\"]),
        ('id\ttext\n1\t"Yes" he said\n2\t"open\n3\tshut"\n', ['"Yes" he said', '"open', 'shut"']),
        ("id;text\n1;Köln\n2;München €\n".encode("cp1252"), ["Köln", "München €"]),
        ("id|text\n1|廣東的银行\n2|上海的球队\n".encode("gbk"), ["廣東的银行", "上海的球队"]),
        (
            "id,text\n1,中央銀行表示存款利率\n2,球隊在比賽中奪得冠軍\n".encode("big5"),
            ["中央銀行表示存款利率", "球隊在比賽中奪得冠軍"],
        ),
        (
            "id|text\n1|ポイントのお客様です\n2|スポーツの会員\n".encode("shift_jis"),
            ["ポイントのお客様です", "スポーツの会員"],
        ),
    ],
)
def test_text_stays_as_written(tmp_path, text, expected):
    assert cells(read(write(tmp_path / "a.txt", text)))["text"].to_pylist() == expected


def test_an_encoding_may_first_show_past_the_head(tmp_path):
    text = "id,city\n" + "1,Oslo\n" * 1_500_000 + "2,北京市朝阳区\n"
    table = read(write(tmp_path / "a.csv", text.encode("gbk")))
    assert cells(table)["city"][-1].as_py() == "北京市朝阳区"


def test_bytes_that_are_not_of_the_encoding_cost_their_row(tmp_path):
    table = read(
        write(tmp_path / "a.csv", ("id,city\n" + "1,北京\n" * 9).encode() + b"2,K\xf6ln\n"), encoding="utf-8"
    )
    assert table.reasons == {None: 9, "not utf-8 text; pass --encoding": 1}


def test_totals_are_told_from_a_name_by_their_sums(tmp_path):
    body = "brand,litres\nShell,10\nEsso,20\nBP,40\n"
    for name, last in {
        "a": "Total,70",
        "b": "TOTAL,70",
        "c": "Total,25",
        "d": "Total,\n",
        "f": "Total,5\nTotal,6\nTotal,81\n",
        "g": "Sum,70",
        "e": "Total,5\n" * 40_000,
    }.items():
        write(tmp_path / f"{name}.csv", body + last)
    assert read(tmp_path).reasons == {None: 7 * 3 + 1 + 2 + 40_000, "a row of totals": 5}


@pytest.mark.parametrize(
    ("footer", "footers", "totals"),
    [
        (",,210,25.5", 1, 0),
        ("Average,,35,4.25", 1, 0),
        ('"平均：",,35.0,4.2', 1, 0),
        ("Average,,35,4.25\nTotal,,210,25.5\n\nSource: CRM", 1, 1),
        ("Total,,210,25.5\nMean,,35,4.25", 1, 1),
        (",,55,3", 0, 0),
        ("Average,north,35,9", 0, 0),
    ],
)
def test_a_last_row_is_a_footer_only_if_it_holds_the_sums_or_the_means(tmp_path, footer, footers, totals):
    body = "".join(f"c{i},north,{10 * i},{i + 0.75}\n" for i in range(1, 7))
    write(tmp_path / "a.csv", f"rating,region,spend,visits\n{body}{footer}\n")
    write(tmp_path / "b.csv", f"rating,region,spend,visits\n{body},,210,25.5\n")
    found = read(tmp_path).reasons
    assert found["a last row of totals or averages"] == footers + 1 and found["a row of totals"] == totals
    assert found[None] == 12 + (not footers)


def test_folder_of_text_files(tmp_path):
    write(tmp_path / "体育" / "1 a.txt", "中国队获胜，\n球迷欢呼。".encode("gbk"))
    write(tmp_path / "money" / "2%.txt", "Rates rise, again\n")
    write(tmp_path / "3.txt", "")
    assert rows(read(tmp_path)) == [
        ("3.txt", None, None),
        ("money/2%.txt", "money", "Rates rise, again"),
        ("体育/1 a.txt", "体育", "中国队获胜，\n球迷欢呼。"),
    ]


def test_the_driver_opens_few_of_many_files(spark, tmp_path, monkeypatch):
    for number in range(300):
        write(tmp_path / f"{number}.csv", f"id,a\n{number},2\n")
    opened, read_bytes = set(), Location.read_bytes
    monkeypatch.setattr(
        Location, "read_bytes", lambda file, *a: opened.add(file.name) or read_bytes(file, *a)
    )
    assert read(tmp_path, spark).count == 300
    assert opened == {"0.csv"}


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        ("a.csv", "", {}, "is empty"),
        ("a.csv", "id,a\n", {}, "a header and no rows"),
        ("a.csv", CLEAN.encode("gbk"), {"encoding": "UTF8"}, "is not utf-8 text"),
        ("a.csv", CLEAN, {"encoding": "klingon"}, "not a known encoding"),
        ("a.csv", gzip.compress(b"a,b"), {}, r"must end in \.gz"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:40], {}, "cut short"),
        ("_a.csv", CLEAN, {}, "rename"),
        ("a.xlsx", b"PK\x03\x04 torn", {}, "not a workbook"),
        ("a.xls", "<html><table>", {}, "HTML"),
        ("a.parquet", "torn", {}, r"cannot read .*a\.parquet"),
    ],
)
def test_unreadable_files_name_the_cause(tmp_path, name, content, options, cause):
    with pytest.raises(InputError, match=cause) as raised:
        read(write(tmp_path / name, content), **options)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("source", ["missing.csv", "missing/*.csv", "no_database.no_table"])
def test_missing_input_is_named(spark, source):
    with pytest.raises(InputError, match="no such file, folder or table"):
        read(source, spark)


def test_columns_are_found_in_any_letter_case(tmp_path):
    names = read(write(tmp_path / "a.csv", CLEAN)).names
    assert names.find("Total Spend") == "total spend"
    with pytest.raises(InputError, match="--id: the input has no column 'idd'; did you mean 'id'"):
        names.find("idd", "--id")


@pytest.mark.parametrize(
    ("name", "count", "width"),
    [
        ("customers/CC GENERAL.csv", 8950, 18),
        ("customers/CDNOW_master.txt", 69659, 4),
        ("customers/Mall_Customers.csv", 200, 5),
        ("customers/Telco-Customer-Churn.csv", 7043, 21),
        ("customers/car_data_gbk.csv", 31, 5),
        ("customers/consumption_data.xls", 940, 4),
        ("customers/marketing_campaign.csv", 2240, 29),
        ("customers/marketing_campaign.xlsx", 2240, 29),
        ("customers/online_retail.csv.gz", 541909, 8),
        ("customers/wholesale_customers.csv", 440, 8),
        ("news/bbc.tsv", 2225, 3),
        ("news/headlines.tsv", 20000, 3),
        ("news/sogou.tsv", 3000, 3),
        ("shapes/digits_tsne.csv", 1000, 3),
        ("shapes/birch1.csv", 100000, 3),
        ("shapes/testSet.txt", 80, 2),
    ],
)
def test_real_files_have_their_published_size(data_dir, name, count, width):
    table = read(data_dir / name)
    assert (len(table.columns), table.reasons) == (width, {None: count})
