"""Markdown is ASCII, has no advice about flags, and its math means what the text means."""

import re
from fractions import Fraction as F
from math import log

import pytest
from helpers import run_cli

EXPLAINED_LINES = [
    "2% 95% 5% --results +- --next",
    "2% 95% 5% --results +- --next --exact",
    "2% --lr-positive 9 --lr-negative 0.1 --dependent --repeat 2",
    "1/100000 --match-probability '1 in 2 million' --error-rate 0.1%",
    "1e-9 1e-8 1e-12",
    "50% 80% 50% --results 'at least 8 of 10' --exact",
    "compare --holds 'a=5 red,3 blue' --holds 'b=2 red,6 blue' --seen '2 red,1 blue' --next",
    "solve repeat --prior 2% --accuracy 80% --posterior 99%",
    "solve hit-rate --prior 20% --fpr 25% --posterior 9/13 --repeat 2 --exact",
    "solve prior --sens 90% --spec 95% --evidence 12%",
    "rate '7 of 10' --against 1/2",
    "ask P(a)=0.3 P(b|a)=0.9 'P(b|not a)=0.2' P(a|b) --exact",
]
OTHER_LINES = [
    "scenario ct-ratings",
    "scenario kidney-stones",
    "table --tp 27 --fn 3 --fp 2 --tn 78 --draw tree --draw grid --draw fagan",
    "sweep prior=1%..50% --accuracy 90% --points 600",
    "2% 95% 5% --repeat 30",
    "solve repeat --posterior 1% --prior 2% --accuracy 95%",
]


def evaluate_latex(text):
    """Return the value of `text`, or None if it has words, events or odds."""
    text = re.sub(r",\\, +\\text\{ which is.*|\\text\{ orders\}|\\displaystyle|\{,\}", "", text)
    if re.search(r"\\text|P\(|:", text):
        return None
    text = re.sub(r"(\S+) \\times 10\^\{(\S+?)\}", r"\1e\2", text)
    text = re.sub(r"[0-9][0-9.]*(?:e-?[0-9]+)?", r"F('\g<0>')", text)
    replacements = {r"\frac{": "((", "}{": ")/(", "^ {": "**((", "}": "))", r"\times": "*"}
    for latex, python in replacements.items():
        text = text.replace(latex, python)
    return eval(text.replace(r"\ln", "log"), {"F": F, "log": log})


@pytest.mark.parametrize("line", EXPLAINED_LINES)
def test_each_side_of_an_equation_has_the_same_value(line):
    digits = "" if "--exact" in line else "--digits 12"
    output = run_cli(f"{line} --explain --format markdown {digits}").stdout
    fraction_count = 0
    for formula in re.findall(r"(?m)^(?:- )?\$(.*)\$ *$", output):
        for numerator in re.findall(r"\\frac\{\\text\{([^}]*)\}", formula):
            assert ":" not in numerator, formula
        values = [value for side in formula.split(" = ") if (value := evaluate_latex(side))]
        assert values == pytest.approx(values[:1] * len(values), rel=1e-9), formula
        fraction_count += len(values) > 1 and r"\frac" in formula
    assert fraction_count


@pytest.mark.parametrize("line", [*(f"{line} --explain" for line in EXPLAINED_LINES), *OTHER_LINES])
def test_output_is_ascii_without_advice(line):
    output = run_cli(f"{line} --format markdown").text
    assert output.isascii()
    assert not re.search(r" --[a-z]|bayescli|usual mistake", output)


def test_bayes_rule_is_one_stacked_fraction():
    output = run_cli("2% 95% 5% --explain --format markdown --hypothesis ill").stdout
    numerator = r"P(\text{ill}) \times P(\text{positive} \mid \text{ill})"
    assert rf"= \frac{{{numerator}}}{{P(\text{{positive}})}}$" in output
    assert r"= \frac{0.019}{0.068} = 0.279$" in output


def test_quotient_of_logarithms_keeps_each_argument():
    line = "solve repeat --prior 2% --accuracy 80% --posterior 99% --explain --format markdown"
    assert r"\frac{\ln(4{,}851)}{\ln(4)}" in run_cli(line).stdout  # 99 × 49, and 80 / 20


@pytest.mark.parametrize(
    ("label", "escaped"),
    [("@risk x^2^", r"\@risk x\^2\^"), ("a--b", r"a\--b"), ("$5 ~x~", r"\$5 \~x\~"), ("é", "é")],
)
def test_label_stays_text(label, escaped):
    arguments = ["2%", "95%", "5%", "--explain", "--format", "markdown", "--hypothesis", label]
    output = run_cli(arguments).stdout
    assert f"**P({escaped} | positive) = 27.9%**" in output
    assert label not in output.replace(escaped, "")
