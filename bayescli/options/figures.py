"""Any two of a test's figures, restated as its two rates.

Each figure is a linear equation in the hit rate h and the false-alarm rate f. A predictive value
at a study's prior is a likelihood ratio.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from bayescli.case import FALSE_ALARM_VARIABLES, HIT_RATE_VARIABLES, Variable, to_bounds
from bayescli.core import bayes, probability
from bayescli.core.probability import HALF, INFINITY, ONE, ZERO, BinomialCount, Bounds, Number
from bayescli.core.sequences import NEGATIVE, POSITIVE
from bayescli.errors import BayesError, format_list
from bayescli.number_format import format_decimal, format_percent
from bayescli.options import specs
from bayescli.options.values import DEFERRED, Inputs, RawInput, format_value
from bayescli.parsing.numbers import compute_last_digit_unit, parse_prior, split_published

type Rates = tuple[Number, Number]
_RATE_KINDS = ["hit-rate", "false-alarm"]
_SIGNS = {"lr-positive": POSITIVE, "lr-negative": NEGATIVE}


class _Figure(NamedTuple):
    """One of `specs.FIGURE_KEYS`, the option that states it, and its value or two limits."""

    kind: str
    raw: RawInput
    values: Sequence[Number]


class FigureResolver:
    """The figures of one test. `parse` returns the value, counts or bounds of an option."""

    def __init__(self, step: Inputs, parse: Callable[[str, RawInput], Any]) -> None:
        self.step, self.stated = step, step.select_keys(specs.STATEMENT_KEYS)
        derived = step[step.find_key(specs.DERIVED_KEYS) or ""]
        reason = f"cannot go with {derived.name}"
        step.reject_options(["evidence", "match-probability"], reason, "Give both rates instead.")
        for key in (key for key, raw in self.stated.items() if raw.value is DEFERRED):
            problem = f"{derived.name} cannot go with a {key} that varies or is unknown"
            raise BayesError(problem, "Give the test by its two rates.")
        if predictive_key := step.find_key(specs.PREDICTIVE_KEYS):
            name = step[predictive_key].name
            example = f"--study-prior 30%: the base rate at which {name} was measured"
            self.prior = step.require_key("study-prior", example).parse_number(parse_prior)
            if self.prior.is_certain:
                raise BayesError(f"{step['study-prior']} is a certainty", "Give the study's share.")
        else:
            step.reject_options(["study-prior"], "is for ppv and npv", "Leave it out.")
        self.values = {key: parse(key, raw) for key, raw in self.stated.items()}
        found = {kind: step.find_key(keys) for kind, keys in specs.FIGURE_KEYS.items()}
        self.figures = [self._build_figure(kind, key) for kind, key in found.items() if key][:2]
        self.kinds = [figure.kind for figure in self.figures]
        self.names = format_list(dict.fromkeys(str(figure.raw) for figure in self.figures))

    def _build_figure(self, kind: str, key: str) -> _Figure:
        limits = list(to_bounds(self.values[key]))
        if key in specs.PREDICTIVE_KEYS:
            limits = [(p if key == "ppv" else p.negation).odds / self.prior.odds for p in limits]
        elif kind in _RATE_KINDS:
            variables = HIT_RATE_VARIABLES if kind == "hit-rate" else FALSE_ALARM_VARIABLES
            limits = [p.complement if variables[Variable(key)] else p.value for p in limits]
        return _Figure(kind, self.step[key], sorted(set(limits)))

    def restate(self, signs: str, labels: Mapping[str, str]) -> Inputs:
        """Return the options with the two rates, or with a ratio for each result in `signs`."""
        has_both_rates = self.kinds == _RATE_KINDS
        for key, value in self.values.items():
            if isinstance(value, BinomialCount) and not has_both_rates:
                fix = "Give both rates as counts, or this figure as a percentage."
                raise BayesError(f"{self.step[key]} is counts, whose interval would be lost", fix)
        ranged = [figure for figure in self.figures if len(figure.values) > 1]
        # Published limits come with estimates, which are checked when they are parsed in turn.
        if not any(split_published(format_value(figure.raw.value)) for figure in ranged):
            self._validate_other_figures()
        if has_both_rates:
            return self.step.drop_keys(specs.DERIVED_KEYS)
        rest, name = self.step.drop_keys(self.stated), self.figures[0].raw.name
        if len(self.figures) == 2 and not ranged:
            rates = (RawInput(name, rate) for rate in self._solve_corners()[0])
            return Inputs(rest | dict(zip(_RATE_KINDS, rates, strict=True)))
        if self.kinds == list(_SIGNS):
            limits = [limit for figure in self.figures for limit in figure.values]
            if min(limits) > 1 or max(limits) < 1:
                raise self._build_no_test_error()
        elif len(set(signs)) == len(self.figures) == 2 and ranged[-1].kind in _SIGNS:
            problem = f"{self.names} do not bound both results at once"  # their extremes differ
            raise BayesError(problem, "Give both rates, or both ratios, with their limits.")
        signs = signs or (_SIGNS[self.figures[0].kind] if len(self.figures) == 1 else POSITIVE)
        names = {sign: f"{rest.get_text('test')} {labels[sign]}".strip() for sign in set(signs)}
        ratios = {sign: {names[sign]: self._bound_ratio(sign)} for sign in names}
        if "lr" in rest and rest["lr"].value is DEFERRED:
            raise BayesError(f"{name} alone cannot go with an unknown lr", "Move it to --then.")
        items = [*(ratios[sign] for sign in signs), *(raw.value for raw in rest.list_items("lr"))]
        return Inputs(rest.drop_keys([*specs.RESULT_KEYS, "test"]) | {"lr": RawInput(name, items)})

    def _bound_ratio(self, sign: str) -> Number | Bounds[Number]:
        """Return the likelihood ratio of `sign`. It is monotone in each figure."""
        ratios = next((f.values for f in self.figures if _SIGNS.get(f.kind) == sign), None)
        if not ratios and len(self.figures) == 1:
            fix = "Give a second figure of the test, such as its other ratio or one of its rates."
            raise BayesError(f"{self.names} serves only its own result, and another was seen", fix)
        ratios = ratios or [_compute_ratio(sign, rates) or ZERO for rates in self._solve_corners()]
        if min(ratios) == INFINITY:
            problem = f"{self.names} would make the answer certain at any prior"
            raise BayesError(problem, "Give two figures, and the interval of any 0 or 100%.")
        return Bounds(min(ratios), max(ratios)).simplified

    def _build_no_test_error(self) -> BayesError:
        fix = "Check them against their source. If only their limits conflict, give both rates."
        return BayesError(f"no test has {self.names}", fix)

    def _solve_corners(self) -> list[Rates]:
        """Return the rates at each combination of the figures' limits, by Cramer's rule."""
        corners, kinds = [], self.kinds
        for values in product(*(figure.values for figure in self.figures)):
            (a, b, c), *others = map(_build_equation, kinds, values, strict=True)
            d, e, f = others[0] if others else (ONE, ONE, ONE)  # any test with that one ratio
            if not (determinant := a * e - b * d):
                problem = f"{self.names} do not fix the test's rates"
                raise BayesError(problem, "Give another figure.")
            corners.append(((c * e - b * f) / determinant, (a * f - c * d) / determinant))
            ratios = (_compute_ratio(_SIGNS[kind], corners[-1]) for kind in kinds if kind in _SIGNS)
            if not all(0 <= rate <= 1 for rate in corners[-1]) or None in ratios:
                raise self._build_no_test_error()
        return corners

    def _validate_other_figures(self) -> None:
        """Raise if a figure beyond the first two differs by more than its printed rounding."""
        for key, raw in self.step.select_keys(specs.DERIVED_KEYS[:-1]).items():
            if any(raw is figure.raw for figure in self.figures):
                continue
            stated, (rates, *other_corners) = to_bounds(self.values[key]), self._solve_corners()
            if other_corners or not stated.is_point:
                problem = f"{raw} is a third figure, and a range or an interval cannot be checked"
                raise BayesError(problem, "Give only two figures, or give each as one value.")
            implied = _compute_ratio(POSITIVE if key in ("lr-positive", "ppv") else NEGATIVE, rates)
            shown = "undefined" if implied is None else format_decimal(implied, 4)
            if key in specs.PREDICTIVE_KEYS and implied is not None:
                posterior = bayes.convert_odds(implied * self.prior.odds)
                implied = (posterior := posterior if key == "ppv" else posterior.negation).value
                shown = format_percent(posterior, 3)
            text = (split_published(text := format_value(raw.value)) or [text])[0].strip()
            tolerance = (compute_last_digit_unit(text) or (key in _SIGNS and text.isdigit())) * HALF
            if implied is None or not stated.low - tolerance <= implied <= stated.low + tolerance:
                problem = f"{raw} disagrees with {self.names}: it would be {shown}"
                raise BayesError(problem, "Correct it, or give only two figures.")


def _build_equation(kind: str, value: Number) -> tuple[Number, Number, Number]:
    """Return a, b and c of a·h + b·f = c."""
    if kind not in _SIGNS:
        return (ONE, ZERO, value) if kind == "hit-rate" else (ZERO, ONE, value)
    weight, complement = bayes.convert_odds(value).with_complement  # which allows infinity
    return complement, -weight, ZERO if kind == "lr-positive" else complement - weight


def _compute_ratio(sign: str, rates: Rates) -> Number | None:
    return probability.compute_ratio(*(rate if sign == POSITIVE else 1 - rate for rate in rates))
