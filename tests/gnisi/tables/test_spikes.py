from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import gnisi
from gnisi.tables.spikes import bin_index
from lazygraph.support.errors import InputError


@pytest.mark.parametrize("width", ["0.02", "0.001", "0.1", "0.03", "5"])
@pytest.mark.parametrize(("dtype", "start"), [(np.float64, 0), (np.float64, 10**8), (np.float32, 0)])
def test_bins_agree_with_decimal_arithmetic(width, dtype, start):
    times = [Decimal(start + k) / 1000 for k in range(0, 20_000, 5)]
    found = bin_index(np.array([str(time) for time in times], dtype), float(width))
    assert found.tolist() == [int(time // Decimal(width)) for time in times]


def spikes(tmp_path, text, **options):
    (tmp_path / "t.csv").write_text(text)
    return gnisi.read_table(tmp_path / "t.csv", **options)


@pytest.mark.parametrize("header", ["time,unit\n", ""])
def test_spikes_become_bins_and_units_stay_text(tmp_path, header):
    table = spikes(tmp_path, header + "0.0,1.10\n0.3,1.1\n0.05,1.10\n0.29,1.2\n0.31,1.1\n", bin_width=0.1)
    assert table.names == ("1.1", "1.2", "1.10")
    assert (table.spins > 0).astype(int).tolist() == [[0, 0, 1], [0, 0, 0], [0, 1, 0], [1, 0, 0]]


def test_a_clock_that_starts_long_before_adds_no_silence(tmp_path):
    assert len(spikes(tmp_path, "unit,t\na,9000.1\nb,9002.5\n", bin_width=1).spins) == 3


@pytest.mark.parametrize(
    ("text", "width", "message"),
    [
        ("unit,time\na,0.1\nb,0.2\na,0.7\n", None, "--bin-width"),
        ("unit,time\na,0.1\nb,\n", 0.1, "line 3: the spike's time"),
        ("unit,time\na,0.1\nb,9000\n", 1e-9, "widen it"),
        ("trial,unit,time\n1,a,0.1\n2,b,0.1\n", 0.1, "one continuous clock"),
    ],
)
def test_refusals(tmp_path, text, width, message):
    with pytest.raises(InputError, match=message):
        spikes(tmp_path, text, bin_width=width)


def test_many_units_named_like_numbers_keep_their_spelling(tmp_path):
    units = [f"1.{k}" for k in range(1, 31)]
    (tmp_path / "t.csv").write_text("unit,time\n" + "".join(f"{u},{k}.5\n" for k, u in enumerate(units)))
    assert gnisi.read_table(tmp_path / "t.csv", bin_width=1).names == tuple(units)


def firing(rng):
    return pd.DataFrame({"unit": rng.integers(6, size=3000), "time": rng.uniform(0, 100, 3000)})


def test_silence_before_the_first_spike_is_no_data_and_a_pause_is_named():
    frame = firing(np.random.default_rng(0))
    plain, late, paused = (
        gnisi.read_table(frame.assign(time=frame.time + shift), bin_width=0.5)
        for shift in (0, 5, 5 * (frame.time > 50))
    )
    np.testing.assert_array_equal(late.spins, plain.spins)
    assert "no unit fires for 5 from" in " ".join(paused.account.read)
    assert "no unit fires" not in " ".join(plain.account.read)


def test_conditions_are_refused_only_if_each_has_a_clock_of_its_own():
    rng = np.random.default_rng(0)
    frame = firing(rng)
    for labels in frame.time // 10 % 2, frame.unit % 2:
        assert len(gnisi.read_table(frame.assign(condition=labels), bin_width=1).spins) == 100
    with pytest.raises(InputError, match="'condition' on top of each other"):
        gnisi.read_table(frame.assign(condition=rng.integers(2, size=3000)), bin_width=1)
