from fractions import Fraction as F

import pytest
from helpers import (
    assert_matches,
    assert_refused,
    get_first_answer,
    run_ask,
    run_cli,
    run_csv,
    run_json,
)

MACHINES = ["P(a|d)", "P(a)=.5", "P(b)=.3", "P(c)=.2", "P(d|a)=.01", "P(d|b)=.02", "P(d|c)=.03"]
INDEPENDENT_FACTS = ["P(a)=.5", "P(b)=.4", "P(c)=.2", "a, b and c are independent"]
CHAIN_FACTS = ["P(c|a)", "P(a)=.75", "P(b|a)=.8", "P(b|~a)=.3", "P(c|b)=.8", "P(c|~b)=.3"]


def test_range_suggests_fact_that_determines_answer():
    facts = "'P(a|b)' 'P(a)=.3' 'P(b)=.9'"
    assert run_cli(f"ask {facts} -q --exact").stdout == "2/9..1/3\n"
    assert "Knowing P(a & b) would fix it" in run_cli(f"ask {facts}").text
    assert run_cli(f"ask {facts} 'P(a&b)=0.27' -q").stdout == "0.3\n"
    assert "Knowing P(coffee) and P(on time) would" in run_cli("scenario coffee").text


def test_without_question_all_probabilities_are_listed():
    answers = {
        row["question"]: row["value"]
        for row in run_ask("P(a)=.6", "P(b)=.85", "P(a,b)=.6")["answers"]
    }
    assert len(answers) == 16
    assert (answers["P(not a & b)"], answers["P(a | b)"]) == (F(1, 4), F(12, 17))
    assert "a 60% 0% 60% not a 25% 15% 40%" in run_cli("ask 'P(a)=.6' 'P(b)=.85' 'P(a,b)=.6'").text


def test_contradiction_names_minimal_set_of_facts():
    facts = ["P(a)=.5", "P(b|a)=.5", "P(c)=.1", "P(a&b)=.3", "P(b)=.2"]
    assert ": P(a&b)=.3 and P(b)=.2." in run_cli(["ask", *facts]).stderr


@pytest.mark.parametrize(
    ("statements", "fragments"),
    [
        (["P(b|a)=.5", "P(a)=0"], ["contradict", "P(a)=0"]),
        (["P(b|a)=.5", "P(b|a)=.6"], ["contradict"]),
        (["P(a & ~a)=.5"], ["itself"]),
        (["P(b|a)", "P(a)=0", "P(b)=.5"], ["impossible"]),
        (["P(rian)", "P(rain)=.5"], ["Did you mean rain?"]),
        (["P(a,b,c)=.1", "P(d,e,f,g)=.1"], ["7 events"]),
        (["P(A U B)=.7", "P(A)=.5", "P(B)=.3"], ['"A or B"']),
        (["P(AB)", "P(A)=.5", "P(B)=.3"], ['"A & B"']),
        (["P(T+|D)=.9", "P(T-|~D)=.9"], ['"not T+"']),
        (["P(a)"], ["no fact"]),
        (["P(a)=95"], ["95%"]),
        (["P(a)>=.5"], ["^"]),
        (["P(a|b)=P(a)"], ["cannot be used", "P(a|b)=P(a)", "P(a | b) or P(a)"]),
        (["P(a&b)=.2", "P(a or b)=.7", "a independent of b"], ["cannot be used", "P(a) or P(b)"]),
        (["P(a)=.5", "P(b)=.5", "P(a&b)=.3", "a independent of b"], ["contradict", "independent"]),
        (["P(a)=.5", "P(h)=0", "a independent of b given h"], ["contradict"]),
        (["P(a)=.5", "a is not independent of b"], ["fixes nothing"]),
        (["P(a)=.5", "a and b aren't independent"], ["fixes nothing"]),
        (["P(a)=.5", "a independent of b if h"], ['"b if h" would be an event']),
        (["P(a)=.5", "a is independent"], ["only one event"]),
        (["P(a)=.5", "P(b) = 2 (P(a) + 0.1)"], ["^"]),
        (["P(a)=.5", "P(b) = P(a)/2/3"], ["^"]),
        (["P(a)=.5", "P(b) + P(a) = 1.6"], ["contradict"]),
        (["P(a|b) + P(a|not b) = 1"], ["cannot be used", "P(a | b) or P(a | not b)"]),
        (["P(a)=.5", "P(b)=.5?"], ["^"]),
        (["P(a)=.5", "N(a)"], ["N = 200"]),
        (["N=10", "N(a)=20"], ["contradict"]),
        (["N=10", "N(a)=30%"], ["whole number"]),
        (["N=10", "N(a) = N(b) + 10%"], ["not whole"]),
        (["N=10", "N(a|b)=3"], ["N(a and b)"]),
        (["N=10", "P(a) = N(b)"], ["mixes counts"]),
        (["a means b", "b means a", "P(a)=.5"], ["circular"]),
        (["w means a", "w means b", "P(a)=P(b)=.5"], ["two things"]),
        (["w means a or z", "P(a)=P(b)=.5"], ['"z", which is in no fact']),
        (["not w means a", "P(a)=.5"], ["defines no name"]),
        (["w means a", "P(a)=.5", "P(only w)=.1"], ["event of its own"]),
        (["P(a)=P(b)=.5", "P(h)=0", "is a independent of b given h?"], ["impossible"]),
        (["P(a)=.5", "P(c) = P(a) P(b)"], ["multiplies"]),
        (["P(a)=.5", "P(b) = P(a)/0"], ["by 0"]),
        (["P(a)=.5", "2 P(a)"], ["Ask for each"]),
        (["P(a)=.5", "1 = 1"], ["no single probability"]),
        (["P(a)=.5", "a,a,a,a,a,a,a independent of b"], ["more than 6"]),
        (["P(a,b,c)=1e-300", "P(d,e,f)=1e-300"], ["400 digits"]),
        (["P(a|b|c)=1"], ["^"]),
        (["__import__('os')"], ["^"]),
        (["P(" + "(" * 400 + "a"], ["brackets"]),
        ([], ["missing"]),
    ],
)
def test_invalid_statements_are_refused(statements, fragments):
    assert_refused(["ask", *statements], *fragments)


