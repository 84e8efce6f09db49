"""Bayes' rule on float columns. A row is null if it needs exact arithmetic."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial, reduce
from operator import mul, truediv
from typing import NamedTuple

import polars as pl

from bayescli.case import FALSE_ALARM_VARIABLES, HIT_RATE_VARIABLES, Case, TestSpec, Variable
from bayescli.commands.batch_plan import RowPlan
from bayescli.core import bayes
from bayescli.core.bounds import combine_tests
from bayescli.core.probability import EVEN_ODDS, IMPOSSIBLE, ONE, ZERO, Number, Probability
from bayescli.core.sequences import NEGATIVE, POSITIVE
from bayescli.errors import BayesError
from bayescli.options.case import get_variable, get_variable_parser
from bayescli.options.specs import RATE_KEYS, RATIO_KEYS, RESULT_KEYS
from bayescli.tabular.blocks import RowBlock
from bayescli.tabular.vectorized import map_distinct, parse_floats

MAX_FLOAT_RESULTS = 20
MIN_COMPLEMENT = 1e-5  # below this, 1 - x has fewer than 11 accurate digits
# The smallest factors accepted, so that no product underflows.
MIN_FACTOR_ONE_RESULT, MIN_FACTOR_MANY_RESULTS = 1e-90, 1e-12
MAX_FLOAT_POSTERIOR = 1 - 1e-12
_RESULT_KEYS = (*RESULT_KEYS, "repeat")

type Pairs = Mapping[str, ColumnPair]  # by option key
type FloatPair = tuple[float, float] | tuple[None, None]


def count_results(plan: RowPlan, block: RowBlock, spec: TestSpec) -> list[pl.Series]:
    """Return each row's positives, negatives and repeats. Those of `spec` are the default."""

    def count_cell(key: str, part: slice, text: str) -> Sequence[int | None]:
        with suppress(BayesError):
            if (value := plan.parse_cell(key, text)) is not None:
                return _count_signs(TestSpec().with_value(get_variable(key), value))[part]
            others = tuple(other for other in plan.by_key if other != key)
            return _count_signs(plan.get_template(others).specs[0])[part]
        return [None, None, None][part]

    counts = [pl.Series([count]) for count in _count_signs(spec)]
    for key in plan.by_key.keys() & _RESULT_KEYS:
        cells = block.cells[plan.by_key[key].key]
        part = slice(2, 3) if key == "repeat" else slice(2)
        condition = plan.condition if key == "results" else None
        counts[part] = map_distinct(cells, partial(count_cell, key, part), int, condition)
    return counts


def _count_signs(spec: TestSpec) -> list[int]:
    return [spec.results.signs.count(POSITIVE), spec.results.signs.count(NEGATIVE), spec.repeat]


def _to_floats(probability: Probability, floor: float) -> FloatPair:
    """Return `probability` and its complement, or nulls if either is between 0 and `floor`."""
    value, complement = map(float, probability.with_complement)
    is_safe = min(value, complement) >= floor or probability.is_certain
    return (value, complement) if is_safe else (None, None)


class ColumnPair(NamedTuple):
    """A column of probabilities, and the column of their complements."""

    value: pl.Expr
    complement: pl.Expr

    @staticmethod
    def from_constant(probability: Probability, floor: float) -> ColumnPair:
        return ColumnPair(*(pl.lit(side, pl.Float64) for side in _to_floats(probability, floor)))

    @staticmethod
    def from_ratio(ratio: Number, floor: float) -> ColumnPair:
        return ColumnPair.from_constant(Probability.from_odds(ratio, ONE), floor)

    def swap_if(self, condition: bool) -> ColumnPair:
        return ColumnPair(self.complement, self.value) if condition else self

    def intersect(self, other: ColumnPair) -> ColumnPair:
        """Return the joint probability of two independent events, and its complement as a sum."""
        return ColumnPair(self.value * other.value, self.complement + self.value * other.complement)


def build_scorer(plan: RowPlan) -> VectorizedScorer | None:
    """Return the scorer of whole columns, or None if the rows must be scored one at a time."""
    with suppress(BayesError):
        case = plan.get_template(tuple(plan.by_key))
        first, *further = case.specs
        has_rates = bool(first.hit_rate or plan.merge_cells(plan.by_key).find_key(RATE_KEYS))
        test_count = has_rates + len(first.ratios) + ("lr" in plan.by_key)
        if test_count == 1 and all(spec.evidence is None for spec in further):
            scorer = VectorizedScorer(plan, case)
            has_plain_rates = plan.by_key.keys().isdisjoint([*RATIO_KEYS, "repeat"])
            if not case.rule or (has_plain_rates and 0 < scorer.use_count <= MAX_FLOAT_RESULTS):
                return scorer
    return None


