"""The report of `compare`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import groupby, islice

from bayescli.commands import compare
from bayescli.commands.compare import CompareRequest, Comparison, ComparisonStep
from bayescli.core.bayes import Row
from bayescli.core.probability import HALF, IMPOSSIBLE, Probability
from bayescli.core.urns import Urn
from bayescli.errors import format_list
from bayescli.rendering import document
from bayescli.rendering.document import Block, Cell, Line, Paragraph, Table, mark_headline
from bayescli.reports import diagrams, explanation, plain, tables
from bayescli.reports.explanation import MAX_TERMS_SHOWN, build_section, explain_weighted_mean
from bayescli.reports.wording import CONDITIONAL_INDEPENDENCE, SEE_ALL_ROWS, distinguish_outcome

MAX_HYPOTHESIS_ROWS = 50
MAX_HYPOTHESIS_COLUMNS = 6
MAX_HYPOTHESES_DRAWN = 12
MAX_OUTCOMES_LISTED = 6


def build_report(request: CompareRequest, result: Comparison) -> document.Report:
    def build_table() -> Table:
        steps = enumerate(result.tables, 1) if request.seen else [(0, result.breakdown)]
        return Table(("step", *Row._fields), ((step, *row) for step, rows in steps for row in rows))

    rows = list(_select_top_rows(result, MAX_HYPOTHESES_DRAWN).values())
    title = t"{len(result.breakdown)} hypotheses"
    if len(rows) < len(result.breakdown):
        title = t"The likeliest {len(rows)} of {title}"
    bars = document.BarChart(title, [(row.hypothesis, row.prior, row.posterior) for row in rows])
    tree = document.Tree(title, [_build_hypothesis_branch(request, row) for row in rows])
    drawn, plotted = diagrams.select_diagrams(request.diagrams, {"bars": bars, "tree": tree})
    return document.Report(
        result,
        list(result.posterior.values()),
        build_table,
        lambda: _build_comparison_blocks(request, result),
        lambda: document.Figure(_build_comparison_headline(result), plotted),
        build_explanation=lambda: explain_comparison(request, result),
        diagrams=drawn,
        build_plain=lambda: _describe_plainly(request, result),
    )


def _describe_plainly(request: CompareRequest, result: Comparison) -> Iterator[Line]:
    """Yield natural frequencies, if 100 in a billion cases show what was seen."""
    rows = list(_select_top_rows(result, MAX_HYPOTHESES_DRAWN).values())
    yield from _restate_observations(request)
    sizes = (10**power for power in range(3, 10))
    if request.seen and (size := next((n for n in sizes if n * result.evidence >= 100), 0)):
        yield t"Picture {size} cases (groups rounded)."
        for name, prior, _, joint, _ in rows:
            counts = (size * (share or IMPOSSIBLE).value for share in (prior, joint))
            groups = (document.PopulationGroup(count, int(count + HALF)) for count in counts)
            total, seen = (group.display_count for group in groups)
            yield t'"{name}" is true for {total}, and among those what was seen turns up in {seen}.'
    for row in sorted(rows, key=lambda row: row.posterior.value, reverse=True):
        lead = t"Given what was seen" if request.seen else t"So far"
        yield from plain.state_conclusion(lead, row.hypothesis, row.posterior)
    if len(rows) < len(result.breakdown):
        yield t"The other {len(result.breakdown) - len(rows)} possibilities are no more likely."
    if request.observation_count > 1 and request.is_replaced:
        yield plain.INDEPENDENCE


def _select_top_rows(result: Comparison, count: int) -> dict[int, Row]:
    """Return the rows with the `count` highest posteriors by their index, in input order."""
    top = nlargest(count, enumerate(result.breakdown), key=lambda item: item[1].posterior.value)
    return dict(sorted(top))


def _build_hypothesis_branch(request: CompareRequest, row: Row) -> document.Branch:
    leaves = []
    if row.likelihood is not None and request.seen:
        label = t"{name_observed_event(request)}: joint {row.joint}, posterior {row.posterior}"
        leaves = [document.Branch(row.likelihood, label)]
        leaves.append(document.Branch(row.likelihood.negation, t"anything else"))
    return document.Branch(row.prior, t"{row.hypothesis}", leaves)


def _build_comparison_headline(result: Comparison) -> Line:
    best = max(result.posterior.values())
    leaders = [name for name, value in result.posterior.items() if not best.is_greater_than(value)]
    suffix = t" each (a tie)" if len(leaders) > 1 else t""
    return mark_headline(t"Most likely: {format_list(leaders, limit=5)}, at {best}{suffix}")


def _build_comparison_blocks(request: CompareRequest, result: Comparison) -> Iterator[Block]:
    rows = _select_top_rows(result, MAX_HYPOTHESIS_ROWS)
    yield Paragraph([_build_comparison_headline(result), *_restate_observations(request)])
    if request.urns:
        contents = []
        for index, row in rows.items():
            value: Cell = row.prior
            if request.seen:
                value = explanation.format_product(
                    result.factors[index], result.orders, request.repeat
                )
            contents.append((row.hypothesis, _describe_urn(request.urns[index]), value))
        yield Table(("Hypothesis", "Holds", "Likelihood" if request.seen else "Prior"), contents)
    columns = _select_top_rows(result, MAX_HYPOTHESIS_COLUMNS)
    names = [request.names[index] for index in columns]
    if request.has_findings and len(request.likelihoods) > 1:
        findings = islice(request.likelihoods.items(), MAX_HYPOTHESIS_ROWS)
        cells: list[list[Cell]] = [[name, *map(row.__getitem__, columns)] for name, row in findings]
        yield Table(("Likelihood of", *names), cells)
    outcomes = {outcome: name_outcome(request, outcome) for outcome in set(request.seen)}
    has_names = len(outcomes) > 1 and (request.urns or request.is_one_test or request.has_findings)

    def to_cells(step: ComparisonStep) -> list[Cell]:
        outcome = name_outcome(request, step.seen) if has_names else ""
        return [step.step, outcome, step.evidence, *map(step.posterior.get, names)]

    if request.observation_count > 1 and result.orders == 1:
        headings = ("Step", "Seen", tables.EVIDENCE_HEADING, *names)
        yield from tables.build_step_table(headings, result.steps, to_cells, "compare")
    if request.seen:
        event, labels = name_observed_event(request), [*request.names, *outcomes.values()]
        yield tables.build_bayes_table(list(rows.values()), event, labels, result.evidence)
    if lines := list(_list_comparison_remarks(request, result)):
        yield Paragraph(lines)


def _restate_observations(request: CompareRequest) -> Iterator[Line]:
    if not request.seen:
        yield t"Nothing has been seen yet, so these are the priors."
    elif seen := describe_observations(request):
        yield t"Seen: {seen}{'' if request.is_replaced else ', without replacement'}."


def _format_integer_range(outcomes: Sequence[str]) -> str:
    """Return a range such as "1 to 6" for four or more consecutive integers, otherwise ""."""
    if len(outcomes) < 4 or not re.fullmatch("[0-9]{1,15}", outcomes[0]):
        return ""
    numbered = enumerate(outcomes, int(outcomes[0]))
    is_consecutive = all(outcome == str(number) for number, outcome in numbered)
    return f"{outcomes[0]} to {outcomes[-1]}" if is_consecutive else ""


def _describe_urn(urn: Urn) -> Cell:
    if set(urn.amounts.values()) == {1} and (faces := _format_integer_range(list(urn.amounts))):
        return faces
    items = [
        t"{int(amount)} × {name}" if urn.total != 1 else t"{Probability(amount)} {name}"
        for name, amount in islice(urn.amounts.items(), MAX_HYPOTHESIS_COLUMNS)
    ]
    return document.join_cells(", ", items + [t"…"] * (len(urn.amounts) > len(items)))


def _list_comparison_remarks(request: CompareRequest, result: Comparison) -> Iterator[Line]:
    has_steps, count = request.observation_count > 1, len(result.breakdown)
    if result.expected:
        before, after = result.expected
        yield mark_headline(t"Expected value: {before:amount} before, {after:amount} after.")
    if request.shows_next:
        yield _describe_next_draw(request, result)
    has_step_table = has_steps and result.orders == 1
    if count > (MAX_HYPOTHESIS_COLUMNS if has_step_table else MAX_HYPOTHESIS_ROWS):
        shown = t"the likeliest of {count} hypotheses"
        yield document.mark_aside(t"Tables show {shown}.{SEE_ALL_ROWS}")
    if has_steps and request.is_replaced:
        yield CONDITIONAL_INDEPENDENCE


def _describe_next_draw(request: CompareRequest, result: Comparison) -> Line:
    probabilities = result.next or {}
    if request.is_one_test and not describe_observations(request):
        return t"The chance of seeing the same again: {probabilities[compare.POSITIVE_NAME]}."
    # Group adjacent outcomes of equal probability, such as the faces of a die.
    groups = [
        ([name_outcome(request, name) for name, _ in pairs], probability)
        for probability, pairs in groupby(probabilities.items(), key=lambda pair: pair[1])
    ]
    items = []
    for names, probability in groups[:MAX_HYPOTHESES_DRAWN]:
        label = _format_integer_range(names) or format_list(names, limit=5)
        items.append(t"{label}{t' each' if len(names) > 1 else t''} at {probability}")
    if result.empty_urn_probability:
        items.append(t"nothing left to draw at {result.empty_urn_probability}")
    suffix = "; and others" if len(groups) > MAX_HYPOTHESES_DRAWN else ""
    return t"Next, from the same source: {document.join_cells('; ', items)}{suffix}."


def name_outcome(request: CompareRequest, outcome: str) -> str:
    return request.labels.get_label(outcome) if request.is_one_test else outcome


def describe_observations(request: CompareRequest, is_event: bool = False) -> str:
    """Return a name such as "1, 3, 5" or "2 × red, 1 × blue", or "" if there is no short one.

    If `is_event`, the name has counts only where the probability covers all their orderings.
    """
    counts = Counter(name_outcome(request, outcome) for outcome in request.seen)
    is_named = bool(request.urns) or request.has_findings
    if request.is_one_test:
        is_named = compare.NEGATIVE_NAME in request.seen or bool(request.labels.observation)
    if not is_named or len(counts) > MAX_OUTCOMES_LISTED:
        return ""
    if request.observation_count <= (1 if request.is_counted else MAX_OUTCOMES_LISTED):
        return ", ".join(name_outcome(request, outcome) for outcome in request.draws)
    if is_event and len(counts) > 1 and not (request.is_counted and request.repeat == 1):
        return ""
    return ", ".join(f"{count * request.repeat:,} × {name}" for name, count in counts.items())


def name_observed_event(request: CompareRequest) -> str:
    name = describe_observations(request, is_event=True)
    return distinguish_outcome(name or "what was seen", request.names)


def explain_comparison(request: CompareRequest, result: Comparison) -> Iterator[Paragraph]:
    seen, rows = name_observed_event(request), result.breakdown
    bayes_rule = explanation.state_bayes_rule(rows[0].hypothesis, seen)
    yield bayes_rule if request.seen else Paragraph(bayes_rule.lines[:1])
    priors = (t"P({row.hypothesis}) = {row.prior:decimal}" for row in rows[:MAX_TERMS_SHOWN])
    yield build_section(t"The priors", priors)
    if request.seen:
        yield build_section(t"The likelihoods", _explain_likelihoods(request, result, seen))
        posteriors = explanation.explain_bayes_table(rows, seen, result.evidence)
        yield build_section(t"The posteriors", posteriors)
    if request.shows_next:
        predictions, given = [], f" | {seen}" if request.seen else ""
        for outcome, total in islice((result.next or {}).items(), MAX_TERMS_SHOWN):
            name = t"P({name_outcome(request, outcome)} next{given})"
            rates = request.get_next_likelihoods(outcome)
            predictions.append(explain_weighted_mean(name, result.posterior.values(), rates, total))
        yield build_section(t"The next draw, by total probability", predictions)
    if result.expected:
        (before, after), values = result.expected, request.values
        means = [explain_weighted_mean(t"Before", [row.prior for row in rows], values, before)]
        means += [explain_weighted_mean(t"After", result.posterior.values(), values, after)]
        yield build_section(t"The expected value", means)


def _explain_likelihoods(request: CompareRequest, result: Comparison, seen: str) -> Iterator[Line]:
    outcomes = request.labels.results.values()
    positive, negative = (distinguish_outcome(outcome, request.names) for outcome in outcomes)
    for index, row in enumerate(result.breakdown[:MAX_TERMS_SHOWN]):
        name = row.hypothesis
        if request.is_one_test and compare.NEGATIVE_NAME in request.seen:
            terms = t"P({negative} | {name})", t"P({positive} | {name})"
            rate = request.likelihoods[compare.NEGATIVE_NAME][index]
            yield explanation.explain_complement(*terms, rate)
        product = explanation.format_product(result.factors[index], result.orders, request.repeat)
        working = t"{product} = " if request.observation_count > 1 or request.urns else t""
        yield t"P({seen} | {name}) = {working}{row.likelihood:decimal}"
