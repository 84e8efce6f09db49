"""Shared test code: command runners, assertions, reference formulas and sample data."""

import csv
import io
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from fractions import Fraction as F
from math import prod
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import openpyxl
import pytest
from hypothesis import strategies as st

import bayescli
from bayescli.cli.app import run_app

ROOT = Path(__file__).parent.parent


# Running commands


class CommandResult(NamedTuple):
    """The exit code and captured output of one command."""

    exit_code: int
    stdout: str
    stderr: str

    @property
    def value(self):
        assert self.exit_code == 0, self.stderr
        return F(self.stdout.strip())

    @property
    def json(self):
        def reject_constant(constant):
            raise AssertionError(f"{constant} is not JSON")

        assert self.stdout, self.stderr
        return json.loads(self.stdout, parse_float=F, parse_constant=reject_constant)

    @property
    def text(self):
        """`stdout`, with each run of whitespace collapsed to one space."""
        assert self.stdout, self.stderr
        return " ".join(self.stdout.split())


def run_cli(line, stdin="", columns=80, encoding="utf-8"):
    """Run `line`, a string or a list of arguments, in this process."""
    stdout, stderr = io.TextIOWrapper(io.BytesIO(), encoding), io.StringIO()
    stdin_bytes = stdin if isinstance(stdin, bytes) else stdin.encode()
    with (
        mock.patch.dict(os.environ, COLUMNS=str(columns)),
        mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin_bytes))),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
        pytest.raises(SystemExit) as caught,
    ):
        run_app(shlex.split(line) if isinstance(line, str) else line)
    stdout.flush()
    output = stdout.buffer.getvalue().decode(encoding)
    return CommandResult(caught.value.code, output, stderr.getvalue())


def run_json(line, **options):
    return run_cli(f"{line} --json", **options).json


def run_csv(line, **options):
    """Return the CSV output of `line` as dicts, with each cell converted to its JSON type."""

    def parse_cell(text):
        try:
            return F(text)
        except ValueError:
            return {"": None, "true": True, "false": False}.get(text, text)

    result = run_cli(f"{line} --format csv", **options)
    assert result.stdout, result.stderr
    rows = csv.DictReader(io.StringIO(result.stdout))
    return [{key: parse_cell(text) for key, text in row.items()} for row in rows]


def run_ask(*statements):
    return bayescli.run("ask", statements=statements)


def get_first_answer(*statements):
    return run_ask(*statements)["answers"][0]


def render_svg(line):
    assert run_cli(f"{line} --plot a.svg").exit_code == 0
    return Path("a.svg").read_text()


def get_svg_labels(line):
    return set(re.findall(">([^<]+)</text>", render_svg(line)))


def build_shell_environment():
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return environment | {"PATH": path, "COLUMNS": "80", "TERM": "xterm"}


def run_shell(line):
    """Run `line` in bash, for tests that need real pipes or redirection."""
    process = subprocess.run(
        ["bash", "-c", line],
        env=build_shell_environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=60,
    )
    return CommandResult(process.returncode, process.stdout, process.stderr)


def start_process(line, **streams):
    """Start `bayescli` with line-buffered pipes, except where `streams` overrides them."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
    command = ["bayescli", *shlex.split(line)]
    return subprocess.Popen(command, env=build_shell_environment(), text=True, bufsize=1, **pipes)


def count_cells(line, rows=""):
    """Return [tp, fp, fn, tn] from the `table` command `line`, with `rows` as stdin."""
    return list(run_json(line, stdin=rows)["counts"].values())


def get_counts_and_skipped(options, rows):
    """Return [tp, fp, fn, tn, skipped] from `table` with `options`, with `rows` as stdin."""
    result = run_json(f"table {options}", stdin=rows)
    return [*result["counts"].values(), result["skipped"]]


def get_interval(line):
    interval = run_json(line)["interval"]
    return [float(interval["low"]), float(interval["high"])]


def find_suggested_options(line, rows):
    """Return each option, with its value, that the error from `line` suggests."""
    result = run_cli(line, stdin=rows)
    assert (result.exit_code, result.stdout) == (2, "")
    return re.findall(r'--[a-z-]+ "[^"]*"', result.stderr.splitlines()[1])


def find_interpretations(error):
    """Return the quoted alternatives in the hint line of `error`."""
    return re.findall(r'"([^"]*)"', error.splitlines()[1])


# Assertions


def is_close(actual, expected, tolerance=F(1, 10**15)):
    """Return whether the relative error of `actual` is at most `tolerance`."""
    return abs(F(actual) - F(expected)) <= tolerance * abs(F(expected))


def assert_refused(line, *fragments, **options):
    """Assert that `line` exits with 2, an empty stdout and all `fragments` in stderr."""
    result = run_cli(line, **options)
    assert (result.exit_code, result.stdout) == (2, "")
    for fragment in fragments:
        assert fragment in result.stderr


def assert_matches(actual, expected, tolerance=1e-13, path=""):
    """Assert recursively that `actual` matches `expected`. Its dicts may have extra keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, f"{path}.{key}"
            assert_matches(actual[key], value, tolerance, f"{path}.{key}")
    elif isinstance(expected, list | tuple):
        assert isinstance(actual, list), path
        assert len(actual) == len(expected), path
        for index, value in enumerate(expected):
            assert_matches(actual[index], value, tolerance, f"{path}.{index}")
    elif expected is None or isinstance(expected, bool):
        assert actual is expected, path
    elif isinstance(expected, str):
        assert actual == expected, path
    else:
        assert not isinstance(actual, str | bool | None), (path, actual)
        assert is_close(actual, expected, F(tolerance)), (path, actual, expected)


