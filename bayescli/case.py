"""A prior, the tests and their results, as typed values."""

from __future__ import annotations  # or `dataclass` evaluates them, and loads lazy imports

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from fractions import Fraction
from functools import cached_property, partial
from itertools import product, takewhile, zip_longest
from typing import Any, NamedTuple

from bayescli.core import bayes, probability, sequences
from bayescli.core.bounds import CombinationRule, combine_tests
from bayescli.core.probability import BinomialCount, Bounds, Number, Probability
from bayescli.core.sequences import NEGATIVE, POSITIVE, BinaryTest, ObservationSequence, RateRanges
from bayescli.errors import BayesError, check_limit, format_list
from bayescli.number_format import format_decimal
from bayescli.results import Nullable

type Sequences = sequences.Sequences

MAX_RESULTS = 100_000
RESULT_NAMES = {POSITIVE: "positive", NEGATIVE: "negative"}
_UNSET = None, None
GIVE_RATE_HINT = "Give false-alarm or specificity instead."


class Variable(StrEnum):
    """A value of a case that a sweep, a solver, a cell or a slider can set."""

    PRIOR = "prior"
    HIT_RATE = "hit-rate"
    MISS_RATE = "miss-rate"
    ACCURACY = "accuracy"
    ERROR_RATE = "error-rate"
    FALSE_ALARM = "false-alarm"
    SPECIFICITY = "specificity"
    EVIDENCE = "evidence"
    LR = "lr"
    LR_POSITIVE = "lr-positive"
    LR_NEGATIVE = "lr-negative"
    RESULTS = "results"
    REPEAT = "repeat"

    @property
    def states_both_rates(self) -> bool:
        return self in HIT_RATE_VARIABLES and self in FALSE_ALARM_VARIABLES


# The variables that state each rate, and whether they state 1 minus it.
HIT_RATE_VARIABLES = {
    Variable.HIT_RATE: False,
    Variable.ACCURACY: False,
    Variable.MISS_RATE: True,
    Variable.ERROR_RATE: True,
}
FALSE_ALARM_VARIABLES = {
    Variable.FALSE_ALARM: False,
    Variable.ERROR_RATE: False,
    Variable.SPECIFICITY: True,
    Variable.ACCURACY: True,
}
RATE_VARIABLES = tuple(HIT_RATE_VARIABLES | FALSE_ALARM_VARIABLES)


class Results(NamedTuple):
    """Results as a string of + and -. Counted ones may have come in any order."""

    signs: str = POSITIVE
    is_counted: bool = False


class Names(NamedTuple):
    """The user's labels. An empty one was not given."""

    hypothesis: str = ""
    alternative: str = ""
    crowd: str = ""
    observation: str = ""  # a positive, and after a comma a negative

    @property
    def results(self) -> Mapping[str, str]:
        """The label of + and of -."""
        positive, _, negative = (part.strip() for part in self.observation.partition(","))
        if not positive:
            return RESULT_NAMES
        return {POSITIVE: positive, NEGATIVE: negative or f"not {positive}"}

    def get_label(self, name: str) -> str:
        """Return the user's label for "positive" or "negative", and any other `name` unchanged."""
        return dict(zip(RESULT_NAMES.values(), self.results.values(), strict=True)).get(name, name)

    @property
    def hypotheses(self) -> tuple[str, str]:
        """The labels of the hypothesis and its alternative, with their defaults."""
        words = self.hypothesis.lower().split()  # of a noun, or a clause: "the driver was drunk"
        is_clause = len(words) > 2 and words[0] in ("the", "he", "she", "it", "they", "this")
        other = "not so" if is_clause else self.hypothesis and f"not {self.hypothesis}"
        return self.hypothesis or "condition", self.alternative or other or "no condition"


