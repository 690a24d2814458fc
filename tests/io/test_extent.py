import pytest
from kmeans_spark.io.dialect import ALIGNED, Dialect, sniff
from kmeans_spark.io.extent import find_extent
from kmeans_spark.io.table import ReadOptions

from kmeans_spark.errors import InputError

HEADER = "id,city,spend,visits"
BODY = ["c1,Oslo,1.5,3", "c2,Lima,2.5,4", "c3,Oslo,3.5,5", "c4,Rome,4.5,6"]


def extent_of(lines):
    text = "\n".join(lines) + "\n"
    return find_extent(sniff(text, ReadOptions()).split(text), is_whole=True)


@pytest.mark.parametrize(
    ("above", "between", "below"),
    [
        (["Customers in May"], [], []),
        (["Customers,,,", ",,,"], [], [",,,", ",,,"]),
        (["Exported:,2024-05-01", "Rows:,4"], [], []),
        (["Sales, by city, in May, 2024 edition", ""], [], []),
        (["# made by a tool, version 3, on Monday"], [], []),
        (["sep=,"], [], []),
        (["Who,,How much,"], [], []),
        ([], [",,EUR,-"], []),
        ([], [",,-,-"], []),
        ([], ["编号,城市,金额,次数"], []),
        ([], [], ["Total,,12,18"]),
        ([], [], ["合计,,12,18", "", "Confidential"]),
        ([], [], ["Source: the shop,,,"]),
    ],
)
def test_what_surrounds_a_table_is_left_out(above, between, below):
    extent = extent_of([*above, HEADER, *between, *BODY, *below])
    assert ",".join(extent.names.values()) == HEADER
    assert [",".join(row) for row in extent.body] == BODY


@pytest.mark.parametrize("row", ["c0,Oslo,,", "c0,Oslo,NA,NA", "c0,Oslo,unknown,unknown", "c0,,,"])
def test_a_sparse_first_or_last_row_is_data(row):
    assert [",".join(cells) for cells in extent_of([HEADER, row, *BODY, row]).body] == [row, *BODY, row]


@pytest.mark.parametrize(
    "lines",
    [
        BODY,
        ["1;2,5", "2;3,5", "3;4,5"],
        ["0,1", "1,1", "2,0"],
        ["sport\tThe cup final", "money\tRates rise", "sport\tA late goal"],
        ["Rates rise for a third month", "A late goal wins the cup", "Storms close the harbour"],
    ],
)
def test_no_row_is_taken_for_a_missing_header(lines):
    extent = extent_of(lines)
    assert extent.names[0] == "column_1"
    assert len(extent.body) == len(lines)


@pytest.mark.parametrize(
    ("lines", "names"),
    [
        (["id,2023,2024", "a,5,6", "b,7,8"], ["id", "2023", "2024"]),
        (["0,1", "0.5,1.5", "2.5,3.5"], ["0", "1"]),
        ([",a,b", "0,5,6", "1,7,8"], ["Unnamed: 0", "a", "b"]),
        (["a,b", "r1,5,6", "r2,7,8"], ["Unnamed: 0", "a", "b"]),
        (["a,A,a,", "1,2,3,", "4,5,6,"], ["a", "A_2", "a_3"]),
        (["News", "id,topic,text", "a,sport,Goal", "b,money,Rates"], ["id", "topic", "text"]),
        (["text", "Rates rise, again", "A late goal wins", "Storms close it"], ["text"]),
    ],
)
def test_names(lines, names):
    assert list(extent_of(lines).names.values()) == names


@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        ("Sales, draft\n\nid;a\n1;1,5\n2;2,5\n", Dialect(";", '"', '"')),
        ('id,t\n1,"say \\"a, b\\""\n2,c\n', Dialect(",", '"', "\\")),
        ('id,t\n1,"C:\\"\n2,"a ""b"""\n', Dialect(",", '"', '"')),
        ('id\tt\n1\t"Yes" he said\n2\tno\n', Dialect("\t")),
        ('"id"\t"t"\n1\t"a"\n2\t"b"\n', Dialect("\t", '"', '"')),
        ('id\tt\n1\t"Whole"\n' + "2\tno\n" * 200 + '3\t"Yes" he said\n', Dialect("\t")),
        ("id\tt\n" + "1\tno\n" * 200 + '2\t"a ""b"""\n', Dialect("\t", '"', '"')),
        ("id;t\n" + ('1;"' + "Rates rise, again.\n" * 50 + '"\n') * 9, Dialect(";", '"', '"')),
        ("text\n" + "A late goal\nStorms\n" * 9 + "Rates rise, again\n", Dialect("\t")),
        (" id  a\n 01  2.5\n 02 13.5\n", Dialect(ALIGNED[0])),
        ("id  full name   a\n01  Ann B Lee   2\n02  Bo          3\n", Dialect(ALIGNED[1])),
    ],
)
def test_dialects(text, dialect):
    assert sniff(text, ReadOptions()) == dialect


@pytest.mark.parametrize("options", [ReadOptions(sep="::"), ReadOptions(quote="<<")])
def test_marks_of_several_characters_are_refused(options):
    with pytest.raises(InputError, match="one character"):
        sniff("a,b\n1,2\n", options)
