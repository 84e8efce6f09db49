"""`table` with a file of cases or studies."""

from fractions import Fraction as F
from pathlib import Path

import pytest
from helpers import assert_matches, assert_refused, run_cli, run_json, write_file

import bayescli


@pytest.mark.parametrize(
    ("text", "options", "counts"),
    [
        ("t,p\nYes,+\nno,TRUE\nNO,1\n1,neg\n,0\nNA,0\n", "--truth t --test p", [1, 2, 1, 0, 2]),
        ("t,p\n Sick. ,1\nwell,1\nflu,0\n", "--truth t=sick --test p", [1, 1, 0, 1, 0]),
        ("t,p\nsick,1\nwell,0\n", "--truth t!=well --test p==1", [1, 0, 0, 1, 0]),
        (
            "t,p\n1,0.3\n1,0.30000000000000000001\n1,1 in 4\n0,4e-1\n",
            "--truth t --test p>0.3",
            [1, 1, 2, 0, 0],
        ),
        ("t,p\n1,1e-999\n1,0\n0,-2\n", "--truth t --test p<=0", [1, 1, 1, 0, 0]),
        ("t;p (%)\n1;50\n1;49,5\n", "--truth t --test p>=50", [1, 0, 1, 0, 0]),
        (
            't,p,n\n1,1,5\n1,1,"1,000"\n1,1,"1,000"\n0,0,2.0\n0,,1\n',
            "--truth t --test p --count n",
            [2005, 0, 0, 2, 1],
        ),
        ("t,p\n1.00,Aa\n1,AA\n0,aa\n", "--truth t=1 --test p=AA", [1, 0, 1, 1, 0]),
        ("t;p\n1,0;0,50\n0;1\n", "--truth t --test p=0.5", [1, 0, 0, 1, 0]),
        ("t;p\n1;1,6\n0;0,2\n", "--truth t --test p>1,500 --decimal-comma", [1, 0, 0, 1, 0]),
        (
            "t,p\n1,Positive\n1,POS\n1,Not detected\n",
            "--truth t --test p=positive",
            [2, 0, 1, 0, 0],
        ),
        ("t,p>1\n1,1\n", "--truth t --test p>1", [1, 0, 0, 0, 0]),
    ],
)
def test_rows_are_counted(text, options, counts):
    data = run_cli(f"table {options} --json", stdin=text).json
    assert [*data["counts"].values(), data["skipped"]] == counts


def test_skipped_rows_and_merged_labels_are_reported():
    output = run_cli("table --truth t=sick --test p", stdin="t,p\nsick,1\nwell,1\nflu,0\n,1\n").text
    assert "missing cell: 1." in output
    assert "count as not sick: well and flu" in output
    assert "cell: 1." in run_cli("table --truth t --test p -q", stdin="t,p\n1,1\n0,1\n,1\n").stderr
    assert_refused("table --truth t=sick --test p>0", "totals", stdin="t,p\nsick,1\nTotal,1\n")


@pytest.mark.parametrize(
    ("options", "fragments"),
    [
        ("--truth t --test p", ["disease", "healthy", "which is positive"]),
        ("--truth t=sick --test p", ["never has", "disease", "healthy"]),
        ("--truth p --test t>1", ["line 2", '"t"', "disease"]),
        ("--truth p --test n>high", ["cut-off", "high"]),
        ("--truth p --test t=disease --count n", ["line 3", '"n"', "-1"]),
        ("--truth tt --test p", ['"tt"', "Did you mean t?"]),
        ("--truth p", ["test is missing"]),
        ("--truth p --test p --tp 3", ["--tp"]),
    ],
)
def test_invalid_columns_are_refused(options, fragments):
    assert_refused(f"table {options}", *fragments, stdin="t,p,n\ndisease,1,2\nhealthy,0,-1\n")


