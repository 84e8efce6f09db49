import re
from fractions import Fraction as F

import pytest
from helpers import (
    ADJUST_BY_SIZE,
    assert_matches,
    assert_refused,
    run_cli,
    run_csv,
    run_json,
    write_file,
)
from hypothesis import given
from hypothesis import strategies as st

import bayescli

KIDNEY_STONES = "arm,size,cured,n\nA,small,81,87\nA,large,192,263\nB,small,234,270\nB,large,55,80\n"
ADJUST_BY_STRATUM = "adjust --treatment arm --by s --successes y --total n"


def test_kidney_stones():
    data = run_cli(f"{ADJUST_BY_SIZE} --json --exact", stdin=KIDNEY_STONES).json
    assert data["pooled"] == {"A": "39/50", "B": "289/350"}
    assert F(data["adjusted"]["A"]) == F(81, 87) * F(357, 700) + F(192, 263) * F(343, 700)
    assert data["reversal"] is True
    output = run_cli(ADJUST_BY_SIZE, stdin=KIDNEY_STONES).text
    assert '75.1% of the cases of A are in "large", against 22.9% of B' in output
    assert "causal only if" in output


def test_empty_stratum_gives_bounds():
    text = "arm,size,cured,n\nA,s,8,10\nA,l,5,10\nB,s,15,20\nB,l,0,0\n"
    data = run_cli(f"{ADJUST_BY_SIZE} --json --exact", stdin=text).json
    assert (data["adjusted"]["B"], data["bounds"]["B"]) == (None, ["9/16", "13/16"])
    assert data["reversal"] is None


@given(st.lists(st.tuples(*[st.sampled_from("xyz")] * 2, *[st.booleans()] * 2), min_size=1))
def test_adjusted_rates_match_enumeration(people):
    rows = [dict(zip(("drug", "age", "sex", "well"), person, strict=True)) for person in people]
    text = "drug,age,sex,well\n" + "".join(",".join(map(str, person)) + "\n" for person in people)
    options = {"treatment": "drug", "by": ["age", "sex"], "outcome": "well"}
    result = bayescli.run("adjust", file=write_file("a.csv", text), **options)
    assert result == bayescli.run("adjust", rows=rows, **options)
    for drug, (low, high) in result["bounds"].items():
        # Standardize: give each person the success rate of `drug` in their stratum.
        matched_outcomes = [
            [other[3] for other in people if other[:3] == (drug, *person[1:3])] for person in people
        ]
        known = sum(F(sum(outcomes), len(outcomes)) for outcomes in matched_outcomes if outcomes)
        assert (low, high) == (
            known / len(people),
            (known + matched_outcomes.count([])) / len(people),
        )


@pytest.mark.parametrize(
    ("extra_rows", "fragments"),
    [
        ("A,small,5,3\n", ["line 6", '"cured" (5) is more than "n" (3)']),
        ("A,small,1.5,3\n", ["line 6", "whole"]),
        (",small,5,9\n", ["line 6", "merged"]),
        ("arm,size,cured,n\n", ["line 6", "header"]),
        ("A,Total,273,350\nB,Total,289,350\n", ["Total", "sum"]),
    ],
)
def test_invalid_rows_are_refused(extra_rows, fragments):
    assert_refused(ADJUST_BY_SIZE, *fragments, stdin=KIDNEY_STONES + extra_rows)


def test_merged_labels_and_empty_treatments_are_reported():
    notes = run_cli(
        f"{ADJUST_BY_SIZE} -q", stdin=KIDNEY_STONES + "a,Small,1,1\nC,small,0,0\n"
    ).stderr
    assert '"a" as "A" and "Small" as "small"' in notes
    assert "no cases at all: C" in notes


@pytest.mark.parametrize(
    ("rows", "reversal"),
    [
        ("A,s,1,2 A,l,1,2 B,s,1,4 B,l,1,4", False),
        ("A,s,9,10 A,l,1,5 B,s,5,5 B,l,3,10", True),
        ("A,s,8,10 A,l,1,5 B,s,4,5 B,l,2,10", False),  # tied under do()
        ("A,s,8,10 A,l,1,5 B,s,5,5 B,l,4,10", False),  # tied when pooled
        ("A,s,8,10 B,s,4,5 B,l,5,10", None),  # A from 48% to 88%, B 68%
        ("A,s,8,10 A,l,5,10 B,s,3,5", None),  # A 68%, B from 36% to 76%
        ("A,s,6,10 B,s,5,5 B,l,4,10", False),  # undetermined, but tied when pooled
        ("A,s,70,100 B,s,9,10 B,l,4,10", True),  # A at most 72.5%, B 85.8%
    ],
)
def test_reversal(rows, reversal):
    table = "\n".join(["arm,size,cured,n", *rows.split()])
    assert run_json(ADJUST_BY_SIZE, stdin=table)["reversal"] is reversal


