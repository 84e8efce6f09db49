"""`--format toml`: a saved scenario gives the same JSON, and passes `--check`."""

import shlex
import tomllib
from pathlib import Path

import pytest
from helpers import assert_refused, run_cli, run_json, write_file
from hypothesis import assume, given
from hypothesis import strategies as st

ROWS = "sick,swab,pain,level,arm,site\n" + "".join(
    f"{row % 2},{int(row % 3 > 0)},{int(row % 5 > 1)},{row % 7},"
    f"{'AB'[row % 4 // 2]},{'xy'[row % 8 // 4]}\n"
    for row in range(24)
)


@pytest.fixture(autouse=True)
def write_data_files(isolate_test):
    Path("data").mkdir()
    write_file("data/rows.csv", ROWS)
    write_file("data/cases.csv", "prior\n2%\n0.3\n")
    write_file("data/studies.csv", "study,tp,fp,fn,tn\nA,40,5,10,45\nB,18,0,2,76\n")
    write_file("data/survey.toml", 'command = "rate"\nfile = "rows.csv"\ntest = "swab"\n')


def save_and_check(line, stdin=""):
    """Save `line` as saved.toml, assert that it passes `--check`, and return its contents."""
    result = run_cli(f"{line} --format toml", stdin)
    assert result.exit_code == 0, result.stderr
    checked = run_cli(f"scenario {write_file('saved.toml', result.stdout)} --check")
    assert checked.exit_code == 0, checked
    return tomllib.loads(result.stdout)


def assert_round_trip(line, stdin=""):
    saved = save_and_check(line, stdin)
    assert run_json("scenario saved.toml") == run_json(line, stdin=stdin)
    return saved


def choose_words(*choices):
    return st.sampled_from(choices)


PRIORS = choose_words("2%", "0.3", "1/1400", "'1 in 7'", "1e-9", "'3 of 40'", "1%..3%", "1:49")
TESTS = choose_words(
    *("--sens 95% --fpr 5%", "--recall 0.8 --spec '78 of 80'", "--accuracy 90%", "--lr DNA=2e6"),
    *("--sens '92% (85-96)' --spec '>98%'", "--lr-positive 9 --lr-negative 0.1", "--lr 3 --lr 0.4"),
    *("--ppv 90% --sens 80% --study-prior 50%", "--match-probability 1e-6 --error-rate 0.1%"),
)
EXTRAS = choose_words(
    *("--negative", "--results ++-", "--results '7 of 10'", "--repeat 40", "--then lr=5"),
    *("--then 'sens=79% spec=68% results=- test=walk'", "--hypothesis drunk", "--explain"),
    *("--threshold 25%", "--dependent", "--simulate 50 --seed 1", "--observation heads,tails"),
)
QUESTIONS = choose_words(
    "--prior {prior} {test}",
    "{test}",
    "scenario dui --prior {prior}",
    "scenario covid-retest {test}",
    "sweep prior=1%,50% {test}",
    "sweep repeat=1..3 --scenario taxi --prior {prior}",
    "solve prior --posterior 70% {test}",
    "solve lr --posterior 99% --scenario dui --prior {prior}",
    "compare --names a,b --likelihoods 1/6,1/8",
    "table --tp 27 --fp 2 --fn 3 --tn 78 --prior {prior}",
)


@given(QUESTIONS, PRIORS, TESTS, st.lists(EXTRAS, max_size=2, unique=True))
def test_random_question_round_trips(question, prior, test, extras):
    line = " ".join([question.format(prior=prior, test=test), *extras])
    assume(run_cli(f"{line} --json").exit_code == 0)
    assert_round_trip(line)


@pytest.mark.parametrize(
    "line",
    [
        "--lr 2e6",
        "1% 99% 1% --repeat 3000",
        "solve prior --evidence 10% --scenario dui",
        "solve specificity --posterior 90% --scenario dui",
        "sweep accuracy=60%,90% --scenario covid-retest",
        "compare --names value,prior --likelihoods a=80%,20% --likelihoods b=0.1,0.3 --absent b",
        "compare --holds d6=1..6 --holds d8=1..8 --seen 1,3,5",
        "ask 'P(a|b)' 'P(a)=0.3' 'P(b)=0.9'",
        "rate '7 of 10' --against 1/2",
        "rate data/rows.csv --test swab --by site",
        "scenario data/survey.toml",
        "table data/rows.csv --truth sick --test swab --test pain",
        "table data/rows.csv --truth sick --test swab --test pain --rule either",
        "table data/studies.csv",
        "roc data/rows.csv --truth sick --score level",
        "adjust data/rows.csv --treatment arm --by site --outcome sick",
    ],
)
def test_question_round_trips(line):
    assert_round_trip(line)


