import pytest
from reading import read, rows, write

from kmeans_spark.errors import InputError
from kmeans_spark.io.read.dialect import ALIGNED, sniff
from kmeans_spark.io.read.options import ReadOptions

HEADER = "id,city,spend,visits"
BODY = ["c1,Oslo,1.5,3", "c2,Lima,2.5,4", "c3,Oslo,3.5,5", "c4,Rome,4.5,6"]


@pytest.fixture
def table_of(tmp_path):
    return lambda lines: read(write(tmp_path / "a.csv", "\n".join(lines) + "\n"))


def lines_of(table):
    return [",".join(cell or "" for cell in row) for row in rows(table)]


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
def test_what_surrounds_a_table_is_not_data_and_below_the_header_is_counted(table_of, above, between, below):
    table = table_of([*above, HEADER, *between, *BODY, *below])
    assert (",".join(table.columns), lines_of(table)) == (HEADER, BODY)
    assert table.count == len([line for line in [*between, *BODY, *below] if line.strip(",")])


@pytest.mark.parametrize(
    "row",
    [
        "c0,Oslo,,",
        "c0,Oslo,NA,NA",
        "c0,Oslo,unknown,unknown",
        "c0,,,",
        "Acme Holdings Ltd,,,",
        "crm:1007,,,",
        "c0,Oslo,unknown,pending",
    ],
)
def test_a_sparse_first_or_last_row_is_data(table_of, row):
    assert sorted(lines_of(table_of([HEADER, row, *BODY, row]))) == sorted([row, *BODY, row])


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
def test_no_row_is_taken_for_a_missing_header(table_of, lines):
    table = table_of(lines)
    assert (table.columns[0], table.reasons) == ("column_1", {None: len(lines)})


@pytest.mark.parametrize(
    ("lines", "names"),
    [
        (["id,2023,2024", "a,5,6", "b,7,8"], ["id", "2023", "2024"]),
        (["0,1", "0.5,1.5", "2.5,3.5"], ["0", "1"]),
        ([",a,b", "0,5,6", "1,7,8"], ["Unnamed: 0", "a", "b"]),
        (["a,b", "r1,5,6", "r2,7,8"], ["Unnamed: 0", "a", "b"]),
        (["a,A,a,", "1,2,3,", "4,5,6,"], ["a", "A_2", "a_3"]),
        (["News", "id,topic,text", "a,sport,Goal", "b,money,Rates"], ["id", "topic", "text"]),
        (["kg", "51,13", "7", "48,8"], ["kg"]),
        (["text", "Rates rise, again", "A late goal wins", "Storms close it"], ["text"]),
    ],
)
def test_names(table_of, lines, names):
    assert table_of(lines).columns == names


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ("Sales, draft\n\nid;a\n1;1,5\n2;2,5\n", ";"),
        ('id,t\n1,"say \\"a, b\\""\n2,c\n', ","),
        ('id,t\n1,"C:\\"\n2,"a ""b"""\n', ","),
        ('id\tt\n1\t"Yes" he said\n2\tno\n', "\t"),
        ('"id"\t"t"\n1\t"a"\n2\t"b"\n', "\t"),
        ('id\tt\n1\t"Whole"\n' + "2\tno\n" * 200 + '3\t"Yes" he said\n', "\t"),
        ("id\tt\n" + "1\tno\n" * 200 + '2\t"a ""b"""\n', "\t"),
        ("id;t\n" + ('1;"' + "Rates rise, again.\n" * 50 + '"\n') * 9, ";"),
        ("text\n" + "A late goal\nStorms\n" * 9 + "Rates rise, again\n", "\t"),
        (" id  a\n 01  2.5\n 02 13.5\n", ALIGNED[0]),
        ("id  full name   a\n01  Ann B Lee   2\n02  Bo          3\n", ALIGNED[1]),
    ],
)
def test_separators(text, separator):
    assert sniff(text, ReadOptions()).separator == separator


@pytest.mark.parametrize("options", [ReadOptions(sep="::"), ReadOptions(quote="<<")])
def test_marks_of_several_characters_are_refused(options):
    with pytest.raises(InputError, match=r"one .*character"):
        sniff("a,b\n1,2\n", options)
