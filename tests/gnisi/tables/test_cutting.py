import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from gnisi.tables.cutting import Cut


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.integers(0, 6), min_size=2, max_size=30), st.sampled_from([0.25, 0.5, 0.75]))
def test_active_is_above_numpys_quantile_and_a_varying_column_stays_varying(values, quantile):
    values = np.array(values, float)
    spins, above = Cut(quantile).spins(values), values > np.quantile(values, quantile)
    if above.any():
        np.testing.assert_array_equal(spins > 0, above)
    assert len(set(spins)) == min(2, len(set(values)))
