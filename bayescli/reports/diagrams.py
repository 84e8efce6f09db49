"""Natural frequencies as a sentence, and the diagrams that several reports share."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import starmap
from math import ceil, floor, log10
from typing import SupportsFloat

from bayescli.case import RESULT_NAMES
from bayescli.core import sequences
from bayescli.core.frequencies import Frequencies
from bayescli.core.probability import HALF, Number, Probability
from bayescli.core.sequences import POSITIVE, ObservationSequence, count_observations
from bayescli.errors import BayesError, format_list
from bayescli.number_format import format_decimal
from bayescli.rendering import document
from bayescli.rendering.document import Branch, NomogramLine, Population, PopulationGroup
from bayescli.reports.wording import EventNames
from bayescli.results import DiagramOptions

MAX_TICK_INTERVALS = 5
MAX_TREE_LEVELS = 4
OTHER_RESULTS = "any other results"

type Rate = Probability | None
type TreeLevel = tuple[str, str, Sequence[Rate]]  # two outcomes, and the first one's likelihoods


def compute_ticks(start: float, end: float) -> list[Fraction]:
    """Return evenly spaced round values that cover `start` to `end`."""
    power = Fraction(10) ** floor(log10(max(end - start, end * 1e-12, 1e-300) / MAX_TICK_INTERVALS))
    steps = (power * factor for factor in (1, 2, 5, 10))
    step = next(step for step in steps if step * MAX_TICK_INTERVALS >= end - start)
    indexes = range(floor(Fraction(start) / step), ceil(Fraction(f"{end:.14g}") / step) + 1)
    return [index * step for index in indexes]


def label_percent_tick(value: Number) -> document.PreciseProbability:
    """Return `value` with just its own digits. Its odds would otherwise fill all 15."""
    tail = format_decimal(min(value, 1 - value), 15).partition("e")[0]
    digit_count = len(tail.replace(".", "").lstrip("0"))
    return document.PreciseProbability(Probability(value).round_to_decimal(), digit_count)


def build_percent_axis(name: str, low: SupportsFloat = 0, high: SupportsFloat = 1) -> document.Axis:
    values = compute_ticks(float(low), float(high))
    ticks = [(float(value), label_percent_tick(value)) for value in values]
    return document.Axis(name, ticks[0][0], ticks[-1][0], ticks)


def select_diagrams(
    options: DiagramOptions, diagrams: Mapping[str, document.Diagram | None]
) -> tuple[list[document.Diagram], list[document.Diagram]]:
    """Return the `diagrams` to print and to plot. A scenario may name one that is unavailable."""
    available = {name: diagram for name, diagram in diagrams.items() if diagram}
    for name in options.names:
        if options.is_explicit and name not in available:
            problem = "needs the two rates of every test"
            if name not in diagrams:
                problem = "is not a picture of this command"
            elif name == "fagan":
                problem = "needs a defined likelihood ratio"
            fix = f"Draw {format_list(available, 'or')}." if available else "Leave it out."
            raise BayesError(f"--draw {name} {problem}", fix)
    drawn = [available[name] for name in options.names if name in available]
    available.pop("close-up", None)  # the grid has one where it needs one
    return drawn, drawn if drawn and options.is_explicit else list(available.values())


def build_test_diagrams(
    population: Population | None, prior: Rate, levels: list[TreeLevel], lines: list[NomogramLine]
) -> dict[str, document.Diagram | None]:
    """Return a test's diagrams by name. `levels` are its tree's, and `lines` its nomogram's."""
    nomogram = document.Nomogram(lines) if lines else None
    if not population:
        return dict.fromkeys(("grid", "close-up", "tree")) | {"fagan": nomogram}
    hypotheses = (
        (prior, population.true_name, population.true_seen, population.true_unseen),
        (_negate(prior), population.false_name, population.false_seen, population.false_unseen),
    )
    branches = []
    for index, (marginal, name, seen, unseen) in enumerate(hypotheses):
        children = _split_group(group := seen.merge(unseen), seen, levels, index)
        branches.append(Branch(marginal, t"{name}: {group.display_count}", children))
    return {
        "grid": document.IconArray(population),
        "close-up": document.IconArray(population, is_close_up=True),
        "tree": document.Tree(population.title, branches),
        "fagan": nomogram,
    }


