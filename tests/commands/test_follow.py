import json
import signal
from fractions import Fraction as F

import pytest
from helpers import (
    CASE,
    FALSE_ALARM,
    HIT_RATE,
    PRIOR,
    assert_matches,
    assert_refused,
    compute_posterior,
    is_close,
    run_cli,
    run_csv,
    start_process,
)

RESULT_NAMES = {"+": "positive", "-": "negative"}


def test_each_result_is_answered_immediately_and_sigint_is_silent():
    with start_process("2% 95% 5% --follow -q") as process:
        for result, posterior in (("+", F(19, 68)), ("neg", F(1, 50))):
            process.stdin.write(f"{result}\n")
            assert is_close(process.stdout.readline(), posterior)
        process.send_signal(signal.SIGINT)
        assert (process.wait(timeout=30), process.stderr.read()) == (-signal.SIGINT, "")


def test_posterior_recovers_from_extreme_odds():
    lines = run_cli(
        "1% 99% 1% --follow -q", stdin="+\n" * 55_000 + "-\n" * 55_000
    ).stdout.splitlines()
    assert (len(lines), lines[54_999][:2], lines[-1]) == (110_000, "1-", "0.01")


def test_output_formats():
    def run_follow(options):
        return run_cli(
            f"50% 75% 25% --follow {options}", stdin="\ufeff+\r\n\nPOS"
        ).stdout.splitlines()

    assert [json.loads(line)["posterior"] for line in run_follow("--json")] == [0.75, 0.9]
    assert run_follow("--format csv")[::2] == [
        "step,result,complement,posterior",
        "2,positive,0.1,0.9",
    ]
    assert "(specificity 75%)" in run_follow("")[0]
    assert run_follow("")[-1].split() == ["2", "positive", "10%", "90%"]
    assert run_follow("--format markdown")[-1] == "| 2 | positive | 10% | 90% |"


def test_scenario_with_above():
    result = run_cli("scenario thousand-coins --follow -q --above 50%", stdin="+\n" * 9)
    assert result.exit_code == 1
    assert is_close(result.stdout.split()[-1], F(512, 1511))


@pytest.mark.parametrize(
    ("last", "fragments"),
    [("maybe", 'line 3: "maybe"'), ("-", "impossible"), ("false positive", "ambiguous")],
)
def test_invalid_line_stops_after_valid_output(last, fragments):
    result = run_cli("50% 1 0 --follow -q", stdin=f"+\n\n{last}\n+\n")
    assert (result.exit_code, result.stdout) == (2, "1\n")
    assert fragments in result.stderr


@pytest.mark.parametrize("option", ["--repeat 2", "--explain", "--exact", "--lr 2", "--dependent"])
def test_incompatible_options_are_refused(option):
    assert_refused(f"2% 95% 5% --follow {option}", option.split()[0], stdin="+\n")


@pytest.mark.parametrize(("results", "exit_code"), [("++", 0), ("+-", 1)])
def test_above_applies_to_last_result(results, exit_code):
    assert run_cli(f"{CASE} --follow --above 10% -q", stdin=results).exit_code == exit_code


def test_json_and_csv_output():
    posteriors = [
        compute_posterior(PRIOR, HIT_RATE, FALSE_ALARM, results) for results in ("+", "+-", "+-+")
    ]
    expected = [
        {
            "step": number,
            "result": RESULT_NAMES[sign],
            "complement": 1 - posterior,
            "posterior": posterior,
        }
        for number, sign, posterior in zip((1, 2, 3), "+-+", posteriors, strict=True)
    ]
    lines = run_cli(f"{CASE} --follow --json", stdin="+\n\n-+\n").stdout.splitlines()
    assert_matches(list(map(json.loads, lines)), expected)
    assert_matches(run_csv(f"{CASE} --follow", stdin="+\n\n-+\n"), expected)
