"""Every documented JSON key and CSV column of `posterior`, against reference formulas."""

import math
from fractions import Fraction as F
from itertools import product

import pytest
from helpers import (
    CASE,
    FALSE_ALARM,
    HIT_RATE,
    PRIOR,
    assert_matches,
    build_breakdown,
    compute_likelihood,
    compute_likelihood_ratio,
    compute_posterior,
    find_extremes,
    from_odds,
    from_percents,
    is_close,
    run_cli,
    run_csv,
    run_json,
    to_odds,
)
from scipy import stats

PRIOR_RANGE, HIT_RATE_RANGE, FALSE_ALARM_RANGE = (
    from_percents(2, 7),
    from_percents(70, 85),
    from_percents(4, 12),
)
RANGES = "2%..7% 70%..85% 4%..12%"
RESULT_NAMES = {"+": "positive", "-": "negative"}
COST_FLAGS = "--miss-cost 7 --false-alarm-cost 2"


def build_step(number, test, prior, hit_rate, false_alarm, sign):
    return {
        "step": number,
        "test": test,
        "result": RESULT_NAMES[sign],
        "prior": prior,
        "evidence": prior * compute_likelihood(hit_rate, sign)
        + (1 - prior) * compute_likelihood(false_alarm, sign),
        "likelihood_ratio": compute_likelihood_ratio(hit_rate, false_alarm, sign),
        "posterior": compute_posterior(prior, hit_rate, false_alarm, sign),
    }


@pytest.mark.parametrize(
    ("sign", "seen", "unseen"), [("+", (240, 1067), (60, 8633)), ("-", (60, 8633), (240, 1067))]
)
def test_single_result(sign, seen, unseen):
    line = f"{CASE} --results={sign} --hypothesis ill --alternative well"
    true, false = seen
    rows = build_breakdown(["ill", "well"], [PRIOR, 1 - PRIOR], [F(true, 300), F(false, 9700)])
    expected = {
        "posterior": F(true, true + false),
        "complement": F(false, true + false),
        "exact": str(F(true, true + false)),
        "prior": PRIOR,
        "odds": F(true, false),
        "log10_odds": math.log10(true / false),
        "likelihood_ratio": F(true, 300) / F(false, 9700),
        "evidence": F(true + false, 10_000),
        "breakdown": rows,
        "steps": [build_step(1, "", PRIOR, HIT_RATE, FALSE_ALARM, sign)],
        "frequencies": {"population": 10_000, "true_seen": true, "false_seen": false}
        | {"true_unseen": unseen[0], "false_unseen": unseen[1]},
    }
    assert_matches(run_json(f"{line} --population 10000"), expected)
    assert_matches(run_csv(line), rows)


def test_several_tests():
    line = f"{CASE} --test swab --results +- "
    line += "--then 'test=scan hit-rate=60% false-alarm=7%'"
    first = build_step(1, "swab", PRIOR, HIT_RATE, FALSE_ALARM, "+")
    second = build_step(2, "swab", first["posterior"], HIT_RATE, FALSE_ALARM, "-")
    third = build_step(3, "scan", second["posterior"], *from_percents(60, 7), "+")
    likelihoods = (
        compute_likelihood(HIT_RATE, "+-") * F(60, 100),
        compute_likelihood(FALSE_ALARM, "+-") * F(7, 100),
    )
    true, false = rows = build_breakdown(
        ["condition", "no condition"], [PRIOR, 1 - PRIOR], likelihoods
    )
    expected = {
        "posterior": true["posterior"],
        "complement": false["posterior"],
        "prior": PRIOR,
        "odds": true["joint"] / false["joint"],
        "likelihood_ratio": likelihoods[0] / likelihoods[1],
        "evidence": true["joint"] + false["joint"],
        "breakdown": rows,
        "steps": [first, second, third],
        "frequencies": {
            "true_seen": 50 * true["joint"],
            "true_unseen": 50 * (PRIOR - true["joint"]),
            "false_seen": 50 * false["joint"],
            "false_unseen": 50 * (1 - PRIOR - false["joint"]),
        },
    }
    assert_matches(run_json(f"{line} --population 50"), expected)
    assert_matches(run_csv(line), expected["steps"])


