"""--where, and the `exclusions` of every command that reads rows."""

import datetime
from collections import Counter

import polars as pl
import pytest
from helpers import assert_refused, count_cells, run_cli, run_json, write_file
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import bayescli

pytestmark = pytest.mark.filterwarnings("ignore::bayescli.errors.BayesWarning")

TABLE = "table --truth sick --test swab"
ROWS = """site,day,sick,swab,od
east,10,1,0,0.1
east,30,1,1,0.4
west,45,0,0,0.2
west,NA,0,1,0.3
north west,31,1,1,0.35
,40,0,0,0.1
east,50,0,,0.15
east,50,0,0,0.25
"""
CASES = st.lists(
    st.tuples(
        st.sampled_from(["a", "b", "a b", None]),
        st.sampled_from([1, 2, 3, None]),
        st.booleans(),
        st.booleans(),
    ),
    min_size=4,
    max_size=30,
)


@settings(max_examples=20)
@given(CASES)
def test_filters_match_enumeration_in_every_source(cases):
    kept = [case for case in cases if case[0] in ("a", "a b") and case[1] in (2, 3)]
    assume(kept and any(case[0] == "b" for case in cases))
    counts = Counter((sick, swab) for *_, sick, swab in kept)
    expected = [counts[pair] for pair in [(1, 1), (0, 1), (1, 0), (0, 0)]]
    undecided = [case for case in cases if case[0] != "b" and case[1] != 1 and None in case]
    exclusions = Counter("site" if case[0] is None else "day" for case in undecided)
    frame = pl.DataFrame(cases, ["site", "day", "sick", "swab"], orient="row")
    frame.write_csv("a.csv")
    for source in ({"file": frame}, {"file": "a.csv"}, {"rows": frame.to_dicts()}):
        result = bayescli.table(**source, truth="sick", test="swab", where=["site!=b", "day>=2"])
        assert list(result.counts) == expected
        assert {item.column: item.row_count for item in result.exclusions} == exclusions
        assert result.skipped == len(undecided)


@pytest.mark.parametrize(
    "command",
    [
        TABLE,
        f'{TABLE} --test "od>=0.3"',
        "roc --truth sick --score od",
        "adjust --treatment swab --outcome sick --by site",
        "rate --test swab --ignore day --ignore od",
    ],
)
def test_filter_equals_deleting_the_rows(command):
    lines = ROWS.splitlines(keepends=True)
    write_file("all.csv", ROWS)
    write_file("subset.csv", "".join(line for line in lines if not line.startswith("east,10")))
    result = run_json(f'{command} all.csv --where "day!=10" --missing site=west')
    expected = run_json(f"{command} subset.csv --missing site=west")
    assert result["skipped"] == expected["skipped"] >= 2
    assert result | {"exclusions": None} == expected | {"exclusions": None}
    assert 'Rows kept by "day!=10": 6 of 8.' in run_cli(f"{command} all.csv --where day!=10").text


def test_exclusions_are_counted_and_reported():
    line = f'{TABLE} --where "day>=30" --where site!=west'
    assert run_json(line, stdin=ROWS)["exclusions"] == [
        {"column": "site", "value": "", "row_count": 1},
        {"column": "swab", "value": "", "row_count": 1},
    ]
    text = run_cli(line, stdin=ROWS).text
    assert 'Rows kept by "day>=30" and "site!=west": 4 of 8.' in text
    assert "cell: 2. They have a blank in site (1) or a blank in swab (1)." in text


def test_filter_may_use_a_column_that_has_a_role_or_keep_every_row():
    assert count_cells(f'{TABLE} --where sick=1 --where "od>0"', ROWS) == [2, 0, 1, 0]


def test_filter_on_a_sheet_of_studies():
    sheet = "study,year,tp,fp,fn,tn\nA,1999,4,5,1,4\nB,2010,8,0,2,7\nC,,3,1,2,7\nD,2020,6,1,2,9\n"
    result = run_json('table --where "year>=2000" --where study!=D', stdin=sheet)
    assert [group["group"] for group in result["groups"]] == ["B"]
    assert result["exclusions"] == [{"column": "year", "value": "", "row_count": 1}]


def test_filter_by_date():
    times = [datetime.datetime(2020, 3, day, 12) for day in (1, 2, 2, 3, 4)]
    frame = pl.DataFrame({"visit": times, "sick": [1, 1, 0, 0, 0], "swab": [1, 0, 0, 1, 1]})
    frame.write_csv("a.csv")
    for source in (frame, frame.cast({"visit": pl.Date}), "a.csv"):
        where = ["visit>2020-03-01", "visit<=2020-03-03"]
        result = bayescli.table(source, truth="sick", test="swab", where=where)
        assert list(result.counts) == [0, 1, 1, 1]
        result = bayescli.table(source, truth="sick", test="swab", where="visit!=2020-03-02")
        assert list(result.counts) == [1, 2, 0, 0]


