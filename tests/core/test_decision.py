"""Decision thresholds, testing thresholds and expected costs."""

from fractions import Fraction as F

import pytest
from helpers import (
    CASE,
    FALSE_ALARM,
    HIT_RATE,
    PRIOR,
    RATES,
    STUDY_COUNTS,
    assert_matches,
    compute_likelihood_ratio,
    from_odds,
    run_cli,
    run_json,
)
from hypothesis import given
from hypothesis import strategies as st

import bayescli

COST_OPTIONS = {"miss_cost": 7, "false_alarm_cost": 2}


def run_posterior(**inputs):
    return bayescli.run("posterior", **inputs)


def test_advice_for_several_results_states_assumption():
    output = run_cli("30% 95% 50% --then 'accuracy=98% results=-' --threshold 2%").text
    assert "Before the test at step 1, with the other results known, the prior is below" in output


def test_interval_containing_threshold_is_reported():
    assert "35.2% to 87.4%, has 50% inside it" in run_cli(f"5% {STUDY_COUNTS} --threshold 50%").text
    assert "settle" not in run_cli(f"5% {STUDY_COUNTS} --threshold 20%").text
    assert (
        "the other result's 95% confidence interval"
        in run_cli(f"5% {STUDY_COUNTS} --threshold 1%").text
    )


@given(RATES, RATES, RATES, st.sampled_from([1, 3, F(1, 4)]), st.sampled_from([0, F(1, 2), 2]))
def test_advice_minimizes_expected_cost(prior, hit_rate, false_alarm, ratio, cost):
    def compute_plan_costs(prior):
        """Return the expected cost of each plan at `prior`, given the other evidence."""
        p = from_odds(prior / (1 - prior) * ratio)
        outcomes = ((hit_rate, false_alarm), (1 - hit_rate, 1 - false_alarm))
        tested = sum(min(20 * p * true, 7 * (1 - p) * false) for true, false in outcomes)
        return {"dismiss": 20 * p, "act": 7 * (1 - p), "test": cost + tested}

    costs = {"miss_cost": 20, "false_alarm_cost": 7, "test_cost": cost}
    decision = bayescli.posterior(prior, hit_rate, false_alarm, lr=ratio, **costs).decision
    assert decision.before_testing == min(
        compute_plan_costs(prior), key=compute_plan_costs(prior).get
    )
    if decision.test_low is None:
        assert decision.before_testing != "test"
        return
    low, high = (
        compute_plan_costs(decision.test_low.value),
        compute_plan_costs(decision.test_high.value),
    )
    assert (low["test"], high["test"]) == (low["dismiss"], high["act"])


@pytest.mark.parametrize(
    ("line", "fragments"),
    [
        ("50% 90% 10%", "between the two thresholds: test, and go by the result."),
        ("50% 90% 10%", "is 90%: act. After a negative result, the posterior is 10%: do not act."),
        ("1% 90% 10%", "below the test threshold: do not test or act."),
        ("1% 90% 10%", "After a positive result, the posterior is 8.33%: do not act."),
        ("99% 90% 10%", "above the threshold for acting untested: act without testing."),
        ("1%..50% 90% 10%", "Before testing: it depends"),
        ("table --tp 9 --fn 1 --fp 1 --tn 9", "positive result, the posterior is 90%: act."),
        ("table --tp 9 --fn 1 --fp 1 --tn 9", "negative result, the posterior is 10%: do not act."),
        ("table --tp 9 --fn 1 --fp 1 --tn 9 --prior 1%", "do not test or act"),
    ],
)
def test_advice_text(line, fragments):
    output = run_cli(f"{line} --threshold 50%").text
    assert fragments in output
    assert "Expected cost" not in output


def test_advice_text_with_test_cost():
    line = "1% 90% 10% --miss-cost 50 --false-alarm-cost 10 --test-cost"
    assert "worth its cost only for priors from 4.35% to 57.1%" in run_cli(f"{line} 1").text
    assert "not worth its cost at any prior" in run_cli(f"{line} 9").text


def test_zero_count_alone_gives_no_decision():
    for line in ("1% '10 of 10' '0 of 5'", "table --tp 10 --fn 0 --fp 0 --tn 5 --prior 1%"):
        decision = run_cli(f"{line} --threshold 90% --json").json["decision"]
        assert (decision["act"], decision["before_testing"]) == (None, None)
        assert run_cli(f"{line} --threshold 2% --json").json["decision"]["act"] is True


