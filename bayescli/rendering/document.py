"""The format-independent model of a report: paragraphs, tables and diagrams."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from string.templatelib import Interpolation, Template
from typing import Any, Literal, NamedTuple

from bayescli.core.probability import Bounds, Number, NumberLiteral, Probability
from bayescli.errors import BayesError
from bayescli.results import Diagnostics, Result, get_json_fields

type Numeric = int | Number | NumberLiteral | Probability | Bounds[Any]
type Cell = str | Numeric | Line | PreciseProbability | AlignedNumber | None
Emphasis = Literal["", "answer", "bold", "aside", "hint"]


class Emphasized(NamedTuple):
    """A line with an emphasis."""

    line: Line
    emphasis: Emphasis


# A t-string. User input is always an interpolation, so renderers escape its markup. The format
# specs are `:odds` or `:decimal` for a probability, `:rough` for two significant digits, `:amount`
# for at least two decimals, and `:level` for a confidence level, such as 95%.
Line = Template | Emphasized
mark_headline: Callable[[Line], Line] = partial(Emphasized, emphasis="answer")
mark_bold: Callable[[Line], Line] = partial(Emphasized, emphasis="bold")
mark_aside: Callable[[Line], Line] = partial(Emphasized, emphasis="aside")
# A hint is only for the terminal, so Markdown and PDF leave it out.
mark_hint: Callable[[Line], Line] = partial(Emphasized, emphasis="hint")


def draw_bar(probability: Probability, width: int = 20) -> Line:
    """Return a bar that is empty or full only if `probability` is exactly 0 or 1."""
    filled = round(float(probability.value) * width)
    filled = filled if probability.is_certain else min(max(filled, 1), width - 1)
    return Template("█" * filled + "·" * (width - filled))


def join_cells(separator: str, cells: Sequence[Cell]) -> Line:
    parts: list[Any] = [part for cell in cells for part in (separator, Interpolation(cell))]
    return Template(*parts[1:])


class Paragraph(NamedTuple):
    """Consecutive lines of text."""

    lines: Sequence[Line]
    is_list: bool = False  # the first line is a heading, and the others are items
    has_formulas: bool = False  # Markdown sets each line that has an = sign as math


class PreciseProbability(NamedTuple):
    """A probability that needs at least `digits` significant digits to differ from nearby ones."""

    probability: Probability
    digits: int


class AlignedNumber(NamedTuple):
    """An estimate or its interval, with the decimals that it shares with the rest of `group`."""

    cell: Probability | Number | Bounds[Any] | None
    group: Sequence[Probability | Number]


def align_estimate(value: Probability | Number | None, interval: Bounds[Any] | None) -> list[Cell]:
    """Return the cells of `value` and of its `interval`."""
    group = [number for number in (value, *interval) if number is not None] if interval else []
    return [AlignedNumber(cell, group) for cell in (value, interval)]


class Table(NamedTuple):
    """Column headings, rows, and an optional row of totals."""

    columns: Sequence[Cell]
    rows: Iterable[Sequence[Cell]]
    total: Sequence[Cell] = ()
    key_column_count: int = 1  # the leading columns that identify a row
    optional_columns: Sequence[int] = ()  # in the order in which a narrow terminal drops them


class PopulationGroup(NamedTuple):
    """Part of a population: its exact expected `size`, and that size as an integer."""

    size: Number
    rounded_count: int

    def merge(self, other: PopulationGroup) -> PopulationGroup:
        return PopulationGroup(self.size + other.size, self.rounded_count + other.rounded_count)

    @property
    def is_plural(self) -> bool:
        return self.rounded_count > 1 or not self.size

    @property
    def display_count(self) -> Cell:
        """`rounded_count`, or a phrase if a non-empty group rounds to 0."""
        if self.size and not self.rounded_count:
            return "fewer than 1" if self.size < 1 else "about 1"
        return self.rounded_count


class Population(NamedTuple):
    """Natural frequencies: a population split by the hypothesis and by the observation."""

    size: int
    noun: str
    true_name: str
    false_name: str
    seen_label: str
    unseen_label: str
    true_seen: PopulationGroup
    true_unseen: PopulationGroup
    false_seen: PopulationGroup
    false_unseen: PopulationGroup

    @property
    def seen(self) -> PopulationGroup:
        return self.true_seen.merge(self.false_seen)

    @property
    def title(self) -> Line:
        is_rounded = any(group.size != group.rounded_count for group in self[6:])
        return t"{self.size} {self.noun}{' (groups rounded)' if is_rounded else ''}"


class IconArray(NamedTuple):
    """A population that is drawn as an icon array. A close-up has only the observed groups."""

    population: Population
    is_close_up: bool = False


class Branch(NamedTuple):
    """An edge of a tree, and its subtree. `icon` is the name of a group in `Population`."""

    probability: Probability | None
    label: Line
    branches: Sequence[Any] = ()
    icon: str = ""


class Tree(NamedTuple):
    """A probability tree: the hypotheses, and then the observations."""

    title: Line
    branches: Sequence[Branch]


class BarChart(NamedTuple):
    """Each hypothesis with its prior and its posterior."""

    title: Line
    rows: Sequence[tuple[str, Probability, Probability]]


class NomogramLine(NamedTuple):
    """One line of a nomogram."""

    name: Cell
    prior: Probability
    ratio: Number | None
    posterior: Probability
    is_observed: bool = True  # false for the counterfactual result

    @property
    def caption(self) -> Line:
        change = t"{self.prior} becomes {self.posterior} (likelihood ratio {self.ratio})"
        is_off_scale = self.prior.is_certain or self.posterior.is_certain
        return t"{self.name}: {change}{'; certainty is off the scale' * is_off_scale}"


class Nomogram(NamedTuple):
    """A Fagan nomogram, with a line for each result or step."""

    lines: Sequence[NomogramLine]


class Axis(NamedTuple):
    """An axis of a chart. Each tick is a value and its label."""

    name: str
    low: float
    high: float
    ticks: Sequence[tuple[float, Cell]] = ()


class Series(NamedTuple):
    """The points of a chart. The kinds "shade" and "fill" are areas."""

    name: Line
    points: Sequence[tuple[float, float]]
    kind: Literal["shade", "fill", "guide", "line", "dashes", "point"]
    marker_indexes: Sequence[int] | None = None  # by default, every point of a short series


class Chart(NamedTuple):
    """Series on two axes, each drawn over those before it."""

    title: Line
    x: Axis
    y: Axis
    series: Sequence[Series]
    is_square: bool = False


Diagram = IconArray | Tree | Nomogram | BarChart | Chart
Block = Paragraph | Table | Diagram


class Figure(NamedTuple):
    """The content of a plot."""

    title: Line
    diagrams: Sequence[Diagram]


class RowStream(NamedTuple):
    """An unbounded stream of rows, printed a batch at a time. The posterior is the last cell."""

    preamble: Sequence[Line]  # only in human-readable formats
    columns: Sequence[str]
    headings: Sequence[Cell]
    batches: Iterator[Sequence[Sequence[Cell]]]
    result_labels: Mapping[Any, str]  # for the second cell of a row


class Report(NamedTuple):
    """A result in every format. A format needs only some parts, so those are built on demand."""

    result: Result
    values: Sequence[Cell]
    build_table: Callable[[], Table]
    build_body: Callable[[], Iterable[Block]]
    figure_factory: Callable[[], Figure] | None = None
    has_passed: bool = True  # false if --above or --check failed
    diagnostics: Diagnostics = Diagnostics()
    build_extra_data: Callable[[], Mapping[str, Any]] = dict  # JSON with user-defined keys
    build_explanation: Callable[[], Iterable[Paragraph]] = tuple
    diagrams: Sequence[Diagram] = ()
    build_footer: Callable[[], Iterable[Block]] = tuple
    stream_csv: Callable[[], Iterator[str]] | None = None  # a faster path for a long table
    build_plain: Callable[[], Iterable[Line]] | None = None  # the sentences of --plain-language
    title: str | None = None  # an empty one also removes the heading of a plot
    source: str = ""
    story: Sequence[Line] = ()
    notation: str = "percent"
    inputs: Mapping[str, Any] = frozendict()  # of the request, by key, as they were given

    def build_data(self) -> dict[str, Any]:
        lines = [line for paragraph in self.build_explanation() for line in paragraph.lines]
        data = {**get_json_fields(self.result), **self.build_extra_data()}
        return data | {"working": lines} if lines else data

    def build_figure(self) -> Figure:
        if not self.figure_factory or not (figure := self.figure_factory()).diagrams:
            fix = "A posterior has pictures only from single values, and a table for one study."
            raise BayesError("this answer has no picture to plot", fix)
        return figure

    def iter_heading(self) -> Iterator[Paragraph]:
        heading = [mark_bold(t"{self.title}")] if self.title else []
        heading += [mark_aside(t"({self.source})")] if self.source else []
        if lines := [*([join_cells(" ", heading)] if heading else []), *self.story]:
            yield Paragraph(lines)

    def iter_blocks(self) -> Iterator[Block]:
        """Return the blocks of the human-readable formats."""
        explanation = (block._replace(has_formulas=True) for block in self.build_explanation())
        parts = (self.build_body(), explanation, self.diagrams, self.build_footer())
        return chain(self.iter_heading(), *parts)
