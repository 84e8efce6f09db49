"""The `compare` command: the Bayes table for any number of hypotheses."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import islice, starmap
from typing import NamedTuple

from bayescli import errors, number_format
from bayescli.case import RESULT_NAMES, Names, Results, validate_result_count
from bayescli.commands.compare_urns import UrnParser
from bayescli.core import updates, urns
from bayescli.core.bayes import Factor, Row
from bayescli.core.probability import IMPOSSIBLE, ONE, ZERO, Number, Probability
from bayescli.core.urns import Urn
from bayescli.errors import BayesError, check_limit, format_count, format_list, quote_value
from bayescli.options import values as option_values
from bayescli.options.case import parse_names, parse_repeat, read_results, read_tail
from bayescli.options.common import read_diagram_options
from bayescli.options.specs import RESULT_KEYS
from bayescli.options.values import MAX_HYPOTHESES, Inputs, RawInput, read_items, split_named
from bayescli.parsing import numbers
from bayescli.results import DiagramOptions, LazySequence, Result, detail_field

POSITIVE_NAME, NEGATIVE_NAME = RESULT_NAMES.values()  # the two outcomes of one test
MAX_TAIL_TERMS = 50_000
MAX_CELLS = 2_000_000  # hypotheses × observations
EXAMPLE = "bayescli compare --names d6,d8 --likelihoods 1/6,1/8"

type Likelihoods = Sequence[Probability]
type NamedRows = Sequence[tuple[str, Likelihoods]]


class CompareRequest(NamedTuple):
    """Hypotheses and the outcomes `seen`. Either `likelihoods` or `urns` gives the likelihoods."""

    labels: Names
    repeat: int
    names: Sequence[str] = ()
    priors: Sequence[Number] = ()
    likelihoods: Mapping[str, Likelihoods] = frozendict()
    is_one_test: bool = False  # one unnamed list of likelihoods, seen as positive or negative
    urns: Sequence[Urn] = ()
    seen: Sequence[str] = ()
    is_counted: bool = False  # only the counts of `seen` are known, and not its order
    is_replaced: bool = True
    values: Sequence[Number] = ()
    diagrams: DiagramOptions = DiagramOptions()
    shows_next: bool = False

    @property
    def observation_count(self) -> int:
        return len(self.seen) * self.repeat

    @property
    def has_findings(self) -> bool:
        """Whether the lists of likelihoods have names."""
        return not (self.urns or self.is_one_test or all(map(str.isdigit, self.seen)))

    @property
    def draws(self) -> list[str]:
        """Every observation, with the repeats written out."""
        return [*self.seen] * self.repeat

    @property
    def removed(self) -> list[str]:
        """The outcomes that were drawn and not replaced."""
        return [] if self.is_replaced else self.draws

    def get_next_likelihoods(self, outcome: str) -> Likelihoods:
        if not self.urns:
            return self.likelihoods[outcome]
        counts = (removed := self.removed).count(outcome), len(removed)
        return [urn.compute_probability(outcome, *counts) for urn in self.urns]


class ComparisonStep(NamedTuple):
    """One observation: its probability, and the posteriors after it."""

    step: int
    seen: str
    evidence: Probability
    posterior: Mapping[str, Probability]


class ExpectedValues(NamedTuple):
    """The mean of the values, by the priors and by the posteriors."""

    before: Number
    after: Number


class Comparison(Result):
    """The posterior of each hypothesis, and the probability of each outcome at the next draw."""

    posterior: Mapping[str, Probability]
    evidence: Probability
    breakdown: Sequence[Row]
    steps: Sequence[ComparisonStep]
    expected: ExpectedValues | None
    next: Mapping[str, Probability] | None
    empty_urn_probability: Probability = detail_field()  # that the urn is empty at the next draw
    orders: int = detail_field()  # the number of orderings of the outcomes, in one repeat
    tables: Sequence[Sequence[Row]] = detail_field()  # the Bayes table of each step
    factors: Sequence[Sequence[Factor]] = detail_field()  # of each hypothesis's likelihood


def compute_result(request: CompareRequest) -> Comparison:
    priors, values, count = request.priors, request.values, request.observation_count
    orders = urns.count_permutations(request.seen) if request.is_counted else 1
    if not (update := _compute_prefix_update(request, count, {orders: request.repeat})):
        step = bisect_left(range(count), True, key=lambda n: not _compute_prefix_update(request, n))
        problem = f"the observation at step {step:,} is impossible under every hypothesis left"
        fix = "Check the likelihoods and priors that are 0, or add a hypothesis that allows it."
        raise BayesError(problem, fix)
    posteriors = update.table.posteriors
    breakdown = update._replace(priors=priors).to_rows(request.names)
    next_draw, empty_urn_probability = _predict_next(request, posteriors)
    means = (updates.compute_weighted_mean(weights, values) for weights in (priors, posteriors))
    return Comparison(
        posterior={row.hypothesis: row.posterior for row in breakdown},
        evidence=update.evidence,
        breakdown=breakdown,
        steps=LazySequence(count, partial(_iter_steps, request)),
        expected=ExpectedValues(*means) if values else None,
        next=next_draw or None,
        empty_urn_probability=empty_urn_probability,
        orders=orders,
        tables=LazySequence(count, partial(_iter_tables, request)),
        factors=LazySequence(len(priors), partial(_iter_factors, request)),
    )


def _compute_prefix_update(
    request: CompareRequest, count: int, orders: Mapping[int, int] = frozendict()
) -> updates.Update | None:
    """Return one update for the first `count` observations, or None if they are impossible."""
    counts = Counter(request.draws[:count])
    if request.is_replaced:
        rows = [(request.get_next_likelihoods(outcome), n) for outcome, n in counts.items()]
    else:
        rows = [([urns.compute_sequence_probability(urn, counts) for urn in request.urns], 1)]
    return updates.compute_total_update(request.priors, rows, orders)


def _iter_updates(request: CompareRequest, skip: int) -> Iterator[updates.Update]:
    start = _compute_prefix_update(request, skip) if skip else None
    rows: Iterable[Likelihoods]
    if request.is_replaced:
        rows = map(cache(request.get_next_likelihoods), request.draws[skip:])
    else:
        draws = islice(urns.iter_draws(request.draws), skip, None)
        rows = ([urn.compute_probability(*draw) for urn in request.urns] for draw in draws)
    return updates.iter_updates(start.table.posteriors if start else request.priors, rows)


def _predict_next(request: CompareRequest, posteriors: Sequence[Number]) -> urns.Prediction:
    if request.urns:
        return urns.predict_next_draw(request.urns, posteriors, request.removed)
    if not request.is_one_test:
        return {}, IMPOSSIBLE
    rows = ([rate.value for rate in row] for row in request.likelihoods.values())
    positive = Probability(*(updates.compute_weighted_mean(posteriors, row) for row in rows))
    return {POSITIVE_NAME: positive, NEGATIVE_NAME: positive.negation}, IMPOSSIBLE


def _iter_steps(request: CompareRequest, skip: int) -> Iterator[ComparisonStep]:
    for index, update in enumerate(_iter_updates(request, skip), skip):
        posteriors = updates.to_probabilities(update.table.posteriors)
        by_name = dict(zip(request.names, posteriors, strict=True))
        outcome = request.seen[index % len(request.seen)]
        yield ComparisonStep(index + 1, outcome, update.evidence, by_name)


def _iter_tables(request: CompareRequest, skip: int) -> Iterator[Sequence[Row]]:
    return (update.to_rows(request.names) for update in _iter_updates(request, skip))


def _iter_factors(request: CompareRequest, skip: int) -> Iterator[Sequence[Factor]]:
    counts = Counter(request.draws).items()
    for index in range(skip, len(request.names)):
        if not request.urns:
            yield [Factor(request.likelihoods[outcome][index], count) for outcome, count in counts]
        elif request.is_replaced:
            urn = request.urns[index]
            yield [urn.build_factor(outcome)._replace(power=count) for outcome, count in counts]
        else:
            yield list(starmap(request.urns[index].build_factor, urns.iter_draws(request.draws)))


def parse_request(inputs: Inputs) -> CompareRequest:
    request = CompareRequest(parse_names(inputs), inputs.parse_text("repeat", parse_repeat) or 1)
    request = _add_urns(request, inputs) if "holds" in inputs else _add_likelihoods(request, inputs)
    _validate_table_size(len(request.names), request.observation_count)
    values = inputs.get("values")
    return request._replace(
        priors=_read_priors(inputs, request.names),
        is_replaced=not inputs.is_on("without-replacement"),
        values=_read_vector(values, numbers.parse_number, request.names) if values else [],
        diagrams=read_diagram_options(inputs),
        shows_next=inputs.is_on("next"),
    )


def _add_urns(request: CompareRequest, inputs: Inputs) -> CompareRequest:
    keys = [*RESULT_KEYS, "observation", "absent"]
    inputs.reject_options(keys, "is for --likelihoods", "Name the outcomes in --seen.")
    parser = UrnParser(holds := inputs["holds"])
    if any(names := parser.names):
        inputs.reject_options(["names"], f"cannot go with {holds.name}, which names the hypotheses")
        _validate_hypothesis_names(names, holds)
    else:
        names = _read_hypothesis_names(inputs, len(parser.urns))
    if len(names) != len(parser.urns):
        problem = f"{inputs['names']} does not name each of {holds.name} once"
        raise BayesError(problem, "Correct it.")
    if parser.has_proportions and inputs.is_on("without-replacement"):
        raise BayesError("drawing without replacement needs counts, not shares", "Give counts.")
    if "seen" not in inputs:
        inputs.reject_options(["repeat"], "has nothing to repeat", "Add --seen.")
    seen, is_counted = parser.parse_observed(inputs["seen"]) if "seen" in inputs else ([], False)
    return request._replace(names=names, urns=parser.urns, seen=seen, is_counted=is_counted)


def _add_likelihoods(request: CompareRequest, inputs: Inputs) -> CompareRequest:
    """Return `request` with the hypotheses, and either one test's results or several findings."""
    fix = "Give --results instead."
    inputs.reject_options(["seen", "without-replacement"], "is for --holds", fix)
    observations = option_values.split_observations(inputs.require_key("likelihoods", EXAMPLE))
    if not (named := [pair for raw in observations for pair in split_named(raw)]):
        raise BayesError("likelihoods is empty", f"Give it, as in {EXAMPLE}.")
    first = named[0][1]
    is_size_known = inputs.find_key(["names", "priors", "weights", "values"]) or first.is_list
    if not is_size_known and "%" in first.get_text():
        first.parse_text(numbers.reject_decimal_commas)
    hypothesis_count = len(read_items(first, numbers.parse_probability))
    _validate_table_size(hypothesis_count, len(named))
    names = _read_hypothesis_names(inputs, hypothesis_count)
    rows = [(name, _read_vector(raw, numbers.parse_probability, names)) for name, raw in named]
    if [name for name, _ in rows] == [""]:
        return _add_results(request._replace(names=names), inputs, rows[0][1])
    findings = _name_findings(inputs, rows)
    return request._replace(names=names, likelihoods=findings, seen=list(findings))


