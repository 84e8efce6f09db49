"""The sentences that several reports share: results, tests, intervals and decisions."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap

from bayescli.case import Names, to_bounds
from bayescli.core import sequences as core_sequences
from bayescli.core.decision import Costs, Decision, is_above
from bayescli.core.probability import Bounds, Probability, complement_bounds
from bayescli.core.sequences import POSITIVE, BinaryTest, ObservationSequence, count_observations
from bayescli.errors import format_count
from bayescli.rendering.document import Cell, Line, mark_aside, mark_bold, mark_headline, mark_hint

MAX_TESTS_DESCRIBED = 6
MAX_RESULTS_LISTED = 6
MAX_RUNS_LISTED = 4
SEE_ALL_ROWS = mark_hint(t" --json and --format csv have them all.")
CONDITIONAL_INDEPENDENCE = mark_aside(
    t"The results are taken as conditionally independent: given the truth, one says nothing about "
    t"another."
)
# Where the prior lies, and what to do.
PRETEST_ADVICE = {
    "dismiss": ("below the test threshold", "do not test or act"),
    "test": ("between the two thresholds", "test, and go by the result"),
    "act": ("above the threshold for acting untested", "act without testing"),
    None: ("", "it depends on where in the bounds the truth lies"),
}
_POSTTEST_ADVICE = {True: "act", False: "do not act", None: "it depends"}

type Interval = Bounds[Probability] | None


class EventNames:
    """Names the results of a sequence, so that no two events in a report share a symbol."""

    def __init__(self, sequences: Sequence[ObservationSequence], names: Names) -> None:
        self.sequences, self.names = sequences, names
        tests = list(dict.fromkeys(sequence.test for sequence in sequences))
        name_counts = Counter(test.name for test in tests)
        self.labels: dict[BinaryTest, str] = {}  # each test's name, or else its number
        for number, test in enumerate(tests, 1):
            numbered = f"{'test' if test.has_rates else 'evidence'} {number}" * (len(tests) > 1)
            is_distinct = name_counts[test.name] == 1 and (len(tests) > 1 or not test.has_rates)
            self.labels[test] = (is_distinct and test.name) or numbered

    def name_result(self, test: BinaryTest, sign: str) -> str:
        """Return one result of `test`, such as "positive", "breath positive" or "DNA"."""
        label = self.labels.get(test, "")
        name = f"{label} {self.names.results[sign]}" if test.has_rates else label or "the evidence"
        return distinguish_outcome(name.strip(), self.names.hypotheses)

    def name_results(self, count: int | None = None) -> str:
        """Return the event of the first `count` results, or of all of them."""
        total = count_observations(self.sequences)
        prefix = core_sequences.take_prefix(self.sequences, count := count or total)
        is_ordered = all(sequence.order_count == 1 for sequence in prefix)
        is_one_count = len(prefix) == 1 and not is_ordered and prefix[0].repeat == 1
        is_uniform = count > 1 and not all(core_sequences.count_signs(prefix))
        if len(self.labels) == 1 and (is_one_count or (is_uniform and prefix[0].test.has_rates)):
            return self.count_results(prefix)
        if count <= MAX_RESULTS_LISTED and is_ordered:
            return ", ".join(starmap(self.name_result, core_sequences.iter_results(prefix)))
        if len(prefix) <= MAX_RUNS_LISTED and all(parts := list(map(self.name_run, prefix))):
            return ", ".join(parts)
        if count == total:
            return f"all {count:,} results"
        return f"the first {count:,} results" if count > 1 else "the first result"

    def name_run(self, sequence: ObservationSequence) -> str:
        """Return the name of `sequence` if it is a count or has identical results, otherwise ""."""
        if sequence.order_count > 1:
            name = self.name_result(sequence.test, POSITIVE)
            name += f" in {sequence.results.count(POSITIVE):,} of {len(sequence.results):,}"
            return name if sequence.repeat == 1 else f"({name}) {sequence.repeat:,} times"
        if len(set(sequence.results)) > 1:
            return ""
        name = self.name_result(sequence.test, sequence.results[0])
        return name if (count := count_observations([sequence])) == 1 else _add_times(name, count)

    def count_results(self, sequences: Sequence[ObservationSequence]) -> str:
        """Return the count of each result, such as "2 positives, 1 negative"."""
        pairs = zip(core_sequences.count_signs(sequences), self.names.results.values(), strict=True)
        if self.names.observation:  # the plural of a user's label is unknown
            return ", ".join(_add_times(word, count) for count, word in pairs if count)
        return ", ".join(format_count(count, word) for count, word in pairs if count)


def _add_times(name: str, count: int) -> str:
    return f"{name} " + {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def distinguish_outcome(outcome: str, hypotheses: Iterable[str]) -> str:
    """Return `outcome`, marked as an observation if a hypothesis has the same name."""
    return f"{outcome} seen" if outcome.casefold() in map(str.casefold, hypotheses) else outcome


def describe_tests(tests: Iterable[BinaryTest]) -> list[Line]:
    """Restate each test as parsed, to expose a specificity entered as a false-alarm rate."""
    distinct = list(dict.fromkeys(tests))
    is_several = len(distinct) > 1
    lines = [
        describe_test(test, ("Test" if test.has_rates else "Evidence") + f" {number}" * is_several)
        for number, test in enumerate(distinct[:MAX_TESTS_DESCRIBED], 1)
    ]
    if len(distinct) > MAX_TESTS_DESCRIBED:
        lines.append(t"The first {MAX_TESTS_DESCRIBED} of {len(distinct)} tests are stated.")
    return lines


def describe_test(test: BinaryTest, label: str) -> Line:
    hit_rate, false_alarm, _ = test.ranges
    name = f"{label} ({test.name})" if test.name else label
    if not test.has_rates:
        ratios = Bounds(hit_rate.low.odds, hit_rate.high.odds)
        return t"{name}: likelihood ratio {ratios.simplified}."
    specificity = complement_bounds(false_alarm).simplified
    false_alarms = t"false-alarm rate {false_alarm.simplified} (specificity {specificity})"
    return t"{name}: hit rate (sensitivity) {hit_rate.simplified}, {false_alarms}."


def describe_decision(decision: Decision, posterior: Bounds[Probability]) -> Iterator[Line]:
    threshold = t"the threshold of {decision.threshold}"
    conclusion = {
        True: t"Act: the posterior is above {threshold}.",
        False: t"Do not act: the posterior is not above {threshold}.",
        None: t"It depends: the posterior may or may not be above {threshold}.",
    }[decision.act]
    if not any(bound.compare_to(decision.threshold) for bound in posterior):
        conclusion = t"It makes no difference: the posterior is just at {threshold}."
    yield mark_headline(conclusion)
    if decision.cost_of_acting is not None:
        acting, not_acting = decision.cost_of_acting, decision.cost_of_not_acting
        yield t"Expected cost: {acting} if you act, and {not_acting} if you do not."


def describe_pretest_decision(
    decision: Decision, costs: Costs, names: Names, subject: Cell, heading: Cell = "Before testing"
) -> Iterator[Line]:
    """Yield whether to test, and the testing thresholds. `subject` names the test in a sentence."""
    position, advice = PRETEST_ADVICE[decision.before_testing]
    has_thresholds = decision.test_low is not None
    reason = f", the prior is {position}" if position and has_thresholds else ""
    yield mark_headline(t"{heading}{reason}: {advice}.")
    posteriors = (decision.after_positive, decision.after_negative)
    for sign, posterior in zip(names.results, posteriors, strict=True):
        outcome = name_single_result(names, sign)
        if posterior is None:
            yield t"There cannot be {outcome}."
        else:
            action = _POSTTEST_ADVICE[is_above(to_bounds(posterior), costs.threshold)]
            yield t"After {outcome}, the posterior is {posterior}: {action}."
    if has_thresholds:
        effect = "is worth its cost" if costs.test_cost else "can change the decision"
        priors = t"from {decision.test_low} to {decision.test_high}"
        yield t"{subject} {effect} only for priors {priors}."
    else:
        effect = "is not worth its cost" if costs.test_cost else "cannot change the decision"
        yield t"{subject} {effect} at any prior."


def name_single_result(names: Names, sign: str) -> str:
    """Return a phrase such as `a negative result`, or the user's label in quotes."""
    label = names.results[sign]
    return f'"{label}"' if names.observation else f"a {label} result"


def warn_if_inconclusive(label: Cell, interval: Interval, threshold: Probability) -> Iterator[Line]:
    if interval and is_above(interval, threshold) is None:
        reason = t"{label}, {interval}, has {threshold} inside it"
        yield mark_bold(t"The counts do not settle it: {reason}.")


def warn_if_zero_count(value: Probability | None, interval: Interval) -> Iterator[Line]:
    if value is not None and value.is_certain and interval and not interval.is_point:
        limit = t"low as {interval.low}" if value else t"high as {interval.high}"
        yield t"A count of 0 is no proof: the answer may be as {limit}."
