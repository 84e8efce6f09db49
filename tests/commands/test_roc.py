import csv
from fractions import Fraction as F
from math import inf

import pytest
from helpers import (
    SCORED_CASES,
    assert_refused,
    is_close,
    parse_score,
    run_cli,
    split_scores_by_class,
    write_file,
    write_scores,
)
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

import bayescli
from bayescli.reports import roc as report
from bayescli.tabular import scores as collector

ROC_FILE = "roc a.csv --truth sick --score score"
SEPARATED_SCORES = "y,s\n" + "".join(f"{int(score > 6)},{score}\n" for score in range(1, 12))


@settings(max_examples=30)
@given(SCORED_CASES, st.booleans())
def test_each_cut_off_matches_table_counts(rows, lower):
    assume(all(split_scores_by_class(rows)))
    write_scores([row for row in rows if row[2]])
    listed = list(
        csv.DictReader(
            run_cli(f"{ROC_FILE} --count n --format csv {'--lower' * lower}").stdout.splitlines()
        )
    )
    assert sorted(parse_score(row["cut_off"]) for row in listed) == sorted(
        {parse_score(score) for _, score, count in rows if count}
    )
    for row in listed:
        test = f"score{'<=' if lower else '>='}{row['cut_off']}"
        counts = bayescli.table("a.csv", truth="sick", test=test, count="n").counts
        assert list(counts) == [int(row[key]) for key in ("tp", "fp", "fn", "tn")]


def test_many_scores_in_many_blocks(monkeypatch):

    rows = [
        (index % 3 == 0, f"{index * 7919 % 60_001 / 7 + 3000 * (index % 3 == 0)!r}", 1)
        for index in range(150_000)
    ]
    write_scores(rows)
    monkeypatch.setattr(collector, "MAX_PENDING_ROWS", 50_000)
    result = run_cli(f"{ROC_FILE} --json").json

    positives, negatives = (
        [float(score) for truth, score, _ in rows if truth == side] for side in (1, 0)
    )
    assert float(result["auc"]["value"]) == pytest.approx(
        mannwhitneyu(positives, negatives)[0] / 5e9
    )
    cut = float(result["best"]["cut_off"])
    assert result["best"]["tp"] == sum(score >= cut for score in positives)
    write_scores([*rows[:300], (True, "1 in 3", 1)])
    row_output = run_cli(
        f"{ROC_FILE} --format csv --miss-cost 3 --false-alarm-cost 1 --population 100"
    ).stdout
    monkeypatch.setattr(report, "MAX_ROWS_WITHOUT_BULK_CSV", 10)
    vectorized_output = run_cli(
        f"{ROC_FILE} --format csv --miss-cost 3 --false-alarm-cost 1 --population 100"
    ).stdout
    for first, second in zip(row_output.split()[1:], vectorized_output.split()[1:], strict=True):
        pairs = zip(first.split(","), second.split(","), strict=True)
        assert all(a == b or is_close(a, b, F(1, 10**12)) for a, b in pairs)
    monkeypatch.setattr(collector, "MAX_SCORES", 100)
    assert_refused(ROC_FILE, "limit of 100 different scores")


@pytest.mark.parametrize(
    ("scores", "flags", "cut_off"),
    [
        (["<5", "5", "7", ">100"], "", "7"),
        (["1%", "0", "12.5%", "40 %"], "", "12.5%"),
        (["low", "Low", "mid", "HIGH"], "--levels low,mid,high", "mid"),
        ([">40", "none", "31", "22"], "--lower --fill score:none=35", "31"),
        (['"0,5"', '"1,25"', '"2,5"', "3"], "--decimal-comma", "2.5"),
    ],
)
def test_laboratory_score_notations(scores, flags, cut_off):
    write_scores([*zip([0, 0, 1, 1], scores, [1] * 4, strict=True), (1, "NA", 1)])
    result = run_cli(f"{ROC_FILE} --ignore n {flags} -q")
    assert result.stdout.strip() == cut_off
    assert "left out for a missing cell: 1" in result.stderr


@pytest.mark.parametrize(
    ("scores", "flags", "fragments"),
    [
        (["<5", "3"], "", ['"<5"', "above or below"]),
        ([">5", "8"], "", ['">5"', "above or below"]),
        (["5%", "8"], "", ["unit"]),
        (["low", "high"], "", ["--levels"]),
        (["low", "hi"], "--levels low,high", ['"hi"', "line 3"]),
        (["low", "high"], "--levels low,high --cut-off hihg", ["Did you mean high?"]),
        (["low", "high"], "--levels low,low", ["different labels"]),
        (["1", "150/95"], "", ["blood pressure"]),
        (["1", ""], "", ["--truth"]),
        (["1", "2"], "--cuts 100", ["runs from 1 to 2"]),
        (["<5", "9"], "--cuts 3", ["runs from"]),
        (["1", "2"], "--cuts 2 --format csv", ["--cuts"]),
        (["1", "2"], "--threshold 5% --format csv", ["--threshold"]),
        (["1", "2"], "--prior 0", ["certainty"]),
        (["1", "2"], "--draw grid", ["roc or precision"]),
    ],
)
def test_invalid_inputs_are_refused(scores, flags, fragments):
    write_scores(zip([0, 1], scores, [1, 1], strict=True))
    assert_refused(f"{ROC_FILE} {flags}", *fragments)


