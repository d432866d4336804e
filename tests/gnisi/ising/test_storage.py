import gzip
import json
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import lazygraph as lg
from gnisi import IsingModel
from gnisi.ising import storage

LEAST = {"format": "gnisi-ising-model", "version": 1, "fields": [0.5, 0, 0], "couplings": [[2.0, 0, -1]]}
NUMBERS = st.floats(-1e6, 1e6)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 4) | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
)


def load(content, name="model.json"):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return IsingModel.load(path)


@settings(max_examples=50)
@given(
    st.lists(st.text(st.characters(codec="utf-8")), min_size=3, max_size=3, unique=True),
    st.lists(NUMBERS, min_size=6, max_size=6),
    st.floats(1e-3, 1e3),
    st.sampled_from([np.array, sparse.csr_array]),
    st.sampled_from(["model.json", "model.json.gz"]),
)
def test_round_trip_is_exact(names, values, temperature, form, name):
    a, b, c = values[:3]
    model = IsingModel(
        form([[0, a, b], [a, 0, c], [b, c, 0]]), values[3:], names=names, temperature=temperature
    )
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, name))
        back = IsingModel.load(Path(folder, name))
    assert (back.names, back.temperature, back.fields.tolist()) == (model.names, temperature, values[3:])
    assert type(back.couplings) is type(model.couplings)
    assert (back.couplings != model.couplings).sum() == 0


def test_the_file_is_the_documented_one(tmp_path):
    IsingModel([[0, 0.8, 0], [0.8, 0, -0.5], [0, -0.5, 0]], [0.2, 0, 0], names=["TP53", "MDM2", "MYC"]).save(
        tmp_path / "m"
    )
    assert (tmp_path / "m").read_text() in (Path(__file__).parents[3] / "docs/ising.md").read_text("utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_least_file_as_editors_save_it(encoding):
    model = load(json.dumps(LEAST, indent=2).replace("\n", "\r\n").encode(encoding))
    assert model.couplings.tolist() == [[0, 0, -1], [0, 0, 0], [-1, 0, 0]]
    assert (model.names, model.temperature) == (("s0", "s1", "s2"), 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2, "new": 1}, "version 2.*upgrade"),
        ({"format": "other"}, "format is 'other'"),
        ({"convention": "0/1"}, "convention"),
        ({"temprature": 2}, "unknown field `temprature`"),
        ({"fields": []}, "empty"),
        ({"fields": [0, "one", 0]}, r"fields\[1\]"),
        ({"fields": [0, True, 0]}, r"fields\[1\]"),
        ({"fields": [0, float("nan"), 0]}, "malformed"),
        ({"fields": [0, "nan", 0]}, "finite"),
        ({"fields": [0, 10**400, 0]}, "range"),
        ({"couplings": [[0, 3, 1]]}, "past the last"),
        ({"couplings": [[0, -1, 1]]}, ">= 0"),
        ({"couplings": [[0, 1.5, 1]]}, "Expected `int`"),
        ({"couplings": [[1, 1, 1]]}, "itself"),
        ({"couplings": [[0, 1, 1], [1, 0, 1]]}, r"couplings\[1\].*repeats"),
        ({"names": ["a", "a", "b"]}, "repeated"),
        ({"temperature": -1}, "positive"),
    ],
)
def test_wrong_content_is_named(change, message):
    with pytest.raises(lg.InputError, match="model.json.*" + message):
        load(LEAST | change)


@pytest.mark.parametrize("content", [b"", b"[]", b"a,b\n1,0\n", b"\x80\x04K", b"[" * 10**6, b'{"a":' * 10**6])
def test_other_files_are_refused(content):
    with pytest.raises(lg.InputError, match=r"model\.json"):
        load(content)


@settings(max_examples=200)
@given(
    st.sampled_from([*LEAST, "names", "temperature", "matrix"]),
    JSON,
    st.integers(0, 200),
    st.binary(max_size=2),
    st.booleans(),
)
def test_damage_gives_an_error_or_what_the_file_says(key, value, at, noise, garble):
    text = json.dumps(LEAST if garble else LEAST | {key: value}).encode()
    text = text[: at % len(text)] + noise + text[at % len(text) + 1 :] if garble else text
    try:
        model = load(text)
    except lg.InputError:
        return
    said = json.loads(text)
    assert model.fields.tolist() == list(map(float, said["fields"]))
    for i, j, value in np.array(said["couplings"], float):
        assert model.couplings[int(i), int(j)] == model.couplings[int(j), int(i)] == value


@pytest.mark.parametrize("again", ['"couplings": []', '"version": 1', '"f\\u0069elds": [1, 1, 1]'])
def test_a_repeated_key_is_refused(again):
    with pytest.raises(lg.InputError, match="appears twice"):
        load(f"{json.dumps(LEAST)[:-1]}, {again}}}".encode())


def damaged(text, rng):
    """`text` with a stretch cut out, repeated, moved or overwritten, or with its end lost."""
    a, b, c = sorted(rng.integers(len(text), size=3))
    lines = text.splitlines(keepends=True)
    k = rng.integers(len(lines))
    return [
        text[:a],
        text[:a] + text[a + rng.integers(1, 9) :],
        text[:b] + text[a:],
        text[:a] + text[b:c] + text[a:b] + text[c:],
        text[:a] + rng.bytes(1) + text[a + 1 :],
        text[:a] + rng.choice([b"9" * 400, b"e9", b"-", b"[" * 9_000, b"\0"]) + text[a:],
        b"".join(lines[: k + 1] + lines[k:]),
        b"".join(lines[:k] + lines[k + 1 :]),
    ][rng.integers(8)]


def test_saved_files_that_were_damaged_load_rightly_or_not_at_all(tmp_path, glass, count=400):
    """What loads must be what the standard library reads there, and neither outcome may take much memory."""
    rng, loaded = np.random.default_rng(0), 0
    glass(5).at_temperature(2).save(tmp_path / "model.json")
    whole = (tmp_path / "model.json").read_bytes()
    tracemalloc.start()
    try:
        for _ in range(count):
            zipped = rng.random() < 0.2
            text = damaged(gzip.compress(whole, mtime=0) if zipped else whole, rng)
            try:
                model = load(text, "model.json.gz" if zipped else "model.json")
            except lg.InputError:
                continue
            pairs = json.loads(gzip.decompress(text) if zipped else text, object_pairs_hook=list)
            said, loaded = dict(pairs), loaded + 1
            assert len(said) == len(pairs)
            matrix = np.zeros((len(said["fields"]),) * 2)
            for i, j, value in said["couplings"]:
                matrix[int(i), int(j)] += value
            assert np.array_equal(model.couplings, matrix + matrix.T)
            assert (model.fields.tolist(), model.temperature) == (said["fields"], said.get("temperature", 1))
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
    assert 0.1 * count < loaded < 0.5 * count


def test_a_small_file_cannot_ask_for_a_huge_matrix():
    assert sparse.issparse(load(LEAST | {"fields": [0] * 200_000, "matrix": "dense"}).couplings)


def test_what_could_not_be_read_back_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MOST_VALUES", 5)
    for job in lambda: load(LEAST), lambda: IsingModel.lattice(3).save(tmp_path / "model.json"):
        with pytest.raises(lg.InputError, match="holds at most"):
            job()
    assert not list(tmp_path.iterdir())
