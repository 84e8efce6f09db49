"""The default population size, and the rounding of natural frequencies."""

import pytest
from helpers import run_cli, run_json
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    ("case", "population"),
    [
        ("50% 80% 10%", 100),
        ("10% 90% 10%", 100),  # both groups are small (9), but integers
        ("10% 85% 20%", 1000),  # 8.5 true positives in 100
        ("50% 80% 19%", 1000),  # 9.5 false positives
        ("50% 21% 21%", 100),  # 10.5 of each
        ("50% 99% 20%", 1000),  # 0.5 false negatives in 100
        ("50% 20% 99%", 1000),  # 0.5 true negatives
        ("50% 98% 20%", 100),
        ("50% 100% 20%", 100),
        ("1e-6 100% 1%", 10**6),
        ("1/300000 100% 1%", 300_000),  # exactly 1 true positive
        ("1/30000 100% 1%", 10**6),
        ("1/300000 90% 1%", 10**7),
        ("1/150000 50% 1%", 10**7),
        ("7/3000000 100% 1%", 10**7),
        ("1/1000 100% 1e-9", 1000),
        ("1/2000 100% 1e-9", 2000),
        ("1/500 100% 1e-7", 10**9),
        ("1e-9 100% 1%", 10**9),
        ("1e-12 100% 1%", 10**4),  # no population gives every group a case
        ("1e-12 90% 50%", 1000),
        ("50% 2e-5 1e-12", 10**6),
        ("50% 1e-12 1e-13", 1000),
    ],
)
def test_default_population(case, population):
    assert run_json(case)["frequencies"]["population"] == population


@pytest.mark.parametrize(
    ("case", "true", "false"),
    [
        # Each comment has the unrounded TP, FN, FP and TN.
        ("53/100 26/53 21/47", 3, 2),  # 2.6, 2.7, 2.1, 2.6
        ("47/100 21/47 26/53", 2, 3),  # 2.1, 2.6, 2.6, 2.7
        ("47/100 24/47 31/53", 2, 3),  # 2.4, 2.3, 3.1, 2.2
        ("53/100 31/53 24/47", 3, 2),  # 3.1, 2.2, 2.4, 2.3
        ("52/100 25/52 20/48", 3, 2),  # 2.5, 2.7, 2, 2.8
        ("47/100 27/47 33/53", 3, 3),  # 2.7, 2, 3.3, 2
        ("44/100 24/44 36/56", 2, 4),  # 2.4, 2, 3.6, 2
    ],
)
def test_groups_round_to_nearest_integer(case, true, false):
    output = run_cli(f"{case} --population 10 --hypothesis ill --alternative well").text
    assert f"about {true + false} test positive: {true} true positives and {false} false" in output


def test_population_of_one():
    assert run_json("3% 80% 11% --population 1")["frequencies"]["population"] == 1
    assert run_cli("table --tp 4 --fp 3 --fn 2 --tn 1 --population 1 --draw tree").exit_code == 0


def test_frequencies_after_negative_result():
    output = run_cli("30% 80% 10% --negative --hypothesis ill --alternative well").text
    assert "100 people, 69 test negative: 63 true negatives and 6 false negatives" in output


def test_small_group_is_not_rounded_away():
    assert ": fewer than 1 true positive and 5" in run_cli("0.1% 95% 5% --population 100").text


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from(["1", "0.9", "1e-12"]))
def test_default_population_is_within_limits(prior_exponent, false_alarm_exponent, hit_rate):
    line = f"1e-{prior_exponent} {hit_rate} 3e-{false_alarm_exponent} --json"
    frequencies = run_cli(line).json["frequencies"]
    assert 100 <= frequencies["population"] <= 10**9
