"""The only Typer code: flags in, report out, errors to stderr."""
