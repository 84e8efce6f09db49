"""The report of `posterior`."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress, takewhile

from bayescli.case import RESULT_NAMES, Case, Names
from bayescli.commands.posterior import BoundedStep, Posterior, PosteriorRequest, PosteriorStep
from bayescli.core.bayes import Row
from bayescli.core.bounds import CombinationRule
from bayescli.core.decision import is_above
from bayescli.core.probability import CERTAIN, IMPOSSIBLE, Bounds, Probability
from bayescli.core.sequences import POSITIVE, count_observations, count_signs, invert_results
from bayescli.errors import format_list
from bayescli.rendering import document
from bayescli.rendering.document import Block, Cell, Line, NomogramLine, Paragraph, Report, Table
from bayescli.reports import diagrams, plain, tables, wording
from bayescli.reports.explanation import explain_posterior
from bayescli.results import Diagnostics

MAX_NOMOGRAM_LINES = 6


def build_report(request: PosteriorRequest, result: Posterior) -> Report:
    if result.posteriors_by_prior:
        return _build_evidence_report(request, result)
    case, events = request.case, _name_events(request)
    population = result.frequencies and diagrams.build_population(result.frequencies, events)
    levels = list(diagrams.list_tree_levels(events)) if population else []
    nomogram = _build_nomogram(events, result)
    available = diagrams.build_test_diagrams(population, case.prior, levels, nomogram)
    drawn, plotted = diagrams.select_diagrams(request.diagrams, available)
    is_bounded = result.posterior is None or request.is_dependent
    remark = "a count of 0 is no proof; the interval is in the report, and in the key interval."
    warnings = wording.warn_if_zero_count(result.posterior, result.uncertainty)
    is_huge = bool(drawn and not request.population and population and population.size > 10**6)
    return Report(
        result,
        [result.extremes.simplified if is_bounded else result.posterior],
        partial(_tabulate_posterior, request, result),
        lambda: build_posterior_blocks(request, result),
        lambda: document.Figure(_state_posterior(request, result), plotted),
        has_passed=request.above is None or result.lower_limit.is_greater_than(request.above),
        build_explanation=lambda: explain_posterior(request, result) if result.breakdown else (),
        diagnostics=Diagnostics(remarks=[remark] if result.interval and any(warnings) else []),
        diagrams=drawn,
        build_footer=lambda: map(Paragraph, _iter_closing_lines(request, result, is_huge)),
        build_plain=lambda: _describe_plainly(request, result, population),
    )


def _name_events(request: PosteriorRequest) -> wording.EventNames:
    return wording.EventNames(request.case.sequences, request.names)


def _build_evidence_report(request: PosteriorRequest, result: Posterior) -> Report:
    """Return what the evidence says with no prior: its likelihood ratio, and a table by prior."""
    ratio = result.likelihood_ratio
    rows, limits = result.posteriors_by_prior or (), result.likelihood_ratio_bounds
    claim = None if ratio is None else plain.describe_ratio(request.names, ratio)
    lines = [document.mark_headline(claim)] if claim else []
    if limits:
        kind = "confidence interval" if request.interval_spec else "bounds, at the inputs' worst"
        level = t"{request.interval_spec.confidence:level} " if request.interval_spec else t""
        lines.append(t"The likelihood ratio's {level}{kind}: {limits}.")

    def build_blocks() -> Iterator[Block]:
        yield Paragraph([*lines, *_describe_case_tests(request)])
        is_shown = (True, ratio is not None, bool(limits))
        aligned = ((row.prior, *document.align_estimate(*row[1:])) for row in rows)
        cells = (list(compress(row, is_shown)) for row in aligned)
        yield Table(list(compress(("Prior", "Posterior", "Limits"), is_shown)), cells)
        remark = t"The evidence alone gives no posterior: that depends on the prior, too."
        is_assumed = _has_several_results(request.case) and not request.is_dependent
        yield Paragraph([remark, *[wording.CONDITIONAL_INDEPENDENCE] * is_assumed])

    def describe_plainly() -> Iterator[Line]:
        yield from lines[: ratio is not None]
        yield t"What that makes of the case depends on the chance before this evidence."
        for prior, posterior, bounds in rows:
            after = plain.describe_chance(bounds or posterior or IMPOSSIBLE)
            yield t"A chance of {plain.describe_chance(prior)} becomes {after}."
        yield from [plain.INDEPENDENCE] * _has_several_results(request.case)

    columns = ("prior", "posterior", *["low", "high"] * bool(limits))
    table = Table(columns, [(*row[:2], *(row.bounds or ())) for row in rows])
    return Report(result, [], lambda: table, build_blocks, build_plain=describe_plainly)


def _has_several_results(case: Case) -> bool:
    return count_observations(case.stated_sequences) > 1


def _describe_plainly(
    request: PosteriorRequest, result: Posterior, population: document.Population | None
) -> Iterator[Line]:
    case, hypothesis = request.case, request.names.hypotheses[0]
    is_named = all(sequence.test.has_rates or sequence.test.name for sequence in case.sequences)
    if case.result_count > 1 and is_named:
        yield t"Seen: {_name_events(request).name_results()}."
    # A non-empty group that rounds to 0 would make the counts read as a certainty.
    groups = (population.true_seen, population.false_seen) if population else ()
    is_faithful = all(group.rounded_count or not group.size for group in groups)
    if population and (request.population or is_faithful):
        yield from plain.describe_groups(population, request.names)
    else:
        yield plain.state_chance(t"Before the evidence", hypothesis, case.prior_range)
        if result.likelihood_ratio is not None:
            yield plain.describe_ratio(request.names, result.likelihood_ratio)
    lead = t"With {'this result' if case.result_count == 1 else 'these results'}"
    posterior = result.extremes if result.posterior is None else result.posterior
    yield from plain.state_conclusion(lead, hypothesis, posterior, result.uncertainty)
    yield from [plain.INDEPENDENCE] * _has_several_results(case)


def _build_nomogram(events: wording.EventNames, result: Posterior) -> list[NomogramLine]:
    if result.posterior is None or (prior := result.prior) is None:
        return []
    if 1 < len(steps := result.derivation) <= MAX_NOMOGRAM_LINES:
        lines = []
        for step in steps:
            name = t"Step {step.number}, {events.name_result(step.test, step.result)}"
            lines.append(NomogramLine(name, step.prior, step.ratio, step.posterior))
        return lines
    lines = [NomogramLine(events.name_results(), prior, result.likelihood_ratio, result.posterior)]
    if result.otherwise is not None:
        event = events.names.results[invert_results(events.sequences[0].results)]
        lines += [NomogramLine(event, prior, result.otherwise_ratio, result.otherwise, False)]
    return lines


def _tabulate_posterior(request: PosteriorRequest, result: Posterior) -> Table:
    table = Table(PosteriorStep._fields, result.steps)
    if request.case.has_ranges:
        quantities = ("prior", "ratio", "posterior")
        bound_columns = [f"{name}_{bound}" for name in quantities for bound in Bounds._fields]
        steps = (step.to_flat_row() for step in result.steps if isinstance(step, BoundedStep))
        table = Table(("step", "test", "result", *bound_columns), steps)
    elif result.breakdown and request.case.result_count == 1:
        table = Table(Row._fields, result.breakdown)
    limits: dict[str, Cell] = {}
    if request.is_dependent or request.limit_case:
        limits["final_low"], limits["final_high"] = result.extremes
    if result.interval:
        limits["answer_low"], limits["answer_high"] = result.interval.bounds
    return Table((*table.columns, *limits), ((*row, *limits.values()) for row in table.rows))


def build_summary_blocks(request: PosteriorRequest, result: Posterior) -> Iterator[Block]:
    """Yield only the answer and its Bayes table."""
    yield Paragraph(list(_describe_answer(request, result)))
    yield from _tabulate_breakdown(request, result)


def build_posterior_blocks(
    request: PosteriorRequest, result: Posterior, with_steps: bool = True
) -> Iterator[Block]:
    """Yield the answer, the step table, the Bayes table and the remarks."""
    case = request.case
    yield Paragraph([*_describe_answer(request, result), *_describe_case_tests(request)])
    steps: Sequence[PosteriorStep | BoundedStep] = result.steps
    is_unordered = len(case.sequences) == 1 and case.sequences[0].order_count > 1
    if (case.result_count > 1 or result.posterior is None) and with_steps and not is_unordered:
        headings = ("Step", "Test", "Result", "Prior", tables.EVIDENCE_HEADING, "Likelihood ratio")
        to_cells = partial(_build_step_cells, request.names)
        yield from tables.build_step_table((*headings, "Posterior"), steps, to_cells, "posterior")
    yield from _tabulate_breakdown(request, result)
    yield Paragraph(list(_list_posterior_remarks(request, result)))


def _tabulate_breakdown(request: PosteriorRequest, result: Posterior) -> Iterator[Table]:
    if rows := result.breakdown:
        labels = [*request.names.hypotheses, *request.names.results.values()]
        event = _name_events(request).name_results()
        yield tables.build_bayes_table(rows, event, labels, result.evidence)


def _describe_answer(request: PosteriorRequest, result: Posterior) -> Iterator[Line]:
    """Yield the posterior and, if any input is a count, its sampling error."""
    answer, prior = _state_posterior(request, result), request.case.prior
    changes = {1: t"up from {prior}", 0: t"unchanged", -1: t"down from {prior}"}
    posterior = result.posterior
    yield answer if posterior is None else t"{answer}   {changes[posterior.compare_to(prior)]}"
    if request.limit_case and result.prior_bounds:
        _, bounds = document.align_estimate(result.posterior, result.bounds)
        caveat = t"They take each input's limits at their worst, and are not a 95% interval."
        yield t"{document.mark_bold(t'Bounds: {bounds}.')} {caveat}"
    spec, interval = request.interval_spec, result.interval
    if spec and not interval:
        yield t"The counts are taken as exact. For an interval, give both rates and not P(B)."
    if not (spec and interval):
        return
    names = format_list(_list_exact_inputs(request.limit_case or request.case), limit=6)
    exact = t" Taken as exact: {names}." if names else ""
    if interval.bounds.is_point:
        yield t"The sampling error of the counts cannot move this answer.{exact}"
        return
    _, bounds = document.align_estimate(result.posterior, interval.bounds)
    limits = t"{spec.confidence:level} confidence interval: {bounds}, as the counts are samples."
    yield t"{document.mark_bold(limits)}{exact}"
    yield from wording.warn_if_zero_count(result.posterior, interval.bounds)


def _list_exact_inputs(case: Case) -> Iterator[str]:
    """Yield the name of each input that is neither counts nor a range."""
    if not case.prior_counts and case.prior_range.is_point:
        yield "the prior"
    for test, label in wording.EventNames(case.stated_sequences, Names()).labels.items():
        samples = test.rate_counts[:2] if test.rate_counts else (None, None)
        negative_name = "false-alarm rate" if test.stated_for[1] == POSITIVE else "specificity"
        names = ["hit rate", negative_name] if test.has_rates else ["likelihood ratio"]
        for name, rate, sample in zip(names, test.ranges[:2], samples, strict=False):
            if rate.is_point and not sample:
                yield f"the {name} of {label}" if label else f"the {name}"


def _describe_case_tests(request: PosteriorRequest) -> Iterator[Line]:
    case = request.case
    tests = [request.tail[1]] if request.tail else [item.test for item in case.stated_sequences]
    yield from wording.describe_tests(tests)
    if request.limit_case and not request.tail:
        events = wording.EventNames(request.limit_case.stated_sequences, request.names)
        for test, label in events.labels.items():
            heading = f"Limits of {label}" if label and not test.name else "Limits"
            yield from [wording.describe_test(test, heading)] * bool(test.rate_ranges)
    for spec in case.specs[: wording.MAX_TESTS_DESCRIBED]:
        subject = t" for {spec.name}" if spec.name else t""
        if spec.figures:
            yield t"As given{subject}: {spec.figures}."
        if match := spec.match_probability:
            errors = t"and no lab error"
            if spec.false_alarm_rate and spec.false_alarm_rate.high:
                errors = t"and the lab's false reports, {spec.false_alarm_rate.simplified}"
            chance = t"chance matches, {match.simplified:frequency},"
            yield t"The false-alarm rate{subject} is made up of {chance} {errors}."
    if case.rule:
        quantifier = "any" if case.rule is CombinationRule.EITHER else "each"
        label = f"As one, which needs {quantifier} of {count_observations(case.stated_sequences):,}"
        yield wording.describe_test(case.sequences[0].test, label)


def _build_step_cells(names: Names, step: PosteriorStep | BoundedStep) -> list[Cell]:
    key_cells = (step.step, step.test, names.get_label(step.result))
    if step.result not in RESULT_NAMES.values():  # a bare likelihood ratio
        key_cells = (step.step, "", step.test or "evidence")
    if isinstance(step, PosteriorStep):
        return [*key_cells, step.prior, step.evidence, step.likelihood_ratio, step.posterior]
    prior, ratios = step.prior_bounds.simplified, step.likelihood_ratio_bounds
    return [*key_cells, prior, None, ratios and ratios.simplified, step.bounds.simplified]


def _state_posterior(request: PosteriorRequest, result: Posterior) -> Line:
    seen = _name_events(request).name_results()
    value: Cell = result.if_independent.simplified
    if result.posterior is not None:
        value, _ = document.align_estimate(result.posterior, result.uncertainty)
    return document.mark_headline(t"P({request.names.hypotheses[0]} | {seen}) = {value}")


def _list_posterior_remarks(request: PosteriorRequest, result: Posterior) -> Iterator[Line]:
    case, sequences = request.case, request.case.sequences
    if result.posterior is None:
        yield t"These are the exact extremes. Each range is one unknown, however often it is used."
    else:
        yield from _describe_frequencies_and_odds(request, result)
    is_ordered = all(sequence.order_count == 1 for sequence in sequences)
    if len(sequences) == 1 and is_ordered and all(count_signs(sequences)):
        if case.result_count > wording.MAX_RESULTS_LISTED:
            yield t"The results, counted: {_name_events(request).count_results(sequences)}."
        if result.evidence is not None:
            yield t"Likelihoods are for this order of the results. Any order gives this posterior."
    if len(sequences) > 1 and not is_ordered:
        remark = t"The steps show one of the orders. Every order ends at the same posterior."
        yield document.mark_aside(remark)
    yield from [wording.CONDITIONAL_INDEPENDENCE] * _has_several_results(case)


def _describe_frequencies_and_odds(request: PosteriorRequest, result: Posterior) -> Iterator[Line]:
    case, names = request.case, request.names
    if result.frequencies:
        population = diagrams.build_population(result.frequencies, _name_events(request))
        if request.population or population.seen.rounded_count:
            yield diagrams.describe_population(population)
    product = t"Prior odds {case.prior:odds} × likelihood ratio {result.likelihood_ratio:amount}"
    yield t"{product} = posterior odds {result.posterior:odds}."
    if result.otherwise is not None:
        other = wording.name_single_result(names, invert_results(case.sequences[0].results))
        bounds = result.otherwise_interval and result.otherwise_interval.bounds
        value, limits = document.align_estimate(result.otherwise, bounds)
        yield t"After {other} instead: {value}{t' ({limits})' if bounds else t''}."
    elif case.result_count == 1 and case.has_rates:
        yield t"The other result {'was never seen' if case.has_counts else 'is impossible'}."
    if request.shows_next and result.next:
        outcome = f'gives "{names.results[POSITIVE]}"' if names.observation else "is positive"
        subject = "one more run of the last test" if case.sequences[1:] else "an independent repeat"
        caveat = ", if the estimates are exact" if request.limit_case else ""
        caveat = ", if the counts are exact" if case.has_counts and not caveat else caveat
        yield t"The chance that {subject} {outcome}: {result.next.positive}{caveat}."


def _iter_closing_lines(
    request: PosteriorRequest, result: Posterior, needs_population: bool
) -> Iterator[list[Line]]:
    """Yield the lines of each paragraph that an option adds after the diagrams."""
    case, extremes = request.case, result.extremes
    if needs_population:
        yield [document.mark_hint(t"For a population of its real size, add --population N.")]
    if result.simulation:
        yield list(_describe_simulation(request.names.hypotheses[0], result))
    if request.is_dependent:
        claim = t"However the results depend on each other (Fréchet bounds)"
        lines = [document.mark_headline(t"{claim}: {extremes.simplified}.")]
        if case.has_counts:
            lines += [t"Those bounds take the counts as exact, so the truth may lie outside them."]
        if not case.has_rates and case.result_count > 1 and extremes == (IMPOSSIBLE, CERTAIN):
            lines += [t"A likelihood ratio alone bounds nothing; a test's two rates can."]
        yield lines
    if result.decision:
        yield list(_describe_posterior_decision(request, result))
    if (threshold := request.above) is not None:
        subject, is_exceeded = t"The posterior", is_above(result.extremes, threshold)
        if result.interval:
            subject = t"The lower limit of the posterior, {result.lower_limit},"
            is_exceeded = result.lower_limit.is_greater_than(threshold)
        relation = {True: "above", False: "not above", None: "not wholly above"}[is_exceeded]
        yield [t"{subject} is {relation} {threshold}."]


def _describe_simulation(hypothesis: str, result: Posterior) -> Iterator[Line]:
    sample = result.simulation
    assert sample
    prefix = t"Simulation (seed {str(sample.seed)}): of {sample.cases} cases drawn,"
    if sample.posterior is None or sample.standard_error is None:
        yield t"{prefix} none showed the evidence. Simulate more cases."
        return
    yield t"{prefix} {sample.kept} showed the evidence ({hypothesis}: {sample.true_count})."
    estimate = t"All were alike, which gives no standard error."
    if not sample.posterior.is_certain:
        error = Probability(sample.standard_error)
        estimate = t"That is {sample.posterior.round_to_decimal()} ± {error} (standard error)."
    yield t"{estimate} The exact answer is {result.posterior}."


def _describe_posterior_decision(request: PosteriorRequest, result: Posterior) -> Iterator[Line]:
    case, costs, decision = request.limit_case or request.case, request.costs, result.decision
    assert decision
    yield from wording.describe_decision(decision, result.extremes)
    confidence = request.interval_spec and request.interval_spec.confidence
    if result.interval:
        label = t"the {confidence:level} confidence interval"
        yield from wording.warn_if_inconclusive(label, result.interval.bounds, decision.threshold)
    ratio_runs = list(takewhile(lambda sequence: not sequence.test.has_rates, case.sequences))
    if len(ratio_runs) == len(case.sequences) or not costs:
        yield t"Whether a test is worth doing takes its two rates to tell."
        return
    subject, heading = t"The test", t"Before testing"
    if case.result_count > 1:
        step = count_observations(ratio_runs) + 1
        name = case.sequences[len(ratio_runs)].test.name
        label = t'test "{name}"' if name else t"test at step {step}"
        subject, heading = t"With those known, the {label}", t"Before the {label}"
        heading = t"{heading}, with the other results known"
    yield from wording.describe_pretest_decision(decision, costs, request.names, subject, heading)
    if other_interval := result.otherwise_interval:
        label = t"the other result's {confidence:level} confidence interval"
        yield from wording.warn_if_inconclusive(label, other_interval.bounds, decision.threshold)
