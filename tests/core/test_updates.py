"""Sequential and combined updates, checked against enumeration."""

from fractions import Fraction as F
from itertools import product
from math import comb

import pytest
from helpers import FINE_RATES, RATES, assert_refused, run_cli
from hypothesis import given
from hypothesis import strategies as st

import bayescli

RESULT_SEQUENCES = st.text("+-", min_size=1, max_size=12)


@given(RATES, st.lists(st.tuples(RATES, RATES), min_size=2, max_size=3), st.booleans())
@pytest.mark.parametrize(("rule", "combine"), [("either", any), ("both", all)])
def test_combination_rule_matches_enumeration(rule, combine, prior, tests, negative):
    def compute_combined_rate(side):
        total = 0
        for pattern in filter(combine, product((True, False), repeat=len(tests))):
            probability = 1
            for test, is_positive in zip(tests, pattern, strict=True):
                probability *= test[side] if is_positive else 1 - test[side]
            total += probability
        return total

    then = [
        {"hit-rate": hit_rate, "false-alarm": false_alarm} for hit_rate, false_alarm in tests[1:]
    ]
    result = bayescli.posterior(prior, *tests[0], then=then, rule=rule, negative=negative)
    assert tuple(result.combined) == (compute_combined_rate(0), compute_combined_rate(1))
    true, false = (
        1 - compute_combined_rate(side) if negative else compute_combined_rate(side)
        for side in (0, 1)
    )
    assert result.posterior == prior * true / (prior * true + (1 - prior) * false)


def test_combination_rule_with_dependence_or_ranges():
    second = "--then 'hit-rate=80% false-alarm=10%' --rule either -q --exact"
    # Either of two has a hit rate from 0.9 to 1, and false alarms from 0.1 to 0.15.
    assert run_cli(f"50% 90% 5% {second} --dependent").stdout == "6/7..10/11\n"
    assert run_cli(f"50% 50%..90% 5% {second}").stdout == "180/209..196/225\n"
    assert_refused("1% --lr 3 --repeat 2 --rule both", "--rule")
    assert_refused("1% 90% 5% --repeat 2 --rule neither", "either")


@given(FINE_RATES, FINE_RATES, FINE_RATES, RESULT_SEQUENCES, st.randoms(use_true_random=False))
def test_order_of_results_makes_no_difference(prior, hit_rate, false_alarm, results, random):
    shuffled = "".join(random.sample(results, len(results)))
    stepwise = bayescli.run(
        "posterior", prior=prior, hit_rate=hit_rate, false_alarm=false_alarm, results=results
    )
    direct = bayescli.posterior(prior, hit_rate, false_alarm, results=shuffled)
    assert stepwise["steps"][-1]["posterior"] == direct.posterior


@given(*[st.integers(1, 4)] * 3, st.text("+-", min_size=1, max_size=4))
def test_posterior_matches_enumeration(prior_fifths, hit_fifths, false_alarm_fifths, results):
    """Each case is a tuple of five-sided die throws: one for the condition and one per result."""
    matching_cases = []
    for illness, *throws in product(range(5), repeat=1 + len(results)):
        positives = hit_fifths if illness < prior_fifths else false_alarm_fifths
        if "".join("+" if throw < positives else "-" for throw in throws) == results:
            matching_cases.append(illness < prior_fifths)
    answer = bayescli.posterior(
        F(prior_fifths, 5), F(hit_fifths, 5), F(false_alarm_fifths, 5), results=results
    )
    assert answer.posterior == F(sum(matching_cases), len(matching_cases))
    assert answer.evidence == F(len(matching_cases), 5 ** (1 + len(results)))


def test_counted_results_include_every_order():
    line = "50% 0.7 0.5 --results '7 of 10'"
    data = run_cli(f"{line} --json --exact --simulate 20000 --seed 1").json
    joints = [comb(10, 7) * rate**7 * (1 - rate) ** 3 / 2 for rate in (F(7, 10), F(1, 2))]
    assert (F(data["evidence"]), F(data["posterior"])) == (sum(joints), joints[0] / sum(joints))
    assert (
        abs(data["simulation"]["kept"] - 20_000 * sum(joints)) < 4 * 56
    )  # the standard deviation is 56
    twice = run_cli(f"{line} --repeat 2 --json --exact").json["evidence"]
    assert F(twice) == sum(2 * joint**2 for joint in joints)
