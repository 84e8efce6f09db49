import csv
import io
import json
from fractions import Fraction as F

import pytest
from helpers import (
    BATCH_HEADER,
    FALSE_ALARM,
    HIT_RATE,
    PRIOR,
    RATE_FLAGS,
    VALID_ROW,
    assert_matches,
    assert_refused,
    compute_posterior,
    find_suggested_options,
    from_odds,
    is_close,
    run_cli,
    run_csv,
    to_odds,
    write_file,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import bayescli
from bayescli.parsing.numbers import parse_probability

EXTREME_PROBABILITIES = st.one_of(
    st.floats(0, 1).map(repr),
    st.integers(0, 1000).map(lambda count: f"{count / 10}%"),
    st.integers(1, 400).map(lambda power: f"3e-{power}"),
    st.integers(1, 30).map(lambda nines: "0." + "9" * nines),
    st.sampled_from(["0", "100%", "1.0", "1 in 7", "1:3", "1-1e-200"]),
)
RESULT_SEQUENCES = st.sampled_from(["+", "-", "+" * 9 + "-" * 9, "-" * 25])
NAMED_COLUMNS = "--column prior=prior --column miss-rate=miss_rate --column spec=specificity"
INPUT_KEY_SETS = [
    ("prior", "hit-rate", "false-alarm"),
    ("prior", "miss-rate", "specificity", "results", "repeat"),
    ("prior", "hit-rate", "evidence", "results"),
    ("prior", "error-rate", "negative"),
    ("prior", "lr", "repeat"),
]
VALUES_BY_KEY = {
    "results": ["+", "-", "+-+"],
    "repeat": ["1", "3", "30"],
    "negative": ["yes", "no"],
}
THEN_VALUES = [
    "",
    "-",
    "lr=0.9",
    "hit-rate=0.9 false-alarm=0.3",
    "accuracy=0.9 results=+--",
    "accuracy=1",
]


def score_rows(text, options=""):
    result = run_cli(f"batch {options}", stdin=text)
    assert result.exit_code == 0, result.stderr
    return list(csv.reader(io.StringIO(result.stdout, newline="")))


def compute_posteriors(text, options=""):
    return [parse_probability(row[-1]).value for row in score_rows(text, options)[1:]]


def are_all_close(actual, expected):
    return len(actual) == len(expected) and all(
        map(is_close, actual, expected, [1e-9] * len(actual), strict=True)
    )


def test_passthrough_cells_keep_their_text():
    cells = ["007", "1 in 50", " 95% ", "0.950", '5" nail', "a,b\r\nc", "=1+1", "", "1e5", "NA"]
    header = ["id", "prior", "sensitivity", "specificity", *"abcdef"]
    text = io.StringIO()
    csv.writer(text, delimiter=";").writerows([header, cells])
    first, second = score_rows(text.getvalue())
    assert (first, second[:-1]) == ([*header, "posterior"], cells)
    assert is_close(second[-1], F(19, 68), 1e-9)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("risk\n0,02\n", "--accuracy 95% --column prior=risk", ["19/68"]),
        ("Prior (%),Accuracy [%]\n2,95\n2%,19/20\n", "", ["19/68", "19/68"]),
        (
            "prior,results\n2%,negative\n2%,+\n2%,++-\n",
            "--scenario dui",
            ["1/932", "19/68", "19/68"],
        ),
        (
            "prior,negative,repeat\n0.5,no,2\n0.5,yes,30\n",
            "--accuracy 3/4 --column repeat=repeat",
            ["9/10", F(1, 3**30 + 1)],
        ),
        (
            'prior,result\n2%,"1 positive, 1 negative"\n2%,2 of 3\n',
            "--accuracy 95%",
            ["1/50", "19/68"],
        ),
        ("pretest,sens,spec\n2·0%,50/50,1-0.05\n", "", ["20/69"]),
        ("prior,lr\n0.02,19\n0.5,0\n0.5,1/3\n", "", ["19/68", 0, "1/4"]),
        ("prior\n0.5\n", "--lr 2 --lr 3", ["6/7"]),
        ("prior\n0.5\n", "--lr 2 --repeat 2 --then ''", ["8/9"]),
        ("prior\n0.5\n", "--then lr=4", ["4/5"]),
        ("prior,recall,evidence\n0.01,0.9,0.1\n0.5,0.5,0.25\n", "", ["9/100", 1]),
        ("prior,hit_rate\n0.02,0.95\n0.02,\n", "--accuracy 95%", ["19/68", "19/68"]),
        ("prior,id\n,1\n0.5,2\n", "--prior 2% --accuracy 95%", ["19/68", "19/20"]),
        ("accuracy\n0.75\n", "--prior 50% --then results=++- --then lr=2", ["18/19"]),
        (
            "false_alarm\n0.1\n",
            "--prior .5 --recall .9 --then 'recall=.9 false-alarm=.3'",
            ["27/28"],
        ),
        ("prior\n1/1400\n", "--scenario carbon-monoxide", ["9989001/9990400"]),
        ("prior,recall,specificity,false_alarm\n.02,.95,.95,\n.02,.95,,.05\n", "", ["19/68"] * 2),
        ("prior,accuracy,lr\n.02,.95,\n.02,,19\n", "", ["19/68"] * 2),
        ("prior,accuracy,lr\n.02,.95,3\n", "--column accuracy=accuracy", ["19/68"]),
        ("prior;lr\n0,5;1,500\n0,5;0,5\n", "", ["3/5", "1/3"]),
        ("prior;lr\n0,5;1,500\n", "--decimal-comma", ["3/5"]),
        ('prior,lr\n0.5,"1,500"\n', "", ["1500/1501"]),
        ("prior;result\n0,5;1,0\n0,5;0,0\n", "--accuracy 95%", ["19/20", "1/20"]),
        ("Prevalence,2%\nid,prior\n1,0.5\n", "--lr 3", ["3/4"]),
        ("prior,LR+,LR-\n0.5,3,0.1\n", "--column lr=lr+", ["3/4"]),
        ("prior;hit_rate;false_alarm\n2,000%;1,000;0,5\n", "", ["2/51"]),
    ],
)
def test_row_input_forms(text, options, expected):
    assert are_all_close(compute_posteriors(text, options), expected)


