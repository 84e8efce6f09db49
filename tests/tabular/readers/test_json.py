import csv
import io
import json
from unittest import mock

import pandas as pd
import pytest
from helpers import assert_refused, run_cli
from hypothesis import given
from hypothesis import strategies as st

from bayescli.tabular import blocks as pipes

JSON_VALUES = st.one_of(
    st.sampled_from(["1.10", "-0", "1e-400", "0.30000000000000000001", "true", "null", "NaN"]),
    st.builds(json.dumps, st.text('a", :\\{}é\n😀', max_size=5), ensure_ascii=st.booleans()),
)


def test_late_key_is_refused_only_if_it_would_be_lost():
    def get_exit_code(key, options):
        text = '{"prior": 0.5}\n' * 3 + f'{{"prior": 0.5, "{key}": "-"}}\n'
        with mock.patch.object(pipes, "BLOCK_BYTES", 16):
            return run_cli(f"batch --accuracy 0.9 {options}", stdin=text).exit_code

    assert [
        get_exit_code("note", "--json"),
        get_exit_code("note", ""),
        get_exit_code("result", "--json"),
    ] == [0, 2, 2]


@given(
    st.lists(st.tuples(JSON_VALUES, JSON_VALUES), min_size=1, max_size=6),
    st.sampled_from(["", " "]),
)
def test_json_lines_keep_their_digits_and_their_text(rows, space):
    lines = [f'{{"a":{space}{a},{space}"prior":{space}0.5,{space}"b":{space}{b}}}' for a, b in rows]
    output = run_cli("batch --lr 3", stdin="\n".join(lines)).stdout
    expected = [
        [
            json.loads(cell) if cell[0] == '"' else cell.replace("null", "")
            for cell in (a, "0.5", b, "0.75")
        ]
        for a, b in rows
    ]
    assert list(csv.reader(io.StringIO(output, newline="")))[1:] == expected


def test_wide_json_lines_of_booleans():
    row = json.dumps({"prior": 0.5, "list": [1.5]} | {f"k{index}": True for index in range(5000)})
    assert run_cli("batch --lr 3", stdin=f"{row}\n" * 5).stdout.count("true") == 25_000


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
def test_table_in_one_object_is_diagnosed(orient):

    saved = pd.DataFrame({"prior": [0.1, 0.2]}).to_json(orient=orient)
    assert_refused("batch --prior 5% --lr 3", "one JSON object", 'orient="records"', stdin=saved)


def test_row_with_only_nested_values():
    assert run_cli("batch --prior 50% --lr 3 -q", '[{"patient": {"id": 1}}]').stdout == "0.75\n"
