"""Stata and SPSS files, with their value labels."""

import json
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
from helpers import assert_refused, count_cells, get_counts_and_skipped, run_cli, write_file

CASES = {"dx": [2, 2, 2, 1, 1, 9], "grade": [3, 2, 1, 1, 3, 2], "site": [1, 1, 2, 2, 1, 2]}
LABELS = {
    "dx": {1: "no", 2: "yes", 9: "not asked"},
    "grade": {1: "low", 2: "mid", 3: "high"},
    "site": {1: "North"},
}


@pytest.fixture(params=[pyreadstat.write_dta, pyreadstat.write_sav], ids=["Stata", "SPSS"])
def write_labelled(request):
    def write(columns=CASES, labels=LABELS):
        request.param(pd.DataFrame(columns), "f", variable_value_labels=labels)

    return write


@pytest.mark.parametrize("truth", ["dx", "dx=yes", "dx=2", "dx!=1"])
@pytest.mark.parametrize(("test", "missing"), [("grade>=2", "9"), ("grade=mid,3", "'not asked'")])
def test_value_matches_its_label_and_its_code(write_labelled, truth, test, missing):
    write_labelled()
    options = f"f --truth {truth} --test {test} --missing {missing}"
    assert get_counts_and_skipped(options, "") == [2, 1, 1, 1, 1]


def test_label_decides_yes_and_no(write_labelled):
    write_labelled()
    assert_refused("table f --truth dx --test grade>=2", '--missing "dx=not asked"')
    assert count_cells("table f --truth dx=1 --test grade>=2 --missing dx=9") == [1, 2, 1, 1]


def test_label_takes_precedence_over_an_equal_code(write_labelled):
    write_labelled({"dx": [2, 2, 1], "test": [1, 1, 0]}, {"dx": {1: "0", 2: "1"}})
    assert count_cells("table f --truth dx=1 --test test") == [2, 0, 0, 1]


def test_groups_and_levels_show_labels(write_labelled):
    write_labelled()
    result = run_cli("table f --truth dx --test grade>=2 --missing dx=9 --by site --json").json
    assert [row["group"] for row in result["groups"]] == ["North", "2"]
    line = "roc f --truth dx --score grade --missing dx=9 -q"
    assert run_cli(line).stdout == "2\n"
    assert run_cli(f"{line} --levels low,mid,high").stdout == "mid\n"


def test_batch_reads_labels_and_keeps_its_input(write_labelled):
    write_labelled({"prior": [0.5, 0.5], "swab": [1, 2]}, {"swab": {1: "negative", 2: "positive"}})
    line, content = "batch f --accuracy 75%", Path("f").read_bytes()
    assert_refused(line, '--test "swab"')
    assert run_cli(f"{line} --test swab -q").stdout == "0.25\n0.75\n"
    first_row = json.loads(run_cli(f"{line} --test swab --json").stdout.splitlines()[0])
    assert first_row == {"prior": 0.5, "swab": 1, "posterior": 0.25}
    assert_refused(f"{line} --test swab -o f", "never replaces")
    assert Path("f").read_bytes() == content


def test_truncated_file_is_refused(write_labelled):
    write_labelled({"dx": [0.0, 1.0] * 500, "x": [0.25, 0.5] * 500}, {})
    write_file("f", Path("f").read_bytes()[:-3000])
    assert_refused("roc f --truth dx --score x", "cannot be read as")


def test_stata_float_is_not_widened():
    frame = pd.DataFrame({"dx": [1, 0], "p": pd.array([0.7, 0.2], "float32")})
    frame.to_stata("f", write_index=False)
    assert count_cells("table f --truth dx --test p>=0.7") == [1, 0, 0, 1]


def test_user_missing_values_of_spss_are_missing():
    pyreadstat.write_sav(pd.DataFrame(CASES)[["dx", "grade"]], "f", missing_ranges={"dx": [9]})
    assert get_counts_and_skipped("f --truth dx=2 --test grade>=2", "") == [2, 1, 1, 1, 1]
