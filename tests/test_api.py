"""The Python API: keywords, result types, arrays and warnings."""

import copy
import doctest
import inspect
import io
import json
import operator
import pickle
import statistics
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction as F
from pathlib import Path

import generate_keywords
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import ROOT, is_close, run_cli, write_file
from rich.console import Console

import bayescli
from bayescli import api as library
from bayescli.commands import QUESTIONS

TRUTH, SCORES = [1, 1, 1, 0, 0], [0.9, 0.8, 0.7, 0.6, 0.2]


def iter_numbers(value):
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from iter_numbers(item)
    elif isinstance(value, F | Decimal | float):
        yield value


def test_generated_keywords_are_current():
    actual = generate_keywords.OUTPUT_PATH.read_text("utf-8")
    assert actual == generate_keywords.generate_source(), "run: python scripts/generate_keywords.py"
    for command in QUESTIONS:
        function = getattr(bayescli, command)
        for name in (key.replace("-", "_") for key in QUESTIONS[command].options):
            assert {name, f"{name}_"} & inspect.signature(function).parameters.keys()
            assert f"{name}:" in function.__doc__ or f"{name}_:" in function.__doc__


def test_docstring_examples():
    failed, attempted = doctest.testmod(library)
    assert (failed, attempted >= len(QUESTIONS)) == (0, True)


def test_mypy_checks_keywords_and_fields():
    lines = [
        "import bayescli, polars",
        "answer = bayescli.posterior(0.02, sensitivity='95%', spec=0.95, lr=[2, 3], explain=True)",
        "low: float = float(bayescli.table(tp=1, fp=1, fn=1, tn=1).ppv.low or 0)",
        "frame: polars.DataFrame = bayescli.batch(polars.DataFrame(), lr=2, as_='p')",
        "bayescli.posterior(answer.posterior, sensitivty=0.9)",
        "answer.postrior",
        "bayescli.table('a.csv', truth='y', test=['a', 'b']).combinations[0].posterior",
        "bayescli.table('a.csv', truth='y', test='a').ppv",
        "bayescli.table('a.csv', truth='y', test=['a', 'b'], rule='either').ppv",
        "bayescli.table(truth=[1, 0], test=['+', '-']).ppv",
        "bayescli.rate(file='a.csv', test='a').mean",
    ]
    command = [sys.executable, "-m", "mypy", "--cache-dir", ROOT / ".mypy_cache"]
    script = Path(write_file("use.py", "\n".join(lines))).resolve()
    output = subprocess.run([*command, script], cwd=ROOT, capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in output.splitlines() if ": error:" in line] == ["5", "6"]


@pytest.mark.parametrize("name", run_cli("scenario -q").stdout.split())
def test_result_fields_match_json_keys(name):
    loaded = library.scenario_reports.load_validated_scenario(name)
    inputs = {key.replace("-", "_"): raw.value for key, raw in loaded.inputs.items()}
    result = getattr(bayescli, loaded.command)(**inputs)
    assert list(result.to_dict()) == list(json.loads(run_cli(f"scenario {name} --json").stdout))
    assert result.to_dict() == bayescli.scenario(name)
    assert result._repr_markdown_() in run_cli(f"scenario {name} --format markdown").stdout
    assert pickle.loads(pickle.dumps(result)) == result


def test_result_includes_requested_sections():
    answer = bayescli.posterior("2%", 0.95, 0.05, miss_cost=9, false_alarm_cost=1, explain=True)
    assert (answer.decision.threshold, answer.decision.act) == (F(1, 10), True)
    assert "0.02 × 0.95 = 0.019" in " ".join(answer.working)
    assert answer.steps[-1].evidence == answer.breakdown[0].joint + answer.breakdown[1].joint
    assert bayescli.posterior("1%..3%", 0.95, 0.05).bounds == [F(19, 118), F(57, 154)]


def test_result_fits_the_console_that_prints_it():
    console = Console(file=io.StringIO(), width=50)
    console.print(bayescli.posterior("2%", 0.95, 0.05, hypothesis="[/x]"))
    lines = console.file.getvalue().splitlines()
    assert lines[0].startswith("P([/x] | positive) = 27.9%")
    assert max(map(len, lines)) <= 50


@pytest.mark.parametrize("repeat", [1, 600, 50_000])
def test_posterior_is_accepted_as_prior(repeat):
    forward = bayescli.posterior("1%", "99%", "1%", repeat=repeat).posterior
    recovered = bayescli.posterior(forward, "99%", "1%", negative=True, repeat=repeat).posterior
    assert is_close(recovered, F(1, 100), 1e-40)


