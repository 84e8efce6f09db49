"""`table` with counts given as options."""

import math
from fractions import Fraction as F
from itertools import product

import pytest
from helpers import (
    PRIOR,
    assert_matches,
    assert_refused,
    from_odds,
    run_cli,
    run_csv,
    run_json,
    to_odds,
)
from scipy import stats

TABLE_COUNTS = "table --tp 27 --fn 3 --fp 1 --tn 9999"


def build_wilson_estimate(successes, trials, level):
    low, high = stats.binomtest(successes, trials).proportion_ci(level, "wilson")
    return {"value": F(successes, trials), "low": low, "high": high, "method": "Wilson"}


def build_simel_estimate(a, m, b, n, level):
    value = F(a, m) / F(b, n)
    factor = math.exp(stats.norm.isf((1 - level) / 2) * math.sqrt(1 / a - 1 / m + 1 / b - 1 / n))
    return {"value": value, "low": value / factor, "high": value * factor, "method": "log (Simel)"}


def test_no_false_positives_is_not_certainty():
    line = "table --tp 27 --fn 3 --fp 0 --tn 80 --prior 5%"
    data = run_cli(f"{line} --json").json
    assert data["lr_positive"]["value"] == data["lr_positive"]["high"] == "inf"
    assert "= 100.0% 95% confidence interval: 50.8% to 100.0%" in run_cli(line).text
    assert "Koopman" in run_cli(line).stdout


@pytest.mark.parametrize("prior", ["", "--prior 5%", "--prior 0"])
def test_every_pattern_of_zeros(prior):
    for tp, fp, fn, tn in list(product((0, 7), repeat=4))[1:]:
        line = f"table --tp {tp} --fp {fp} --fn {fn} --tn {tn} {prior}"
        assert run_cli(line).exit_code == 0
        data = run_cli(f"{line} --json").json
        assert (data["lr_positive"]["value"] == "inf") == bool(tp and tn and not fp)
        assert (data["hit_rate"]["value"] is None) == (not tp + fn)
        for key in ("hit_rate", "ppv", "npv", "lr_positive", "lr_negative"):
            if data[key]["value"] is not None:
                low, value, high = (float(data[key][end]) for end in ("low", "value", "high"))
                assert low <= value <= high
                assert low < high or prior == "--prior 0"


def test_report_text():
    output = run_cli("scenario rare-illness --draw tree").text
    for fragments in (
        "positive 9 10 19",
        "Total 10 90 100",
        "recall",
        "precision",
        "type II error",
    ):
        assert fragments in output
    assert "only at the study's own prevalence, 10%" in output
    assert "exact test of independence, as an expected count (1.9) is under 5" in output
    assert "88.9% ─ · negative: 80" in output
    assert run_cli("scenario rare-illness --prior 1% --plot a.svg").exit_code == 0


@pytest.mark.parametrize(
    ("line", "fragments"),
    [
        ("--tp 9 --fp -1 --fn 1 --tn 80", ["--fp", "-1"]),
        ("--tp 9.5 --fp 1 --fn 1 --tn 80", ["--tp", "whole"]),
        ("--tp 9 --fp 1 --fn 1", ["tn is missing"]),
        ("--tp 0 --fp 0 --fn 0 --tn 0", ["empty"]),
        ("--tp 0 --fp 0 --fn 1 --tn 1 -q", ["undefined"]),
        ("--tp 1 --fp 1 --fn 1 --tn 1 --confidence 1", ["--confidence"]),
        ("--tp 1 --fp 1 --fn 1 --tn 1 --prior 1%..2%", ["--prior", "range"]),
    ],
)
def test_invalid_counts_are_refused(line, fragments):
    assert_refused(f"table {line}", *fragments)


def test_population_is_in_the_json():
    line = "table --tp 27 --fn 3 --fp 2 --tn 78 --prior 5% --json"
    assert "frequencies" not in run_cli(line).json
    assert list(run_cli(f"{line} --population 8000").json["frequencies"].values()) == [
        *(8000, 360, 40, 190, 7410)
    ]


