"""The options of `roc` that choose a cut-off in place of costs, and its ties."""

import re
from fractions import Fraction as F

import pytest
from helpers import assert_refused, run_cli, run_json, write_file, write_scores
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import bayescli
from bayescli.errors import BayesError

pytestmark = pytest.mark.filterwarnings("ignore::bayescli.errors.BayesWarning")

ROC = "roc --truth y --score s"
SCORES = "y,s\n0,9\n1,8\n1,7\n0,6\n0,5\n1,4\n1,3\n0,2\n"
CASES = st.lists(st.tuples(st.booleans(), st.integers(1, 9), st.integers(1, 4)), min_size=3)


def enumerate_cut_offs(cases, sign, prior):
    """Yield each score's cut-off, tp, fp and measures, from the one that flags fewest."""
    totals = [sum(count for truth, _, count in cases if truth == side) for side in (1, 0)]
    weights = [prior * 100 / totals[0], (1 - prior) * 100 / totals[1]] if prior else [1, 1]
    for cut_off in sorted({score for _, score, _ in cases}, key=lambda score: -sign * score):
        flagged = [case for case in cases if sign * case[1] >= sign * cut_off]
        tp, fp = (sum(count for truth, _, count in flagged if truth == side) for side in (1, 0))
        alerts = tp * weights[0] + fp * weights[1]
        measures = {"sensitivity": F(tp, totals[0]), "specificity": 1 - F(fp, totals[1])}
        yield (
            cut_off,
            tp,
            fp,
            measures | {"precision": F(tp * weights[0], alerts), "alerts": alerts},
        )


@pytest.mark.parametrize("key", ["sensitivity", "specificity", "precision", "alerts"])
@settings(max_examples=20)
@given(CASES, st.integers(0, 12), st.sampled_from([1, -1]), st.sampled_from([None, F(1, 5)]))
def test_requirement_matches_enumeration(key, cases, step, sign, prior):
    assume(len({truth for truth, *_ in cases}) == 2)
    limit = step * (8 if prior else 2) if key == "alerts" else F(step, 12)
    feasible = [
        (cut_off, tp, fp)
        for cut_off, tp, fp, measures in enumerate_cut_offs(cases, sign, prior)
        if (measures[key] <= limit if key == "alerts" else measures[key] >= limit)
    ]
    by_false_alarms = key == "sensitivity"
    feasible.sort(key=lambda row: (row[2], -row[1]) if by_false_alarms else (-row[1], row[2]))
    options = {key: limit, "truth": "sick", "score": "score", "count": "n", "lower": sign < 0}
    options |= {"prior": prior, "population": 100} if prior else {}
    write_scores(cases)
    rows = [dict(zip(("sick", "score", "n"), case, strict=True)) for case in cases]
    for source in ({"file": "a.csv"}, {"rows": rows}):
        if not (feasible and (by_false_alarms or feasible[0][1])):
            with pytest.raises(BayesError, match="no cut-off"):
                bayescli.roc(**source, **options)
            continue
        result, index = bayescli.roc(**source, **options), 1 + by_false_alarms
        tied = [row for row in feasible if row[index] == feasible[0][index]]
        assert [(row.cut_off, row.tp, row.fp) for row in (result.best, *result.ties)] == tied
        assert result.tie_count == len(tied) - 1


@pytest.mark.parametrize(
    ("precision", "cut_off"),
    [("4/7", 3), ("0.57142857142857142857", 3), ("0.571428571428571429", 7)],
)
def test_precision_is_compared_exactly(precision, cut_off):
    assert run_cli(f"{ROC} --precision {precision} -q", stdin=SCORES).value == cut_off


@pytest.mark.parametrize("option", ["--precision 90%", "--specificity 100%", "--alerts 1"])
def test_refusal_suggests_an_attainable_requirement(option):
    error = run_cli(f"{ROC} {option}", stdin=SCORES).stderr
    [(suggestion, cut_off)] = re.findall(r"had is (.*), at the cut-off (\d)", error)
    assert run_cli(f"{ROC} {suggestion} -q", stdin=SCORES).value >= 7
    assert run_cli(f"{ROC} {suggestion} -q", stdin=SCORES).value <= int(cut_off)


