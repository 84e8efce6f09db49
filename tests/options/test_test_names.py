"""A test name that contains a result or a rate is refused."""

import pytest
from helpers import assert_refused, run_cli


@pytest.mark.parametrize(
    "name",
    [
        *("PCR-", "PCR (-)", "PCR –", "PCR: no", "no match", "PCR non reactive", "7 of 10"),
        *("PCR 99% 1%", "PCR 0.9 0.1", "PCR (LR 10)", "PCR log10 lr=3", "x type I error rate=5%"),
    ],
)
def test_name_containing_result_or_rate_is_refused(name):
    assert_refused(["2%", "95%", "5%", "--then", f"test={name}"], "ambiguous")


@pytest.mark.parametrize("name", ["test no. 2", "CA-125", "COVID-19 PCR v2.1", '"PCR 99%"'])
def test_ordinary_name_is_accepted(name):
    assert run_cli(["50%", "75%", "25%", "--then", f"test={name}", "-q"]).stdout == "0.9\n"


@pytest.mark.parametrize(
    "name",
    [
        *("HIV-negative", "PCR-negative result", "negative PCR", "HIV-negative on ELISA"),
        *("PCR-negative swab", "tested-negative twice", "PCR-neg swab"),
        *("seronegative", "PCR_neg", "HIV- on ELISA", "PCR−ve swab"),
    ],
)
def test_name_with_negative_result_needs_an_explicit_result(name):
    line = ["2%", "95%", "5%", "--test", name, "-q", "--exact"]
    assert_refused(line, "seems to give its result", "--positive or --negative")
    assert run_cli([*line, "--positive"]).stdout == "19/68\n"
    assert run_cli([*line, "--negative"]).stdout == "1/932\n"
