import sys

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import gnisi
from lazygraph.support.errors import InputError, MissingExtraError

BITS = np.random.default_rng(0).integers(2, size=(30, 3)).astype(float)
FRAME = pd.DataFrame(BITS, columns=["a", "2020", "NA"], index=pd.Index(BITS[::-1, 0], name="key"))


def excel(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame([["Read me"]]).to_excel(book, sheet_name="cover", header=False, index=False)
        FRAME.rename(columns={"2020": 2020}).to_excel(
            book, sheet_name="data", startrow=2, startcol=1, index=False
        )


def matlab_73(path):
    """HDF5 behind MATLAB's 512-byte header. MATLAB stores columns first, so HDF5 sees the transpose."""
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("X", data=BITS.T).attrs["MATLAB_class"] = np.bytes_("double")
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WRITERS = {
    "t.xlsx": (excel, True),
    "t.parquet": (FRAME.to_parquet, True),
    "t.npy": (lambda path: np.save(path, BITS), False),
    "big-endian.npy": (lambda path: np.save(path, BITS.astype(">f8")), False),
    "records.npy": (lambda path: np.save(path, FRAME.to_records(index=False)), True),
    "t.npz": (lambda path: np.savez_compressed(path, X=BITS, h=[1, 2]), False),
    "t.mat": (
        lambda path: scipy.io.savemat(path, {"X": BITS, "genes": FRAME.columns.to_numpy(object)}),
        True,
    ),
    "sparse.mat": (lambda path: scipy.io.savemat(path, {"data": {"X": scipy.sparse.csc_array(BITS)}}), False),
    "v73.mat": (matlab_73, False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_spins(tmp_path, name):
    write, named = WRITERS[name]
    write(tmp_path / name)
    table = gnisi.read_table(tmp_path / name)
    np.testing.assert_array_equal(table.spins, 2 * BITS - 1)
    assert table.names == (tuple(FRAME) if named else ("s0", "s1", "s2"))


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_cut_short_is_named(tmp_path, name):
    path = tmp_path / name
    WRITERS[name][0](path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=name):
        gnisi.read_table(path)


@pytest.mark.filterwarnings("ignore")  # The libraries' own, about what they read.
@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith(".mat")])
def test_changed_bytes_give_spins_or_a_message(tmp_path, name):
    path, rng = tmp_path / name, np.random.default_rng(0)
    WRITERS[name][0](path)
    whole = np.fromfile(path, np.uint8)
    for _ in range(60):
        np.where(rng.random(len(whole)) < 2 / len(whole), rng.integers(256), whole).astype("B").tofile(path)
        try:
            assert np.isin(gnisi.read_table(path).spins, [-1, 0, 1]).all()
        except InputError as error:
            assert name in str(error)


def test_damage_that_crashes_scipys_reader_is_an_error(tmp_path):
    path = tmp_path / "t.mat"
    scipy.io.savemat(path, {"X": BITS})
    content = bytearray(path.read_bytes())
    content[176] = 255  # The type of the matrix's values.
    path.write_bytes(content)
    with pytest.raises(InputError, match="as a MATLAB file"):
        gnisi.read_table(path)


def test_one_of_several_matrices_must_be_chosen(tmp_path):
    np.savez(tmp_path / "t.npz", X=BITS, Y=BITS[:10].T)
    with pytest.raises(InputError, match=r"X \(30, 3\), Y \(3, 10\).*--sheet"):
        gnisi.read_table(tmp_path / "t.npz")
    assert gnisi.read_table(tmp_path / "t.npz", sheet="Y", variables_in_rows=True).spins.shape == (10, 3)


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "t.npy", np.array([[1, None]], object))
    with pytest.raises(InputError, match="Object arrays"):
        gnisi.read_table(tmp_path / "t.npy")


def test_a_formulas_error_is_not_taken_for_an_empty_cell(tmp_path):
    book = openpyxl.Workbook()
    for row in [list("abc"), *BITS.tolist(), [1, "#DIV/0!", "#N/A"]]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="'b' has '#DIV/0!' at line 32"):
        gnisi.read_table(tmp_path / "t.xlsx")
    assert gnisi.read_table(tmp_path / "t.xlsx", missing="#DIV/0!").missing == 2


def test_a_stray_cell_in_a_sheets_far_corner_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="XFD1048576"):
        gnisi.read_table(tmp_path / "t.xlsx")


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymatreader", None)
    with pytest.raises(MissingExtraError, match=r"pip install.*matlab"):
        gnisi.read_table(tmp_path / "t.mat")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux caps the memory.")
def test_a_matlab_file_that_claims_gigabytes_is_refused(tmp_path):
    scipy.io.savemat(tmp_path / "t.mat", {"X": np.array(["a", "b"], object)})
    shape, claimed = np.array([[1, 2], [1, 200_000_000]], "i4")
    data = (tmp_path / "t.mat").read_bytes()
    (tmp_path / "t.mat").write_bytes(data.replace(shape.tobytes(), claimed.tobytes(), 1))
    with pytest.raises(InputError, match="claims more data"):
        gnisi.read_table(tmp_path / "t.mat")
