"""The help pages, fitted to the terminal. Typer's own need 50 columns, and break flags apart."""

import re
import shutil
from collections.abc import Iterator
from inspect import cleandoc
from textwrap import wrap

from bayescli.commands import COMMAND_GROUPS, COMMANDS, CommandSpec
from bayescli.options.specs import OPTION_GROUPS

MAX_WIDTH, MIN_TWO_COLUMN_WIDTH, NAME_WIDTH = 100, 64, 26
_PURPOSE = "An exact Bayes calculator: a prior and a test in, the posterior out."
_EXAMPLES = """
    bayescli 2% 95% 5%
    (a prior of 2%, a hit rate or sensitivity of 95%, and a false-alarm rate of 5%, which is a
    specificity of 95%)
    bayescli "1 in 1,000" --accuracy 99% --results ++-
    bayescli scenario dui
    """
_FOOTER = 'Write numbers as 0.02, 2%, 1/50, "1 in 50" or 1:49. For options: bayescli COMMAND -h'
_TOP_LEVEL_OPTIONS = {
    "--install-completion": "Install completion for the current shell.",
    "--show-completion": "Print that completion script.",
    "--version": "Show the version.",
}


def format_top_level_help() -> str:
    sections = {
        heading: {name: COMMANDS[name].purpose for name in names}
        for heading, names in COMMAND_GROUPS.items()
    } | {"Options": _TOP_LEVEL_OPTIONS}
    lines = _format_page("[COMMAND] [ARGUMENTS]", _PURPOSE, _EXAMPLES, sections)
    return "\n".join([*lines, "", *_wrap_text(_FOOTER)])


def format_command_help(command: CommandSpec) -> str:
    keys = command.flags
    if command.name == "scenario":  # it also takes the flags that the other pages explain
        keys = (*command.cli_options, *(spec.name for spec in OPTION_GROUPS["Output"]))
    sections: dict[str, dict[str, str]] = {heading: {} for heading in OPTION_GROUPS}
    for heading, specs in OPTION_GROUPS.items():
        for spec in (spec for spec in specs if spec.name in keys):
            flag, *aliases = spec.flags
            also = f" Also {', '.join(aliases)}." if aliases else ""
            sections[heading][f"{flag} {spec.metavar}".strip()] = command.get_help(spec.name) + also
    usage = f"{command.name} {command.usage}"
    return "\n".join(_format_page(usage, command.purpose, command.examples, sections))


def _format_page(
    usage: str, purpose: str, examples: str, sections: dict[str, dict[str, str]]
) -> Iterator[str]:
    yield from (*_wrap_text(f"Usage: bayescli {usage} [OPTIONS]"), "", *_wrap_text(purpose), "")
    for example in re.findall(r"\([^)]*\)$|.+", cleandoc(examples), re.MULTILINE):
        yield from _wrap_text(example, 4) if example[0] == "(" else _wrap_command(example)
    is_wide = _get_width() >= MIN_TWO_COLUMN_WIDTH
    for heading, rows in sections.items():
        yield from ("", f"{heading}:") if rows else ()
        width = min(max(map(len, rows), default=0) + 4, NAME_WIDTH)
        for name, text in rows.items():
            first, *rest = _wrap_text(text, width if is_wide else 6)
            if is_wide and len(name) + 4 <= width:
                yield from (f"  {name}".ljust(width) + first.lstrip(), *rest)
            else:
                yield from (f"  {name}", first, *rest)


def _get_width() -> int:
    return min(max(shutil.get_terminal_size().columns, 20), MAX_WIDTH)


def _wrap_text(text: str, indent: int = 0) -> list[str]:
    lines = wrap(" ".join(text.split()), max(_get_width() - indent, 10), break_on_hyphens=False)
    return [" " * indent + line for line in lines]


def _wrap_command(command: str) -> Iterator[str]:
    """Yield `command` with the shell's line continuations, so that it can still be pasted."""
    line, *words = re.findall(r'(?:"[^"]*"|\S)+', command)
    line = f"  {line}"
    for word in words:
        if len(f"{line} {word} \\") > _get_width():
            yield f"{line} \\"
            line = "   "
        line += f" {word}"
    yield line