def test_one_sided_conditional_independence_is_pointed_out():
    output = run_cli(["ask", *CHAIN_FACTS, "c independent of a given b"]).text
    assert "anywhere from 64% to 77%" in output  # 0.8 × 0.8, plus none or all of 0.3 × 0.325 ÷ 0.75
    assert '"given whether h", and the answer is 70%' in output
    assert "whether" not in run_cli(["ask", *CHAIN_FACTS[:-1], "c independent of a given b"]).text


def test_explanation_names_its_rules():
    output = run_cli("ask 'P(d|t)' 'P(d)=2%' 'P(t|d)=95%' 'P(~t|~d)=95%' --explain").text
    assert "Complement: P(t | not d) = 1 − P(not t | not d) = 1 − 0.95 = 0.05" in output
    assert "Total probability: P(t) = P(d & t) + P(not d & t) = 0.019 + 0.049 = 0.068" in output
    assert "Conditional probability: P(d | t) = P(d & t) ÷ P(t) = 0.019 ÷ 0.068 = 0.279" in output
    output = run_cli("ask 'P(a & b)' 'P(a)=.5' 'P(b)=.4' 'P(a or b)=.7' --explain").text
    assert "Addition rule: P(a & b) = P(a) + P(b) − P(a or b) = 0.5 + 0.4 − 0.7 = 0.2" in output
    output = run_cli("ask 'P(b)' 'P(a|b)=.9' 'P(a|~b)=.2' 'P(a)=.34' --explain").text
    assert "= (0.34 − 0.2) ÷ (0.9 − 0.2) = 0.2" in output


def test_explanation_solves_simultaneous_facts():
    output = run_cli("ask 'P(a)' 'P(a|b)=.5' 'P(b|a)=.25' 'P(a or b)=1' --explain").text
    assert "P(a & b) = 0.2 P(a & not b) = 0.6 P(not a & b) = 0.2 Every other" in output
    assert "P(a) = 0.2 + 0.6 = 0.8" in output


def test_explanation_shows_distribution_at_each_bound():
    output = run_cli("ask 'P(a & b)' 'P(a)=.7' 'P(b)=.6' --explain").text
    low, high = output.split("in this distribution, which fits the facts")[1:]
    assert "P(a & b) = 0.3 P(a & not b) = 0.4 P(not a & b) = 0.3 Every" in low
    assert "P(a & b) = 0.6 P(a & not b) = 0.1 P(not a & not b) = 0.3 Every" in high
    assert "as close to 0% as you like" in run_cli("ask 'P(a|b)' 'P(b|a)=.9' --explain").text


