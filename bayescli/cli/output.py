"""The output flags, and writing to stdout and stderr. A flag that would show nothing is refused."""

import errno
import io
import os
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from operator import length_hint
from typing import BinaryIO

lazy from rich.console import Console
lazy from rich.progress import Progress

from bayescli.core.probability import INFINITY, Bounds, Number, Probability
from bayescli.errors import BayesError, parse_choice
from bayescli.escapes import escape_controls, escape_multiline
from bayescli.number_format import format_fraction
from bayescli.options.common import read_diagram_options
from bayescli.options.specs import COST_KEYS, ERROR_COST_KEYS, REPORT_KEYS, REQUIREMENT_KEYS
from bayescli.options.values import Inputs
from bayescli.parsing.numbers import parse_count
from bayescli.rendering.cells import FORMATS, Style
from bayescli.rendering.document import Cell

PROGRESS_DELAY_SECONDS = 0.7  # a shorter run shows no progress bar
BROKEN_PIPE_STATUS = 141  # the status that a shell reports for SIGPIPE
MAX_OUTPUT_DIGITS = 30
_FORMAT_BY_FLAG = {"quiet": "value", "json": "json"}
# The options that a format has no room for.
_REPORT_ONLY_KEYS = ("draw", *REPORT_KEYS)
_NON_TABULAR_KEYS = (*_REPORT_ONLY_KEYS, "explain", "population", "simulate", "values", "cuts")
_UNSUPPORTED_KEYS = {"json": _REPORT_ONLY_KEYS, "csv": (*_NON_TABULAR_KEYS, "next", *COST_KEYS)}
_UNSUPPORTED_KEYS["value"] = (*_UNSUPPORTED_KEYS["csv"], "exceeds", "against")
# In roc, the costs also choose the answer, and some options add columns.
_EXEMPT_KEYS = {("roc", "value"): COST_KEYS, ("roc", "csv"): (*ERROR_COST_KEYS, "population")}


def read_style(flags: Inputs) -> Style:
    formats = {name: flags[key] for key, name in _FORMAT_BY_FLAG.items() if key in flags}
    if name := flags.parse_text("format", partial(parse_choice, FORMATS, "a format")):
        formats[name] = flags["format"]
    if len(formats) > 1:
        first, second, *_ = formats.values()
        raise BayesError(f"{first} and {second} ask for different formats", "Keep one.")
    digits = flags.parse_text("digits", partial(parse_count, minimum=1, maximum=MAX_OUTPUT_DIGITS))
    decimals = flags.parse_text("decimals", partial(parse_count, maximum=MAX_OUTPUT_DIGITS))
    style = Style(next(iter(formats), FORMATS[0]), "exact" in flags, decimals=decimals)
    if style.format == "tsv":
        style = style._replace(format="csv", separator="\t")
    if style.format == "toml":
        reason = "cannot go with --format toml, as it is no key of a scenario"
        flags.reject_options(["exact", "digits", "decimals", "follow", "live", "output"], reason)
    if style.exact:
        flags.reject_options(["decimals"], "cannot go with --exact, which prints fractions")
    return style._replace(digits=digits, has_explicit_digits=True) if digits else style


def validate_flags(command: str, flags: Inputs, style: Style) -> None:
    """Raise if an output in `style` cannot show what one of `flags` adds to `command`."""
    if command != "batch":
        flags.reject_options(["output"], "is only for batch", "Send the output to a file with >.")
    if "plot" in flags:
        flags = flags.drop_keys(["draw", "population", *REPORT_KEYS])
    else:
        flags.reject_options(["slide"], "shapes a plot, and there is none", "Add --plot FILE.")
    if (notation := flags.get_text("notation", "percent").lower()) != "percent":
        flags.reject_options(["exact"], "prints fractions, and --notation another form")
    if notation in ("odds", "frequency"):
        flags.reject_options(["decimals"], "is for percentages", "Give --digits instead.")
    if "plain-language" in flags:
        reason = "cannot go with --plain-language, which rounds to natural frequencies"
        flags.reject_options(["exact", "digits", "decimals"], reason)
    if not read_diagram_options(flags).names:
        flags = flags.drop_keys(["draw"])
    flags = flags.drop_keys(_EXEMPT_KEYS.get((command, style.format), ()))
    flags = flags.drop_keys(["population"] if "alerts" in flags else [])  # which chooses the answer
    reason = f"adds something that the {style.format} format has no room for"
    if (command, style.format) == ("roc", "csv"):
        flags.reject_options(REQUIREMENT_KEYS, "chooses one cut-off, and CSV lists them all")
    flags.reject_options(_UNSUPPORTED_KEYS.get(style.format, ()), reason)