def test_ties_are_named():
    text = run_cli(f"{ROC} --specificity 25%", stdin=SCORES).text
    assert "s ≥ 3 the most hits at a specificity of at least 25%" in text
    assert "ties with" not in text
    text = run_cli(f"{ROC} --alerts 5", stdin=SCORES).text
    assert "The best cut-off ties with 6 and 5. Of these, it flags the fewest." in text
    text = run_cli(f"{ROC} --sensitivity 75%", stdin=SCORES).text
    assert "The best cut-off ties with 4. Of these, it has the most hits." in text
    alternating = "y,s\n" + "".join(f"{score % 2},{score}\n" for score in range(30))
    assert "ties with 27, 25, 23 and 11 more" in run_cli(ROC, stdin=alternating).text


def test_given_cut_off():
    for options, expected in [("6.5", [6.5, 2, 1]), ("2", [2, 4, 4]), ("4 --lower", [4, 2, 1])]:
        best = run_json(f"{ROC} --cut-off {options}", stdin=SCORES)["best"]
        assert [best["cut_off"], best["tp"], best["fp"]] == expected
    text = run_cli(f"{ROC} --cut-off 6.5", stdin=SCORES).text
    assert "Given cut-off: s ≥ 6.5" in text
    assert "flatters" not in text


@pytest.mark.parametrize("option", ["--cut-off mid", "--sensitivity 100%", "--precision 60%"])
def test_requirement_with_levels(option):
    rows = "y,s\n1,high\n1,mid\n0,mid\n0,low\n"
    assert run_cli(f"{ROC} --levels low,mid,high {option} -q", stdin=rows).stdout == "mid\n"


def test_long_cut_off_is_whole_in_the_headline_and_short_in_the_table():
    rows = re.sub(r"(?m)(\d)$", r"\1." + "123456789" * 8, SCORES)
    output = run_cli(f"{ROC} --alerts 3", stdin=rows, columns=100).stdout
    assert "7." + "123456789" * 8 in output
    assert re.search(r"7\.1234567… \(best\) +50%", output)


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        ("--sensitivity 90% --alerts 3", "both choose the cut-off"),
        ("--cut-off 5 --miss-cost 3 --false-alarm-cost 1", "both choose the cut-off"),
        ("--precision 50% --threshold 5%", "both choose the cut-off"),
        ("--alerts 3 --prior 1%", "Add --population"),
        ("--cut-off 50", "runs from 2 to 9"),
    ],
)
def test_unusable_requirement_is_refused(options, fragment):
    assert_refused(f"{ROC} {options}", fragment, stdin=SCORES)


def test_alerts_in_a_population_print_one_value():
    # At a prior of 1/2, each of the 8 rows stands for 10 of 80 cases: 30 alerts are 3 rows.
    line = f"{ROC} --alerts 30 --prior 1/2 --population 80 -q"
    assert run_cli(line, stdin=SCORES).stdout == "7\n"


def test_list_of_all_cut_offs_refuses_a_requirement():
    assert_refused(f"{ROC} --sensitivity 90% --format csv", "lists them all", stdin=SCORES)


@pytest.mark.parametrize(
    "stated", ['sensitivity = "100%"', "cut-off = 4", "miss-cost = 9\nfalse-alarm-cost = 1"]
)
@pytest.mark.parametrize(
    ("flags", "expected"),
    [("--alerts 3", "7"), ("--specificity 75%", "7"), ("--miss-cost 50 --false-alarm-cost 1", "3")],
)
def test_flag_replaces_the_criterion_of_a_scenario(stated, flags, expected):
    write_file("s.csv", SCORES)
    write_file("s.toml", f'command = "roc"\nfile = "s.csv"\ntruth = "y"\nscore = "s"\n{stated}')
    assert run_cli(f"scenario s.toml {flags} -q").stdout.strip() == expected
