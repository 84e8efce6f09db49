"""Joint distributions for `ask`, checked against enumeration and SciPy."""

import re
from fractions import Fraction as F
from itertools import product
from math import prod

import numpy as np
import pytest
from helpers import get_first_answer, run_ask, run_cli
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

EVENT_NAMES = "abcdef"
CELLS = list(product((True, False), repeat=3))
EVENTS = {
    "a": lambda a, b, c: a,
    "b": lambda a, b, c: b,
    "not c": lambda a, b, c: not c,
    "a & b": lambda a, b, c: a and b,
    "~a, c": lambda a, b, c: not a and c,
    "b or c": lambda a, b, c: b or c,
    "a ∪ b ∩ ¬c": lambda a, b, c: a or (b and not c),
    "!(a or b)": lambda a, b, c: not (a or b),
    "a or b or c or a'": lambda a, b, c: True,
}
CONDITIONALS = st.tuples(*[st.sampled_from(list(EVENTS))] * 2)


def format_literals(literals):
    return ", ".join(
        ("" if truth else "not ") + EVENT_NAMES[index] for index, truth in literals.items()
    )


def format_probability(event, condition):
    return (
        f"P({format_literals(event)} | {format_literals(condition)})"
        if condition
        else f"P({format_literals(event)})"
    )


def is_satisfied(literals, cell):
    return all(cell[index] == truth for index, truth in literals.items())


def compute_conditional(joint, event, condition):
    denominator = sum(p for cell, p in joint.items() if is_satisfied(condition, cell))
    numerator = sum(
        p
        for cell, p in joint.items()
        if is_satisfied(condition, cell) and is_satisfied(event, cell)
    )
    return F(numerator, denominator) if denominator else None


def generate_literals(size, min_size=0):
    return st.dictionaries(st.integers(0, size - 1), st.booleans(), min_size=min_size, max_size=3)


@st.composite
def generate_networks(draw):
    """Draw (statements, joint distribution, event, condition) for a random Bayesian network."""
    size, tables, statements = draw(st.integers(2, 6)), [], []
    for index in range(size):
        parents = sorted(draw(st.sets(st.integers(0, index - 1), max_size=2))) if index else []
        rows = product((True, False), repeat=len(parents))
        table = {row: F(draw(st.integers(1, 9)), 10) for row in rows}
        tables.append((parents, table))
        for row, value in table.items():
            statements.append(
                f"{format_probability({index: True}, dict(zip(parents, row, strict=True)))}={value}"
            )
        if others := [EVENT_NAMES[other] for other in range(index) if other not in parents]:
            whether = " given whether " + ", ".join(EVENT_NAMES[parent] for parent in parents)
            statements.append(
                f"{EVENT_NAMES[index]} independent of {', '.join(others)}{whether * bool(parents)}"
            )

    def get_factor(cell, index):
        value = tables[index][1][tuple(cell[parent] for parent in tables[index][0])]
        return value if cell[index] else 1 - value

    cells = product((True, False), repeat=size)
    joint = {cell: prod(get_factor(cell, index) for index in range(size)) for cell in cells}
    return (
        draw(st.permutations(statements)),
        joint,
        draw(generate_literals(size, 1)),
        draw(generate_literals(size)),
    )


def build_masks(event, condition):
    """Return masks over `CELLS` for the numerator and denominator of P(event | condition)."""
    denominator = [bool(EVENTS[condition](*cell)) for cell in CELLS]
    return [
        EVENTS[event](*cell) and given for cell, given in zip(CELLS, denominator, strict=True)
    ], denominator


@settings(max_examples=40)
@given(generate_networks())
def test_network_matches_enumeration(network):
    statements, joint, event, condition = network
    answer = get_first_answer(format_probability(event, condition), *statements)
    assert answer["value"] == compute_conditional(joint, event, condition)


@settings(max_examples=15)
@given(generate_networks())
def test_every_derivation_step_is_true(network):
    statements, joint, event, condition = network
    result = run_cli(
        ["ask", format_probability(event, condition), *statements, "--explain", "--json", "--exact"]
    )

    def parse_literals(text):
        tokens = [word.split() for word in text.split(" & ") if word]
        return {EVENT_NAMES.index(word[-1]): len(word) == 1 for word in tokens}

    def substitute_value(match):
        value = compute_conditional(joint, parse_literals(match[1]), parse_literals(match[2] or ""))
        return f"F('{value}')"

    for line in result.json["working"]:
        if (equation := line.partition(": ")[2]) and not re.search(" or |thing|X", equation):
            equation = re.sub(r"(\d+/\d+)", r"F('\1')", equation)
            equation = re.sub(r"P\(([^|)]*?)(?: \| ([^)]*))?\)", substitute_value, equation)
            sides = equation.translate(str.maketrans("×÷−", "*/-")).split(" = ")
            assert len({eval(side, {"F": F}) for side in sides}) == 1, line


