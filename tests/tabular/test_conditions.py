"""Column conditions in `--truth` and `--test`."""

import re
from unittest import mock

import pytest
from helpers import (
    TABLE_FILE,
    TABLE_SICK_TEST,
    THREE_CODE_CSV,
    assert_refused,
    count_cells,
    find_suggested_options,
    get_counts_and_skipped,
    run_cli,
    write_file,
)

from bayescli.tabular.predicates import LabelCondition


@pytest.mark.parametrize("truth", ["lab", "lab=1", "lab!=0"])
def test_third_code_is_refused_with_working_suggestions(truth):
    missing, as_yes, as_no = find_suggested_options(
        f"table --test strip --truth {truth}", THREE_CODE_CSV
    )
    assert count_cells(f"table --test strip --truth {truth} {missing}", THREE_CODE_CSV) == [
        2,
        1,
        2,
        2,
    ]
    assert count_cells(f"table --test strip {as_yes}", THREE_CODE_CSV) == [3, 1, 2, 2]
    assert count_cells(f"table --test strip {as_no}", THREE_CODE_CSV) == [2, 2, 2, 2]


@pytest.mark.parametrize(
    "rows", ["not collected\npositive\nnegative", "positive\nnegative\nnot collected"]
)
def test_batch_refuses_a_third_value(rows):
    line = "batch --prior 50% --accuracy 75% -q --keep-going"
    _, as_yes, as_no = find_suggested_options(f"{line} --test swab=positive", f"swab\n{rows}\n")
    for option, positives in ((as_yes, 2), (as_no, 1)):
        assert (
            run_cli(f"{line} {option}", stdin=f"swab\n{rows}\n").stdout.count("0.75") == positives
        )


def test_several_codes_split_a_scale():
    assert count_cells("table --test strip --truth lab=1,3", THREE_CODE_CSV + "1,2,0\n") == [
        3,
        1,
        2,
        3,
    ]


@pytest.mark.parametrize("cell", ["Effusion|Nodule", "nodule; mass", "small Nodule"])
def test_label_inside_longer_text_is_refused(cell):
    rows = f"sick,finding\n1,Nodule\n1,{cell}\n0,Clear\n0,no nodule\n"
    _, as_yes = find_suggested_options("table --truth sick --test finding=Nodule", rows)
    if ";" not in cell:
        assert count_cells(f"table --truth sick {as_yes}", rows) == [2, 0, 0, 2]


def test_options_that_contradict_themselves_are_refused():
    rows = "sick,test,cell\n1,,TP\n0,1,TN\n"
    assert_refused(f"{TABLE_SICK_TEST} --fill test=0 --fill test=1", "two values", stdin=rows)
    assert_refused("table --truth sick --test sick", "two roles", stdin=rows)
    rows += "1,0,FN\n1,0,FP\n"
    assert count_cells("table --truth cell=TP,FN --test cell=TP,FP", rows) == [1, 1, 1, 1]


def test_label_among_many_matches_any_spelling():
    labels = [*(f"p{index}" for index in range(300)), " P1", "ｐ２", "7.0", "7", "NA", "p1x"]
    rows = "id,sick\n" + "".join(f"{label},1\n" for label in labels) + "q,0\n"
    assert count_cells("table --truth sick --test id=p1,p2,7", rows) == [6, 0, 299, 1]
    assert_refused("table --truth sick --test id=p1", "among other text", stdin=rows + "p1|p9,0\n")


def test_boolean_in_exponent_notation():
    assert count_cells(TABLE_SICK_TEST, "sick,test\n1.000e+00,1e+00\n0.000e+00,0e+00\n") == [
        1,
        0,
        0,
        1,
    ]


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        ("Detected", "Not Detected"),
        ("Reactive", "Non-reactive"),
        ("present", "ABSENT"),
        ("Y", "N"),
        ("T", "F"),
    ],
)
def test_result_labels_apply_in_every_command(yes, no):
    text = f"t,result\n1,{yes}\n0,{no}\n"
    for condition in ("result", f"result={yes}"):
        assert get_counts_and_skipped(f"--truth t --test '{condition}'", text) == [1, 0, 0, 1, 0]
    assert run_cli("batch --prior 0.5 --accuracy 0.75 -q", stdin=text).stdout == "0.75\n0.25\n"


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        ("--test p=medium,high", "1,High\n1,medium\n0,low", [2, 0, 0, 1, 0]),
        ("--test p!=negative,invalid", "1,pos\n1,invalid\n0,neg", [1, 0, 1, 1, 0]),
        ("--test p=pos --missing Invalid", "1,pos\n1,invalid\n0,neg", [1, 0, 0, 1, 1]),
        ("--test 'p=Paris, France'", '1,"Paris, France"\n0,Rome', [1, 0, 0, 1, 0]),
        ("--test p=N", "1,N\n0,F", [1, 0, 0, 1, 0]),
        ("--test p=yes", "1,yes\n1,1\n0,0", [2, 0, 0, 1, 0]),
        ("--test p --fill p=no", "1,yes\n1,\n0,\n0,NA", [1, 0, 1, 1, 1]),
        ("--test p!=NA", "1,x\n0,NA", [1, 0, 0, 1, 0]),
        ("--test p>=5", "1,≥ 5\n1,>5\n1,Inf\n0,<5\n0,-inf\n0,<0.01", [3, 0, 0, 3, 0]),
        ("--test p>=6.5%", "1,7.2%\n0,6.4 %\n0,0", [1, 0, 0, 2, 0]),
        ("--test 'p>=1 in 250'", '1,1 in 100\n1,1 in 250\n0,"1 in 1,000"', [2, 0, 0, 1, 0]),
        ("--test p>0.5 --missing p=1", "1,0.9\n1,1\n0,0", [1, 0, 0, 1, 1]),
    ],
)
def test_condition_counts(options, text, expected):
    assert get_counts_and_skipped(f"--truth t {options}", f"t,p\n{text}\n") == expected


