import csv
import json
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from helpers import assert_refused, run_cli


def test_xlsx_keeps_the_type_of_each_cell():
    timestamp = datetime(2024, 5, 6, 7, 8, 9, 250_000)
    cells = [
        0.1 + 0.2,
        1e-7,
        True,
        date(2024, 5, 6),
        timestamp,
        time(1, 2, 3),
        timedelta(hours=30),
        "12",
    ]
    row = {f"column{index}": [cell] for index, cell in enumerate(cells)}
    pl.DataFrame(row | {"utc": [timestamp.replace(tzinfo=UTC)]}).write_parquet("a.parquet")
    assert run_cli("batch a.parquet --prior 0.5 --lr 3 -o a.xlsx").exit_code == 0
    assert run_cli("batch a.xlsx --prior 0.5 --lr 3 --as again -o b.xlsx").exit_code == 0
    expected = [0.3, *cells[1:3], datetime(2024, 5, 6), *cells[4:], timestamp, 0.75]
    for name in ("a.xlsx", "b.xlsx"):
        assert [cell.value for cell in openpyxl.load_workbook(name).active[2]][:10] == expected


def test_numbers_in_text_become_numbers_in_xlsx():
    rows = "prior;a;b;c\n0,5;1.5e-7;0.12345678901234568;.5\n"
    assert run_cli("batch --lr 3 -o a.xlsx", stdin=rows).exit_code == 0
    actual = [cell.value for cell in openpyxl.load_workbook("a.xlsx").active[2]]
    assert actual == pytest.approx([0.5, 1.5e-7, 0.12345678901234568, 0.5, 0.75], rel=1e-15)


def test_xlsx_shows_each_cell_as_it_was_typed():
    texts = ["007", "=1+1", "#N/A", "1e999", "12345678901234567", "+49", "a\x1bb", "_x0041_", "2,5"]
    numbers = {"12": (12, "General"), "1.10": (1.1, "0.00"), "2.5%": (0.025, "0.0%")}
    with Path("a.csv").open("w", newline="") as file:
        rows = [[text, "0.5"] for text in (*texts, *numbers)]
        csv.writer(file).writerows([["=id", "prior"], *rows, ["", "1-1e-30"]])
    assert run_cli("batch a.csv --lr 3 -o o.xlsx").exit_code == 0
    first, _, posteriors = openpyxl.load_workbook("o.xlsx").active.columns
    texts[-3:-1] = ["a_x001B_b", "_x005F_x0041_"]  # xlsx escapes
    assert [cell.value for cell in first[:10]] == ["=id", *texts]
    assert {cell.data_type for cell in first[:10]} == {"s"}
    assert [(cell.value, cell.number_format) for cell in first[10:13]] == [*numbers.values()]
    assert posteriors[1].value == 0.75
    assert 0.999999999 < posteriors[-1].value < 1


def test_codes_survive_a_round_trip_through_xlsx():
    texts = ["12E3", "1E5", "12e+3", "0e-1", "+0.5", "-0", "0.1234567890123456789"]
    formats = {"250.10": "0.00", "250.1": "General", "0.00001": "0.00000", "1.5e-07": "0.0e+00"}
    codes = [*texts, *formats]
    rows = "prior,well\n" + "".join(f"0.1,{code}\n" for code in codes)
    assert run_cli("batch --lr 3 -o z.xlsx", stdin=rows).exit_code == 0
    cells = openpyxl.load_workbook("z.xlsx").active["B"][1:]
    assert [cell.value for cell in cells] == [*texts, *map(float, formats)]
    assert [cell.number_format for cell in cells[len(texts) :]] == [*formats.values()]
    output = run_cli("batch z.xlsx --lr 3 --as again").stdout
    assert [row["well"] for row in csv.DictReader(output.splitlines())] == codes


def test_xlsx_keeps_json_strings_and_refuses_oversized_cells():
    run_cli("batch --lr 3 -o o.xlsx --exact", stdin=json.dumps({"a": "12", "b": 12, "prior": 0.5}))
    assert [*openpyxl.load_workbook("o.xlsx").active.values][1] == ("12", 12, 0.5, "3/4")
    assert_refused("batch --lr 3 -o big.xlsx", "32,767", stdin=f"a,prior\n{'x' * 40_000},0.5\n")
    assert [path.name for path in Path().iterdir()] == ["o.xlsx"]


def test_dates_stay_dates_in_a_new_workbook():
    dates = [datetime(2027, 1, 2), datetime(2027, 1, 2, 3, 4, 5)]
    texts = ["2027-02-30", "1899-01-01", "1/2"]
    workbook = openpyxl.Workbook()
    for row in (
        ["prior", "day", "lot"],
        *([0.5, value, "4521-10-12"] for value in (*dates, *texts)),
    ):
        workbook.active.append(row)
    workbook.save("in.xlsx")
    assert run_cli("batch in.xlsx --lr 3 -o out.xlsx").exit_code == 0
    _, *rows = openpyxl.load_workbook("out.xlsx").active.values
    assert [row[1:3] for row in rows] == [(value, "4521-10-12") for value in (*dates, *texts)]
    pl.DataFrame({"prior": [0.5], "day": [dates[0].date()]}).write_parquet("in.parquet")
    assert run_cli("batch in.parquet --lr 3 -o out.xlsx").exit_code == 0
    assert openpyxl.load_workbook("out.xlsx").active["B2"].value == dates[0]
