"""The commands that work on a store as a whole."""

import click

COMMANDS: list[click.Command] = []
