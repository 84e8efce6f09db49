import csv
import io
from fractions import Fraction as F
from itertools import product

import pytest
from helpers import (
    CASE,
    FALSE_ALARM,
    HIT_RATE,
    PRIOR,
    assert_matches,
    compute_likelihood_ratio,
    compute_posterior,
    from_odds,
    is_close,
    run_cli,
    run_json,
    to_odds,
)


def get_step_cells(line, number):
    """Return the cells of row `number` in the table of steps."""
    rows = map(str.split, run_cli(f"{line} --exact", columns=400).stdout.splitlines())
    return next(row for row in rows if row[:1] == [str(number)])


@pytest.mark.parametrize(
    ("line", "posterior"),
    [
        ("2% 95% 5%", "19/68"),
        ("posterior --prevalence 2% --sensitivity 95% --specificity 95%", "19/68"),
        ("--base-rate 2% --miss-rate 5% --false-positive-rate 5%", "19/68"),
        ("2% --accuracy 95%", "19/68"),
        ("2% --error-rate 5%", "19/68"),
        ("2% 95% --evidence 6.8%", "19/68"),
        ("2% --lr 19", "19/68"),
        ("2% --then accuracy=95%", "19/68"),
        ("2% 95% 5% --negative", "1/932"),
        ("2% 95% 5% --results -", "1/932"),
        ("2% 95% 5% --results pos,POS,neg", "19/68"),
        ("50% 75% 25% --results --", "1/10"),
        ("50% 75% 25% --results=--", "1/10"),
        ("50% 75% 25% --results ++- --repeat 2", "9/10"),
        ("50% --lr 2 --lr 3 --repeat 2", "36/37"),
        ("50% 75% 25% --lr 3", "9/10"),
        ("50% 75% 25% --then ''", "9/10"),
        ("50% 75% 25% --then negative", "1/2"),
        ("50% 75% 25% --then 'accuracy=90% negative'", "1/4"),
        ("50% 75% 25% --then 'results=- hit rate=9 in 10, False_Alarm = 0,1'", "1/4"),
        ('50% 75% 25% --then "test=the nurse\'s own lr=2"', "6/7"),
        ("50% 75% 25% --then 'hit-rate=80% evidence=2/3'", "9/10"),
        ("50% 25% 75%", "1/4"),
        ("--pretest 2% --sens 95% --spec 95%", "19/68"),
        ("2% --tpr 95% --fpr 5%", "19/68"),
        ("2% --fnr 5% --tnr 95%", "19/68"),
        ("one-in-fifty 95% 5%", "19/68"),
        ("'1 in 200,000' 1 1e-9+1e-4", "1000000000/21000099999"),
        ("50% 75% 25% --then '2 negatives'", "1/4"),
        ("50% 75% 25% --then 'test=PCR negative results=- accuracy=90%'", "1/4"),
        ("50% 75% 25% --then 'test=D-dimer negative lr=1/3'", "1/2"),
        ("0 95% 5%", "0"),
        ("100% 95% 5%", "1"),
        ("50% 90% 0", "1"),
        ("50% --lr 0", "0"),
        ("1% 90% 10% --repeat 50000 --then 'results=- repeat=50000'", "1/100"),
    ],
)
def test_known_values(line, posterior):
    assert run_cli(f"{line} -q --exact").stdout == f"{posterior}\n"


def test_report_text_fits_a_screen():
    result = run_cli("2% 95% 5% --hypothesis drunk --alternative sober")
    assert len(result.stdout.splitlines()) <= 24
    for sentence in (
        "P(drunk | positive) = 27.9% up from 2% Test: hit rate",
        "drunk 2% 95% 1.9% 27.9% sober 98% 5% 4.9% 72.1%",
        "Of 1,000 people, 68 test positive: 19 true positives and 49 false positives.",
        "Prior odds 1:49 × likelihood ratio 19 = posterior odds 19:49.",
        "After a negative result instead: 0.107%.",
    ):
        assert sentence in result.text