class VectorizedScorer:
    """Scores rows that each have a prior and one test, and share any further tests."""

    def __init__(self, plan: RowPlan, case: Case) -> None:
        self.plan, self.case = plan, case  # `case` has the values from flags, and none from columns
        self._parse_cell_cached = lru_cache(maxsize=50_000)(self._parse_cell)
        retests = list(map(_count_signs, case.repeating_specs))
        self.retest_counts = [sum(row[side] * row[2] for row in retests) for side in (0, 1)]
        self.use_count = case.specs[0].repeat + sum(self.retest_counts)  # of one test, in a rule
        self.further = Case(specs=case.specs[1 + len(retests) :])
        # The odds of this probability are the likelihood ratio of all further tests.
        self.shared_evidence = EVEN_ODDS if case.rule else self.further.posterior

    def _apply_rule(self, rates: Sequence[ColumnPair], floor: float) -> Iterator[ColumnPair]:
        """Yield the rates of the one test that the rule makes of all the tests."""
        assert self.case.rule
        sign = self.case.rule.unanimous_result
        further = combine_tests(self.further.sequences, self.case.rule).get_likelihood_bounds(sign)
        for rate, shared in zip(rates, further, strict=True):
            factors = [rate.swap_if(sign == NEGATIVE)] * self.use_count
            start = ColumnPair.from_constant(shared.low, floor)
            yield reduce(ColumnPair.intersect, factors, start).swap_if(sign == NEGATIVE)

    def compute_posteriors(self, block: RowBlock) -> pl.Series:
        rule, row_count = self.case.rule, block.cells.height
        positives, negatives, repeats = count_results(self.plan, block, self.case.specs[0])
        if not rule:
            positives = positives * repeats + self.retest_counts[0]
            negatives = negatives * repeats + self.retest_counts[1]
        is_single = (positives + negatives == 1).all()
        if rule and not is_single:  # an error, which the exact path reports
            return pl.repeat(None, row_count, dtype=pl.Float64, eager=True)
        floor = MIN_FACTOR_ONE_RESULT if is_single and not rule else MIN_FACTOR_MANY_RESULTS
        pairs = self._read_pairs(block, floor)
        prior = pairs.get(Variable.PRIOR) or ColumnPair.from_constant(self.case.prior, floor)
        rates = self._build_rates(pairs, prior, floor)
        rates = list(self._apply_rule(rates, floor)) if rule else rates
        likelihoods = [_build_likelihood(rate, positives, negatives, is_single) for rate in rates]
        if self.shared_evidence != EVEN_ODDS:
            factors = ColumnPair.from_constant(self.shared_evidence, floor)
            likelihoods = list(map(mul, likelihoods, factors, strict=True))
        table = bayes.compute_bayes_table(prior, likelihoods)
        posteriors = pl.DataFrame(height=row_count).with_columns(table.posteriors[0]).to_series()
        if (posteriors < MAX_FLOAT_POSTERIOR).all(ignore_nulls=False):
            return posteriors
        is_certain = (table.joints[1] == 0) & pl.lit(posteriors).is_not_nan()
        is_accurate = (pl.lit(posteriors) < MAX_FLOAT_POSTERIOR) | is_certain
        return pl.select(pl.when(is_accurate).then(pl.lit(posteriors))).to_series()

    def _read_pairs(self, block: RowBlock, floor: float) -> Pairs:
        """Return each numeric column. A probability between 0 and `floor` is null."""
        columns, expressions = {}, {}
        for key, column in self.plan.by_key.items():
            if key not in _RESULT_KEYS:
                cells = block.cells[column.key].alias(key)
                # Widening would turn a float32 0.7 into 0.699999988.
                columns[key] = cells.cast(pl.String) if cells.dtype == pl.Float32 else cells
                marks = ("/",) if key in RATIO_KEYS else (" in ", "/")
                expressions[key] = parse_floats(column, columns[key], marks)
        numbers = pl.DataFrame(columns).select(**expressions)
        return {key: self._to_pair(key, numbers[key], columns[key], floor) for key in columns}

    def _to_pair(self, key: str, values: pl.Series, cells: pl.Series, floor: float) -> ColumnPair:
        """Use `values` where they are accurate, and parse the remaining `cells` exactly."""
        is_ratio = key in RATIO_KEYS
        is_safe = (values >= floor) & (values <= (1 / floor if is_ratio else 1 - MIN_COMPLEMENT))
        sides = [values, values * 0 + 1 if is_ratio else 1 - values]
        if not is_safe.all(ignore_nulls=False):
            indexes = (~is_safe.fill_null(False)).arg_true()
            parse = partial(self._parse_cell_cached, key, floor=floor)
            for side, parsed in zip(sides, map_distinct(cells[indexes], parse, float), strict=True):
                side.scatter(indexes, parsed)
        return ColumnPair(*map(pl.lit, sides))

    def _parse_cell(self, key: str, text: str | None, floor: float) -> FloatPair:
        with suppress(BayesError):
            value, flags = self.plan.parse_cell(key, text), self.plan.flags.list_items(key)
            if value is None and len(flags) == 1:
                value = flags[0].parse_number(get_variable_parser(key))
            if value is not None:
                value = Probability.from_odds(value, ONE) if key in RATIO_KEYS else value
                return _to_floats(getattr(value, "proportion", value), floor)  # it may be counts
        return None, None

    def _build_rates(self, pairs: Pairs, prior: ColumnPair, floor: float) -> Sequence[ColumnPair]:
        """Return the hit rate and false-alarm rate, or weights with the same likelihood ratios."""
        spec = self.case.specs[0]
        if spec.ratios or Variable.LR in pairs:
            ratio = pairs.get(Variable.LR) or ColumnPair.from_ratio(spec.ratios[0].low, floor)
            return ratio, ratio.swap_if(True)
        if Variable.LR_POSITIVE in pairs or Variable.LR_NEGATIVE in pairs:
            return _build_ratio_weights(pairs, spec, floor)
        hit_rate, false_alarm_rate = (
            next((pairs[key].swap_if(inverts[key]) for key in inverts if key in pairs), None)
            or (flag_rate and ColumnPair.from_constant(flag_rate.low, floor))
            for inverts, flag_rate in (
                (HIT_RATE_VARIABLES, spec.hit_rate),
                (FALSE_ALARM_VARIABLES, spec.false_alarm_rate),
            )
        )
        assert hit_rate
        if false_alarm_rate and spec.match_probability:
            match = ColumnPair.from_constant(spec.match_probability.low, floor)
            sides = zip(hit_rate, false_alarm_rate, strict=True)
            tables = (bayes.compute_bayes_table(match, side) for side in sides)
            return hit_rate, ColumnPair(*(table.evidence for table in tables))
        if false_alarm_rate:
            return hit_rate, false_alarm_rate
        flag_evidence = ColumnPair.from_constant(spec.evidence or IMPOSSIBLE, floor)
        evidence = pairs.get(Variable.EVIDENCE, flag_evidence)
        rate = bayes.solve_other_likelihood(evidence.value, *prior, hit_rate.value)
        margin = pl.min_horizontal(rate, 1 - rate) * prior.complement
        rate = pl.when(margin.is_between(10 * MIN_COMPLEMENT, 1)).then(rate)
        return hit_rate, ColumnPair(rate, 1 - rate)


