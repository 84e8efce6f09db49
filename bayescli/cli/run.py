"""Run one command line: load its scenario and piped input, and write the answer."""

import re
import sys
import warnings
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

from bayescli.cli import output
from bayescli.commands import COMMANDS, CommandSpec
from bayescli.errors import BayesError, add_error_context, quote_value, require_library
from bayescli.escapes import escape_multiline
from bayescli.options.specs import OUTPUT_KEYS
from bayescli.options.values import STDIN, Inputs, RawInput
from bayescli.rendering import formats
from bayescli.rendering.cells import Style
from bayescli.rendering.document import Report
lazy from bayescli import streams
lazy from bayescli.cli import batch, live, live_session, saving
lazy from bayescli.cli.atomic_write import write_atomically
lazy from bayescli.commands import follow, rate, scenario_files
lazy from bayescli.parsing.piped import parse_piped_prior, parse_piped_priors
lazy from bayescli.rendering import pdf, plots
lazy from bayescli.reports import scenario as scenario_reports
lazy from bayescli.reports import tables

MAX_PIPED_MEGABYTES = 100  # the JSON of 100,000 steps fits
PLOT_FORMATS = ("png", "svg", "pdf")
_PIPED_PREFIX = "the piped "  # of the name of an input that standard input gave
_OUTPUT_FLAGS = (*OUTPUT_KEYS, "plot", "slide", "output")
_IMAGE_SIGNATURE = rb"\Z|\x89PNG|%PDF-|\s*<(?:\?xml|svg|!DOCTYPE svg)"  # or an empty file
_QUICK_START = (
    "Give three numbers: how common it is, how often the test finds it, and how often it errs.",
    "  bayescli 2% 95% 5%",
    "  bayescli --prevalence 2% --sensitivity 95% --specificity 95%",
    "Or see a worked case with: bayescli scenario dui. For every option: bayescli posterior --help",
)


def _resolve_command(
    command: str, flags: Inputs, style: Style
) -> tuple[CommandSpec, Inputs, scenario_files.Scenario | None]:
    """Return the command that answers, its inputs over any scenario's, and the scenario to run."""
    inputs = flags.drop_keys(_OUTPUT_FLAGS)
    if command != "scenario":
        output.validate_flags(command, flags, style)
        inputs = scenario_reports.resolve_scenario_option(inputs) if "scenario" in flags else inputs
        return COMMANDS[command], inputs, None
    if inputs.pop("scenario").is_list:
        raise BayesError("several scenarios can only be checked", "Name one, or add --check.")
    scenario = scenario_reports.load_validated_scenario(flags.get_text("scenario"))
    output.validate_flags(scenario.command, flags, style)
    return COMMANDS[scenario.command], scenario.apply_flags(inputs), scenario


def _is_streaming(spec: CommandSpec, flags: Inputs) -> bool:
    return spec.name == "batch" or bool(flags.find_key(["follow", "live"]))


def run_command(command: str, flags: Inputs) -> bool:
    """Write the answer to stdout. Return False if a check that the user asked for failed."""
    if sys.stdout is None:
        raise BayesError("standard output is closed", "To discard the answer, use > /dev/null.")
    if "show" in flags:
        other_flags = flags.drop_keys(["scenario", "show"])
        flags.reject_options(other_flags, "cannot go with --show, which prints the file")
        name = flags.require_key("scenario", "bayescli scenario dui --show").get_text()
        output.write_toml(scenario_files.read_scenario(name).toml)
        return True
    style = output.read_style(flags)
    if command == "posterior" and not flags:
        raise BayesError("there is no question yet", _QUICK_START[-1], _QUICK_START[:-1])
    output.note_unused_flags(flags, style)
    if command == "scenario" and ("scenario" not in flags or "check" in flags):
        output.validate_flags(command, flags.select_keys(_OUTPUT_FLAGS), style)
        if style.format == "toml":
            raise BayesError("--format toml saves one question", "Name one, without --check.")
        report = _list_or_check_scenarios(flags.drop_keys(_OUTPUT_FLAGS))
        return _write_report(COMMANDS[command], report, style, flags)
    with suppress(OSError):
        target = Path(flags.get_text("output"))
        if target.is_file() and target.samefile(flags.get_text("scenario")):
            raise BayesError(f"{flags['output']} is the scenario", "Write to another name.")
    flags = Inputs(flags | _read_piped_inputs(command, flags, style))
    spec, inputs, scenario = _resolve_command(command, flags, style)
    if spec.name == "rate" and "by" in inputs and sys.stderr and sys.stderr.isatty():
        rate.strata_tracker.set(output.track_progress)
    if _is_streaming(spec, flags) and style.format != "toml":
        with add_error_context(f"{scenario.name}:") if scenario else nullcontext():
            return _run_stream(inputs, style, flags)
    if not scenario:
        return _write_report(spec, spec.run(inputs), style, flags)
    overrides = flags.drop_keys([*_OUTPUT_FLAGS, "scenario"])
    report = scenario_reports.run_scenario_report(scenario, overrides)
    # A saved question keeps its story only while that is true of it.
    is_changed = overrides.drop_keys(scenario_reports.NON_OVERRIDING_OPTIONS)
    story = "" if is_changed else scenario.metadata.get_text("story")
    return _write_report(spec, report, style, flags, story)


def validate_command(command: str, flags: Inputs) -> None:
    """Raise `BayesError` for any fault in `flags` that shows before data has to be read."""
    style = output.read_style(flags)
    reads_stdin = any(raw.value == STDIN for raw in flags.drop_keys(_OUTPUT_FLAGS).values())
    is_list = command == "scenario" and "scenario" not in flags
    if not (reads_stdin or is_list or flags.find_key(["show", "check"])):
        spec, inputs, _ = _resolve_command(command, flags, style)
        if not (spec.needs_file(inputs) or _is_streaming(spec, flags)):
            spec.parse_request(inputs)