def test_long_sequence_is_truncated_only_in_reports():
    line = "1% 60% 40% --results ++-+- --repeat 300"
    last = F(1, 100) * 3**300 / (F(1, 100) * 3**300 + F(99, 100) * 2**300)
    output = run_cli(line, columns=120).text
    assert "Steps 9 to 1,492 are left out" in output
    assert "1,500 negative" in output
    assert "independent" in output
    rows = list(csv.DictReader(io.StringIO(run_cli(f"{line} --format csv").stdout)))
    assert len(rows) == len(run_cli(f"{line} --json").json["steps"]) == 1500
    assert is_close(rows[-1]["posterior"].removeprefix("1-"), 1 - last)


def test_above_sets_exit_code():
    assert run_cli("2% 95% 5% --above 25% -q").exit_code == 0
    assert run_cli("2% 95% 5% --above 19/68 -q").exit_code == 1
    assert run_cli("1% 99% 1% --repeat 90000 --above 1 -q").exit_code == 1
    # 4^n × (1/2)^2n is exactly 1, though too long to compute in fractions.
    assert (
        run_cli("30% --lr 4 --repeat 30000 --then 'lr=1/2 repeat=60000' --above 30% -q").exit_code
        == 1
    )
    assert "is not above 50%" in run_cli("2% 95% 5% --above 50%").text


@pytest.mark.parametrize("number", [23, 24, 27, 30])
def test_steps_shown_after_omitted_steps(number):
    options = "1/3 --results ++- --repeat 4 --then 'accuracy=2/3 results=+- repeat=3' "
    options += "--then 'hit-rate=1/2 false-alarm=1/4 results=+-+ repeat=4'"
    last_results = ("+-+" * 4)[: number - 18]

    def format_posterior(prior, results):
        prior = compute_posterior(prior, F(1, 2), F(1, 3), "++-" * 4)
        return str(compute_posterior(prior, F(1, 2), F(1, 4), results))

    row = get_step_cells(f"1/5 1/2 {options}", number)
    assert (row[2], row[-1]) == (
        format_posterior(F(1, 5), last_results[:-1]),
        format_posterior(F(1, 5), last_results),
    )
    row = " ".join(get_step_cells(f"1/5..1/4 1/2 {options}", number))
    for prior, results in product((F(1, 5), F(1, 4)), (last_results[:-1], last_results)):
        assert format_posterior(prior, results) in row


@pytest.mark.parametrize(
    ("level", "exit_code", "verdict"),
    [("10%", 0, "is above"), ("30%", 1, "is not wholly above"), ("40%", 1, "is not above")],
)
def test_above_with_a_range(level, exit_code, verdict):
    result = run_cli(f"2%..7% 80% 11% --above {level}")  # 12.9% to 35.4%
    assert result.exit_code == exit_code
    assert verdict in result.text


@pytest.mark.parametrize(("count", "shown_count"), [(24, 24), (25, 16)])
def test_max_steps_shown(count, shown_count):
    rows = map(str.split, run_cli(f"{CASE} --repeat {count}", columns=200).stdout.splitlines())
    assert sum(row[1:2] == ["positive"] and row[0].isdigit() for row in rows) == shown_count


def test_repeated_test_keeps_its_name():
    steps = run_json(f"{CASE} --test swab --then results=- --then test=again")["steps"]
    assert [step["test"] for step in steps] == ["swab", "swab", "again"]
    assert_matches(
        steps[-1]["posterior"],
        from_odds(to_odds(PRIOR) * compute_likelihood_ratio(HIT_RATE, FALSE_ALARM, "+-+")),
    )


def test_above_needs_the_whole_range():
    assert run_cli("1%..3% 95% 5% --above 16%").exit_code == 0
    assert run_cli("1%..3% 95% 5% --above 17%").exit_code == 1
    assert run_cli("2% 95% 5% --repeat 2 --dependent --above 50%").exit_code == 1


def test_only_a_sequence_states_conditional_independence():
    assert "conditionally independent" in run_cli("2% 95% 5% --repeat 2").text
    assert "independent" not in run_cli("2% 95% 5%").text


def test_scenario_diagram_is_omitted_for_range():
    assert "16.1% to 37%" in run_cli("scenario dui --prior 1%..3%").stdout
