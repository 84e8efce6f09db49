"""Decision analysis: the treatment threshold and the testing thresholds, from error costs."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from bayescli.core import bayes
from bayescli.core.bounds import compute_dependent_bounds, compute_posterior_bounds
from bayescli.core.probability import EVEN_ODDS, ZERO, Bounds, Number, Probability
from bayescli.core.sequences import (
    BinaryTest,
    ObservationSequence,
    Sequences,
    compute_posterior,
    drop_first_result,
)

OptionalBounds = Bounds[Probability] | None
_EVEN_PRIOR = Bounds(EVEN_ODDS, EVEN_ODDS)


class Advice(StrEnum):
    """The recommended action before testing."""

    DISMISS = "dismiss"
    TEST = "test"
    ACT = "act"


class Decision(NamedTuple):
    """The recommended actions after and before the test. None means indeterminate."""

    threshold: Probability
    act: bool | None
    cost_of_acting: Number | Bounds[Number] | None  # None if only the threshold is known
    cost_of_not_acting: Number | Bounds[Number] | None
    test_low: Probability | None = None
    test_high: Probability | None = None
    before_testing: Advice | None = None
    after_positive: Probability | Bounds[Probability] | None = None  # None if it is impossible
    after_negative: Probability | Bounds[Probability] | None = None

    def adjust_for_zero_counts(
        self,
        posterior: Probability | None,
        interval: OptionalBounds,
        intervals_after: Sequence[OptionalBounds],
    ) -> Decision:
        """Return a copy without the advice that depends only on a count of 0.

        That applies where an estimate is 0 or 1 and its interval contains the threshold.
        `intervals_after` has the intervals after a positive and after a negative, if known.
        """

        def is_indeterminate(estimate: object, limits: OptionalBounds) -> bool:
            is_certain = isinstance(estimate, Probability) and estimate.is_certain
            return is_certain and limits is not None and is_above(limits, self.threshold) is None

        positive, negative = intervals_after
        decision = self
        if is_indeterminate(posterior, interval):
            decision = decision._replace(act=None, cost_of_acting=None, cost_of_not_acting=None)
        if is_indeterminate(self.after_positive, positive):
            decision = decision._replace(before_testing=None, after_positive=positive)
        if is_indeterminate(self.after_negative, negative):
            decision = decision._replace(before_testing=None, after_negative=negative)
        return decision


class Costs(NamedTuple):
    """The cost of a miss, of a false alarm and of the test."""

    miss_cost: Number
    false_alarm_cost: Number
    test_cost: Number = ZERO
    has_scale: bool = True  # false if only their ratio is meaningful

    @property
    def threshold(self) -> Probability:
        """The probability at which acting and not acting cost the same."""
        return Probability.from_odds(self.false_alarm_cost, self.miss_cost)

    def make_decision(
        self, prior: Bounds[Probability], sequences: Sequences, is_dependent: bool = False
    ) -> Decision:
        """Return the decision after `sequences`, and before their first test with two rates."""
        compute_bounds = compute_dependent_bounds if is_dependent else compute_posterior_bounds
        low, high = posterior = compute_bounds(prior, sequences)
        action = Bounds(*(limit.complement * self.false_alarm_cost for limit in (high, low)))
        inaction = Bounds(low * self.miss_cost, high * self.miss_cost)
        costs = (action.simplified, inaction.simplified) if self.has_scale else (None, None)
        decision = Decision(self.threshold, is_above(posterior, self.threshold), *costs)
        before = list(takewhile(lambda sequence: not sequence.test.has_rates, sequences))
        if not (rest := sequences[len(before) :]):
            return decision
        test, after = rest[0].test, drop_first_result(rest)
        outcomes = [[*before, ObservationSequence(test, sign), *after] for sign in "+-"]

        def compute_outcomes(start: Bounds[Probability]) -> Iterator[OptionalBounds]:
            # Within a range, a result is impossible only if it is so at every prior.
            probe = start.low if start.is_point else EVEN_ODDS
            for outcome in outcomes:
                is_possible = compute_posterior(probe, outcome) is not None
                yield compute_bounds(start, outcome) if is_possible else None

        positive, negative = compute_outcomes(prior)
        thresholds = None
        if self.test_cost:
            thresholds = self._compute_costed_thresholds(test, before + after)
        elif is_dependent or test.rate_ranges or test.hit_rate != test.false_alarm_rate:
            thresholds = self._compute_free_thresholds(compute_outcomes(_EVEN_PRIOR))
        advice = self._select_advice(*filter(None, (positive, negative)))
        is_between = thresholds and thresholds.low < prior.low < thresholds.high
        if advice is Advice.TEST and self.test_cost and not is_between:
            advice = self._select_advice(compute_posterior_bounds(prior, before + after))
        return decision._replace(
            test_low=thresholds.low if thresholds else None,
            test_high=thresholds.high if thresholds else None,
            before_testing=advice,
            after_positive=positive.simplified if positive else None,
            after_negative=negative.simplified if negative else None,
        )

    def _select_advice(self, *posteriors: Bounds[Probability]) -> Advice | None:
        """Return the advice before testing, given the posterior after each possible result."""
        actions = [is_above(posterior, self.threshold) for posterior in posteriors]
        if None in actions:
            return None
        return Advice.ACT if all(actions) else Advice.TEST if any(actions) else Advice.DISMISS

    def _compute_free_thresholds(self, outcomes: Iterator[OptionalBounds]) -> OptionalBounds:
        """Return the widest bounds on the priors at which a free test can change the decision.

        `outcomes` has the posterior after each result from even odds, which is a likelihood ratio.
        """
        positive, negative = outcomes
        if self.threshold.is_certain or not positive or not negative:
            return None
        if not max(ratios := [*positive, *negative]).is_greater_than(min(ratios)):
            return None
        low = _compute_required_prior(self.threshold, max(ratios))
        return Bounds(low, _compute_required_prior(self.threshold, min(ratios)))

    def _compute_costed_thresholds(self, test: BinaryTest, other: Sequences) -> OptionalBounds:
        """Return Pauker and Kassirer's (1980) thresholds, as priors before `other` evidence."""
        hit_rate, false_alarm_rate = test.hit_rate, test.false_alarm_rate
        if not hit_rate > false_alarm_rate:
            hit_rate, false_alarm_rate = hit_rate.negation, false_alarm_rate.negation
        tp_benefit = hit_rate * self.miss_cost - self.test_cost
        tn_benefit = false_alarm_rate.negation * self.false_alarm_cost - self.test_cost
        baseline = compute_posterior(EVEN_ODDS, other)
        if min(tp_benefit, tn_benefit) <= 0 or baseline is None or baseline.is_certain:
            return None
        fp_cost = false_alarm_rate * self.false_alarm_cost + self.test_cost
        fn_cost = hit_rate.negation * self.miss_cost + self.test_cost
        low = Probability.from_odds(fp_cost, tp_benefit)
        high = Probability.from_odds(tn_benefit, fn_cost)
        if not high.is_greater_than(low):
            return None
        return Bounds(*(_compute_required_prior(limit, baseline) for limit in (low, high)))


def is_above(bounds: Bounds[Probability], threshold: Probability) -> bool | None:
    """Return whether `bounds` exceeds `threshold`, or None if only its upper limit does."""
    low, high = (limit.is_greater_than(threshold) for limit in bounds)
    return low if low == high else None


def _compute_required_prior(posterior: Probability, from_even_odds: Probability) -> Probability:
    """Return the prior that gives `posterior`, for evidence that takes 1/2 to `from_even_odds`."""
    return bayes.compute_binary_posterior(posterior, from_even_odds.negation, from_even_odds)