def _list_or_check_scenarios(flags: Inputs) -> Report:
    if "check" not in flags:
        flags.reject_options(flags, "needs a scenario", "Name one, as in: bayescli scenario dui")
        return scenario_reports.build_catalogue_report()
    extra_flags = flags.drop_keys(["scenario", "check"])
    flags.reject_options(extra_flags, "cannot go with --check, which checks the file as it stands")
    names, bundled = list[str](), scenario_files.list_bundled_names()
    for name in (raw.get_text() for raw in flags.list_items("scenario")):
        is_directory = name not in bundled and Path(name).is_dir()
        paths = [*map(str, scenario_files.list_scenario_files(name))] if is_directory else [name]
        if not paths:
            raise BayesError(f"{quote_value(name)} holds no .toml file", "Name the files.")
        names += paths
    return scenario_reports.check_scenarios(names or bundled)


def _read_piped_inputs(command: str, flags: Inputs, style: Style) -> Inputs:
    """Return what standard input gives for a prior of -, and the names that come with it."""
    if not (key := flags.find_key(["prior", "priors"])) or flags[key].value != STDIN:
        return Inputs()
    reads_rows = command == "batch" or flags.find_key(["truth", "by", "successes"])
    path = flags.get_text("file") or flags.get_text("observed", STDIN if reads_rows else "")
    if STDIN in (flags.get_text("scenario"), path) or "follow" in flags:
        problem = "the prior cannot come from standard input"
        raise BayesError(f"{problem}, which is being read for something else", "Give a number.")
    piped = RawInput(_PIPED_PREFIX + key, streams.read_text(STDIN, MAX_PIPED_MEGABYTES).strip())
    if not piped.value:
        fix = "Pipe in an earlier call with -q or --json, and see it succeed."
        raise BayesError(f"{piped.name} is empty", fix)
    parse = parse_piped_prior if key == "prior" else parse_piped_priors
    values = piped.parse_text(partial(parse, must_be_exact=style.exact))
    # A scenario has names of its own, and the user's own replace both.
    has_names = flags.find_key(["scenario", "hypothesis", "alternative"])
    keys = [key] if has_names else COMMANDS[command].options
    return Inputs({key: RawInput(piped.name, values[key]) for key in values if key in keys})


def _run_stream(inputs: Inputs, style: Style, flags: Inputs) -> bool:
    """Run `--live`, `--follow` or, without either, `batch`."""
    mode = inputs.find_key(["live", "follow"])
    problem = f"cannot be combined with {f'--{mode}' if mode else 'batch'}"
    flags.reject_options(["plot"], problem, "Leave it out.")
    if not mode:
        require_library("polars", "batch")
        return batch.run_batch(inputs, style, flags)
    if mode == "live":
        return _run_live(inputs, style)
    if style.exact:
        raise BayesError("--exact cannot go with --follow: fractions grow without end", "Drop one.")
    stream = follow.PosteriorStream(inputs)
    output.write_chunks(formats.render_stream(tables.build_stream(stream), style), style)
    return stream.above is None or stream.posterior.is_greater_than(stream.above)


def _run_live(inputs: Inputs, style: Style) -> bool:
    if style.format != "table":
        raise BayesError(f"--live cannot go with the {style.format} format", "Leave one out.")
    session = live_session.LiveSession(inputs)
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise BayesError("--live needs a terminal, for input and output", "In a pipe, use sweep.")
    require_library("textual", "--live")
    live.LiveView(session, style).run()
    output.write_chunks([escape_multiline(session.to_command_line()) + "\n"], style)
    return True


def _write_report(
    spec: CommandSpec, report: Report, style: Style, flags: Inputs, story: str = ""
) -> bool:
    output.validate_values(report.values, style)
    if "plot" in flags:
        _save_plot(spec, report, style, flags)
    _, notes, remarks = report.diagnostics
    for note in notes if style.is_human_readable else [*notes, *remarks]:
        output.print_note(note)
    if style.format == "toml":
        output.write_toml(saving.render_toml(spec, report, story))
    else:
        output.write_chunks(formats.render_chunks(report, style), style)
    return report.has_passed


def _save_plot(spec: CommandSpec, report: Report, style: Style, flags: Inputs) -> None:
    flag, is_slide = flags["plot"], "slide" in flags
    if (image_format := (path := Path(flag.get_text())).suffix[1:].lower()) not in PLOT_FORMATS:
        raise BayesError(f"{flag} is not a kind of picture", "End its name in .png, .svg or .pdf.")
    is_piped = any(raw.name.startswith(_PIPED_PREFIX) for raw in flags.values())
    has_input_file = is_piped or "file" in spec.options or "scenario" in flags
    if has_input_file and not re.match(_IMAGE_SIGNATURE, streams.read_file_start(path)):
        problem = f"{flag} holds data that is no picture, and may be the input"
        raise BayesError(problem, "Plot to another name.")
    if not (is_document := image_format == "pdf" and not is_slide):
        with add_error_context(f"{flag.name}:"):
            report.build_figure()
    if is_slide and len(report.diagrams) > 1:
        raise BayesError("--slide has room for one picture", "Give --draw just one.")
    formats.load_matplotlib(flag.name)
    with write_atomically(flag) as file, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if is_document:
            file.write(pdf.render_pdf(report, style, saving.describe_inputs(spec, report)))
        else:
            file.write(plots.render_figure(report, style, image_format, is_slide))
    # An SVG keeps its text for the viewer's fonts.
    if image_format != "svg" and any("Glyph" in str(warning.message) for warning in caught):
        output.print_note("no font here has every character of a label. Plot to .svg to keep them.")
