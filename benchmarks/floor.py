"""The smallest Typer program that prints a Rich table."""

import typer
from rich.console import Console
from rich.table import Table


def main(prior: str) -> None:
    table = Table("prior")
    table.add_row(prior)
    Console().print(table)


typer.run(main)
