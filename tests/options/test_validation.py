"""Missing, conflicting and out-of-range options."""

from fractions import Fraction as F

import pytest
from helpers import CASE, assert_refused, run_cli


def test_evidence_limits():
    line = "--prior 30% --hit-rate 80% --evidence"
    assert run_cli(f"{line} 24% -q").value == 1
    assert run_cli(f"{line} 94% -q --exact").value == F(24, 94)
    for outside in ("23%", "95%"):
        assert_refused(f"{line} {outside}", "0.24", "0.94")


@pytest.mark.parametrize(
    "line",
    [
        "--prior 1 --hit-rate 80% --evidence 80%",
        "--prior 3% --hit-rate 70%..80% --evidence 20%",
        "--prior 3% --hit-rate 80% --evidence 10%..20%",
        "--prior 2%..3% --hit-rate 80% --evidence 20%",
        "3% 70%..80% 11% --then 'hit-rate=80% evidence=50%'",
        "3% 51% 50% --repeat 9000 --then 'hit-rate=80% evidence=80%'",
        "3% 80% 11% --repeat 60000 --then repeat=60000",
    ],
)
def test_unanswerable_inputs_are_refused(line):
    assert_refused(line)


@pytest.mark.parametrize(
    ("line", "missing"),
    [
        ("--prior 3%", "Error: the hit rate"),
        ("--prior 3% --then results=+", "then 1: the hit rate"),
        ("--prior 3% --sens 80%", "Error: the false-alarm rate"),
        (f"{CASE} --then fpr=5%", "then 1: the hit rate"),
    ],
)
def test_missing_rate_is_named(line, missing):
    assert_refused(line, missing)


@pytest.mark.parametrize(
    "line",
    [
        "--prevalence 1 --sens 90% --spec 91%",
        "2% 90% 1",
        "scenario covid --prior 1",
        "2% --lr 2 --then 'sens=1 fpr=1'",
    ],
)
def test_unitless_one_among_percentages_is_refused(line):
    assert_refused(line, '"1%" or "100%"')


def test_unitless_one_is_otherwise_certainty():
    assert run_cli("1 0.9 0.1 -q").stdout == "1\n"
    assert run_cli("50% 1 25% -q").stdout == "0.8\n"
    assert_refused("batch --lr 2", "1%", stdin="prior\n2%\n1\n")


def test_positive_flag():
    assert (
        run_cli("1% --detection-rate 90% --true-negative-rate 91% --positive -q --exact").stdout
        == "10/109\n"
    )
    assert run_cli("1% --then 'accuracy=99% positive' -q").stdout == "0.5\n"
    assert_refused("1% 90% 9% --positive --negative", "both give the results")


@pytest.mark.parametrize(
    ("line", "fragments"),
    [
        ("5% '31 of 30' 5%", ["more than all 30", "30 of 31"]),
        ("5% '0 of 0' 5%", ["counts nothing"]),
        ("5% 90% 5% --confidence 90%", ["27 of 30"]),
        ("5% --lr-positive 2 --lr-negative 3", ["opposite sides of 1"]),
        ("5% --lr-positive 1 --lr-negative 1", ["tells nothing"]),
        ("5% 90% 5% --threshold 10% --miss-cost 3", ["in place of"]),
        ("5% 90% 5% --threshold 10% --test-cost 3", ["scale"]),
        ("5% 90% 5% --test-cost 3", ["miss-cost"]),
        ("5% --lr 3 --miss-cost 1 --false-alarm-cost 1 --test-cost 3", ["two rates"]),
        ("1%..5% 90% 5% --miss-cost 1 --false-alarm-cost 1 --test-cost 3", ["single values"]),
        ("table --tp 1 --fn 1 --fp 0 --tn 0 --threshold 5%", ["both rates"]),
        ("table --tp 1 --fn 1 --fp 1 --tn 1 --method exakt", ["exact"]),
    ],
)
def test_invalid_counts_ratios_and_costs_are_refused(line, fragments):
    assert_refused(line, *fragments)


