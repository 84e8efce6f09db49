"""The number grammar: text has one interpretation, or it is refused."""

import re
from decimal import Decimal, localcontext
from fractions import Fraction as F

import pytest
from helpers import find_interpretations, is_close, run_cli
from hypothesis import given
from hypothesis import strategies as st

import bayescli
from bayescli import BayesError
from bayescli.parsing.numbers import parse_count, parse_number, parse_prior, parse_probability

TWO_PERCENT = (
    "0.02|.02|2e-2|2E-2|2x10^-2|2×10^-2|2 * 10^-2|2×10⁻²|2%|2 %|2\xa0%|2 percent|2 per cent|20‰|"
    "1/50|1 / 50|200/10,000|1 in 50|1 IN 50|1 in every 50|20-in-1,000|1-in-50|10 out of 500|"
    "2,000 per 100,000|2 000 per 100 000|20 per thousand|20,000 in a million|"
    "1.46 million in 73 million|"
    "1:49|1 : 49|49 to 1 against|49:1 against|1 to 49 in favour|0,02|0,020|2,0%|1-0.98|1 − 0.98|"
    "100%-98%|1-(49/50)|0.1*0.2|10% × 20%|1-0.98*1|+0.02| 0.02 |2*10^-2|10^-2*2|"
    "0·02|2·0%|0.1·0.2|2·10⁻²|2x10^0%|0.01+1%|(0.5-0.48)|2*0.1^2|2^-1*0.04|0.2**2/2|1 ÷ 50|"
    "two percent|one in fifty|one-in-fifty|1 of 50|1-of-50|20 of every 1,000|1 chance in 50|"
    "twenty thousand in a million|ten thousand in half a million|five in two hundred and fifty|"
    "½ * 4%|5,000 in a quarter million|one and a half percent + 0.5%|2e13 in a quadrillion|"
    "1 in 5x10^1|1 in 10 * 1 in 5|1 in 100 + 1 in 100|a fifth * one tenth|half a percent * 4"
)
ONES = [
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
]
TENS = ["", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
LEAF_EXPRESSIONS = st.integers(1, 20).map(lambda value: (str(value), F(value)))


def spell_number(number):
    for name, size in (("million", 10**6), ("thousand", 1000), ("hundred", 100)):
        if number >= size:
            rest = f" and {spell_number(number % size)}" if number % size else ""
            return f"{spell_number(number // size)} {name}{rest}"
    return (
        ONES[number]
        if number < 20
        else f"{TENS[number // 10]}-{ONES[number % 10]}".removesuffix("-zero")
    )


def generate_spellings(number):
    """Return a strategy for the notations of the integer `number`."""
    grouped = [f"{number:,}".replace(",", mark) for mark in ",._' \u202f"]
    return st.sampled_from([str(number), *grouped, spell_number(number), f"{number}0e-1"])


def generate_compound_expressions(operands):
    def build_binary(left, sign, right):
        value = {"+": F.__add__, "-": F.__sub__, "*": F.__mul__}[sign](left[1], right[1])
        return f"({left[0]}{sign}{right[0]})", value

    def build_power(base, exponent):
        return f"({base[0]}^{exponent}/7)", base[1] ** exponent / 7

    signs = st.sampled_from("+-*")
    return st.builds(build_binary, operands, signs, operands) | st.builds(
        build_power, operands, st.integers(1, 2)
    )


@pytest.mark.parametrize("text", TWO_PERCENT.split("|"))
def test_every_notation_of_two_percent(text):
    assert parse_probability(text).with_complement == (F(1, 50), F(49, 50))


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("95", "95%"),
        ("2,5", "2,5%"),
        ("101%", "more than 100%"),
        ("2,500%", "use a point"),
        ("-0.1", "negative"),
        ("80 to 1", "against"),
        ("1 in 1.000", "1000"),
        ("1-5%", "1%..5%"),
        ("10-20%", "10%..20%"),
        ("1 to 5%", "1%..5%"),
        ("1-2 in 1000", '"1 in 1000..2 in 1000" or "1-(2 in 1000)"'),
        ("1-3/1000", "1/1000..3/1000"),
        ("1-5×10^-3", "1*10^-3..5*10^-3"),
        ("1 in 100-200", "1 in 200..1 in 100"),
        ("1 to 2 in 1000", "1 in 1000..2 in 1000"),
        ("0.5-0.1", "(0.5-0.1)"),
        ("1-0.1-0.2", "(1-0.1-0.2)"),
        ("1/2/3", '"(1/2)/3" or "1/(2/3)"'),
        ("1/2x10^6", "1/(2*10^6)"),
        ("1/2%", "(1/2)%"),
        ("1/2 in 1000", "(1/2) in 1000"),
        ("1 in 10*20", "1 in (10*20)"),
        ("5% of 20%", "5% * 20%"),
        ("0.5 of 1000", "0.5 / (1000)"),
        ("2 · 5%", "decimal point"),
        ("50/50", "50%"),
        ("0.01 to 0.05", "0.01..0.05"),
        ("1/3 of 1%", "1/3 * 1%"),
        ("2 x 10-6", "2e-6"),
        ("0.5^0.5", "not whole"),
        ("9^9^9^9", "exponent"),
        ("0.5^100000", "exponent"),
        ("+".join(["0.3^3000"] * 100), "30,000 digits"),
        ("1-(1-1e-2000)^1000", "1,100 digits"),
        ("(" * 400 + "1", "brackets"),
        ("(0.5", "not closed"),
        ("0^-1", "zero"),
        *((text, "not a number") for text in ["a", "twenty-fifth", "fifty-fifty", "2(0.3)", "1-"]),
        ("one-two in a thousand", "not a number"),
        ("1/0", "zero"),
        ("0:0", "both sides"),
        ("1e-10001", "10,000"),
        ("1e-999999999", "exponent"),
        ("10^-999999999", "exponent"),
        ("*".join(["1e-9999"] * 50), "exponent"),
        ("0." + "1" * 999, "1,000 characters"),
        *((text, "not a number") for text in ["nan", "inf", "", "%", "1½", "٠.٥", "0 5"]),
        *((text, "not a number") for text in ["1,00,0", "0,", "--1", "1e", "0x1", "0.1.2", "."]),
    ],
)
def test_invalid_number_error_suggests_fix(text, hint):
    with pytest.raises(BayesError) as caught:
        parse_probability(text)
    assert hint in str(caught.value)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2+3*4^2", 50),
        ("(2+3)*4", 20),
        ("2^3^2", 512),
        ("-2^2", -4),
        ("8/2*2", 8),
        ("2^-2", F(1, 4)),
    ],
)
def test_operator_precedence(text, value):
    assert parse_number(text) == value


