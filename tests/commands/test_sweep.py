from fractions import Fraction as F

import pytest
from helpers import (
    HIT_RATE,
    PRIOR,
    assert_matches,
    assert_refused,
    compute_posterior,
    from_percents,
    is_close,
    run_cli,
    run_csv,
    run_json,
)

import bayescli


def run_sweep(vary, **inputs):
    answer = bayescli.run("sweep", vary=vary, **inputs)
    key = vary.partition("=")[0].replace("-", "_")
    return [(row[key], row["posterior"]) for row in answer["rows"]], answer["crossings"]


def test_linear_range():
    rows, crossings = run_sweep("prior=1%..3%", points=3, accuracy="95%")
    assert rows == [(F(1, 100), F(19, 118)), (F(1, 50), F(19, 68)), (F(3, 100), F(57, 154))]
    assert crossings == []


def test_log_range_hits_round_points_and_the_exact_crossing():
    rows, crossings = run_sweep("prior=0.1%..10%", points=3, log=True, accuracy="95%")
    assert [point for point, _ in rows] == [F(1, 1000), F(1, 100), F(1, 10)]
    assert crossings == [F(1, 20)]


def test_list_overrides_a_scenario_under_another_name():
    rows, crossings = run_sweep("false-alarm=5%,1%", scenario="dui")
    assert rows == [(F(1, 20), F(19, 68)), (F(1, 100), F(95, 144))]
    assert crossings == [F(19, 980)]


def test_ratios_and_repeats():
    assert run_sweep("lr=1,99", scenario="dui") == ([(1, F(1, 50)), (99, F(99, 148))], [49])
    rows, crossings = run_sweep("repeat=0..100", points=2, scenario="thousand-coins")
    assert rows == [(0, F(1, 1000)), (100, F(2**100, 2**100 + 999))]
    assert crossings == [10]


def test_mixed_results_cross_twice():
    _, crossings = run_sweep("hit-rate=0..1", points=5, prior="1/2", false_alarm=0.4, results="++-")
    assert crossings[0] == F(2, 5)
    assert is_close(crossings[1], 0.3 + 0.33**0.5, 1e-15)  # the other root of h²(1 - h) = 0.096


def test_crossing_at_extreme_prior():
    _, [crossing] = run_sweep("prior=0..1", hit_rate=1, false_alarm="1e-300")
    assert is_close(crossing, "1e-300")


def test_many_points_at_extreme_priors():
    rows, _ = run_sweep("prior=1e-10000..0.1", points=10_000, log=True, accuracy="95%")
    assert is_close(rows[5000][1], F(19, 10**5000))


def test_point_with_no_answer_keeps_the_others():
    line = "sweep prior=0%,50% --hit-rate 90% --false-alarm 0"
    assert [row["posterior"] for row in run_cli(f"{line} --json").json["rows"]] == [None, 1]
    assert "no answer" in run_cli(line).stdout
    assert run_cli(f"{line} -q").stdout == "undefined\n1\n"


def test_table_has_a_bar_and_the_other_result():
    output = run_cli("sweep prior=5%,50% --accuracy 95%").text
    assert "5% 50% ██████████·········· 0.276%" in output
    assert "reaches 50% at prior = 5%" in output


@pytest.mark.parametrize(
    ("line", "fragments"),
    [
        ("colour=1..2 --scenario dui", ["colour"]),
        ("--scenario dui", ["missing"]),
        ("prior=5%..1% --scenario dui", ["wrong way round"]),
        ("prior=0.1..50% --scenario dui", ["0.1%..50%"]),
        ("prior=0..1 --log --scenario dui", ["log"]),
        ("prior=1%,2% --points 5 --scenario dui", ["--points", "range"]),
        ("prior=0..1 --points 10001 --scenario dui", ["10,000"]),
        ("repeat=1..20000 --scenario dui", ["10,000", "--points"]),
        ("lr=1,000,500 --prior 1%", ["semicolons"]),
        ("prior=0.1,0.5,1% --scenario dui", ["0.1%,0.5%,1%"]),
        ("prior=1,5% --scenario dui", ["ambiguous"]),
        ("prior=1%,95 --scenario dui", ["95%"]),
        ("prior=0..1 --prior 2% --accuracy 95%", ["--prior"]),
        ("prior=0..1 --accuracy 95", ["--accuracy", "95%"]),
        ("prior=0..1 --accuracy 90%..95%", ["--accuracy", "range"]),
    ],
)
def test_invalid_inputs_are_refused(line, fragments):
    assert_refused(f"sweep {line}", *fragments)