class TestSpec(NamedTuple):
    """A test, its results and any bare likelihood ratios. With neither, the last test repeats."""

    name: str = ""
    hit_rate: Bounds[Probability] | None = None
    false_alarm_rate: Bounds[Probability] | None = None
    is_tied: bool = False  # one number states both rates
    evidence: Probability | None = None  # P(B), in place of the false-alarm rate
    ratios: tuple[Bounds[Number], ...] = ()
    results: Results = Results()
    repeat: int = 1
    stated_for: str = "++"  # as in a `BinaryTest`
    evidence_name: str = "evidence"  # for messages
    rate_counts: tuple[BinomialCount | None, BinomialCount | None] = _UNSET
    ratio_pair: tuple[Number | None, Number | None] = _UNSET  # LR+ and LR-, if stated
    ratio_names: tuple[str, ...] = ()  # of the first of `ratios`
    match_probability: Bounds[Probability] | None = None  # then the two rates are the lab's
    figures: str = ""  # as the user gave them, if the rates or ratios follow from those

    @property
    def repeats_last_test(self) -> bool:
        return not (self.hit_rate or self.ratios)

    def with_value(self, variable: Variable, value: Any) -> TestSpec:
        """Return a copy with `variable` set to a number, bounds, counts or results."""
        if variable in (Variable.RESULTS, Variable.REPEAT):
            return self._replace(**{variable.value: value})
        if variable is Variable.EVIDENCE:
            return self._replace(evidence=value, false_alarm_rate=None)
        if variable is Variable.LR:
            return self._replace(ratios=(*self.ratios, to_bounds(value)))
        if variable is Variable.LR_POSITIVE:
            return self._with_ratios(value, self.ratio_pair[1])
        if variable is Variable.LR_NEGATIVE:
            return self._with_ratios(self.ratio_pair[0], value)
        rates = [self.hit_rate, self.false_alarm_rate]
        counts, signs = list(self.rate_counts), list(self.stated_for)
        rate, count = to_bounds(value), value if isinstance(value, BinomialCount) else None
        for index, variables in enumerate((HIT_RATE_VARIABLES, FALSE_ALARM_VARIABLES)):
            if variables.get(variable):
                rates[index], signs[index] = probability.complement_bounds(rate), NEGATIVE
                counts[index] = count and count.negation
            elif variable in variables:
                rates[index], counts[index], signs[index] = rate, count, POSITIVE
        evidence = None if variable in FALSE_ALARM_VARIABLES else self.evidence
        spec = self._replace(hit_rate=rates[0], false_alarm_rate=rates[1], evidence=evidence)
        spec = spec._replace(rate_counts=(counts[0], counts[1]), stated_for="".join(signs))
        # The ratios and the figures no longer give these rates.
        return spec._replace(is_tied=variable.states_both_rates, ratio_pair=_UNSET, figures="")

    def _with_ratios(self, positive: Number | None, negative: Number | None) -> TestSpec:
        """Return the one test that has this LR+ and LR-, once both are known."""
        spec = self._replace(ratio_pair=(positive, negative))
        if positive is None or negative is None:
            return spec
        pair = f"LR+ {format_decimal(positive, 6)} and LR- {format_decimal(negative, 6)}"
        if positive == negative == 1:
            problem = "are both 1, so the test tells nothing, and they do not fix its rates"
            raise BayesError(f"{pair} {problem}", "Leave the test out, or give --lr 1.")
        if (positive - 1) * (negative - 1) >= 0:
            problem = f"{pair} are not on opposite sides of 1, and no test is like that"
            fix = "If a positive raises the odds, a negative must lower them: as with 9 and 0.1."
            raise BayesError(problem, fix)
        false_alarm = Probability.from_odds(1 - negative, positive - 1)
        hit = Probability(positive * false_alarm.value, negative * false_alarm.complement)
        return spec._replace(hit_rate=to_bounds(hit), false_alarm_rate=to_bounds(false_alarm))