def _add_results(request: CompareRequest, inputs: Inputs, rates: Likelihoods) -> CompareRequest:
    inputs.reject_options(["absent"], "needs named findings", "Write --likelihoods NAME=LIST.")
    if tail := read_tail(inputs, request.labels):
        unit, fix = "hypotheses times results", "Use fewer of either."
        check_limit(len(rates) * tail.total, MAX_TAIL_TERMS, unit, fix, str(inputs["results"]))
        rates = [updates.compute_binomial_tail(rate, tail.counts, tail.total) for rate in rates]
        request = request._replace(labels=request.labels._replace(observation=tail.labels))
    signs, is_counted = Results() if tail else read_results(inputs, request.labels)
    rows = {POSITIVE_NAME: rates, NEGATIVE_NAME: [rate.negation for rate in rates]}
    seen = [RESULT_NAMES[sign] for sign in signs]
    return request._replace(likelihoods=rows, is_one_test=True, seen=seen, is_counted=is_counted)


def _name_findings(inputs: Inputs, rows: NamedRows) -> dict[str, Likelihoods]:
    """Return the likelihoods of each finding as it was seen: present, or `absent`."""
    fix = "Leave it out. For a named finding that was not found, give --absent NAME."
    keys = [*RESULT_KEYS, "observation", *["next"] * inputs.is_on("next")]
    inputs.reject_options(keys, "is for one unnamed list of likelihoods", fix)
    names = [name or str(number) for number, (name, _) in enumerate(rows, 1)]
    known, absent = {name.casefold(): name for name in names}, set()
    for raw in inputs.list_items("absent"):
        is_one = raw.get_text().strip().casefold() in known
        for item in [raw] if is_one else raw.split_items(numbers.split_list):
            if (name := item.get_text().strip().casefold()) not in known:
                raise BayesError(f"{item} is not a finding", errors.suggest_name(name, names))
            absent.add(known[name])
    findings: dict[str, Likelihoods] = {}
    for name, (_, row) in zip(names, rows, strict=True):
        label = name[3:] if name.casefold().startswith("no ") else f"no {name}"
        findings |= {label: [rate.negation for rate in row]} if name in absent else {name: row}
    if min(len(known), len(findings)) < len(rows):
        raise BayesError("two findings have the same name", "Give each a name of its own.")
    return findings


