"""The `roc` command: the metrics of each cut-off and each level of a score."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import pairwise
from math import ceil, floor
from operator import ge, le
from typing import Any, NamedTuple

from bayescli.case import Names
from bayescli.core import bayes, intervals, roc
from bayescli.core.decision import Costs
from bayescli.core.intervals import ConfidenceInterval
from bayescli.core.probability import INFINITY, BinomialCount, Number, NumberLiteral, Probability
from bayescli.core.roc import ORIGIN, ListRanking, Points, Ranking, RocPoint
from bayescli.core.sequences import apply_ratio
from bayescli.errors import BayesError, add_error_context, check_limit, quote_value, require_library
from bayescli.number_format import format_decimal
from bayescli.options import case, common, specs
from bayescli.options.values import Inputs, RawInput
from bayescli.parsing import numbers
from bayescli.results import Diagnostics, DiagramOptions, Exclusions, Result, detail_field
from bayescli.tabular.aggregation import RowCounter
from bayescli.tabular.cells import normalize_label
from bayescli.tabular.columns import Column
from bayescli.tabular.rows import SCORE_PLACEHOLDER
from bayescli.tabular.score_keys import ScoreCounts, ScoreKeys
lazy from bayescli.tabular.scores import ScoreCollector

MAX_VALUES_AS_LEVELS = 12
MAX_ALTERNATIVES = 5
MAX_TIES_LISTED = 10
MAX_LEVELS = 1000
MAX_OTHER_SCORES = 100_000  # scores that are inline, or are not plain decimals
MAX_CASES = 10**18
EXAMPLE = "bayescli roc study.csv --truth diagnosis=sick --score glucose"
# Factors applied to the miss cost, to find the alternative cut-offs.
MISS_COST_MULTIPLIERS = (3, Fraction(1, 3), 10, Fraction(1, 10), 100, Fraction(1, 100))
MetricsFunction = Callable[[Any, Any], Mapping[str, Any]]  # takes columns of tp and fp


class Requirement(NamedTuple):
    """The option that selects the cut-off in place of costs. A `cut-off` is its sort key."""

    key: str
    value: Any
    raw: RawInput


class RocRequest(NamedTuple):
    """Ranked scores, with the prior, costs and population at which to evaluate them."""

    ranking: Ranking
    formatter: ScoreKeys
    score: str
    cuts: Sequence[Fraction]
    prior: Probability | None
    interval_spec: intervals.IntervalSpec
    costs: Costs | None
    requirement: Requirement | None
    population: int | None
    diagrams: DiagramOptions
    names: Names
    diagnostics: Diagnostics
    stream_csv: Callable[[MetricsFunction], Iterator[str]] | None  # only for a columnar ranking

    @property
    def base_rate(self) -> Probability:
        _, tp, fp = self.ranking.end
        return BinomialCount(tp, tp + fp).proportion if self.prior is None else self.prior


class CutOff(Result):
    """One cut-off. `cost` is per case and needs costs; `alerts` and `misses` need a population."""

    cut_off: Number | NumberLiteral | str
    tp: int
    fp: int
    fn: int
    tn: int
    hit_rate: Probability
    false_alarm: Probability
    ppv: Probability | None
    npv: Probability | None
    cost: Number | None = None
    alerts: Number | None = None
    misses: Number | None = None


class BestCutOff(CutOff):
    """The recommended cut-off. `ppv_interval` is None if it flags nobody."""

    ppv_interval: ConfidenceInterval | None


class Level(NamedTuple):
    """One value or band of the score, with its likelihood ratio and posterior."""

    level: NumberLiteral | str
    true: int
    false: int
    likelihood_ratio: intervals.Estimate[Number]
    posterior: Probability | None


class Roc(Result):
    """The result of `roc`: ranking metrics, cut-offs and levels."""

    auc: intervals.Estimate[Probability]
    average_precision: Probability
    best: BestCutOff
    cut_offs: Sequence[CutOff]
    levels: Sequence[Level]
    prior: Probability
    confidence: Probability
    skipped: int
    exclusions: Exclusions
    ties: Sequence[CutOff]  # the first few others that are as good as `best` by its criterion
    tie_count: int
    alternatives: Sequence[CutOff] = detail_field()  # the best cut-off and a few others
    best_point: RocPoint = detail_field()


def compute_result(request: RocRequest) -> Roc:
    vertices = roc.compute_convex_hull(request.ranking)
    ranking, requirement = request.ranking, request.requirement
    if requirement:
        tied: Sequence[int] = _meet_requirement(request, requirement, vertices)
        [best_point], tied = ranking.get_points(tied[:1]), tied[1:]
    else:
        best_point, *rest = roc.find_optimal_vertices(vertices, *_compute_error_costs(request))
        tied = roc.find_collinear_indexes(ranking, best_point, *rest) if rest else []
    points = _select_alternatives(request, vertices, best_point)
    alternatives = build_cut_offs(request, points)
    best = alternatives[index := points.index(best_point)]
    if requirement and requirement.key == "cut-off":
        cut_off = request.formatter.format_cut_off(requirement.value)
        best = alternatives[index] = replace(best, cut_off=cut_off)
    return Roc(
        auc=roc.compute_auc(request.ranking, request.interval_spec),
        average_precision=roc.compute_average_precision(request.ranking, request.base_rate),
        best=BestCutOff(**vars(best), ppv_interval=_compute_ppv_interval(request, best_point)),
        cut_offs=build_cut_offs(request, vertices[1:]),
        levels=_build_levels(request),
        prior=request.base_rate,
        confidence=request.interval_spec.confidence,
        **request.diagnostics.to_fields(),
        ties=build_cut_offs(request, ranking.get_points(list(tied[:MAX_TIES_LISTED]))),
        tie_count=len(tied),
        alternatives=alternatives,
        best_point=best_point,
    )


def _meet_requirement(request: RocRequest, requirement: Requirement, vertices: Points) -> range:
    """Return the threshold indexes that tie for best. The first makes the fewest other errors."""
    (key, value, raw), ranking = requirement, request.ranking
    count_thresholds = partial(roc.count_thresholds, ranking)

    def measure(point: RocPoint) -> Any:
        metrics = compute_metrics(request, Fraction(point.tp), Fraction(point.fp))
        metrics["specificity"] = 1 - metrics["false_alarm"]
        return ({"alerts": point.tp + point.fp} | metrics)[key.replace("-", "_")]

    if key == "cut-off":
        return range(index := ranking.find_threshold_index(value), index + 1)
    if key == "hit-rate":
        [first] = ranking.get_points([count_thresholds(lambda point: measure(point) < value) + 1])
        return range(count_thresholds(lambda point: point.fp <= first.fp), first[0] - 1, -1)
    if key == "ppv":
        index = roc.find_last_with_precision(ranking, value, request.base_rate)
    else:
        is_within = le if key == "alerts" else ge
        index = count_thresholds(lambda point: is_within(measure(point), value))
    [last] = ranking.get_points([index])
    [first] = ranking.get_points([count_thresholds(lambda point: point.tp < max(last.tp, 1)) + 1])
    if last.tp:
        return range(first.threshold_index, index + 1)
    nearest = vertices[1] if key == "ppv" else first
    # Round towards the feasible side, so that the suggested value is accepted.
    limit = f"{ceil(measure(nearest))}"
    if key != "alerts":
        limit = format_decimal(Fraction(floor(measure(nearest) * 10**8), 10**6), 12) + "%"
    [row] = build_cut_offs(request, [nearest])
    fix = f"The best that can be had is {raw.name} {limit}, at the cut-off {row.cut_off}."
    raise BayesError(f"no cut-off that finds a case meets {raw}", fix)


def _compute_ppv_interval(request: RocRequest, point: RocPoint) -> ConfidenceInterval | None:
    """Return the interval that `table` gives for the PPV of this cut-off."""
    end, spec = request.ranking.end, request.interval_spec
    if request.prior is None:
        ppv = intervals.estimate_proportion(BinomialCount(point.tp, point.tp + point.fp), spec)
    else:
        hits, alarms = BinomialCount(point.tp, end.tp), BinomialCount(point.fp, end.fp)
        ratio = intervals.estimate_ratio(hits, alarms, spec)
        ppv = intervals.estimate_posterior(request.prior, ratio)
    return ConfidenceInterval(*ppv.interval, str(ppv.method)) if ppv.interval else None


def _select_alternatives(request: RocRequest, vertices: Points, best: RocPoint) -> Points:
    """Return `best`, and the points that are optimal at other miss costs."""
    miss_cost, alarm_cost = _compute_error_costs(request)
    costs = [(miss_cost * factor, alarm_cost) for factor in MISS_COST_MULTIPLIERS]
    costs.append((Fraction(1), Fraction(1)))
    optima = (roc.find_optimal_vertices(vertices, *pair)[0] for pair in costs)
    candidates = [*optima, *vertices[:20]]
    interior = [point for point in candidates if point not in (vertices[0], vertices[-1])]
    return sorted(list(dict.fromkeys([best, *interior]))[:MAX_ALTERNATIVES])


def _compute_error_costs(request: RocRequest) -> tuple[Number, Number]:
    """Return the costs of missing all true cases and flagging all false ones. 1:1 is Youden's."""
    if not (costs := request.costs):
        return Fraction(1), Fraction(1)
    return request.base_rate * costs.miss_cost, request.base_rate.negation * costs.false_alarm_cost


