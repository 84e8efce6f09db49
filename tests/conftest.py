import signal

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("helpers")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.register_profile("long", deadline=None, database=None, max_examples=20_000)
settings.load_profile("seeded")

# A shell ignores SIGINT in a background job, and each subprocess would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def isolate_test(tmp_path, monkeypatch):
    """Run each test in an empty working directory, without forced color."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
