"""Two tests on the same cases, sheets of studies, and surveys from a file."""

import math
import pickle
import random
from fractions import Fraction as F
from pathlib import Path

import pytest
from helpers import (
    assert_matches,
    assert_refused,
    count_cells,
    find_suggested_options,
    from_odds,
    run_cli,
    run_csv,
    run_json,
    to_odds,
    write_file,
)
from scipy import integrate, stats

import bayescli
from bayescli.commands.rate import strata_tracker

# Weiner et al. (1979)
WEINER = (
    "sick,a,b,n\n1,1,1,473\n1,1,0,29\n1,0,1,81\n1,0,0,25\n0,1,1,22\n0,1,0,46\n0,0,1,44\n0,0,0,151\n"
)
PAIRED = "table --truth sick --test a --test b --count n"
SURVEY = "region,tested,positive\nnorth,400,38\nsouth,400,12\nwest,300,2\n"
RATE = "rate --successes positive --total tested --sens 85% --spec 99%"


@pytest.mark.parametrize("prior", [None, F(1, 10)])
def test_paired_tests_match_a_direct_count(prior):
    generator = random.Random(1)
    cases = [[generator.randrange(2) for _ in range(3)] for _ in range(200)]
    rows = "sick,a,b\n1,1,\n" + "".join(f"{sick},{a},{b}\n" for sick, a, b in cases)
    line = f"table --truth sick --test a --test b {f'--prior {prior}' if prior else ''}"
    result = run_json(line, stdin=rows)
    classes = [[case for case in cases if case[0] == truth] for truth in (1, 0)]
    odds = to_odds(prior) if prior else F(*map(len, classes))

    def compute_ratio(predicate):
        return F(*(F(sum(map(predicate, group)), len(group)) for group in classes))

    assert result["skipped"] == 1
    assert [row["results"] for row in result["combinations"]] == ["++", "+-", "-+", "--"]
    for row in result["combinations"]:
        a, b = (int(sign == "+") for sign in row["results"])
        joint = compute_ratio(lambda case, a=a, b=b: case[1:] == [a, b])
        first = compute_ratio(lambda case, a=a: case[1] == a)
        second = compute_ratio(lambda case, b=b: case[2] == b)
        expected = {
            "true": cases.count([1, a, b]),
            "false": cases.count([0, a, b]),
            "likelihood_ratio": {"value": joint},
            "posterior": from_odds(odds * joint),
            "posterior_if_independent": from_odds(odds * first * second),
        }
        assert_matches(row, expected)
        assert row["low"] < row["posterior"] < row["high"]
    for index, test in enumerate(result["tests"], 1):
        assert test["counts"]["tp"] == sum(case[index] for case in classes[0])


def test_paired_report_names_the_largest_difference():
    output = run_cli(PAIRED, stdin=WEINER).text
    assert "P(condition | a positive, b positive) = 95.6%" in output
    assert "most after a negative, b negative: it gives 6.06%, where 14.2% is observed" in output
    assert_matches(run_csv(PAIRED, stdin=WEINER)[0], {"true": 473, "posterior": F(43, 45)})
    rows = "sick,a,b,n\n1,1,1,9\n1,1,0,3\n1,0,1,3\n1,0,0,1\n0,1,1,1\n0,1,0,2\n0,0,1,2\n0,0,0,4\n"
    assert "gives the observed posteriors" in run_cli(PAIRED, stdin=rows).text


def test_paired_tests_with_empty_combinations():
    rows = "sick,a,b,n\n1,1,1,5\n0,0,0,7\n"
    assert run_cli(f"{PAIRED} -q", stdin=rows).stdout.split() == ["1", *["undefined"] * 2, "0"]
    assert "confidence interval: 56.6% to 100.0%" in run_cli(PAIRED, stdin=rows).text
    one_class = run_json(PAIRED, stdin="sick,a,b,n\n1,1,1,5\n1,0,0,7\n")
    assert one_class["combinations"][0]["posterior_if_independent"] is None


