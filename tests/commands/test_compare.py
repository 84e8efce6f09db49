from collections import Counter
from fractions import Fraction as F
from itertools import permutations, product
from math import comb

import pytest
from helpers import (
    PERCENT_RATES,
    RATES,
    assert_matches,
    assert_refused,
    build_breakdown,
    from_percents,
    is_close,
    run_cli,
    run_csv,
    run_json,
    write_file,
)
from hypothesis import assume, given
from hypothesis import strategies as st

import bayescli

COLOURS = ("red", "blue", "green")
urn_contents = st.lists(st.sampled_from(COLOURS), min_size=4, max_size=5)


def test_priors_weights_and_several_observations():
    line = "compare --names flu,cold,hay --priors 0.1,0.3,0.6 --likelihoods 0.8,0.2,0.1"
    assert run_cli(f"{line} -q --exact").stdout.split() == ["2/5", "3/10", "3/10"]
    data = run_cli(f"{line} --likelihoods 1,1/3,0 --json --exact").json
    assert data["posterior"] == {"flu": "4/5", "cold": "1/5", "hay": "0"}
    assert [step["evidence"] for step in data["steps"]] == ["1/5", "1/2"]
    assert data["evidence"] == "1/10"
    assert (
        run_cli("compare --weights '1,000; 500' --likelihoods 1,1 -q --exact").stdout
        == "2/3\n1/3\n"
    )


def test_expected_value_shows_small_change():
    output = run_cli("compare --likelihoods 52%,48% --values 110,90").text
    assert "100 before, 100.4 after" in output
    assert_refused("compare --likelihoods 52%,48% --values 110,90 -q", "--values", "no room")
    assert (
        run_cli("compare --likelihoods 3/4,1/4 --values -10,10 --json").json["expected"]["after"]
        == -5
    )


@pytest.mark.parametrize(
    "likelihoods", ['["1/2,1/4", "1/2;1/4"]', "[[0.5, 0.25], [0.5, 0.25]]", '["0,4", "0,1"]']
)
def test_likelihoods_in_a_scenario(likelihoods):
    write_file("s.toml", f'command = "compare"\nlikelihoods = {likelihoods}')
    assert run_cli("scenario s.toml -q --exact").stdout == "4/5\n1/5\n"


def test_ten_thousand_hypotheses():
    line = ["compare", "--likelihoods", ",".join(f"1/{sides}" for sides in range(1, 10_001))]
    assert is_close(
        run_cli([*line, "-q"]).stdout.split()[0], 1 / F("9.7876060360443822642")
    )  # H(10,000)
    assert "likeliest of 10,000" in run_cli(line).text
    assert_refused([*line[:2], line[2] + ",1"], "10,000")


@given(PERCENT_RATES, st.lists(st.tuples(PERCENT_RATES, PERCENT_RATES), min_size=1, max_size=5))
def test_two_hypotheses_equal_posterior(prior, tests):
    compared = bayescli.run("compare", priors=[prior, 1 - prior], likelihoods=tests)
    single = bayescli.posterior(prior, then=[{"hit_rate": h, "false_alarm": f} for h, f in tests])
    assert (compared["posterior"]["H1"], compared["evidence"]) == (
        single.posterior,
        single.evidence,
    )


@pytest.mark.parametrize(
    ("line", "fragments"),
    [
        ("--priors 0.33,0.33,0.33 --likelihoods 1,1,1", ["0.99", "--weights"]),
        ("--priors 1,0 --weights 1,2 --likelihoods 1,1", ["--priors", "--weights"]),
        ("--weights 0,0 --likelihoods 1,1", ["all 0"]),
        ("--weights 1,-1 --likelihoods 1,1", ["negative"]),
        ("--weights 1,000,500 --likelihoods 1,1,1", ["semicolons"]),
        ("--names a,b,c --likelihoods 1,1", ["--likelihoods", "2 items for 3"]),
        ("--names a,a --likelihoods 1,1", ["more than once"]),
        ("--likelihoods 1,1 --values 1", ["--values"]),
        ("--likelihoods 70,30", ["70%"]),
        ("--likelihoods 0.5 --likelihoods 0.3", ["nothing to compare"]),
        ("--likelihoods 1,0 --likelihoods 0,1", ["step 2", "impossible"]),
        ("--names a,b", ["likelihoods is missing"]),
    ],
)
def test_invalid_inputs_are_refused(line, fragments):
    assert_refused(f"compare {line}", *fragments)


