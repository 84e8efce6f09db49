"""`--format tsv` and `--digits` in every command."""

import csv
import io
from fractions import Fraction as F

import pytest
from helpers import run_cli

ROWS = "sick,level,arm,site\n" + "".join(
    f"{int(row % 3 == 0)},{row % 7},{'AB'[row % 2]},{'xy'[row % 4 // 2]}\n" for row in range(28)
)
COMMAND_LINES = [
    ("2% 95% 5%", ""),
    ("2% 60% 45% --repeat 3", ""),
    ("2% 95% 5% --follow", "+\n-\n"),
    ("sweep prior=1%,2% --accuracy 95%", ""),
    ("solve false-alarm --prior 7% --sens 90% --posterior 90%", ""),
    ("compare --names 'a \"b\",c' --likelihoods 1/6,1/7 --priors 0.1,0.9", ""),
    ("ask 'P(a|b)' 'P(a and b)=0.1' 'P(b)=0.7'", ""),
    ("rate '2 of 10'", ""),
    ("table --tp 1 --fp 2 --fn 3 --tn 4", ""),
    ("roc --truth sick --score level", ROWS),
    ("adjust --treatment arm --by site --outcome sick", ROWS),
    ("batch --lr 3", 'id,prior\n"a,\tb",2%\nc,0.1\n'),
    ("scenario dui", ""),
]


def read_rows(line, stdin, delimiter):
    result = run_cli(line, stdin)
    assert result.exit_code == 0, result.stderr
    return list(csv.reader(io.StringIO(result.stdout), delimiter=delimiter))


@pytest.mark.parametrize(("line", "stdin"), COMMAND_LINES)
@pytest.mark.parametrize("digits", ["", "--digits 2"])
def test_tsv_has_the_cells_of_csv(line, stdin, digits):
    expected = read_rows(f"{line} --format csv {digits}", stdin, ",")
    assert read_rows(f"{line} --format tsv {digits}", stdin, "\t") == expected
    assert len(expected[0]) > 1


@pytest.mark.parametrize(("line", "stdin"), COMMAND_LINES)
@pytest.mark.parametrize("output_format", ["-q", "--format tsv"])
def test_digits_round_every_command(line, stdin, output_format):
    full, rounded = (
        run_cli(f"{line} {output_format} {digits}", stdin) for digits in ("", "--digits 2")
    )
    assert rounded.stderr == full.stderr
    for unrounded, actual in zip(full.stdout.split(), rounded.stdout.split(), strict=True):
        if unrounded.startswith("0.") and F(unrounded) < 0.5:
            assert float(actual) == pytest.approx(float(unrounded), rel=0.05)
            assert len(actual.lstrip("0.")) <= 2


@pytest.mark.parametrize(
    ("line", "stdin"),
    [("{} --lr 1", ""), ("{} --accuracy 50% --follow", "+\n"), ("batch --lr 1", "prior\n{}\n")],
)
@pytest.mark.parametrize(("prior", "expected"), [("0.2794", "0.28"), ("0.9999876", "0.999988")])
def test_digits_never_round_to_one(line, stdin, prior, expected):
    actual = run_cli(f"{line.format(prior)} -q --digits 2", stdin.format(prior))
    assert (actual.stdout, actual.stderr) == (f"{expected}\n", "")