@pytest.mark.parametrize(
    ("flags", "auc", "cut_off"), [("", F(7, 8), ">60"), ("--lower", F(1, 8), "-inf")]
)
def test_censored_score_ranks_beyond_its_limit(flags, auc, cut_off):
    write_scores([(1, ">60", 1), (1, "60", 1), (0, "60", 1), (0, "<5", 1)])
    result = run_cli(f"{ROC_FILE} --ignore n {flags} --json").json
    assert (result["auc"]["value"], result["best"]["cut_off"]) == (auc, cut_off)
    assert [level["level"] for level in result["levels"]] == ["<5", 60, ">60"]
    write_scores([(1, ">60", 1), (0, "59", 1)])
    assert run_cli(f"{ROC_FILE} --ignore n -q").stdout == "60\n"


def test_levels():
    levels = run_cli("scenario ct-ratings --cuts 3,5 --prior 10% --json --exact").json["levels"]
    assert [level["level"] for level in levels] == ["under 3", "3 to under 5", "5 and up"]
    assert [level["likelihood_ratio"]["value"] for level in levels] == [
        str(F(positives, 51) / F(negatives, 58))
        for positives, negatives in ((5, 39), (13, 17), (33, 2))
    ]
    levels = run_cli("scenario ct-ratings --cuts 2,4 --lower --json").json["levels"]
    assert [(level["level"], level["true"]) for level in levels] == [
        ("up to 2", 5),
        ("over 2 to 4", 13),
        ("over 4", 33),
    ]
    call = run_cli("scenario ct-ratings").stdout.partition('"5": bayescli PRIOR')[2]
    assert run_cli(f"51/109 {call} -q --exact").value == F(33, 35)


def test_report_text():
    result = run_cli(
        "scenario ct-ratings --prior 2% --miss-cost 20 --false-alarm-cost 1 --population 1e5"
    )
    for fragments in (
        "Best cut-off: rating ≥ 5 the cheapest",
        "0.893 (95% confidence interval 0.812 to 0.940)",
        "5 (best) 64.7% 96.55% 27.7% 99.26% 0.175 4,673 706",
        "flatters the data",
    ):
        assert fragments in result.text
    assert len(result.stdout.partition("Best")[2].splitlines()) < 24
    assert "leave out --lower" in run_cli("scenario ct-ratings --lower").text
    assert "flag nobody" in run_cli("scenario ct-ratings --prior 1e-6 --threshold 50%").text
    assert run_cli("scenario ct-ratings --prior 1e-6 --threshold 50% -q --exact").stdout == "inf\n"
    write_scores([(1, 1, 2), (0, 2, 2)])
    assert "add --lower" in run_cli(f"{ROC_FILE} --count n -q").stderr
    assert (
        "Its PPV: 100.0% (95% confidence interval 34.2% to 100.0%)"
        in run_cli(f"{ROC_FILE} --count n --lower").text
    )


def test_infinite_scores_rank_beyond_all_others():
    result = bayescli.roc(truth=[1, 1, 0, 0], score=[inf, inf, 1e308, -inf])
    assert (result.auc.value, result.best.cut_off, result.levels[0].level) == (1, inf, -inf)
    assert "score ≥ inf" in str(result)


def test_empty_score_column_is_refused():
    assert_refused(
        "roc --truth sick --score level", '"level" has no value', stdin="sick,level\n1,\n0,NA\n"
    )


@pytest.mark.parametrize("prior", ["", "--prior 2%"])
def test_best_cut_off_has_ppv_interval_of_its_table(prior):
    line = f"roc {write_file('a.csv', SEPARATED_SCORES)} --truth y --score s {prior}"
    expected = run_cli(f"table --tp 5 --fp 0 --fn 0 --tn 6 {prior} --json").json["ppv"]
    del expected["value"]
    assert run_cli(f"{line} --json").json["best"]["ppv_interval"] == expected
    assert (
        f"Its PPV: 100.0% (95% confidence interval {float(expected['low']):.1%} to 100.0%)"
        in run_cli(line).text
    )


def test_threshold_that_may_be_a_score_is_refused():
    line = f"roc {write_file('a.csv', 'y,p\n1,0.9\n1,0.6\n0,0.55\n0,0.2\n')} --truth y --score p -q"
    assert_refused(f"{line} --threshold 0.5", '"50%"', '--cut-off "0.5"')
    assert run_cli(f"{line} --cut-off 0.5").stdout == "0.5\n"
    assert_refused(f"{line} --threshold 140", '--cut-off "140"')
    assert run_cli(f"{line} --threshold 50%").stdout == "0.6\n"
    assert (
        run_cli("scenario ct-ratings --threshold 0.5 -q").stdout
        == run_cli("scenario ct-ratings --threshold 50% -q").stdout
    )
