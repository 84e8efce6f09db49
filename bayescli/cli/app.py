"""The Typer app: its commands, the default one, and the only handler that prints errors."""

import sys
from collections.abc import Collection, Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from bayescli import __version__, escapes
from bayescli.case import to_bounds
from bayescli.cli import options, output
from bayescli.cli.run import run_command, validate_command
from bayescli.commands import COMMANDS, CommandSpec, scenario_files
from bayescli.core.probability import HALF
from bayescli.errors import BayesError, quote_value, suggest_name
from bayescli.options.case import parse_variable
from bayescli.options.values import Inputs
from bayescli.rendering.cells import Style
lazy from bayescli.cli import help as help_pages
lazy from bayescli.cli import suggestions

_TOP_LEVEL_FLAGS = ("-h", "--help", "--version", "--install-completion", "--show-completion")


class CommandGroup(TyperGroup):
    """Builds only the command that is invoked, and supplies the default command."""

    def get_help(self, ctx: Any) -> str:
        return help_pages.format_top_level_help()

    def shell_complete(self, ctx: Any, incomplete: str) -> list[Any]:
        """Complete a command, a top-level flag, or a flag of the default command."""
        default = _build_command(COMMANDS["posterior"], [], COMMANDS["posterior"].flags)
        items = [*super().shell_complete(ctx, incomplete), *default.shell_complete(ctx, incomplete)]
        return list({item.value: item for item in items}.values())

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_completing = ctx.resilient_parsing
        if args[:1] == ["--version"] and not is_completing:
            output.write_chunks([f"bayescli {__version__}\n"], Style())
            raise typer.Exit
        if args and args[0] not in (*COMMANDS, *_TOP_LEVEL_FLAGS):
            if not is_completing:
                _reject_unknown_word(args[0])
            args = ["posterior", *args]
        if not args or args[0] not in COMMANDS:
            specs = COMMANDS.values() if is_completing else ()
            self.commands = {spec.name: _build_command(spec, []) for spec in specs}
        elif is_completing:
            spec = options.find_completed_command(args)
            self.commands = {args[0]: _build_command(spec, [], spec.flags)}
        else:
            options.reject_single_dashes(args[0], args[1:])
            self.params, self.add_help_option = [], False  # see `TextCommand.parse_args`
            self.commands = {args[0]: _build_command(COMMANDS[args[0]], args[1:])}
        return super().parse_args(ctx, args if args or is_completing else ["--help"])


class TextCommand(TyperCommand):
    """A command whose values stay text."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Skip Typer's conversion of values, which loads pydantic: a quarter of the start-up."""
        if ctx.resilient_parsing or not {"-h", "--help"}.isdisjoint(args):
            return super().parse_args(ctx, args)
        ctx.params, rest, _ = self.make_parser(ctx).parse_args(args)
        return rest

    def get_help(self, ctx: Any) -> str:
        return help_pages.format_command_help(COMMANDS[str(self.name)])


def _reject_unknown_word(word: str) -> None:
    """Raise if `word` is not a number. One with a space gets the number parser's error."""
    if word[:1].isalpha() and " " not in word and not suggestions.is_number([word]):
        problem = f"{quote_value(word)} is neither a command nor a number for the prior"
        if word in scenario_files.find_scenarios():
            raise BayesError(problem, "It is the name of a scenario.")
        raise BayesError(problem, suggest_name(word, COMMANDS))


def _build_command(spec: CommandSpec, words: list[str], keys: Collection[str] = ()) -> Any:
    """Return the command `spec` with the options `keys`, or with those that `words` hold."""

    def run(**parsed: Any) -> None:
        flags = options.collect_flags(spec.name, parsed, words)
        succeeded = run_command(spec.name, flags)
        if spec.name == "posterior":
            _note_likely_specificity(words, flags)
        raise typer.Exit(0 if succeeded else 1)

    # Each option is slow to build, so only those that may be in use are.
    keys = keys or {"quiet", "output", *options.find_option_keys(words)}
    options.declare_parameters(run, spec, keys)
    cli = typer.Typer(add_completion=False, rich_markup_mode=None)
    # So that a negative number, or a mistyped flag, reaches our own messages.
    settings = {"ignore_unknown_options": True}
    cli.command(spec.name, cls=TextCommand, summary=spec.purpose, context_settings=settings)(run)
    return typer.main.get_command(cli)


def _note_likely_specificity(words: list[str], flags: Inputs) -> None:
    """Note a third argument above 50%, which is more usual for a specificity."""
    index = next(iter(options.find_positional_indexes(words)[2:]), None)
    if index and to_bounds(parse_variable("false-alarm", flags["false-alarm"], True)).low > HALF:
        command = escapes.format_command([*words[:index], "--specificity", *words[index:]])
        reading = f"the third number, {words[index]}, is taken as the false-alarm rate"
        output.print_note(f"{reading}. If it is the specificity, run: {command}")


def _validate_words(words: list[str]) -> None:
    """Raise `BayesError` unless `words` parse. It reads no data and prints nothing."""
    if words[-1] in _TOP_LEVEL_FLAGS and all(word in COMMANDS for word in words[:-1]):
        return
    name, *rest = words if words[0] in COMMANDS else ["posterior", *words]
    options.reject_single_dashes(name, rest)
    command = _build_command(COMMANDS[name], rest)
    parsed = command.make_context(name, list(rest), resilient_parsing=True).params
    validate_command(name, options.collect_flags(name, parsed, rest))


app = typer.Typer(cls=CommandGroup, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _declare_flags(version: Annotated[bool, typer.Option("--version")] = False) -> None:
    """Declare `--version` for completion. `CommandGroup.parse_args` handles it."""


def run_app(words: Sequence[str] | None = None) -> None:
    """Run a command line, and exit."""
    try:
        with output.handle_write_errors():  # help and completion write for themselves
            # On Windows, Typer would otherwise expand the *, ~ and $ in names and numbers.
            app(words, prog_name="bayescli", windows_expand_args=False)
    except BayesError as error:
        arguments = list(sys.argv[1:] if words is None else words)
        problem, *lines = error.format_lines()
        corrected = suggestions.find_corrected_command(arguments, error, _validate_words)
        if corrected and (command := escapes.format_command(corrected)).isprintable():
            lines.append(f"Try: {command}")
        output.print_to_stderr(f"Error: {problem}", *lines)
        raise SystemExit(2) from None
