"""The `adjust` command: each treatment's success rate, pooled and with back-door adjustment."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from bayescli.core.adjustment import Outcomes, RankChange, compute_adjusted_rate, find_rank_changes
from bayescli.core.probability import Bounds, Number, Probability
from bayescli.errors import BayesError, check_limit, format_list
from bayescli.options.values import Inputs
from bayescli.results import Diagnostics, Exclusions, Result, detail_field
from bayescli.tabular.aggregation import RowCounter

StratumKey = tuple[str, ...]


class AdjustRequest(NamedTuple):
    """The names of the columns, and the outcomes of each treatment in each stratum."""

    treatment: str
    confounders: Sequence[str]
    strata: Mapping[StratumKey, Mapping[str, Outcomes]]
    diagnostics: Diagnostics


class Stratum(NamedTuple):
    """The cases that share one combination of confounder values."""

    stratum: Mapping[str, str]
    share: Probability
    rates: Mapping[str, Probability]
    counts: Mapping[str, Outcomes]

    @property
    def outcomes(self) -> Outcomes:
        return Outcomes.from_parts(list(self.counts.values()))

    def compute_share(self, treatment: str, totals: Mapping[str, Outcomes]) -> Probability:
        """Return the proportion of all cases of `treatment` that are in this stratum."""
        return Outcomes(self.counts.get(treatment, Outcomes()).cases, totals[treatment].cases).rate


class ConfoundingSummary(NamedTuple):
    """The strongest change in the ranking, and the stratum that contributes most to it."""

    change: RankChange
    is_simpsons_paradox: bool  # the treatment with the higher pooled rate is higher in no stratum
    dominant_stratum: Stratum
    overall_rate: Probability


class Adjustment(Result):
    """Each treatment's success rate, pooled and standardized to the whole population."""

    pooled: Mapping[str, Probability]
    adjusted: Mapping[str, Probability | None]
    bounds: Mapping[str, Bounds[Probability]]
    strata: Sequence[Stratum]
    reversal: bool | None
    skipped: int
    exclusions: Exclusions
    totals: Mapping[str, Outcomes] = detail_field()
    confounding: ConfoundingSummary | None = detail_field()
    can_change_ranking: bool = detail_field()


def compute_result(request: AdjustRequest) -> Adjustment:
    total = sum(cell.cases for row in request.strata.values() for cell in row.values())
    strata = [
        Stratum(
            dict(zip(request.confounders, labels, strict=True)),
            Probability(Fraction(sum(cell.cases for cell in row.values()), total)),
            {name: cell.rate for name, cell in row.items()},
            row,
        )
        for labels, row in request.strata.items()
    ]
    outcomes: dict[str, list[Outcomes]] = defaultdict(list)
    weights: dict[str, list[Number]] = defaultdict(list)
    for stratum in strata:
        for name, cell in stratum.counts.items():
            outcomes[name].append(cell)
            weights[name].append(stratum.share.value)
    totals = {name: Outcomes.from_parts(cells) for name, cells in outcomes.items()}
    pooled = {name: cell.rate for name, cell in totals.items()}
    bounds = {name: compute_adjusted_rate(outcomes[name], weights[name]) for name in outcomes}
    changes = find_rank_changes(pooled, bounds)
    is_reversed = any(change.is_reversal for change in changes)
    may_be_reversed = any(item.pooled_sign == 1 and -1 in item.adjusted_signs for item in changes)
    return Adjustment(
        pooled=pooled,
        adjusted={name: limits.point_value for name, limits in bounds.items()},
        bounds=bounds,
        strata=strata,
        reversal=None if may_be_reversed and not is_reversed else is_reversed,
        **request.diagnostics.to_fields(),
        totals=totals,
        confounding=_summarize_confounding(changes, strata, totals),
        can_change_ranking=bool(changes),
    )


def _summarize_confounding(
    changes: Sequence[RankChange], strata: Sequence[Stratum], totals: Mapping[str, Outcomes]
) -> ConfoundingSummary | None:
    if not (determined := [change for change in changes if len(change.adjusted_signs) == 1]):
        return None
    change = max(determined, key=lambda candidate: candidate.is_reversal)
    first, second = change.first, change.second
    overall_rate = Outcomes.from_parts(list(totals.values())).rate

    def compute_bias(stratum: Stratum) -> tuple[Number, Number]:
        """Return the bias against `second` from `stratum`, and its excess share of cases there."""
        excess = stratum.compute_share(second, totals) - stratum.compute_share(first, totals)
        return excess * (overall_rate - stratum.outcomes.rate), excess

    shared = (stratum.rates for stratum in strata if {first, second} <= stratum.rates.keys())
    is_ever_higher = any(rates[first] > rates[second] for rates in shared)
    # Among strata that bias in the same direction, one with a low rate is easier to explain.
    low_rate = [stratum for stratum in strata if min(compute_bias(stratum)) > 0]
    cause = max(low_rate or strata, key=compute_bias)
    return ConfoundingSummary(change, not is_ever_higher, cause, overall_rate)


MAX_TREATMENTS = 100
MAX_GROUPS = 100_000  # pairs of a treatment and a stratum
EXAMPLE = "bayescli adjust FILE --treatment drug --by sex --outcome status=well"


def parse_request(inputs: Inputs) -> AdjustRequest:
    _validate_outcome_options(inputs)
    count_keys = ("successes", "rate", "total", "count")
    counter = RowCounter(inputs, ("treatment", "by"), ("outcome",), count_keys)
    strata: dict[StratumKey, dict[str, Outcomes]] = defaultdict(dict)
    treatments: set[str] = set()
    group_count = 0
    fix = "Sort a column with many values, such as age, into bands."
    for (treatment, *stratum), outcomes, counts in counter:
        treatments.add(treatment)
        if not counts[-1]:
            continue
        row = strata[tuple(stratum)]
        group_count += treatment not in row
        check_limit(len(treatments), MAX_TREATMENTS, "treatments", fix, counter.name)
        check_limit(group_count, MAX_GROUPS, "treatment-stratum pairs", fix, counter.name)
        successes, cases = row.get(treatment, (0, 0))
        successes += counts[0] if all(outcomes) else 0
        row[treatment] = Outcomes(successes, cases + int(counts[-1]))
    if not strata:
        raise BayesError("there are no cases to compare", "Give rows with every cell filled in.")
    diagnostics = counter.collect_diagnostics()
    if empty := format_list(sorted(treatments.difference(*strata.values()))):
        diagnostics = diagnostics.add_remarks(f"Left out for having no cases at all: {empty}.")
    name, *confounders = (column.name for column in counter.layout.labels)
    return AdjustRequest(name, confounders, dict(strata), diagnostics)


def _validate_outcome_options(inputs: Inputs) -> None:
    for key in ("treatment", "by"):
        inputs.require_key(key, EXAMPLE)
    count_keys = ["successes", "rate", "total"]
    if "outcome" in inputs:
        inputs.reject_options(count_keys, f"cannot go with {inputs['outcome'].name}")
        return
    if not inputs.find_key(count_keys):
        fix = "Give --outcome, or --total with --successes or --rate."
        raise BayesError("the outcome is missing", fix)
    inputs.reject_options(["count"], "is for rows with an outcome", "--total counts the cases.")
    if "rate" in inputs:
        inputs.reject_options(["successes"], f"cannot go with {inputs['rate'].name}")
    for key in ("rate" if "rate" in inputs else "successes", "total"):
        inputs.require_key(key, "--successes cured --total patients")
