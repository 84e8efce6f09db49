"""Width, encoding, escaping and rounding in each output format."""

import csv
import io
import re

import pytest
from helpers import run_cli
from markdown_it import MarkdownIt

NUMBER_PATTERN = re.compile(r"[0-9][0-9.,]*(?:[-/e+:][-+]?[0-9][0-9.,]*)*%?")
LABELS = ["[/x] 1:100:1", "[bold]a", "a|b", "<b>&amp;</b>", "*a* _b_ `c`", "{0} {}", "1. a", "病気"]


@pytest.mark.parametrize("columns", [1, 12, 25, 40, 80, 120])
@pytest.mark.parametrize("options", ["", "--exact", "--digits 12"])
def test_width_never_changes_a_number(columns, options):
    line = f"1% 99% 1% --repeat 12 --then 'test=second lr=2' {options}"
    narrow, wide = (run_cli(line, columns=width).stdout for width in (columns, 400))
    # The columns that a narrow terminal may drop lie between a row's label and its posterior.
    kept = re.sub(r"(?m)^( *[0-9]+   ).*   ", r"\1 ", wide)
    required, actual, allowed = (set(NUMBER_PATTERN.findall(text)) for text in (kept, narrow, wide))
    assert required <= actual <= allowed


@pytest.mark.parametrize("columns", [40, 60, 80])
def test_output_keeps_within_the_width(columns):
    output = run_cli(
        ["scenario", "carbon-monoxide", "--test", "a long name " * 9], columns=columns
    ).stdout
    assert max(map(len, output.splitlines())) <= columns


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_narrow_encodings(encoding):
    output = run_cli("2% 95% 5% --repeat 30 --hypothesis 病気", encoding=encoding).stdout
    assert "Prior odds 1:49 x likelihood" in output
    assert "\\u75c5" in output


@pytest.mark.parametrize("label", LABELS)
def test_labels_are_not_interpreted_as_markup(label):
    line = ["2%", "95%", "5%", "--hypothesis", label]
    assert f"P({label} | positive)" in run_cli(line).stdout
    assert run_cli([*line, "--json"]).json["breakdown"][0]["hypothesis"] == label
    tokens = MarkdownIt().enable("table").parse(run_cli([*line, "--format", "markdown"]).stdout)
    inline = [token.children for token in tokens if token.type == "inline"]
    assert [label] in [[child.content for child in children] for children in inline]
    assert not {"html_inline", "code_inline", "em_open"} & {
        child.type for children in inline for child in children
    }


@pytest.mark.parametrize("output_format", ["table", "csv", "markdown", "json"])
def test_control_characters_are_escaped(output_format):
    label = "a\x1b[2J\x07\x9b\u202e\udcffb\r\nc"
    output = run_cli(["2%", "95%", "5%", "--hypothesis", label, "--format", output_format]).stdout
    assert output
    assert not re.search("[\x1b\x07\x9b\u202e\r]", output)


def test_whitespace_in_label_is_collapsed():
    assert (
        "P(a b | positive)"
        in run_cli(["2%", "95%", "5%", "--hypothesis", f"a{' ' * 10**5}b"]).stdout
    )


def test_control_characters_are_escaped_in_errors():
    assert "\\x1b" in run_cli(["2%", "\x1b[2J", "5%"]).stderr


@pytest.mark.parametrize("label", ["=1+1", "+cmd()", "-2+3", "@SUM(A1)"])
def test_csv_escapes_formulas(label):
    output = run_cli(["2%", "95%", "5%", f"--hypothesis={label}", "--format", "csv"]).stdout
    assert list(csv.reader(io.StringIO(output)))[1][0] == f"'{label}"


def test_csv_is_unrounded():
    assert run_cli("2% 95% 5% --format csv").stdout.splitlines()[:2] == [
        "hypothesis,prior,likelihood,joint,posterior",
        "condition,0.02,0.95,0.019,0.27941176470588235",
    ]


def test_exact_in_every_format():
    for output_format in ("table", "value", "json", "csv", "markdown"):
        assert "19/68" in run_cli(f"2% 95% 5% --exact --format {output_format}").stdout


def test_digits_round_reports_and_values_but_not_json():
    assert "27.9412%" in run_cli("2% 95% 5% --digits 6").stdout
    assert run_cli("2% 95% 5% --digits 2 -q").stdout == "0.28\n"
    result = run_cli("2% 95% 5% --digits 2 --json")
    assert '"posterior": 0.27941176470588235' in result.stdout
    assert "--digits" in result.stderr


@pytest.mark.parametrize("columns", range(60, 110, 3))
def test_no_line_breaks_inside_a_frequency(columns):
    output = run_cli("1/3000 --lr 1.5 --plain-language --hypothesis cancer", columns=columns).stdout
    assert "about 1 in 2,000" in output