def test_large_power_keeps_50_digits_of_value_and_complement():
    with localcontext(prec=80):
        expected = (338_000 * (1 - Decimal(1) / 1_100_000).ln()).exp()
    probability = parse_probability("1-(1-1/1100000)^338000")
    assert is_close(probability.complement, expected, F(1, 10**48))
    assert is_close(parse_probability("1-(1-1e-60)^1000000").value, "1e-54", F(1, 10**48))
    assert is_close(parse_probability("(1-1e-60)^1000000").complement, "1e-54", F(1, 10**48))
    assert parse_probability("10^-9999").value == F(1, 10**9999)


def test_percentage_split_is_refused_as_prior():
    for text in (
        "50/50",
        ".5/.5",
        "0.3/0.7",
        "33.3/66.7",
        "fifty/fifty",
        "30/70",
        "49 / 51",
        "30%/70%",
    ):
        with pytest.raises(BayesError, match="split"):
            parse_prior(text)
    assert [parse_prior(text).value for text in ("1/99", "30/71")] == [F(1, 99), F(30, 71)]
    assert run_cli("2% 50/50 20/80 -q --exact").stdout == "4/53\n"
    assert run_cli("- --lr 1 -q --exact", stdin="49/51").stdout == "49/51\n"
    assert bayescli.posterior(F(49, 51), lr=1).posterior == F(49, 51)


