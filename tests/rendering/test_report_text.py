"""Each statement in a report appears only for inputs that make it true."""

import re
from fractions import Fraction as F

import pytest
from helpers import FINE_RATES, is_close, run_cli
from hypothesis import given, settings
from hypothesis import strategies as st

import bayescli

COST_FLAGS = "--miss-cost 50 --false-alarm-cost 1"


def test_predictive_probability_is_reported():
    # Identical twins, a third of all, are always alike: 1/2 × 1 + 1/2 × 1/2.
    assert "an independent repeat is positive: 75%." in run_cli("1/3 1 1/2 --next").text
    line = "compare --weights 1,2 --likelihoods 1,1/2"
    assert "The chance of seeing the same again: 75%." in run_cli(f"{line} --next").text
    assert "75%" not in run_cli("1/3 1 1/2").text + run_cli(line).text


@pytest.mark.parametrize(
    "options", ["", "--negative", "--results ++-", "--explain --draw tree --draw grid", "--follow"]
)
def test_observation_label_replaces_positive_and_negative(options):
    output = run_cli(
        f"1/1000 .9 1e-6 --hypothesis source --observation match {options}", "+\n-\n"
    ).text
    assert "match" in output
    assert "positive" not in output
    assert "negative" not in output


def test_clause_as_hypothesis_label():
    output = run_cli("2% 95% 5% --hypothesis 'the driver was drunk' --observation fail").text
    assert "(the driver was drunk: 19; not so: 49)" in output


def test_rounded_values_stay_consistent():
    assert "20 true positives and 20 false positives" in run_cli("2/97 95% 2%").text  # 19.6 each
    assert (
        "1:9 × likelihood ratio 98.01 = posterior odds 1,089:100"
        in run_cli("scenario covid-retest").text
    )
    assert "fewer than 1" not in run_cli("1e-300 1e-30 1e-40").text
    assert "odds 2.00:1" in run_cli("1/500000 1 1e-6").text


@pytest.mark.parametrize(
    ("options", "answer", "prior", "evidence"),
    [
        ("--notation percent", "27.9%", "2%", "6.8%"),
        ("--notation decimal", "0.279", "0.02", "0.068"),
        ("--notation odds", "19:49", "1:49", "17:233"),
        ("--notation frequency", "1 in 3.58", "1 in 50", "1 in 14.7"),
        ("--notation frequency --digits 5", "1 in 3.5789", "1 in 50", "1 in 14.706"),
    ],
)
def test_notation_applies_to_every_probability(options, answer, prior, evidence):
    output = run_cli(f"2% 95% 5% {options}").text
    assert f"= {answer} up from {prior} " in output
    assert f"P(positive) {evidence} " in output
    assert ("%" in output) == ("percent" in options)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        # Wilson's limits are 74.38% and 96.54% for 27/30, and 99.943% and 99.998% for 9999/10000.
        ("table --tp 27 --fn 3 --fp 1 --tn 9999", "27/30 90.0% 74.4% to 96.5%"),
        ("table --tp 27 --fn 3 --fp 1 --tn 9999", "10,000 99.990% 99.943% to 99.998%"),
        ("table --tp 27 --fn 3 --fp 1 --tn 9 --notation decimal", "27/30 0.900 0.744 to 0.965"),
        ("table --tp 27 --fn 3 --fp 1 --tn 9 --digits 4", "27/30 90% 74.38% to 96.54%"),
        ("--lr '11 (4.9-25)'", "10% 55.0% 35.3% to 73.5%"),  # 11/20, 4.9/13.9 and 25/34
    ],
)
def test_estimate_and_limits_share_their_decimals(line, expected):
    assert expected in run_cli(line, columns=120).text


@pytest.mark.parametrize(
    ("columns", "headings"),
    [(80, "Prior Likelihood Joint"), (45, "Prior Likelihood"), (34, "Prior")],
)
def test_narrow_terminal_drops_joint_and_then_likelihood(columns, headings):
    output = run_cli("2% 95% 5%", columns=columns).text
    assert f"Hypothesis {headings} Posterior" in output
    assert output.count("Hypothesis") == 1
    assert "6.8%" in output


@settings(max_examples=30)
@given(FINE_RATES, FINE_RATES, st.text("+-", min_size=1, max_size=9))
def test_echoed_inputs_reproduce_the_answer(hit_rate, false_alarm, results):
    output = run_cli(
        f"2% ({hit_rate}) ({false_alarm}) --results={results} --digits 25", columns=400
    ).text
    counted = re.search(r"The results, counted: (.*?)\.", output)
    printed_results = (counted or re.search(r"P\(condition \| (.*?)\) =", output))[1]
    rates = re.search(r"sensitivity\) (\S+), false-alarm rate (\S+) \(specificity (\S+)\)", output)
    expected = bayescli.posterior("2%", hit_rate, false_alarm, results=results).posterior
    for rate in ({"false_alarm": rates[2]}, {"specificity": rates[3]}):
        actual = bayescli.posterior("2%", rates[1], results=printed_results, **rate).posterior
        assert is_close(actual, expected, F(1, 10**20))


