from fractions import Fraction as F

import pytest
from helpers import (
    FALSE_ALARM,
    HIT_RATE,
    PERCENT_RATES,
    PRIOR,
    assert_matches,
    assert_refused,
    compute_posterior,
    is_close,
    run_cli,
    run_csv,
    run_json,
)
from hypothesis import given
from hypothesis import strategies as st

import bayescli


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("false-alarm --posterior 90% --prior 2% --hit-rate 95%", "19/8820"),
        ("specificity --posterior 90% --scenario dui", "8801/8820"),
        ("sensitivity --posterior 1/932 --negative --prior 2% --false-alarm 5%", "19/20"),
        ("accuracy --posterior 50% --prior 2%", "49/50"),
        ("accuracy --posterior 90% --prior 50% --results ++-+", "3/4"),
        ("prior --posterior 50% --scenario dui", "1/20"),
        ("prior --posterior 50% --scenario thousand-coins", "1/1025"),
        ("prior --evidence 45/150 --hit-rate 96% --specificity 89%", "19/85"),
        ("prior --evidence 14% --scenario dui", "1/10"),
        ("false-alarm --evidence 6.8% --prior 2% --hit-rate 95%", "1/20"),
        ("prior --posterior 9% --hit-rate 90% --evidence 10%", "1/100"),
        ("false-alarm --posterior 1 --prior 2% --hit-rate 95%", "0"),
        ("lr --posterior 70% --prior 10%", "21"),
        ("lr --posterior 90% --scenario dui", "441"),
        ("lr --posterior 50% --prior 2% --accuracy 95%", "49/19"),
        ("repeat --posterior 99% --prior 2% --accuracy 95%", "3"),
        ("repeat --posterior 99% --scenario accurate-test --results +", "2"),
        ("repeat --posterior 1% --prior 50% --accuracy 90% --negative", "3"),
        ("repeat --posterior 1% --prior 2% --accuracy 95%", "0"),
        ("repeat --posterior 90% --prior 10% --lr 1.001", "4397"),  # ln 81 / ln 1.001 = 4396.6
    ],
)
def test_known_values(line, value):
    assert run_cli(f"solve {line} -q --exact").stdout == f"{value}\n"
    assert run_cli(f"solve {line} --json").json["exact"] == value
    assert run_cli(f"solve {line}").exit_code == 0


def test_irrational_answer():
    data = run_cli("solve lr --posterior 2/3 --prior 50% --repeat 2 --json").json
    assert is_close(data["value"], "1.41421356237309505")
    assert data["exact"] is None


def test_report_shows_forward_calculation():
    output = run_cli("solve prior --posterior 50% --scenario dui").text
    assert "prior = 5%" in output
    assert "drunk 5% 95% 4.75% 50%" in output


@given(
    PERCENT_RATES, PERCENT_RATES, PERCENT_RATES, st.sampled_from(["+", "-", "+++", "--"]), st.data()
)
def test_solve_inverts_posterior(prior, hit_rate, false_alarm, results, data):
    inputs = data.draw(
        st.sampled_from(
            [
                {"hit_rate": hit_rate, "false_alarm": false_alarm, "results": results},
                {
                    "miss_rate": hit_rate,
                    "specificity": false_alarm,
                    "results": results,
                    "then": "lr=3",
                },
                {"accuracy": hit_rate, "results": results},
                {"lr": hit_rate / false_alarm},
            ]
        )
    ) | {"prior": prior}
    unknown = data.draw(st.sampled_from(sorted(inputs.keys() - {"results", "then"})))
    target = bayescli.posterior(**inputs).posterior
    solved = bayescli.run("solve", unknown=unknown, posterior=target, **inputs | {unknown: None})
    assert solved["value"] == inputs[unknown]


@given(PERCENT_RATES, PERCENT_RATES.map(lambda rate: (1 + rate) / 2), PERCENT_RATES)
def test_repeat_count_is_minimal(prior, accuracy, target):
    odds, count = prior / (1 - prior), 0
    while odds < target / (1 - target):
        odds, count = odds * accuracy / (1 - accuracy), count + 1
    inputs = {"prior": prior, "accuracy": accuracy, "posterior": target}
    assert bayescli.run("solve", unknown="repeat", **inputs)["value"] == count


