"""`batch -o` loses no data when it replaces a file, fails or is interrupted."""

import os
import signal
import time
from pathlib import Path
from unittest import mock

import openpyxl
import polars as pl
import pytest
from helpers import (
    BATCH_HEADER,
    VALID_ROW,
    assert_refused,
    run_cli,
    run_shell,
    start_process,
    write_file,
)

ID_PRIOR_CSV = "id,prior\n007,0.5\n"
PRIOR_CSV = "prior\n0.5\n"


def write_prior_workbook(name):
    workbook = openpyxl.Workbook()
    workbook.active.append(["prior"])
    workbook.active.append([0.5])
    workbook.save(name)
    return Path(name).read_bytes()


@pytest.mark.parametrize(
    "line",
    [
        "bayescli batch a.csv -q -o a.csv",
        "bayescli batch a.csv --json -o link",
        "bayescli batch -q -o a.csv < a.csv",
        "cat a.csv | bayescli batch -q -o a.csv",
        "bayescli batch a.csv --keep-going -o a.csv",
        "bayescli batch a.csv >> a.csv",
        "head -1 a.csv | bayescli batch -o a.csv",
    ],
)
def test_input_is_not_replaced_by_lossy_output(line):
    text = BATCH_HEADER + VALID_ROW + "0.02,0.95,0.05,a note\n" * ("--keep-going" in line)
    Path("link").symlink_to(write_file("a.csv", text))
    result = run_shell(line)
    assert (result.exit_code, Path("a.csv").read_text()) == (2, text)
    assert "input" in result.stderr or "line 3" in result.stderr


@pytest.mark.parametrize("name", ["w.xlsx", "w.xlsm", "w.csv", "w"])
def test_workbook_is_never_replaced_by_its_own_rows_or_by_text(name):
    content = write_prior_workbook("book.xlsx")
    Path("link.csv").symlink_to(write_file(name, content))
    for target in (name, "link.csv"):
        assert_refused(f"batch {name} --lr 3 -o {target}", "never replaces a workbook")
    assert_refused("batch --lr 3 -o link.csv", "holds a workbook", stdin=ID_PRIOR_CSV)
    assert Path(name).read_bytes() == content


def test_scenario_overwrite_and_unencodable_heading_are_refused():
    assert_refused(
        f"batch --scenario {write_file('s.txt', 'lr = 3')} -o s.txt", "scenario", stdin=ID_PRIOR_CSV
    )
    assert_refused(
        f"batch {write_file('a.csv', ID_PRIOR_CSV)} --lr 3 --as Δ --encoding cp1252 -o a.csv", "Δ"
    )


def test_parquet_is_not_replaced_under_any_name():
    pl.DataFrame({"prior": [0.5]}).write_parquet("a.data")
    assert_refused("batch a.data --lr 3 -o a.data", "Parquet")
    assert_refused("batch --lr 3 -o a.data", "Parquet", stdin=ID_PRIOR_CSV)
    assert pl.read_parquet("a.data").rows() == [(0.5,)]


@pytest.mark.parametrize("redirection", ["/dev/stdout >> log", "/dev/fd/3 3>> log", "link >> log"])
def test_redirected_descriptor_is_appended_to(redirection):
    Path("link").symlink_to("/dev/stdout")
    write_file("log", "earlier\n")
    assert (
        run_shell(
            f"bayescli batch {write_file('a.csv', ID_PRIOR_CSV)} --lr 3 -q -o {redirection}"
        ).exit_code
        == 0
    )
    assert Path("log").read_text() == "earlier\n0.75\n"


def test_sighup_leaves_no_partial_workbook(monkeypatch):
    Path("temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("temporary").resolve()))
    with start_process("batch -o o.xlsx") as process:
        process.stdin.write(BATCH_HEADER + VALID_ROW * 5000)
        deadline = time.monotonic() + 30
        while not any(path.stat().st_size for path in Path("temporary").glob("openpyxl.*")):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        process.send_signal(signal.SIGHUP)
        assert process.wait(timeout=30) == -signal.SIGHUP
    assert list(Path().rglob("*")) == [Path("temporary")]


def test_output_may_be_the_input_and_survives_an_error():
    Path(write_file("a.csv", BATCH_HEADER + VALID_ROW)).chmod(0o640)
    assert run_cli("batch a.csv -o a.csv").exit_code == 0
    written = Path("a.csv").read_text()
    assert written.startswith("prior,hit_rate,false_alarm,posterior\n0.02,0.95,0.05,0.279")
    assert Path("a.csv").stat().st_mode & 0o777 == 0o640
    assert_refused(
        "batch -o a.csv", "line 300002", stdin=BATCH_HEADER + VALID_ROW * 300_000 + "x,1,1\n"
    )
    assert Path("a.csv").read_text() == written
    assert [path.name for path in Path().iterdir()] == ["a.csv"]


def test_output_survives_a_full_disk():
    write_file("a.csv", BATCH_HEADER + VALID_ROW * 50_000)
    result = run_shell(f"ulimit -f 100; bayescli batch a.csv -o {write_file('old.csv', 'old')}")
    assert (result.exit_code, Path("old.csv").read_text()) == (2, "old")
    assert "Error: " in result.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "old.csv"]


@pytest.mark.parametrize(
    "signal_number", [signal.SIGHUP, signal.SIGTERM, signal.SIGINT, signal.SIGKILL]
)
def test_output_survives_a_signal(signal_number):
    with start_process(f"batch -o {write_file('old.csv', 'old')}") as process:
        process.stdin.write(BATCH_HEADER + VALID_ROW)
        deadline = time.monotonic() + 30
        while not any(path.stat().st_size for path in Path().glob(".*.tmp")):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        process.send_signal(signal_number)
        assert (process.wait(timeout=30), process.stderr.read().count("\n")) == (
            -signal_number,
            1,
        )  # stderr has only the note about assumed results
    assert Path("old.csv").read_text() == "old"
    assert len(list(Path().iterdir())) == 1 + (signal_number == signal.SIGKILL)


def test_rows_that_are_appended_during_the_run_are_kept():
    def append_row(_):
        with Path("a.csv").open("a") as file:
            file.write("0.25\n")

    with mock.patch("os.fsync", append_row):
        assert_refused(f"batch {write_file('a.csv', PRIOR_CSV)} --lr 3 -o a.csv", "another process")
    assert Path("a.csv").read_text() == PRIOR_CSV + "0.25\n"
    assert [path.name for path in Path().iterdir()] == ["a.csv"]


def test_input_that_is_open_for_appending_is_not_replaced():
    with Path(write_file("a.csv", PRIOR_CSV)).open("a"):
        assert_refused("batch a.csv --lr 3 -o a.csv", "another process")
    assert run_cli("batch a.csv --lr 3 -o a.csv").exit_code == 0


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="chown needs root")
def test_replaced_file_keeps_its_owner_and_group():
    os.chown(write_file("a.csv", PRIOR_CSV), 1234, 5678)
    assert run_cli("batch a.csv --lr 3 -o a.csv").exit_code == 0
    assert Path("a.csv").stat()[4:6] == (1234, 5678)


def test_symlink_loop_is_not_replaced():
    Path("loop.csv").symlink_to("loop.csv")
    assert_refused("batch --lr 3 -o loop.csv", "cannot be written", stdin=PRIOR_CSV)
    assert Path("loop.csv").is_symlink()
