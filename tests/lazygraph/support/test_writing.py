import os

import pytest

import lazygraph as lg
from lazygraph.support.writing import output_folder


def write(folder, error=None):
    with output_folder(folder) as staging:
        (staging / "a").write_text("new")
        (staging / "b").write_text("new")
        if error:
            raise error


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_failed_run_leaves_the_folder_as_it_was(tmp_path, error):
    (tmp_path / "a").write_text("old")
    with pytest.raises(error):
        write(tmp_path, error)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_nothing_moves_if_one_file_cannot(tmp_path):
    (tmp_path / "a").write_text("old")
    (tmp_path / "b").mkdir()
    with pytest.raises(lg.InputError, match="in the way"):
        write(tmp_path)
    assert (tmp_path / "a").read_text() == "old"


def test_other_files_stay(tmp_path):
    (tmp_path / "notes").write_text("mine")
    write(tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "a": "new",
        "b": "new",
        "notes": "mine",
    }


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    (tmp_path / "a").touch(0o600)
    write(tmp_path)
    assert ((tmp_path / "a").read_text(), (tmp_path / "a").stat().st_mode & 0o777) == ("new", 0o600)


def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(tmp_path / "a")
    with pytest.raises(lg.InputError, match="in the way"):
        write(tmp_path)
    assert (tmp_path / "a").is_fifo()
