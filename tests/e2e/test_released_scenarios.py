"""Scenario files that users copied from the last release keep their answers. Do not edit them."""

import pytest
from helpers import ROOT, run_cli

PATHS = sorted((ROOT / "tests/fixtures/release_0_1").iterdir())


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_released_scenario_passes_its_check(path):
    assert set(run_cli(["scenario", str(path), "--check", "-q"]).stdout.split()) == {"ok"}
