"""The grammar of `--results`."""

from fractions import Fraction as F

import pytest
from helpers import assert_refused, run_cli

import bayescli
from bayescli.parsing.observations import parse_results


def test_initials_refer_to_observation_labels():
    for results in ("T,T,T", "TTT", "3 T"):
        result = bayescli.posterior(0.5, 0.75, 0.5, observation=("heads", "tails"), results=results)
        assert result.posterior == F(1, 9)
    assert_refused("50% 75% 50% --observation heads --results T", "ambiguous")


def test_results_accept_observation_labels():
    line = "1/2 0.7 0.5 --observation heads,tails --results '7 heads, 3 tails' -q --exact"
    assert run_cli(line).value == F(7**7 * 3**3, 7**7 * 3**3 + 5**10)


@pytest.mark.parametrize(
    ("text", "signs", "is_counted"),
    [
        ("1 positive, 1 negative", "+-", True),
        ("two negatives and 1 pos", "+--", True),
        ("1,000 positives", "+" * 1000, True),
        ("2-of-3", "++-", True),
        ("0 out of 2 positive", "--", True),
        ("1 of 3 tests negative", "++-", True),
        ("twenty one positives", "+" * 21, True),
        ("Detected, then not detected", "+-", False),
        ("1 0 1", "+-+", False),
        ("+,neg,1", "+-+", False),
        ("Yes no", "+-", False),
        ("++ −", "++-", False),
    ],
    ids=lambda value: str(value)[:25],
)
def test_result_notations(text, signs, is_counted):
    assert parse_results(text) == (signs, is_counted)


@pytest.mark.parametrize(
    "text",
    [
        *("false positive", "true negative", "no positive", "not positive", "yes, positive"),
        *("1 +", "- negative", "positive 1", "2 positives, negative", "1 negative 1 negative"),
        *("10 of 7", "7 negatives of 10 positives", "0 negatives", "1 of 100001", "1.5 of 3"),
    ],
)
def test_invalid_results_are_refused(text):
    assert_refused(["2%", "95%", "5%", f"--results={text}"], "--results")
