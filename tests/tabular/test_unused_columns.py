"""An unused column that resembles an input must be selected or ignored explicitly."""

import random
from fractions import Fraction as F

import pytest
from helpers import (
    BATCH_FILE,
    TABLE_FILE,
    TABLE_SICK_TEST,
    assert_refused,
    count_cells,
    find_suggested_options,
    get_counts_and_skipped,
    is_close,
    run_cli,
    write_file,
    write_workbook,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import bayescli


@pytest.mark.parametrize(
    "rows",
    [
        "sick,test,Anzahl\n1,1,27\n1,0,3\n0,1,2\n0,0,78\n",
        "sick,test,Anzahl,share\n1,1,27,0.26\n0,0,78,0.74\n",
        "site,sick,test,Anzahl\n"
        + "".join(
            f"{site},{sick},{test},{site * 9 + sick * 3 + test}\n"
            for site in (1, 2)
            for sick in (0, 1)
            for test in (0, 1)
        ),
    ],
)
def test_count_column_is_detected_by_structure(rows):
    use_option, ignore_option = find_suggested_options(TABLE_SICK_TEST, rows)
    assert use_option == '--count "Anzahl"'
    assert sum(count_cells(f"{TABLE_SICK_TEST} {use_option}", rows)) > 100
    assert sum(count_cells(f"{TABLE_SICK_TEST} {ignore_option}", rows)) == rows.count("\n") - 1


@settings(max_examples=30)
@given(st.randoms(use_true_random=False), st.integers(30, 100))
def test_case_rows_are_not_mistaken_for_counts(generator, size):
    rows = "n,age,sex,sick,test\n" + "".join(
        f"{index + 1},{generator.randint(18, 90)},{generator.choice('MF')},"
        f"{index % 2},{index // 2 % 2}\n"
        for index in range(size)
    )
    assert sum(count_cells(TABLE_SICK_TEST, rows)) == size


def test_unused_boolean_column_is_refused():
    line = "batch --accuracy 75% -q"
    rows = "prior,flagged\n" + "0.5,1\n" * 500_000 + "0.5,0\n"
    assert run_cli(line, stdin=rows).exit_code == 2
    rows = "prior,flagged,sex,children\n0.5,1,M,0\n0.5,0,F,2\n"
    use_option, ignore_option = find_suggested_options(line, rows)
    assert run_cli(f"{line} {use_option}", stdin=rows).stdout == "0.75\n0.25\n"
    assert {
        run_cli(f"{line} {flag}", stdin=rows).stdout for flag in (ignore_option, "--positive")
    } == {"0.75\n0.75\n"}


@pytest.mark.parametrize(
    ("heading", "cell", "expected"), [("repeat", "2", 0.9), ("recall", "1", 0.8)]
)
def test_ambiguous_column_is_read_only_when_named(heading, cell, expected):
    line, rows = "batch --prior 50% --accuracy 75% --positive -q", f"id,{heading}\na,{cell}\n"
    use_option, ignore_option = find_suggested_options(line, rows)
    assert is_close(run_cli(f"{line} {use_option}", stdin=rows).value, expected, 1e-9)
    assert run_cli(f"{line} {ignore_option}", stdin=rows).stdout == "0.75\n"


def test_hidden_column_is_read_only_when_it_is_named():
    line = (
        f"batch {write_workbook([['id', 'prior'], ['a', 0.25]], hidden='B')} --prior 50% --lr 3 -q"
    )
    assert [run_cli(f"{line} {option}").stdout for option in find_suggested_options(line, "")] == [
        "0.5\n",
        "0.75\n",
    ]


@pytest.mark.parametrize("heading", ["Freq.", "COUNT(*)", "n_patients", "N cases", "Number", "len"])
@pytest.mark.parametrize("last_count", ["78", "1e+05", "<5"])
def test_count_headings_are_detected(heading, last_count):
    write_file("f", f"d,t,{heading}\n1,1,27\n1,0,3\n0,1,2\n0,0,{last_count}\n")
    assert_refused(TABLE_FILE, "--count")


@pytest.mark.parametrize("heading", ["Number", "platelet count", "n_visits"])
def test_other_numeric_columns_are_not_counts(heading):
    write_file("f", f"d,t,{heading}\n1,1,1\n1,0,2\n0,1,3\n0,0,4\n")
    assert count_cells(TABLE_FILE) == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("PCR", ["invalid", "equivocal", "negative"]),
        ("PCR", ["SARS-CoV-2 not detected", "SARS-CoV-2 detected"]),
        ("PCR", ["Negative (Ct>40)", "Positive (Ct 22)"]),
        ("Result (PCR)", ["P", "N"]),
        ("result_code", ["1", "2"]),
        ("Sensitivity (95% CI)", ["70% (60-80)"]),
    ],
)
def test_unused_result_and_rate_columns_are_refused(heading, cells):
    write_file("f", f"prior,{heading}\n" + "".join(f"0.1,{cell}\n" for cell in cells))
    assert_refused(BATCH_FILE, heading, "unread")


def test_second_column_of_results_is_not_offered_in_place_of_the_first():
    write_file("f", "prior,HIV status,result\n0.1,positive,negative\n")
    assert "--test" not in run_cli(BATCH_FILE).stderr
    assert is_close(run_cli(f"{BATCH_FILE} --ignore 'HIV status'").value, F(1, 82), F(1, 10**9))


