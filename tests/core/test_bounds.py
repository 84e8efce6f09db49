"""Posterior bounds for ranges and for `--dependent`."""

from fractions import Fraction as F
from itertools import product

import pytest
from helpers import (
    CASE,
    FALSE_ALARM,
    HIT_RATE,
    PRIOR,
    RATES,
    assert_matches,
    assert_refused,
    compute_posterior,
    find_extremes,
    from_odds,
    from_percents,
    run_cli,
    run_json,
    to_odds,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import bayescli

SIXTHS = st.integers(0, 6).map(lambda count: F(count, 6))
SIXTH_RANGES = st.tuples(SIXTHS, SIXTHS).map(sorted)


@pytest.mark.parametrize("results", ["+-", "++-", "+--", "++++-", "+----", "+++--"])
@pytest.mark.parametrize(("low", "high"), [(6, 54), (18, 90), (42, 96), (12, 78), (30, 60)])
def test_mixed_results_over_a_range(low, high, results):
    peak = F(results.count("+"), len(results))
    rates = [rate for rate in (*from_percents(low, high), peak) if low <= 100 * rate <= high]
    rate_range = f"{low}%..{high}%"
    actual = bayescli.posterior(PRIOR, rate_range, FALSE_ALARM, results=results).bounds
    assert actual == find_extremes(
        compute_posterior(PRIOR, rate, FALSE_ALARM, results) for rate in rates
    )
    actual = bayescli.posterior(PRIOR, HIT_RATE, rate_range, results=results).bounds
    assert actual == find_extremes(
        compute_posterior(PRIOR, HIT_RATE, rate, results) for rate in rates
    )


@pytest.mark.parametrize("results", ["+-", "++-", "+---"])
def test_range_on_accuracy_moves_both_rates(results):
    actual = bayescli.posterior(PRIOR, accuracy="60%..90%", results=results).bounds
    assert actual == find_extremes(
        compute_posterior(PRIOR, a, 1 - a, results) for a in from_percents(60, 90)
    )


@pytest.mark.parametrize(
    ("line", "bounds", "ratios"),
    [
        ("0..1 80% 11%", [0, 1], [HIT_RATE / FALSE_ALARM] * 2),
        ("0 70%..80% 11%", [0, 0], [F(70, 11), F(80, 11)]),
        ("100% 70%..80% 11%", [1, 1], [F(70, 11), F(80, 11)]),
        ("3% 0..80% 0", [1, 1], ["inf", "inf"]),
        ("3% 0 0..11%", [0, 0], [0, 0]),
        ("3% 0..80% 0..11%", [0, 1], [0, "inf"]),
        ("0..3% 80% 0", [1, 1], ["inf", "inf"]),
        ("3%..1 0 11%", [0, 0], [0, 0]),
        ("3% --lr 2..5", [F(6, 103), F(15, 112)], [2, 5]),
    ],
)
def test_ranges_that_include_0_or_1(line, bounds, ratios):
    assert_matches(
        run_json(line), {"bounds": bounds, "steps": [{"likelihood_ratio_bounds": ratios}]}
    )


def test_dependence_over_ranges():
    actual = bayescli.posterior("2%..7%", "85%..95%", "60%..70%", repeat=2, dependent=True)
    # Twice positive: 70% to 95% of the true cases, and 20% to 70% of the false.
    assert actual.bounds == [
        compute_posterior(*from_percents(2, 70, 70)),
        compute_posterior(*from_percents(7, 95, 20)),
    ]


@pytest.mark.parametrize(
    ("case", "bounds"),
    [
        ("3% 40% 0", [1, 1]),
        ("0 40% 11%", [0, 0]),
        ("3% 80% 0..11%", [compute_posterior(*from_percents(3, 60, 11)), 1]),
        ("3% 0..80% 70%", [0, compute_posterior(*from_percents(3, 80, 40))]),
    ],
)
def test_dependence_bounds_at_0_or_1(case, bounds):
    assert_matches(run_json(f"{case} --repeat 2 --dependent")["bounds"], bounds)


def test_range_in_one_test_of_two():
    actual = run_json(f"{CASE} --then lr=2..5")
    expected = [from_odds(to_odds(PRIOR) * HIT_RATE / FALSE_ALARM * lr) for lr in (2, 5)]
    assert_matches(actual, {"bounds": expected, "prior": PRIOR, "posterior": None})


@pytest.mark.parametrize(
    ("line", "bounds"),
    [
        ("1%..3% 95% 5%", "19/118..57/154"),
        ("50% 40%..95% 50% --results ++-", "361/1361..32/59"),
        ("50% 40%..95% 50% --results ++ --then 'test=again results=-'", "361/1361..32/59"),
        ("50% --accuracy 60%..90% --results +-", "1/2"),
        ("50% --accuracy 60%..90% --then 'accuracy=60%..90% results=-'", "1/7..6/7"),
        ("50% --error-rate 0..25% --results +--", "0..1/4"),
        ("50% --lr 2..4 --repeat 2", "4/5..16/17"),
        ("50% --miss-rate 10%..20% --specificity 80%..90%", "4/5..9/10"),
        ("0..50% 90% 0", "1"),
        ("0..1 90% 5%", "0..1"),
        ("1% 90% 5% --then 'hit-rate=80% false-alarm=10%' --dependent", "14/113..1"),
        ("50% 90% 80% --repeat 2 --dependent", "1/2..3/5"),
        ("40%..50% 90%..1 80% --repeat 2 --dependent", "2/5..5/8"),
        ("2% 95% 5% --dependent", "19/68"),
        ("2% --lr 5 --lr 5 --dependent", "0..1"),
    ],
)
def test_known_bounds(line, bounds):
    assert run_cli(f"{line} -q --exact").stdout == f"{bounds}\n"
    for output_format in ("table", "json", "csv", "markdown"):
        assert run_cli(f"{line} --format {output_format}").exit_code == 0


@given(SIXTH_RANGES, SIXTH_RANGES, SIXTH_RANGES, st.text("+-", min_size=1, max_size=4))
def test_bounds_match_grid_search(prior, hit_rate, false_alarm, results):
    """A grid of twelfths contains all range limits and every likelihood maximum for 4 results."""

    def build_grid(low, high):
        return [F(count, 12) for count in range(13) if low <= F(count, 12) <= high]

    def compute_likelihood(rate):
        return rate ** results.count("+") * (1 - rate) ** results.count("-")

    joints = [
        (p * compute_likelihood(h), (1 - p) * compute_likelihood(f))
        for p, h, f in product(build_grid(*prior), build_grid(*hit_rate), build_grid(*false_alarm))
    ]
    sampled = [true / (true + false) for true, false in joints if true + false]
    line = (
        " ".join(f"{low}..{high}" for low, high in (prior, hit_rate, false_alarm))
        + f" --results={results}"
    )
    if not sampled:
        assert_refused(line, "impossible")
        return
    ends = [F(end) for end in run_cli(f"{line} -q --exact").stdout.split("..")]
    assert (ends[0], ends[-1]) == (min(sampled), max(sampled))


@given(RATES, st.lists(st.tuples(RATES, RATES), min_size=2, max_size=3))
def test_dependent_bounds_are_those_of_a_linear_program(prior, tests):
    outcomes = list(product((1, 0), repeat=len(tests)))  # the first is "all positive"

    def solve_extreme(probabilities, sign):
        margins = [*zip(*outcomes, strict=True), [1] * len(outcomes)]
        objective = [sign] + [0] * (len(outcomes) - 1)
        return sign * linprog(objective, A_eq=margins, b_eq=[*map(float, probabilities), 1]).fun

    hit_rates, false_alarms = zip(*tests, strict=True)
    then = [{"hit_rate": hit_rate, "false_alarm": false_alarm} for hit_rate, false_alarm in tests]
    bounds = bayescli.posterior(prior, then=then, dependent=True).bounds
    for bound, sign in zip(bounds, (1, -1), strict=True):
        true, false = (
            prior * solve_extreme(hit_rates, sign),
            (1 - prior) * solve_extreme(false_alarms, -sign),
        )
        assert float(bound) == pytest.approx(true / (true + false), abs=1e-7)


def test_each_step_has_the_bounds_of_the_results_so_far():
    line = "10%..20% 40%..95% 50% --results ++- --repeat 9 --then lr=2..3 --json"
    steps = run_cli(line).json["steps"]
    assert (
        steps[2]["bounds"] == run_cli("10%..20% 40%..95% 50% --results ++- --json").json["bounds"]
    )
    assert steps[-1]["bounds"] == run_cli(line).json["bounds"]
    assert (
        run_cli(line[:-7]).text.count(run_cli(line[:-7]).stdout.splitlines()[0].split("= ")[1]) == 2
    )


def test_200_ranges_are_tractable():
    low, high = bayescli.posterior("1/2", then=["hit-rate=0.5..0.6 false-alarm=0.5"] * 200).bounds
    assert (low, high) == (F(1, 2), F(6**200, 6**200 + 5**200))


@pytest.mark.parametrize("results", ["+", "-"])
@pytest.mark.parametrize("prior", ["1%..3%", "0..3%"])
def test_step_bounds_of_long_sequence(prior, results):
    def run_repeated(count):
        return bayescli.posterior(prior, "50%..51%", "49.9%..50.1%", results=results, repeat=count)

    steps = list(run_repeated(2500).steps)
    assert len(steps) == 2500
    for count in (1002, 1800, 2500):
        for step, direct in zip(steps[count - 1].bounds, run_repeated(count).bounds, strict=True):
            assert float(step.odds) == pytest.approx(float(direct.odds), rel=1e-12, abs=0)
