"""Each suggested command runs and gives the intended output."""

import re
import shlex

import pytest
from helpers import assert_refused, run_cli, run_shell

from bayescli.errors import find_nearest
from bayescli.options.specs import OPTIONS, list_option_names


@pytest.mark.parametrize(
    ("typed", "intended"),
    [
        ("dui", "scenario dui"),
        ("sweep prior= 1%,5% --accuracy 90%", "sweep prior=1%,5% --accuracy 90%"),
        ("help roc", "roc -h"),
        ("help", "-h"),
        ("-q scenario dui", "2% 95% 5% -q"),
        ("1% 90% 9% negative", "1% 90% 9% --results -"),
        ("1% 90% 9% pos pos neg -q", "1% 90% 9% --results ++- -q"),
        ("prior=1% sens=90% spec=91% -q", "1% 90% 9% -q"),
        ("1 in 100 90% 9%", "1% 90% 9%"),
        ("--prior 1 in 2 million --lr 9 -q", "5e-7 --lr 9 -q"),
        ("one in a million 99 percent 1 percent", "1e-6 99% 1%"),
        ("1 90 9", "1% 90% 9%"),
        ("2 95 95 -q", "2% 95% 95% -q"),
        ("0.1 99 5", None),
        ("2 95 0.5", None),
        ("2 1 5", None),
        ("1 90% 9%", None),
        ("--prior=0.1..0.5 --accuracy 95", None),
        ("2 95 5 --repeat 1 -q", "2% 95% 5% -q"),
        ("rate 7 3", None),
        ("rate 7 10", None),
        ("rate 70 30", None),
        ("rate 7 out of 10 -q", "rate 7/10 -q"),
        ("sweep prior=1%,5% 95% 5% -q", "sweep prior=1%,5% --accuracy 95% -q"),
        ("sweep spec=80%,90% 2% 95% -q", "sweep spec=80%,90% --prior 2% --sens 95% -q"),
        ("swep prior=5%..1% --acuracy 95 -q", "sweep prior=1%..5% --accuracy 95% -q"),
        ("solve lr 2% --posterior 50% -q", None),
        ("1% --true-pos-rate 90% -spec 91% --format jsn", "1% 90% --spec 91% --json"),
        ("scenario dui --prior 20 -q", "20% 95% 5% -q"),
    ],
)
def test_suggested_command_gives_intended_output(typed, intended):
    result = run_cli(typed)
    assert (result.exit_code, result.stdout) == (2, "")
    suggestion = re.search(r"\nTry: (bayescli .*)\n\Z", result.stderr)
    if intended is None:
        assert not suggestion
    else:
        actual = run_cli(shlex.split(suggestion[1])[1:])
        assert (actual.exit_code, actual.stdout) == (0, run_cli(intended).stdout)


def test_suggestion_is_quoted_for_the_shell():
    error = run_cli(["1", "in", "100", "90%", "9%", "--hypothesis", "it's $HOME", "--json"]).stderr
    assert (
        run_shell(error.splitlines()[-1].removeprefix("Try: ")).json["breakdown"][0]["hypothesis"]
        == "it's $HOME"
    )


@pytest.mark.parametrize(
    "typed", ["1% 90% 9% rubbish", "table 27 2 3 78", "'80 to 1' 90% 9%", "2% 950 5%"]
)
def test_no_suggestion_without_a_unique_fix(typed):
    assert "Try:" not in run_cli(typed).stderr


@pytest.mark.parametrize(
    "typed",
    [
        "with-replacement",
        "true-alarm",
        "false-positive-rat",
        "true-negatve-rate",
        "header",
        "upper",
        "lr-negativ",
    ],
)
def test_no_suggested_flag_means_the_opposite(typed):
    nearest = find_nearest(typed, list_option_names(tuple(OPTIONS)), cutoff=0.75)
    assert nearest is None or nearest[:6] == typed[:6] != "with-r"
    assert find_nearest("abnormal", ["normal"]) is None


def test_unknown_result_word_suggests_observation():
    assert_refused("1/1000 100% 50% --results '10 heads'", '"heads"', "--observation")
    assert (
        run_cli("1/1000 100% 50% --results '10 heads' --observation heads,tails -q --exact").stdout
        == "1024/2023\n"
    )


def test_false_alarm_above_half_suggests_specificity():
    result = run_cli("30% 93% 66% --negative -q --exact")
    assert result.stdout == "3/37\n"
    assert run_cli(shlex.split(result.stderr.partition("run: ")[2])[1:]).stdout == "1/23\n"
    assert run_cli("30% 93% 50%").stderr == run_cli("30% 93% --false-alarm 66%").stderr == ""
