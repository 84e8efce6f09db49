"""The report of `solve`: the unknown's value, and the posterior recomputed from it."""

from collections.abc import Iterator

from bayescli.case import FALSE_ALARM_VARIABLES, HIT_RATE_VARIABLES, Variable
from bayescli.commands.solve import SURVEY_HINT, Solution, SolveRequest
from bayescli.core.sequences import POSITIVE
from bayescli.rendering import document
from bayescli.reports.explanation import build_section, explain_posterior
from bayescli.reports.posterior import build_posterior_blocks
from bayescli.reports.wording import EventNames

# A variable that states both rates counts as the hit rate.
_STATES_COMPLEMENT = FALSE_ALARM_VARIABLES | HIT_RATE_VARIABLES


def build_report(request: SolveRequest, result: Solution) -> document.Report:
    row = (result.unknown, result.value, result.posterior)
    return document.Report(
        result,
        [result.value],
        lambda: document.Table(("unknown", "value", "posterior"), [row]),
        lambda: _build_solution_blocks(request, result),
        build_explanation=lambda: explain_solution(request, result),
    )


def _build_solution_blocks(request: SolveRequest, result: Solution) -> Iterator[document.Block]:
    is_count = request.unknown is Variable.REPEAT
    reason = t"gives a posterior of {request.target}"
    if request.is_for_evidence:
        reason = t"makes {request.target} of all results positive"
    elif is_count:
        reason = t"is the fewest that reaches or passes {request.target}"
    value = document.mark_headline(t"{result.unknown} = {result.value}")
    lines = [t"{value}   {reason}"]
    if request.is_for_evidence and request.unknown is Variable.PRIOR:
        lines.append(t"That takes every figure as exact.{document.mark_hint(t' {SURVEY_HINT}')}")
    if is_count and (round_length := len(request.case.specs[0].results.signs)) > 1:
        lines.append(t"Each repeat is a round of {round_length} results.")
    if result.previous_posterior is not None:
        lines.append(t"One fewer gives {result.previous_posterior}.")
    yield document.Paragraph(lines)
    if result.verification:
        yield from build_posterior_blocks(*result.verification, with_steps=not is_count)
    elif result.posterior is not None:
        hint = document.mark_hint(t" To bring it down, add --negative.")
        advice = hint if result.is_negative_needed else t""
        yield document.Paragraph([t"It is {result.posterior} without this test.{advice}"])


def explain_solution(request: SolveRequest, result: Solution) -> Iterator[document.Paragraph]:
    explain = _explain_odds_form if result.derivation else _explain_product_rule
    explain = _explain_total_probability if request.is_for_evidence else explain
    yield build_section(t"The working, backwards from the target", explain(request, result))
    if result.verification and not request.is_for_evidence:
        _, *check = explain_posterior(*result.verification)
        yield from (document.Paragraph([document.mark_bold(t"The check, forwards")]), *check[:-1])


