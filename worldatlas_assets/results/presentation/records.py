"""What a page reads about one revision, beside its rankings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from worldatlas_assets.results.rankings.revisions import RevisionSummary

Row = dict[str, Any]
Take = tuple[str, str | None]
"""A model and a seed."""


@dataclass(frozen=True)
class Records:
    query: Callable[..., list[Row]]
    """Takes SQL and its parameters."""
    revision: RevisionSummary

    def of(self, table: str, columns: str = "*", order: str = "revision", **equal: object) -> list[Row]:
        where = "".join(f" AND {column} IS NOT DISTINCT FROM ?" for column in equal)
        sql = f"SELECT {columns} FROM {table} WHERE revision = ?{where} ORDER BY {order}"
        return self.query(sql, self.revision.name, *equal.values())

    def case(self, suite: str, sample_id: str) -> Row:
        return self.of("case_history", suite=suite, sample_id=sample_id)[0]

    def videos(self, suite: str, sample_id: str) -> dict[Take, Row]:
        found = self.of("video_history", suite=suite, sample_id=sample_id)
        return {(video["model"], video["seed"]): video for video in found}