@given(
    st.lists(
        st.tuples(
            EXTREME_PROBABILITIES, EXTREME_PROBABILITIES, EXTREME_PROBABILITIES, RESULT_SEQUENCES
        ),
        min_size=1,
        max_size=12,
    )
)
def test_every_row_agrees_with_posterior(rows):
    text = "prior,miss_rate,specificity,results\n" + "".join(",".join(row) + "\n" for row in rows)
    output = run_cli(f"batch {NAMED_COLUMNS} --keep-going --json", stdin=text).stdout.splitlines()
    for (prior, miss, specificity, results), line in zip(rows, output, strict=True):
        actual = json.loads(line, parse_float=str, parse_int=str)["posterior"]
        inputs = {"miss_rate": miss, "specificity": specificity, "results": results}
        if actual is None:
            with pytest.raises(bayescli.BayesError, match="impossible"):
                bayescli.posterior(prior, **inputs)
        else:
            expected = bayescli.posterior(prior, **inputs)
            assert is_close(actual, expected.posterior, F(1, 10**9))
            assert (F(actual) == 1) == (not expected.complement)


@settings(max_examples=150)
@given(
    st.sampled_from(INPUT_KEY_SETS), st.lists(st.sampled_from(THEN_VALUES), max_size=2), st.data()
)
def test_any_mix_of_columns_and_flags_agrees_with_posterior(keys, then, data):
    def draw_value(key):
        return data.draw(
            st.sampled_from(VALUES_BY_KEY.get(key, ["0.9", "0.5", "0.85", "0.3", "0", "1"]))
        )

    columns = sorted(data.draw(st.sets(st.sampled_from(keys), min_size=1)))
    flags = {key: draw_value(key) for key in keys if key not in columns} | {"then": then}
    rows = [{key: draw_value(key) for key in columns} for _ in range(data.draw(st.integers(1, 3)))]
    write_file("a.csv", "\n".join(map(",".join, [columns, *(row.values() for row in rows)])) + "\n")
    try:
        posteriors = bayescli.run(
            "batch",
            file="a.csv",
            keep_going=True,
            column=[f"{key}={key}" for key in columns],
            **flags,
        )["posterior"]
    except bayescli.BayesError:
        posteriors = [None] * len(rows)
    for row, actual in zip(rows, posteriors, strict=True):
        try:
            expected = bayescli.run("posterior", **flags, **row)["posterior"]
        except bayescli.BayesError:
            assert actual is None
        else:
            assert is_close(actual, expected, F(1, 10**9))