@settings(max_examples=40)
@given(st.integers(4, 6), st.data())
def test_ranges_among_many_events_match_scipy(size, data):
    cells = list(product((True, False), repeat=size))
    weights = data.draw(st.lists(st.integers(0, 3), min_size=len(cells), max_size=len(cells)))
    joint = dict(zip(cells, weights, strict=True))
    pairs = st.tuples(generate_literals(size, 1), generate_literals(size))
    query, *known = data.draw(st.lists(pairs, min_size=2, max_size=14))
    assume(compute_conditional(joint, *query) is not None)
    known = [
        (*conditional, value)
        for conditional in known
        if (value := compute_conditional(joint, *conditional)) is not None
    ]
    tautology = f"P({' or '.join(EVENT_NAMES[:size])} or not a)=1"
    texts = [f"{format_probability(event, condition)}={value}" for event, condition, value in known]
    bounds = get_first_answer(format_probability(*query), tautology, *texts)["bounds"]

    def build_row(event, condition, value):
        return [
            is_satisfied(condition, cell) * (is_satisfied(event, cell) - float(value))
            for cell in cells
        ]

    rows = [*(build_row(*fact) for fact in known), build_row({}, query[1], 0)]
    for sign, bound in zip((1, -1), bounds, strict=True):
        objective = [sign * coefficient for coefficient in build_row(*query, 0)]
        solution = linprog(objective, A_eq=rows, b_eq=[0] * len(known) + [1])
        assert sign * solution.fun == pytest.approx(float(bound), abs=1e-7)


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        (["P(a or b or c)", "P(a)=P(b)=P(c)=1/2", "a, b, and c are independent"], F(7, 8)),
        (["P(c)", "P(a)=P(b)=1/2", "P(a or b or c)=.9", "c, a and b are independent"], F(3, 5)),
        (["P(a or b)", "P(a)=.2", "P(b)=.5", "a and b are mutually exclusive"], F(7, 10)),
        (["P(a)", "P(a)=2P(b)", "P(c)=P(b)/2", "a, b, c are disjoint and exhaustive"], F(4, 7)),
        (["P(b|a)", "P(a|b)=.3", "P(a)=3*P(b)"], F(1, 10)),
        (["P(t|d)", "P(t|d)=4 P(t|~d)", "P(d)=.1", "P(t)=.13"], F(2, 5)),
        (["P(b)", "P(a|b)=P(b|a)", "P(a&b)=.1", "P(a)=.4"], F(2, 5)),
        (["P(a)", "P(a|b)=.25", "a independent of b"], F(1, 4)),
        (["P(it is wet|b)", ".25=P(it is wet)", "it is wet is independent of b"], F(1, 4)),
        (
            ["P(a|b,h,k)", "P(a|h,k)=P(a|h,~k)=.2", "a independent of b given h and whether k"],
            F(1, 5),
        ),
    ],
)
def test_relational_facts(statements, expected):
    assert get_first_answer(*statements)["value"] == expected


def test_pairwise_independence_is_weaker_than_mutual():
    facts = ["P(a, b, c)", "P(a)=P(b)=P(c)=1/2"]
    assert get_first_answer(*facts, "a, b and c are pairwise independent")["bounds"] == [0, F(1, 4)]


def test_independence_with_possibly_impossible_condition_is_unusable():
    # b implies a, so independence means P(a) = 1 or else P(b) = 0.
    assert (
        "cannot be used" in run_cli(["ask", "P(a)", "P(b, not a)=0", "a independent of b"]).stderr
    )


