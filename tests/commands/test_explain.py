"""`--explain`. Its equations are re-evaluated from the printed numbers alone."""

import ast
import operator
import re
from fractions import Fraction as F
from math import log

import pytest
from helpers import is_close, run_cli

OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
NUMBER_PATTERN = r"[0-9.]+(?:/[0-9]+)?"
DUI_FLAGS = "--prior 2% --hit-rate 95%"


def evaluate_expression(text):
    """Return the value of `text`, or None if it has anything but numbers and operators."""
    text = re.sub(
        rf"ln ({NUMBER_PATTERN})", lambda match: f"({log(F(match[1]))})", text.replace(",", "")
    )
    text = re.sub(rf"{NUMBER_PATTERN} ?: ?{NUMBER_PATTERN}", r"(\g<0>)", text).replace(":", " / ")
    text = text.replace(" orders", "").replace("^", "**").translate(str.maketrans("×÷−", "*/-"))
    if not re.fullmatch(r"[-+*/(). 0-9]+", text):
        return None

    def evaluate_node(node):
        if isinstance(node, ast.BinOp):
            return OPERATORS[type(node.op)](evaluate_node(node.left), evaluate_node(node.right))
        return F(node.value)

    return evaluate_node(ast.parse(re.sub(NUMBER_PATTERN, r"'\g<0>'", text), mode="eval").body)


def verify_explanation(line):
    """Assert that each equation in the explanation of `line` holds, and return its lines."""
    explanation, equation_count = run_cli(f"{line} --explain --json --digits 20").json["working"], 0
    for sentence in explanation:
        sides = [evaluate_expression(side) for side in sentence.split(", which is")[0].split(" = ")]
        values = [value for value in sides if value is not None]
        assert all(is_close(value, values[-1], 1e-9) for value in values), sentence
        equation_count += len(values) > 1
    assert equation_count
    return explanation


def test_explanation_is_complete_in_text_and_json():
    output = run_cli("2% 95% 5% --explain").text
    for line in (
        "0.02 × 0.95 = 0.019",
        "0.98 × 0.05 = 0.049",
        "0.019 + 0.049 = 0.068",
        "0.019 ÷ 0.068 = 0.279",
        "1:49 × 19 = 19:49",
        "Only the second draws on the prior",
    ):
        assert line in output

        assert line in " ".join(run_cli("2% 95% 5% --explain --json").json["working"])


def test_explanation_covers_each_step():
    output = run_cli("50% 75% 25% --results +- --then lr=4 --explain --exact").text
    assert "Step 2: test 1 negative" in output
    assert "3/4 × 1/4 = 3/16" in output
    assert "1:1 × 4 = 4:1" in output


@pytest.mark.parametrize(
    ("line", "value"),
    [
        (f"false-alarm --posterior 90% {DUI_FLAGS}", F(19, 8820)),
        (f"specificity --posterior 90% {DUI_FLAGS}", F(8801, 8820)),
        (f"specificity --posterior 1/932 --negative {DUI_FLAGS}", F(19, 20)),
        ("sensitivity --posterior 1/932 --negative --prior 2% --false-alarm 5%", F(19, 20)),
        ("miss-rate --posterior 19/68 --prior 2% --false-alarm 5%", F(1, 20)),
        ("accuracy --posterior 90% --prior 50% --results ++-+", F(3, 4)),
        ("error-rate --posterior 50% --prior 2%", F(1, 50)),
        ("prior --posterior 50% --accuracy 95%", F(1, 20)),
        ("lr --posterior 50% --prior 2%", 49),
        ("repeat --posterior 99% --prior 2% --accuracy 95%", 3),
        ("prior --evidence 6.8% --accuracy 95%", F(1, 50)),
        ("accuracy --evidence 6.8% --prior 2%", F(19, 20)),
        (f"specificity --evidence 6.8% {DUI_FLAGS}", F(19, 20)),
        ("miss-rate --evidence 6.8% --prior 2% --false-alarm 5%", F(1, 20)),
        ("prior --posterior 19/68 --evidence 6.8% --hit-rate 95%", F(1, 50)),
        ("miss-rate --posterior 19/68 --evidence 6.8% --prior 2%", F(1, 20)),
        ("hit-rate --posterior 1/932 --evidence 6.8% --prior 2% --negative", F(19, 20)),
    ],
)
def test_solve_equations_hold(line, value):
    explanation = [*verify_explanation(f"solve {line}"), "The check, forwards"]
    last = explanation[explanation.index("The check, forwards") - 1]
    assert is_close(last.rpartition(" = ")[2], value)