def test_rule_makes_one_test():
    assert count_cells(f"{PAIRED} --rule both", WEINER) == [473, 22, 135, 241]
    assert count_cells(f"{PAIRED} --rule either", WEINER) == [583, 112, 25, 151]
    assert "(a or b)" in run_cli(f"{PAIRED} --rule either --threshold 5%", stdin=WEINER).text
    rows = "sick,a,b,c\n1,1,1,1\n1,1,1,0\n0,0,0,0\n"
    assert count_cells("table --truth sick --test a --test b --test c --rule all", rows) == [
        1,
        0,
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("line", "fragment"),
    [
        (f"{PAIRED} --by n", "--rule either"),
        (f"{PAIRED} --threshold 5%", "--rule either"),
        (f"{PAIRED} --draw tree", "--rule either"),
        (f"{PAIRED} --test c", "3 tests"),
        (f"{PAIRED} --rule neither", "not a rule"),
        (f"{PAIRED} --column tp=a", "--column"),
        ("table --truth sick --test a --rule both", "needs two tests"),
        ("table --tp 1 --fp 1 --fn 1 --tn 1 --test a --test b", "more than once"),
        ("table --tp 1 --fp 1 --fn 1 --tn 1 --column tp=a", "--column"),
        ("table --column hits=a", "KEY=COLUMN"),
        ("table --column tp=a --column tp=b", "KEY=COLUMN"),
        ("table --column tp=a --column fp=a", "one column for two keys"),
        ("table --column prior=a --prior 1%", "--prior cannot"),
        ("rate '1 of 2' --by a", "--by"),
        ("rate '1 of 2' --missing 9", "--missing"),
        ("rate a.csv", "--successes"),
        ("rate a.csv --file b.csv --test a", "--file"),
        ("rate --test a --test b", "one test"),
        ("rate --test a --total n", "--total"),
        ("rate --successes a", "total is missing"),
        ("rate --successes a --total n --count b", "--count"),
        ("rate --test a --by b --explain", "--explain"),
    ],
)
def test_unusable_options_are_refused(line, fragment):
    assert_refused(line, fragment, stdin=WEINER)


@pytest.mark.parametrize("counts", [(10, 20, 30, 40), (27, 0, 3, 80)])
def test_odds_ratio_has_garts_interval(counts):
    line = "table --tp {} --fp {} --fn {} --tn {} --confidence 90%".format(*counts)
    a, b, c, d = (count + 0.5 for count in counts)
    normal = stats.norm(math.log(a * d / b / c), math.sqrt(1 / a + 1 / b + 1 / c + 1 / d))
    low, high = map(math.exp, normal.interval(0.9))
    expected = {"value": F(2, 3) if counts[1] else "inf", "low": low, "high": high}
    assert_matches(run_json(line)["odds_ratio"], expected, 1e-10)
    assert ("adds 0.5 to each count" in run_cli(line).text) == (0 in counts)


def test_studies_with_gaps_give_the_measures_that_they_can():
    rows = "Study,Year,Hits,FP,FN,TN\nA,NR,9,3,1,80\nB,2002,20,NR,4,NR\nC,2003,5,15,,\n"
    line = "table --column tp=Hits"
    [option] = find_suggested_options(line, rows)
    groups = run_json(f"{line} {option}", stdin=rows)["groups"]
    keys = ("hit_rate", "specificity", "ppv", "odds_ratio")
    expected = [
        [F(9, 10), F(80, 83), F(3, 4), 240],
        [F(5, 6), None, None, None],
        [None, None, F(1, 4), None],
    ]
    assert_matches([[group[key]["value"] for key in keys] for group in groups], expected)
    assert "undefined, in: B and C." in run_cli(f"{line} {option} --threshold 5%", stdin=rows).text
    values = run_cli(f"{line} {option} --prior 5% -q", stdin=rows).stdout.split()
    assert values[1:] == ["undefined"] * 2