@dataclass(frozen=True)
class Case:
    """A prior and the evidence. It may lack values that `with_value` is still to set."""

    prior_range: Bounds[Probability] = Bounds(probability.EVEN_ODDS, probability.EVEN_ODDS)
    specs: Sequence[TestSpec] = (TestSpec(),)
    rule: Nullable[CombinationRule] = None  # makes all tests one, with the first one's result
    prior_counts: BinomialCount | None = None  # if the prior was counted

    def with_value(self, variable: Variable, value: Any) -> Case:
        """Return a copy with another prior, or with `variable` set in its first test."""
        if variable is Variable.PRIOR:
            share = value if isinstance(value, BinomialCount) else None
            return Case(to_bounds(value), self.specs, self.rule, share)
        specs = (self.specs[0].with_value(variable, value), *self.specs[1:])
        return Case(self.prior_range, specs, self.rule, self.prior_counts)

    @property
    def prior(self) -> Probability:
        return probability.compute_midpoint(self.prior_range)

    @cached_property
    def sequences(self) -> Sequences:
        return self.combine_sequences(is_dependent=False)

    def combine_sequences(self, is_dependent: bool) -> Sequences:
        """Return the sequences under any rule, whose rates are bounds if `is_dependent`."""
        if not self.rule:
            return self.stated_sequences
        if len(signs := self.specs[0].results.signs) > 1:
            raise BayesError("under a rule, all the tests have one result", "Give just + or -.")
        test = combine_tests(self.stated_sequences, self.rule, is_dependent)
        return [ObservationSequence(test, signs)]

    @cached_property
    def stated_sequences(self) -> Sequences:
        """The sequences as they were stated, before any rule combines them."""
        stated: list[ObservationSequence] = []
        for spec in self.specs:
            signs, is_counted = spec.results
            for test in self._list_tests(spec, stated):
                results = signs if test.has_rates else POSITIVE
                stated.append(ObservationSequence(test, results, spec.repeat, is_counted))
        total = sequences.count_observations(stated)
        validate_result_count(total, f"a total of {total:,}")
        return stated

    def _list_tests(self, spec: TestSpec, earlier: Sequences) -> list[BinaryTest]:
        if spec.repeats_last_test:
            return [earlier[-1].test._replace(name=spec.name) if spec.name else earlier[-1].test]
        default_name = "" if spec.hit_rate else spec.name
        named = zip_longest(spec.ratios, spec.ratio_names)
        ratio_tests = [_build_ratio_test(ratio, name or default_name) for ratio, name in named]
        if not spec.hit_rate:
            return ratio_tests
        false_alarm_rate = spec.false_alarm_rate or to_bounds(
            _derive_false_alarm_rate(spec, _compute_posterior_or_raise(self.prior, earlier))
        )
        ranges = RateRanges(spec.hit_rate, false_alarm_rate, spec.is_tied)
        if spec.match_probability:
            ranges = _add_chance_matches(ranges, spec.match_probability)
        test = BinaryTest.from_ranges(ranges, spec.name)._replace(stated_for=spec.stated_for)
        if any(spec.rate_counts):
            counts = sequences.RateCounts(*spec.rate_counts, spec.is_tied, spec.name)
            test = test._replace(rate_counts=counts)
        return [test, *ratio_tests]

    @property
    def result_count(self) -> int:
        return sequences.count_observations(self.sequences)

    @property
    def has_rates(self) -> bool:
        """Whether every result has its two rates, and not just their ratio."""
        return all(sequence.test.has_rates for sequence in self.sequences)

    @property
    def has_ranges(self) -> bool:
        return any(row.test.rate_ranges for row in self.sequences) or not self.prior_range.is_point

    @property
    def is_repeatable(self) -> bool:
        """Whether the last test can give a further result. A chance match would only recur."""
        return self.sequences[-1].test.has_rates and not self.specs[-1].match_probability

    @property
    def has_evidence(self) -> bool:
        """Whether any test is stated by P(B), in place of its false-alarm rate."""
        return any(spec.evidence is not None for spec in self.specs)

    @property
    def has_counts(self) -> bool:
        return bool(self.prior_counts) or self.has_counted_rates

    @property
    def has_counted_rates(self) -> bool:
        return any(any(spec.rate_counts) for spec in self.specs)

    @property
    def zero_counts(self) -> list[BinomialCount]:
        """The counts, such as 0 of 5 or 30 of 30, that make the prior or a rate 0 or 1."""
        stated = [self.prior_counts]
        for spec in self.specs:
            for counts, sign in zip(spec.rate_counts, spec.stated_for, strict=True):
                stated.append(counts.negation if counts and sign == NEGATIVE else counts)
        return [counts for counts in stated if counts and counts.successes in (0, counts.trials)]

    def apply_haldane_correction(self) -> Case:
        """Return a copy in which no counted prior or rate is 0 or 1."""
        specs = [
            spec._replace(
                hit_rate=_correct_rate(spec.hit_rate, spec.rate_counts[0]),
                false_alarm_rate=_correct_rate(spec.false_alarm_rate, spec.rate_counts[1]),
            )
            for spec in self.specs
        ]
        return Case(_correct_rate(self.prior_range, self.prior_counts), specs, self.rule)

    def is_certain_from_counts(self, get_posterior: Callable[[Case], Probability | None]) -> bool:
        """Return whether only a count of 0 makes the posterior from `get_posterior` 0 or 1."""
        posterior = get_posterior(self) if self.zero_counts else None
        if posterior is None or not posterior.is_certain:
            return False
        # With P(B), the false-alarm rate would move with the correction.
        return self.has_evidence or get_posterior(self.apply_haldane_correction()) != posterior

    def reject_certainty_from_counts(self) -> None:
        """Raise if only a count of 0 makes the posterior certain, for use without an interval."""
        if self.is_certain_from_counts(lambda case: case.posterior):
            counts = dict.fromkeys('"{} of {}"'.format(*item) for item in self.zero_counts)
            exact = dict.fromkeys(f'"{item.proportion:.0%}"' for item in self.zero_counts)
            raise BayesError(
                f"{format_list(counts)} would make the answer certain, which a sample cannot show",
                "Get its confidence interval from bayescli posterior, and give a limit of the rate "
                f"here. If the rate is known exactly, write {format_list(exact)}.",
            )

    @cached_property
    def posterior(self) -> Probability:
        """The posterior, at the middle of any ranges."""
        try:
            return _compute_posterior_or_raise(self.prior, self.sequences)
        except BayesError as error:
            if not self.has_counts:
                raise
            fix = "Counts of 0 on both sides leave no estimate. Give a range for one rate."
            raise BayesError(f"{error.problem} (if the counts are taken as exact)", fix) from None

    @cached_property
    def inverted_ratio(self) -> Number | None:
        """The likelihood ratio had every result been the other one. A bare ratio has no other."""
        inverted = [sequence.invert() for sequence in self.sequences]
        return sequences.compute_likelihood_ratio(inverted) if self.has_rates else None

    @property
    def inverted_posterior(self) -> Probability | None:
        return sequences.apply_ratio(self.prior, self.inverted_ratio)

    @property
    def repeating_specs(self) -> list[TestSpec]:
        """The specs after the first that only repeat its last test."""
        return list(takewhile(lambda spec: spec.repeats_last_test, self.specs[1:]))

    def find_dependent_indexes(self, variable: Variable) -> list[int]:
        """Return the indexes of the sequences that depend on `variable` of the first spec."""
        if variable is Variable.PRIOR:
            return []
        last = bool(self.specs[0].hit_rate) + len(self.specs[0].ratios) - 1
        if last and variable is not Variable.LR:
            return [0]
        return list(range(last, last + 1 + len(self.repeating_specs)))

    def to_decimal(self) -> Case:
        """Return a copy in decimals, for when thousands of long fractions would be slow."""

        def round_bounds(ends: Bounds[Probability] | None) -> Any:
            return ends and Bounds(*(end.round_to_decimal() for end in ends))

        specs = [
            spec._replace(
                hit_rate=round_bounds(spec.hit_rate),
                false_alarm_rate=round_bounds(spec.false_alarm_rate),
                ratios=tuple(Bounds(*map(probability.to_decimal, ratio)) for ratio in spec.ratios),
            )
            for spec in self.specs
        ]
        return replace(self, prior_range=round_bounds(self.prior_range), specs=specs)


