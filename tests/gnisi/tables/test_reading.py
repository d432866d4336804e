"""Generated and damaged text gives a table or a clear error, never anything else."""

import contextlib

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import gnisi
from lazygraph.support.errors import InputError

PIECES = [
    "0",
    "1",
    "1",
    "2",
    "y",
    "n",
    "a",
    "Total",
    "NA",
    "",
    "",
    "1.5",
    "1,5",
    "1e999",
    '"',
    "#",
    "é",
    " ",
    "²",
]
ROWS = st.integers(1, 5).flatmap(
    lambda width: st.lists(st.lists(st.sampled_from(PIECES), min_size=width, max_size=width), max_size=8)
)
OPTIONS = [
    {},
    {"variables_in_rows": True},
    {"threshold": 1},
    {"bin_width": 0.5},
    {"adjust": "a"},
    {"header": False},
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(ROWS, st.sampled_from(",;\t "), st.sampled_from(OPTIONS), st.sampled_from(["", "#1.2\n2 2\n"]))
def test_any_text_gives_spins_or_an_input_error(tmp_path_factory, rows, separator, options, start):
    path = tmp_path_factory.getbasetemp() / "generated.csv"
    path.write_text(start + "\n".join(map(separator.join, rows)), encoding="utf-8")
    with contextlib.suppress(InputError):
        table = gnisi.read_table(path, **options)
        assert table.spins.shape[1] == len(set(table.names)) >= 2
        assert np.isin(table.spins, [-1, 0, 1]).all()