def test_output_formats():
    text = "id," + BATCH_HEADER + "007," + VALID_ROW
    assert json.loads(run_cli("batch --json", stdin=text).stdout)["id"] == "007"
    assert is_close(run_cli("batch -q", stdin=text).value, F(19, 68), 1e-9)
    assert score_rows(text, "--exact --as p") == [
        [*f"id,{BATCH_HEADER}".strip().split(","), "p"],
        ["007", "0.02", "0.95", "0.05", "19/68"],
    ]
    assert score_rows(BATCH_HEADER) == [["prior", "hit_rate", "false_alarm", "posterior"]]
    assert bayescli.run("batch", file=write_file("a.csv", text))["posterior"] == [
        pytest.approx(19 / 68)
    ]


def test_keep_going_keeps_every_row():
    text = BATCH_HEADER + "0.5,0,0\n" + VALID_ROW + "0.02,95,0.05\n0.02,0.95\n0,02,0.95,0.05\n"
    result = run_cli("batch --keep-going", stdin=text)
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert (result.exit_code, result.stderr[-3:]) == (1, "4.\n")
    assert [bool(row["posterior"]) for row in rows] == [False, True, False, False, False]
    for row, fragments in zip(rows, ["impossible", "", "line 4", "2 cells", '"0.05"'], strict=True):
        assert fragments in row["error"]
    assert run_cli("batch --keep-going", stdin=BATCH_HEADER + VALID_ROW).exit_code == 0
    assert score_rows("error,prior\nx,0.5\n", "--lr 2 --keep-going")[0][-1] == "posterior_error"


@pytest.mark.parametrize(
    ("text", "options", "fragments"),
    [
        (BATCH_HEADER + VALID_ROW + "0.02,95,0.05\n", "", ["line 3", '"hit_rate"', "95%"]),
        (BATCH_HEADER + "nan,0.95,0.05\n", "", ["line 2", '"prior" has no value']),
        (BATCH_HEADER + "1.00000000000000000001,0.95,0.05\n", "", ["line 2", "more than"]),
        (BATCH_HEADER + "-1e-999,0.95,0.05\n", "", ["line 2", "negative"]),
        (BATCH_HEADER + ",0.95,0.05\n", "", ["line 2", '"prior" has no value']),
        ("prior,result\n0.5,\n", "--accuracy 0.9", ['"result" has no value']),
        ("prior,result\n0.5,maybe\n", "--accuracy 0.9", ['"result"', "maybe"]),
        ("prior,hit_rte,false_alarm\n" + VALID_ROW, "", ["hit-rate", "hit_rte"]),
        ("prior,recall,sensitivity\n1,1,1\n", "--false-alarm 0", ["two columns"]),
        ("prior,accuracy,lr\n.02,.95,19\n", "", ["both state the test", "--column"]),
        ("prior,accuracy,recall\n.02,.95,.9\n", "", ["both give", "--column"]),
        ("prior;lr\n0,5;1,500\n", "", ["ambiguous", "--decimal-comma"]),
        ("prior;lr\n0,5;1.500\n0,5;2,5\n", "", ["line 2", "ambiguous"]),
        ('prior,lr\n0.5,"1,500"\n0.5,"12,00"\n', "", ["line 2", "ambiguous"]),
        ("prior,LR+\n0.5,3\n", "", ["no column"]),
        ("prior,Posterior\n0.5,1\n", "--lr 2", ["--as"]),
        ("prior\n0.5\n", "--accuracy 95", ["--accuracy", "95%"]),
        ("prior\n0.5\n", "--lr 2 --column prior=risk", ["risk"]),
        ("a,a,prior\n1,2,0.5\n", "--lr 2 --json", ["two columns"]),
        (BATCH_HEADER + VALID_ROW, "--format markdown", ["--format"]),
        ("prior,result\n0.5,false positive\n", "--accuracy 0.9", ["line 2", "ambiguous"]),
        ("prior\n50/50\n", "--accuracy 0.9", ["line 2", "split"]),
        ("", "", ["empty"]),
    ],
)
def test_invalid_rows_and_options_are_refused(text, options, fragments):
    assert_refused(f"batch {options}", *fragments, stdin=text)


def test_overridden_flag_and_assumed_result_are_reported():
    assert "--prior" in run_cli("batch --prior 5%", stdin=BATCH_HEADER + VALID_ROW).stderr
    assert (
        "every row counts as a positive" in run_cli("batch", stdin=BATCH_HEADER + VALID_ROW).stderr
    )
    assert run_cli("batch", stdin="id,result," + BATCH_HEADER + "1,+," + VALID_ROW).stderr == ""