def test_subgroups():
    write_file(
        "a.csv",
        "site,d,t,n\neast,1,1,9\neast,0,1,1\nwest,1,0,30\nwest,0,1,30\nEast,1,0,3\nnorth,0,0,5\n",
    )
    line = "table a.csv --truth d --test t --count n --by site"
    result = run_cli(f"{line} --json").json
    assert [list(group["counts"].values()) for group in result["groups"]] == [
        [9, 1, 3, 0],
        [0, 30, 30, 0],
        [0, 0, 0, 5],
    ]
    assert list(result["counts"].values()) == [9, 31, 33, 5]
    assert run_cli(f"{line} -q").stdout.split() == ["0.9", "0", "undefined"]
    output = run_cli(f"{line} --threshold 50%", columns=150).text
    assert "east 13 75.0% (46.8% to 91.1%)" in output
    assert "coded the other way: west." in output
    assert "All 78 21.4% (" in output
    assert run_cli(f"{line} --format csv").stdout.startswith("group,measure,value")


def test_report_names_test_and_warns_of_inverted_coding():
    write_file("a.csv", "d,ct,n\n1,20,30\n1,38,2\n0,21,1\n0,39,30\n")
    line = "table a.csv --truth d --count n --test"
    assert "(ct<35)" in run_cli(f"{line} 'ct<35'").stdout.splitlines()[0]
    assert "coded the other way" not in run_cli(f"{line} 'ct<35'").text
    assert "coded the other way" in run_cli(f"{line} 'ct>35' --plot a.svg").text
    assert "ct&gt;35" in Path("a.svg").read_text()


def test_studies_are_not_pooled():
    write_file("a.csv", "Author,TP,FP,FN,TN\nLee,40,5,10,45\nLee,18,4,2,76\n")
    result = run_cli("table a.csv --prior 10% --json --exact").json
    assert list(result) == ["groups", "skipped", "exclusions"]
    assert [(group["group"], group["ppv"]["value"]) for group in result["groups"]] == [
        ("Lee", "8/17"),
        ("Lee", "2/3"),
    ]
    assert "not pooled" in run_cli("table a.csv").text
    assert bayescli.table(rows=[{"tp": 1, "fp": 3, "fn": 0, "tn": 2}]).groups[0].ppv.value == F(
        1, 4
    )
    assert_refused("table a.csv --draw tree", "not pooled")
    assert_refused("table a.csv --by site", "site")
    assert_refused("table " + write_file("b.csv", "study,tp,fp,fn,tn\nTotal,1,2,3,4\n"), "a total")
    assert_refused("table " + write_file("b.csv", "tp,fp,fn,tn\n1,x,3,4\n"), "line 2", '"fp"')
    assert_refused(
        "table " + write_file("b.csv", "tp,fp,fn,tn\n" + "1,2,3,4\n" * 1001), "1,000 groups"
    )


def test_skipped_row_count_is_reported():
    result = run_cli("table --truth a --test b -q", stdin="a,b\n1,1\n0,1\n" + ",1\n" * 7)
    assert result.value == F(1, 2)
    assert "7" in result.stderr


def test_studies_are_named_by_text_column():
    rows = "No.,Year,Author,True positives,False positives,False negatives,True negatives\n"
    rows += "1,2001,Abe,40,5,10,45\n2,2002,Bos,18,4,2,76\n"
    assert [row["group"] for row in run_cli("table - --json", stdin=rows).json["groups"]] == [
        "Abe",
        "Bos",
    ]


def test_json_output():
    rows = "ill,flag\n" + "1,1\n" * 4 + "0,1\n" * 3 + "1,0\n" + "0,0\n" * 6 + ",1\n1,\n"
    expected = {"counts": {"tp": 4, "fp": 3, "fn": 1, "tn": 6}, "skipped": 2}
    assert_matches(run_json("table --truth ill --test flag", stdin=rows), expected)


def test_prior_column_applies_per_study():
    studies = "study,prevalence,tp,fp,fn,tn\nx,1%,9,1,1,9\ny,50%,9,1,1,9\n"
    ppvs = [
        group["ppv"]["value"] for group in run_cli("table - --json --exact", studies).json["groups"]
    ]
    assert ppvs == ["1/12", "9/10"]
    assert "Each PPV is at the prior in its row" in run_cli("table -", studies).text
    assert_refused("table -", "line 3", "no prior", stdin=studies.replace("50%", ""))
    overridden = run_cli("table - -q --prior 10%", studies)
    assert overridden.stdout == "0.5\n0.5\n"
    assert '--prior replaces the priors in column "prevalence"' in overridden.stderr
    assert not run_cli("table - -q --ignore prevalence", studies).stderr
