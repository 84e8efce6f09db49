"""The output of `batch`."""

import os
import sys
from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from functools import partial
from itertools import chain
from pathlib import Path

from bayescli.cli import output
from bayescli.cli.atomic_write import ensure_cleanup, resolve_descriptor, write_atomically
from bayescli.commands.batch import parse_request, score_blocks
from bayescli.errors import BayesError, require_library
from bayescli.options.values import STDIN, Inputs
from bayescli.rendering.cells import Style
from bayescli.tabular.blocks import DataFile
from bayescli.tabular.formats import FileFormat
from bayescli.tabular.writers import VALUES, ScoredBlock, choose_destination
from bayescli.tabular.writers.text import TextWriter
lazy from bayescli.tabular.writers import excel


def run_batch(inputs: Inputs, style: Style, cli_options: Inputs) -> bool:
    """Score and write every row. Return False if any row has an error."""
    if style.is_human_readable and (key := cli_options.find_key(["format", "decimals"])):
        problem = f"{cli_options[key]} formats a report, but batch writes data"
        raise BayesError(problem, "Leave it out.")
    data, added, *_ = request = parse_request(inputs)
    request = request._replace(scorer=None) if style.exact else request
    path = cli_options["output"] if cli_options.get_text("output", STDIN) != STDIN else None
    choose = partial(choose_destination, style=style, data=data)
    is_file = path and resolve_descriptor(Path(path.get_text())) is None
    destination = path.parse_text(choose) if path and is_file else choose(None)
    if destination.format not in (FileFormat.CSV, VALUES) and style.format != "json":
        cli_options.reject_options(["digits"], f"does not round {destination.format}")
    counts: Counter[str] = Counter()
    with write_atomically(path, destination.input_status) if path else output.open_stdout() as file:
        with suppress(OSError):  # not every stream has a descriptor
            # `batch a.csv >> a.csv` would never reach the end of its input.
            if data.stream.status and os.path.samestat(data.stream.status, os.fstat(file.fileno())):
                raise BayesError("the output is sent to the input file", "Name it with -o instead.")
        blocks = _count_rows(score_blocks(request), data, counts)
        # A progress bar would interleave with rows that are printed on the terminal.
        if sys.stderr.isatty() and not file.isatty():
            size = data.stream.status.st_size if data.stream.status else None
            blocks = output.track_progress(
                blocks, size, lambda _: (f"{counts['rows']:,} rows", data.stream.offset)
            )
        with closing(blocks):
            if destination.format is FileFormat.XLSX:
                require_library("openpyxl", "writing xlsx")
                with ensure_cleanup(excel.delete_temporary_files):
                    excel.write_workbook(data, added, blocks, style.exact, file)
            else:
                TextWriter(data, added, destination, style, file).write_blocks(blocks)
    if counts["errors"]:
        hint = "leave out -q to see why" if destination.format == VALUES else f"see {added.error}"
        output.print_note(f"rows with no posterior ({hint}): {counts['errors']:,}.")
    return not counts["errors"]


def _count_rows(
    blocks: Iterable[ScoredBlock], data: DataFile, counts: Counter[str]
) -> Generator[ScoredBlock]:
    """Yield `blocks`, updating `counts` and printing the new notes of `data`."""
    for block in chain(blocks, [None]):  # the last notes come after the last block
        for note in data.notes[counts["notes"] :]:
            output.print_note(note)
            counts["notes"] += 1
        if block is not None:
            counts.update(rows=len(block.float_posteriors), errors=len(block.errors))
            yield block
