"""Format detection, and the dialects, encodings and headers of text files."""

import csv
import io
import zipfile
from fractions import Fraction as F
from unittest import mock

import pytest
from helpers import TABLE_FILE, assert_refused, count_cells, is_close, run_cli, write_file
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescli.tabular import blocks as pipes

CLEAN_CSV = "id,prior,accuracy\na,0.02,0.95\nb,0.15,0.8\n"
CLEAN_POSTERIORS = "19/68\n12/29\n"
CELL_TEXTS = st.text('ab ,;"\n\r', max_size=5)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN_CSV.strip(),
        CLEAN_CSV.replace("\n", "\r\n"),
        CLEAN_CSV.replace("\n", "\r"),
        CLEAN_CSV.replace("\n", "\r\r\n"),
        CLEAN_CSV.replace("\n", "\n\n  \n,,\n"),
        CLEAN_CSV.replace(",", "\t"),
        CLEAN_CSV.replace(",", "|"),
        CLEAN_CSV.replace(",", ", "),
        CLEAN_CSV.replace("\n", ",\n"),
        "\ufeff" + CLEAN_CSV.replace(",", ";").replace(".", ",") + ";;\n",
        'Screening, 2026: "draft\n\nBy ward\n' + CLEAN_CSV,
        "sep=;\n" + CLEAN_CSV.replace(",", ";"),
        CLEAN_CSV.replace("id,prior,accuracy", ' ID ," Base-Rate","ACCU\nRACY"'),
        CLEAN_CSV.replace("a,", '"a\n""b"",\n",'),
        CLEAN_CSV.replace("a,", '5" nail,'),
        CLEAN_CSV.replace("a,", "x^,"),
        CLEAN_CSV.replace("accuracy", "accuracy,"),
        CLEAN_CSV.replace("5\n", "5,\n").replace("8\n", "8,\n"),
        CLEAN_CSV.replace(",", "   "),
        CLEAN_CSV.replace(",", "\t").replace("id\t", ""),
        '"prior" "accuracy"\n"1" 0.02 0.95\n"2" 0.15 0.8\n',
        "Prior probabilities for the ward\n" * 101 + CLEAN_CSV,
        CLEAN_CSV.replace(",", "\t").encode("utf-16"),
        ("\ufeff" + CLEAN_CSV).encode("utf-16-be"),
        "prevalence_pct,Accuracy (per 1000)\n2,950\n15,800\n",
        'PriorPer100k,accuracy\n"2,000",19/20\n15000,4 in 5\n',
        '# ward\n[{"prior": 0.02,\n  "accuracy": 0.95},\n {"prior": 0.15, "accuracy": 0.8}\n]\n',
        '// by ward\n{"prior":0.02,"accuracy":0.95}\n{"prior":0.15,"accuracy":0.8}',
        CLEAN_CSV.replace("0.02", "2 %").replace("0.15", '"15,0%"'),
        '{"prior": 0.02, "accuracy": "95%"}\r\n\n{"accuracy": 8e-1, "prior": 0.15, "x": [1]}',
    ],
)
def test_every_dialect_gives_same_answers(text):
    assert run_cli(f"batch {write_file('x[1].csv', text)} -q --exact").stdout == CLEAN_POSTERIORS
    assert is_close(run_cli("batch -q", stdin=text).stdout.split()[1], F(12, 29), 1e-9)


def test_encodings():
    for encoding in ("utf-16-le", "cp1252"):
        data = CLEAN_CSV.replace("b,", "é,").encode(encoding)
        assert_refused("batch", "--encoding", stdin=data)
        assert "é,0.15" in run_cli(f"batch --encoding {encoding}", stdin=data).stdout
    for encoding in ("idna", "unicode_escape"):
        assert_refused(f"batch --encoding {encoding}", f"not {encoding}", stdin=b"a\n\\x\xe9\n")
    assert_refused("batch --encoding klingon", "klingon", stdin=CLEAN_CSV)


