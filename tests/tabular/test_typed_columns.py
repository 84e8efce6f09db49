"""A typed cell means what it is, and follows the same rules as its text."""

from fractions import Fraction as F

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import compute_posterior, is_close, run_cli
from hypothesis import given, settings
from hypothesis import strategies as st

import bayescli

FLOATS = [0.7, 0.2, 0.5, 0.0, 1.0, 999.0, 1e-30, float("inf"), float("nan"), None]
INTEGERS = [0, 1, 2, 999, -3, 2**53, 2**53 + 1, None]
COMMANDS = [
    "table --truth sick --test x>=0.7",
    "table --truth sick --test x<1 --missing 999",
    "table --truth sick --test x=1,2 --by site",
    "table --truth sick --test site=a --count x",
    "table --truth sick --test site=a --missing x=0.7 --missing x=2",
    "roc --truth sick --score x --cuts 0.7",
    "roc --truth sick --score x --lower --missing 0.2 --fill x=0.7",
    "roc --truth sick --score x --format csv",
    "batch --column prior=x --test sick --accuracy 0.9 --keep-going -q",
    "batch --prior 0.1 --test x>0.5 --accuracy 0.9 --keep-going -q",
]


@st.composite
def generate_frames(draw):
    number_type = draw(st.sampled_from([pl.Float32, pl.Float64, pl.Int64]))
    numbers = st.sampled_from(FLOATS if number_type.is_float() else INTEGERS)
    extra_rows = st.tuples(st.sampled_from([1, 0, None]), st.sampled_from("ab"), numbers)
    rows = [(1, "a", 1), (0, "b", 0), *draw(st.lists(extra_rows, min_size=3, max_size=9))]
    frame = pl.DataFrame(rows, {"sick": pl.Int8, "site": pl.String, "x": number_type}, orient="row")
    truth_type = draw(st.sampled_from([pl.Boolean, pl.Int8, pl.Float64]))
    label_type = draw(st.sampled_from([pl.String, pl.Categorical, pl.Enum(["b", "a"])]))
    return frame.cast({"sick": truth_type, "site": label_type})


@pytest.mark.parametrize("command", COMMANDS)
@settings(max_examples=12)
@given(frame=generate_frames())
def test_parquet_gives_the_result_of_its_text(command, frame):
    frame.write_parquet("a.parquet")
    frame.write_csv("a.csv")
    typed, text = (run_cli(f"{command} --file {name}") for name in ("a.parquet", "a.csv"))
    assert (typed.exit_code, typed.stdout) == (text.exit_code, text.stdout)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_float_passes_the_cut_off_that_it_shows(dtype):
    frame = pd.DataFrame({"sick": [1, 1, 0, 0], "p": np.array([0.7, 0.9, 0.2, np.nan], dtype)})
    study = bayescli.table(frame, truth="sick", test="p>=0.7")
    assert (*study.counts, study.skipped) == (2, 0, 0, 1, 1)
    assert bayescli.table(frame, truth="sick", test="p>0.7").counts.tp == 1
    assert bayescli.roc(frame, truth="sick", score="p").best.cut_off == float(dtype(0.7))


@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64", object])
def test_large_integers_keep_their_order(dtype):
    frame = pd.DataFrame({"sick": [0, 1, 1], "x": pd.array([2**60, 2**60 + 1, 2**60 + 2], dtype)})
    assert bayescli.roc(frame, truth="sick", score="x").best.cut_off == 2**60 + 1
    assert list(bayescli.table(frame, truth="sick", test=f"x>{2**60}").counts) == [2, 0, 0, 1]


def test_tiny_probabilities_do_not_underflow():
    frame = pl.DataFrame({"prior": [1e-300], "hit_rate": [1e-30], "false_alarm": [1e-40]})
    assert is_close(bayescli.batch(frame)["posterior"][0], F(1, 10**290), 1e-9)


def test_decimal_comma_option_does_not_rescale_a_typed_number():
    frame = pl.DataFrame({"lr": [1.125]})
    [posterior] = bayescli.batch(frame, prior=0.5, decimal_comma=True)["posterior"]
    assert is_close(posterior, F(9, 17), 1e-9)


def test_unread_parquet_columns_are_still_checked():
    columns = {"sick": [1, 1, 0, 0], "test": [1, 0, 1, 0], "Anzahl": [27, 3, 2, 78]}
    pl.DataFrame(columns | {"phase": ["pilot", "main", "main", "main"]}).write_parquet("a.parquet")
    line = "table a.parquet --truth sick --test test"
    assert '--count "Anzahl"' in run_cli(line).stderr
    assert "phase=pilot" in run_cli(f"{line} --ignore Anzahl --missing pilot").stderr


@pytest.mark.parametrize("rule", ["both", "either"])
@pytest.mark.parametrize("repeat", [1, 3])
def test_batch_rule_combines_each_row_with_the_further_tests(rule, repeat):
    rows = [("0.02", "0.9", "0.2", "+"), ("0.3", "0.99999", "1e-9", "-"), ("0.5", "1", "0.1", "+")]
    frame = pl.DataFrame(rows, ["prior", "hit_rate", "false_alarm", "result"], orient="row")
    further = "hit-rate=0.8 false-alarm=0.05"
    actual = bayescli.batch(frame, rule=rule, repeat=repeat, then=further)["posterior"]
    for posterior, (prior, *rates, result) in zip(actual, rows, strict=True):
        pairs = zip(map(F, rates), (F("0.8"), F("0.05")), strict=True)
        combined = [
            first**repeat * second if rule == "both" else 1 - (1 - first) ** repeat * (1 - second)
            for first, second in pairs
        ]
        assert is_close(posterior, compute_posterior(F(prior), *combined, result), 1e-9)


@pytest.mark.parametrize(
    "options",
    [
        "--then 'sens=0.9 spec=0.8 results=+- repeat=2' --then lr=3",
        "--then 'lr=3 repeat=2'",
        "--then 'sens=0.9 spec=0.8' --then accuracy=0.7 --rule either --negative",
        "--lr-positive 9 --lr-negative 0.2 --then repeat=2 --rule both",
        "--sens 0.9 --evidence 0.4 --repeat 2 --rule either",
    ],
)
def test_vectorized_batch_agrees_with_exact_batch(options):
    line, rows = f"batch -q {options}", "prior\n0.1\n0.25\n"
    floats, exact = (run_cli(line + flag, stdin=rows).stdout.split() for flag in ("", " --exact"))
    assert len(floats) == 2
    assert all(is_close(*pair, 1e-9) for pair in zip(floats, exact, strict=True))
