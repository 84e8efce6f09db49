"""The grammar of `--holds` and `--seen`."""

from fractions import Fraction as F

import pytest
from helpers import assert_refused, run_cli

import bayescli


def test_contents_in_english():
    line = (
        "compare --holds 'a=3 red balls and 1 blue' --holds 'b=2 red balls, and 2 blue' -q --exact"
    )
    assert run_cli(f"{line} --seen 'red ball'").stdout.split() == ["3/5", "2/5"]
    assert run_cli(f"{line} --seen '1 red ball and 2 blues'").stdout.split() == ["3/11", "8/11"]
    assert_refused(line.replace("2 red balls", "1 red ball"), "may mean", "red balls")


@pytest.mark.parametrize(
    ("first", "second", "seen"),
    [
        ("3 red,2 blue balls", "1 red,4 blue", "blue"),
        ("5 red 3 blue", "2 red,6 blue", "red"),
        ("two red,one blue", "1 red,6 blue", "red"),
        ("all red", "1 red,4 blue", "red"),
        ("1-6", "1..8", "3"),
        ("1 1 2 2 3 3", "1..6", "2"),
        ("heads and tails", "heads,heads", "heads"),
        ("3R,2B", "1R,4B", "R"),
        ("3 red,2 blue", "1 red,4 blue", "not red"),
    ],
)
def test_ambiguous_contents_are_refused(first, second, seen):
    result = run_cli(["compare", "--holds", f"a={first}", "--holds", f"b={second}", "--seen", seen])
    assert (result.exit_code, result.stdout) == (2, "")
    assert "Write it like" in result.stderr


@pytest.mark.parametrize(
    ("first", "second", "seen", "expected"),
    [
        ("1 to 4", "{1,2,3,4,5,6}", "4", F(3, 5)),
        ("1..5,5x6", "1..6", "6", F(3, 4)),
        ("75%heads,25%tails", "heads,tails", "heads", F(3, 5)),
        ("A,a", "A,A", "A,A,A", F(1, 9)),
        ("dark red,0 red", "red,blue", "red", 0),
        ({"r": 1 / 3, "b": 2 / 3}, "r", "r", pytest.approx(0.25)),
    ],
)
def test_contents_notations(first, second, seen, expected):
    assert bayescli.compare(holds={"a": first, "b": second}, seen=seen).posterior["a"] == expected


@pytest.mark.parametrize(
    ("line", "fragments"),
    [
        ("--holds a=red --holds b=blue --seen rde", ["Did you mean red?"]),
        ("--holds 'a=60% red,30% blue' --holds b=red --seen red", ["0.9, not 1"]),
        ("--holds 'a=60% red,40% blue' --holds b=red --seen red --without-replacement", ["share"]),
        ("--holds a=red --holds b=red,blue --seen red,red --without-replacement", []),
        ("--holds a=6..1 --holds b=1..8 --seen 1", ["1..6"]),
        ("--holds a=1..1000000 --holds b=1..8 --seen 1", ["200,000 outcomes"]),
        ("--holds a=1..6 --holds b=1..8 --seen '2 6'", ["ambiguous"]),
        ("--holds a=1..6 --holds b=1..8 --seen '100001 x 6'", ["100,000"]),
        ("--holds a=1..6 --holds b=1..8 --likelihoods .1,.2", ["--holds", "--likelihoods"]),
        ("--holds a=1..6 --holds b=1..8 --results +", ["--results"]),
        ("--likelihoods .1,.2 --seen red", ["--holds"]),
    ],
)
def test_invalid_contents_are_refused(line, fragments):
    assert_refused(f"compare {line}", *fragments)


@pytest.mark.parametrize(
    "contents", ["1..1,000", "1..2,500", "1.000 red", "12,50 red;", "1,2,…,6", "1,2,...,6", "HH"]
)
def test_ambiguous_numbers_in_contents_are_refused(contents):
    assert_refused(
        ["compare", "--holds", f"a={contents}", "--holds", "b=H,T,1,3 red", "--seen", "1"],
        "--holds",
    )


@pytest.mark.parametrize("contents", ["1..1,000;", "1..1e3", "1 to 1 000"])
def test_range_of_outcomes_follows_the_number_grammar(contents):
    assert bayescli.compare(holds={"a": contents, "b": "1..10"}, seen="5").posterior["a"] == F(
        1, 101
    )


@pytest.mark.parametrize("contents", ["1..6,etc", "1,2,3,and so on", "1,2,usw,6", "1,2,3 etc"])
def test_lone_word_among_numbers_is_refused(contents):
    assert_refused(["compare", f"--holds=a={contents}", "--holds=b=1..8", "--seen=1"], "continue")


@pytest.mark.parametrize(("contents", "size"), [("1..6,1 x joker", 7), ("1..10,J,Q,K", 13)])
def test_words_among_numbers_are_outcomes(contents, size):
    result = run_cli(["compare", f"--holds=a={contents}", "--holds=b=1..8", "--seen=1", "--json"])
    assert result.json["posterior"]["a"] == pytest.approx(8 / (8 + size))
