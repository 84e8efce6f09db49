"""The base class of results. A result's fields are its JSON keys."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from fractions import Fraction
from itertools import islice
from typing import Any, Literal, NamedTuple, dataclass_transform, overload

from bayescli.core.probability import Bounds, Number, Probability
from bayescli.errors import BayesError

type Nullable[Value] = Value | None  # `dataclass` would load a name that starts an annotation
type DisplayForm = Literal["text", "markdown", "rich", "json", "figure"]
type Display = Callable[[Result, DisplayForm], Any]  # set by the library, which has the renderers


class DiagramOptions(NamedTuple):
    """The names of the requested diagrams. `is_explicit` is false if only a scenario named them."""

    names: Sequence[str] = ()
    is_explicit: bool = False


class Exclusion(NamedTuple):
    """The rows left out for one `value` of a `column`. A row counts once, at its first."""

    column: str
    value: str
    row_count: int


type Exclusions = Sequence[Exclusion] | None  # None if no rows were read


class Diagnostics(NamedTuple):
    """The messages about a request's inputs, and the rows that were left out."""

    exclusions: Exclusions = None
    notes: Sequence[str] = ()  # for stderr
    remarks: Sequence[str] = ()  # for the report, or for stderr in a format that has none

    def to_fields(self) -> dict[str, Any]:
        skipped = sum(exclusion.row_count for exclusion in self.exclusions or ())
        return {"skipped": skipped, "exclusions": self.exclusions}

    def add_remarks(self, *remarks: str) -> Diagnostics:
        return self._replace(remarks=[*self.remarks, *filter(None, remarks)])


def optional_field() -> Any:
    """Declare a field that is omitted from the JSON when it is None."""
    return field(default=None, metadata={"optional": True})


def detail_field(default: Any = None) -> Any:
    """Declare a field that only the report uses. It is not a JSON key."""
    return field(default=default, repr=False, compare=False, metadata={"detail": True})


@dataclass_transform(frozen_default=True, kw_only_default=True)
@dataclass(frozen=True, kw_only=True, repr=False)
class Result:
    """The result of a command. It renders itself in a notebook, and through `rich.print`."""

    working: Sequence[str] | None = detail_field()  # the lines of `explain`, which a report adds
    display: Display | None = detail_field()

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    @classmethod
    def get_json_keys(cls) -> list[str]:
        return [spec.name for spec in fields(cls) if not spec.metadata.get("detail")]

    def to_dict(self) -> dict[str, Any]:
        """Return the result as built-in dicts and lists, with its JSON keys."""
        return {key: to_builtin(value) for key, value in get_json_fields(self).items()}

    def to_json(self) -> str:
        """Return the text that `--json` prints."""
        return str(self._render("json"))

    def figure(self) -> Any:
        """Return the matplotlib figure that `--plot` saves. It needs the `plot` extra."""
        return self._render("figure")

    def _render(self, form: DisplayForm) -> Any:
        if not self.display and form in ("json", "figure"):
            raise BayesError("a part of a result has no report", "Use the whole result.")
        return self.display and self.display(self, form)

    def __str__(self) -> str:
        return self._render("text") or repr(self)

    def _repr_markdown_(self) -> Any:
        return self._render("markdown")

    def __rich__(self) -> Any:
        return self._render("rich") or repr(self)


def get_json_fields(record: Any) -> Mapping[str, Any]:
    """Return the fields of `record`, a result or a named tuple, by JSON key."""
    if not isinstance(record, Result):
        return record._asdict()  # type: ignore[no-any-return]
    omissible = {spec.name for spec in fields(record) if spec.metadata.get("optional")}
    items = ((key, getattr(record, key)) for key in record.get_json_keys())
    return {key: value for key, value in items if value is not None or key not in omissible}


def is_record(value: object) -> bool:
    is_named_tuple = hasattr(value, "_fields") and not isinstance(value, Bounds)
    return is_named_tuple or isinstance(value, Result)


def to_builtin(value: Any) -> Any:
    if value is None or isinstance(value, (float, Probability, str, int)):
        return value
    if isinstance(value := get_json_fields(value) if is_record(value) else value, dict):
        return {key: to_builtin(item) for key, item in value.items()}
    return list(map(to_builtin, value)) if isinstance(value, list | tuple | LazySequence) else value


def to_exact_fraction(number: Probability | Number | int | None) -> Fraction | None:
    """Return `number` as a Fraction for the `exact` field, or None if it is inexact."""
    return Fraction(number) if isinstance(number, Fraction | int) else None


@dataclass(eq=False, repr=False)
class LazySequence[Item](Sequence[Item]):
    """A sequence whose items are computed on access, as there may be 100,000 of them."""

    _length: int
    _iter_from: Callable[[int], Iterator[Item]]  # not a local function, which cannot be pickled

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Item]:
        return self._iter_from(0)

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | list[Item]:
        indexes = range(self._length)[index]
        if isinstance(indexes, int):
            return next(self._iter_from(indexes))
        if not indexes or indexes.step != 1:
            return list(self)[index] if indexes else []
        return list(islice(self._iter_from(indexes.start), len(indexes)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __hash__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return repr(list(self)) if self._length <= 5 else f"<{self._length:,} rows>"
