"""The state of `--live`: the slider values, the fixed inputs, and their `posterior` report."""

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from bayescli.case import Results, Variable, to_bounds
from bayescli.commands.posterior import PosteriorRequest, compute_result
from bayescli.core.intervals import IntervalSpec
from bayescli.core.probability import BinomialCount, Probability
from bayescli.core.sequences import POSITIVE, invert_results
from bayescli.errors import BayesError
from bayescli.escapes import format_command
from bayescli.number_format import format_lossless, serialize_probability
from bayescli.options import case as case_parser
from bayescli.options.common import read_confidence, read_diagram_options, read_population
from bayescli.options.specs import CASE_KEYS, LABEL_KEYS, RESULT_KEYS, STATEMENT_KEYS
from bayescli.options.values import Inputs, RawInput, format_value, split_named
from bayescli.rendering.document import Block, Diagram
from bayescli.reports.posterior import build_report, build_summary_blocks
from bayescli.results import DiagramOptions

_TAIL_TICKS = [Fraction(digit, 10**power) for power in range(9, 2, -1) for digit in (1, 2, 5)]
_PERCENT_TICKS = [Fraction(percent, 100) for percent in (*range(1, 10), *range(10, 50, 5))]
_LOWER_TICKS = [Fraction(0), *_TAIL_TICKS, *_PERCENT_TICKS]
PROBABILITY_TICKS = [*_LOWER_TICKS, Fraction(1, 2), *(1 - tick for tick in reversed(_LOWER_TICKS))]
REPEAT_TICKS = [Fraction(count) for count in (*range(1, 11), 15, 20, 30, 50, 100)]


class SliderValue(NamedTuple):
    """The `value` of one variable of a case, and its `text` as a command-line argument."""

    variable: Variable
    value: BinomialCount | Probability | int
    text: str

    @staticmethod
    def from_value(variable: Variable, value: BinomialCount | Probability | int) -> SliderValue:
        if not isinstance(value, Probability):
            text = str(value) if isinstance(value, int) else "{} of {}".format(*value)
            return SliderValue(variable, value, text)
        percent = format_lossless(100 * Fraction(value.value))
        is_round = len(percent) < 12 and not {"/", "e"} & set(percent)
        text = f"{percent}%" if is_round else serialize_probability(value, exact=True)
        return SliderValue(variable, value, text)

    @property
    def number(self) -> Fraction:
        return Fraction(to_bounds(self.value).low)

    @property
    def ticks(self) -> Sequence[Fraction]:
        return REPEAT_TICKS if self.variable is Variable.REPEAT else PROBABILITY_TICKS

    @property
    def position(self) -> float:
        """The position on the track, from 0 to 1."""
        return min(bisect_left(self.ticks, self.number) / (len(self.ticks) - 1), 1)

    def _move_to_tick(self, tick: Fraction) -> SliderValue:
        is_count = self.variable is Variable.REPEAT
        return SliderValue.from_value(self.variable, int(tick) if is_count else Probability(tick))

    def move_one_tick(self, direction: int) -> SliderValue:
        """Return the value at the next tick in `direction` (1 or -1), or `self` at the end."""
        ticks = [tick for tick in self.ticks[::direction] if (tick - self.number) * direction > 0]
        return self._move_to_tick(ticks[0]) if ticks else self

    def move_to_position(self, position: float) -> SliderValue:
        index = round(min(max(position, 0), 1) * (len(self.ticks) - 1))
        return self._move_to_tick(self.ticks[index])

    def parse_text(self, text: str) -> SliderValue:
        value = case_parser.parse_variable(self.variable, RawInput(self.variable, text), False)
        return SliderValue(self.variable, value, text.strip())


LIVE_DIAGRAMS = ("grid", "tree", "fagan")
_LIVE_KEYS = (*CASE_KEYS, *LABEL_KEYS, "draw", "population", "confidence")
_SLIDER_DEFAULTS = {"prior": "2%", "hit-rate": "95%", "false-alarm": "5%"}