@pytest.mark.parametrize(("flag", "level"), [("", 0.95), ("--confidence 80%", 0.8)])
def test_json_and_csv_output(flag, level):
    line = f"table --tp 41 --fp 17 --fn 9 --tn 133 --method log {flag}"
    measures = {
        "prior": build_wilson_estimate(50, 200, level),
        "hit_rate": build_wilson_estimate(41, 50, level),
        "miss_rate": build_wilson_estimate(9, 50, level),
        "specificity": build_wilson_estimate(133, 150, level),
        "false_alarm": build_wilson_estimate(17, 150, level),
        "ppv": build_wilson_estimate(41, 58, level),
        "npv": build_wilson_estimate(133, 142, level),
        "accuracy": build_wilson_estimate(174, 200, level),
        "lr_positive": build_simel_estimate(41, 50, 17, 150, level),
        "lr_negative": build_simel_estimate(9, 50, 133, 150, level),
        "odds_ratio": {"value": F(41 * 133, 17 * 9)},
    }
    test = stats.chi2_contingency([[41, 17], [9, 133]], correction=False)
    expected = measures | {
        "counts": {"tp": 41, "fp": 17, "fn": 9, "tn": 133},
        "independence": {"chi_square": test.statistic, "p_value": test.pvalue}
        | {"smallest_expected": test.expected_freq.min()},
        "confidence": level,
        "skipped": 0,
    }
    assert_matches(run_json(line), expected, 1e-10)
    assert_matches(run_csv(line), [{"measure": key} | row for key, row in measures.items()], 1e-10)


def test_json_output_at_given_prior():
    lr_positive, lr_negative = (
        build_simel_estimate(41, 50, 17, 150, 0.95),
        build_simel_estimate(9, 50, 133, 150, 0.95),
    )
    ends = {"value": "value", "low": "high", "high": "low"}
    expected = {
        "prior": {"value": PRIOR, "low": None, "high": None, "method": None},
        "ppv": {end: from_odds(to_odds(PRIOR) * lr_positive[end]) for end in ends},
        "npv": {
            end: 1 - from_odds(to_odds(PRIOR) * lr_negative[other]) for end, other in ends.items()
        },
        "accuracy": {"value": PRIOR * F(41, 50) + (1 - PRIOR) * F(133, 150)},
    }
    assert_matches(
        run_json("table --tp 41 --fp 17 --fn 9 --tn 133 --prior 3% --method log"), expected, 1e-10
    )


def test_decimals_option():
    output = run_cli(f"{TABLE_COUNTS} --decimals 1").text
    assert (
        "Sensitivity 27/30 90.0% 74.4% to 96.5% hit rate, recall Specificity 9,999/10,000 >99.9%"
        in output
    )
    assert "False alarm 1/10,000 <0.1%" in output
    assert "95% confidence interval" in output
    assert (
        "| 90% | 74% to 97% |" in run_cli(f"{TABLE_COUNTS} --decimals 0 --format markdown").stdout
    )
    assert "does not round the json" in run_cli(f"{TABLE_COUNTS} --decimals 1 --json").stderr
    assert_refused(f"{TABLE_COUNTS} --decimals 1 --exact", "--decimals")


def test_population_and_crowd_options():
    line = "table --tp 9 --fn 1 --fp 2 --tn 8 --prior 10% --population 1000 --crowd pupils"
    assert (
        "Of 1,000 pupils, 270 test positive: 90 true positives and 180 false positives"
        in run_cli(line).text
    )
    assert "only intervals" in run_cli(f"{TABLE_COUNTS} --confidence 90% -q").stderr


def test_report_gives_odds():
    output = run_cli("table --tp 9 --fn 1 --fp 10 --tn 80").text
    assert "1:9 before, 9:10 after positive, 1:80 after negative" in output
