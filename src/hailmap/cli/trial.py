"""The commands of a trial with the fleet's own drivers."""

import typer

app = typer.Typer(help="Measure the gain with your own drivers.", no_args_is_help=True)
