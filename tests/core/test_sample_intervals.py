"""Confidence intervals for a posterior whose inputs are sample counts."""

import math

import pytest
from helpers import STUDY_COUNTS, from_odds, get_interval, run_cli
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import optimize, stats

import bayescli

Z_95 = stats.norm.ppf(0.975)


def compute_wilson_interval(successes, trials):
    return stats.binomtest(successes, trials).proportion_ci(method="wilson")


@given(*[st.integers(0, 12)] * 4, st.booleans())
def test_single_result_interval_matches_table(tp, fn, fp, tn, negative):
    assume(tp + fn and fp + tn and (fn + tn if negative else tp + fp))
    study = bayescli.table(tp=tp, fn=fn, fp=fp, tn=tn, prior="5%")
    counts = f"{tp} of {tp + fn}", f"{fp} out of {fp + tn}"
    low, high, _ = bayescli.posterior("5%", *counts, negative=negative).interval
    expected = (study.npv.high.negation, study.npv.low.negation) if negative else study.ppv[1:3]
    assert [float(low), float(high)] == pytest.approx(list(map(float, expected)), rel=1e-13)


def test_repeated_rate_is_one_parameter():
    margin = Z_95 * math.sqrt(1 / 27 - 1 / 30 + 1 / 2 - 1 / 80)
    expected = [from_odds((36 * math.exp(sign * margin)) ** 2 / 19) for sign in (-1, 1)]
    for option in ("--repeat 2", "--then +", "--then 'hit-rate=27 of 30 specificity=78 of 80'"):
        assert get_interval(f"5% {STUDY_COUNTS} {option} --method log") == pytest.approx(expected)
    low, high = get_interval(
        f"5% {STUDY_COUNTS} --then 'test=other hit-rate=27 of 30 false-alarm=2 of 80'"
    )
    shared_low, shared_high = get_interval(f"5% {STUDY_COUNTS} --repeat 2")
    assert shared_low < low < high < shared_high


@pytest.mark.parametrize(
    ("line", "count", "compute_odds"),
    [
        ("'3 of 40' --lr 9", (3, 40), lambda r: 9 * r / (1 - r)),
        ("50% '27 of 30' 10% --negative", (27, 30), lambda r: (1 - r) / 0.9),
        ("50% --accuracy '27 of 30' --results ++-", (27, 30), lambda r: r / (1 - r)),
        ("50% --miss-rate '0 of 30' --fpr 10% --then lr=2", (0, 30), lambda r: 20 * (1 - r)),
        ("50% '27 of 30' 50% --repeat 2 --rule either", (27, 30), lambda r: r * (2 - r) / 0.75),
    ],
)
def test_single_count_gives_wilson_limits(line, count, compute_odds):
    assert get_interval(line) == pytest.approx(
        sorted(from_odds(compute_odds(end)) for end in compute_wilson_interval(*count))
    )


def test_mixed_results_match_constrained_fit():
    """At each limit, Pearson's statistic for the constrained MLE equals the critical value."""
    counts = ((27, 30), (8, 80))

    def compute_log_ratio(rates):
        hit_rate, false_alarm = (rate**2 * (1 - rate) for rate in rates)
        return math.log(hit_rate / false_alarm)

    for limit in get_interval("50% '27 of 30' '8 of 80' --results ++-"):
        target = math.log(limit / (1 - limit))
        fit = optimize.minimize(
            lambda rates: (
                -sum(map(stats.binom.logpmf, *zip(*counts, strict=True), rates, strict=True))
            ),
            [0.9, 0.1],
            bounds=[(0.01, 0.99)] * 2,
            constraints={
                "type": "eq",
                "fun": lambda rates, target=target: compute_log_ratio(rates) - target,
            },
            tol=1e-13,
        )
        pairs = zip(counts, fit.x, strict=True)
        pearson = sum((x - n * r) ** 2 / (n * r * (1 - r)) for (x, n), r in pairs)
        assert pearson == pytest.approx(Z_95**2, rel=1e-4)


def test_counts_with_range_use_outer_limits():
    ends = get_interval(f"2% {STUDY_COUNTS}")[0], get_interval(f"5% {STUDY_COUNTS}")[1]
    assert get_interval(f"2%..5% {STUDY_COUNTS}") == pytest.approx(ends)


def test_table_accepts_prior_as_count():
    study = run_cli("table --tp 27 --fn 3 --fp 2 --tn 78 --prior '1 of 20' --json").json
    assert [float(study["ppv"][end]) for end in ("low", "high")] == get_interval(
        f"'1 of 20' {STUDY_COUNTS}"
    )


def test_command_suggested_by_table_reproduces_interval():
    output = run_cli("table --tp 27 --fn 3 --fp 0 --tn 80 --prior 5%", columns=200)
    call = output.stdout.partition("bayescli PRIOR")[2].partition("...")[0]
    assert output.stdout.splitlines()[0].partition("   ")[2] in run_cli(f"5% {call}").text
