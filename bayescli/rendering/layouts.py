"""The layouts of an icon array and a Fagan nomogram, shared by the terminal and plots.

A nomogram's heights run from -1 to 1. The prior's log-odds scale points down and the posterior's
up, so the straight line between them meets the middle scale at the likelihood ratio.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import count
from math import ceil, isfinite, log10

from bayescli.core.frequencies import apportion_counts
from bayescli.core.probability import EVEN_ODDS, BigDecimal, Probability
from bayescli.rendering import document

MAX_ICONS = 1000
MAX_CLOSE_UP_ICONS = 100
# The groups of a `Population`, in drawing order. The first two are the observed ones.
ICON_KINDS = ("true_seen", "false_seen", "true_unseen", "false_unseen")
DEFAULT_DECADES = 3  # on each side of even odds: 0.1% to 99.9%
# The ticks of the printed nomogram, in order of priority.
_PERCENT_TICKS = ("10", "1", "0.1", "5", "20", "2", "30", "0.5", "0.2", "40")
_RATIO_TICKS = (10, 100, 1000, 5, 2, 20, 50, 200, 500)
type Tick = tuple[float, document.Cell]
type IconGroup = tuple[str, int, document.Line]  # a field of `Population`, its icons, its legend
type IconPanel = tuple[document.Line, list[IconGroup]]  # a caption, and the groups in its grid


def build_icon_panels(icons: document.IconArray, max_icons: int = MAX_ICONS) -> Iterator[IconPanel]:
    """Yield a panel of the population, and a close-up if an observed group is under one icon."""
    population, count = icons.population, icons.population.seen.rounded_count
    unit = _choose_icon_unit(population.size, max_icons)
    if not icons.is_close_up:
        yield _build_icon_panel(population, population.title, ICON_KINDS, unit)
    close_up_unit = _choose_icon_unit(count, MAX_CLOSE_UP_ICONS)
    has_small_group = any(0 < getattr(population, kind).size < unit for kind in ICON_KINDS[:2])
    if icons.is_close_up or (has_small_group and count and close_up_unit < unit):
        title = t'The {count} {population.noun} with "{population.seen_label}"'
        yield _build_icon_panel(population, title, ICON_KINDS[:2], close_up_unit)


def _build_icon_panel(
    population: document.Population, title: document.Line, kinds: Sequence[str], unit: int
) -> IconPanel:
    groups: list[document.PopulationGroup] = [getattr(population, kind) for kind in kinds]
    counts, size = [group.rounded_count for group in groups], sum(group.size for group in groups)
    if unit > 1:
        weights = [group.size / size for group in groups]
        counts = apportion_counts(weights, round(sum(counts) / unit))
    icons: list[IconGroup] = []
    for kind, icon_count, group in zip(kinds, counts, groups, strict=True):
        name = population.true_name if kind.startswith("true") else population.false_name
        result = population.unseen_label if kind.endswith("unseen") else population.seen_label
        note = t" ({group.size / unit:rough} of an icon)" if 20 * group.size < 19 * unit else t""
        if not icon_count:
            note = t" (too few to draw)" if group.size else t""
        icons.append((kind, icon_count, t"{name}, {result}: {group.display_count}{note}"))
    scale = "an icon each" if unit == 1 else t"each icon stands for {unit}"
    return document.mark_bold(t"{title}; {scale}"), icons


def _choose_icon_unit(population_size: int, max_icons: int) -> int:
    """Return the number of cases per icon: 1, 2 or 5 times a power of ten."""
    units: Iterator[int] = (digit * 10**power for power in count() for digit in (1, 2, 5))
    return next(unit for unit in units if population_size <= unit * max_icons)


def lay_out_nomogram(
    nomogram: document.Nomogram, spacing: float, tolerance: float = 1
) -> tuple[dict[str, list[Tick]], list[list[float]]]:
    """Return the ticks of each scale by its name, and the start and end height of each line.

    Ticks are about `spacing` apart or more, and within `tolerance` × `spacing` of its multiples.
    """
    ends = ((line.prior.negation, line.posterior) for line in nomogram.lines)
    log_odds = [[float(end.log10_odds) for end in pair] for pair in ends]
    max_log_odds = max(abs(end) if isfinite(end) else 0 for pair in log_odds for end in pair)
    stride = max(ceil(max_log_odds / DEFAULT_DECADES), 1)
    limit = stride * DEFAULT_DECADES
    decades = range(stride, limit + 1, stride)
    lower_half = [Probability(BigDecimal(10) ** -decade) for decade in decades]
    lower_half += [Probability(Fraction(percent) / 100) for percent in _PERCENT_TICKS]
    labels = [EVEN_ODDS, *(label for lower in lower_half for label in (lower, lower.negation))]
    posteriors: list[Tick] = [(float(label.log10_odds) / limit, label) for label in labels]
    ratios: list[Tick] = [(0, 1)]
    if stride > 1:
        powers = [sign * step * decade for step in (1, 2) for decade in decades for sign in (1, -1)]
        ratios += [(power / 2 / limit, BigDecimal(10) ** power) for power in powers]
    for ratio in _RATIO_TICKS:
        ratios += [(sign * log10(ratio) / 2 / limit, Fraction(ratio) ** sign) for sign in (1, -1)]
    priors = [(-height, label) for height, label in posteriors]
    scales = {"Prior": priors, "Likelihood ratio": ratios, "Posterior": posteriors}
    selected = {name: _select_ticks(ticks, spacing, tolerance) for name, ticks in scales.items()}
    return selected, [[max(-1, min(1, end / limit)) for end in pair] for pair in log_odds]


def _select_ticks(ticks: Sequence[Tick], spacing: float, tolerance: float) -> list[Tick]:
    selected: list[Tick] = []
    for height, label in ticks:
        is_separate = all(abs(height - other) > 0.6 * spacing for other, _ in selected)
        if is_separate and abs(height / spacing - round(height / spacing)) < tolerance:
            selected.append((height, label))
    return selected