@pytest.mark.parametrize(
    ("heading", "cell"),
    [("Local prevalence", "0.01"), ("prev", "1%"), ("Risk (%)", "1"), ("x", "1 in 100")],
)
def test_unread_probabilities_are_used_or_refused(heading, cell):
    rows = f"Study,TP,FP,FN,TN,{heading}\nA,9,1,1,9,{cell}\n"
    read, ignore = find_suggested_options("table -", rows)
    assert run_cli(f"table - {read} -q --exact", stdin=rows).value == F(1, 12)
    assert run_cli(f"table - {ignore} -q", stdin=rows).value == F(9, 10)
    assert run_cli("table - --prior 1% -q --exact", stdin=rows).value == F(1, 12)


@pytest.mark.parametrize("cell", ["NR", "high", "", "10.8"])
def test_invalid_prior_suggests_ignore(cell):
    rows = f"Study,TP,FP,FN,TN,Sensitivity,Prevalence\nA,9,1,1,9,0.9,{cell}\n"
    [option] = find_suggested_options("table -", rows)
    assert run_cli(f"table - {option} -q", stdin=rows).value == F(9, 10)


def compute_mean_prevalence(successes, trials):
    def compute_moment(rate, power):
        return rate**power * stats.binom.pmf(successes, trials, 0.01 + 0.84 * rate)

    moments = [integrate.quad(compute_moment, 0, 1, (power,), points=[0.1])[0] for power in (1, 0)]
    return moments[0] / moments[1]


def test_prevalence_by_stratum():
    means = [compute_mean_prevalence(*counts) for counts in [(38, 400), (12, 400), (2, 300)]]
    line, rows = f"{RATE} --by region", f"{SURVEY}east,0,0\n"
    expected = {"mean": compute_mean_prevalence(52, 1100), "groups": [{"mean": x} for x in means]}
    assert_matches(run_json(line, stdin=rows), expected, 1e-6)
    assert_matches(list(map(F, run_cli(f"{line} -q", stdin=rows).stdout.split())), means, 1e-6)
    assert [row["group"] for row in run_csv(line, stdin=rows)] == ["north", "south", "west"]
    output = run_cli(f"{line} --exceeds 5% --against 3%", stdin=rows).text
    assert "south 12 400 2.7%" in output
    assert "In west: False alarms alone" in output
    assert "no cases at all: east." in output
    assert_refused(line, 'in "far"', "cannot be right", stdin=f"{SURVEY}far,9000,0\n")


def test_prevalence_from_samples():
    rows = "site,od,n\nx,0.9,2\nx,0.1,5\n,0.5,1\nx,,4\n"
    result = run_json("rate --test od>=0.5 --count n --by site", stdin=rows)
    groups = [{"group": "x", "mean": F(3, 9)}, {"group": "(blank)", "mean": F(2, 3)}]
    assert_matches(result, {"mean": F(4, 10), "skipped": 1, "groups": groups})


@pytest.mark.parametrize("by", ["", "--by region"])
def test_total_row_of_a_survey_is_refused(by):
    rows = f"{SURVEY}All,1100,52\n"
    option, _ = find_suggested_options(f"{RATE} {by}", rows)
    assert "52 of 1,100" in run_cli(f"{RATE} --by region {option}", stdin=rows).text


def test_survey_from_python_and_a_scenario():
    tracked = []
    with strata_tracker.set(lambda strata: tracked.extend(strata) or strata):
        path = Path(write_file("a.csv", SURVEY))
        result = bayescli.rate(path, successes="positive", total="tested", by="region")
    assert [name for name, _ in tracked] == ["north", "south", "west"]
    assert pickle.loads(pickle.dumps(result)).groups[0].mean == F(39, 402)
    toml = 'command = "rate"\nfile = "a.csv"\nsuccesses = "positive"\ntotal = "tested"\n'
    assert bayescli.scenario(write_file("a.toml", toml))["mean"] == F(53, 1102)