@pytest.mark.parametrize(
    ("line", "fragments"),
    [
        ("2% --sensitivity 95 --specificity 95%", ['--sensitivity "95"', "95%"]),
        ("-0.5 95% 5%", ["prior", "-0.5", "negative"]),
        ("2% 95%", ["false-alarm rate is missing"]),
        ("2%", ["hit rate is missing"]),
        ("--accuracy 95% --explain", ["needs a prior"]),
        ("2% 95% 5% --specificity 90%", ["false-alarm", "--specificity"]),
        ("2% 95% 5% --evidence 10%", ["--evidence", "both give"]),
        ("2% 95% --accuracy 90%", ["both give the hit rate"]),
        ("2% 95% 5% --prior 3%", ["twice", "2%", "3%"]),
        ("2% --recall 9% --sensitivity 8% --false-alarm 1%", ["twice"]),
        ("2% 95% 5% --negative --negative", ["twice"]),
        ("2% 95% 5% --negative --results +", ["--negative", "--results"]),
        ("2% --lr 5 --negative", ["--negative", "ratio"]),
        ("2% --lr -5", ["--lr", "negative"]),
        ("2% --lr 19:1", ["--lr", "odds"]),
        ("2% 95% 5% --results +x", ["--results", "+x"]),
        ("2% 95% 5% --results ''", ["empty"]),
        ("2% 95% 5% --test negative", ["--test", "results=-"]),
        ("2% 95% 5% --test 'PCR: not detected'", ["--test", "results=-"]),
        ("2% 95% 5% --then 'accuracy=99% test=PCR negative'", ["PCR negative", "results=-"]),
        ("2% 95% 5% --then 'test=PCR -'", ["results=-"]),
        ("2% 95% 5% --then 'test=PCR accuracy 99%'", ["accuracy 99%", "="]),
        ("2% -hit-rate 95% --false-alarm 5%", ["Did you mean --hit-rate?"]),
        ("2% 95% 5% -threshold", ["-threshold"]),
        ("batch -output a.csv", ["Did you mean --output?"]),
        ("2% 95% 5% --repeat 0", ["--repeat", "1 or more"]),
        ("2% 95% 5% --repeat 100001", ["100,000"]),
        ("2% 95% 5% --results ++ --repeat 60000", ["120,000", "100,000"]),
        ("2% 95% 5% --then hit-rte=5%", ["--then 1", "hit-rate"]),
        ("2% 95% 5% --then hit-rate=5%", ["then 1", "false-alarm"]),
        ("2% 95% 5% --then 98%", ["KEY=VALUE"]),
        ("2% 95% --evidence 1%", ["--evidence", "0.019"]),
        ("50% 0 0", ["step 1", "impossible"]),
        ("50% 1 0 --results ++-+", ["negative result at step 3"]),
        ("1 in 50 95% 5%", ["quotes"]),
        ("2% 95% 5% --json -q", ["different formats"]),
        ("2% 95% 5% --format yaml", ["yaml", "markdown"]),
        ("2% 95% 5% --digits 0", ["--digits"]),
        ("2% --hit_rate 95%", ["--hit-rate"]),
        ("scenaro dui", ["scenario"]),
        ("dui", ["bayescli scenario dui"]),
        ("nan 95% 5%", ["nan"]),
        ("- 95% 5%", ["empty"]),
        ("1% 0.5 0.499 --repeat 9000 -q --exact", ["--exact", "4,000"]),
    ],
)
def test_invalid_posterior_options_are_refused(line, fragments):
    assert_refused(line, *fragments)


def test_boolean_option_refuses_a_result_word():
    assert_refused("2% 95% 5% --then negative=-", "true or false")
    assert_refused("batch --prior 2% --accuracy 95%", "true or false", stdin="negative\npositive\n")


@pytest.mark.parametrize(
    ("line", "fragments"),
    [
        ("3%..1% 95% 5%", ["prior", "wrong way round"]),
        ("1%.. 95% 5%", ["not a range"]),
        ("1..5% 95% 5%", ["1%..5%"]),
        *(
            (f"1%..3% 95% 5% {option}", [option.split()[0], "range"])
            for option in ("--explain", "--draw grid", "--simulate 9", "--population 9")
        ),
        ("2% 95% 5% --repeat 1..2", ["--repeat", "range"]),
        ("2% 95% 5% --above 1%..2%", ["--above", "range"]),
        ("1%..3% 95% 5% --plot a.png", ["--plot", "single values"]),
        ("1%..3% 95% --evidence 10%", ["--evidence", "range"]),
        ("1% 95% --evidence 10%..20%", ["--evidence", "range"]),
        ("2% 95% 5% --miss-cost 1..2 --false-alarm-cost 1", ["--miss-cost", "range"]),
        ("2% 95% 5% --miss-cost 3", ["false-alarm-cost"]),
        ("2% 95% 5% --miss-cost 0 --false-alarm-cost 0", ["both 0"]),
        ("2% 95% 5% --miss-cost -1 --false-alarm-cost 1", ["negative"]),
    ],
)
def test_invalid_ranges_and_costs_are_refused(line, fragments):
    assert_refused(line, *fragments)


def test_one_ratio_cannot_follow_both_results():
    assert_refused("2% --lr-positive 3 --follow", "only together with lr-negative", stdin="+\n")


def test_switch_may_precede_the_pairs_of_a_further_test():
    assert run_cli('50% --then "negative accuracy=75%" -q').value == F(1, 4)


def test_flags_replace_the_evidence_of_a_comparison():
    assert run_cli("scenario dice --likelihoods 1/2,1/4 -q --exact").stdout == "2/3\n1/3\n"
    holds = "--holds 1..2" + " --holds 1..4" * 3  # at priors of 55%, 25%, 15% and 5%
    result = run_cli(f"scenario differential {holds} --seen 1 -q --exact")
    assert result.stdout.split() == ["22/31", "5/31", "3/31", "1/31"]