@given(
    st.lists(st.integers(0, 9), min_size=8, max_size=8),
    st.lists(CONDITIONALS, max_size=7),
    CONDITIONALS,
)
def test_bounds_contain_true_value_and_match_linear_program(weights, conditionals, query):
    def compute_true_value(conditional):
        numerator, denominator = (
            sum(weight for weight, is_selected in zip(weights, mask, strict=True) if is_selected)
            for mask in build_masks(*conditional)
        )
        return F(numerator, denominator) if denominator else None

    assume(compute_true_value(query) is not None)
    facts = {
        conditional: compute_true_value(conditional)
        for conditional in conditionals
        if compute_true_value(conditional) is not None
    }
    texts = [f"P({event} | {condition}) = {value}" for (event, condition), value in facts.items()]
    [answer] = run_ask("P({} | {})".format(*query), "P(a or b or c or not a)=1", *texts)["answers"]
    low, high = answer["bounds"]
    assert low <= compute_true_value(query) <= high

    # Scaling the cells so that the condition sums to 1 makes the ratio linear (Charnes and Cooper).
    numerator, denominator = build_masks(*query)
    rows = [
        [
            in_numerator - float(value) * in_denominator
            for in_numerator, in_denominator in zip(*build_masks(*conditional), strict=True)
        ]
        for conditional, value in facts.items()
    ]
    for sign, bound in ((1, low), (-1, high)):
        solution = linprog(
            [sign * in_numerator for in_numerator in numerator],
            A_eq=[*rows, denominator],
            b_eq=[0] * len(rows) + [1],
        )
        assert sign * solution.fun == pytest.approx(float(bound), abs=1e-7)


@pytest.mark.parametrize(
    ("facts", "independent"),
    [
        (["P(a)=.9", "P(b)=.3", "P(a&b)=.27"], True),
        (["P(b|a)=.3", "P(b|~a)=.3"], True),
        (["P(b|a)=.3", "P(b)=.3"], True),
        (["P(a)=1", "P(b or not b)=1"], True),
        (["P(b|a)=.9", "P(b|~a)=.2"], False),
        (["P(b|a)=.9", "P(b)=.2"], False),
        (["P(a&b)=.3", "P(~a&~b)=.3"], False),
        (["P(a&b)=.25", "P(~a&~b)=.25"], None),
        (["P(a&b)=.2", "P(~a&~b)=.2"], None),
        (["P(a)=.9", "P(b)=.3"], None),
        (["P(b|a)=.9"], None),
    ],
)
def test_independence_is_inferred(facts, independent):
    assert run_ask(*facts)["independent"] is independent


@settings(max_examples=20)
@given(st.lists(st.integers(1, 4), min_size=8, max_size=8), st.lists(CONDITIONALS, max_size=5))
def test_independence_question_matches_scan_of_linear_programs(weights, conditionals):
    """With P(b) fixed, the covariance of a and b is linear, so SciPy can bound it."""
    rows, facts = [], ["P(a or b or c or not a)=1"]
    for event, condition in conditionals:
        numerator, denominator = (np.array(mask, int) for mask in build_masks(event, condition))
        value = F(int(numerator @ weights), int(denominator @ weights))
        rows.append(numerator - float(value) * denominator)
        facts.append(f"P({event} | {condition}) = {value}")
    a, b, _ = np.array(CELLS, int).T

    def find_extrema(objective, *extra_rows):
        matrix = [np.ones(8), *rows, *extra_rows]
        totals = [1] + [0] * (len(matrix) - 1)
        return [s * linprog(s * objective, A_eq=matrix, b_eq=totals).fun for s in (1, -1)]

    shares = np.linspace(*find_extrema(b), 5)
    covariances = [x for share in shares for x in find_extrema(a * (b - share), b - share)]
    answer = get_first_answer("is a independent of b?", *facts)["value"]
    assert (answer is True) == (max(map(abs, covariances)) < 1e-9)
    if min(covariances) < -1e-9 and max(covariances) > 1e-9:
        assert answer is None
    if min(covariances) > 0.02 or max(covariances) < -0.02:
        assert answer is False


@pytest.mark.parametrize(
    ("question", "facts", "expected"),
    [
        ("is a independent of b?", ["P(a,b)=.3", "P(~a,~b)=.3", "P(c)=.5"], False),
        ("is a independent of b?", ["P(a,b)=.25", "P(~a,~b)=.25", "P(c)=.5"], None),
        ("is a independent of b or c?", ["P(a)=P(b)=P(c)=.5", "a, b, c are independent"], True),
        ("are a, b, c independent?", ["P(a)=P(b)=P(c)=.5", "a, b, c pairwise independent"], None),
        ("is a independent of b given c?", ["P(a|b,c)=P(a|~b,c)=.2"], True),
        ("is a independent of b given whether c?", ["P(a|b,c)=P(a|~b,c)=.2"], None),
        ("are a and b mutually exclusive?", ["P(a)=P(b)=.6"], False),
        ("are a and b mutually exclusive?", ["P(a)=P(b)=.3", "P(a or b)=.6"], True),
        ("does a imply b?", ["P(b|a)=1"], True),
    ],
)
def test_relation_questions(question, facts, expected):
    assert get_first_answer(question, *facts)["value"] is expected