@given(
    st.lists(urn_contents, min_size=2, max_size=3),
    st.lists(st.sampled_from(COLOURS), min_size=1, max_size=3),
    st.booleans(),
    st.booleans(),
)
def test_contents_match_enumeration_of_all_draws(contents, observed, is_replaced, is_counted):
    normalize = sorted if is_counted else list
    joints = []  # per urn and colour: P(urn, observed draws, next draw has that colour)
    for balls in contents:
        length = len(observed) + 1
        sequences = list(
            product(balls, repeat=length) if is_replaced else permutations(balls, length)
        )
        next_counts = Counter(
            sequence[-1]
            for sequence in sequences
            if normalize(sequence[:-1]) == normalize(observed)
        )
        joints.append(
            {colour: F(next_counts[colour], len(sequences) * len(contents)) for colour in COLOURS}
        )
    evidence = sum(sum(joint.values()) for joint in joints)
    assume(evidence)

    def format_counts(balls):
        return ",".join(f"{count} {colour}" for colour, count in Counter(balls).items())

    result = bayescli.compare(
        holds=[f"u{index}={format_counts(balls)}" for index, balls in enumerate(contents)],
        seen=format_counts(observed) if is_counted else ",".join(observed),
        without_replacement=not is_replaced,
    )
    assert result.evidence == evidence
    assert list(result.posterior.values()) == [sum(joint.values()) / evidence for joint in joints]
    for colour in COLOURS:
        assert result.next.get(colour, 0) == sum(joint[colour] for joint in joints) / evidence


def test_derived_likelihoods_are_shown():
    line = "compare --holds 'a=5 red,3 blue' --holds 'b=2 red,6 blue' --seen '2 red,1 blue'"
    assert "5 × red, 3 × blue 3 orders × (5/8)^2 × 3/8" in run_cli(line).text
    output = run_cli(f"{line} --without-replacement --next").text
    assert "3 orders × 2/8 × 1/7 × 6/6" in output
    assert "Next, from the same source: red and blue each at 50%." in output  # 5/6 × 3/5


def test_exhausted_urn_is_reported():
    line = "compare --holds a=red,blue --holds 'b=2 red,4 blue' --seen red,blue"
    # 1/2 against 2/6 × 4/5, which is 15 to 8.
    assert (
        "nothing left to draw at 15/23"
        in run_cli(f"{line} --without-replacement --exact --next").text
    )


def test_contents_as_percentages():
    line = "compare --holds 'sick=60% high,30% mid,10% low' --holds 'well=5% high,25% mid,70% low'"
    assert run_cli(f"{line} --priors 5%,95% --seen high -q --exact").stdout.split() == [
        "12/31",
        "19/31",
    ]


@given(RATES, RATES, RATES, st.integers(0, 6))
def test_k_of_n_is_binomial_in_posterior_and_compare(prior, hit_rate, false_alarm, heads):
    true, false = (
        comb(6, heads) * p**heads * (1 - p) ** (6 - heads) for p in (hit_rate, false_alarm)
    )
    evidence = prior * true + (1 - prior) * false
    next_positive = (prior * true * hit_rate + (1 - prior) * false * false_alarm) / evidence
    results = f"{heads} of 6"
    single = bayescli.posterior(prior, hit_rate, false_alarm, results=results)
    compared = bayescli.compare(
        priors=[prior, 1 - prior], likelihoods=[hit_rate, false_alarm], results=results
    )
    assert single.evidence == compared.evidence == evidence
    assert single.next.positive == compared.next["positive"] == next_positive


def test_work_limit():
    assert_refused(f"compare --likelihoods {','.join(['1/2'] * 21)} --repeat 100000", "2,000,000")


@pytest.mark.parametrize(
    ("flags", "word"),
    [("--names a,,c", "empty"), ("--names a,b,a", "more than once"), ("--priors 1,1/4,1/4", "1.5")],
)
def test_invalid_lists_are_refused(flags, word):
    assert_refused(f"compare --likelihoods 1/2,1/3,1/4 {flags}", word)


def test_json_and_csv_output():
    line = "compare --names a,b,c --weights 1,2,7 "
    line += "--likelihoods 90%,40%,5% --likelihoods 15%,30%,75%"
    priors, likelihoods = (
        from_percents(10, 20, 70),
        [from_percents(90, 40, 5), from_percents(15, 30, 75)],
    )
    first = build_breakdown("abc", priors, likelihoods[0])
    second = build_breakdown("abc", [row["posterior"] for row in first], likelihoods[1])
    overall = build_breakdown("abc", priors, list(map(F.__mul__, *likelihoods, strict=True)))

    def summarize_rows(rows):
        posteriors = {row["hypothesis"]: row["posterior"] for row in rows}
        return {"evidence": sum(row["joint"] for row in rows), "posterior": posteriors}

    a, b, c = (row["posterior"] for row in overall)
    expected = summarize_rows(overall) | {
        "breakdown": overall,
        "steps": [{"step": 1} | summarize_rows(first), {"step": 2} | summarize_rows(second)],
        "expected": {"before": 10 - 4 + F(21, 10), "after": 100 * a - 20 * b + 3 * c},
    }
    assert_matches(run_json(f"{line} --values 100,-20,3"), expected)
    rows = [row | {"step": 1} for row in first] + [row | {"step": 2} for row in second]
    assert_matches(run_csv(line), rows)