def note_unused_flags(flags: Inputs, style: Style) -> None:
    """Print a note for each of `flags` that only affects what the format of `style` omits."""
    if not style.is_human_readable:
        for raw in flags.select_keys(["decimals", *["digits"] * (style.format == "json")]).values():
            print_note(f"{raw.name} does not round the {style.format} format.")
    if style.format == "value" and "above" not in flags:
        for raw in flags.select_keys(["confidence", "method"]).values():
            print_note(f"{raw.name} sets only intervals, and the value format has none.")


def validate_values(values: Sequence[Cell], style: Style) -> None:
    if style.format == "value" and not values:
        raise BayesError("-q has no posterior to print without a prior", "Give one, or use --json.")
    if style.format == "value" and all(value is None for value in values):
        raise BayesError("the answer is undefined for these inputs", "Leave out -q to see why.")
    if style.exact and not all(map(_is_exact, values)):
        raise BayesError(
            "--exact cannot be met: the answer is irrational, or working it out takes fractions "
            "past the limit of 4,000 digits (fewer among hundreds of hypotheses or points)",
            "Leave out --exact, and take the decimal.",
        )


def _is_exact(cell: Cell) -> bool:
    if isinstance(cell, Bounds):
        return all(map(_is_exact, cell))
    if not isinstance(cell, Probability | Number):
        return True
    return cell in (INFINITY, -INFINITY) or bool(format_fraction(cell))


@contextmanager
def open_stdout() -> Iterator[BinaryIO]:
    """Yield stdout as a buffered binary stream. A raw one drops the rest of a partial write."""
    is_raw = isinstance(file := sys.stdout.buffer, io.RawIOBase)
    with handle_write_errors(), ExitStack() as stack:
        file = stack.enter_context(open(file.fileno(), "wb", closefd=False)) if is_raw else file
        yield file
        file.flush()


@contextmanager
def handle_write_errors() -> Iterator[None]:
    """Convert an `OSError` from stdout to a `BayesError`, or exit silently on a broken pipe."""
    try:
        yield
    except OSError as error:
        # Otherwise Python flushes the unwritten bytes at exit, and reports a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A broken pipe on a platform without SIGPIPE. Polars preserves only the error's text.
        if any(f"[Errno {code}]" in str(error) for code in (errno.EPIPE, errno.EINVAL)):
            raise SystemExit(BROKEN_PIPE_STATUS) from None
        problem = f"the output cannot be written: {error.strerror or error}"
        raise BayesError(problem, "Send it somewhere else.") from None


def write_chunks(chunks: Iterable[str], style: Style) -> None:
    """Write and flush each chunk: in stdout's encoding for a table, and otherwise in UTF-8."""
    encoding = sys.stdout.encoding if style.format == "table" else "utf-8"
    for text in chunks:
        with open_stdout() as file:
            file.write(text.encode(encoding, "backslashreplace"))


def write_toml(toml: str) -> None:
    write_chunks([escape_multiline(toml) if sys.stdout.isatty() else toml], Style("toml"))


def print_note(message: str) -> None:
    print_to_stderr(f"Note: {message}")


def print_to_stderr(*lines: str) -> None:
    """Print `lines` unless stderr is closed or full. With `file=None`, `print` uses stdout."""
    if sys.stderr is not None:
        with suppress(OSError):
            print("\n".join(map(escape_controls, lines)), file=sys.stderr)


def track_progress[Item](
    items: Iterable[Item],
    total: int | None = None,
    get_status: Callable[[int], tuple[str, int]] = lambda index: ("Strata", index),
) -> Generator[Item]:
    """Yield `items`, with a bar in a long run. `get_status` gives its label and completed part."""
    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, start = bar.add_task("", total=total or length_hint(items) or None), time.monotonic()
    try:
        for index, item in enumerate(items):
            label, completed = get_status(index)
            bar.update(task, description=label, completed=completed)
            if not bar.live.is_started and time.monotonic() - start > PROGRESS_DELAY_SECONDS:
                bar.start()
                bar.console.show_cursor()  # so that Ctrl-C cannot leave it hidden
            yield item
    finally:
        bar.live.stop()