@pytest.mark.parametrize(
    ("condition", "fragment"),
    [
        ("visit>=2020", "a whole date, like 2020-03-01"),
        ("visit>=2020-03", "year-month-day"),
        ("visit>=2020-02-30", "year-month-day"),
        ("visit>=01/03/2020", "year-month-day"),
        ("visit>=2020-03-01,visit<2020-04-01", "--where once for each"),
    ],
)
def test_unusable_date_filter_is_refused(condition, fragment):
    rows = "visit,sick,swab\n2020-03-01,1,1\n2020-03-02,0,0\n"
    assert_refused(f'{TABLE} --where "{condition}"', fragment, stdin=rows)


@pytest.mark.parametrize("where", [["ct<35", "lab!=b"], ["lab!=b", "ct<35"]])
def test_label_filter_excludes_a_cell_that_a_cut_off_would_refuse(where):
    rows = [("a", "20", 1, 1), ("b", "failed", 1, 0), ("a", "30", 0, 0), ("a", "38", 0, 1)]
    frame = pl.DataFrame(rows, ["lab", "ct", "sick", "swab"], orient="row")
    for source in ({"file": frame}, {"rows": frame.to_dicts()}):
        result = bayescli.table(**source, truth="sick", test="swab", where=where)
        assert list(result.counts) == [1, 0, 0, 1]


def test_mask_is_refused_as_a_filter():
    frame = pl.DataFrame({"sick": [1, 0], "swab": [1, 0]})
    with pytest.raises(bayescli.BayesError, match="is an array, not a condition"):
        bayescli.table(frame, truth="sick", test="swab", where=frame["sick"] > 0)


def test_two_tests_may_cut_one_score():
    result = run_json('table --truth sick --test "od>=0.2" --test "od>=0.35"', stdin=ROWS)
    assert [list(test["counts"].values()) for test in result["tests"]] == [
        [2, 3, 1, 2],
        [2, 0, 1, 5],
    ]


def test_nearest_label_among_many():
    sites = [f"clinic {number}" for number in range(300)] + ["Rotterdam"]
    rows = "site,sick,swab\n" + "".join(f"{site},1,0\n{site},1,0\n" for site in sites)
    assert_refused(f"{TABLE} --where site=Roterdam", 'Did you mean "Rotterdam"?', stdin=rows)


@pytest.mark.parametrize(
    ("line", "fragment"),
    [
        (f"{TABLE} --where site!=wset", 'Did you mean "west"?'),
        (f"{TABLE} --where site=east --where site=west", "no row meets"),
        (f'{TABLE} --where "day>300"', "runs from 10 to 50"),
        (f'{TABLE} --where "day>2020-03-01"', "not a date"),
        (f"{TABLE} --where sight=east", "Did you mean site?"),
        ("table --tp 1 --fp 1 --fn 1 --tn 1 --where a=b", "cannot go with --where"),
        ("rate 7/10 --where a=b", "--where is for counting rows"),
    ],
)
def test_unusable_filter_is_refused(line, fragment):
    assert_refused(line, fragment, stdin=ROWS)


def test_filter_does_not_hide_counts_or_totals():
    rows = "site,sick,swab,n\na,1,1,20\nb,1,0,3\nb,0,1,4\nb,0,0,50\nTotal,1,1,20\n"
    assert_refused(f'{TABLE} --where "n>3"', '--count "n"', stdin=rows)
    assert count_cells(f'{TABLE} --where "n>4" --ignore n', rows) == [2, 0, 0, 1]
    assert_refused(f"{TABLE} --count n --where site!=a", "row of totals", stdin=rows)
    assert count_cells(f"{TABLE} --count n --where site!=Total", rows) == [20, 4, 3, 50]


def test_total_of_filtered_rows_is_refused():
    rows = "region,k,n\nnorth,3,40\nsouth,5,70\neast,2,25\nAll,10,135\n"
    line = "rate --successes k --total n -q --exact --where"
    assert_refused(f"{line} region!=north", '--missing "region=All"', stdin=rows)
    assert run_cli(f"{line} region!=north --missing region=All", stdin=rows).stdout == "8/97\n"
    assert run_cli(f"{line} region!=All", stdin=rows).stdout == "11/137\n"


def test_survey_with_no_positive_sample():
    result = run_cli('rate --test "od>=0.5" -q --exact', stdin=ROWS)
    assert result.stdout == "1/10\n"  # Laplace's rule for 0 of 8
    assert "runs from 0.1 to 0.4, so none of its values are >= 0.5" in result.stderr
