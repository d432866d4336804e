import math

import hypothesis
import numpy as np
import pytest

import lazygraph as lg

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def near():
    """Assert that a mean is within 4.5 standard errors of the truth, and that its error is small."""

    def check(draws, truth, most_error):
        draws = np.asarray(draws, float)
        error = lg.standard_error(draws) if draws.ndim == 2 else draws.std() / math.sqrt(len(draws))
        assert error <= most_error
        assert abs(draws.mean() - truth) <= 4.5 * error + 1e-12

    return check
