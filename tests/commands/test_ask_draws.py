"""Draws in `ask`, checked against enumeration of the individual balls."""

import pickle
from fractions import Fraction as F
from itertools import permutations, product

import pytest
from helpers import assert_refused, get_first_answer, run_ask, run_cli
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import bayescli
from bayescli.core.joint import fitting

DICE = "X, Y from 1..6"
WITNESS = ["X from 1..6", "P(says | X = 6)=3/4", "P(says | X != 6)=1/4"]
PREDICATES = {
    "X = 1": lambda x, y, z: x == 1,
    "X != Y": lambda x, y, z: x != y,
    "X + Y > 2Z": lambda x, y, z: x + y > 2 * z,
    "(X - Y)^2 <= Z/2": lambda x, y, z: 2 * (x - y) ** 2 <= z,
    "max(X, Y) - min(Y, Z) = 1": lambda x, y, z: max(x, y) - min(y, z) == 1,
    "abs(X - Z) = 1": lambda x, y, z: abs(x - z) == 1,
    "X * Y is even": lambda x, y, z: x * y % 2 == 0,
    "S is not odd": lambda x, y, z: (x + y + z) % 2 == 0,
    "S is a multiple of 3": lambda x, y, z: (x + y + z) % 3 == 0,
    "X < Y <= Z": lambda x, y, z: x < y <= z,
    "distinct(X, Y, Z) = 2": lambda x, y, z: len({x, y, z}) == 2,
    "exactly 2 of X, Y, Z are 1": lambda x, y, z: (x, y, z).count(1) == 2,
    "neither X nor Z is 1": lambda x, y, z: 1 not in (x, z),
    "X or Y is at least 3": lambda x, y, z: max(x, y) >= 3,
    "(only one of X > 1, Y = Z)": lambda x, y, z: (x > 1) != (y == z),
}
EVENTS = st.recursive(
    st.sampled_from(list(PREDICATES.items())),
    lambda events: (
        events.map(lambda a: (f"not ({a[0]})", lambda *v: not a[1](*v)))
        | st.builds(
            lambda a, b: (f"({a[0]} or {b[0]})", lambda *v: a[1](*v) or b[1](*v)), events, events
        )
        | st.builds(
            lambda a, b: (f"({a[0]} & {b[0]})", lambda *v: a[1](*v) and b[1](*v)), events, events
        )
    ),
    max_leaves=3,
)


@st.composite
def generate_draws(draw):
    """Draw the statements of X, Y and Z, and their equally likely outcomes."""
    counts = {1: draw(st.integers(1, 3))} | {n: draw(st.integers(1, 2)) for n in (2, 3, 5)}
    balls = [value for value, count in counts.items() for _ in range(count)]
    contents = ", ".join(f"{count} x {value}" for value, count in counts.items())
    pairs = permutations(balls, 2)
    statements, outcomes = draw(
        st.sampled_from(
            [
                ([f"X, Y, Z from {contents}"], product(balls, repeat=3)),
                ([f"X, Y, Z from {contents} without replacement"], permutations(balls, 3)),
                (
                    ["Z from 25% 1, 75% 4", f"X, Y from {contents} without replacement"],
                    ((x, y, z) for x, y in pairs for z in (1, 4, 4, 4)),
                ),
            ]
        )
    )
    return [*statements, "S means X + Y + Z"], list(outcomes)


@settings(max_examples=120)
@given(generate_draws(), EVENTS, EVENTS)
def test_draws_match_enumeration(draws, first, second):
    statements, outcomes = draws
    (event, is_event), (condition, is_condition) = first, second
    question = f"P({event} | {condition})"
    if not (kept := [outcome for outcome in outcomes if is_condition(*outcome)]):
        assert_refused(["ask", question, *statements], "impossible")
        return
    expected = F(sum(is_event(*outcome) for outcome in kept), len(kept))
    marginal = F(sum(is_event(*outcome) for outcome in outcomes), len(outcomes))
    answers = run_ask(question, f"is ({event}) independent of ({condition})?", *statements)
    assert [row["value"] for row in answers["answers"]] == [expected, expected == marginal]


