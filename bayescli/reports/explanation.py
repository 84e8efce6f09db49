"""`--explain`: Bayes' rule with the values substituted, step by step."""

from collections.abc import Iterable, Iterator, Sequence
from math import comb

from bayescli.case import Case, Names, TestSpec
from bayescli.commands.posterior import Posterior, PosteriorRequest
from bayescli.core import sequences
from bayescli.core.bayes import Factor, Row, compute_evidence
from bayescli.core.probability import Number, Probability, to_decimal
from bayescli.core.sequences import POSITIVE, Step, invert_results
from bayescli.rendering import document
from bayescli.rendering.document import Cell, Line, Paragraph, join_cells, mark_bold, mark_hint
from bayescli.reports.tables import describe_omitted_steps, slice_visible_steps
from bayescli.reports.wording import EventNames

MAX_TERMS_SHOWN = 12


def state_bayes_rule(hypothesis: str, seen: str) -> Paragraph:
    formula = t"P({hypothesis} | {seen}) = P({hypothesis}) × P({seen} | {hypothesis}) ÷ P({seen})"
    note = t"Only what is shown is rounded."
    return Paragraph([mark_bold(t"The working"), t"Bayes' rule: {formula}", note])


def build_section(heading: Cell, lines: Iterable[Line]) -> Paragraph:
    return Paragraph([mark_bold(t"{heading}"), *lines], is_list=True)


def explain_complement(term: Line, other_term: Line, value: Probability) -> Line:
    return t"{term} = 1 − {other_term} = 1 − {value.negation:decimal} = {value:decimal}"


def join_terms(operator: str, terms: Sequence[Cell]) -> Line:
    """Join `terms` with `operator`, eliding the middle of more than `MAX_TERMS_SHOWN`."""
    if len(terms) > MAX_TERMS_SHOWN:
        terms = [*terms[: MAX_TERMS_SHOWN - 2], t"…", terms[-1]]
    return join_cells(f" {operator} ", terms)


def format_product(factors: Sequence[Factor], orders: int = 1, repeat: int = 1) -> Line:
    """Return a likelihood as a product, such as 3 orders × (5/8)^2 × 3/8."""
    terms = []
    for factor in (*factors[:MAX_TERMS_SHOWN], *factors[MAX_TERMS_SHOWN:][-1:]):
        base = join_cells("/", factor.counts) if factor.counts else t"{factor.probability:decimal}"
        terms.append(base if factor.power == 1 else t"({base})^{factor.power}")
    if orders > 1:
        coefficient = t"{t'{to_decimal(orders):rough}' if orders > 10**15 else orders} orders"
        terms.insert(0, coefficient if repeat == 1 else t"({coefficient})^{repeat}")
    return join_terms("×", terms)


def explain_bayes_table(
    rows: Sequence[Row], seen: str, evidence: Probability, step_events: Sequence[str] = ()
) -> Iterator[Line]:
    """Yield each joint by the product rule, their total, and each normalized posterior.

    `step_events` names a later step's result, and all results before and after that step.
    """
    shown = rows[:MAX_TERMS_SHOWN]
    event, before, after = step_events or (seen, "", seen)
    given = before and f" | {before}"
    for name, prior, likelihood, joint, _ in shown:
        product = t"P({name}{given}) × P({seen} | {name}) = {prior:decimal} × {likelihood:decimal}"
        yield t"P({name} and {event}{given}) = {product} = {joint:decimal}"
    joints = join_terms("+", [t"{row.joint:decimal}" for row in rows])
    yield t"In total, P({event}{given}) = {joints} = {evidence:decimal}"
    for name, _, _, joint, posterior in shown:
        yield t"P({name} | {after}) = {joint:decimal} ÷ {evidence:decimal} = {posterior:decimal}"
    if len(rows) > MAX_TERMS_SHOWN:
        yield t"The other {len(rows) - MAX_TERMS_SHOWN} go the same way."


def explain_weighted_mean(
    name: Line, weights: Iterable[Cell], values: Iterable[Cell], mean: Cell
) -> Line:
    pairs = zip(weights, values, strict=True)
    terms = [t"{weight:decimal} × {value:decimal}" for weight, value in pairs]
    return t"{name} = {join_terms('+', terms)} = {mean:decimal}"


