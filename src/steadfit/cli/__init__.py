"""The `steadfit` command. Nothing heavy is imported until a command runs, so that --help is instant."""

from steadfit.cli.commands import main

__all__ = ["main"]
