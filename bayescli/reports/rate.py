"""The report of `rate`, with its density chart and its explanation."""

from collections.abc import Iterator, Sequence
from functools import partial

from bayescli.commands.rate import Rate, RateRequest
from bayescli.core.prevalence import Survey, TestRate
from bayescli.core.probability import EVEN_ODDS, BinomialCount, Bounds, Probability
from bayescli.errors import format_list
from bayescli.rendering import document
from bayescli.rendering.document import Block, Cell, Line, Paragraph, Table
from bayescli.reports.diagrams import build_percent_axis
from bayescli.reports.explanation import build_section
from bayescli.reports.plain import describe_chance
from bayescli.results import Diagnostics

GRID_INTERVALS = 120
CSV_KEYS = ("group", "mean", "median", "mode", "low", "high", "exceeds")


def build_report(request: RateRequest, result: Rate) -> document.Report:
    diagnostics = request.diagnostics or Diagnostics()
    warnings = [*diagnostics.remarks, *_list_survey_warnings(request)]
    rates: Sequence[Rate] = result.groups or [result]
    columns = [key for key in CSV_KEYS if getattr(rates[0], key, None) is not None]
    rows = [(*(getattr(rate, key) for key in columns), *(rate.against or ())) for rate in rates]
    columns += result.against._fields if result.against else ()
    chart = partial(_build_density_chart, request, result)
    is_detailed = result.groups or result.against or result.exceeds is not None
    return document.Report(
        result,
        [rate.mean for rate in rates],
        lambda: Table(columns, rows),
        lambda: _build_rate_blocks(request, result, warnings),
        lambda: document.Figure(_build_rate_headline(result), [] if result.groups else [chart()]),
        diagnostics=diagnostics._replace(remarks=warnings),
        build_explanation=lambda: [build_section(t"The working", _explain_rate(request, result))],
        build_plain=None if is_detailed else partial(_describe_plainly, result, warnings),
    )


def _describe_plainly(result: Rate, warnings: Sequence[str]) -> Iterator[Line]:
    yield document.mark_headline(t"The best estimate is {describe_chance(result.mean)}.")
    interval = describe_chance(Bounds(result.low, result.high))
    yield t"The sample is limited, so the true figure could well be {interval}."
    yield from (t"{text}" for text in warnings)


def _align(probability: Probability | Bounds[Probability], result: Rate) -> Cell:
    return document.AlignedNumber(probability, [result.mean, result.low, result.high])


def _build_rate_headline(result: Rate) -> Line:
    mean = document.mark_headline(t"The rate is about {_align(result.mean, result)}")
    mean = t"In all: {mean}" if result.groups else mean
    limits = _align(Bounds(result.low, result.high), result)
    return t"{mean}   {result.confidence:level} credible interval: {limits}"


def _build_rate_blocks(request: RateRequest, result: Rate, warnings: list[str]) -> Iterator[Block]:
    median, mode = (_align(value, result) for value in (result.median, result.mode))
    centre = t"That is the posterior mean. The median is {median}, and the mode is {mode}."
    hypotheses = _describe_rate_hypotheses(request, result)
    yield Paragraph([_build_rate_headline(result), centre, *hypotheses])
    yield (_build_strata_table if result.groups else _build_density_chart)(request, result)
    lines = list(_describe_survey(request.survey))
    if result.groups:
        lines.append(t"Each stratum is estimated alone. In all, they are weighted by sample size.")
    yield Paragraph([*lines, *(document.mark_bold(t"{text}") for text in warnings)])


def _build_strata_table(request: RateRequest, result: Rate) -> Table:
    rows = []
    for (name, survey), rate in zip(request.strata, result.groups or (), strict=True):
        estimate = document.align_estimate(rate.mean, Bounds(rate.low, rate.high))
        row: list[Cell] = [name, *survey.observed, *estimate]
        row += [rate.exceeds] if rate.exceeds is not None else []
        rows.append([*row, rate.against.bayes_factor] if rate.against else row)
    queries = [t"P(rate > {request.exceeds})"] if result.exceeds is not None else []
    queries += [t"Bayes factor for {request.against}"] if result.against else []
    heading = t"{result.confidence:level} credible interval"
    return Table((request.by, "Positive", "Tested", "Rate", heading, *queries), rows)


def _describe_rate_hypotheses(request: RateRequest, result: Rate) -> Iterator[Line]:
    if result.exceeds is not None:
        yield document.mark_headline(t"P(rate > {request.exceeds}) = {result.exceeds}.")
    if result.against:
        factor, probability = result.against
        directions = {1: "favour it", 0: "do not move it", -1: "tell against it"}
        claim = t"From even odds, P(rate is exactly {request.against}) = {probability}."
        verdict = t"The counts {directions[probability.compare_to(EVEN_ODDS)]}"
        reason = t"its Bayes factor over the prior below is {factor}"
        yield t"{document.mark_headline(claim)} {verdict}: {reason}."


