"""One table, saved in the ways that people save it."""

import gzip

import numpy as np
import pytest

import gnisi
from lazygraph.support.errors import InputError

NAMES = ("Größe", "b", "NA", "d")
VALUES = np.random.default_rng(0).normal(5, 2, (24, 4)).round(2)
SPINS = np.where(np.quantile(VALUES, 0.25, axis=0) < VALUES, 1, -1)
BODY = [f"p{k}," + ",".join(map(str, row)) for k, row in enumerate(VALUES)]
HEADER = "person," + ",".join(NAMES)
CLEAN = "\n".join([HEADER, *BODY]) + "\n"
SIDEWAYS = "".join(
    "\t".join([name, "about it", *map(str, row)]) + "\n" for name, row in zip(NAMES, VALUES.T, strict=True)
)
SAMPLES = "\t".join(f"p{k}" for k in range(24)) + "\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return gnisi.read_table(tmp_path / name, **options)

    return read


def assert_clean(table):
    assert table.names == NAMES
    np.testing.assert_array_equal(table.spins, SPINS)


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "CRLF and blank rows": CLEAN.replace("\n", "\r\n,,,,\r\n"),
    "title": "Heights, 2020\n\n" + CLEAN,
    "padded": CLEAN.replace(",", " ,  "),
    "unnamed ID": CLEAN.removeprefix("person"),
    "R's write.table": " ".join(f'"{name}"' for name in NAMES) + "\n" + "\n".join(BODY).replace(",", " "),
    "separator after every row": CLEAN.replace("\n", ",\n"),
    "separator after data rows": HEADER + "\n" + "".join(row + ",\n" for row in BODY),
    "labelled totals": CLEAN + "Total,1,2,3,4\n",
    "bare totals": CLEAN + "," + ",".join(f"{total:.2f}" for total in VALUES.sum(axis=0)),
    "a total on top": CLEAN.replace("\n", "\nTotal,1,2,3,4\n", 1),
    "statistics below": CLEAN
    + "".join(
        f"{label}," + ",".join(f"{x:.2f}" for x in values) + "\n"
        for label, values in [("Mean", VALUES.mean(0)), ("SD", VALUES.std(0, ddof=1)), ("Max", VALUES.max(0))]
    ),
    "bare means": CLEAN + "," + ",".join(f"{mean:.3f}" for mean in VALUES.mean(axis=0)),
    "a person called Max": CLEAN.replace("p23", "Max"),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "numpy.savetxt": "# " + " ".join(NAMES) + "".join("\n" + " ".join(map(str, row)) for row in VALUES),
    "Markdown": "".join(f"| {row.replace(',', ' | ')} |\n" for row in [HEADER, ",".join(["---"] * 5), *BODY]),
    "dates as numbers": HEADER
    + ",when"
    + "".join(f"\n{row},2024{k * 5 % 12 + 1:02}15" for k, row in enumerate(BODY)),
    "what Qualtrics adds": HEADER
    + ",Duration (in seconds),LocationLatitude"
    + "".join(f"\n{row},{k * k % 17},{k}.5" for k, row in enumerate(BODY)),
    "numbered rows": CLEAN.replace("\np", "\n").replace("person", "nr"),
    "an index that repeats": CLEAN.removeprefix("person").replace("\np1", "\np").replace("\np", "\n1"),
    "an index saved twice": ",Unnamed: 0"
    + HEADER[6:]
    + "".join(f"\n{k},{k * k % 29}," + row.partition(",")[2] for k, row in enumerate(BODY)),
    "notes below": CLEAN + "\nSource: our survey,,,,\n* in metres\n",
    "Qualtrics": CLEAN.replace(
        "\n", "\nWho?,How tall?,B?,C?,D?\n" + ",".join(['"{""ImportId"":""Q""}"'] * 5) + "\n", 1
    ),
    "GEO": '!Series_title\t"Ours"\n!series_matrix_table_begin\nID_REF\t'
    + SAMPLES
    + SIDEWAYS.replace("\tabout it", "")
    + "!series_matrix_table_end\n",
    "decomposed accent": CLEAN.replace("ö", "o\u0308"),
}


