"""What is seen of a version in use: summaries of its traffic, and its recorded evaluations."""

import math
import uuid
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, Row, delete, exists, func, insert, select

from ridgeserve_store.catalog import find
from ridgeserve_store.database.base import Database
from ridgeserve_store.database.tables import NOW, evaluations, now, traffic, versions
from ridgeserve_store.records import Json, Summary

# Past this many, a version's summaries are merged into spans of up to this share of their age: 220 for ten years.
MOST_SUMMARIES = 300
SPAN_SHARE = 1 / 8


class Monitor:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_traffic(self, summaries: Sequence[Summary]) -> None:
        """Those of a version that is gone are passed over."""
        if not summaries:
            return
        with self._database.writing() as connection:
            moment = now(connection)
            for summary in summaries:
                owner = {"name": summary.name, "number": summary.number}
                if connection.scalar(select(exists(select(versions.c.number).filter_by(**owner)))):
                    _insert(connection, owner, moment - summary.age, summary.numbers)
                    count = connection.execute(select(func.count()).select_from(traffic).filter_by(**owner))
                    if count.scalar_one() > MOST_SUMMARIES:
                        _merge(connection, owner, moment)

    def traffic(self, name: str, number: int, since: float) -> list[list[float]]:
        """The summaries whose last row came at that time or later."""
        query = select(traffic.c.numbers).filter_by(name=name, number=number).where(traffic.c.last_at >= since)
        with self._database.reading() as connection:
            return list(connection.scalars(query))

    def active(self, since: float, limit: int) -> list[tuple[str, int]]:
        """The versions that have had traffic since then, the latest first."""
        owner = traffic.c["name", "number"]
        query = select(*owner).where(traffic.c.last_at >= since).group_by(*owner)
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(func.max(traffic.c.last_at).desc()).limit(limit))
            return [(row.name, row.number) for row in rows]

    def add_evaluation(self, name: str, number: int, figures: Json) -> None:
        row = {"name": name, "number": number, "id": uuid.uuid4().hex, "created_at": NOW, "figures": figures}
        with self._database.writing() as connection:
            find(connection, name, number)
            connection.execute(insert(evaluations).values(**row))

    def evaluations(self, name: str, number: int) -> list[tuple[float, Json]]:
        """Each with its time, the oldest first."""
        query = select(evaluations).filter_by(name=name, number=number).order_by("created_at")
        with self._database.reading() as connection:
            return [(row.created_at, row.figures) for row in connection.execute(query)]


def _insert(connection: Connection, owner: Json, last_at: float, numbers: list[float]) -> None:
    connection.execute(insert(traffic), owner | {"id": uuid.uuid4().hex, "last_at": last_at, "numbers": numbers})


def _merge(connection: Connection, owner: Json, moment: float) -> None:
    def span(row: Row[Any]) -> tuple[int, int]:
        # A width that is a power of two keeps the spans' ends in place, so that merging again does not blur them.
        width = 2 ** int(math.log2(max((moment - row.last_at) * SPAN_SHARE, 1)))
        return int(row.last_at // width * width), len(row.numbers)

    rows = connection.execute(select(traffic).filter_by(**owner).order_by("last_at")).all()
    for _, group in groupby(rows, span):
        if len(same := list(group)) > 1:
            connection.execute(delete(traffic).filter_by(**owner).where(traffic.c.id.in_([row.id for row in same])))
            total = [sum(each) for each in zip(*(row.numbers for row in same), strict=True)]
            _insert(connection, owner, same[-1].last_at, total)
