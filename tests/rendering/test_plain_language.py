"""The sentences of `--plain-language`."""

import re

import pytest
from helpers import assert_refused, run_cli

STUDY = "table --tp 27 --fn 3 --fp 2 --tn 78"
FINDINGS = "compare --names flu,cold --likelihoods fever=80%,20% --likelihoods cough=80%,60%"
TECHNICAL_TERMS = r"(?i)P\(|[%=×]|likelihood|posterior|prior|odds|sensitivity|interval"


def run_plain(line):
    output = run_cli(f"{line} --plain-language").text
    assert not re.search(TECHNICAL_TERMS, output)
    return output


def test_one_test_is_told_in_natural_frequencies():
    assert run_plain("2% 95% 5%") == (
        "Picture 1,000 people. For 20 of them the condition is present. Of those, 19 test positive."
        " Of the other 980, 49 test positive. So 68 test positive, and the condition is present for"
        " 19 of them. With this result, the chance that the condition is present is about 28 in"
        " 100."
    )


@pytest.mark.parametrize(
    ("prior", "phrase"),
    [
        ("1/4", "25 in 100"),
        ("1/3", "about 33 in 100"),
        ("1/500", "1 in 500"),
        ("1/932", "about 1 in 930"),
        ("2/99", "about 1 in 50"),
        ("0.999", "more than 99 in 100 (the chance against is 1 in 1,000)"),
        ("1e-13", "less than 1 in 1,000,000,000,000"),
        ("10%..20%", "between 10 in 100 and 20 in 100"),
    ],
)
def test_probability_as_a_frequency(prior, phrase):
    assert f'the chance that "ill" is true is {phrase}.' in run_plain(
        f"{prior} --lr 1 --hypothesis ill"
    )


@pytest.mark.parametrize(
    ("line", "sentence"),
    [
        (
            "2% 95% 5% --negative",
            "Of those, 1 tests negative. Of the other 980, 931 test negative.",
        ),
        ("1% 90% 9%", "Picture 1,000 people (groups rounded)."),
        ("15% 80% 20% --observation blue", 'So 29 give the result "blue"'),
        ("10% 80% 20% --results +-", "Seen: positive, negative."),
        ("10% 80% 20% --results +-", "no error makes another more likely"),
        ("20% --lr 4", "Before the evidence, the chance that the condition is present is 20 in"),
        ("20% --lr 4", "4 times as likely if the condition is present as if the condition is abs"),
        ("20% --lr 1/4", "4 times as likely if the condition is absent as if the condition is pre"),
        ("20% --lr 1", "This evidence is just as likely"),
        ("20% --lr 0", "This evidence can arise only if the condition is absent."),
        ("--lr 9", "A chance of 10 in 100 becomes 50 in 100."),
        ("--lr 3 --lr 3", "no error makes another more likely"),
        ("50% --lr '4 (3-9)'", "it could well be between 75 in 100 and 90 in 100."),
        (STUDY, "With a positive result, the chance that the condition is present is about 93 in"),
        (STUDY, "negative result, the chance that the condition is present is 1 in 27."),
        (STUDY, "between about 78 in 100 and about 98 in 100."),  # Wilson's, for 27 of 29
        (STUDY, "only where the chance before the test is the same as in the study."),
        ("table --tp 0 --fn 3 --fp 0 --tn 7", "positive result, these counts do not tell the"),
        (
            f"{FINDINGS} --absent cough",
            '"flu" is true for 500, and among those what was seen turns up in 80.',
        ),
        (f"{FINDINGS} --absent cough", 'the chance that "cold" is true is about 33 in 100.'),
        ("rate '7 of 10'", "The best estimate is about 67 in 100."),  # the mean of Beta(8, 4)
        ("rate '7 of 10'", "could well be between about 39 in 100 and about 89 in 100."),
    ],
)
def test_sentence(line, sentence):
    assert sentence in run_plain(line)


def test_counts_are_omitted_if_rounding_makes_them_read_as_certain():
    output = run_plain("1/100000 --match-probability '1 in 2 million'")
    assert "Picture" not in output
    assert "2,000,000 times as likely" in output
    assert "about 95 in 100" in output  # 20 to 1


def test_count_of_zero_gives_no_certainty():
    assert "present is between about" in run_plain("2% '30 of 30' '0 of 5'")


def test_alternative_is_named():
    names = "--hypothesis drunk --alternative sober --plain-language"
    groups = run_cli(f"2% 95% 5% {names}", columns=200).stdout
    assert 'Of the other 980, for whom "sober" is true, 49 test positive.' in groups
    ratio = run_cli(f"--lr 1/4 {names}", columns=200).stdout
    assert '4 times as likely if "sober" is true as if "drunk" is true.' in ratio


@pytest.mark.parametrize("flag", ["--digits 5", "--decimals 2", "--exact"])
def test_precision_flags_are_refused(flag):
    assert_refused(f"2% 95% 5% --plain-language {flag}", "rounds to natural frequencies")