@pytest.mark.parametrize("way", SAVED)
def test_gives_the_clean_result(read, way):
    assert_clean(read(SAVED[way]))


def test_gzip_and_a_named_encoding(read):
    assert_clean(read(gzip.compress(CLEAN.encode("cp1252")), "t.CSV.gz", encoding="windows-1252"))


def test_what_is_passed_over_is_named(read):
    text = repr(read("Heights\n" + CLEAN + "Total,1,2,3,4\n"))
    assert all(word in text for word in ["Heights", "'Total' on line 27", "row labels: person"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(",b,", ",d,"), r"repeated names \(d\)"),
        (CLEAN.encode("cp1252"), "--encoding"),
        (CLEAN[:-12], "line 25: 3 cells where most rows have 5"),
        (CLEAN + "p99,1,2,3,4,5\n", "line 26: 6 cells"),
        (CLEAN + "p99,1.5,#DIV/0!,3,4\n", "'b' has '#DIV/0!' at line 26"),
        (CLEAN + "p99,1.5,inf,3,4\n", "'b' has 'inf' at line 26"),
        (CLEAN + 'p99,"1,234",2,3,4\n', "'1,234' at line 26.*--decimal"),
        (CLEAN.replace("\n", "\n,cm,kg,s,m\n", 1), "line 2.*units or a second header"),
        (CLEAN + CLEAN, "'Größe' at line 26"),
        ("0,1\n" + "1,1\n0,1\n1,0\n" * 3, "line 1: 0, 1 could number the columns.*--no-header"),
        ("1,2,3\n" + "1,1,3\n2,3,1\n" * 3, "line 1: 1, 2, 3 could number the columns"),
        ("a;b\n1.234;950\n870;2.100\n1.500;1.020\n", "'1.234' at line 2.*--decimal"),
        ("a,b\nx,\n,x\nx,x\n", "write 0 for absent"),
        (HEADER, "no rows of data"),
        ("a\n1\n0\n1\n", "needs two"),
    ],
)
def test_what_is_ambiguous_or_damaged_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("marks", [",.", ".,", "\u202f,", "'."])
def test_grouped_digits_are_numbers_where_that_is_certain(read, marks):
    style = str.maketrans(",.", marks)
    text = "a;b\n" + "".join(f"{a:,.2f};{b:,.2f}\n".translate(style) for a, b in 300 * VALUES[:, :2] - 1000)
    np.testing.assert_allclose(read(text).graded.values, 300 * VALUES[:, :2] - 1000)


def test_three_digits_after_a_comma_need_the_decimal_mark(read):
    text = "a\tb\n" + "".join(f"{k},125\t{9 - k},500\n" for k in [3, 1, 4, 2, 5, 6])
    with pytest.raises(InputError, match="--decimal"):
        read(text)
    assert read(text, decimal=",").graded.values[0].tolist() == [3.125, 6.5]


@pytest.mark.parametrize(
    ("first", "names"),
    [
        ("1,0,1", None),
        (",0,1", None),
        ("0,1,2", ("0", "1", "2")),
        ("2019,2020,2021", ("2019", "2020", "2021")),
        ("y,n,NA", ("y", "n", "NA")),
        ("# a,b,c", ("a", "b", "c")),
    ],
)
def test_the_first_row_is_a_header_only_if_unlike_the_rest(read, first, names):
    table = read(first + "\n" + "0,1,1\n1,0,0\n1,1,0\n" * 2)
    assert (table.names, len(table.spins)) == ((names, 6) if names else (("s0", "s1", "s2"), 7))


def test_pandas_numbers_above_two_columns(read):
    body = "1,1\n0,1\n1,0\n"
    assert len(read("0,1\n" + body, header=True).spins) == 3
    assert len(read("0,1\n" + body, header=False).spins) == 4
    assert read("0,1\n" + body.replace("0", "0.0").replace("1", "1.0")).names == ("0", "1")


def test_wavelengths_are_names(read):
    text = "400.5,410.5,420.5,430.5" + "".join("\n" + row.partition(",")[2] for row in BODY)
    np.testing.assert_array_equal(read(text).spins, SPINS)


