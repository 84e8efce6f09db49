"""`--lr`, `--lr-positive` and `--lr-negative`."""

import re
from fractions import Fraction as F

import pytest
from helpers import RATES, assert_refused, find_interpretations, is_close, run_cli, write_file
from hypothesis import assume, given
from hypothesis import strategies as st

import bayescli


@given(RATES, RATES, st.sampled_from(["+", "-", "++-"]))
def test_ratio_pair_determines_rates(hit_rate, false_alarm, results):
    assume(hit_rate != false_alarm)
    pair = {
        "lr_positive": hit_rate / false_alarm,
        "lr_negative": (1 - hit_rate) / (1 - false_alarm),
    }
    assert bayescli.posterior("7%", **pair, results=results) == bayescli.posterior(
        "7%", hit_rate, false_alarm, results=results
    )


def test_ratio_pair_in_every_command():
    pair = "--lr-positive 9 --lr-negative 1/9"
    assert run_cli(f"scenario dui {pair} -q --exact").value == F(9, 58)
    assert run_cli("50% --then 'lr-positive=9 lr-negative=1/9 negative' -q").value == F(1, 10)
    assert run_cli(f"solve prior --posterior 50% {pair} -q").value == F(1, 10)
    write_file("a.csv", "prior,result\n0.5,neg\n")
    assert is_close(run_cli(f"batch a.csv {pair} -q").value, F(1, 10), F(1, 10**9))
    assert (
        "Hit rate = LR+ × false-alarm rate = 9 × 0.1 = 0.9" in run_cli(f"1% {pair} --explain").text
    )


def test_ratio_with_error_rate_is_refused_as_ambiguous():
    assert_refused("1e-5 --lr 1e9 --false-alarm 0.1%", "match-probability")
    assert_refused("sweep lr=1e6,1e9 --prior 1e-5 --error-rate 0.1%", "ambiguous")
    with pytest.raises(bayescli.BayesError, match="ambiguous"):
        bayescli.posterior("1e-5", lr=1e9, error_rate="0.1%")
    result = run_cli(
        ["scenario", write_file("s.toml", 'prior = "1e-5"\nlr = 1e9\nerror-rate = "0.1%"\n')]
    )
    assert (result.exit_code, result.stdout) == (2, "")
    second_test, *combined_test = re.findall(r'[a-z-]+ = (?:".*?"|1)', result.stderr)
    for lines, ratio in (
        ([second_test, 'error-rate = "0.1%"'], 999 * 10**9),
        (
            [*combined_test, 'error-rate = "0.1%"'],
            F(999, 1000) / (F(999, 10**12) + (1 - F(1, 10**9)) / 1000),
        ),
    ):
        write_file("s.toml", "\n".join(['prior = "1e-5"', *lines]))
        assert is_close(run_cli("scenario s.toml --json").json["likelihood_ratio"], ratio)
    assert "= 0.99%" in run_cli("1e-5 1 '1e-9 + 0.001'").text


def test_frequency_is_refused_as_likelihood_ratio():
    interpretations = find_interpretations(run_cli("1/1000 --lr '1 in 2 million'").stderr)
    ratios = [
        bayescli.posterior("1/1000", lr=interpretation).likelihood_ratio
        for interpretation in interpretations
    ]
    assert ratios == [2 * 10**6, F(1, 2 * 10**6)]
    assert_refused("batch --prior 1%", "ambiguous", stdin="id,lr\na,1 in 2000000\n")