def test_likelihood_ratio_alone_has_no_evidence():
    posterior = F(3 * 6, 3 * 6 + 97)
    row = {"prior": PRIOR, "evidence": None, "likelihood_ratio": 6, "posterior": posterior}
    expected = row | {"frequencies": None, "steps": [row | {"step": 1, "result": "ratio"}]}
    assert_matches(run_json("3% --lr 6"), expected)


def test_long_exact_fraction_is_null():
    expected = {"exact": None, "log10_odds": math.log10(3 / 97) + 900 * math.log10(80 / 11)}
    assert_matches(run_json(f"{CASE} --repeat 900"), expected)


def test_ranges():
    # With one result of each test, the extremes are at the corners.
    line = f"{RANGES} --test swab --then 'test=scan hit-rate=55%..65% fpr=20%..25% results=-'"
    positive_ratios = find_extremes(
        compute_likelihood_ratio(*rates) for rates in product(HIT_RATE_RANGE, FALSE_ALARM_RANGE)
    )
    negative_ratios = find_extremes(
        compute_likelihood_ratio(*rates, "-")
        for rates in product(from_percents(55, 65), from_percents(20, 25))
    )
    intermediate = find_extremes(
        from_odds(to_odds(p) * ratio) for p, ratio in product(PRIOR_RANGE, positive_ratios)
    )
    low, high = final = find_extremes(
        from_odds(to_odds(p) * ratio) for p, ratio in product(intermediate, negative_ratios)
    )
    names = [
        {"step": 1, "test": "swab", "result": "positive"},
        {"step": 2, "test": "scan", "result": "negative"},
    ]
    step_bounds = [
        (PRIOR_RANGE, positive_ratios, intermediate),
        (intermediate, negative_ratios, final),
    ]
    keys = ("prior_bounds", "likelihood_ratio_bounds", "bounds")
    steps = [dict(zip(keys, row, strict=True)) | {"posterior": None} for row in step_bounds]
    scalar_keys = "posterior complement exact prior odds log10_odds likelihood_ratio evidence"
    expected = dict.fromkeys([*scalar_keys.split(), "breakdown", "frequencies"]) | {
        "bounds": final,
        "complement_bounds": [1 - high, 1 - low],
        "prior_bounds": PRIOR_RANGE,
        "steps": list(map(dict.__or__, names, steps, strict=True)),
    }
    assert_matches(run_json(line), expected)
    columns = [f"{key}_{end}" for key in ("prior", "ratio", "posterior") for end in ("low", "high")]
    rows = [dict(zip(columns, [*a, *b, *c], strict=True)) for a, b, c in step_bounds]
    assert_matches(run_csv(line), list(map(dict.__or__, names, rows, strict=True)))


def test_dependent_results():
    line = f"{CASE} --then 'hit-rate=90% false-alarm=95%' --dependent"
    # Both are positive in 70% to 80% of the true cases, and in 6% to 11% of the false.
    low, high = (
        compute_posterior(PRIOR, *from_percents(70, 11)),
        compute_posterior(PRIOR, *from_percents(80, 6)),
    )
    independent = compute_posterior(PRIOR, HIT_RATE * F(90, 100), FALSE_ALARM * F(95, 100))
    expected = {"bounds": [low, high], "complement_bounds": [1 - high, 1 - low]}
    assert_matches(run_json(line), expected | {"posterior": independent})
    ends = {"final_low": low, "final_high": high}
    assert_matches(
        run_csv(line), [ends | {"step": 1}, ends | {"step": 2, "posterior": independent}]
    )


