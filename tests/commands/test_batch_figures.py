"""`batch` with a test that is stated as papers publish it."""

from fractions import Fraction as F

import pytest
from helpers import assert_refused, is_close, run_cli

ROWS = "prior,result\n0.1,+\n0.02,-\n"


@pytest.mark.parametrize("exact", ["", "--exact"])
@pytest.mark.parametrize(
    "figures",
    [
        "--ppv 90% --npv 80% --study-prior 30%",
        "--sensitivity 80% --lr-positive 9",
        "--match-probability 1e-3 --error-rate 1%",
        "--accuracy 90% --then match-probability=1e-3",
    ],
)
def test_rows_get_the_answer_of_posterior(figures, exact):
    actual = run_cli(f"batch {figures} -q {exact}", stdin=ROWS).stdout.split()
    for text, case in zip(actual, ["0.1 --positive", "0.02 --negative"], strict=True):
        assert is_close(F(text), run_cli(f"{case} {figures} -q --exact").value, F(1, 10**12))


def test_lab_error_rate_comes_from_a_column():
    value = run_cli(
        "batch --match-probability 1e-9 -q", stdin="prior,error rate\n0.001,0.001\n"
    ).value
    assert is_close(value, F(500_000_000, 1_000_000_499), F(1, 10**12))


@pytest.mark.parametrize(
    ("flags", "rows", "fragment"),
    [
        ("--prior 1% --spec 90%", "id,sens\na,92% (85-96)\n", "Give the estimate alone"),
        ("--prior 1%", "sens,LR+\n0.9,5\n", "its two rates, or its two ratios"),
        ("--prior 1% --sens 90%", "id,LR+\na,5\n", "its two rates, or its two ratios"),
        ("--match-probability 1e-3", "prior,results\n0.1,++\n", "lists of results"),
    ],
)
def test_unusable_figures_are_refused(flags, rows, fragment):
    assert_refused(f"batch {flags}", fragment, stdin=rows)
