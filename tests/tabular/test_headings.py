"""Names and units in column headings."""

from fractions import Fraction as F

import pytest
from helpers import BATCH_FILE, assert_refused, compute_posterior, is_close, run_cli, write_file

from bayescli.tabular.columns import normalize_heading, parse_heading_unit


@pytest.mark.parametrize(
    ("heading", "unit"),
    [
        *(
            (text, F(1, 100))
            for text in ("Prior (%)", "% prior", "prior_pct", "PriorPercent", "prior, in %")
        ),
        *(
            (text, F(1, 1000))
            for text in ("prior ‰", "Prior (per 1,000)", "prior_per1000", "prior/1000")
        ),
        *(
            (text, F(1, 10**5))
            for text in ("prior per 100k", "prior [per 100 000]", "prior per 10^5")
        ),
        ("prior per million", F(1, 10**6)),
    ],
)
def test_heading_is_split_into_name_and_unit(heading, unit):
    assert (normalize_heading(heading), parse_heading_unit(heading)) == ("prior", unit)


@pytest.mark.parametrize(
    "heading", ["percentile", "sens (95% CI)", "dose per day", "period 10", "mg/100ml"]
)
def test_heading_with_no_unit(heading):
    assert parse_heading_unit(heading) is None


def test_odds_heading_requires_colon_notation():
    assert_refused("batch --prior 1% --lr 3", "odds", stdin="id,prior odds\na,0.25\n")
    assert run_cli("batch --lr 3 -q", stdin="id,Prior (odds)\na,1:3\n").stdout == "0.5\n"


def test_duplicate_heading_is_accepted_if_cells_agree():
    rows = "sick,grade,grade\n1,8,8.0\n1,4,4\n0,5,5\n0,2,2\n"
    line = "roc --truth sick --score grade --json"
    assert run_cli(line, stdin=rows).json["auc"]["value"] == F(3, 4)
    assert_refused(line, "line 6", "two columns", stdin=rows + "0,1,3\n")
    assert run_cli("batch --lr 3 -q", stdin="prior,Prior\n0.5,0.5\n").stdout == "0.75\n"


@pytest.mark.parametrize(
    ("heading", "denominator"),
    [
        ("Prevalence..per.1000.", 1000),
        ("prevalence.per.100.000", 10**5),
        ("prevalence per 1'000", 1000),
        ("prevalence per 1,00,000", 10**5),
        ("prevalence per 10⁵", 10**5),
        ("prevalence (ppm)", 10**6),
        ("prevalence_perc", 100),
    ],
)
def test_units_in_headings(heading, denominator):
    write_file("f", f'id,"{heading}"\na,0.5\n')
    expected = compute_posterior(F(1, 2 * denominator), F(9, 10), F(1, 10))
    assert is_close(run_cli(BATCH_FILE).value, expected, F(1, 10**9))
