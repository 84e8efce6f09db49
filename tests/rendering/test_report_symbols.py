"""Each P(…) in a report has one value, which an enumeration of the sample space confirms."""

import re
import shlex
from fractions import Fraction as F
from itertools import product
from math import prod

import pytest
from helpers import run_cli
from hypothesis import given, settings
from hypothesis import strategies as st

TWENTIETHS = st.integers(1, 19).map(lambda numerator: F(numerator, 20))
RESULT_PATTERN = r"(?:test (\d) )?(positive|negative)"


def find_statements(arguments):
    """Return each (symbol, value) stated in the headline or the explanation."""
    lines = run_cli([*arguments, "--explain", "--exact", "--json"]).json["working"]
    lines.append(
        run_cli([*arguments, "--exact"])
        .text.partition(" up ")[0]
        .partition(" down ")[0]
        .partition(" unchanged")[0][:200]
    )
    symbol, number = r"P\(((?:[^()]|\([^()]*\))*)\)", r"([0-9]+(?:/[0-9]+)?)"
    matches = [re.search(rf"{symbol} = (?:.* = )?{number}$", line) for line in lines]
    pairs = [match.groups() for match in matches if match]
    pairs += re.findall(rf"{symbol}, here {number}", " ".join(lines))
    return [(name, F(value)) for name, value in pairs]


def compute_probability(symbol, prior, tests):
    """Return P(event | condition) by enumeration. A count stands for every order of its results."""
    event, _, condition = symbol.partition(" | ")

    def split_terms(text):
        hypothesis = re.match(r"(no )?condition(?: and |$)", text)
        rest = text[hypothesis.end() :] if hypothesis else text
        return (hypothesis and not hypothesis[1]), rest.removesuffix(" next")

    def list_sequences(text):
        if counts := re.findall(
            r"([0-9]+) (positive|negative)s?(?:,|$)", re.sub(r"test \d", "", text)
        ):
            signs = sorted(word for count, word in counts for _ in range(int(count)))
            orders = product(("positive", "negative"), repeat=len(signs))
            return [[("", word) for word in order] for order in orders if sorted(order) == signs]
        assert re.fullmatch(rf"(?:{RESULT_PATTERN}(?:, |$))*", text), text
        return [re.findall(RESULT_PATTERN, text)]

    def compute_mass(*descriptions):
        total = 0
        for truth in (True, False):
            weight = prior if truth else 1 - prior
            for required, results in map(split_terms, descriptions):
                weight *= required in (None, truth) and sum(
                    prod(
                        abs(tests[int(test or 1) - 1][not truth] - (word == "negative"))
                        for test, word in sequence
                    )
                    for sequence in list_sequences(results)
                )
            total += weight
        return total

    return compute_mass(event, condition) / compute_mass(condition)


@settings(max_examples=30)
@given(
    TWENTIETHS,
    st.lists(st.tuples(TWENTIETHS, TWENTIETHS), min_size=1, max_size=2, unique=True),
    st.lists(st.text("+-", min_size=1, max_size=3), min_size=2, max_size=2),
    st.booleans(),
)
def test_each_statement_of_a_posterior_is_true(prior, tests, results, is_counted):
    first = results[0]
    if is_counted and len(tests) == 1:
        first = f"{first.count('+')} of {len(first)}"
    arguments = [f"({value})" for value in (prior, *tests[0])] + [f"--results={first}"]
    for hit_rate, false_alarm in tests[1:]:
        arguments += [
            "--then",
            f"hit-rate=({hit_rate}) false-alarm=({false_alarm}) results={results[1]}",
        ]
    statements = find_statements([*arguments, "--next"])
    assert len(statements) >= 8
    for symbol, value in statements:
        assert value == compute_probability(symbol, prior, tests), symbol


@pytest.mark.parametrize(
    "line",
    [
        "1% 90% 9% --results ++-+-++-",
        "1% 90% 9% --results '2 of 3' --repeat 2 --then +",
        "1% --miss-rate 10% --spec 91% --repeat 2 --rule both --negative",
        "1% 90% 9% --then accuracy=70% --rule either",
        "1% 90% 9% --test a --then 'test=a accuracy=70%' --then lr=3 --then accuracy=60%",
        "1% 90% 9% --hypothesis positive",
        "solve hit-rate --posterior 30% --prior 1% --spec 91% --then accuracy=90%",
        "compare --holds 6=1..6 --holds 8=1..8 --seen 6",
        "compare --holds 'a=5 red,3 tan' --holds 'b=2 red,6 tan' --seen red --without-replacement",
    ],
)
def test_no_symbol_has_two_values(line):
    values = {}
    for symbol, value in find_statements(shlex.split(line)):
        assert values.setdefault(symbol, value) == value, symbol
    assert len(values) > 5


@pytest.mark.parametrize(
    "line", ["1% 90% 9% --hypothesis B", "compare --names A,B --likelihoods 1%,2% --repeat 2"]
)
def test_evidence_is_not_called_b_beside_a_hypothesis_b(line):
    assert "P(B)" not in run_cli(line).stdout
    assert "P(B)" in run_cli(line.replace("B", "C")).stdout


def test_long_ordered_sequence_is_not_written_as_a_count():
    for line in ("1% 90% 9%", "compare --likelihoods 90%,9%"):
        ordered, counted = (
            run_cli(f"{line} --results '{results}' --explain").text
            for results in ("+-+++++", "6 of 7")
        )
        assert not re.search(r"P\([^)]*6 (× )?positives?, 1", ordered)
        assert re.search(r"P\([^)]*6 (× )?positives?, 1", counted)
