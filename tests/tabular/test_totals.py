"""Detection of rows that are totals of other rows."""

import csv

import pytest
from helpers import ADJUST_BY_SIZE, assert_refused, run_cli, write_file

import bayescli

ADJUST_STRATA = "adjust --treatment arm --by s --successes k --total n"
STRATA = "arm,s,k,n\nA,east,9,10\nA,west,20,40\nB,east,32,40\nB,west,4,10\n"


@pytest.mark.parametrize(
    ("extra_rows", "name"),
    [
        ("A,Combined,29,50 B,Combined,36,50", "Combined"),
        ("A,N,29,50 B,N,36,50 A,south,1,7 B,south,2,9 A,all,30,57 B,all,38,59", "N"),
        ("Both,east,41,50 Both,west,24,50", "Both"),
        ("A,Total,30,52 B,Total,36,50", "Total"),
    ],
)
def test_total_row_is_detected_under_any_label(extra_rows, name):
    assert_refused(
        ADJUST_STRATA, f'--not-a-total "{name}"', stdin=STRATA + extra_rows.replace(" ", "\n")
    )


def test_total_row_can_be_excluded_or_kept():
    text = STRATA + "A,Combined,29,50\nB,Combined,36,50\n"
    assert run_cli(f"{ADJUST_STRATA} --missing combined -q", stdin=text).stdout == "0.7\n0.6\n"
    assert (
        run_cli(f"{ADJUST_STRATA} --not-a-total combined -q", stdin=text).stdout == "0.64\n0.66\n"
    )
    text = "t,p,n\nsick,1,9\nsick,0,1\nwell,1,5\nwell,0,85\nAll,1,14\nAll,0,86\n"
    assert_refused("table --truth t=sick --test p --count n", "All", "sum", stdin=text)


@pytest.mark.parametrize(
    ("rows", "exit_code"),
    [
        ("A,s,f,1,2 A,l,f,1,3 A,total,f,2,5", 2),
        ("A,s,f,1,2 A,l,f,1,3 A,total,f,2,6", 2),
        ("A,s,f,1,2 A,l,f,1,3 A,m,f,3,5", 0),
        ("A,s,f,1,2 A,all,f,1,2", 0),
    ],
)
def test_total_stratum_is_refused(rows, exit_code):
    table = "\n".join(["arm,size,sex,cured,n", *rows.split()])
    assert run_cli(f"{ADJUST_BY_SIZE} --by sex -q", stdin=table).exit_code == exit_code


def test_total_row_with_unique_label_is_refused():
    write_file("f", "d,t,n\n1,1,27\n1,0,3\n0,1,2\n0,0,78\nAll,All,110\n")
    assert_refused("table f --truth d=1 --test t=1 --count n", "All", "--missing")
    rows = "tr,s,k,n\nA,small,81,87\nA,large,192,263\nB,small,234,270\nB,large,55,80\n"
    for total in ("Combined,Combined,562,700", "A,All,273,350"):
        write_file("f", rows + total)
        assert_refused(
            "adjust f --treatment tr --by s --successes k --total n", "sum of other rows"
        )


LEVELS = (
    "level,area,k,n\nregion,north,3,40\nregion,south,5,70\nregion,east,2,25\ncountry,Land,10,135\n"
)


def test_total_in_an_unread_column_is_refused_only_beside_its_parts():
    line = "rate --successes k --total n -q --exact"
    assert_refused(line, '--missing "area=Land"', stdin=LEVELS)
    assert_refused(f"{line} --where area!=north", '--missing "area=Land"', stdin=LEVELS)
    for option in ("--missing area=Land", "--where level=country", "--where level=region"):
        assert run_cli(f"{line} {option}", stdin=LEVELS).stdout == "11/137\n"
    assert run_cli(f"{line} --not-a-total Land", stdin=LEVELS).stdout == "21/272\n"


def test_total_in_an_unread_column_of_inline_rows_is_refused():
    rows = list(csv.DictReader(LEVELS.splitlines()))
    with pytest.raises(bayescli.BayesError, match='"Land" is the sum of the others'):
        bayescli.rate(rows=rows, successes="k", total="n")