@pytest.mark.parametrize(
    ("options", "text", "fragments"),
    [
        *(
            (f"--test {test}", "1,pos\n0,Equivocal", ["line 3", "--missing"])
            for test in ("p", "p=pos", "p!=pos")
        ),
        ("--test p=positive", "1,positive\n1,weak pos\n0,neg", ["weak pos"]),
        ("--test p=positive", "1,positive\n1,postive\n0,neg", ["postive"]),
        ("--test p=medum,high", "1,high\n1,medium\n0,low", ["never has", "medum"]),
        ("--test p", "1,1\n0,\n1,", ["blank", '--fill "p=VALUE"']),
        ("--test p", "1,1\n1,0\n0,", ["--truth holds for all", '--fill "p=VALUE"']),
        ("--test p>5", "1,9\n0,<10", ["either side"]),
        ("--test p>=5", "1,9\n0,<=5", ["either side"]),
        ("--test p>=6.5%", "1,7.2\n0,0.01", ["percentage"]),
        ("--test p>=6.5", "1,7.2\n0,5%", ["percentage"]),
        ("--test p>=1.5", "1,150/95\n0,110/80", ["blood pressure"]),
        ("--test p>=1/80", "1,1:160\n0,1:20", ["titre"]),
        ("--test p>=2", "1,(5)\n0,1", ["not one number"]),
        ("--test p>=100,126,140", "1,150\n0,90\n0,95", ["90 to 150", "100126140"]),
        ("--test p --fill q=0", "1,1", ["--fill", '"q"']),
        ("--test p --ignore p", "1,1", ["read and ignored"]),
    ],
)
def test_invalid_conditions_are_refused(options, text, fragments):
    assert_refused(f"table --truth t {options}", *fragments, stdin=f"t,p\n{text}\n")


def test_batch_takes_its_results_from_a_condition():
    line, text = "batch --prior 0.5 --accuracy 0.75 -q --test", "ct,swab\n22.1,a\n>40,b\n35,b\n"
    assert run_cli(f"{line} ct<35", stdin=text).stdout == "0.75\n0.25\n0.25\n"
    assert run_cli(f"{line} swab=b", stdin=text).stdout == "0.25\n0.75\n0.75\n"
    assert_refused(f"{line} swab=c", "never has", stdin=text)
    assert_refused(f"{line} swab", "not plainly yes or no", stdin=text)
    assert_refused(f"{line} ct>=100,126", "several", stdin=text)
    assert_refused(f"{line} ct<50", "line 3", "either side", stdin=text)
    assert_refused("batch --prior 0.5 --accuracy 0.75", "--missing", stdin="result\ninvalid\n")


@pytest.mark.parametrize("cell", ["Invalid result", "Inconclusive - repeat", "no result", "QNS"])
def test_inconclusive_labels_are_refused(cell):
    write_file("f", f"d,t\n1,positive\n1,{cell}\n0,negative\n")
    assert_refused(f"{TABLE_FILE}=positive", "neither")
    assert count_cells(f"{TABLE_FILE}=positive --missing '{cell}'") == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("condition", "cells"),
    [
        ("swab=positive", "positive,not collected"),
        ("swab=positive", "positive,negative,not collected"),
        ("swab=P", "P,N,not collected"),
        ("swab=Nodule", "Nodule,Mass|Nodule"),
        ("swab>5", "9,<10"),
        ("swab>5", "9,haemolysed"),
    ],
)
def test_batch_advice_to_skip_a_row_works(condition, cells):
    line = f"batch --prior 50% --accuracy 75% -q --test '{condition}'"
    rows = "swab\n" + cells.replace(",", "\n")
    [options] = re.findall('--missing "[^"]*" --keep-going', run_cli(line, stdin=rows).stderr)
    posteriors = run_cli(f"{line} {options}", stdin=rows).stdout.split()
    assert (posteriors[0], posteriors[-1]) == ("0.75", "undefined")


def test_batch_names_the_labels_that_count_as_negative():
    line = "batch --prior 50% --accuracy 75% -q"
    result = run_cli(f"{line} --test risk=high", stdin="risk\nhigh\nlow\nlost\n")
    assert "count as not high: low and lost" in result.stderr
    rows = "swab\npositive\nnormal\n"
    *_, as_no = find_suggested_options(f"{line} --test swab=positive", rows)
    assert run_cli(f"{line} {as_no}", stdin=rows).stdout == "0.75\n0.25\n"


@pytest.mark.parametrize("word", ["lung", "Müller", "Straße -"])
def test_labels_that_share_a_word_are_not_evaluated_singly(word):
    rows = "id,sick\n" + "".join(f"{word} {index},{index % 2}\n" for index in range(5000))
    line = f"table --truth sick --test 'id={word.upper()} 1001,{word} 2002'"
    evaluate = LabelCondition.evaluate
    with mock.patch.object(LabelCondition, "evaluate", autospec=True, side_effect=evaluate) as spy:
        assert count_cells(line, rows) == [1, 1, 2499, 2499]
    assert spy.call_count < 200
