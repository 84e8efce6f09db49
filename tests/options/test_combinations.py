"""Each pair of options either takes effect or is refused."""

from functools import cache
from itertools import combinations

import pytest
from helpers import run_cli

OPTIONS = [
    "--lr 3",
    "--negative",
    "--results ++",
    "--repeat 3",
    "--then accuracy=80%",
    "--follow",
    "--hypothesis drunk",
    "--explain",
    "--draw tree",
    "--population 500",
    "--simulate 100 --seed 1",
    "--dependent",
    "--miss-cost 9 --false-alarm-cost 1",
    "--above 99.9999%",
    "--exact",
    "--digits 7",
    "--json",
    "--format csv",
    "--format markdown",
    "-q",
]
NO_VISIBLE_EFFECT = {
    *(
        ("--hypothesis drunk", output_format) for output_format in ("-q", "--json", "--format csv")
    ),  # only a label
    *(("--dependent", output_format) for output_format in ("-q", "--json")),  # a single result
    ("--exact", "--digits 7"),  # fractions are not rounded
}


@pytest.mark.parametrize("prior", ["2%", "1%..3%"])
def test_every_pair_of_posterior_options_has_effect_or_is_refused(prior):
    run_with = cache(
        lambda *options: run_cli(f"{prior} 93% 7% {' '.join(options)}", stdin="+\n+\n")
    )
    for pair in combinations(OPTIONS, 2):
        both = run_with(*pair)
        if both.exit_code == 2:
            assert not both.stdout
            assert "Error: " in both.stderr
        elif pair not in NO_VISIBLE_EFFECT:
            assert both not in map(run_with, pair), pair