def to_bounds(value: Any) -> Bounds[Any]:
    value = value.proportion if isinstance(value, BinomialCount) else value
    return value if isinstance(value, Bounds) else Bounds(value, value)


def _correct_rate[Rate](rate: Rate, counts: BinomialCount | None) -> Rate | Bounds[Probability]:
    return to_bounds(counts.haldane_estimate) if counts else rate


def _add_chance_matches(lab: RateRanges, match: Bounds[Probability]) -> RateRanges:
    """Return the rates of a reported match. A chance match is reported at the lab's hit rate."""
    tied_rates = zip(lab.hit_rate, reversed(lab.false_alarm_rate), strict=True)
    rates = tied_rates if lab.is_tied else product(*lab[:2])
    totals = [bayes.compute_evidence(chance, *pair) for pair in rates for chance in match]
    return RateRanges(lab.hit_rate, Bounds(min(totals), max(totals)))


def _build_ratio_test(ratio: Bounds[Number], name: str) -> BinaryTest:
    """Two chances that have this ratio stand in for the rates that are not known."""
    ends = Bounds(*map(bayes.convert_odds, ratio))
    ranges = RateRanges(ends, probability.complement_bounds(ends), is_tied=True)
    return BinaryTest.from_ranges(ranges, name, has_rates=False)