# Reference formulas, independent of the package


def compute_likelihood(rate, results):
    return prod(rate if sign == "+" else 1 - rate for sign in results)


def compute_likelihood_ratio(hit_rate, false_alarm, results="+"):
    return compute_likelihood(hit_rate, results) / compute_likelihood(false_alarm, results)


def compute_posterior(prior, hit_rate, false_alarm, results="+"):
    true_joint = prior * compute_likelihood(hit_rate, results)
    false_joint = (1 - prior) * compute_likelihood(false_alarm, results)
    return true_joint / (true_joint + false_joint)


def build_breakdown(names, priors, likelihoods):
    """Return the expected rows of the `breakdown` JSON key."""
    evidence = sum(map(F.__mul__, priors, likelihoods, strict=True))
    return [
        {"hypothesis": name, "prior": prior, "likelihood": likelihood, "joint": prior * likelihood}
        | {"posterior": prior * likelihood / evidence}
        for name, prior, likelihood in zip(names, priors, likelihoods, strict=True)
    ]


def to_odds(probability):
    return probability / (1 - probability)


def from_odds(odds):
    return odds / (1 + odds)


def from_percents(*percents):
    return [F(percent, 100) for percent in percents]


def find_extremes(values):
    values = list(values)
    return [min(values), max(values)]


def parse_score(text):
    return F(str(text).replace(" in ", "/"))


def split_scores_by_class(rows, sign=1):
    """Return the scores, times `sign`, of the positive and of the negative cases in `rows`."""
    cases = [(truth, sign * parse_score(text)) for truth, text, count in rows for _ in range(count)]
    return [[score for truth, score in cases if truth == label] for label in (1, 0)]


# Input files


def write_file(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def write_scores(rows):
    """Write `rows` of (truth, score, count) to a.csv."""
    lines = (f"{int(truth)},{score},{count}\n" for truth, score, count in rows)
    write_file("a.csv", "sick,score,n\n" + "".join(lines))


def write_workbook(rows, number_format="General", hidden=""):
    """Write `rows` to a.xlsx, with `number_format` on column A and `hidden` columns hidden."""
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for cell in workbook.active["A"][1:]:
        cell.number_format = number_format
    for column in hidden:
        workbook.active.column_dimensions[column].hidden = True
    workbook.save("a.xlsx")
    return "a.xlsx"


# Sample data and Hypothesis strategies

# These rates and their complements are all distinct, so swapping any two fails a test.
PRIOR, HIT_RATE, FALSE_ALARM = from_percents(3, 80, 11)
CASE = "3% 80% 11%"
STUDY_COUNTS = "'27 of 30' --specificity '78 of 80'"
BATCH_HEADER = "prior,hit_rate,false_alarm\n"
VALID_ROW = "0.02,0.95,0.05\n"
TABLE_SICK_TEST = "table --truth sick --test test"
TABLE_FILE = "table f --truth d --test t"
BATCH_FILE = "batch f --sens 90% --spec 90% -q"
ADJUST_BY_SIZE = "adjust --treatment arm --by size --successes cured --total n"
RATE_FLAGS = "--hit-rate 80% --false-alarm 11%"
DUI_TOML = 'prior = "2%"\naccuracy = "95%"\n'
THREE_CODE_CSV = "site,lab,strip\n1,1,1\n1,0,0\n2,1,1\n2,0,0\n3,1,0\n3,1,0\n3,0,1\n1,3,1\n"

RATES = st.fractions(F(1, 20), F(19, 20), max_denominator=20)
PERCENT_RATES = st.fractions(F(1, 100), F(99, 100), max_denominator=100)
FINE_RATES = st.fractions(F(1, 1000), F(999, 1000), max_denominator=1000)
# Several of these are equal as numbers, and several more are equal only as floats.
SCORE_TEXTS = [
    *("0", "-0.0", "1e-400", "0.1", "0.10", "1e-1", "0.10000000000000001", "0.100000000000000005"),
    *("0.09999999999999999999", "0.30000000000000004", "0.3", "1 in 3", "0.33333333333333333"),
    *("-2.5", "7", "9007199254740993", "9007199254740992", "1e400"),
]
SCORED_CASES = st.lists(
    st.tuples(st.booleans(), st.sampled_from(SCORE_TEXTS), st.integers(0, 3)),
    min_size=2,
    max_size=14,
)