def _explain_odds_form(request: SolveRequest, result: Solution) -> Iterator[document.Line]:
    assert result.derivation
    known, required, ratio, net_count, sign, likelihoods, repeats = result.derivation
    unknown, target = request.unknown, request.target
    yield t"Posterior odds = prior odds × likelihood ratio"
    yield t"Target odds = {target:decimal} ÷ {target.negation:decimal} = {target.odds}"
    if unknown is Variable.PRIOR:
        yield t"Likelihood ratio of all the evidence = {known}"
        yield t"Prior odds = {target.odds} ÷ {known} = {required}"
        yield t"prior = odds ÷ (1 + odds) = {result.value:decimal}"
        return
    yield t"Odds from the prior and any other evidence = {known}"
    yield t"Likelihood ratio needed = {target.odds} ÷ {known} = {required}"
    if unknown is Variable.REPEAT:
        yield t"Each repeat multiplies the odds by {ratio}"
        if repeats is not None:
            yield t"Repeats needed = ln({required}) ÷ ln({ratio}) = {repeats:amount}"
        yield t"The fewest whole repeats = {result.value}"
        return
    if net_count > 1:
        yield t"Over {net_count} like results, each needs ({required})^(1/{net_count}) = {ratio}"
    answer = t"{result.unknown} = {result.value:decimal}"
    if unknown is Variable.LR or not likelihoods:
        yield answer
        return
    seen = _name_first_result(request, result, sign)
    true_term, false_term = (t"P({seen} | {name})" for name in request.names.hypotheses)
    if_true, if_false = likelihoods
    if unknown.states_both_rates:
        formula = t"The two rates add up to 1, so {true_term} = {ratio} ÷ (1 + {ratio})"
    elif unknown in HIT_RATE_VARIABLES:
        formula = t"{true_term} = ratio × {false_term} = {ratio} × {if_false:decimal}"
    else:
        formula = t"{false_term} = {true_term} ÷ ratio = {if_true:decimal} ÷ {ratio}"
    rate = if_true if unknown in HIT_RATE_VARIABLES else if_false
    yield t"{formula} = {rate:decimal}"
    is_complement = _STATES_COMPLEMENT[unknown] == (sign == POSITIVE)
    yield _explain_as_complement(result, rate) if is_complement else answer


def _name_first_result(request: SolveRequest, result: Solution, sign: str) -> str:
    sequences = result.case.sequences
    return EventNames(sequences, request.names).name_result(sequences[0].test, sign)


def _explain_as_complement(result: Solution, rate: document.Cell) -> document.Line:
    return t"{result.unknown} = 1 − {rate:decimal} = {result.value:decimal}"


def _explain_total_probability(request: SolveRequest, result: Solution) -> Iterator[document.Line]:
    case, unknown, evidence = result.case, request.unknown, request.target
    prior, (hit_rate, false_alarm) = case.prior, case.sequences[0].test.get_likelihoods(POSITIVE)
    positive = _name_first_result(request, result, POSITIVE)
    is_hit_rate = unknown in HIT_RATE_VARIABLES
    yield t"By total probability, P({positive}) = prior × hit rate + (1 − prior) × false alarm"
    if unknown is Variable.PRIOR or unknown.states_both_rates:
        # Both are the weight in a mean of two known values.
        name, weight, first, second = "prior", prior, hit_rate, false_alarm
        if unknown.states_both_rates:
            yield t"Here false alarm = 1 − hit rate."
            name, weight, first, second = "hit rate", hit_rate, prior, prior.negation
        numerator = t"{evidence:decimal} − {second:decimal}"
        yield t"{name} = ({numerator}) ÷ ({first:decimal} − {second:decimal}) = {weight:decimal}"
    else:
        terms = [("hit rate", prior, hit_rate), ("false alarm", prior.negation, false_alarm)]
        (name, weight, rate), (_, other_weight, other) = terms if is_hit_rate else terms[::-1]
        numerator = t"{evidence:decimal} − {other_weight:decimal} × {other:decimal}"
        yield t"{name} = ({numerator}) ÷ {weight:decimal} = {rate:decimal}"
    if _STATES_COMPLEMENT.get(unknown):
        yield _explain_as_complement(result, hit_rate if is_hit_rate else false_alarm)


def _explain_product_rule(request: SolveRequest, result: Solution) -> Iterator[document.Line]:
    assert result.verification
    forward_result = result.verification[1]
    (name, prior, likelihood, joint, posterior), _ = forward_result.breakdown or ()
    seen = _name_first_result(request, result, result.case.sequences[0].results)
    product = t"{posterior:decimal} × {forward_result.evidence:decimal}"
    yield t"P({name} and {seen}) = P({name} | {seen}) × P({seen}) = {product} = {joint:decimal}"
    factors = [(t"P({name})", prior), (t"P({seen} | {name})", likelihood)]
    is_prior = request.unknown is Variable.PRIOR
    (term, value), (known_term, known) = factors if is_prior else factors[::-1]
    yield t"{term} = that ÷ {known_term} = {joint:decimal} ÷ {known:decimal} = {value:decimal}"
    if value != result.value:
        yield _explain_as_complement(result, value)
