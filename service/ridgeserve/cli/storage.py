"""The commands that work on a store as a whole. They open it themselves, so they take no --url."""

from pathlib import Path
from typing import Any

import click

from ridgeserve.cli import output
from ridgeserve.cli.config_flags import config_flags, take_config
from ridgeserve.cli.output import Json

store_flags = config_flags(["home", "database", "blobs"])
json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")


@click.command("copy-store")
@store_flags
@json_flag
def copy_store(as_json: bool, **flags: Any) -> None:
    """Copy the home's embedded store to PostgreSQL and S3.

    Versions, aliases, jobs and keys go to --database and --blobs, which must be unused. The home is left as it is.
    """
    from ridgeserve.operations import maintenance

    _show_tally(maintenance.copy_store(take_config(flags)), "Copied", as_json)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@store_flags
@json_flag
def backup(file: Path, force: bool, as_json: bool, **flags: Any) -> None:
    """Write the whole store to one zip file, even while it is serving."""
    if file == Path("-") or (file.exists() and not file.is_file()):
        raise click.UsageError("A backup goes to a regular file, not to a pipe or a device.")
    if file.exists() and not force:
        raise click.UsageError(f"{file} exists. Choose another name, or add --force to replace it.")
    from ridgeserve.operations import maintenance

    _show_tally(maintenance.back_up(take_config(flags), file), f"{file} holds", as_json)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--repair", is_flag=True, help="In a store that is in use, put back only the lost or damaged models.")
@store_flags
@json_flag
def restore(file: Path, repair: bool, as_json: bool, **flags: Any) -> None:
    """Fill an empty store from a backup.

    Models are loaded with joblib, which can run code, so restore only a backup that you trust.
    """
    from ridgeserve.operations import maintenance

    if repair:
        _show_report(maintenance.verify(take_config(flags), repair_from=file), as_json)
    else:
        _show_tally(maintenance.restore(take_config(flags), file), "The store now holds", as_json)


@click.command()
@store_flags
@json_flag
def verify(as_json: bool, **flags: Any) -> None:
    """Check that every stored model matches its checksum and loads."""
    from ridgeserve.operations import maintenance

    _show_report(maintenance.verify(take_config(flags)), as_json)


def _show_tally(tally: Json, opening: str, as_json: bool) -> None:
    if as_json:
        output.write_json(tally)
    else:
        counts = ", ".join(f"{name} {tally[name]:,}" for name in ("versions", "aliases", "jobs", "keys"))
        output.say(f"{opening}: {counts}; {tally['bytes'] / 2**20:,.1f} MB of files.")


def _show_report(report: Json, as_json: bool) -> None:
    problems = report["problems"]
    if as_json:
        output.write_json(report)
    else:
        for repaired in report.get("repaired", []):
            output.say(f"{repaired['model']}@{repaired['version']}: repaired.")
        for problem in problems:
            output.say(f"{problem['model']}@{problem['version']}: {problem['message']}")
        output.say(f"Sound versions: {report['versions'] - len(problems)} of {report['versions']}.")
    if problems:
        raise click.ClickException(f"Versions that cannot be served: {len(problems)}. Repair or delete each.")


COMMANDS: list[click.Command] = [copy_store, backup, restore, verify]