def explain_posterior(request: PosteriorRequest, result: Posterior) -> Iterator[Paragraph]:
    case, names = request.case, request.names
    events = EventNames(case.sequences, names)
    seen, count = events.name_results(), case.result_count
    yield state_bayes_rule(names.hypotheses[0], seen)
    for spec in case.specs[:MAX_TERMS_SHOWN]:
        yield from _explain_derived_rates(spec)
    if request.tail:
        yield build_section(t"The likelihoods", _explain_tail(request))
    yield build_section(t"The complements", _explain_complements(case, names))
    if case.rule:
        yield build_section(t"The tests as one", _explain_combined_test(case, events))
    if any(sequence.order_count > 1 for sequence in case.sequences) and result.evidence is not None:
        yield build_section(t"All the results at once", _explain_joint_update(case, result, seen))
    else:
        for step_slice in slice_visible_steps(count):
            if step_slice.start:
                yield Paragraph([describe_omitted_steps(count, "posterior")])
            yield from (_explain_step(step, events) for step in result.derivation[step_slice])
    if request.shows_next and result.next and result.posterior is not None:
        posteriors, test = (result.posterior, result.complement), case.sequences[-1].test
        term = t"P({events.name_result(test, POSITIVE)} next | {seen})"
        line = explain_weighted_mean(term, posteriors, test[:2], result.next.positive)
        yield build_section(t"The next result, by total probability", [line])
    yield Paragraph([_describe_fallacy(case, result, seen)])


def _explain_derived_rates(spec: TestSpec) -> Iterator[Paragraph]:
    """Yield how the rates follow from a match probability, or from LR+ and LR-."""
    if not (spec.hit_rate and spec.false_alarm_rate):
        return
    hit_rate, false_alarm = rates = (spec.hit_rate.low, spec.false_alarm_rate.low)
    if spec.match_probability:
        chance = spec.match_probability.low
        total = document.PreciseProbability(compute_evidence(chance, *rates), 5)
        line = explain_weighted_mean(t"False-alarm rate", (chance, chance.negation), rates, total)
        yield build_section(t"A chance match, or the lab's error", [line])
    if None not in spec.ratio_pair:
        positive, negative = spec.ratio_pair
        quotient = t"(1 − {negative}) ÷ ({positive} − {negative})"
        product = t"{positive} × {false_alarm:decimal}"
        lines = (
            t"False-alarm rate = (1 − LR−) ÷ (LR+ − LR−) = {quotient} = {false_alarm:decimal}",
            t"Hit rate = LR+ × false-alarm rate = {product} = {hit_rate:decimal}",
        )
        yield build_section(t"The rates{spec.name and f' of {spec.name}'}, from LR+ and LR−", lines)


def _explain_tail(request: PosteriorRequest) -> Iterator[Line]:
    assert request.tail
    (tail, test), seen = request.tail, request.names.results[POSITIVE]
    sums = request.case.sequences[0].test[:2]
    for name, rate, total in zip(request.names.hypotheses, test[:2], sums, strict=True):
        terms = []
        for count in tail.counts:
            factors = (Factor(rate, count), Factor(rate.negation, tail.total - count))
            used = [factor for factor in factors if factor.power]
            terms.append(format_product(used, comb(tail.total, count)))
        yield t"P({seen} | {name}) = {join_terms('+', terms)} = {total:decimal}"


def _explain_complements(case: Case, names: Names) -> Iterator[Line]:
    """Yield the complement of the prior, and of each rate stated for the unobserved result."""
    hypothesis, alternative = names.hypotheses
    yield explain_complement(t"P({alternative})", t"P({hypothesis})", case.prior.negation)
    events = EventNames(case.stated_sequences, names)
    if case.rule:  # the parts need names that differ from the combined test's
        for test, label in events.labels.items():
            events.labels[test] = label or test.name or "one test"
    observations = dict.fromkeys(
        (sequence.test, sign)
        for sequence in case.stated_sequences
        if sequence.test.has_rates
        for sign in (case.rule.unanimous_result if case.rule else sequence.results)
    )
    for test, sign in list(observations)[:MAX_TERMS_SHOWN]:
        seen, other = (events.name_result(test, result) for result in (sign, invert_results(sign)))
        rates = zip(names.hypotheses, test.get_likelihoods(sign), test.stated_for, strict=True)
        for name, probability, stated_sign in rates:
            if stated_sign != sign:
                yield explain_complement(t"P({seen} | {name})", t"P({other} | {name})", probability)


