"""What a page reads about one revision, beside its rankings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from worldatlas_assets.rankings.revisions import RevisionSummary

Row = dict[str, Any]
EntryKey = tuple[str, str | None]
"""Which of a case's entries is meant: a model and a seed."""


@dataclass(frozen=True)
class Records:
    query: Callable[..., list[Row]]
    """Takes SQL and its parameters."""
    revision: RevisionSummary

    def of(self, table: str, columns: str = "*", order: str = "revision", **equal: object) -> list[Row]:
        # Plain equality, which DuckDB applies before a view unpacks any details.
        where = "".join(f" AND {key} {'IS NULL' if equal[key] is None else '= ?'}" for key in equal)
        sql = f"SELECT {columns} FROM {table} WHERE revision = ?{where} ORDER BY {order}"
        return self.query(sql, self.revision.name, *(value for value in equal.values() if value is not None))

    def case(self, suite: str, sample_id: str) -> Row:
        return self.of("case_history", suite=suite, sample_id=sample_id)[0]

    def videos(self, suite: str, sample_id: str) -> dict[EntryKey, Row]:
        found = self.of("video_history", suite=suite, sample_id=sample_id)
        return {(video["model"], video["seed"]): video for video in found}
