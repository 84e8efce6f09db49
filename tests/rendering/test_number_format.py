import re
from fractions import Fraction as F

import pytest
from helpers import is_close, run_cli
from hypothesis import given
from hypothesis import strategies as st

from bayescli import number_format as notation
from bayescli.core.probability import Probability
from bayescli.parsing.numbers import parse_probability


@given(st.integers(1, 10**20), st.integers(21, 5000), st.booleans())
def test_formatted_probability_round_trips(digits, decimal_places, near_one):
    small = Probability(F(digits, 10**decimal_places))
    probability = small.negation if near_one else small
    texts = [(notation.format_probability(probability), F(1, 10**16))]
    percent = notation.format_percent(probability, 3)
    if near_one and small.value < F(1, 10**9):  # a report shows no long run of nines
        assert re.fullmatch(r">?99\.9{7,10}[0-9]?%", percent)
    else:
        texts.append((percent, F(1, 199)))
    for text, tolerance in texts:
        parsed = parse_probability(text)
        assert is_close(parsed.value, probability.value, tolerance)
        assert is_close(parsed.complement, probability.complement, tolerance)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (F(19, 68), "27.9%"),
        (F(9989001, 9990400), "99.986%"),
        (F(1, 932), "0.107%"),
        (F(1, 10**22), "1e-22"),
        (1 - F(1, 10**22), ">99.9999999999%"),
        (F(11, 16), "68.8%"),
        (F(5, 16), "31.3%"),
        (F(0), "0%"),
        (F(1), "100%"),
        (F(1, 2), "50%"),
    ],
)
def test_percentages(value, text):
    assert notation.format_percent(Probability(value), 3) == text


def test_ratio_keeps_integer_part_and_distance_from_one():
    assert notation.format_quantity(F(1024), 3) == "1,024"
    assert notation.format_quantity(F(500, 499), 3) == "1.002"


def test_column_uses_one_notation_for_small_probabilities():
    output = run_cli("sweep prior=5e-10,1e-9,1e-5,0.1 --lr 1").text
    assert "1e-9 1e-9" in output
    assert "0.0000001%" not in output
