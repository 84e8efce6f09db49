"""Confidence intervals for the measures of a 2×2 table."""

import math
from fractions import Fraction as F

import pytest
from helpers import assert_matches, assert_refused, is_close, run_cli, run_json
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import bayescli

CELL_COUNTS = st.integers(1, 500)


def compute_score_statistic(ratio, a, m, b, n):
    """Return Pearson's chi-square for a/m and b/n, at the MLE of the rates given `ratio`."""

    def compute_negative_log_likelihood(rate):
        return -stats.binom.logpmf(a, m, ratio * rate) - stats.binom.logpmf(b, n, rate)

    limits = (1e-12, min(1, 1 / ratio) - 1e-12)
    rate = optimize.minimize_scalar(
        compute_negative_log_likelihood, bounds=limits, options={"xatol": 1e-13}
    ).x
    groups = ((a, m, ratio * rate), (b, n, rate))
    return sum((count - size * p) ** 2 / (size * p * (1 - p)) for count, size, p in groups)


def build_koopman_estimate(a, m, b, n):
    """Return the ratio of a/m to b/n, with Koopman's 95% score interval found numerically."""

    def compute_excess(log_ratio):
        ratio = math.exp(log_ratio)

        def compute_slope(p):
            return (a + b) / p - (m - a) * ratio / (1 - ratio * p) - (n - b) / (1 - p)

        max_rate = min(1, 1 / ratio) * (1 - 1e-13)
        rate = (
            max_rate
            if compute_slope(max_rate) > 0
            else optimize.brentq(compute_slope, 1e-30, max_rate, xtol=1e-30)
        )
        groups = (a, m, ratio * rate), (b, n, rate)
        pearson = sum((k - size * p) ** 2 / (size * p * (1 - p)) for k, size, p in groups)
        return pearson - stats.chi2.ppf(0.95, 1)

    centre = math.log((a or 1e-4) / m * n / (b or 1e-4))
    return {
        "value": F(a * n, b * m) if b else "inf",
        "low": math.exp(optimize.brentq(compute_excess, -15, centre)) if a else 0,
        "high": math.exp(optimize.brentq(compute_excess, centre, 15)) if b else "inf",
        "method": "score (Koopman)",
    }


@pytest.mark.parametrize(
    ("successes", "failures"), [(9090, 999), (999, 9090), (1000, 10**7), (1, 10**9), (3, 4)]
)
def test_exact_limits_match_binomial_tails(successes, failures):
    _, low, high, _ = bayescli.table(
        tp=1, fn=1, tn=successes, fp=failures, method="exact"
    ).specificity
    total = successes + failures
    assert stats.binom.sf(successes - 1, total, float(low)) == pytest.approx(0.025, rel=1e-6)
    assert stats.binom.cdf(successes, total, float(high)) == pytest.approx(0.025, rel=1e-6)


def test_methods_combine_and_are_named():
    study = bayescli.table(tp=27, fp=2, fn=3, tn=78, prior="5%", method=["exact", "log"])
    assert study.hit_rate.method == "exact (Clopper-Pearson)"
    assert study.ppv.method == "log (Simel), through Bayes' rule (Mercaldo)"
    assert "Mercaldo" not in run_cli("table --tp 27 --fp 2 --fn 3 --tn 78 --prior 5%").stdout


def test_inapplicable_method_is_refused():
    assert_refused("table --tp 1 --fp 2 --fn 3 --tn 4 --method delong", "sets no interval")
    assert_refused(
        "table --tp 1 --fp 2 --fn 3 --tn 4 --method exact --method wilson", "same interval"
    )
    assert_refused("2% 95% 5% --method log", "no interval to set")
    assert_refused("2% '27 of 30' '2 of 80' --results +- --method log", "like results")


def test_log_method_matches_epir():
    data = run_cli("table --tp 670 --fp 202 --fn 74 --tn 640 --method log --json").json
    for key, end, published in (
        ("hit_rate", "low", "0.87693191250"),
        ("ppv", "low", "0.73920650564"),
        ("npv", "high", "0.9166348746"),
        ("lr_positive", "low", "3.32068843551"),
        ("lr_positive", "high", "4.2432346488"),
        ("lr_negative", "low", "0.10506432351"),
    ):
        assert is_close(data[key][end], published, 1e-9)


