"""`--plain-language`: sentences in natural frequencies, with no symbol and no technical term."""

from collections.abc import Iterator
from functools import partial

from bayescli.case import Names
from bayescli.core import probability
from bayescli.core.probability import HALF, INFINITY, Bounds, Number, Probability
from bayescli.rendering.document import Line, Population, mark_headline
from bayescli.reports.diagrams import describe_observed
from bayescli.reports.wording import Interval

INDEPENDENCE = t"This assumes that the results are separate: no error makes another more likely."
MAX_DENOMINATOR = 10**12

type ProbabilityOrBounds = Probability | Bounds[Probability]


def describe_chance(chance: ProbabilityOrBounds) -> Line:
    """Return `chance` as a frequency, such as `about 28 in 100` or `about 1 in 930`."""
    if isinstance(chance, Bounds):
        low, high = map(describe_chance, chance)
        return low if chance.is_point else t"between {low} and {high}"
    tail, percent = min(chance.with_complement), chance.value * 100
    if 5 <= percent <= 99 or percent == int(percent):
        return t"{'' if percent == int(percent) else 'about '}{int(percent + HALF)} in 100"
    rare = t"less than 1 in {MAX_DENOMINATOR}"
    if tail * MAX_DENOMINATOR >= 1:
        is_exact = probability.round_significant(probability.to_decimal(1 / tail), 2) == 1 / tail
        rare = t"{'' if is_exact else 'about '}1 in {1 / tail:rough}"
    return rare if chance < HALF else t"more than 99 in 100 (the chance against is {rare})"


def describe_groups(population: Population, names: Names) -> Iterator[Line]:
    """Yield how `population` splits by the truth, and how many in each part show the results."""
    true_seen, true_unseen, false_seen, false_unseen = population[6:]
    true, false = true_seen.merge(true_unseen), false_seen.merge(false_unseen)
    observe, claim = partial(describe_observed, population), _state_claim(population.true_name)
    yield t"Picture {population.title}."
    yield t"For {true.display_count} of them {claim}. Of those, {observe(true_seen)}."
    others = t", for whom {_state_alternative(names)}" if names.alternative else t""
    yield t"Of the other {false.display_count}{others}, {observe(false_seen)}."
    yield t"So {observe(population.seen)}, and {claim} for {true_seen.display_count} of them."


def _state_claim(hypothesis: str, is_true: bool = True) -> Line:
    if hypothesis == "condition":
        return t"the condition is {'present' if is_true else 'absent'}"
    return t'"{hypothesis}" is {"true" if is_true else "false"}'


def _state_alternative(names: Names) -> Line:
    return _state_claim(names.alternative or names.hypotheses[0], bool(names.alternative))


def describe_ratio(names: Names, ratio: Number) -> Line:
    """Return how much more likely the evidence is on one side than on the other."""
    claims = _state_claim(names.hypotheses[0]), _state_alternative(names)
    favoured, other = claims if ratio >= 1 else claims[::-1]
    if not 0 < ratio < INFINITY:
        return t"This evidence can arise only if {favoured}."
    factor = t"{max(ratio, 1 / ratio)} times" if ratio != 1 else t"just"
    return t"This evidence is {factor} as likely if {favoured} as if {other}."


def state_chance(lead: Line, hypothesis: str, chance: ProbabilityOrBounds) -> Line:
    return t"{lead}, the chance that {_state_claim(hypothesis)} is {describe_chance(chance)}."


def state_conclusion(
    lead: Line, hypothesis: str, chance: ProbabilityOrBounds, interval: Interval = None
) -> Iterator[Line]:
    if interval and isinstance(chance, Probability) and chance.is_certain:
        chance, interval = interval, None  # a count of 0 is no proof
    yield mark_headline(state_chance(lead, hypothesis, chance))
    if interval and not interval.is_point:
        yield t"The figures are not exact, so it could well be {describe_chance(interval)}."
