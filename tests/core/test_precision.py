"""Results too long for fractions, or too close to 0, 1/2 or 1 for floats."""

import math
import operator
from decimal import Decimal, localcontext
from fractions import Fraction as F
from math import perm

import pytest
from helpers import (
    assert_matches,
    assert_refused,
    compute_likelihood_ratio,
    compute_posterior,
    from_odds,
    is_close,
    run_cli,
    run_json,
)

import bayescli


@pytest.mark.parametrize("gap", [F(1, 10**60), F(-3, 10**30), F(1, 10**20)])
def test_log_odds_near_zero(gap):
    assert_matches(run_json(f"1/2 --lr {1 + gap}")["log10_odds"], float(gap) / math.log(10))


def test_fractions_are_compared_exactly():
    assert run_cli(f"1/2 --lr {1 + F(1, 10**60)} --above 1/2").exit_code == 0
    assert run_cli("1/2 --lr 1 --above 1/2").exit_code == 1


@pytest.mark.parametrize("lr", [F(10), F(1, 10), F(10, 7), F(7, 10)])
def test_fractions_are_exact_up_to_4000_digits(lr):
    assert bayescli.posterior("1/2", lr=lr, repeat=3900).likelihood_ratio == lr**3900
    rounded = bayescli.posterior("1/2", lr=lr, repeat=4100).likelihood_ratio
    assert isinstance(rounded, Decimal)
    assert abs(F(rounded) / lr**4100 - 1) < 1e-40


def test_long_sequence_of_near_certain_results():
    result = bayescli.run(
        "posterior", prior="1/2", miss_rate="1e-60", false_alarm="1/2", repeat=200, population=2
    )
    assert_matches(result["frequencies"]["true_unseen"], F(200, 10**60))


@pytest.mark.parametrize("repeat", [1, 7, 400, 1500])
def test_compare_over_long_sequence(repeat):
    rows = [[F(1, 2), F(1, 3), F(2, 3)], [F(1, 3), F(1, 2), F(1, 5)], [F(1, 2), F(1, 3), F(2, 3)]]
    joints = [w * (a * b * c) ** repeat / 8 for w, a, b, c in zip((1, 2, 5), *rows, strict=True)]
    result = bayescli.run("compare", weights=[1, 2, 5], likelihoods=rows, repeat=repeat)
    assert abs(F(result["evidence"]) / sum(joints) - 1) < 1e-40
    for row, joint in zip(result["breakdown"], joints, strict=True):
        assert abs(F(row["joint"]) / joint - 1) < 1e-40
        assert abs(F(row["posterior"]) * sum(joints) / joint - 1) < 1e-40
    assert isinstance(result["evidence"], F if repeat <= 400 else Decimal)


def test_compare_result_is_exact_when_steps_are_rounded():
    rows = [[F(1, 2), F(1, 3)]] * 2
    result = bayescli.run("compare", weights=[1, 2], likelihoods=rows, repeat=700)
    assert result["posterior"]["H1"] == compute_posterior(F(1, 3), *rows[0], "+" * 1400)
    assert result["evidence"] == F(1, 3) / 2**1400 + F(2, 3) / 3**1400


def test_irrational_crossing():
    [crossing] = run_json("sweep hit-rate=10%,90% --prior 1/3 --fpr 25% --repeat 2")["crossings"]
    assert_matches(crossing**2, F(1, 8), 1e-16)


@pytest.mark.parametrize("lr", [F(7, 3), 3 + F(1, 10**18), 3 - F(1, 10**22), F(10**30)])
def test_crossing_is_not_rounded_to_a_simple_fraction(lr):
    [crossing] = bayescli.run("sweep", vary="prior=0,1", lr=lr)["crossings"]
    assert abs(F(crossing) / from_odds(1 / lr) - 1) < 1e-19
    assert isinstance(crossing, F) == (lr == F(7, 3))


def test_irrational_root():
    line = "solve hit-rate --prior 1/3 --fpr 25% --repeat 2 --posterior 1/2"
    result = run_json(line)
    assert_matches(result["value"] ** 2, F(1, 8), 1e-16)
    assert_matches(result, {"exact": None, "posterior": F(1, 2)})
    assert_refused(f"{line} --exact")


def test_rounding_does_not_break_a_tie():
    # The likelihood ratios cancel only after a sequence that is too long for fractions.
    for base in range(11, 31):
        line = f"1/{base} --lr {base} --repeat 20000 --then 'lr=1/{base**2} repeat=10000'"
        assert run_cli(f"{line} --above 1/{base} -q").exit_code == 1


def test_rounded_ratio_keeps_forty_digits():
    hit_rate, false_alarm = F(3**700, 3**700 + 2**1100), F(1, 7)
    actual = bayescli.posterior("1/2", hit_rate, false_alarm, repeat=20).likelihood_ratio
    assert isinstance(actual, Decimal)
    assert abs(F(actual) / compute_likelihood_ratio(hit_rate, false_alarm, "+" * 20) - 1) < 1e-40


def test_steps_are_exact_only_while_they_are_short():
    steps = bayescli.run("posterior", prior="1/2", lr=10**9, repeat=60)["steps"]
    assert steps[40]["posterior"] == from_odds(F(10**9) ** 41)
    assert isinstance(steps[-1]["posterior"], Decimal)


