"""Monte Carlo estimates from `--simulate`."""

from fractions import Fraction as F

import pytest
from helpers import (
    assert_matches,
    assert_refused,
    compute_likelihood,
    from_percents,
    run_cli,
    run_json,
)
from scipy import stats


def test_estimate_is_accurate_and_reproducible():
    line = "15% 80% 20% --results +-+ --simulate 200000 --json --seed"
    simulation = run_cli(f"{line} 1").json["simulation"]
    evidence = 0.15 * 0.8 * 0.2 * 0.8 + 0.85 * 0.2 * 0.8 * 0.2
    assert abs(simulation["kept"] - 200_000 * evidence) < 4 * (200_000 * evidence) ** 0.5
    assert 0 < abs(simulation["posterior"] - F(12, 29)) < 4 * simulation["standard_error"]
    assert simulation["standard_error"] == pytest.approx(
        (12 * 17 / 29**2 / simulation["kept"]) ** 0.5, 0.01
    )
    assert (
        simulation
        == run_cli(f"{line} 1").json["simulation"]
        != run_cli(f"{line} 2").json["simulation"]
    )


def test_no_kept_cases_is_reported():
    line = "1e-9 1 1e-9 --simulate 100 --seed 0"
    assert "none showed the evidence" in run_cli(line).text
    assert run_cli(f"{line} --json").json["simulation"]["posterior"] is None


def test_invalid_options_are_refused():
    assert_refused("2% 95% 5% --simulate 1e9", "100,000,000")
    assert_refused("2% 95% 5% --simulate 1e6 --repeat 1000", "99,900")
    assert_refused("2% --lr 5 --simulate 10", "rates")
    assert_refused("2% 95% 5% --seed 1", "--simulate")


@pytest.mark.parametrize(("results", "orders"), [("2 of 3", 3), ("++-", 1)])
def test_several_results(results, orders):
    line = f"30% 80% 35% --results '{results}' --simulate 8000 --seed 0"
    simulation = run_json(line)["simulation"]
    true, false = (
        float(orders * probability * compute_likelihood(rate, "++-"))
        for probability, rate in (from_percents(30, 80), from_percents(70, 35))
    )
    for count, probability in (
        (simulation["kept"], true + false),
        (simulation["kept"] * simulation["posterior"], true),
    ):
        low, high = stats.binom.interval(0.9999, 8000, probability)
        assert low < count < high
    assert simulation["seed"] == 0


def test_no_kept_cases_gives_null_estimates():
    actual = run_json("3% 1e-9 1e-10 --simulate 1 --seed 1")["simulation"]
    assert_matches(actual, {"cases": 1, "kept": 0, "posterior": None, "standard_error": None})
