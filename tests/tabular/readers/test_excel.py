"""Reading xlsx. A cell has the value that a spreadsheet displays."""

import csv
import json
import zipfile
from datetime import date
from fractions import Fraction as F

import openpyxl
import pytest
import xlsxwriter
from helpers import (
    BATCH_FILE,
    assert_refused,
    compute_posterior,
    is_close,
    run_cli,
    run_shell,
    write_workbook,
)


def build_workbook(*sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for number, rows in enumerate(sheets, 1):
        sheet = workbook.create_sheet(f"Sheet {number}")
        for row in rows:
            sheet.append(row)
    return workbook


def test_xlsx_keeps_digits_percentages_and_errors():
    rows = [
        ["Report"],
        [],
        ["id", "Prior (%)", "specificity", "day", "note"],
        ["007", 0.02, 0.9999999999999, date(2026, 1, 2), "#DIV/0!"],
        [],
        [-3, 2, 0.95, None, "@SUM(A1)"],
    ]
    workbook = build_workbook([["Notes"]], rows)
    workbook["Sheet 2"]["B4"].number_format = "0%"
    workbook.save("a.xlsx")
    first, second = list(
        csv.reader(run_cli("batch a.xlsx --hit-rate 95% --exact").stdout.splitlines())
    )[1:]
    assert first[:5] == ["007", "2%", "0.9999999999999", "2026-01-02", "#DIV/0!"]
    assert F(first[5]) == F("0.019") / (F("0.019") + F("0.98e-13"))
    assert second == ["-3", "2", "0.95", "", "'@SUM(A1)", "19/68"]
    assert (
        json.loads(run_cli("batch a.xlsx --hit-rate 1 --json").stdout.splitlines()[1])["id"] == -3
    )
    assert run_shell("cat a.xlsx | bayescli batch --hit-rate 1 -q").exit_code == 0


def test_several_sheets_require_sheet_option():
    build_workbook([["prior"], [0.5]], [["prior"], [0.25], ["x"]]).save("a.xlsx")
    assert_refused("batch a.xlsx --lr 3", "Sheet 1", "--sheet")
    assert_refused("batch a.xlsx --lr 3 --sheet 'sheet 2'", "row 3")
    assert run_cli("batch a.xlsx --lr 3 --sheet 'Sheet 1' -q").stdout == "0.75\n"


def test_formula_with_no_saved_value_is_not_taken_for_empty():
    build_workbook([["prior"], [0.5], ["=A2/2"]]).save("a.xlsx")
    assert_refused("batch a.xlsx --lr 3 --prior 0.1", "row 3", "=A2/2")


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (0.005, "0.0%", "0.5%"),
        (0.005, '"p "0.0%;[Red]-0.0%', "0.5%"),
        (0.5, '0.0" %"', "0.5%"),
        (0.5, "0.0\\%", "0.5%"),
        (0.5, "0.0_%", "0.5"),
        (0.5, "0.0;0%", "0.5"),
        (0.123456789012345, "0.0", "0.123456789012345"),
        (0.1 + 0.2, "General", "0.3"),
        (501, "00000", "00501"),
        (5550100, "000\\-0000", "555-0100"),
        (1234, "#,##0", "1234"),
        (46024, "d-mmm", "2026-01-02"),
    ],
)
def test_number_formats(value, number_format, expected):
    workbook = build_workbook([["x", "prior"], [value, 0.5]])
    workbook.active["A2"].number_format = number_format
    workbook.save("a.xlsx")
    assert run_cli("batch a.xlsx --lr 3").stdout.splitlines()[1] == f"{expected},0.5,0.75"