def test_explanation():
    lines = run_json(f"{CASE} --explain --exact")["working"]
    true, false = PRIOR * HIT_RATE, (1 - PRIOR) * FALSE_ALARM
    for equation in (
        f"{PRIOR} × {HIT_RATE} = {true}",
        f"{1 - PRIOR} × {FALSE_ALARM} = {false}",
        f"{true} + {false} = {true + false}",
        f"{true} ÷ {true + false} = {true / (true + false)}",
        f"{HIT_RATE} ÷ {FALSE_ALARM} = {HIT_RATE / FALSE_ALARM}",
    ):
        assert any(line.endswith(equation) for line in lines), equation


def test_simulation():
    simulation = run_json(f"{CASE} --simulate 20000 --seed 5")["simulation"]
    kept, estimate = simulation["kept"], simulation["posterior"]
    error = math.sqrt(estimate * (1 - estimate) / kept)
    assert_matches(simulation, {"cases": 20_000, "seed": 5, "standard_error": error})
    low, high = stats.binom.interval(0.9999, 20_000, 0.1307)
    assert low < kept < high
    assert abs(estimate - F(240, 1307)) < 4 * error
    assert_matches(estimate * kept, round(estimate * kept))


@pytest.mark.parametrize(("results", "act"), [("+", False), ("++", True), ("-+", False)])
def test_decision(results, act):
    posterior = compute_posterior(PRIOR, HIT_RATE, FALSE_ALARM, results)
    low, high = (
        from_odds(F(2, 7) / compute_likelihood_ratio(HIT_RATE, FALSE_ALARM, sign + results[1:]))
        for sign in "+-"
    )
    expected = {"threshold": F(2, 9), "act": act, "test_low": low, "test_high": high}
    expected |= {"cost_of_acting": 2 * (1 - posterior), "cost_of_not_acting": 7 * posterior}
    assert_matches(run_json(f"{CASE} --results={results} {COST_FLAGS}")["decision"], expected)


@pytest.mark.parametrize(("miss", "act"), [(1, False), (7, None), (40, True)])
def test_decision_over_ranges(miss, act):
    low, high = find_extremes(
        compute_posterior(*corner)
        for corner in product(PRIOR_RANGE, HIT_RATE_RANGE, FALSE_ALARM_RANGE)
    )
    weakest, strongest = find_extremes(
        compute_likelihood_ratio(*arguments)
        for arguments in product(HIT_RATE_RANGE, FALSE_ALARM_RANGE, "+-")
    )
    expected = {
        "threshold": F(2, 2 + miss),
        "act": act,
        "cost_of_acting": [2 * (1 - high), 2 * (1 - low)],
        "cost_of_not_acting": [miss * low, miss * high],
        "test_low": from_odds(F(2, miss) / strongest),
        "test_high": from_odds(F(2, miss) / weakest),
    }
    assert_matches(
        run_json(f"{RANGES} --miss-cost {miss} --false-alarm-cost 2")["decision"], expected
    )


@pytest.mark.parametrize("test", ["30% 30%", "--lr 6"])
def test_decision_without_informative_test(test):
    assert_matches(
        run_json(f"3% {test} {COST_FLAGS}")["decision"], {"test_low": None, "test_high": None}
    )


def test_json_values_have_15_digits():
    data = run_cli("2% 95% 5% --json").json
    assert (data["exact"], data["evidence"], data["likelihood_ratio"]) == ("19/68", F("0.068"), 19)
    assert is_close(data["odds"], F(19, 49))
    assert is_close(data["log10_odds"], "-0.411442479075684700", 1e-15)
    assert [row["joint"] for row in data["breakdown"]] == [F("0.019"), F("0.049")]
    assert data["steps"][0]["result"] == "positive"


def test_json_for_infinite_and_undefined():
    data = run_cli("50% 90% 0 --json").json
    assert data["likelihood_ratio"] == data["odds"] == data["log10_odds"] == "inf"
    assert run_cli("0 90% 5% --json").json["log10_odds"] == "-inf"
    assert run_cli("2% --lr 3 --json").json["evidence"] is None