@pytest.mark.parametrize(
    "line",
    [
        "2% 95% 5% --results ++-",
        "2% 90% 5% --results '2 of 3' --repeat 2",
        "15% --lr-positive 1.6 --lr-negative 0.07 --negative",
        "5% 90% 10% --then 'accuracy=80%' --rule either",
        "5% 90% 10% --then 'accuracy=80%' --rule both --negative",
        "compare --likelihoods 70%,30% --results +-- --values 110,90",
        "compare --likelihoods 1/2,1/4 --likelihoods 1/3,1/5 --repeat 2",
        "compare --holds 'a=5 red,3 blue' --holds 'b=2 red,6 blue' --seen '2 red,1 blue'",
        "compare --holds 'a=2 red,blue' --holds b=red,blue --seen red,blue --without-replacement",
        "ask 'P(a|b)' 'P(a or b)=0.8' 'P(a)=0.5' 'P(b)=0.6'",
        "ask 'P(b)' 'P(a)=2 P(b)' 'P(not a)=0.4'",
        "ask 'P((a & b) or (not a & c))' 'P(a)=0.3' 'P(b|a)=0.5' 'P(c|not a)=0.2'",
        "scenario burglary",
    ],
)
def test_forward_equations_hold(line):
    assert verify_explanation(line)


@pytest.mark.parametrize(
    ("line", "steps"),
    [
        (
            "2% --miss-rate 5% --specificity 95% --hypothesis drunk --alternative sober",
            ["P(positive | sober) = 1 − P(negative | sober) = 1 − 0.95 = 0.05"],
        ),
        ("50% .7 .5 --results '1 of 3'", ["3 orders × 0.7 × (0.3)^2 = 0.189"]),
        (
            "1% 90% 5% --then 'hit-rate=80% false-alarm=10%' --rule either",
            ["P(test 2 negative | condition) = 1 − P(test 2 positive", "0.1 × 0.2 = 0.02"],
        ),
        (
            "scenario cookies",
            ["P(first | vanilla) = 0.375 ÷ 0.625 = 0.6", "0.6 × 0.75 + 0.4 × 0.5 = 0.65"],
        ),
        ("scenario market-maker", ["After = 0.7 × 110 + 0.3 × 90 = 104"]),
        (
            "solve specificity --prior 10% --sensitivity 90% --posterior 50%",
            ["= 0.9 ÷ 9 = 0.1", "specificity = 1 − 0.1 = 0.9"],
        ),
        (
            "solve sensitivity --prior 50% --false-alarm 20% --negative --posterior 20%",
            ["= 0.25 × 0.8 = 0.2", "hit-rate = 1 − 0.2 = 0.8"],
        ),
        ("solve prior --lr 4 --posterior 50%", ["Prior odds = 1 ÷ 4 = 0.25", "= 0.2"]),
        ("solve repeat --prior 1% --accuracy 90% --posterior 99%", ["ln(9,801) ÷ ln(9) = 4.18"]),
        (
            "solve prior --sensitivity 90% --false-alarm 10% --evidence 30%",
            ["prior = (0.3 − 0.1) ÷ (0.9 − 0.1) = 0.25"],
        ),
        (
            "solve false-alarm --prior 25% --sensitivity 90% --evidence 30%",
            ["false alarm = (0.3 − 0.25 × 0.9) ÷ 0.75 = 0.1"],
        ),
    ],
)
def test_explanation_contains_expected_steps(line, steps):
    output = run_cli(f"{line} --explain", columns=200).text
    for step in steps:
        assert step in output
