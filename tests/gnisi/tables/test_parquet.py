import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gnisi
from lazygraph import InputError


def test_a_long_text_that_recurs_is_never_written_out(tmp_path):
    bits = np.random.default_rng(0).integers(2, size=(2, 40_000))
    text = pa.DictionaryArray.from_arrays(0 * bits[0], ["x" * 100_000])  # 4 GB in all.
    answers = np.array(["no", "yes", None])[np.append(bits[1, :-1], 2)]
    columns = {"t": text, "a": bits[0], "b": answers}
    pq.write_table(pa.table(columns), tmp_path / "t.parquet", store_schema=False)
    table = gnisi.read_table(tmp_path / "t.parquet")
    np.testing.assert_array_equal(table.spins[:-1], 2 * bits.T[:-1] - 1)
    assert table.missing == 1


@pytest.mark.parametrize(
    ("limit", "message"),
    [("MOST_CELLS", "16 values"), ("MOST_NESTED", "8 values inside"), ("MOST_BYTES", "bytes")],
)
def test_limits_are_checked_before_decoding(tmp_path, monkeypatch, limit, message):
    pd.DataFrame({"a": [0, 1, 1, 0], "b": [1, 1, 0, 0], "c": [[1, 2]] * 4}).to_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr(f"gnisi.tables.parquet.{limit}", 3)
    monkeypatch.delattr(pq.ParquetFile, "read")
    with pytest.raises(InputError, match=f"{message}.*the limit is"):
        gnisi.read_table(tmp_path / "t.parquet")
