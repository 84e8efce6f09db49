"""Help, shell completion and missing extras."""

import re
import shlex
import subprocess
import sys

import pytest
from helpers import BATCH_HEADER, assert_refused, run_cli, run_shell, write_file

from bayescli.commands import COMMANDS


def test_missing_data_extra_gives_install_command():
    program = "import sys; sys.modules['polars'] = None; from bayescli.__main__ import main; main()"
    assert (
        '".[data]"'
        in run_shell(f'python -c "{program}" batch {write_file("a.csv", BATCH_HEADER)}').stderr
    )
    assert '".[data]"' in run_shell(f'python -c "{program}" table a.csv --truth a --test b').stderr
    assert run_shell(f'python -c "{program}" scenario kidney-stones').exit_code == 0


def test_help_starts_with_examples():
    for line in ("", "-h", "posterior --help", "2% -h"):
        assert "bayescli 2% 95% 5%" in "".join(run_cli(line).stdout.splitlines()[:8])
    assert re.fullmatch(r"bayescli [0-9.]+\n", run_cli("--version").stdout)


def test_option_of_another_command_names_that_command():
    assert_refused("table --simulate 3", "It is for posterior")


def test_missing_stats_extra_affects_only_rate():
    def run_without_scipy(*arguments):
        code = "import sys; sys.modules['scipy'] = sys.modules['numpy'] = None; "
        code += "from bayescli.__main__ import main; main()"
        return subprocess.run(
            [sys.executable, "-c", code, *arguments], capture_output=True, text=True
        )

    assert 'pip install ".[stats]"' in run_without_scipy("rate", "7 of 10").stderr
    assert "35.2% to 87.4%" in run_without_scipy("5%", "27 of 30", "2 of 80").stdout
    checked = run_without_scipy("scenario", "--check")
    assert checked.returncode == 0
    assert "Skipped santa-clara: rate needs scipy" in checked.stdout


def test_shell_completes_scenario_names():
    variables = "COMP_WORDS='bayescli scenario cov' COMP_CWORD=2 _BAYESCLI_COMPLETE=complete_bash"
    assert run_shell(f"{variables} bayescli").stdout.split() == ["covid", "covid-retest"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("s", "scenario sweep solve"),
        ("--prev", "--prevalence"),
        ("--he", "--help"),
        ("--vers", "--version"),
        ("2% --sensi", "--sensitivity"),
        ("2% --format t", "table tsv toml"),
        ("solve sp", "specificity"),
        ("solve prior ", ""),
        ("sweep pr", "prior="),
        ("sweep prior=1% --scenario du", "dui"),
        ("compare --draw ", "tree bars none"),
        ("table ", ""),
        ("scenario dui --pri", "--prior"),
        ("scenario dui --chec", "--check"),
        ("scenario dui tax", "taxi"),
        ("scenario dice --pri", "--priors"),
        ("scenario dice --draw ", "tree bars none"),
        ("scenario zeb", "zebra"),
        ("scenario zebra --chec", "--check"),
    ],
)
def test_completion(line, expected, monkeypatch):
    write_file("zebra.toml", "not TOML")
    monkeypatch.setenv("BAYESCLI_SCENARIO_PATH", ".")
    monkeypatch.setenv("_BAYESCLI_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"bayescli {line}")
    monkeypatch.setenv("COMP_CWORD", str(len(line.split(" "))))
    assert run_cli("").stdout.split() == expected.split()


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_fits_forty_columns_without_losing_text(command):
    narrow, wide = (run_cli(f"{command} -h", columns=columns) for columns in (40, 100))
    assert max(map(len, narrow.stdout.splitlines())) <= 40
    assert narrow.text.replace(" \\", "") == wide.text.replace(" \\", "")


def test_first_example_explains_each_number():
    for command in ("", "posterior"):
        text = run_cli(f"{command} -h").text
        assert "bayescli 2% 95% 5% (a prior of 2%, a hit rate or sensitivity of 95%" in text
        assert "specificity of 95%" in text


@pytest.mark.parametrize(
    "line",
    [
        "posterior",
        "scenario --show",
        "scenario --prior 5%",
        "scenario",
        "table --seed 1",
        "scenario dice --lr 3",
        "30% 93% 66% -q",
    ],
)
def test_commands_in_hints_run(line):
    result = run_cli(line)
    hints = re.findall(
        r"bayescli ((?:\S| (?!for ))+?)(?:\.(?: |$)| for |$)",
        result.stdout + result.stderr,
        re.MULTILINE,
    )
    assert hints
    for hint in hints:
        assert run_cli(shlex.split(hint)).exit_code == 0, hint


def test_help_names_a_command_for_each_task():
    assert "I have a file of cases: roc" in run_cli("--help").text


def test_posterior_without_arguments_shows_examples():
    assert_refused("posterior", "bayescli 2% 95% 5%", "scenario dui")