def _explain_combined_test(case: Case, events: EventNames) -> Iterator[Line]:
    assert case.rule
    [(test, results, *_)], sign = case.sequences, case.rule.unanimous_result
    shared, other = (events.name_result(test, result) for result in (sign, invert_results(sign)))
    yield t"Together they are {events.names.results[sign]} only if every one is."
    parts = [(part.test.get_likelihoods(sign), part.repeat) for part in case.stated_sequences]
    for index, name in enumerate(events.names.hypotheses):
        product = format_product([Factor(pair[index], repeat) for pair, repeat in parts])
        term, probability = t"P({shared} | {name})", test.get_likelihoods(sign)[index]
        yield t"{term} = {product} = {probability:decimal}"
        if results != sign:
            yield explain_complement(t"P({other} | {name})", term, probability.negation)


def _explain_joint_update(case: Case, result: Posterior, seen: str) -> Iterator[Line]:
    assert result.evidence is not None
    for index, row in enumerate(rows := result.breakdown or ()):
        products = []
        for sequence in case.sequences:
            distinct = sequences.iter_distinct_results([sequence])
            factors = [Factor(pair[index], count) for pair, count in distinct]
            products.append(format_product(factors, sequence.order_count, sequence.repeat))
        terms = join_terms("×", products)
        yield t"P({seen} | {row.hypothesis}) = {terms} = {row.likelihood:decimal}"
    yield from explain_bayes_table(rows, seen, result.evidence)
    yield from _explain_odds(case.prior, result.likelihood_ratio, rows[0].posterior)


def _explain_step(step: Step, events: EventNames) -> Paragraph:
    seen, hypotheses = events.name_result(step.test, step.result), events.names.hypotheses
    lines: list[Line] = []
    step_events = []
    if step.number > 1:
        earlier = sequences.take_prefix(events.sequences, step.number - 1)
        is_retest = any(sequence.test == step.test for sequence in earlier)
        before, after = map(events.name_results, (step.number - 1, step.number))
        step_events = [f"{seen} next" if is_retest else seen, before, after]
        prior = t"P({hypotheses[0]} | {before}) = {step.prior:decimal}"
        lines.append(t"The last posterior is the new prior: {prior}")
    if (evidence := step.evidence) is not None:
        lines += explain_bayes_table(step.update.to_rows(hypotheses), seen, evidence, step_events)
        quotient = join_cells(" ÷ ", [t"{rate:decimal}" for rate in step.update.likelihoods])
        lines.append(t"Likelihood ratio = {quotient} = {step.ratio:amount}")
    lines += _explain_odds(step.prior, step.ratio, step.posterior)
    is_only = sequences.count_observations(events.sequences) == 1
    return build_section(t"{'The result' if is_only else t'Step {step.number}'}: {seen}", lines)


def _explain_odds(prior: Probability, ratio: Number | None, after: Probability) -> Iterator[Line]:
    yield t"Prior odds = {prior:decimal} : {prior.negation:decimal} = {prior:odds}"
    product = t"{prior:odds} × {ratio:amount} = {after:odds}"
    yield t"Prior odds × likelihood ratio = {product}, which is {after}"


def _describe_fallacy(case: Case, result: Posterior, seen: str) -> Line:
    (name, _, likelihood, _, posterior), other = result.breakdown or ()
    if match := next(filter(None, (spec.match_probability for spec in case.specs)), None):
        stated = t"the match probability, {match.low:frequency},"
        truth = t"P({other.hypothesis} | {seen}), which is {other.posterior}"
        reason = t"The first is about the evidence, and ignores the prior."
        return t"The prosecutor's fallacy is to take {stated} for {truth}. {reason}"
    remark = "Only the second draws on the prior."
    if likelihood is not None and not likelihood.compare_to(posterior):
        remark = "They are equal for these numbers, but not in general."
    value = "" if likelihood is None else t", here {likelihood},"
    confusion = t"P({seen} | {name}){value} for P({name} | {seen}), here {posterior}"
    return mark_hint(t"The usual mistake is to take {confusion}. {remark}")
