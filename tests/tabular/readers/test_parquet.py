import json
from datetime import time

import polars as pl
from helpers import run_cli, write_file

from bayescli.tabular.readers.dataframe import read_frame


def test_typed_input_keeps_json_types_and_escapes_csv_formulas():
    rows = [{"=name": "=1+1", "n": -7, "list": [1, 2], "prior": 0.5, "result": "+"}]
    pl.DataFrame(rows).write_parquet("a.parquet")
    write_file("a.jsonl", json.dumps(rows[0]))
    for name in ("a.parquet", "a.jsonl"):
        line = f"batch {name} --accuracy 0.75"
        assert json.loads(run_cli(f"{line} --json").stdout) == rows[0] | {"posterior": 0.75}
        assert (
            run_cli(line).stdout
            == "'=name,n,list,prior,result,posterior\n'=1+1,-7,\"[1, 2]\",0.5,+,0.75\n"
        )


def test_unusual_column_types():
    columns = {
        "seen": pl.Series([0]).cast(pl.Datetime("us", "Asia/Kolkata")),
        "bytes": [[b"\xff"]],
        "far": pl.Series([2**31 - 1], dtype=pl.Int32).cast(pl.Date),
    }
    pl.DataFrame({"prior": [0.5], **columns}).write_parquet("a.parquet")
    assert run_cli("batch a.parquet --lr 3").stdout.endswith(",0.75\n")
    assert json.loads(run_cli("batch a.parquet --lr 3 --json").stdout)["posterior"] == 0.75


def test_parquet_keeps_fractions_of_a_second_and_infinities():
    frame = pl.DataFrame({"at": [time(1, 2, 3, 456789)] * 2, "x": [-float("inf"), float("nan")]})
    frame.write_parquet("a.parquet")
    assert "01:02:03.456789,-inf" in run_cli("batch a.parquet --prior 0.5 --lr 3").stdout
    lines = run_cli("batch a.parquet --prior 0.5 --lr 3 --json").stdout.splitlines()
    assert [json.loads(line)["x"] for line in lines] == ["-inf", None]


def test_long_categorical_text_is_read_in_small_blocks():

    notes = pl.Series("note", ["x" * 30_000], pl.Categorical).new_from_index(0, 1000)
    heights = [rows.cells.height for rows in read_frame(notes.to_frame(), "f").blocks]
    assert sum(heights) == 1000
    assert max(heights) < 300