def test_json_and_csv_output():
    line = "ask P(a)=0.7 P(b)=0.4 P(a|b) P(~a)"
    # Both hold in 10% to 40% of cases.
    rest = F(3, 10)
    ranged, fixed = {"question": "P(a|b)", "value": None}, {"question": "P(~a)", "value": rest}
    answers = [
        ranged | {"exact": None, "bounds": [F(1, 4), 1]},
        fixed | {"exact": "3/10", "bounds": [rest, rest]},
    ]
    assert_matches(run_json(line), {"answers": answers, "independent": None})
    assert_matches(
        run_csv(line), [ranged | {"low": F(1, 4), "high": 1}, fixed | {"low": rest, "high": rest}]
    )
    assert_matches(run_json(f"{line} P(a,b)=0.28"), {"independent": True})
    assert_matches(run_json(f"{line} P(a,b)=0.29"), {"independent": False})


def test_priors_that_sum_to_one_suggest_a_partition():
    output = run_cli(["ask", *MACHINES]).text
    statement = "a, b and c are mutually exclusive"
    assert f'add "{statement}", and the answer is 29.4%' in output
    assert "Knowing" not in output
    assert get_first_answer(*MACHINES, statement)["value"] == F(5, 17)
    assert "sum to 1" not in run_cli(["ask", *MACHINES[:3], "P(c)=.1", *MACHINES[4:]]).text


def test_explanation_of_partition_uses_total_probability():
    output = run_cli(["ask", *MACHINES, "a, b, c are mutually exclusive", "--explain"]).text
    assert "P(d) = P(a & d) + P(b & d) + P(c & d) = 0.005 + 0.006 + 0.006 = 0.017" in output


def test_unknown_name_is_not_corrected_to_its_opposite():
    error = run_cli("ask 'P(female)' 'P(male)=.5'").stderr
    assert "male" not in error.replace("female", "")


def test_report_lists_its_facts():
    output = run_cli("scenario burglary").text
    assert "Facts P(burglary) = 0.001 P(quake) = 0.002 burglary independent of quake" in output


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        (["P(b)", "P(a)=.2", "P(b) = 1 - 0.5 P(a)"], F(9, 10)),
        (["P(a)", "P(a)+P(b)=1.2", "P(a)-P(b)=-0.1"], F(11, 20)),
        (["P(a)", "P(a or b)=.8", "P(a, b)=.1", "P(b)=P(a)+30%"], F(3, 10)),
        (["P(a|b)", "P(a|b)+P(a|not b)=1", "P(b)=.3", "P(a)=.6"], F(1, 4)),
        (["P(a|b)", "P(a|b) = P(a) + 1e-1", "P(a)=.6"], F(7, 10)),
        (["P(a|b)", "a implies b", "P(a)=.2", "P(b)=.5"], F(2, 5)),
        (["P(b|w)", "w means a and v", "v means b or c", *INDEPENDENT_FACTS], F(10, 13)),
        (["P(a)", "w means a or b", "P(w)=.7", "P(b)=.4", "P(a, b)=.2"], F(1, 2)),
        (["P(a|b)", "N(a, b)=30", "N(not a, b)=20"], F(3, 5)),
        (["N", "N(a)=30", "P(a)=20%"], 150),
        (["N(a)", "N=12345", "N(not a)=0"], 12345),
        (["n(a)", "n(a) = n(b) + 2", "n(a or b)=8", "n(a and b)=0"], 5),
        (["N(a, b)", "N=200", "N(a) = 0.4 N", "P(b|a)=1/4"], 20),
    ],
)
def test_linear_facts_definitions_and_counts(statements, expected):
    assert get_first_answer(*statements)["value"] == expected
    assert run_cli(["ask", *statements, "--explain"]).exit_code == 0


def test_count_may_be_bounded_or_unbounded():
    facts = ["N(a)=80", "N(b)=50"]
    assert get_first_answer("N(a, b)", "N=100", *facts)["bounds"] == [30, 50]
    assert "N is 80 or more" in run_cli(["ask", "N", *facts, "--explain"]).text
    assert run_cli(["ask", "N", *facts, "-q"]).stdout == "80..inf\n"


def test_independence_question_in_each_format():
    line = "ask 'is a independent of b?' 'are a, c independent?' 'is b independent of c' "
    line += "P(a)=P(b)=P(c)=1/2 P(a,b)=1/4 P(a,c)=0.3"
    assert [row["value"] for row in run_json(line)["answers"]] == [True, False, None]
    assert [row["value"] for row in run_csv(line)] == [True, False, None]
    assert run_cli(f"{line} -q").stdout.split() == ["true", "false", "null"]
    output = run_cli(f"{line} --explain").text
    assert "b? Yes. are a, c independent? No. is b independent of c? The facts leave it" in output
    assert "P(a & c) = 0.3 with the product of P(a) = 0.5 and P(c) = 0.5" in output
