"""The chi-square test and Fisher's exact test."""

import math
from decimal import Decimal
from fractions import Fraction as F
from itertools import product

import pytest
from helpers import assert_matches, is_close
from scipy import special, stats

import bayescli


def test_small_tables_get_fishers_p_value():
    for tp, fp, fn, tn in product((0, 1, 4), (0, 3, 90), (1, 4), (2, 20, 5000)):
        actual = bayescli.table(tp=tp, fp=fp, fn=fn, tn=tn).independence
        if actual.method:
            assert (actual.method == "Fisher's exact") == (actual.smallest_expected < 5)
        if actual.method == "Fisher's exact":
            assert is_close(actual.p_value, stats.fisher_exact([[tp, fp], [fn, tn]]).pvalue, 1e-9)


def test_fishers_p_value_in_a_huge_table():
    actual = bayescli.table(tp=2000, fp=0, fn=0, tn=10**15).independence.p_value
    assert is_close(actual, F(1, math.comb(10**15 + 2000, 2000)), F(1, 10**11))


@pytest.mark.parametrize("size", [340, 349, 351, 400, 5000])
def test_p_value_below_float_range(size):
    result = bayescli.run("table", tp=2 * size, fp=0, fn=0, tn=2 * size)["independence"]
    assert result["chi_square"] == 4 * size
    scaled = result["p_value"] * Decimal(2 * size).exp()
    assert_matches(scaled, special.erfcx(math.sqrt(2 * size)), 1e-11)
