"""Frequencies and decimal separators in cells."""

from fractions import Fraction as F
from unittest import mock

from helpers import assert_refused, is_close, run_cli
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescli.tabular import blocks as pipes


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(3, 10**7)), min_size=1, max_size=5), st.data()
)
def test_column_of_frequencies(frequencies, data):
    forms = st.sampled_from(["{} in {}", '"{} in {:,}"', "{}/{}", "{} of {}"])
    cells = [data.draw(forms).format(*frequency) for frequency in frequencies]
    result = run_cli(
        "batch --lr 1 -q", stdin="prior,id\n" + "".join(f"{cell},1\n" for cell in cells)
    )
    if any(cell.startswith("0 of") or cell == "3 of 3" for cell in cells):
        assert "would make the answer certain" in result.stderr
    elif {"2/98", "3/97"}.isdisjoint(cells):
        for actual, frequency in zip(result.stdout.split(), frequencies, strict=True):
            assert is_close(actual, F(*frequency), 1e-9)


def test_decimal_comma_is_consistent_across_blocks():
    with mock.patch.object(pipes, "BLOCK_BYTES", 16):
        result = run_cli(
            "batch --prior 0.5", stdin='id,lr\n1,"1,500"\n' + "2,3\n" * 9 + '3,"2,5"\n'
        )
    assert result.exit_code == 2
    assert "line 12" in result.stderr


def test_dot_among_whole_numbers_is_ambiguous():
    line, rows = "roc --truth sick --score score --json", "sick;score\n1;1.500\n0;800\n1;990\n"
    assert_refused(line, "1.500", "--decimal-comma", stdin=rows)
    assert run_cli(f"{line} --decimal-comma", stdin=rows).json["auc"]["value"] == 1
    assert is_close(run_cli(line, stdin=rows + "1;0.25\n").json["auc"]["value"], F(1, 3))