def test_bounds_are_accepted_as_prior():
    forward = bayescli.posterior("1%..3%", lr=5).bounds
    assert bayescli.posterior(forward, lr=F(1, 5)).bounds == [F(1, 100), F(3, 100)]


def test_probability_supports_arithmetic_ordering_and_copying():
    half = bayescli.posterior("1/2", lr=1).posterior
    assert (half + half, 1 - half, float(half), {half}) == (1, F(1, 2), 0.5, {F(1, 2)})
    smaller, larger = (bayescli.posterior("1/2", lr=99, repeat=n).posterior for n in (3000, 3001))
    assert [smaller < larger, smaller <= larger, smaller == larger, smaller >= larger] == [
        True,
        True,
        False,
        False,
    ]
    assert half < smaller < 1
    assert copy.deepcopy(larger).complement == pickle.loads(pickle.dumps(larger)).complement > 0


def test_numpy_values_and_paths():
    counts = dict(zip(("tp", "fp", "fn", "tn"), np.array([27, 2, 3, 78]), strict=True))
    assert bayescli.table(**counts, prior=np.float32(0.05)).ppv.value == F(36, 55)
    assert bayescli.compare(likelihoods=np.array([0.3, 0.1])).posterior["H1"] == F(3, 4)
    assert bayescli.posterior(0.5, 0.75, 0.25, results=np.array([True, True])).posterior == F(9, 10)
    assert bayescli.batch(Path(write_file("a.csv", "prior\n0.5\n")), lr=3).posterior == [0.75]


@pytest.mark.parametrize(
    "name", ["dui", "rare-illness", "ct-ratings", "santa-clara", "market-maker"]
)
def test_every_number_behaves_as_a_python_number(name):
    numbers = list(iter_numbers(bayescli.scenario(name)))
    assert len(numbers) > 5
    arithmetic = (operator.add, operator.sub, operator.mul, operator.truediv, operator.pow)
    for number in (number for number in numbers if number > 0):
        plain = float(number)
        for operation in (*arithmetic, operator.lt, operator.ge, operator.mod, max):
            for other in (0.37, np.float64(0.37), np.float32(0.375)):
                expected = [operation(plain, float(other)), operation(float(other), plain)]
                actual = [operation(number, other), operation(other, number)]
                assert list(map(float, actual)) == pytest.approx(
                    list(map(float, expected)), rel=1e-4, abs=1e-7
                )
        assert float(f"{number:.3%}"[:-1]) == pytest.approx(100 * plain, abs=1e-3)
        assert float(statistics.mean([number, number])) == pytest.approx(plain)
        assert np.array([1.0, 2.0]) * number == pytest.approx([plain, 2 * plain])
        assert {number: 1}[pickle.loads(pickle.dumps(number))]


@pytest.mark.parametrize(
    "scores",
    [
        np.array(SCORES),
        np.array(SCORES, dtype=np.float32),
        pl.Series(SCORES, dtype=pl.Float32),
        pl.Series([9, 8, 7, 6, 2]),
        pd.Series(SCORES) / 3,
    ],
)
@pytest.mark.parametrize("lower", [False, True])
def test_cut_off_compares_correctly_with_source_array(scores, lower):
    scores = -scores if lower else scores
    best = bayescli.roc(truth=TRUTH, score=scores, lower=lower).best
    compare = operator.le if lower else operator.ge
    assert compare(scores, best.cut_off).sum() == best.tp + best.fp == 3
    assert sum(compare(float(score), best.cut_off) for score in scores) == 3
    assert pickle.loads(pickle.dumps(best.cut_off)) == scores[2]


def test_cut_off_from_text_compares_with_floats_as_written():
    write_file("a.csv", "y,s\n1,12.5\n1,0.6\n0,0.55\n")
    result = bayescli.roc("a.csv", truth="y", score="s")
    assert result.best.cut_off == F(3, 5)
    assert (pd.read_csv("a.csv").s >= result.best.cut_off).sum() == 2
    assert f"{result.levels[-1].level}" == "12.5"
    assert "runs from 0.55 to 12.5" in run_cli("roc a.csv --truth y --score s --cuts 99").stderr


def test_columns_may_be_arrays():
    study = bayescli.table(
        truth=np.array(TRUTH, bool), test=["+", "-", "+", "+", None], by=list("aabbb")
    )
    assert (study.counts, study.skipped, len(study.groups)) == ((2, 1, 1, 0), 1, 2)
    for inputs, message in (
        ({"score": SCORES[1:]}, "differ in length"),
        ({"score": "s"}, "not a one-dimensional array"),
        ({"score": np.ones((5, 2))}, "not a one-dimensional array"),
        ({"score": SCORES, "file": "a.csv"}, "cannot go with an array"),
    ):
        with pytest.raises(bayescli.BayesError, match=message):
            bayescli.roc(truth=TRUTH, **inputs)