def _negate(probability: Rate) -> Rate:
    return None if probability is None else probability.negation


def _split_group(
    group: PopulationGroup, final: PopulationGroup, levels: Sequence[TreeLevel], index: int
) -> list[Branch]:
    """Return the branches that lead from `group` to `final`, under the hypothesis at `index`."""
    (seen_label, unseen_label, likelihoods), *rest = levels
    rate, seen, truth = likelihoods[index], final, ("true", "false")[index]
    if rest and rate is not None:
        count = max(int((size := group.size * rate.value) + HALF), final.rounded_count)
        seen = PopulationGroup(size, min(count, group.rounded_count))
    unseen = PopulationGroup(group.size - seen.size, group.rounded_count - seen.rounded_count)
    children, icon = (_split_group(seen, final, rest, index), "") if rest else ([], f"{truth}_seen")
    return [
        Branch(rate, t"{seen_label}: {seen.display_count}", children, icon),
        Branch(_negate(rate), t"{unseen_label}: {unseen.display_count}", icon=f"{truth}_unseen"),
    ]


def list_tree_levels(events: EventNames) -> Iterator[TreeLevel]:
    """Yield a level for each result or, if they are many, for each test, or else just one."""
    runs, count = events.sequences, count_observations(events.sequences)
    if count <= MAX_TREE_LEVELS and all(run.order_count == 1 for run in runs):
        runs = list(starmap(ObservationSequence, sequences.iter_results(runs)))
    if not 1 < len(runs) <= MAX_TREE_LEVELS:
        yield (*_label_outcomes(events), sequences.compute_likelihoods(runs))
        return
    for run in runs:
        other = events.name_run(run.invert()) if count_observations([run]) == 1 else OTHER_RESULTS
        seen = events.name_run(run) or f"{events.labels[run.test]} as seen"
        yield seen, other, sequences.compute_likelihoods([run])


def _label_outcomes(events: EventNames) -> tuple[str, str]:
    """Return the labels of the results seen, by default one positive, and of any others."""
    if count_observations(events.sequences) > 1:
        return events.name_results(), OTHER_RESULTS
    sign = events.sequences[0].results if events.sequences else POSITIVE
    return events.names.results[sign], events.names.results[sequences.invert_results(sign)]


def build_population(frequencies: Frequencies, events: EventNames) -> Population:
    groups = map(PopulationGroup, frequencies[1:], frequencies.round_counts(), strict=True)
    labels = (events.names.crowd or "people", *events.names.hypotheses, *_label_outcomes(events))
    return Population(frequencies.population, *labels, *groups)


def describe_population(population: Population) -> document.Line:
    """Return `population` as a sentence. A user's name precedes a colon, so any phrase fits."""
    true, false = groups = (population.true_seen, population.false_seen)
    is_rounded = population.seen.rounded_count and any(size != count for size, count in groups)
    clause = t"{'about ' if is_rounded else ''}{describe_observed(population, population.seen)}"
    start, label = t"Of {population.size} {population.noun}, {clause}", population.seen_label
    if label not in RESULT_NAMES.values():
        false_cases = t"{population.false_name}: {false.display_count}"
        return t"{start} ({population.true_name}: {true.display_count}; {false_cases})."
    right, wrong = groups if label == "positive" else (false, true)
    true_results = t"{right.display_count} true {label}{'s' * right.is_plural}"
    false_results = t"{wrong.display_count} false {label}{'s' * wrong.is_plural}"
    return t"{start}: {true_results} and {false_results}."


def describe_observed(population: Population, group: PopulationGroup) -> document.Line:
    """Return a clause such as `68 test positive`, for `group` of those with the results seen."""
    ending = "" if group.is_plural else "s"
    if population.unseen_label == OTHER_RESULTS:
        return t"{group.display_count} show{ending} these results"
    if population.seen_label in RESULT_NAMES.values():
        return t"{group.display_count} test{ending} {population.seen_label}"
    return t'{group.display_count} give{ending} the result "{population.seen_label}"'