def _compute_posterior_or_raise(prior: Probability, observed: Sequences) -> Probability:
    update = partial(sequences.compute_posterior, prior)
    if (posterior := update(observed)) is not None:
        return posterior
    get_prefix = partial(sequences.take_prefix, observed)
    steps = range(sequences.count_observations(observed))
    step = bisect_left(steps, True, key=lambda count: update(get_prefix(count)) is None)
    raise build_impossible_result_error(step, get_prefix(step)[-1].results[-1])


def _derive_false_alarm_rate(spec: TestSpec, prior: Probability) -> Probability:
    """Return the false-alarm rate at which P(B) equals `spec.evidence`."""
    assert spec.hit_rate
    assert spec.evidence is not None
    if not (isinstance(prior.value, Fraction) and prior.complement):
        problem = "cannot fix the false-alarm rate at a prior of 100%, or a rounded one"
        raise BayesError(f"{spec.evidence_name} {problem}", GIVE_RATE_HINT)
    hit_rate, evidence = spec.hit_rate.low.value, spec.evidence.value
    false_alarm_rate = bayes.solve_other_likelihood(evidence, *prior.with_complement, hit_rate)
    if not 0 <= false_alarm_rate <= 1:
        lowest, highest = prior.value * hit_rate, prior.value * hit_rate + prior.complement
        limits = f"{format_decimal(lowest, 6)} and {format_decimal(highest, 6)}"
        problem = f"{spec.evidence_name} is impossible with this prior and hit rate"
        raise BayesError(problem, f"P(B) must lie between {limits}.")
    return Probability(false_alarm_rate)


def build_impossible_result_error(step: int, result: str) -> BayesError:
    subject = f"the {RESULT_NAMES[result]} result at step {step:,}"
    fix = "Check the inputs that are exactly 0 or 100%: they rule it out."
    return BayesError(f"{subject} is impossible, whether the hypothesis is true or not", fix)


def validate_result_count(count: int, subject: str = "") -> None:
    fix = "Split it into calls, and pipe each one's -q into the next one's prior, -."
    check_limit(count, MAX_RESULTS, "results in one question", fix, subject)
