"""Fuzzes the reader: any bytes give rows that add up, or an InputError.

pip install atheris && python tests/io/fuzz_reader.py -max_total_time=300
"""

import logging
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["kmeans_spark.io.read"]):
    from reading import cells, read, values

from kmeans_spark.errors import InputError

# Most bytes stand for pieces of tables, as random ones would seldom get past the header.
PIECES = [
    b",",
    b",",
    b";",
    b"\t",
    b"\n",
    b"\n",
    b"\r\n",
    b'"',
    b'""',
    b"\\",
    b" ",
    b"1",
    b"23",
    b"456",
    b".",
    b"-",
]
PIECES += [
    b"a",
    b"Total",
    b"NA",
    b"1/2/2024",
    b"13/1/24",
    b"$",
    b"(",
    b")",
    b"e9",
    "万".encode(),
    b"\x96|",
    b'{"a":',
    b"}",
]
HEADS = [b"", b"id,a,b\n1,2,x\n2,3,y\n", b"id\ta\n1\t2\n", b"id;a\n1;2,5\n"]
FILE = Path(tempfile.mkdtemp(), "input.csv")


def check(data):
    head = HEADS[data[0] % len(HEADS)] if data else b""
    body = b"".join(
        PIECES[byte % len(PIECES)] if byte < 232 else bytes([byte * 37 % 256]) for byte in data[1:]
    )
    FILE.write_bytes(head + body)
    try:
        table = read(FILE)
    except InputError:
        return
    found = cells(table)
    assert len(found) == table.count
    assert found["__reason"].null_count == table.reasons[None]
    if head and table.columns == head.decode().split("\n")[0].replace("\t", ",").replace(";", ",").split(","):
        # Every letter below the header is in a cell, or in the line that a reason quotes.
        text = "".join(cell or "" for column in found.columns[:-1] for cell in column.to_pylist())
        assert text.count("Total") >= body.count(b"Total") or not (head + body).isascii() or b"\0" in body
        if b'"' not in body and body.isascii() and all(byte >= 32 or byte in b"\t\r\n" for byte in body):
            lines = [line for line in (head + body).splitlines()[1:] if line.strip(b",;\t |\\")]
            assert len(lines) <= table.count
    for name in table.columns:
        for kind in ("number", "date", "text"):
            with suppress(InputError):
                assert len(values(table, name, kind)) == table.reasons[None]


if __name__ == "__main__":
    logging.disable()
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