@settings(max_examples=30)
@given(generate_draws(), EVENTS, st.sampled_from(list(PREDICATES.items())))
def test_draws_with_a_witness_match_enumeration(draws, reported, asked):
    """The witness's rates fix P(says), and Fréchet bounds within each side fix the range."""
    statements, outcomes = draws
    sides = [[x for x in outcomes if bool(reported[1](*x)) is side] for side in (True, False)]
    assume(all(sides))
    says = [F(3, 4) * len(sides[0]), F(1, 5) * len(sides[1])]
    matches = [sum(asked[1](*outcome) for outcome in side) for side in sides]
    rows = list(zip(says, matches, map(len, sides), strict=True))
    low = sum(max(0, said + count - size) for said, count, size in rows) / sum(says)
    high = sum(min(said, count) for said, count, _ in rows) / sum(says)
    facts = [f"P(says | {reported[0]}) = 3/4", f"P(says | not ({reported[0]})) = 1/5"]
    questions = [f"P({reported[0]} | says)", f"P({asked[0]} | says)"]
    result = bayescli.ask(*questions, *facts, *statements, explain=True)
    assert result.answers[0].value == says[0] / sum(says)
    assert result.answers[1].bounds == [low, high]


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        (["P(A > B)", "A from 4,4,4,4,0,0", "B from 3,3,3,3,3,3"], F(2, 3)),
        (["P(X = Y)", "X and Y from 51% boy, 49% girl"], F("0.5002")),
        (["P(both X and Y are aces)", "X, Y from 4 ace, 48 other without replacement"], F(1, 221)),
        (["P(X = dark red)", "X from 2 dark red, 3 blue"], F(2, 5)),
        (["P(X = K)", "X from 2..10, J, Q, K, A"], F(1, 13)),
        (["P(X = 0)", "X from 00, 0..36"], F(1, 38)),
        (["P(G = a)", "G from A, A, a"], F(1, 3)),
        (["P(x = 1/2)", "X from 0.5, -1, 2"], F(1, 3)),
        (["P(X + Y = 13)", DICE], 0),
        (["P(any of X, Y are sixes)", DICE], F(11, 36)),
        (["P(X > 5 and X = 6)", DICE], F(1, 6)),
        (["P(X+Y is an odd number)", DICE], F(1, 2)),
        (["P(any of rain, X = 6)", DICE, "P(rain)=.4", "rain independent of X = 6"], F(1, 2)),
        (["P(X = 6 | win)", DICE, "X = 6 implies win", "P(win)=1/3"], F(1, 2)),
        (["P(A+B+C+D+E+F = 21)", "A, B, C, D, E, F from 1..6"], F(4332, 6**6)),
    ],
)
def test_draw_notations(statements, expected):
    assert get_first_answer(*statements)["value"] == expected


@pytest.mark.parametrize(
    ("statements", "fragment"),
    [
        (["P(X = green)", "X from 5 red, 3 blue"], '"green"'),
        (["P(X = 7)", DICE], "X cannot be"),
        (["P(X = H)", DICE, "C from H, T"], "X cannot be"),
        (["P(X = 1 | X + Y = 13)", DICE], "P(X = 1 | X + Y = 13) has no answer"),
        (["P(Z = 1)", DICE], '"Z"'),
        (["P(X = 1 or 2)", DICE], "X = 1 or X = 2"),
        (["P(says | red) = .5", "X from red, blue"], "a draw or a value"),
        (["P(X + Y = 2)", "X, Y from red, blue"], "can be a word"),
        (["P(X != Y != 1)", DICE], "ambiguous"),
        (["P(1 / (X - Y) > 0)", DICE], "divides by 0"),
        (["P(X = 1/2Y)", DICE], "no draw"),
        (["P(X + Y = 0 mod 3)", DICE], "no draw"),
        (["P(X ^ 9 ^ 9 > 1)", DICE], "no draw"),
        (["P(__import__(X) = 1)", DICE], "no draw"),
        (["P(S = 1)", "S means S + X", DICE], "circular"),
        (["P(X = 1)", DICE, "x from 1..4"], "two things"),
        (["P(H = T)", "H from H, T"], "two things"),
        (["P(S = 7)", "S means X + Y", "C from S, F", DICE], "no name of its own"),
        (["P(X = 1)", DICE, "P(X = 6) = 1/2"], "the draws and P(X = 6) = 1/2"),
        (["P(X = 1)", DICE, "S = X + Y"], "S means X + Y"),
        ([DICE], "no question"),
        (["P(X = a)", "X, Y from 60% a, 40% b without replacement"], "needs counts"),
        (["P(X = a)", "X, Y, Z from a, b without replacement"], "3 or more"),
        (["P(X = red)", "X, Y from 5 red, 3 blue not put back"], "without replacement"),
        (["P(X = 1)", "X from 1..6, etc"], "continue"),
        (["P(A = 1)", "A, B, C, D, E, F, G, H from 1..6"], "1,000,000 outcomes"),
        (["P(A = 1)", "A, B, C, D from 1..52 without replacement"], "1,000,000 outcomes"),
        (["P(X = a)", "X, Y from 1e-200 a, 1-1e-200 b"], "300 digits"),
        (["P(a,b,c,d,e,f | X = 1) = P(a | X = 2)", DICE], "128 combinations"),
    ],
)
def test_invalid_draws_are_refused(statements, fragment):
    assert_refused(["ask", *statements], fragment)


def test_explanation_counts_outcomes():
    output = run_cli(["ask", "P(X = 3 | X + Y = 4)", DICE, "--explain"]).text
    assert "X, Y from 1..6 with replacement" in output
    assert "has 36 equally likely outcomes" in output
    assert "X + Y = 4: (1, 3), (2, 2), (3, 1). Count: 3" in output
    assert "P(X = 3 | X + Y = 4) = 1 ÷ 3 = 0.333" in output
    output = run_cli(
        ["ask", "P(X = Y)", "X, Y from 3 a, 2 b without replacement", "--explain"]
    ).text
    assert "(a, a) 0.3, (b, b) 0.1. Sum: 0.4" in output
    assert "equally" not in output


