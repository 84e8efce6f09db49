"""Loading scenario files, and overriding them with flags."""

from fractions import Fraction as F
from pathlib import Path

import pytest
from helpers import DUI_TOML, assert_refused, is_close, run_cli, write_file


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("dui --prior 20%", "19/23"),
        ("dui --false-alarm 1%", "95/144"),
        ("dui --accuracy 99%", "99/148"),
        ("taxi --evidence 24%", "1/2"),
        ("dui --lr 49", "1/2"),
        ("taxi --specificity 100%", "1"),
        ("taxi --hit-rate 100%", "15/32"),
        ("carbon-monoxide --miss-rate 50% --then lr=1", "500/1899"),
        ("accurate-test --negative", "1/9802"),
    ],
)
def test_flags_override_the_file_under_any_name(line, answer):
    assert run_cli(f"scenario {line} -q --exact").stdout == f"{answer}\n"


def test_override_is_reported():
    assert "Changed from the story: prior." in run_cli("scenario dui --prior 20%").stdout


def test_utf_16_bom_and_crlf_input():
    assert (
        run_cli(f"scenario {write_file('s.toml', DUI_TOML.encode('utf-16'))} -q --exact").stdout
        == "19/68\n"
    )
    assert run_cli("- --lr 3 -q", stdin="0.5\r\n".encode("utf-16")).stdout == "0.75\n"
    assert (
        run_cli("50% 75% 25% --follow -q", stdin="+\r\n+".encode("utf-16")).stdout == "0.75\n0.9\n"
    )
    write_file("s.toml", "\ufeffBase_Rate = 0.02\r\n'Hit Rate' = '95%'\r\nSPECIFICITY = 9_5e-2\r\n")
    assert run_cli("scenario s.toml -q --exact").stdout == "19/68\n"


@pytest.mark.parametrize(
    ("toml", "fragments"),
    [
        ("prior = 2%", ["line 1", "quotes"]),
        ('prior = "2%"\nhit-rte = 0.9', ["hit-rte", "hit-rate"]),
        ("prior = 0.02\naccuracy = 95", ['accuracy "95"', "95%"]),
        ("prior = nan\naccuracy = 0.9", ["prior", "nan"]),
        ("prior = true\naccuracy = 0.9", ["prior", "not a number"]),
        ("prior = [0.1]\naccuracy = 0.9", ["prior", "single"]),
        ("prior = 1979-05-27\naccuracy = 0.9", ["prior"]),
        ("prior = 1e-999999999\naccuracy = 0.9", ["exponent"]),
        ('prior = "-"\naccuracy = 0.9', ["prior"]),
        ("prior = 0.1\nhit-rate = 0.9", ["false-alarm"]),
        (DUI_TOML + "prevalence = 0.5", ["twice"]),
        (DUI_TOML + 'plot = "a.png"', ["plot"]),
        (DUI_TOML + 'command = "posterier"', ["posterior"]),
        (DUI_TOML + "[[then]]\nlr = -1", ["then 1: lr"]),
        ("prior = 0.5\nlr = [" + "2," * 100_001 + "]", ["100,000"]),
        ("a = " + "[" * 5000, ["TOML"]),
        (".".join("a" * 20_000) + " = 1", ["20 dotted parts"]),
        ("[" + '"a" . ' * 20_000 + "a]", ["20 dotted parts"]),
        (DUI_TOML + "[answer]\nposterior = 0.28\nnegative = true", ["negative", "Move it"]),
        (DUI_TOML + "[answer]\nposterior = 0.28\nnegativ = true", ["negativ", "Move it"]),
        (DUI_TOML + "[answer]\nprior = 0.2", ["prior", "Move it"]),
        ('command = "compare"\nlikelihoods = [1, 1]\n[answer.posterior]\nrepeat = 2', ["repeat"]),
        ((DUI_TOML + "# é").encode("cp1252"), ["line 3", "UTF-8"]),
        ("#" * (10 * 2**20 + 1), ["10 MB"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_invalid_file_is_refused_with_path_and_key(toml, fragments):
    assert_refused(f"scenario {write_file('s.toml', toml)}", "s.toml", *fragments)


def test_results_as_an_array():
    write_file("s.toml", DUI_TOML + 'results = [true, "+", 0]\nnegative = false')
    assert run_cli("scenario s.toml -q --exact").stdout == "19/68\n"


def test_appended_key_applies_and_answer_table_may_repeat_inputs():
    write_file("s.toml", run_cli("scenario dui --show").stdout + "negative = true\n")
    assert run_cli("scenario s.toml -q --exact").stdout == "1/932\n"
    write_file(
        "s.toml", DUI_TOML + "[answer]\nprior = 0.02\nevidence = 0.5\nfrequencies.population = 1000"
    )
    assert run_cli("scenario s.toml -q --exact").stdout == "19/68\n"
    write_file("s.toml", DUI_TOML + "[answer]\nnegative = true")
    assert_refused("sweep prior=1%,2% --scenario s.toml", "negative", "Move it")


def test_mismatched_answer_does_not_mask_an_invalid_one():
    rows = '[{drug = "rate", sex = "f", well = 1}, {drug = "rate", sex = "m", well = 0}]'
    toml = 'command = "adjust"\ntreatment = "drug"\nby = "sex"\noutcome = "well"'
    write_file("s.toml", f'{toml}\nrows = {rows}\n[answer.bounds]\nrate = ["9/10", "oops"]')
    assert_refused("scenario s.toml", "rate is in the answer table")


def test_data_file_is_relative_to_scenario_and_never_stdin():
    Path("data").mkdir()
    write_file("data/rows.csv", "t,p\n1,1\n0,1\n0,1\n")
    toml = 'command = "table"\ntruth = "t"\ntest = "p"\n'
    write_file("data/s.toml", toml + 'file = "rows.csv"')
    assert is_close(run_cli("scenario data/s.toml -q").value, F(1, 3))
    for file in ('file = "-"', 'file = "/dev/stdin"', ""):
        assert_refused(f"scenario {write_file('s.toml', toml + file)}", "file", stdin="t,p\n1,1\n")


def test_repeat_of_scenario_counts_single_tests():
    assert run_cli("solve repeat --posterior 99% --scenario covid-retest -q").stdout == "3\n"
    assert is_close(
        run_cli("sweep repeat=1..2 --scenario covid-retest -q").stdout.split()[0], F(11, 21)
    )
    write_file("s.toml", 'prior = 0.1\naccuracy = 0.9\nresults = "++-"\n')
    assert_refused("solve repeat --posterior 99% --scenario s.toml", "both results")
    assert (
        "a round of 3 results"
        in run_cli("solve repeat --posterior 99% --scenario s.toml --results ++-").text
    )