def test_invalid_rows_are_counted_and_listed():
    write_file("a.csv", "prior\nx\n0.03\ny\n")
    actual = bayescli.run(
        "batch", file="a.csv", hit_rate=HIT_RATE, false_alarm=FALSE_ALARM, keep_going=True
    )
    assert_matches(
        actual["posterior"], [None, compute_posterior(PRIOR, HIT_RATE, FALSE_ALARM), None], 1e-9
    )
    assert [bool(error) for error in actual["error"]] == [True, False, True]
    assert " 2" in run_cli(f"batch a.csv {RATE_FLAGS} --keep-going").stderr


def test_repeat_column_needs_value_in_every_row():
    rows = "prior,result,repeat\n0.03,+,2\n0.03,+,\n0.03,,2\n"
    expected = [compute_posterior(PRIOR, HIT_RATE, FALSE_ALARM, "++"), None, None]
    actual = run_csv(f"batch {RATE_FLAGS} --keep-going --column repeat=repeat", stdin=rows)
    assert_matches([row["posterior"] for row in actual], expected, 1e-9)


def test_results_whose_likelihood_underflows():
    results = "+" * 400 + "-" * 399
    [row] = run_csv("batch --accuracy 80%", stdin=f"prior,results\n0.03,{results}\n")
    assert_matches(row["posterior"], from_odds(to_odds(PRIOR) * 4), 1e-9)


def test_repeated_signs_are_ambiguous_with_grades():
    line, rows = "batch --prior 50% --accuracy 75% -q", "id,result\na,++\nb,-\n"
    as_grade, as_results = (
        run_cli(f"{line} {option}", stdin=rows) for option in find_suggested_options(line, rows)
    )
    assert (as_grade.stdout, as_results.stdout) == ("0.75\n0.25\n", "0.9\n0.25\n")


@settings(max_examples=30)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["1.6", "9", "1e6", "0.5", "1"]),
            st.sampled_from(["0.07", "0", "2"]),
            st.sampled_from(["+", "-", "+-"]),
        ),
        min_size=1,
        max_size=5,
    )
)
def test_likelihood_ratio_pair_columns(rows):
    write_file("a.csv", "LR+,LR-,results\n" + "".join(",".join(row) + "\n" for row in rows))
    for row, actual in zip(
        rows, bayescli.batch("a.csv", prior=0.25, keep_going=True).posterior, strict=True
    ):
        ratios = dict(zip("+-", map(F, row[:2]), strict=True))
        if (ratios["+"] - 1) * (ratios["-"] - 1) >= 0:
            assert actual is None
        else:
            odds = F(1, 3) * ratios[row[2][0]] * (ratios["-"] if len(row[2]) > 1 else 1)
            assert is_close(actual, odds / (1 + odds), 1e-9)


def test_json_and_csv_output():
    rows = "id,prior,sens,spec,result\na,3%,0.8,0.89,neg\nb,oops,0.8,0.89,pos\n"
    result = run_cli("batch --keep-going --json", stdin=rows)
    assert result.exit_code == 1
    lines = list(map(json.loads, result.stdout.splitlines()))
    assert_matches(lines[0], {"sens": "0.8", "spec": "0.89"})
    valid_row = {"id": "a", "prior": "3%", "result": "neg", "error": None}
    valid_row["posterior"] = compute_posterior(PRIOR, HIT_RATE, FALSE_ALARM, "-")
    for actual in (lines, run_csv("batch --keep-going", stdin=rows)):
        assert_matches(actual, [valid_row, {"id": "b", "posterior": None}], 1e-9)
        assert "oops" in actual[1]["error"]


def test_scores_are_adjusted_to_a_new_prior():
    write_file("a.csv", "p,prior,result,recall\n0.8,0.01,neg,0.5\n0.2,,pos,0.5\n1,0.3,neg,0.5\n")
    line = "batch a.csv --score p --score-prior 20% --prior 2% -q"
    assert run_cli(f"{line} --exact").stdout.split() == ["16/115", "1/50", "1"]  # 1/99 × 4 × 4
    assert list(map(float, run_cli(line).stdout.split())) == pytest.approx([16 / 115, 0.02, 1])
    assert run_cli(f"{line} --then lr=49 --exact").stdout.split()[1] == "1/2"
    assert_refused(f"{line} --sensitivity 90%", "--then")
    assert_refused("batch a.csv --score p --prior 2%", "score-prior")
    assert_refused("batch a.csv --score p --score-prior 1", "certainty")


def test_invalid_row_note_matches_output_format():
    assert "see error" in run_cli("batch --lr 2 --keep-going", stdin="prior\nx\n").stderr
    assert "leave out -q" in run_cli("batch --lr 2 --keep-going -q", stdin="prior\nx\n").stderr