def test_thousands_separators():
    assert parse_number("1,234.5") == parse_number("1.234,5") == F("1234.5")
    assert parse_count("1,000") == parse_count("1e3") == parse_count("1 thousand") == 1000
    for text in ("1.000", "2.5", "-1", "500%"):
        with pytest.raises(BayesError):
            parse_count(text)


@given(st.integers(1, 10**9), st.integers(1, 10**9))
def test_whole_number_notations_round_trip(favour, against):
    total = favour + against
    for text in (
        f"{favour}/{total}",
        f"{favour:,} in {total:,}",
        f"{favour:,} out of {total:,}",
        f"{favour:,}:{against:,}",
        f"{against} to {favour} against",
        f"1-({against}/{total})",
    ):
        assert parse_probability(text).value == F(favour, total)


@given(st.integers(0, 10**8), st.integers(1, 10**8), st.data())
def test_proportion_spellings_parse_correctly_or_are_refused(successes, failures, data):
    successes_text, failures_text, trials_text = (
        data.draw(generate_spellings(count))
        for count in (successes, failures, successes + failures)
    )
    for text in (
        *(
            f"{successes_text}{separator}{trials_text}"
            for separator in ("/", " in ", " of ", " of every ", "-out-of-")
        ),
        f"{successes_text}:{failures_text}",
        f"{failures_text} to {successes_text} against",
        f"1-{failures_text}/{trials_text}",
        f"1 - ({failures_text} in {trials_text})",
    ):
        try:
            assert parse_probability(text).value == F(successes, successes + failures), text
        except BayesError:
            assert "." in text or text.startswith("1-") or text == "50/50"


@given(st.integers(0, 9999), st.integers(1, 4), st.sampled_from(".,·"), st.data())
def test_decimal_spellings_parse_correctly_or_are_refused(digits, decimal_places, point, data):
    units = {"": 1, "%": F(1, 100), " ‰": F(1, 1000), " per 1000": F(1, 1000), "×10⁻²": F(1, 100)}
    unit = data.draw(st.sampled_from(list(units)))
    integer_part, decimals = divmod(digits, 10**decimal_places)
    text = f"{integer_part}{point}{decimals:0{decimal_places}}{unit}"
    if point == "," and decimal_places == 3 and integer_part:  # a thousands separator
        return
    try:
        assert parse_number(text) == F(digits, 10**decimal_places) * units[unit]
    except BayesError:
        # The point may be a thousands separator, or a misplaced one.
        assert re.fullmatch(r"[0-9]+(,[0-9]*00|(,[0-9]{2}|.[0-9]{3}) per 1000)", text)


@given(st.integers(1, 98), st.integers(1, 9), st.sampled_from("-–"), st.data())
def test_range_with_a_dash_is_never_a_number(low, width, dash, data):
    unit = data.draw(st.sampled_from(["", "%", " in 1000", "/1000", " per cent", "‰", "×10^-4"]))
    for text in (f"{low}{dash}{low + width}{unit}", f"1 in {low} {dash} {low + width}"):
        if not text.startswith("1 in 1 "):
            with pytest.raises(BayesError, match=r"\.\."):
                parse_number(text)


@given(st.recursive(LEAF_EXPRESSIONS, generate_compound_expressions, max_leaves=6))
def test_generated_arithmetic_evaluates_correctly(expression):
    text, value = expression
    assert parse_number(text) == value


@pytest.mark.parametrize(
    ("text", "interpretations"),
    [
        ("1 in 10,00", ["1000", "10"]),
        ("1 in 2,5000", ["25000", "2.5"]),
        ("1000,000", ["1000000", "1000"]),
        ("a million and a half", ["1500000", "1000000.5"]),
    ],
)
def test_malformed_number_is_refused_with_interpretations(text, interpretations):
    with pytest.raises(bayescli.BayesError) as caught:
        parse_number(text)
    assert find_interpretations(str(caught.value)) == interpretations
