"""Predicates on draws, such as `X + Y > 7`. Python's `ast` parses the arithmetic; none is run."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, partial, reduce
from itertools import islice, repeat
from typing import Any

from bayescli.core.probability import count_bits
from bayescli.core.urns import DrawGroup, Value, enumerate_outcomes
from bayescli.errors import BayesError, format_list, quote_value
from bayescli.parsing.numbers import is_bare_numeral, parse_number

Finder = Callable[[str], Value]  # returns the value that some text names, or ""
MAX_TERMS = 300  # in one quantity, with its definitions and powers written out
MAX_CONSTANT_BITS = 200
_COMPARISONS = {
    "!=|≠|<>|(?:is|are) not(?: equal to)?": operator.ne,
    "<=|≤|(?:is|are) at most": operator.le,
    ">=|≥|(?:is|are) at least": operator.ge,
    "<|(?:is|are) less than": operator.lt,
    ">|(?:is|are) (?:greater|more) than": operator.gt,
    "==?|(?:is|are)(?: equal to)?": operator.eq,
}
COMPARISON = rf"(?i:(?:\b|(?=\W))(?:{'|'.join(_COMPARISONS)})(?:\b|(?<=\W)))"
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: Fraction,
}
_AGGREGATES: dict[str, Any] = {"max": max, "min": min, "sum": sum, "distinct": lambda x: len({*x})}
_DIVISIBILITY = re.compile(
    r"(?i)(?:an? )?(?:(?:even|(odd))(?: numbers?)?|(?:divisible by|multiples? of) ([0-9]+))"
)
_IMPLICIT_FACTOR = r"(?<![/\w.])(?<!/ )[0-9.]++(?!e[-+]?[0-9])(?=[^\W\d_])"  # 2X, but not 1/2X
_HINT = "Write it like X = red, abs(X - Y) > 1, X is even, or exactly 2 of X, Y, Z are red."


class Declarations:
    """The draws and definitions of a problem. A predicate is a byte, 0 or 1, for each outcome."""

    def __init__(self, groups: list[DrawGroup], definitions: dict[str, str], find: Finder) -> None:
        self.definitions, self.find_value = definitions, find
        self.names = [name for group in groups for name in group.names]
        self.urns = {name.casefold(): group.amounts for group in groups for name in group.names}
        self.outcomes = enumerate_outcomes(groups)
        self._get_truths = cache(self._compute_truths)
        self._term_count = 0

    def has_quantity(self, text: str) -> bool:
        words = re.findall(r"[^\W\d]\w*", text.casefold())
        return bool(self.urns) and any(w in self.urns or w in self.definitions for w in words)

    def is_about_draws(self, name: str) -> bool:
        """Return whether the event `name` holds a draw, or is like "red", "odd" or "sum is 7"."""
        target = re.split(COMPARISON, name)[-1].strip()
        is_value = is_bare_numeral(target) or _DIVISIBILITY.fullmatch(target)
        has_draw = self.urns.keys() & re.findall(r"\w+", name.casefold())
        return bool(self.urns and (is_value or has_draw or self.find_value(name)))

    def count_matches(self, subjects: Sequence[str], predicate: str) -> Iterable[int]:
        """Return, for each outcome, how many `subjects` satisfy `predicate`, such as `< Y < 5`."""
        _, symbol, target, *chain = map(str.strip, re.split(f"({COMPARISON})", predicate))
        if chain and {_get_comparison(text) for text in [symbol, *chain[::2]]} & {operator.ne}:
            raise BayesError("is ambiguous: != in a chain may apply to any pair", "Join with and.")
        urns = [self.urns.get(subject.casefold()) for subject in subjects]
        value = self._parse_constant(target)
        is_equality = _get_comparison(symbol) in (operator.eq, operator.ne)
        if is_equality and value is not None and all(urn and value not in urn for urn in urns):
            values = format_list(map(str, urns[0] or ()), "or", 12)
            problem = f"names {quote_value(target)}, which {format_list(subjects)} cannot be"
            raise BayesError(problem, f"{subjects[0]} is {values}.")
        columns = [self._get_truths(subject, symbol, target) for subject in subjects]
        counts = map(sum, zip(*columns, strict=True)) if columns[1:] else columns[0]
        rest = self.count_matches([target], " ".join(chain)) if chain else None
        return counts if rest is None else map(operator.mul, counts, rest, strict=True)

    def _compute_truths(self, left: str, symbol: str, right: str) -> bytes:
        compare = _get_comparison(symbol)
        is_equality = compare in (operator.eq, operator.ne)
        match = _DIVISIBILITY.fullmatch(right)
        if match and is_equality and self.find_value(right) == "":
            values, modulus = self.evaluate_quantity(left, False), int(match[2] or 2)
            sides = [(x % modulus for x in values), [bool(match[1])] * len(self.outcomes)]
        else:
            sides = [self.evaluate_quantity(side, is_equality) for side in (left, right)]
        try:
            return bytes(map(compare, *sides, strict=True))
        except ZeroDivisionError:
            raise BayesError("divides by 0 in some outcome", "Multiply instead.") from None

    def _parse_constant(self, text: str) -> Value | None:
        if text.casefold() in self.urns:
            return None
        if (value := self.find_value(text := re.sub(r"^an? (?=\w)", "", text))) != "":
            return value
        for singular in () if self.has_quantity(text) else (text, re.sub("(?<=x)es$|s$", "", text)):
            with suppress(BayesError):
                number = parse_number(singular)
                if isinstance(number, Fraction) and count_bits(number) <= MAX_CONSTANT_BITS:
                    return int(number) if number.is_integer() else number
        return None

    def evaluate_quantity(self, text: str, allows_words: bool) -> Any:
        """Return the value of `text` in each outcome, lazily."""
        self._term_count = 0
        return self._evaluate_text(text, allows_words)

    def _evaluate_text(self, text: str, allows_words: bool) -> Any:
        value = self._parse_constant(text)
        if value is not None and (allows_words or not isinstance(value, str)):
            return repeat(value, len(self.outcomes))
        source = text.translate(str.maketrans({"^": "**", "×": "*", "−": "-", "#": "?"}))
        source = re.sub(_IMPLICIT_FACTOR, r"\g<0>*", source)
        try:
            tree = ast.parse(source, mode="eval")
        except SyntaxError, ValueError, MemoryError, RecursionError:
            raise self._build_quantity_error(text) from None
        return self._evaluate_node(source, tree.body, allows_words)

    def _evaluate_node(self, source: str, node: ast.expr, allows_words: bool = False) -> Any:
        self._term_count += 1
        if self._term_count > MAX_TERMS:
            raise BayesError(f"is circular, or past the limit of {MAX_TERMS} terms", "Shorten it.")
        evaluate = partial(self._evaluate_node, source)
        name = getattr(getattr(node, "func", node), "id", "").casefold()  # of a draw or a function
        match node:
            case ast.Name() if name in self.urns:
                if not allows_words and str in set(map(type, self.urns[name])):
                    fix = "Compare it by = or !=, or draw from numbers."
                    raise BayesError(f"calculates with {node.id}, which can be a word", fix)
                return map(operator.itemgetter(list(self.urns).index(name)), self.outcomes)
            case ast.Name() if name in self.definitions:
                return self._evaluate_text(self.definitions[name], allows_words)
            case ast.Constant():
                value = self._parse_constant(ast.get_source_segment(source, node) or "")
                if isinstance(value, int | Fraction):
                    return repeat(value, len(self.outcomes))
            case ast.UnaryOp(ast.USub(), operand):
                return map(operator.neg, evaluate(operand))
            case ast.BinOp(base, ast.Pow(), ast.Constant(int(power))) if 0 < power < MAX_TERMS:
                return reduce(partial(map, operator.mul), [evaluate(base) for _ in range(power)])
            case ast.BinOp(left, symbol, right) if type(symbol) in _ARITHMETIC:
                return map(_ARITHMETIC[type(symbol)], evaluate(left), evaluate(right), strict=True)
            case ast.Call(_, [operand], []) if name == "abs":
                return map(abs, evaluate(operand))
            case ast.Call(_, [_, _, *_] as operands, []) if name in _AGGREGATES:
                columns = [evaluate(operand, name == "distinct") for operand in operands]
                return map(_AGGREGATES[name], zip(*columns, strict=True))
        raise self._build_quantity_error(ast.get_source_segment(source, node) or "")

    def _build_quantity_error(self, text: str) -> BayesError:
        values = dict.fromkeys(str(x) for urn in self.urns.values() for x in islice(urn, 13))
        fix = f'{_HINT} Declare each draw, as in "X, Y from 1..6".'
        fix += f" The values are {format_list(values, limit=12)}." if values else ""
        return BayesError(f"has {quote_value(text)}, which is no draw, and no value of one", fix)


def _get_comparison(symbol: str) -> Callable[[Any, Any], Any]:
    return next(item for key, item in _COMPARISONS.items() if re.fullmatch(key, symbol, re.I))