def _format_rate(rate: TestRate) -> Line:
    return t"{rate[0]} of {rate[1]}" if isinstance(rate, BinomialCount) else t"exactly {rate}"


def _describe_rate_prior(survey: Survey) -> Line:
    earlier = t", and then the earlier {_format_rate(survey.prior_count)}"
    return t"flat from {survey.prior_bounds}{earlier if survey.prior_count.trials else t''}"


def _list_survey_warnings(request: RateRequest) -> Iterator[str]:
    hit_rate, false_alarm = request.survey.point_rates
    if hit_rate < false_alarm:
        yield "That test is worse than chance. Check the rates."
        return
    surveys = request.strata or [("", request.survey)]
    rates = [(name, survey.observed.proportion) for name, survey in surveys]
    prefix = "In {}: " if request.strata else ""
    if low := [name for name, seen in rates if false_alarm and seen <= false_alarm]:
        yield f"{prefix.format(format_list(low))}False alarms alone would give as many positives."
    if high := [name for name, seen in rates if seen > hit_rate]:
        yield f"{prefix.format(format_list(high))}The observed rate is above the sensitivity."


def _describe_survey(survey: Survey) -> Iterator[Line]:
    seen, hit_rate, false_alarm = survey[:3]
    prior = _describe_rate_prior(survey)
    yield t"Observed: {_format_rate(seen)}, or {seen.proportion}. Prior: {prior}."
    if not survey.has_test:
        yield document.mark_hint(t"For an imperfect test, add its sensitivity and specificity.")
        return
    sensitivity, specificity = _format_rate(hit_rate), _format_rate(false_alarm.negation)
    yield t"Test: sensitivity {sensitivity}, specificity {specificity}."
    if survey.has_counted_rates:
        yield document.mark_aside(t"Each counted rate is uncertain too, with its own flat prior.")


def _build_density_chart(request: RateRequest, result: Rate) -> document.Chart:
    axis = build_percent_axis("Rate", *result.plot_bounds)
    limits = request.survey.prior_bounds
    start, end = max(axis.low, float(limits.low)), min(axis.high, float(limits.high))
    low, high = float(result.low), float(result.high)
    grid = (start + (end - start) * index / GRID_INTERVALS for index in range(GRID_INTERVALS + 1))
    rates = sorted([low, high, *grid])
    curve = list(zip(rates, result.compute_densities(rates), strict=True))
    inside = [point for point in curve if low <= point[0] <= high]
    tails = document.Series(t"the tails", curve, "shade")
    middle = document.Series(t"the middle {result.confidence:level}", inside, "fill")
    return document.Chart(t"Posterior density", axis, document.Axis("", 0, 1), [tails, middle])


def _explain_rate(request: RateRequest, result: Rate) -> Iterator[Line]:
    survey = request.survey
    seen, hit_rate, false_alarm = survey[:3]
    yield t"Call the rate r. Its prior is {_describe_rate_prior(survey)}."
    if survey.has_test:
        yield t"A case is positive with probability q = r × h + (1 − r) × f."
        for name, rate in (("The hit rate h", hit_rate), ("The false-alarm rate f", false_alarm)):
            yield t"{name} is {_format_beta(rate) if isinstance(rate, BinomialCount) else rate}."
    symbol = "q" if survey.has_test else "r"
    kernel = t"{symbol}^{seen.successes} × (1 − {symbol})^{seen.negation.successes}"
    yield t"The likelihood of {_format_rate(seen)} is proportional to {kernel}."
    if survey.is_beta:
        successes, trials = survey.pooled
        yield t"Prior × likelihood is {_format_beta(survey.pooled)}."
        yield t"Its mean = ({successes} + 1) ÷ ({trials} + 2) = {result.mean:decimal}"
    else:
        variables = "r, and over each counted rate" if survey.has_counted_rates else "r"
        yield t"The posterior is prior × likelihood ÷ the integral of that over {variables}."
        yield t"Its mean = the integral of r × posterior = {result.mean:decimal}"
    tail = Probability(result.confidence.complement / 2)
    low, high = (_align(limit, result) for limit in (result.low, result.high))
    yield t"Of its area, {tail} lies below {low}, and as much above {high}."
    if result.exceeds is not None:
        yield t"Its area above {request.exceeds} = {result.exceeds:decimal}"
    if result.against:
        factor, probability = result.against
        quotient = t"the likelihood at {request.against:decimal} ÷ its mean under the prior"
        yield t"Bayes factor = {quotient} = {factor}"
        yield t"From even odds, its probability = {factor} ÷ (1 + {factor}) = {probability:decimal}"


def _format_beta(count: BinomialCount) -> Line:
    return t"Beta({count.successes + 1}, {count.negation.successes + 1})"