class LiveSession:
    """A case whose prior and first test are set by sliders. All other inputs are fixed."""

    def __init__(self, inputs: Inputs) -> None:
        unsupported = inputs.drop_keys([*_LIVE_KEYS, "live"])
        inputs.reject_options(unsupported, "cannot be combined with --live")
        defaults = Inputs({key: RawInput(key, text) for key, text in _SLIDER_DEFAULTS.items()})
        if not inputs.find_key(STATEMENT_KEYS) and inputs.find_key(["lr", "then"]):
            defaults = defaults.select_keys(["prior"])
        inputs = case_parser.merge_specs(defaults, inputs.select_keys(_LIVE_KEYS))
        self.case = case = case_parser.parse_case(inputs)
        if case.has_counted_rates:
            case_parser.reject_uncounted_fractions(inputs)
        if not (spec := case.specs[0]).hit_rate:
            raise BayesError("the sliders need a test with two rates", "Give both, or LR+ and LR-.")
        if spec.match_probability:
            raise BayesError("the sliders cannot hold a match probability", "Use sweep instead.")
        self.results, repeat, test = spec.results, spec.repeat, case.stated_sequences[0].test
        if len(set(signs := self.results.signs)) == 1 and not spec.ratios and not case.rule:
            self.results, repeat = Results(signs[0]), repeat * len(signs)
        values: dict[Variable, BinomialCount | Probability | int] = {
            Variable.PRIOR: case.prior_counts or case.prior,
            Variable.HIT_RATE: spec.rate_counts[0] or test.hit_rate,
            Variable.FALSE_ALARM: spec.rate_counts[1] or test.false_alarm_rate,
            Variable.REPEAT: repeat,
        }
        self.sliders = {str(key): SliderValue.from_value(key, values[key]) for key in values}
        self.names, self.population = case_parser.parse_names(inputs), read_population(inputs)
        self.interval_spec = IntervalSpec(read_confidence(inputs))
        requested = (name for name in read_diagram_options(inputs).names if name in LIVE_DIAGRAMS)
        self.diagrams = deque(LIVE_DIAGRAMS)  # the first is shown
        self.diagrams.rotate(-LIVE_DIAGRAMS.index(next(requested, LIVE_DIAGRAMS[0])))
        if not inputs.find_key(STATEMENT_KEYS):  # the sliders' test is the first `then`
            inputs = Inputs(inputs | case_parser.read_further_tests(inputs)[0])
            inputs["then"] = RawInput("then", [raw.value for raw in inputs.list_items("then")[1:]])
        self.fixed_inputs = inputs.drop_keys([*self.sliders, *STATEMENT_KEYS, *RESULT_KEYS, "draw"])

    @property
    def results_text(self) -> str:
        signs, is_counted = self.results
        return f"{signs.count(POSITIVE)} of {len(signs)}" if is_counted else signs

    def toggle_results(self) -> None:
        signs, is_counted = invert_results(self.results.signs), self.results.is_counted
        # Sort counted results with positives first, as the parser does.
        self.results = Results("".join(sorted(signs)) if is_counted else signs, is_counted)

    def build_view(self) -> tuple[Sequence[Block], Sequence[Diagram]]:
        """Return the summary with its Bayes table, and the diagram if it can be drawn."""
        case = self.case.with_value(Variable.RESULTS, self.results)
        for slider in self.sliders.values():
            case = case.with_value(slider.variable, slider.value)
        request = PosteriorRequest(case, self.names, population=self.population)
        interval_spec = self.interval_spec if case.has_counts else None
        diagrams = DiagramOptions([self.diagrams[0]])
        request = request._replace(diagrams=diagrams, interval_spec=interval_spec)
        result = compute_result(request)
        return list(build_summary_blocks(request, result)), build_report(request, result).diagrams

    def to_command_line(self) -> str:
        """Return the command line that reproduces the current values."""
        prior, *rates, repeat = self.sliders.values()
        has_counts = any(isinstance(slider.value, BinomialCount) for slider in (prior, *rates))
        words = [prior.text]
        for rate in rates:
            # If there are counts, an exact fraction needs parentheses, or it reads as a count.
            is_fraction = re.search("/| in ", rate.text) and rate.text[0] != "("
            is_ambiguous = is_fraction and (has_counts or self.case.has_counted_rates)
            words.append(f"({rate.text})" if is_ambiguous else rate.text)
        if self.results_text != POSITIVE or "test" in self.fixed_inputs:  # a name may need a result
            words.append(f"--results={self.results_text}")
        if repeat.value != 1:
            words += ["--repeat", repeat.text]
        for key, raw in self.fixed_inputs.items():
            items = raw.list_items()
            texts = _format_ratios(raw) if key == "lr" else list(map(_format_flag_value, items))
            for text in [",".join(texts)] if key == "observation" else texts:
                words += [f"--{key}", text]
        return format_command(words)


def _format_ratios(raw: RawInput) -> list[str]:
    pairs = (pair for item in raw.list_items() for pair in split_named(item))
    return [f"{name}{'=' * bool(name)}{ratio.get_text()}" for name, ratio in pairs]


def _format_flag_value(raw: RawInput) -> str:
    """Return `raw` as the value of a flag. A scenario's table becomes KEY=VALUE pairs."""
    if not isinstance(raw.value, Mapping):
        return raw.get_text()
    pairs = []
    for key, value in raw.value.items():
        raw = RawInput(key, value)
        texts = _format_ratios(raw) if key == "lr" else [format_value(value)]
        if key == "test" or "=" in "".join(texts):
            texts = [f'"{text}"' if "'" in text else f"'{text}'" for text in texts]
        pairs += [f"{key}={text}" for text in texts]
    return " ".join(pairs)