def test_dependence_widens_testing_thresholds():
    then = [{"hit_rate": "90%", "false_alarm": "95%"}]
    result = run_posterior(
        prior=PRIOR,
        hit_rate=HIT_RATE,
        false_alarm=FALSE_ALARM,
        then=then,
        dependent=True,
        **COST_OPTIONS,
    )
    # The ratio is at most 80:6 with a positive, and at least 10:89 with a negative.
    low, high = (from_odds(F(2, 7) / end) for end in (F(80, 6), F(10, 89)))
    assert_matches(result["decision"], {"test_low": low, "test_high": high})


def test_uninformative_test_matters_under_dependence():
    then = [{"hit_rate": "90%", "false_alarm": "80%"}]
    result = run_posterior(
        prior=PRIOR, hit_rate="40%", false_alarm="40%", then=then, dependent=True, **COST_OPTIONS
    )
    low, high = (from_odds(F(2, 7) / end) for end in (F(40, 20), F(30, 40)))
    assert_matches(result["decision"], {"test_low": low, "test_high": high})


def test_equal_ranges_have_testing_thresholds():
    result = run_posterior(prior=PRIOR, hit_rate="30%..60%", false_alarm="30%..60%", **COST_OPTIONS)
    assert_matches(result["decision"], {"test_low": F(1, 8), "test_high": F(4, 11)})


def test_thresholds_apply_to_first_test_with_rates():
    then = [{"hit_rate": HIT_RATE, "false_alarm": FALSE_ALARM, "results": "+-", "repeat": 2}]
    low, high = (
        from_odds(F(2, 7) / 3 / compute_likelihood_ratio(HIT_RATE, FALSE_ALARM, f"{sign}-+-"))
        for sign in "+-"
    )
    result = run_posterior(prior=PRIOR, lr=3, then=then, **COST_OPTIONS)
    assert_matches(result["decision"], {"test_low": low, "test_high": high})


@pytest.mark.parametrize(
    ("miss", "false_alarm", "threshold", "act"), [(0, 2, 1, False), (7, 0, 0, True)]
)
def test_zero_cost_for_one_error(miss, false_alarm, threshold, act):
    actual = run_json(f"{CASE} --miss-cost {miss} --false-alarm-cost {false_alarm}")["decision"]
    assert_matches(
        actual, {"threshold": threshold, "act": act, "test_low": None, "test_high": None}
    )


def test_test_with_one_possible_result_changes_no_decision():
    result = run_posterior(
        prior=PRIOR, hit_rate="70%..80%", false_alarm=0, then=[{"results": "-"}], **COST_OPTIONS
    )
    assert_matches(result["decision"], {"act": True, "test_low": 0})
    result = run_posterior(
        prior=PRIOR, hit_rate=1, false_alarm=1, then=[{"lr": "2..5"}], **COST_OPTIONS
    )
    assert_matches(result["decision"], {"test_low": None, "test_high": None})


@given(
    RATES, RATES, RATES, st.sampled_from(["lr=0.17", "lr=9", "results=+", "accuracy=.8 results=-"])
)
def test_result_changes_decision_only_between_testing_thresholds(
    prior, hit_rate, false_alarm, other
):
    def get_decision(prior, result):
        inputs = {
            "hit_rate": hit_rate,
            "false_alarm": false_alarm,
            "results": result,
            "then": other,
        }
        costs = {"miss_cost": 3, "false_alarm_cost": 1}
        return bayescli.run("posterior", prior=prior, **inputs, **costs)["decision"]

    low, high = (get_decision(prior, "+")[end] for end in ("test_low", "test_high"))
    if hit_rate == false_alarm:
        assert low is high is None
        return
    epsilon = F(1, 10**9)
    for test_prior, changes_decision in (
        (low - epsilon, False),
        (low + epsilon, True),
        (high - epsilon, True),
        (high + epsilon, False),
    ):
        assert (
            get_decision(test_prior, "+")["act"] != get_decision(test_prior, "-")["act"]
        ) == changes_decision


def test_decision_fields_and_text():
    line = "60% --specificity 70% --miss-cost 3 --false-alarm-cost 1"
    assert run_cli(f"20% {line} --json --exact").json["decision"] == {
        "threshold": "1/4",
        "act": True,
        "cost_of_acting": "2/3",
        "cost_of_not_acting": "1",
        "test_low": "1/7",
        "test_high": "7/19",
        "before_testing": "test",
        "after_positive": "1/3",
        "after_negative": "1/8",
    }
    for prior, act, fragments in (
        ("20%", True, "Act:"),
        ("10%", False, "Do not act"),
        ("1/7", False, "no difference"),
        ("10%..20%", None, "It depends"),
    ):
        assert run_cli(f"{prior} {line} --json").json["decision"]["act"] is act
        assert fragments in run_cli(f"{prior} {line}").stdout
