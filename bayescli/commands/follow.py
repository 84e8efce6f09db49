"""`--follow`: the posterior after each result on stdin, in constant memory."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

from bayescli.case import RESULT_NAMES, Results, Variable, build_impossible_result_error
from bayescli.core.probability import Probability
from bayescli.core.sequences import BinaryTest, fold_observations
from bayescli.errors import BayesError
from bayescli.options.case import parse_case, parse_names
from bayescli.options.specs import DERIVED_KEYS, RATE_KEYS
from bayescli.options.values import Inputs, RawInput
from bayescli.parsing.numbers import parse_probability
from bayescli.parsing.observations import parse_results
from bayescli.streams import read_stdin_line_batches

_NAME_KEYS = ("hypothesis", "alternative", "observation")
_FOLLOW_KEYS = ("prior", *RATE_KEYS, *DERIVED_KEYS, *_NAME_KEYS, "above", "follow")


class StreamUpdate(NamedTuple):
    """One result, and the posterior after it."""

    step: int
    result: str
    complement: Probability
    posterior: Probability


class PosteriorStream:
    """Yields the updates for each batch of ready lines. `posterior` is that of the last update."""

    def __init__(self, inputs: Inputs) -> None:
        reason = "cannot go with --follow, which answers each result of one test as it arrives"
        inputs.reject_options(inputs.drop_keys(_FOLLOW_KEYS), reason)
        deferred = Inputs.from_deferred(["results"])
        self.case = parse_case(Inputs(inputs.select_keys(_FOLLOW_KEYS) | deferred))
        self.names = parse_names(inputs)
        self.above = inputs.parse_number("above", parse_probability)
        self.posterior, self.test = self.case.prior, self.case.sequences[0].test

    def __iter__(self) -> Iterator[list[StreamUpdate]]:
        queue: deque[tuple[BinaryTest, str]] = deque()
        steps = fold_observations(self.posterior, iter(queue.popleft, None))
        case, line_numbers, step_numbers = self.case, count(1), count(1)
        parse = partial(parse_results, names=self.names)

        def apply_result(sign: str, location: str) -> StreamUpdate:
            queue.append((self.test, sign))
            number = next(step_numbers)
            try:  # add_error_context would create a generator for each result
                if (step := next(steps, None)) is None:
                    raise build_impossible_result_error(number, sign)
                if (posterior := step.posterior).is_certain and case.zero_counts:
                    case.with_value(Variable.RESULTS, Results(sign)).reject_certainty_from_counts()
            except BayesError as error:
                raise error.add_context(location) from None
            self.posterior = posterior
            return StreamUpdate(number, RESULT_NAMES[sign], posterior.negation, posterior)

        for lines in read_stdin_line_batches():
            updates: list[StreamUpdate] = []
            try:
                for line in map(str.strip, lines):
                    raw = RawInput(f"standard input, line {next(line_numbers)}:", line)
                    for sign in raw.parse_text(parse).signs if line else "":
                        updates.append(apply_result(sign, raw.name))
            except BayesError:
                yield updates  # those before the invalid result
                raise
            yield updates