@pytest.mark.parametrize(("no", "yes"), [("нет", "да"), ("wrong", "correct"), ("2 = No", "1 = Yes")])
def test_the_word_that_affirms_is_active(read, no, yes):
    assert read(f"a,b\n{yes},{no}\n{no},{yes}\n{no},{no}\n").spins.tolist() == [[1, -1], [-1, 1], [-1, -1]]


@pytest.mark.parametrize("rare", ["YES", "  yes       "])
def test_a_spelling_that_few_rows_have_is_read_like_the_others(read, rare):
    cells = np.random.default_rng(0).choice(["yes", "no", ""], (5000, 3), p=[0.49, 0.49, 0.02]).astype(object)
    expected = (cells == "yes") * 1 - (cells == "no")
    cells[4321, 1], expected[4321, 1] = rare, 1
    table = read("a,b,c\n" + "\n".join(map(",".join, cells)))
    np.testing.assert_array_equal(table.spins, expected[expected.any(axis=1)])


def test_numbers_above_pandas_index_are_names(read):
    table = read(",0,1\n0,1,1\n1,0,1\n2,1,0\n")
    assert (table.names, len(table.spins)) == (("0", "1"), 3)


def test_cells_of_one_character_read_like_any_others(read):
    cells = np.random.default_rng(0).choice(list("yYnN? ."), (40, 6))
    tight, padded = (read("a,b,c,d,e,f\n" + "\n".join(map(mark.join, cells))) for mark in (",", " , "))
    expected = np.isin(cells, ["y", "Y"]) * 1 - np.isin(cells, ["n", "N"])
    np.testing.assert_array_equal(tight.spins, expected)
    np.testing.assert_array_equal(padded.spins, expected)


def test_numbers_that_name_rows_are_no_sample(read):
    rows = (
        f"{code}\t" + "\t".join(map(str, row)) + "\n"
        for code, row in zip([71, 46, 19, 38], VALUES.T, strict=True)
    )
    table = read("transcript\t" + SAMPLES + "".join(rows), variables_in_rows=True)
    assert table.names == ("71", "46", "19", "38")
    np.testing.assert_array_equal(table.spins, SPINS)


def test_answers_and_row_labels_do_not_make_a_header(read):
    assert len(read("ann,y,n\nbob,n,?\ncy,y,y\ndi,n,y\n").spins) == 4


def test_variables_in_rows(read):
    table = read("gene\tnote\t" + SAMPLES + SIDEWAYS, variables_in_rows=True)
    assert_clean(table)
    assert "no samples: note" in repr(table)


def test_gct_annotations_are_not_data_but_can_be_adjusted_for(read):
    assert_clean(read("#1.2\n4\t24\nName\tDescription\t" + SAMPLES + SIDEWAYS, "t.gct"))
    treated = "treated\tna\tna\t" + "\t".join("01" * 12) + "\n"
    text = "#1.3\n4\t24\t2\t1\nid\tnote\tsize\t" + SAMPLES + treated + SIDEWAYS.replace("it\t", "it\t900\t")
    assert_clean(read(text, "t.gct"))
    assert read(text, "t.gct", adjust="treated").adjusted == ("treated",)


def test_gct_cut_short(read):
    with pytest.raises(InputError, match="promises 6 rows"):
        read("#1.2\n5\t24\nName\tDescription\t" + SAMPLES + SIDEWAYS, "t.gct")


def test_too_many_variables_are_refused_unparsed_but_can_be_picked_from(read, tmp_path):
    text = "gene,a,b,c\n" + "".join(f"g{k},1.5,2.5,{k}.5\n" for k in range(3000)) + "odd,1.5,oops,2\n"
    with pytest.raises(InputError, match=r"3,001 variables.*--columns"):
        read(text, variables_in_rows=True)
    (tmp_path / "list.txt").write_text("# wanted\ng7\n\ng2\n")
    picked = read(
        text, variables_in_rows=True, columns=[tmp_path / "list.txt", "g29?", "g5,g6"], exclude="g29[1-9]"
    )
    assert picked.names == ("g7", "g2", "g290", "g5", "g6")
    with pytest.raises(InputError, match=r"no variable G7\. Did you mean g7"):
        read(text, variables_in_rows=True, columns=["G7", "g2"])