def _read_vector[T](raw: RawInput, parse: Callable[[str], T], names: Sequence[str]) -> list[T]:
    """Parse `raw` as a list with one item for each hypothesis in `names`."""
    if isinstance(raw.value, Mapping):
        if set(raw.value) != set(names):
            problem = f"{raw} names {format_list(raw.value, limit=6)}, which are not the hypotheses"
            raise BayesError(problem, f"They are {format_list(names, limit=6)}.")
        raw = RawInput(raw.name, [raw.value[name] for name in names])
    if len(items := read_items(raw, parse)) != len(names):
        problem = f"{raw} has {format_count(len(items), 'item')} for {len(names):,} hypotheses"
        fix = "Give one for each, in order. If a number has a comma, separate them with ;."
        raise BayesError(problem, fix)
    return items


def _parse_prior_or_rest(text: numbers.NumberInput) -> Probability | None:
    is_rest = isinstance(text, str) and text.strip().casefold() == "rest"
    return None if is_rest else numbers.parse_prior(text)


def _read_priors(inputs: Inputs, names: Sequence[str]) -> Sequence[Number]:
    weights: Sequence[Number] = [ONE] * len(names)
    if raw := inputs.get("weights"):
        weights = _read_vector(raw, numbers.parse_nonnegative, names)
    elif raw := inputs.get("priors"):
        priors = _read_vector(raw, _parse_prior_or_rest, names)
        stated = [prior.value for prior in priors if prior is not None]
        if len(stated) < len(priors) - 1:
            raise BayesError(f"{raw} has rest more than once", "Give all the other priors.")
        rest = max(1 - sum(updates.round_for_summation(stated), ZERO), ZERO)
        weights = [rest if prior is None else prior.value for prior in priors]
    weights = updates.round_for_summation(weights)
    total = sum(weights, ZERO)
    tolerance = 0 if isinstance(total, Fraction) else Fraction(1, 10**40)
    if "priors" in inputs and not 1 - tolerance <= total <= 1 + tolerance:
        fix = "Correct them (a third is 1/3), or give them as --weights to have them rescaled."
        raise BayesError(f"{raw} add up to {number_format.format_decimal(total)}, not 1", fix)
    if not total:
        raise BayesError(f"{raw} are all 0", "Give some hypothesis a weight.")
    return [weight / total for weight in weights]


