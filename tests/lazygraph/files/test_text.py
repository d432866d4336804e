import csv
import gzip
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lazygraph.files.splitting import split_rows
from lazygraph.files.text import read_text, read_utf8, write_csv
from lazygraph.support.errors import InputError

CLEAN = "name,Größe,b,c\nx,1,0,1\ny,0,1,1\nz,1,1,0\n"
CELLS = [line.split(",") for line in CLEAN.splitlines()]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN + ",,,\n  \n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Our survey\n" + CLEAN,
        "Our survey, 2020\n\n" + CLEAN,
        "Our survey,,,\nExported,today,,\n,,,\n" + CLEAN,
        CLEAN.replace("\n", "\n---,:---,---,---\n", 1),
        CLEAN + "\x1a",
        "# a comment\n" + CLEAN.replace(",", " "),
        "A long title with many words\n\n" + CLEAN.replace(",", " "),
        CLEAN.replace("name", '"name"').replace("x,", '"x", ').replace(",c", ', "c"'),
    ],
)
def test_ways_of_saving_give_the_same_cells(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert list(split_rows(read_utf8(tmp_path / "t.csv"), "t")) == CELLS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings_that_identify_themselves_and_gzip(tmp_path, encoding):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode(encoding)))
    assert read_text(tmp_path / "t.csv.gz") == CLEAN


def test_another_encoding_is_never_guessed(tmp_path):
    (tmp_path / "t.csv").write_bytes(CLEAN.encode("cp1252"))
    with pytest.raises(InputError, match=r"line 1.*--encoding windows-1252"):
        read_text(tmp_path / "t.csv")
    assert read_text(tmp_path / "t.csv", "windows-1252") == CLEAN


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", None, "no such file"),
        ("t.csv", b"", "empty"),
        ("t.csv", b",,\n \n", "empty"),
        ("t.csv", CLEAN.encode("utf-16-le")[:10], "NUL"),
        ("t.csv", b'a,b\n1,2\n"3,4\n5,6\n', "line 3.*never closed"),
        ("t.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged gzip"),
    ],
)
def test_unusable_files_name_the_cause(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        split_rows(read_utf8(tmp_path / name), name)


def test_the_size_limit_applies_after_unzipping(tmp_path):
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"0" * 2**21))
    with pytest.raises(InputError, match="more than 1 MiB"):
        read_text(tmp_path / "t.gz", limit=2**20)


def test_decimal_commas_do_not_make_commas_the_separator():
    assert list(split_rows(b"1,5;2,5\n3,5;4,5\n", "t")) == [["1,5", "2,5"], ["3,5", "4,5"]]


@pytest.mark.parametrize(
    "text", ["1,,,\n1,0,1,1\n0,1,1,0\n", "a,b,c\n\nx,1,0,1\ny,0,1,1\n", "ann bob\nbob cy 2\ncy di 3\n"]
)
def test_short_rows_of_the_table_are_not_titles(text):
    assert len(split_rows(text.encode(), "t")) == 3


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.lists(st.text('a,;"\n 1', max_size=5), min_size=3, max_size=3), min_size=1, max_size=5))
def test_cells_agree_with_the_csv_module(table):
    table = [[*row, "end"] for row in table]
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(table)
    found = split_rows(file.getvalue().encode(), "t", ",")
    assert [list(map(str.split, row)) for row in found] == [list(map(str.split, row)) for row in table]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("quote", ["", '"'])
def test_rows_that_span_many_blocks_keep_their_cells_and_lines(ending, quote):
    rng = np.random.default_rng(0)
    table = [[f"r{k}", *rng.choice(["", "é", "x" * 40], k % 4).tolist()] for k in range(20_000)]
    lines = [
        ";".join(quote + cell + quote for cell in row) + ending * (1 + k % 2) for k, row in enumerate(table)
    ]
    rows = split_rows(("a;b;c;d" + ending + "".join(lines)).encode(), "t").part(1)
    assert list(rows) == table
    assert rows.lines.tolist() == [2 + k + k // 2 for k in range(len(table))]
    picked = [cell for block in rows.strings(np.array([1, 3])) for cell in block.to_pylist()]
    assert picked == [cell for row in table for cell in [*row, "", "", ""][1:4:2]]


def test_decimal_commas_between_spaces_do_not_either():
    assert list(split_rows(b"1,5 2,5\n3,5 4,5\n", "t")) == [["1,5", "2,5"], ["3,5", "4,5"]]


def test_written_names_are_not_formulas(tmp_path):
    write_csv(tmp_path / "t.csv", {"=a": ["=1+1", "@x", "-1"], "b": ["", 'a"b', " +cmd"], "c": [-0.5, 1, 2]})
    with open(tmp_path / "t.csv", newline="") as file:
        assert list(zip(*csv.reader(file), strict=True)) == [
            ("'=a", "'=1+1", "'@x", "-1"),
            ("b", "", 'a"b', "' +cmd"),
            ("c", "-0.5", "1", "2"),
        ]