@pytest.mark.parametrize(("count", "exit_code"), [(100, 0), (101, 2)])
def test_max_treatments(count, exit_code):
    rows = "".join(f"t{number},s,1,2\n" for number in range(count))
    assert run_cli(f"{ADJUST_BY_SIZE} -q", stdin=f"arm,size,cured,n\n{rows}").exit_code == exit_code


def test_json_and_csv_output():
    # Charig's kidney stones, and a third treatment that was tried on small stones only.
    rows = "arm,size,cured,n\nA,small,81,87\nA,large,192,263\nB,small,234,270\nB,large,55,80\n"
    rows += "C,small,13,20\n"
    line = "adjust --treatment arm --by size --successes cured --total n"
    small, large = F(377, 720), F(343, 720)
    a, b = small * F(81, 87) + large * F(192, 263), small * F(234, 270) + large * F(55, 80)
    c = small * F(13, 20)

    def build_stratum(size, share, **counts):
        return {
            "stratum": {"size": size},
            "share": share,
            "rates": {arm: F(*pair) for arm, pair in counts.items()},
            "counts": {arm: {"successes": k, "cases": n} for arm, (k, n) in counts.items()},
        }

    expected = {
        "pooled": {"A": F(273, 350), "B": F(289, 350), "C": F(13, 20)},
        "adjusted": {"A": a, "B": b, "C": None},
        "bounds": {"A": [a, a], "B": [b, b], "C": [c, c + large]},
        "strata": [
            build_stratum("small", small, A=(81, 87), B=(234, 270), C=(13, 20)),
            build_stratum("large", large, A=(192, 263), B=(55, 80)),
        ],
        "reversal": True,
        "skipped": 0,
    }
    assert_matches(run_json(line, stdin=rows), expected)
    columns = ("treatment", "successes", "cases", "pooled", "adjusted", "low", "high")
    table = [
        ("A", 273, 350, F(273, 350), a, a, a),
        ("B", 289, 350, F(289, 350), b, b, b),
        ("C", 13, 20, F(13, 20), None, c, c + large),
    ]
    assert_matches(
        run_csv(line, stdin=rows), [dict(zip(columns, row, strict=True)) for row in table]
    )


def test_json_output_for_case_rows():
    rows = "arm,sex,well\nA,f,1\nA,f,1\nA,f,0\nB,f,0\nB,f,1\nB,f,\n"
    expected = {"pooled": {"A": F(2, 3), "B": F(1, 2)}, "reversal": False, "skipped": 1}
    assert_matches(run_json("adjust --treatment arm --by sex --outcome well", stdin=rows), expected)


def test_rate_column():
    write_file("c.csv", "sex,dept,n,in\nm,A,800,60%\nm,F,200,10%\nw,A,100,80%\nw,F,900,20%\n")
    line = "adjust c.csv --treatment sex --by dept --rate in"
    assert run_cli(f"{line} --total n -q").stdout.split() == ["0.325", "0.47"]  # A is 45% of all
    assert_refused(line, "--total")
    assert_refused(f"{line} --total n --successes n", "--rate")


@pytest.mark.parametrize(
    ("rows", "reversal", "verdict"),
    [
        ("A,x,1,1 A,y,0,3 B,x,1,3 B,y,0,1", False, "level with B; adjusted for s, it is ahead"),
        ("A,x,3,3 A,y,0,1 B,x,1,1 B,y,0,3", False, "ahead of B; adjusted for s, it is level"),
        ("A,x,8,10 A,y,0,1 B,x,1,1 B,y,1,10", True, "Simpson's reversal: pooled, A is ahead of B"),
        ("A,x,9,10 A,y,0,2 B,x,1,2 B,y,7,10", True, "A reversal: pooled, A is ahead of B"),
        ("A,x,9,10 A,y,1,10 B,x,2,10 B,y,7,10 C,y,9,90", True, "a similar case mix"),
        ("A,x,90,100 B,x,10,10 A,y,0,1 B,y,1,20 A,z,1,2 B,z,50,50", True, 'of B are in "y"'),
        ("A,x,1,2 A,y,1,2", False, "only one treatment"),
        ("A,x,2,2 A,y,2,2 B,x,1,2 B,y,1,2", False, "the ranking stays"),
        ("A,x,8,10 A,y,5,10 B,x,15,20", None, "leave the ranking open"),
    ],
)  # fmt: skip
def test_verdict_text(rows, reversal, verdict):
    text = "arm,s,y,n\n" + rows.replace(" ", "\n")
    output = run_cli(ADJUST_BY_STRATUM, stdin=text).text
    assert verdict in output
    assert not re.search(r"unevenly: (\S+) [^.]* against \1 ", output)
    assert run_cli(f"{ADJUST_BY_STRATUM} --json", stdin=text).json["reversal"] is reversal