def compute_metrics(
    request: RocRequest, tp: Any, fp: Any, convert: Any = lambda x: x
) -> dict[str, Any]:
    """Return a cut-off's metrics by key. If `convert` is `float`, `tp` and `fp` may be columns."""
    _, true_count, false_count = request.ranking.end
    prior = list(map(convert, request.base_rate.with_complement))
    fn, tn = true_count - tp, false_count - fp
    flagged, passed = (tp / true_count, fp / false_count), (fn / true_count, tn / false_count)
    metrics = {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
    metrics |= {"hit_rate": flagged[0], "false_alarm": flagged[1]}
    for name, index, rates in (("ppv", 0, flagged), ("npv", 1, passed)):
        try:
            metrics[name] = bayes.compute_bayes_table(prior, rates).posteriors[index]
        except ArithmeticError:  # no case has that result
            metrics[name] = None
    if request.costs and request.costs.has_scale:
        miss_cost, false_alarm_cost = map(convert, _compute_error_costs(request))
        metrics["cost"] = passed[0] * miss_cost + flagged[1] * false_alarm_cost
    if population := request.population:
        metrics["alerts"] = (flagged[0] * prior[0] + flagged[1] * prior[1]) * population
        metrics["misses"] = passed[0] * prior[0] * population
    return metrics


def build_cut_offs(request: RocRequest, points: Points) -> list[CutOff]:
    indexes = [point.threshold_index for point in points if point.threshold_index]
    cut_offs = map(request.formatter.format_cut_off, request.ranking.get_keys(indexes))
    rows = []
    for threshold_index, tp, fp in points:
        metrics = compute_metrics(request, Fraction(tp), Fraction(fp))
        metrics |= {key: int(metrics[key]) for key in ("tp", "fp", "fn", "tn")}
        for key in ("hit_rate", "false_alarm", "ppv", "npv"):
            metrics[key] = None if metrics[key] is None else Probability(metrics[key])
        cut_off = next(cut_offs) if threshold_index else INFINITY * -request.formatter.sign
        rows.append(CutOff(cut_off=cut_off, **metrics))
    return rows


def _build_levels(request: RocRequest) -> list[Level]:
    ranking, formatter, cuts = request.ranking, request.formatter, request.cuts
    names: Sequence[NumberLiteral | str]
    if cuts:
        indices = [*map(ranking.find_threshold_index, cuts), ranking.end.threshold_index]
        labels = [str(formatter.format_cut_off(cut)) for cut in cuts]
        names = _format_band_names(labels, is_lower=formatter.sign > 0)
    elif ranking.end.threshold_index <= MAX_VALUES_AS_LEVELS:
        indices = list(range(1, ranking.end.threshold_index + 1))
        names = list(map(formatter.format_level, ranking.get_keys(indices)))
    else:
        return []
    levels, end = [], ranking.end
    bands = pairwise([ORIGIN, *ranking.get_points(indices)])
    for name, (start, stop) in zip(names, bands, strict=True):
        true, false = stop.tp - start.tp, stop.fp - start.fp
        counts = BinomialCount(true, end.tp), BinomialCount(false, end.fp)
        ratio = intervals.estimate_ratio(*counts, request.interval_spec)
        levels.append(Level(name, true, false, ratio, apply_ratio(request.base_rate, ratio.value)))
    return levels[:: formatter.sign]


def _format_band_names(cuts: Sequence[str], is_lower: bool) -> list[str]:
    """Return the band names, most positive first. Each cut belongs to the band that it flags."""
    if is_lower:
        between = (f"over {low} to {high}" for low, high in pairwise(cuts))
        return [f"up to {cuts[0]}", *between, f"over {cuts[-1]}"]
    between = (f"{low} to under {high}" for high, low in pairwise(cuts))
    return [f"{cuts[0]} and up", *between, f"under {cuts[-1]}"]


def parse_request(inputs: Inputs) -> RocRequest:
    for key in ("truth", "score"):
        inputs.require_key(key, EXAMPLE)
    prior = inputs.parse_number("prior", numbers.parse_prior)
    estimands = ("auc", "ratio", "proportion") if prior is None else ("auc", "ratio")
    interval_spec = common.read_interval_spec(inputs, estimands)
    if prior is not None and prior.is_certain:
        problem = f"{inputs['prior']} is a certainty, which no score can move"
        raise BayesError(problem, "Give a prior between 0 and 1.")
    if (threshold := _read_bare_threshold(inputs)) is not None and not 0 <= threshold <= 1:
        raise _build_threshold_error(inputs, threshold)
    requirement, population = _read_requirement(inputs), common.read_population(inputs)
    costs = None if requirement else common.read_costs(inputs)
    diagrams, names = common.read_diagram_options(inputs), case.parse_names(inputs)
    keys = ScoreKeys(inputs.is_on("lower"), _read_levels(inputs))
    cuts = _read_list_option(inputs, "cuts", is_numeric=not keys.levels)
    if is_columnar := "rows" not in inputs and not keys.levels:
        require_library("polars", "reading a data file")
    collector = ScoreCollector(keys) if is_columnar else None
    transform = collector.extract_scores if collector else None
    counter = RowCounter(inputs, ["score"], ["truth"], ["count"], transform)
    others, case_count = _count_scores(counter, keys)
    [column] = counter.layout.labels
    keys.number_type = column.heading.number_type or Fraction
    columnar = collector.build_ranking(others, case_count) if collector else None
    ranking: Ranking = columnar or ListRanking(others)
    keys.validate_censoring(column, ranking)
    if threshold is not None and not keys.levels:
        low, high = (keys.sign * key for key in _get_extreme_keys(ranking, keys))
        if low <= threshold <= high or 0 <= low <= high <= 1:
            raise _build_threshold_error(inputs, threshold)
    if requirement and requirement.key == "cut-off":
        cut_off = _read_cut(requirement.raw, column, keys, ranking, can_flag_all=True)
        requirement = requirement._replace(value=cut_off)
    return RocRequest(
        ranking,
        keys,
        column.name,
        sorted({_read_cut(raw, column, keys, ranking) for raw in cuts}),
        prior,
        interval_spec,
        costs,
        requirement,
        population,
        diagrams,
        names,
        counter.collect_diagnostics().add_remarks(*keys.build_remarks()),
        columnar.to_csv if columnar else None,
    )


def _read_requirement(inputs: Inputs) -> Requirement | None:
    criteria = inputs.select_keys([*specs.REQUIREMENT_KEYS, *specs.COST_KEYS])
    if not (key := criteria.find_key(specs.REQUIREMENT_KEYS)):
        return None
    raw, *others = criteria.values()
    if others:
        raise BayesError(f"{raw.name} and {others[0].name} both choose the cut-off", "Keep one.")
    if key == "alerts" and "prior" in inputs and "population" not in inputs:
        problem = f"{raw} at {inputs['prior']} does not say among how many cases"
        raise BayesError(problem, "Add --population.")
    if key == "alerts":
        return Requirement(key, raw.parse_text(numbers.parse_count), raw)
    value = None if key == "cut-off" else raw.parse_number(numbers.parse_probability)
    return Requirement(key, value, raw)


def _get_extreme_keys(ranking: Ranking, keys: ScoreKeys) -> list[Fraction]:
    """Return the keys of the lowest score and of the highest."""
    return ranking.get_keys([1, ranking.end.threshold_index])[:: keys.sign]


def _read_bare_threshold(inputs: Inputs) -> Number | None:
    """Return `threshold` if it is written as a score would be: digits, with no % sign."""
    is_scalar = "threshold" in inputs and isinstance(inputs["threshold"].value, str | float | int)
    is_bare_number = is_scalar and numbers.is_bare_numeral(inputs.get_text("threshold"))
    return inputs.parse_text("threshold", numbers.parse_number) if is_bare_number else None


def _build_threshold_error(inputs: Inputs, threshold: Number) -> BayesError:
    raw = inputs["threshold"]
    percent = format_decimal(threshold * 100 if threshold <= 1 else threshold)
    fix = f"For a cut-off of the score, write --cut-off {quote_value(raw.get_text())}."
    if 0 <= threshold <= 100:
        fix = f'For the posterior above which to act, write "{percent}%". {fix}'
    return BayesError(f"{raw} is a posterior here, but may be meant as a score", fix)


def _read_list_option(inputs: Inputs, key: str, is_numeric: bool) -> list[RawInput]:
    split = partial(numbers.split_numbers, is_series=True) if is_numeric else numbers.split_list
    if is_numeric and key in inputs and not inputs[key].is_list:
        inputs.parse_text(key, partial(numbers.reject_decimal_commas, may_be_one_value=True))
    items = inputs[key].split_items(split) if key in inputs else []
    check_limit(len(items), MAX_LEVELS, "items", "Give fewer.", key)
    return items


def _read_levels(inputs: Inputs) -> list[str]:
    levels = [item.get_text() for item in _read_list_option(inputs, "levels", is_numeric=False)]
    is_valid = all(levels) and len(set(map(normalize_label, levels))) == len(levels) > 1
    if "levels" in inputs and not is_valid:
        problem = f"{inputs['levels']} is not a list of different labels"
        raise BayesError(problem, "Write it like low,mid,high.")
    return levels


def _read_cut(
    raw: RawInput, column: Column, keys: ScoreKeys, ranking: Ranking, can_flag_all: bool = False
) -> Fraction:
    with add_error_context(f"{raw}:"):
        key = keys.parse_cut(column, raw.get_text())
    last_index = ranking.end.threshold_index
    is_allowed = can_flag_all and [key] == ranking.get_keys([last_index])
    if ranking.find_threshold_index(key) in (0, last_index) and not is_allowed:
        low, high = map(keys.format_level, _get_extreme_keys(ranking, keys))
        problem = f"{raw} does not split the scores: {column} runs from {low} to {high}"
        fix = "Give cuts within that, with semicolons between them if any has a comma."
        raise BayesError(problem, "Give one within that." if can_flag_all else fix)
    for limit, (text, measurement) in keys.censored.items():
        if measurement.side == keys.sign and measurement.value < key < limit:
            problem = f"{quote_value(text)} may be on either side of {raw}"
            raise BayesError(problem, "Choose another cut.")
    return key


def _count_scores(counter: RowCounter, keys: ScoreKeys) -> tuple[ScoreCounts, int]:
    """Return the class counts of each score that was not collected, and the total case count."""
    [column], [truth] = counter.layout.labels, counter.layout.conditions
    others: defaultdict[Fraction, list[int]] = defaultdict(lambda: [0, 0])
    class_counts = [0, 0]
    unit = "scores that are not plain decimals"
    for [text], [is_true], [count] in counter:
        class_counts[not is_true] += count
        if text != SCORE_PLACEHOLDER and count:
            with add_error_context(counter.location):
                others[keys.parse_score(column, text)][not is_true] += count
        check_limit(len(others), MAX_OTHER_SCORES, unit, "Simplify them.", counter.name)
        check_limit(sum(class_counts), MAX_CASES, "cases", "Check the counts.", counter.name)
    if not all(class_counts):
        quantifier = "all" if class_counts[0] else "none"
        problem = f"{truth.option_name} holds for {quantifier} of the rows that have a score"
        fix = "Check the condition, and the rows with missing cells."
        raise BayesError(f"{counter.name}: {problem}, and a curve needs both classes", fix)
    return others, sum(class_counts)
