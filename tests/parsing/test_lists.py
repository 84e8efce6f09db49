"""Lists of numbers, in which a comma may also be a decimal or thousands separator."""

import pytest
from helpers import assert_refused, find_interpretations, run_cli

from bayescli import BayesError
from bayescli.parsing.numbers import parse_number, parse_range, split_numbers


@pytest.mark.parametrize("text", ["0.1,0.5,1%", "0.5; 2 per 1000", "1,2,5 million", "0.1,0.5‰"])
def test_unit_on_last_item_only_is_refused(text):
    with pytest.raises(BayesError, match="last unit"):
        split_numbers(text)
    with pytest.raises(BayesError, match="last unit"):
        parse_range("..".join(text.replace(";", ",").split(",")[-2:]), parse_number)


def test_list_separators():
    assert split_numbers("100,200") == ["100", "200"]
    assert split_numbers("1,000; 500") == ["1,000", "500"]
    with pytest.raises(BayesError, match="semicolons"):
        split_numbers("1,000,500")
    for text in ("500, 1,500, 2,500", "0,5%, 1%"):
        with pytest.raises(BayesError, match="semicolons"):
            split_numbers(text)
    assert split_numbers("1,1 in a million") == ["1", "1 in a million"]
    with pytest.raises(BayesError, match="/1000,1/1000"):
        split_numbers("0.1,1/1000", is_series=True)


@pytest.mark.parametrize(
    ("values", "counts"), [("prior=0,1%,0,5%", [2, 4]), ("lr=0,5,1,5", [2, 4])]
)
def test_list_that_may_hold_decimal_commas_is_refused(values, counts):
    key = values.partition("=")[0]
    others = ["--accuracy", "95%"] if key == "prior" else ["--prior", "1%"]
    interpretations = find_interpretations(run_cli(["sweep", values, *others]).stderr)
    assert [
        len(run_cli(["sweep", f"{key}={interpretation}", *others, "-q"]).stdout.split())
        for interpretation in interpretations
    ] == counts


def test_unambiguous_list_is_accepted():
    assert run_cli("sweep lr=1,3 --prior 50% -q").stdout == "0.5\n0.75\n"
    assert run_cli("compare --names a,b,c --likelihoods 0,25%,75% -q").stdout == "0\n0.25\n0.75\n"
    assert_refused("compare --likelihoods 0,25%,0,75%", "decimal commas")