@pytest.mark.parametrize(
    ("line", "fragments"),
    [
        ("hit-rate --posterior 90% --prior 2% --false-alarm 5%", ["out of reach", "most is 29%"]),
        ("false-alarm --posterior 1% --prior 2% --hit-rate 1", ["least is 2%"]),
        ("hit-rate --posterior 50% --prior 2% --false-alarm 0", ["100% whatever"]),
        ("hit-rate --posterior 0 --prior 0 --false-alarm 5%", ["any hit-rate"]),
        ("prior --evidence 5% --hit-rate 96% --specificity 89%", ["least is 11%"]),
        ("prior --evidence 50% --accuracy 50%", ["any prior"]),
        ("repeat --posterior 99% --prior 2% --accuracy 50%", ["leaves it", "2%"]),
        ("repeat --posterior 99% --scenario dui --negative", ["lowers it", "2%"]),
        ("repeat --posterior 1 --scenario dui", ["100,000"]),
        ("lr --posterior 1 --prior 2%", ["finite"]),
        ("hit-rate --posterior 50% --scenario dui --results +-", ["sweep"]),
        ("prior --posterior 50% --prior 2% --accuracy 95%", ["--prior"]),
        ("prior --accuracy 95%", ["posterior is missing"]),
        ("prier --posterior 50%", ["Did you mean prior?"]),
        ("prior --posterior 50% --scenario dice", ["dice", "compare"]),
    ],
)
def test_invalid_inputs_are_refused(line, fragments):
    assert_refused(f"solve {line}", *fragments)


@pytest.mark.parametrize("results", ["++-", "+--", "+----"])
@pytest.mark.parametrize(("unknown", "value"), [("accuracy", F(3, 4)), ("error-rate", F(1, 4))])
def test_both_rates_with_mixed_results(unknown, value, results):
    target = compute_posterior(F(1, 5), F(3, 4), F(1, 4), results)
    line = f"solve {unknown} --prior 1/5 --results={results} --posterior {target}"
    assert_matches(run_json(line), {"value": value, "exact": str(value)})


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("hit-rate --prior 3% --fpr 11% --posterior 0", 0),
        ("false-alarm --prior 3% --sens 80% --posterior 1", 0),
        ("specificity --prior 3% --sens 80% --posterior 1", 1),
        ("prior --sens 80% --fpr 11% --posterior 1", 1),
        ("prior --sens 80% --fpr 11% --posterior 0", 0),
        ("prior --sens 80% --fpr 11% --evidence 11%", 0),
        ("prior --sens 80% --fpr 11% --evidence 80%", 1),
        ("miss-rate --prior 30% --evidence 40% --posterior 60%", F(1, 5)),
        ("lr --prior 1/5 --posterior 3/4", 12),
        ("repeat --prior 1/5 --lr 2 --posterior 1/2", 2),
        ("repeat --prior 1/5 --lr 2 --posterior 1/5", 0),
        ("repeat --prior 1/5 --lr 2 --posterior 1/9", 0),
        ("repeat --prior 1/5 --lr 1/2 --posterior 1/17", 2),
        ("repeat --prior 1/5 --lr 1/2 --posterior 1/5", 0),
    ],
)
def test_boundary_solutions(line, value):
    assert_matches(run_json(f"solve {line}")["value"], value)