def _validate_table_size(hypothesis_count: int, observation_count: int) -> None:
    validate_result_count(observation_count, f"a total of {observation_count:,}")
    size = f"{hypothesis_count:,} hypotheses times {observation_count:,} observations"
    check_limit(hypothesis_count * observation_count, MAX_CELLS, "", "Use fewer of either.", size)


def _read_hypothesis_names(inputs: Inputs, default_count: int) -> list[str]:
    names = [f"H{number}" for number in range(1, default_count + 1)]
    if raw := inputs.get("names"):
        names = read_items(raw, str.strip, is_text=True)
    elif (priors := inputs.get("priors")) and isinstance(priors.value, Mapping):
        raw, names = priors, [name for name, _ in split_named(priors)]
    raw = raw or inputs.get("holds") or inputs["likelihoods"]
    if len(names) < 2 and "holds" not in inputs:
        fix = "List two or more hypotheses, as in --likelihoods 1/6,1/8."
        raise BayesError(f"{raw} leaves nothing to compare", fix)
    _validate_hypothesis_names(names, raw)
    return names


def _validate_hypothesis_names(names: list[str], raw: RawInput) -> None:
    if not 0 < len(names) <= MAX_HYPOTHESES:
        problem = f"{raw.name} must give from 1 to {MAX_HYPOTHESES:,} hypotheses"
        raise BayesError(problem, "Correct it.")
    [(name, count)] = Counter(names).most_common(1)
    if count > 1 or not all(names):
        problem = f"has {quote_value(name)} more than once" if count > 1 else "has an empty name"
        raise BayesError(f"{raw} {problem}", "Give each hypothesis a name of its own.")
