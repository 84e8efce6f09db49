"""The grammar of events and statements in `ask`."""

from fractions import Fraction as F
from itertools import product

import pytest
from helpers import assert_refused, find_interpretations, get_first_answer, run_ask, run_cli

FACTS = ["P(A)=0.3", "P(B)=0.5", "P(rain)=0.2", "P(wind)=0.4"]


def test_conditional_probability_notations():
    for question in ("P(On Time|b)", "Pr[on time given b] = ?", "p( not not (on  time) | b )"):
        facts = "P(on time)=2%", "P(b|on time)=.95", "P(b^c|on time')=95%"
        [answer] = run_ask(question, *facts)["answers"]
        assert answer["value"] == answer["exact"] == F(19, 68)


def test_caret_marks_error_position():
    _, text, caret, _ = run_cli(["ask", "P(a & | b)", "P(a)=1"]).stderr.splitlines()
    assert text[caret.index("^")] == "|"


def test_complement_notations():
    for complement in ("no D", "D\u0304"):
        [answer] = run_ask("P(D|T+)", "P(D)=2%", "P(T+|D)=95%", f"P(T+|{complement})=5%")["answers"]
        assert answer["value"] == F(19, 68)
    assert (
        run_cli("ask 'P(D|+)' 'P(D)=2%' 'P(+|D)=95%' 'P(-|~D)=95%' -q --exact").stdout == "19/68\n"
    )
    assert '"not NAME"' in run_cli("ask 'P(sick|t)' 'P(t|sick)=.9' 'P(t|well)=.1' -q").stderr


@pytest.mark.parametrize(
    ("event", "tenths"),
    [
        ("neither A nor B", 3),
        ("A but not B", 3),
        ("B \\ A", 2),
        ("either A or B", 7),
        ("both A and B", 2),
    ],
)
def test_events_in_english(event, tenths):
    [answer] = run_ask(f"P({event})", "P(A)=.5", "P(B)=.4", "P(A, B)=.2")["answers"]
    assert answer["value"] == F(tenths, 10)


@pytest.mark.parametrize(
    ("event", "percent"),
    [
        ("not either A or B", 30),
        ("not both A and B", 80),
        ("C and either A or B", 7),
        ("C but not both A and B", 8),
        ("A or B but not C", 63),
        ("either (A and B) or C", 28),
    ],
)
def test_precedence_of_english_operators(event, percent):
    facts = ["P(A)=.5", "P(B)=.4", "P(C)=.1", "A, B and C are independent"]
    assert run_ask(f"P({event})", *facts)["answers"][0]["value"] == F(percent, 100)


@pytest.mark.parametrize(
    ("fact", "fragments"),
    [
        ("P(either A or B and A)=.5", "Add brackets"),
        ("P(A but not B or B but not A)=.5", "Add brackets"),
        ("P(neither)=.3", '"neither A nor B"'),
        ("P(non-A)=.5", '"not A"'),
        ("P(Ac)=.5", '"not A"'),
        ("P(a)=.1", "A and a are one event"),
        ("P(GG)=P(gg)", "differ more"),
    ],
)
def test_ambiguous_shorthand_is_refused(fact, fragments):
    assert_refused(["ask", "P(A)=.5", "P(B)=.4", fact], fragments)


@pytest.mark.parametrize(
    "name",
    [
        "AUB",
        "AnB",
        "A_or_B",
        "AorB",
        "only A",
        "A alone",
        "notA",
        "norain",
        "without wind",
        "exactly one",
        "heavy rain",
    ],
)
def test_expression_never_becomes_a_new_event(name):
    assert_refused(["ask", *FACTS, f"P({name})=0.1"], f'"{name}" would be an event of its own')


@pytest.mark.parametrize("name", ["train", "has a cold", "heavy_rain", "A1", "Bob", "at_least_one"])
def test_other_names_are_events(name):
    assert run_cli(["ask", *FACTS, f"P({name})=0.1", f"P(not {name})", "-q"]).stdout == "0.9\n"


def test_comma_with_or_is_refused_with_interpretations():
    facts = ["P(a)=0.3", "P(b)=0.5", "P(c)=0.2", "a, b and c are independent"]
    interpretations = find_interpretations(run_cli(["ask", "P(a, b or c)", *facts]).stderr)
    values = [
        run_cli(["ask", f"P({interpretation})", *facts, "-q"]).value
        for interpretation in interpretations
    ]
    assert values == [F("0.18"), F("0.32")]