@pytest.mark.parametrize(
    ("line", "fragments"),
    [
        ("hit-rate --prior 20% --fpr 25% --posterior 90%", ["most is 50%", "at 100%"]),
        ("false-alarm --prior 20% --sens 1 --posterior 10%", ["least is 20%", "at 100%"]),
        ("prior --sens 80% --fpr 11% --evidence 5%", ["least is 11%", "at 0%"]),
        ("hit-rate --prior 0 --fpr 25% --posterior 90%", ["0% whatever"]),
        ("hit-rate --prior 0 --fpr 25% --posterior 0", ["any hit-rate"]),
        ("accuracy --prior 20% --results +- --posterior 90%", ["20% whatever"]),
        ("hit-rate --prior 20% --fpr 25% --results ++- --posterior 30%", ["sweep"]),
        ("false-alarm --prior 20% --sens 80% --results ++- --posterior 30%", ["sweep"]),
        ("lr --prior 20% --sens 80% --fpr 11% --evidence 30%", ["does not fix"]),
        ("prior --lr 3 --evidence 30%", ["does not fix"]),
        ("prior --sens 80% --evidence 30% --posterior 1/2 --repeat 2", ["one result"]),
        ("population --prior 20% --sens 80% --fpr 11% --posterior 1/2", ["not an input"]),
        ("repeat --prior 20% --lr 1/2 --posterior 1/2", ["lowers", "20%"]),
        ("repeat --prior 20% --lr 1 --posterior 1/2", ["leaves", "20%"]),
        ("repeat --prior 20% --lr 0.999999 --posterior 1%", ["100,000"]),
        ("repeat --prior 20% --lr 1.000001 --lr 1 --then lr=1 --posterior 1/2", ["49,999"]),
    ],
)
def test_unsolvable_target_is_explained(line, fragments):
    assert_refused(f"solve {line}", *fragments)


@pytest.mark.parametrize("results", ["+", "-", "--"])
@pytest.mark.parametrize(
    ("unknown", "value", "others"),
    [
        ("prior", PRIOR, "--hit-rate 80% --false-alarm 11%"),
        ("hit-rate", HIT_RATE, "--prior 3% --false-alarm 11%"),
        ("miss-rate", 1 - HIT_RATE, "--prior 3% --false-alarm 11%"),
        ("false-alarm", FALSE_ALARM, "--prior 3% --hit-rate 80%"),
        ("specificity", 1 - FALSE_ALARM, "--prior 3% --hit-rate 80%"),
    ],
)
def test_json_and_csv_output(unknown, value, others, results):
    target = compute_posterior(PRIOR, HIT_RATE, FALSE_ALARM, results)
    line = f"solve {unknown} {others} --results={results} --posterior {target}"
    expected = {"unknown": unknown, "value": value, "posterior": target}
    assert_matches(run_json(line), expected | {"exact": str(value)})
    assert_matches(run_csv(line), [expected])


@pytest.mark.parametrize("sign", "+-")
@pytest.mark.parametrize(
    ("unknown", "value", "other"),
    [("prior", PRIOR, "--hit-rate 80%"), ("hit-rate", HIT_RATE, "--prior 3%")],
)
def test_json_output_with_evidence(unknown, value, other, sign):
    target = compute_posterior(PRIOR, HIT_RATE, FALSE_ALARM, sign)
    line = f"solve {unknown} {other} --evidence 13.07% --results={sign}"
    expected = {"value": value, "posterior": target}
    assert_matches(run_json(f"{line} --posterior {target}"), expected)
    assert_matches(run_json(f"{line} --false-alarm 11%"), expected)


@pytest.mark.parametrize(("target", "results"), [("90%", "+++"), ("0.01%", "----")])
def test_json_output_for_repeat(target, results):
    line = f"solve repeat --prior 3% --sens 80% --fpr 11% --results={results[0]}"
    expected = {"unknown": "repeat", "value": len(results), "exact": str(len(results))}
    expected["posterior"] = compute_posterior(PRIOR, HIT_RATE, FALSE_ALARM, results)
    assert_matches(run_json(f"{line} --posterior {target}"), expected)


def test_repeat_report_is_short_and_shows_one_fewer():
    result = run_cli("solve repeat --prior 1e-6 --accuracy 60% --posterior 50%")
    assert "One fewer gives 49.3%" in result.text  # 1.5^34 is 970,740
    assert len(result.stdout.splitlines()) < 20


def test_target_reached_only_at_impossible_point_is_refused():
    line = "solve accuracy --posterior 1 --prior 50% --results ++-"
    assert_refused(line, "accuracy at 100%, where the results are impossible")
