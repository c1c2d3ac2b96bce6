import os

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

# Seeded, so that a failure in CI is the same failure at home.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# The servers are written in Go. This spends their memory to save their time.
os.environ.setdefault("GOGC", "200")
