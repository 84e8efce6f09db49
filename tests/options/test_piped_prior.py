"""A prior of `-`, which reads the output of another command from stdin."""

from fractions import Fraction as F

import pytest
from helpers import FINE_RATES, assert_refused, is_close, run_cli, run_json
from hypothesis import given, settings
from hypothesis import strategies as st

import bayescli

RESULT_SEQUENCES = st.text("+-", min_size=1, max_size=12)


@pytest.mark.parametrize("output_format", ["-q", "--json"])
@pytest.mark.parametrize("repeat", [4, 12, 400, 50_000])
def test_piped_posterior_recovers_from_extreme_odds(output_format, repeat):
    forward = run_cli(f"1% 99% 1% --repeat {repeat} {output_format}").stdout
    assert is_close(
        run_cli(f"- 99% 1% --negative --repeat {repeat} -q", stdin=forward).value, F(1, 100)
    )


def test_long_fraction_round_trips():
    forward = run_cli("1% 99% 1% --repeat 900 -q --exact").stdout
    assert run_cli("- 99% 1% --negative --repeat 900 -q --exact", stdin=forward).stdout == "1/100\n"


def test_piped_report_is_refused():
    assert_refused("- 95% 5%", "-q", stdin=run_cli("2% 95% 5%").stdout)


@settings(max_examples=30)
@given(FINE_RATES, FINE_RATES, FINE_RATES, RESULT_SEQUENCES, RESULT_SEQUENCES)
def test_pipe_equals_one_call(prior, hit_rate, false_alarm, first, second):
    piped = run_cli(f"{prior} {hit_rate} {false_alarm} --results={first} -q").stdout
    chained = run_cli(f"- {hit_rate} {false_alarm} --results={second} --json", stdin=piped).json
    direct = bayescli.posterior(prior, hit_rate, false_alarm, results=first + second)
    assert is_close(chained["complement"], direct.complement)
    assert is_close(chained["posterior"], direct.posterior)


@pytest.mark.parametrize(
    "upstream",
    ["2% 95% 5% -q", "1%..2% 95% 5% --json", "solve lr --prior 1% --posterior 1/3 --json"],
)
def test_exact_refuses_a_rounded_piped_prior(upstream):
    assert_refused("- --lr 1 -q --exact", "--exact too", stdin=run_cli(upstream).stdout)
    exact = run_cli("- --lr 1 -q --exact", stdin=run_cli(f"{upstream} --exact").stdout)
    assert exact.stdout.strip() in ("19/68", "19/118..19/68", "1/3")


def test_exact_takes_a_piped_prior_that_is_short():
    assert run_cli("- --lr 1 -q --exact", stdin=run_cli("50% --lr 3 -q").stdout).stdout == "3/4\n"
    assert (
        run_cli("- --lr 1 -q --exact", stdin=run_cli("2% 95% 5% --json").stdout).stdout == "19/68\n"
    )


@pytest.mark.parametrize("output_format", ["-q", "--json"])
@pytest.mark.parametrize("repeat", [1, 40])
def test_range_round_trips(output_format, repeat):
    forward = run_cli(f"1%..3% --error-rate 1e-300 --repeat {repeat} {output_format}").stdout
    low, high = run_cli(
        f"- --error-rate 1e-300 --negative --repeat {repeat} --json", stdin=forward
    ).json["bounds"]
    assert is_close(low, "0.01")
    assert is_close(high, "0.03")


@pytest.mark.parametrize("output_format", ["-q", "--json", "-q --exact", "-q --digits 17"])
def test_compare_chains(output_format):
    first = run_cli(f"compare --likelihoods 1/6,1/8,1/12 {output_format}").stdout
    actual = run_json("compare --priors - --likelihoods 0,1/8,1/12", stdin=first)["posterior"]
    assert list(actual) == ["H1", "H2", "H3"]
    assert all(map(is_close, actual.values(), [0, F(9, 13), F(4, 13)], strict=True))


def test_piped_priors_are_matched_by_name():
    first = run_cli("compare --names a,b --likelihoods 3/4,1/4 --json").stdout
    line = "compare --priors - --likelihoods 1/2,1/2"
    assert run_json(line, stdin=first)["posterior"] == {"a": 0.75, "b": 0.25}
    assert run_json(f"{line} --names b,a", stdin=first)["posterior"] == {"a": 0.75, "b": 0.25}
    assert_refused(f"{line} --names x,y", "a and b", stdin=first)


def test_incomplete_piped_priors_are_refused():
    line = "compare --priors - --likelihoods 1/2,1/2"
    assert_refused(line, "add up to 0.7", stdin="0.4\n0.3\n")
    assert_refused(line, "earlier compare", stdin=run_cli("2% 95% 5% --json").stdout)
    assert_refused(line, "is empty")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("- 99% 1%", "P(drunk | positive)"),
        ("- 99% 1% --hypothesis ill", "P(ill | positive)"),
        ("scenario taxi --prior -", "P(blue |"),
        ("solve lr --prior - --posterior 90% --scenario taxi", "P(blue |"),
    ],
)
def test_piped_names_yield_to_flags_and_scenarios(line, expected):
    actual = run_cli(line, stdin=run_cli("scenario dui --json").stdout).text
    assert expected in actual
    assert ("sober" in actual) == ("drunk" in expected)


def test_piped_interval_gives_estimate_and_bounds():
    first = run_cli("5% '27 of 30' '2 of 80' --json")
    actual = run_json("- --lr 1", stdin=first.stdout)
    assert is_close(actual["posterior"], F(36, 55))
    interval = first.json["interval"]
    assert all(map(is_close, actual["bounds"], [interval["low"], interval["high"]], strict=True))
