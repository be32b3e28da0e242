"""Notes tell the user what the service decided or changed on their behalf."""

import msgspec


class Note(msgspec.Struct, frozen=True, omit_defaults=True):
    """`rows` are positions in the data as it was sent, counted from 0."""

    code: str
    message: str
    rows: list[int] | None = None