@pytest.mark.parametrize(
    ("text", "fragments"),
    [
        ('Title\n\nid,prior,accuracy\n"a\nb",0.5,0.5\n\nc,0.5,7\n', ["line 7", "accuracy"]),
        ("id,prior,accuracy\na,0.5,0.5\n\n\nc,0.5,7\n", ["line 5", "accuracy"]),
        (CLEAN_CSV + "c,0.5\n", ["line 4", "2 cells"]),
        (CLEAN_CSV + "c,0,5,0.5\n", ["line 4", "4 cells"]),
        (CLEAN_CSV + "c,0.5,0.5,\n", ["line 4", "4 cells"]),
        (CLEAN_CSV + '"c,0.5,0.5\nd,0.5,0.5\n', ["line 4", "never closed"]),
        ('id,prior,accuracy\n"a"b"c",1,1\n', ["line 2", "quote"]),
        ('id,prior,accuracy\n"a",1,1\n"a"b,1,1\n', ["line 3", "quote"]),
        ('id,prior,accuracy\r\n"a",1,1\r\n"a",1\r\n', ["line 3", "2 cells"]),
        ("id,prior,accuracy\na\r,1,1\n", ["line 2", "1 cell"]),
        (CLEAN_CSV + '"c" d,0.5,0.5\n', ["line 4", "quote"]),
        (CLEAN_CSV + '"' + "c,0.5,0.5\n" * 700_000, ["line 4", "4 MB"]),
        ("a" * 7_000_000, ["line 1", "4 MB"]),
        ('{"prior": 1, "accuracy": 1}\n{"prior": 1,\n', ["line 2", "JSON"]),
        ('[\n{"prior": 0.5, "accuracy": 0.9}\n{"prior": 0.5}]', ["item 2"]),
        ('{"prior": 1, "accuracy": 1}\n{"prior": 1, "prior": 0}\n', ["line 2", "each key once"]),
        (b"<stata_dta><header><release>118\xff", ["Stata"]),
        (b"\x72\x02\x01\x00\xff", ["Stata"]),
        ("x\n" * 1001 + CLEAN_CSV, ["1,000 other rows"]),
        (
            "".join(f'{{"prior": 1, "accuracy": 1, "k{index}": 1}}\n' for index in range(9000)),
            ["99% empty"],
        ),
        (b"PK\x03\x04 broken", ["xlsx"]),
        (b"PAR1 broken", ["Parquet"]),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_invalid_file_is_refused_with_line_number(text, fragments):
    assert_refused(f"batch {write_file('a.csv', text)} -o out.csv", "a.csv", *fragments)


@settings(max_examples=30)
@given(
    st.lists(st.tuples(CELL_TEXTS, CELL_TEXTS), min_size=1, max_size=8),
    st.integers(8, 60),
    st.sampled_from(",;"),
)
def test_block_boundaries_preserve_rows(rows, block_bytes, separator):
    text = io.StringIO()
    table = [["a", "prior", "b"], *([first, "0.5", second] for first, second in rows)]
    csv.writer(text, delimiter=separator).writerows(table)
    with mock.patch.object(pipes, "BLOCK_BYTES", block_bytes):
        output = run_cli("batch --lr 3", stdin=text.getvalue()).stdout
        invalid = run_cli("batch --lr 3", stdin=text.getvalue() + f"{separator}x{separator}\r\n")
    assert [row[:3] for row in csv.reader(io.StringIO(output, newline=""))] == table
    assert f"line {len(text.getvalue().splitlines()) + 1}," in invalid.stderr


def test_no_header():
    line = "batch --no-header --column prior=2 --lr 3"
    assert run_cli(line, stdin="a;0,5\nb;0,25\n").stdout == 'a,"0,5",0.75\nb,"0,25",0.5\n'
    assert run_cli(f"{line} -q", stdin="7  0.5\n8 0.25\n").stdout == "0.75\n0.5\n"
    assert_refused("table --truth 1 --test 0", "--no-header", stdin="1,0\n1,1\n0,0\n")
    assert_refused("batch --lr 3", "--no-header", stdin="a,0.5\nb,0.25\n")
    assert_refused("batch --lr 3 --prior 0.5", "--no-header", stdin="a,7\nb,8\n")


def test_header_is_found_when_all_inputs_are_flags():
    text = "Ward list\nid,ward\n1,east\n"
    assert (
        run_cli("batch --prior 50% --lr 3", stdin=text).stdout == "id,ward,posterior\n1,east,0.75\n"
    )
    assert_refused(
        "batch --prior 50% --accuracy 75%", "PCR", stdin="id,PCR\na,negative\nb,positive\n"
    )


def test_extra_cell_in_every_row_is_not_a_row_name():
    assert_refused("batch --lr 3", "line 2", stdin="id,prior\n1,0,5\n2,0,25\n")


def test_backslash_escaped_quote_is_diagnosed():
    assert_refused("batch --lr 3", "line 2", "backslash", stdin='prior,note\n0.1,"5\\" nail"\n')


@pytest.mark.parametrize(
    "text", ["d t\n3 1 1\n7 1 0\n9 0 0\n", "d;t\n1,00;1,00\n1,00;,00\n,00;,00\n"]
)
def test_r_row_names_and_spss_decimals(text):
    write_file("f", text)
    assert count_cells(TABLE_FILE) == [1, 0, 1, 1]


def test_zip_archive_is_diagnosed():
    with zipfile.ZipFile("f", "w") as archive:
        archive.writestr("a.csv", "d,t\n1,1\n")
    assert_refused(TABLE_FILE, "zip archive")