@pytest.mark.parametrize(
    ("line", "expected", "unexpected"),
    [
        ("25% 97% 41%", "(sensitivity) 97%, false-alarm rate 41% (specificity 59%)", "?"),
        ("80% 86% 65%", "specificity 35%", "--specificity"),
        (
            "2% --spec 80%..90% --sens 1 --then lr=2",
            "(specificity 80% to 90%). Evidence 2: like",
            "?",
        ),
        (
            "sweep spec=80%,90% --prior 2% --sens 1",
            "Prior: 2%. Test: hit rate (sensitivity) 1",
            "?",
        ),
        ("1% 90% 9% --results +-", "P(B) = P(positive, negative) 8.2%", "1 positive,"),
        ("1% 90% 9% --results +-", "Likelihoods are for this order", "?"),
        ("1% 90% 9% --results 1-of-2", "P(1 positive, 1 negative) 16.4%", "this order"),
        ("1% 90% 9% --results 1-of-2 --then -", "Every order ends at the same", "this order"),
        ("1% 90% 9% --results ++", "P(B) = P(2 positives) 1.61%", "order"),
        ("'1 in 200,000' 1 1e-9", "200,000 people, about 1 tests positive: 1 true positive ", "?"),
        ("5% '92% (85-96)' 12%", "Limits: hit rate (sensitivity) 85% to 96%, false", "?"),
        ("5% 92% 12% --lr '3 (2-4)'", "Limits of evidence 2: likelihood ratio 2 to 4", "?"),
        ("5% 92% 12%", "Test:", "Limits"),
        ("30% --lr S3=11 --lr X-ray=0.5", "1 S3 30% 11 82.5% 2 X-ray 82.5% 0.5 70.2%", "?"),
        ("0.1% 95% 5% --population 100 --draw tree", "100 people (groups rounded)", "?"),
        ("2% 95% 5% --draw tree", "1,000 people ├", "rounded"),
        ("50% 95% 5% --explain", "equal for these numbers", "Only the second"),
        (
            f"2% 50% 50% {COST_FLAGS}",
            "The test cannot change the decision at any prior",
            "only for",
        ),
        (f"2% 90% 5% --then accuracy=1 {COST_FLAGS}", "cannot change the decision", "only for"),
        ("2% 90% 5% --miss-cost 0 --false-alarm-cost 1", "cannot change the decision", "only for"),
        (
            f"2% --lr 3 --then accuracy=90% {COST_FLAGS}",
            "known, the test at step 2 can",
            "two rates",
        ),
        (f"2% --lr 3 {COST_FLAGS}", "takes its two rates", "priors from"),
        (f"2% 90% 5% --repeat 2 --dependent {COST_FLAGS}", "priors from 0% to 100%", "?"),
        ("1%..3% --lr 5 --dependent", "4.81% to 13.4%", "bounds nothing"),
        ("2% --lr 5 --lr 5 --dependent", "bounds nothing", "?"),
        ("1%..3% 95% 5% --above 50%", "is not above 50%", "wholly"),
        ("1%..3% 95% 5% --above 20%", "is not wholly above 20%", "?"),
        ("sweep prior=5%..9% --accuracy 95%", "reaches 50% at prior = 5%", "passes"),
        ("sweep repeat=1,30 --scenario thousand-coins", "first reaches or passes 50% at rep", "?"),
        ("sweep prior=0%,90% --sens 1 --spec 1", "at each of these points that has an answer", "?"),
        (
            "sweep prior=1%,2% --lr 2 --sens .9 --spec .9",
            "| test 1 positive, evidence 2)",
            "instead",
        ),
        ("sweep prior=1%,2% --accuracy .9 --then -", "If negative, positive instead", "?"),
        ("solve repeat --posterior 1% --prior 2% --accuracy 95%", "add --negative", "?"),
        ("solve repeat --posterior 1% --prior 2% --lr 3", "2% without this test", "--negative"),
        ("solve repeat --posterior 2% --prior 2% --accuracy 95%", "2% without", "--negative"),
        ("compare --names a,b,c --likelihoods 1,0,1", "a and c, at 50% each (a tie)", "?"),
        ("compare --likelihoods 1,.5 --likelihoods .2,1", "P(B) = P(what was seen) 35%", "?"),
        ("table --tp 3 --fp 0 --fn 1 --tn 5 --prior 0", "at your prior", "is empty"),
        ("table --tp 3 --fp 50 --fn 1 --tn 0", 'PRIOR "3 of 4" "50 of 50"', "PRIOR 3/4"),
    ],
)
def test_report_includes_only_applicable_statements(line, expected, unexpected):
    output = run_cli(line, columns=200).text
    assert expected in output
    assert unexpected not in output