def test_explanation_of_witness_uses_total_probability():
    output = run_cli(["ask", "P(X = 6 | says)", *WITNESS, "--explain", "--exact"]).text
    assert "Product rule: P(says & X = 6) = P(X = 6) × P(says | X = 6) = 1/6 × 3/4 = 1/8" in output
    assert "Total probability: P(says) =" in output


def test_result_with_draws_pickles():
    result = bayescli.ask("P(X = 6 | says)", "P(X = 1)", *WITNESS)
    assert [row.value for row in pickle.loads(pickle.dumps(result)).answers] == [F(3, 8), F(1, 6)]


TOKENS = (
    "X§Y§C§S§w§a§b§N§N(§P(§(§)§)§ = §=§ != §>§ <= § + §-§*§/§^§0§1§6§0.5§H§, § and § or §not § | "
    "§ is § are §even§max(§abs(§at least 2 of §none of §only § of § means § implies § from §1..3§?"
    "§is § independent of § without replacement"
)
FRAGMENTS = st.lists(st.sampled_from(TOKENS.split("§")), max_size=7).map("".join)
TEMPLATES = ["{}", "P({})", "P(a | X{}) = .5", "P(a) = {}", "v means {}", "Z from {}", "is {}?"]


@settings(max_examples=300)
@given(st.sampled_from(TEMPLATES), FRAGMENTS)
def test_grammar_answers_or_refuses(template, fragment):
    known = [DICE, "C from H, T", "S means X + Y", "w means a or X = 1", "P(a | b) = .5", "P(w)"]
    result = run_cli(["ask", *known, f"--facts={template.format(fragment)}", "--explain"])
    assert result.exit_code == 0 or (result.exit_code == 2 and not result.stdout)


@pytest.mark.parametrize("event", ["X is 5 or more", "X is even and prime", "X or Y > 4 or so"])
def test_comparison_does_not_run_into_a_new_event(event):
    assert_refused(["ask", DICE, f"P(w | {event}) = 0.9", "P(w)"], "may continue the comparison")


@pytest.mark.parametrize("name", ["odd", "sum is 7", "total is even", "x shows 5"])
def test_description_of_draws_is_not_a_new_event(name):
    assert_refused(["ask", DICE, f"P(w | {name}) = 0.9", "P(w)"], f'"{name}", a draw or a value')


def test_event_that_occurs_alone_may_follow_a_comparison():
    answer = run_cli(["ask", "P(X = 6 or says)", *WITNESS, "-q", "--exact"]).stdout
    assert F(answer.strip()) == F(1, 6) + F(5, 6) * F(1, 4)


@pytest.mark.parametrize(
    ("question", "expected"),
    [("P(X and Y are both even)", "1/4"), ("P(X, Y are all 6)", "1/36"), ("P(X + Y = 7)?", "1/6")],
)
def test_question_as_posed(question, expected):
    assert run_cli(["ask", DICE, question, "-q", "--exact"]).stdout.strip() == expected


@pytest.mark.parametrize("event", ["X or Y are both 6", "X and Y are not both 6"])
def test_both_is_not_dropped_where_it_changes_the_meaning(event):
    assert_refused(["ask", DICE, f"P({event})"], '"both 6"')


def test_unknown_value_lists_the_values():
    draws = "X, Y from 5 red and 3 blue balls without replacement"
    assert_refused(["ask", draws, "P(Y = blue)"], "values are red and blue balls", columns=300)


@pytest.mark.parametrize("draws", [["X, Y from 1..1000000"], ["X from 1..9999", "Y from 1..9999"]])
def test_large_range_is_refused_before_it_is_listed(draws, monkeypatch):
    monkeypatch.delattr("bayescli.commands.ask.UrnParser")
    assert_refused(["ask", *draws, "P(X = Y)"], "limit of 1,000,000 outcomes")


def test_relation_is_quoted_in_its_heading():
    output = run_cli(["ask", DICE, "is X = 1 independent of Y = 2?", "--explain"]).text
    assert 'The working for "is X = 1 independent of Y = 2?"' in output


def test_markdown_keeps_a_sentence_with_equations_as_text():
    facts = ["P(a) + P(b) = 0.9", "P(a) = P(b) + 0.1"]
    output = run_cli(["ask", "P(a)", *facts, "--explain", "--format", "markdown"]).stdout
    assert "\n- The facts must be solved together." in output


def test_independence_reuses_visited_vertices(monkeypatch):
    calls, project = [], fitting._project_polytope
    monkeypatch.setattr(fitting, "_project_polytope", lambda *x: calls.append(x) or project(*x))
    facts = ["P(a | b or c) = 0.4", "P(d | e or f) = 0.6", "P(b | f) = 0.5"]
    assert get_first_answer("is a, b, c independent of d, e, f?", *facts)["value"] is None
    assert len(calls) < 60  # of 81 equations


@pytest.mark.parametrize("question", ["E(X | Y = 2)", "Var[X]"])
def test_expectation_is_refused_by_name(question):
    assert_refused(f'ask "X, Y from 1..6" "{question}"', "is a mean or a variance")