def test_many_points_of_long_fractions_fall_back_on_decimals():
    hit_rate, false_alarm = F(123456789, 10**9), F(123456787, 10**9)
    rates = f"--sens {hit_rate} --fpr {false_alarm}"
    line = f"sweep prior=1%..50% --points 200 {rates} --repeat 2000 --json"
    odds = (hit_rate / false_alarm) ** 2000
    assert abs(run_cli(line).json["rows"][-1]["posterior"] - odds / (1 + odds)) < F(1, 10**15)


@pytest.mark.parametrize(
    ("line", "crossings"),
    [
        ("prior=10%,20%,90% --lr 4", [F(1, 5)]),
        ("prior=90%,10% --lr 4", [F(1, 5)]),
        ("prior=30%,90% --lr 4", []),
        ("lr=1,9 --prior 20%", [4]),
        ("repeat=1,9 --prior 1/10 --lr 2", [4]),
        ("repeat=1,9 --prior 9/10 --lr 1/3", [2]),
        ("repeat=1,2,3 --prior 1/5 --lr 2", [2]),
        ("repeat=1,2,3 --prior 1/2 --lr 1", []),
        ("hit-rate=0,1/2,1 --prior 1/2 --fpr 1/5 --results +-", from_percents(20, 80)),
    ],
)
def test_crossings(line, crossings):
    assert_matches(run_json(f"sweep {line}")["crossings"], crossings)


def test_swept_ratio_has_no_other_result():
    row = {"lr": 3, "posterior": F(3, 7), "other_result": None}
    assert_matches(run_json("sweep lr=3,4 --prior 1/5")["rows"][0], row)


def test_contradictory_points_have_no_answer():
    rows = run_json("sweep prior=90%,30% --hit-rate 80% --evidence 40%")["rows"]
    expected = {"posterior": F(3, 5), "other_result": F(1, 10), "error": None}
    assert_matches(rows, [{"posterior": None, "other_result": None}, expected])
    assert_refused("sweep prior=90%,95% --hit-rate 80% --evidence 40%")


def test_work_limit():
    line = "sweep prior=1%..9% --points 10000 --accuracy 80%"
    assert_refused(line + " --lr 2" * 4 + " --then lr=2" * 6, "11 tests")


def test_json_and_csv_output():
    line = "sweep false-alarm=1%,11%,40% --prior 3% --hit-rate 80%"
    rows = [
        {
            "false_alarm": false_alarm,
            "posterior": compute_posterior(PRIOR, HIT_RATE, false_alarm),
            "error": None,
        }
        | {"other_result": compute_posterior(PRIOR, HIT_RATE, false_alarm, "-")}
        for false_alarm in from_percents(1, 11, 40)
    ]
    assert_matches(run_json(line), {"rows": rows, "crossings": [PRIOR * HIT_RATE / (1 - PRIOR)]})
    assert_matches(run_csv(line), rows)


def test_impossible_point_has_error_in_json_and_csv():
    line = "sweep prior=0%,3% --hit-rate 80% --false-alarm 0"
    for rows in (run_json(line)["rows"], run_csv(line)):
        assert_matches(rows, [{"prior": 0, "posterior": None, "other_result": 0}, {"error": None}])
        assert "impossible" in rows[0]["error"]


@pytest.mark.parametrize(
    "line",
    [
        "sweep prior=1 --sens 90% --spec 90%",
        "sweep prior=0.1,0.5,1 --sens 90% --spec 90%",
        "sweep 'prior=5%; 1' --sens 0.9 --spec 0.9",
        "sweep fpr=1 --prior 0.1 --sens 0.9 --then accuracy=90%",
        "sweep prior=1%..5% --sens 0.9 --fpr 1",
        "solve prior --evidence 1 --sens 100% --spec 90%",
    ],
)
def test_bare_one_beside_percentages_is_refused(line):
    assert_refused(line, "ambiguous beside percentages")


def test_one_is_certainty_where_it_is_unambiguous():
    assert run_cli("sweep prior=1 --sens 0.9 --spec 0.9 -q").value == 1
    assert run_cli("sweep sens=1 --prior 50% --spec 75% -q").value == F(4, 5)
    assert run_cli("sweep prior=0..1 --points 3 --accuracy 90% -q").stdout == "0\n0.9\n1\n"
