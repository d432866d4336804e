import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lazygraph.files import quoting

CELL = st.text('a,"\né', max_size=4).map("x{}y".format) | st.sampled_from(['"', '""', ",", "z"])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.lists(CELL, min_size=1, max_size=3), min_size=1, max_size=4), st.integers(1, 9), st.booleans()
)
def test_what_the_csv_module_writes_is_read_back_across_blocks(table, block, windows):
    file, lines = io.StringIO(), []
    for row in table:
        lines.append(file.getvalue().count("\n") + 1)
        csv.writer(file, lineterminator="\n").writerow(row)
    text = file.getvalue().replace("\n", "\r\n" if windows else "\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(quoting, "_BLOCK", block)
        rows = quoting.unquoted_rows(text.encode(), ",", "t.csv")
    assert list(rows) == [[cell.replace("\n", " ") for cell in row] for row in table]
    assert rows.lines.tolist() == lines


@pytest.mark.parametrize("text", [b'5" disk,"a"', b'"a"b,c', b'a,"b'])
def test_other_quotes_are_left_to_the_csv_module(text):
    assert quoting.unquoted_rows(text, ",", "t.csv") is None
