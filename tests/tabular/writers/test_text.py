"""`batch -o` to delimited text and JSON."""

import json
from fractions import Fraction as F
from pathlib import Path
from unittest import mock

import pytest
from helpers import (
    FALSE_ALARM,
    HIT_RATE,
    PRIOR,
    RATE_FLAGS,
    assert_matches,
    assert_refused,
    compute_posterior,
    run_cli,
    write_file,
)

from bayescli.tabular import blocks as pipes

ID_PRIOR_CSV = "id,prior\n007,0.5\n"


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("o.csv", "", "id,prior,posterior\n007,0.5,0.75\n"),
        ("o.TSV", "", "id\tprior\tposterior\n007\t0.5\t0.75\n"),
        ("o.jsonl", "", '{"id":"007","prior":"0.5","posterior":0.75}\n'),
        ("o.new", "--json", '{"id":"007","prior":"0.5","posterior":0.75}\n'),
        ("o.txt", "-q", "0.75\n"),
    ],
)
def test_extension_selects_format(name, options, expected):
    assert run_cli(f"batch --lr 3 -o {name} {options}", stdin=ID_PRIOR_CSV).exit_code == 0
    assert Path(name).read_text() == expected


@pytest.mark.parametrize(
    "options",
    ["-o o.csv --json", "-o o.xlsx -q", "-o o.jsonl --format csv", "-o o.pq", "-o no/o.csv"],
)
def test_unusable_output_path_is_refused(options):
    assert_refused(f"batch --lr 3 {options}", options.split()[1], stdin=ID_PRIOR_CSV)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "a.tsv",
            "Ward 4\t\nid\tprior\n1\t0.5\n",
            "Ward 4\t\nid\tprior\tposterior\n1\t0.5\t0.75\n",
        ),
        ("a.tsv", 'id\tprior\n5" nail\t0.5\n', 'id\tprior\tposterior\n5" nail\t0.5\t0.75\n'),
        ("a.txt", 'id|prior\n"a|b"|0.5\n', 'id|prior|posterior\n"a|b"|0.5|0.75\n'),
        (
            "a.csv",
            "\ufeffsep=;\r\nid;prior\r\né;0,5\r\n",
            "\ufeffsep=;\r\nid;prior;posterior\r\né;0,5;0,75\r\n",
        ),
        ("a.csv", '{"prior": 0.50, "x": [1]}\n', '{"prior": 0.50, "x": [1],"posterior":0.75}\n'),
    ],
)
def test_in_place_output_only_adds_a_column(name, before, after):
    assert run_cli(f"batch {write_file(name, before)} --lr 3 -o {name}").exit_code == 0
    assert Path(name).read_bytes() == after.encode()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_input_keeps_its_encoding(encoding):
    write_file("a.csv", "Zoë\nid,prior\né,0.5\n".encode(encoding))
    assert run_cli(f"batch a.csv --lr 3 --encoding {encoding} -o a.csv").exit_code == 0
    assert Path("a.csv").read_text(encoding) == "Zoë\nid,prior,posterior\né,0.5,0.75\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_input_keeps_its_byte_order_mark(encoding):
    write_file("a.csv", "\ufeffprior,id\n0.5,é\n".encode(encoding))
    expected = "prior,id,posterior\n0.5,é,0.75\n"
    assert run_cli("batch a.csv --lr 3").stdout == expected
    assert run_cli("batch a.csv --lr 3 -o a.csv").exit_code == 0
    assert Path("a.csv").read_bytes() == f"\ufeff{expected}".encode(encoding)


def test_json_output_is_valid():
    row = '{"prior": 0.5, "x": NaN, "y": [Infinity], "NaN": "a \\" NaN"}\n'
    expected = {"prior": 0.5, "x": None, "y": ["inf"], "NaN": 'a " NaN', "posterior": 0.75}
    assert run_cli("batch --lr 3 --json", stdin=row).json == expected
    for rows, count in ((row * 50, 50), ("prior\n", 0)):
        with mock.patch.object(pipes, "BLOCK_BYTES", 1000):
            assert run_cli("batch --lr 3 -o a.json", stdin=rows).exit_code == 0
        assert json.loads(Path("a.json").read_text()) == [expected] * count


def test_json_array_is_replaced_by_an_array():
    assert (
        run_cli(
            ["batch", write_file("a.json", '[{"prior": 0.5}]'), "--lr", "3", "-o", "a.json"]
        ).exit_code
        == 0
    )
    assert json.loads(Path("a.json").read_text()) == [{"prior": 0.5, "posterior": 0.75}]


def test_file_that_is_replaced_keeps_its_decimal_comma():
    write_file("a.csv", "id;prior\na;0,03\n")
    assert run_cli(f"batch a.csv {RATE_FLAGS} -o a.csv").exit_code == 0
    cell = Path("a.csv").read_text("utf-8").split(";")[-1].strip()
    assert cell.startswith("0,")
    assert_matches(F(cell.replace(",", ".")), compute_posterior(PRIOR, HIT_RATE, FALSE_ALARM), 1e-9)