@pytest.mark.parametrize("question", ["P(d | +, +)", "P(+ and + | d)", "P(d | -, +, -)"])
def test_repeated_event_is_refused(question):
    assert_refused(["ask", question, "P(d)=0.01", "P(+|d)=0.9", "P(+|not d)=0.1"], "twice")


@pytest.mark.parametrize(
    "independence",
    [
        "a independent of b",
        "B is independent from A.",
        "a and b are independent",
        "a, b independent",
        "a and b are mutually independent of each other",
        "a ⊥ b",
        "not a independent of b'",
        "P(a | b) = P(a)",
        "P(b) = P(b | not a)",
        "P(a|b) = P(a|~b)",
        "P(a & b) = P(a) P(b)",
        "P(a)*P(b) = P(a, b)",
    ],
)
def test_independence_notations(independence):
    # 1 - 0.79 = (1 - 0.3) × (1 - P(b))
    assert get_first_answer("P(b)", "P(a)=.3", "P(a or b)=.79", independence)["value"] == F(7, 10)


@pytest.mark.parametrize(
    ("event", "predicate"),
    [
        ("at least 2 of A, B, C", lambda a, b, c: a + b + c >= 2),
        ("at most one of A, B and C", lambda a, b, c: a + b + c <= 1),
        ("Exactly two of A, B, and C", lambda a, b, c: a + b + c == 2),
        ("more than 1 of A, B, C", lambda a, b, c: a + b + c > 1),
        ("no more than 2 of A, B, C", lambda a, b, c: a + b + c <= 2),
        ("fewer than 2 of A, B, C", lambda a, b, c: a + b + c < 2),
        ("no less than 2 of A, B, C", lambda a, b, c: a + b + c >= 2),
        ("none of A, B, not C", lambda a, b, c: not a and not b and c),
        ("any of A or B", lambda a, b, c: a or b),
        ("not all of A, B, C", lambda a, b, c: not (a and b and c)),
        ("only one of A, (B or C)", lambda a, b, c: a != (b or c)),
        ("only B of A, B, C", lambda a, b, c: b and not a and not c),
        ("only A and C of A, B, C", lambda a, b, c: a and c and not b),
        ("C and exactly 1 of A, B", lambda a, b, c: c and a != b),
        ("(any of A, B) and not C", lambda a, b, c: (a or b) and not c),
    ],
)
def test_counting_phrases(event, predicate):
    facts = ["P(A)=1/2", "P(B)=1/3", "P(C)=1/7", "A, B and C are independent"]
    rolls = list(product(range(2), range(3), range(7)))
    expected = F(sum(predicate(*(face == 0 for face in roll)) for roll in rolls), len(rolls))
    assert get_first_answer(f"P({event})", *facts)["value"] == expected


@pytest.mark.parametrize(
    ("event", "fragment"),
    [
        ("2 of A, B, rain", '"exactly 2 of" or "at least 2 of"'),
        ("at least 3 of A, B", "3 of only 2"),
        ("exactly 1 of A, A", "different events"),
        ("exactly 1 of A", "different events"),
        ("exactly 1 of A, B or rain", "Add brackets"),
        ("any of A, B & rain", "Add brackets"),
        ("any of A, B and not rain", "Add brackets"),
        ("any of A and B and rain", "Add brackets"),
        ("any of A, B and any of rain, wind", "Add brackets"),
        ("only rain of A, B", "does not list"),
    ],
)
def test_ambiguous_counting_is_refused(event, fragment):
    assert_refused(["ask", *FACTS, f"P({event})"], fragment)


@pytest.mark.parametrize(("phrase", "percent"), [("only A", 20), ("at least one", 70)])
def test_counting_without_a_list_suggests_one(phrase, percent):
    facts = ["P(A)=.3", "P(B)=.5", "P(A, B)=.1"]
    assert_refused(["ask", *facts, f"P({phrase})"], f'"{phrase} of A, B"')
    assert get_first_answer(f"P({phrase} of A, B)", *facts)["value"] == F(percent, 100)