@pytest.mark.parametrize(
    ("heading", "cell", "fix"),
    [
        ("PCR", "negative", '--test "PCR"'),
        ("Swab result", "0", "--test"),
        ("outcome", "no", "--test"),
        ("test_sensitivity", "80%", '--column "hit-rate=test_sensitivity"'),
        ("sensitivty", "0.8", "hit-rate=sensitivty"),
        ("local prevalence", "1 in 8", "prior=local prevalence"),
    ],
)
def test_unused_column_resembling_an_input_is_refused(heading, cell, fix):
    line, text = "batch --prior 0.5 --accuracy 0.75 -q", f"id,{heading}\na,\nb,{cell}\n"
    assert_refused(line, fix, "--ignore", stdin=text)
    assert run_cli(f"{line} --ignore '{heading}'", stdin=text).stdout == "0.75\n0.75\n"


def test_unrelated_columns_are_accepted():
    header = (
        "prior,sens,sens_lower,spec,smoker,fever,prior_visits,prior surgery,test,note,n,result date"
    )
    text = f"{header}\n0.5,0.75,0.6,0.75,yes,present,3,1,PCR,none,12,2026-01-02\n"
    assert run_cli("batch -q", stdin=text).stdout == "0.75\n"


def test_unused_count_column_is_refused():
    text = "t,p,Freq\n1,1,40\n0,1,10\n"
    assert_refused("table --truth t --test p", '--count "Freq"', stdin=text)
    assert_refused("adjust --treatment t --by p --outcome y", "--count", stdin="t,p,y,n\na,b,1,4\n")
    assert get_counts_and_skipped("--truth t --test p --ignore freq", text) == [1, 1, 0, 0, 0]


def build_two_by_two(heading, counts):
    cells = zip(["yes;pos", "yes;neg", "no;pos", "no;neg"] * 2, counts, strict=False)
    return f"sick;test;{heading}\n" + "".join(f"{labels};{count}\n" for labels, count in cells)


@pytest.mark.parametrize("heading", ["count", "patients", "Anzahl"])
@pytest.mark.parametrize(
    "counts",
    [
        ["1.200", 20, 300, "14.000"],
        ["1\u202f200", "2.0E+01", "3.00E+02", "14 000"],
        [10.5, 2, 3, 40],
        ["90 (17%)", "10 (2%)", "30 (6%)", "400 (75%)"],
        [90, 10, 30, "400\n;pos;3\n;pos;4"],
        [90, 10, 30, 400, 80, 11, 33, 410],
    ],
)
def test_counts_are_detected_in_any_notation_and_layout(heading, counts):
    assert_refused(TABLE_SICK_TEST, f'--count "{heading}"', stdin=build_two_by_two(heading, counts))


def test_count_heading_decides_where_the_shape_cannot():
    assert_refused(TABLE_SICK_TEST, "--count", stdin=build_two_by_two("count", [1, 2, 3, 4]))
    rows = "sick,ct,cases\nyes,15,3\nyes,20,10\nno,35,11\nno,40,200\n"
    assert_refused("roc --truth sick --score ct", '--count "cases"', stdin=rows)


@pytest.mark.parametrize("row_count", [12, 30])
def test_small_files_of_cases_are_rarely_mistaken_for_counts(row_count):
    generator, refusal_count = random.Random(row_count), 0
    levels = {"age": range(18, 80), "sex": "FM", "site": "ABC", "sick": "01", "score": range(10)}
    for _ in range(50):
        rows = [
            {"id": index} | {key: generator.choice(values) for key, values in levels.items()}
            for index in range(row_count)
        ]
        try:
            bayescli.roc(rows=rows, truth="sick", score="score")
        except bayescli.BayesError as error:
            refusal_count += "--count" in error.fix
    assert refusal_count <= 1


@pytest.mark.parametrize(
    ("heading", "cell", "key"),
    [
        ("lr_pos", "9", "lr-positive"),
        ("neg LR", "0.1", "lr-negative"),
        ("prev", "0.3", "prior"),
        ("risk", "30%", "prior"),
        ("baseline_risk", "0.3", "prior"),
        ("Sp", "95", "specificity"),
        ("Sensitivity_pct_local", "8", "hit-rate"),
    ],
)
def test_unused_column_that_abbreviates_an_input_is_refused(heading, cell, key):
    line = "batch --prior 0.5 --accuracy 0.75 -q"
    assert_refused(line, f'--column "{key}={heading}"', stdin=f"id,{heading}\na,{cell}\n")


@pytest.mark.parametrize(
    "labels", ["P N", "positiv negativ", "ja nein", "abnormal normal", "stable unstable"]
)
def test_unused_pair_of_opposite_labels_is_refused(labels):
    line, (first, second) = "batch --prior 0.5 --accuracy 0.75 -q", labels.split()
    rows = f"id,swab\na,{first}\nb,{second}\n"
    option = f'--test "swab={first}"'
    assert option in find_suggested_options(line, rows)
    assert run_cli(f"{line} {option}", stdin=rows).stdout == "0.75\n0.25\n"


@pytest.mark.parametrize("rows", ["sex\nF\nF\n", "gps_accuracy_m\n0.5\n0.8\n", "rec\n2\n3\n"])
def test_column_that_only_resembles_an_input_is_accepted(rows):
    assert run_cli("batch --prior 0.5 --accuracy 0.75 -q", stdin=rows).stdout == "0.75\n0.75\n"