@pytest.mark.parametrize("likelihoods", ["0.999,0.995", "0.6,0.3"])
def test_evidence_of_near_certain_observation(likelihoods):
    a, b = map(F, likelihoods.split(","))
    expected = (a**2 + 3 * b**2) / 4
    line = f"compare --weights 1,3 --likelihoods {likelihoods} --repeat 2"
    assert_matches(run_json(line), {"evidence": expected, "expected": None})


def test_evidence_near_one_keeps_its_digits():
    line = "compare --weights 1,3 --likelihoods 1-4e-25,1-8e-25 --repeat 2"
    result = run_json(line)
    assert_matches(1 - result["steps"][0]["evidence"], F(7, 10**25))
    assert_matches(1 - result["evidence"], F(14, 10**25))


def test_priors_with_a_long_common_denominator():
    small_priors = [F(1, 10**300 + n) for n in range(1, 40, 2)]
    priors = [
        prior for small_prior in small_priors for prior in (small_prior, F(1, 20) - small_prior)
    ]
    result = bayescli.run("compare", priors=priors, likelihoods=["1/2", "1/4"] * 20)
    assert_matches(
        result, {"evidence": F(1, 4), "posterior": {"H1": 2 * small_priors[0], "H2": F(1, 20)}}
    )
    priors[1] += F(1, 10**30)
    with pytest.raises(bayescli.BayesError, match="add up"):
        bayescli.run("compare", priors=priors, likelihoods=["1/2", "1/4"] * 20)


def test_extremes_keep_fifteen_digits():
    assert is_close(run_cli("1e-300 1e-30 1e-40 -q").value, "1e-290")
    assert is_close(run_cli("1% 0.5 0.499 --repeat 2000 -q").value, "0.35637917511664041")
    assert is_close(run_cli("1% 99% 1% --repeat 12 --json").json["complement"], F(1, 99**11 + 1))
    assert run_cli("1% 99% 1% --repeat 2000 --json").json["posterior"] < 1


def test_100000_results_match_logarithms():
    with localcontext(prec=60):
        against = (Decimal(99).ln() - 100_000 * (Decimal(97) / 3).ln()).exp()
        output = run_cli("1% 97% 3% --repeat 100000 -q").stdout
        assert output.startswith("1-")
        assert abs(Decimal(output[2:]) / against - 1) < Decimal("1e-15")


def test_evidence_that_is_nearly_certain_does_not_show_as_certain():
    assert "100%" not in run_cli("50% 1-1e-70 1-2e-70 --repeat 500").stdout


def test_compare_keeps_complement_over_long_sequence():
    first, second = run_cli("compare --likelihoods 0.9,0.09 --repeat 5000 -q").stdout.split()
    assert (first, second) == ("1-1e-5000", "1e-5000")


def test_fraction_with_hundreds_of_digits_is_exact():
    biases = [F(20 + 6 * step, 100) for step in range(11)]
    line = f"compare --likelihoods {','.join(map(str, biases))} --repeat 250 -q --exact"
    total = sum(bias**250 for bias in biases)
    assert list(map(F, run_cli(line).stdout.split())) == [bias**250 / total for bias in biases]
    assert run_cli("50% 0.9 0.7 --repeat 3000 -q --exact").value == F(9**3000, 9**3000 + 7**3000)


def test_long_draws_without_replacement():
    urns = {"a": (5000, 7000), "b": (6000, 6000), "c": (10, 9000)}
    holds = {name: f"{red} red,{blue} blue" for name, (red, blue) in urns.items()}
    result = bayescli.compare(holds=holds, seen="900 red,1100 blue", without_replacement=True)
    weights = [perm(red, 900) * perm(blue, 1100) for red, blue in urns.values()]
    assert is_close(result.posterior["a"], F(weights[0], sum(weights)))
    assert is_close(result.steps[-1].posterior["a"], result.posterior["a"])
    assert result.posterior["c"] == 0


@pytest.mark.parametrize(
    "operation",
    [
        *(operator.pos, operator.neg, abs, round, math.floor, math.ceil, math.trunc),
        *(lambda x: round(x, 3), lambda x: round(x, 40), lambda x: round(100 * x, -1)),
        *(lambda x: x**2, lambda x: 2**x, lambda x: sum([x, x, F(1, 3)])),
        *(lambda x: x // F(1, 7), lambda x: x % 1, lambda x: 3 // x, lambda x: 3 % x),
        *(lambda x: divmod(x, 0.3)[0], lambda x: divmod(x, 2)[1], lambda x: divmod(F(7, 2), x)[1]),
    ],
)
def test_operation_on_decimal_agrees_with_float_and_mixes_with_it(operation):
    result = bayescli.posterior("1%", "27 of 30", "2 of 80")
    for number in (result.interval.low, result.log10_odds):
        assert operation(number) * 100.0 == pytest.approx(operation(float(number)) * 100.0)


def test_round_keeps_infinite_and_huge_ratios():
    infinite = bayescli.table(tp=5, fp=0, fn=1, tn=20).lr_positive.value
    assert round(infinite, 2) * 1.0 == math.inf
    huge = bayescli.posterior("50%", "90%", "10%", repeat=9000).posterior.odds
    assert round(huge, 2) == huge
    assert divmod(huge, 1) == (huge, 0)
