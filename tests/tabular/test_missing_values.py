"""Missing cells, `--missing` and `--fill`."""

import shlex

import pytest
import xlsxwriter
from helpers import (
    TABLE_SICK_TEST,
    THREE_CODE_CSV,
    assert_refused,
    count_cells,
    find_suggested_options,
    get_counts_and_skipped,
    run_cli,
    write_file,
)

import bayescli

TWO_CASES = "t,p\n1,1\n0,0\n"


def test_missing_on_unused_column_skips_rows():
    rows = "phase,sick,test\npilot,1,0\nPilot,1,0\nmain,1,1\nmain,0,0\n"
    [option] = find_suggested_options(f"{TABLE_SICK_TEST} --missing pilot", rows)
    result = run_cli(f"{TABLE_SICK_TEST} {option} --json", stdin=rows).json
    assert (list(result["counts"].values()), result["skipped"]) == ([1, 0, 0, 1], 2)
    assert (
        run_cli(f"roc --truth sick --score test {option} --json", stdin=rows).json["auc"]["value"]
        == 1
    )
    inline = [
        dict(zip(("phase", "sick", "test"), line.split(","), strict=True))
        for line in rows.split()[1:]
    ]
    assert (
        bayescli.table(rows=inline, truth="sick", test="test", missing="phase=pilot").skipped == 2
    )
    assert_refused(f"batch --prior 1% --lr 2 {option}", "not read", stdin=rows)


def test_unqualified_missing_never_drops_a_group():
    line = "table --truth lab --test strip --by site"
    _, option = find_suggested_options(f"{line} --missing 3", THREE_CODE_CSV)
    assert count_cells(f"{line} {option}", THREE_CODE_CSV) == [2, 1, 2, 2]


def test_unmatched_missing_value_is_reported():
    line, rows = "table --truth sick --test ct<35", "sick,ct\n1,20\n1,999\n0,38\n0,888\n"
    options = find_suggested_options(f"{line} --missing 999,888", rows)
    assert count_cells(f"{line} {shlex.join(shlex.split(' '.join(options)))}", rows) == [1, 0, 0, 1]
    assert '"777" matches no cell' in run_cli(f"{line} --missing 777", stdin=rows).stderr
    assert (
        '"777" matches no cell'
        in run_cli("batch --lr 2 --missing 777", stdin="prior\n0.5\n").stderr
    )


@pytest.mark.parametrize(("cell", "group"), [("NA", "NA"), ("", "(blank)")])
def test_missing_group_label_forms_a_group(cell, group):
    rows = f"region,sick,test\nEU,1,1\nEU,0,0\n{cell},1,0\n{cell},1,1\n"
    result = run_cli(f"{TABLE_SICK_TEST} --by region --json", stdin=rows).json
    assert ([row["group"] for row in result["groups"]], result["counts"]["tp"]) == (
        ["EU", group],
        2,
    )
    line = "adjust --treatment test --by region --outcome sick --json"
    strata = run_cli(line, stdin=rows).json["strata"]
    assert [row["stratum"]["region"] for row in strata] == ["EU", group]


@pytest.mark.parametrize("cell", ["", "NA"])
def test_row_without_its_count_is_refused(cell):
    rows = f"sick,test,n\n1,1,27\n1,0,3\n0,1,{cell}\n0,0,78\n"
    for option in find_suggested_options(f"{TABLE_SICK_TEST} --count n", rows):
        assert count_cells(f"{TABLE_SICK_TEST} --count n {option}", rows) == [27, 0, 3, 78]


@pytest.mark.parametrize("empty_cell", ["", '""', " "])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_empty_cell_in_one_column_keeps_its_row(empty_cell, line_end):
    rows = line_end.join(["prior", empty_cell, "0.5", empty_cell, "0.25", "", ""])
    result = run_cli("batch --prior 0.75 --lr 1 -q", stdin=rows)
    assert result.stdout.split() == ["0.75", "0.5", "0.75", "0.25"]


def test_empty_cell_in_a_sheet_of_one_column_keeps_its_row():
    with xlsxwriter.Workbook("a.xlsx") as workbook:
        workbook.add_worksheet().write_column("A1", ["prior", 0.5, None, 0.25])
    assert run_cli("batch a.xlsx --prior 0.75 --lr 1 -q").stdout.split() == ["0.5", "0.75", "0.25"]


@pytest.mark.parametrize(
    "cell", ["", " NA", "n/a", "NaN", "null", "?", ".", ".a", "#DIV/0!", "#NV", "999.0"]
)
def test_missing_markers_apply_in_every_command(cell):
    for condition in ("p", "p=1", "p!=0", "p>0.5"):
        assert get_counts_and_skipped(
            f"--truth t --test '{condition}' --missing 999", f"{TWO_CASES}1,{cell}\n"
        ) == [
            1,
            0,
            0,
            1,
            1,
        ]
    text = f"arm,s,y\nA,x,1\nA,x,0\n{cell},x,1\nA,x,{cell}\n"
    assert (
        run_cli("adjust --treatment arm --by s --outcome y --missing 999 -q", stdin=text).stdout
        == "0.5\n"
    )
    assert (
        run_cli("batch --prior 0.5 --lr 3 --missing 999 -q", stdin=f"id,lr\n1,{cell}\n").stdout
        == "0.75\n"
    )


def test_fill_assigns_number_to_a_word():
    write_file("f", "d,t\n1,22.1\n1,Undetermined\n0,33\n0,undetermined\n0,38\n")
    assert_refused("table f --truth d --test 't<35'", '--fill "t:Undetermined=NUMBER"')
    assert count_cells("table f --truth d --test 't<35' --fill t:Undetermined=40") == [1, 1, 1, 2]
    assert_refused("table f --truth d --test 't<35' --fill t:38=40", "only words")
