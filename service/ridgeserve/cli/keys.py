"""The commands that manage API keys."""

import click

COMMANDS: list[click.Command] = []
