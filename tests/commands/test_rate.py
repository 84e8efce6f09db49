from pathlib import Path

import numpy as np
import pytest
from helpers import assert_refused, run_cli
from scipy import stats

import bayescli

SANTA_CLARA = "rate '50 of 3330' --sensitivity '103 of 122' --specificity '399 of 401'"


def test_report_text():
    output = run_cli(f"{SANTA_CLARA} --exceeds 1% --explain").text
    for fragments in (
        "about 1.0% 95% credible interval: 0.1% to 1.9%",
        "P(rate > 1%) = 54.7%.",
        "Prior: flat from 0% to 100%.",
        "sensitivity 103 of 122, specificity 399 of 401",
        "f is Beta(3, 400)",
        "█ the middle 95%",
    ):
        assert fragments in output
    output = run_cli("rate '7 of 10' --prior '1 of 2' --against 1/2 --explain").text
    assert "Beta(9, 5). Its mean = (8 + 1) ÷ (12 + 2) = 0.643" in output
    assert "The counts favour it" in run_cli("scenario euro-coin").text
    assert "The counts tell against it" in run_cli("rate '90 of 100' --against 1/2").text
    assert "49.997% to 50.003%" in run_cli("rate '500001000 of 1e9'").text
    assert "False alarms alone" in run_cli("rate '3 of 1000' --sens 90% --spec 99%").text
    assert "above the sensitivity" in run_cli("rate '90 of 100' --sens 80% --spec 95% -q").stderr
    assert "worse than chance" in run_cli("rate '3 of 10' --sens 90% --fpr 95%").text


def test_curve_is_highest_at_the_mode():
    rows = run_cli("rate '2 of 10'", encoding="ascii").stdout.splitlines()
    top_row = rows[rows.index("Posterior density") + 1]
    ticks = next(row for row in rows if row.startswith("0%"))
    assert abs((top_row.index("#") + top_row.rindex("#")) / 2 - ticks.index("20%")) <= 2
    assert run_cli("rate '2 of 10' --plot a.svg").exit_code == 0
    assert "the middle 95%" in Path("a.svg").read_text()


def test_solve_suggests_rate():
    line = "solve prior --sensitivity 90% --false-alarm 1% --evidence"
    assert "bayescli rate" in run_cli(f"{line} 5%").text
    assert_refused(f"{line} 3/1000", "bayescli rate")


@pytest.mark.parametrize(
    ("line", "fragments"),
    [
        ("'31 of 30'", ["more than all 30"]),
        ("70%", ["7 of 10"]),
        ("'1 of 1e11'", ["10,000,000,000"]),
        ("7/10 --sens 103/122 --spec 99%", ["103 of 122", "(103/122)"]),
        ("7/10 --sens '103 in 122' --spec 99%", ["103 of 122"]),
        ("7/10 --exceeds 5% -q", ["--exceeds"]),
        ("7/10 --sens 90%", ["half of a test"]),
        ("7/10 --sens 90% --spec 10%", ["tells nothing"]),
        ("7/10 --accuracy '90 of 100'", ["apart"]),
        ("7/10 --sens 80%..90% --spec 90%", ["range"]),
        ("7/10 --prior 50%", ["--against"]),
        ("7/10 --exceeds 1e-30", ["limit"]),
        ("'3 of 1e9' --sens 90% --spec 100% --exact", ["--exact"]),
    ],
)
def test_invalid_inputs_are_refused(line, fragments):
    assert_refused(f"rate {line}", *fragments)


@pytest.mark.parametrize("is_counted", [False, True])
@pytest.mark.parametrize("total", [2000, 300_000])
def test_counts_implausible_for_the_test_are_refused(total, is_counted):
    rates = {"sens": "900 of 1000", "spec": "1900 of 2000"}
    low, high = stats.betabinom(total, 101, 1901), stats.betabinom(total, 901, 101)
    if not is_counted:
        rates, low, high = (
            {"sens": 0.9, "spec": 0.95},
            *(stats.binom(total, p) for p in (0.05, 0.9)),
        )
    min_count, max_count = (
        int(np.searchsorted(np.cumsum(distribution.pmf(range(total + 1))), level))
        for distribution, level in ((low, 1e-6), (high, 1 - 1e-6))
    )
    for inside, outside, name in (
        (min_count, min_count - 1, "spec"),
        (max_count, max_count + 1, "sens"),
    ):
        assert 0 < bayescli.rate(f"{inside} of {total}", **rates).mean < 1
        with pytest.raises(bayescli.BayesError, match=f"^{name} .* once in a million"):
            bayescli.rate(f"{outside} of {total}", **rates)
