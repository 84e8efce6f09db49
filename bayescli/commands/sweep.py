"""The `sweep` command: the posterior at each value of one input, and where it crosses 50%."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from bayescli.case import MAX_RESULTS, Case, Names, Variable
from bayescli.commands.scenario_files import merge_scenario_case
from bayescli.core import probability
from bayescli.core.probability import EVEN_ODDS, ONE, Bounds, Number, Probability, to_decimal
from bayescli.core.sequences import BinaryTest, ObservationSequence, RateRanges
from bayescli.errors import BayesError, check_limit, quote_value, suggest_name
from bayescli.options import case as case_options
from bayescli.options.case import defer_variable, parse_case, parse_names, reject_bare_one
from bayescli.options.specs import PLAIN_RATE_KEYS, find_option_key, list_option_names
from bayescli.options.values import Inputs, RawInput
from bayescli.parsing import numbers
from bayescli.results import Result, detail_field

MAX_POINTS = 10_000
MAX_UPDATES = 100_000  # points × tests
MAX_SWEEP_BITS = 20_000_000  # in all the fractions. Above this, 50-digit decimals are used
DEFAULT_POINT_COUNT = 11
VARIABLES = ("prior", *PLAIN_RATE_KEYS, "lr", "repeat")
EXAMPLE = "bayescli sweep prior=1%..50% --accuracy 95%"
_POINTS_FIX = "Give a range, and --points N."
_MIN_ODDS, _MAX_ODDS = Fraction(1, 10**11_000), Fraction(10**11_000)  # beyond any input's odds

SweepValue = Probability | Number | int


class SweepRequest(NamedTuple):
    """A case with `variable` unset, and the `points` at which to evaluate it."""

    case: Case
    variable: Variable
    alias: str  # the user's spelling of `variable`
    points: Sequence[SweepValue]
    is_log: bool
    names: Names


class SweepRow(NamedTuple):
    """One point. In JSON, `value` is repeated under the name of the variable."""

    value: SweepValue
    posterior: Probability | None
    other_result: Probability | None
    error: str | None


class Sweep(Result):
    """The posterior at each point."""

    rows: Sequence[SweepRow]
    crossings: Sequence[SweepValue]  # for repeats, the first count at 50% or past it
    example_case: Case = detail_field()
    tests: Sequence[BinaryTest] = detail_field()  # with ranges that cover all the points


def compute_result(request: SweepRequest) -> Sweep:
    rows, cases = zip(*map(partial(evaluate_point, request), request.points), strict=True)
    if all(row.error for row in rows):
        _ = cases[0].posterior  # raises the error of the first point
    point_sequences = []
    for case in cases:
        with suppress(BayesError):  # the rates do not exist where `evidence` is impossible
            point_sequences.append(case.sequences)
            example_case = case
    tests = list(map(_build_bounding_test, zip(*point_sequences, strict=True)))
    crossings = _find_crossings(request, rows)
    return Sweep(rows=list(rows), crossings=crossings, example_case=example_case, tests=tests)


def evaluate_point(request: SweepRequest, point: SweepValue) -> tuple[SweepRow, Case]:
    """Return the row at `point`, and its case. An impossible point has an `error`."""
    case, other_posterior = request.case.with_value(request.variable, point), None
    try:
        if not case.is_certain_from_counts(lambda candidate: candidate.inverted_posterior):
            other_posterior = case.inverted_posterior
        posterior = case.posterior
    except BayesError as error:
        return SweepRow(point, None, other_posterior, error.problem), case
    case.reject_certainty_from_counts()
    return SweepRow(point, posterior, other_posterior, None), case


def _build_bounding_test(sequences: Sequence[ObservationSequence]) -> BinaryTest:
    tests = [sequence.test for sequence in sequences]
    columns = zip(*(test.get_likelihoods("+") for test in tests), strict=True)
    hit_rate, false_alarm_rate = (Bounds(min(rates), max(rates)) for rates in columns)
    ranges = RateRanges(hit_rate, false_alarm_rate)
    return BinaryTest.from_ranges(ranges, tests[0].name, tests[0].has_rates)


def _find_crossings(request: SweepRequest, rows: Sequence[SweepRow]) -> list[SweepValue]:
    answered = [(row.value, row.posterior) for row in rows if row.posterior is not None]
    signs = sorted((point, posterior.compare_to(EVEN_ODDS)) for point, posterior in answered)
    if not any(sign for _, sign in signs):
        return []
    crossings = {point for point, sign in signs if not sign}
    for (start, start_sign), (end, end_sign) in pairwise(signs):
        if start_sign * end_sign < 0:
            crossings.add(_bisect_crossing(request, start, end, start_sign))
    return sorted(crossings)


def _bisect_crossing(request: SweepRequest, start: Any, end: Any, start_sign: int) -> SweepValue:
    """Return the root between `start` and `end`: exact if a simple fraction, else to 20 digits.

    It bisects the log-odds, which converges as fast near 0 or 1 as elsewhere.
    """

    def compute_sign(point: SweepValue) -> int:
        return request.case.with_value(request.variable, point).posterior.compare_to(EVEN_ODDS)

    def to_point(odds: Number) -> SweepValue:
        return odds if request.variable is Variable.LR else Probability.from_odds(odds, ONE)

    if request.variable is Variable.REPEAT:
        return bisect_left(range(end), True, start, key=lambda n: compute_sign(n) != start_sign)
    limits = (start, end) if request.variable is Variable.LR else (start.odds, end.odds)
    low, high = (Fraction(min(max(odds, _MIN_ODDS), _MAX_ODDS)) for odds in limits)
    while abs(low - high) * 10**20 > low:
        geometric_mean = probability.sqrt(to_decimal(low) * high)
        middle = Fraction(probability.round_significant(geometric_mean, 25))
        is_below_root = compute_sign(to_point(middle)) == start_sign
        low, high = (middle, high) if is_below_root else (low, middle)
    simple = low.limit_denominator(10**9)
    is_root = abs(simple - low) * 10**19 <= low and not compute_sign(to_point(simple))
    return to_point(simple if is_root else to_decimal(low))


def parse_request(inputs: Inputs) -> SweepRequest:
    vary = inputs.require_key("vary", EXAMPLE)
    alias, equals, text = (part.strip() for part in vary.get_text().partition("="))
    if not equals:
        raise BayesError(f"{vary} is not INPUT=VALUES", f"Write it as in: {EXAMPLE}")
    if (key := find_option_key(alias)) is None or key not in VARIABLES:
        fix = suggest_name("" if key else alias, list_option_names(VARIABLES))
        raise BayesError(f"{quote_value(alias)} is not an input that a sweep can vary", fix)
    points, variable = _read_points(RawInput(alias, text), key, inputs), Variable(key)
    inputs = merge_scenario_case(inputs)
    case = parse_case(defer_variable(inputs, variable))
    test_count = len(case.specs) + len(case.specs[0].ratios)
    size = f"{len(points):,} points times {test_count:,} tests"
    check_limit(len(points) * test_count, MAX_UPDATES, "", "Use fewer points.", size)
    if len(points) * _estimate_case_bits(case) > MAX_SWEEP_BITS and not case.has_evidence:
        case = case.to_decimal()
    items = [text] if ".." in text else numbers.split_list(text)
    stated_points = (Inputs({key: RawInput(alias, item)}) for item in items)
    reject_bare_one([inputs, *case_options.read_further_tests(inputs), *stated_points])
    for item in text.split("..") if ".." in text else items:
        if key not in ("lr", "repeat") and (counts := numbers.parse_binomial_count(item)):
            case.with_value(variable, counts).reject_certainty_from_counts()
    return SweepRequest(case, variable, alias, points, inputs.is_on("log"), parse_names(inputs))


def _estimate_case_bits(case: Case) -> int:
    """Return the approximate size of the fractions in one evaluation of `case`."""
    terms: list[tuple[Any, int]] = [(case.prior_range, 1)]
    for spec in case.specs:
        count = len(spec.results.signs) * spec.repeat
        terms += [(ends, count) for ends in (spec.hit_rate, spec.false_alarm_rate, *spec.ratios)]
    exact = [(ends.low, count) for ends, count in terms if ends and isinstance(ends.low, Fraction)]
    return sum(probability.count_bits(fraction) * count for fraction, count in exact)


def _read_points(values: RawInput, key: str, inputs: Inputs) -> Sequence[SweepValue]:
    parse: Callable[[str], Any] = partial(numbers.parse_count, maximum=MAX_RESULTS)
    if key != "repeat":
        parse = numbers.get_value_parser(key)
    if ".." not in values.get_text():
        reason = "needs a range, and this is a list"
        inputs.reject_options(["points", "log"], reason, "Write LOW..HIGH.")
        if key != "repeat":
            values.parse_text(numbers.reject_decimal_commas)
        items = values.split_items(partial(numbers.split_numbers, is_series=True))
        check_limit(len(items), MAX_POINTS, "points", _POINTS_FIX, values.name)
        return [item.parse_text(parse) for item in items]
    low, high = values.parse_text(partial(numbers.parse_range, parse=parse))
    if (is_log := inputs.is_on("log")) and not low:
        raise BayesError(f"{values} starts at 0, which a log scale lacks", "Start above 0.")
    count = inputs.parse_text("points", partial(numbers.parse_count, minimum=2, maximum=MAX_POINTS))
    if key == "repeat" and not (count or is_log):
        check_limit(count := high - low + 1, MAX_POINTS, "points", _POINTS_FIX, str(values))
    interior = interpolate_points(low, high, count or DEFAULT_POINT_COUNT, is_log)
    return list(dict.fromkeys([low, *interior, high]))


def interpolate_points(low: Any, high: Any, count: int, is_log: bool) -> Sequence[SweepValue]:
    """Return the interior points of a grid of `count` points, in the type of `low` and `high`."""
    interpolate = partial(_interpolate_numbers, count=count, is_log=is_log)
    if isinstance(low, int):
        return [round(point) for point in interpolate(Fraction(low), Fraction(high))]
    if not isinstance(low, Probability):
        return interpolate(low, high)
    values = interpolate(low.value, high.value)
    if is_log:
        return list(map(Probability, values))
    return list(map(Probability, values, interpolate(low.complement, high.complement), strict=True))


def _interpolate_numbers(low: Number, high: Number, count: int, is_log: bool) -> list[Number]:
    steps, max_bits = range(1, count - 1), MAX_SWEEP_BITS // (10 * count)
    fractions = [end for end in (low, high) if isinstance(end, Fraction)]
    is_exact = len(fractions) == 2 and max(map(probability.count_bits, fractions)) <= max_bits
    if not is_exact:
        low, high = to_decimal(low), to_decimal(high)
    if not is_log:
        return [(low * (count - 1 - step) + high * step) / (count - 1) for step in steps]
    factor = to_decimal(high / low) ** Fraction(1, max(count - 1, 1))
    # Round to 15 digits, so that a point such as 1% is exact.
    points = (probability.round_significant(factor**step * low, 15) for step in steps)
    return [min(max(Fraction(point) if is_exact else point, low), high) for point in points]