def test_library_never_reads_standard_input():
    for call in (
        lambda: bayescli.roc(truth="y", score="s"),
        lambda: bayescli.batch("-", accuracy=0.9),
        lambda: bayescli.scenario("-"),
    ):
        with pytest.raises(bayescli.BayesError, match="never reads standard input"):
            call()


def test_notes_are_warnings_at_the_callers_line():
    with pytest.warns(bayescli.BayesWarning, match="every row counts as a positive") as caught:
        bayescli.batch(pl.DataFrame({"prior": [0.02]}), accuracy="95%")
    assert caught[0].filename == __file__


def test_text_and_json_match_cli_output(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    result = bayescli.posterior("2%", "95%", "5%", explain=True)
    assert result.to_json() == run_cli("2% 95% 5% --explain --json").stdout
    assert f"{result}\n" == run_cli("2% 95% 5% --explain").stdout
    assert pickle.loads(pickle.dumps(result)).to_json() == run_cli("2% 95% 5% --json").stdout
    assert run_cli("--version").stdout == f"bayescli {bayescli.__version__}\n"
    with pytest.raises(bayescli.BayesError, match="no picture"):
        bayescli.solve("lr", posterior=0.5, prior=0.1).figure()


def test_error_in_a_file_leaves_no_thread_to_join_at_exit():
    write_file("a.csv", "prior\nbad\n")
    program = "import bayescli; bayescli.batch('a.csv', lr=2)"
    stderr = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert "BayesError" in stderr
    assert "Finalization" not in stderr


def test_posterior_and_scenario_functions():
    answer = bayescli.posterior(0.02, sensitivity=F(19, 20), false_alarm=Decimal("0.05"))
    assert (answer.posterior, answer.complement) == (F(19, 68), F(49, 68))
    assert (answer.evidence, answer.likelihood_ratio) == (F(17, 250), 19)
    assert bayescli.posterior("1:1", lr=[2, 3], then={"lr": "1/6"}).posterior == F(1, 2)
    assert bayescli.scenario("dui", prior="20%")["posterior"] == F(19, 23)
    with pytest.raises(bayescli.BayesError, match="95%"):
        bayescli.posterior("2%", 95, "5%")


@pytest.mark.parametrize("name", [*QUESTIONS, "run", "scenario"])
def test_function_documents_its_parameters_with_an_example(name):
    function = getattr(bayescli, name)
    assert f">>> {name}(" in function.__doc__
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind != parameter.KEYWORD_ONLY:
            assert any(
                text in function.__doc__ for text in (f"`{parameter.name}`", f"{parameter.name}:")
            )


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({"title": "Case 7"}, "--title 'Case 7'"),
        ({"notation": "odds"}, "--notation odds"),
        ({"plain_language": True}, "--plain-language"),
        ({"next": True}, "--next"),
        ({"lr": {"DNA": 2e6}}, "--lr DNA=2e6"),
    ],
)
def test_report_keywords_match_flags(keywords, flags, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    actual = f"{bayescli.posterior('2%', '95%', '5%', **keywords)}\n"
    assert actual == run_cli(f"2% 95% 5% {flags}").stdout != run_cli("2% 95% 5%").stdout


def test_findings_are_a_mapping():
    findings = {"fever": [0.8, 0.2], "cough": "80%,60%"}
    result = bayescli.compare(names=["flu", "cold"], likelihoods=findings, absent="cough")
    assert result.posterior == {"flu": F(2, 3), "cold": F(1, 3)}  # 0.8 × 0.2 against 0.2 × 0.4


def test_two_tests_as_arrays_are_refused_with_a_call_that_works():
    first, second = [1, 1, 0, 1, 0], [1, 0, 1, 0, 0]
    with pytest.raises(bayescli.BayesError, match="several arrays") as caught:
        bayescli.table(truth=TRUTH, test=[first, np.array(second)])
    frame = pl.DataFrame({"y": TRUTH, "a": first, "b": second})
    call = caught.value.fix.partition(": ")[2].removesuffix(".")
    study = eval(call, {"table": bayescli.table, "frame": frame})
    assert [(row.true, row.false) for row in study.combinations] == [(1, 0), (1, 1), (1, 0), (0, 1)]


def test_error_survives_pickling():
    error = pickle.loads(pickle.dumps(bayescli.BayesError("it is wrong", fix="Fix it.")))
    assert (str(error), len({error})) == ("it is wrong.\nFix it.", 1)