def test_formula_needs_cached_value():
    with xlsxwriter.Workbook("a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["known", "unknown", "t"])
        sheet.write_formula(1, 0, "=1/2", value=0.5)
        sheet.write_formula(1, 1, "=1/2")
        sheet.write(1, 2, 1)
    assert run_cli("batch a.xlsx --lr 3 --column prior=known -q").stdout == "0.75\n"
    assert_refused("batch a.xlsx --lr 3 --column prior=unknown", "=1/2", "save it again")
    assert_refused("table a.xlsx --truth unknown!=1 --test t", "=1/2")


def test_merged_cell_is_in_each_row_but_is_not_counted_twice():
    rows = [["dx", "t", "n"], ["sick", 1, 27], [None, 0, 3], ["well", 1, 2], [None, 0, 78]]
    workbook = build_workbook(rows)
    for cells in ("A2:A3", "A4:A5"):
        workbook.active.merge_cells(cells)
    workbook.save("a.xlsx")
    line = "table a.xlsx --truth dx=sick --test t --count n --json"
    assert run_cli(line).json["counts"] == {"tp": 27, "fp": 2, "fn": 3, "tn": 78}
    workbook.active.merge_cells("C2:C3")
    workbook.save("a.xlsx")
    assert_refused(line, "merged", '"n"')


def test_hidden_sheets_and_rows():
    workbook = build_workbook([["prior"], [0.25]], [["prior"], [0.5], [0.5]], [["Notes"]])
    workbook["Sheet 1"].sheet_state = "hidden"
    workbook["Sheet 2"].row_dimensions[3].hidden = True
    workbook.active = 2
    workbook.save("a.xlsx")
    result = run_cli("batch a.xlsx --lr 3 -q")
    assert (result.stdout, "hidden" in result.stderr) == ("0.75\n0.75\n", True)
    assert run_cli("batch a.xlsx --lr 3 -q --sheet 'Sheet 1'")[1:] == ("0.5\n", "")
    del workbook["Sheet 2"]
    workbook.active = 1
    workbook.save("a.xlsx")
    assert_refused("batch a.xlsx --lr 3", "hidden sheet", "--sheet")


def test_sparse_sheet_stays_small():
    with xlsxwriter.Workbook("a.xlsx") as workbook:
        sheet, yellow = workbook.add_worksheet(), workbook.add_format({"bg_color": "yellow"})
        for address, value in (("A1", "prior"), ("XFD1", "far"), ("A2", 0.5), ("A1048576", 0.25)):
            sheet.write(address, value)
        for row in range(1, 2000):
            sheet.write_blank(row, 16_383, None, yellow)
    assert run_cli("batch a.xlsx --lr 3").stdout == "prior,far,posterior\n0.5,,0.75\n0.25,,0.5\n"


def test_excessive_compression_ratio_is_refused():
    build_workbook([["prior"], ["x"]]).save("small.xlsx")
    with (
        zipfile.ZipFile("small.xlsx") as small,
        zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as large,
    ):
        for name in small.namelist():
            large.writestr(name, small.read(name).replace(b">x<", b">" + b"x" * 30_000_000 + b"<"))
    assert_refused("batch a.xlsx --lr 3", "200 times")


@pytest.mark.parametrize("number_format", ['"1/"0', '"1 in "#,##0', r"\1\/General"])
def test_fraction_number_format_is_read_as_displayed(number_format):
    assert is_close(
        run_cli(f"batch {write_workbook([['prior'], [250]], number_format)} --lr 1 -q").value,
        F(1, 250),
        1e-9,
    )


def test_scaling_number_format_without_unit_is_refused():
    rows = [["score", "sick", "prior"], [1_500_000, 1, 0.5], [800_000, 0, 0.5]]
    line = "roc a.xlsx --truth sick --score score -q"
    write_workbook(rows, "#,##0,")
    assert_refused(line, "row 2", "scaled down")
    assert run_cli("batch a.xlsx --lr 1 -q").exit_code == 0
    write_workbook(rows, '#,##0,"K"')
    assert run_cli(line).stdout == "1500000\n"


def test_strict_ooxml_is_read():
    namespaces = {
        b"spreadsheetml/2006/main": b"spreadsheetml/main",
        b"officeDocument/2006/rel": b"officeDocument/rel",
    }
    with (
        zipfile.ZipFile(write_workbook([["prior"], [0.5]])) as source,
        zipfile.ZipFile("strict.xlsx", "w") as target,
    ):
        for name in source.namelist():
            content = source.read(name)
            for transitional, strict in namespaces.items():
                content = content.replace(
                    b"schemas.openxmlformats.org/" + transitional, b"purl.oclc.org/ooxml/" + strict
                )
            target.writestr(name, content)
    assert run_cli("batch strict.xlsx --lr 3 -q").stdout == "0.75\n"


@pytest.mark.parametrize(
    ("code", "value", "prior"),
    [
        ('[<0.01]"<1%";0%', 0.25, F(1, 4)),
        ('[<0.01]"<1%";0%', 0.005, F(1, 200)),
        ('[>=1]0"%";0.0%', 25, F(1, 4)),
        ('[>=1]0"%";0.0%', 0.25, F(1, 4)),
        ('0.0" per 1000"', 0.5, F(1, 2000)),
    ],
)
def test_number_format_with_a_condition_or_a_unit(code, value, prior):
    workbook = openpyxl.Workbook()
    workbook.active.append(["prior"])
    workbook.active.append([value])
    workbook.active["A2"].number_format = code
    workbook.save("f")
    assert is_close(run_cli(BATCH_FILE).value, compute_posterior(prior, F(9, 10), F(1, 10)))


def test_heading_merged_down_through_two_rows():
    workbook = openpyxl.Workbook()
    for row in (["id", "prior", "Test"], [None, None, "sens", "spec"], ["a", 0.5, 0.7, 0.7]):
        workbook.active.append(row)
    for cells in ("A1:A2", "B1:B2", "C1:D1"):
        workbook.active.merge_cells(cells)
    workbook.save("f")
    assert is_close(run_cli("batch f --prior 2% -q").value, F(7, 10))


def test_xlsx_escapes_are_decoded():
    labels = ["a\r", "_x000D_", "x005F_", "\x01"]
    with xlsxwriter.Workbook("a.xlsx") as workbook:
        workbook.add_worksheet().write_column("A1", ["note", *labels])
    assert run_cli("batch a.xlsx --prior 0.5 --lr 3 -o b.xlsx").exit_code == 0
    for name in ("a.xlsx", "b.xlsx"):
        lines = run_cli(f"batch {name} --prior 0.5 --lr 3 --as again --json").stdout.splitlines()
        assert [json.loads(line)["note"] for line in lines] == labels