@pytest.mark.parametrize("name", run_cli("scenario -q").stdout.split())
def test_bundled_scenario_round_trips(name):
    assert_round_trip(f"scenario {name}")


def test_batch_round_trips():
    line = "batch data/cases.csv --scenario dui"
    assert save_and_check(line)["file"] == "data/cases.csv"
    assert run_cli("scenario saved.toml").stdout == run_cli(line).stdout


@pytest.mark.parametrize(
    ("upstream", "line"),
    [
        ("2% 95% 5% -q", "- 90% 10%"),
        ("2% 95% 5% --json", "- '27 of 30' '2 of 80'"),
        ("scenario dui --json", "- 90% 10%"),
        ("1%..3% 95% 5% -q", "- 90% 10%"),
        ("5% '27 of 30' '2 of 80' --json", "- 90% 10%"),
        ("5% 90% 0 -q", "- 90% 10%"),
        ("1% 99% 1% --repeat 3000 -q", "- 99% 1% --negative --repeat 3000"),
        ("compare --likelihoods 1/6,1/8 -q", "compare --priors - --likelihoods 0.1,0.3"),
        ("compare --likelihoods 1/6,0 -q", "compare --priors - --likelihoods 10%,30%"),
        (
            "compare --names a,b --likelihoods 1/6,1/8 --json",
            "compare --priors - --likelihoods 0,1",
        ),
    ],
)
def test_piped_prior_round_trips(upstream, line):
    assert_round_trip(line, run_cli(upstream).stdout)


def test_piped_fraction_that_is_too_long_for_a_scenario_is_refused():
    prior = run_cli("1% 99% 1% --repeat 900 -q --exact").stdout
    assert_refused("- --lr 1 --format toml", "cannot be saved", "1,000 characters", stdin=prior)


@given(st.text(min_size=1, max_size=8))
def test_label_survives_any_character(label):
    line = f"2% 95% 5% {shlex.quote(f'--hypothesis=a{label}z')}"
    assume(run_cli(f"{line} --json").exit_code == 0)
    assert assert_round_trip(line)["hypothesis"] == f"a{label}z"


def test_values_keep_their_spelling():
    assert save_and_check("'1 in 50' --sensitivity 95% --fpr 0.050") == {
        "command": "posterior",
        "prior": "1 in 50",
        "sensitivity": "95%",
        "fpr": "0.050",
        "answer": {"posterior": "19/68"},
    }


def test_story_is_kept_only_while_it_is_true():
    assert "2% of drivers" in save_and_check("scenario dui --explain")["story"]
    assert {"story", "source"}.isdisjoint(save_and_check("scenario dui --prior 20%"))


def test_simulation_keeps_its_seed():
    seed = save_and_check("2% 95% 5% --simulate 100")["seed"]
    assert run_json("scenario saved.toml") == run_json(f"2% 95% 5% --simulate 100 --seed {seed}")


@pytest.mark.parametrize(
    ("line", "stdin", "fragment"),
    [
        ("table --truth sick --test swab", ROWS, "standard input"),
        ("rate - --test swab", ROWS, "standard input"),
        ("- --lr 3", "1e-20000", "cannot be saved"),
        ("2% 95% 5% --hypothesis \udc80", "", "not valid text"),
        ("2% 95% 5% --follow", "+", "--follow"),
        ("2% 95% 5% --live", "", "--live"),
        ("2% 95% 5% --digits 3", "", "--digits"),
        ("batch data/cases.csv --lr 3 -o saved.toml", "", "-o"),
        ("scenario", "", "one question"),
    ],
)
def test_question_that_no_scenario_can_hold_is_refused(line, stdin, fragment):
    assert_refused(f"{line} --format toml", fragment, stdin=stdin)