def _build_ratio_weights(pairs: Pairs, spec: TestSpec, floor: float) -> Sequence[ColumnPair]:
    """Return (LR+, LR-) and (1, 1), which update the prior as the two rates would."""
    variables = (Variable.LR_POSITIVE, Variable.LR_NEGATIVE)
    positive, negative = (
        truediv(*pairs.get(variable) or ColumnPair.from_ratio(flag_ratio or ZERO, floor))
        for variable, flag_ratio in zip(variables, spec.ratio_pair, strict=True)
    )
    # LR+ and LR- must be on opposite sides of 1, by more than their rounding error.
    margin = MIN_COMPLEMENT * pl.max_horizontal(positive, negative)
    weight = pl.when((positive - 1) * (negative - 1) < -margin).then(1.0)
    return ColumnPair(positive, negative), ColumnPair(weight, weight)


def _build_likelihood(
    rate: ColumnPair, positives: pl.Series, negatives: pl.Series, is_single: bool
) -> pl.Expr:
    successes, failures = (pl.lit(n.item() if len(n) == 1 else n) for n in (positives, negatives))
    if not is_single:
        is_within_limit = successes + failures <= MAX_FLOAT_RESULTS
        return pl.when(is_within_limit).then(rate.value**successes * rate.complement**failures)
    if (positives == 1).all(ignore_nulls=False):
        return rate.value
    return rate.value * successes + rate.complement * failures