def test_predictive_values_at_another_prior():
    data = run_cli("table --tp 240 --fn 178 --fp 87 --tn 288 --prior 3% --method log --json").json
    assert is_close(data["ppv"]["low"], "0.058870973", 1e-7)
    assert is_close(data["ppv"]["high"], "0.085636666", 1e-7)
    true, false = F(97, 100) * F(288, 375), F(3, 100) * F(178, 418)
    assert is_close(data["npv"]["value"], true / (true + false))
    assert data["npv"]["low"] < data["npv"]["value"] < data["npv"]["high"]


@given(CELL_COUNTS, CELL_COUNTS, CELL_COUNTS, CELL_COUNTS, st.sampled_from([0.8, 0.95, 0.999]))
def test_intervals_and_independence_match_scipy(tp, fp, fn, tn, level):
    data = bayescli.run("table", tp=tp, fp=fp, fn=fn, tn=tn, confidence=level, method="log")
    wilson = stats.binomtest(tn, tn + fp).proportion_ci(level, "wilson")
    risk = stats.contingency.relative_risk(tp, tp + fn, fp, fp + tn).confidence_interval(level)
    for key, interval in (("specificity", wilson), ("lr_positive", risk)):
        assert [float(data[key]["low"]), float(data[key]["high"])] == pytest.approx(list(interval))
    test = stats.chi2_contingency([[tp, fp], [fn, tn]], correction=False)
    actual = [float(data["independence"][key]) for key in ("chi_square", "p_value")]
    is_small = test.expected_freq.min() < 5
    p_value = (stats.fisher_exact([[tp, fp], [fn, tn]]) if is_small else test).pvalue
    assert actual == pytest.approx([test.statistic, p_value], rel=1e-9, abs=1e-20)


@pytest.mark.parametrize(
    "table",
    [(1, 300, 0, 700), (27, 0, 3, 80), (0, 4, 9, 20), (8, 30, 2, 0), (5, 7, 0, 0), (9, 0, 0, 9)],
)
def test_zero_cell_limits_match_score_test(table):
    tp, fp, fn, tn = table
    data = bayescli.run("table", tp=tp, fp=fp, fn=fn, tn=tn)
    for key, a, b in (("lr_positive", tp, fp), ("lr_negative", fn, tn)):
        for end in ("low", "high") if a + b else ():
            if 0 < (limit := float(data[key][end])) < float("inf"):
                actual = compute_score_statistic(limit, a, tp + fn, b, fp + tn)
                assert actual == pytest.approx(stats.chi2.ppf(0.95, 1), rel=1e-4)
            else:
                assert not (a if end == "low" else b)


def test_single_positive_case_gives_wide_interval():
    ppv = run_cli("table --tp 1 --fn 0 --fp 300 --tn 700 --prior 5% --json").json["ppv"]
    assert ppv["low"] < 0.04 < 0.16 < ppv["high"]


@pytest.mark.parametrize(
    ("level", "exit_code"), [("49%", 2), ("50%", 0), ("1-2e-15", 0), ("1-1e-16", 2)]
)
def test_confidence_level_limits(level, exit_code):
    assert run_cli(f"table --tp 4 --fp 3 --fn 2 --tn 1 --confidence {level}").exit_code == exit_code


def test_predictive_values_at_a_certain_prior():
    # At a prior of 100%, no likelihood ratio moves either limit.
    ppv = run_json("table --tp 5 --fp 0 --fn 3 --tn 9 --prior 1")["ppv"]
    assert_matches(ppv, {"value": 1, "low": 1, "high": 1})


@given(st.integers(0, 40), st.integers(1, 40))
def test_exact_method_matches_scipy(tp, fn):
    result = bayescli.table(tp=tp, fn=fn, fp=0, tn=9, method="exact")
    assert list(map(float, result.hit_rate[1:3])) == pytest.approx(
        stats.binomtest(tp, tp + fn).proportion_ci()
    )
    assert float(result.specificity.low) == pytest.approx(0.025 ** (1 / 9))


@pytest.mark.parametrize(
    "cells", [(0, 7, 12, 53), (27, 0, 3, 80), (19, 6, 0, 44), (8, 31, 5, 0), (27, 2, 3, 78)]
)
def test_likelihood_ratio_has_koopman_interval(cells):
    tp, fp, fn, tn = cells
    expected = {
        "lr_positive": build_koopman_estimate(tp, tp + fn, fp, fp + tn),
        "lr_negative": build_koopman_estimate(fn, tp + fn, tn, fp + tn),
    }
    assert_matches(run_json(f"table --tp {tp} --fp {fp} --fn {fn} --tn {tn}"), expected, 1e-8)
